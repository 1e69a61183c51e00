//! Checks that every reference of the output finds the member that the passes meant, and may use it.

use crate::ir::{Body, Inst};
use crate::passes::program::freeze::links;
use crate::program::{Item, MethodId, Origin, Program};

/// For a body that was not frozen, so whose references were all legal in the input.
pub fn check(program: &Program, body: &Body) -> Result<(), String> {
    let resolves = |inst: &Inst| match inst.op.item() {
        Some(Item::Field(field)) if program[field.def].origin == Origin::App => {
            program.resolve_field(field.owner, program[field.def].name, program[field.def].ty) == Some(field.def)
        }
        Some(Item::Method(method)) if program[method.def].origin == Origin::App => {
            let def = &program[method.def];
            let found = program.resolve_method(method.owner, def.name, def.proto);
            // Of several interfaces' declarations, any will do.
            let is_in_interface = |method: MethodId| program.is_interface(program[method].owner);
            found.is_some_and(|found| found == method.def || is_in_interface(found) && is_in_interface(method.def))
        }
        _ => true,
    };
    let name = |item| match item {
        Item::Field(field) => program.field_name(field.def),
        Item::Method(method) => program.method_name(method.def),
        Item::Type(ty) => program.type_name(ty),
        _ => String::new(),
    };
    match body.insts.iter().find(|inst| !resolves(inst) || !links(program, body.method, inst.op)) {
        Some(inst) => Err(format!("its reference to {} would not link", inst.op.item().map(name).unwrap_or_default())),
        None => Ok(()),
    }
}
