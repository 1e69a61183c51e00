//! The classes that a name can load, and those whose names must stay.

use super::{Search, note};
use crate::analysis::liveness::State;
use crate::analysis::pins::{Node, Pin};
use crate::analysis::reflection::apply::Deed;
use crate::analysis::reflection::classes::{Classes, class_named};
use crate::analysis::reflection::texts::{ANYTHING, SPELLED, Texts, is_wildcard, match_text, replaced};
use crate::analysis::spelling::{simple_name, split_name};
use crate::program::TypeId;
use crate::rules::class_name;

impl Search<'_, '_> {
    pub(super) fn load(&mut self, names: &Texts, constructs: Option<TypeId>, probes: bool) {
        let program = self.tracer.program;
        let spelled = self.spelled.map_or(0, |spelled| spelled.classes.len() + spelled.count());
        self.visited.loaded.resize(names.0.len(), None);
        for (n, name) in names.0.iter().enumerate() {
            let is_exact = !name.iter().any(is_wildcard);
            let is_settled = is_exact || name.contains(&ANYTHING);
            let known = if is_settled { 0 } else { spelled + self.knowledge.exposed_packages.len() };
            if self.visited.loaded[n].replace(known) == Some(known) {
                continue;
            }
            let found = if is_exact {
                class_named(program, name).map(|ty| program.names.base_type(ty)).into_iter().collect()
            } else {
                self.classes_like(name)
            };
            for class in found.into_iter().filter(|&class| Node::Class(class).origin(program).is_written()) {
                let fits = |ty| is_exact || !program.is_complete(class) || program.is_subtype(class, ty);
                let is_new = note(&mut self.visited.classes, 2 * class.index() + usize::from(is_exact));
                if is_new && self.may_reach(class) && constructs.is_none_or(fits) {
                    self.deeds.push(Deed::Load { class, constructs: constructs.is_some() });
                    // One bad method is enough for a class to be rejected.
                    if probes && is_exact {
                        self.pin(class, Pin::INSTANTIATED);
                        let methods = program
                            .superclasses(class)
                            .filter_map(|ty| program.app_class(ty))
                            .flat_map(|it| &it.methods);
                        methods.for_each(|&method| {
                            self.pin(
                                method,
                                Pin::LIVE | Pin::NAME | Pin::CALLED | Pin::SHAPE | Pin::OPAQUE | Pin::PROBED,
                            )
                        });
                    }
                }
            }
        }
    }

    /// The classes that a name with unknown parts can be.
    fn classes_like(&mut self, pattern: &[u8]) -> Vec<TypeId> {
        let (program, pattern) = (self.tracer.program, replaced(pattern, b".", b"/"));
        let Some(spelled) = self.spelled else { return Vec::new() };
        if pattern == [SPELLED] {
            return spelled.classes.iter().copied().collect();
        }
        let (prefix, suffix) = (pattern.split(is_wildcard).next(), pattern.rsplit(is_wildcard).next());
        let (starting, ending) =
            (self.index.starting_with(prefix.unwrap_or_default()), self.index.ending_with(suffix.unwrap_or_default()));
        // An affix of the simple name picks out few classes, and a package does not.
        let is_telling = pattern.contains(&ANYTHING)
            || split_name(&pattern).1.iter().filter(|it| it.is_ascii_alphanumeric()).count() > 1;
        let mut found = Vec::new();
        for &(name, class) in if starting.len() < ending.len() { starting } else { ending } {
            let Some(gaps) = match_text(&pattern, name) else { continue };
            if program.app_class(class).is_none() || !self.may_reach(class) {
                continue;
            }
            let last = simple_name(name);
            let has_package =
                !prefix.unwrap_or_default().is_empty() || self.knowledge.has_exposed_neighbour(program, class);
            let is_numbered = last.iter().all(u8::is_ascii_digit) && prefix.is_some_and(|it| it.ends_with(b"$"));
            if is_telling
                || spelled.classes.contains(&class)
                || has_package && spelled.words.contains(last)
                || is_numbered
            {
                found.push(class);
                self.keep_stem(name, suffix.unwrap_or_default());
                if prefix.is_some_and(|prefix| !split_name(prefix).1.is_empty()) {
                    gaps.into_iter().for_each(|gap| self.keep_namesakes(gap));
                }
            }
        }
        found
    }

    /// `a.B_C_Impl` is looked for by the name of `a.B` or `a.B$C`, which has to stay as it is.
    fn keep_stem(&mut self, name: &[u8], suffix: &[u8]) {
        let (package, stem) = split_name(&name[..name.len() - suffix.len()]);
        let nested = [package, if package.is_empty() { b"" } else { b"/" }, &replaced(stem, b"_", b"$")].concat();
        for stem in [&name[..name.len() - suffix.len()], &nested] {
            self.index
                .find(stem)
                .into_iter()
                .for_each(|class| self.pin(class, Pin::NAME | Pin::NESTING | Pin::IDENTITY));
        }
    }

    /// `a.Bind_C` is looked for by the simple name of a class `C`, which has to stay as it is.
    pub(super) fn keep_namesakes(&mut self, simple: &[u8]) {
        let classes =
            self.index.ending_with(simple).iter().filter(|it| !simple.is_empty() && simple_name(it.0) == simple);
        classes.for_each(|&(_, class)| self.pin(class, Pin::NAME | Pin::NESTING | Pin::IDENTITY));
    }

    pub(super) fn keep_names(&mut self, classes: &Classes, pin: Pin) {
        let (program, object) = (self.tracer.program, self.tracer.program.known.object);
        let bounded = |list: &[TypeId]| list.iter().copied().filter(|&ty| ty != object).collect();
        let known =
            Classes { instances: bounded(&classes.instances), exposed: bounded(&classes.exposed), ..classes.clone() };
        let mut named = self.expand(&known);
        // The name can come back to a call that loads it, or go to one of the platform's factories.
        for &class in &classes.exact {
            let base = program.names.base_type(class);
            self.deeds.extend((!self.tracer.live.is(base, State::Exposed)).then_some(Deed::Expose(base)));
            self.pin(base, Pin::IDENTITY);
            if pin.is_empty()
                && self.spelled.is_some()
                && program.app_class(class).is_some()
                && program.extends_platform(class)
            {
                self.deeds.push(Deed::MakeByName(class));
            }
        }
        if known != *classes {
            // Of a class that could be any, we go by what the code mentions: a literal, or its simple name.
            named.extend(self.knowledge.exposed.iter().filter(|class| self.knowledge.literals.contains(class.index())));
            self.keep_spelled_names(pin);
        }
        for class in named {
            self.pin(class, Pin::NAME | pin);
            // A member may be named after it, as a visitor's are.
            let word = simple_name(class_name(program, class));
            self.deeds.extend((!self.knowledge.names.contains(word)).then_some(Deed::Spell(class)));
        }
    }

    pub(super) fn keep_spelled_names(&mut self, pin: Pin) {
        let (program, Some(spelled)) = (self.tracer.program, self.spelled) else { return };
        let is_spelled = |&class: &TypeId| spelled.has_string(simple_name(class_name(program, class)));
        let named: Vec<TypeId> = self.knowledge.exposed.iter().copied().filter(is_spelled).collect();
        named.into_iter().for_each(|class| self.pin(class, Pin::NAME | pin));
    }
}
