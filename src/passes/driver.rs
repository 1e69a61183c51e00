//! Runs method passes, and keeps the switches and counts of all passes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::faults::Crash;
use super::ledger::Ledger;
use crate::analysis::facts::Facts;
use crate::codegen::select;
use crate::ir::{self, Body};
use crate::program::Program;

/// How many times the method passes go round one body, at most.
const MAX_ROUNDS: usize = 5;

pub struct MethodPass {
    pub name: &'static str,
    pub about: &'static str,
    /// Gets a tidy body, and returns how many rewrites it made.
    pub run: fn(&mut Body, Facts) -> usize,
}

pub struct Driver {
    method_passes: Vec<&'static MethodPass>,
    /// Has the enabled passes.
    counts: IndexMap<&'static str, AtomicUsize, FxBuildHasher>,
    /// When bisecting: how many rewrites are still allowed, and the last that was.
    allowance: Option<Mutex<(usize, Option<String>)>>,
    verifies: bool,
    pub crash: Crash,
    /// Kept only for a report.
    pub ledger: Option<Ledger>,
}

impl Driver {
    pub fn new(
        all: &'static [MethodPass],
        enabled: impl Iterator<Item = &'static str>,
        bisect: Option<usize>,
        verifies: bool,
    ) -> Self {
        let counts: IndexMap<_, _, _> = enabled.map(|name| (name, AtomicUsize::new(0))).collect();
        let method_passes = all.iter().filter(|pass| counts.contains_key(pass.name)).collect();
        Self {
            method_passes,
            counts,
            allowance: bisect.map(|limit| Mutex::new((limit, None))),
            verifies,
            crash: Crash::default(),
            ledger: None,
        }
    }

    /// Runs the method passes until each has seen the body as it is, and says whether any changed it.
    pub fn optimise(&self, body: &mut Body, facts: Facts) -> bool {
        !body.is_frozen && self.run_method_passes(body, facts, true)
    }

    /// As `optimise`, for new facts. To a body that the passes have seen, those bring little but dead code.
    pub fn revisit(&self, body: &mut Body, facts: Facts) {
        let mut dead_code = self.method_passes.iter().filter(|pass| pass.name == "dead-code");
        if body.is_dirty || dead_code.any(|pass| (pass.run)(&mut body.clone(), facts) > 0) {
            self.optimise(body, facts);
        }
    }

    /// As `optimise`, for an untidy copy that may be thrown away, so that nothing is counted.
    pub fn optimise_on_trial(&self, body: &mut Body, facts: Facts) {
        self.finish_edit("inline-to-sink", body, facts.program);
        self.run_method_passes(body, facts, false);
    }

    fn run_method_passes(&self, body: &mut Body, facts: Facts, counts: bool) -> bool {
        let (passes, mut idle, mut changed) = (self.method_passes.len(), 0, false);
        let mut account = self.ledger.as_ref().filter(|_| counts).map(|ledger| (ledger, select::estimate(body)));
        for pass in self.method_passes.iter().cycle().take(passes * MAX_ROUNDS) {
            let backup = (counts && self.is_bisecting()).then(|| body.clone());
            let _place = self.crash.note(pass.name, body.method);
            let rewrites = (pass.run)(body, facts);
            let describe = || format!("{} in {}", pass.name, facts.program.method_name(body.method));
            if rewrites > 0 && (!counts || self.allows(describe)) {
                self.count(pass.name, if counts { rewrites } else { 0 });
                self.finish_edit(pass.name, body, facts.program);
                if let Some((ledger, units)) = &mut account {
                    let before = std::mem::replace(units, select::estimate(body));
                    ledger.credit(pass.name, before, *units);
                }
                (idle, changed) = (0, true);
                continue;
            }
            backup.into_iter().for_each(|backup| *body = backup);
            idle += 1;
            if idle == passes {
                break;
            }
        }
        body.is_dirty = false;
        changed
    }

    /// Tidies a body that a pass has changed.
    pub fn finish_edit(&self, pass: &'static str, body: &mut Body, program: &Program) {
        let _place = self.crash.note(pass, body.method);
        body.last_pass = Some(pass);
        body.tidy();
        (body.edited, body.is_dirty) = (true, true);
        if let Some(fault) = self.verifies.then(|| ir::verify(program, body).err()).flatten() {
            panic!(
                "{pass} broke {}: {fault}\n{}",
                program.method_name(body.method),
                ir::text::print_body(program, body)
            );
        }
    }

    pub fn is_enabled(&self, pass: &str) -> bool {
        self.counts.contains_key(pass)
    }

    pub fn count(&self, pass: &str, rewrites: usize) {
        self.counts[pass].fetch_add(rewrites, Relaxed);
    }

    pub fn counts(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.counts.iter().map(|(name, count)| (*name, count.load(Relaxed)))
    }

    /// Whether the output differs from the input because a rule said so.
    pub fn rules_changed_code(&self) -> bool {
        self.counts.get("assume").is_some_and(|count| count.load(Relaxed) > 0)
    }

    pub fn is_bisecting(&self) -> bool {
        self.allowance.is_some()
    }

    /// Whether one more rewrite may be made. Bisecting runs on one thread, so the order of asking is fixed.
    pub fn allows(&self, describe: impl FnOnce() -> String) -> bool {
        let Some(allowance) = &self.allowance else { return true };
        let mut allowance = allowance.lock().expect("describing does not panic");
        allowance.0.checked_sub(1).map(|left| *allowance = (left, Some(describe()))).is_some()
    }

    pub fn last_rewrite(&self) -> Option<String> {
        self.allowance.as_ref()?.lock().ok()?.1.clone()
    }
}
