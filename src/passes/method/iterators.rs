//! Walks an `ArrayList` by index, where the code had an iterator.
//!
//! ```text
//!     v1 = List.iterator(v0)
//! b1: v2 = Iterator.hasNext(v1)          b1: v1 = phi 0, v4
//!     if.eq v2, 0, b3, b2         =>         if.ge v1, List.size(v0), b3, b2
//! b2: v3 = Iterator.next(v1)             b2: v3 = List.get(v0, v1)
//!     goto b1                                v4 = add.int v1, 1
//! ```
//!
//! Sound because the list's class is exactly `ArrayList`, each `next` follows a `hasNext` that held, and nothing that
//! runs meanwhile can resize the list or synchronise with a thread that does, so the iterator would not have thrown.
//! It declines for any other use of the iterator, and, if the app catches `ConcurrentModificationException` anywhere,
//! for a list that another thread could have.

use rustc_hash::FxHashSet;

use super::platform_calls;
use crate::analysis::effects::LIST_SIZES;
use crate::analysis::facts::Facts;
use crate::analysis::library::Trait;
use crate::analysis::non_null::NonNull;
use crate::analysis::targets::Callees;
use crate::analysis::values::{Evaluation, Object};
use crate::ir::{BinaryOp, BlockId, Body, Call, Cond, Inst, Kind, Num, Op, Step, Trace, Users, Value};
use crate::program::Origin;

/// How many instructions a loop may have.
const BUDGET: usize = 600;
/// The most uses that an iterator or a new list may have.
const MAX_USES: usize = 24;

const ARRAY_LIST: &[u8] = b"Ljava/util/ArrayList;";

/// The name of the platform's method that a virtual call names. Empty for any other operation.
fn library_name<'a>(facts: Facts<'a>, op: Op) -> &'a [u8] {
    match op {
        Op::Invoke(Call::Virtual | Call::Interface, method) if facts.program[method.def].origin == Origin::Library => {
            facts.program.names.string(facts.program[method.def].name)
        }
        _ => b"",
    }
}

/// An iterator and all its uses.
struct Walk {
    iterator: Value,
    /// Each `hasNext`, with the branch on it.
    tests: Vec<(Value, Value)>,
    /// Each `next`.
    steps: Vec<Value>,
}

struct Finder<'a> {
    facts: Facts<'a>,
    body: &'a Body,
    known: Evaluation,
    users: Users,
    homes: Vec<BlockId>,
    in_loop: Vec<bool>,
}

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let starts = |inst: &Inst| inst.args.len() == 1 && library_name(facts, inst.op) == b"iterator";
    if !body.insts.iter().any(starts) {
        return 0;
    }
    let Some(list) = facts.program.names.find_type(ARRAY_LIST) else { return 0 };
    let non_null = NonNull::new(facts, body);
    let known = Evaluation::new(facts, body, &non_null);
    let is_of_list =
        |(_, inst): &(Value, &Inst)| starts(inst) && known.of(inst.args[0]).referent() == Object::Exact(list);
    let iterators: Vec<Value> = body.iter().filter(is_of_list).map(|(value, _)| value).collect();
    if iterators.is_empty() {
        return 0;
    }
    let (users, homes, in_loop) = (Users::new(body), body.homes(), body.loop_blocks());
    let finder = Finder { facts, body, known, users, homes, in_loop };
    let walks: Vec<Walk> = iterators.into_iter().filter_map(|iterator| finder.walk(iterator)).collect();
    let Finder { homes, .. } = finder;
    walks.iter().for_each(|walk| walk.use_index(facts, body, &homes));
    walks.len()
}

