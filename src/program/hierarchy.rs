//! Subtyping, in constant time for classes and logarithmic time for interfaces.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::depths::Depths;
use super::{Origin, Program, TypeId};

#[derive(Clone, Default)]
struct Node {
    /// The preorder numbers of the class and its subclasses. Empty in a cycle.
    subclasses: Range<u32>,
    /// All that it implements, sorted.
    interfaces: Arc<[TypeId]>,
    subtypes: Vec<TypeId>,
    /// It links, and every supertype is defined and links.
    complete: bool,
    /// The newest API level among it and its supertypes.
    since: u8,
}

#[derive(Default)]
pub struct Hierarchy {
    nodes: Vec<Node>,
    /// Every class that is not in or below a cycle, supertypes first.
    order: Vec<TypeId>,
}

impl Hierarchy {
    pub fn new(program: &Program) -> Self {
        let mut nodes = vec![Node::default(); program.names.type_count()];
        let mut waiting = vec![0; nodes.len()];
        let mut order = Vec::new();
        for class in program.classes() {
            for supertype in class.supertypes() {
                nodes[supertype.index()].subtypes.push(class.ty);
                waiting[class.ty.index()] += usize::from(program.class(supertype).is_some());
            }
            order.extend((waiting[class.ty.index()] == 0).then_some(class.ty));
        }
        let mut next = 0;
        while let Some(&ty) = order.get(next) {
            next += 1;
            let class = &program[ty];
            let inherited = class.superclass.map(|ty| nodes[ty.index()].interfaces.clone()).unwrap_or_default();
            let interfaces = if class.interfaces.is_empty() {
                inherited
            } else {
                let indirect = class.interfaces.iter().flat_map(|ty| nodes[ty.index()].interfaces.iter());
                let mut all: Vec<_> = inherited.iter().chain(&class.interfaces).chain(indirect).copied().collect();
                all.sort();
                all.dedup();
                all.into()
            };
            let complete = !class.fails_to_link && class.supertypes().all(|ty| nodes[ty.index()].complete);
            // A library class loads wherever it exists, whatever it came to inherit from later.
            let inherited = class.supertypes().filter(|_| class.origin != Origin::Library);
            let since = inherited.map(|ty| nodes[ty.index()].since).fold(class.since, u8::max);
            let node = &mut nodes[ty.index()];
            (node.interfaces, node.complete, node.since) = (interfaces, complete, since);
            for &subtype in &node.subtypes {
                waiting[subtype.index()] -= 1;
                order.extend((waiting[subtype.index()] == 0).then_some(subtype));
            }
        }

        let parent = |ty: TypeId| program[ty].superclass.filter(|&ty| program.class(ty).is_some());
        let mut sizes = vec![1; nodes.len()];
        for &ty in order.iter().rev() {
            parent(ty).into_iter().for_each(|parent| sizes[parent.index()] += sizes[ty.index()]);
        }
        let (mut next_root, mut next_child) = (0, vec![0; nodes.len()]);
        for &ty in &order {
            let next = parent(ty).map_or(&mut next_root, |parent| &mut next_child[parent.index()]);
            let start = *next;
            *next += sizes[ty.index()];
            nodes[ty.index()].subclasses = start..*next;
            next_child[ty.index()] = start + 1;
        }
        Self { nodes, order }
    }
}

impl Program {
    fn node(&self, ty: TypeId) -> Option<&Node> {
        self.hierarchy.nodes.get(ty.index())
    }

    pub fn rebuild_hierarchy(&mut self) {
        self.hierarchy = Hierarchy::new(self);
        self.depths = Depths::new(self);
    }

    pub(super) fn class_in_cycle(&self) -> Option<TypeId> {
        self.classes().map(|class| class.ty).find(|&ty| self.node(ty).is_some_and(|node| node.subclasses.is_empty()))
    }

    /// Every class of every origin, supertypes first.
    pub fn classes_top_down(&self) -> &[TypeId] {
        &self.hierarchy.order
    }

    /// The class's number in a walk down the tree of superclasses.
    pub fn place(&self, class: TypeId) -> u32 {
        self.places(class).start
    }

    /// The places of the class and its subclasses.
    pub fn places(&self, class: TypeId) -> Range<u32> {
        self.node(class).map_or(0..0, |node| node.subclasses.clone())
    }

    /// Where the class and its subclasses stand among `classes`, which are in the order of their places.
    pub fn subclasses_among(&self, classes: &[TypeId], class: TypeId) -> Range<usize> {
        let (places, find) = (self.places(class), |place| classes.partition_point(|&it| self.place(it) < place));
        find(places.start)..find(places.end)
    }

    /// The class and its superclasses, ending with `Object` or with one that has no definition.
    pub fn superclasses(&self, ty: TypeId) -> impl Iterator<Item = TypeId> {
        std::iter::successors(Some(ty), |&ty| self.class(ty)?.superclass)
    }

    /// Whether it or a superclass other than `Object` is not the app's, and so may have methods that we cannot see.
    pub fn extends_platform(&self, ty: TypeId) -> bool {
        self.shallow_superclasses(ty).any(|ty| ty != self.known.object && self.app_class(ty).is_none())
    }

