"""The command line of the checks that run shrinker on many inputs."""

import argparse
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch

from harness import MODES, Mode


@dataclass(frozen=True)
class Selection:
    globs: list[str]
    modes: list[Mode]
    options: list[str]

    def names(self, every: Iterable[str], usual: Iterable[str]) -> list[str]:
        """Those of `every` that a glob matches, or `usual` if there is no glob."""
        return [name for name in every if any(fnmatch(name, glob) for glob in self.globs)] if self.globs else [*usual]


def parse(description: str | None, usual_modes: Sequence[Mode]) -> Selection:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="the inputs to take, by name")
    parser.add_argument("-m", "--mode", action="append", choices=MODES, help="repeatable")
    parser.add_argument("-o", "--options", default="", help="more options for shrinker: -o='--disable inline'")
    arguments = parser.parse_intermixed_args()
    modes = [MODES[name] for name in arguments.mode] if arguments.mode else [*usual_modes]
    return Selection(arguments.globs, modes, shlex.split(arguments.options))
