//! What can run: one worklist over classes, fields and methods, which starts from the pins.
//!
//! A virtual call reaches only the overrides of instantiated classes. Code is lifted when it turns out to
//! be live, a round at a time and in parallel. Every fact is logged with its reason, and that log is both
//! the worklist and the answer to `shrinker why`.

mod annotations;
mod code;
mod deep;
mod dispatch;
mod tracer;
mod why;

pub use annotations::{Retention, signature_classes};
pub use tracer::Tracer;
pub use why::Cost;

use super::pins::Node;
use crate::program::{MethodId, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// Its declaration is needed.
    Declared = 1,
    /// A method's body can run, or a class can be initialised.
    Runs = 2,
    Instantiated = 4,
    /// Its `Class` object can get to code that does not know which class it is.
    Exposed = 8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// An index into the facts.
    Fact(u32),
    /// An index into the causes.
    Cause(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Fact {
    pub node: Node,
    pub state: State,
    pub reason: Reason,
}

/// A reason from outside the code's own references: a rule, a file or a reflective call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    pub text: String,
    /// The method that holds the reflective call.
    pub site: Option<MethodId>,
    /// Neither data flow nor a rule says what the call reaches.
    pub unexplained: bool,
}

#[derive(Default)]
pub struct Liveness {
    /// Of classes, fields and methods: the states of each, as bits.
    states: [Vec<u8>; 3],
    pub facts: Vec<Fact>,
    causes: indexmap::IndexSet<Cause, rustc_hash::FxBuildHasher>,
}

impl Liveness {
    fn new(program: &Program) -> Self {
        let states = [program.names.type_count(), program.fields.len(), program.methods.len()].map(|n| vec![0; n]);
        Self { states, ..Self::default() }
    }

    #[inline]
    pub fn is(&self, node: impl Into<Node>, state: State) -> bool {
        let (table, index) = node.into().place();
        self.states[table].get(index).is_some_and(|bits| bits & state as u8 != 0)
    }

    pub fn is_declared(&self, node: impl Into<Node>) -> bool {
        self.is(node, State::Declared)
    }
}