    /// The type and all its supertypes.
    pub fn ancestors(&self, ty: TypeId) -> impl Iterator<Item = TypeId> {
        self.superclasses(ty).chain(self.all_interfaces(ty).iter().copied())
    }

    /// [`Program::ancestors`] without the deep classes.
    pub fn shallow_ancestors(&self, ty: TypeId) -> impl Iterator<Item = TypeId> {
        self.shallow_superclasses(ty).chain(self.all_interfaces(ty).iter().copied())
    }

    /// Every interface that the type is known to implement or extend, however indirectly.
    pub fn all_interfaces(&self, ty: TypeId) -> &[TypeId] {
        self.node(ty).map_or(&[], |node| &node.interfaces)
    }

    /// The classes that name the type as their superclass or among their interfaces.
    pub fn direct_subtypes(&self, ty: TypeId) -> &[TypeId] {
        self.node(ty).map_or(&[], |node| &node.subtypes)
    }

    /// The type and all its subtypes.
    pub fn subtypes(&self, ty: TypeId) -> impl Iterator<Item = TypeId> {
        let (mut pending, mut seen) = (VecDeque::from([ty]), FxHashSet::default());
        std::iter::from_fn(move || {
            let ty = pending.pop_front()?;
            pending.extend(self.direct_subtypes(ty).iter().filter(|&&subtype| seen.insert(subtype)));
            Some(ty)
        })
    }

    pub fn is_interface(&self, ty: TypeId) -> bool {
        self.class(ty).is_some_and(|class| class.access.is_interface())
    }

    /// Whether the type, or an array's base type, is primitive, or links and has all its supertypes defined.
    pub fn is_complete(&self, ty: TypeId) -> bool {
        let base = self.names.base_type(ty);
        self.names.letter(base) != b'L' || self.node(base).is_some_and(|node| node.complete)
    }

    /// The API level from which the type and all its supertypes exist.
    pub fn loads_since(&self, ty: TypeId) -> u32 {
        self.node(self.names.base_type(ty)).map_or(0, |node| node.since.into())
    }

    /// Whether the type loads on every device that the app runs on.
    pub fn always_loads(&self, ty: TypeId) -> bool {
        self.is_complete(ty) && self.loads_since(ty) <= self.min_api.max(1)
    }

    /// Whether `sub` is known to be `sup` or a subtype of it, on the newest platform. `false` proves the
    /// opposite only if `sub` is [complete](Program::is_complete).
    pub fn is_subtype(&self, mut sub: TypeId, mut sup: TypeId) -> bool {
        while let (Some(a), Some(b)) = (self.names.element(sub), self.names.element(sup)) {
            (sub, sup) = (a, b);
        }
        if sub == sup {
            return true;
        }
        if sup == self.known.object {
            return self.names.is_reference(sub);
        }
        if self.names.letter(sub) == b'[' {
            return sup == self.known.cloneable || sup == self.known.serializable;
        }
        let (Some(below), Some(above)) = (self.node(sub), self.node(sup)) else { return false };
        if self.class(sup).is_none() {
            return below.interfaces.contains(&sup) || !below.complete && self.superclasses(sub).any(|ty| ty == sup);
        }
        !below.subclasses.is_empty() && above.subclasses.contains(&below.subclasses.start)
            || below.interfaces.binary_search(&sup).is_ok()
    }

    /// As [`Program::is_subtype`], on every device: platform classes have gained interfaces over time.
    pub fn is_always_subtype(&self, sub: TypeId, sup: TypeId) -> bool {
        if !self.is_subtype(sub, sup) {
            return false;
        }
        let (sub, sup) = (self.names.base_type(sub), self.names.base_type(sup));
        if sub == sup || sup == self.known.object || self.app_class(sup).is_some() {
            return true;
        }
        // The platform's classes that the app's own declarations lead to.
        let mut frontier =
            self.ancestors(sub).filter_map(|ty| self.app_class(ty)).flat_map(|class| class.supertypes()).chain([sub]);
        let old = |ty: TypeId| self.class(ty).is_some_and(|class| class.origin == Origin::Library && class.since <= 1);
        let core = |ty: TypeId| self.names.descriptor(ty).starts_with(b"Ljava/");
        frontier.any(|ty| {
            let settled = old(sup) && (!self.is_interface(sup) || core(sup) && core(ty) && !self.is_closeable(sup));
            ty == sup || self.app_class(ty).is_none() && settled && self.is_subtype(ty, sup)
        })
    }

    /// Sockets, scanners and zip files became `Closeable` long after both they and it existed.
    fn is_closeable(&self, ty: TypeId) -> bool {
        self.names.descriptor(ty) == b"Ljava/io/Closeable;"
    }

    /// The nearest class that both classes extend, if their superclasses are known that far.
    pub fn common_superclass(&self, a: TypeId, b: TypeId) -> Option<TypeId> {
        let known = self.superclasses(a).find(|&ty| !self.is_interface(ty) && self.is_subtype(b, ty))?;
        let reaches = |ty| self.superclasses(ty).any(|ty| ty == known);
        (self.is_complete(a) && self.is_complete(b) || reaches(b)).then_some(known)
    }
}
