//! What every rewrite of the pass asks about a body. It holds until one of them changes the body.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::allocation::Allocation;
use crate::analysis::facts::Facts;
use crate::ir::{BlockId, Body, Op, Users, Value};

/// The most phis that pass one variable on.
const MAX_PHIS: usize = 8;
/// How many blocks a search for a fork or an allocation goes up.
const MAX_CHAIN: usize = 8;

pub type Phis = IndexSet<Value, FxBuildHasher>;

pub struct Survey<'a> {
    pub facts: Facts<'a>,
    pub users: Users,
    pub homes: Vec<BlockId>,
    /// The last first: an object comes after those that it holds, and frees them.
    pub allocations: Vec<Allocation>,
}

impl<'a> Survey<'a> {
    pub fn new(facts: Facts<'a>, body: &Body) -> Self {
        let users = Users::new(body);
        let allocations =
            body.iter().rev().filter_map(|(value, _)| Allocation::at(facts, body, &users, value)).collect();
        Self { facts, users, homes: body.homes(), allocations }
    }

    pub fn home(&self, value: Value) -> BlockId {
        self.homes[value.index()]
    }

    pub fn allocation(&self, object: Value) -> Option<Allocation> {
        Some(self.allocations[self.allocations.binary_search_by(|each| object.cmp(&each.object)).ok()?])
    }

    /// The phi and all that it flows into, unless they are too many.
    pub fn phis_from(&self, body: &Body, phi: Value) -> Option<Phis> {
        let (mut phis, mut next) = (Phis::from_iter([phi]), 0);
        while let Some(&phi) = phis.get_index(next) {
            phis.extend(self.users.of(phi).iter().filter(|&&user| body[user].op == Op::Phi));
            next = (phis.len() <= MAX_PHIS).then_some(next + 1)?;
        }
        Some(phis)
    }
}

/// Whether `block` is `top`, or lies below it with no join between, so that `top` runs before each run of it.
pub fn hangs_from(body: &Body, block: BlockId, top: BlockId) -> bool {
    let only_pred = |&block: &BlockId| if let [only] = body[block].preds[..] { Some(only) } else { None };
    std::iter::successors(Some(block), only_pred).take(MAX_CHAIN).any(|block| block == top)
}
