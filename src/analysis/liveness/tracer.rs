//! The worklist, and what follows from each fact and pin.

use rustc_hash::{FxHashMap, FxHashSet};

use super::annotations::Annotated;
use super::dispatch::Dispatch;
use super::{Cause, Fact, Liveness, Reason, Retention, State};
use crate::Result;
use crate::analysis::pins::{Node, Pin, Pins};
use crate::ir::Bodies;
use crate::program::platform::UNKNOWN_LEVEL;
use crate::program::{Access, FieldId, MethodId, Origin, Program, StringId, TypeId};

/// The pins by which values from unseen code get into the app's.
const ENTERED: Pin = Pin::CALLED.union(Pin::WRITTEN).union(Pin::OVERRIDDEN);

pub struct Tracer<'p> {
    pub program: &'p Program,
    pub pins: Pins,
    pub live: Liveness,
    pub dispatch: Dispatch,
    /// The strings of static values and call sites, in the order that they became live.
    pub constants: Vec<StringId>,
    pub(super) retention: Retention,
    pub(super) annotated: Annotated,
    pub(super) traced_sites: FxHashSet<crate::program::Item>,
    /// The reasons that stand for another app which drives this one.
    pub drivers: Vec<Reason>,
    /// The pins that were set for any other reason.
    undriven: Pins,
    /// Why each pin that waits for its class was set.
    waiting: FxHashMap<Node, Reason>,
    /// How many facts have been followed up.
    followed: usize,
    /// Counts facts and pins, to tell when a fixed point is reached.
    changes: usize,
}

impl<'p> Tracer<'p> {
    /// Starts from what `pins` keeps, and from the code that is not the app's own.
    pub fn new(program: &'p Program, pins: Pins) -> Self {
        let mut tracer = Tracer {
            program,
            drivers: Vec::new(),
            undriven: pins.clone(),
            pins,
            live: Liveness::new(program),
            dispatch: Dispatch::new(program),
            constants: Vec::new(),
            retention: Retention::new(program),
            annotated: Annotated::default(),
            traced_sites: FxHashSet::default(),
            waiting: FxHashMap::default(),
            followed: 0,
            changes: 0,
        };
        let pinned = tracer.cause("an earlier pin".into());
        let shadowed =
            tracer.cause("the platform defines the class too, and old devices may use the app's copy".into());
        let user = tracer.cause("--used-by".into());
        for class in program.classes() {
            let reason = match class.origin {
                Origin::App if tracer.pins.class(class.ty).contains(Pin::LIVE) => pinned,
                // A copy of public API serves only the code that refers to it.
                Origin::Shadowed if matches!(class.since, 0 | UNKNOWN_LEVEL) => shadowed,
                Origin::User => user,
                _ => continue,
            };
            tracer.mark(class.ty, State::Declared, reason);
        }
        tracer
    }

    pub fn cause(&mut self, text: String) -> Reason {
        self.intern_cause(Cause { text, site: None, unexplained: false })
    }

    pub fn intern_cause(&mut self, cause: Cause) -> Reason {
        Reason::Cause(self.live.causes.insert_full(cause).0 as u32)
    }

    pub fn changes(&self) -> usize {
        self.changes
    }

    pub fn has_followed(&self, fact: usize) -> bool {
        fact < self.followed
    }

    /// Whether facts that could make more code live wait to be followed.
    pub fn has_pending_code(&self) -> bool {
        self.live.facts[self.followed..].iter().any(|fact| fact.state != State::Exposed) || self.has_put_off()
    }

    #[inline]
    pub fn mark(&mut self, node: impl Into<Node>, state: State, reason: Reason) {
        let node = node.into();
        let (table, index) = node.place();
        let bits = &mut self.live.states[table][index];
        if *bits & state as u8 == 0 {
            *bits |= state as u8;
            self.live.facts.push(Fact { node, state, reason });
            self.changes += 1;
        }
    }

    /// Marks a type, or what an array holds.
    #[inline]
    pub fn mark_type(&mut self, ty: TypeId, state: State, reason: Reason) {
        self.mark(self.program.names.base_type(ty), state, reason);
    }

