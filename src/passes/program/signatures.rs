//! Removes parameters that a method never uses and results that no caller uses, and frees methods of their receiver.
//!
//! ```text
//! fn Cart.total(v0, v1: int, v2: int) -> int    =>    fn Cart.total(v0: int)
//! ```
//!
//! Constant parameters are unused once `member-values` has run. Sound because every call is rewritten at one
//! barrier, and a call that loses its receiver keeps the null check. A private method becomes public and final, so
//! that its callers can be inlined elsewhere. Methods that override each other change together. It declines for
//! methods that are pinned or annotated, or whose new signature is taken or could be one of the platform's.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::freedom::{is_free, is_free_family, may_meet_platform};
use crate::Result;
use crate::analysis::facts::Facts;
use crate::analysis::families::{Family, method_families};
use crate::analysis::non_null::NonNull;
use crate::ir::{Body, Call, Inst, Kind, Op, Value};
use crate::passes::App;
use crate::program::{Access, MethodId, Program, Proto, ProtoId, TypeId};

/// A class with more subtypes than this is not searched for a clash.
const MAX_SUBTYPES: usize = 200;

struct Change {
    /// Which arguments stay, the receiver among them.
    kept: Vec<bool>,
    drops_result: bool,
    proto: ProtoId,
    access: Access,
}

type Changes = FxHashMap<MethodId, Change>;

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse_roughly()?;
    let (has_used_result, families) = rayon::join(|| used_results(app), || method_families(&app.program));
    let mut changes = change_lone_methods(app, &families, &has_used_result);
    change_families(app, &families, &has_used_result, &mut changes);
    let checks = |body: &Body| (body.method, receivers_to_check(app.facts(), body, &changes));
    let checks: FxHashMap<MethodId, FxHashSet<Value>> =
        app.bodies.par_iter().map(checks).filter(|entry| !entry.1.is_empty()).collect();
    for (&method, change) in &changes {
        (app.program[method].proto, app.program[method].access) = (change.proto, change.access);
    }
    app.program.reindex();
    app.forget();
    let (program, driver) = (&app.program, &app.driver);
    app.bodies.par_iter_mut().for_each(|body| {
        if rewrite(program, body, &changes, checks.get(&body.method)) {
            driver.finish_edit("signatures", body, program);
        }
    });
    Ok(changes.len())
}

/// By method: whether any call uses its result.
fn used_results(app: &App) -> Vec<bool> {
    let in_body = |body: &Body| {
        let uses = body.use_counts();
        let used = body.iter().filter(|(value, _)| uses[value.index()] > 0);
        used.filter_map(|(_, inst)| inst.op.callee()).collect::<Vec<_>>()
    };
    let mut is_used = vec![false; app.program.methods.len()];
    let used: Vec<MethodId> = app.bodies.par_iter().flat_map_iter(in_body).collect();
    used.into_iter().for_each(|method| is_used[method.index()] = true);
    is_used
}

/// The methods that override nothing, and that nothing overrides.
fn change_lone_methods(app: &mut App, families: &[Family<MethodId>], has_used_result: &[bool]) -> Changes {
    let mut has_kin = vec![false; app.program.methods.len()];
    let related = families.iter().filter(|family| family.members.len() > 1).flat_map(|family| &family.members);
    related.for_each(|method| has_kin[method.index()] = true);
    let facts = app.facts();
    let wish = |body: &Body| {
        let is_alone = !has_kin[body.method.index()] || !facts.program[body.method].access.is_virtual();
        (is_alone && is_free(app, body.method))
            .then(|| wish(facts, body, has_kin[body.method.index()], has_used_result[body.method.index()]))?
            .filter(|(method, proto, change)| !change.access.is_virtual() || !may_meet_platform(app, &[*method], proto))
    };
    let wishes: Vec<(MethodId, Proto, Change)> = app.bodies.par_iter().filter_map(wish).collect();
    let (mut changes, mut claimed) = (Changes::default(), FxHashSet::default());
    for (method, proto, change) in wishes {
        let proto = app.program.names.intern_proto(proto);
        let (program, def) = (&app.program, &app.program[method]);
        // Related classes have the same class at the top of their line, just below the platform's.
        let line = program.shallow_superclasses(def.owner).take_while(|&ty| program.app_class(ty).is_some()).last();
        let claim = (def.name, proto, line.filter(|_| !program.is_constructor(method)).unwrap_or(def.owner));
        if (proto == def.proto || !is_taken(program, method, proto))
            && claimed.insert(claim)
            && app.driver.allows(|| format!("signatures: {}", program.method_name(method)))
        {
            changes.insert(method, Change { proto, ..change });
        }
    }
    changes
}

