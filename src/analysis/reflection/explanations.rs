//! `-reflectedfrom`: the classes that enter a library, and all that can be reached from them.

use indexmap::IndexSet;

use super::classes::Classes;
use super::flow::{At, Origin, Walk};
use crate::analysis::liveness::{State, signature_classes};
use crate::analysis::pins::{Node, Pin};
use crate::ir::Op;
use crate::program::{Item, MethodId, TypeId};
use crate::rules::{ClassIndex, ClassSource, Explanation, Member, Pattern, Wanted, class_name};

const STEPS: usize = 2000;

/// The methods through which classes enter.
pub struct Entrances {
    methods: Vec<(MethodId, Option<usize>)>,
    /// The library's own classes, whose calls of those methods bring in nothing new.
    inside: IndexSet<TypeId>,
}

impl Entrances {
    /// `None` if a source matches nothing, as when the library has changed or is minified.
    pub fn find(index: &ClassIndex, sources: &[ClassSource]) -> Option<Self> {
        let program = index.program;
        let mut entrances = Entrances { methods: Vec::new(), inside: IndexSet::new() };
        for source in sources {
            let classes = index.classes(&source.methods, Wanted::Classes);
            let methods = classes.iter().flat_map(|&class| &program[class].methods);
            let matching = methods.filter(|&&method| source.methods.matches_declared(program, Member::Method(method)));
            let count = entrances.methods.len();
            entrances.methods.extend(matching.map(|&method| (method, source.argument)));
            (entrances.methods.len() > count).then_some(())?;
            entrances.inside.extend(classes);
        }
        Some(entrances)
    }
}

/// Whether the annotations, supertypes and types that `-reaches` goes by are still called what it calls them.
pub fn is_current(index: &ClassIndex, explanation: &Explanation) -> bool {
    let is_known = |pattern: &Pattern| {
        let (text, is_platform) = (pattern.longest_text(), |package: &&[u8]| pattern.prefix().starts_with(package));
        !text.contains(&b'/')
            || text.ends_with(b"[]")
            || [&b"java/"[..], b"javax/", b"android/"].iter().any(is_platform)
            || index.has_match(pattern)
    };
    explanation.reaches.iter().flatten().all(|spec| {
        let is_class_name = |pattern: &&Pattern| spec.names.patterns.iter().any(|(name, _)| name == *pattern);
        spec.patterns().filter(|pattern| !is_class_name(pattern)).all(is_known)
    })
}

impl Walk<'_> {
    pub fn entering_classes(&mut self, entrances: &Entrances) -> Classes {
        let (program, mut classes) = (self.program, Classes::default());
        for &(method, argument) in &entrances.methods {
            let receiver = usize::from(!program[method].access.is_static());
            for (n, &ty) in program.proto_of(method).parameters.iter().enumerate() {
                let is_type = ty == program.known.class
                    || class_name(program, program.names.base_type(ty)) == b"java/lang/reflect/Type";
                let is_open =
                    is_type || ty == program.known.object || program.names.element(ty) == Some(program.known.class);
                if argument.map_or(!is_open, |wanted| wanted != n + 1) {
                    continue;
                }
                if self.tracer.is_entered(method, Pin::CALLED) && self.tracer.pins.method(method).contains(Pin::LIVE) {
                    return Classes::any(program);
                }
                for call in self.callers(method).filter(|call| !entrances.inside.contains(&program[call.method].owner))
                {
                    let (call, n) = (At::from(call), n + receiver);
                    classes.add(self.within(STEPS, |walk| match is_type {
                        true => walk.types(walk.argument(call, n), entrances),
                        false => walk.classes_of_argument(call, n),
                    }));
                }
            }
        }
        // A subclass tells a library about classes through its type arguments, as `new TypeToken<Foo>() {}` does.
        let subclasses = entrances.inside.iter().flat_map(|&class| self.tracer.dispatch.instances(program, class));
        for class in
            subclasses.flat_map(|&class| program.superclasses(class)).filter(|class| !entrances.inside.contains(class))
        {
            classes
                .exact
                .extend(signature_classes(program, &self.tracer.retention().signature(program, class.into())).0);
        }
        self.closed(classes.tidied(program), entrances)
    }

    /// The classes in a `Class` or `Type`. One that the library made holds nothing that has not entered it.
    fn types(&mut self, at: At, entrances: &Entrances) -> Classes {
        let (program, body) = (self.program, self.body(at.method));
        if body[body.uncast(at.value)].op.callee().is_some_and(|it| entrances.inside.contains(&program[it].owner)) {
            return Classes::default();
        }
        let origins = self.within(STEPS, |walk| walk.origins(at));
        let is_class =
            |origin: &Origin| !matches!(origin, Origin::Made(made, _) if matches!(self.inst(*made).op, Op::New(_)));

        if origins.iter().all(is_class) { self.classes(at) } else { Classes::any(program) }
    }

    /// Adds supertypes, instantiated subtypes, and what fields, signatures and annotations name.
    fn closed(&mut self, classes: Classes, entrances: &Entrances) -> Classes {
        let (program, tracer) = (self.program, self.tracer);
        if classes.exposed.contains(&program.known.object) {
            return Classes::any(program);
        }
        let mut all: IndexSet<TypeId> =
            classes.exact.iter().chain(&classes.instances).chain(&classes.exposed).copied().collect();
        // An object of the library's, or one in a field of such a type, may be or hold any other.
        let mut holds_anything = classes.instances.iter().chain(&classes.exact).any(|&ty| may_hold_anything(self, ty));
        let mut next = 0;
        while let Some(&ty) = all.get_index(next) {
            next += 1;
            let class = program.names.base_type(ty);
            all.insert(class);
            if program.app_class(class).is_none() || entrances.inside.contains(&class) {
                continue;
            }
            all.extend(program.subtypes(class).filter(|&it| tracer.live.is(it, State::Exposed)));
            for owner in program.ancestors(class).filter_map(|ty| program.app_class(ty)) {
                let fields = owner.fields.iter().filter(|&&field| !program[field].access.is_static());
                for node in fields.map(|&field| Node::Field(field)).chain([owner.ty.into()]) {
                    let (named, has_variable) =
                        signature_classes(program, &tracer.retention().signature(program, node));
                    if let Node::Field(field) = node {
                        let is_raw = named.is_empty() && may_hold_anything(self, program[field].ty);
                        holds_anything |= is_raw || has_variable || named.contains(&program.known.object);
                        all.insert(program[field].ty);
                    }
                    all.extend(named.into_iter().filter(|it| !program.is_subtype(class, *it)));
                    for annotation in
                        node.annotations(program).filter(|it| !class_name(program, it.ty).starts_with(b"dalvik/"))
                    {
                        annotation.for_each_item(&mut |item| {
                            all.extend(if let Item::Type(ty) = item { Some(ty) } else { None })
                        });
                    }
                }
            }
        }
        let instances = if holds_anything { vec![program.known.object] } else { Vec::new() };
        Classes { exact: all.into_iter().collect(), instances, with_supertypes: true, ..Classes::default() }
            .tidied(program)
    }
}

fn may_hold_anything(walk: &Walk, ty: TypeId) -> bool {
    let (program, base) = (walk.program, walk.program.names.base_type(ty));
    let is_open =
        |name: &[u8]| name.starts_with(b"java/util/") && name != b"java/util/Date" && name != b"java/util/UUID";
    base == program.known.object
        || program.app_class(base).is_none() && (program.is_interface(base) || is_open(class_name(program, base)))
}
