//! Everything that is known of the program, frozen for a round of rewriting.

use rayon::prelude::*;

use super::constructors::{Constructors, Slot};
use super::effects::{Effects, Summaries, own_effects};
use super::fields::Fields;
use super::library::{Library, Trait};
use super::pins::{Pin, Pins};
use super::shapes::Shape;
use super::targets::{Callees, SiteId, Targets};
use super::values::{Fact, Object, Values};
use crate::ir::types::{RefType, declared_type};
use crate::ir::{Bodies, Body, Call, Element, Kind, Op, Value};
use crate::program::{FieldId, FieldRef, MethodId, MethodRef, Origin, Program, TypeId};
use crate::rules::{self, Assumptions, Rules};

/// The results of the analyses. They stay true while rewrites keep behaviour and signatures as they are.
#[derive(Default)]
pub struct Knowledge {
    pub library: Library,
    pub targets: Targets,
    pub fields: Fields,
    pub summaries: Summaries,
    pub constructors: Constructors,
    /// Some code catches `ConcurrentModificationException`, and so may live with threads that race for a list.
    pub expects_races: bool,
    /// By type.
    finalizers: Vec<bool>,
    sdk_int: Option<FieldId>,
}

impl Knowledge {
    pub fn new(program: &Program, bodies: &Bodies, pins: &Pins, rules: &Rules, assumptions: &Assumptions) -> Self {
        let (targets, (library, fields)) = rayon::join(
            || Targets::new(program, bodies, pins),
            || (Library::new(program), Fields::scan(program, bodies)),
        );
        let mut finalizers = vec![true; program.names.type_count()];
        for &ty in program.classes_top_down() {
            let declares = ty != program.known.object
                && program.declared_method(ty, program.known.finalize, program.known.void_proto).is_some();
            // `Enum` declares an empty one, to forbid others.
            let inherits = program[ty].superclass.is_some_and(|superclass| finalizers[superclass.index()]);
            finalizers[ty.index()] = ty != program.known.enumeration && (declares || inherits);
        }
        let sdk_int = program.find_field("Landroid/os/Build$VERSION;", "SDK_INT", "I");
        let expects_races = program
            .names
            .find_type(b"Ljava/util/ConcurrentModificationException;")
            .is_some_and(|ty| bodies.par_iter().any(|body| body.caught_types().any(|it| it == ty)));
        let mut this = Self { library, targets, fields, expects_races, finalizers, sdk_int, ..Self::default() };
        this.summaries =
            Summaries::new(Facts { program, pins, rules, assumptions, knowledge: &this, values: None }, bodies);
        let written_first = Fields::find_written_first(
            Facts { program, pins, rules, assumptions, knowledge: &this, values: None },
            bodies,
        );
        this.fields.note(written_first);
        this.constructors =
            Constructors::new(Facts { program, pins, rules, assumptions, knowledge: &this, values: None }, bodies);
        this
    }
}

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub program: &'a Program,
    pub pins: &'a Pins,
    pub rules: &'a Rules,
    pub assumptions: &'a Assumptions,
    pub knowledge: &'a Knowledge,
    /// Without these, members may hold anything of their type.
    pub values: Option<&'a Values>,
}

