//! Finds the few classes that a specification could match, so that a rule does not visit them all.

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Captures, ClassSpec, MemberShape, MemberSpec, Pattern};
use crate::program::{Program, StringId, TypeId};

/// How the members of a specification bear on which classes are of interest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// Every class that matches.
    Classes,
    /// Those that have a member for at least one member specification.
    AnyMember,
    /// Those that have a member for each.
    EveryMember,
}

/// Each table is built when a rule first needs it.
pub struct ClassIndex<'p> {
    pub program: &'p Program,
    is_of_source: bool,
    by_name: OnceLock<Vec<(&'p [u8], TypeId)>>,
    by_ending: OnceLock<Vec<(&'p [u8], TypeId)>>,
    /// All names end to end, with where each starts.
    joined: OnceLock<(Vec<u8>, Vec<usize>)>,
    annotated: OnceLock<Annotated>,
    declaring: OnceLock<FxHashMap<StringId, Vec<TypeId>>>,
}

#[derive(Default)]
struct Annotated {
    classes: FxHashMap<TypeId, Vec<TypeId>>,
    member_owners: FxHashMap<TypeId, Vec<TypeId>>,
}

/// A class's name in the input: `a/b/C`.
pub fn class_name(program: &Program, ty: TypeId) -> &[u8] {
    unwrapped(program.names.descriptor(ty))
}

/// A class's name as rules have it.
pub fn source_name(program: &Program, ty: TypeId) -> &[u8] {
    unwrapped(program.source_descriptor(ty))
}

fn unwrapped(descriptor: &[u8]) -> &[u8] {
    match descriptor {
        [b'L', name @ .., b';'] => name,
        other => other,
    }
}

fn add(list: &mut Vec<TypeId>, ty: TypeId) {
    list.extend((list.last() != Some(&ty)).then_some(ty));
}

impl<'p> ClassIndex<'p> {
    /// Goes by the names in the input, as reflection does.
    pub fn as_written(program: &'p Program) -> Self {
        Self { is_of_source: false, ..Self::new(program) }
    }

    /// Goes by the names in the source, as rules do.
    pub fn new(program: &'p Program) -> Self {
        let (by_name, by_ending, joined, annotated, declaring) = Default::default();
        Self { program, is_of_source: true, by_name, by_ending, joined, annotated, declaring }
    }

    /// The type, defined or not, with a name such as `a/b/C`.
    pub fn find(&self, name: &[u8]) -> Option<TypeId> {
        let descriptor = [b"L", name, b";"].concat();
        if self.is_of_source {
            self.program.find_source_type(&descriptor)
        } else {
            self.program.names.find_type(&descriptor)
        }
    }

    fn by_name(&self) -> &[(&'p [u8], TypeId)] {
        self.by_name.get_or_init(|| {
            let types = (0..self.program.names.type_count()).map(TypeId::new);
            let classes = types.filter(|&ty| self.program.names.letter(ty) == b'L');
            let name = if self.is_of_source { source_name } else { class_name };
            let mut names: Vec<_> = classes.map(|ty| (name(self.program, ty), ty)).collect();
            names.sort_unstable();
            names
        })
    }

    pub fn starting_with(&self, prefix: &[u8]) -> &[(&'p [u8], TypeId)] {
        let names = self.by_name();
        let rest = &names[names.partition_point(|(name, _)| *name < prefix)..];
        &rest[..rest.partition_point(|(name, _)| name.starts_with(prefix))]
    }

    pub fn ending_with(&self, suffix: &[u8]) -> &[(&'p [u8], TypeId)] {
        let names = self.by_ending.get_or_init(|| {
            let mut names = self.by_name().to_vec();
            names.sort_unstable_by(|a, b| a.0.iter().rev().cmp(b.0.iter().rev()));
            names
        });
        let rest = &names[names.partition_point(|(name, _)| name.iter().rev().lt(suffix.iter().rev()))..];
        &rest[..rest.partition_point(|(name, _)| name.ends_with(suffix))]
    }

    fn containing(&self, text: &[u8]) -> Vec<TypeId> {
        let names = self.by_name();
        let (joined, starts) = self.joined.get_or_init(|| {
            let (mut joined, mut starts) = (Vec::new(), Vec::new());
            for (name, _) in names {
                starts.push(joined.len());
                joined.extend_from_slice(name);
                joined.push(0);
            }
            (joined, starts)
        });
        memchr::memmem::find_iter(joined, text).map(|at| names[starts.partition_point(|&s| s <= at) - 1].1).collect()
    }

    /// Whether the program knows of a class that the pattern matches.
    pub fn has_match(&self, pattern: &Pattern) -> bool {
        let matches = |&ty: &TypeId| pattern.matches(source_name(self.program, ty), &mut Captures::default());
        self.named(pattern).is_none_or(|types| types.iter().any(matches))
    }

    /// The types whose names could match; `None` if the pattern has no text to go by.
    fn named(&self, pattern: &Pattern) -> Option<Vec<TypeId>> {
        if let Some(name) = pattern.exact() {
            return Some(self.find(name).into_iter().collect());
        }
        let starting = (!pattern.prefix().is_empty()).then(|| self.starting_with(pattern.prefix()));
        let ending = (!pattern.suffix().is_empty()).then(|| self.ending_with(pattern.suffix()));
        match starting.into_iter().chain(ending).min_by_key(|names| names.len()) {
            Some(names) => Some(names.iter().map(|&(_, ty)| ty).collect()),
            None => (!pattern.longest_text().is_empty()).then(|| self.containing(pattern.longest_text())),
        }
    }

    fn annotated(&self) -> &Annotated {
        self.annotated.get_or_init(|| {
            let (program, mut index) = (self.program, Annotated::default());
            for class in program.classes() {
                for annotation in &class.annotations {
                    add(index.classes.entry(annotation.ty).or_default(), class.ty);
                }
                let of_fields = class.fields.iter().flat_map(|&field| &program[field].annotations);
                let methods = class.methods.iter().map(|&method| &program[method]);
                let of_methods =
                    methods.flat_map(|m| m.annotations.iter().chain(m.parameter_annotations.iter().flatten()));
                for annotation in of_fields.chain(of_methods) {
                    add(index.member_owners.entry(annotation.ty).or_default(), class.ty);
                }
            }
            index
        })
    }

    fn bearing(&self, annotation: &Pattern, table: &FxHashMap<TypeId, Vec<TypeId>>) -> Option<Vec<TypeId>> {
        Some(self.named(annotation)?.iter().filter_map(|ty| table.get(ty)).flatten().copied().collect())
    }

    /// The classes that could declare such a member.
    fn declaring(&self, member: &MemberSpec) -> Option<Vec<TypeId>> {
        if let Some(owners) = member.annotations.iter().find_map(|a| self.bearing(a, &self.annotated().member_owners)) {
            return Some(owners);
        }
        let (MemberShape::Field { name, .. } | MemberShape::Method { name, .. }) = &member.shape else { return None };
        let Some(name) = self.program.names.find_string(name.exact().filter(|name| name[0] != b'<')?) else {
            return Some(Vec::new());
        };
        let index = self.declaring.get_or_init(|| {
            let (program, mut index) = (self.program, FxHashMap::<_, Vec<_>>::default());
            for class in program.classes() {
                let fields = class.fields.iter().map(|&field| program.source_field_name(field));
                for name in fields.chain(class.methods.iter().map(|&method| program.source_method_name(method))) {
                    add(index.entry(name).or_default(), class.ty);
                }
            }
            index
        });
        Some(index.get(&name).cloned().unwrap_or_default())
    }

    /// The types and all their subtypes.
    fn with_subtypes(&self, mut types: Vec<TypeId>) -> Vec<TypeId> {
        let mut seen: FxHashSet<_> = types.iter().copied().collect();
        let mut next = 0;
        while let Some(&ty) = types.get(next) {
            types.extend(self.program.direct_subtypes(ty).iter().filter(|&&subtype| seen.insert(subtype)));
            next += 1;
        }
        types
    }

    /// A sorted superset of the defined classes that are wanted.
    pub fn candidates(&self, spec: &ClassSpec, wanted: Wanted) -> Vec<TypeId> {
        /// So few candidates are checked faster than another table is consulted.
        const FEW: usize = 256;
        let by_name = || {
            let accepted = spec.names.patterns.iter().filter(|(_, negated)| !negated);
            let lists: Option<Vec<_>> = accepted.map(|(pattern, _)| self.named(pattern)).collect();
            lists.filter(|_| !spec.names.accepts_the_rest()).map(|lists| lists.concat())
        };
        let by_supertype = || Some(self.with_subtypes(self.named(&spec.supertype.as_ref()?.name)?));
        let by_annotation = || spec.annotations.iter().find_map(|a| self.bearing(a, &self.annotated().classes));
        let by_member = || {
            let mut owners = spec.members.iter().map(|member| self.declaring(member));
            let owners = match wanted {
                Wanted::Classes => None,
                Wanted::AnyMember => owners.collect::<Option<Vec<_>>>().map(|lists| lists.concat()),
                Wanted::EveryMember => owners.find_map(|owners| owners),
            };
            owners.map(|owners| self.with_subtypes(owners))
        };
        let mut best: Option<Vec<TypeId>> = None;
        for narrow in [&by_name as &dyn Fn() -> _, &by_supertype, &by_annotation, &by_member] {
            if best.as_ref().is_none_or(|best| best.len() > FEW) {
                best = best.into_iter().chain(narrow()).min_by_key(Vec::len);
            }
        }
        let mut classes = best.unwrap_or_else(|| self.program.classes().map(|class| class.ty).collect());
        classes.retain(|&ty| self.program.class(ty).is_some());
        classes.sort_unstable();
        classes.dedup();
        classes
    }

    /// The classes, of any origin, whose header matches and that could have the wanted members.
    pub fn classes(&self, spec: &ClassSpec, wanted: Wanted) -> Vec<TypeId> {
        let (program, captures) = (self.program, spec.captures());
        let candidates = self.candidates(spec, wanted).into_par_iter().with_min_len(1024);
        let matches = |captures: &mut Captures, ty| spec.matches_class(program, ty, captures).then_some(ty);
        candidates.map_with(captures, matches).flatten_iter().collect()
    }
}