fn change_families(app: &mut App, families: &[Family<MethodId>], has_used_result: &[bool], changes: &mut Changes) {
    let kin = families.par_iter().map(|family| &family.members[..]);
    let kin = kin.filter(|members| members.len() > 1 || app.program.is_interface(app.program[members[0]].owner));
    let wishes: Vec<_> =
        kin.filter_map(|members| Some((members, family_wish(app, members, has_used_result)?))).collect();
    // Families reach far, so a new signature must be one that no class has.
    let mut taken: FxHashSet<_> = app.program.methods.iter().map(|method| (method.name, method.proto)).collect();
    taken.extend(changes.iter().map(|(&method, change)| (app.program[method].name, change.proto)));
    for (members, (proto, kept, drops_result)) in wishes {
        let (proto, program) = (app.program.names.intern_proto(proto), &app.program);
        if taken.insert((program[members[0]].name, proto))
            && app.driver.allows(|| format!("signatures: {}", program.method_name(members[0])))
        {
            for &method in members {
                let access = program[method].access - Access::VARARGS;
                changes.insert(method, Change { kept: kept.clone(), drops_result, proto, access });
            }
        }
    }
}

fn note_used_arguments(body: &Body, is_used: &mut [bool]) {
    for &arg in body.iter().flat_map(|(_, inst)| &inst.args) {
        if let Op::Param(n) = body[arg].op {
            is_used[n as usize] = true;
        }
    }
}

fn shortened(program: &Program, method: MethodId, kept: &[bool], keeps_result: bool) -> Proto {
    let (old, receivers) = (program.proto_of(method), usize::from(!program[method].access.is_static()));
    let parameters = old.parameters.iter().zip(&kept[receivers..]).filter(|entry| *entry.1).map(|entry| *entry.0);
    Proto { returns: if keeps_result { old.returns } else { program.known.void }, parameters: parameters.collect() }
}

/// For methods that override each other: their new proto, the arguments that stay, and whether the result goes.
fn family_wish(app: &App, members: &[MethodId], has_used_result: &[bool]) -> Option<(Proto, Vec<bool>, bool)> {
    if !app.program[members[0]].access.is_virtual() || !is_free_family(app, members) {
        return None;
    }
    let mut kept: Vec<bool> = (0..app.program.argument_types(members[0]).count()).map(|n| n == 0).collect();
    members.iter().filter_map(|&method| app.bodies.get(method)).for_each(|body| note_used_arguments(body, &mut kept));
    let keeps_result = members.iter().any(|method| has_used_result[method.index()]);
    let proto = shortened(&app.program, members[0], &kept, keeps_result);
    let is_safe = !may_meet_platform(app, members, &proto);
    (is_safe && proto != *app.program.proto_of(members[0])).then_some((proto, kept, !keeps_result))
}

