//! The rewrites. The pipeline says which run, and in what order.

pub mod driver;
pub mod faults;
pub mod ledger;
pub mod method;
pub mod program;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::Result;
use crate::analysis::facts::{Facts, Knowledge};
use crate::analysis::pins::{Pin, Pins};
use crate::analysis::values::{self, Values};
use crate::ir::{Bodies, Body};
use crate::mapping::Mapping;
use crate::program::{MethodId, Program, TypeId};
use crate::rules::{Assumptions, Rules};
use driver::Driver;
use program::rename::kept::KeptNames;

/// All that passes work on.
pub struct App {
    pub program: Program,
    pub bodies: Bodies,
    pub pins: Pins,
    pub rules: Rules,
    pub assumptions: Assumptions,
    pub driver: Driver,
    pub renames: bool,
    /// A mapping will be written, so stack traces need not make sense without it.
    pub has_mapping: bool,
    /// It leads from the input's names to the source's.
    pub input_mapping: Option<Mapping>,
    pub shaking: program::shake::Shaking,
    /// The classes that the user wants left as they are.
    pub skipped: FxHashSet<TypeId>,
    /// As the pipeline starts. Passes only take annotations away, so no more are spelled later.
    spelled_names: Option<KeptNames>,
    is_frozen: bool,
    is_outdated: bool,
    knowledge: Option<Knowledge>,
    values: Option<Values>,
}

impl App {
    /// Everything starts out pinned, and no body is lifted.
    pub fn new(program: Program, rules: Rules, driver: Driver) -> Self {
        let pins = Pins::uniform(&program, Pin::all() - Pin::OPAQUE - Pin::PROBED);
        let assumptions =
            if driver.is_enabled("assume") { rules.assumptions_for(&program) } else { Assumptions::default() };
        Self {
            program,
            bodies: Bodies::default(),
            pins,
            rules,
            assumptions,
            driver,
            renames: false,
            has_mapping: false,
            input_mapping: None,
            shaking: Default::default(),
            skipped: FxHashSet::default(),
            spelled_names: None,
            is_frozen: false,
            is_outdated: false,
            knowledge: None,
            values: None,
        }
    }

    /// Makes [`App::facts`] available. `with_values` analyses afresh, and adds the values of members.
    pub fn analyse(&mut self, with_values: bool) -> Result<()> {
        self.lift_and_freeze()?;
        if with_values || self.knowledge.is_none() || self.is_outdated {
            self.forget();
            self.knowledge =
                Some(Knowledge::new(&self.program, &self.bodies, &self.pins, &self.rules, &self.assumptions));
            self.values = with_values.then(|| values::solve(self.facts(), &self.bodies));
        }
        Ok(())
    }

    /// As `analyse`, for a pass that runs no method pass and asks only for targets, effects and nullness.
    pub fn analyse_roughly(&mut self) -> Result<()> {
        if self.knowledge.is_some() { Ok(()) } else { self.analyse(false) }
    }

    /// For a pass that has changed what fields hold or constructors store, but no signature or class.
    pub fn outdate(&mut self) {
        (self.values, self.is_outdated) = (None, true);
    }

    /// For a pass that rewrites bodies and needs no facts.
    pub fn lift_and_freeze(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.is_frozen, true) {
            self.bodies.lift(&self.program, &self.program.app_methods().collect::<Vec<_>>())?;
            program::freeze::freeze(self);
            self.spelled_names = self.renames.then(|| KeptNames::new(&self.program, &self.pins));
        }
        Ok(())
    }

    /// Whether the method may have its present name in the output.
    pub fn may_keep_name(&self, method: MethodId) -> bool {
        self.pins.method(method).contains(Pin::NAME)
            || self.spelled_names.as_ref().is_none_or(|kept| kept.contains(&self.program, method))
    }

    /// Whether the bodies whose references fail to link have been found.
    pub fn has_frozen(&self) -> bool {
        self.is_frozen
    }

    /// For a pass that has changed signatures or classes.
    pub fn forget(&mut self) {
        (self.knowledge, self.values, self.is_outdated) = (None, None, false);
    }

    pub fn facts(&self) -> Facts<'_> {
        let Self { program, pins, rules, assumptions, knowledge, values, .. } = self;
        Facts {
            program,
            pins,
            rules,
            assumptions,
            knowledge: knowledge.as_ref().expect("the pass has analysed"),
            values: values.as_ref(),
        }
    }

    /// Rewrites every body that is not frozen, in parallel, and sums what `rewrite` counts.
    pub fn rewrite_bodies(&mut self, rewrite: impl Fn(&mut Body, Facts, &Driver) -> usize + Sync) -> usize {
        let mut bodies = std::mem::take(&mut self.bodies);
        let (facts, driver) = (self.facts(), &self.driver);
        let count = bodies.par_iter_mut().filter(|body| !body.is_frozen).map(|body| rewrite(body, facts, driver)).sum();
        self.bodies = bodies;
        count
    }
}
