//! The names that live code and the package spell, which is all that an unknown name is taken to be.

use rustc_hash::{FxHashMap, FxHashSet};

use super::texts::replaced;
use crate::analysis::liveness::{Cause, Tracer};
use crate::analysis::pins::Pin;
use crate::analysis::roots::entry_points::{keep_constructible, takes_nothing};
use crate::analysis::spelling::{ClassFinder, Words};
use crate::ir::{Body, Op};
use crate::program::{MethodId, Program, StringId, TypeId};
use crate::rules::{ClassIndex, class_name};

/// Shorter affixes join up into names by chance.
const SHORTEST_AFFIX: usize = 3;

pub struct Spelled<'p> {
    index: &'p ClassIndex<'p>,
    finder: ClassFinder<'p>,
    pub words: Words,
    /// The classes whose names are spelled, or can be put together from a spelled or live name and a constant.
    pub classes: indexmap::IndexSet<TypeId, rustc_hash::FxBuildHasher>,
    strings: FxHashSet<StringId>,
    /// The classes that each constant would complete the name of.
    awaited: FxHashMap<Vec<u8>, Vec<TypeId>>,
}

impl<'p> Spelled<'p> {
    pub fn new(index: &'p ClassIndex<'p>, words: Words) -> Self {
        let (classes, strings, awaited) = Default::default();
        Self { index, finder: ClassFinder::new(index.program), words, classes, strings, awaited }
    }

    pub fn add_body(&mut self, tracer: &mut Tracer, body: &Body) {
        let program = tracer.program;
        for (_, inst) in
            body.iter().filter(|(_, inst)| !matches!(inst.op, Op::Invoke(_, it) if only_reports(program, it.def)))
        {
            for &argument in &inst.args {
                if let Op::String(string) = body[argument].op {
                    self.add(tracer, string, Some(body.method));
                }
            }
        }
    }

    pub fn add(&mut self, tracer: &mut Tracer, string: StringId, site: Option<MethodId>) {
        if !self.strings.insert(string) {
            return;
        }
        let (program, text) = (tracer.program, tracer.program.names.string(string));
        self.words.add_text(text, false);
        let mut found = self.awaited.remove(text).unwrap_or_default();
        self.finder.find(text, false, &mut found);
        if text.len() > SHORTEST_AFFIX && text[1..].contains(&b'.') {
            self.add_prefix(&replaced(text, b".", b"/"), true);
        }
        for class in found {
            self.classes.insert(class);
            // Code may compare it with the name of a class.
            tracer.pins.add(class, Pin::NAME | Pin::IDENTITY);
        }
        // The platform makes objects from such names in many places: providers, factories, properties, intents.
        if let Some(class) =
            self.finder.exact(text).filter(|&class| program.app_class(class).is_some() && text.contains(&b'.'))
        {
            let reason =
                tracer.intern_cause(Cause { text: "its name is a live string".into(), site, unexplained: false });
            keep_constructible(tracer, class, takes_nothing(program), reason);
        }
    }

    pub fn has_string(&self, text: &[u8]) -> bool {
        self.index.program.names.find_string(text).is_some_and(|string| self.strings.contains(&string))
    }

    /// Notes that `prefix` can be had. After a package that is spelled, any word may follow.
    pub fn add_prefix(&mut self, prefix: &[u8], is_spelled: bool) {
        let program = self.index.program;
        for &(name, class) in self.index.starting_with(prefix).iter().filter(|it| program.app_class(it.1).is_some()) {
            let rest = replaced(&name[prefix.len()..], b"/", b".");
            let is_live = |text: &[u8]| program.names.find_string(text).map(|string| self.strings.contains(&string));
            let word = rest.strip_prefix(b".").unwrap_or(&rest);
            if rest.len() < SHORTEST_AFFIX {
                continue;
            }
            for suffix in
                [Some(&rest[..]), (is_spelled && word.len() < rest.len()).then_some(word)].into_iter().flatten()
            {
                match is_live(suffix) {
                    Some(true) => _ = self.classes.insert(class),
                    Some(false) => self.awaited.entry(suffix.to_vec()).or_default().push(class),
                    None => {}
                }
            }
        }
    }
}

/// Whether a string that is passed to the method can only be shown to people.
fn only_reports(program: &Program, method: MethodId) -> bool {
    let (owner, name) = (program[method].owner, program.names.string(program[method].name));
    match class_name(program, owner) {
        b"android/util/Log" | b"android/os/Trace" => true,
        b"kotlin/jvm/internal/Intrinsics" => name.starts_with(b"check") || name.starts_with(b"throw"),
        b"androidx/compose/runtime/ComposerKt" => name.starts_with(b"sourceInformation") || name == b"traceEventStart",
        _ => program.app_class(owner).is_none() && program.is_subtype(owner, program.known.throwable),
    }
}
