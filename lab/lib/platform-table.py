#!/usr/bin/env python3
"""Write the embedded platform table; src/program/platform/table.rs gives its layout.

usage: platform-table.py OUT LEVEL R8.jar FRAMEWORK.jar CORE.jar JDK_CLASSES

R8's API database says what is public API and since when. The class files say where each member
is declared and with which flags. A method that they hold and the database does not is hidden or
newer; it is listed all the same if an app could override it.
"""

import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HIDDEN = 255
PUBLIC, PROTECTED, STATIC, FINAL = 1, 4, 8, 0x10
OBJECT, UNSAFE = "java/lang/Object", "sun/misc/Unsafe"
OLD_UNSAFE = {
    "getUnsafe",
    "objectFieldOffset",
    "arrayBaseOffset",
    "arrayIndexScale",
    "allocateInstance",
    "park",
    "unpark",
}
OLD_UNSAFE |= {
    access.format(kind)
    for kind in ("Int", "Long", "Object")
    for access in ("compareAndSwap{}", "get{}Volatile", "put{}Volatile", "putOrdered{}")
}
# Optional libraries: on the boot class path only on old devices, and apps bundle their own.
OPTIONAL = ("org/apache/http/", "org/apache/commons/", "junit/", "android/test/", "android/net/http/Android")
# The framework jar also holds the system server and its libraries, which apps never see.
BOOT = ("android/", "com/android/internal/", "dalvik/", "libcore/", "java/")
NOT_BOOT = ("android/support/", "android/arch/", "android/databinding/", "libcore/lab/")

type Member = tuple[str, str]


@dataclass
class Class:
    flags: int
    superclass: str | None
    interfaces: list[str]
    members: dict[Member, int]


def api_levels(r8: str) -> tuple[dict[str, int], dict[tuple[str, Member], int]]:
    data = zipfile.ZipFile(r8).read("resources/new_api_database.ser")
    pool_end = 4 + 6 * struct.unpack_from(">I", data)[0]
    buckets = pool_end + 6 * 2**17
    payload = buckets + 6 * 2**18

    def slices(start: int, end: int) -> Iterator[bytes]:
        for offset, length in struct.iter_unpack(">iH", data[start:end]):
            yield data[payload + offset : payload + offset + length]

    pool = [text[:-1].decode() for text in slices(4, pool_end)]
    classes, members = {}, {}
    for bucket in slices(buckets, payload):
        while bucket:
            end = 2 + int.from_bytes(bucket[:2], "big")
            holder, *rest = (pool[i] for (i,) in struct.iter_unpack(">H", bucket[3:end]))
            if not rest:
                classes[holder[1:-1]] = bucket[end]
            else:
                descriptor = rest[1] if bucket[2] == 1 else f"({''.join(rest[1:-1])}){rest[-1]}"
                members[holder[1:-1], (rest[0], descriptor)] = bucket[end]
            bucket = bucket[end + 1 :]
    return classes, members


def parse(data: bytes) -> Class:
    def u2(at: int) -> int:
        return data[at] << 8 | data[at + 1]

    text, names, index, at = {}, {}, 1, 10
    while index < u2(8):
        tag = data[at]
        if tag == 1:
            text[index] = data[at + 3 : at + 3 + u2(at + 1)].decode("latin-1")
            at += u2(at + 1)
        elif tag == 7:
            names[index] = u2(at + 1)
        at += 9 if tag in (5, 6) else 3 if tag in (1, 7, 8, 16, 19, 20) else 4 if tag == 15 else 5
        index += 2 if tag in (5, 6) else 1
    interfaces = [text[names[u2(at + 8 + 2 * i)]] for i in range(u2(at + 6))]
    result = Class(u2(at) & ~0x20, text[names[u2(at + 4)]] if u2(at + 4) else None, interfaces, {})
    at += 8 + 2 * len(interfaces)
    for _ in ("fields", "methods"):
        count, at = u2(at), at + 2
        for _ in range(count):
            if u2(at) & (PUBLIC | PROTECTED):
                result.members[text[u2(at + 2)], text[u2(at + 4)]] = u2(at)
            attributes, at = u2(at + 6), at + 8
            for _ in range(attributes):
                at += 6 + struct.unpack_from(">I", data, at + 2)[0]
    return result


def jar_classes(path: str) -> dict[str, Callable[[], bytes]]:
    jar = zipfile.ZipFile(path)
    return {name[:-6]: zipfile.Path(jar, name).read_bytes for name in jar.namelist() if name.endswith(".class")}


