//! Merges sibling classes into one, which tells them apart by a number.
//!
//! ```text
//! class A implements Runnable { run() { a } }          class A implements Runnable {
//! class B implements Runnable { run() { b } }    =>        int id;  run() { switch (id) { case 0: a; default: b } }
//!                                                      }
//! ```
//!
//! Sound because nothing can tell the classes apart: no cast, type test, handler, array or `Class` object names them,
//! and they have the same superclass and the same interfaces as far as any test can see. Classes that have only
//! static members are gathered in the same way. It declines for classes with subclasses or finalizers, and for
//! initialisers that could be noticed or that need another class's.

mod constructors;
mod dispatch;
mod groups;
mod slots;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::survey::Survey;
use crate::Result;
use crate::analysis::pins::Pin;
use crate::ir::{Call, Op};
use crate::passes::App;
use crate::passes::program::rewiring::{Redirect, Rewiring};
use crate::program::{Access, FieldId, Method, MethodId, MethodRef, Origin, Program, TypeId};
use dispatch::{Case, Selector};

/// A longer body stays a method of its own: its registers would make every other case longer.
const MAX_SPLICED_INSTRUCTIONS: usize = 80;

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse(false)?;
    let survey = Survey::new(app, &app.facts().knowledge.targets);
    let mut groups = groups::find(app, &survey);
    groups.retain(|group| app.driver.allows(|| format!("merge siblings into {}", app.program.type_name(group[0]))));
    if groups.is_empty() {
        return Ok(0);
    }
    let casts = slots::count_casts(app, &groups);
    let quiet = constructors::that_cannot_throw(app, &groups);
    let mut rewiring = Rewiring::new(&app.program, &survey.families);
    // Look-ups must be done before anything moves.
    let virtuals: Vec<_> = groups.iter().map(|group| virtual_methods(app, &survey, group)).collect();
    let mut widened = FxHashMap::default();
    for (group, virtuals) in groups.iter().zip(virtuals) {
        let members: Vec<Vec<MethodId>> =
            group.iter().map(|&ty| std::mem::take(&mut app.program[ty].methods)).collect();
        let needs_id = virtuals.iter().any(Virtual::needs_dispatch);
        let id = slots::share(&mut app.program, &mut rewiring, group, needs_id, &casts, &mut widened);
        merge_headers(&mut app.program, &mut rewiring, group);
        constructors::merge(app, &mut rewiring, group[0], &members, id, &quiet);
        merge_initialisers(app, &mut rewiring, group[0], &members);
        virtuals.into_iter().for_each(|it| merge_virtual(app, &mut rewiring, group[0], it, id));
        let program = &mut app.program;
        let is_plain = |access: Access| !access.is_virtual() && !access.contains(Access::CONSTRUCTOR);
        let moved: Vec<MethodId> = program[group[0]].methods.clone();
        for &method in members.iter().flatten().filter(|method| !moved.contains(method)) {
            if is_plain(program[method].access) && !rewiring.methods.contains_key(&method) {
                rewiring.move_method(program, method, group[0]);
            }
        }
    }
    slots::cast_reads(app, &widened);
    rewiring.apply(app, "merge-horizontally");
    Ok(groups.iter().map(|group| group.len() - 1).sum())
}

/// The methods of one signature.
struct Virtual {
    /// Each with the number of its class.
    methods: Vec<(i32, MethodId)>,
    /// What the other classes inherit.
    inherited: Option<MethodRef>,
}

impl Virtual {
    fn needs_dispatch(&self) -> bool {
        self.methods.len() > 1 || self.inherited.is_some()
    }
}

fn virtual_methods(app: &App, survey: &Survey, group: &[TypeId]) -> Vec<Virtual> {
    let program = &app.program;
    let mut by_signature = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
    for (number, &ty) in (0..).zip(group) {
        for &method in program[ty].methods.iter().filter(|&&method| program[method].access.is_virtual()) {
            let is_alone = survey.family(method).len() == 1 && !app.pins.method(method).contains(Pin::NAME);
            let key = (program[method].name, program[method].proto, is_alone.then_some(method));
            by_signature.entry(key).or_default().push((number, method));
        }
    }
    let complete = |methods: Vec<(i32, MethodId)>| {
        let inherited = groups::inherited(program, methods[0].1).filter(|_| methods.len() < group.len());
        Virtual { methods, inherited }
    };
    by_signature.into_values().map(complete).collect()
}

