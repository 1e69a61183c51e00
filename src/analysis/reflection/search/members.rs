//! The members that a look-up can find.

use std::sync::atomic::Ordering::Relaxed;

use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Search, note};
use crate::analysis::pins::{Node, Pin};
use crate::analysis::reflection::apply::Deed;
use crate::analysis::reflection::calls::{MemberKind, Scope};
use crate::analysis::reflection::effects::Lookup;
use crate::analysis::reflection::knowledge::AFFIXED;
use crate::analysis::reflection::texts::{ANYTHING, Texts, is_wildcard, match_text};
use crate::analysis::reflection::uses::Uses;
use crate::program::{StringId, TypeId};
use crate::rules::Member;

/// A look-up's names, split for speed.
pub struct Names {
    exact: FxHashSet<StringId>,
    patterns: Vec<Vec<u8>>,
    has_bare_wildcard: bool,
}

impl Search<'_, '_> {
    pub(super) fn reach_members(&mut self, lookup: &Lookup) {
        let program = self.tracer.program;
        let split = |names: &Texts| {
            let (patterns, exact): (Vec<_>, _) = names.0.iter().cloned().partition(|it| it.iter().any(is_wildcard));
            let has_bare_wildcard = patterns.iter().any(|pattern| pattern.len() == 1);
            Names {
                has_bare_wildcard,
                exact: exact.iter().filter_map(|name| program.names.find_string(name)).collect(),
                patterns,
            }
        };
        let names = self.visited.names.take().or_else(|| lookup.names.as_ref().map(split));
        self.reach_named(lookup, names.as_ref());
        self.visited.names = names;
    }

    fn reach_named(&mut self, lookup: &Lookup, names: Option<&Names>) {
        let program = self.tracer.program;
        if names.is_some_and(|names| names.exact.is_empty() && names.patterns.is_empty()) {
            return;
        }
        if let Some(names) = names.filter(|names| names.patterns.is_empty() && !lookup.is_scan)
            && self.visited.concerned.is_none()
        {
            self.visited.concerned = Some(self.classes_with(&names.exact));
        }
        names.iter().for_each(|names| self.reach_newly_spelled(lookup, names));
        let inherits = lookup.scope != Scope::Declared && lookup.kind != MemberKind::Constructor;

        for class in self.expand(&lookup.classes) {
            let is_cast = lookup
                .casts
                .as_ref()
                .is_none_or(|casts| casts.is_empty() || casts.iter().any(|&ty| program.is_subtype(class, ty)));
            let is_unnamed = lookup.is_scan || lookup.kind == MemberKind::Constructor;
            let is_chosen = lookup.classes.exact.binary_search(&class).is_ok();
            if !is_chosen && (!is_cast || is_unnamed && self.is_incidental(class)) {
                self.visited.incidental.extend(is_cast.then_some(class));
                continue;
            }
            let owners = program.ancestors(class).take(if inherits { usize::MAX } else { 1 });
            for owner in owners.filter(|&owner| program.app_class(owner).is_some()) {
                // What an explanation allows can depend on the subclass.
                if self.reaches.is_some() || note(&mut self.visited.owners, owner.index()) || is_chosen {
                    self.reach_in(owner, class, is_chosen, lookup, names);
                }
            }
        }
    }

    /// The classes that declare or inherit a member of one of the names.
    fn classes_with(&self, names: &FxHashSet<StringId>) -> FixedBitSet {
        let program = self.tracer.program;
        let declarers = self.knowledge.declarers.get_or_init(|| {
            let mut declarers = FxHashMap::<StringId, Vec<TypeId>>::default();
            for &class in &program.app_classes {
                Member::declared_by(program, class)
                    .for_each(|it| declarers.entry(it.name(program)).or_default().push(class));
            }
            declarers
        });
        let mut pending: Vec<TypeId> = names.iter().filter_map(|name| declarers.get(name)).flatten().copied().collect();
        let mut found = FixedBitSet::new();
        while let Some(class) = pending.pop() {
            if note(&mut found, class.index()) {
                pending.extend(program.direct_subtypes(class));
            }
        }
        found
    }

