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

use super::ordinal_of;
use super::uses::{Change, Uses};
use crate::Result;
use crate::analysis::constructors::Slot;
use crate::analysis::facts::Facts;
use crate::analysis::families::method_families;
use crate::analysis::non_null::NonNull;
use crate::analysis::pins::{Node, Pin};
use crate::analysis::values::{Fact, Object};
use crate::ir::{BinaryOp, BlockId, Body, Call, Data, Element, Inst, Kind, Num, Op, PosId, Value};
use crate::passes::App;
use crate::passes::program::rewiring::Rewiring;
use crate::program::{Access, FieldId, Method, MethodId, Origin, Program, Proto, TypeId};

const PINNED: Pin = Pin::LIVE.union(Pin::NAME).union(Pin::SHAPE).union(Pin::OPAQUE).union(Pin::FROZEN);

/// What a constant's number is looked up in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Table {
    /// It throws for a null.
    Ordinals,
    Slot(TypeId, Slot),
    Texts(TypeId),
}

struct Enum {
    /// The field of each constant, by ordinal.
    constants: Vec<FieldId>,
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
                || table(ty, change).is_some_and(|table| entries(facts, &enums, table).is_none())
        };
        boxed.extend(uses.changes.iter().filter(lacks_table).map(|it| it.1));
    }
    enums.retain(|ty, _| !boxed.contains(ty) && app.driver.allows(|| format!("unbox {}", program.type_name(*ty))));
    if enums.is_empty() {
        return Ok(0);
    }

    let changes = all.iter().flat_map(|it| &it.1.0.changes).filter(|it| enums.contains_key(&it.1));
    let wanted = changes.filter_map(|&(_, ty, change)| table(ty, change)).chain([Table::Ordinals]);
    let wanted: indexmap::IndexSet<Table, FxBuildHasher> = wanted.collect();
    let wanted: Vec<_> = wanted.into_iter().map(|it| (it, entries(facts, &enums, it).unwrap_or_default())).collect();
    let numbers: FxHashMap<FieldId, i64> =
        enums.values().flat_map(|it| it.constants.iter().copied().zip(1..)).collect();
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
    let pins = app.pins.class(ty) - if trusts_rules { Pin::IDENTITY } else { Pin::empty() };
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
    let mut constants: Vec<(i32, FieldId)> =
        class.fields.iter().filter_map(|&field| Some((ordinal_of(facts, field)?, field))).collect();
    constants.sort_unstable();
    let made = initialiser.insts.iter().filter(|inst| inst.op == Op::New(ty)).count();
    let is_complete = made == constants.len() && (0..).zip(&constants).all(|(ordinal, it)| it.0 == ordinal);
    let is_own = |&(_, field): &(i32, FieldId)| program[field].ty == ty;
    let is_lifted = |&method: &MethodId| app.bodies.get(method).is_some_and(|body| !body.is_frozen);
    let unused = class
        .methods
        .iter()
        .copied()
        .filter(|it| is_reflective(it) && program.names.string(program[*it].name) == b"valueOf");
    (is_complete
        && made > 0
        && constants.iter().all(is_own)
        && class.methods.iter().all(is_lifted)
        && !Node::members(program, ty).any(is_pinned))
    .then(|| Enum { constants: constants.into_iter().map(|it| it.1).collect(), unused: unused.collect() })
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

fn table(ty: TypeId, change: Change) -> Option<Table> {
    match change {
        Change::Name => Some(Table::Slot(ty, Slot::EnumName)),
        Change::Text(_) => Some(Table::Texts(ty)),
        Change::Field(field) => Some(Table::Slot(ty, Slot::Field(field))),
        _ => None,
    }
}

