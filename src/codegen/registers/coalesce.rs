//! Joins values into webs that share a register, and places the constants and copies that this leaves.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::liveness::{Liveness, Ranges, Use, before, written};
use crate::codegen::select::{self, NIBBLE};
use crate::ir::types::Types;
use crate::ir::{BlockId, Kind, Op, Value};
use crate::program::Program;

/// A value by its index, or one of the copies and handler arrivals that follow those.
pub type Var = usize;

/// The most casts of one object that are considered for its register.
const MAX_SHARED_CASTS: usize = 32;
/// The most edges that one phi tries to serve from before their branches.
const MAX_HOISTED_EDGES: usize = 2000;

/// Writes `from` into the register of `to`, before an instruction.
#[derive(Clone, Copy)]
pub struct PlacedCopy {
    pub before: Value,
    pub to: Var,
    pub from: Value,
}

#[derive(Clone)]
pub struct Web {
    pub ranges: Ranges,
    pub kind: Kind,
    /// Which of the method's argument registers it must be.
    pub param_offset: Option<u32>,
    /// Some member is a 4-bit operand.
    wants_low: bool,
    /// It has more than one member, so a constant in it cannot be written anew for each use.
    pub is_joined: bool,
}

pub struct Webs {
    parents: Vec<Var>,
    /// Meaningful at roots.
    pub webs: Vec<Web>,
    /// Includes the definition of each constant.
    pub copies: Vec<PlacedCopy>,
    /// The register that each handler's phi arrives in.
    pub arrivals: FxHashMap<Value, Var>,
    /// The copies that hold a value on leaving from an instruction.
    providers: FxHashMap<(Value, Value), SmallVec<Var, 2>>,
    /// Pairs that would save a code unit by sharing a register.
    pub wishes: Vec<(Var, Var)>,
    /// Every register is low, so that joining the web of an argument costs nothing.
    all_low: bool,
}

/// The edges that bring a phi one value.
struct Group {
    value: Value,
    edges: SmallVec<Use, 2>,
}

impl Webs {
    pub fn new(program: &Program, live: &Liveness, types: &Types, all_low: bool) -> Self {
        let body = live.body;
        let web = |(value, ranges): (usize, &Ranges)| {
            let (value, inst) = (Value::new(value), &body.insts[value]);
            let is_nibble = || {
                select::result_limit(body, inst) == NIBBLE || live.uses(value).iter().any(|each| each.limit == NIBBLE)
            };
            Web {
                ranges: ranges.clone(),
                kind: inst.kind,
                param_offset: if let Op::Param(n) = inst.op { Some(live.param_offsets[n as usize]) } else { None },
                wants_low: !all_low && !matches!(inst.op, Op::Param(_)) && is_nibble(),
                is_joined: false,
            }
        };
        let mut webs = Self {
            parents: (0..body.insts.len()).collect(),
            webs: live.ranges.iter().enumerate().map(web).collect(),
            copies: Vec::new(),
            arrivals: FxHashMap::default(),
            providers: FxHashMap::default(),
            wishes: Vec::new(),
            all_low,
        };
        webs.join_casts(program, live, types);
        let mut phis: Vec<(Value, Vec<Group>)> = Vec::new();
        for block in body.block_ids() {
            for phi in body.phis(block) {
                if live.is_handler(block) {
                    webs.serve_handler(live, block, phi);
                } else {
                    phis.push((phi, groups(live, block, phi)));
                }
            }
        }
        // Edges that close loops run most often, so they come first.
        for backward in [true, false] {
            for (phi, groups) in &phis {
                let wanted = groups.iter().filter(|group| group.edges.iter().any(|edge| edge.inst > *phi) == backward);
                wanted
                    .filter(|group| body.as_const(group.value).is_none())
                    .for_each(|group| webs.wish(phi.index(), group.value.index()));
            }
        }
        for phi in body.block_ids().filter(|&block| live.is_handler(block)).flat_map(|block| body.phis(block)) {
            webs.wish(phi.index(), webs.arrivals[&phi]);
        }
        for (phi, groups) in &phis {
            groups.iter().for_each(|group| webs.serve_early(live, *phi, group));
        }
        webs.place_constants(live);
        webs.join_two_address(live);
        (0..webs.parents.len()).for_each(|var| webs.parents[var] = webs.root(var));
        webs.copies.sort_by_key(|copy| copy.before);
        webs
    }

