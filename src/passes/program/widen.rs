//! Makes classes and members public, so that code can move between classes and classes between packages.
//!
//!     package class Cart { private int total }    =>    class Cart { int total }
//!
//! Sound when nothing can see the flags, no use of the member fails for want of access, and no method starts to
//! override another. Private instance methods stay private: they would become virtual, and could meet a method
//! of a newer platform.
//!
//! Cost: one look at each instruction and each member.

use rustc_hash::FxHashSet;

use crate::Result;
use crate::analysis::families::method_families;
use crate::analysis::pins::{Node, Pin};
use crate::analysis::restricted::restricted_uses;
use crate::passes::App;
use crate::program::{Method, Origin, Program, TypeId};

/// Returns how many classes and members were widened.
pub fn run(app: &mut App) -> Result<usize> {
    let program = &app.program;
    let uses = restricted_uses(program, &app.bodies);
    let denied: FxHashSet<Node> = uses.iter().filter(|it| !it.is_allowed).map(|it| it.target).collect();
    let is_free = |node: Node| {
        node.origin(program) == Origin::App
            && !app.pins.get(node).contains(Pin::SHAPE)
            && !app.pins.class(node.class(program)).contains(Pin::FROZEN)
            && !denied.contains(&node)
    };

    let classes = program.app_classes.iter().map(|&ty| Node::Class(ty));
    let constructors = program.app_methods().filter(|&method| program.is_constructor(method)).map(Node::Method);
    let mut nodes: Vec<Node> = classes
        .chain(program.app_fields().map(Node::Field))
        .chain(constructors)
        .filter(|&node| is_free(node))
        .collect();
    let open = open_classes(app);
    for family in method_families(program).iter().filter(|family| !family.depends_on_access(program)) {
        let methods = || family.members.iter().map(|&id| (Node::Method(id), &program[id]));
        let is_hidden = methods().any(|(_, method)| method.access.is_package_private() && !method.access.is_static());
        // A method may be wider than one that it overrides, but not narrower.
        let is_no_obstacle = |(node, method): (Node, &Method)| match method.origin {
            _ if method.access.is_public() => true,
            Origin::Library => !is_hidden,
            _ if method.access.is_private() => method.access.is_static() && is_free(node),
            _ => is_free(node) && !(is_hidden && open.contains(&method.owner)),
        };
        if methods().all(is_no_obstacle) {
            nodes.extend(methods().filter(|(_, method)| method.origin == Origin::App).map(|(node, _)| node));
        }
    }
    nodes.retain(|node| {
        !node.access(program).is_public() && app.driver.allows(|| format!("widen {}", node.name(program)))
    });
    nodes.iter().for_each(|&node| make_public(&mut app.program, node));
    Ok(nodes.len())
}

/// The classes that unseen code may extend, where a method of the same name would start to override.
fn open_classes(app: &App) -> FxHashSet<TypeId> {
    let mut open = FxHashSet::default();
    for &ty in app.program.classes_top_down().iter().rev() {
        if app.pins.class(ty).contains(Pin::OVERRIDDEN) || !app.program.is_complete(ty) || open.contains(&ty) {
            open.extend(app.program[ty].superclass.into_iter().chain([ty]));
        }
    }
    open
}

fn make_public(program: &mut Program, node: Node) {
    let access = match node {
        Node::Class(ty) => &mut program[ty].access,
        Node::Field(field) => &mut program[field].access,
        Node::Method(method) => &mut program[method].access,
    };
    *access = access.made_public();
}
