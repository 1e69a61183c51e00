"""Shrinks a built program, runs it, and names the rewrite that makes it differ."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import harness
from fuzzer.program import ART_FLAGS, Facts
from harness import Arg, Failure, Mode, expect


@dataclass(frozen=True)
class Judge:
    mode: Mode
    options: list[str]
    out: Path

    def command(self, folder: Path, *options: Arg) -> list[Arg]:
        common: list[Arg] = ["--min-api", Facts.of(folder).min_api, "--rules", folder / "assume.pro", *self.options]
        mode = replace(self.mode, fallback=False)
        return harness.shrink_command(folder / "classes.zip", self.out, mode, folder / "keep.pro", *common, *options)

    def compare(self, folder: Path, *options: Arg) -> Counter[str]:
        """Returns each pass's rewrites. The message of a Failure starts with a word for its kind."""
        report = self.out.with_suffix(".json")
        shrunk = harness.execute(*self.command(folder, "--report", report, *options), timeout=300)
        expect(shrunk.returncode == 0, f"refused: {harness.head(shrunk.stderr, 8)}")
        verified = harness.execute(
            harness.tool("art-verify"), "--no-library", "--baseline", folder / "classes.zip", self.out
        )
        expect(verified.returncode == 0, f"unverifiable: {harness.head(verified.stdout + verified.stderr, 4)}")
        result, facts = harness.art(self.out, "Main", flags=ART_FLAGS, timeout=30), Facts.of(folder)
        expected, actual = facts.compared(facts.output), facts.compared(result.stdout)
        difference = f"{harness.first_difference(expected, actual)}\n{harness.head(result.stderr, 4)}"
        expect(result.returncode == 0 and actual == expected, f"differs: {difference}".strip())
        return harness.rewrites(harness.read_report(report))

    def fault(self, folder: Path, *options: Arg) -> str | None:
        """The kind of failure, if any."""
        try:
            self.compare(folder, *options)
        except Failure as failure:
            return str(failure).split()[0]
        return None

    def bisect(self, folder: Path) -> str:
        """What shrinker says of the first rewrite with which the program fails."""
        good, bad = -1, 0
        while not self.fault(folder, "--bisect", bad):
            good, bad = bad, 2 * bad + 1
            if bad > 1 << 24:
                return "It does not fail under --bisect."
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if self.fault(folder, "--bisect", middle) else (middle, bad)
        if bad == 0:
            return "It fails with no rewrite at all (--bisect 0)."
        said = harness.execute(*self.command(folder, "--bisect", bad)).stderr
        last = [line for line in said.splitlines() if "rewrite" in line.lower()]
        return f"It first fails with --bisect {bad}: {' '.join(last) or said}"
