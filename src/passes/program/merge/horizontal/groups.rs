//! Which classes can become one.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::analysis::api_level::api_level;
use crate::analysis::facts::Facts;
use crate::analysis::frames::counted_frames;
use crate::analysis::pins::Pin;
use crate::analysis::targets::Callees;
use crate::ir::{Body, Kind, Op};
use crate::passes::App;
use crate::passes::program::merge::survey::{Survey, Use, may_vanish};
use crate::program::{Access, MethodId, MethodRef, Origin, Program, ProtoId, StringId, TypeId};

const MAX_CLASSES: usize = 64;
/// Beyond the short names that other classes use too, each member costs a string.
const MAX_MEMBERS: usize = 200;
/// In all methods that become one. Devices do not compile very long methods.
const MAX_INSTRUCTIONS: usize = 2500;
/// How many words an object may grow by, to have room for the fields of its siblings.
const MAX_SPARE_WORDS: u32 = 4;
/// An initialiser that runs more instructions is not made to run for the sake of another class.
const INITIALISER_BUDGET: usize = 100;

/// What the classes of a group have in common.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    has_instances: bool,
    superclass: Option<TypeId>,
    /// Those that code or the platform can test for.
    interfaces: Vec<TypeId>,
    /// The overrides that a sibling without them could not do without.
    overrides: Vec<(StringId, ProtoId)>,
    package: Option<&'a [u8]>,
    api_level: u32,
    module: u32,
    is_in_first_file: bool,
    is_startup: bool,
    /// An initialiser that may be merged needs it, so it must not gain one that could wait for that.
    is_awaited: bool,
}

/// Each group has two classes or more.
pub fn find(app: &App, survey: &Survey) -> Vec<Vec<TypeId>> {
    let program = &app.program;
    let counted = counted_frames(program, &app.bodies);
    // A method that switches on the class puts a frame of its own above the method that it calls.
    let hides_counted = |&method: &MethodId| {
        program[method].access.is_virtual() && inherited(program, method).is_some_and(|it| counted.contains(&it.def))
            || counted.contains(&method)
    };
    let classes = program.app_classes.par_iter().filter(|&&ty| !program[ty].methods.iter().any(hides_counted));
    let keyed: Vec<_> = classes.filter_map(|&ty| Some((key(app, survey, ty)?, ty))).collect();
    let awaited: FxHashSet<TypeId> = keyed.iter().flat_map(|((_, awaited), _)| awaited).copied().collect();
    let mut alike = IndexMap::<Key, Vec<TypeId>, FxBuildHasher>::default();
    for ((key, _), ty) in keyed {
        alike.entry(Key { is_awaited: awaited.contains(&ty), ..key }).or_default().push(ty);
    }
    let mut groups = Vec::new();
    for mut classes in alike.into_values().filter(|classes| classes.len() > 1) {
        classes.sort_by_cached_key(|&ty| {
            let words = words(program, ty);
            (words.iter().sum::<u32>(), words, program.names.descriptor(ty))
        });
        let mut group = Group::default();
        for ty in classes {
            if !group.try_add(app, ty) {
                groups.push(std::mem::take(&mut group).classes);
                group.try_add(app, ty);
            }
        }
        groups.push(group.classes);
    }
    groups.retain(|group| group.len() > 1);
    groups
}

#[derive(Default)]
struct Group {
    classes: Vec<TypeId>,
    members: usize,
    instructions: usize,
    words: [u32; 3],
}

impl Group {
    /// The classes come from the smallest instance to the largest.
    fn try_add(&mut self, app: &App, ty: TypeId) -> bool {
        let (program, class) = (&app.program, &app.program[ty]);
        let is_merged = |&&method: &&MethodId| program[method].access.is_virtual() || program.is_constructor(method);
        let merged = class.methods.iter().filter(is_merged).filter_map(|&method| app.bodies.get(method));
        let instructions = self.instructions + merged.map(|body| body.insts.len()).sum::<usize>();
        let members = self.members + class.methods.iter().filter(|method| !is_merged(method)).count();
        let own = words(program, ty);
        let union: [u32; 3] = std::array::from_fn(|n| own[n].max(self.words[n]));
        let fits = self.classes.first().is_none_or(|&smallest| {
            self.classes.len() < MAX_CLASSES
                && members <= MAX_MEMBERS
                && instructions <= MAX_INSTRUCTIONS
                && union.iter().sum::<u32>() <= words(program, smallest).iter().sum::<u32>() + MAX_SPARE_WORDS
        });
        if fits {
            self.classes.push(ty);
            (self.members, self.instructions, self.words) = (members, instructions, union);
        }
        fits
    }
}

/// How many words an instance spends on references, narrow numbers and wide numbers.
fn words(program: &Program, ty: TypeId) -> [u32; 3] {
    let mut words = [0; 3];
    for field in program[ty].fields.iter().map(|&field| &program[field]).filter(|field| !field.access.is_static()) {
        let kind = Kind::of(program, field.ty);
        words[[Kind::Ref, Kind::Narrow].iter().position(|&each| each == kind).unwrap_or(2)] += kind.width();
    }
    words
}

