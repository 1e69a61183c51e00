//! Who writes each field, and whether anything can see it before that.

use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{Effect, Places, field_place};
use super::facts::Facts;
use super::pins::Pin;
use super::shapes::is_clone;
use crate::ir::{BlockId, Bodies, Body, Call, Dominators, Op, Users, Value};
use crate::program::{Access, FieldId, MethodId, Program, TypeId};

const READ: u16 = 1;
const WRITTEN: u16 = 1 << 1;
const WRITTEN_TWICE: u16 = 1 << 2;
/// By anything but its class's initialiser, or a constructor of its class on the object that it builds.
const WRITTEN_LATER: u16 = 1 << 3;
/// By a constructor, before it calls another.
const WRITTEN_BEFORE_CHAINING: u16 = 1 << 4;
const WRITTEN_FIRST: u16 = 1 << 5;
const SINGLETON: u16 = 1 << 6;
/// No other thread can read it between two stores of its constructors or initialiser.
const SETTLED_UNSEEN: u16 = 1 << 7;
/// Code may get hold of the array in a static field, and does more than clone it and read it.
const SHARES_ARRAY: u16 = 1 << 8;

#[derive(Default)]
pub struct Fields {
    /// By field.
    flags: Vec<u16>,
    /// Classes whose constructors some of their instances skip.
    skipped: FxHashSet<TypeId>,
}

/// The call in which a constructor hands its object to another.
pub fn chains(program: &Program, body: &Body, value: Value) -> Option<MethodId> {
    match body[value].op {
        Op::Invoke(Call::Direct, callee)
            if program.is_constructor(callee.def) && body[body[value].args[0]].op == Op::Param(0) =>
        {
            Some(callee.def)
        }
        _ => None,
    }
}

/// The classes whose constructors a call of one passes over.
pub fn skipped_classes(program: &Program, body: &Body, call: Value) -> impl Iterator<Item = TypeId> {
    let (inst, owner) = (&body[call], program[body.method].owner);
    let called = inst.op.callee().filter(|&it| program.is_constructor(it)).map(|it| program[it].owner);
    let due = called.and_then(|called| match inst.args.first().map(|&object| body[object].op)? {
        Op::New(class) => Some(class),
        _ => program[owner].superclass.filter(|_| called != owner),
    });
    due.into_iter().flat_map(|class| program.superclasses(class)).take_while(move |&class| Some(class) != called)
}

impl Fields {
    pub fn scan(program: &Program, bodies: &Bodies) -> Self {
        let flags: Vec<AtomicU16> = program.fields.iter().map(|_| AtomicU16::new(0)).collect();
        let scan = |body: &Body| {
            let (method, mut skipped) = (&program[body.method], Vec::new());
            let is_constructor = program.is_constructor(body.method);
            let last_chain =
                body.iter().rev().find(|(value, _)| is_constructor && chains(program, body, *value).is_some());
            for field in shared_arrays(program, body) {
                flags[field.index()].fetch_or(SHARES_ARRAY, Relaxed);
            }
            for (value, inst) in body.iter() {
                match inst.op {
                    Op::Get(field) | Op::GetStatic(field) if flags[field.def.index()].load(Relaxed) & READ == 0 => {
                        flags[field.def.index()].fetch_or(READ, Relaxed);
                    }
                    Op::Put(field) | Op::PutStatic(field) => {
                        let is_building = match inst.op {
                            Op::Put(_) => is_constructor && body[inst.args[0]].op == Op::Param(0),
                            _ => method.name == program.known.clinit,
                        };
                        let later =
                            if is_building && program[field.def].owner == method.owner { 0 } else { WRITTEN_LATER };
                        let is_early = last_chain.is_some_and(|(chain, inst)| {
                            value < chain && matches!(inst.op, Op::Invoke(_, callee) if callee.owner == method.owner)
                        });
                        let slot = &flags[field.def.index()];
                        if slot.fetch_or(WRITTEN | later | if is_early { WRITTEN_BEFORE_CHAINING } else { 0 }, Relaxed)
                            & WRITTEN
                            != 0
                        {
                            slot.fetch_or(WRITTEN_TWICE, Relaxed);
                        }
                    }
                    _ => skipped.extend(skipped_classes(program, body, value)),
                }
            }
            skipped
        };
        let skipped = bodies.par_iter().flat_map_iter(scan).collect();
        Self { flags: flags.into_iter().map(AtomicU16::into_inner).collect(), skipped }
    }

