//! The rewrites. The pipeline says which run, and in what order.

use crate::analysis::pins::Pins;
use crate::ir::Bodies;
use crate::program::Program;

/// All that passes work on.
pub struct App {
    pub program: Program,
    pub bodies: Bodies,
    pub pins: Pins,
}
