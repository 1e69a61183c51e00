//! The names that live code and the package spell, which is all that an unknown name is taken to be.

use rustc_hash::{FxHashMap, FxHashSet};

use smallvec::SmallVec;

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
    /// The constants that code joins to other text, as far as they can be parts of a member's name.
    affixes: FxHashSet<&'p [u8]>,
    strings: FxHashSet<StringId>,
    /// The classes that each constant would complete the name of.
    awaited: FxHashMap<Vec<u8>, Vec<TypeId>>,
}

impl<'p> Spelled<'p> {
    pub fn new(index: &'p ClassIndex<'p>, words: Words) -> Self {
        let (classes, strings, awaited) = Default::default();
        let affixes = [&b"get"[..], b"set", b"is"].into_iter().collect();
        Self { index, finder: ClassFinder::new(index.program), words, classes, affixes, strings, awaited }
    }

    /// The strings of a body that may add something, each with whether it is joined to other text.
    pub fn news_in(&self, body: &Body) -> Vec<(StringId, bool)> {
        let (program, mut found) = (self.index.program, Vec::new());
        for (_, inst) in body.iter() {
            let calls =
                |test: fn(&Program, MethodId) -> bool| matches!(inst.op, Op::Invoke(_, it) if test(program, it.def));
            for &argument in &inst.args {
                if let Op::String(string) = body[argument].op
                    && (calls(joins) || !self.strings.contains(&string))
                    && !calls(only_reports)
                {
                    found.push((string, calls(joins)));
                }
            }
        }
        found
    }

    pub fn add_from_code(&mut self, tracer: &mut Tracer, method: MethodId, strings: &[(StringId, bool)]) {
        for &(string, is_joined) in strings {
            self.add(tracer, string, Some(method));
            if is_joined {
                self.add_affixes(self.index.program.names.string(string));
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

    fn add_affixes(&mut self, text: &'p [u8]) {
        if text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_$%".contains(byte)) {
            // In a format, each `%` takes the letter after it.
            let parts = text.split(|&byte| byte == b'%').enumerate().filter_map(|(n, part)| part.get(n.min(1)..));
            self.affixes.extend(parts.filter(|part| !part.is_empty()));
        }
    }

    /// Whether `name` is a word between affixes. They may have been added where data flow could not follow.
    pub fn is_affixed(&self, name: &[u8], is_word: impl Fn(&[u8]) -> bool) -> bool {
        let is_boundary = |at: usize| !name[at].is_ascii_lowercase() || !name[at - 1].is_ascii_alphanumeric();
        let cuts = || (1..name.len()).filter(|&at| is_boundary(at));
        let starts = cuts().filter(|&at| self.affixes.contains(&name[..at])).chain([0]);
        let ends: SmallVec<_, 4> =
            cuts().filter(|&at| self.affixes.contains(&name[at..])).chain([name.len()]).collect();
        starts.into_iter().any(|start| ends.iter().any(|&end| start < end && is_word(&name[start..end])))
    }

    /// Grows whenever more names become possible.
    pub fn count(&self) -> usize {
        self.words.count() + self.affixes.len()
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

fn joins(program: &Program, method: MethodId) -> bool {
    let name = program.names.string(program[method].name);
    matches!(name, b"append" | b"concat" | b"format" | b"stringPlus")
        || program.is_constructor(method) && program[method].owner == program.known.string_builder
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