    pub fn root(&self, mut var: Var) -> Var {
        while self.parents[var] != var {
            var = self.parents[var];
        }
        var
    }

    /// Whether the web of `var` holds `value` when control leaves from `inst`.
    pub fn provides(&self, var: Var, value: Value, inst: Value, is_constant: bool) -> bool {
        let web = self.root(var);
        !is_constant && self.root(value.index()) == web
            || self.providers.get(&(inst, value)).is_some_and(|vars| vars.iter().any(|&var| self.root(var) == web))
    }

    fn add_var(&mut self, ranges: Ranges, kind: Kind) -> Var {
        self.parents.push(self.webs.len());
        self.webs.push(Web { ranges, kind, param_offset: None, wants_low: false, is_joined: false });
        self.webs.len() - 1
    }

    fn are_compatible(&self, a: Var, b: Var) -> bool {
        let (a, b) = (&self.webs[self.root(a)], &self.webs[self.root(b)]);
        let drags_high = |param: &Web, other: &Web| param.param_offset.is_some() && other.wants_low;
        a.kind.width() == b.kind.width()
            && (a.param_offset.is_none() || b.param_offset.is_none())
            && !drags_high(a, b)
            && !drags_high(b, a)
    }

    fn can_join(&self, a: Var, b: Var) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        a == b || self.are_compatible(a, b) && !self.webs[a].ranges.overlaps(&self.webs[b].ranges)
    }

    fn join(&mut self, a: Var, b: Var) {
        let (a, b) = (self.root(a), self.root(b));
        if a == b {
            return;
        }
        // The longer stays the root, which keeps paths short.
        let size = |var: Var| (self.webs[var].is_joined, self.webs[var].ranges.0.len());
        let (root, other) = if size(a) >= size(b) { (a, b) } else { (b, a) };
        self.parents[other] = root;
        let (ranges, Web { param_offset, wants_low, .. }) =
            (std::mem::take(&mut self.webs[other].ranges), self.webs[other].clone());
        let web = &mut self.webs[root];
        web.ranges.unite(ranges);
        (web.param_offset, web.wants_low, web.is_joined) =
            (web.param_offset.or(param_offset), web.wants_low || wants_low, true);
    }

    fn wish(&mut self, a: Var, b: Var) {
        if self.can_join(a, b) { self.join(a, b) } else { self.wishes.push((a, b)) }
    }

    /// `check-cast` changes its register in place. Values that live on in it must be content with the new type.
    fn join_casts(&mut self, program: &Program, live: &Liveness, types: &Types) {
        let mut members: FxHashMap<Var, SmallVec<Value, 4>> = FxHashMap::default();
        for (cast, inst) in live.body.iter() {
            let Op::Cast(ty) = inst.op else { continue };
            let (source, web) = (inst.args[0], self.root(inst.args[0].index()));
            let mut sharing = members.remove(&web).unwrap_or_else(|| SmallVec::from([source]));
            let is_content = |member: &Value| {
                !live.ranges[member.index()].overlaps(&live.ranges[cast.index()])
                    || types
                        .of(*member)
                        .class()
                        .is_some_and(|held| program.is_complete(ty) && program.is_always_subtype(ty, held))
            };
            let shares = live.body.as_const(source).is_none() && self.are_compatible(web, cast.index());
            if shares && sharing.iter().all(is_content) && sharing.len() < MAX_SHARED_CASTS {
                self.join(web, cast.index());
                sharing.push(cast);
            } else {
                self.webs[cast.index()].ranges.add((before(cast), written(cast)));
            }
            members.insert(self.root(web), sharing);
        }
    }

    /// A copy of `value` that serves all of `edges`, not yet joined to anything, and where it is made.
    fn draft_copy(live: &Liveness, value: Value, edges: &[Use]) -> Option<(Value, Ranges)> {
        let place = live.latest_place(edges);
        let is_defined = live.body.as_const(value).is_some()
            || live.homes[value.index()] != live.homes[place.index()]
            || value < place;
        is_defined.then(|| (place, live.span(before(place), edges.iter().copied())))
    }

    fn provide(&mut self, to: Var, copy: Var, value: Value, edges: &[Use]) {
        edges.iter().for_each(|edge| self.providers.entry((edge.inst, value)).or_default().push(copy));
        self.join(to, copy);
    }

    fn commit_copy(&mut self, to: Var, value: Value, edges: &[Use], (place, ranges): (Value, Ranges)) {
        let copy = self.add_var(ranges, self.webs[to].kind);
        self.copies.push(PlacedCopy { before: place, to: copy, from: value });
        self.provide(to, copy, value, edges);
    }

    /// Nothing can run on an edge to a handler, so each value must be in place before its instruction.
    fn serve_handler(&mut self, live: &Liveness, block: BlockId, phi: Value) {
        let body = live.body;
        let start = live.start_of(block);
        let arrival = self.add_var(Ranges::one(start, start + 1), body[phi].kind);
        self.arrivals.insert(phi, arrival);
        let all: Vec<(Value, Value)> = (body[block].preds.iter().zip(&body[phi].args))
            .map(|(&pred, &arg)| (live.edge(pred, block).inst, live.canonical(arg)))
            .collect();
        // Whatever joins the arrival must leave room for the copies that other edges may yet need.
        let leaves_room = |ranges: &Ranges, is_served: &dyn Fn(Value, Value) -> bool| {
            ranges.0.iter().all(|&(start, end)| {
                let from = all.partition_point(|&(inst, _)| written(inst) <= start);
                all[from..]
                    .iter()
                    .take_while(|(inst, _)| before(*inst) < end)
                    .all(|&(inst, value)| is_served(inst, value))
            })
        };
        for Group { value, mut edges } in groups(live, block, phi) {
            let is_constant = body.as_const(value).is_some();
            let earlier = self.providers.get(&(edges[0].inst, value)).cloned().unwrap_or_default();
            for candidate in (!is_constant).then_some(value.index()).into_iter().chain(earlier) {
                let is_served = |inst, value| self.provides(candidate, value, inst, body.as_const(value).is_some());
                if !self.provides(arrival, value, edges[0].inst, is_constant)
                    && self.can_join(arrival, candidate)
                    && leaves_room(&self.webs[self.root(candidate)].ranges, &is_served)
                {
                    self.join(arrival, candidate);
                }
            }
            edges.retain(|edge| !self.provides(arrival, value, edge.inst, is_constant));
            // Halving finds the runs of edges that one copy can serve.
            let mut pending = vec![&edges[..]];
            while let Some(run) = pending.pop().filter(|run| !run.is_empty()) {
                let is_served = |inst, _| run.binary_search_by_key(&inst, |edge| edge.inst).is_ok();
                let fits = |(_, ranges): &(Value, Ranges)| {
                    run.len() == 1
                        || !ranges.overlaps(&self.webs[self.root(arrival)].ranges) && leaves_room(ranges, &is_served)
                };
                match Self::draft_copy(live, value, run).filter(fits) {
                    Some(draft) => self.commit_copy(arrival, value, run, draft),
                    None => pending.extend([&run[run.len() / 2..], &run[..run.len() / 2]]),
                }
            }
        }
    }

    /// Writes a phi's register before a branch where that saves a block on the edge, or several copies.
    fn serve_early(&mut self, live: &Liveness, phi: Value, Group { value, edges }: &Group) {
        let (body, value, var) = (live.body, *value, phi.index());
        let is_constant = body.as_const(value).is_some();
        let earlier = self.providers.get(&(edges[0].inst, value)).cloned().unwrap_or_default();
        if let Some(&candidate) = earlier.iter().find(|&&candidate| self.can_join(var, candidate)) {
            self.join(var, candidate);
        }
        let open: SmallVec<Use, 4> =
            edges.iter().copied().filter(|edge| !self.provides(var, value, edge.inst, is_constant)).collect();
        if open.is_empty() || body[phi].args.len() > MAX_HOISTED_EDGES {
            return;
        }
        let fits = |webs: &Self, (_, ranges): &(Value, Ranges)| !ranges.overlaps(&webs.webs[webs.root(var)].ranges);
        // The register that the constant's other uses need may do for the phi too.
        if is_constant && self.all_low && !live.uses(value).is_empty() && !self.webs[self.root(value.index())].is_joined
        {
            let uses: Vec<Use> = live.uses(value).iter().chain(&open).copied().collect();
            if let Some((place, ranges)) = Self::draft_copy(live, value, &uses).filter(|draft| fits(self, draft)) {
                self.webs[value.index()].ranges = ranges;
                self.copies.push(PlacedCopy { before: place, to: value.index(), from: value });
                return self.provide(var, value.index(), value, &open);
            }
        }
        let mut pending = vec![&open[..]];
        while let Some(run) = pending.pop() {
            if run.len() == 1 && body[run[0].inst].op == Op::Goto {
                continue;
            }
            match Self::draft_copy(live, value, run).filter(|draft| fits(self, draft)) {
                Some(draft) => self.commit_copy(var, value, run, draft),
                None if run.len() > 1 => pending.extend([&run[run.len() / 2..], &run[..run.len() / 2]]),
                None => {}
            }
        }
    }

    /// Each constant is written once, as late as serves all its uses, but before a loop while registers are to spare.
    fn place_constants(&mut self, live: &Liveness) {
        let mut spare = if self.all_low { NIBBLE.saturating_sub(live.pressure.max(live.ins) + 2) } else { 0 };
        for value in (live.end() / 4..live.body.insts.len() as u32).map(Value) {
            let uses = live.uses(value);
            if !uses.is_empty() && !self.webs[self.root(value.index())].is_joined {
                let (latest, width) = (live.latest_place(uses), live.body[value].kind.width());
                let early = (spare >= width).then(|| live.place_before_loop(latest, uses)).flatten();
                spare -= if early.is_some() { width } else { 0 };
                let place = early.unwrap_or(latest);
                self.webs[value.index()].ranges = live.span(before(place), uses.iter().copied());
                self.copies.push(PlacedCopy { before: place, to: value.index(), from: value });
            }
        }
    }

    /// A result in the register of its first operand saves a code unit.
    fn join_two_address(&mut self, live: &Liveness) {
        for (value, inst) in live.body.iter() {
            let Op::Binary(op, num) = inst.op else { continue };
            if select::literal(live.body, inst).is_some() || !live.devices.allows_two_address(op) {
                continue;
            }
            let operands = inst.args[..1 + usize::from(op.commutes(num))].iter().map(|arg| arg.index());
            if operands.clone().any(|operand| self.root(operand) == self.root(value.index())) {
                continue;
            }
            let stays_low = |operand: Var| {
                let is_shared =
                    live.body.as_const(Value::new(operand)).is_some() && live.uses(Value::new(operand)).len() > 1;
                self.all_low || !is_shared && self.webs[self.root(operand)].param_offset.is_none()
            };
            match operands.clone().find(|&operand| stays_low(operand) && self.can_join(operand, value.index())) {
                Some(operand) => self.join(operand, value.index()),
                None => self.wishes.extend(operands.map(|operand| (operand, value.index()))),
            }
        }
    }
}

/// Values before constants, and larger groups first.
fn groups(live: &Liveness, block: BlockId, phi: Value) -> Vec<Group> {
    let body = live.body;
    let edges = body[block]
        .preds
        .iter()
        .zip(&body[phi].args)
        .map(|(&pred, &arg)| (live.canonical(arg), live.edge(pred, block)));
    let mut edges: SmallVec<(Value, Use), 4> = edges.collect();
    edges.sort_by_key(|edge| edge.0);
    let group = |edges: &[(Value, Use)]| Group { value: edges[0].0, edges: edges.iter().map(|edge| edge.1).collect() };
    let mut groups: Vec<Group> = edges.chunk_by(|a, b| a.0 == b.0).map(group).collect();
    groups.sort_by_key(|group| (body.as_const(group.value).is_some(), std::cmp::Reverse(group.edges.len())));
    groups
}
