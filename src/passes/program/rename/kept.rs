//! The names that must stay: those with a pin, and those that the runtime or a library finds by their text.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::annotations::{self, SIGNATURE};
use crate::analysis::pins::{Node, Pin, Pins};
use crate::dex::{Annotation, Encoded};
use crate::program::{Access, Item, Origin, Program, StringId, TypeId, signature};
use crate::rules::Member;

const KOTLIN_METADATA: &[u8] = b"Lkotlin/Metadata;";
const ENCLOSING_CLASS: &[u8] = b"Ldalvik/annotation/EnclosingClass;";

pub struct KeptNames {
    /// With [`Pin::NAME`] added.
    pins: Pins,
}

impl KeptNames {
    pub fn new(program: &Program, pins: &Pins) -> Self {
        let (exposed, linked) = (exposed_classes(program), call_site_names(program));
        let spelled_by = |&ty: &TypeId| {
            let (class, mut spelled) = (&program[ty], Spelled { program, nodes: Vec::new() });
            for node in Node::members(program, ty).chain([ty.into()]) {
                node.annotations(program).for_each(|annotation| spelled.annotation(ty, annotation));
            }
            if program.names.descriptor(ty).ends_with(b"/package-info;") {
                spelled.nodes.push(ty.into());
            }
            for (&id, method) in class.methods.iter().map(|id| (id, &program[*id])) {
                let may_override = method.access.is_virtual() && exposed.contains(&ty);
                // An annotation spells the names of its elements.
                if may_override || linked.contains(&method.name) || class.access.contains(Access::ANNOTATION) {
                    spelled.nodes.push(id.into());
                }
            }
            spelled.nodes
        };
        let mut kept = Self { pins: pins.clone() };
        let spelled: Vec<Node> = program.app_classes.par_iter().flat_map_iter(spelled_by).collect();
        spelled.into_iter().for_each(|node| kept.pins.add(node, Pin::NAME));
        kept.keep_enclosing_classes(program);
        kept
    }

    pub fn contains(&self, program: &Program, node: impl Into<Node>) -> bool {
        let node = node.into();
        node.origin(program) != Origin::App || self.pins.get(node).contains(Pin::NAME)
    }

    /// The canonical name of a nested class is made from the name of the class around it.
    fn keep_enclosing_classes(&mut self, program: &Program) {
        let mut pending: Vec<TypeId> =
            program.app_classes.iter().copied().filter(|&ty| self.contains(program, ty)).collect();
        while let Some(ty) = pending.pop() {
            let annotations = program.class(ty).into_iter().flat_map(|class| &class.annotations);
            let enclosing = annotations.filter(|annotation| program.names.descriptor(annotation.ty) == ENCLOSING_CLASS);
            for (_, value) in enclosing.flat_map(|annotation| &annotation.elements) {
                if let &Encoded::Item(Item::Type(outer)) = value
                    && !self.pins.class(outer).contains(Pin::NAME)
                {
                    self.pins.add(outer, Pin::NAME);
                    pending.push(outer);
                }
            }
        }
    }
}

/// What annotations name by text.
struct Spelled<'p> {
    program: &'p Program,
    nodes: Vec<Node>,
}

impl Spelled<'_> {
    fn annotation(&mut self, holder: TypeId, annotation: &Annotation) {
        let program = self.program;
        match program.names.descriptor(annotation.ty) {
            KOTLIN_METADATA => self.kotlin_metadata(holder, annotation),
            // `Outer<T>.Inner` means `Outer$Inner`.
            SIGNATURE => {
                let names = signature::class_names(&signature::text(&program.names, annotation));
                for name in names.iter().filter_map(|name| Some([name.outer.as_ref()?, &name.name])).flatten() {
                    self.class_named(name);
                }
            }
            _ => {}
        }
    }

    /// Kotlin's reflection looks up the classes and members that a class's metadata names, and others whose names
    /// it derives from those.
    fn kotlin_metadata(&mut self, holder: TypeId, metadata: &Annotation) {
        const IMPLIED: [&[u8]; 2] = [b"INSTANCE", b"Companion"];
        let program = self.program;
        let mut words: FxHashSet<&[u8]> = IMPLIED.into_iter().collect();
        let elements = metadata.elements.iter().filter(|(name, _)| program.names.string(*name) == b"d2");
        for (_, value) in elements {
            value.for_each_item(&mut |item| {
                if let Item::String(word) = item {
                    words.insert(program.names.string(word));
                }
            });
        }
        if metadata.elements.iter().all(|(name, _)| !matches!(program.names.string(*name), b"d1" | b"d2")) {
            return;
        }
        let own_name = annotations::internal_name(program, holder);
        self.nodes.push(holder.into());
        for &word in words.iter().chain([&&b"DefaultImpls"[..]]) {
            self.class_named(word);
            self.class_named(&[own_name, b"$", word].concat());
            signature::class_names(word).iter().for_each(|class| self.class_named(&class.name));
        }
        // A companion's fields are in the class around it, and an interface's defaults in a class inside it.
        let outer = own_name.iter().rposition(|&byte| byte == b'$').map(|end| own_name[..end].to_vec());
        let related = outer.into_iter().chain([[own_name, b"$DefaultImpls"].concat()]);
        for class in related.filter_map(|name| find_class(program, &name)).chain([holder]) {
            self.nodes.extend(
                Member::declared_by(program, class)
                    .filter(|member| {
                        let name = program.names.string(member.name(program));
                        words.contains(name) || words.contains(name.strip_suffix(b"$default").unwrap_or(name))
                    })
                    .map(Node::from),
            );
        }
    }

    fn class_named(&mut self, name: &[u8]) {
        self.nodes.extend(find_class(self.program, name).map(Node::Class));
    }
}

fn find_class(program: &Program, name: &[u8]) -> Option<TypeId> {
    program.names.find_type(&[b"L", name, b";"].concat()).filter(|&ty| program.app_class(ty).is_some())
}

/// The classes whose methods may implement or override those of a type that we cannot see.
fn exposed_classes(program: &Program) -> FxHashSet<TypeId> {
    let mut exposed = FxHashSet::default();
    for &ty in program.classes_top_down().iter().rev() {
        if !program.is_complete(ty) || exposed.contains(&ty) {
            exposed.extend(program[ty].supertypes().chain([ty]));
        }
    }
    exposed
}

/// A bootstrap method gets the name of the method that its lambda implements as text.
fn call_site_names(program: &Program) -> FxHashSet<StringId> {
    let name = |site: &Vec<Encoded>| if let Encoded::Item(Item::String(name)) = site[1] { Some(name) } else { None };
    program.call_sites.iter().filter_map(name).collect()
}
