//! Who writes each field, and whether anything can see it before that.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{Effect, Places, field_place};
use super::facts::Facts;
use super::pins::Pin;
use crate::ir::{BlockId, Bodies, Body, Call, Dominators, Op, Value};
use crate::program::{FieldId, MethodId, Program, TypeId};

const READ: u8 = 1;
const WRITTEN: u8 = 1 << 1;
const WRITTEN_TWICE: u8 = 1 << 2;
/// By anything but its class's initialiser, or a constructor of its class on the object that it builds.
const WRITTEN_LATER: u8 = 1 << 3;
/// By a constructor, before it calls another.
const WRITTEN_BEFORE_CHAINING: u8 = 1 << 4;
const WRITTEN_FIRST: u8 = 1 << 5;
const SINGLETON: u8 = 1 << 6;

#[derive(Default)]
pub struct Fields {
    /// By field.
    flags: Vec<u8>,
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

impl Fields {
    pub fn scan(program: &Program, bodies: &Bodies) -> Self {
        let flags: Vec<AtomicU8> = program.fields.iter().map(|_| AtomicU8::new(0)).collect();
        let scan = |body: &Body| {
            let (method, mut skipped) = (&program[body.method], Vec::new());
            let is_constructor = program.is_constructor(body.method);
            let last_chain =
                body.iter().rev().find(|(value, _)| is_constructor && chains(program, body, *value).is_some());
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
                    Op::Invoke(Call::Direct, callee) if program.is_constructor(callee.def) => {
                        let due = match body[inst.args[0]].op {
                            Op::New(class) => Some(class),
                            _ => program[method.owner].superclass.filter(|_| program[callee.def].owner != method.owner),
                        };
                        skipped.extend(
                            due.into_iter()
                                .flat_map(|class| program.superclasses(class))
                                .take_while(|&class| class != program[callee.def].owner),
                        );
                    }
                    _ => {}
                }
            }
            skipped
        };
        let skipped = bodies.par_iter().flat_map_iter(scan).collect();
        Self { flags: flags.into_iter().map(AtomicU8::into_inner).collect(), skipped }
    }

    /// The fields that are written before any read, each with whether it is a singleton. `facts` knows effects.
    pub fn find_written_first(facts: Facts, bodies: &Bodies) -> Vec<(FieldId, bool)> {
        let program = facts.program;
        let in_class = |&ty: &TypeId| {
            let Some(class) = program.app_class(ty) else { return Vec::new() };
            // A superclass's initialiser runs first, and could look.
            let is_first = class.supertypes().all(|ty| !facts.initialisation_shows(ty));
            let initialiser = program.class_initializer(ty).and_then(|method| bodies.get(method)).filter(|_| is_first);
            let mut found =
                initialiser.map(|body| singletons(facts, body, first_stores(facts, body))).unwrap_or_default();

            let is_exposed =
                |&class: &TypeId| facts.pins.class(class).contains(Pin::UNCONSTRUCTED) || facts.has_finalizer(class);
            let targets = &facts.knowledge.targets;
            if class.fields.is_empty()
                || facts.knowledge.fields.skipped.contains(&ty)
                || targets.is_open(ty)
                || targets.instances(ty).iter().any(is_exposed)
            {
                return found;
            }
            let constructors = class.methods.iter().filter(|&&method| program.is_constructor(method));
            let mut common: Option<Vec<FieldId>> = None;
            for &constructor in constructors {
                let Some(body) = bodies.get(constructor) else { return found };
                let mut chained = body.iter().filter_map(|(value, _)| chains(program, body, value)).peekable();
                if chained.peek().is_none() || chained.any(|callee| program[callee].owner != ty) {
                    let stored: FxHashSet<FieldId> =
                        first_stores(facts, body).into_iter().map(|store| store.0).collect();
                    common.get_or_insert_with(|| class.fields.clone()).retain(|field| stored.contains(field));
                }
            }
            found.extend(common.into_iter().flatten().map(|field| (field, false)));
            found
        };
        program
            .app_classes
            .par_iter()
            .flat_map_iter(in_class)
            .filter(|found| !facts.pins.field(found.0).intersects(Pin::WRITTEN | Pin::OPAQUE))
            .collect()
    }

    pub fn note_written_first(&mut self, found: Vec<(FieldId, bool)>) {
        for (field, is_singleton) in found {
            self.flags[field.index()] |= WRITTEN_FIRST | if is_singleton { SINGLETON } else { 0 };
        }
    }

    /// A field that was added since has every flag in `unknown`.
    fn has(&self, field: FieldId, flag: u8, unknown: bool) -> bool {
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

    /// It still holds zero when a constructor of its class starts.
    pub fn starts_at_zero(&self, field: FieldId) -> bool {
        !self.has(field, WRITTEN_BEFORE_CHAINING, true)
    }

    /// A static field that only ever holds one object, which its initialiser makes and which no other such field holds.
    pub fn is_singleton(&self, field: FieldId) -> bool {
        self.has(field, SINGLETON, false)
    }
}

/// The stores of an initialiser or constructor to its own class's fields that every return comes after, and that
/// nothing which could read the field comes before.
fn first_stores(facts: Facts, body: &Body) -> Vec<(FieldId, Value)> {
    let (program, dominators) = (facts.program, Dominators::new(body));
    let (owner, is_static) = (program[body.method].owner, program[body.method].access.is_static());
    let returns = body.block_ids().filter(|&block| body[body[block].terminator()].op == Op::Return);
    let Some(exit) = returns.reduce(|a, b| dominators.common(a, b)) else { return Vec::new() };
    // A handler or branch that skips the stores must not get to show the object, or to run other code.
    let strays = body.block_ids().filter(|&block| block > exit && !dominators.dominates(exit, block));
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
                    let is_unseen = !read.contains(&field.def) && places & field_place(field.def) == 0;
                    if is_on_every_path
                        && is_unseen
                        && !body[block].guards(value)
                        && (is_static || is_this(inst.args[0]))
                    {
                        stores.push((field.def, inst.args[inst.args.len() - 1]));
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

fn singletons(facts: Facts, body: &Body, stores: Vec<(FieldId, Value)>) -> Vec<(FieldId, bool)> {
    let first_loop = body.block_ids().find(|&block| body.is_loop_header(block));
    let runs_once = |value: Value| first_loop.is_none_or(|block| value < body[block].insts[0]);
    let mut holders = FxHashMap::default();
    let classify = |(field, value): (FieldId, Value)| {
        let is_new =
            matches!(body[value].op, Op::New(_)) && runs_once(value) && facts.knowledge.fields.has_one_store(field);
        (field, is_new && *holders.entry(value).or_insert(field) == field)
    };
    stores.into_iter().map(classify).collect()
}