/// Calls.
impl Facts<'_> {
    pub fn traits(self, method: MethodId) -> Trait {
        if self.program[method].origin == Origin::Library {
            self.knowledge.library.traits(method)
        } else {
            Trait::empty()
        }
    }

    /// Whether conclusions may be drawn from the method's body.
    pub fn is_transparent(self, method: MethodId) -> bool {
        self.program[method].origin == Origin::App && !self.pins.method(method).contains(Pin::OPAQUE)
    }

    pub fn callees(self, caller: MethodId, call: Call, method: MethodRef, receiver: Object) -> Callees {
        self.knowledge.targets.callees(self.program, caller, call, method, receiver.ty(self.program))
    }

    /// What a call in `body` runs, by what its receiver's own instruction says.
    pub fn callees_in(self, body: &Body, call: Value) -> Callees {
        let Op::Invoke(kind, method) = body[call].op else { return Callees::Unknown };
        let receiver = match body[call].args.first().map(|&receiver| body[body.uncast(receiver)].op) {
            Some(Op::New(class)) => Object::Exact(class),
            _ => Object::None,
        };
        self.callees(body.method, kind, method, receiver)
    }

    /// Which of its arguments the call returns, if it is known to.
    pub fn returned_argument(self, callees: Callees) -> Option<usize> {
        let Callees::One(method) = callees else { return None };
        let traits = self.traits(method);
        match self.knowledge.summaries.shape(method) {
            _ if self.assumptions.methods.contains_key(&method) => None,
            // The verifier cannot tell that one class which the device lacks extends another.
            Shape::Returns(n) => self.program.always_loads(self.program.proto_of(method).returns).then_some(n.into()),
            _ => (traits.contains(Trait::RETURNS_RECEIVER) || traits.contains(Trait::NULL_CHECK | Trait::NON_NULL))
                .then_some(0),
        }
    }

    pub fn never_returns(self, call: Call, method: MethodRef) -> bool {
        matches!(call, Call::Static | Call::Direct)
            && self.knowledge.summaries.shape(method.def) == Shape::NeverReturns
            && !self.assumptions.methods.contains_key(&method.def)
    }

    /// Whether the call does nothing but throw if its first argument is null.
    pub fn is_null_check(self, call: Call, method: MethodRef) -> bool {
        call == Call::Static
            && (self.traits(method.def).contains(Trait::NULL_CHECK)
                || self.knowledge.summaries.shape(method.def) == Shape::NullCheck)
            && !self.assumptions.methods.contains_key(&method.def)
    }

    /// What the methods that a call runs can do, given its arguments.
    pub fn called_effects(self, body: &Body, call: Value, callees: Callees) -> Effects {
        if self.is_pure_on_text(body, call, callees) {
            Effects::NONE
        } else {
            self.knowledge.summaries.of_callees(callees)
        }
    }

    /// Whether the call is to a method that is pure for some strings, and gets such a string.
    pub fn is_pure_on_text(self, body: &Body, call: Value, callees: Callees) -> bool {
        let takes_any_text = |call: Value| {
            matches!(body[call].op, Op::Invoke(_, method) if self.traits(method.def).contains(Trait::PURE_ON_ANY_TEXT))
                && declared_type(self.program, body, body[call].args[0]) == Some(self.program.known.string)
        };
        let is_text = |value: Value| match body[value].op {
            Op::Invoke(_, method) => self.traits(method.def).contains(Trait::NON_NULL) || takes_any_text(value),
            op => matches!(op, Op::String(_)),
        };
        matches!(callees, Callees::One(target) if self.traits(target).contains(Trait::PURE_ON_TEXT))
            && (takes_any_text(call) || body[call].args.len() == 2 && is_text(body[call].args[1]))
    }

    /// All that an instruction can do. `has_receiver` says that its first argument is not null.
    pub fn effects(self, body: &Body, value: Value, has_receiver: bool) -> Effects {
        self.effects_with(body, value, has_receiver, || self.callees_in(body, value))
    }

    /// As `effects`, for a caller that knows more of what a call runs.
    pub fn effects_with(
        self,
        body: &Body,
        value: Value,
        has_receiver: bool,
        callees: impl FnOnce() -> Callees,
    ) -> Effects {
        let op = body[value].op;
        if !op.can_be_guarded() {
            return Effects::NONE;
        }
        let mut effects = own_effects(self, body, value, has_receiver);
        if matches!(op, Op::Invoke(..)) {
            effects.add(self.called_effects(body, value, callees()));
        }
        if self.owed_initialisation(self.program[body.method].owner, op).is_some() {
            effects.add(Effects::ANY);
        }
        effects
    }
}

