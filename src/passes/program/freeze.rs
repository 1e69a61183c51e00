//! Marks the bodies that no pass may rewrite, and pins what they name so that they stay valid.
//!
//! These are the bodies of classes that the user skips, of code that is not the app's own, of methods whose lines
//! are offsets that an earlier mapping explains, and of methods with a reference that fails to link. Passes can then
//! take every other reference to be legal, and a class to be usable once its own code runs.
//!
//! So is code that watches memory. If it asks for a garbage collection, it counts on objects being out of its
//! registers by then. If it catches `OutOfMemoryError`, an allocation may be all that ends its loop.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::analysis::pins::Pin;
use crate::ir::{Bodies, Body, Call, Op};
use crate::passes::App;
use crate::program::{Item, MethodId, Origin, Program, TypeId};

const FIXED: Pin = Pin::SHAPE.union(Pin::IDENTITY);

pub fn freeze(app: &mut App) {
    let App { program, bodies, pins, skipped, has_mapping, .. } = app;
    let (outliving, collecting) = (outlive_failure(program, bodies), collectors(program, bodies));
    let is_broken = |body: &&Body| {
        outliving.contains(&program[body.method].owner)
            || !body.insts.iter().all(|inst| links(program, body.method, inst.op))
    };
    let broken: FxHashSet<MethodId> = bodies.par_iter().filter(is_broken).map(|body| body.method).collect();
    // Analyses would take its instructions to succeed.
    broken.iter().for_each(|&method| pins.add(method, Pin::OPAQUE));
    let out_of_memory = program.names.find_type(b"Ljava/lang/OutOfMemoryError;");
    let must_stay = |body: &&mut Body| {
        let method = &program[body.method];
        method.origin != Origin::App
            || broken.contains(&body.method)
            || collecting.contains(&body.method)
            || body.caught_types().any(|ty| Some(ty) == out_of_memory)
            || pins.method(body.method).contains(Pin::PROBED)
            || skipped.contains(&method.owner)
            || !*has_mapping && program.has_mapped_offsets(body.method, body.lines)
            || program.names.descriptor(method.owner).starts_with(b"Lj$/")
    };
    bodies.par_iter_mut().filter(must_stay).for_each(|body| body.is_frozen = true);
    let frozen: Vec<MethodId> = bodies.iter().filter(|body| body.is_frozen).map(|body| body.method).collect();
    for method in frozen {
        let mut types: Vec<TypeId> =
            program.argument_types(method).chain([program[method].owner, program.proto_of(method).returns]).collect();
        pins.add(method, FIXED);
        bodies.for_each_item(program, method, &mut |item| match item {
            Item::Type(ty) => types.push(ty),
            Item::Field(field) => {
                pins.add(field.def, FIXED | Pin::READ);
                types.extend([field.owner, program[field.def].owner, program[field.def].ty]);
            }
            Item::Method(callee) => {
                pins.add(callee.def, FIXED);
                types.extend(program.argument_types(callee.def).chain([
                    callee.owner,
                    program[callee.def].owner,
                    program.proto_of(callee.def).returns,
                ]));
            }
            _ => {}
        });
        types.into_iter().for_each(|ty| pins.add(program.names.base_type(ty), FIXED));
    }
}

/// The classes whose instances can be left behind by an initialiser that goes on to throw.
fn outlive_failure(program: &Program, bodies: &Bodies) -> FxHashSet<TypeId> {
    let leaks_and_throws = |&class: &TypeId| {
        program.class_initializer(class).and_then(|method| bodies.get(method)).is_some_and(|body| {
            let makes_own = |op| matches!(op, Op::New(ty) if program.is_subtype(ty, class));
            let first_made = body.iter().position(|(_, inst)| makes_own(inst.op));
            first_made.is_some_and(|first| body.iter().skip(first).any(|(_, inst)| inst.op == Op::Throw))
        })
    };
    program.app_classes.iter().copied().filter(leaks_and_throws).flat_map(|class| program.subtypes(class)).collect()
}

/// The methods that ask for a collection, and their callers.
fn collectors(program: &Program, bodies: &Bodies) -> FxHashSet<MethodId> {
    let names = [("gc", "()V"), ("runFinalization", "()V")];
    let find = |owner| names.into_iter().filter_map(move |(name, proto)| program.find_method(owner, name, proto));
    let mut found: FxHashSet<MethodId> =
        ["Ljava/lang/System;", "Ljava/lang/Runtime;"].into_iter().flat_map(find).collect();
    for _ in 0..2 {
        let calls = |body: &&Body| body.callees().any(|callee| found.contains(&callee));
        let callers: Vec<MethodId> = bodies.par_iter().filter(calls).map(|body| body.method).collect();
        found.extend(callers);
    }
    found
}

/// Whether the operation is free of the errors that only a stale or hand-made class file has. What is missing
/// altogether is left to the passes, which know that it throws.
pub fn links(program: &Program, method: MethodId, op: Op) -> bool {
    let from = program[method].owner;
    let sees = |ty: TypeId| program.class(program.names.base_type(ty)).is_none() || program.can_access_type(from, ty);
    match (op, op.item()) {
        (Op::New(ty), _) => {
            sees(ty)
                && program.class(ty).is_none_or(|class| !class.access.is_abstract() && !class.access.is_interface())
        }
        (_, Some(Item::Type(ty))) => sees(ty),
        (_, Some(Item::Field(field))) if program[field.def].origin != Origin::Missing => {
            let (def, is_store) = (&program[field.def], matches!(op, Op::Put(_) | Op::PutStatic(_)));
            def.access.is_static() != op.dereferences()
                && program.can_access_field(from, field)
                && !(is_store && def.access.is_final() && def.owner != from)
        }
        (Op::Invoke(call, callee), _) if program[callee.def].origin != Origin::Missing => {
            let (access, is_interface) = (program[callee.def].access, program.is_interface(callee.owner));
            let matches_kind = match call {
                Call::Static => access.is_static(),
                Call::Direct => !access.is_static() && !access.is_virtual(),
                Call::Super => {
                    let is_unseen = !program.is_complete(from);
                    access.is_virtual()
                        && program.is_subtype(from, callee.owner)
                        && (is_unseen || program.super_target(from, callee).is_some())
                }
                Call::Virtual | Call::Interface => access.is_virtual() && is_interface == (call == Call::Interface),
            };
            matches_kind && program.can_access_method(from, callee)
        }
        _ => true,
    }
}
