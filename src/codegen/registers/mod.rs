//! Register allocation.
//!
//! Values that phis, casts and two-address arithmetic connect are [coalesced](coalesce) into webs, and each web is
//! [assigned](assign) one register for its whole life. Where that register is too high for an operand, a short
//! copy stands in. Arguments arrive in the last registers of the frame, so the size of the frame decides which of
//! them are low: a few sizes are tried, and the shortest code wins.

pub(super) mod assign;
mod calls;
pub(super) mod coalesce;
pub(super) mod liveness;
mod occupancy;
pub(super) mod pieces;

use super::devices::Devices;
use super::emit::{self, Emitted};
use super::select::{ANY, BYTE, NIBBLE};
use crate::ir::Body;
use crate::ir::types::Types;
use crate::program::Program;
use coalesce::Webs;
use liveness::Liveness;

/// How many frames just above the pressure are tried.
const TIGHT_FRAMES: u32 = 6;
/// Above this many instructions, only the roomy frame is.
const MAX_INSTS_FOR_SEARCH: usize = 4000;

pub fn allocate(program: &Program, devices: Devices, body: &Body, types: &Types) -> Result<Emitted, String> {
    let live = Liveness::new(program, devices, body);
    let attempt =
        |webs: &Webs, frame: u32| emit::emit(program, &live, webs, types, &assign::assign(&live, webs, frame)?);
    let least = live.pressure.max(live.ins);
    if least <= NIBBLE
        && let Some(emitted) = attempt(&Webs::new(program, &live, types, true), NIBBLE)
    {
        return Ok(emitted);
    }
    let webs = Webs::new(program, &live, types, false);
    let tight = least.max(NIBBLE)..(least.max(NIBBLE) + TIGHT_FRAMES).min(NIBBLE + live.ins);
    let tight =
        tight.filter(|_| body.insts.len() <= MAX_INSTS_FOR_SEARCH).filter_map(|frame| attempt(&webs, frame)).take(2);
    let mut roomy = std::iter::successors(Some(BYTE), |frame| Some(frame * 2 + 1).filter(|&frame| frame < ANY * 2));
    let roomy = roomy.find_map(|frame| (frame >= least).then(|| attempt(&webs, frame.min(ANY - 1)))?);
    tight.chain(roomy).min_by_key(Emitted::units).ok_or("it needs more than 65,535 registers".into())
}
