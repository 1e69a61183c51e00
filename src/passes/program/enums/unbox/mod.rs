//! Turns an enum whose constants are never needed as objects into numbers: the ordinal plus one, and zero for null.
//!
//! ```text
//! v1 = get-static Size.LARGE
//! if.eq v0, v1, b1, b2          =>    if.eq v0, 3, b1, b2
//! ```
//!
//! Sound because every value of the enum stays where its type is declared, and is only compared, switched on, or
//! asked for its name or for a field that is constant. The class stays behind with its static members. It declines
//! for enums with subclasses or interfaces, with an initialiser that could be noticed, or that anything pinned names.

mod candidates;
mod rewrite;
mod tables;
mod uses;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Result;
use crate::analysis::families::method_families;
use crate::ir::{Body, Op, Value};
use crate::passes::App;
use crate::passes::program::rewiring::Rewiring;
use crate::program::{Access, FieldId, MethodId, Program, Proto, TypeId};
use candidates::{Enum, Enums, candidate, pinned_types};
use rewrite::Rewriter;
use tables::{Table, add_tables, entries, table};
use uses::{Change, Uses};

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse(false)?;
    let program = &app.program;
    let mut enums: Enums = program.app_classes.iter().filter_map(|&ty| Some((ty, candidate(app, ty)?))).collect();
    if enums.is_empty() {
        return Ok(0);
    }
    let unused: FxHashSet<MethodId> = enums.values().flat_map(|it| &it.unused).copied().collect();
    let all = find_uses(app, &enums, &unused);
    let mut boxed: FxHashSet<TypeId> = pinned_types(app, &unused).collect();
    all.iter().for_each(|(method, uses)| boxed.extend(needed_as_objects(app, &enums, *method, uses)));
    enums.retain(|ty, _| !boxed.contains(ty) && app.driver.allows(|| format!("unbox {}", program.type_name(*ty))));
    if enums.is_empty() {
        return Ok(0);
    }

    let wanted = wanted_tables(program, &enums, &all);
    let numbered = enums.values().flat_map(|it| it.constants.iter().zip(1..));
    let numbers: FxHashMap<FieldId, i64> =
        numbered.flat_map(|(it, n)| it.holders.iter().map(move |&field| (field, n))).collect();
    let mut rewiring = Rewiring::new(program, &method_families(program));
    let tables = add_tables(app, wanted);
    let all: FxHashMap<MethodId, Uses> = all.into_iter().collect();
    let rewriter = Rewriter { program: &app.program, enums: &enums, numbers: &numbers, tables: &tables };
    app.bodies.par_iter_mut().for_each(|body| {
        if let Some(uses) = all.get(&body.method) {
            rewriter.rewrite(body, uses);
        }
    });
    for (&ty, found) in &enums {
        leave_statics(app, &mut rewiring, ty, found);
    }
    rewiring.apply(app, "unbox-enums");
    Ok(enums.len())
}

/// The methods that have to do with any of the enums. `unused` are those that go with their enum's objects.
fn find_uses(app: &App, enums: &Enums, unused: &FxHashSet<MethodId>) -> Vec<(MethodId, Uses)> {
    let (facts, program) = (app.facts(), &app.program);
    let types: FxHashSet<TypeId> = enums.keys().copied().collect();
    let look = |body: &Body| {
        let (mut uses, owner) = (Uses::new(facts, body, &types), program[body.method].owner);
        if program.is_constructor(body.method) && types.contains(&owner) || unused.contains(&body.method) {
            uses.forget(owner);
        }
        let calls =
            body.insts.iter().filter_map(|inst| if let Op::Invoke(_, it) = inst.op { Some(it.def) } else { None });
        uses.boxed.extend(calls.filter(|callee| unused.contains(callee)).map(|callee| program[callee].owner));
        (!uses.is_empty()).then_some((body.method, uses))
    };
    app.bodies.par_iter().filter_map(look).collect()
}

/// The enums that cannot be unboxed for what the method does with them.
fn needed_as_objects(app: &App, enums: &Enums, method: MethodId, uses: &Uses) -> impl Iterator<Item = TypeId> {
    let program = &app.program;
    let is_frozen = app.bodies.get(method).is_some_and(|body| body.is_frozen);
    let lacks_table = move |&&(_, ty, change): &&(Value, TypeId, Change)| {
        let has_own_text =
            || program[ty].methods.iter().any(|&it| program.names.string(program[it].name) == b"toString");
        matches!(change, Change::Text(_)) && has_own_text()
            || table(ty, change).is_some_and(|table| entries(program, &enums[&ty].constants, table).is_none())
    };
    let frozen = uses.constants.iter().filter(move |_| is_frozen).map(|it| it.1);
    uses.boxed.iter().copied().chain(frozen).chain(uses.changes.iter().filter(lacks_table).map(|it| it.1))
}

/// The tables that the changes need, with their entries.
fn wanted_tables(program: &Program, enums: &Enums, all: &[(MethodId, Uses)]) -> Vec<(Table, Vec<Op>)> {
    let changes = all.iter().flat_map(|it| &it.1.changes);
    let wanted = changes.filter_map(|&(_, ty, change)| Some((table(ty, change)?, &enums.get(&ty)?.constants[..])));
    let wanted: IndexMap<Table, _, FxBuildHasher> = wanted.chain([(Table::Ordinals, &[][..])]).collect();
    wanted.into_iter().map(|(it, constants)| (it, entries(program, constants, it).unwrap_or_default())).collect()
}

/// Makes the enum a plain class with no instances, whose methods take the number first.
fn leave_statics(app: &mut App, rewiring: &mut Rewiring, ty: TypeId, found: &Enum) {
    let program = &mut app.program;
    rewiring.types.insert(ty, program.known.int);
    let (mut fields, mut methods) = (std::mem::take(&mut program[ty].fields), std::mem::take(&mut program[ty].methods));
    let holders: FxHashSet<&FieldId> = found.constants.iter().flat_map(|constant| &constant.holders).collect();
    fields.retain(|field| program[*field].access.is_static() && !holders.contains(field));
    let gone = methods.extract_if(.., |method| program.is_constructor(*method) || found.unused.contains(method));
    gone.for_each(|method| drop(app.bodies.take(method)));
    for &method in &methods {
        app.pins.clear(method);
        rewiring.detach(method);
        if !program[method].access.is_static() {
            let parameters = program.argument_types(method).collect();
            program[method].proto =
                program.names.intern_proto(Proto { returns: program.proto_of(method).returns, parameters });
            program[method].access = (program[method].access | Access::STATIC) - Access::FINAL - Access::BRIDGE;
        }
    }
    app.pins.clear(ty);
    let object = program.known.object;
    let class = &mut program[ty];
    (class.fields, class.methods, class.superclass) = (fields, methods, Some(object));
    class.access -= Access::ENUM;
    class.annotations.clear();
}
