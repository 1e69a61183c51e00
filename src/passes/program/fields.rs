//! Removes stores to fields that nothing reads, and turns the constants of class initialisers into static values.
//!
//! ```text
//! fn <clinit>() {
//!     put-static 7, limit: int    =>    field static limit: int = 7
//! }
//! ```
//!
//! A store that goes leaves its null check or class initialisation. An unread reference may be all that keeps a
//! weakly held object alive, so without complete rules its stores stay unless it holds a string constant, a class or an
//! enum constant. A constant moves only if nothing can read its field before the store.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::analysis::pins::Pin;
use crate::analysis::values::Object;
use crate::dex::Encoded;
use crate::ir::{Body, Element, Op, Value};
use crate::passes::App;
use crate::passes::method::{narrowing, owed};
use crate::program::{Access, FieldId, Item, MethodId, Origin, TypeId};

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse(false)?;
    if !app.driver.allows(|| "fields: all of one round".into()) {
        return Ok(0);
    }
    let used_reads = |body: &Body| {
        let uses = body.use_counts();
        let read = |(value, inst): (Value, &crate::ir::Inst)| match inst.op {
            Op::Get(field) | Op::GetStatic(field) if uses[value.index()] > 0 => Some(field.def),
            _ => None,
        };
        body.iter().filter_map(read).collect::<Vec<_>>()
    };
    let mut is_read = vec![false; app.program.fields.len()];
    app.bodies
        .par_iter()
        .flat_map_iter(used_reads)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|field| is_read[field.index()] = true);
    let facts = app.facts();
    let may_be_finalised = facts.knowledge.targets.any_instance(facts.program, |class| facts.has_finalizer(class));
    let may_be_lost = |ty: TypeId| app.shaking.complete_rules && may_be_finalised.get(ty.index()) != Some(&true);
    let is_unread = |&field: &FieldId| !is_read[field.index()] && may_lose_stores(facts, field, may_be_lost);
    let unread: FxHashSet<FieldId> = app.program.app_fields().filter(is_unread).collect();
    let initialisers: Vec<MethodId> =
        app.program.app_classes.iter().filter_map(|&ty| app.program.class_initializer(ty)).collect();
    let bodies = initialisers.iter().filter_map(|&method| app.bodies.get(method)).filter(|body| !body.is_frozen);
    let constants: FxHashMap<FieldId, Encoded> =
        bodies.flat_map(|body| static_values(facts, body)).filter(|entry| !unread.contains(&entry.0)).collect();

    let removed = app.rewrite_bodies(|body, facts, driver| {
        let is_initialiser = facts.program[body.method].name == facts.program.known.clinit;
        let is_own = |field: FieldId| facts.program[field].owner == facts.program[body.method].owner;
        let is_lost =
            |field| unread.contains(&field) || is_initialiser && is_own(field) && constants.contains_key(&field);
        let is_needless = |op: Op| matches!(op, Op::Put(field) | Op::PutStatic(field) if is_lost(field.def));
        let stores: Vec<Value> = body.iter().filter(|(_, inst)| is_needless(inst.op)).map(|(value, _)| value).collect();
        if stores.is_empty() {
            return 0;
        }
        let non_null = NonNull::new(facts, body);
        let debts: Vec<_> = stores
            .into_iter()
            .filter_map(|store| Some((store, owed::debt(facts, body, store, non_null.argument(store, 0))?)))
            .collect();
        debts.iter().for_each(|&(store, debt)| owed::pay(facts, body, store, debt));
        driver.finish_edit("fields", body, facts.program);
        debts.len()
    });
    for (field, value) in constants {
        app.program[field].value = Some(value).filter(|value| value.bits() != Some(0));
    }
    app.rewrite_bodies(|body, facts, driver| usize::from(body.is_dirty && driver.optimise(body, facts)));
    for method in initialisers {
        let owner = app.program[method].owner;
        let is_empty = app
            .bodies
            .get(method)
            .is_some_and(|body| !body.is_frozen && body.insts.len() == 1 && body.insts[0].op == Op::Return);
        if is_empty && !app.pins.class(owner).contains(Pin::FROZEN) {
            app.program.remove_method(method);
            app.bodies.take(method);
        }
    }
    app.outdate();
    Ok(removed)
}

fn may_lose_stores(facts: Facts, field: FieldId, may_be_lost: impl Fn(TypeId) -> bool) -> bool {
    let (program, def) = (facts.program, &facts.program[field]);
    if def.origin != Origin::App
        || def.access.contains(Access::VOLATILE)
        || facts.pins.field(field).intersects(Pin::READ | Pin::LIVE | Pin::OPAQUE)
    {
        return false;
    }
    let object = facts.field(field).referent();
    let Some((ty, _)) = object.ty(program) else { return true };
    let is_permanent = matches!(object, Object::String(_))
        || ty == program.known.class
        || program.is_subtype(ty, program.known.enumeration);
    is_permanent || may_be_lost(ty)
}

/// The constants that the initialiser gives its class's fields before anything can look.
fn static_values(facts: Facts, body: &Body) -> Vec<(FieldId, Encoded)> {
    let program = facts.program;
    let mut stored = FxHashMap::<FieldId, Option<Value>>::default();
    for (_, inst) in body.iter() {
        if let Op::PutStatic(field) = inst.op
            && program[field.def].owner == program[body.method].owner
            && facts.knowledge.fields.is_written_first(field.def)
        {
            stored.entry(field.def).and_modify(|value| *value = None).or_insert(Some(inst.args[0]));
        }
    }
    let constant = |(field, value): (FieldId, Option<Value>)| {
        let (ty, value) = (program[field].ty, value?);
        match body[value].op {
            Op::Const(bits) if narrowing::fits(program, body, value, Element::of(program, ty)?) => {
                Some((field, Encoded::from_bits(program.names.letter(ty), bits)))
            }
            Op::String(string) if ty == program.known.string => Some((field, Encoded::Item(Item::String(string)))),
            _ => None,
        }
    };
    stored.into_iter().filter_map(constant).collect()
}
