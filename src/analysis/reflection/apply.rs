//! Pins what an effect can reach.

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::calls::Action;
use super::classes::{Classes, class_named};
use super::effects::Effect;
use super::texts::{ANYTHING, SPELLED, Texts, is_wildcard, match_text, replaced};
use super::uses::Uses;
use super::{Knowledge, Spelled};
use crate::analysis::liveness::{Reason, State, Tracer, signature_classes};
use crate::analysis::pins::{Node, Pin};
use crate::analysis::roots::entry_points::{keep_constructible, keep_whole_api, takes_nothing};
use crate::analysis::spelling::split_name;
use crate::program::{Access, Item, StringId, TypeId};
use crate::rules::{ClassIndex, ClassSpec, Member, class_name};

/// What an effect has been applied to.
#[derive(Default)]
pub struct Visited {
    /// Two bits for each: as a class that was known exactly, and as one that was not.
    classes: FixedBitSet,
    /// How many of the exposed classes, or else of a type's instances, have been read.
    read: FxHashMap<(bool, TypeId), usize>,
    /// The classes that it has passed over for as long as no code names them.
    pub incidental: Vec<TypeId>,
    /// The classes whose members have been looked at.
    pub owners: FixedBitSet,
    /// The only classes that it can do anything to, if those are known.
    pub concerned: Option<FixedBitSet>,
    /// The members that it would find, each in some class, if their names were spelled.
    pub unspelled: IndexMap<StringId, SmallVec<(TypeId, Member), 1>, FxBuildHasher>,
    /// How many words there were when those were last looked at.
    pub words: usize,
}

/// Says whether the bit is new.
pub fn note(bits: &mut FixedBitSet, index: usize) -> bool {
    !bits.contains(index) && (bits.grow_and_insert(index), true).1
}

pub struct Applier<'a, 't, 'p> {
    pub tracer: &'a mut Tracer<'t>,
    pub index: &'a ClassIndex<'p>,
    pub knowledge: &'a mut Knowledge,
    pub visited: &'a mut Visited,
    pub spelled: Option<&'a Spelled<'p>>,
    /// From an explanation: only what one of these matches is reached.
    pub reaches: Option<&'a [ClassSpec]>,
    pub reason: Reason,
}

