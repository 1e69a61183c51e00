//! Sparse conditional propagation of facts through one body: a block is dead until a value proves it live.

use smallvec::SmallVec;

use super::{Fact, Object, arithmetic};
use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::analysis::targets::Callees;
use crate::ir::{BlockId, Body, Call, Cond, Element, Inst, Op, Value};
use crate::program::{MethodRef, TypeId};

/// After this many sweeps over a body's loops, phis that still change become unknown.
const MAX_SWEEPS: u32 = 12;

pub struct Evaluation {
    /// By value. An instruction with no result has [`Fact::Never`] only if it never completes.
    pub facts: Vec<Fact>,
    /// For each block, its live successors.
    exits: Vec<Exits>,
}

#[derive(Clone, Copy, PartialEq)]
enum Exits {
    /// The block itself is dead.
    Unreached,
    None,
    Only(BlockId),
    All,
}

struct Evaluator<'a> {
    facts: Facts<'a>,
    body: &'a Body,
    non_null: &'a NonNull,
    result: Evaluation,
}

impl Evaluation {
    pub fn new(facts: Facts, body: &Body, non_null: &NonNull) -> Self {
        let constant =
            |inst: &Inst| if let Op::Const(bits) = inst.op { Fact::constant(inst.kind, bits) } else { Fact::Never };
        let result =
            Self { facts: body.insts.iter().map(constant).collect(), exits: vec![Exits::Unreached; body.blocks.len()] };
        let mut evaluator = Evaluator { facts, body, non_null, result };
        evaluator.result.exits[0] = Exits::None;
        let mut restart = Some(BlockId::ENTRY);
        for sweep in 0.. {
            let Some(first) = restart.take() else { break };
            for block in body.block_ids().skip(first.index()) {
                evaluator.visit(block, sweep, &mut restart);
            }
        }
        evaluator.result
    }

    pub fn of(&self, value: Value) -> Fact {
        self.facts[value.index()]
    }

    /// What is known of an instruction's `n`th argument where the instruction stands.
    pub fn argument(&self, body: &Body, non_null: &NonNull, user: Value, n: usize) -> Fact {
        let fact = self.of(body[user].args[n]);
        if non_null.argument(user, n) { fact.without_null() } else { fact }
    }

    pub fn is_live(&self, block: BlockId) -> bool {
        self.exits[block.index()] != Exits::Unreached
    }

    /// The one successor that the block's branch takes, if it is known.
    pub fn only_exit(&self, block: BlockId) -> Option<BlockId> {
        if let Exits::Only(to) = self.exits[block.index()] { Some(to) } else { None }
    }

    fn takes_edge(&self, body: &Body, from: BlockId, to: BlockId) -> bool {
        let is_thrown = || body[from].catches().iter().any(|catch| catch.handler == to);
        match self.exits[from.index()] {
            Exits::Unreached => false,
            Exits::None => is_thrown(),
            Exits::Only(only) => only == to || is_thrown(),
            Exits::All => true,
        }
    }
}

