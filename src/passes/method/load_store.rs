//! Load-store elimination for fields and array elements, across blocks, loops and calls.
//!
//! ```text
//! put v0, 1, Point.x
//! put v0, v1, Point.x           put v0, v1, Point.x
//! v2 = get v0, Point.x    =>    return v1
//! return v2
//! ```
//!
//! A load becomes the value that every path back from it last stored or loaded there, with phis where paths
//! differ. A store goes if that is its own value, or if every path on from it overwrites it first. Sound because a
//! search ends at whatever may write (or, going forward, read) the place: a store that may alias, a call whose
//! summary has the place, a lock, a volatile access or a class initialisation that shows. Going forward it also ends
//! at whatever may throw, since a handler or caller could look. A search back never passes the definition of the
//! object or index, so it cannot mistake one iteration's for another's.
//!
//! Cost: a bounded search for each access. Volatile and unresolved fields are left alone.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::narrowing;
use super::queries::allocates;
use crate::analysis::constructors::{Slot, Source};
use crate::analysis::effects::{Effect, Effects, Places, element_place, field_place};
use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::analysis::values::Fact;
use crate::ir::types::{RefType, Types};
use crate::ir::{BinaryOp, BlockId, Body, Call, Element, Kind, Num, Op, Step, Trace, Value};
use crate::program::{Access, FieldId};

/// How many instructions one search may pass.
const BUDGET: usize = 250;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Static(FieldId),
    Field(Value, FieldId),
    /// The index is a value, if it has one, plus a constant.
    Element(Value, Element, Option<Value>, i32),
}

impl Place {
    /// The place that an instruction loads or stores, and the value that it stores.
    fn of(facts: Facts, body: &Body, value: Value) -> Option<(Self, Option<Value>)> {
        let (op, args) = (body[value].op, &body[value].args);
        let place = match op {
            Op::Get(field) | Op::Put(field) | Op::GetStatic(field) | Op::PutStatic(field) => {
                if !facts.field_always_links(field) || facts.program[field.def].access.contains(Access::VOLATILE) {
                    return None;
                }
                if op.dereferences() { Self::Field(body.uncast(args[0]), field.def) } else { Self::Static(field.def) }
            }
            Op::ArrayGet(element) | Op::ArrayPut(element) => {
                let index = body.resolve(args[1]);
                let (base, offset) = match (body[index].op, body[index].args.get(1).and_then(|&by| body.as_const(by))) {
                    (Op::Const(bits), _) => (None, bits as i32),
                    (Op::Binary(BinaryOp::Add, Num::Int), Some(by)) => {
                        (Some(body.resolve(body[index].args[0])), by as i32)
                    }
                    (Op::Binary(BinaryOp::Sub, Num::Int), Some(by)) => {
                        (Some(body.resolve(body[index].args[0])), (by as i32).wrapping_neg())
                    }
                    _ => (Some(index), 0),
                };
                Self::Element(body.uncast(args[0]), element, base, offset)
            }
            _ => return None,
        };
        Some((place, args.last().copied().filter(|_| matches!(op, Op::Put(_) | Op::PutStatic(_) | Op::ArrayPut(_)))))
    }

    fn object(self) -> Option<Value> {
        if let Self::Field(object, _) | Self::Element(object, ..) = self { Some(object) } else { None }
    }

    /// The place as summaries of effects know it.
    fn bits(self, facts: Facts) -> Places {
        match self {
            Self::Static(field) | Self::Field(_, field) => field_place(facts.program, field),
            Self::Element(_, element, ..) => element_place(element),
        }
    }

    fn element(self, facts: Facts) -> Element {
        match self {
            Self::Static(field) | Self::Field(_, field) => {
                Element::of(facts.program, facts.program[field].ty).unwrap_or(Element::Ref)
            }
            Self::Element(_, element, ..) => element,
        }
    }

    /// Whether two places that are not equal may yet be one.
    fn may_alias(self, body: &Body, other: Self) -> bool {
        let is_new = |value: Value| allocates(body[value].op);
        // Neither another allocation nor an argument can be an object that the method makes.
        let is_apart =
            |new: Value, other: Value| is_new(new) && (is_new(other) || matches!(body[other].op, Op::Param(_)));
        let may_be_one = |a: Value, b: Value| a == b || !is_apart(a, b) && !is_apart(b, a);
        match (self, other) {
            (Self::Field(a, x), Self::Field(b, y)) => x == y && may_be_one(a, b),
            (Self::Element(a, x, base, offset), Self::Element(b, y, other_base, other_offset)) => {
                x == y && may_be_one(a, b) && (base != other_base || offset == other_offset)
            }
            _ => false,
        }
    }
}

