//! Which methods passes may give another signature or class.

use crate::analysis::pins::Pin;
use crate::passes::App;
use crate::program::{Access, MethodId, Origin, Proto, TypeId};

/// Whether passes may change the method's signature or class.
pub fn is_free(app: &App, method: MethodId) -> bool {
    let def = &app.program[method];
    def.origin == Origin::App
        && !app
            .pins
            .method(method)
            .intersects(Pin::LIVE | Pin::SHAPE | Pin::CALLED | Pin::OVERRIDDEN | Pin::OPAQUE | Pin::PASSED_BY)
        && !app.pins.class(def.owner).contains(Pin::FROZEN)
        && !app.assumptions.methods.contains_key(&method)
        && !def.access.contains(Access::NATIVE)
        && def.annotations.is_empty()
        && def.parameter_annotations.is_empty()
}

/// Whether the methods, which share a signature, may all change it in the same way.
pub fn is_free_family(app: &App, members: &[MethodId]) -> bool {
    members.iter().all(|&method| {
        let def = &app.program[method];
        is_free(app, method)
            && (members.len() == 1 || def.access.is_virtual())
            && app.program.is_complete(def.owner)
            && (!def.has_body() || app.bodies.get(method).is_some_and(|body| !body.is_frozen))
    })
}

/// Whether, as virtual methods with this proto, the family could override one that the platform hides or has yet to
/// add. A new name or one of the app's types in the proto rules that out.
pub fn may_meet_platform(app: &App, members: &[MethodId], proto: &Proto) -> bool {
    let program = &app.program;
    let is_ours = |&ty: &TypeId| program.app_class(program.names.base_type(ty)).is_some();
    let is_exposed = |&method: &MethodId| {
        let def = &program[method];
        program.is_interface(def.owner) && def.has_body() || program.extends_platform(def.owner)
    };
    members.iter().any(is_exposed)
        && !proto.parameters.iter().chain([&proto.returns]).any(is_ours)
        && members.iter().any(|&method| app.may_keep_name(method))
}
