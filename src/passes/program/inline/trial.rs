//! Inlines on trial the calls that make an object escape, and keeps the result if an allocation goes.
//!
//! ```text
//! v2 = invoke.virtual Vec.minus(v0, v1) -> Vec
//! v3 = invoke.virtual Vec.length(v2) -> double    =>    the arithmetic of both, and no Vec
//! ```
//!
//! Sound as inlining is. A trial that leaves a half-inlined constructor behind is thrown away. Results that are
//! larger than what they replace draw on a budget, loops first.

use rayon::prelude::*;

use super::callee::{Callee, Caller, Rules};
use super::graph::bound_calls;
use super::splice;
use crate::Result;
use crate::analysis::facts::Facts;
use crate::codegen::select;
use crate::ir::{Bodies, Body, Call, Op, Users, Value};
use crate::passes::App;
use crate::program::{MethodId, TypeId};

/// The largest callee that is tried, and the largest caller, in instructions.
const MAX_CALLEE: usize = 90;
const MAX_CALLER: usize = 1500;
/// How many layers of calls a trial may open.
const MAX_LAYERS: usize = 4;
/// The least budget, in code units. Larger apps get a hundredth of their code.
const LEAST_BUDGET: u32 = 2048;
/// The most code units that are worth one allocation in a loop.
const MAX_GROWTH: i64 = 80;

struct Trials<'a> {
    app: &'a App,
    bodies: &'a Bodies,
    rules: Rules,
    callees: Vec<Option<Callee>>,
    /// By method: the class of the new object that it returns.
    products: Vec<Option<TypeId>>,
}

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse(false)?;
    let (facts, bodies) = (app.facts(), &app.bodies);
    let rules = Rules::new(app, bodies, true).for_trials();
    let summarise = |index: usize| {
        let body = bodies.get(MethodId::new(index)).filter(|body| body.insts.len() <= MAX_CALLEE);
        (body.and_then(|body| Callee::new(facts, &rules, body)), body.and_then(|body| product(facts, body)))
    };
    let (callees, products) = (0..facts.program.methods.len()).into_par_iter().map(summarise).unzip();
    let trials = Trials { app, bodies, rules, callees, products };
    let heat = heat(facts, bodies);
    let candidates = bodies.par_iter().filter(|body| !body.is_frozen && body.insts.len() <= MAX_CALLER);
    let mut results: Vec<(i64, u32, Body)> =
        candidates.filter_map(|body| trials.try_body(body, heat[body.method.index()])).collect();
    results.sort_by_key(|&(growth, gain, _)| growth.max(0) * 64 / i64::from(gain));

    let mut budget = i64::from(LEAST_BUDGET.max(bodies.par_iter().map(select::estimate).sum::<u32>() / 100));
    let mut kept = 0;
    for (growth, _, body) in results {
        if growth <= budget && app.driver.allows(|| format!("inline-to-sink: {}", app.program.method_name(body.method)))
        {
            (budget, kept) = (budget - growth.max(0), kept + 1);
            app.bodies.insert(Box::new(body));
        }
    }
    Ok(kept)
}

fn is_sinkable(facts: Facts, class: TypeId) -> bool {
    facts.program.app_class(class).is_some()
        && !facts.has_finalizer(class)
        && !facts.program.is_subtype(class, facts.program.known.throwable)
}

fn product(facts: Facts, body: &Body) -> Option<TypeId> {
    let returned = body.blocks.iter().map(|block| &body[block.terminator()]).filter(|inst| inst.op == Op::Return);
    returned
        .filter_map(|inst| if let Op::New(class) = body[*inst.args.first()?].op { Some(class) } else { None })
        .find(|&class| is_sinkable(facts, class))
}

/// By method: whether it is called in a loop or by itself, directly or through a few others.
fn heat(facts: Facts, bodies: &Bodies) -> Vec<bool> {
    let mut is_hot: Vec<bool> =
        (0..facts.program.methods.len()).map(|index| facts.program.profile.is_hot(MethodId::new(index))).collect();
    for _ in 0..2 {
        let called = |body: &Body| {
            let (in_loop, homes) = (body.loop_blocks(), body.homes());
            let repeats = |&(call, target): &(Value, MethodId)| {
                is_hot[body.method.index()] || in_loop[homes[call.index()].index()] || target == body.method
            };
            bound_calls(facts, body).filter(repeats).map(|call| call.1).collect::<Vec<_>>()
        };
        let warm = bodies.par_iter().filter(|body| body.blocks.len() > 1 || is_hot[body.method.index()]);
        warm.flat_map_iter(called).collect::<Vec<_>>().into_iter().for_each(|method| is_hot[method.index()] = true);
    }
    is_hot
}

/// How many of the app's objects a body makes.
fn allocations(facts: Facts, body: &Body) -> u32 {
    body.iter().filter(|(_, inst)| matches!(inst.op, Op::New(class) if is_sinkable(facts, class))).count() as u32
}