    /// The fields that are written before any read, each with its flags. `facts` knows effects.
    pub fn find_written_first(facts: Facts, bodies: &Bodies) -> Vec<(FieldId, u16)> {
        let program = facts.program;
        let targets = &facts.knowledge.targets;
        let is_exposed = targets.any_instance(program, |class| {
            facts.pins.class(class).contains(Pin::UNCONSTRUCTED) || facts.has_finalizer(class)
        });
        let in_class = |&ty: &TypeId| {
            let Some(class) = program.app_class(ty) else { return Vec::new() };
            let is_first = facts.starts_unseen(ty);
            let initialiser = program.class_initializer(ty).and_then(|method| bodies.get(method)).filter(|_| is_first);
            let mut found =
                initialiser.map(|body| singletons(facts, body, first_stores(facts, body))).unwrap_or_default();

            if class.fields.is_empty()
                || facts.knowledge.fields.skipped.contains(&ty)
                || targets.is_open(ty)
                || is_exposed[ty.index()]
            {
                return found;
            }
            let constructors = class.methods.iter().filter(|&&method| program.is_constructor(method));
            let (mut common, mut stored_late): (Option<Vec<FieldId>>, _) = (None, FxHashSet::default());
            for &constructor in constructors {
                let Some(body) = bodies.get(constructor) else { return found };
                let mut chained = body.iter().filter_map(|(value, _)| chains(program, body, value)).peekable();
                let first = first_stores(facts, body);
                if chained.peek().is_none() || chained.any(|callee| program[callee].owner != ty) {
                    let stored: FxHashSet<FieldId> = first.iter().map(|store| store.0).collect();
                    common.get_or_insert_with(|| class.fields.clone()).retain(|field| stored.contains(field));
                }
                stored_late.extend(body.iter().filter_map(|(value, inst)| match inst.op {
                    Op::Put(field) if first.binary_search_by_key(&value, |store| store.1).is_err() => Some(field.def),
                    _ => None,
                }));
            }
            let flags = |field| WRITTEN_FIRST | if stored_late.contains(&field) { 0 } else { SETTLED_UNSEEN };
            // Serialisers make instances that run no constructor, and leave their transient fields at zero.
            let is_set = |&field: &FieldId| !program[field].access.contains(Access::TRANSIENT);
            found.extend(common.into_iter().flatten().filter(is_set).map(|field| (field, flags(field))));
            found
        };
        program
            .app_classes
            .par_iter()
            .flat_map_iter(in_class)
            .filter(|found| !facts.pins.field(found.0).intersects(Pin::WRITTEN | Pin::OPAQUE))
            .collect()
    }

    pub fn note(&mut self, found: Vec<(FieldId, u16)>) {
        found.into_iter().for_each(|(field, flags)| self.flags[field.index()] |= flags);
    }

    /// A field that was added since has every flag in `unknown`.
    fn has(&self, field: FieldId, flag: u16, unknown: bool) -> bool {
        self.flags.get(field.index()).map_or(unknown, |flags| flags & flag != 0)
    }

    /// By visible code, as are the writes below.
    pub fn is_read(&self, field: FieldId) -> bool {
        self.has(field, READ, true)
    }

    /// Nothing writes it once its object or class is initialised.
    pub fn is_set_once(&self, field: FieldId) -> bool {
        !self.has(field, WRITTEN_LATER, true)
    }

    pub fn has_one_store(&self, field: FieldId) -> bool {
        !self.has(field, WRITTEN_TWICE, true)
    }

    /// No read sees the value that it starts out with.
    pub fn is_written_first(&self, field: FieldId) -> bool {
        self.has(field, WRITTEN_FIRST, false)
    }

    /// It is written first, and its constructors or initialiser are done with it before another thread can look.
    pub fn is_settled_unseen(&self, field: FieldId) -> bool {
        self.has(field, SETTLED_UNSEEN, false)
    }

    pub fn may_share_array(&self, field: FieldId) -> bool {
        self.has(field, SHARES_ARRAY, true)
    }

    /// It still holds zero when a constructor of its class starts.
    pub fn starts_at_zero(&self, field: FieldId) -> bool {
        !self.has(field, WRITTEN_BEFORE_CHAINING, true)
    }

    /// A static field that only ever holds one object, which its initialiser makes and which no other such field holds.
    pub fn is_singleton(&self, field: FieldId) -> bool {
        self.has(field, SINGLETON, false)
    }
}

/// The static fields whose arrays the body lets go of, may change, or got from elsewhere.
fn shared_arrays(program: &Program, body: &Body) -> Vec<FieldId> {
    let array_field = |op: Op| match op {
        Op::GetStatic(field) | Op::PutStatic(field) => program.names.element(program[field.def].ty).map(|_| field.def),
        _ => None,
    };
    if body.insts.iter().all(|inst| array_field(inst.op).is_none()) {
        return Vec::new();
    }
    let users = Users::new(body);
    let reads = |&user: &Value| match body[user].op {
        Op::Invoke(_, method) => is_clone(program, method.def),
        op => matches!(op, Op::ArrayGet(_) | Op::ArrayLength | Op::NullCheck),
    };
    let is_shared = |value: Value| match body[value].args.first() {
        None => !users.of(value).iter().all(reads),
        Some(&array) => {
            let fills = |user: Value| {
                matches!(body[user].op, Op::ArrayPut(_) | Op::FillArray(_)) && !body[user].args[1..].contains(&array)
            };
            !matches!(body[array].op, Op::NewArray(_) | Op::FilledArray(_))
                || !users.of(array).iter().all(|user| *user == value || fills(*user) || reads(user))
        }
    };
    body.iter().filter_map(|(value, inst)| array_field(inst.op).filter(|_| is_shared(value))).collect()
}

