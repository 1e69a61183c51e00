//! For a report: about how many bytes each pass saved, and which allocations were sunk.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::codegen::select;
use crate::ir::{Bodies, Sunk};
use crate::program::{MethodId, Program, weight};

pub struct Ledger(Mutex<Entries>);

#[derive(Default)]
pub struct Entries {
    /// By pass. A program pass does not count what the method passes that it ran saved.
    pub saved: FxHashMap<&'static str, i64>,
    pub sunk: BTreeSet<Sunk>,
    /// What the program weighs, as far as the entries tell.
    balance: i64,
}

impl Ledger {
    pub fn new(program: &Program) -> Self {
        Self(Mutex::new(Entries { balance: weigh(program, &Bodies::default()), ..Entries::default() }))
    }

    pub fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A method pass has taken a body from one number of code units to another.
    pub fn credit(&self, pass: &'static str, before: u32, after: u32) {
        self.entries().enter(pass, weight::code(before) as i64 - weight::code(after) as i64);
    }

    /// Credits a program pass that has just ended with whatever else has changed.
    pub fn settle(&self, pass: &'static str, program: &Program, bodies: &Bodies) {
        let weight = weigh(program, bodies);
        let mut entries = self.entries();
        let saved = entries.balance - weight;
        entries.enter(pass, saved);
        entries.sunk.extend(bodies.iter().flat_map(|body| &body.sunk));
    }
}

impl Entries {
    fn enter(&mut self, pass: &'static str, saved: i64) {
        *self.saved.entry(pass).or_default() += saved;
        self.balance -= saved;
    }
}

fn weigh(program: &Program, bodies: &Bodies) -> i64 {
    let methods: Vec<MethodId> = program.app_methods().collect();
    let code = |&method: &MethodId| match bodies.get(method) {
        Some(body) if body.edited => weight::code(select::estimate(body)),
        _ if program[method].code.is_some() => weight::code(program.input_code_units(method)),
        _ => 0,
    };
    let fields = program.app_fields().map(|field| (program[field].name, weight::FIELD));
    let classes = program.app_classes.iter().map(|&ty| (program.names.descriptor_id(ty), weight::CLASS));
    let declarations =
        methods.iter().map(|&method| (program[method].name, weight::METHOD)).chain(fields).chain(classes);
    let mut names = FxHashSet::default();
    // Half of a declaration's usual weight is its name, which renaming shortens and shares.
    let declared = declarations.map(|(name, usual)| {
        usual / 2 + if names.insert(name) { weight::string(program.names.string(name)) } else { 0 }
    });
    (declared.sum::<u64>() + methods.par_iter().map(code).sum::<u64>()) as i64
}
