//! What the program does with each class that bears on merging it.

use rayon::prelude::*;

use crate::analysis::families::{Family, method_families};
use crate::analysis::fields::skipped_classes;
use crate::analysis::frames::checks_caller;
use crate::analysis::pins::{Node, Pin};
use crate::analysis::restricted::restricted_uses;
use crate::analysis::targets::Targets;
use crate::ir::types::Types;
use crate::ir::{Body, Call, Op, Slot, Value};
use crate::passes::App;
use crate::passes::program::rename::kept::KeptNames;
use crate::program::{Access, MethodId, Origin, Program, TypeId};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Use: u8 {
        /// It must stay a class of its own, with the members that it has.
        const FIXED = 1;
        /// A cast, a type test or a handler names it.
        const TESTED = 1 << 1;
        const MADE = 1 << 2;
        /// Code makes arrays of it, whose stores and casts test it.
        const IN_ARRAYS = 1 << 3;
        /// Code makes instances that run none of its constructors.
        const UNCONSTRUCTED = 1 << 4;
        /// It uses a non-public part of another class, or another class uses one of its own.
        const PACKAGE_BOUND = 1 << 5;
        /// Code asks for its `Class` object.
        const SEEN = 1 << 6;
        /// Code gets the `Class` of something of this type or a supertype, for more than its name.
        const COMPARED = 1 << 7;
    }
}

/// What a method that overrides one of the library has.
const OVERRIDE_PINS: Pin = Pin::CALLED.union(Pin::NAME).union(Pin::SHAPE);
/// These say what to do with annotations, and a class that has any is fixed. So is one that a look-up finds
/// anything in.
const IDLE_PINS: Pin = Pin::ANNOTATIONS
    .union(Pin::PASSED_BY)
    .union(Pin::REFLECTED)
    .union(Pin::SIGNATURE)
    .union(Pin::THROWS)
    .union(Pin::PARAMETERS)
    .union(Pin::INVISIBLE_ANNOTATIONS);

pub struct Survey {
    /// By type.
    uses: Vec<Use>,
    pub families: Vec<Family<MethodId>>,
    /// By method.
    family_numbers: Vec<u32>,
}

impl Survey {
    pub fn new(app: &App, targets: &Targets) -> Self {
        let program = &app.program;
        let count = program.names.type_count();
        let ((families, kept), (restricted, classes)) = rayon::join(
            || rayon::join(|| method_families(program), || KeptNames::new(program, &app.pins)),
            || {
                let classes = program.app_classes.par_iter().map(|&ty| look_at_class(app, ty));
                (restricted_uses(program, &app.bodies), classes.collect::<Vec<_>>())
            },
        );
        let mut this = Self {
            uses: vec![Use::empty(); count],
            family_numbers: vec![u32::MAX; program.methods.len()],
            families: Vec::new(),
        };
        for (&ty, uses) in program.app_classes.iter().zip(classes) {
            this.add(program, ty, if kept.contains(program, ty) { Use::FIXED } else { Use::empty() });
            uses.into_iter().for_each(|(ty, found)| this.add(program, ty, found));
        }
        for found in restricted {
            let flag = if found.is_allowed { Use::PACKAGE_BOUND } else { Use::FIXED };
            let (from, to) = (found.from, found.target.class(program));
            // What a subclass may use of the platform, it may use wherever it stands.
            if !found.is_allowed && found.target.origin(program) == Origin::App || program.app_class(to).is_some() {
                [from, to].into_iter().for_each(|ty| this.add(program, ty, flag));
            }
        }
        for (number, family) in (0..).zip(&families) {
            family.members.iter().for_each(|method| this.family_numbers[method.index()] = number);
            let is_hidden =
                |&method: &MethodId| program[method].access.is_virtual() && program[method].access.is_package_private();
            if family.members.len() > 1 && family.members.iter().any(is_hidden) {
                let flag = if family.depends_on_access(program) { Use::FIXED } else { Use::PACKAGE_BOUND };
                family.members.iter().for_each(|&method| this.add(program, program[method].owner, flag));
            }
        }
        this.families = families;
        for class in program.classes_top_down().iter().filter_map(|&ty| program.app_class(ty)) {
            if class.supertypes().any(|above| above != program.known.object && this.has(above, Use::COMPARED)) {
                this.add(program, class.ty, Use::COMPARED);
            }
        }
        this.fix_signatures(app, &kept);
        this.fix_failing_dispatch(program, targets);
        this
    }

