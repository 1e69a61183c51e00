//! Moves runs of instructions that recur into methods of their own.
//!
//! ```text
//! v2 = new StringBuilder
//! StringBuilder.<init>(v2, v0)
//! StringBuilder.append(v2, v1)       =>    v3 = invoke.static Outline.m0(v0, v1)
//! v3 = StringBuilder.toString(v2)
//! ```
//!
//! Sound because a run is straight, has no handlers, names only what is public and on every device, and leaves at
//! most one value behind. Without a mapping to hide the new frame, only runs that cannot throw move. It declines in
//! loops, in hot methods, for calls of methods that look for their caller, and where the call would take longer than a
//! run does, unless that run ends in a throw.

mod builders;
mod repeats;
mod runs;
mod shape;

use std::collections::BinaryHeap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::analysis::frames::counted_frames;
use crate::ir::{Body, Call, Kind, Op, PosId, Position, Value};
use crate::passes::App;
use crate::program::{Access, Method, MethodId, Origin, Program, Proto, TypeId};
use repeats::Repeat;
use runs::Runs;
use shape::Shape;

/// More would need longer names.
const METHODS_IN_A_CLASS: usize = 52;

/// A run to replace.
struct Replacement {
    outline: MethodId,
    /// In order, with the strings that move with them.
    values: Vec<Value>,
    inputs: Vec<Value>,
    result: Option<Value>,
}

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse_roughly()?;
    let program = &app.program;
    // One class cannot serve several modules, nor Dalvik before it has loaded the other files.
    if program.app_classes.iter().any(|&ty| program.needs_first_file(ty)) {
        return Ok(0);
    }
    let counted = counted_frames(program, &app.bodies);
    let takes_part = |program: &Program, method: MethodId| {
        program[program[method].owner].module == 0 && !program.profile.is_hot(method) && !counted.contains(&method)
    };
    app.rewrite_bodies(|body, facts, driver| {
        if takes_part(facts.program, body.method) && !driver.is_bisecting() && builders::gather(facts, body) {
            driver.finish_edit("outline", body, facts.program);
        }
        0
    });
    let (facts, has_mapping) = (app.facts(), app.has_mapping);
    let bodies = app.bodies.par_iter().filter(|body| !body.is_frozen && takes_part(facts.program, body.method));
    let all: Vec<Runs> = bodies.filter_map(|body| Runs::new(facts, body, has_mapping, &counted)).collect();
    let mut chosen = choose(facts.program, &all, repeats::find(facts.program, &all));
    chosen.retain(|(_, repeat)| {
        let method = all[repeat.sites[0].body as usize].body.method;
        app.driver.allows(|| format!("outline from {}", facts.program.method_name(method)))
    });
    let drafts: Vec<(Proto, Body, Vec<_>)> = (chosen.iter().enumerate())
        .map(|(n, (shape, repeat))| {
            let outline = MethodId::new(app.program.methods.len() + n);
            let sites = repeat.sites.iter().map(|site| shape.replacement(&all, repeat, site, outline));
            (shape.proto.clone(), shape.body(&all, repeat, outline), sites.collect())
        })
        .collect();

    let (mut replacements, mut class) = (FxHashMap::<MethodId, Vec<Replacement>>::default(), TypeId::default());
    let count = drafts.len();
    for (n, (proto, body, sites)) in drafts.into_iter().enumerate() {
        let program = &mut app.program;
        if n % METHODS_IN_A_CLASS == 0 {
            class = program.add_helper_class("Outline");
        }
        let name = program.names.intern(format!("m{}", n % METHODS_IN_A_CLASS).as_bytes());
        let (proto, access) = (program.names.intern_proto(proto), Access::PUBLIC | Access::STATIC);
        program.add_method(Method::new(class, name, proto, Origin::App, access));
        app.bodies.insert(Box::new(body));
        sites.into_iter().for_each(|(method, site)| replacements.entry(method).or_default().push(site));
    }
    app.program.reindex();
    app.forget();
    let (program, driver) = (&app.program, &app.driver);
    app.bodies.par_iter_mut().for_each(|body| {
        if let Some(sites) = replacements.get(&body.method) {
            sites.iter().for_each(|site| replace(program, body, site, has_mapping));
            driver.finish_edit("outline", body, program);
        }
    });
    Ok(count)
}

/// Takes the repeats that save most first, each without the sites that an earlier one has taken.
fn choose(program: &Program, all: &[Runs], mut repeats: Vec<Repeat>) -> Vec<(Shape, Repeat)> {
    let mut is_taken: Vec<Vec<bool>> = all.iter().map(|runs| vec![false; runs.steps.len()]).collect();
    let mut queue: BinaryHeap<(i64, usize)> = repeats.iter().map(Repeat::saving).zip(0..).collect();
    let mut chosen = Vec::new();
    while let Some((promised, index)) = queue.pop() {
        let (repeat, mut free_from) = (&mut repeats[index], (0, 0));
        let length = repeat.length;
        repeat.sites.retain(|site| {
            let taken = &is_taken[site.body as usize][site.start as usize..][..length as usize];
            let is_free = (site.body, site.start) >= free_from && !taken.contains(&true);
            free_from = if is_free { (site.body, site.start + length) } else { free_from };
            is_free
        });
        let saving = repeat.saving();
        if saving < promised {
            queue.extend((saving > 0).then_some((saving, index)));
        } else if let Some(shape) = Shape::new(program, all, repeat) {
            for site in &repeat.sites {
                is_taken[site.body as usize][site.start as usize..][..length as usize].fill(true);
            }
            chosen.push((shape, std::mem::take(repeat)));
        }
    }
    chosen
}

/// The call takes the place of the run's last instruction.
fn replace(program: &Program, body: &mut Body, site: &Replacement, has_mapping: bool) {
    let (&last, others) = site.values.split_last().expect("a run is not empty");
    let throwing = site.values.iter().filter(|&&value| body[value].op.can_be_guarded());
    let positions: Vec<Position> = throwing.map(|&value| body[body[value].pos]).collect();
    // The mapping finds where the outline's `n`th line was at the `n`th position from `caller` on.
    if has_mapping && !positions.is_empty() {
        let (line, first) = (positions.len() as u32, PosId::new(body.positions.len()));
        body.positions.extend(positions);
        body.positions.push(Position { line, method: site.outline, caller: Some(first) });
        body[last].pos = PosId::new(body.positions.len() - 1);
    }
    others.iter().for_each(|&value| body.remove(value));
    body.rewrite(last, Op::Invoke(Call::Static, program.method_ref(site.outline)), &site.inputs);
    body[last].kind = Kind::of(program, program.proto_of(site.outline).returns);
    site.result.filter(|&result| result != last).into_iter().for_each(|result| body.replace(result, last));
}
