//! The stretches of a body whose instructions could stand in any class.

use rustc_hash::FxHashSet;

use crate::analysis::effects::Effect;
use crate::analysis::facts::Facts;
use crate::analysis::fields::chains;
use crate::analysis::frames::checks_caller;
use crate::ir::{BinaryOp, Body, Call, Dominators, Element, Num, Op, Value};
use crate::program::{Item, MethodId, Program, TypeId};

pub struct Step {
    pub value: Value,
    /// Where its run ends, among the steps.
    pub end: u32,
    /// Its block runs at most once in an app's life, or on the way to a throw.
    pub is_cold: bool,
}

pub struct Runs<'a> {
    pub body: &'a Body,
    /// Strings are no steps, and do not end a run.
    pub steps: Vec<Step>,
    /// By value. A phi counts as after everything.
    pub last_uses: Vec<u32>,
    /// By value: a string with one use, in its own block.
    pub is_private_string: Vec<bool>,
}

impl<'a> Runs<'a> {
    /// `None` if the body has no two steps in a row. The `counted` methods look for their caller in the stack.
    pub fn new(facts: Facts, body: &'a Body, may_throw: bool, counted: &FxHashSet<MethodId>) -> Option<Self> {
        let program = facts.program;
        if body.insts.len() < 4 || body.insts.iter().any(|inst| inst.op == Op::MonitorEnter) {
            return None;
        }
        let constructed = program.is_constructor(body.method).then(|| constructed_values(program, body));
        let (mut steps, in_loop) = (Vec::<Step>::new(), body.loop_blocks());
        for block in body.block_ids() {
            let is_cold = body[body[block].terminator()].op == Op::Throw && body[block].guard.is_none()
                || program[body.method].name == program.known.clinit && !in_loop[block.index()];
            let mut start = steps.len();
            for &value in body[block].insts.iter().filter(|_| is_cold || !in_loop[block.index()]) {
                let is_raw = constructed.as_ref().is_some_and(|it| !it[value.index()])
                    && body[value].args.iter().any(|&arg| body[arg].op == Op::Param(0));
                let is_quiet = || {
                    let has_receiver = body[value].args.first().is_some_and(|&it| matches!(body[it].op, Op::New(_)));
                    !facts.effects(body, value, has_receiver).flags.contains(Effect::THROWS)
                };
                if !body[block].guards(value)
                    && !is_raw
                    && can_move(facts, body, value, counted)
                    && (may_throw || is_quiet())
                {
                    steps.push(Step { value, end: 0, is_cold });
                } else if !matches!(body[value].op, Op::String(_)) {
                    steps.truncate(if steps.len() - start < 2 { start } else { steps.len() });
                    let end = steps.len() as u32;
                    steps[start..].iter_mut().for_each(|step| step.end = end);
                    start = steps.len();
                }
            }
        }
        if steps.is_empty() {
            return None;
        }
        let (mut last_uses, uses, homes) = (vec![0; body.insts.len()], body.use_counts(), body.homes());
        for (user, inst) in body.iter() {
            let at = if inst.op == Op::Phi { u32::MAX } else { user.0 };
            inst.args.iter().for_each(|arg| last_uses[arg.index()] = last_uses[arg.index()].max(at));
        }
        let is_private = |n: usize| {
            matches!(body.insts[n].op, Op::String(_))
                && uses[n] == 1
                && homes.get(last_uses[n] as usize) == Some(&homes[n])
        };
        Some(Self { body, steps, is_private_string: (0..body.insts.len()).map(is_private).collect(), last_uses })
    }
}

/// By instruction of a constructor: whether its object has surely been handed to another constructor before.
fn constructed_values(program: &Program, body: &Body) -> Vec<bool> {
    let (dominators, mut constructed) = (Dominators::new(body), vec![false; body.insts.len()]);
    let mut at_exit = vec![false; body.blocks.len()];
    for block in body.block_ids() {
        let mut is_done = at_exit[dominators.parent(block).index()];
        for &value in &body[block].insts {
            constructed[value.index()] = is_done;
            // A handler of the call still has the raw object.
            is_done |= chains(program, body, value).is_some() && !body[block].guards(value);
        }
        at_exit[block.index()] = is_done;
    }
    constructed
}

pub fn is_public(program: &Program, ty: TypeId) -> bool {
    let class = program.class(program.names.base_type(ty));
    program.always_loads(ty) && class.is_none_or(|class| class.access.is_public() && class.module == 0)
}

fn can_move(facts: Facts, body: &Body, value: Value, counted: &FxHashSet<MethodId>) -> bool {
    let (program, inst) = (facts.program, &body[value]);
    let is_sort = match inst.op {
        // Dalvik's verifier follows booleans through these.
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, Num::Int) => false,
        Op::Unary(_) | Op::Binary(..) | Op::Class(_) | Op::Cast(_) | Op::InstanceOf(_) | Op::NullCheck => true,
        Op::New(_) | Op::NewArray(_) | Op::FilledArray(_) | Op::Get(_) | Op::GetStatic(_) => true,
        Op::ArrayPut(element) => element == Element::Ref,
        Op::Put(field) | Op::PutStatic(field) => !program[field.def].access.is_final(),
        Op::Invoke(Call::Direct, _) => matches!(body[inst.args[0]].op, Op::New(_)),
        Op::Invoke(call, _) => call != Call::Super,
        _ => false,
    };
    is_sort
        && match inst.op.item() {
            Some(Item::Type(ty)) => is_public(program, ty),
            Some(Item::Field(field)) => {
                let def = &program[field.def];
                def.access.is_public()
                    && facts.field_always_links(field)
                    && [field.owner, def.ty].iter().all(|&ty| is_public(program, ty))
            }
            Some(Item::Method(method)) => {
                let types =
                    program.argument_types(method.def).chain([method.owner, program.proto_of(method.def).returns]);
                program[method.def].access.is_public()
                    && facts.method_always_links(method)
                    && !checks_caller(program, method.def)
                    && !counted.contains(&method.def)
                    && types.into_iter().all(|ty| is_public(program, ty))
            }
            _ => true,
        }
}