def encode(level: int, classes: dict[str, Class], since: Callable[[str, Member | None], int], held: set[str]) -> bytes:
    strings, offsets = bytearray(b"\0"), {"": 0}

    def string(value: str) -> bytes:
        if value not in offsets:
            offsets[value] = len(strings)
            strings.extend(value.encode("latin-1") + b"\0")
        return offsets[value].to_bytes(3, "little")

    index, bodies = bytearray(), bytearray()
    for name in sorted(classes, key=lambda name: name + ";"):
        c = classes[name]
        index += string(f"L{name};") + len(bodies).to_bytes(3, "little")
        fields = sorted(m for m in c.members if m[1][0] != "(")
        methods = sorted(m for m in c.members if m[1][0] == "(")
        bodies += struct.pack("<HBBHH", c.flags, since(name, None), len(c.interfaces), len(fields), len(methods))
        for supertype in [c.superclass, *c.interfaces]:
            bodies += string(f"L{supertype};" if supertype else "")
        for m in fields + methods:
            bodies += string(m[0]) + string(m[1]) + struct.pack("<HB", c.members[m], since(name, m))
    hashes = sorted({zlib.crc32(f"L{name};".encode()) for name in held - classes.keys()})
    sections: list[bytes | bytearray] = [index, bodies, struct.pack(f"<{len(hashes)}I", *hashes), strings]
    return struct.pack("<4I", level, *map(len, sections[:3])) + b"".join(sections)


def main(out: str, level: str, r8: str, framework_jar: str, core_jar: str, jdk_folder: str) -> None:
    class_levels, member_levels = api_levels(r8)
    framework, core = jar_classes(framework_jar), jar_classes(core_jar)
    jdk = {"/".join(p.relative_to(jdk_folder).parts[1:])[:-6]: p.read_bytes for p in Path(jdk_folder).rglob("*.class")}

    object_members = parse(core[OBJECT]()).members

    @cache
    def load(name: str) -> Class | None:
        versions = [parse(source[name]()) for source in (framework, core, jdk) if name in source]
        if not versions:
            return None
        first = versions[0]
        for later in versions[1:]:
            first.members = later.members | first.members
            # The core library is Android 10's: interfaces that came after it are added.
            first.interfaces += [
                i for i in later.interfaces if class_levels.get(i, 0) > 29 and i not in first.interfaces
            ]
        if name not in framework and name not in core:
            first.interfaces = [i for i in first.interfaces if i in class_levels]
        return first

    def supertypes(name: str) -> list[str]:
        c = load(name)
        return [s for s in [c.superclass, *c.interfaces] if s and load(s)] if c else []

    @cache
    def since(name: str, member: Member | None) -> int:
        if member is None:
            return 1 if name == UNSAFE else class_levels.get(name, HIDDEN)
        # The database leaves these two out.
        if name == OBJECT and member in object_members or name == UNSAFE and member[0] in OLD_UNSAFE:
            return 1
        if (name, member) in member_levels:
            return member_levels[name, member]
        inherited = [] if member[0] == "<init>" else [since(s, member) for s in supertypes(name)]
        return max(since(name, None), min(inherited, default=HIDDEN))

    classes: dict[str, Class] = {}
    pending = [name for name in class_levels if not name.startswith(OPTIONAL)] + [UNSAFE]
    while pending:
        name = pending.pop()
        if name in classes or not (c := load(name)):
            continue
        pending += supertypes(name)
        is_open = not c.flags & FINAL
        members = {
            m: flags
            for m, flags in c.members.items()
            if since(name, m) != HIDDEN
            or name not in class_levels
            or name == UNSAFE
            or is_open
            and m[1][0] == "("
            and m[0] != "<init>"
            and not flags & (STATIC | FINAL)
        }
        classes[name] = Class(c.flags, c.superclass, [i for i in c.interfaces if load(i)], members)
    held = {name for name in framework if name.startswith(BOOT + OPTIONAL[:1])} | core.keys() | class_levels.keys()
    # Anonymous classes go with their outer class, which is listed.
    held = {
        name
        for name in held
        if not name.startswith(NOT_BOOT) and not name.rpartition("$")[2].isdigit() and "$$" not in name
    }
    table = encode(int(level), classes, since, held)
    Path(out).write_bytes(table)
    print(f"{out}: {len(classes)} classes, {sum(len(c.members) for c in classes.values())} members, {len(table)} bytes")


if __name__ == "__main__":
    main(*sys.argv[1:])
