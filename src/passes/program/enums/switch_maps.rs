//! Switches on an enum's ordinal, without the table that compilers put in between.
//!
//! ```text
//! v1 = get-static Shop$1.$SwitchMap$Size
//! v2 = array-get v1, Enum.ordinal(v0)       =>    switch Enum.ordinal(v0), 2: b1
//! switch v2, 1: b1
//! ```
//!
//! The table lets an enum be compiled apart from its switches. Sound when the enum is the app's own, the table's
//! initialiser does nothing but store constants at known ordinals, and no other code does anything with the table but
//! look up an ordinal. Without complete rules, it declines if that initialiser starts an enum that could be noticed.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::constants::constants;
use super::inherited_call;
use crate::Result;
use crate::analysis::facts::Facts;
use crate::analysis::pins::Pin;
use crate::analysis::shapes::Shape;
use crate::ir::{BlockId, Body, Call, Cond, Data, Inst, Kind, Op, Users, Value};
use crate::passes::App;
use crate::program::{Access, FieldId, Program, TypeId};

/// The ordinal for each of the table's numbers.
type Ordinals = FxHashMap<i64, i32>;
type Tables = FxHashMap<FieldId, Ordinals>;

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse(false)?;
    let (facts, program) = (app.facts(), &app.program);
    let initialisers = program.app_classes.par_iter().filter_map(|&ty| app.bodies.get(program.class_initializer(ty)?));
    let mut tables: Tables = initialisers.filter_map(|body| filled_tables(app, body)).flatten_iter().collect();
    let misused: Vec<FieldId> = app.bodies.par_iter().flat_map_iter(|body| misused(facts, body, &tables)).collect();
    for field in misused {
        tables.remove(&field);
    }
    if tables.is_empty() || !app.driver.allows(|| "switch-maps: all".into()) {
        return Ok(0);
    }
    Ok(app.rewrite_bodies(|body, facts, driver| {
        let reads = table_reads(facts.program, body, &tables);
        if !reads.is_empty() {
            let (users, homes) = (Users::new(body), body.homes());
            for &(read, field) in &reads {
                for &look_up in users.of(read) {
                    users.of(look_up).iter().for_each(|&test| retest(body, homes[test.index()], &tables[&field]));
                    body.replace(look_up, body[look_up].args[1]);
                }
                body.remove(read);
            }
            driver.finish_edit("switch-maps", body, facts.program);
        }
        reads.len()
    }))
}

/// The body's reads of the tables that it does not fill itself.
fn table_reads(program: &Program, body: &Body, tables: &Tables) -> Vec<(Value, FieldId)> {
    let fills = |field: FieldId| program.class_initializer(program[field].owner) == Some(body.method);
    let read = |(value, inst): (Value, &Inst)| match inst.op {
        Op::GetStatic(field) if tables.contains_key(&field.def) && !fills(field.def) => Some((value, field.def)),
        _ => None,
    };
    body.iter().filter_map(read).collect()
}

/// The tables with which the body does more than look up an ordinal and test the result.
fn misused(facts: Facts, body: &Body, tables: &Tables) -> Vec<FieldId> {
    let reads = table_reads(facts.program, body, tables);
    if reads.is_empty() {
        return Vec::new();
    }
    let users = Users::new(body);
    let is_look_up = |read: Value, user: Value| {
        matches!(body[user].op, Op::ArrayGet(_))
            && body[user].args[0] == read
            && inherited_call(facts, &body[body[user].args[1]]) == Some(b"ordinal")
            && users.of(user).iter().all(|&test| is_test(body, test))
    };
    let is_misused = |read: Value| body.is_frozen || !users.of(read).iter().all(|&user| is_look_up(read, user));
    reads.into_iter().filter(|&(read, _)| is_misused(read)).map(|(_, field)| field).collect()
}

/// Whether it is a test that can be made on the ordinal. Zero stands for all constants that have no case, and so for no
/// one ordinal.
fn is_test(body: &Body, test: Value) -> bool {
    match body[test].op {
        Op::Switch(keys) => !body.keys(keys).contains(&0),
        Op::If(Cond::Eq | Cond::Ne) => body.as_const(body[test].args[1]).is_some_and(|number| number != 0),
        _ => false,
    }
}

