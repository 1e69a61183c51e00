//! Families: members of one name and signature that meet in some class, because one overrides, implements
//! or hides the other. A family must be renamed, or have its access changed, as a whole.
//!
//! One walk down the tree of superclasses finds them, with the members of each interface entering at the
//! highest class that implements it. Cost: linear in the members that enter.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::program::{Class, FieldId, MethodId, Program, TypeId};

pub struct Family<M> {
    /// In the order of the walk, so supertypes' first.
    pub members: SmallVec<M, 2>,
    /// The places in the walk of all classes that have one of the members, declared or inherited.
    pub reach: SmallVec<Range<u32>, 1>,
}

/// Every method but constructors and class initialisers is in one family.
pub fn method_families(program: &Program) -> Vec<Family<MethodId>> {
    let is_named = |name| name != program.known.init && name != program.known.clinit;
    let key =
        |method: MethodId| is_named(program[method].name).then_some((program[method].name, program[method].proto));
    families(program, |class| &class.methods, key)
}

pub fn field_families(program: &Program) -> Vec<Family<FieldId>> {
    families(program, |class| &class.fields, |field| Some((program[field].name, program[field].ty)))
}

impl Family<MethodId> {
    /// Whether its methods might start or stop overriding each other if their access or packages changed.
    pub fn depends_on_access(&self, program: &Program) -> bool {
        let methods = || self.members.iter().map(|&method| &program[method]);
        let is_mixed = methods().any(|it| it.access.is_virtual()) && methods().any(|it| !it.access.is_virtual());
        let hidden = methods().find(|it| it.access.is_virtual() && it.access.is_package_private());
        is_mixed || hidden.is_some_and(|hidden| methods().any(|it| !program.same_package(it.owner, hidden.owner)))
    }
}

/// Sets of numbers that can be united. The smallest number of a set stands for it.
#[derive(Default)]
pub struct Partition {
    parents: Vec<usize>,
}

impl Partition {
    pub fn find(&mut self, mut item: usize) -> usize {
        self.parents.extend(self.parents.len()..=item);
        while self.parents[item] != item {
            self.parents[item] = self.parents[self.parents[item]];
            item = self.parents[item];
        }
        item
    }

    pub fn unite(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b)] = a.min(b);
    }
}

/// Each class after its superclass, with the number of classes at and below it.
fn walk(program: &Program) -> Vec<(TypeId, u32)> {
    let parent = |ty: TypeId| program[ty].superclass.filter(|&parent| program.class(parent).is_some());
    let mut sizes = vec![1; program.names.type_count()];
    for &ty in program.classes_top_down().iter().rev() {
        parent(ty).into_iter().for_each(|parent| sizes[parent.index()] += sizes[ty.index()]);
    }
    let mut pending: Vec<TypeId> = program.classes().map(|class| class.ty).filter(|&ty| parent(ty).is_none()).collect();
    let mut order = Vec::new();
    while let Some(ty) = pending.pop() {
        order.push((ty, sizes[ty.index()]));
        pending.extend(program.direct_subtypes(ty).iter().rev().filter(|&&child| parent(child) == Some(ty)));
    }
    order
}

fn families<'a, M: Copy + Eq + Hash + 'a, K: Eq + Hash>(
    program: &'a Program,
    members_of: impl Fn(&'a Class) -> &'a [M],
    key_of: impl Fn(M) -> Option<K>,
) -> Vec<Family<M>> {
    // Only the members of interfaces enter more than once.
    let (mut members, mut numbers) = (Vec::new(), FxHashMap::default());
    let mut partition = Partition::default();
    // For each key, the member that brought it into the walk last, and how far that one reaches.
    let mut visible: FxHashMap<K, (usize, u32)> = FxHashMap::default();
    let mut entries = Vec::new();
    let implemented: FxHashSet<TypeId> = program.classes().flat_map(|class| &class.interfaces).copied().collect();
    for (place, (ty, size)) in (0..).zip(walk(program)) {
        let inherited = program[ty].superclass.map_or(&[][..], |parent| program.all_interfaces(parent));
        let all = if program[ty].interfaces.is_empty() { &[] } else { program.all_interfaces(ty) };
        let added = all.iter().filter(|interface| inherited.binary_search(interface).is_err());
        let owners = added.chain([&ty]).filter_map(|&ty| program.class(ty));
        for (owner, &member) in owners.flat_map(|owner| std::iter::repeat(owner).zip(members_of(owner))) {
            let Some(key) = key_of(member) else { continue };
            let is_shared = implemented.contains(&owner.ty);
            let number = if is_shared { *numbers.entry(member).or_insert(members.len()) } else { members.len() };
            members.extend((number == members.len()).then_some(member));
            match visible.entry(key).or_default() {
                &mut (above, end) if place < end => partition.unite(above, number),
                entry => {
                    *entry = (number, place + size);
                    entries.push((number, place..place + size));
                }
            }
        }
    }
    let mut families: Vec<_> =
        members.iter().map(|_| Family { members: SmallVec::new(), reach: SmallVec::new() }).collect();
    for (number, &member) in members.iter().enumerate() {
        families[partition.find(number)].members.push(member);
    }
    for (number, reach) in entries {
        families[partition.find(number)].reach.push(reach);
    }
    families.retain(|family| !family.members.is_empty());
    families
}
