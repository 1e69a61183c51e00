"""A random class hierarchy with random members, and tests that call into it."""

from dataclasses import replace

from fuzzer.model import ENUM, PRIMITIVES, Class, Field, Local, Method, Model, Scope, Stage
from fuzzer.statements import Statements, observe
from fuzzer.unit import Dice, Unit, indent, run_test

TEST_PARAMETERS = {
    "int": "T.input(i * {0} + {1})",
    "long": "T.input(i + {1}) * 4294967297L",
    "double": "T.real(i + {1})",
    "boolean": "T.flip()",
}


class Builder:
    def __init__(self, dice: Dice, name: str) -> None:
        self.dice, self.unit = dice, Unit(name)
        self.model = Model(dice, self.unit)
        # One source file, within which code is inlined most freely, or a file for each class in two packages.
        self.one_file = dice.chance(0.6)
        self.main = Class("Unit", name, "class")
        self.enum = Class(ENUM, name, "enum")

    def build(self) -> Unit:
        dice, model = self.dice, self.model
        self.declare_classes()
        model.choose_palette()
        classes = [it for it in model.classes.values() if it.kind == "class"]
        for owner in [*classes, self.main]:
            self.declare_fields(owner)
        for _ in range(dice.randint(1, 4)):
            self.define_method(Stage.LEAF)
        for owner in classes:
            for arity in dice.sample(range(4), dice.choice([1, 1, 2])):
                self.define_constructor(owner, arity)
            self.define_observers(owner)
        for _ in range(dice.randint(2, 7)):
            self.define_method(Stage.ANY)
        for owner in [*model.classes.values(), self.main]:
            self.define_initialiser(owner)
        self.define_enum()
        runs = "".join(self.define_test(f"test{i}") for i in range(dice.randint(2, 6)))
        self.main.members.append(f"public static void run() {{\n{indent(runs)}}}")
        self.write_files()
        return self.unit

    def declare_classes(self) -> None:
        dice, classes = self.dice, self.model.classes
        kinds = ["interface"] * dice.choice([0, 0, 1, 1, 2]) + ["class"] * dice.choice([1, 2, 2, 3, 4, 5])
        for i, kind in enumerate(kinds):
            package = self.unit.name + ("" if self.one_file or dice.chance(0.5) else ".other")
            new = Class(f"{kind[0].upper()}{i}", package, kind)
            parents = [it for it in classes.values() if it.kind == "class"]
            new.supers = [dice.choice(parents)] if parents and dice.chance(0.6) else []
            new.supers += [it for it in classes.values() if it.kind == "interface" and dice.chance(0.5)]
            classes[new.name] = new
        for it in classes.values():
            has_heirs = any(it in other.supers for other in classes.values())
            it.abstract = it.kind == "interface" or (has_heirs and dice.chance(0.3))
            it.instantiated = not it.abstract and dice.chance(0.92)

    def access(self) -> str:
        return self.dice.weighted({"public": 6, "": 2, "private": 1})

    def declare_fields(self, owner: Class) -> None:
        dice, model = self.dice, self.model
        literals = Statements(model, Scope(owner, Stage.LEAF, None))
        for _ in range(dice.randint(1, 4)):
            type_, static = model.any_type(), owner is self.main or dice.chance(0.2)
            field = Field(owner, model.fresh("f"), type_, static, self.access(), final=dice.chance(0.25))
            if dice.chance(0.25):
                field.values = [literals.literal(type_) for _ in range(dice.choice([field.final, 1, 1, 2]))]
            volatile = not field.final and model.has("volatiles") and dice.chance(0.3)
            modifiers = "static " * static + "final " * field.final + "volatile " * volatile
            owner.members.append(f"{field.access} {modifiers}{type_} {field.name};".strip())
            model.fields.append(field)

    def signature(self, owner: Class, static: bool, stage: Stage, arity: int) -> Method:
        dice, model = self.dice, self.model
        result = "void" if dice.chance(0.25) else model.any_type()
        method = Method(owner, model.fresh("m"), result, static, self.access(), stage=stage)
        method.parameters = [model.any_type() for _ in range(arity)]
        literals = Statements(model, Scope(owner, stage, None))
        method.constants = {i: literals.literal(it) for i, it in enumerate(method.parameters) if dice.chance(0.12)}
        return method

    def writer(self, owner: Class, method: Method) -> tuple[Statements, str]:
        """A writer for the method's body in `owner`, and its parameter list."""
        parameters = [Local(self.model.fresh("p"), it, self.dice.chance(0.5)) for it in method.parameters]
        for i, it in enumerate(parameters):
            # Leaves and constructors are called from code that cannot make every kind of object yet.
            early = method.stage != Stage.ANY and it.type in self.model.classes and self.dice.chance(0.7)
            it.nullable = it.type not in PRIMITIVES and (
                i in method.constants or early or self.model.is_always_null(it.type)
            )
        scope = Scope(owner, method.stage, method.type, [*parameters])
        return Statements(self.model, scope), ", ".join(f"{it.type} {it.name}" for it in parameters)

    def this(self, writer: Statements) -> str:
        """Through a local, since Java forbids reading `this.f` before a final field is assigned."""
        local = Local(self.model.fresh("self"), writer.scope.owner.name, assignable=False)
        writer.scope.locals.append(local)
        return f"{local.type} {local.name} = this;\n"

    def define_method(self, stage: Stage) -> None:
        dice, model = self.dice, self.model
        static = dice.chance(0.4)
        owner = self.main if static and dice.chance(0.5) else dice.choice(list(model.classes.values()))
        method = self.signature(owner, static, stage, dice.choice([0, 0, 1, 1, 2, 2, 3, 7]))
        if owner.kind == "interface":
            method.access = "public"
        virtual = not static and method.access == "public"
        abstract = virtual and owner.abstract and dice.chance(0.6)
        if abstract:
            parameters = self.writer(owner, method)[1]
            owner.members.append(f"public abstract {method.type} {method.name}({parameters});")
        else:
            self.define_body(owner, method, can_call_super=False)
        implemented = [] if abstract else [owner]
        for heir in model.classes.values():
            if virtual and heir is not owner and owner in heir.ancestors():
                inherits = any(it in implemented for it in heir.ancestors())
                if dice.chance(0.5) or not (inherits or heir.abstract):
                    parent = heir.parent()
                    self.define_body(
                        heir, method, any(it in implemented for it in parent.ancestors()) if parent else False
                    )
                    implemented.append(heir)
        model.methods.append(method)

    def define_body(self, owner: Class, method: Method, can_call_super: bool) -> None:
        dice = self.dice
        writer, parameters = self.writer(owner, method)
        body = "" if method.static else self.this(writer)
        body += writer.sequence(dice.choice([0, 0, 0, 1, 1, 2, 3, 5]), dice.choice([0, 1, 2]))
        if can_call_super and dice.chance(0.4):
            result = f"super.{method.name}({writer.arguments(method, 0)})"
        elif method.type == "void":
            result = ""
        else:
            result = writer.literal(method.type) if dice.chance(0.15) else writer.value(method.type, dice.randint(0, 2))
        if dice.chance(writer.when("exceptions", 0.03)):
            body += "throw new T.Oops(null);"
        elif result:
            body += f"{'return ' * (method.type != 'void')}{result};"
        modifiers = "static " if method.static else "default " * (owner.kind == "interface")
        if owner.kind == "class" and dice.chance(writer.when("locks", 0.3)):
            modifiers += "synchronized "
        header = f"{method.access} {modifiers}{method.type} {method.name}({parameters})"
        owner.members.append(f"{header.strip()} {{\n{indent(body)}}}")
        method.cost = max(method.cost, writer.scope.cost)

    def initial_stores(self, writer: Statements, static: bool, busy: float) -> str:
        """Assigns every final field of the writer's class and some others, with other statements at rate `busy`."""
        dice, text = self.dice, ""
        for field in self.model.fields:
            if field.owner is writer.scope.owner and field.static == static:
                text += writer.sequence(dice.chance(busy), 1)
                if field.final or (field.values != [] and dice.chance(0.75)):
                    parameter = writer.local(field.type) if dice.chance(0.8) else None
                    simple = writer.literal(field.type) if field.type in PRIMITIVES and not busy else None
                    value = dice.choice(field.values) if field.values else parameter or simple
                    text += f"{field.name} = {value or writer.value(field.type, 1, sure=dice.chance(0.7))};\n"
        return text + writer.sequence(dice.chance(busy), 1)

    def define_constructor(self, owner: Class, arity: int) -> None:
        dice, model = self.dice, self.model
        types = [field.type for field in model.fields if field.owner is owner and not field.static] or ["int"]
        constructor = Method(owner, owner.name, "void", False, "public", stage=Stage.CONSTRUCTOR)
        constructor.parameters = [dice.choice(types) for _ in range(arity)]
        writer, parameters = self.writer(owner, constructor)
        writer.scope.returns = None
        own = [it for it in model.constructors if it.owner is owner]
        inherited = [it for it in model.constructors if it.owner is owner.parent()]
        if own and dice.chance(0.4):
            body = f"this({writer.arguments(own[0], 0)});\n"
        else:
            body = f"super({writer.arguments(dice.choice(inherited), 0)});\n" if inherited else ""
            busy = dice.choice([0, 0, 0, 0.3])
            body += (self.this(writer) if busy else "") + self.initial_stores(writer, False, busy)
        owner.members.append(f"public {owner.name}({parameters}) {{\n{indent(body)}}}")
        model.constructors.append(replace(constructor, cost=writer.scope.cost))

    def define_observers(self, owner: Class) -> None:
        """`dump` leaves out some fields, so that there are writes that nothing reads."""
        fields = [it for it in self.model.fields if it.owner is owner and not it.static and self.dice.chance(0.8)]
        lines = ["super.dump();"] * bool(owner.parent()) + [observe(field.name, field.type) for field in fields]
        lines.append(f"T.log({owner.name[1:]});")
        owner.members.append("public void dump() {\n" + indent("\n".join(lines)) + "}")
        if self.model.has("copies") and not owner.parent():
            body = "try { return clone(); } catch (CloneNotSupportedException e) { return this; }"
            owner.members.append(f"public Object copy() {{ {body} }}")

    def define_initialiser(self, owner: Class) -> None:
        dice, model = self.dice, self.model
        visible = model.has("initialisers") and dice.chance(0.7)
        if owner.kind == "interface":
            if visible:
                owner.members.append(f"int {model.fresh('f')} = T.tick({dice.integer(32)});")
            return
        writer = Statements(model, Scope(owner, Stage.ANY if visible else Stage.CONSTRUCTOR, None))
        body = self.initial_stores(writer, True, 0.3 * visible)
        if visible:
            body += f"T.log({dice.integer(32)});\n"
        if body:
            owner.members.append(f"static {{\n{indent(body)}}}")

    def define_enum(self) -> None:
        dice, members = self.dice, self.enum.members
        for name in self.model.enum_constants:
            body = f" {{ public int act(int x) {{ return x ^ {dice.integer(32)}; }} }}" * dice.chance(0.15)
            members.append(f"{name}({dice.integer(32)}){body},")
        effect = "T.log(weight); " * (self.model.has("initialisers") and dice.chance(0.5))
        members += [
            ";",
            "public final int weight;",
            f"{ENUM}(int weight) {{ {effect}this.weight = weight; }}",
            "public int act(int x) { return x * weight + ordinal(); }",
        ]
        if dice.chance(0.2):
            members.append('public String toString() { return "kind " + weight; }')

    def define_test(self, name: str) -> str:
        """Returns the code that runs the test."""
        dice, model = self.dice, self.model
        method = Method(self.main, name, "void", True, "")
        method.parameters = ["int", "int", *dice.sample(list(TEST_PARAMETERS), 2)]
        writer, parameters = self.writer(self.main, method)
        types = [dice.choice(list(model.classes)) for _ in range(2)] + [model.any_type() for _ in range(2)]
        body = "".join(f"{writer.declaration(type_)}\n" for type_ in types)
        # Handlers let a test run on after a failed step, and their absence lets passes do the most.
        guarded, depth = dice.choice([0, 0.3, 0.8]), dice.choice([1, 2, 2, 3])
        for _ in range(dice.choice([2, 4, 6, 9])):
            if dice.chance(guarded):
                body += f"try {writer.block(depth)} catch (Throwable e) {{ T.caught(e); }}\n"
            else:
                body += writer.sequence(1, depth)
        for local in writer.scope.locals:
            if dice.chance(0.7 if local.type in PRIMITIVES else 0.15):
                body += f"{observe(local.name, local.type)}\n"
        body += "".join(f"{writer.report()}\n" for _ in range(2))
        self.main.members.append(f"static void {name}({parameters}) {{\n{indent(body)}}}")
        arguments = (TEST_PARAMETERS[it].format(dice.word("1 5 7"), dice.randrange(18)) for it in method.parameters)
        return run_test(self.unit.name, name, f"{name}({', '.join(arguments)})")

    def write_files(self) -> None:
        classes = [self.main, *self.model.classes.values(), *[self.enum] * self.model.has("enums")]
        imports = "".join(f"import {it}.*;\n" for it in sorted({"rt", *(it.package for it in classes)}))
        for it in classes:
            interfaces = [parent.name for parent in it.supers if parent.kind == "interface"]
            header = (
                "public " * (it is self.main or not self.one_file) + "abstract " * it.abstract + f"{it.kind} {it.name}"
            )
            if parent := it.parent():
                header += f" extends {parent.name}"
            elif it.kind == "class" and it is not self.main:
                interfaces += ["T.Dumps"] + ["Cloneable"] * (self.model.has("copies") and self.dice.chance(0.9))
            if interfaces:
                header += f" {'implements' if it.kind == 'class' else 'extends'} {', '.join(interfaces)}"
            path = f"src/{it.package.replace('.', '/')}/{'Unit' if self.one_file else it.name}.java"
            text = self.unit.files.get(path, f"package {it.package};\n{imports}")
            self.unit.files[path] = f"{text}{header} {{\n" + indent("\n".join(it.members)) + "}\n"


def generate(dice: Dice, name: str) -> Unit:
    return Builder(dice, name).build()
