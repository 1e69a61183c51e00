//! Who calls whom, and an order in which callees come first.

use rayon::prelude::*;

use crate::analysis::facts::Facts;
use crate::analysis::pins::Pin;
use crate::analysis::targets::Callees;
use crate::ir::{Bodies, Body, Op, Value};
use crate::program::MethodId;

/// The calls that have one target, with it.
pub fn bound_calls<'a>(facts: Facts<'a>, body: &'a Body) -> impl Iterator<Item = (Value, MethodId)> + 'a {
    let calls = body.iter().filter(|(_, inst)| matches!(inst.op, Op::Invoke(..)));
    calls.filter_map(move |(call, _)| match facts.callees_in(body, call) {
        Callees::One(target) if facts.is_transparent(target) => Some((call, target)),
        _ => None,
    })
}

pub struct Graph {
    /// By method, for those with a body.
    callees: Vec<Option<Vec<MethodId>>>,
    call_counts: Vec<u32>,
    /// It stays even if all its bound calls are inlined.
    stays: Vec<bool>,
}

impl Graph {
    pub fn new(facts: Facts, bodies: &Bodies) -> Self {
        let (count, sites) = (facts.program.methods.len(), &facts.knowledge.targets.sites);
        let scan = |index: usize| {
            let Some(body) = bodies.get(MethodId::new(index)) else { return (None, Vec::new()) };
            let open = body.iter().filter_map(|(call, _)| {
                if let Callees::Several(site) = facts.callees_in(body, call) { Some(site) } else { None }
            });
            (Some(bound_calls(facts, body).map(|call| call.1).collect::<Vec<_>>()), open.collect())
        };
        let (callees, open): (Vec<_>, Vec<_>) = (0..count).into_par_iter().map(scan).unzip();
        let is_pinned =
            |index: usize| facts.pins.method(MethodId::new(index)).intersects(Pin::LIVE | Pin::CALLED | Pin::SHAPE);
        let mut this = Self { callees, call_counts: vec![0; count], stays: (0..count).map(is_pinned).collect() };
        this.callees.iter().flatten().flatten().for_each(|callee| this.call_counts[callee.index()] += 1);
        let mut is_seen = vec![false; sites.len()];
        for site in open.into_iter().flatten().filter(|site| !std::mem::replace(&mut is_seen[site.index()], true)) {
            sites[site.index()].targets.iter().for_each(|target| this.stays[target.index()] = true);
        }
        this
    }

    pub fn is_called(&self, method: MethodId) -> bool {
        self.call_counts[method.index()] > 0
    }

    /// How many calls must be inlined for the method to go, if that would do it.
    pub fn calls_if_removable(&self, method: MethodId) -> Option<u32> {
        (!self.stays[method.index()]).then_some(self.call_counts[method.index()].max(1))
    }

    /// Each method is in a later wave than its callees, but for a call that closes a cycle.
    pub fn waves(&self) -> Vec<Vec<MethodId>> {
        let (mut levels, mut is_entered) = (vec![None::<usize>; self.callees.len()], vec![false; self.callees.len()]);
        let (mut waves, mut stack): (Vec<Vec<MethodId>>, _) = (Vec::new(), Vec::new());
        let callees = |method: usize| {
            self.callees[method]
                .iter()
                .flatten()
                .map(|callee| callee.index())
                .filter(|&callee| self.callees[callee].is_some())
        };
        for root in (0..self.callees.len()).filter(|&root| self.callees[root].is_some()) {
            stack.extend((!std::mem::replace(&mut is_entered[root], true)).then(|| (root, callees(root))));
            while let Some((method, rest)) = stack.last_mut() {
                if let Some(callee) = rest.find(|&callee| !is_entered[callee]) {
                    is_entered[callee] = true;
                    stack.push((callee, callees(callee)));
                    continue;
                }
                let level = callees(*method).filter_map(|callee| levels[callee]).max().map_or(0, |level| level + 1);
                waves.resize(waves.len().max(level + 1), Vec::new());
                waves[level].push(MethodId::new(*method));
                levels[*method] = Some(level);
                stack.pop();
            }
        }
        waves
    }
}
