"""Random Java expressions of a given type."""

from collections.abc import Callable

from fuzzer.model import (
    BOXES,
    ENUM,
    FN,
    LIST,
    NARROW,
    NUMBERS,
    PRIMITIVES,
    REALS,
    Field,
    Local,
    Member,
    Method,
    Model,
    Scope,
    Stage,
)

# A way to make an expression, and its weight. It gives None where it does not apply.
type Option = tuple[float, Callable[[], str | None]]

MAX_CALL_COST = 600
REAL_LITERALS = "0.0 -0.0 1.0 -1.0 0.5 2.0 0.1 3e9 -1e19 1e38 16777217.0 (0.0/0.0) (1.0/0.0) (-1.0/0.0)"
STRING_LITERALS = ["", "a", "ab", "Aa", "BB", " x ", "12", "-7", "null", "\\u00e9\\0", "\\ud83d", "hello world"]


class Expressions:
    def __init__(self, model: Model, scope: Scope) -> None:
        self.model, self.scope, self.dice = model, scope, model.dice

    def pick(self, options: list[Option]) -> str | None:
        options = [option for option in options if option[0] > 0]
        while options:
            index = self.dice.choices(range(len(options)), [weight for weight, _ in options])[0]
            if (result := options.pop(index)[1]()) is not None:
                return result
        return None

    def when(self, feature: str, weight: float) -> float:
        return weight if self.model.has(feature) else 0

    def value(self, type_: str, depth: int = 2, sure: bool = False) -> str:
        """With `sure`, a reference is seldom null, so that most code runs on."""
        sure = sure and not self.dice.chance(self.when("nulls", 0.03))
        options: list[Option] = [(6, lambda: self.local(type_, sure))]
        if type_ in PRIMITIVES:
            options.append((2, lambda: self.literal(type_)))
        else:
            options.append((2.5 if depth >= 0 else 0.01, lambda: self.create(type_, depth - 1)))
            options.append((0 if sure else 0.4, lambda: f"(({type_}) null)"))
        if type_ in PRIMITIVES or not sure:
            options.append((5 if depth >= 0 else 0, lambda: self.read(type_)))
            options.append((1.5 if depth >= 0 else 0, lambda: self.element(type_)))
            options.append((4 if depth > 0 else 0, lambda: self.call(type_, depth - 1)))
        if depth > 0:
            options.append((0.8, lambda: self.conditional(type_, depth - 1, sure)))
            options += self.operations(type_, depth - 1)
        return self.pick(options) or f"(({type_}) null)"

    def conditional(self, type_: str, depth: int, sure: bool) -> str:
        first, second = (f"({type_}) {self.value(type_, depth, sure)}" for _ in range(2))
        return f"({self.condition(depth)} ? {first} : {second})"

    def condition(self, depth: int = 1) -> str:
        kind = self.dice.random()
        if kind < 0.2:
            return "T.flip()"
        return self.comparison(depth) if kind < 0.6 else self.value("boolean", depth + 1)

    def literal(self, type_: str) -> str:
        dice = self.dice
        if type_ == "boolean":
            return dice.word("true false")
        if type_ in REALS:
            return f"(({type_}) {dice.word(REAL_LITERALS)})"
        if type_ == "String":
            return f'"{dice.choice(STRING_LITERALS)}"'
        if type_ == ENUM:
            return f"{ENUM}.{dice.choice(self.model.enum_constants)}"
        if type_ not in NUMBERS:
            return f"(({type_}) null)"
        if type_ in NARROW:
            return f"(({type_}) {dice.integer(32)})"
        return f"({dice.integer(64)}L)" if type_ == "long" else f"({dice.integer(32)})"

    def pick_local(self, accepts: Callable[[Local], bool]) -> Local | None:
        """Prefers recent locals, so that values are used soon after they are made."""
        candidates = [local for local in self.scope.locals if accepts(local)]
        return self.dice.choices(candidates, range(1, len(candidates) + 1))[0] if candidates else None

    def local(self, type_: str, sure: bool = True) -> str | None:
        local = self.pick_local(lambda it: self.model.is_subtype(it.type, type_) and not (sure and it.nullable))
        return local.name if local else None

    def receiver(self, member: Member, depth: int = -1) -> str | None:
        owner = member.owner
        if member.static:
            # Naming a subclass initialises only the class that declares the member.
            heirs = [it for it in self.model.classes.values() if owner in it.ancestors()]
            inherited = heirs and member.access == "public" and owner.kind == "class" and self.dice.chance(0.2)
            return self.dice.choice(heirs).name if inherited else owner.name
        sure = not self.dice.chance(self.when("nulls", 0.08))
        found = self.local(owner.name, sure) or (self.create(owner.name, depth) if depth >= 0 else None)
        return found and (found if member.access == "public" else f"(({owner.name}) {found})")

    def place(self, accepts: Callable[[Field], bool]) -> tuple[str, Field] | None:
        fields = [field for field in self.model.fields if self.scope.sees(field) and accepts(field)]
        for field in self.dice.sample(fields, min(3, len(fields))):
            if receiver := self.receiver(field):
                return f"{receiver}.{field.name}", field
        return None

    def read(self, type_: str) -> str | None:
        place = self.place(lambda field: self.model.is_subtype(field.type, type_))
        return place and place[0]

    def index(self, array: str) -> str:
        dice = self.dice
        counter = self.pick_local(lambda it: it.name.startswith("i"))
        options: list[Option] = [
            (6, lambda: str(dice.randint(0, 2))),
            (4, lambda: dice.choice([counter.name, f"{counter.name} + 1", f"{counter.name} & 1"]) if counter else None),
            (2, lambda: f"{self.value('int', -1)} & 1"),
            (1, lambda: f"{array}.length - 1"),
            (self.when("exceptions", 0.5), lambda: dice.choice(["-1", "4", f"{array}.length", self.value("int", -1)])),
        ]
        return self.pick(options) or "0"

    def element(self, type_: str) -> str | None:
        array = self.local(f"{type_}[]")
        return array and f"{array}[{self.index(array)}]"

    def arguments(self, method: Method, depth: int) -> str:
        self.scope.cost += method.cost * self.scope.repeats
        parameters = enumerate(method.parameters)
        return ", ".join(method.constants.get(i) or self.value(type_, depth, sure=True) for i, type_ in parameters)

    def callable(self, method: Method) -> bool:
        scope = self.scope
        return scope.sees(method) and method.stage <= scope.stage and method.cost * scope.repeats < MAX_CALL_COST

    def call(self, type_: str | None, depth: int) -> str | None:
        model = self.model
        methods = [it for it in model.methods if self.callable(it) and (not type_ or model.is_subtype(it.type, type_))]
        if not methods:
            return None
        method = self.dice.choice(methods)
        receiver = self.receiver(method, depth)
        return receiver and f"{receiver}.{method.name}({self.arguments(method, depth)})"

    def create(self, type_: str, depth: int) -> str | None:
        """A reference that is not null."""
        dice, model = self.dice, self.model
        if type_ == "Object":
            other = model.reference_type()
            return "new Object()" if other == "Object" else self.create(other, depth)
        if type_ in ("String", ENUM):
            return self.literal(type_)
        if type_ in BOXES:
            return f"{type_}.valueOf({self.value(BOXES[type_], depth)})"
        if type_ == "StringBuilder":
            return f"new StringBuilder({dice.choice(['', '4', self.literal('String')])})"
        if type_ == LIST:
            elements = f"java.util.Arrays.<Integer>asList({self.several('int', dice.randint(0, 3), depth)})"
            return f"new java.util.ArrayList<Integer>({dice.choice(['', elements, elements])})"
        if type_ == FN:
            return self.function()
        if type_.endswith("[]"):
            return self.new_array(type_[:-2], depth)
        options = [
            it
            for it in model.constructors
            if it.owner.instantiated and self.callable(it) and model.is_subtype(it.owner.name, type_)
        ]
        if not options or depth < -3:
            return None
        constructor = dice.choice(options)
        return f"new {constructor.owner.name}({self.arguments(constructor, depth)})"

    def several(self, type_: str, count: int, depth: int) -> str:
        return ", ".join(self.value(type_, depth) for _ in range(count))

    def new_array(self, element: str, depth: int) -> str:
        dice = self.dice
        if element in self.model.classes and dice.chance(0.2):
            element = dice.choice([name for name in self.model.classes if self.model.is_subtype(name, element)])
        length = dice.choice([3, 3, 4, 4, 5, 6] + [0, 1] * self.model.has("exceptions"))
        kind = dice.random()
        if kind < 0.4:
            return f"(new {element}[{length}])"
        if kind < 0.5:
            return f"(new {element}[{dice.word('3 3 3 -1')} + ({self.value('int', -1)} & 3)])"
        if kind < 0.7:
            return f"(new {element}[] {{{', '.join(self.literal(element) for _ in range(length))}}})"
        return f"(new {element}[] {{{self.several(element, length, min(depth, 0))}}})"

    def function(self) -> str:
        """A lambda, which captures final locals and calls nothing that could call a lambda."""
        scope, parameter = self.scope, self.model.fresh("x")
        captured = [local for local in scope.locals if not local.assignable and not local.name.startswith("i")]
        inner = Scope(
            scope.owner, min(scope.stage, Stage.CONSTRUCTOR), None, [*captured, Local(parameter, "int", False)]
        )
        inner.enclosing_lambdas = scope.enclosing_lambdas + 1
        depth = self.dice.choice([0, 1, 1, 2]) if inner.enclosing_lambdas < 4 else -1
        body = Expressions(self.model, inner).value("int", depth)
        return f"(({FN}) {parameter} -> {body})"

    def operations(self, type_: str, depth: int) -> list[Option]:
        if type_ in NARROW:
            return [(6, lambda: f"(({type_}) {self.value(self.dice.word('int int long'), depth)})")]
        if type_ in NUMBERS:
            return self.arithmetic(type_, depth) + (self.queries(depth) if type_ == "int" else [])
        return self.tests(depth) if type_ == "boolean" else self.derivations(type_, depth)

    def template(self, text: str, depth: int) -> str:
        """Replaces each type in backquotes with a value of that type."""
        parts = text.split("`")
        parts[1::2] = [self.value(type_, depth, sure=True) for type_ in parts[1::2]]
        return "".join(parts)

    def one_of(self, weight: float, depth: int, *templates: str) -> Option:
        return weight, lambda: self.template(self.dice.choice(templates), depth)

    def arithmetic(self, type_: str, depth: int) -> list[Option]:
        dice, it = self.dice, f"`{type_}`"
        source = dice.choice([other for other in self.model.palette if other in NUMBERS])
        boxes = [box for box, primitive in BOXES.items() if primitive == type_ and box in self.model.palette]
        options = [
            self.one_of(2, depth, f"(({type_}) `{source}`)"),
            self.one_of(1, depth, f"(- {it})", f"Math.abs({it})", f"Math.min({it}, {it})", f"Math.max({it}, {it})"),
            *(self.one_of(3, depth, f"`{box}`.{type_}Value()") for box in boxes),
        ]
        if type_ in REALS:
            return [*options, self.one_of(8, depth, f"({it} {dice.word('+ - * / %')} {it})")]
        divisor = it if dice.chance(self.when("exceptions", 0.4)) else dice.choice([f"({it} | 1)", "2", "-1", "8", "7"])
        return [
            *options,
            self.one_of(7, depth, f"({it} {dice.word('+ + - * & | ^')} {it})"),
            self.one_of(3, depth, f"({it} {dice.word('+ - * & | ^')} {self.literal(type_)})"),
            self.one_of(1.5, depth, f"({it} {dice.word('<< >> >>>')} `int`)", f"(~{it})"),
            self.one_of(1.5, depth, f"({it} {dice.word('/ %')} {divisor})"),
        ]

    def queries(self, depth: int) -> list[Option]:
        """Ints that come from objects and from the library."""
        array = self.pick_local(lambda it: it.type.endswith("[]") and not it.nullable)
        calls_lambdas = self.when("lambdas", 5) if self.scope.stage == Stage.ANY else 0
        return [
            self.one_of(0.7, depth, "T.tick(`int`)"),
            self.one_of(
                0.5,
                depth,
                "Long.compare(`long`, `long`)",
                "Integer.compare(`int`, `int`)",
                "Integer.bitCount(`int`)",
                "Integer.signum(`int`)",
                "Integer.rotateLeft(`int`, `int`)",
            ),
            (1, lambda: f"{array.name}.length" if array else None),
            self.one_of(self.when("assume", 1), depth, "T.level()", "T.ranged()"),
            self.one_of(
                self.when("reals", 1),
                depth,
                "Double.compare(`double`, `double`)",
                "Float.floatToIntBits(`float`)",
                "Math.round(`float`)",
            ),
            self.one_of(
                self.when("strings", 3),
                depth,
                "`String`.length()",
                "`String`.hashCode()",
                "`String`.indexOf(`String`)",
                "`String`.compareTo(`String`)",
                "((int) `String`.charAt(0))",
            ),
            self.one_of(self.when("builders", 2), depth, "`StringBuilder`.length()"),
            self.one_of(
                self.when("boxes", 1),
                depth,
                "`Integer`.hashCode()",
                "`Integer`.compareTo(`Integer`)",
                "`Long`.intValue()",
                "`Long`.hashCode()",
                "`Boolean`.hashCode()",
            ),
            self.one_of(
                self.when("enums", 4),
                depth,
                f"`{ENUM}`.ordinal()",
                f"`{ENUM}`.weight",
                f"`{ENUM}`.act(`int`)",
                f"{ENUM}.values().length",
                f"`{ENUM}`.compareTo(`{ENUM}`)",
            ),
            self.one_of(self.when("lists", 2), depth, f"`{LIST}`.size()"),
            self.one_of(calls_lambdas, depth, f"`{FN}`.apply(`int`)"),
        ]

    def comparison(self, depth: int) -> str:
        type_ = self.dice.choice([other for other in self.model.palette if other in NUMBERS])
        right = self.literal(type_) if self.dice.chance(0.5) else self.value(type_, depth)
        return f"({self.value(type_, depth)} {self.dice.word('< <= > >= == !=')} {right})"

    def tests(self, depth: int) -> list[Option]:
        dice, model = self.dice, self.model
        type_, name = model.reference_type(), dice.choice(list(model.classes))
        # Strings, boxes and lambdas have identities that Java leaves open.
        has_identity = type_ in model.classes or type_.endswith("[]") or type_ == ENUM
        tested = dice.choice([name, name, model.reference_type().split("<")[0]])
        return [
            (5, lambda: self.comparison(depth)),
            self.one_of(3, depth, f"(`boolean` {dice.word('&& || & | ^ ==')} `boolean`)", "(!`boolean`)"),
            (2, lambda: f"({self.value(type_, depth)} {dice.word('== !=')} null)"),
            (3 * has_identity, lambda: f"((Object) {self.value(type_, depth)} == {self.value(type_, depth)})"),
            (2, lambda: f"((Object) {self.value(dice.choice([name, 'Object']), depth)} instanceof {tested})"),
            self.one_of(
                self.when("casts", 1),
                depth,
                f"((Object) `{name}`.getClass() == {dice.choice(list(model.classes))}.class)",
            ),
            self.one_of(
                self.when("strings", 2),
                depth,
                "`String`.equals(`String`)",
                "`String`.isEmpty()",
                "`String`.startsWith(`String`)",
                "java.util.Objects.equals(`String`, `String`)",
            ),
            self.one_of(
                self.when("boxes", 2),
                depth,
                "`Boolean`.booleanValue()",
                "`Integer`.equals(`Integer`)",
                "`Long`.equals(`Integer`)",
                "`Double`.equals(`Double`)",
                "(Integer.valueOf(`int` & 1) == Integer.valueOf(`int` & 1))",
            ),
        ]

    def printable(self) -> str:
        """A type whose text is the same in every run."""
        types = [*PRIMITIVES, *BOXES, ENUM]
        return self.dice.choice([type_ for type_ in self.model.palette if type_ in types])

    def derivations(self, type_: str, depth: int) -> list[Option]:
        """References made from other values."""
        it, name = f"`{type_}`", self.dice.choice(list(self.model.classes))
        related = self.model.is_subtype(type_, name) or self.dice.chance(0.1)
        options = [
            self.one_of(self.when("casts", 1), depth, f"(({type_}) (Object) `{name if related else type_}`)"),
            self.one_of(self.when("nulls", 0.5), depth, f"(({type_}) java.util.Objects.requireNonNull({it}))"),
        ]
        if type_ == "String":
            piece, other = f"`{self.printable()}`", f"`{self.printable()}`"
            options += [
                self.one_of(6, depth, f"({it} + {piece})", f"({self.literal('String')} + {piece} + {it} + {other})"),
                self.one_of(
                    2,
                    depth,
                    f"String.valueOf({piece})",
                    f"{it}.trim()",
                    f"{it}.substring(`int` & 1)",
                    f"{it}.concat({self.literal('String')})",
                    "Integer.toString(`int`)",
                ),
                self.one_of(self.when("builders", 5), depth, "`StringBuilder`.toString()"),
                self.one_of(self.when("enums", 2), depth, f"`{ENUM}`.name()", f"`{ENUM}`.toString()"),
            ]
        elif type_ == "StringBuilder":
            options.append(self.one_of(8, depth, f"{it}.append(`{self.printable()}`)", f"{it}.append(`String`)"))
        elif type_ == ENUM:
            count = len(self.model.enum_constants)
            valued = f'{ENUM}.valueOf("K" + (`int` & 1))'
            options.append(self.one_of(4, depth, *[f"{ENUM}.values()[(`int` & 255) % {count}]"] * 3, valued))
        elif type_.endswith("[]"):
            # ART refuses to clone an array inside an interface.
            clone = it if self.scope.owner.kind == "interface" else f"{it}.clone()"
            size, start = self.dice.randint(3, 6), self.dice.word("0 0 1 1 2 4 -1")
            options.append(
                self.one_of(
                    self.when("copies", 8),
                    depth,
                    clone,
                    f"java.util.Arrays.copyOf({it}, {size})",
                    f"java.util.Arrays.copyOfRange({it}, {start}, {start} + {size})",
                )
            )
        elif type_ in self.model.classes and self.model.classes[type_].kind == "class":
            options.append(self.one_of(self.when("copies", 3), depth, f"(({type_}) {it}.copy())"))
        return options
