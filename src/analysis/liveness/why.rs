//! Reads the log of facts: why something is kept, and what each unexplained reflective call costs.

use rustc_hash::FxHashMap;

use super::{Fact, Liveness, Reason, State};
use crate::analysis::pins::Node;
use crate::program::{MethodId, Origin, Program, weight};

/// The dex bytes that were first needed for one rule, file or reflective call, as an estimate.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Cost {
    pub call: String,
    pub bytes: u64,
}

/// A fact, and what it holds because of.
pub struct Link<'a> {
    pub node: Node,
    pub verb: &'static str,
    pub cause: Option<&'a str>,
    /// An index among the links; `None` at a root.
    pub next: Option<usize>,
}

impl Liveness {
    /// The chain from `node` back to its root, a link a line. Empty if it is not kept.
    pub fn why(&self, program: &Program, node: Node) -> Vec<String> {
        let find =
            |node: Node, state: State| self.facts.iter().position(|fact| fact.node == node && fact.state == state);
        let strongest = [State::Instantiated, State::Runs].into_iter().filter(|_| matches!(node, Node::Method(_)));
        let mut next = strongest.chain([State::Declared]).find_map(|state| find(node, state));
        let mut chain: Vec<String> = Vec::new();
        while let Some(index) = next {
            let link = self.link(self.facts[index], |site| find(site.into(), State::Runs));
            chain.push(format!("{} {}", link.node.name(program), link.verb));
            chain.extend(link.cause.map(str::to_owned));
            next = link.next;
        }
        chain
    }

    /// Every link of every chain.
    pub fn links(&self) -> impl Iterator<Item = Link<'_>> {
        let running = self.facts.iter().enumerate().filter(|(_, fact)| fact.state == State::Runs);
        let running: FxHashMap<Node, usize> = running.map(|(index, fact)| (fact.node, index)).collect();
        self.facts.iter().map(move |&fact| self.link(fact, |site| running.get(&site.into()).copied()))
    }

    fn link(&self, Fact { node, state, reason }: Fact, find_running: impl Fn(MethodId) -> Option<usize>) -> Link<'_> {
        let verb = match (node, state) {
            (_, State::Declared) => "is referred to",
            (Node::Class(_), State::Runs) => "is initialised",
            (_, State::Runs) => "can run",
            (_, State::Instantiated) => "is instantiated",
            (_, State::Exposed) => "is visible to reflection",
        };
        match reason {
            Reason::Fact(earlier) => Link { node, verb, cause: None, next: Some(earlier as usize) },
            Reason::Cause(cause) => {
                let cause = &self.causes[cause as usize];
                Link { node, verb, cause: Some(&cause.text), next: cause.site.and_then(find_running) }
            }
        }
    }

    /// The causes that keep anything, or only the unexplained calls among them, costliest first. What several
    /// would keep counts for the first.
    pub fn costs(&self, program: &Program, only_unexplained: bool) -> Vec<Cost> {
        let mut blamed: Vec<Option<u32>> = Vec::with_capacity(self.facts.len());
        let mut totals = FxHashMap::<u32, u64>::default();
        for fact in &self.facts {
            let blame = match fact.reason {
                Reason::Fact(earlier) => blamed[earlier as usize],
                Reason::Cause(cause) => (!only_unexplained || self.causes[cause as usize].unexplained).then_some(cause),
            };
            blamed.push(blame);
            let Some(cause) = blame.filter(|_| fact.node.origin(program) == Origin::App) else { continue };
            *totals.entry(cause).or_default() += match (fact.node, fact.state) {
                (Node::Class(_), State::Declared) => weight::CLASS,
                (Node::Field(_), _) => weight::FIELD,
                (Node::Method(_), State::Declared) => weight::METHOD,
                (Node::Method(method), _) => weight::code(program.input_code_units(method)),
                (Node::Class(_), _) => 0,
            };
        }
        let cost = |(cause, bytes): (u32, u64)| Cost { call: self.causes[cause as usize].text.clone(), bytes };
        let mut costs: Vec<_> = totals.into_iter().filter(|&(_, bytes)| bytes > 0).map(cost).collect();
        costs.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.call.cmp(&b.call)));
        costs
    }
}
