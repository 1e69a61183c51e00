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

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::constants::{Constant, constants};
use super::tables::{Table, add_tables, entries, table};
use super::uses::{Change, Uses};
use crate::Result;
use crate::analysis::families::method_families;
use crate::analysis::non_null::NonNull;
use crate::analysis::pins::{Node, Pin};
use crate::ir::{BinaryOp, Body, Call, Element, Inst, Kind, Num, Op, Value};
use crate::passes::App;
use crate::passes::program::rewiring::Rewiring;
use crate::program::{Access, FieldId, MethodId, Origin, Program, Proto, TypeId};

const PINNED: Pin =
    Pin::LIVE.union(Pin::NAME).union(Pin::SHAPE).union(Pin::OPAQUE).union(Pin::FROZEN).union(Pin::PASSED_BY);

struct Enum {
    /// By ordinal, each with the holders that no code reads too early.
    constants: Vec<Constant>,
    /// What only reflection could call, and nothing can reflect on.
    unused: Vec<MethodId>,
}

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse(false)?;
    let (facts, program) = (app.facts(), &app.program);
    let mut enums: IndexMap<TypeId, Enum, FxBuildHasher> =
        program.app_classes.iter().filter_map(|&ty| Some((ty, candidate(app, ty)?))).collect();
    if enums.is_empty() {
        return Ok(0);
    }
    let unused: FxHashSet<MethodId> = enums.values().flat_map(|it| &it.unused).copied().collect();
    let types: FxHashSet<TypeId> = enums.keys().copied().collect();
    let goes = |method: MethodId| {
        program.is_constructor(method) && types.contains(&program[method].owner) || unused.contains(&method)
    };
    let look = |body: &Body| {
        let mut uses = Uses::new(facts, body, &types);
        if goes(body.method) {
            uses.forget(program[body.method].owner);
        }
        let calls =
            body.insts.iter().filter_map(|inst| if let Op::Invoke(_, it) = inst.op { Some(it.def) } else { None });
        uses.boxed.extend(calls.filter(|callee| unused.contains(callee)).map(|callee| program[callee].owner));
        let non_null = (!uses.changes.is_empty()).then(|| NonNull::new(facts, body));
        let is_checked =
            |&(value, ..): &(Value, TypeId, Change)| non_null.as_ref().is_some_and(|it| it.argument(value, 0));
        let checked: FxHashSet<Value> = uses.changes.iter().filter(|it| is_checked(it)).map(|it| it.0).collect();
        (body.method, (uses, checked))
    };
    let is_used = |uses: &Uses| {
        !(uses.boxed.is_empty() && uses.constants.is_empty() && uses.nulls.is_empty() && uses.elements.is_empty())
    };
    let all: Vec<_> = app.bodies.par_iter().map(look).filter(|entry| is_used(&entry.1.0)).collect();

    let mut boxed: FxHashSet<TypeId> = pinned_types(app, &unused).collect();
    for (method, (uses, _)) in &all {
        boxed.extend(&uses.boxed);
        let is_frozen = app.bodies.get(*method).is_some_and(|body| body.is_frozen);
        boxed.extend(uses.constants.iter().filter(|_| is_frozen).map(|it| it.1));
        let lacks_table = |&&(_, ty, change): &&(Value, TypeId, Change)| {
            let overrides =
                |name: &[u8]| program[ty].methods.iter().any(|&it| program.names.string(program[it].name) == name);
            matches!(change, Change::Text(_)) && overrides(b"toString")
                || table(ty, change).is_some_and(|table| entries(program, &enums[&ty].constants, table).is_none())
        };
        boxed.extend(uses.changes.iter().filter(lacks_table).map(|it| it.1));
    }
    enums.retain(|ty, _| !boxed.contains(ty) && app.driver.allows(|| format!("unbox {}", program.type_name(*ty))));
    if enums.is_empty() {
        return Ok(0);
    }

    let changes = all.iter().flat_map(|it| &it.1.0.changes).filter(|it| enums.contains_key(&it.1));
    let wanted = changes.filter_map(|&(_, ty, change)| Some((table(ty, change)?, &enums[&ty].constants[..])));
    let wanted: IndexMap<Table, _, FxBuildHasher> = wanted.chain([(Table::Ordinals, &[][..])]).collect();
    let wanted = wanted.into_iter().map(|(it, constants)| (it, entries(program, constants, it).unwrap_or_default()));
    let wanted: Vec<_> = wanted.collect();
    let numbered = enums.values().flat_map(|it| it.constants.iter().zip(1..));
    let numbers: FxHashMap<FieldId, i64> =
        numbered.flat_map(|(it, n)| it.holders.iter().map(move |&field| (field, n))).collect();
    let mut rewiring = Rewiring::new(program, &method_families(program));
    let tables = add_tables(app, wanted);
    let all: FxHashMap<MethodId, _> = all.into_iter().collect();
    let program = &app.program;
    app.bodies.par_iter_mut().for_each(|body| {
        if let Some((uses, checked)) = all.get(&body.method) {
            Rewriter { program, enums: &enums, numbers: &numbers, tables: &tables }.rewrite(body, uses, checked);
        }
    });
    let count = enums.len();
    for (ty, found) in enums {
        leave_statics(app, &mut rewiring, ty, &found);
    }
    rewiring.apply(app, "unbox-enums");
    Ok(count)
}

