//! Methods so simple that a call of one can be understood without its body.

use rayon::prelude::*;

use super::facts::Facts;
use crate::ir::{Block, BlockId, Bodies, Body, Call, Cond, Kind, Op, Value};
use crate::program::{Access, FieldId, MethodId, Program};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Other,
    /// No path leads to a return.
    NeverReturns,
    /// It returns at once if its first argument is not null, and otherwise never.
    NullCheck,
    /// It returns one of its arguments.
    Returns(u8),
    /// It returns a clone of its receiver, by `Object.clone`.
    ClonesReceiver,
    /// It returns a clone of the array in a static field of its class.
    ClonesArray(FieldId),
}

/// By method.
pub fn find(facts: Facts, bodies: &Bodies) -> Vec<Shape> {
    let program = facts.program;
    let is_enum = |ty| program.app_class(ty).is_some_and(|class| class.access.contains(Access::ENUM));
    let shape_of = |method: MethodId| match bodies.get(method) {
        Some(body) if facts.is_transparent(method) => cloning_shape(program, body).unwrap_or_else(|| shape(body)),
        // Rules keep `values` for the platform to call, and say nothing of the app's own calls.
        Some(body) if is_enum(program[method].owner) => cloning_shape(program, body).unwrap_or_default(),
        _ => Shape::Other,
    };
    let mut shapes: Vec<Shape> = (0..program.methods.len()).into_par_iter().map(MethodId::new).map(shape_of).collect();
    let checks = bodies.par_iter().filter(|body| facts.is_transparent(body.method) && is_null_check(body, &shapes));
    let checks: Vec<MethodId> = checks.map(|body| body.method).collect();
    checks.into_iter().for_each(|method| shapes[method.index()] = Shape::NullCheck);
    shapes
}

fn is_null_check(body: &Body, shapes: &[Shape]) -> bool {
    let (entry, branch) = (&body.blocks[0], &body[body.blocks[0].terminator()]);
    let Op::If(cond @ (Cond::Eq | Cond::Ne)) = branch.op else { return false };
    let [on_null, otherwise] =
        [cond == Cond::Ne, cond == Cond::Eq].map(|second| &body[entry.succs[usize::from(second)]]);
    let stops = |&value: &Value| match body[value].op {
        Op::Invoke(Call::Static, method) => shapes[method.def.index()] == Shape::NeverReturns,
        op => op == Op::Throw,
    };
    entry.insts.iter().rev().skip(1).all(|&value| matches!(body[value].op, Op::Param(_)))
        && body[branch.args[0]].op == Op::Param(0)
        && body[branch.args[0]].kind == Kind::Ref
        && body.as_const(branch.args[1]).is_some()
        && matches!(otherwise.insts[..], [only] if body[only].op == Op::Return && body[only].args.is_empty())
        && on_null.guard.is_none()
        && on_null.insts.iter().any(stops)
}

fn shape(body: &Body) -> Shape {
    let returns = body.blocks.iter().map(|block| &body[block.terminator()]).filter(|inst| inst.op == Op::Return);
    let shapes = returns.map(|inst| match inst.args.first().map(|&result| body[result].op) {
        Some(Op::Param(n)) => Shape::Returns(n as u8),
        _ => Shape::Other,
    });
    shapes.reduce(|a, b| if a == b { a } else { Shape::Other }).unwrap_or(Shape::NeverReturns)
}

/// The shape of a body that does nothing but return a clone, unless cloning throws.
fn cloning_shape(program: &Program, body: &Body) -> Option<Shape> {
    let owner = program[body.method].owner;
    let next = |block: &&Block| if let [only] = block.succs[..] { Some(&body[only]) } else { None };
    let path = std::iter::successors(Some(&body[BlockId::ENTRY]), next).take(4).flat_map(|block| &block.insts);
    let mut steps = path.copied().filter(|&value| !matches!(body[value].op, Op::Param(_) | Op::Goto)).peekable();
    let field = steps.next_if(|&value| matches!(body[value].op, Op::GetStatic(_)));
    let call = steps.next()?;
    let Op::Invoke(kind, method) = body[call].op else { return None };
    let source = *body[call].args.first().filter(|_| is_clone(program, method.def))?;
    let (shape, ty) = match body[source].op {
        Op::GetStatic(array) if Some(source) == field && program[array.def].owner == owner => {
            let ty = program[array.def].ty;
            program.names.element(ty).map(|_| (Shape::ClonesArray(array.def), ty))?
        }
        Op::Param(0)
            if kind == Call::Super && field.is_none() && program.super_target(owner, method) == Some(method.def) =>
        {
            (Shape::ClonesReceiver, owner)
        }
        _ => return None,
    };
    steps.next_if(|&value| body[value].op == Op::Cast(ty) && body[value].args[0] == call);
    let end = &body[steps.next()?];
    (end.op == Op::Return && body.uncast(*end.args.first()?) == call).then_some(shape)
}

pub fn is_clone(program: &Program, method: MethodId) -> bool {
    program[method].owner == program.known.object && program.names.string(program[method].name) == b"clone"
}
