//! The rewrites. The pipeline says which run, and in what order.

pub mod driver;
pub mod program;

use crate::analysis::pins::{Pin, Pins};
use crate::ir::Bodies;
use crate::mapping::Mapping;
use crate::program::Program;
use crate::rules::{Assumptions, Rules};
use driver::Driver;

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
}

impl App {
    /// Everything starts out pinned, and no body is lifted.
    pub fn new(program: Program, rules: Rules, driver: Driver) -> Self {
        let (pins, assumptions) = (Pins::uniform(&program, Pin::all() - Pin::OPAQUE), rules.assumptions_for(&program));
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
        }
    }
}