fn candidate(app: &App, ty: TypeId) -> Option<Enum> {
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
fn pinned_types<'a>(app: &'a App, unused: &'a FxHashSet<MethodId>) -> impl Iterator<Item = TypeId> + 'a {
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

struct Rewriter<'a> {
    program: &'a Program,
    enums: &'a IndexMap<TypeId, Enum, FxBuildHasher>,
    numbers: &'a FxHashMap<FieldId, i64>,
    tables: &'a FxHashMap<Table, MethodId>,
}

impl Rewriter<'_> {
    /// `checked` are the changes whose first argument is not null.
    fn rewrite(&self, body: &mut Body, uses: &Uses, checked: &FxHashSet<Value>) {
        let (program, is_unboxed) = (self.program, |ty: &TypeId| self.enums.contains_key(ty));
        let mut is_changed = false;
        for &(user, n, _) in uses.nulls.iter().filter(|it| is_unboxed(&it.2)) {
            (body[user].args[n], is_changed) = (body.constant(Kind::Narrow, 0), true);
        }
        for &(value, _) in uses.constants.iter().filter(|it| is_unboxed(&it.1)) {
            (body[value].kind, is_changed) = (Kind::Narrow, true);
        }
        for &(value, _) in uses.elements.iter().filter(|it| is_unboxed(&it.1)) {
            let is_load = matches!(body[value].op, Op::ArrayGet(_));
            (body[value].op, is_changed) = (if is_load { Op::ArrayGet } else { Op::ArrayPut }(Element::Narrow), true);
        }
        if !is_changed {
            return;
        }
        let homes = body.homes();
        let look_up = |table: Table| Op::Invoke(Call::Static, program.method_ref(self.tables[&table]));
        // Backwards, so that an instruction is still in its block when its turn comes.
        for &(value, ty, change) in uses.changes.iter().rev().filter(|it| is_unboxed(&it.1)) {
            let (block, first, pos) = (homes[value.index()], body[value].args[0], body[value].pos);
            let before = |body: &mut Body, table: Table, arg: Value, kind: Kind| {
                body.insert_before(block, body.index_in(block, value), Inst::new(look_up(table), &[arg], kind, pos))
            };
            match (change, table(ty, change), checked.contains(&value)) {
                (Change::Text(n), Some(table), _) => {
                    body[value].args[n] = before(body, table, body[value].args[n], Kind::Ref)
                }
                (_, Some(table), _) => body.rewrite(value, look_up(table), &[first]),
                (Change::Identity, ..) => body.replace(value, first),
                (Change::NullCheck, _, true) => body.remove(value),
                (Change::Ordinal, _, true) => {
                    let minus_one = body.constant(Kind::Narrow, -1);
                    body.rewrite(value, Op::Binary(BinaryOp::Add, Num::Int), &[first, minus_one]);
                }
                (Change::Call, _, is_checked) => {
                    if !is_checked {
                        before(body, Table::Ordinals, first, Kind::Narrow);
                    }
                    if let Op::Invoke(_, callee) = body[value].op {
                        body[value].op = Op::Invoke(Call::Static, callee);
                    }
                }
                _ => {
                    body.rewrite(value, look_up(Table::Ordinals), &[first]);
                    body[value].kind = Kind::Narrow;
                }
            }
        }
        for value in (0..body.insts.len()).map(Value::new) {
            match body[value].op {
                Op::GetStatic(field) => {
                    self.numbers.get(&field.def).into_iter().for_each(|&n| body.replace_with_constant(value, n))
                }
                Op::PutStatic(field) if self.numbers.contains_key(&field.def) => body.remove(value),
                Op::Invoke(_, callee)
                    if program.is_constructor(callee.def) && body[body[value].args[0]].kind == Kind::Narrow =>
                {
                    body.remove(value)
                }
                _ => {}
            }
        }
        let owner = program[body.method].owner;
        if let Some(own) = self.enums.get(&owner).filter(|_| program.class_initializer(owner) == Some(body.method)) {
            own.constants.iter().zip(1..).for_each(|(constant, n)| body.replace_with_constant(constant.object, n));
        }
        body.tidy();
        (body.edited, body.is_dirty) = (true, true);
    }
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