/// Classes and linking.
impl Facts<'_> {
    /// The class that must be initialised before the operation goes ahead.
    pub fn initialises(self, op: Op) -> Option<TypeId> {
        match op {
            Op::New(class) => Some(class),
            Op::GetStatic(field) | Op::PutStatic(field) => Some(self.program[field.def].owner),
            Op::Invoke(Call::Static, method) => Some(self.program[method.def].owner),
            _ => None,
        }
    }

    /// As `initialises`, unless code of the class `context` can run only once that has begun.
    pub fn may_initialise(self, context: TypeId, op: Op) -> Option<TypeId> {
        let has_begun =
            |class| class == context || !self.program.is_interface(class) && self.program.is_subtype(context, class);
        // A class with nothing of its own to run, such as that of an enum constant, stands for its superclass.
        let is_idle = |&class: &TypeId| {
            let program = self.program;
            program.app_class(class).is_some_and(|own| own.interfaces.is_empty() && !own.access.is_interface())
                && program.class_initializer(class).is_none()
        };
        let class = self.initialises(op).filter(|&class| !has_begun(class))?;
        // A static value is there only once its own class has begun.
        if matches!(op, Op::GetStatic(field) | Op::PutStatic(field) if self.program[field.def].value.is_some()) {
            return Some(class);
        }
        self.program
            .superclasses(class)
            .take(8)
            .find(|class| !is_idle(class))
            .or(Some(class))
            .filter(|&class| !has_begun(class))
    }

    /// As `may_initialise`, if anything could notice.
    pub fn owed_initialisation(self, context: TypeId, op: Op) -> Option<TypeId> {
        self.may_initialise(context, op).filter(|&class| self.initialisation_shows(class))
    }

    pub fn initialisation_shows(self, class: TypeId) -> bool {
        self.knowledge.summaries.initialisation_shows(class)
    }

    /// Whether nothing can look at the class before its own initialiser starts, as those of its supertypes could.
    pub fn starts_unseen(self, class: TypeId) -> bool {
        let mut supertypes = self.program[class].superclass.iter().chain(self.program.all_interfaces(class));
        supertypes.all(|&ty| !self.initialisation_shows(ty))
    }

    /// An operation with which code in `context` can initialise the class and do nothing else.
    pub fn initialiser_of(self, context: TypeId, class: TypeId) -> Option<Op> {
        let fields = self.program.app_class(class)?.fields.iter().map(|&field| self.program.field_ref(field));
        let mut usable = fields.filter(|field| {
            self.program[field.def].access.is_static()
                && !self.program[field.def].access.contains(crate::program::Access::VOLATILE)
        });
        usable.find(|&field| self.program.can_access_field(context, field)).map(Op::GetStatic)
    }

    pub fn has_finalizer(self, class: TypeId) -> bool {
        self.knowledge.finalizers.get(class.index()).is_none_or(|&has| has)
    }

    /// Bodies with references that break access rules are frozen, so these say all.
    pub fn field_always_links(self, field: FieldRef) -> bool {
        self.program.field_always_links(field)
    }

    pub fn method_always_links(self, method: MethodRef) -> bool {
        self.program.method_always_links(method)
    }

    /// Whether storing `value` in the array, which the body made, passes the store check.
    pub fn always_stores(self, body: &Body, array: Value, value: Value) -> bool {
        let program = self.program;
        let (Op::NewArray(ty) | Op::FilledArray(ty)) = body[body.uncast(array)].op else { return false };
        let Some(element) = program.names.element(ty) else { return false };
        // Anything passes the verifier as an interface, so only a cast or an allocation proves one.
        let is_proof = |ty: TypeId| !program.is_interface(ty) || matches!(body[value].op, Op::Cast(_));
        element == program.known.object
            || body.as_const(value).is_some()
            || declared_type(program, body, value)
                .is_some_and(|ty| is_proof(ty) && RefType::of(program, ty).is_subtype(program, element))
    }
}