/// The operation that gives the entry of each constant, if all are known.
fn entries(facts: Facts, enums: &IndexMap<TypeId, Enum, FxBuildHasher>, table: Table) -> Option<Vec<Op>> {
    let (ty, slot) = match table {
        Table::Ordinals => return Some(Vec::new()),
        Table::Slot(ty, slot) => (ty, slot),
        Table::Texts(ty) => (ty, Slot::EnumName),
    };
    let program = facts.program;
    let is_plain = |ty: TypeId| !program.names.is_reference(ty) || ty == program.known.string;
    let entry = |&constant: &FieldId| match facts.knowledge.constructors.content(constant, slot)? {
        _ if matches!(slot, Slot::Field(field) if !is_plain(program[field].ty)) => None,
        Fact::Ref { object: Object::String(string), may_be_null: false } => Some(Op::String(string)),
        fact => fact.bits().map(Op::Const),
    };
    enums[&ty].constants.iter().map(entry).collect()
}

/// Adds a class with a method for each table.
fn add_tables(app: &mut App, wanted: Vec<(Table, Vec<Op>)>) -> FxHashMap<Table, MethodId> {
    let program = &mut app.program;
    let class = program.add_helper_class("Enums");
    let add = |(n, (table, entries)): (usize, (Table, Vec<Op>))| {
        let returns = match table {
            Table::Ordinals => program.known.int,
            Table::Slot(_, Slot::Field(field)) => program[field].ty,
            _ => program.known.string,
        };
        let name = program.names.intern(format!("m{n}").as_bytes());
        let proto = program.names.intern_proto(Proto { returns, parameters: [program.known.int].into() });
        let method = program.add_method(Method::new(class, name, proto, Origin::App, Access::PUBLIC | Access::STATIC));
        let for_null = matches!(table, Table::Texts(_)).then(|| Op::String(program.names.intern(b"null")));
        app.bodies.insert(Box::new(table_body(method, Kind::of(program, returns), &entries, for_null)));
        (table, method)
    };
    wanted.into_iter().enumerate().map(add).collect()
}

/// With no entries it gives the ordinal. With nothing `for_null`, it throws.
fn table_body(method: MethodId, kind: Kind, entries: &[Op], for_null: Option<Op>) -> Body {
    let mut body = Body { edited: true, ..Body::new(method) };
    let push = |body: &mut Body, block, op, args: &[Value], kind| {
        body.push(block, Inst::new(op, args, kind, PosId::default()))
    };
    let number = push(&mut body, BlockId::ENTRY, Op::Param(0), &[], Kind::Narrow);
    let ordinal = entries.is_empty().then_some(Some(Op::Binary(BinaryOp::Add, Num::Int)));
    for (rank, entry) in (1..).zip([for_null].into_iter().chain(entries.iter().copied().map(Some)).chain(ordinal)) {
        let block = body.add_block(rank);
        let result = match entry {
            None => body.constant(Kind::Ref, 0),
            Some(Op::Const(bits)) => body.constant(kind, bits),
            Some(op @ Op::Binary(..)) => {
                let minus_one = body.constant(Kind::Narrow, -1);
                push(&mut body, block, op, &[number, minus_one], kind)
            }
            Some(op) => push(&mut body, block, op, &[], kind),
        };
        push(&mut body, block, if entry.is_some() { Op::Return } else { Op::Throw }, &[result], Kind::Void);
        body[block].preds.push(BlockId::ENTRY);
        body[BlockId::ENTRY].succs.push(block);
    }
    let keys = body.add_data(Data::Keys((0..body[BlockId::ENTRY].succs.len() as i32 - 1).collect()));
    push(&mut body, BlockId::ENTRY, Op::Switch(keys), &[number], Kind::Void);
    body.tidy();
    body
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
                Op::PutStatic(field) if self.numbers.contains_key(&field.def) => {
                    body.replace_with_constant(body[value].args[0], self.numbers[&field.def]);
                    body.remove(value);
                }
                Op::Invoke(_, callee)
                    if program.is_constructor(callee.def) && body[body[value].args[0]].kind == Kind::Narrow =>
                {
                    body.remove(value)
                }
                _ => {}
            }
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
    fields.retain(|field| program[*field].access.is_static() && !found.constants.contains(field));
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
