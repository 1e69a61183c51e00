//! Partial escape analysis: an object lives in registers until the path where it escapes, and is built there.
//!
//! ```text
//! v2 = new Point
//! invoke.direct Point.<init>(v2, v0)        if.eq v1, 0, b1, b2
//! if.eq v1, 0, b1, b2                 b1:   v2 = new Point
//! b1: invoke.static keep(v2)     =>         invoke.direct Point.<init>(v2, v0)
//!     return 0                              invoke.static keep(v2)
//! b2: v3 = get v2, Point.x                  return 0
//!     return v3                       b2:   return v0
//! ```
//!
//! Sound because nothing but the method can see an object before it escapes, and because each path builds it at most
//! once, so identity holds. It is built by its own constructor with the same arguments, which keeps the fence after
//! final fields, and then gets the fields that were stored since. Its class is initialised where it was before.
//!
//! `region` and `plan` do that for one object. Where phis or stores are in the way, the other modules take them apart:
//!
//! | Module | For |
//! |---|---|
//! | `webs` | A variable that holds only new objects of one class, or null, and lets none escape |
//! | `early_reads` | Objects that are only read once paths have met |
//! | `merges` | Objects that are built alike on each way into a join |
//! | `unions` | A variable that holds a new box, or else any reference |
//! | `cycles` | Objects that hold each other |
//!
//! Any use that is not understood is an escape. Objects with finalizers, constructors that do more than store
//! arguments and constants, and arrays of unknown or large size are left alone. An object that escapes under its
//! own lock is built before the lock is taken.

mod allocation;
mod cycles;
mod early_reads;
mod merges;
mod plan;
mod region;
mod survey;
mod unions;
mod webs;

pub use allocation::{Allocation, MAX_LENGTH};
use plan::Plan;
use survey::Survey;

use crate::analysis::facts::Facts;
use crate::ir::{Body, Op};

/// Each object that is sunk costs a pass over the body, so larger bodies get fewer in one run.
const WORK: usize = 60_000;
/// Larger phis are left alone, since each object that flows into one looks at all of it.
const MAX_JOIN: usize = 32;

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let mut rewrites = 0;
    while rewrites <= WORK / body.insts.len()
        && body.insts.iter().any(|inst| Allocation::may_start(facts, inst.op))
        && rewrite_once(&Survey::new(facts, body), body).is_some()
    {
        body.tidy();
        rewrites += 1;
    }
    rewrites
}

/// Sinks one object, or else removes one obstacle.
fn rewrite_once(survey: &Survey, body: &mut Body) -> Option<()> {
    if let Some(plan) = survey.allocations.iter().find_map(|&allocation| Plan::new(survey, body, allocation)) {
        plan.carry_out(survey, body);
        return Some(());
    }
    open_join(survey, body)
        .or_else(|| survey.allocations.iter().find_map(|&each| early_reads::before_rejoining(survey, body, each)))
        .or_else(|| cycles::link_late(survey, body))
}

/// Takes apart one phi that an allocation flows into.
fn open_join(survey: &Survey, body: &mut Body) -> Option<()> {
    let mut uses =
        survey.allocations.iter().flat_map(|&each| survey.users.of(each.object).iter().map(move |&user| (user, each)));
    uses.find_map(|(phi, allocation)| {
        if body[phi].op != Op::Phi || body[phi].args.len() > MAX_JOIN {
            return None;
        }
        webs::dissolve(survey, body, phi)
            .or_else(|| early_reads::before_phi(survey, body, phi, allocation))
            .or_else(|| merges::build_after_join(survey, body, phi))
            .or_else(|| unions::split(survey, body, phi, body[allocation.object].op))
    })
}