struct Eliminator<'a> {
    facts: Facts<'a>,
    /// By value, as the body was on entry.
    effects: Vec<Effects>,
    /// By value, for a new object: the first instruction from which other code may have it.
    private_until: Vec<Value>,
    types: OnceCell<Types>,
}

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let is_access = |op: Op| {
        matches!(op, Op::Get(_) | Op::Put(_) | Op::GetStatic(_) | Op::PutStatic(_) | Op::ArrayGet(_) | Op::ArrayPut(_))
    };
    if !body.insts.iter().any(|inst| is_access(inst.op)) {
        return 0;
    }
    let non_null = NonNull::new(facts, body);
    let effects = (0..body.insts.len())
        .map(Value::new)
        .map(|value| facts.effects(body, value, non_null.argument(value, 0)))
        .collect();
    let mut this = Eliminator { facts, effects, private_until: Vec::new(), types: OnceCell::new() };
    this.find_escapes(body);
    let mut rewrites = 0;
    for block in body.block_ids() {
        // Phis may be added to the block, so count from its end.
        for from_end in (1..=body[block].insts.len()).rev() {
            let at = body[block].insts.len() - from_end;
            rewrites +=
                usize::from(is_access(body[body[block].insts[at]].op) && this.forward(body, block, at).is_some());
        }
    }
    // A store that went above may have vouched for a receiver, so overwritten stores wait for the next run.
    if rewrites > 0 {
        return rewrites;
    }
    for block in body.block_ids() {
        for at in 0..body[block].insts.len() {
            if this.is_overwritten(body, block, at) {
                body.remove(body[block].insts[at]);
                rewrites += 1;
            }
        }
    }
    rewrites
}