    fn add(&mut self, program: &Program, ty: TypeId, found: Use) {
        self.uses[program.names.base_type(ty).index()] |= found;
    }

    /// The types that a member names stay if its signature must.
    fn fix_signatures(&mut self, app: &App, kept: &KeptNames) {
        let program = &app.program;
        let is_fixed = |node: Node| {
            kept.contains(program, node) || app.pins.get(node).intersects(Pin::SHAPE | Pin::LIVE | Pin::OPAQUE)
        };
        let is_there = |owner: TypeId, origin: Origin| origin != Origin::App || program.class(owner).is_some();
        for (index, method) in program.methods.iter().enumerate().filter(|it| is_there(it.1.owner, it.1.origin)) {
            let id = MethodId::new(index);
            let is_listed = || program.declared_method(method.owner, method.name, method.proto) == Some(id);
            if method.origin != Origin::App || is_fixed(id.into()) && is_listed() {
                let proto = program.names.proto(method.proto);
                proto.parameters.iter().chain([&proto.returns]).for_each(|&ty| self.add(program, ty, Use::FIXED));
                // It could start to resolve.
                if method.origin == Origin::Missing {
                    self.add(program, method.owner, Use::FIXED);
                }
            }
        }
        let missing = program.fields.iter().filter(|field| field.origin == Origin::Missing).map(|field| field.owner);
        let foreign = program.fields.iter().filter(|field| field.origin != Origin::App).map(|field| field.ty);
        let pinned = program.app_fields().filter(|&field| is_fixed(field.into())).map(|field| program[field].ty);
        missing.chain(foreign).chain(pinned).for_each(|ty| self.add(program, ty, Use::FIXED));
    }

    /// A call that ends in an `AbstractMethodError` must not find the method of another class.
    fn fix_failing_dispatch(&mut self, program: &Program, targets: &Targets) {
        let failing = targets.sites.par_iter().filter(|site| site.is_open).flat_map_iter(|site| {
            let fails = move |run: &&[TypeId]| {
                program.dispatch(run[0], site.method.def).is_none_or(|target| {
                    let access = program[target].access;
                    access.is_abstract() || program.is_interface(site.method.owner) && !access.is_public()
                })
            };
            let runs = program.dispatching_alike(targets.instances(site.method.owner), site.method.def);
            runs.filter(fails).flatten().flat_map(move |&ty| [ty, site.method.owner])
        });
        failing.collect::<Vec<_>>().into_iter().for_each(|ty| self.add(program, ty, Use::FIXED));
    }

    pub fn has(&self, ty: TypeId, any: Use) -> bool {
        self.uses[ty.index()].intersects(any)
    }

    /// The methods that share a name and signature with it in some class, and itself.
    pub fn family(&self, method: MethodId) -> &[MethodId] {
        self.families.get(self.family_numbers[method.index()] as usize).map_or(&[], |family| &family.members)
    }
}

/// What the class's code does with any class.
fn look_at_class(app: &App, ty: TypeId) -> Vec<(TypeId, Use)> {
    let (program, class) = (&app.program, &app.program[ty]);
    let is_pinned = |node: Node| {
        let is_virtual = matches!(node, Node::Method(method) if program[method].access.is_virtual());
        let idle = if is_virtual { IDLE_PINS | OVERRIDE_PINS } else { IDLE_PINS };
        let pins = if node == ty.into() { app.pins.get(node) - Pin::IDENTITY } else { app.pins.get(node) };
        !(pins - idle).is_empty()
            || node.annotations(program).next().is_some()
            || matches!(node, Node::Method(method) if program[method].access.contains(Access::NATIVE))
    };
    let is_fixed = class.origin != Origin::App
        || !program.always_loads(ty)
        || Node::members(program, ty).chain([ty.into()]).any(is_pinned);
    let mut uses = Vec::new();
    uses.extend(is_fixed.then_some((ty, Use::FIXED)));
    for &method in &class.methods {
        match app.bodies.slot(method) {
            Slot::Lifted(body) => look_at_body(program, body, &mut uses),
            _ => uses.extend(program[method].has_body().then_some((ty, Use::FIXED))),
        }
    }
    uses
}

