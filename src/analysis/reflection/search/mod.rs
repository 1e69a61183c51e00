//! Finds what an effect can reach. A search changes nothing but its own progress, so that all can run at once.

mod classes;
mod members;

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::apply::Deed;
use super::calls::Action;
use super::classes::Classes;
use super::effects::Effect;
use super::{Knowledge, Spelled};
use crate::analysis::liveness::Tracer;
use crate::analysis::pins::{Node, Pin};
use crate::program::{StringId, TypeId};
use crate::rules::{ClassIndex, ClassSpec, Member};

/// What an effect has been applied to.
#[derive(Default)]
pub struct Visited {
    /// Two bits for each: as a class that was known exactly, and as one that was not.
    classes: FixedBitSet,
    /// How many of the exposed classes, or else of a type's instances, have been read.
    read: FxHashMap<(bool, TypeId), usize>,
    /// The classes that it has passed over for as long as no code names them.
    incidental: Vec<TypeId>,
    /// The classes whose members have been looked at.
    owners: FixedBitSet,
    /// The only classes that it can do anything to, if those are known.
    concerned: Option<FixedBitSet>,
    /// The members that it would find, each in some class, if their names were spelled.
    unspelled: IndexMap<StringId, SmallVec<(TypeId, Member), 1>, FxBuildHasher>,
    /// How many words there were when those were last looked at.
    words: usize,
    names: Option<members::Names>,
    /// For each name that it loads, how much was known when that was last looked for.
    loaded: Vec<Option<usize>>,
}

/// Says whether the bit is new.
fn note(bits: &mut FixedBitSet, index: usize) -> bool {
    bits.grow(index + 1);
    !bits.put(index)
}

pub struct Search<'a, 'p> {
    pub tracer: &'a Tracer<'a>,
    pub index: &'a ClassIndex<'p>,
    pub knowledge: &'a Knowledge,
    pub visited: &'a mut Visited,
    pub spelled: Option<&'a Spelled<'p>>,
    /// From an explanation: only what one of these matches is reached.
    pub reaches: Option<&'a [ClassSpec]>,
    /// What is to be done, less most of what has been.
    pub deeds: Vec<Deed>,
}

impl Search<'_, '_> {
    pub fn run(mut self, effect: &Effect) -> Vec<Deed> {
        match effect {
            Effect::Load { names, constructs, probes } => self.load(names, *constructs, *probes),
            Effect::Members(lookup) => self.reach_members(lookup),
            Effect::OnClasses(classes, action) => {
                self.expand(classes).into_iter().for_each(|class| self.act(class, *action))
            }
            Effect::Names(classes, pin) => self.keep_names(classes, *pin),
            Effect::SpelledNames(pin) => self.keep_spelled_names(*pin),
            Effect::Inspect(kind, uses) => self.deeds.push(Deed::Inspect(*kind, *uses)),
            Effect::Serialize(classes) => self.serialize(classes),
            Effect::Deserialize(casts) => self.deserialize(casts),
            Effect::LoadCode => self.deeds.extend(self.reaches.is_none().then_some(Deed::KeepApi)),
        }
        self.deeds
    }

    fn pin(&mut self, node: impl Into<Node>, pin: Pin) {
        let node = node.into();
        self.deeds.extend((!self.tracer.is_pinned(node, pin)).then_some(Deed::Pin(node, pin)));
    }

    fn act(&mut self, class: TypeId, action: Action) {
        // The classes that compilers make for lambdas differ from one compiler to the next.
        if matches!(action, Action::Inspect(_) | Action::Navigate(_) | Action::Allocate) && self.is_incidental(class) {
            self.visited.incidental.push(class);
        } else if !self.knowledge.has_done(class, action) {
            self.deeds.push(Deed::Act(class, action));
        }
    }

    fn is_incidental(&self, class: TypeId) -> bool {
        self.knowledge.is_incidental(self.tracer, class)
    }

    fn may_reach(&self, class: TypeId) -> bool {
        let matches = |spec: &ClassSpec| spec.matches_class(self.tracer.program, class, &mut spec.captures());
        self.reaches.is_none_or(|specs| specs.iter().any(matches))
    }

    /// The app's own classes among `classes` that the effect has not been applied to yet.
    pub(super) fn expand(&mut self, classes: &Classes) -> Vec<TypeId> {
        let (program, dispatch) = (self.tracer.program, &self.tracer.dispatch);
        let mut unread = |source: (bool, TypeId), list: &[TypeId]| {
            let new = list[self.visited.read.insert(source, list.len()).unwrap_or(0)..].iter().copied();
            new.filter(|ty| self.visited.concerned.as_ref().is_none_or(|it| it.contains(ty.index())))
                .collect::<Vec<_>>()
        };
        let mut all = Vec::new();
        for &above in &classes.instances {
            let is_below = |&it: &TypeId| program.trunk(above).is_none() || program.is_subtype(it, above);
            all.extend(unread((false, above), dispatch.instances(program, above)).into_iter().filter(is_below));
        }
        for &above in &classes.exposed {
            all.extend(
                unread((true, above), &self.knowledge.exposed).into_iter().filter(|&it| program.is_subtype(it, above)),
            );
        }
        let is_exact = |class: &TypeId| classes.exact.binary_search(class).is_ok();
        let mut pending: Vec<_> = classes.exact.iter().chain(&all).rev().copied().collect();
        all.clear();
        let is_named = |class: &mut TypeId| !self.knowledge.is_incidental(self.tracer, *class);
        all.extend(self.visited.incidental.extract_if(.., is_named));
        while let Some(class) = pending.pop() {
            if let Some(definition) = program
                .class(class)
                .filter(|_| note(&mut self.visited.classes, 2 * class.index() + usize::from(is_exact(&class))))
            {
                pending.extend(definition.supertypes().filter(|_| classes.with_supertypes));
                all.extend((program.app_class(class).is_some() && self.may_reach(class)).then_some(class));
            }
        }
        all
    }
}
