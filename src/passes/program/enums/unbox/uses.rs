//! What each instruction does with the constants of an enum, and whether a number could do the same.

use rustc_hash::FxHashSet;

use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::ir::types::{RefType, Types};
use crate::ir::{Body, Call, Inst, Kind, Op, Value};
use crate::passes::program::enums::inherited_call;
use crate::program::{FieldId, Item, Origin, TypeId};

/// What becomes of an instruction when its enum is unboxed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Change {
    Ordinal,
    /// The name, which a null does not have.
    Name,
    /// This argument is wanted as text.
    Text(usize),
    Field(FieldId),
    NullCheck,
    /// It gives its argument back.
    Identity,
    /// A call of one of the enum's own instance methods.
    Call,
}

/// What a body does with the enums that may be unboxed.
#[derive(Default)]
pub struct Uses {
    /// The enums that it needs as objects.
    pub boxed: Vec<TypeId>,
    pub changes: Vec<(Value, TypeId, Change)>,
    /// The changes whose first argument is not null.
    pub non_null: FxHashSet<Value>,
    /// The values that are a constant of an enum.
    pub constants: Vec<(Value, TypeId)>,
    /// The instructions that load from or store to an array of them.
    pub elements: Vec<(Value, TypeId)>,
    /// The nulls that stand for an enum: the user, and which argument of it.
    pub nulls: Vec<(Value, usize, TypeId)>,
}

struct Finder<'a> {
    facts: Facts<'a>,
    body: &'a Body,
    enums: &'a FxHashSet<TypeId>,
    types: Types,
    uses: Uses,
}

impl Uses {
    pub fn new(facts: Facts, body: &Body, enums: &FxHashSet<TypeId>) -> Self {
        let program = facts.program;
        let is_enum = |ty: TypeId| enums.contains(&program.names.base_type(ty));
        let in_signature =
            |method| program.argument_types(method).chain([program.proto_of(method).returns]).any(is_enum);
        let mentions = |inst: &Inst| match inst.op.item() {
            Some(Item::Type(ty)) => is_enum(ty),
            _ if matches!(inst.op, Op::InvokeCustom(_) | Op::InvokePolymorphic(..)) => true,
            Some(Item::Field(field)) => is_enum(field.owner) || is_enum(program[field.def].ty),
            Some(Item::Method(method)) => is_enum(method.owner) || in_signature(method.def),
            _ => false,
        };
        if !in_signature(body.method) && !body.insts.iter().any(mentions) {
            return Self::default();
        }
        let mut finder = Finder { facts, body, enums, types: Types::new(program, body), uses: Self::default() };
        body.iter().for_each(|(value, inst)| finder.instruction(value, inst));
        let mut uses = finder.uses;
        if !uses.changes.is_empty() {
            let known = NonNull::new(facts, body);
            uses.non_null = uses.changes.iter().map(|it| it.0).filter(|&value| known.argument(value, 0)).collect();
        }
        uses
    }

    pub fn is_empty(&self) -> bool {
        self.boxed.is_empty() && self.constants.is_empty() && self.nulls.is_empty() && self.elements.is_empty()
    }

    /// Drops all that concerns the enum, for a method that goes with its objects.
    pub fn forget(&mut self, enumeration: TypeId) {
        self.boxed.retain(|&ty| ty != enumeration);
        self.changes.retain(|it| it.1 != enumeration);
        self.constants.retain(|it| it.1 != enumeration);
        self.elements.retain(|it| it.1 != enumeration);
        self.nulls.retain(|it| it.2 != enumeration);
    }
}

