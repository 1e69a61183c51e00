//! Constructors that only put arguments and constants into fields, and what that says of enum constants and singletons.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::facts::Facts;
use super::fields::chains;
use super::library::Trait;
use super::values::{Fact, Object};
use crate::ir::{Bodies, Body, Call, Element, Kind, Op, Value};
use crate::program::{Access, FieldId, MethodId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Field(FieldId),
    EnumName,
    EnumOrdinal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The receiver is argument 0.
    Argument(usize),
    Constant(Kind, i64),
    /// Something else, in a constructor that is not plain.
    Other,
}

#[derive(Clone, Default)]
pub struct Constructor {
    /// In order: a later store to a slot wins.
    pub stores: SmallVec<(Slot, Source), 4>,
    /// It does nothing but these stores.
    pub is_plain: bool,
}

impl Constructor {
    /// `None` if it leaves the slot at zero, provided that it is plain.
    pub fn source(&self, slot: Slot) -> Option<Source> {
        self.stores.iter().rfind(|store| store.0 == slot).map(|store| store.1)
    }
}

#[derive(Default)]
pub struct Constructors {
    summaries: FxHashMap<MethodId, Constructor>,
    /// What the slots of each singleton hold for good.
    contents: FxHashMap<(FieldId, Slot), Fact>,
}

/// How many constructors may call each other in a row and still be summed up.
const MAX_CHAIN: usize = 12;

impl Constructors {
    /// `facts` knows effects and fields.
    pub fn new(facts: Facts, bodies: &Bodies) -> Self {
        let program = facts.program;
        let constructors = bodies.par_iter().filter(|body| program.is_constructor(body.method));
        let summaries =
            constructors.filter_map(|body| Some((body.method, summarise(facts, bodies, body.method, 0)?))).collect();
        let mut this = Self { summaries, contents: FxHashMap::default() };
        let initialisers = bodies.par_iter().filter(|body| program[body.method].name == program.known.clinit);
        this.contents = initialisers.flat_map_iter(|body| this.singleton_contents(facts, body)).collect();
        this
    }

    pub fn get(&self, constructor: MethodId) -> Option<&Constructor> {
        self.summaries.get(&constructor)
    }

    pub fn content(&self, singleton: FieldId, slot: Slot) -> Option<Fact> {
        self.contents.get(&(singleton, slot)).copied()
    }

    fn singleton_contents(&self, facts: Facts, body: &Body) -> Vec<((FieldId, Slot), Fact)> {
        let (mut calls, mut found) = (FxHashMap::<Value, Option<Value>>::default(), Vec::new());
        for (value, inst) in body.iter() {
            match inst.op {
                Op::Invoke(Call::Direct, method) if facts.program.is_constructor(method.def) => {
                    calls.entry(inst.args[0]).and_modify(|call| *call = None).or_insert(Some(value));
                }
                Op::PutStatic(field) if facts.knowledge.fields.is_singleton(field.def) => {
                    let Some(call) = calls.get(&inst.args[0]).copied().flatten().map(|call| &body[call]) else {
                        continue;
                    };
                    let Op::Invoke(_, method) = call.op else { continue };
                    let Some(constructor) = self.get(method.def) else { continue };
                    for &(slot, _) in &constructor.stores {
                        let fact = match constructor.source(slot) {
                            Some(Source::Constant(kind, bits)) => Fact::constant(kind, bits),
                            Some(Source::Argument(n)) => match body[call.args[n]].op {
                                Op::Const(bits) => Fact::constant(body[call.args[n]].kind, bits),
                                Op::String(string) => Fact::object(Object::String(string)),
                                _ => continue,
                            },
                            _ => continue,
                        };
                        let holds = |field: FieldId| {
                            let element = Element::of(facts.program, facts.program[field].ty)
                                .filter(|&element| element != Element::Ref);
                            facts.is_immutable(field)
                                && element
                                    .is_none_or(|element| fact.is_within(Fact::any_element(facts.program, element)))
                        };
                        found.extend(
                            (!matches!(slot, Slot::Field(field) if !holds(field))).then_some(((field.def, slot), fact)),
                        );
                    }
                }
                _ => {}
            }
        }
        found
    }
}

fn summarise(facts: Facts, bodies: &Bodies, method: MethodId, depth: usize) -> Option<Constructor> {
    let program = facts.program;
    let mut summary = Constructor { stores: SmallVec::new(), is_plain: true };
    let Some(body) = bodies.get(method).filter(|_| facts.is_transparent(method)) else {
        let owner = program[method].owner;
        let is_empty = owner == program.known.object || program.names.descriptor(owner) == b"Ljava/lang/Number;";
        summary.is_plain = is_empty && facts.traits(method).contains(Trait::LOCAL);
        if owner == program.known.enumeration {
            summary.stores.extend([(Slot::EnumName, Source::Argument(1)), (Slot::EnumOrdinal, Source::Argument(2))]);
        }
        return Some(summary);
    };
    if body.blocks.len() > 1 || depth > MAX_CHAIN {
        return None;
    }
    let source = |value: Value| match body[value].op {
        Op::Param(n @ 1..) => Source::Argument(n as usize),
        Op::Const(bits) => Source::Constant(body[value].kind, bits),
        _ => Source::Other,
    };
    for (value, inst) in body.iter() {
        match (inst.op, chains(program, body, value)) {
            (Op::Param(_) | Op::Return, _) => {}
            (Op::Put(field), _) if body[inst.args[0]].op == Op::Param(0) => {
                summary.is_plain &=
                    facts.field_always_links(field) && !program[field.def].access.contains(Access::VOLATILE);
                summary.stores.push((Slot::Field(field.def), source(inst.args[1])));
            }
            (_, Some(callee)) => {
                let inner = summarise(facts, bodies, callee, depth + 1)?;
                let outer = |from: Source| if let Source::Argument(n) = from { source(inst.args[n]) } else { from };
                summary.stores.extend(inner.stores.iter().map(|&(slot, from)| (slot, outer(from))));
                summary.is_plain &= inner.is_plain;
            }
            _ => summary.is_plain = false,
        }
    }
    summary.is_plain &= summary.stores.iter().all(|store| store.1 != Source::Other);
    Some(summary)
}
