//! Why each class and member is kept, as columns that deflate well.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::Serialize;

use crate::analysis::liveness::Liveness;
use crate::analysis::pins::Node;
use crate::dex::mutf8;
use crate::program::{Originals, Program, TypeId, java_type};

/// The last five have an entry for each link of a chain.
#[derive(Default, Serialize)]
pub struct Reasons {
    texts: Vec<String>,
    /// The app's classes that nothing keeps, as indices into `texts`.
    removed: Vec<usize>,
    /// Indices into `texts`. A class has the empty text for its member, as has a link with no outside cause.
    classes: Vec<usize>,
    members: Vec<usize>,
    verbs: Vec<usize>,
    causes: Vec<usize>,
    /// How many links back the reason for this one stands; 0 for a root.
    steps_back: Vec<i64>,
}

impl Reasons {
    pub fn new(program: &Program, originals: &Originals, live: &Liveness) -> Self {
        let mut texts: IndexSet<String, FxBuildHasher> = IndexSet::default();
        let mut number = |text: &str| texts.get_index_of(text).unwrap_or_else(|| texts.insert_full(text.to_owned()).0);
        let types: Vec<String> =
            (0..program.names.type_count()).map(|n| java_type(originals.descriptor(program, TypeId::new(n)))).collect();
        let simple = |ty: &TypeId| types[ty.index()].rsplit('.').next().unwrap_or_default();
        let text = |name| mutf8::decode_lossy(program.names.string(name));
        let describe = |node: Node| match node {
            Node::Class(class) => Some((class, String::new())),
            Node::Field(field) => originals.field(field).map(|(class, name, _)| (class, text(name))),
            Node::Method(method) => originals.method(method).map(|(class, name, proto)| {
                let parameters: Vec<&str> = program.names.proto(proto).parameters.iter().map(simple).collect();
                (class, format!("{}({})", text(name), parameters.join(",")))
            }),
        };
        let mut reasons = Self::default();
        for (index, link) in (0..).zip(live.links()) {
            let (class, member) = describe(link.node).unwrap_or((link.node.class(program), String::new()));
            reasons.classes.push(number(&types[class.index()]));
            reasons.members.push(number(&member));
            reasons.verbs.push(number(link.verb));
            reasons.causes.push(number(link.cause.unwrap_or_default()));
            reasons.steps_back.push(link.next.map_or(0, |next| index - next as i64));
        }
        let removed =
            originals.classes.iter().filter(|class| !live.is_declared(class.0) && program.class(class.0).is_none());
        reasons.removed = removed.map(|class| number(&types[class.0.index()])).collect();
        Self { texts: texts.into_iter().collect(), ..reasons }
    }
}