fn merge_headers(program: &mut Program, rewiring: &mut Rewiring, group: &[TypeId]) {
    for &ty in &group[1..] {
        rewiring.types.insert(ty, group[0]);
        let (interfaces, access) = (std::mem::take(&mut program[ty].interfaces), program[ty].access);
        let target = &mut program[group[0]];
        target.access |= access & Access::PUBLIC;
        for interface in interfaces {
            if !target.interfaces.contains(&interface) {
                target.interfaces.push(interface);
            }
        }
    }
}

fn merge_initialisers(app: &mut App, rewiring: &mut Rewiring, target: TypeId, members: &[Vec<MethodId>]) {
    let program = &mut app.program;
    let all = members.iter().flatten().copied();
    let initialisers: Vec<MethodId> = all.filter(|&method| program[method].name == program.known.clinit).collect();
    match initialisers[..] {
        [] => {}
        [only] => rewiring.move_method(program, only, target),
        [first, ..] => {
            let method = add_like(program, first, target);
            let body = dispatch::sequence(&app.program, &app.bodies, method, &initialisers, app.has_mapping);
            app.bodies.insert(Box::new(body));
            initialisers.into_iter().for_each(|old| drop(app.bodies.take(old)));
        }
    }
}

fn merge_virtual(app: &mut App, rewiring: &mut Rewiring, target: TypeId, merged: Virtual, id: Option<FieldId>) {
    let (program, first) = (&mut app.program, merged.methods[0].1);
    let Some(id) = id.filter(|_| merged.needs_dispatch()) else { return rewiring.move_method(program, first, target) };
    let method = add_like(program, first, target);
    let arguments: Vec<u32> = (0..program.argument_types(method).count() as u32).collect();
    let mut cases = Vec::new();
    for &(number, old) in &merged.methods {
        if program[old].access.is_public() {
            program[method].access = program[method].access.made_public();
        }
        app.pins.add(method, app.pins.method(old));
        rewiring.relate(method, old);
        rewiring.methods.insert(old, Redirect { to: method, arguments: None });
        let body = app.bodies.get(old).expect("a class with instances has no abstract method");
        let is_spliced = body.insts.len() <= MAX_SPLICED_INSTRUCTIONS
            && !body.insts.iter().any(|inst| matches!(inst.op, Op::MonitorEnter));
        let call = Op::Invoke(Call::Direct, program.method_ref(old));
        cases.push(Case { keys: vec![number], call, arguments: arguments.clone(), is_spliced, is_anonymous: false });
    }
    cases.extend(merged.inherited.map(|inherited| {
        let call = Op::Invoke(Call::Super, inherited);
        Case { keys: Vec::new(), call, arguments, is_spliced: false, is_anonymous: false }
    }));
    let body = dispatch::switch(program, &app.bodies, method, Selector::Field(id), &cases, app.has_mapping);
    app.bodies.insert(Box::new(body));
    for (&(_, old), case) in merged.methods.iter().zip(&cases) {
        if case.is_spliced {
            app.bodies.take(old);
        } else {
            program[old].access = (program[old].access - Access::VISIBILITY) | Access::PRIVATE;
            app.pins.clear(old);
            rewiring.move_method(program, old, target);
        }
    }
}

/// A new method of `owner` with the name, signature and kind of `like`.
fn add_like(program: &mut Program, like: MethodId, owner: TypeId) -> MethodId {
    let Method { name, proto, access, .. } = program[like];
    let access = access & (Access::VISIBILITY | Access::STATIC | Access::CONSTRUCTOR);
    program.add_method(Method::new(owner, name, proto, Origin::App, access))
}
