"""Where the bytes of an APK's dex are: by section, and through its mapping by source class and method."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import apk

SECTIONS = {
    0x0001: "strings",
    0x2002: "strings",
    0x0002: "types",
    0x0003: "protos",
    0x1001: "protos",
    0x0004: "field ids",
    0x0005: "method ids",
    0x0006: "classes",
    0x2000: "classes",
    0x2001: "code",
    0x2003: "lines",
    0x2005: "static values",
    0x1002: "annotations",
    0x1003: "annotations",
    0x2004: "annotations",
    0x2006: "annotations",
}
MEMBER = re.compile(r"    (?:(\d+):\d+:)?\S+ ([^ (]+)\(.*\)\S* -> (\S+)")


def word(dex: bytes, offset: int) -> int:
    return int.from_bytes(dex[offset : offset + 4], "little")


def extents(dex: bytes) -> Iterator[tuple[int, int, int]]:
    """The kind, start and end of each section."""
    start = word(dex, 52)
    items = [struct.unpack_from("<H6xI", dex, start + 4 + 12 * n) for n in range(word(dex, start))]
    return ((kind, offset, end) for (kind, offset), (_, end) in pairwise([*items, (0, len(dex))]))


def by_section(app: Path) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for dex in apk.dex_files(app):
        for kind, start, end in extents(dex):
            sizes[SECTIONS.get(kind, "other")] += end - start
    return sizes


def string(dex: bytes, index: int) -> str:
    _, start = apk.uleb(dex, word(dex, word(dex, 60) + 4 * index))
    return dex[start : dex.index(0, start)].decode(errors="replace")


def code_items(dex: bytes) -> Iterator[tuple[int, str, str]]:
    """The offset, class and name of each method's code."""
    for n in range(word(dex, 96)):
        definition = word(dex, 100) + 32 * n
        owner = string(dex, word(dex, word(dex, 68) + 4 * word(dex, definition)))[1:-1].replace("/", ".")
        if at := word(dex, definition + 24):
            counts, at = apk.ulebs(dex, at, 4)
            _, at = apk.ulebs(dex, at, 2 * sum(counts[:2]))
            for count in counts[2:]:
                index = 0
                for _ in range(count):
                    (step, _, offset), at = apk.ulebs(dex, at, 3)
                    index += step
                    if offset:
                        yield offset, owner, string(dex, word(dex, word(dex, 92) + 8 * index + 4))


def source_names(mapping: Path) -> dict[tuple[str, str], str]:
    """For each class and method of the output, the outermost method that its first lines came from."""
    names: dict[tuple[str, str], str] = {}
    first_lines: dict[tuple[str, str], str] = {}
    original = renamed = ""
    for line in mapping.read_text().splitlines():
        if line.endswith(":") and not line.startswith(("#", " ")):
            original, renamed = line[:-1].split(" -> ")
            names[renamed, ""] = original
        elif member := MEMBER.fullmatch(line):
            first, name, short = member.groups()
            if first_lines.setdefault((renamed, short), first) == first:
                names[renamed, short] = name if "." in name else f"{original}.{name}"
    return names


def by_method(app: Path, mapping: Path) -> Counter[str]:
    """Bytes of code."""
    names = source_names(mapping)
    sizes: Counter[str] = Counter()
    for dex in apk.dex_files(app):
        end = next((end for kind, _, end in extents(dex) if kind == 0x2001), 0)
        for (offset, owner, name), (following, _, _) in pairwise([*sorted(code_items(dex)), (end, "", "")]):
            sizes[names.get((owner, name), f"{names.get((owner, ''), owner)}.{name}")] += following - offset
    return sizes


def by_class(methods: Counter[str]) -> Counter[str]:
    """Nested classes count as the class around them, since merging and inlining move code among them."""
    sizes: Counter[str] = Counter()
    for name, size in methods.items():
        sizes[name.rpartition(".")[0].partition("$")[0]] += size
    return sizes