fn wish(facts: Facts, body: &Body, has_kin: bool, has_used_result: bool) -> Option<(MethodId, Proto, Change)> {
    let (program, method) = (facts.program, body.method);
    let (def, old) = (&program[method], program.proto_of(method));
    if body.is_frozen || program.is_interface(def.owner) && !def.access.is_static() {
        return None;
    }
    let mut kept = vec![false; program.argument_types(method).count()];
    note_used_arguments(body, &mut kept);
    let (mut access, has_receiver) = (def.access, !def.access.is_static());
    // A static call would initialise the class, where a call on an instance need not wait for that.
    if has_receiver && !kept[0] && !program.is_constructor(method) && !facts.initialisation_shows(def.owner) && !has_kin
    {
        access = ((access | Access::STATIC) - Access::FINAL - Access::BRIDGE).made_public();
    } else if has_receiver {
        kept[0] = true;
        // Below a platform class, it could come to override a method of a newer platform.
        if access.is_private()
            && !program.is_constructor(method)
            && !has_kin
            && !program.extends_platform(def.owner)
            && !facts.knowledge.targets.is_open(def.owner)
        {
            access = access.made_public() | Access::FINAL;
        }
    }
    let (proto, drops_result) = (shortened(program, method, &kept, has_used_result), !has_used_result);
    access.set(Access::VARARGS, access.contains(Access::VARARGS) && proto == *old);
    (proto != *old || access != def.access).then_some((
        method,
        proto,
        Change { kept, drops_result, proto: def.proto, access },
    ))
}

/// Whether a method of this name and proto is in the class, above it or below it.
fn is_taken(program: &Program, method: MethodId, proto: ProtoId) -> bool {
    let (owner, name) = (program[method].owner, program[method].name);
    if program.is_constructor(method) {
        return program.declared_method(owner, name, proto).is_some();
    }
    let subtypes: Vec<TypeId> = program.subtypes(owner).take(MAX_SUBTYPES + 1).collect();
    subtypes.len() > MAX_SUBTYPES
        || !program.is_complete(owner)
        || subtypes.into_iter().any(|class| program.resolve_method(class, name, proto).is_some())
}

/// The calls that lose a receiver which may be null.
fn receivers_to_check(facts: Facts, body: &Body, changes: &Changes) -> FxHashSet<Value> {
    let drops_receiver = |method: MethodId| changes.get(&method).is_some_and(|change| !change.kept[0]);
    let loses_receiver = |op: Op| matches!(op, Op::Invoke(call, it) if call != Call::Static && drops_receiver(it.def));
    let calls: Vec<Value> = body.iter().filter(|(_, inst)| loses_receiver(inst.op)).map(|(value, _)| value).collect();
    let non_null = (!calls.is_empty()).then(|| NonNull::new(facts, body));
    calls.into_iter().filter(|&call| !non_null.as_ref().is_some_and(|known| known.argument(call, 0))).collect()
}

fn rewrite(program: &Program, body: &mut Body, changes: &Changes, checks: Option<&FxHashSet<Value>>) -> bool {
    let (own, from) = (changes.get(&body.method), program[body.method].owner);
    let mut changed = own.is_some();
    for block in body.block_ids() {
        for at in (0..body[block].insts.len()).rev() {
            let value = body[block].insts[at];
            match (body[value].op, own) {
                (Op::Param(n), Some(own)) if own.kept[n as usize] => {
                    body[value].op = Op::Param(own.kept[..n as usize].iter().filter(|&&kept| kept).count() as u32)
                }
                (Op::Param(_), Some(_)) => body.remove(value),
                (Op::Return, Some(own)) if own.drops_result => body[value].args.clear(),
                (Op::Invoke(call, callee), _) => {
                    let Some(change) = changes.get(&callee.def) else { continue };
                    if checks.is_some_and(|checks| checks.contains(&value)) {
                        let check = Inst::new(Op::NullCheck, &body[value].args[..1], Kind::Void, body[value].pos);
                        body.insert_before(block, at, check);
                    }
                    let (inst, mut kept) = (&mut body[value], change.kept.iter());
                    inst.args.retain(|_| kept.next() == Some(&true));
                    inst.kind = if change.drops_result { Kind::Void } else { inst.kind };
                    inst.op = match call {
                        _ if change.access.is_static() && call != Call::Static => {
                            let declared = program.method_ref(callee.def);
                            let is_seen = program.can_access_type(from, declared.owner);
                            Op::Invoke(Call::Static, if is_seen { declared } else { callee })
                        }
                        Call::Direct if change.access.is_virtual() => Op::Invoke(Call::Virtual, callee),
                        _ => inst.op,
                    };
                    changed = true;
                }
                _ => {}
            }
        }
    }
    changed
}
