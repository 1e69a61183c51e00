//! Which overrides a virtual call can reach, and which the library can.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::deep::DeepCalls;
use super::{Reason, State, Tracer};
use crate::analysis::pins::Pin;
use crate::program::{Access, MethodId, MethodRef, Origin, Program, ProtoId, StringId, TypeId};

type Methods = SmallVec<MethodId, 2>;

pub struct Dispatch {
    /// By type, unless it is deep: the instantiated classes at or below it that are not the library's.
    instances: Vec<Vec<TypeId>>,
    /// By type: the methods called on a receiver of that type.
    called: Vec<Vec<MethodId>>,
    calls: FxHashSet<MethodRef>,
    pub(super) deep: DeepCalls,
    /// The classes whose overrides of the library's methods have been marked.
    offered: FxHashSet<TypeId>,
    /// Methods that unseen code calls, with the pins that their overrides have got for it, and the driver
    /// if no other does.
    outside: FxHashMap<MethodId, (Pin, Option<Reason>)>,
    /// Absent unless someone wants `targets` and `called_as`.
    edges: Option<FxHashSet<(MethodId, MethodId)>>,
    targets: FxHashMap<MethodId, Methods>,
    called_as: FxHashMap<MethodId, Methods>,
    /// The signatures of the virtual methods that are not the app's own.
    foreign: FxHashSet<(StringId, ProtoId)>,
    /// The app was compiled against a platform that may have methods unknown to us.
    pub platform_is_newer: bool,
}

impl Dispatch {
    pub(super) fn new(program: &Program) -> Self {
        let foreign = program.methods.iter().filter(|it| it.origin != Origin::App && it.access.is_virtual());
        Self {
            instances: vec![Vec::new(); program.names.type_count()],
            called: vec![Vec::new(); program.names.type_count()],
            calls: FxHashSet::default(),
            deep: DeepCalls::default(),
            offered: FxHashSet::default(),
            outside: FxHashMap::default(),
            edges: None,
            targets: FxHashMap::default(),
            called_as: FxHashMap::default(),
            foreign: foreign.map(|method| (method.name, method.proto)).collect(),
            platform_is_newer: false,
        }
    }

    /// The instantiated subtypes, in the order that they were found. A deep class gets its trunk's.
    pub fn instances(&self, program: &Program, ty: TypeId) -> &[TypeId] {
        &self.instances[program.trunk(ty).unwrap_or(ty).index()]
    }

    pub(super) fn has_call(&self, method: MethodRef) -> bool {
        self.calls.contains(&method)
    }

    /// Makes [`Dispatch::targets`] and [`Dispatch::called_as`] available. Call it before anything is traced.
    pub fn record_edges(&mut self) {
        self.edges = Some(FxHashSet::default());
    }

    /// What virtual calls of one of the app's methods can run.
    pub fn targets(&self, called: MethodId) -> &[MethodId] {
        self.targets.get(&called).map_or(&[], |methods| methods)
    }

    /// The inverse of [`Dispatch::targets`].
    pub fn called_as(&self, target: MethodId) -> &[MethodId] {
        self.called_as.get(&target).map_or(&[], |methods| methods)
    }
}

