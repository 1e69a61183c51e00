//! Removes overrides that add nothing to the method that they override.
//!
//! ```text
//! class Cart extends Base { bridge int size() { return super.size(); } }    =>    class Cart extends Base { }
//! ```
//!
//! Compilers write these to make an inherited method public, and programmers declare abstract methods again.
//! Sound because every call then finds the inherited method, which is public and on every device. It declines for
//! methods that reflection can see. A stack trace loses the bridge's frame, which stood for no line of the source.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::analysis::pins::{Node, Pin};
use crate::ir::{Body, Call, Op};
use crate::passes::App;
use crate::program::{Access, MethodId, MethodRef, Origin};

pub fn run(app: &mut App) -> Result<usize> {
    app.lift_and_freeze()?;
    let methods: Vec<MethodId> = app.program.app_methods().collect();
    let mut heirs: Vec<_> = methods.par_iter().filter_map(|&method| Some((method, inherited(app, method)?))).collect();
    heirs.retain(|&(method, _)| app.driver.allows(|| format!("remove the bridge {}", app.program.method_name(method))));
    let heirs: FxHashMap<MethodId, MethodId> = heirs.into_iter().collect();
    let last_heir = |method| std::iter::successors(Some(method), |it| heirs.get(it).copied()).last().unwrap_or(method);
    for &method in heirs.keys() {
        // Unseen code that called the bridge now calls what it inherits.
        app.pins.add(last_heir(method), app.pins.method(method));
        app.program.remove_method(method);
        app.bodies.take(method);
    }
    if !heirs.is_empty() {
        app.forget();
        app.bodies.par_iter_mut().for_each(|body| {
            for inst in &mut body.insts {
                while let Op::Invoke(_, callee) = &mut inst.op
                    && let Some(&heir) = heirs.get(&callee.def)
                {
                    (callee.def, body.edited) = (heir, true);
                }
            }
        });
    }
    Ok(heirs.len())
}

/// The method that can stand for this one.
fn inherited(app: &App, method: MethodId) -> Option<MethodId> {
    let (program, def) = (&app.program, &app.program[method]);
    let is_idle = def.access.is_abstract()
        || def.access.intersects(Access::BRIDGE | Access::SYNTHETIC)
            && app.bodies.get(method).is_some_and(only_calls_super);
    if !is_idle
        || def.origin != Origin::App
        || !def.access.is_virtual()
        || program.is_interface(def.owner)
        || app.pins.class(def.owner).contains(Pin::FROZEN)
        || app.pins.method(method).intersects(Pin::LIVE | Pin::OPAQUE | Pin::OVERRIDDEN)
        || app.pins.method(method).contains(Pin::SHAPE) && !app.pins.method(method).contains(Pin::CALLED)
        || app.assumptions.methods.contains_key(&method)
        || Node::from(method).annotations(program).next().is_some()
    {
        return None;
    }
    let owner = program[def.owner].superclass?;
    let found = program.resolve_method(owner, def.name, def.proto)?;
    let is_called = |body: &Body| {
        body.insts
            .iter()
            .any(|inst| matches!(inst.op, Op::Invoke(_, it) if program.super_target(def.owner, it) == Some(found)))
    };
    let is_same =
        program[found].access.is_abstract() == def.access.is_abstract() && app.bodies.get(method).is_none_or(is_called);
    let is_reachable =
        program[found].access.is_public() && program.method_always_links(MethodRef { owner, def: found });
    (is_same && is_reachable && program[found].access.is_virtual() && !program.is_interface(program[found].owner))
        .then_some(found)
}

fn only_calls_super(body: &Body) -> bool {
    let mut work = body.iter().filter(|(_, inst)| !matches!(inst.op, Op::Param(_)));
    let (Some((value, call)), Some((_, end)), None) = (work.next(), work.next(), work.next()) else { return false };
    !body.is_frozen
        && matches!(call.op, Op::Invoke(Call::Super, _))
        && (0..).zip(&call.args).all(|(n, &arg)| body[arg].op == Op::Param(n))
        && end.op == Op::Return
        && end.args.iter().all(|&result| result == value)
}