impl Evaluator<'_> {
    fn arg(&self, user: Value, n: usize) -> Fact {
        self.result.argument(self.body, self.non_null, user, n)
    }

    /// What the `n`th edge into its block adds to a phi.
    fn merged(&self, phi: Value, n: usize, old: Fact) -> Fact {
        old.join(self.facts.program, self.arg(phi, n))
    }

    fn visit(&mut self, block: BlockId, sweep: u32, restart: &mut Option<BlockId>) {
        let (body, program) = (self.body, self.facts.program);
        if !self.result.is_live(block) {
            return;
        }
        let mut completes = true;
        let is_header = body.is_loop_header(block);
        for &value in &body[block].insts {
            let (inst, old) = (&body[value], self.result.of(value));
            let new = if inst.op == Op::Phi {
                let edges = body[block]
                    .preds
                    .iter()
                    .enumerate()
                    .filter(|(_, pred)| self.result.takes_edge(body, **pred, block));
                match edges.fold(old, |fact, (n, _)| self.merged(value, n, fact)) {
                    new if new != old && is_header && sweep >= MAX_SWEEPS => Fact::any(program, inst.kind),
                    new if is_header && sweep > 1 => old.widen(program, new),
                    new => new,
                }
            } else {
                old.join(program, self.transfer(value, inst))
            };
            self.result.facts[value.index()] = new;
            // A value that is not known yet holds up only its own uses, so that one sweep finds all that a body calls.
            completes &= !matches!(inst.op, Op::Invoke(call, method) if self.facts.never_returns(call, method));
            if !completes {
                break;
            }
        }
        let exits = if completes { self.exits(block) } else { Exits::None };
        self.result.exits[block.index()] = exits;
        let normal = match &exits {
            Exits::Only(to) => std::slice::from_ref(to),
            Exits::All => &body[block].succs,
            _ => &[],
        };
        for to in normal.iter().copied().chain(body[block].catches().iter().map(|catch| catch.handler)) {
            let is_new = !self.result.is_live(to);
            if is_new {
                self.result.exits[to.index()] = Exits::None;
            }
            let brings_news =
                |phi: Value| self.merged(phi, body[to].pred_index(block), self.result.of(phi)) != self.result.of(phi);
            if to <= block && (is_new || body.phis(to).any(brings_news)) {
                *restart = Some(restart.map_or(to, |first| first.min(to)));
            }
        }
    }

    fn exits(&self, block: BlockId) -> Exits {
        let (body, program) = (self.body, self.facts.program);
        let (branch, succs) = (body[block].terminator(), &body[block].succs);
        let args = &body[branch].args;
        let now = match body[branch].op {
            Op::If(_) | Op::Switch(_) if (0..args.len()).any(|n| self.arg(branch, n) == Fact::Never) => Exits::None,
            Op::If(cond) => {
                let is_same = (body.uncast(args[0]) == body.uncast(args[1]))
                    .then_some(matches!(cond, Cond::Eq | Cond::Le | Cond::Ge));
                let outcome =
                    is_same.or_else(|| arithmetic::decide(program, cond, self.arg(branch, 0), self.arg(branch, 1)));
                outcome.map_or(Exits::All, |holds| Exits::Only(succs[usize::from(!holds)]))
            }
            Op::Switch(keys) => match self.arg(branch, 0).bits() {
                Some(key) => {
                    Exits::Only(succs[body.keys(keys).binary_search(&(key as i32)).unwrap_or(succs.len() - 1)])
                }
                None => Exits::All,
            },
            _ => Exits::All,
        };
        match self.result.exits[block.index()] {
            Exits::None => now,
            before if before == now || now == Exits::None => before,
            _ => Exits::All,
        }
    }

    fn transfer(&self, value: Value, inst: &Inst) -> Fact {
        let (facts, program) = (self.facts, self.facts.program);
        let arg = |n: usize| self.arg(value, n);
        let is_stuck = |n: usize| arg(n) == Fact::Never || n == 0 && arg(0) == Fact::NULL && inst.op.dereferences();
        if (0..inst.args.len()).any(is_stuck) {
            return Fact::Never;
        }
        match inst.op {
            Op::Param(n) => facts.parameter(self.body.method, n),
            Op::Caught => Fact::object(Object::Any(program.known.throwable)),
            Op::String(string) => Fact::object(Object::String(string)),
            Op::Class(ty) => Fact::object(Object::Class(ty)),
            Op::New(ty) | Op::NewArray(ty) | Op::FilledArray(ty) => Fact::object(Object::Exact(ty)),
            Op::Unary(op) => arithmetic::unary(op, arg(0)),
            Op::Binary(op, num) => arithmetic::binary(op, num, arg(0), arg(1)),
            Op::Compare(compare) => arithmetic::compare(compare, arg(0), arg(1)),
            Op::Cast(ty) => Fact::reference(facts.cast(arg(0).referent(), ty), arg(0).may_be_null()),
            Op::InstanceOf(ty) => match facts.is_instance(arg(0).referent(), ty) {
                Some(false) => Fact::Range(0, 0),
                Some(true) if !arg(0).may_be_null() => Fact::Range(1, 1),
                _ => Fact::BOOLEAN,
            },
            Op::ArrayLength => self.length(self.body.uncast(inst.args[0])),
            Op::ArrayGet(Element::Ref) => {
                match arg(0).referent().ty(program).and_then(|(ty, _)| program.names.element(ty)) {
                    Some(element) if program.names.is_reference(element) => {
                        Fact::reference(facts.instance_of(element), true)
                    }
                    _ => Fact::any(program, inst.kind),
                }
            }
            Op::ArrayGet(element) => Fact::any_element(program, element),
            Op::Get(field) => facts.field_of(arg(0).referent(), field.def),
            Op::GetStatic(field) => facts.field(field.def),
            Op::Invoke(call, method) => self.call(value, call, method),
            _ => Fact::any(program, inst.kind),
        }
    }

    fn length(&self, array: Value) -> Fact {
        let inst = &self.body[array];
        match inst.op {
            Op::NewArray(_) => self.arg(array, 0).narrowed_to(0, i32::MAX.into()),
            Op::FilledArray(_) => Fact::Range(inst.args.len() as i64, inst.args.len() as i64),
            _ => Fact::NATURAL,
        }
    }

    fn call(&self, value: Value, call: Call, method: MethodRef) -> Fact {
        let facts = self.facts;
        let args: SmallVec<Fact, 4> = (0..self.body[value].args.len()).map(|n| self.arg(value, n)).collect();
        let receiver = args.first().map_or(Object::None, |receiver| receiver.referent());
        let callees = facts.callees(self.body.method, call, method, receiver);
        let result = match callees {
            Callees::One(target) => facts.fold_call(target, &args).unwrap_or_else(|| facts.result(target)),
            Callees::Several(site) => facts.site_result(site, method.def),
            Callees::Unknown => facts.declared(facts.program.proto_of(method.def).returns),
        };
        let returns: TypeId = facts.program.proto_of(method.def).returns;
        if returns == facts.program.known.void { Fact::INT } else { facts.assumed_result(method.def, result) }
    }
}