/// Makes the block's test, which was of a number from the table, one of the ordinal.
fn retest(body: &mut Body, block: BlockId, ordinals: &Ordinals) {
    let test = body[block].terminator();
    let Op::Switch(keys) = body[test].op else {
        let ordinal = body.as_const(body[test].args[1]).and_then(|number| ordinals.get(&number));
        body[test].args[1] = body.constant(Kind::Narrow, ordinal.map_or(-1, |&ordinal| ordinal.into()));
        return;
    };
    let cases = body.keys(keys).iter().zip(&body[block].succs);
    let mut cases: Vec<_> = cases.filter_map(|(&key, &to)| Some((*ordinals.get(&key.into())?, to))).collect();
    cases.sort_unstable();
    let default = body[block].succs[body[block].succs.len() - 1];
    if cases.is_empty() {
        return body.jump(block, default);
    }
    body[keys] = Data::Keys(cases.iter().map(|case| case.0).collect());
    body[block].succs = cases.iter().map(|case| case.1).chain([default]).collect();
}

/// The tables that an initialiser fills, if it does nothing else.
fn filled_tables(app: &App, body: &Body) -> Option<Vec<(FieldId, Ordinals)>> {
    let facts = app.facts();
    let (program, owner) = (facts.program, facts.program[body.method].owner);
    let is_table = |&field: &FieldId| {
        let name = program.names.string(program[field].name);
        (name.starts_with(b"$SwitchMap$") || name.starts_with(b"$EnumSwitchMapping$"))
            && facts.knowledge.fields.has_one_store(field)
            && !facts.pins.field(field).intersects(Pin::READ | Pin::WRITTEN | Pin::OPAQUE)
    };
    let fields = &program[owner].fields;
    if !program[owner].access.contains(Access::SYNTHETIC) || fields.is_empty() || !fields.iter().all(is_table) {
        return None;
    }
    let holders: FxHashMap<Value, FieldId> = (body.iter())
        .filter_map(|(value, inst)| match inst.op {
            Op::PutStatic(field) => Some((inst.args[0], field.def)),
            Op::GetStatic(field) => Some((value, field.def)),
            _ => None,
        })
        .collect();
    let mut ordinals = FxHashMap::<FieldId, i32>::default();
    let mut ordinal_of = |holder: FieldId| {
        if !ordinals.contains_key(&holder) {
            let all = constants(facts, &app.bodies, program[holder].owner)?;
            ordinals.extend(all.iter().zip(0..).flat_map(|(it, n)| it.holders.iter().map(move |&field| (field, n))));
        }
        ordinals
            .get(&holder)
            .copied()
            .filter(|_| !facts.pins.field(holder).contains(Pin::WRITTEN) || program[holder].access.is_final())
    };
    let (mut tables, mut started) = (Tables::default(), Vec::<TypeId>::new());
    let is_values = |method| matches!(facts.knowledge.summaries.shape(method), Shape::ClonesArray(_));
    for (_, inst) in body.iter() {
        match inst.op {
            Op::ArrayPut(_) => {
                let index = &body[inst.args[1]];
                let ordinal = match index.op {
                    Op::Const(ordinal) => ordinal as i32,
                    _ if inherited_call(facts, index) == Some(b"ordinal") => ordinal_of(*holders.get(&index.args[0])?)?,
                    _ => return None,
                };
                let (table, number) =
                    (tables.entry(*holders.get(&inst.args[0])?).or_default(), body.as_const(inst.args[2])?);
                if table.values().any(|&other| other == ordinal) || table.insert(number, ordinal).is_some() {
                    return None;
                }
            }
            Op::GetStatic(field) => started.push(program[field.def].owner),
            Op::Invoke(Call::Static, callee) if is_values(callee.def) => started.push(program[callee.def].owner),
            Op::Invoke(..) if inherited_call(facts, inst) == Some(b"ordinal") => {}
            Op::PutStatic(field) if program[field.def].owner == owner => {}
            Op::NewArray(_) | Op::ArrayLength | Op::NullCheck => {}
            Op::Caught | Op::Phi | Op::Goto | Op::Return => {}
            _ => return None,
        }
    }
    // Under complete rules, as with R8, an enum may wait until code names it.
    let may_wait = |class: TypeId| {
        program.app_class(class).is_some_and(|it| it.access.contains(Access::ENUM))
            && (app.shaking.complete_rules || !facts.initialisation_shows(class))
    };
    let is_quiet = started.into_iter().all(|class| class == owner || may_wait(class));
    is_quiet.then(|| tables.into_iter().filter(|table| program[table.0].owner == owner).collect())
}
