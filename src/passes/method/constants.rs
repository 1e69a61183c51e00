//! Sparse conditional propagation of constants, ranges, nullness and types.
//!
//! ```text
//! v1 = and.int v0, 15
//! if.lt v1, 16, b1, b2    =>    goto b1
//! ```
//!
//! Sound because [`Evaluation`] holds every value that any run can produce. A result becomes its constant, but its
//! instruction stays for `dead-code` to judge. A cast goes only if it cannot fail and no use needs its type. Code
//! after an instruction that never completes becomes `throw null`. Nothing is folded that would make a NaN, or that
//! names a class or member which some device lacks.

use super::narrowing;
use super::owed::{self, Debt};
use super::queries::member_always_links;
use crate::analysis::effects::Effect;
use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::analysis::targets::Callees;
use crate::analysis::values::{Evaluation, Fact, Object};
use crate::ir::types::{Types, declared_type};
use crate::ir::{BinaryOp, BlockId, Body, Call, Cond, Data, Element, Inst, Kind, Num, Op, Value};
use crate::program::{MethodId, MethodRef, Origin, TypeId};

struct Rewriter<'a> {
    facts: Facts<'a>,
    non_null: NonNull,
    known: Evaluation,
    types: Types,
    uses: Vec<u32>,
    /// By value, for a cast: whether some use would fail to verify without it.
    needs_type: Vec<bool>,
    /// The class whose code this is.
    context: TypeId,
}

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let non_null = NonNull::new(facts, body);
    let (known, types) = (Evaluation::new(facts, body, &non_null), Types::new(facts.program, body));
    let (uses, needs_type) = (body.use_counts(), needs_type(facts, body, &types));
    let this = Rewriter { facts, non_null, known, types, uses, needs_type, context: facts.program[body.method].owner };
    let mut rewrites = 0;
    for block in body.block_ids().filter(|&block| this.known.is_live(block)) {
        rewrites += this.block(body, block);
    }
    rewrites
}

fn needs_type(facts: Facts, body: &Body, types: &Types) -> Vec<bool> {
    let (program, mut needs) = (facts.program, vec![false; body.insts.len()]);
    let returns = program.proto_of(body.method).returns;
    for (_, inst) in body.iter() {
        for (n, &arg) in inst.args.iter().enumerate() {
            let Op::Cast(ty) = body[arg].op else { continue };
            needs[arg.index()] |= match (inst.op, inst.op.argument_type(program, n, returns)) {
                _ if program.is_interface(ty) => false,
                (
                    Op::If(_) | Op::InstanceOf(_) | Op::Cast(_) | Op::NullCheck | Op::MonitorEnter | Op::MonitorExit,
                    _,
                ) => false,
                (Op::ArrayPut(_), _) => n == 0,
                (op, Some(wanted)) if !(n == 0 && op.dereferences()) => {
                    !program.is_interface(wanted) && !types.of(body.uncast(arg)).is_subtype(program, wanted)
                }
                _ => true,
            };
        }
    }
    needs
}