impl Finder<'_> {
    fn place(&self, value: Value) -> (BlockId, usize) {
        let block = self.homes[value.index()];
        (block, self.body.index_in(block, value))
    }

    fn callees(&self, call: Value) -> Callees {
        let (Op::Invoke(kind, method), Some(&receiver)) = (self.body[call].op, self.body[call].args.first()) else {
            return self.facts.callees_in(self.body, call);
        };
        self.facts.callees(self.body.method, kind, method, self.known.of(receiver).referent())
    }

    /// Whether the value is an iterator that is only asked for its elements.
    fn is_only_read(&self, iterator: Value) -> bool {
        let reads = |&user: &Value| {
            self.body[user].args.len() == 1
                && matches!(library_name(self.facts, self.body[user].op), b"hasNext" | b"next")
        };
        self.users.of(iterator).len() <= MAX_USES && self.users.of(iterator).iter().all(reads)
    }

    /// `None` unless an index can stand for the iterator.
    fn walk(&self, iterator: Value) -> Option<Walk> {
        let (body, uses) = (self.body, self.users.of(iterator));
        self.is_only_read(iterator).then_some(())?;
        let (steps, tests): (Vec<Value>, Vec<Value>) = uses.iter().partition(|&&user| body[user].kind == Kind::Ref);
        let with_branch = |test: Value| {
            let (&[branch], (block, at)) = (self.users.of(test), self.place(test)) else { return None };
            let next =
                if body[block].guards(test) { body[body[block].succs[0]].insts[0] } else { body[block].insts[at + 1] };
            let is_plain = matches!(body[branch].op, Op::If(Cond::Eq | Cond::Ne))
                && body.as_const(body[branch].args[1]) == Some(0);
            (next == branch && is_plain).then_some((test, branch))
        };
        let walk = Walk { iterator, tests: tests.into_iter().map(with_branch).collect::<Option<_>>()?, steps };
        let list = body.uncast(body[iterator].args[0]);
        let is_undisturbed = |&user: &Value| {
            let look = |inst, completed| match inst == iterator {
                true => Step::HoldsConstant(0),
                false if self.may_resize(list, inst, completed) => Step::Unknown,
                false => Step::Pass,
            };
            (!self.facts.knowledge.expects_races || self.is_private_at(list, user))
                && Trace::new(body, self.place(user), BUDGET, Step::Unknown, look).is_some()
        };
        (uses.iter().all(is_undisturbed) && walk.steps.iter().all(|&step| self.is_announced(&walk, step)))
            .then_some(walk)
    }

    /// `completed` is false on the path where `inst` throws.
    fn may_resize(&self, list: Value, inst: Value, completed: bool) -> bool {
        let (facts, body) = (self.facts, self.body);
        let effects = facts.effects_with(body, inst, true, || self.callees(inst));
        if effects.written(completed) & LIST_SIZES == 0 {
            return false;
        }
        let first = body[inst].args.first().map(|&first| body.uncast(first));
        let is_new = |value: Value| matches!(body[value].op, Op::New(_));
        match (self.callees(inst), first) {
            (Callees::One(target), Some(other)) if facts.traits(target).contains(Trait::RESIZES) => {
                let is_older = other > list || is_new(list) || matches!(body[list].op, Op::Param(_));
                let is_apart =
                    is_new(other) && is_older || self.is_private_at(other, inst) || self.is_private_at(list, inst);
                other == list || !is_apart
            }
            // Reading an iterator of another `ArrayList`, or this one, changes no list.
            (_, Some(iterator)) if self.is_list_iterator(iterator) => false,
            _ => !self.is_private_at(list, inst) || first == Some(list),
        }
    }

    fn is_list_iterator(&self, value: Value) -> bool {
        library_name(self.facts, self.body[value].op) == b"iterator"
            && self.is_closed(value)
            && self.is_only_read(value)
    }

    /// Whether the call runs a method of the platform that calls none of the app's code.
    fn is_closed(&self, call: Value) -> bool {
        matches!(self.callees(call), Callees::One(target) if self.facts.traits(target).contains(Trait::CLOSED))
    }

    /// Whether the list is new, and no other value or code can stand for it when `inst` runs.
    fn is_private_at(&self, list: Value, inst: Value) -> bool {
        let (body, users) = (self.body, self.users.of(list));
        let keeps_it = |&user: &Value| {
            let is_receiver = body[user].op.dereferences() && !body[user].args[1..].contains(&list);
            let comes_later = user > inst && !self.in_loop[self.homes[user.index()].index()];
            let is_constructor = || matches!(body[user].op, Op::Invoke(Call::Direct, _));
            let is_iterator = library_name(self.facts, body[user].op) == b"iterator";
            comes_later
                || is_receiver
                    && (is_constructor() || self.is_closed(user) && (!is_iterator || self.is_only_read(user)))
        };
        let is_new =
            matches!(body[list].op, Op::New(class) if self.facts.program.names.descriptor(class) == ARRAY_LIST);
        is_new && users.len() <= MAX_USES && users.iter().all(keeps_it)
    }

    /// Whether the last that every path to `step` did with the iterator was to find that it has more.
    fn is_announced(&self, walk: &Walk, step: Value) -> bool {
        let body = self.body;
        let (mut pending, mut seen) = (vec![self.place(step)], FxHashSet::default());
        while let Some((block, end)) = pending.pop() {
            if body[block].insts[..end].iter().any(|inst| *inst == walk.iterator || walk.steps.contains(inst)) {
                return false;
            }
            for &pred in &body[block].preds {
                let branch = body[pred].terminator();
                if walk.tests.iter().all(|test| test.1 != branch) {
                    pending.extend(seen.insert(pred).then(|| (pred, body[pred].insts.len())));
                } else if body[pred].succs[usize::from(body[branch].op == Op::If(Cond::Eq))] != block {
                    return false;
                }
            }
        }
        true
    }
}

impl Walk {
    fn use_index(&self, facts: Facts, body: &mut Body, homes: &[BlockId]) {
        let (program, list) = (facts.program, body[self.iterator].args[0]);
        let method = |name: &str, descriptor: &str| {
            platform_calls::call(program, Call::Interface, "Ljava/util/List;", name, descriptor)
        };
        let increment = |&step: &Value| {
            let block = homes[step.index()];
            let (block, at) = match body[block].guards(step) {
                true => (body.split_edge(block, body[block].succs[0]), 0),
                false => (block, body.index_in(block, step) + 1),
            };
            body.insert(block, at, Inst::new(Op::Binary(BinaryOp::Add, Num::Int), &[], Kind::Narrow, body[step].pos))
        };
        let increments: Vec<Value> = self.steps.iter().map(increment).collect();
        let index_at = |body: &mut Body, value: Value| {
            let look = |inst: Value, _| match inst == self.iterator {
                true => Step::HoldsConstant(0),
                false if increments.contains(&inst) => Step::Holds(inst),
                false => Step::Pass,
            };
            let place = (homes[value.index()], body.index_in(homes[value.index()], value));
            Trace::new(body, place, usize::MAX, Step::Unknown, look)
                .expect("the iterator is made first")
                .build(body, Kind::Narrow)
        };
        for &(test, branch) in &self.tests {
            let index = index_at(body, test);
            body.rewrite(test, method("size", "()I"), &[list]);
            let cond = if body[branch].op == Op::If(Cond::Eq) { Cond::Ge } else { Cond::Lt };
            body.rewrite(branch, Op::If(cond), &[index, test]);
        }
        for (&step, &increment) in self.steps.iter().zip(&increments) {
            let (index, one) = (index_at(body, step), body.constant(Kind::Narrow, 1));
            body.rewrite(step, method("get", "(I)Ljava/lang/Object;"), &[list, index]);
            body[increment].args.extend([index, one]);
        }
        body.rewrite(self.iterator, Op::NullCheck, &[list]);
        body[self.iterator].kind = Kind::Void;
    }
}
