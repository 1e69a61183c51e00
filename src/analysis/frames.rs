//! The code that can tell which frames are on the stack.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::ir::{Bodies, Body};
use crate::program::{Class, MethodId, Origin, Program};

/// How many frames up a method is taken to look, when it reads its own stack.
const STACK_DEPTH: usize = 6;

/// The methods whose frames some code counts on finding in a stack trace, and those through which they are called.
pub fn counted_frames(program: &Program, bodies: &Bodies) -> FxHashSet<MethodId> {
    let readers = bodies.par_iter().filter(|body| body.callees().any(|callee| reads_stack(program, callee)));
    let mut new: FxHashSet<MethodId> = readers.flat_map_iter(|body| with_overridden(program, body.method)).collect();
    let mut counted = new.clone();
    let classes: Vec<&Class> = program.classes().filter(|class| class.origin != Origin::Library).collect();
    let package = |method: MethodId| program.names.package(program[method].owner);
    // A library counts its own frames, to find the first that is not.
    for _ in 1..STACK_DEPTH {
        let packages: FxHashSet<&[u8]> = new.iter().copied().map(package).collect();
        let near =
            classes.par_iter().filter(|class| !new.is_empty() && packages.contains(program.names.package(class.ty)));
        let calls_new =
            |body: &&Body| body.callees().any(|it| new.contains(&it) && package(it) == package(body.method));
        let callers =
            near.flat_map_iter(|class| class.methods.iter().filter_map(|&it| bodies.get(it))).filter(calls_new);
        new = callers.flat_map_iter(|body| with_overridden(program, body.method)).collect();
        new.retain(|&method| counted.insert(method));
    }
    counted
}

fn reads_stack(program: &Program, method: MethodId) -> bool {
    let def = &program[method];
    def.origin != Origin::App
        && match program.names.string(def.name) {
            b"getStackTrace" | b"getCallerClass" | b"getClassContext" => true,
            b"walk" | b"forEach" => program.names.descriptor(def.owner) == b"Ljava/lang/StackWalker;",
            _ => false,
        }
}

/// The method, and those of its own package that it overrides.
fn with_overridden(program: &Program, method: MethodId) -> impl Iterator<Item = MethodId> {
    let def = &program[method];
    let near =
        program.ancestors(def.owner).filter(move |&ty| def.access.is_virtual() && program.same_package(ty, def.owner));
    near.filter_map(move |ty| program.declared_method(ty, def.name, def.proto)).chain([method])
}

/// Whether the platform method looks at the class that calls it.
pub fn checks_caller(program: &Program, method: MethodId) -> bool {
    let owner = program.names.descriptor(program[method].owner);
    let is_sensitive = || {
        owner.starts_with(b"Ljava/lang/invoke/")
            || owner.starts_with(b"Lsun/")
            || matches!(
                program.names.string(program[method].name),
                b"newUpdater" | b"newInstance" | b"invoke" | b"loadLibrary" | b"load"
            )
            || owner == b"Ljava/lang/reflect/Field;"
    };
    program[method].origin != Origin::App && is_sensitive()
}
