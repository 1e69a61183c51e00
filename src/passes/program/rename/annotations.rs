//! Rewrites the annotations in which the compiler spells class names as text.

use super::classes::NewNames;
use crate::dex::{Annotation, Encoded};
use crate::program::{Item, Names, Program, TypeId, signature};

pub const SIGNATURE: &[u8] = b"Ldalvik/annotation/Signature;";
const INNER_CLASS: &[u8] = b"Ldalvik/annotation/InnerClass;";

/// Call it while classes still have their old names.
pub fn rewrite(program: &mut Program, classes: &NewNames) {
    for ty in program.app_classes.clone() {
        let simple_name = classes.get(&ty).and_then(|name| name.rsplit(|&byte| byte == b'/').next());
        let mut annotations = std::mem::take(&mut program[ty].annotations);
        rewrite_all(&mut program.names, &mut annotations, classes, simple_name);
        program[ty].annotations = annotations;
        for field in program[ty].fields.clone() {
            rewrite_all(&mut program.names, &mut program.fields[field.index()].annotations, classes, None);
        }
        for method in program[ty].methods.clone() {
            rewrite_all(&mut program.names, &mut program.methods[method.index()].annotations, classes, None);
        }
    }
}

fn rewrite_all(names: &mut Names, annotations: &mut [Annotation], classes: &NewNames, simple_name: Option<&[u8]>) {
    for annotation in annotations {
        match (names.descriptor(annotation.ty), simple_name) {
            (SIGNATURE, _) => {
                let renamed = |name: &[u8]| Some(&classes.get(&names.find_type(&[b"L", name, b";"].concat())?)?[..]);
                let parts = signature::rewrite(&signature::text(names, annotation), renamed);
                let parts = parts.iter().map(|part| Encoded::Item(Item::String(names.intern(part)))).collect();
                if let [(_, value)] = &mut annotation.elements[..] {
                    *value = Encoded::Array(parts);
                }
            }
            // An anonymous class has null for its name.
            (INNER_CLASS, Some(simple_name)) => {
                for (_, value) in &mut annotation.elements {
                    if let Encoded::Item(Item::String(name)) = value {
                        *name = names.intern(simple_name);
                    }
                }
            }
            _ => {}
        }
    }
}

/// Such as `java/lang/String`.
pub fn internal_name(program: &Program, class: TypeId) -> &[u8] {
    let descriptor = program.names.descriptor(class);
    &descriptor[1..descriptor.len() - 1]
}
