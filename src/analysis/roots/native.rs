//! What native code can reach through JNI, which finds members by name and descriptor.

use rustc_hash::FxHashSet;

use super::package::{Mention, Outside};
use crate::analysis::liveness::{Tracer, signature_classes};
use crate::analysis::pins::Pin;
use crate::program::{Access, Program, StringId, TypeId};

/// Shorter names are found in any library, so they count only in classes that it is known to handle.
const SHORTEST_TELLING: usize = 3;

pub fn has_native_methods(program: &Program) -> bool {
    program.app_methods().any(|method| program[method].access.contains(Access::NATIVE))
}

/// The classes that native code names, is declared in or is handed, with their relatives.
fn handled_classes(tracer: &Tracer, outside: &Outside) -> FxHashSet<TypeId> {
    let program = tracer.program;
    let mut direct: FxHashSet<_> = outside.classes.iter().filter(|it| it.1 >= Mention::Data).map(|it| it.0).collect();
    for method in program.app_methods().filter(|&method| program[method].access.contains(Access::NATIVE)) {
        direct.insert(program[method].owner);
        direct.extend(
            program
                .argument_types(method)
                .chain([program.proto_of(method).returns])
                .map(|ty| program.names.base_type(ty)),
        );
        direct.extend(signature_classes(program, &tracer.retention().signature(program, method.into())).0);
    }
    let below = direct.into_iter().filter(|&ty| program.app_class(ty).is_some()).flat_map(|ty| program.subtypes(ty));
    below.collect::<FxHashSet<_>>().into_iter().flat_map(|ty| program.ancestors(ty)).collect()
}

/// The pins take effect in the classes that turn out to be live.
pub fn keep_spelled_members(tracer: &mut Tracer, outside: &Outside) {
    let program = tracer.program;
    if outside.native_library.is_none() && !has_native_methods(program) {
        return;
    }
    let handled = handled_classes(tracer, outside);
    let reason = tracer.cause(match &outside.native_library {
        Some(library) => format!("its name in native code, such as {library}"),
        None => "native code that is not in the package can use it".into(),
    });
    let by_name = Pin::LIVE | Pin::NAME | Pin::SHAPE;
    for class in program.app_classes.iter().filter_map(|&ty| program.app_class(ty)) {
        let is_handled = handled.contains(&class.ty);
        let is_spelled = |name: StringId, is_confirmed: bool| {
            let text = program.names.string(name);
            if is_handled {
                // A library that is in another split, or is downloaded, could hold any name.
                outside.native_library.is_none() || outside.words.contains(text) && name != program.known.clinit
            } else {
                is_confirmed
                    && text.len() >= SHORTEST_TELLING
                    && text[0] != b'<'
                    && outside.native_names.contains(&name)
            }
        };
        for &field in class.fields.iter().filter(|&&field| is_spelled(program[field].name, true)) {
            tracer.pin(field, by_name | Pin::READ | Pin::WRITTEN, reason);
        }
        for &id in &class.methods {
            if is_spelled(program[id].name, outside.native_protos.contains(&program[id].proto)) {
                tracer.pin(id, by_name | Pin::CALLED, reason);
                for ty in program.argument_types(id).chain([program.proto_of(id).returns]).filter(|_| is_handled) {
                    tracer.pin(program.names.base_type(ty), Pin::NAME | Pin::IDENTITY, reason);
                }
            }
        }
    }
}
