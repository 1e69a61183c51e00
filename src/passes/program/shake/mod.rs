//! Removes the classes, members, interfaces and annotations that nothing live needs.
//!
//! ```text
//! class Cat implements Pet, Unused        class Cat implements Pet
//!     void purr()   called          =>        void purr()
//!     void hiss()   never called
//! class Dog         never named
//! ```
//!
//! The first run finds the pins, from roots, rules and reflection. Later runs trace from those pins alone, so
//! inlining cannot change what reflection keeps. A method whose declaration is needed but whose body cannot
//! run becomes abstract, or throws.

mod listings;
#[cfg(test)]
mod tests;

use indexmap::IndexSet;

use crate::Result;
use crate::analysis::liveness::{Cost, Liveness, Retention, State};
use crate::analysis::pins::{Node, Pin};
use crate::analysis::roots::{self, Outside, Roots};
use crate::dex::Annotation;
use crate::ir::Body;
use crate::passes::App;
use crate::program::{Access, MethodId, Origin, Program, TypeId};
use crate::rules::Destination;

/// What shaking is told, and what it has to tell.
#[derive(Default)]
pub struct Shaking {
    pub outside: Outside,
    pub complete_rules: bool,
    has_pins: bool,
    /// The reflective calls that nothing explains, costliest first.
    pub unexplained: Vec<Cost>,
    /// Everything that keeps code, costliest first.
    pub causes: Vec<Cost>,
    /// The files and lines of the user's keep rules that matched nothing.
    pub unmatched_rules: Vec<String>,
    /// What the first run found, and why.
    pub live: Option<Liveness>,
    /// What `-printusage` and its like ask for.
    pub listings: Vec<(Destination, String)>,
    pub warnings: Vec<String>,
}

impl Shaking {
    pub fn new(outside: Outside, complete_rules: bool) -> Self {
        Self { outside, complete_rules, ..Self::default() }
    }
}

pub fn run(app: &mut App) -> Result<usize> {
    if !app.driver.allows(|| "shake: remove all that is unused".into()) {
        return Ok(0);
    }
    let live = if app.shaking.has_pins {
        let (pins, live) = roots::retrace(&app.program, &mut app.bodies, std::mem::take(&mut app.pins))?;
        app.pins = pins;
        live
    } else {
        let roots = find_roots(app)?;
        listings::report(app, &roots);
        (app.pins, app.shaking.has_pins) = (roots.pins, true);
        roots.live
    };
    let removed = remove_dead(app, &live);
    app.shaking.live.get_or_insert(live);
    Ok(removed)
}

fn find_roots(app: &mut App) -> Result<Roots> {
    let App { program, bodies, rules, shaking, renames, .. } = app;
    roots::find(program, bodies, rules, &shaking.outside, shaking.complete_rules, *renames)
}

/// For each class or member that `item` names, the chain that keeps it, or that it is removed.
pub fn why(app: &mut App, item: &str) -> Result<Vec<Vec<String>>> {
    let nodes = listings::named(&app.program, item);
    let roots = find_roots(app)?;
    Ok(nodes.into_iter().map(|node| listings::chain(&app.program, &roots.live, node)).collect())
}

/// Fails if something that `-checkdiscard` names is still there.
pub fn check_discarded(app: &App) -> Result<()> {
    listings::check_discarded(app)
}

fn remove_dead(app: &mut App, live: &Liveness) -> usize {
    let retention = Retention::new(&app.program);
    let classes: Vec<TypeId> =
        app.program.app_classes.iter().copied().filter(|&ty| app.program[ty].origin == Origin::App).collect();
    let mut removed = 0;
    for &ty in &classes {
        let class = &mut app.program[ty];
        let count = class.fields.len() + class.methods.len();
        class.fields.retain(|&field| live.is_declared(field));
        class
            .methods
            .extract_if(.., |method| !live.is_declared(*method))
            .for_each(|method| drop(app.bodies.take(method)));
        removed += count - class.fields.len() - class.methods.len() + usize::from(!live.is_declared(ty));
        if live.is_declared(ty) {
            app.program[ty].interfaces = live_interfaces(&app.program, live, ty);
            for node in Node::members(&app.program, ty).chain([ty.into()]).collect::<Vec<_>>() {
                prune_annotations(app, &retention, live, node);
                match node {
                    Node::Method(method) if app.program[method].has_body() && !live.is(method, State::Runs) => {
                        empty_out(app, method)
                    }
                    _ => {}
                }
            }
        }
    }
    removed += leave_to_platform(&mut app.program, live);
    app.program.retain_classes(|class| live.is_declared(class.ty));
    app.program.reindex();
    removed
}

