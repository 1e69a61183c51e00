"""Methods in shapes that javac never emits: irreducible flow, handlers that are also jumped into, hundreds of live
registers, constants that serve several types, overlapping wide moves, and objects moved before their constructor runs.

Each variable keeps one register and one type, so any flow between blocks verifies.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from fuzzer.unit import Dice, Unit, indent, run_test

NAMES = {"I": "int", "J": "long", "F": "float", "D": "double", "B": "byte", "C": "char", "S": "short"}
NUMBERS = "IJFD"
# v0 to v5 are for a single step's use, and v6 counts down the backward jumps that are left.
FUEL, FIRST_VARIABLE = 6, 7
REAL_BITS = {
    "F": [0, -(1 << 31), 0x3F800000, 0x7FC00000, 0x7F800000, 0x4F000000, 1, 0x40490FDB],
    "D": [0, -(1 << 63), 0x3FF << 52, 0x7FF8 << 48, 0x7FF << 52, 0x43E << 52, 1, 0x400921FB54442D18],
}
CAUGHT = ["Ljava/lang/ArithmeticException;", "Ljava/lang/NullPointerException;", "Ljava/lang/RuntimeException;"]


def width(type_: str) -> int:
    return 2 if type_ in ("J", "D") else 1


def suffix(type_: str) -> str:
    return "-wide" if width(type_) == 2 else "-object" if type_[0] in "L[" else ""


@dataclass(frozen=True)
class Variable:
    register: int
    type: str


class MethodWriter:
    def __init__(self, dice: Dice, package: str, earlier: list[str]) -> None:
        self.dice, self.earlier = dice, earlier
        self.owner, self.node = f"L{package}/Code;", f"L{package}/Node;"
        self.lines: list[str] = []
        self.payloads: list[str] = []
        self.labels = 0
        types = ["I", "I", "J", "F", "D", self.node, self.node, "[I"]
        types += dice.choices(types, k=dice.weighted({0: 6, 8: 6, 30: 3, 230: 1}))
        dice.shuffle(types)
        self.variables: list[Variable] = []
        self.registers = FIRST_VARIABLE
        for type_ in types:
            self.variables.append(Variable(self.registers, type_))
            self.registers += width(type_)
        # Most steps work on a few variables, so that their results meet.
        self.busy = dice.sample(self.variables, 8)
        self.blocks = dice.choice([1, 3, 5, 8, 12])
        self.headers = [block for block in range(self.blocks) if dice.chance(0.4)]

    def emit(self, *lines: str) -> None:
        self.lines += lines

    def label(self) -> str:
        self.labels += 1
        return f":l{self.labels}"

    def variable(self, type_: str) -> Variable:
        busy = [it for it in self.busy if it.type == type_]
        return self.dice.choice(
            busy if busy and self.dice.chance(0.7) else [it for it in self.variables if it.type == type_]
        )

    def move(self, type_: str, target: int, source: int) -> None:
        form = "" if max(target, source) < 16 else "/from16" if target < 256 else "/16"
        self.emit(f"move{suffix(type_)}{form} v{target}, v{source}")

    def use(self, type_: str, spare: int, limit: int = 15) -> str:
        """A register below `limit` that holds some variable of the type."""
        register = self.variable(type_).register
        if register < limit:
            return f"v{register}"
        self.move(type_, spare, register)
        return f"v{spare}"

    def define(self, type_: str, instruction: str, limit: int = 15) -> None:
        """Emits an instruction whose result register is written as `@`."""
        register = self.variable(type_).register
        self.emit(instruction.replace("@", f"v{register if register < limit else 0}"))
        if register >= limit:
            self.move(type_, register, 0)

    def constant(self, type_: str, register: str) -> str:
        value = self.dice.choice(REAL_BITS[type_]) if type_ in REAL_BITS else self.dice.integer(32 * width(type_))
        return f"const-wide {register}, {value}L" if width(type_) == 2 else f"const {register}, {value}"

    def observe(self, variable: Variable) -> None:
        method = f"log({variable.type})" if variable.type in NUMBERS else "see(Ljava/lang/Object;)"
        last = variable.register + width(variable.type) - 1
        self.emit(f"invoke-static/range {{v{variable.register} .. v{last}}}, Lrt/T;->{method}V")

    def binary(self) -> None:
        dice, type_ = self.dice, self.dice.choice("IIJJFD")
        operation = dice.word("add sub mul add sub mul div rem" + " and or xor shl shr ushr" * (type_ in "IJ"))
        name = f"{operation}-{NAMES[type_]}"
        right_type = "I" if "sh" in operation else type_
        if dice.chance(0.3):
            right = self.use(right_type, 4)
            self.move(type_, 2, self.variable(type_).register)
            self.emit(f"{name}/2addr v2, {right}")
            self.move(type_, self.variable(type_).register, 2)
        else:
            self.define(type_, f"{name} @, {self.use(type_, 2, 255)}, {self.use(right_type, 4, 255)}", 255)

    def literal_operation(self) -> None:
        bits = self.dice.choice([8, 16])
        operation = self.dice.word("add rsub mul div rem and or xor" + " shl shr ushr" * (bits == 8))
        name = f"{operation}-int/lit{bits}".replace("rsub-int/lit16", "rsub-int")
        self.define("I", f"{name} @, {self.use('I', 2)}, {self.dice.integer(bits)}")

    def unary(self) -> None:
        source, target = self.dice.choice(NUMBERS), self.dice.choice(NUMBERS)
        name = f"{NAMES[source]}-to-{NAMES[target]}"
        if source == target:
            names = f"neg-{NAMES[source]}" + f" not-{NAMES[source]}" * (source in "IJ")
            name = self.dice.word(names + " int-to-byte int-to-char int-to-short" * (source == "I"))
        self.define(target, f"{name} @, {self.use(source, 2)}")

    def compare(self) -> None:
        type_ = self.dice.choice("JFD")
        name = "cmp-long" if type_ == "J" else f"{self.dice.word('cmpl cmpg')}-{NAMES[type_]}"
        self.define("I", f"{name} @, {self.use(type_, 2)}, {self.use(type_, 4)}")

    def rotate(self) -> None:
        """Around a loop, this makes phis that read each other."""
        type_ = self.dice.choice(self.busy).type
        registers = [0, *(self.variable(type_).register for _ in range(self.dice.randint(2, 3))), 0]
        for target, source in pairwise(registers):
            self.move(type_, target, source)

    def copy(self) -> None:
        type_ = self.dice.choice(self.busy).type
        path = self.dice.choice([[1, 2], [2, 1]]) if width(type_) == 2 and self.dice.chance(0.5) else []
        registers = [self.variable(type_).register, *path, self.variable(type_).register]
        for source, target in pairwise(registers):
            self.move(type_, target, source)

    def shared_constant(self) -> None:
        """One constant, or a join of two, used as several types."""
        dice, join = self.dice, self.label()
        types = dice.choice([["I", "F"], ["J", "D"], ["I", "F", self.node]])
        load = (lambda: "const/4 v2, 0") if len(types) == 3 else (lambda: self.constant(dice.choice(types), "v2"))
        self.emit(load())
        if dice.chance(0.5):
            self.emit(f"if-gez {self.use('I', 4)}, {join}", load(), join)
        for type_ in types:
            self.move(type_, self.variable(type_).register, 2)

    def field(self) -> None:
        dice = self.dice
        type_ = dice.choice(["I", "I", "J", "F", "D", "B", "C", "S", self.node])
        narrow = type_ in "BCS"
        held, kind = ("I", f"-{NAMES[type_]}") if narrow else (type_, suffix(type_))
        name = NAMES.get(type_, "next")
        if dice.chance(0.3):
            opcode, place = "s", f"{self.node}->the_{name}:{type_}"
        else:
            opcode, place = "i", f"{self.use(self.node, 4)}, {self.node}->{name}:{type_}"
        if dice.chance(0.5):
            self.define(held, f"{opcode}get{kind} @, {place}")
        elif narrow and dice.chance(0.5):
            self.emit(f"int-to-{name} v2, {self.use('I', 2)}", f"{opcode}put{kind} v2, {place}")
        else:
            # ART accepts an int here, and the field keeps its low bits.
            self.emit(f"{opcode}put{kind} {self.use(held, 2)}, {place}")

    def element(self) -> None:
        array = self.use("[I", 4)
        self.emit(f"and-int/lit8 v5, {self.use('I', 5)}, {self.dice.word('0 1 1 1 3')}")
        if self.dice.chance(0.5):
            self.define("I", f"aget @, {array}, v5")
        else:
            self.emit(f"aput {self.use('I', 2)}, {array}, v5")

    def new_array(self) -> None:
        dice = self.dice
        if dice.chance(0.5):
            self.emit(f"filled-new-array {{{', '.join(self.use('I', i) for i in range(dice.randint(2, 5)))}}}, [I")
            self.define("[I", "move-result-object @")
        else:
            data = self.label()
            self.emit(f"fill-array-data {self.use('[I', 2)}, {data}")
            values = " ".join(str(dice.integer(32)) for _ in range(dice.choice([1, 2, 2, 4])))
            self.payloads.append(f"{data}\n.array-data 4 {values} .end array-data")

    def new_node(self) -> None:
        construct = f"invoke-direct {{v3, v4}}, {self.node}-><init>(I)V"
        self.emit(f"new-instance v2, {self.node}", "move-object v3, v2")
        self.move("I", 4, self.variable("I").register)
        if self.dice.chance(0.4):
            other, join = self.label(), self.label()
            self.emit(f"if-lez v4, {other}", construct, f"goto {join}", other, "neg-int v4, v4", construct, join)
        else:
            self.emit(construct)
        self.move(self.node, self.variable(self.node).register, 2)

    def call(self) -> None:
        if self.earlier and self.dice.chance(0.3):
            for register, type_ in (0, "I"), (1, "J"), (3, "I"):
                self.move(type_, register, self.variable(type_).register)
            self.emit(f"invoke-static/range {{v0 .. v3}}, {self.owner}->{self.earlier[0]}(IJI)I")
        else:
            for register, type_ in (0, self.node), (1, "J"), (3, "F"), (4, "D"):
                self.move(type_, register, self.variable(type_).register)
            self.emit(f"invoke-virtual/range {{v0 .. v5}}, {self.node}->mix(JFD)I")
        if self.dice.chance(0.8):
            self.define("I", "move-result @")

    def step(self) -> None:
        type_ = self.dice.choice(NUMBERS)
        steps: dict[Callable[[], None], float] = {
            self.binary: 8,
            self.literal_operation: 4,
            self.unary: 4,
            self.compare: 1,
            self.rotate: 2,
            self.copy: 3,
            self.shared_constant: 0.7,
            self.field: 6,
            self.element: 3,
            self.new_array: 1,
            self.new_node: 2,
            self.call: 1,
            lambda: self.define(type_, self.constant(type_, "@"), 255): 2,
            lambda: self.observe(self.dice.choice(self.busy)): 2,
            lambda: self.emit("nop"): 0.2,
        }
        self.dice.weighted(steps)()

    def target(self, block: int) -> str:
        backward = [header for header in self.headers if header <= block]
        forward = self.dice.randint(block + 1, min(block + 3, self.blocks))
        return f":b{self.dice.choice(backward) if backward and self.dice.chance(0.5) else forward}"

    def switch(self, block: int) -> None:
        dice, data = self.dice, self.label()
        self.emit(f"rem-int/lit8 v2, {self.use('I', 2)}, 5")
        if dice.chance(0.5):
            kind, table = "packed", [str(dice.randint(-2, 1)), *(self.target(block) for _ in range(dice.randint(1, 5)))]
        else:
            keys = sorted({dice.integer(32) for _ in range(dice.randint(1, 5))})
            kind, table = "sparse", [f"{key} -> {self.target(block)}" for key in keys]
        self.emit(f"{kind}-switch v2, {data}")
        self.payloads.append(f"{data}\n.{kind}-switch {' '.join(table)} .end {kind}-switch")

    def jump(self, block: int) -> None:
        dice, kind, test = self.dice, self.dice.random(), self.dice.word("eq ne lt ge gt le")
        if kind < 0.25:
            self.emit(f"if-{test}z {self.use('I', 2)}, {self.target(block)}")
        elif kind < 0.5:
            self.emit(f"if-{test} {self.use('I', 2)}, {self.use('I', 3)}, {self.target(block)}")
        elif kind < 0.6:
            self.emit(
                f"if-{dice.word('eq ne')} {self.use(self.node, 2)}, {self.use(self.node, 3)}, {self.target(block)}"
            )
        elif kind < 0.75:
            self.switch(block)
        if dice.chance(0.25):
            self.emit(f"goto/16 {self.target(block)}")

    def block(self, block: int, handlers: list[str]) -> None:
        dice = self.dice
        self.emit(f":b{block}")
        if block in self.headers:
            self.emit(f"add-int/lit8 v{FUEL}, v{FUEL}, -1", f"if-ltz v{FUEL}, :b{self.blocks}")
        self.emit(f":from{block}")
        for _ in range(dice.randint(1, 7)):
            self.step()
        self.emit(f":to{block}")
        directives = [f".catch {type_}" for type_ in dice.sample(CAUGHT, dice.choice([0, 0, 1, 2]))]
        for directive in directives + [".catchall"] * dice.chance(0.5):
            handler = self.target(block)
            if dice.chance(0.5):
                name = self.label()
                report = "invoke-static {v0}, Lrt/T;->caught(Ljava/lang/Throwable;)V"
                handlers += [name, "move-exception v0", report, f"goto/16 {handler}"]
                handler = name
            self.emit(f"{directive} {{:from{block} .. :to{block}}} {handler}")
        self.jump(block)

    def initialise(self, variable: Variable) -> None:
        type_, first, second = variable.type, self.registers, self.registers + 3
        self.move("I", 2, self.dice.choice([first, second]))
        if type_ == self.node:
            self.emit(f"new-instance v0, {type_}", f"invoke-direct {{v0, v2}}, {type_}-><init>(I)V")
        elif type_ == "[I":
            self.emit("const/4 v0, 4", "new-array v0, v0, [I")
        elif self.dice.chance(0.25):
            self.emit(self.constant(type_, "v0"))
        elif type_ == "J" and self.dice.chance(0.5):
            self.move("J", 0, first + 1)
        else:
            self.emit(f"add-int/lit16 v0, v2, {variable.register - FIRST_VARIABLE}")
            self.emit(*[f"int-to-{NAMES[type_]} v0, v0"] * (type_ != "I"))
        self.move(type_, variable.register, 0)

    def write(self, name: str) -> str:
        self.emit(f"const/16 v{FUEL}, 12")
        for variable in self.variables:
            self.initialise(variable)
        handlers: list[str] = []
        for block in range(self.blocks):
            self.block(block, handlers)
        self.emit(f":b{self.blocks}")
        for variable in self.variables:
            if self.dice.chance(0.9 if variable.type in NUMBERS else 0.4):
                self.observe(variable)
        self.emit(f"return {self.use('I', 0)}", *handlers, *self.payloads)
        return method(f"static {name}(IJI)I", self.registers + 4, self.lines)


def method(header: str, registers: int, lines: list[str]) -> str:
    body = "".join(f"    {line}\n" for line in lines)
    return f".method public {header}\n    .registers {registers}\n{body}.end method\n"


def node_class(node: str) -> str:
    types = {**{name: type_ for type_, name in NAMES.items()}, "next": node}
    text = f".class public {node}\n.super Ljava/lang/Object;\n.implements Lrt/T$Dumps;\n"
    dump = []
    for name, type_ in types.items():
        text += f".field public {name}:{type_}\n.field public static the_{name}:{type_}\n"
        kind = f"-{name}" if type_ in "BCS" else suffix(type_)
        report = "see(Ljava/lang/Object;)" if type_ == node else f"log({'I' if type_ in 'BCS' else type_})"
        dump += [
            f"iget{kind} v0, p0, {node}->{name}:{type_}",
            f"invoke-static/range {{v0 .. v{width(type_) - 1}}}, Lrt/T;->{report}V",
        ]
    store = f"iput p1, p0, {node}->int:I"
    construct = [store, "invoke-direct {p0}, Ljava/lang/Object;-><init>()V", f"iput-object p0, p0, {node}->next:{node}"]
    mix = [
        "long-to-int p1, p1",
        "float-to-int p2, p3",
        "xor-int/2addr p1, p2",
        store,
        "double-to-int p4, p4",
        "return p4",
    ]
    text += method("constructor <init>(I)V", 2, [*construct, "return-void"])
    return text + method("dump()V", 3, [*dump, "return-void"]) + method("mix(JFD)I", 6, mix)


def generate(dice: Dice, name: str) -> Unit:
    tests = [f"test{i}" for i in range(dice.randint(6, 12))]
    code = f'.class public L{name}/Code;\n.super Ljava/lang/Object;\n.source "Code.smali"\n'
    code += "".join(MethodWriter(dice, name, tests[:i]).write(test) for i, test in enumerate(tests))
    declarations = "".join(f"    public static native int {test}(int a, long b, int c);\n" for test in tests)
    arguments = "T.input(i), T.input(i + 5) * 4294967297L, T.input(i * 7 + 1)"
    runs = "".join(indent(run_test(name, test, f"T.log(Code.{test}({arguments}))")) for test in tests)
    return Unit(
        name,
        {
            f"smali/{name}/Code.smali": code,
            f"smali/{name}/Node.smali": node_class(f"L{name}/Node;"),
            f"src-stubs/{name}/Code.java": f"package {name};\npublic class Code {{\n{declarations}}}\n",
            f"src/{name}/Unit.java": f"package {name};\nimport rt.*;\npublic class Unit {{\npublic static void run() {{\n{runs}}}\n}}\n",
        },
    )
