"""Random Java statements, one to a line so that the reducer can drop them."""

from fuzzer.expressions import Expressions, Option
from fuzzer.model import ENUM, LIST, NUMBERS, PRIMITIVES, Field, Local, Method
from fuzzer.unit import indent

# Subclasses before their superclasses, as Java wants its catch clauses.
CATCHABLE = [
    "T.Oops",
    "NullPointerException",
    "ArithmeticException",
    "ArrayIndexOutOfBoundsException",
    "ClassCastException",
    "ArrayStoreException",
    "RuntimeException",
    "LinkageError",
    "Throwable",
]


def observe(expression: str, type_: str) -> str:
    return f"T.{'log' if type_ in PRIMITIVES else 'see'}({expression});"


class Statements(Expressions):
    def sequence(self, count: int, depth: int) -> str:
        return "".join(f"{self.statement(depth)}\n" for _ in range(count))

    def block(self, depth: int, *locals_: Local, first: str = "", last: str = "") -> str:
        outer = len(self.scope.locals)
        self.scope.locals += locals_
        text = self.sequence(self.dice.choice([1, 1, 2, 2, 3, 4]), depth - 1)
        del self.scope.locals[outer:]
        return f"{{\n{indent(first)}{indent(text)}{indent(last)}}}"

    def statement(self, depth: int) -> str:
        self.scope.cost += self.scope.repeats
        when = self.when
        options: list[Option] = [
            (6, self.declaration),
            (4, self.assignment),
            (7, self.field_store),
            (5, self.array_store),
            (4, self.report),
            (3, lambda: (call := self.call(None, 1)) and f"{call};"),
            (1, self.leave),
            (when("escapes", 3), self.escape),
            (when("copies", 3), self.array_copy),
            (when("reflection", 0.6), self.reflection),
            self.one_of(
                when("builders", 3),
                1,
                f"`StringBuilder`.append(`{self.printable()}`);",
                "`StringBuilder`.append(`String`).append(`char`);",
                "`StringBuilder`.setLength(`int` & 1);",
            ),
            self.one_of(
                when("lists", 2),
                0,
                *[f"`{LIST}`.add(Integer.valueOf(`int`));"] * 3,
                f"`{LIST}`.clear();",
                f"T.see(`{LIST}`.get(0));",
            ),
            self.one_of(
                when("assume", 2),
                1,
                f'T.debug("at " + `{self.printable()}` + `int`);',
                "T.debugAll(`int`, `Object`);",
                "T.debug(`Object`);",
            ),
        ]
        if depth > 0:
            options += [
                (5, lambda: self.branch(depth)),
                (when("loops", 3) + 0.5, lambda: self.loop(depth)),
                (when("switches", 2), lambda: self.switch(depth)),
                (when("exceptions", 3) + when("nulls", 1) + when("casts", 1) + 0.3, lambda: self.attempt(depth)),
                (when("locks", 2), lambda: self.locked(depth)),
            ]
        return self.pick(options) or ";"

    def declaration(self, type_: str = "") -> str:
        type_ = type_ or self.model.any_type()
        nullable = type_ not in PRIMITIVES and self.dice.chance(0.25)
        fresh = type_ not in PRIMITIVES and self.dice.chance(0.5) and self.create(type_, 1)
        value = fresh or self.value(type_, 2, sure=not nullable)
        assignable = self.dice.chance(0.6 if self.model.has("lambdas") else 0.9)
        local = Local(
            self.model.fresh("v"),
            type_,
            assignable,
            nullable or "null)" in value[-8:] or self.model.is_always_null(type_),
        )
        self.scope.locals.append(local)
        return f"{type_} {local.name} = {value};"

    def update(self, place: str, type_: str, sure: bool = False) -> str:
        if type_ in NUMBERS and self.dice.chance(0.35):
            return f"{place} {self.dice.word('+= += -= *=')} {self.value(type_, 1)};"
        return f"{place} = {self.value(type_, self.dice.randint(0, 2), sure)};"

    def assignment(self) -> str | None:
        local = self.pick_local(lambda it: it.assignable)
        if not local:
            return None
        if local.type in PRIMITIVES or local.nullable or self.dice.chance(0.6):
            return self.update(local.name, local.type, sure=not local.nullable)
        other = self.model.fresh("v")
        return f"{{ {local.type} {other} = {self.value(local.type)}; if ({other} != null) {local.name} = {other}; }}"

    def store(self, place: str, field: Field) -> str:
        return f"{place} = {self.dice.choice(field.values)};" if field.values else self.update(place, field.type)

    def field_store(self) -> str | None:
        found = self.place(lambda field: not field.final and field.values != [])
        if not found:
            return None
        place, field = found
        store = self.store(place, field)
        if self.dice.chance(0.1):
            # A write that depends on the field's own value, which only an optimistic analysis can see through.
            return f"if ({place} {self.dice.word('== !=')} {self.literal(field.type)}) {store}"
        if self.dice.chance(0.2):
            # The shape that load-store elimination looks for, with anything in between.
            between = self.statement(1)
            return f"{store}\n{between}\n{self.dice.choice([observe(place, field.type), self.store(place, field)])}"
        return store

    def array(self) -> Local | None:
        return self.pick_local(lambda it: it.type.endswith("[]") and not it.nullable)

    def array_store(self) -> str | None:
        array = self.array()
        return self.update(f"{array.name}[{self.index(array.name)}]", array.type[:-2]) if array else None

    def array_copy(self) -> str | None:
        dice, source = self.dice, self.array()
        if not source:
            return None
        other = self.array() or source
        target = other.name if dice.chance(0.15) else dice.choice([source.name, self.value(source.type, 0, sure=True)])
        start, at, count = (dice.word(words) for words in ("0 0 0 1 1 1 2 -1", "0 0 1 1 2", "0 1 1 2 2 2 3 3 -1"))
        return f"System.arraycopy({source.name}, {start}, {target}, {at}, {count});"

    def report(self) -> str:
        type_ = self.dice.choice([it for it in self.model.palette if it in [*PRIMITIVES, "String"]])
        return observe(self.value(type_), type_)

    def escape(self) -> str | None:
        local = self.pick_local(lambda it: it.type not in PRIMITIVES)
        return f"if ({self.condition()}) T.see({local.name});" if local else None

    def leave(self) -> str | None:
        """Always under a condition, as Java rejects unreachable statements."""
        returns, loops = self.scope.returns, self.scope.loops
        jump = self.pick(
            [
                (4 * bool(loops), lambda: f"{self.dice.word('break continue')} {self.dice.choice(loops)}"),
                (
                    returns is not None,
                    lambda: "return" if returns == "void" else f"return {self.value(returns or '', 1)}",
                ),
                (self.when("exceptions", 2), lambda: f"throw new T.Oops({self.value('Object', 0)})"),
            ]
        )
        return jump and f"if ({self.condition()} && T.flip()) {jump};"

    def reflection(self) -> str | None:
        dice, model = self.dice, self.model
        fields = [field for field in model.fields if not field.final and field.owner.kind == "class"]
        methods = [it for it in model.methods if self.callable(it) and set(it.parameters) <= set(PRIMITIVES)]
        members: list[Field | Method] = [*fields, *methods]
        if not members:
            return None
        member = dice.choice(members)
        receiver = "null" if member.static else self.local(member.owner.name)
        if not receiver:
            return None
        owner = f"{member.owner.name}.class"
        if dice.chance(0.3):
            owner = f'Class.forName("{member.owner.package}.{member.owner.name}")'
        handle = model.fresh("r")
        if isinstance(member, Field):
            model.keep(member, f"*** {member.name}")
            lookup = f'java.lang.reflect.Field {handle} = {owner}.getDeclaredField("{member.name}")'
            write = f"{handle}.set({receiver}, {self.value(member.type, 0)})"
            use = dice.choice([f"T.see({handle}.get({receiver}))", write])
        else:
            model.keep(member, f"*** {member.name}(...)")
            self.scope.cost += member.cost * self.scope.repeats
            types = "".join(f", {type_}.class" for type_ in member.parameters)
            values = "".join(f", {self.value(type_, 0)}" for type_ in member.parameters)
            lookup = f'java.lang.reflect.Method {handle} = {owner}.getDeclaredMethod("{member.name}"{types})'
            use = f"T.see({handle}.invoke({receiver}{values}))"
        handler = f"catch (ReflectiveOperationException {handle}) {{ T.caught({handle}); }}"
        return f"try {{ {lookup}; {handle}.setAccessible(true); {use}; }} {handler}"

    def branch(self, depth: int) -> str:
        dice, name = self.dice, self.dice.choice(list(self.model.classes))
        subject = self.pick_local(lambda it: it.type == "Object" or it.type in self.model.classes)
        if subject and dice.chance(0.25):
            narrowed = Local(self.model.fresh("v"), name)
            cast = f"{name} {narrowed.name} = ({name}) (Object) {subject.name};"
            return f"if ((Object) {subject.name} instanceof {name}) {self.block(depth, narrowed, first=cast)}"
        text = f"if ({self.condition()}) {self.block(depth)}"
        return f"{text} else {self.block(depth)}" if dice.chance(0.5) else text

    def loop(self, depth: int) -> str | None:
        dice, scope = self.dice, self.scope
        if scope.repeats > 10:
            return None
        label, counter = self.model.fresh("loop"), Local(self.model.fresh("i"), "int", assignable=False)
        i, limit = counter.name, dice.choice(["1", "2", "2", "3", f"({self.value('int', -1)} & 3)"])
        array, numbers = self.array(), self.local(LIST)
        scope.loops.append(label)
        scope.repeats *= 3
        kind = dice.random()
        if kind < 0.2 and array:
            element = Local(self.model.fresh("v"), array.type[:-2], nullable=True)
            text = f"{label}: for ({element.type} {element.name} : {array.name}) {self.block(depth, element)}"
        elif kind < 0.5 and numbers:
            element = Local(self.model.fresh("v"), "int")
            text = f"{label}: for (int {element.name} : {numbers}) {self.block(depth, element)}"
        elif kind < 0.7:
            text = f"{label}: for (int {i} = 0; {i} < {limit}; {i}++) {self.block(depth, counter)}"
        elif kind < 0.8:
            text = f"{label}: for (int {i} = {limit}; --{i} >= 0; ) {self.block(depth, counter)}"
        elif kind < 0.9:
            text = f"int {i} = 0;\n{label}: do {self.block(depth, counter)} while (++{i} < {limit});"
        else:
            leave = f"if ({i}++ >= 2 || {self.condition()}) break;"
            text = f"int {i} = 0;\n{label}: while (true) {self.block(depth, counter, first=leave)}"
        scope.repeats //= 3
        scope.loops.pop()
        return text

    def switch(self, depth: int) -> str:
        dice, kind = self.dice, self.dice.random()
        if kind < 0.5 and self.model.has("enums"):
            subject, keys = self.value(ENUM, 1, sure=True), self.model.enum_constants
        elif kind < 0.7 and self.model.has("strings"):
            subject, keys = self.value("String", 1, sure=True), ['""', '"a"', '"Aa"', '"BB"', '"12"']
        elif dice.chance(0.6):
            subject, keys = f"{self.value('int', 1)} {dice.word('% &')} 7", [str(key) for key in range(-1, 6)]
        else:
            subject, keys = self.value("int", 1), [str(key) for key in sorted({dice.integer(32) for _ in range(6)})]
        labels = [f"case {key}:" for key in dice.sample(keys, dice.randint(1, min(4, len(keys))))]
        if dice.chance(0.6):
            labels.insert(dice.randint(0, len(labels)), "default:")
        cases = [f"{label} {self.block(min(depth, 1), last='break;' * dice.chance(0.7))}" for label in labels]
        return f"switch ({subject}) {{\n" + indent("\n".join(cases)) + "}"

    def attempt(self, depth: int) -> str:
        dice = self.dice
        text = f"try {self.block(depth)}"
        caught = sorted(dice.sample(CATCHABLE + CATCHABLE[-3:], dice.choice([0, 1, 1, 1, 2, 3])), key=CATCHABLE.index)
        for type_ in dict.fromkeys(caught):
            name = self.model.fresh("e")
            first = dice.choice([f"T.caught({name});", f"T.caught({name});", ""])
            last = f"if (T.flip()) throw {name};" * dice.chance(0.1)
            text += f" catch ({type_} {name}) {self.block(min(depth, 2), first=first, last=last)}"
        return f"{text} finally {self.block(1)}" if not caught or dice.chance(0.2) else text

    def locked(self, depth: int) -> str | None:
        lock = self.pick_local(lambda it: it.type in self.model.classes or it.type.endswith("[]"))
        if not lock:
            return None
        held = f"if (T.flip()) T.log(Thread.holdsLock({lock.name}));" * self.dice.chance(0.3)
        return f"synchronized ({lock.name}) {self.block(depth, last=held)}"
