"""Cuts a failing program down to a few lines that fail in the same way."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from fuzzer.judge import Judge
from fuzzer.program import Program, build
from fuzzer.unit import Unit
from harness import Failure


def extent(lines: list[str], start: int) -> int:
    """The end of the declaration or statement that starts at a line."""
    depth = 0
    for end in range(start, len(lines)):
        line = lines[end]
        depth += line.count("{") - line.count("}") + line.startswith(".method") - line.startswith(".end method")
        if depth <= 0:
            return end + 1
    return len(lines)


def without(lines: list[str], at: int, coarse: bool) -> Iterator[list[str]]:
    """Smaller versions of a file that differ from it at one line, boldest first."""
    if lines[at].lstrip().startswith(("}", ".end", ".registers", ".class", ".super", "package", "import")):
        return
    end = extent(lines, at)
    if end > at + 1 or not coarse or "try { " in lines[at]:
        if end == at + 1 and not coarse and not any("{\n" in line for line in lines[at : at + 8]):
            yield lines[:at] + lines[at + 8 :]
        yield lines[:at] + lines[end:]
    if end > at + 1 and not coarse:
        yield lines[:at] + lines[at + 1 : end - 1] + lines[end:]


def reduce_unit(unit: Unit, fails: Callable[[Unit], bool], deadline: float) -> Unit:
    """Works from the end of each file, since uses come after what they use."""
    for coarse in True, False, True, False, False:
        for path in sorted(unit.files, key=lambda path: not path.endswith("Unit.java")):
            at = len(unit.files[path].splitlines())
            while at > 0 and time.monotonic() < deadline:
                lines = unit.files[path].splitlines(keepends=True)
                at = min(at, len(lines)) - 1
                candidates = (
                    replace(unit, files=unit.files | {path: "".join(it)}) for it in without(lines, at, coarse)
                )
                unit = next(filter(fails, candidates), unit)
    return unit


def reduce(program: Program, judge: Judge, folder: Path, seconds: float) -> None:
    """Leaves the reduced program, built, in `folder`."""

    def fault(units: list[Unit]) -> str | None:
        try:
            build(replace(program, units=units), folder)
        except Failure:
            return None
        return judge.fault(folder)

    deadline, units = time.monotonic() + seconds, program.units
    kind = fault(units)
    while kind and len(units) > 1:
        halves = units[: len(units) // 2], units[len(units) // 2 :]
        found = next(((half, its) for half in halves if (its := fault(half))), None)
        if not found:
            break
        units, kind = found
    if kind and len(units) == 1:
        units = [reduce_unit(units[0], lambda unit: fault([unit]) == kind, deadline)]
    fault(units)