    /// Only `LIVE` on a class is a root. Any other pin takes effect once the class is live.
    pub fn pin(&mut self, node: impl Into<Node>, pin: Pin, reason: Reason) {
        let node = node.into();
        let undriven = if self.drivers.contains(&reason) { Pin::empty() } else { pin & ENTERED };
        if self.pins.get(node).contains(pin) && self.undriven.get(node).contains(undriven) {
            return;
        }
        self.pins.add(node, pin);
        self.undriven.add(node, undriven);
        self.changes += 1;
        let class = node.class(self.program);
        if matches!(node, Node::Class(_)) && pin.contains(Pin::LIVE) {
            self.mark(class, State::Declared, reason);
        }
        if self.live.is_declared(class) {
            self.apply_pins(node, reason);
        } else if pin.intersects(Pin::LIVE | Pin::INSTANTIATED | Pin::INITIALIZED) {
            self.waiting.entry(node).or_insert(reason);
        }
    }

    /// Whether pinning it, other than for a driver, would change nothing.
    pub fn is_pinned(&self, node: Node, pin: Pin) -> bool {
        self.pins.get(node).contains(pin) && self.undriven.get(node).contains(pin & ENTERED)
    }

    /// Whether unknown values enter by way of `pin`, which is one of [`ENTERED`]. A driver's do not count: it is
    /// taken to deal in the app's own classes, which stay as they are.
    pub fn is_entered(&self, node: impl Into<Node>, pin: Pin) -> bool {
        self.undriven.get(node).contains(pin)
    }

    fn apply_pins(&mut self, node: Node, reason: Reason) {
        let (program, pin) = (self.program, self.pins.get(node));
        match node {
            Node::Class(class) if program.class(class).is_some() => {
                if pin.contains(Pin::INSTANTIATED) {
                    self.mark(class, State::Instantiated, reason);
                }
                if pin.contains(Pin::INITIALIZED) {
                    self.mark(class, State::Runs, reason);
                }
                for &interface in program[class].interfaces.iter().filter(|_| pin.contains(Pin::INTERFACES)) {
                    self.mark(interface, State::Declared, reason);
                }
            }
            Node::Field(field) if pin.contains(Pin::LIVE) => {
                self.mark(field, State::Declared, reason);
                if pin.intersects(Pin::READ | Pin::WRITTEN) && program[field].access.is_static() {
                    self.mark(program[field].owner, State::Runs, reason);
                }
            }
            Node::Method(method) if pin.contains(Pin::LIVE) && program[method].origin != Origin::Library => {
                self.mark(method, State::Declared, reason);
                if pin.contains(Pin::CALLED) {
                    self.call_from_outside(method, reason);
                }
            }
            _ => {}
        }
    }

    /// Follows every fact so far, lifting the code that becomes live.
    pub fn run(&mut self, bodies: &mut Bodies) -> Result<()> {
        loop {
            let mut running = Vec::new();
            while let Some(&Fact { node, state, reason: cause }) = self.live.facts.get(self.followed) {
                let reason = Reason::Fact(self.followed as u32);
                self.followed += 1;
                match (node, state) {
                    (Node::Class(class), _) => self.follow_class(class, state, reason),
                    (Node::Field(field), _) => self.follow_field(field, reason),
                    (Node::Method(method), State::Declared) => self.follow_method(method, reason),
                    (Node::Method(method), _) => {
                        self.mark(method, State::Declared, cause);
                        running.extend(self.program[method].has_body().then_some((method, reason)));
                    }
                }
            }
            if running.is_empty() {
                self.dispatch_deep();
                self.trace_annotations();
                self.keep_needed_interfaces();
                if self.followed == self.live.facts.len() && !self.has_put_off() {
                    return Ok(());
                }
            }
            bodies.lift(self.program, &running.iter().map(|&(method, _)| method).collect::<Vec<_>>())?;
            self.trace_code(bodies, &running);
        }
    }

    fn follow_class(&mut self, ty: TypeId, state: State, reason: Reason) {
        let program = self.program;
        let Some(class) = program.class(ty).filter(|class| class.origin != Origin::Library) else { return };
        self.mark(ty, State::Declared, reason);
        match state {
            State::Declared => self.declare_class(ty, reason),
            State::Runs => self.initialize(ty, reason),
            State::Instantiated => {
                self.mark(ty, State::Runs, reason);
                if !self.put_off_instance(ty, reason) {
                    self.instantiate(ty, reason);
                }
            }
            // Its interfaces are exposed only if something asks for them.
            State::Exposed => class.superclass.into_iter().for_each(|above| self.mark(above, State::Exposed, reason)),
        }
    }