    /// Code that picks the class itself and not the name may get that from anywhere, as a server does.
    fn reach_in(&mut self, owner: TypeId, class: TypeId, is_chosen: bool, lookup: &Lookup, names: Option<&Names>) {
        let program = self.tracer.program;
        if lookup.is_scan && self.reaches.is_none() {
            self.pin(owner, Pin::FROZEN | Pin::IDENTITY | Pin::SHAPE);
        } else if lookup.is_scan && lookup.kind == MemberKind::Field && !self.reaches_only_annotated() {
            // Even a class with no fields must not get another's.
            self.pin(owner, Pin::IDENTITY);
        }
        let (fields, methods) = match lookup.kind {
            MemberKind::Field => (&program[owner].fields[..], &[][..]),
            _ => (&[][..], &program[owner].methods[..]),
        };
        for member in fields.iter().copied().map(Member::Field).chain(methods.iter().copied().map(Member::Method)) {
            let name = member.name(program);
            let could_be = |names: &Names| {
                let matches = |pattern: &Vec<u8>| match_text(pattern, program.names.string(name)).is_some();
                names.has_bare_wildcard || names.patterns.iter().any(matches)
            };
            match names.filter(|names| !names.exact.contains(&name)) {
                Some(names) if !could_be(names) => {}
                _ if !self.is_of_kind(member, lookup) => {}
                inexact if let Some(pin) = self.misfit(member, lookup) => {
                    if (inexact.is_none() || lookup.is_scan) && self.explanation_allows(class, member) {
                        self.pin(member, pin);
                    }
                }
                _ if is_chosen && self.spelled.is_some() => self.find(class, member, lookup),
                Some(names) if self.visited.unspelled.contains_key(&name) || !self.is_spelled(names, name) => {
                    self.visited.unspelled.entry(name).or_default().push((class, member));
                }
                _ => self.find(class, member, lookup),
            }
        }
    }

    /// Looks again at the members that lacked only a spelling, if there are new words.
    fn reach_newly_spelled(&mut self, lookup: &Lookup, names: &Names) {
        let words = self.word_count();
        if std::mem::replace(&mut self.visited.words, words) == words {
            return;
        }
        let waiting: Vec<StringId> = self.visited.unspelled.keys().copied().collect();
        let spelled: Vec<StringId> =
            waiting.into_par_iter().with_min_len(256).filter(|&it| self.is_spelled(names, it)).collect();
        for name in spelled {
            let members = self.visited.unspelled.swap_remove(&name).unwrap_or_default();
            members.into_iter().for_each(|(class, member)| self.find(class, member, lookup));
        }
    }

    fn word_count(&self) -> usize {
        self.spelled.map_or(0, |spelled| spelled.count()) + self.knowledge.names.count()
    }

    fn is_spelled(&self, names: &Names, name: StringId) -> bool {
        names.patterns.iter().any(|pattern| self.can_be(pattern, name))
    }

    /// Takes a member that a look-up in `class` finds.
    fn find(&mut self, class: TypeId, member: Member, lookup: &Lookup) {
        let (program, owner) = (self.tracer.program, member.owner(self.tracer.program));
        if !self.explanation_allows(class, member) {
            // With fewer parameters, it could become what the explanation describes.
            if lookup.kind == MemberKind::Method && !self.reaches_only_annotated() {
                self.pin(member, Pin::PASSED_BY);
            }
            return;
        }
        let is_new = self.knowledge.adds_uses(member, lookup.uses).is_some();
        self.deeds.extend(is_new.then_some(Deed::Reach(member, lookup.uses)));
        // An interface is in the way to its members.
        self.pin(
            owner,
            Pin::IDENTITY | Pin::SHAPE | if program.is_interface(owner) { Pin::LIVE } else { Pin::empty() },
        );
        // Only code that means to can write a final field, as a hook into a library does.
        if lookup.uses.contains(Uses::WRITE)
            && lookup.names.as_ref().is_some_and(Texts::is_exact)
            && lookup.kind == MemberKind::Field
        {
            self.pin(member, Pin::WRITTEN);
        }
        // The last release may have stored its name, as WorkManager does.
        if lookup.classes.from_unknown_names && lookup.casts.as_ref().is_some_and(|casts| !casts.is_empty()) {
            self.pin(class, Pin::NAME);
        }
    }

