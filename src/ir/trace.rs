//! Finds what a variable holds at some place by walking backwards along every path, and joins the answers with phis.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{BlockId, Body, Kind, Value};

/// What an instruction says of the variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// Nothing.
    Pass,
    Holds(Value),
    HoldsConstant(i64),
    Unknown,
}

/// The answer on one path, or the block at whose start the search goes on.
type Origin = Result<Step, BlockId>;

pub struct Trace {
    start: Origin,
    /// For each block whose start was reached, what each predecessor brings.
    edges: IndexMap<BlockId, SmallVec<Origin, 2>, FxBuildHasher>,
}

impl Trace {
    /// Walks back from before the block's `at`th instruction, over at most `budget` instructions. `look` is also told
    /// whether the instruction completed, or threw. `at_entry` is what holds when the method starts.
    pub fn new(
        body: &Body,
        (block, at): (BlockId, usize),
        mut budget: usize,
        at_entry: Step,
        mut look: impl FnMut(Value, bool) -> Step,
    ) -> Option<Self> {
        let mut scan = |block: BlockId, end: usize, mut completed: bool| {
            for &value in body[block].insts[..end].iter().rev() {
                budget = budget.checked_sub(1)?;
                match look(value, std::mem::replace(&mut completed, true)) {
                    Step::Pass => {}
                    Step::Unknown => return None,
                    found => return Some(Ok(found)),
                }
            }
            if block == BlockId::ENTRY { (at_entry != Step::Unknown).then_some(Ok(at_entry)) } else { Some(Err(block)) }
        };
        let mut trace = Self { start: scan(block, at, true)?, edges: IndexMap::default() };
        trace.edges.extend(trace.start.err().map(|block| (block, SmallVec::new())));
        let mut next = 0;
        while let Some((&block, _)) = trace.edges.get_index(next) {
            for &pred in &body[block].preds {
                let thrower =
                    body[pred].guard.as_ref().filter(|guard| guard.catches.iter().any(|catch| catch.handler == block));
                let end = thrower.map_or(body[pred].insts.len(), |guard| body.index_in(pred, guard.inst) + 1);
                let origin = scan(pred, end, thrower.is_none())?;
                trace.edges[next].push(origin);
                if let Err(block) = origin {
                    trace.edges.entry(block).or_default();
                }
            }
            next += 1;
        }
        Some(trace)
    }

    /// The answers of all paths.
    pub fn answers(&self) -> impl Iterator<Item = Step> + Clone {
        self.edges.values().flatten().chain([&self.start]).filter_map(|origin| origin.ok())
    }

    /// The one answer of all paths, leaving aside those that say `itself`.
    pub fn sole_answer(&self, body: &Body, itself: Option<Value>) -> Option<Step> {
        let settle = |answer: Step| match answer {
            Step::Holds(value) => body.as_const(value).map_or(Step::Holds(body.resolve(value)), Step::HoldsConstant),
            _ => answer,
        };
        let mut answers = self.answers().map(settle).filter(|&answer| Some(answer) != itself.map(Step::Holds));
        answers.next().filter(|&first| answers.all(|answer| answer == first))
    }

    /// The value, adding phis to the body where paths disagree. The edges must be as they were.
    pub fn build(&self, body: &mut Body, kind: Kind) -> Value {
        let value_of = |body: &mut Body, answer: Step| match answer {
            Step::Holds(value) => value,
            Step::HoldsConstant(bits) => body.constant(kind, bits),
            Step::Pass | Step::Unknown => unreachable!("a trace has answers alone"),
        };
        if let Some(answer) = self.sole_answer(body, None) {
            return value_of(body, answer);
        }
        let phis: Vec<_> = self
            .edges
            .iter()
            .map(|(&block, edges)| (edges.len() > 1).then(|| body.add_phi(block, kind, &[])))
            .collect();
        let resolve = |body: &mut Body, mut origin: Origin| loop {
            match origin.map_err(|block| self.edges.get_index_of(&block).expect("the block was reached")) {
                Ok(answer) => return value_of(body, answer),
                Err(index) => match phis[index] {
                    Some(phi) => return phi,
                    None => origin = self.edges[index][0],
                },
            }
        };
        for (phi, edges) in phis.iter().zip(self.edges.values()).filter_map(|(phi, edges)| Some(((*phi)?, edges))) {
            body[phi].args = edges.iter().map(|&origin| resolve(body, origin)).collect();
        }
        resolve(body, self.start)
    }
}
