//! A variable that only ever holds new objects of one class, or null, and lets none escape.
//!
//! ```text
//! b1: v1 = new Cell(1)
//! b2: v2 = new Cell(v0)           =>    b3: v4 = phi b1: 1, b2: v0
//! b3: v3 = phi b1: v1, b2: v2
//!     v4 = get v3, Cell.value
//! ```
//!
//! Each of its phis becomes one phi for each field. Two of its values may be one object, so this is sound only if a
//! read meets no store through another value on its way back to the definition of its own. It declines for arrays,
//! and for any use but loads, stores and tests against null.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::allocation::{Allocation, Part, Usage};
use super::survey::Survey;
use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::ir::{BlockId, Body, Cond, Element, Kind, Op, Step, Trace, Users, Value};
use crate::passes::method::narrowing;
use crate::passes::method::owed::{self, Debt};

/// The most phis and allocations in a web.
const MAX_MEMBERS: usize = 16;
/// The most parts that are read.
const MAX_PARTS: usize = 6;
/// How many instructions one search may pass.
const BUDGET: usize = 600;

/// A part, or with `None` whether there is an object at all.
type Aspect = Option<Part>;

#[derive(Default)]
struct Web {
    phis: IndexSet<Value, FxBuildHasher>,
    allocations: IndexMap<Value, Allocation, FxBuildHasher>,
    /// Loads, and tests against null.
    reads: Vec<(Value, Aspect)>,
    /// For each store: the member that it stores through, the part, and what it stores.
    writes: FxHashMap<Value, (Value, Part, Value)>,
}

/// Replaces the web that the phi is part of.
pub fn dissolve(survey: &Survey, body: &mut Body, phi: Value) -> Option<()> {
    let (facts, homes) = (survey.facts, &survey.homes);
    let web = Web::around(survey, body, phi)?.with_uses(facts, body, &survey.users)?;
    let kind =
        |&(read, aspect): &(Value, Aspect)| (aspect, if aspect.is_some() { body[read].kind } else { Kind::Narrow });
    let aspects: IndexMap<Aspect, Kind, FxBuildHasher> = web.reads.iter().map(kind).collect();
    let debt = |&object: &Value| owed::debt(facts, body, object, true);
    let debts: Vec<Debt> =
        web.allocations.keys().map(debt).collect::<Option<_>>().filter(|_| aspects.len() <= MAX_PARTS)?;
    // A dry run, in which each phi stands for its parts.
    let is_traced = |&aspect: &Aspect| {
        web.questions(body, homes, aspect)
            .all(|(name, place)| web.trace(facts, body, name, aspect, place, &|phi| phi).is_some())
    };
    aspects.keys().all(is_traced).then_some(())?;

    let mut answers = Vec::new();
    for (&aspect, &kind) in &aspects {
        let parts: Vec<Value> = web.phis.iter().map(|phi| body.add_phi(homes[phi.index()], kind, &[])).collect();
        let part_of = |phi: Value| parts[web.phis.get_index_of(&phi).expect("it is a phi of the web")];
        let questions: Vec<_> = web.questions(body, homes, aspect).collect();
        let answer = |(name, place)| {
            web.trace(facts, body, name, aspect, place, &part_of).expect("the dry run found it").build(body, kind)
        };
        let mut found = questions.into_iter().map(answer).collect::<Vec<_>>().into_iter();
        for (&phi, &part) in web.phis.iter().zip(&parts) {
            body[part].args = found.by_ref().take(body[phi].args.len()).collect();
        }
        answers.extend(web.reads.iter().filter(|read| read.1 == aspect).zip(found));
    }
    for (&(read, aspect), value) in answers {
        if aspect.is_some() {
            body.replace(read, value);
        } else {
            let zero = body.constant(Kind::Narrow, 0);
            body.rewrite(read, body[read].op, &[value, zero]);
        }
    }
    web.phis.iter().chain(web.writes.keys()).for_each(|&value| body.remove(value));
    for (allocation, debt) in web.allocations.values().zip(debts) {
        body.sunk.extend(allocation.record(body));
        body.remove(allocation.built);
        owed::pay(facts, body, allocation.object, debt);
    }
    Some(())
}

impl Web {
    /// The phis and allocations that are connected with the phi. `None` if anything else flows in, but null.
    fn around(survey: &Survey, body: &Body, phi: Value) -> Option<Self> {
        let (mut web, mut pending) = (Self::default(), vec![phi]);
        while let Some(value) = pending.pop() {
            let is_new = match body[value].op {
                Op::Const(_) => false,
                Op::Phi => web.phis.insert(value),
                Op::NewArray(_) | Op::FilledArray(_) => return None,
                _ => web.allocations.insert(value, survey.allocation(value)?).is_none(),
            };
            if is_new {
                pending.extend(body[value].args.iter().filter(|_| body[value].op == Op::Phi));
                pending.extend(survey.users.of(value).iter().filter(|&&user| body[user].op == Op::Phi));
            }
            (web.phis.len() + web.allocations.len() <= MAX_MEMBERS).then_some(())?;
        }
        let made = body[*web.allocations.first()?.0].op;
        web.allocations.keys().all(|&object| body[object].op == made).then_some(web)
    }

