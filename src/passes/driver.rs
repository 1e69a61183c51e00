//! Runs method passes, and keeps the switches and counts of all passes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::ir::Body;

pub struct MethodPass {
    pub name: &'static str,
    pub about: &'static str,
    /// Gets a tidy body, and returns how many rewrites it made.
    pub run: fn(&mut Body) -> usize,
}

pub struct Driver {
    pub method_passes: Vec<&'static MethodPass>,
    /// Has the enabled passes.
    counts: IndexMap<&'static str, AtomicUsize, FxBuildHasher>,
    /// When bisecting: how many rewrites are still allowed, and the last that was.
    allowance: Option<Mutex<(usize, Option<String>)>>,
    pub verifies: bool,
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
        Self { method_passes, counts, allowance: bisect.map(|limit| Mutex::new((limit, None))), verifies }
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
