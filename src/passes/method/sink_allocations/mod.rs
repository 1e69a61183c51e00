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
//! Where that alone does not work, `webs`, `unions`, `joins` and `cycles` take apart the phis and stores in the way.
//!
//! Any use that is not understood is an escape. Objects with finalizers, constructors that do more than store
//! arguments and constants, and arrays of unknown or large size are left alone. An object that escapes under its
//! own lock is built before the lock is taken.

mod allocation;
mod cycles;
mod joins;
mod plan;
mod unions;
mod webs;

pub use allocation::{Allocation, MAX_LENGTH};

use crate::analysis::facts::Facts;
use crate::ir::{Body, Users};

/// Each object that is sunk costs a pass over the body, so larger bodies get fewer in one run.
const WORK: usize = 60_000;

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let mut sunk = 0;
    while sunk <= WORK / body.insts.len() && body.insts.iter().any(|inst| Allocation::may_start(facts, inst.op)) {
        let (users, homes) = (Users::new(body), body.homes());
        // The last first: an object comes after those that it holds, and frees them.
        let allocations: Vec<Allocation> =
            body.iter().rev().filter_map(|(value, _)| Allocation::at(facts, body, &users, value)).collect();
        if let Some(plan) =
            allocations.iter().find_map(|allocation| plan::Plan::new(facts, body, &users, &homes, allocation))
        {
            body.sunk.extend(plan.allocation.record(body));
            plan.carry_out(facts, body, &homes);
        } else if !joins::open_join(facts, body, &users, &homes, &allocations)
            && !allocations
                .iter()
                .any(|each| joins::read_before_rejoining(facts, body, &users, &homes, *each).is_some())
            && cycles::link_late(facts, body, &users, &homes, &allocations).is_none()
        {
            break;
        }
        body.tidy();
        sunk += 1;
    }
    sunk
}
