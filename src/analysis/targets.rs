//! Which classes have instances, and which methods each virtual call can reach.

use std::ops::Range;

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::pins::{Pin, Pins};
use crate::ids;
use crate::ir::{Bodies, Call, Op};
use crate::program::{Class, MethodId, MethodRef, Origin, Program, TypeId};

ids! {
    /// All virtual calls that name one method through one owner.
    SiteId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callees {
    One(MethodId),
    Several(SiteId),
    /// Library code, or methods that outside code can call too.
    Unknown,
}

pub struct Site {
    pub method: MethodRef,
    /// The app's methods that it can reach.
    pub targets: Vec<MethodId>,
    /// It may reach something else too, or fail to dispatch.
    pub is_open: bool,
}

#[derive(Clone)]
enum Instances {
    /// Of a class: a part of [`Targets::made`].
    Run(Range<usize>),
    Listed(Vec<TypeId>),
}

#[derive(Default)]
pub struct Targets {
    /// The instantiated classes that are not the library's, in the order of their places.
    made: Vec<TypeId>,
    /// By type: which of them are its subtypes.
    instances: Vec<Instances>,
    /// By type: it may have subtypes that we cannot see.
    is_open: Vec<bool>,
    is_made_outside: Vec<bool>,
    index: IndexSet<MethodRef, FxBuildHasher>,
    pub sites: Vec<Site>,
}

/// A narrower receiver is worth a search among at most this many classes.
const MAX_SEARCH: usize = 8;

impl Targets {
    pub fn new(program: &Program, bodies: &Bodies, pins: &Pins) -> Self {
        let count = program.names.type_count();
        let mut this = Self {
            instances: vec![Instances::Listed(Vec::new()); count],
            is_open: vec![true; count],
            is_made_outside: vec![false; count],
            ..Self::default()
        };
        let scan = |(mut made, mut called): (FxHashSet<TypeId>, FxHashSet<MethodRef>), body: &crate::ir::Body| {
            for inst in &body.insts {
                match inst.op {
                    Op::New(class) => _ = made.insert(class),
                    Op::Invoke(Call::Virtual | Call::Interface, method) if has_site(program, method) => {
                        _ = called.insert(method)
                    }
                    _ => {}
                }
            }
            (made, called)
        };
        let found: Vec<_> = bodies.par_iter().fold(Default::default, scan).collect();
        let made: FxHashSet<TypeId> = found.iter().flat_map(|found| &found.0).copied().collect();
        this.index = found.into_iter().flat_map(|found| found.1).collect();
        this.index.sort_unstable();

        for &ty in program.classes_top_down().iter().rev() {
            let (class, pin) = (&program[ty], pins.class(ty));
            let is_called = |&method: &MethodId| {
                program.is_constructor(method) && pins.method(method).intersects(Pin::CALLED | Pin::LIVE)
            };
            let is_concrete = !class.access.is_abstract() && !class.access.is_interface();
            this.is_made_outside[ty.index()] = pin.contains(Pin::OVERRIDDEN)
                || is_concrete
                    && (pin.intersects(Pin::INSTANTIATED | Pin::UNCONSTRUCTED) || class.methods.iter().any(is_called));
            let has_open_subtype = program.direct_subtypes(ty).iter().any(|subtype| this.is_open[subtype.index()]);
            this.is_open[ty.index()] = pin.contains(Pin::OVERRIDDEN) && !class.access.is_final()
                || has_open_subtype
                || class.origin != Origin::App;
            if class.origin != Origin::Library && (this.is_made_outside[ty.index()] || made.contains(&ty)) {
                this.made.push(ty);
            }
        }
        this.sort_instances(program);
        this.sites =
            (0..this.index.len()).into_par_iter().map(|site| this.site(program, pins, this.index[site])).collect();
        this
    }

    fn sort_instances(&mut self, program: &Program) {
        let is_seen = |ty: TypeId| program.class(ty).is_some_and(|class| class.origin != Origin::Library);
        self.made.sort_by_cached_key(|&class| program.place(class));
        for class in program.classes().filter(|class| is_seen(class.ty) && !class.access.is_interface()) {
            self.instances[class.ty.index()] = Instances::Run(program.subclasses_among(&self.made, class.ty));
        }
        for &class in &self.made {
            for ty in program.all_interfaces(class).iter().chain([&class]).filter(|&&ty| is_seen(ty)) {
                if let Instances::Listed(instances) = &mut self.instances[ty.index()] {
                    instances.push(class);
                }
            }
        }
    }

    fn site(&self, program: &Program, pins: &Pins, method: MethodRef) -> Site {
        let is_overridable =
            |method: MethodId| pins.method(method).contains(Pin::OVERRIDDEN) && !program[method].access.is_final();
        let mut site = Site { method, targets: Vec::new(), is_open: self.is_open(method.owner) };
        for class in program.dispatching_alike(self.instances(method.owner), method.def).map(|run| run[0]) {
            match dispatch(program, class, method.def) {
                Some(target) if program[target].origin == Origin::App => site.targets.push(target),
                // What an unseen subclass or an old device runs instead.
                other => {
                    site.targets.extend(other.filter(|&target| program[target].has_body()));
                    site.targets.extend(program.interface_methods(
                        class,
                        program[method.def].name,
                        program[method.def].proto,
                    ));
                    site.is_open = true;
                }
            }
        }
        site.targets.sort_unstable();
        site.targets.dedup();
        site.is_open |=
            site.targets.iter().any(|&target| is_overridable(target) && self.is_open(program[target].owner));
        site
    }

    /// In the order of their places. Meaningful for the app's own types.
    pub fn instances(&self, ty: TypeId) -> &[TypeId] {
        match self.instances.get(ty.index()) {
            Some(Instances::Run(run)) => &self.made[run.clone()],
            Some(Instances::Listed(instances)) => instances,
            None => &[],
        }
    }

    /// By type: whether one of its [instances](Targets::instances) passes the test.
    pub fn any_instance(&self, program: &Program, test: impl Fn(TypeId) -> bool) -> Vec<bool> {
        let mut found = vec![false; program.names.type_count()];
        let mut pending: Vec<TypeId> = self.made.iter().copied().filter(|&class| test(class)).collect();
        while let Some(ty) = pending.pop() {
            if !std::mem::replace(&mut found[ty.index()], true) {
                pending.extend(program.class(ty).into_iter().flat_map(|class| class.supertypes()));
            }
        }
        let is_library = |class: &&Class| class.origin == Origin::Library;
        program.classes().filter(is_library).for_each(|class| found[class.ty.index()] = false);
        found
    }

    /// Whether it may have instances besides [`Targets::instances`].
    pub fn is_open(&self, ty: TypeId) -> bool {
        self.is_open.get(ty.index()).is_none_or(|&is_open| is_open)
    }

    pub fn is_made_outside(&self, ty: TypeId) -> bool {
        self.is_made_outside.get(ty.index()).is_none_or(|&is_made| is_made)
    }

    /// What a call runs. `receiver` is a type of its receiver, and whether that is its class.
    pub fn callees(
        &self,
        program: &Program,
        caller: MethodId,
        call: Call,
        method: MethodRef,
        receiver: Option<(TypeId, bool)>,
    ) -> Callees {
        let def = &program[method.def];
        if def.origin != Origin::Missing && def.access.is_static() != (call == Call::Static) {
            return Callees::Unknown;
        }
        let one =
            |target: Option<MethodId>| target.filter(|&target| !program[target].access.is_abstract()).map(Callees::One);
        let found = match (call, receiver) {
            _ if def.origin == Origin::Missing => None,
            (Call::Static | Call::Direct, _) => Some(Callees::One(method.def)),
            (Call::Super, _) => one(program.super_target(program[caller].owner, method)),
            _ if def.access.is_final()
                || !def.access.is_virtual()
                || program.class(method.owner).is_some_and(|class| class.access.is_final()) =>
            {
                one(Some(method.def))
            }
            (_, Some((class, true))) if program.is_subtype(class, method.owner) => {
                one(dispatch(program, class, method.def))
            }
            (_, Some((ty, false)))
                if ty != method.owner && !self.is_open(ty) && self.instances(ty).len() <= MAX_SEARCH =>
            {
                let classes = self.instances(ty).iter().filter(|&&class| program.is_subtype(class, method.owner));
                let mut targets = classes.map(|&class| dispatch(program, class, method.def));
                one(targets.next().filter(|&first| targets.all(|target| target == first)).flatten())
            }
            _ => None,
        };
        let site = || self.index.get_index_of(&method).filter(|_| matches!(call, Call::Virtual | Call::Interface));
        found.unwrap_or_else(|| match site().map(|site| (site, &self.sites[site])) {
            Some((_, Site { targets, is_open: false, .. })) if targets.len() == 1 => Callees::One(targets[0]),
            Some((site, _)) => Callees::Several(SiteId::new(site)),
            None => Callees::Unknown,
        })
    }
}

fn has_site(program: &Program, method: MethodRef) -> bool {
    program[method.def].origin != Origin::Missing
        && program.class(method.owner).is_some_and(|class| class.origin != Origin::Library)
}

/// `None` unless the same method with a body runs on every device.
fn dispatch(program: &Program, class: TypeId, method: MethodId) -> Option<MethodId> {
    let target = program.dispatch(class, method).filter(|&target| !program[target].access.is_abstract())?;
    let def = &program[target];
    // A platform superclass may have a hidden or newer method, which beats a default.
    let is_default = program.is_interface(def.owner);
    let extends_platform = || program.extends_platform(class);
    let is_certain = match def.origin {
        Origin::Library => {
            def.owner == class || def.access.is_final() || program[def.owner].access.is_final() || !extends_platform()
        }
        _ => !is_default || !extends_platform(),
    };
    (is_certain && (def.access.is_public() || !program.is_interface(program[method].owner))).then_some(target)
}
