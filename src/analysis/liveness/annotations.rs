//! Which annotations stay, and what those need. The compiler's own, such as `Signature`, go by pins too.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Liveness, Reason, State, Tracer};
use crate::analysis::pins::{Node, Pin, Pins};
use crate::dex::values::Visibility;
use crate::dex::{Annotation, Encoded};
use crate::program::{Access, Item, Origin, Program, StringId, TypeId, signature};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The runtime or the framework reads it by itself.
    Always,
    Needs(Pin),
    Signature,
    InnerClass,
    Enclosing,
    /// Large, and read only by code that names it.
    KotlinMetadata,
}

pub struct Retention {
    kinds: FxHashMap<TypeId, Kind>,
}

impl Retention {
    pub fn new(program: &Program) -> Self {
        let kind = |ty: TypeId| match program.names.descriptor(ty) {
            b"Ldalvik/annotation/Signature;" => Some(Kind::Signature),
            b"Ldalvik/annotation/InnerClass;" => Some(Kind::InnerClass),
            b"Ldalvik/annotation/EnclosingClass;" | b"Ldalvik/annotation/EnclosingMethod;" => Some(Kind::Enclosing),
            b"Ldalvik/annotation/MemberClasses;" => Some(Kind::Needs(Pin::MEMBER_CLASSES)),
            b"Ldalvik/annotation/Throws;" => Some(Kind::Needs(Pin::THROWS)),
            b"Ldalvik/annotation/MethodParameters;" => Some(Kind::Needs(Pin::PARAMETERS)),
            b"Ldalvik/annotation/SourceDebugExtension;" => Some(Kind::Needs(Pin::INVISIBLE_ANNOTATIONS)),
            b"Ldalvik/annotation/NestHost;" | b"Ldalvik/annotation/NestMembers;" => {
                Some(Kind::Needs(Pin::MEMBER_CLASSES))
            }
            b"Ldalvik/annotation/PermittedSubclasses;" => Some(Kind::Needs(Pin::MEMBER_CLASSES)),
            b"Lkotlin/Metadata;" => Some(Kind::KotlinMetadata),
            name if name.starts_with(b"Ldalvik/annotation/") => Some(Kind::Always),
            name if name.starts_with(b"Landroid/") && !name.starts_with(b"Landroid/annotation/") => {
                program.app_class(ty).is_none().then_some(Kind::Always)
            }
            _ => None,
        };
        let types = (0..program.names.type_count()).map(TypeId::new);
        Self { kinds: types.filter_map(|ty| Some((ty, kind(ty)?))).collect() }
    }

    pub fn keeps(&self, program: &Program, pins: &Pins, live: &Liveness, node: Node, annotation: &Annotation) -> bool {
        let pin = pins.get(node);
        let is_asked_for = || program.app_class(annotation.ty).is_none() || live.is_declared(annotation.ty);
        match self.kinds.get(&annotation.ty) {
            Some(Kind::Always) if annotation.visibility == Visibility::Build => {
                program.names.descriptor(annotation.ty).starts_with(b"Ldalvik/")
                    || pin.contains(Pin::INVISIBLE_ANNOTATIONS)
            }
            Some(Kind::Always) => true,
            Some(&Kind::Needs(needed)) => pin.contains(needed),
            Some(Kind::Signature) => pin.contains(Pin::SIGNATURE),
            Some(Kind::InnerClass) => pin.intersects(Pin::NESTING | Pin::ENCLOSING),
            Some(Kind::Enclosing) => {
                pin.contains(Pin::ENCLOSING)
                    || pin.contains(Pin::NESTING) && !self.is_anonymous(program, node.class(program))
            }
            _ if annotation.visibility == Visibility::Build => pin.contains(Pin::INVISIBLE_ANNOTATIONS),
            None if pin.contains(Pin::ANNOTATIONS) => true,
            Some(Kind::KotlinMetadata) if program.class(annotation.ty).is_none() => false,
            _ => pin.intersects(Pin::REFLECTED | Pin::ANNOTATIONS) && is_asked_for(),
        }
    }

