//! Reads the log of facts: why something is kept, and what each unexplained reflective call costs.

use rustc_hash::FxHashMap;

use super::{Fact, Liveness, Reason, State};
use crate::analysis::pins::Node;
use crate::program::{Origin, Program};

/// The dex bytes that were first needed for one unexplained reflective call, as an estimate.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Cost {
    pub call: String,
    pub bytes: u64,
}

/// What a declaration takes in a dex file, with its ids and its share of strings.
const CLASS_BYTES: u64 = 110;
const FIELD_BYTES: u64 = 22;
const METHOD_BYTES: u64 = 30;
const CODE_BYTES: u64 = 28;

impl Liveness {
    /// The chain from `node` back to its root, a link a line. Empty if it is not kept.
    pub fn why(&self, program: &Program, node: Node) -> Vec<String> {
        let find =
            |node: Node, state: State| self.facts.iter().position(|fact| fact.node == node && fact.state == state);
        let strongest = [State::Instantiated, State::Runs].into_iter().filter(|_| matches!(node, Node::Method(_)));
        let mut next = strongest.chain([State::Declared]).find_map(|state| find(node, state));
        let mut chain: Vec<String> = Vec::new();
        while let Some(index) = next.take() {
            let Fact { node, state, reason } = self.facts[index];
            let verb = match (node, state) {
                (_, State::Declared) => "is referred to",
                (Node::Class(_), State::Runs) => "is initialised",
                (_, State::Runs) => "can run",
                (_, State::Instantiated) => "is instantiated",
                (_, State::Exposed) => "is visible to reflection",
            };
            chain.push(format!("{} {verb}", node.name(program)));
            match reason {
                Reason::Fact(earlier) => next = Some(earlier as usize),
                Reason::Cause(cause) => {
                    let cause = &self.causes[cause as usize];
                    chain.push(cause.text.clone());
                    next = cause.site.and_then(|site| find(site.into(), State::Runs));
                }
            }
        }
        chain
    }

    /// The unexplained calls that keep anything, costliest first. What several would keep counts for the first.
    pub fn costs(&self, program: &Program) -> Vec<Cost> {
        let mut blamed: Vec<Option<u32>> = Vec::with_capacity(self.facts.len());
        let mut totals = FxHashMap::<u32, u64>::default();
        for fact in &self.facts {
            let blame = match fact.reason {
                Reason::Fact(earlier) => blamed[earlier as usize],
                Reason::Cause(cause) => self.causes[cause as usize].unexplained.then_some(cause),
            };
            blamed.push(blame);
            let Some(cause) = blame.filter(|_| fact.node.origin(program) == Origin::App) else { continue };
            *totals.entry(cause).or_default() += match (fact.node, fact.state) {
                (Node::Class(_), State::Declared) => CLASS_BYTES,
                (Node::Field(_), _) => FIELD_BYTES,
                (Node::Method(_), State::Declared) => METHOD_BYTES,
                (Node::Method(method), _) => CODE_BYTES + 2 * u64::from(program.input_code_units(method)),
                (Node::Class(_), _) => 0,
            };
        }
        let cost = |(cause, bytes): (u32, u64)| Cost { call: self.causes[cause as usize].text.clone(), bytes };
        let mut costs: Vec<_> = totals.into_iter().filter(|&(_, bytes)| bytes > 0).map(cost).collect();
        costs.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.call.cmp(&b.call)));
        costs
    }
}
