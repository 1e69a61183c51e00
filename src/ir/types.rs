//! The types that ART's verifier infers for references. They can be weaker than what analysis proves.

use super::{Body, Element, Kind, Op, Value};
use crate::program::{Program, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefType {
    /// Null, and what nothing has reached yet.
    Null,
    /// `base` is no array. The array type itself need not be interned.
    Of { base: TypeId, dimensions: u8 },
    /// A join with a class that has no definition, which the verifier leaves to run time.
    Unresolved,
}

impl RefType {
    pub fn of(program: &Program, ty: TypeId) -> Self {
        let (mut base, mut dimensions) = (ty, 0);
        while let Some(element) = program.names.element(base) {
            (base, dimensions) = (element, dimensions + 1);
        }
        Self::Of { base, dimensions }
    }

    /// The type, if it is a class.
    pub fn class(self) -> Option<TypeId> {
        if let Self::Of { base, dimensions: 0 } = self { Some(base) } else { None }
    }

    /// Whether every value of this type is an instance of `to` or null, on every device.
    pub fn is_subtype(self, program: &Program, to: TypeId) -> bool {
        self.relates(program, Self::of(program, to), Program::is_always_subtype)
    }

    fn relates(self, program: &Program, to: Self, is_subtype: impl Fn(&Program, TypeId, TypeId) -> bool) -> bool {
        match (self, to) {
            (Self::Null, _) => true,
            (Self::Of { base, dimensions }, Self::Of { base: to, dimensions: wanted }) => match dimensions.cmp(&wanted)
            {
                std::cmp::Ordering::Equal => is_subtype(program, base, to),
                std::cmp::Ordering::Greater => program.is_subtype(program.known.object_array, to),
                std::cmp::Ordering::Less => false,
            },
            _ => to.class() == Some(program.known.object),
        }
    }

    /// Whether the verifier lets a value of this type pass as a `to`, perhaps by leaving it to run time.
    pub fn passes_as(self, program: &Program, to: TypeId) -> bool {
        self.relates(program, Self::of(program, to), Program::is_subtype)
            || program.is_interface(to)
            || !program.is_complete(to)
            || match self {
                Self::Of { base, .. } => !program.is_complete(base),
                _ => true,
            }
    }

    pub fn join(self, program: &Program, other: Self) -> Self {
        let (Self::Of { base: a, dimensions: m }, Self::Of { base: b, dimensions: n }) = (self, other) else {
            return match (self, other) {
                (Self::Null, ty) | (ty, Self::Null) => ty,
                _ => Self::Unresolved,
            };
        };
        let object = program.known.object;
        if self == other || self.class() == Some(object) {
            return self;
        }
        if other.class() == Some(object) {
            return other;
        }
        if !program.is_complete(a) || !program.is_complete(b) {
            return Self::Unresolved;
        }
        if other.relates(program, self, Program::is_subtype) {
            return self;
        }
        if self.relates(program, other, Program::is_subtype) {
            return other;
        }
        // An array of primitives joins as one object.
        let depth =
            |base: TypeId, dimensions: u8| dimensions.saturating_sub(u8::from(!program.names.is_reference(base)));
        let dimensions = depth(a, m).min(depth(b, n));
        let common = if dimensions == m && dimensions == n { program.common_superclass(a, b) } else { None };
        Self::Of { base: common.unwrap_or(object), dimensions }
    }
}

/// The verifier's type for each reference of a body. Other values count as null.
pub struct Types(Vec<RefType>);

impl Types {
    pub fn new(program: &Program, body: &Body) -> Self {
        let mut types = Self(vec![RefType::Null; body.insts.len()]);
        let mut has_loop_phi = false;
        for block in body.block_ids() {
            for &value in body[block].insts.iter().filter(|&&value| body[value].kind == Kind::Ref) {
                let op = body[value].op;
                has_loop_phi |= op == Op::Phi && body[block].preds.iter().any(|&pred| pred >= block);
                types.0[value.index()] = if op == Op::Caught {
                    let catches = body[block].preds.iter().flat_map(|&pred| body[pred].catches());
                    let caught = catches.filter(|catch| catch.handler == block);
                    let caught = caught.map(|catch| RefType::of(program, catch.ty.unwrap_or(program.known.throwable)));
                    caught.fold(RefType::Null, |a, b| a.join(program, b))
                } else {
                    types.infer(program, body, value)
                };
            }
        }
        let mut changed = has_loop_phi;
        while std::mem::take(&mut changed) {
            for (value, inst) in body.iter() {
                if inst.kind == Kind::Ref && matches!(inst.op, Op::Phi | Op::Alias | Op::ArrayGet(_)) {
                    let old = types.0[value.index()];
                    let new = old.join(program, types.infer(program, body, value));
                    types.0[value.index()] = new;
                    changed |= new != old;
                }
            }
        }
        types
    }

    /// A value that was made since counts as unresolved.
    pub fn of(&self, value: Value) -> RefType {
        self.0.get(value.index()).copied().unwrap_or(RefType::Unresolved)
    }

    fn infer(&self, program: &Program, body: &Body, value: Value) -> RefType {
        let inst = &body[value];
        match inst.op {
            Op::Phi | Op::Alias => inst.args.iter().fold(RefType::Null, |ty, &arg| ty.join(program, self.of(arg))),
            Op::ArrayGet(Element::Ref) => match self.of(inst.args[0]) {
                RefType::Of { base, dimensions: dimensions @ 1.. } => RefType::Of { base, dimensions: dimensions - 1 },
                RefType::Null => RefType::Null,
                _ => RefType::Unresolved,
            },
            _ => declared_type(program, body, value).map_or(RefType::Null, |ty| RefType::of(program, ty)),
        }
    }
}

/// The type that an instruction itself gives its result, where it names one.
pub fn declared_type(program: &Program, body: &Body, value: Value) -> Option<TypeId> {
    let known = &program.known;
    match body[value].op {
        Op::Param(n) => program.argument_types(body.method).nth(n as usize),
        Op::String(_) => Some(known.string),
        Op::Class(_) => Some(known.class),
        Op::Handle(_) => Some(known.method_handle),
        Op::MethodType(_) => Some(known.method_type),
        Op::Cast(ty) | Op::New(ty) | Op::NewArray(ty) | Op::FilledArray(ty) => Some(ty),
        Op::Get(field) | Op::GetStatic(field) => Some(program[field.def].ty),
        op => op.signature(program).map(|(_, proto)| proto.returns),
    }
}