    /// `None` if some use needs a real object, or may throw for the lack of one.
    fn with_uses(mut self, facts: Facts, body: &Body, users: &Users) -> Option<Self> {
        let has_null = self.phis.iter().flat_map(|&phi| &body[phi].args).any(|&arg| body.as_const(arg).is_some());
        let (sample, non_null) = (self.allocations[0], has_null.then(|| NonNull::new(facts, body)));
        for &name in self.phis.iter().chain(self.allocations.keys()) {
            let is_made_by = |user: Value| {
                body[user].op == Op::Phi || self.allocations.get(&name).is_some_and(|own| own.built == user)
            };
            for &user in users.of(name).iter().filter(|&&user| !is_made_by(user)) {
                let is_there = non_null.as_ref().is_none_or(|known| known.argument(user, 0));
                match (sample.usage_as(facts, body, name, user), body[user].op) {
                    (_, Op::If(Cond::Eq | Cond::Ne)) if body.as_const(body[user].args[1]).is_some() => {
                        self.reads.push((user, None))
                    }
                    (Usage::Read(part), _) if is_there => self.reads.push((user, Some(part))),
                    (Usage::Write(part, value), _) if is_there => _ = self.writes.insert(user, (name, part, value)),
                    _ => return None,
                }
            }
        }
        Some(self)
    }

    /// Whose aspect is wanted where: first on each edge of each phi, and then by each read.
    fn questions(
        &self,
        body: &Body,
        homes: &[BlockId],
        aspect: Aspect,
    ) -> impl Iterator<Item = (Value, (BlockId, Value))> {
        let on_edges = self.phis.iter().flat_map(move |phi| {
            let block = homes[phi.index()];
            // What throws on the way to a handler is no store to the web, so the walk may start before it.
            let last = move |pred: BlockId| match &body[pred].guard {
                Some(guard) if !body[pred].succs.contains(&block) => guard.inst,
                _ => body[pred].terminator(),
            };
            body[*phi].args.iter().zip(&body[block].preds).map(move |(&arg, &pred)| (arg, (pred, last(pred))))
        });
        let reads = self.reads.iter().filter(move |read| read.1 == aspect);
        on_edges.chain(reads.map(|&(read, _)| (body[read].args[0], (homes[read.index()], read))))
    }

    /// What the aspect of the member `name` is before an instruction. `part_of` gives the aspect's phi for a phi.
    fn trace(
        &self,
        facts: Facts,
        body: &Body,
        name: Value,
        aspect: Aspect,
        (block, before): (BlockId, Value),
        part_of: &dyn Fn(Value) -> Value,
    ) -> Option<Trace> {
        let own = self.allocations.get(&name);
        let fits = |held: Value| match aspect {
            Some(Part::Field(field)) => Element::of(facts.program, facts.program[field].ty)
                .is_some_and(|element| narrowing::fits(facts.program, body, held, element)),
            _ => true,
        };
        let mut budget = BUDGET;
        let mut is_spent = |inst: Value| {
            // Phis are not counted, since some were added after the dry run.
            budget = budget.saturating_sub(usize::from(body[inst].op != Op::Phi));
            budget == 0
        };
        let look = |inst: Value, completed: bool| match (self.writes.get(&inst), own, aspect) {
            _ if is_spent(inst) => Step::Unknown,
            (Some(&(through, part, value)), ..) if Some(part) == aspect && completed => match through == name {
                true => Step::Holds(value),
                false if own.is_some() && self.allocations.contains_key(&through) => Step::Pass,
                false => Step::Unknown,
            },
            (_, Some(own), None) if inst == own.built => Step::HoldsConstant(1),
            (_, Some(own), Some(part)) if inst == own.built => match own.initial(facts, body, part) {
                Step::Holds(held) if !fits(held) => Step::Unknown,
                initial => initial,
            },
            (_, None, _) if inst == name => Step::Holds(part_of(name)),
            _ => Step::Pass,
        };
        match body.as_const(name) {
            Some(_) => Trace::new(body, (BlockId::ENTRY, 0), 0, Step::HoldsConstant(0), look),
            None => Trace::new(body, (block, body.index_in(block, before)), usize::MAX, Step::Unknown, look),
        }
    }
}
