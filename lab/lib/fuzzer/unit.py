"""What every generator makes, and the dice they throw."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class Unit:
    """Classes that share nothing with other units but `rt.T`. Main calls the static `run()` of `NAME.Unit`."""

    name: str
    files: dict[str, str] = field(default_factory=dict)
    keep_rules: list[str] = field(default_factory=list)


def indent(text: str) -> str:
    return "".join(f"    {line}\n" for line in text.splitlines())


def run_test(unit: str, test: str, call: str) -> str:
    """Java that makes a call for eight values of `i`, then prints the test's line."""
    attempt = f"try {{ {call}; }} catch (Throwable e) {{ T.caught(e); }}"
    return f'for (int i = 0; i < 8; i++) {attempt}\nT.finish("{unit}.{test}");\n'


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def weighted[T](self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def word(self, words: str) -> str:
        return self.choice(words.split())

    def integer(self, bits: int) -> int:
        """A signed integer, most often small or at the edge of some encoding."""
        kind = self.random()
        if kind < 0.55:
            value = self.randint(-2, 8)
        elif kind < 0.85:
            power = self.choice([3, 4, 5, 6, 7, 8, 15, 16, 31, 32, 48, 63])
            value = self.choice([1, -1]) * (1 << power) + self.randint(-1, 1)
        else:
            value = self.getrandbits(bits)
        half = 1 << bits - 1
        return (value + half) % (2 * half) - half