    /// Kotlin's metadata keeps only the elements that code reads. Most only tests for its presence.
    pub fn keeps_element(&self, program: &Program, live: &Liveness, annotation: TypeId, name: StringId) -> bool {
        let mut accessors = program.app_class(annotation).into_iter().flat_map(|class| &class.methods);
        self.kinds.get(&annotation) != Some(&Kind::KotlinMetadata)
            || accessors.find(|&&method| program[method].name == name).is_none_or(|&it| live.is(it, State::Runs))
    }

    fn find<'a>(&self, annotations: impl IntoIterator<Item = &'a Annotation>, kind: Kind) -> Option<&'a Annotation> {
        annotations.into_iter().find(|annotation| self.kinds.get(&annotation.ty) == Some(&kind))
    }

    pub fn is_anonymous(&self, program: &Program, class: TypeId) -> bool {
        let inner = self.find(&program[class].annotations, Kind::InnerClass);
        inner.is_some_and(|inner| inner.elements.iter().any(|(_, value)| *value == Encoded::Null))
    }

    /// The generic signature of a class or member; empty if it has none.
    pub fn signature(&self, program: &Program, node: Node) -> Vec<u8> {
        let annotation = self.find(node.annotations(program), Kind::Signature);
        annotation.map(|it| signature::text(&program.names, it)).unwrap_or_default()
    }
}

/// The classes that a generic signature names, and whether it uses a type variable.
pub fn signature_classes(program: &Program, text: &[u8]) -> (Vec<TypeId>, bool) {
    let find = |class: signature::ClassName| program.names.find_type(&[b"L", &class.name[..], b";"].concat());
    let starts_type = |at: usize| at == 0 || b"<(;)[+-:^*".contains(&text[at - 1]) || text[at - 1].is_ascii_uppercase();
    let names = signature::class_names(text);
    let is_in_name = |at: usize| {
        names[..names.partition_point(|it| it.span.start <= at)].last().is_some_and(|it| it.span.contains(&at))
    };
    let has_variable =
        memchr::memchr_iter(b'T', text).any(|at| starts_type(at) && !is_in_name(at) && text.get(at + 1) != Some(&b':'));
    (names.into_iter().filter_map(find).collect(), has_variable)
}

#[derive(Default)]
struct Seen {
    /// The node's pins and the number of live annotation classes, when it was last looked at.
    state: Option<(Pin, usize)>,
    /// Which of its annotations have been traced, in order.
    traced: SmallVec<u32, 4>,
}

/// An annotation that has turned out to stay.
struct Kept<'p> {
    node: Node,
    annotation: &'p Annotation,
    reason: Reason,
    /// Its [`signature_classes`], if it is a signature.
    signature: (Vec<TypeId>, bool),
}

/// The live classes and members that have annotations.
#[derive(Default)]
pub(super) struct Annotated {
    nodes: Vec<(Node, Reason, Seen)>,
    annotation_classes: usize,
    /// The strings of the annotations that stay, each with its annotation's class and element.
    strings: Vec<(TypeId, StringId, StringId)>,
}

impl Annotated {
    pub fn add(&mut self, program: &Program, node: Node, reason: Reason) {
        if let Node::Class(class) = node {
            self.annotation_classes += usize::from(program[class].access.contains(Access::ANNOTATION));
        }
        if node.annotations(program).next().is_some() {
            self.nodes.push((node, reason, Seen::default()));
        }
    }
}

impl<'p> Tracer<'p> {
    pub fn retention(&self) -> &Retention {
        &self.retention
    }

    /// The strings of the annotations that stay, each after its annotation's class and element.
    pub fn annotation_strings(&self) -> &[(TypeId, StringId, StringId)] {
        &self.annotated.strings
    }