impl Rewriter<'_> {
    fn arg(&self, body: &Body, user: Value, n: usize) -> Fact {
        self.known.argument(body, &self.non_null, user, n)
    }

    fn block(&self, body: &mut Body, block: BlockId) -> usize {
        let mut rewrites = 0;
        for at in 0..body[block].insts.len() - 1 {
            let value = body[block].insts[at];
            let op = body[value].op;
            let never_returns = matches!(op, Op::Invoke(call, method) if self.facts.never_returns(call, method));
            if op != Op::Phi && (never_returns || self.known.of(value) == Fact::Never) {
                return rewrites + usize::from(self.cut(body, block, at));
            }
            rewrites += usize::from(self.fold(body, block, at) || self.strengthen(body, block, at));
        }
        rewrites + self.drop_idle_catches(body, block) + usize::from(self.branch(body, block))
    }

    /// Ends the block at an instruction that never completes.
    fn cut(&self, body: &mut Body, block: BlockId, at: usize) -> bool {
        let value = body[block].insts[at];
        let op = body[value].op;
        let links = member_always_links(self.facts, op) && !matches!(op, Op::InvokePolymorphic(..));
        if matches!(op, Op::Param(_)) || links && op.dereferences() && self.arg(body, value, 0) == Fact::NULL {
            body.throw_null(block, at);
            return true;
        }
        let throws_null = |next: Value| body[next].op == Op::Throw && body.as_const(body[next].args[0]).is_some();
        let next = body[block].insts[at + 1];
        if throws_null(next) || body[next].op == Op::Goto && throws_null(body[body[block].succs[0]].insts[0]) {
            return false;
        }
        let (home, at) =
            if body[block].guards(value) { (body.split_edge(block, body[block].succs[0]), 0) } else { (block, at + 1) };
        let next = body[home].insts[at];
        body[home].guard = None;
        body[next].pos = body[value].pos;
        body.throw_null(home, at);
        true
    }

    /// Replaces a result that is known.
    fn fold(&self, body: &mut Body, block: BlockId, at: usize) -> bool {
        let (facts, program, value) = (self.facts, self.facts.program, body[block].insts[at]);
        let Inst { op, kind, .. } = body[value];
        if kind == Kind::Void || self.uses[value.index()] == 0 {
            return false;
        }
        let fact = self.known.of(value);
        if let Some(bits) = fact.bits() {
            let constant = body.constant(kind, bits);
            body.replace_result(block, at, constant);
            return true;
        }
        let named = match fact {
            Fact::Ref { object: Object::String(string), may_be_null: false } => Op::String(string),
            Fact::Ref { object: Object::Class(ty), may_be_null: false } if self.can_name(ty) => Op::Class(ty),
            Fact::Ref { object: Object::Static(field, _), may_be_null: false } => {
                Op::GetStatic(program.field_ref(field))
            }
            _ => return false,
        };
        if let Op::GetStatic(field) = named {
            let own_type = declared_type(program, body, value);
            let is_as_good =
                own_type.is_some_and(|ty| program.is_subtype(program[field.def].ty, ty)) && self.can_name(field.owner);
            if !is_as_good
                || !program.can_access_field(self.context, field)
                || facts.owed_initialisation(self.context, named).is_some()
            {
                return false;
            }
        }
        let has_receiver = !body[value].args.is_empty() && !self.arg(body, value, 0).may_be_null();
        let is_replaceable = match op {
            Op::GetStatic(field) if matches!(named, Op::GetStatic(other) if other.def == field.def) => false,
            Op::Get(_) | Op::GetStatic(_) | Op::Invoke(..) => {
                facts.effects(body, value, has_receiver).is_removable()
                    && owed::debt(facts, body, value, has_receiver) == Some(Debt::Nothing)
            }
            _ => false,
        };
        if is_replaceable {
            body.rewrite(value, named, &[]);
        }
        is_replaceable
    }

    /// Whether this class's code can load the type on every device.
    fn can_name(&self, ty: TypeId) -> bool {
        let program = self.facts.program;
        let is_near = program
            .class(program.names.base_type(ty))
            .is_none_or(|class| class.module == 0 || class.module == program[self.context].module);
        program.always_loads(ty) && program.can_access_type(self.context, ty) && is_near
    }

    /// Rewrites an instruction whose result is not known, by what is known of its arguments.
    fn strengthen(&self, body: &mut Body, block: BlockId, at: usize) -> bool {
        let (facts, program, value) = (self.facts, self.facts.program, body[block].insts[at]);
        let first = body[value].args.first().copied();
        let same_as = match (body[value].op, first) {
            (Op::Cast(ty), Some(source)) => {
                let object = self.arg(body, value, 0).referent();
                let passes =
                    object == Object::None || program.always_loads(ty) && facts.is_instance(object, ty) == Some(true);
                let verifies =
                    !self.needs_type[value.index()] || self.types.of(body.uncast(source)).is_subtype(program, ty);
                (passes && verifies).then_some(source)
            }
            (Op::Binary(BinaryOp::And, _), Some(source)) => {
                let mask = self.arg(body, value, 1).bits().filter(|&mask| mask > 0 && mask & mask.wrapping_add(1) == 0);
                mask.filter(|&mask| self.arg(body, value, 0).is_within(Fact::Range(0, mask))).map(|_| source)
            }
            (Op::NullCheck, _) if !self.arg(body, value, 0).may_be_null() => {
                body.remove(value);
                return true;
            }
            (Op::Invoke(..), Some(_)) => return self.call(body, block, at),
            (Op::Get(_) | Op::ArrayLength, _)
                if self.uses[value.index()] == 0
                    && !self.arg(body, value, 0).may_be_null()
                    && facts.effects(body, value, true).is_removable() =>
            {
                body.remove(value);
                return true;
            }
            _ => None,
        };
        same_as.inspect(|&source| body.replace(value, source)).is_some()
    }

    fn call(&self, body: &mut Body, block: BlockId, at: usize) -> bool {
        let value = body[block].insts[at];
        let Op::Invoke(call, method) = body[value].op else { return false };
        let callees = self.facts.callees(body.method, call, method, self.arg(body, value, 0).referent());
        let is_done = match self.uses[value.index()] {
            0 => self.drop_idle_call(body, value, (call, method), callees),
            _ => self.use_returned_argument(body, (block, at), method, callees),
        };
        match (callees, call) {
            _ if is_done => true,
            (Callees::One(target), Call::Virtual | Call::Interface) => self.bind(body, value, method, target),
            _ => false,
        }
    }

    /// Lets the argument that a call gives back stand for its result.
    fn use_returned_argument(
        &self,
        body: &mut Body,
        (block, at): (BlockId, usize),
        method: MethodRef,
        callees: Callees,
    ) -> bool {
        let (program, inst) = (self.facts.program, &body[body[block].insts[at]]);
        let Some(returned) = self.facts.returned_argument(callees).map(|n| inst.args[n]) else { return false };
        let returns = program.proto_of(method.def).returns;
        let is_as_good = inst.kind == Kind::Ref && self.types.of(body.uncast(returned)).is_subtype(program, returns);
        if is_as_good {
            body.replace_result(block, at, returned);
        }
        is_as_good
    }

    /// Removes a call whose result is unused, if it does nothing once its first argument is not null.
    fn drop_idle_call(
        &self,
        body: &mut Body,
        value: Value,
        (call, method): (Call, MethodRef),
        callees: Callees,
    ) -> bool {
        let facts = self.facts;
        if self.arg(body, value, 0).may_be_null() || facts.program.is_constructor(method.def) {
            return false;
        }
        let effects = facts.knowledge.summaries.of_callees(callees);
        let is_idle = facts.is_null_check(call, method)
            || effects.is_removable() && !effects.flags.contains(Effect::LEAKS_RECEIVER);
        if !is_idle || !facts.method_always_links(method) {
            return false;
        }
        let Some(debt) = owed::debt(facts, body, value, true) else { return false };
        owed::pay(facts, body, value, debt);
        true
    }

    /// Makes a virtual call name its one target, where the verifier can see that the receiver has it.
    fn bind(&self, body: &mut Body, value: Value, method: MethodRef, target: MethodId) -> bool {
        let (facts, program, receiver) = (self.facts, self.facts.program, body[value].args[0]);
        let bound = program.method_ref(target);
        let is_visible =
            self.types.of(body.uncast(receiver)).class().is_some_and(|ty| program.is_subtype(ty, bound.owner));
        let can_bind =
            target != method.def && program[target].origin == Origin::App && is_visible && self.can_name(bound.owner);
        if can_bind && program[target].access.is_public() && !facts.assumptions.methods.contains_key(&method.def) {
            body[value].op =
                Op::Invoke(if program.is_interface(bound.owner) { Call::Interface } else { Call::Virtual }, bound);
            return true;
        }
        false
    }

    /// A handler for a class with no instances never runs.
    fn drop_idle_catches(&self, body: &mut Body, block: BlockId) -> usize {
        let Some(guard) = &mut body[block].guard else { return 0 };
        let before = guard.catches.len();
        guard.catches.retain(|catch| catch.ty.is_none_or(|ty| self.facts.instance_of(ty) != Object::None));
        before - guard.catches.len()
    }

    /// Removes the edges that the block's test never takes.
    fn branch(&self, body: &mut Body, block: BlockId) -> bool {
        let branch = body[block].terminator();
        if let Some(to) = self.known.only_exit(block) {
            body.jump(block, to);
            return true;
        }
        match body[branch].op {
            Op::If(cond) => self.test_against_zero(body, branch, cond),
            Op::Switch(keys) => {
                let operand = self.arg(body, branch, 0);
                let cases = body.keys(keys).iter().copied().zip(body[block].succs.iter().copied());
                let (kept, mut succs): (Vec<i32>, Vec<BlockId>) =
                    cases.filter(|case| Fact::Range(case.0.into(), case.0.into()).is_within(operand)).unzip();
                if kept.is_empty() || kept.len() == body.keys(keys).len() {
                    return false;
                }
                succs.extend(body[block].succs.last());
                (body[keys], body[block].succs) = (Data::Keys(kept), succs.into());
                true
            }
            _ => false,
        }
    }

    /// A test against zero needs no second register.
    fn test_against_zero(&self, body: &mut Body, branch: Value, cond: Cond) -> bool {
        let (mut tested, program) = (body[branch].args[0], self.facts.program);
        let is_boolean = |value: Value| self.known.of(value).is_within(Fact::BOOLEAN);
        let cond = match (cond, body.as_const(body[branch].args[1])) {
            (Cond::Lt, Some(1)) => Cond::Le,
            (Cond::Ge, Some(1)) => Cond::Gt,
            (Cond::Gt, Some(-1)) => Cond::Ge,
            (Cond::Le, Some(-1)) => Cond::Lt,
            (Cond::Eq | Cond::Ne, Some(1)) if is_boolean(tested) => cond.negated(),
            (Cond::Eq | Cond::Ne, Some(0)) if body[tested].op == Op::Binary(BinaryOp::Xor, Num::Int) => {
                let (flag, mask) = (body[tested].args[0], body[tested].args[1]);
                if body.as_const(mask) != Some(1) || !narrowing::fits(program, body, flag, Element::Boolean) {
                    return false;
                }
                tested = flag;
                cond.negated()
            }
            _ => return false,
        };
        let zero = body.constant(Kind::Narrow, 0);
        body.rewrite(branch, Op::If(cond), &[tested, zero]);
        true
    }
}