/// The stores of an initialiser or constructor to its own class's fields that every return comes after, and that
/// nothing which could read the field comes before.
fn first_stores(facts: Facts, body: &Body) -> Vec<(FieldId, Value)> {
    let (program, dominators) = (facts.program, Dominators::new(body));
    let (owner, is_static) = (program[body.method].owner, program[body.method].access.is_static());
    let returns = body.block_ids().filter(|&block| body[body[block].terminator()].op == Op::Return);
    let Some(exit) = returns.reduce(|a, b| dominators.common(a, b)) else { return Vec::new() };
    // A handler or branch that skips the stores must not get to show the object, or to run other code.
    let (mut leads_to_exit, mut pending) = (vec![false; body.blocks.len()], vec![exit]);
    while let Some(block) = pending.pop() {
        if block <= exit && !std::mem::replace(&mut leads_to_exit[block.index()], true) {
            pending.extend(&body[block].preds);
        }
    }
    let strays = body.block_ids().filter(|&block| !leads_to_exit[block.index()] && !dominators.dominates(exit, block));
    let mut stray = strays.flat_map(|block| &body[block].insts);
    let is_this = |value: Value| !is_static && body[body.uncast(value)].op == Op::Param(0);
    let shows = |&value: &Value| {
        if is_static {
            facts.effects(body, value, true).reads != 0
        } else {
            body[value].args.iter().any(|&arg| is_this(arg))
        }
    };
    if stray.any(shows) {
        return Vec::new();
    }
    let (mut stores, mut read, mut places): (_, FxHashSet<FieldId>, Places) = (Vec::new(), FxHashSet::default(), 0);
    let mut loop_end = BlockId::ENTRY;
    for block in body.block_ids().take(exit.index() + 1) {
        // Every block that can run before this one has been seen, unless a loop spans it.
        loop_end = body[block].preds.iter().copied().fold(loop_end, Ord::max);
        let is_on_every_path = dominators.dominates(block, exit) && (loop_end < block || block == BlockId::ENTRY);
        for &value in &body[block].insts {
            let inst = &body[value];
            match inst.op {
                Op::Put(field) | Op::PutStatic(field)
                    if program[field.def].owner == owner && (inst.args.len() == 1) == is_static =>
                {
                    let is_unseen = !read.contains(&field.def) && places & field_place(program, field.def) == 0;
                    if is_on_every_path
                        && is_unseen
                        && !body[block].guards(value)
                        && (is_static || is_this(inst.args[0]))
                    {
                        stores.push((field.def, value));
                    }
                }
                Op::Get(field) | Op::GetStatic(field) if program[field.def].owner == owner => {
                    _ = read.insert(field.def)
                }
                _ if is_static => places |= facts.effects(body, value, true).reads,
                Op::Invoke(call, _) if call != Call::Static && is_this(inst.args[0]) => {
                    let effects = facts.effects(body, value, true);
                    if effects.flags.contains(Effect::LEAKS_RECEIVER) {
                        return stores;
                    }
                    places |= if effects.flags.contains(Effect::READS_RECEIVER) { effects.reads } else { 0 };
                }
                _ => {}
            }
            let shown = inst.args.iter().skip(usize::from(inst.op.dereferences())).any(|&arg| is_this(arg));
            if shown && !matches!(inst.op, Op::Cast(_)) {
                return stores;
            }
        }
    }
    stores
}

fn singletons(facts: Facts, body: &Body, stores: Vec<(FieldId, Value)>) -> Vec<(FieldId, u16)> {
    let first_loop = body.block_ids().find(|&block| body.is_loop_header(block));
    let runs_once = |value: Value| first_loop.is_none_or(|block| value < body[block].insts[0]);
    let mut holders = FxHashMap::default();
    let classify = |(field, store): (FieldId, Value)| {
        let value = body[store].args[0];
        let is_new =
            matches!(body[value].op, Op::New(_)) && runs_once(value) && facts.knowledge.fields.has_one_store(field);
        let is_singleton = is_new && *holders.entry(value).or_insert(field) == field;
        // Other threads wait for the initialiser.
        (field, WRITTEN_FIRST | SETTLED_UNSEEN | if is_singleton { SINGLETON } else { 0 })
    };
    stores.into_iter().map(classify).collect()
}
