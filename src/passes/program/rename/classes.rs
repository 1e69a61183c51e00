//! New names for classes.
//!
//! Every class that can move goes to one package, the root if that is safe. New names sort as the old ones
//! did, so that related code stays together in the dex and deflates as well as before.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::annotations::internal_name;
use super::kept::KeptNames;
use super::short_names::short_name;
use super::wishes::Wishes;
use crate::analysis::families::{Family, Partition};
use crate::analysis::pins::{Node, Pin};
use crate::analysis::restricted::restricted_uses;
use crate::dex::Encoded;
use crate::ir::Op;
use crate::passes::App;
use crate::program::{Item, MethodId, Origin, Program, StringId, TypeId};
use crate::rules::Filter;

/// Names such as `a/b`, for the classes that get one.
pub type NewNames = IndexMap<TypeId, Vec<u8>, FxBuildHasher>;

/// A mapping could not tell classes of these names from the primitive types.
const PRIMITIVE_NAMES: [&[u8]; 5] = [b"int", b"byte", b"char", b"long", b"void"];

pub fn choose_names(app: &App, families: &[Family<MethodId>], kept: &KeptNames, wishes: &Wishes) -> NewNames {
    let (program, rules) = (&app.program, &app.rules);
    let callers = Callers::new(app);
    let mut groups = Groups::new(app, families, kept, &callers);
    let chosen_package = rules.repackage_classes.as_ref().or(rules.flatten_package_hierarchy.as_ref());
    // A class in the root package has a null `Package`, and no dot in its name.
    let usual_package = if callers.ask_for_packages { "a" } else { "" };
    let target = chosen_package.map_or(usual_package, String::as_str).replace('.', "/");

    let mut classes: Vec<TypeId> =
        program.app_classes.iter().copied().filter(|&ty| !kept.contains(program, ty)).collect();
    classes.par_sort_by_key(|&ty| program.names.descriptor(ty));
    let mut wished_packages: FxHashMap<usize, &[u8]> = FxHashMap::default();
    for (ty, wish) in classes.iter().filter_map(|ty| Some((ty, wishes.classes.get(ty)?))) {
        wished_packages.entry(groups.partition.find(ty.index())).or_insert(package_of(wish));
    }

    let renamed: FxHashSet<TypeId> = classes.iter().copied().collect();
    let is_available = |name: &[u8]| {
        let holder = program.names.find_type(&[b"L", name, b";"].concat());
        holder.is_none_or(|holder| renamed.contains(&holder)) && !PRIMITIVE_NAMES.contains(&name)
    };
    let mut names = NewNames::default();
    let mut granted: FxHashSet<&[u8]> = FxHashSet::default();
    let mut by_package: BTreeMap<&[u8], Vec<TypeId>> = BTreeMap::new();
    for ty in classes {
        let group = groups.partition.find(ty.index());
        let package = match groups.staying.contains(&group) {
            true => program.names.package(ty),
            false => wished_packages.get(&group).copied().unwrap_or(target.as_bytes()),
        };
        match wishes.classes.get(&ty).filter(|wish| package_of(wish) == package && is_available(wish)) {
            Some(wish) if granted.insert(wish) => drop(names.insert(ty, wish.clone())),
            _ => by_package.entry(package).or_default().push(ty),
        }
    }
    for (package, classes) in by_package {
        let prefix = if package.is_empty() { Vec::new() } else { [package, b"/"].concat() };
        let candidates = (0..).map(|number| [&prefix[..], &short_name(number)].concat());
        let available = candidates.filter(|name| is_available(name) && !granted.contains(&name[..]));
        let mut chosen: Vec<Vec<u8>> = available.take(classes.len()).collect();
        chosen.sort_by_cached_key(|name| [name, &b";"[..]].concat());
        names.extend(classes.into_iter().zip(chosen));
    }
    names
}