    fn reaches_only_annotated(&self) -> bool {
        let mut members = self.reaches.into_iter().flatten().flat_map(|spec| &spec.members).peekable();
        members.peek().is_some() && members.all(|member| !member.annotations.is_empty())
    }

    fn explanation_allows(&self, class: TypeId, member: Member) -> bool {
        let program = self.tracer.program;
        self.reaches.is_none_or(|specs| {
            specs.iter().any(|spec| {
                let captures = &mut spec.captures();
                spec.matches_class(program, class, captures)
                    && (spec.members.is_empty() || spec.matches_member(program, member, captures))
            })
        })
    }

    /// The part of a look-up's test whose answer no pass changes.
    fn is_of_kind(&self, member: Member, lookup: &Lookup) -> bool {
        let (program, name) = (self.tracer.program, member.name(self.tracer.program));
        let has_annotation =
            |types: &Vec<TypeId>| Node::from(member).annotations(program).any(|it| types.contains(&it.ty));
        name != program.known.clinit
            && (name == program.known.init) == (lookup.kind == MemberKind::Constructor)
            && lookup.annotations.as_ref().is_none_or(has_annotation)
    }

    /// If the look-up passes the member by, the pin under which it goes on doing so.
    fn misfit(&self, member: Member, lookup: &Lookup) -> Option<Pin> {
        let program = self.tracer.program;
        let has_parameters = |wanted: &Vec<Option<Vec<TypeId>>>| {
            let Member::Method(method) = member else { return true };
            let actual = &program.proto_of(method).parameters;
            let fits = |(actual, wanted): (&TypeId, &Option<Vec<TypeId>>)| {
                wanted.as_ref().is_none_or(|types| types.contains(actual))
            };
            wanted.len() == actual.len() && actual.iter().zip(wanted).all(fits)
        };
        if !lookup.parameters.as_ref().is_none_or(has_parameters) {
            return Some(Pin::PASSED_BY);
        }
        (lookup.scope == Scope::Public && !member.access(program).is_public()).then_some(Pin::SHAPE)
    }

    fn can_be(&self, pattern: &[u8], id: StringId) -> bool {
        let (Some(spelled), name) = (self.spelled, self.tracer.program.names.string(id)) else { return false };
        let is_known = |text: &[u8]| {
            text.iter().all(u8::is_ascii_digit) || spelled.words.contains(text) || self.knowledge.names.contains(text)
        };
        if let [only] = pattern {
            let (answer, words) = (&self.knowledge.affixed[id.index()], self.word_count());
            if answer.load(Relaxed) < words {
                answer.store(if spelled.is_affixed(name, is_known) { AFFIXED } else { words }, Relaxed);
            }
            return *only == ANYTHING || answer.load(Relaxed) == AFFIXED;
        }
        // One word may have been cut up, as in `upper(p[0]) + p.substring(1)`; or several put together.
        let (first, last) = (
            pattern.iter().position(is_wildcard).unwrap_or(0),
            pattern.iter().rev().position(is_wildcard).unwrap_or(0),
        );
        match_text(pattern, name).is_some_and(|gaps| {
            let middle = &name[first..name.len() - last];
            pattern.contains(&ANYTHING)
                || is_known(name)
                || is_known(middle)
                || gaps.into_iter().all(is_known)
                || is_two_words(middle, is_known)
        })
    }
}

fn is_two_words(text: &[u8], is_known: impl Fn(&[u8]) -> bool) -> bool {
    let mut starts = (1..text.len()).filter(|&at| text[at].is_ascii_uppercase() || text[at].is_ascii_digit());
    starts.any(|at| is_known(&text[..at]) && is_known(&text[at..]))
}