    pub(super) fn trace_annotations(&mut self) {
        loop {
            let before = self.changes();
            let mut nodes = std::mem::take(&mut self.annotated.nodes);
            let each = nodes.par_iter_mut().with_min_len(512);
            let kept: Vec<Kept> =
                each.flat_map_iter(|(node, reason, seen)| self.newly_kept(*node, *reason, seen)).collect();
            self.annotated.nodes = nodes;
            kept.into_iter().for_each(|kept| self.trace_annotation(kept));
            if before == self.changes() {
                return;
            }
        }
    }

    fn newly_kept(&self, node: Node, reason: Reason, seen: &mut Seen) -> Vec<Kept<'p>> {
        let (program, now) = (self.program, Some((self.pins.get(node), self.annotated.annotation_classes)));
        if std::mem::replace(&mut seen.state, now) == now
            || program.class(node.class(program)).is_none_or(|it| it.origin == Origin::Library)
        {
            return Vec::new();
        }
        let mut kept = Vec::new();
        for (n, annotation) in (0..).zip(node.annotations(program)) {
            if let Err(at) = seen.traced.binary_search(&n)
                && self.retention.keeps(program, &self.pins, &self.live, node, annotation)
            {
                seen.traced.insert(at, n);
                let is_signature = self.retention.kinds.get(&annotation.ty) == Some(&Kind::Signature);
                let read = || signature_classes(program, &self.retention.signature(program, node));
                kept.push(Kept { node, annotation, reason, signature: is_signature.then(read).unwrap_or_default() });
            }
        }
        kept
    }

    fn trace_annotation(&mut self, Kept { node, annotation, reason, signature }: Kept) {
        let program = self.program;
        match self.retention.kinds.get(&annotation.ty) {
            Some(Kind::Signature) => {
                let (classes, has_variable) = signature;
                for class in classes {
                    self.mark(class, State::Declared, reason);
                    self.pin(class, Pin::IDENTITY, reason);
                }
                // A variable is looked up in the signatures of what encloses its use.
                if has_variable {
                    self.pin(node.class(program), Pin::SIGNATURE | Pin::ENCLOSING, reason);
                }
            }
            Some(Kind::Enclosing) => annotation.for_each_item(&mut |item| {
                let enclosing = match item {
                    Item::Type(class) => Node::Class(class),
                    Item::Method(method) => Node::Method(method.def),
                    _ => return,
                };
                let pin = self.pins.get(node);
                self.mark(enclosing, State::Declared, reason);
                self.pin(enclosing, pin & Pin::SIGNATURE, reason);
                self.pin(
                    enclosing.class(program),
                    pin & (Pin::NESTING | Pin::ENCLOSING | Pin::SIGNATURE) | Pin::IDENTITY,
                    reason,
                );
            }),
            Some(Kind::InnerClass | Kind::Needs(Pin::PARAMETERS)) => {}
            Some(Kind::Needs(Pin::THROWS)) => annotation.for_each_item(&mut |item| {
                if let Item::Type(class) = item {
                    self.mark_type(class, State::Declared, reason);
                    self.pin(class, Pin::IDENTITY, reason);
                }
            }),
            _ => self.trace_elements(annotation, reason),
        }
    }

    /// Values nest no deeper than the dex reader allows.
    fn trace_elements(&mut self, annotation: &Annotation, reason: Reason) {
        self.mark_type(annotation.ty, State::Declared, reason);
        for (name, value) in &annotation.elements {
            self.trace_element((annotation.ty, *name), value, reason);
        }
    }

    fn trace_element(&mut self, element: (TypeId, StringId), value: &Encoded, reason: Reason) {
        match value {
            Encoded::Array(values) => values.iter().for_each(|value| self.trace_element(element, value, reason)),
            Encoded::Annotation(nested) => self.trace_elements(nested, reason),
            Encoded::Item(Item::String(string)) => self.annotated.strings.push((element.0, element.1, *string)),
            Encoded::Enum(field) => {
                self.pin(field.owner, Pin::LIVE | Pin::SHAPE | Pin::IDENTITY, reason);
                self.pin(field.def, Pin::LIVE | Pin::NAME | Pin::SHAPE | Pin::READ, reason);
            }
            _ => self.trace_value(value, reason),
        }
    }
}