    fn declare_class(&mut self, ty: TypeId, reason: Reason) {
        let (program, class) = (self.program, &self.program[ty]);
        class.superclass.into_iter().for_each(|superclass| self.mark(superclass, State::Declared, reason));
        if class.origin != Origin::App {
            for supertype in class.supertypes() {
                self.mark(supertype, State::Declared, reason);
                self.extend_outside(supertype, reason);
            }
        }
        // Without an interface that cannot load, the class would start to load.
        for &interface in class.interfaces.iter().filter(|&&it| !program.is_interface(it)) {
            self.mark(interface, State::Declared, reason);
        }
        if class.fails_to_link {
            self.keep_link_error(ty, reason);
        }
        if class.access.contains(Access::ANNOTATION) {
            // The runtime implements it with a proxy, and finds its elements by name.
            self.pin(ty, Pin::OVERRIDDEN | Pin::INSTANTIATED | Pin::IDENTITY | Pin::SHAPE | Pin::REFLECTED, reason);
            for &element in class.methods.iter().filter(|&&method| program[method].access.is_abstract()) {
                self.pin(element, Pin::LIVE | Pin::NAME | Pin::SHAPE | Pin::OVERRIDDEN, reason);
            }
        }
        for node in Node::members(program, ty).chain([Node::Class(ty)]) {
            if !self.pins.get(node).is_empty() {
                let reason = self.waiting.remove(&node).unwrap_or(reason);
                self.apply_pins(node, reason);
            }
        }
        self.annotated.add(program, ty.into(), reason);
    }

    /// Keeps all that can be the cause: supertypes, packages, flags and overrides.
    fn keep_link_error(&mut self, ty: TypeId, reason: Reason) {
        let (program, fixed) = (self.program, Pin::LIVE | Pin::SHAPE);
        for class in program.ancestors(ty).filter_map(|ty| program.app_class(ty)) {
            self.pin(class.ty, fixed | Pin::IDENTITY | Pin::INTERFACES | Pin::PACKAGE, reason);
            for &method in class.methods.iter().filter(|&&method| program[method].access.is_virtual()) {
                self.pin(method, fixed | Pin::NAME, reason);
            }
        }
    }

    fn initialize(&mut self, ty: TypeId, reason: Reason) {
        let (program, class) = (self.program, &self.program[ty]);
        program.class_initializer(ty).into_iter().for_each(|initializer| self.mark(initializer, State::Runs, reason));
        if class.access.is_interface() {
            return;
        }
        class.superclass.into_iter().for_each(|superclass| self.mark(superclass, State::Runs, reason));
        for &interface in program.all_interfaces(ty).iter().filter(|&&it| program.class_initializer(it).is_some()) {
            // An interface is initialised with its classes for as long as it has a default method.
            let is_default = |&&method: &&MethodId| program[method].access.is_virtual() && program[method].has_body();
            if let Some(&default) = program[interface].methods.iter().find(is_default) {
                self.mark(interface, State::Runs, reason);
                self.mark(default, State::Runs, reason);
            }
        }
    }

    fn follow_field(&mut self, id: FieldId, reason: Reason) {
        let field = &self.program[id];
        self.mark_type(field.owner, State::Declared, reason);
        self.mark_type(field.ty, State::Declared, reason);
        if let Some(value) = &field.value {
            self.trace_value(value, reason);
        }
        self.annotated.add(self.program, id.into(), reason);
    }

    fn follow_method(&mut self, id: MethodId, reason: Reason) {
        let method = &self.program[id];
        self.mark_type(method.owner, State::Declared, reason);
        self.trace_proto(method.proto, reason);
        if method.origin == Origin::App && method.access.contains(Access::NATIVE) {
            self.pin(id, Pin::NAME | Pin::SHAPE | Pin::OPAQUE, reason);
            self.pin(method.owner, Pin::NAME | Pin::IDENTITY, reason);
        } else if method.origin == Origin::App && self.may_override_outside(method.owner, id) {
            self.pin(id, Pin::NAME | Pin::SHAPE, reason);
        }
        self.annotated.add(self.program, id.into(), reason);
    }

    /// Shaking replaces an unused interface with those that it extends, which the class must be able to name.
    fn keep_needed_interfaces(&mut self) {
        let program = self.program;
        for &ty in &program.app_classes {
            let Some(class) = program.app_class(ty).filter(|_| self.live.is_declared(ty)) else { continue };
            for &interface in &class.interfaces {
                let is_hidden = |&above: &TypeId| {
                    (program.app_class(above).is_none() || self.live.is_declared(above))
                        && !program.can_access_type(ty, above)
                };
                if !self.live.is_declared(interface) && program.all_interfaces(interface).iter().any(is_hidden) {
                    let reason = self.cause(format!("{} inherits through it", program.type_name(ty)));
                    self.mark(interface, State::Declared, reason);
                }
            }
        }
    }
}
