"""Units whose methods only the platform calls, through hierarchies that invite bridge removal and merging."""

from typing import NamedTuple

from fuzzer.merging import declare, initialiser, some, term
from fuzzer.scenarios import assemble
from fuzzer.unit import Dice, Unit


class Contract(NamedTuple):
    """What a class inherits from the platform, a method of that around an int `$`, and how to get `it` called."""

    parent: str
    method: str
    call: str


CONTRACTS = [
    Contract("extends Object", "int hashCode() { return $; }", "T.log(java.util.Arrays.hashCode(new Object[] {it}));"),
    Contract("extends Object", 'String toString() { return "" + $; }', 'T.see(String.format("%s", it));'),
    Contract("extends ThreadLocal<Integer>", "Integer initialValue() { return $; }", "T.see(it.get());"),
    Contract("extends java.util.Random", "int next(int bits) { return $; }", "T.log(it.nextLong());"),
    Contract("extends Exception", 'String getMessage() { return "" + $; }', "T.see(it.getLocalizedMessage());"),
    Contract("implements Runnable", "void run() { T.log($); }", "new Thread(it).run();"),
    Contract(
        "implements java.util.Comparator<String>",
        "int compare(String a, String b) { return $; }",
        'T.see(java.util.Collections.max(java.util.Arrays.asList("a", "b"), it));',
    ),
]


def callbacks(dice: Dice, name: str) -> Unit:
    """A public class gets a bridge for each public method that it inherits from a class that is not public."""
    classes, calls = [], []
    for n, contract in enumerate(dice.sample(CONTRACTS, 3)):

        def method(*names: str, contract: Contract = contract) -> str:
            return "public " + contract.method.replace("$", f"({term(dice, 'x', 'part(3)', *names)})")

        # The method may also come from a class that knows nothing of the interface.
        is_late = contract.parent.startswith("implements") and dice.chance(0.5)
        base = ["int x;", "int part(int y) { return x * y; }", method(), initialiser(dice, 0.1)]
        classes.append(declare(f"static class Base{n} {contract.parent * (not is_late)}", base))
        for i in range(dice.randint(1, 3)):
            members = [
                f"int own = {i + 1};",
                f"Heir{n}{i}(int x) {{ this.x = x; }}",
                f"int part(int y) {{ return {term(dice, 'own', 'y')}; }}" * dice.chance(0.4),
                method("own") * dice.chance(0.3),
            ]
            header = (
                f"{'public ' * dice.chance(0.7)}static class Heir{n}{i} extends Base{n} {contract.parent * is_late}"
            )
            classes.append(declare(header, members))
            calls.append(f"Box.Heir{n}{i} it = new Box.Heir{n}{i}({dice.word('i 4')}); {contract.call}")
    return assemble(name, some(dice, calls, 0.9), declare("class Box", classes))


GENERATORS = [callbacks]
