//! Inlining, decided by encoded bytes.
//!
//! ```text
//! v1 = invoke.virtual Point.getX(v0)    =>    v1 = get v0, Point.x
//! ```
//!
//! A call is inlined if the body is no larger than the call, or if inlining all calls of a method costs less than
//! keeping it. Callees are done before their callers, in waves. Sound because the callee's null check and class
//! initialisation stay, its instructions come under the handlers of the call, and it moves only to code that may
//! name all that it does. [`Callee`] and [`Caller::site`] list what it declines.

pub mod callee;
mod graph;
pub mod splice;
pub mod trial;

use rayon::prelude::*;

use crate::Result;
use crate::analysis::facts::Facts;
use crate::ir::{Bodies, Body, Slot};
use crate::passes::App;
use crate::program::MethodId;
use callee::{Callee, Caller, Rules};
use graph::Graph;

/// What a method costs beside its instructions, in code units: its header, id, entry in its class, name and padding.
const METHOD_OVERHEAD: u32 = 18;

pub fn run(app: &mut App) -> Result<usize> {
    inline(app, false)
}

/// Also inlines constructors into the code that allocates. Analyses learn less from the result, so this comes last.
pub fn run_with_constructors(app: &mut App) -> Result<usize> {
    let inlined = inline(app, true);
    app.outdate();
    inlined
}

fn inline(app: &mut App, skips_constructors: bool) -> Result<usize> {
    app.analyse(false)?;
    let mut bodies = std::mem::take(&mut app.bodies);
    let (facts, driver) = (app.facts(), &app.driver);
    let (graph, rules) = (Graph::new(facts, &bodies), Rules::new(app, &bodies, skips_constructors));
    let mut callees: Vec<Option<Callee>> = facts.program.methods.iter().map(|_| None).collect();
    let mut inlined = 0;
    for wave in graph.waves() {
        let take = |&method: &MethodId| if let Slot::Lifted(body) = bodies.take(method) { Some(body) } else { None };
        let work: Vec<Box<Body>> = wave.iter().filter_map(take).collect();
        let rewrite = |mut body: Box<Body>| {
            let count = if body.is_frozen { 0 } else { inline_into(app, &rules, &graph, &bodies, &callees, &mut body) };
            if count > 0 {
                driver.finish_edit("inline", &mut body, facts.program);
            }
            if body.is_dirty {
                driver.optimise(&mut body, facts);
            }
            (graph.is_called(body.method).then(|| Callee::new(facts, &rules, &body)).flatten(), count, body)
        };
        for (callee, count, body) in work.into_par_iter().map(rewrite).collect::<Vec<_>>() {
            (callees[body.method.index()], inlined) = (callee, inlined + count);
            bodies.insert(body);
        }
    }
    app.bodies = bodies;
    Ok(inlined)
}

fn inline_into(
    app: &App,
    rules: &Rules,
    graph: &Graph,
    bodies: &Bodies,
    callees: &[Option<Callee>],
    body: &mut Body,
) -> usize {
    let facts: Facts = app.facts();
    let saving = |callee: &Callee, target: MethodId| {
        graph.calls_if_removable(target).map_or(0, |calls| (callee.units + METHOD_OVERHEAD) / calls) as i32
    };
    let calls: Vec<_> = graph::bound_calls(facts, body)
        .filter_map(|(call, target)| Some((call, callees[target.index()].as_ref()?, bodies.get(target)?)))
        .filter(|&(call, callee, inlined)| callee.growth(body, call, true) <= saving(callee, inlined.method))
        .collect();
    if calls.is_empty() {
        return 0;
    }
    let mut caller = Caller::new(facts, body);
    let mut chosen = Vec::new();
    for (call, callee, callee_body) in calls {
        let Some(site) = caller.site(facts, rules, body, call, callee, callee_body) else { continue };
        let describe = || {
            format!(
                "inline {} into {}",
                facts.program.method_name(callee_body.method),
                facts.program.method_name(body.method)
            )
        };
        if site.growth <= saving(callee, callee_body.method)
            && caller.admit(rules, callee, &site)
            && app.driver.allows(describe)
        {
            chosen.push((site, callee_body));
        }
    }
    splice::splice_all(facts.program, rules, body, &chosen);
    chosen.len()
}