fn package_of(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

/// The calls of the platform whose results depend on packages.
struct Callers {
    /// The classes whose reflective calls check access as if they were code of that class.
    checking_access: Vec<TypeId>,
    ask_for_packages: bool,
}

impl Callers {
    fn new(app: &App) -> Self {
        let program = &app.program;
        let calls = |&ty: &TypeId| {
            let (mut checks_access, mut asks_for_package, mut asks_for_name, mut cuts) = (false, false, false, false);
            let mut visit = |item| {
                let Item::Method(called) = item else { return };
                let (called, names) = (&program[called.def], &program.names);
                if called.origin == Origin::Library {
                    let (owner, name) = (names.descriptor(called.owner), names.string(called.name));
                    checks_access |= is_checked_against_caller(owner, name);
                    asks_for_package |= owner == b"Ljava/lang/Class;" && name.starts_with(b"getPackage");
                    asks_for_name |= owner == b"Ljava/lang/Class;" && name == b"getName";
                    cuts |= owner == b"Ljava/lang/String;" && name == b"lastIndexOf";
                }
            };
            program[ty].methods.iter().for_each(|&method| app.bodies.for_each_item(program, method, &mut visit));
            (checks_access.then_some(ty), asks_for_package || asks_for_name && cuts)
        };
        let (checking, asking): (Vec<_>, Vec<_>) = program.app_classes.par_iter().map(calls).unzip();
        Self { checking_access: checking.into_iter().flatten().collect(), ask_for_packages: asking.contains(&true) }
    }
}

fn is_checked_against_caller(owner: &[u8], name: &[u8]) -> bool {
    match owner {
        b"Ljava/lang/Class;" | b"Ljava/lang/reflect/Constructor;" => name == b"newInstance",
        b"Ljava/lang/reflect/Method;" => name == b"invoke",
        b"Ljava/lang/reflect/Field;" => {
            let typed = |ty: &[u8]| {
                [&b""[..], b"Boolean", b"Byte", b"Char", b"Short", b"Int", b"Long", b"Float", b"Double"].contains(&ty)
            };
            name.strip_prefix(b"get").or(name.strip_prefix(b"set")).is_some_and(typed)
        }
        b"Ljava/lang/invoke/MethodHandles;" => name == b"lookup",
        _ => owner.ends_with(b"FieldUpdater;") && name == b"newUpdater",
    }
}

/// Classes that must share a package, by type index.
struct Groups {
    partition: Partition,
    /// The groups that must keep the package that they have.
    staying: FxHashSet<usize>,
}

impl Groups {
    fn new(app: &App, families: &[Family<MethodId>], kept: &KeptNames, callers: &Callers) -> Self {
        let (program, rules) = (&app.program, &app.rules);
        let mut partition = Partition::default();
        let mut staying: Vec<TypeId> = Vec::new();
        for restricted in restricted_uses(program, &app.bodies) {
            let (from, to) = (restricted.from, restricted.target.class(program));
            if program.same_package(from, to) {
                partition.unite(from.index(), to.index());
                staying.extend(program.app_class(to).is_none().then_some(from));
            } else if !restricted.is_allowed && restricted.target.origin(program) == Origin::App {
                staying.push(to);
                staying.push(from);
            }
        }
        for family in families.iter().filter(|family| family.members.len() > 1) {
            let owners = family.members.iter().map(|&method| program[method].owner);
            let is_hidden =
                |&method: &MethodId| program[method].access.is_virtual() && program[method].access.is_package_private();
            match family.members.iter().copied().find(is_hidden) {
                Some(_) if family.depends_on_access(program) => staying.extend(owners),
                Some(hidden) => owners.for_each(|owner| partition.unite(owner.index(), program[hidden].owner.index())),
                None => {}
            }
        }

        // Reflection reaches a non-public part only from its own package, unless it asks for more.
        let is_guarded = |node: Node| {
            let access = node.access(program);
            app.pins.get(node).contains(Pin::SHAPE) && !access.is_public() && !access.is_private()
        };
        let has_guarded = |&ty: &TypeId| Node::members(program, ty).chain([ty.into()]).any(is_guarded);
        let guarded: Vec<TypeId> = program.app_classes.iter().copied().filter(has_guarded).collect();
        let guarded_packages: FxHashSet<&[u8]> = guarded.iter().map(|&ty| program.names.package(ty)).collect();
        staying
            .extend(callers.checking_access.iter().filter(|&&ty| guarded_packages.contains(program.names.package(ty))));
        staying.extend(guarded);

        let is_fixed = |ty: TypeId| {
            kept.contains(program, ty)
                || app.pins.class(ty).contains(Pin::PACKAGE)
                || rules.dont_repackage
                || Filter::any(&rules.keep_package_names, program.names.package(ty))
        };
        staying.extend(program.classes().map(|class| class.ty).filter(|&ty| is_fixed(ty)));
        Self { staying: staying.into_iter().map(|ty| partition.find(ty.index())).collect(), partition }
    }
}

/// `-adaptclassstrings`: in the classes that match, a constant that is a class's name becomes its new name.
pub fn adapt_strings(app: &mut App, classes: &NewNames) {
    let filters = &app.rules.adapt_class_strings;
    if filters.is_empty() {
        return;
    }
    let program = &mut app.program;
    let dotted = |name: &[u8]| name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect::<Vec<u8>>();
    let mut adapted: FxHashMap<StringId, StringId> = FxHashMap::default();
    for (&ty, name) in classes {
        if let Some(old) = program.names.find_string(&dotted(internal_name(program, ty))) {
            adapted.insert(old, program.names.intern(&dotted(name)));
        }
    }
    let adapt = |string: &mut StringId| adapted.get(string).map(|&new| *string = new).is_some();
    let matches = |program: &Program, ty| Filter::any(filters, internal_name(program, ty));
    for field in program.app_fields().filter(|&field| matches(program, program[field].owner)).collect::<Vec<_>>() {
        if let Some(Encoded::Item(Item::String(string))) = &mut program[field].value {
            adapt(string);
        }
    }
    // Inlined code is judged by the class that it was written in.
    let program = &*program;
    app.bodies.par_iter_mut().for_each(|body| {
        for inst in &mut body.insts {
            if let Op::String(string) = &mut inst.op
                && matches(program, program[body.positions[inst.pos.index()].method].owner)
            {
                body.edited |= adapt(string);
            }
        }
    });
}