/// Values.
impl Facts<'_> {
    /// Any instance of the type.
    pub fn instance_of(self, ty: TypeId) -> Object {
        let targets = &self.knowledge.targets;
        match (targets.is_open(ty), targets.instances(ty)) {
            (false, []) => Object::None,
            (false, &[only]) => Object::Exact(only),
            _ if self
                .program
                .class(ty)
                .is_some_and(|class| class.access.is_final() && class.origin != Origin::Shadowed) =>
            {
                Object::Exact(ty)
            }
            _ => Object::Any(ty),
        }
    }

    /// Anything that the verifier lets pass as the type.
    pub fn declared(self, ty: TypeId) -> Fact {
        match Element::of(self.program, ty) {
            Some(Element::Ref) if !self.program.is_interface(ty) && self.program.is_complete(ty) => {
                Fact::reference(self.instance_of(ty), true)
            }
            Some(element) => Fact::any_element(self.program, element),
            None => Fact::any(self.program, Kind::Void),
        }
    }

    /// Whether the object is an instance of the type, if that is known. Null is none.
    pub fn is_instance(self, object: Object, ty: TypeId) -> Option<bool> {
        let (program, targets) = (self.program, &self.knowledge.targets);
        let Some((own, is_exact)) = object.ty(program) else { return Some(false) };
        if !program.always_loads(ty) || !program.is_complete(own) {
            return None;
        }
        if program.is_always_subtype(own, ty) {
            return Some(true);
        }
        // Platform classes have hidden supertypes, and gain interfaces.
        let is_class = |ty| {
            program.class(ty).is_some_and(|class| !class.access.is_interface() && class.origin != Origin::Shadowed)
        };
        let is_ours = |ty| program.app_class(ty).is_some();
        let is_plain = || !program.extends_platform(own);
        let is_collection = || {
            matches!(
                program.names.descriptor(ty),
                b"Ljava/util/Collection;" | b"Ljava/util/List;" | b"Ljava/util/Map;" | b"Ljava/util/Set;"
            )
        };
        let is_judged = is_ours(ty) || is_class(ty) && is_class(own) || is_collection() && is_plain();
        let excludes = |closed: TypeId, other: TypeId| {
            let instances = targets.instances(closed);
            !targets.is_open(closed)
                && instances.len() <= 16
                && instances.iter().all(|&class| program.is_complete(class) && !program.is_subtype(class, other))
        };
        let is_apart = is_exact || is_class(ty) && is_class(own) && !program.is_subtype(ty, own);
        let is_never = is_judged && !program.is_subtype(own, ty) && (is_apart || is_ours(ty) && excludes(own, ty))
            || self.instance_of(ty) == Object::None;
        is_never.then_some(false)
    }

    /// What is left of the object once a cast has let it through.
    pub fn cast(self, object: Object, ty: TypeId) -> Object {
        match (self.is_instance(object, ty), object) {
            (Some(false), _) => Object::None,
            (None, Object::Any(_)) => self.instance_of(ty),
            _ => object,
        }
    }

    pub fn parameter(self, method: MethodId, n: u32) -> Fact {
        let declared = || match self.program.argument_types(method).nth(n as usize) {
            Some(ty) if n == 0 && !self.program[method].access.is_static() => Fact::object(self.instance_of(ty)),
            ty => ty.map_or(Fact::Never, |ty| self.declared(ty)),
        };
        self.values.and_then(|values| values.parameter(method, n)).unwrap_or_else(declared)
    }

    pub fn field(self, field: FieldId) -> Fact {
        let def = &self.program[field];
        let known = self.values.filter(|_| def.origin == Origin::App).and_then(|values| values.field(field));
        let fact = known.unwrap_or_else(|| self.declared(def.ty));
        let fact = if Some(field) == self.knowledge.sdk_int {
            fact.narrowed_to(self.program.min_api.into(), i64::MAX)
        } else {
            fact
        };
        assumed(self.assumptions.fields.get(&field), fact)
    }

    /// Whether every read of the field of one object, or of the static field, gives the same value.
    pub fn is_immutable(self, field: FieldId) -> bool {
        self.knowledge.fields.is_set_once(field) && self.knowledge.fields.is_settled_unseen(field)
    }

    /// Whether the static field holds one array, whose elements stay as its class's initialiser left them.
    pub fn is_constant_array(self, field: FieldId) -> bool {
        self.is_immutable(field)
            && !self.knowledge.fields.may_share_array(field)
            && !self.pins.field(field).contains(Pin::READ)
    }

    pub(super) fn content(self, object: Object, slot: Slot) -> Option<Fact> {
        if let Object::Static(singleton, _) = object {
            self.knowledge.constructors.content(singleton, slot)
        } else {
            None
        }
    }

    pub fn field_of(self, object: Object, field: FieldId) -> Fact {
        self.content(object, Slot::Field(field))
            .filter(|_| !self.assumptions.fields.contains_key(&field))
            .unwrap_or_else(|| self.field(field))
    }

    /// What the method returns, whoever calls it.
    pub fn result(self, method: MethodId) -> Fact {
        let (traits, has_code) = (self.traits(method), self.program[method].origin.is_written());
        let fact = self.values.filter(|_| has_code).and_then(|values| values.result(method));
        match fact.unwrap_or_else(|| self.declared(self.program.proto_of(method).returns)) {
            fact if traits.contains(Trait::NON_NULL) => fact.without_null(),
            fact if traits.contains(Trait::NATURAL) => fact.narrowed_to(0, i64::MAX),
            fact => fact,
        }
    }

    pub fn site_result(self, site: SiteId, method: MethodId) -> Fact {
        self.values
            .map_or_else(|| self.declared(self.program.proto_of(method).returns), |values| values.site_result(site))
    }

    pub fn assumed_result(self, method: MethodId, result: Fact) -> Fact {
        assumed(self.assumptions.methods.get(&method), result)
    }
}

/// What a rule says comes before what analysis found.
fn assumed(rule: Option<&rules::Assumed>, fact: Fact) -> Fact {
    match rule.and_then(|rule| rule.value) {
        Some(rules::Value::Range(low, high)) => {
            Some(fact.narrowed_to(low, high)).filter(|&both| both != Fact::Never).unwrap_or(Fact::Range(low, high))
        }
        Some(rules::Value::Null) => Fact::NULL,
        Some(rules::Value::NonNull) if fact != Fact::NULL => fact.without_null(),
        _ => fact,
    }
}
