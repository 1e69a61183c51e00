//! What reflection has been found to see and do so far.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Action;
use super::uses::Uses;
use crate::analysis::liveness::Tracer;
use crate::analysis::pins::Pin;
use crate::analysis::spelling::Words;
use crate::program::{Access, Program, StringId, TypeId};
use crate::rules::Member;

pub const AFFIXED: usize = usize::MAX;

#[derive(Default)]
pub struct Knowledge {
    pub exposed: Vec<TypeId>,
    pub exposed_packages: FxHashSet<Vec<u8>>,
    /// The classes whose literals escape.
    pub literals: FixedBitSet,
    /// What live code does with fields, and with methods and constructors, that it gets from we know not where.
    pub inspections: [Uses; 2],
    /// The names that code can get by reflection.
    pub names: Words,
    /// What has been done to each field and method that was reached.
    pub reached: [Vec<Option<Uses>>; 2],
    /// By string: how many words there were when it was last found not to be a word between affixes, or else
    /// [`AFFIXED`]. Every look-up of an unknown name asks this of the same names.
    pub affixed: Vec<AtomicUsize>,
    /// The live classes that are serializable, and those whose serial form has been pinned.
    pub serializable: Vec<TypeId>,
    pub serialized: FxHashSet<TypeId>,
    /// What has been done to each class, with how many annotation classes were exposed if that matters.
    done: FxHashMap<(TypeId, Action), usize>,
    pub annotation_classes: usize,
    /// The classes that declare a member of each name.
    pub declarers: OnceLock<FxHashMap<StringId, Vec<TypeId>>>,
}

impl Knowledge {
    pub fn new(program: &Program) -> Self {
        Self {
            literals: FixedBitSet::with_capacity(program.names.type_count()),
            reached: [program.fields.len(), program.methods.len()].map(|count| vec![None; count]),
            affixed: std::iter::repeat_with(AtomicUsize::default).take(program.names.string_count()).collect(),
            ..Self::default()
        }
    }

    /// The count that must grow for a second action of this kind on a class to do more. A proxy's always may.
    fn epoch(&self, action: Action) -> Option<usize> {
        match action {
            Action::Proxy => None,
            Action::Navigate(_) => Some(self.annotation_classes),
            _ => Some(0),
        }
    }

    pub fn has_done(&self, class: TypeId, action: Action) -> bool {
        self.epoch(action).is_some_and(|epoch| self.done.get(&(class, action)) == Some(&epoch))
    }

    /// Says whether it is new.
    pub fn note_done(&mut self, class: TypeId, action: Action) -> bool {
        self.epoch(action).is_none_or(|epoch| self.done.insert((class, action), epoch) != Some(epoch))
    }

    /// All that is done to the member once `uses` are, if that is more than before. What escapes gets whatever
    /// code that we did not follow may do.
    pub fn adds_uses(&self, member: Member, uses: Uses) -> Option<Uses> {
        let (table, index) = member_place(member);
        let elsewhere = self.inspections[table] | Uses::READ | Uses::WRITE | Uses::CALL;
        let before = self.reached[table][index];
        let uses = if uses.contains(Uses::ESCAPES) { uses | elsewhere } else { uses };
        Some(uses | before.unwrap_or_default()).filter(|&all| Some(all) != before)
    }

    /// Whether a compiler made the class up, and no code names it.
    pub fn is_incidental(&self, tracer: &Tracer, class: TypeId) -> bool {
        let access = tracer.program[class].access;
        access.contains(Access::SYNTHETIC)
            && !access.contains(Access::ENUM)
            && !self.literals.contains(class.index())
            && !tracer.pins.class(class).contains(Pin::NAME)
    }

    pub fn has_exposed_neighbour(&self, program: &Program, class: TypeId) -> bool {
        self.exposed_packages.contains(program.names.package(class))
    }
}

/// Which of the tables for fields and for methods the member belongs in, and where.
pub fn member_place(member: Member) -> (usize, usize) {
    match member {
        Member::Field(field) => (0, field.index()),
        Member::Method(method) => (1, method.index()),
    }
}
