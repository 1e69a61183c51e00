//! Which devices can link a body.

use crate::ir::Body;
use crate::program::{Item, MethodId, Origin, Program, TypeId};

/// The API level of what no platform has.
pub const MISSING: u32 = 255;

/// The oldest API level that has all that the body names.
pub fn api_level(program: &Program, body: &Body) -> u32 {
    let of_type = |ty: TypeId| if program.is_complete(ty) { program.loads_since(ty) } else { MISSING };
    let of_member = |origin: Origin, since: u8| {
        if matches!(origin, Origin::App | Origin::Library) { since.into() } else { MISSING }
    };
    let of_signature = |method: MethodId| {
        program.argument_types(method).chain([program.proto_of(method).returns]).map(of_type).max().unwrap_or(0)
    };
    let of_item = |item: Item| match item {
        Item::Type(ty) => of_type(ty),
        Item::Field(field) => of_type(field.owner)
            .max(of_type(program[field.def].ty))
            .max(of_member(program[field.def].origin, program[field.def].since)),
        Item::Method(method) => of_type(method.owner)
            .max(of_member(program[method.def].origin, program[method.def].since))
            .max(of_type(program.proto_of(method.def).returns)),
        _ => 0,
    };
    let caught = body.caught_types().map(of_type);
    body.insts
        .iter()
        .filter_map(|inst| inst.op.item())
        .map(of_item)
        .chain(caught)
        .fold(of_signature(body.method), u32::max)
}