impl Finder<'_> {
    /// The enum of the type, and the dimensions around it.
    fn enumeration(&self, ty: RefType) -> Option<(TypeId, u8)> {
        if let RefType::Of { base, dimensions } = ty {
            self.enums.contains(&base).then_some((base, dimensions))
        } else {
            None
        }
    }

    fn is_array_clone(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Invoke(_, callee) if self.facts.program.names.element(callee.owner).is_some())
            && inherited_call(self.facts, inst) == Some(b"clone")
    }

    /// As `enumeration`, for a value. A clone has the type of its array.
    fn of(&self, value: Value) -> Option<(TypeId, u8)> {
        let inst = &self.body[value];
        self.enumeration(self.types.of(if self.is_array_clone(inst) { inst.args[0] } else { value }))
    }

    fn declared(&self, ty: TypeId) -> Option<(TypeId, u8)> {
        self.enumeration(RefType::of(self.facts.program, ty))
    }

    /// The argument goes where a `wanted` is expected, or anything else if that is `None`.
    fn flow(&mut self, user: Value, n: usize, wanted: Option<(TypeId, u8)>) {
        let arg = self.body[user].args[n];
        match wanted {
            Some((enumeration, 0)) if self.body.as_const(arg).is_some() => self.uses.nulls.push((user, n, enumeration)),
            Some(_) if self.body.as_const(arg).is_some() => {}
            _ if self.of(arg) == wanted && (wanted.is_none() || !self.is_array_clone(&self.body[arg])) => {}
            _ => self.uses.boxed.extend([self.of(arg), wanted].into_iter().flatten().map(|it| it.0)),
        }
    }

    fn instruction(&mut self, value: Value, inst: &Inst) {
        let (program, body) = (self.facts.program, self.body);
        let own = self.enumeration(self.types.of(value));
        match own {
            Some((enumeration, 0)) => self.uses.constants.push((value, enumeration)),
            Some((enumeration, 2..)) => self.uses.boxed.push(enumeration),
            _ => {}
        }
        let first = inst.args.first().and_then(|&arg| self.of(arg));
        let references = (0..inst.args.len()).filter(|&n| body[inst.args[n]].kind == Kind::Ref);
        let change = match (inst.op, first) {
            (Op::Class(ty) | Op::InstanceOf(ty), _) => {
                return self.uses.boxed.extend(self.declared(ty).into_iter().chain(first).map(|it| it.0));
            }
            (Op::InvokeCustom(_) | Op::InvokePolymorphic(..), _) => {
                let proto = inst.op.signature(program).map(|it| it.1).into_iter();
                let types = proto.flat_map(|proto| proto.parameters.iter().chain([&proto.returns]));
                self.uses.boxed.extend(types.map(|&ty| program.names.base_type(ty)));
                return references.for_each(|n| self.flow(value, n, None));
            }
            (Op::Phi, _) => return references.for_each(|n| self.flow(value, n, own)),
            (Op::If(_), _) => {
                let wanted = first.or_else(|| self.of(inst.args[1]));
                return references.for_each(|n| self.flow(value, n, wanted));
            }
            (Op::Cast(_), Some((_, 1))) if own == first => return,
            (Op::Cast(_), Some((_, 0))) if own == first => Change::Identity,
            (Op::Cast(_), _) => return self.uses.boxed.extend(own.into_iter().chain(first).map(|it| it.0)),
            (Op::NullCheck, Some((_, 0))) => Change::NullCheck,
            (Op::NullCheck | Op::ArrayLength, Some(_)) if !self.is_array_clone(&body[inst.args[0]]) => return,
            (Op::ArrayGet(_) | Op::ArrayPut(_), Some((enumeration, 1))) => {
                self.flow(value, 0, first);
                references.skip(1).for_each(|n| self.flow(value, n, Some((enumeration, 0))));
                return self.uses.elements.push((value, enumeration));
            }
            (Op::Get(field), Some((_, 0))) => Change::Field(field.def),
            (Op::Invoke(_, callee), Some((enumeration, 1))) if self.is_array_clone(inst) => {
                // An array of numbers is no `Object[]`.
                return self
                    .uses
                    .boxed
                    .extend((program.names.element(callee.owner) != Some(enumeration)).then_some(enumeration));
            }
            (Op::Invoke(call, callee), Some((enumeration, 0))) if call != Call::Static => {
                let target =
                    program.dispatch(enumeration, callee.def).filter(|_| call != Call::Super).unwrap_or(callee.def);
                match inherited_call(self.facts, inst) {
                    _ if program.is_constructor(target) => return self.construct(value, enumeration),
                    _ if program[target].owner == enumeration && target == callee.def => Change::Call,
                    Some(b"ordinal") if program[target].origin == Origin::Library => Change::Ordinal,
                    Some(b"name" | b"toString") if program[target].origin == Origin::Library => Change::Name,
                    _ => {
                        self.uses.boxed.push(enumeration);
                        return self.arguments(value, 1);
                    }
                }
            }
            (Op::Invoke(_, callee), _) if program[callee.def].origin == Origin::Library && !inst.args.is_empty() => {
                let (last, def) = (inst.args.len() - 1, &program[callee.def]);
                let takes_text = match program.names.string(def.name) {
                    b"append" => def.owner == program.known.string_builder,
                    b"valueOf" => def.owner == program.known.string,
                    _ => false,
                };
                match self.of(inst.args[last]).filter(|_| takes_text) {
                    Some((enumeration, 0)) => return self.uses.changes.push((value, enumeration, Change::Text(last))),
                    _ => return references.for_each(|n| self.flow(value, n, None)),
                }
            }
            _ => return self.arguments(value, 0),
        };
        self.uses.changes.extend(first.map(|(enumeration, _)| (value, enumeration, change)));
        self.arguments(value, 1);
    }

    /// The arguments from the `from`th on go where the instruction declares.
    fn arguments(&mut self, value: Value, from: usize) {
        let (program, inst) = (self.facts.program, &self.body[value]);
        let returns = program.proto_of(self.body.method).returns;
        for n in (from..inst.args.len()).filter(|&n| self.body[inst.args[n]].kind == Kind::Ref) {
            let wanted = inst.op.argument_type(program, n, returns).and_then(|ty| self.declared(ty));
            match wanted.filter(|_| n == 0 && inst.op.dereferences()) {
                Some((enumeration, _)) => self.uses.boxed.push(enumeration),
                None => self.flow(value, n, wanted),
            }
        }
    }

    /// Only the enum's initialiser may make constants.
    fn construct(&mut self, call: Value, enumeration: TypeId) {
        let is_initialiser = self.facts.program.class_initializer(enumeration) == Some(self.body.method);
        self.uses.boxed.extend((!is_initialiser).then_some(enumeration));
        let passed: Vec<_> = self.body[call].args[1..].iter().filter_map(|&arg| self.of(arg)).collect();
        self.uses.boxed.extend(passed.into_iter().map(|it| it.0));
    }
}