/// Drops the app's unused copies of platform classes. Other platform classes may still extend them.
fn leave_to_platform(program: &mut Program, live: &Liveness) -> usize {
    let mut classes = std::mem::take(&mut program.app_classes);
    let is_unused = |&mut ty: &mut TypeId| program[ty].origin == Origin::Shadowed && !live.is_declared(ty);
    let unused: Vec<_> = classes.extract_if(.., is_unused).collect();
    program.app_classes = classes;
    for &ty in &unused {
        program[ty].origin = Origin::Library;
        for member in Node::members(program, ty).collect::<Vec<_>>() {
            match member {
                Node::Field(field) => program[field].origin = Origin::Library,
                Node::Method(method) => (program[method].origin, program[method].code) = (Origin::Library, None),
                Node::Class(_) => {}
            }
        }
    }
    unused.len()
}

/// An interface that goes leaves those that it extends in its place.
fn live_interfaces(program: &Program, live: &Liveness, class: TypeId) -> Vec<TypeId> {
    let (mut pending, mut seen, mut kept) = (program[class].interfaces.clone(), IndexSet::<TypeId>::new(), Vec::new());
    pending.reverse();
    while let Some(interface) = pending.pop() {
        match program.app_class(interface).filter(|_| !live.is_declared(interface)) {
            _ if !seen.insert(interface) => {}
            Some(dead) => pending.extend(dead.interfaces.iter().rev()),
            None => kept.push(interface),
        }
    }
    kept
}

fn prune_annotations(app: &mut App, retention: &Retention, live: &Liveness, node: Node) {
    let keeps = |annotation: &Annotation| retention.keeps(&app.program, &app.pins, live, node, annotation);
    let verdicts: Vec<bool> = node.annotations(&app.program).map(keeps).collect();
    let mut verdicts = verdicts.into_iter();
    let mut prune = |annotations: &mut Vec<Annotation>| annotations.retain(|_| verdicts.next() == Some(true));
    match node {
        Node::Class(class) => {
            let mut annotations = std::mem::take(&mut app.program[class].annotations);
            prune(&mut annotations);
            for Annotation { ty, elements, .. } in &mut annotations {
                elements.retain(|&(name, _)| retention.keeps_element(&app.program, live, *ty, name));
            }
            app.program[class].annotations = annotations;
        }
        Node::Field(field) => prune(&mut app.program[field].annotations),
        Node::Method(method) => {
            let method = &mut app.program[method];
            prune(&mut method.annotations);
            method.parameter_annotations.iter_mut().for_each(prune);
            if method.parameter_annotations.iter().all(Vec::is_empty) {
                method.parameter_annotations.clear();
            }
        }
    }
}

/// Takes away a body that cannot run.
fn empty_out(app: &mut App, id: MethodId) {
    let may_be_abstract =
        app.program[app.program[id].owner].access.is_abstract() && !app.pins.method(id).contains(Pin::SHAPE);
    let method = &mut app.program[id];
    method.code = None;
    if may_be_abstract && method.access.is_virtual() {
        method.access -= Access::FINAL | Access::STRICT | Access::SYNCHRONIZED | Access::DECLARED_SYNCHRONIZED;
        method.access |= Access::ABSTRACT;
        app.bodies.take(id);
    } else {
        app.bodies.insert(Box::new(Body::throwing(id)));
    }
}
