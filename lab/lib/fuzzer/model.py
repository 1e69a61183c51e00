"""The classes of a generated Java unit, and what the code of one method can see of them."""

from dataclasses import dataclass, field
from enum import IntEnum

from fuzzer.unit import Dice, Unit

NARROW = ["byte", "char", "short"]
REALS = ["float", "double"]
NUMBERS = ["int", "long", *REALS, *NARROW]
PRIMITIVES = [*NUMBERS, "boolean"]
BOXES = {"Integer": "int", "Long": "long", "Boolean": "boolean", "Character": "char", "Double": "double"}
LIST = "java.util.List<Integer>"
FN = "T.Fn"
ENUM = "Kind"

FEATURES = (
    "reals narrow arrays copies strings builders boxes enums lambdas lists loops switches exceptions locks "
    "volatiles initialisers reflection nulls assume escapes casts"
)


class Stage(IntEnum):
    """Code calls only what was generated before it, so that every program ends."""

    LEAF = 0
    CONSTRUCTOR = 1
    ANY = 2


@dataclass(eq=False)
class Class:
    name: str
    package: str
    kind: str
    supers: list[Class] = field(default_factory=list)
    abstract: bool = False
    instantiated: bool = False
    members: list[str] = field(default_factory=list)

    def ancestors(self) -> list[Class]:
        """Itself first."""
        return [self, *(ancestor for parent in self.supers for ancestor in parent.ancestors())]

    def parent(self) -> Class | None:
        return next((parent for parent in self.supers if parent.kind == "class"), None)


@dataclass(eq=False)
class Member:
    owner: Class
    name: str
    type: str
    static: bool
    access: str


@dataclass(eq=False)
class Field(Member):
    final: bool = False
    # None allows any value. An empty list means that nothing writes the field.
    values: list[str] | None = None


@dataclass(eq=False)
class Method(Member):
    parameters: list[str] = field(default_factory=list)
    # The parameters that every caller passes the same constant for.
    constants: dict[int, str] = field(default_factory=dict)
    stage: Stage = Stage.ANY
    cost: int = 1


@dataclass
class Local:
    name: str
    type: str
    assignable: bool = True
    nullable: bool = False


class Model:
    def __init__(self, dice: Dice, unit: Unit) -> None:
        self.dice, self.unit = dice, unit
        # Each unit has only some features, so that those meet each other often.
        share = dice.choice([0.15, 0.3, 0.5, 0.8])
        self.features = {feature for feature in FEATURES.split() if dice.chance(share)}
        self.classes: dict[str, Class] = {}
        self.fields: list[Field] = []
        self.methods: list[Method] = []
        self.constructors: list[Method] = []
        self.enum_constants = [f"K{i}" for i in range(dice.randint(1, 4))]
        self.palette: list[str] = []
        self.names = 0

    def has(self, feature: str) -> bool:
        return feature in self.features

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def choose_palette(self) -> None:
        """The types that the unit's fields, parameters and locals have."""
        dice = self.dice
        palette = ["int"] * 6 + ["long", "boolean", "Object", *self.classes, *self.classes]
        elements = ["int", "int", "long", "boolean", "Object", *NARROW, *REALS, *self.classes]
        extras = {
            "reals": REALS * 2,
            "narrow": NARROW,
            "strings": ["String"] * 3,
            "builders": ["StringBuilder", "String"] * 2,
            "boxes": ["Integer", *dice.sample(list(BOXES), 3)],
            "enums": [ENUM] * 4,
            "lambdas": [FN] * 3,
            "lists": [LIST] * 3,
            "arrays": [f"{element}[]" for element in dice.sample(elements, 2)] * 2,
            "copies": [f"{element}[]" for element in dice.sample(elements, 2)] * 2,
        }
        self.palette = palette + [type_ for feature, types in extras.items() if self.has(feature) for type_ in types]

    def any_type(self) -> str:
        return self.dice.choice(self.palette)

    def reference_type(self) -> str:
        return self.dice.choice([type_ for type_ in self.palette if type_ not in PRIMITIVES])

    def is_subtype(self, sub: str, sup: str) -> bool:
        if sub == sup or sub in [*PRIMITIVES, "void"]:
            return sub == sup
        if sub.endswith("[]") and sup.endswith("[]"):
            return self.is_subtype(sub[:-2], sup[:-2])
        return sup == "Object" or (sub in self.classes and self.classes.get(sup) in self.classes[sub].ancestors())

    def is_always_null(self, type_: str) -> bool:
        instances = [it for it in self.classes.values() if it.instantiated]
        return type_ in self.classes and not any(self.is_subtype(it.name, type_) for it in instances)

    def keep(self, member: Member, specification: str) -> None:
        self.unit.keep_rules.append(f"-keep class {member.owner.package}.{member.owner.name} {{ {specification}; }}")


@dataclass
class Scope:
    """The state of the method being written."""

    owner: Class
    stage: Stage
    # None where `return` is not allowed.
    returns: str | None
    locals: list[Local] = field(default_factory=list)
    loops: list[str] = field(default_factory=list)
    # How often the current statement may run, and roughly how many statements the method has run so far.
    repeats: int = 1
    cost: int = 1
    enclosing_lambdas: int = 0

    def sees(self, member: Member) -> bool:
        if member.access == "private":
            return member.owner is self.owner
        return member.access == "public" or member.owner.package == self.owner.package
