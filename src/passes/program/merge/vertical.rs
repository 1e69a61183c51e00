//! Merges a class or interface that has no instances of its own into its only subtype.
//!
//! ```text
//! abstract class Base { int size() }
//! class Cart extends Base { void add() }    =>    class Cart { int size(); void add() }
//! ```
//!
//! Sound because every instance of the one is an instance of the other, so no type test changes its answer. It
//! declines when reflection can see either class's place, when code makes arrays of the supertype, when either would
//! run an initialiser that it did not, and for interfaces with code.

use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::{Survey, Use, may_vanish};
use crate::Result;
use crate::analysis::pins::Pin;
use crate::analysis::targets::Targets;
use crate::ir::{Body, Call, Op};
use crate::passes::App;
use crate::passes::program::rewiring::{Redirect, Rewiring};
use crate::program::{Access, FieldId, MethodId, MethodRef, Program, TypeId};

pub fn run(app: &mut App) -> Result<usize> {
    app.lift_and_freeze()?;
    let survey = Survey::new(app, &Targets::new(&app.program, &app.bodies, &app.pins));
    // A class takes part as a source or as a target, and gains each signature once.
    let (mut pairs, mut sources, mut targets) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    let mut gained = FxHashSet::default();
    let program = &app.program;
    for &source in program.classes_top_down().iter().rev().filter(|&&ty| program.app_class(ty).is_some()) {
        let &[target] = program.direct_subtypes(source) else { continue };
        let virtuals = program[source].methods.iter().filter(|&&method| program[method].access.is_virtual());
        let mut signatures = virtuals.map(|&method| (target, program[method].name, program[method].proto));
        if !targets.contains(&source)
            && !sources.contains(&target)
            && can_merge(app, &survey, source, target)
            && signatures.clone().all(|signature| !gained.contains(&signature))
            && app.driver.allows(|| format!("merge {} into its subtype", program.type_name(source)))
        {
            gained.extend(&mut signatures);
            sources.insert(source);
            targets.insert(target);
            pairs.push((source, target));
        }
    }
    if pairs.is_empty() {
        return Ok(0);
    }
    let mut rewiring = Rewiring::new(program, &survey.families);
    // Look-ups must be done before anything moves.
    let heirs: Vec<_> = pairs.iter().map(|&(source, target)| heirs(program, source, target)).collect();
    pairs.iter().for_each(|&(source, target)| call_past(app, source, target));
    for (&(source, target), heirs) in pairs.iter().zip(heirs) {
        merge(app, &mut rewiring, source, target, &heirs);
    }
    rewiring.apply(app, "merge-vertically");
    Ok(pairs.len())
}

fn can_merge(app: &App, survey: &Survey, source: TypeId, target: TypeId) -> bool {
    let program = &app.program;
    let (Some(upper), Some(lower)) = (program.app_class(source), program.app_class(target)) else { return false };
    let is_interface = upper.access.is_interface();
    let target_pins = app.pins.class(target);
    let is_fixed_target = if is_interface {
        target_pins.intersects(Pin::INTERFACES | Pin::FROZEN)
    } else {
        target_pins.intersects(Pin::INTERFACES | Pin::FROZEN | Pin::SHAPE) || !lower.annotations.is_empty()
    };
    let is_unmovable = |method: &MethodId| app.bodies.get(*method).is_none_or(|body| body.is_frozen);
    if !may_vanish(app, survey, source)
        || survey.has(source, Use::MADE | Use::IN_ARRAYS)
        || is_fixed_target
        || lower.access.is_interface()
        || !program.always_loads(target)
        || !program.may_share_code(source, target)
        || !lower.access.is_public()
        || survey.has(source, Use::PACKAGE_BOUND) && !program.same_package(source, target)
        || lower.methods.iter().filter(|&&method| program[method].has_body()).any(is_unmovable)
    {
        return false;
    }
    if is_interface {
        // An abstract method in a class would beat a default.
        let is_default = |&other: &MethodId| program.is_interface(program[other].owner) && program[other].has_body();
        let is_plain = |&method: &MethodId| {
            program[method].access.is_abstract()
                && !survey.family(method).iter().any(is_default)
                && program.dispatch(target, method).is_some_and(|found| program[found].access.is_public())
        };
        return upper.fields.is_empty()
            && upper.methods.iter().all(is_plain)
            && super_calls(app, target).all(|named| named.owner != source);
    }
    let is_static = |access: Access| access.is_static();
    let has_statics = upper.fields.iter().any(|&field| is_static(program[field].access))
        || upper.methods.iter().any(|&method| is_static(program[method].access));
    let starts_nothing = program.class_initializer(target).is_none()
        && program
            .all_interfaces(target)
            .iter()
            .all(|&ty| program.app_class(ty).is_none() || program.class_initializer(ty).is_none());
    let is_hidden_by = |method: MethodId| {
        let own = program.declared_method(target, program[method].name, program[method].proto);
        program[method].access.is_virtual() && own.is_some_and(|own| !program.overrides(own, method))
    };
    // A reference through `source` to what it inherits would find the member of `target` that hides that.
    let hides_field = |&field: &FieldId| {
        program
            .resolve_field(source, program[field].name, program[field].ty)
            .is_some_and(|it| program[it].owner != source)
    };
    let hides_method = |&method: &MethodId| {
        let def = &program[method];
        !def.access.is_virtual()
            && !def.access.contains(Access::CONSTRUCTOR)
            && program.resolve_method(source, def.name, def.proto).is_some_and(|it| program[it].owner != source)
    };
    let stays_callable = |named: MethodRef| match program.super_target(target, named) {
        Some(callee) if program[callee].owner == source => can_call_past(program, survey, target, callee),
        // The class above may not have the default.
        Some(callee) => program.is_interface(named.owner) || !program.is_interface(program[callee].owner),
        None => true,
    };
    // The initialiser above runs before the class below has its static values.
    let sees_more =
        program.class_initializer(source).is_some() && lower.fields.iter().any(|&it| program[it].value.is_some());
    (!has_statics || starts_nothing)
        && !sees_more
        && !upper.methods.iter().copied().any(is_hidden_by)
        && !lower.fields.iter().any(hides_field)
        && !lower.methods.iter().any(hides_method)
        && super_calls(app, target).all(stays_callable)
}