impl Tracer<'_> {
    pub(super) fn call_virtual(&mut self, method: MethodRef, reason: Reason) {
        if self.dispatch.calls.insert(method) {
            self.dispatch.called[method.owner.index()].push(method.def);
            self.select_in_all(method, reason);
        }
    }

    fn select_in_all(&mut self, method: MethodRef, reason: Reason) {
        if !self.put_off_call(method, reason) {
            for index in 0..self.dispatch.instances[method.owner.index()].len() {
                self.select(self.dispatch.instances[method.owner.index()][index], method.def, reason);
            }
        }
    }

    pub(super) fn call_from_outside(&mut self, id: MethodId, reason: Reason) {
        let (program, method) = (self.program, &self.program[id]);
        if method.access.is_virtual() {
            // `Method.invoke` initialises the declaring interface, which no instance need have done.
            if program[method.owner].access.is_interface() && program.class_initializer(method.owner).is_some() {
                self.mark(method.owner, State::Runs, reason);
            }
            let pin = self.pins.method(id) & (Pin::NAME | Pin::SHAPE) | Pin::CALLED;
            let driver = self.drivers.first().copied().filter(|_| !self.is_entered(id, Pin::CALLED));
            if self.dispatch.outside.insert(id, (pin, driver)) != Some((pin, driver)) {
                self.select_in_all(program.method_ref(id), reason);
                self.call_virtual(program.method_ref(id), reason);
            }
            return;
        }
        self.mark(id, State::Runs, reason);
        if method.access.is_static() {
            self.mark(method.owner, State::Runs, reason);
        } else if program.is_constructor(id) && !program[method.owner].access.is_abstract() {
            self.pin(method.owner, Pin::INSTANTIATED, reason);
        }
    }

    /// Marks what a call of `called` runs on an instance of `class`.
    pub(super) fn select(&mut self, class: TypeId, called: MethodId, reason: Reason) {
        let (program, method) = (self.program, &self.program[called]);
        let selected = program.dispatch(class, called);
        let mut targets: Methods = selected.into_iter().collect();
        // Defaults conflict, or the library's method that wins may not exist on every device.
        if selected.is_none_or(|target| program[target].origin != Origin::App) {
            targets.extend(program.interface_methods(class, method.name, method.proto));
        }
        for target in targets {
            self.mark(target, State::Runs, reason);
            if let Some(&(pin, driver)) = self.dispatch.outside.get(&called) {
                self.pin(target, pin, driver.unwrap_or(reason));
            }
            if self.dispatch.edges.as_mut().is_some_and(|edges| edges.insert((called, target))) {
                self.dispatch.targets.entry(called).or_default().push(target);
                self.dispatch.called_as.entry(target).or_default().push(called);
            }
            // From another package, it overrides only by way of a method in between.
            if method.access.is_package_private() && !program.same_package(program[target].owner, method.owner) {
                let between = program.superclasses(program[target].owner).take_while(|&ty| ty != method.owner);
                for link in between.filter_map(|ty| program.declared_method(ty, method.name, method.proto)) {
                    self.mark(link, State::Declared, reason);
                }
            }
        }
    }

    pub(super) fn instantiate(&mut self, class: TypeId, reason: Reason) {
        let program = self.program;
        for ty in program.shallow_ancestors(class) {
            self.dispatch.instances[ty.index()].push(class);
            for index in 0..self.dispatch.called[ty.index()].len() {
                self.select(class, self.dispatch.called[ty.index()][index], reason);
            }
        }
        self.offer_overrides(class, reason);
    }

    /// Marks the methods of an instance that the library can call.
    fn offer_overrides(&mut self, class: TypeId, reason: Reason) {
        let program = self.program;
        // A superclass that differs only in the app's own methods has offered the rest.
        let adds_only_methods =
            |ty: TypeId| program.app_class(ty).is_some_and(|it| it.interfaces.is_empty() && !it.fails_to_link);
        let mut line = program.superclasses(class).take_while(|&ty| adds_only_methods(ty));
        let heir = line.find(|&ty| program[ty].superclass.is_some_and(|it| self.dispatch.offered.contains(&it)));
        let covered = heir.and_then(|heir| program[heir].superclass);
        self.dispatch.offered.insert(class);
        for owner in
            program.ancestors(class).take_while(|&ty| Some(ty) != covered).filter_map(|ty| program.app_class(ty))
        {
            for &id in &owner.methods {
                if self.may_override_outside(class, id) && self.may_be_selected(class, id) {
                    self.mark(id, State::Runs, reason);
                    // Later rounds go by pins alone.
                    let lasting = if self.dispatch.platform_is_newer { Pin::LIVE } else { Pin::empty() };
                    self.pin(id, Pin::CALLED | Pin::NAME | Pin::SHAPE | lasting, reason);
                }
            }
        }
    }

    /// Where the search fails, it has met a class that we cannot see.
    fn may_be_selected(&self, class: TypeId, method: MethodId) -> bool {
        let program = self.program;
        let is_its_own = |target: MethodId| target == method && !program[method].access.is_abstract();
        program.dispatch(class, method).is_none_or(|target| is_its_own(target) || program[target].origin != Origin::App)
    }

    /// Whether, in an instance of `class`, the method can stand for one that is not the app's own.
    pub(super) fn may_override_outside(&self, class: TypeId, id: MethodId) -> bool {
        let (program, method) = (self.program, &self.program[id]);
        if !method.access.is_virtual() {
            return false;
        }
        let mut foreign = program.shallow_ancestors(class).filter(|&ty| program.app_class(ty).is_none());
        if self.dispatch.platform_is_newer && !method.access.is_package_private() {
            return foreign.any(|ty| {
                ty != program.known.object || program.declared_method(ty, method.name, method.proto).is_some()
            });
        }
        let is_virtual = |found: MethodId| program[found].access.is_virtual();
        !program.is_complete(class)
            || self.dispatch.foreign.contains(&(method.name, method.proto))
                && foreign.any(|ty| program.declared_method(ty, method.name, method.proto).is_some_and(is_virtual))
    }

    /// A call of a method that nothing is known to declare: a newer platform may, and the app may override it.
    pub(super) fn call_missing(&mut self, called: MethodRef, reason: Reason) {
        let (program, method) = (self.program, &self.program[called.def]);
        if self.dispatch.calls.insert(called) {
            let related = program.subtypes(called.owner).flat_map(|ty| program.ancestors(ty));
            for target in related.filter_map(|ty| program.declared_method(ty, method.name, method.proto)) {
                self.pin(target, Pin::LIVE | Pin::CALLED | Pin::NAME | Pin::SHAPE, reason);
            }
        }
    }

    /// Pins what an unseen subclass, proxy or lambda of `ty` depends on.
    pub fn extend_outside(&mut self, ty: TypeId, reason: Reason) {
        let program = self.program;
        self.pin(ty, Pin::INSTANTIATED, reason);
        for class in program.ancestors(ty).filter_map(|ty| program.app_class(ty)) {
            self.pin(class.ty, Pin::LIVE | Pin::OVERRIDDEN | Pin::SHAPE | Pin::IDENTITY, reason);
            let is_open = |access: Access| access.is_virtual() && !access.is_final();
            for &method in class.methods.iter().filter(|&&method| is_open(program[method].access)) {
                self.pin(method, Pin::OVERRIDDEN | Pin::NAME | Pin::SHAPE, reason);
            }
        }
    }
}
