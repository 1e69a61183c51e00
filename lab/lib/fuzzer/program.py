"""Puts units together into a program, and builds it."""

import functools
import json
import re
import shutil
import subprocess
import threading
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import apk
import harness
from fuzzer import allocations, callbacks, java_unit, merging, scenarios, smali_unit
from fuzzer.unit import Dice, Unit
from harness import JAVA, LAB, SMALI, SOURCES, Failure, expect

HERE = Path(__file__).parent
GENERATORS = [java_unit.generate] * 12 + [smali_unit.generate] * 3 + [scenarios.generate] * 3
GENERATORS += merging.GENERATORS + allocations.GENERATORS + callbacks.GENERATORS
# ART 11's faster x86-64 interpreter does not record its place before `aput-object`, so that an ArrayStoreException
# goes to the handler of an earlier instruction. This flag chooses the other interpreter.
ART_FLAGS = ["-Xint"]
PROBE_LOCK = threading.Lock()

ASSUMPTIONS = """\
-assumenosideeffects class rt.T { void debug*(...); }
-assumevalues class rt.T { int level() return 3; int ranged() return 10..20; }
"""
KEEP_RULES = [
    "-keep class Main { public static void main(java.lang.String[]); }",
    "-keepclassmembers enum * { public static **[] values(); public static ** valueOf(java.lang.String); }",
]


@dataclass(frozen=True)
class Program:
    units: list[Unit]
    d8_mode: str
    min_api: int

    def files(self) -> dict[str, str]:
        runs = "".join(
            f'        try {{ {unit.name}.Unit.run(); }} catch (Throwable e) {{ T.caught(e); T.finish("{unit.name}.run"); }}\n'
            for unit in self.units
        )
        main = f"    public static void main(String[] args) {{\n        T.start(args);\n{runs}    }}\n"
        return {
            "src/Main.java": f"import rt.T;\npublic class Main {{\n{main}}}\n",
            "src/rt/T.java": (HERE / "T.java").read_text(),
            "assume.pro": ASSUMPTIONS,
            "keep.pro": "\n".join(KEEP_RULES + [rule for unit in self.units for rule in unit.keep_rules]) + "\n",
            **{path: text for unit in self.units for path, text in unit.files.items()},
        }


@dataclass(frozen=True)
class Facts:
    """What is known of a built program."""

    min_api: int
    methods: int
    # Units with a failed initialiser. Their methods are not counted.
    ignored: list[str]
    output: str

    @staticmethod
    def of(folder: Path) -> Facts:
        return Facts(**json.loads((folder / "facts.json").read_text()))

    def compared(self, output: str) -> str:
        return "\n".join(
            line for line in output.splitlines() if re.split("[. ]", line)[0] not in [*self.ignored, "unusable"]
        )


def generate(seed: int) -> Program:
    dice = Dice(seed)
    units = [generator(Dice(f"{seed}/{i}"), f"u{i}") for i, generator in enumerate(GENERATORS)]
    # D8's debug mode leaves more for us to do. Below API 24 it desugars default methods.
    return Program(units, dice.word("DEBUG RELEASE"), dice.choice([19, 21, 23, 24, 26, 26, 30]))


@functools.cache
def cache() -> Path:
    """Building a program costs far more than testing it, so each is kept until the generator changes."""
    sources = [file for file in sorted(HERE.glob("*.*")) if file.stem not in ("judge", "reduce")]
    return LAB / "fuzz" / harness.digest(*sources)


class Compiler(threading.local):
    """javac, D8 and smali in a JVM that stays warm: one for each thread that needs it."""

    process: subprocess.Popen[str] | None = None

    def start(self) -> subprocess.Popen[str]:
        classes, path = cache() / "compiler", f"{SMALI}:{LAB / 'r8.jar'}"
        sources = [HERE / "Compiler.java", SOURCES / "art/BuildRunTests.java"]
        harness.provide(classes / "Compiler.class", "javac", "-cp", path, "-d", classes, *sources)
        command = [*JAVA, "-Xms512m", "-cp", f"{classes}:{path}", "Compiler", str(LAB / "art/runtime/core-classes.jar")]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )

    def compile(self, files: dict[str, str], folder: Path, d8_mode: str, min_api: int) -> None:
        """Fills a folder with the sources and their classes.zip."""
        shutil.rmtree(folder, ignore_errors=True)
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        self.process = self.process or self.start()
        assert self.process.stdin and self.process.stdout
        print(d8_mode, min_api, folder, file=self.process.stdin, flush=True)
        if not self.process.stdout.readline():
            self.process = None
            raise Failure("the compiler died")
        if (folder / "build.log").exists():
            raise Failure(harness.head((folder / "build.log").read_text(), 6))


COMPILER = Compiler()


def probe() -> Path:
    folder = cache() / "probe"
    with PROBE_LOCK:
        if not (folder / "classes.zip").exists():
            COMPILER.compile({"src/Probe.java": (HERE / "Probe.java").read_text()}, folder, "RELEASE", 26)
    return folder / "classes.zip"


def build(program: Program, folder: Path) -> None:
    """Compiles and runs a program, and writes its facts.json. Raises Failure if it is no good as a test."""
    COMPILER.compile(program.files(), folder, program.d8_mode, program.min_api)
    app = folder / "classes.zip"
    # D8 miscompiles about one unit in a hundred.
    findings = harness.execute(harness.tool("art-verify"), "--no-library", app).stdout
    if rejected := re.findall(r"^hard (u\d+)", findings, re.MULTILINE):
        expect(len(program.units) > 1, harness.head(findings, 1))
        return build(replace(program, units=[it for it in program.units if it.name not in rejected]), folder)
    methods = {name[1:-1].replace("/", "."): len(it) for dex in apk.dex_files(app) for name, it in apk.dex_classes(dex)}
    classes = [it for it in methods if "Doomed" not in it]
    result = harness.art(f"{app}:{probe()}", "Probe", *classes, flags=ART_FLAGS, timeout=10)
    ignored = sorted(set(re.findall(r"^unusable (\w+)", result.stdout, re.MULTILINE)))
    expect(result.returncode == 0, harness.head(result.stderr, 6))
    count = sum(count for name, count in methods.items() if name.split(".")[0] not in ignored)
    facts = Facts(program.min_api, count, ignored, result.stdout)
    (folder / "facts.json").write_text(json.dumps(asdict(facts)))


def built(seed: int) -> Path:
    """The folder of a seed's program."""
    folder = cache() / str(seed)
    if not (folder / "facts.json").exists():
        build(generate(seed), folder)
        for part in [part for part in folder.iterdir() if part.is_dir()]:
            shutil.rmtree(part)
    return folder