impl Applier<'_, '_, '_> {
    pub fn apply(&mut self, effect: &Effect) {
        match effect {
            Effect::Load { names, constructs, probes } => self.load(names, *constructs, *probes),
            Effect::Members(lookup) => self.reach_members(lookup),
            Effect::OnClasses(classes, action) => {
                self.expand(classes).into_iter().for_each(|class| self.act(class, *action))
            }
            Effect::Names(classes, pin) => self.keep_names(classes, *pin),
            Effect::SpelledNames(pin) => self.keep_spelled_names(*pin),
            Effect::Inspect(kind, uses) => self.inspect_escaped(*kind, *uses),
            Effect::Serialize(classes) => self.serialize(classes),
            Effect::Deserialize(casts) => self.deserialize(casts),
            Effect::LoadCode if self.reaches.is_none() => keep_whole_api(self.tracer, self.reason),
            Effect::LoadCode => {}
        }
    }

    pub fn pin(&mut self, node: impl Into<Node>, pin: Pin) {
        self.tracer.pin(node, pin, self.reason);
    }

    pub fn expose(&mut self, ty: TypeId) {
        self.tracer.mark_type(ty, State::Exposed, self.reason);
        self.pin(self.tracer.program.names.base_type(ty), Pin::IDENTITY);
    }

    fn may_reach(&self, class: TypeId) -> bool {
        let matches = |spec: &ClassSpec| spec.matches_class(self.tracer.program, class, &mut spec.captures());
        self.reaches.is_none_or(|specs| specs.iter().any(matches))
    }

    /// The app's own classes among `classes` that the effect has not been applied to yet.
    pub fn expand(&mut self, classes: &Classes) -> Vec<TypeId> {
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

    fn load(&mut self, names: &Texts, constructs: Option<TypeId>, probes: bool) {
        let program = self.tracer.program;
        for name in &names.0 {
            let is_exact = !name.iter().any(is_wildcard);
            let found = if is_exact {
                class_named(program, name).map(|ty| program.names.base_type(ty)).into_iter().collect()
            } else {
                self.classes_like(name)
            };
            for class in found.into_iter().filter(|&class| Node::Class(class).origin(program).is_written()) {
                let fits = |ty| is_exact || !program.is_complete(class) || program.is_subtype(class, ty);
                if self.may_reach(class) && constructs.is_none_or(fits) {
                    keep_constructible(self.tracer, class, |_| constructs.is_some(), self.reason);
                    // One bad method is enough for a class to be rejected.
                    if probes && is_exact {
                        self.pin(class, Pin::INSTANTIATED);
                        let methods = program
                            .superclasses(class)
                            .filter_map(|ty| program.app_class(ty))
                            .flat_map(|it| &it.methods);
                        methods.for_each(|&method| {
                            self.pin(
                                method,
                                Pin::LIVE | Pin::NAME | Pin::CALLED | Pin::SHAPE | Pin::OPAQUE | Pin::PROBED,
                            )
                        });
                    }
                }
            }
        }
    }

    /// The classes that a name with unknown parts can be.
    fn classes_like(&mut self, pattern: &[u8]) -> Vec<TypeId> {
        let (program, pattern) = (self.tracer.program, replaced(pattern, b".", b"/"));
        let Some(spelled) = self.spelled else { return Vec::new() };
        if pattern == [SPELLED] {
            return spelled.classes.iter().copied().collect();
        }
        let (prefix, suffix) = (pattern.split(is_wildcard).next(), pattern.rsplit(is_wildcard).next());
        let (starting, ending) =
            (self.index.starting_with(prefix.unwrap_or_default()), self.index.ending_with(suffix.unwrap_or_default()));
        // An affix of the simple name picks out few classes, and a package does not.
        let is_telling = pattern.contains(&ANYTHING)
            || split_name(&pattern).1.iter().filter(|it| it.is_ascii_alphanumeric()).count() > 1;
        let mut found = Vec::new();
        for &(name, class) in if starting.len() < ending.len() { starting } else { ending } {
            let Some(gaps) = match_text(&pattern, name) else { continue };
            if program.app_class(class).is_none() || !self.may_reach(class) {
                continue;
            }
            let last = simple_name(name);
            let has_package =
                !prefix.unwrap_or_default().is_empty() || self.knowledge.has_exposed_neighbour(program, class);
            let is_numbered = last.iter().all(u8::is_ascii_digit) && prefix.is_some_and(|it| it.ends_with(b"$"));
            if is_telling
                || spelled.classes.contains(&class)
                || has_package && spelled.words.contains(last)
                || is_numbered
            {
                found.push(class);
                self.keep_stem(name, suffix.unwrap_or_default());
                if prefix.is_some_and(|prefix| !split_name(prefix).1.is_empty()) {
                    gaps.into_iter().for_each(|gap| self.keep_namesakes(gap));
                }
            }
        }
        found
    }

    /// `a.B_C_Impl` is looked for by the name of `a.B` or `a.B$C`, which has to stay as it is.
    fn keep_stem(&mut self, name: &[u8], suffix: &[u8]) {
        let (package, stem) = split_name(&name[..name.len() - suffix.len()]);
        let nested = [package, if package.is_empty() { b"" } else { b"/" }, &replaced(stem, b"_", b"$")].concat();
        for stem in [&name[..name.len() - suffix.len()], &nested] {
            self.index
                .find(stem)
                .into_iter()
                .for_each(|class| self.pin(class, Pin::NAME | Pin::NESTING | Pin::IDENTITY));
        }
    }

    /// `a.Bind_C` is looked for by the simple name of a class `C`, which has to stay as it is.
    fn keep_namesakes(&mut self, simple: &[u8]) {
        let classes =
            self.index.ending_with(simple).iter().filter(|it| !simple.is_empty() && simple_name(it.0) == simple);
        classes.for_each(|&(_, class)| self.pin(class, Pin::NAME | Pin::NESTING | Pin::IDENTITY));
    }

    fn keep_names(&mut self, classes: &Classes, pin: Pin) {
        let (program, object) = (self.tracer.program, self.tracer.program.known.object);
        let bounded = |list: &[TypeId]| list.iter().copied().filter(|&ty| ty != object).collect();
        let known =
            Classes { instances: bounded(&classes.instances), exposed: bounded(&classes.exposed), ..classes.clone() };
        let mut named = self.expand(&known);
        // The name can come back to a call that loads it, or go to one of the platform's factories.
        for &class in &classes.exact {
            self.expose(class);
            if pin.is_empty()
                && self.spelled.is_some()
                && program.app_class(class).is_some()
                && program.extends_platform(class)
            {
                keep_constructible(self.tracer, class, takes_nothing(program), self.reason);
            }
        }
        if known != *classes {
            // Of a class that could be any, we go by what the code mentions: a literal, or its simple name.
            named.extend(self.knowledge.exposed.iter().filter(|class| self.knowledge.literals.contains(class.index())));
            self.keep_spelled_names(pin);
        }
        for class in named {
            self.pin(class, Pin::NAME | pin);
            // A member may be named after it, as a visitor's are.
            self.knowledge.names.insert(simple_name(class_name(program, class)));
        }
    }

    fn keep_spelled_names(&mut self, pin: Pin) {
        let (program, Some(spelled)) = (self.tracer.program, self.spelled) else { return };
        let is_spelled = |&class: &TypeId| spelled.has_string(simple_name(class_name(program, class)));
        let named: Vec<TypeId> = self.knowledge.exposed.iter().copied().filter(is_spelled).collect();
        named.into_iter().for_each(|class| self.pin(class, Pin::NAME | pin));
    }

    pub fn act(&mut self, class: TypeId, action: Action) {
        let (program, definition) = (self.tracer.program, &self.tracer.program[class]);
        match action {
            // The classes that compilers make for lambdas differ from one compiler to the next.
            Action::Inspect(_) | Action::Navigate(_) | Action::Allocate if self.is_incidental(class) => {
                self.visited.incidental.push(class);
            }
            Action::Inspect(pin) | Action::Navigate(pin) => {
                let inherits = pin.intersects(Pin::REFLECTED | Pin::ANNOTATIONS | Pin::MEMBER_CLASSES);
                for class in program.superclasses(class).take(if inherits { usize::MAX } else { 1 }) {
                    self.pin(class, if pin == Pin::PACKAGE { pin } else { pin | Pin::IDENTITY });
                    if action == Action::Navigate(pin) && program.app_class(class).is_some() {
                        self.expose_related(class.into(), pin);
                    }
                }
            }
            Action::Allocate if definition.access.is_abstract() => {}
            Action::Allocate => self.pin(class, Pin::INSTANTIATED | Pin::UNCONSTRUCTED | Pin::IDENTITY | Pin::SHAPE),
            Action::Initialize => self.pin(class, Pin::INITIALIZED | Pin::IDENTITY),
            Action::Proxy if definition.access.is_interface() => self.proxy(class),
            Action::Proxy => {}
            Action::EnumConstants => {
                // A constant with a body has a class of its own.
                for class in program.superclasses(class).filter_map(|ty| program.app_class(ty)) {
                    let is_values = |&&method: &&_| {
                        program.proto_of(method).parameters.is_empty()
                            && program.names.string(Member::Method(method).name(program)) == b"values"
                    };
                    for &values in
                        class.methods.iter().filter(is_values).filter(|_| class.access.contains(Access::ENUM))
                    {
                        self.pin(values, Pin::LIVE | Pin::NAME | Pin::SHAPE | Pin::CALLED);
                        self.pin(class.ty, Pin::SHAPE | Pin::IDENTITY);
                    }
                }
            }
        }
    }

    pub fn is_incidental(&self, class: TypeId) -> bool {
        self.knowledge.is_incidental(self.tracer, class)
    }

    /// Exposes the classes that the attributes of `node` lead to.
    pub fn expose_related(&mut self, node: Node, pin: Pin) {
        let program = self.tracer.program;
        let mut related = Vec::new();
        if let (Node::Class(class), true) = (node, pin.contains(Pin::INTERFACES)) {
            related.extend(&program[class].interfaces);
        }
        if pin.contains(Pin::SIGNATURE) {
            related.extend(signature_classes(program, &self.tracer.retention().signature(program, node)).0);
        }
        for annotation in node.annotations(program) {
            let needed = match class_name(program, annotation.ty) {
                b"dalvik/annotation/EnclosingClass" => Pin::NESTING,
                b"dalvik/annotation/EnclosingMethod" => Pin::ENCLOSING,
                b"dalvik/annotation/Throws" => Pin::THROWS,
                name if name.starts_with(b"dalvik/") => Pin::MEMBER_CLASSES,
                _ => Pin::ANNOTATIONS,
            };
            let tracer = &self.tracer;
            if pin.contains(needed) && tracer.retention().keeps(program, &tracer.pins, &tracer.live, node, annotation) {
                annotation.for_each_item(&mut |item| match item {
                    Item::Type(class) => related.push(class),
                    Item::Method(method) => related.push(method.owner),
                    _ => {}
                });
            }
        }
        related.into_iter().for_each(|class| self.expose(class));
    }

    /// The handler is given each method that is called, and may look at all of it.
    fn proxy(&mut self, interface: TypeId) {
        let program = self.tracer.program;
        self.tracer.extend_outside(interface, self.reason);
        for class in program.ancestors(interface).filter_map(|ty| program.app_class(ty)) {
            for &method in class.methods.iter().filter(|&&method| program[method].access.is_virtual()) {
                if self.spelled.is_some() && self.tracer.live.is_declared(method) {
                    // Undeclared checked exceptions are wrapped.
                    self.reach(Member::Method(method), Uses::ESCAPES | Uses::THROWS);
                }
            }
        }
    }
}

/// `C` of `a/B$C`.
fn simple_name(name: &[u8]) -> &[u8] {
    name.rsplit(|byte| b"/$".contains(byte)).next().unwrap_or(name)
}
