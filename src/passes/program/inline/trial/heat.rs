//! Guesses how often code runs, from loops, branches and the call graph.
//!
//! Only the four basic operations and square roots are used, in a fixed order, so every machine gets the same figures.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use crate::analysis::facts::Facts;
use crate::analysis::pins::Pin;
use crate::analysis::targets::Callees;
use crate::ir::{BlockId, Bodies, Body, Dominators, Op};
use crate::program::MethodId;

/// How often a loop is taken to go round, and how many nested loops count.
const TRIPS: f32 = 8.0;
const MAX_NESTING: u8 = 3;
/// How many calls away a loop is felt.
const ROUNDS: usize = 8;
/// What a method gets for being hot in the app's baseline profile.
const PROFILED: f32 = 16.0;

/// For each block, how many loops hold it, up to `MAX_NESTING`.
fn loop_depths(body: &Body) -> Vec<u8> {
    let (mut depths, mut seen_from) = (vec![0; body.blocks.len()], vec![BlockId::ENTRY; body.blocks.len()]);
    for header in body.block_ids().filter(|&block| body.is_loop_header(block)) {
        let mut pending: Vec<BlockId> =
            if depths[header.index()] < MAX_NESTING { body[header].preds.to_vec() } else { Vec::new() };
        while let Some(block) = pending.pop() {
            if block >= header && std::mem::replace(&mut seen_from[block.index()], header) != header {
                depths[block.index()] = MAX_NESTING.min(depths[block.index()] + 1);
                pending.extend(&body[block].preds);
            }
        }
    }
    depths
}

/// For each block, how often it runs in one run of its method. Handlers and throws count as never.
pub fn block_weights(body: &Body) -> Vec<f32> {
    if body.blocks.len() == 1 {
        return vec![1.0];
    }
    let depths = loop_depths(body);
    let mut shares = vec![0.0f32; body.blocks.len()];
    shares[0] = 1.0;
    let dominators = Dominators::new(body);
    for block in body.block_ids() {
        let share = shares[block.index()].min(shares[dominators.parent(block).index()]);
        shares[block.index()] = share;
        let taken = body[block].succs.iter().filter(|&&to| body[body[to].terminator()].op != Op::Throw);
        // To leave a loop takes nothing from its next round.
        let rivals = taken.clone().filter(|to| depths[to.index()] >= depths[block.index()]).count().max(1);
        // Most branches lean one way, and we cannot tell which, so each side gets more than its part.
        taken.filter(|&&to| to > block).for_each(|to| shares[to.index()] += share / (rivals as f32).sqrt());
    }
    let weight = |(share, depth): (f32, u8)| (0..depth).fold(share, |weight, _| weight * TRIPS);
    shares.into_iter().zip(depths).map(weight).collect()
}

/// By method; `None` for one that nothing calls any more. A virtual call warms every method of its name and proto,
/// since the platform's types hide which it runs.
pub fn method_heats(facts: Facts, bodies: &Bodies) -> Vec<Option<f32>> {
    let (program, count) = (facts.program, facts.program.methods.len());
    let signature = |method: MethodId| (program[method].name, program[method].proto);
    let mut overrides = IndexMap::<_, Vec<MethodId>, FxBuildHasher>::default();
    for body in bodies.iter().filter(|body| program[body.method].access.is_virtual()) {
        overrides.entry(signature(body.method)).or_default().push(body.method);
    }
    // The nodes are the methods, and then the groups of overrides.
    let calls_of = |body: &Body| {
        let mut calls = Vec::new();
        for (block, weight) in body.blocks.iter().zip(block_weights(body)) {
            for &call in &block.insts {
                let Op::Invoke(_, method) = body[call].op else { continue };
                let node = match facts.callees_in(body, call) {
                    Callees::One(target) => Some(target.index()),
                    _ => overrides.get_index_of(&signature(method.def)).map(|group| count + group),
                };
                calls.extend(node.map(|node| (body.method, node as u32, weight)));
            }
        }
        calls
    };
    let calls: Vec<(MethodId, u32, f32)> = bodies.par_iter().flat_map_iter(calls_of).collect();
    let mut is_called = vec![false; count + overrides.len()];
    calls.iter().for_each(|call| is_called[call.1 as usize] = true);
    let is_initialiser = |method: MethodId| program[method].name == program.known.clinit;
    let is_live = |method: MethodId| {
        is_called[method.index()]
            || is_initialiser(method)
            || facts.pins.method(method).intersects(Pin::LIVE | Pin::CALLED)
            || overrides.get_index_of(&signature(method)).is_some_and(|group| is_called[count + group])
    };
    let base = |index: usize| match MethodId::new(index) {
        method if is_initialiser(method) || !is_live(method) => 0.0,
        method if program.profile.is_hot(method) => PROFILED,
        _ => 1.0,
    };
    let bases: Vec<f32> = (0..count).map(base).collect();
    let mut heats = bases.clone();
    for _ in 0..ROUNDS {
        let mut sums = vec![0.0f32; count + overrides.len()];
        calls.iter().for_each(|&(caller, node, weight)| sums[node as usize] += heats[caller.index()] * weight);
        for (group, methods) in overrides.values().enumerate() {
            let share = sums[count + group] / (methods.len() as f32).sqrt();
            methods.iter().for_each(|method| sums[method.index()] += share);
        }
        // The power of 3/4 keeps recursion from running away.
        let damped = |sum: f32| sum.sqrt() * sum.sqrt().sqrt();
        heats.iter_mut().enumerate().for_each(|(index, heat)| *heat = damped(sums[index]).max(bases[index]));
    }
    heats.into_iter().enumerate().map(|(index, heat)| is_live(MethodId::new(index)).then_some(heat)).collect()
}
