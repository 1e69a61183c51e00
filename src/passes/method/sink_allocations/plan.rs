//! Moves one allocation to the edge of the region where it has escaped, and answers the uses before that.

use rustc_hash::FxHashMap;

use super::allocation::{Allocation, Part, Usage};
use super::region::{MAX_EXTENT, Region, Site};
use super::survey::Survey;
use crate::analysis::facts::Facts;
use crate::ir::{BlockId, Body, Inst, Kind, Op, Step, Trace, Value};
use crate::passes::method::owed::{self, Debt};

/// The most places that build the object, outside loops and in them.
const MAX_SITES: [usize; 2] = [1, 3];

pub struct Plan {
    allocation: Allocation,
    debt: Debt,
    sites: Vec<Site>,
    /// Uses that come before any escape.
    early: Vec<(Value, Usage)>,
    /// Uses that need the real object.
    late: Vec<Value>,
}

impl Plan {
    /// `None` unless some path that does not throw is spared the allocation, at little cost in size.
    pub fn new(survey: &Survey, body: &Body, allocation: Allocation) -> Option<Self> {
        let (facts, Allocation { object, built }) = (survey.facts, allocation);
        let others = survey.users.of(object).chunk_by(|a, b| a == b).map(|same| same[0]).filter(|&user| user != built);
        let mut uses: Vec<(Value, Usage)> = others.map(|user| (user, allocation.usage(facts, body, user))).collect();
        let escapes = uses.iter().any(|each| each.1 == Usage::Escape);
        uses.iter_mut().filter(|each| escapes && each.1 == Usage::Lock).for_each(|each| each.1 = Usage::Escape);
        let top = survey.home(built);
        let escapes_at_once = |&(user, usage): &(Value, Usage)| {
            usage == Usage::Escape && survey.home(user) == top && body[user].op != Op::Phi
        };
        if uses.len() > MAX_EXTENT || uses.iter().any(escapes_at_once) {
            return None;
        }
        let region = Region::new(survey, body, allocation, &uses)?;
        let (sites, has_way_out) = region.sites();
        if escapes && !has_way_out
            || sites.len() > 1 && sites.len() > MAX_SITES[usize::from(body.loop_blocks()[top.index()])]
        {
            return None;
        }
        let is_late =
            |&(user, _): &(Value, Usage)| body[user].op == Op::Phi || region.has_escaped_at(survey.home(user), user);
        let (late, early): (Vec<_>, Vec<_>) = uses.into_iter().partition(is_late);
        let debt = owed::debt(facts, body, object, true)?;
        Some(Self { allocation, debt, sites, early, late: late.into_iter().map(|each| each.0).collect() })
    }

    /// What a part holds before an instruction that the object reaches unescaped.
    fn trace(
        &self,
        facts: Facts,
        body: &Body,
        (block, inst): (BlockId, Value),
        part: Part,
        writes: &FxHashMap<Value, (Part, Value)>,
    ) -> Trace {
        let look = |inst: Value, completed: bool| match writes.get(&inst) {
            Some(&(written, value)) if written == part && completed => Step::Holds(value),
            _ if inst == self.allocation.built => self.allocation.initial(facts, body, part),
            _ => Step::Pass,
        };
        let trace = Trace::new(body, (block, body.index_in(block, inst)), usize::MAX, Step::Unknown, look);
        trace.expect("the allocation dominates its uses")
    }

    pub fn carry_out(self, survey: &Survey, body: &mut Body) {
        let (facts, homes, Allocation { object, built }) = (survey.facts, &survey.homes, self.allocation);
        body.sunk.extend(self.allocation.record(body));
        let written = |&(user, usage): &(Value, Usage)| {
            if let Usage::Write(part, value) = usage { Some((user, (part, value))) } else { None }
        };
        let writes: FxHashMap<Value, (Part, Value)> = self.early.iter().filter_map(written).collect();
        // For each part that is written, a store to copy.
        let mut stores: Vec<(Part, Inst)> = Vec::new();
        for (user, (part, _)) in self.early.iter().filter_map(written) {
            stores.extend(stores.iter().all(|store| store.0 != part).then(|| (part, body[user].clone())));
        }
        let place = |&site: &Site| match site {
            Site::Before(inst) => (homes[inst.index()], inst),
            Site::OnEdge(from, to) => {
                let block = body.split_edge(from, to);
                (block, body[block].terminator())
            }
        };
        let places: Vec<(BlockId, Value)> = self.sites.iter().map(place).collect();
        let mut copies = FxHashMap::default();
        for &(block, before) in &places {
            let mut steps = vec![body.add(body[object].clone())];
            steps.extend((built != object).then(|| body.add(body[built].clone())));
            for (part, store) in &stores {
                let trace = self.trace(facts, body, (block, before), *part, &writes);
                if trace.answers().any(|answer| answer != self.allocation.initial(facts, body, *part)) {
                    let (mut store, last) = (store.clone(), store.args.len() - 1);
                    store.args[last] = trace.build(body, body[body.resolve(store.args[last])].kind);
                    steps.push(body.add(store));
                }
            }
            steps[1..].iter().for_each(|&step| body[step].args[0] = steps[0]);
            copies.insert(steps[steps.len() - 1], steps[0]);
            let at = body.index_in(block, before);
            body[block].insts.splice(at..at, steps);
        }
        self.point_late_uses_at(body, homes, &copies);

        for &(user, usage) in &self.early {
            let block = homes[user.index()];
            match (usage, body[user].op) {
                (Usage::Read(part), _) => {
                    let held = self.trace(facts, body, (block, user), part, &writes).build(body, body[user].kind);
                    body.replace(user, held);
                }
                // No other value can be an object that has not escaped. The edges stay until the body is tidied.
                (Usage::Compare, Op::If(cond)) => {
                    let differs = body[user].args[0] != body[user].args[1];
                    let args = [0, i64::from(differs)].map(|bits| body.constant(Kind::Narrow, bits));
                    body.rewrite(user, Op::If(cond), &args);
                }
                _ => {}
            }
        }
        self.early
            .iter()
            .filter(|each| matches!(each.1, Usage::Write(..) | Usage::Lock))
            .for_each(|each| body.remove(each.0));
        body.remove(built);
        owed::pay(facts, body, object, self.debt);
    }

    /// `copies` has the object that each site builds, by the site's last instruction.
    fn point_late_uses_at(&self, body: &mut Body, homes: &[BlockId], copies: &FxHashMap<Value, Value>) {
        for &user in &self.late {
            let home = homes[user.index()];
            for n in
                (0..body[user].args.len()).filter(|&n| body[user].args[n] == self.allocation.object).collect::<Vec<_>>()
            {
                let (block, before) = if body[user].op == Op::Phi {
                    (body[home].preds[n], body[body[home].preds[n]].terminator())
                } else {
                    (home, user)
                };
                let look = |inst, _| copies.get(&inst).map_or(Step::Pass, |&copy| Step::Holds(copy));
                let trace = Trace::new(body, (block, body.index_in(block, before)), usize::MAX, Step::Unknown, look);
                body[user].args[n] = trace.expect("every path to a late use builds the object").build(body, Kind::Ref);
            }
        }
    }
}