impl Trials<'_> {
    /// The growth, the number of allocations that went, and the new body.
    fn try_body(&self, original: &Body, is_hot: bool) -> Option<(i64, u32, Body)> {
        let facts = self.app.facts();
        let (mut best, mut latest, mut made) = (None, None::<Body>, allocations(facts, original));
        for _ in 0..MAX_LAYERS {
            let body = latest.as_ref().unwrap_or(original);
            let (calls, repeats) = self.calls_in_the_way(body, is_hot);
            if calls.is_empty() {
                break;
            }
            let mut caller = Caller::new(facts, body);
            caller.is_trial = true;
            let mut sites = Vec::new();
            for (call, target) in calls {
                let (Some(callee), Some(inlined)) = (&self.callees[target.index()], self.bodies.get(target)) else {
                    continue;
                };
                sites.extend(
                    caller
                        .site(facts, &self.rules, body, call, callee, inlined)
                        .filter(|site| caller.admit(&self.rules, callee, site))
                        .map(|site| (site, inlined)),
                );
            }
            if sites.is_empty() {
                break;
            }
            made += sites.iter().map(|site| allocations(facts, site.1)).sum::<u32>();
            let mut body = body.clone();
            splice::splice_all(facts.program, &self.rules, &mut body, &sites);
            self.app.driver.optimise_on_trial(&mut body, facts);
            let (gain, growth) = (
                made.saturating_sub(allocations(facts, &body)),
                i64::from(select::estimate(&body)) - i64::from(select::estimate(original)),
            );
            let is_better = gain > best.as_ref().map_or(0, |best: &(i64, u32, Body)| best.1) && is_whole(facts, &body);
            if is_better && growth <= if repeats { MAX_GROWTH * i64::from(gain) } else { 0 } {
                best = Some((growth, gain, body.clone()));
            }
            latest = Some(body);
        }
        best
    }

    /// The calls that make or receive an object which nothing else lets escape, and whether such an object is made often.
    fn calls_in_the_way(&self, body: &Body, is_hot: bool) -> (Vec<(Value, MethodId)>, bool) {
        let facts = self.app.facts();
        let calls: Vec<(Value, MethodId)> =
            bound_calls(facts, body).filter(|call| self.callees[call.1.index()].is_some()).collect();
        let target = |call: Value| calls.binary_search_by_key(&call, |call| call.0).ok().map(|index| calls[index]);
        let is_source = |value: Value| match body[value].op {
            Op::New(class) => is_sinkable(facts, class),
            _ => target(value).is_some_and(|call| self.products[call.1.index()].is_some()),
        };
        let sources: Vec<Value> =
            body.iter().map(|(value, _)| value).filter(|&value| !calls.is_empty() && is_source(value)).collect();
        if sources.is_empty() {
            return (Vec::new(), false);
        }
        let (users, homes, in_loop) = (Users::new(body), body.homes(), body.loop_blocks());
        let (mut chosen, mut repeats) = (Vec::new(), false);
        'sources: for source in sources {
            let (mut aliases, mut needed, mut next) = (vec![source], Vec::from_iter(target(source)), 0);
            while let Some(&alias) = aliases.get(next) {
                next += 1;
                for &user in users.of(alias) {
                    let inst = &body[user];
                    let is_plain = |call: &(Value, MethodId)| {
                        facts.knowledge.constructors.get(call.1).is_some_and(|summary| summary.is_plain)
                    };
                    match (inst.op, target(user)) {
                        (Op::Cast(_) | Op::Phi, _) if aliases.len() < 8 => {
                            aliases.extend((!aliases.contains(&user)).then_some(user))
                        }
                        (Op::Get(_) | Op::If(_) | Op::InstanceOf(_) | Op::NullCheck, _) => {}
                        (Op::Put(_), _) if inst.args[1] != alias => {}
                        (Op::Invoke(Call::Direct, constructor), _)
                            if inst.args[0] == alias && is_plain(&(user, constructor.def)) => {}
                        (_, Some(call)) if !is_plain(&call) => needed.push(call),
                        // The object that holds it may go in turn, and a call on it may be bound once its class is known.
                        (_, Some(_)) => {}
                        (Op::Invoke(Call::Virtual | Call::Interface, _), None)
                            if inst.args[0] == alias && !matches!(body[source].op, Op::New(_)) => {}
                        _ => continue 'sources,
                    }
                }
            }
            repeats |=
                !needed.is_empty() && (is_hot || aliases.iter().any(|alias| in_loop[homes[alias.index()].index()]));
            chosen.append(&mut needed);
        }
        chosen.sort_unstable();
        chosen.dedup();
        (chosen, repeats)
    }
}

/// Whether every object is still built by a constructor of its own class, which alone stores its final fields.
fn is_whole(facts: Facts, body: &Body) -> bool {
    let (program, class) = (facts.program, facts.program[body.method].owner);
    body.iter().all(|(_, inst)| match (inst.op, inst.args.first().map(|&object| body[object].op)) {
        (Op::Invoke(Call::Direct, constructor), Some(Op::New(made))) => {
            !program.is_constructor(constructor.def) || program[constructor.def].owner == made
        }
        (Op::Put(field), object) if program[field.def].access.is_final() => {
            program[field.def].owner == class && object == Some(Op::Param(0))
        }
        _ => true,
    })
}