impl Eliminator<'_> {
    fn effects(&self, value: Value) -> Effects {
        self.effects.get(value.index()).copied().unwrap_or(Effects::NONE)
    }

    fn find_escapes(&mut self, body: &Body) {
        let in_loop = body.loop_blocks();
        self.private_until = vec![Value(u32::MAX); body.insts.len()];
        for block in body.block_ids() {
            for &user in &body[block].insts {
                for (n, &arg) in body[user].args.iter().enumerate() {
                    let op = body[user].op;
                    let stays = n == 0
                        && op.dereferences()
                        && op != Op::Throw
                        && !self.effects(user).flags.contains(Effect::LEAKS_RECEIVER);
                    // In a loop that the object outlives, a later instruction runs before an earlier one.
                    let from =
                        if in_loop[block.index()] && arg < body[block].insts[0] || op == Op::Phi { arg } else { user };
                    if !stays && !matches!(op, Op::If(_) | Op::InstanceOf(_)) {
                        let until = &mut self.private_until[arg.index()];
                        *until = from.min(*until);
                    }
                }
            }
        }
    }

    /// Whether `inst` runs while the method alone has the new object, and does not get it.
    fn is_private_at(&self, body: &Body, object: Value, inst: Value) -> bool {
        let is_under_construction = body[object].op == Op::Param(0) && self.facts.program.is_constructor(body.method);
        (is_under_construction || allocates(body[object].op))
            && self.private_until.get(object.index()).is_some_and(|&until| inst < until)
            && !body[inst].args.contains(&object)
    }

    /// What `inst` says of the place.
    fn look(&self, body: &Body, place: Place, inst: Value, completed: bool) -> Step {
        let (facts, effects) = (self.facts, self.effects(inst));
        if matches!(place, Place::Element(_, _, base, _) if base == Some(inst)) {
            return Step::Unknown;
        }
        if place.object() == Some(inst) {
            return self.initial(body, place, inst);
        }
        if let Some((other, stored)) = Place::of(facts, body, inst) {
            match stored {
                _ if other == place && completed => return Step::Holds(stored.unwrap_or(inst)),
                Some(_)
                    if completed
                        && place.may_alias(body, other)
                        && !place.object().is_some_and(|object| self.is_private_at(body, object, inst)) =>
                {
                    return Step::Unknown;
                }
                // What is left of its effects is the initialisation of a class.
                _ if effects.reads != Places::MAX => return Step::Pass,
                _ => {}
            }
        }
        let built = match body[inst].op {
            Op::Invoke(Call::Direct, method) if facts.program.is_constructor(method.def) => {
                Some((body[inst].args[0], method.def))
            }
            _ => None,
        };
        let is_kept = match (place, built) {
            (Place::Field(object, field), Some((built, constructor))) if built == object => {
                let summary = facts
                    .knowledge
                    .constructors
                    .get(constructor)
                    .filter(|summary| completed && (summary.is_plain || facts.is_immutable(field)));
                match summary.map(|summary| (summary.source(Slot::Field(field)), summary.is_plain)) {
                    Some((Some(Source::Argument(n)), _)) => return Step::Holds(body[inst].args[n]),
                    Some((Some(Source::Constant(_, bits)), _)) => return Step::HoldsConstant(bits),
                    Some((None, true)) => true,
                    _ => false,
                }
            }
            (Place::Static(field) | Place::Field(_, field), _) if facts.is_immutable(field) => true,
            _ => place.object().is_some_and(|object| self.is_private_at(body, object, inst)),
        };
        if is_kept || effects.written(completed) & place.bits(facts) == 0 { Step::Pass } else { Step::Unknown }
    }

    /// What the place holds when its object is defined.
    fn initial(&self, body: &Body, place: Place, object: Value) -> Step {
        let (facts, inst) = (self.facts, &body[object]);
        match (place, inst.op) {
            (Place::Field(..), Op::New(_)) => Step::HoldsConstant(0),
            (Place::Field(_, field), Op::Param(0)) if facts.program.is_constructor(body.method) => {
                let is_own = facts.program[field].owner == facts.program[body.method].owner
                    && facts.knowledge.fields.starts_at_zero(field);
                if is_own { Step::HoldsConstant(0) } else { Step::Unknown }
            }
            (Place::Element(_, _, None, index), Op::NewArray(_))
                if (0..body.as_const(inst.args[0]).unwrap_or(0)).contains(&index.into()) =>
            {
                Step::HoldsConstant(0)
            }
            (Place::Element(_, _, None, index), Op::FilledArray(_)) => {
                inst.args.get(index as usize).map_or(Step::Unknown, |&element| Step::Holds(element))
            }
            _ => Step::Unknown,
        }
    }

    /// What a static field holds when its class's initialiser starts.
    fn at_entry(&self, body: &Body, place: Place) -> Step {
        let (facts, method) = (self.facts, &self.facts.program[body.method]);
        let Place::Static(field) = place else { return Step::Unknown };
        let is_untouched = method.name == facts.program.known.clinit
            && facts.program[field].owner == method.owner
            && facts.starts_unseen(method.owner);
        let bits = facts.program[field].value.as_ref().map_or(Some(0), |value| value.bits());
        bits.filter(|_| is_untouched).map_or(Step::Unknown, Step::HoldsConstant)
    }

    /// Replaces a load, or removes a store of what is there already.
    fn forward(&self, body: &mut Body, block: BlockId, at: usize) -> Option<()> {
        let (facts, value) = (self.facts, body[block].insts[at]);
        let (place, stored) = Place::of(facts, body, value)?;
        let trace = Trace::new(body, (block, at), BUDGET, self.at_entry(body, place), |inst, completed| {
            self.look(body, place, inst, completed)
        })?;
        let element = place.element(facts);
        let fits = |answer: Step| match answer {
            Step::Holds(held) => narrowing::fits(facts.program, body, held, element),
            Step::HoldsConstant(bits) => {
                element.kind() != Kind::Narrow
                    || Fact::Range(bits, bits).is_within(Fact::any_element(facts.program, element))
            }
            _ => false,
        };
        let sole = trace.sole_answer(body, Some(value));
        match (stored, sole) {
            (Some(stored), _) => {
                let own = body.as_const(stored).map_or(Step::Holds(body.resolve(stored)), Step::HoldsConstant);
                (sole == Some(own)).then(|| body.remove(value))
            }
            _ if trace.answers().all(fits) && self.keeps_array_type(body, value, &trace) => {
                let held = trace.build(body, body[value].kind);
                body.replace(value, held);
                Some(())
            }
            (_, Some(Step::Holds(held))) => {
                narrowing::conversion(element).map(|op| body.rewrite(value, Op::Unary(op), &[held]))
            }
            _ => None,
        }
    }

    /// Whether a load that gives an array is replaced by values of that very type. The verifier lets any reference
    /// be stored in an array, and lowering cannot make up the cast for an array whose type is too weak.
    fn keeps_array_type(&self, body: &Body, load: Value, trace: &Trace) -> bool {
        if body[load].op != Op::ArrayGet(Element::Ref) {
            return true;
        }
        let types = self.types.get_or_init(|| Types::new(self.facts.program, body));
        let is_alike =
            |answer| !matches!(answer, Step::Holds(held) if ![types.of(load), RefType::Null].contains(&types.of(held)));
        !matches!(types.of(load), RefType::Of { dimensions: 1.., .. }) || trace.answers().all(is_alike)
    }

    /// Whether every path on from the store overwrites it before anything could see it.
    fn is_overwritten(&self, body: &Body, block: BlockId, at: usize) -> bool {
        let (facts, store) = (self.facts, body[block].insts[at]);
        let Some((place, Some(_))) = Place::of(facts, body, store) else { return false };
        if self.effects(store).flags.contains(Effect::THROWS) {
            return false;
        }
        let (mut pending, mut seen, mut budget) = (vec![(block, at + 1)], FxHashSet::default(), BUDGET);
        'paths: while let Some((block, from)) = pending.pop() {
            for &inst in &body[block].insts[from..] {
                let (effects, access) = (self.effects(inst), Place::of(facts, body, inst));
                let reads = match access {
                    Some((other, stored)) if effects.reads != Places::MAX => {
                        stored.is_none() && (other == place || place.may_alias(body, other))
                    }
                    _ => effects.reads & place.bits(facts) != 0,
                };
                budget -= 1;
                if budget == 0 || reads || effects.flags.contains(Effect::THROWS) || body[inst].op == Op::Return {
                    return false;
                }
                if matches!(access, Some((other, Some(_))) if other == place) {
                    continue 'paths;
                }
            }
            // Another thread may be waiting for the store while a loop runs.
            if body[block].succs.iter().any(|&to| to <= block) {
                return false;
            }
            pending.extend(body[block].succs.iter().filter(|&&to| seen.insert(to)).map(|&to| (to, 0)));
        }
        true
    }
}