/// What the code of the class names in an `invoke-super`.
fn super_calls(app: &App, class: TypeId) -> impl Iterator<Item = MethodRef> {
    let insts = app.program[class].methods.iter().filter_map(|&method| app.bodies.get(method)).flat_map(|it| &it.insts);
    insts.filter_map(|inst| if let Op::Invoke(Call::Super, named) = inst.op { Some(named) } else { None })
}

/// It becomes private if the target overrides it, and must otherwise be what a virtual call finds.
fn can_call_past(program: &Program, survey: &Survey, target: TypeId, callee: MethodId) -> bool {
    let below =
        || survey.family(callee).iter().map(|&it| program[it].owner).filter(|&ty| program.is_subtype(ty, target));
    below().any(|ty| ty == target) || below().next().is_none()
}

/// For each virtual method of `source` that `target` does not inherit, the one that it has instead.
fn heirs(program: &Program, source: TypeId, target: TypeId) -> FxHashMap<MethodId, MethodId> {
    let heir = |&method: &MethodId| {
        let found = program.dispatch(target, method).filter(|&found| found != method)?;
        let is_declared = !program.is_interface(program[found].owner) || program.is_interface(source);
        is_declared.then_some((method, found))
    };
    program[source].methods.iter().filter_map(heir).collect()
}

/// Makes the `invoke-super`s of `target` mean the same once `source` is gone.
fn call_past(app: &mut App, source: TypeId, target: TypeId) {
    let program = &app.program;
    let Some(above) = program[source].superclass.filter(|_| !program.is_interface(source)) else { return };
    for &method in &program[target].methods {
        let Some(body) = app.bodies.get_mut(method) else { continue };
        for inst in &mut body.insts {
            let Op::Invoke(Call::Super, named) = inst.op else { continue };
            let Some(def) = program.super_target(target, named).filter(|_| !program.is_interface(named.owner)) else {
                continue;
            };
            let is_overridden = program.declared_method(target, program[def].name, program[def].proto).is_some();
            inst.op = match program[def].owner == source {
                true if is_overridden => Op::Invoke(Call::Direct, program.method_ref(def)),
                true => Op::Invoke(Call::Virtual, program.method_ref(def)),
                false => Op::Invoke(Call::Super, MethodRef { owner: above, def }),
            };
            body.edited = true;
        }
    }
}

fn merge(
    app: &mut App,
    rewiring: &mut Rewiring,
    source: TypeId,
    target: TypeId,
    heirs: &FxHashMap<MethodId, MethodId>,
) {
    let program = &mut app.program;
    rewiring.types.insert(source, target);
    let upper = program[source].clone();
    upper.fields.into_iter().for_each(|field| rewiring.move_field(program, field, target));
    for method in upper.methods {
        if let Some(&to) = heirs.get(&method) {
            rewiring.methods.insert(method, Redirect { to, arguments: None });
            if !program[method].has_body() {
                continue;
            }
            program[method].access = (program[method].access - Access::VISIBILITY) | Access::PRIVATE;
            app.pins.clear(method);
        } else if program[method].access.is_abstract() && !program[target].access.is_abstract() {
            // No instance has it, so no call reaches it.
            program[method].access -= Access::ABSTRACT;
            app.bodies.insert(Box::new(Body::throwing(method)));
        }
        rewiring.move_method(program, method, target);
    }
    let lower = &mut program[target];
    if !upper.access.is_interface() {
        lower.superclass = upper.superclass;
    }
    // Interfaces are initialised in this order, and a superclass's come first.
    let place = lower.interfaces.iter().position(|&ty| ty == source).unwrap_or(0);
    lower.interfaces.splice(place..place, upper.interfaces);
    let mut seen = FxHashSet::from_iter([source]);
    lower.interfaces.retain(|&ty| seen.insert(ty));
}