fn look_at_body(program: &Program, body: &Body, uses: &mut Vec<(TypeId, Use)>) {
    let owner = program[body.method].owner;
    uses.extend(body.is_frozen.then_some((owner, Use::FIXED)));
    uses.extend(compared_types(program, body).into_iter().map(|ty| (ty, Use::COMPARED)));
    for (value, inst) in body.iter() {
        match inst.op {
            Op::Cast(ty) | Op::InstanceOf(ty) => uses.push((ty, Use::TESTED)),
            Op::NewArray(ty) | Op::FilledArray(ty) => uses.push((ty, Use::IN_ARRAYS)),
            Op::New(ty) => uses.push((ty, Use::MADE)),
            Op::Class(ty) => uses.push((ty, Use::SEEN)),
            Op::Invoke(Call::Direct, callee) if program.is_constructor(callee.def) => {
                let is_plain = matches!(body[inst.args[0]].op, Op::New(_) | Op::Param(0));
                uses.extend((!is_plain).then_some((callee.owner, Use::FIXED)));
                uses.extend(skipped_classes(program, body, value).map(|ty| (ty, Use::UNCONSTRUCTED)));
            }
            Op::Invoke(_, callee) if checks_caller(program, callee.def) => uses.push((owner, Use::FIXED)),
            Op::InvokeCustom(_) | Op::InvokePolymorphic(..) | Op::Handle(_) | Op::MethodType(_) => {
                uses.push((owner, Use::FIXED))
            }
            _ => {}
        }
    }
    let caught = body.caught_types();
    uses.extend(caught.map(|ty| (ty, Use::TESTED)));
}

/// The types of the receivers of `getClass()`, where the result is not just asked for its name. Under complete
/// rules no pin says this, and a receiver that may be any object is left to the rules.
fn compared_types(program: &Program, body: &Body) -> Vec<TypeId> {
    let calls = |op: Op, names: &[&[u8]]| {
        let callee = op.callee().map(|method| &program[method]);
        callee.is_some_and(|it| it.origin == Origin::Library && names.contains(&program.names.string(it.name)))
    };
    let is_class = |arg: &&Value| body[**arg].args.len() == 1 && calls(body[**arg].op, &[b"getClass"]);
    let users = body.insts.iter().filter(|user| user.args.iter().any(|arg| is_class(&arg)));
    let users = users.filter(|user| !calls(user.op, &[b"getName", b"getSimpleName", b"getCanonicalName", b"append"]));
    let receivers: Vec<Value> =
        users.flat_map(|user| user.args.iter().filter(is_class)).map(|&it| body[it].args[0]).collect();
    let types = (!receivers.is_empty()).then(|| Types::new(program, body));
    receivers.into_iter().filter_map(|receiver| types.as_ref()?.of(receiver).class()).collect()
}

/// Whether the class may lose its identity, and its code may show in stack traces as another class's.
pub fn may_vanish(app: &App, survey: &Survey, ty: TypeId) -> bool {
    let (program, class) = (&app.program, &app.program[ty]);
    let is_made_up = |file| {
        let file = program.names.string(file);
        file.ends_with(b"$$SyntheticClass") || file == b"lambda"
    };
    let has_no_source = class.access.contains(Access::SYNTHETIC) && class.source_file.is_none_or(is_made_up);
    !survey.has(ty, Use::FIXED | Use::SEEN)
        && !app.pins.class(ty).contains(Pin::IDENTITY)
        && (app.has_mapping || has_no_source || class.methods.iter().all(|&method| !program[method].has_body()))
}
