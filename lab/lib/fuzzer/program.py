"""Puts units together into a program, and builds it."""

import functools
import json
import shutil
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

import apk
import harness
from fuzzer import java_unit, scenarios, smali_unit
from fuzzer.unit import Dice, Unit
from harness import JAVA, LAB, SMALI, SOURCES, Failure, expect

HERE = Path(__file__).parent
GENERATORS = [java_unit.generate] * 12 + [smali_unit.generate] * 3 + [scenarios.generate] * 3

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

    process: "subprocess.Popen[str] | None" = None

    def start(self) -> "subprocess.Popen[str]":
        classes, path = cache() / "compiler", f"{SMALI}:{LAB / 'r8.jar'}"
        sources = [HERE / "Compiler.java", SOURCES / "art/BuildRunTests.java"]
        harness.provide(classes / "Compiler.class", "javac", "-cp", path, "-d", classes, *sources)
        command = [*JAVA, "-Xms512m", "-cp", f"{classes}:{path}", "Compiler", str(LAB / "art/runtime/core-classes.jar")]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )

    def build(self, program: Program, folder: Path) -> None:
        """Fills a folder with the program's sources, classes.zip, expected.txt and facts.json."""
        shutil.rmtree(folder, ignore_errors=True)
        for name, text in program.files().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        self.process = self.process or self.start()
        assert self.process.stdin and self.process.stdout
        print(program.d8_mode, program.min_api, folder, file=self.process.stdin, flush=True)
        if not self.process.stdout.readline():
            self.process = None
            raise Failure("the compiler died")
        if (folder / "build.log").exists():
            raise Failure(harness.head((folder / "build.log").read_text(), 6))
        result = harness.art(folder / "classes.zip", "Main", timeout=10)
        expect(
            result.returncode == 0 and not result.stderr,
            f"status {result.returncode}\n{harness.head(result.stderr, 6)}",
        )
        (folder / "expected.txt").write_text(result.stdout)
        methods = apk.totals(folder / "classes.zip")["methods"]
        (folder / "facts.json").write_text(json.dumps({"min_api": program.min_api, "methods": methods}))


COMPILER = Compiler()


def built(seed: int) -> Path:
    """The folder of a seed's program. Raises Failure if the program is no good as a test."""
    folder = cache() / str(seed)
    if not (folder / "facts.json").exists():
        COMPILER.build(generate(seed), folder)
        for part in [part for part in folder.iterdir() if part.is_dir()]:
            shutil.rmtree(part)
    return folder


def facts(folder: Path) -> dict[str, int]:
    return dict(json.loads((folder / "facts.json").read_text()))
