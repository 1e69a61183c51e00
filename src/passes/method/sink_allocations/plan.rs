//! Finds where one object has escaped, and moves its allocation to the edge of that region.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::allocation::{Allocation, Part, Usage};
use crate::analysis::facts::Facts;
use crate::ir::{BlockId, Body, Inst, Kind, Op, Step, Trace, Users, Value};
use crate::passes::method::owed::{self, Debt};

/// The most blocks that an object may live through, and the most uses that it may have.
const MAX_EXTENT: usize = 400;
/// The most places that build the object, outside loops and in them.
const MAX_SITES: [usize; 2] = [1, 3];

/// Where the object is built.
#[derive(Clone, Copy)]
enum Site {
    Before(Value),
    OnEdge(BlockId, BlockId),
}

pub struct Plan {
    pub allocation: Allocation,
    debt: Debt,
    sites: Vec<Site>,
    /// Uses that come before any escape.
    early: Vec<(Value, Usage)>,
    /// Uses that need the real object.
    late: Vec<Value>,
}

/// Which blocks the object is live in, and where it has escaped.
struct Region<'a> {
    body: &'a Body,
    /// Where it is built, and then the blocks that it is live into.
    blocks: IndexSet<BlockId, FxBuildHasher>,
    phi_edges: FxHashSet<(BlockId, BlockId)>,
    escaped_into: FxHashSet<BlockId>,
    first_escapes: FxHashMap<BlockId, Value>,
}

impl Region<'_> {
    fn is_live_into(&self, block: BlockId) -> bool {
        self.blocks.get_index_of(&block).is_some_and(|index| index > 0)
    }

    fn has_escaped_at(&self, block: BlockId, inst: Value) -> bool {
        self.escaped_into.contains(&block) || self.first_escapes.get(&block).is_some_and(|&first| first <= inst)
    }

    fn needs_object(&self, from: BlockId, to: BlockId) -> bool {
        self.escaped_into.contains(&to) || self.phi_edges.contains(&(from, to))
    }

    fn escape_at(&mut self, block: BlockId, inst: Value) {
        let first = self.first_escapes.entry(block).or_insert(inst);
        *first = inst.min(*first);
    }

    /// Spreads escapes forwards. Nothing can run on the edge to a handler, so what it needs is built before its instruction.
    fn settle(&mut self, built: Value) {
        let mut order: Vec<BlockId> = self.blocks.iter().copied().collect();
        order.sort_unstable();
        loop {
            let before = (self.escaped_into.len(), self.first_escapes.clone());
            for &block in &order {
                let body = self.body;
                let guarded = body[block].guard.as_ref().map(|guard| guard.inst).filter(|&inst| inst != built);
                let thrown = guarded
                    .into_iter()
                    .flat_map(|inst| body[block].catches().iter().map(move |catch| (inst, catch.handler, true)));
                for (from, to, is_thrown) in
                    body[block].succs.iter().map(|&to| (body[block].terminator(), to, false)).chain(thrown)
                {
                    if self.is_live_into(to)
                        && (self.has_escaped_at(block, from) || self.phi_edges.contains(&(block, to)))
                    {
                        self.escaped_into.insert(to);
                    }
                    if is_thrown && self.needs_object(block, to) {
                        self.escape_at(block, from);
                    }
                }
            }
            if before.0 == self.escaped_into.len() && before.1 == self.first_escapes {
                return;
            }
        }
    }
}

impl Plan {
    /// `None` unless some path that does not throw is spared the allocation, at little cost in size.
    pub fn new(facts: Facts, body: &Body, users: &Users, homes: &[BlockId], &allocation: &Allocation) -> Option<Self> {
        let Allocation { object, built } = allocation;
        let mut uses: Vec<(Value, Usage)> =
            users.of(object).iter().filter(|&&user| user != built).map(|&user| (user, Usage::Escape)).collect();
        uses.dedup_by_key(|each| each.0);
        uses.iter_mut()
            .filter(|each| body[each.0].op != Op::Phi)
            .for_each(|each| each.1 = allocation.usage(facts, body, each.0));
        let escapes = uses.iter().any(|each| each.1 == Usage::Escape);
        uses.iter_mut().filter(|each| escapes && each.1 == Usage::Lock).for_each(|each| each.1 = Usage::Escape);
        let top = homes[built.index()];
        let escapes_at_once = |each: &(Value, Usage)| {
            each.1 == Usage::Escape && homes[each.0.index()] == top && body[each.0].op != Op::Phi
        };
        if uses.len() > MAX_EXTENT || uses.iter().any(escapes_at_once) {
            return None;
        }

        let mut region = Region {
            body,
            blocks: IndexSet::from_iter([top]),
            phi_edges: FxHashSet::default(),
            escaped_into: FxHashSet::default(),
            first_escapes: FxHashMap::default(),
        };
        for &(user, usage) in &uses {
            let home = homes[user.index()];
            if body[user].op == Op::Phi {
                for (_, &pred) in body[user].args.iter().zip(&body[home].preds).filter(|(arg, _)| **arg == object) {
                    region.blocks.insert(pred);
                    region.phi_edges.insert((pred, home));
                }
            } else {
                region.blocks.insert(home);
                (usage == Usage::Escape).then(|| region.escape_at(home, user));
            }
        }
        let mut next = 1;
        while let Some(&block) = region.blocks.get_index(next) {
            region.blocks.extend(body[block].preds.iter().copied());
            next += 1;
            if next > MAX_EXTENT || block == BlockId::ENTRY {
                return None;
            }
        }
        region.settle(built);

        let (mut sites, mut is_spared) = (Vec::new(), !escapes);
        for &block in region.blocks.iter().filter(|block| !region.escaped_into.contains(block)) {
            if let Some(&first) = region.first_escapes.get(&block) {
                sites.push(Site::Before(first));
                continue;
            }
            is_spared |= body[body[block].terminator()].op == Op::Return;
            for &to in &body[block].succs.iter().copied().collect::<IndexSet<_, FxBuildHasher>>() {
                sites.extend(region.needs_object(block, to).then_some(Site::OnEdge(block, to)));
                is_spared |= !region.needs_object(block, to)
                    && !region.is_live_into(to)
                    && body[body[to].terminator()].op != Op::Throw;
            }
        }
        if !is_spared || sites.len() > 1 && sites.len() > MAX_SITES[usize::from(body.loop_blocks()[top.index()])] {
            return None;
        }
        let is_late =
            |each: &(Value, Usage)| body[each.0].op == Op::Phi || region.has_escaped_at(homes[each.0.index()], each.0);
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

    pub fn carry_out(self, facts: Facts, body: &mut Body, homes: &[BlockId]) {
        let Allocation { object, built } = self.allocation;
        let written = |&(user, usage): &(Value, Usage)| {
            if let Usage::Write(part, value) = usage { Some((user, (part, value))) } else { None }
        };
        let writes: FxHashMap<Value, (Part, Value)> = self.early.iter().filter_map(written).collect();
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