/// With the classes that its initialiser starts.
fn key<'a>(app: &'a App, survey: &Survey, ty: TypeId) -> Option<(Key<'a>, Vec<TypeId>)> {
    let (program, facts, class) = (&app.program, app.facts(), app.program.app_class(ty)?);
    let has_instances = survey.has(ty, Use::MADE);
    let is_all_static = class.fields.iter().all(|&field| program[field].access.is_static())
        && class.methods.iter().all(|&method| program[method].access.is_static())
        && class.superclass == Some(program.known.object)
        && class.interfaces.is_empty();
    let initialiser = program.class_initializer(ty).and_then(|method| app.bodies.get(method));
    let has_state = initialiser.is_some() || class.fields.iter().any(|&field| program[field].access.is_static());
    if !may_vanish(app, survey, ty)
        || survey.has(ty, Use::TESTED | Use::IN_ARRAYS | Use::UNCONSTRUCTED | Use::COMPARED)
        || class.access.intersects(Access::INTERFACE | Access::ENUM)
        || !program.direct_subtypes(ty).is_empty()
        || !has_instances && !is_all_static
        || class.methods.iter().any(|&method| program[method].access.is_abstract())
        || facts.has_finalizer(ty)
        || has_state && facts.initialisation_shows(ty)
    {
        return None;
    }
    let awaited = initialiser.map_or(Some(Vec::new()), |body| started_by(app, facts, body))?;
    let inherited_interfaces = class.superclass.map_or(&[][..], |superclass| program.all_interfaces(superclass));
    // An interface's own code shows, and so does making a default abstract again.
    let is_interface_code =
        |&method: &MethodId| program.is_interface(program[method].owner) && program[method].has_body();
    let bears_on_code =
        |method: &MethodId| is_interface_code(method) || survey.family(*method).iter().any(is_interface_code);
    let shows = |&interface: &TypeId| {
        program.app_class(interface).is_none_or(|own| own.methods.iter().any(bears_on_code))
            || survey.has(interface, Use::FIXED | Use::TESTED | Use::IN_ARRAYS | Use::SEEN | Use::PACKAGE_BOUND)
            || app.pins.class(interface).contains(Pin::IDENTITY)
    };
    let own_interfaces = program.all_interfaces(ty).iter().copied().filter(|it| !inherited_interfaces.contains(it));
    let is_needed = |&&method: &&MethodId| {
        let def = &program[method];
        let is_default = |other: &MethodId| !program[*other].access.is_abstract();
        def.access.is_virtual()
            && match inherited(program, method) {
                Some(found) => !facts.method_always_links(found) || program.is_interface(program[found.def].owner),
                None => app.pins.method(method).contains(Pin::CALLED),
            }
            || program.interface_methods(ty, def.name, def.proto).iter().any(is_default)
    };
    let mut overrides: Vec<_> =
        class.methods.iter().filter(is_needed).map(|&method| (program[method].name, program[method].proto)).collect();
    overrides.sort_unstable();
    let key = Key {
        has_instances,
        superclass: class.superclass,
        interfaces: own_interfaces.filter(shows).collect(),
        overrides,
        package: survey.has(ty, Use::PACKAGE_BOUND).then(|| program.names.package(ty)),
        api_level: class
            .methods
            .iter()
            .filter_map(|&it| app.bodies.get(it))
            .map(|body| api_level(program, body))
            .fold(program.min_api, u32::max),
        module: class.module,
        is_in_first_file: program.needs_first_file(ty),
        is_startup: program.profile.startup_classes.contains(&ty),
        is_awaited: false,
    };
    Some((key, awaited))
}

/// The method with a body that the class of `method` would inherit in its place.
pub fn inherited(program: &Program, method: MethodId) -> Option<MethodRef> {
    let (def, owner) = (&program[method], program[program[method].owner].superclass?);
    let found = program.resolve_method(owner, def.name, def.proto)?;
    (program[found].access.is_virtual() && !program[found].access.is_abstract())
        .then_some(MethodRef { owner, def: found })
}

/// The app's other classes that the initialiser starts, unless one has an initialiser, which could in turn need a
/// class that this one is merged with.
fn started_by(app: &App, facts: Facts, initialiser: &Body) -> Option<Vec<TypeId>> {
    let (program, own) = (facts.program, facts.program[initialiser.method].owner);
    let (mut pending, mut budget, mut started) = (vec![initialiser], INITIALISER_BUDGET, Vec::new());
    while let Some(body) = pending.pop() {
        budget = budget.checked_sub(body.insts.len())?;
        for (value, inst) in body.iter() {
            let classes = facts.initialises(inst.op).into_iter().flat_map(|class| program.ancestors(class));
            started.extend(classes.filter(|&ty| ty != own && program.app_class(ty).is_some()));
            match facts.callees_in(body, value) {
                _ if !matches!(inst.op, Op::Invoke(..)) => {}
                Callees::One(callee) if program[callee].origin == Origin::Library => {}
                Callees::One(callee) => pending.extend(app.bodies.get(callee)),
                _ => return None,
            }
        }
    }
    started.iter().all(|&ty| program.class_initializer(ty).is_none()).then_some(started)
}
