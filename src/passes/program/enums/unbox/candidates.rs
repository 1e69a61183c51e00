//! The enums that their own classes and the pins allow to be unboxed.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::analysis::pins::{Node, Pin};
use crate::ir::Op;
use crate::passes::App;
use crate::passes::program::enums::constants::{Constant, constants};
use crate::program::{FieldId, MethodId, Origin, TypeId};

const PINNED: Pin =
    Pin::LIVE.union(Pin::NAME).union(Pin::SHAPE).union(Pin::OPAQUE).union(Pin::FROZEN).union(Pin::PASSED_BY);

pub type Enums = IndexMap<TypeId, Enum, FxBuildHasher>;

pub struct Enum {
    /// By ordinal, each with the holders that no code reads too early.
    pub constants: Vec<Constant>,
    /// What only reflection could call, and nothing can reflect on.
    pub unused: Vec<MethodId>,
}

/// `None` if the class is no enum, or something about the class itself forbids unboxing.
pub fn candidate(app: &App, ty: TypeId) -> Option<Enum> {
    let (facts, program, class) = (app.facts(), &app.program, app.program.app_class(ty)?);
    // Rules keep `values` and `valueOf` of every enum, which matters only if its class gets out.
    let trusts_rules = app.shaking.complete_rules;
    let pins = app.pins.class(ty) - if trusts_rules { Pin::IDENTITY | Pin::SHAPE } else { Pin::empty() };
    if class.superclass != Some(program.known.enumeration)
        || pins.intersects(PINNED | Pin::IDENTITY | Pin::INSTANTIATED)
        || !class.interfaces.is_empty()
        || !program.direct_subtypes(ty).is_empty()
        || class.module != 0
        || program.needs_first_file(ty)
        || facts.initialisation_shows(ty)
    {
        return None;
    }
    let is_reflective = |&method: &MethodId| {
        trusts_rules
            && program[method].access.is_static()
            && matches!(program.names.string(program[method].name), b"values" | b"valueOf")
    };
    let is_pinned = |node: Node| match node {
        Node::Method(method) if is_reflective(&method) => false,
        Node::Method(method)
            if program[method].access.is_virtual() && program.names.string(program[method].name) == b"toString" =>
        {
            app.pins.get(node).intersects(Pin::LIVE | Pin::OPAQUE)
        }
        _ => app.pins.get(node).intersects(PINNED),
    };
    let initialiser = app.bodies.get(program.class_initializer(ty)?)?;
    let mut constants = constants(facts, &app.bodies, ty)?;
    let is_own = |&field: &FieldId| program[field].ty == ty && facts.knowledge.fields.is_singleton(field);
    constants.iter_mut().for_each(|constant| constant.holders.retain(is_own));
    let made = initialiser.insts.iter().filter(|inst| inst.op == Op::New(ty)).count();
    let is_lifted = |&method: &MethodId| app.bodies.get(method).is_some_and(|body| !body.is_frozen);
    let unused = class
        .methods
        .iter()
        .copied()
        .filter(|it| is_reflective(it) && program.names.string(program[*it].name) == b"valueOf");
    (made == constants.len() && class.methods.iter().all(is_lifted) && !Node::members(program, ty).any(is_pinned))
        .then(|| Enum { constants, unused: unused.collect() })
}

/// The types in the signatures of the members that must stay as they are.
pub fn pinned_types<'a>(app: &'a App, unused: &'a FxHashSet<MethodId>) -> impl Iterator<Item = TypeId> + 'a {
    let program = &app.program;
    let is_pinned = |node: Node| node.origin(program) != Origin::App || app.pins.get(node).intersects(PINNED);
    let is_values = move |method: MethodId| {
        let def = &program[method];
        app.shaking.complete_rules
            && def.access.is_static()
            && program.names.string(def.name) == b"values"
            && program.names.base_type(program.proto_of(method).returns) == def.owner
    };
    let foreign = (0..program.methods.len()).map(MethodId::new).filter(|&it| program[it].origin != Origin::App);
    let methods = program
        .app_methods()
        .chain(foreign)
        .filter(move |&it| is_pinned(it.into()) && !unused.contains(&it) && !is_values(it));
    let foreign = (0..program.fields.len()).map(FieldId::new).filter(|&it| program[it].origin != Origin::App);
    let fields = program.app_fields().chain(foreign).filter(move |&it| is_pinned(it.into()));
    methods
        .flat_map(|method| {
            program.proto_of(method).parameters.iter().copied().chain([program.proto_of(method).returns])
        })
        .chain(fields.map(|field| program[field].ty))
        .map(|ty| program.names.base_type(ty))
}
