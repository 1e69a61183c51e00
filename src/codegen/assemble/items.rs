//! Everything that a class needs an index for.

use rustc_hash::FxHashSet;

use super::Codes;
use crate::dex::Annotation;
use crate::program::{Item, Program, TypeId};

/// Each once. Only the strings that code and values name are listed.
pub fn class_items(program: &Program, codes: &Codes, ty: TypeId) -> Vec<Item> {
    let class = &program[ty];
    let mut pending: Vec<Item> =
        class.supertypes().chain([ty]).map(Item::Type).chain(class.source_file.map(Item::String)).collect();
    let mut add = |item| pending.push(item);
    let mut annotations: Vec<&Annotation> = class.annotations.iter().collect();
    for &field in class.fields.iter().filter(|&&field| program[field].origin.is_written()) {
        add(Item::Field(program.field_ref(field)));
        program[field].value.iter().for_each(|value| value.for_each_item(&mut add));
        annotations.extend(&program[field].annotations);
    }
    for &method in class.methods.iter().filter(|&&method| program[method].origin.is_written()) {
        add(Item::Method(program.method_ref(method)));
        codes[method.index()].iter().for_each(|lowered| lowered.code.for_each_item(&mut add));
        annotations
            .extend(program[method].annotations.iter().chain(program[method].parameter_annotations.iter().flatten()));
    }
    annotations.into_iter().for_each(|annotation| annotation.for_each_item(&mut add));

    let mut seen = FxHashSet::with_capacity_and_hasher(pending.len(), Default::default());
    let mut items = Vec::new();
    while let Some(item) = pending.pop() {
        if !seen.insert(item) {
            continue;
        }
        items.push(item);
        match item {
            Item::String(_) | Item::Type(_) => {}
            Item::Proto(proto) => {
                let proto = program.names.proto(proto);
                pending.extend(proto.parameters.iter().chain([&proto.returns]).copied().map(Item::Type));
            }
            Item::Field(field) => pending.extend([field.owner, program[field.def].ty].map(Item::Type)),
            Item::Method(method) => pending.extend([Item::Type(method.owner), Item::Proto(program[method.def].proto)]),
            Item::Handle(handle) => pending.push(program.handles[handle.index()].member),
            Item::CallSite(site) => {
                program.call_sites[site.index()]
                    .iter()
                    .for_each(|value| value.for_each_item(&mut |item| pending.push(item)));
            }
        }
    }
    items
}
