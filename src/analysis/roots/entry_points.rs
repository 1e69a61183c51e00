//! The roots that need no rule: components, inflated classes, services, `main`, and APIs that others drive.

use rustc_hash::FxHashMap;

use super::package::{Mention, Outside};
use crate::analysis::liveness::{Reason, State, Tracer};
use crate::analysis::pins::{Node, Pin};
use crate::analysis::reflection::serialization::serial_constructor;
use crate::analysis::spelling::split_name;
use crate::program::{Access, MethodId, Origin, Program, TypeId};
use crate::rules::class_name;

const BY_NAME: Pin = Pin::LIVE.union(Pin::NAME).union(Pin::SHAPE);
/// All that reflection can read of a declaration, other than its member classes.
pub const DESCRIBED: Pin = Pin::ANNOTATIONS
    .union(Pin::SIGNATURE)
    .union(Pin::NESTING)
    .union(Pin::ENCLOSING)
    .union(Pin::THROWS)
    .union(Pin::PARAMETERS)
    .union(Pin::INTERFACES);

/// Keeps a class that something makes from its name, with the constructors that `wanted` accepts.
pub fn keep_constructible(tracer: &mut Tracer, class: TypeId, wanted: impl Fn(MethodId) -> bool, reason: Reason) {
    tracer.name_type(class, reason);
    keep_constructors(tracer, class, wanted, reason);
}

/// As [`keep_constructible`], for a class whose name is rewritten wherever it stands.
fn keep_constructors(tracer: &mut Tracer, class: TypeId, wanted: impl Fn(MethodId) -> bool, reason: Reason) {
    let program = tracer.program;
    tracer.pin(class, Pin::LIVE | Pin::SHAPE | Pin::IDENTITY | Pin::INITIALIZED, reason);
    tracer.mark(class, State::Exposed, reason);
    for &method in program.app_class(class).iter().flat_map(|class| &class.methods) {
        if program.is_constructor(method) && wanted(method) {
            tracer.pin(method, BY_NAME | Pin::CALLED, reason);
        }
    }
}

pub fn takes_nothing(program: &Program) -> impl Fn(MethodId) -> bool {
    |method| program.proto_of(method).parameters.is_empty()
}

/// Keeps all that code outside the class could link against.
pub fn keep_api(tracer: &mut Tracer, class: TypeId, reason: Reason) {
    let program = tracer.program;
    let Some(definition) = program.app_class(class) else { return };
    tracer.pin(class, BY_NAME | Pin::IDENTITY | Pin::INITIALIZED | DESCRIBED, reason);
    tracer.mark(class, State::Exposed, reason);
    if !definition.access.is_final() {
        tracer.extend_outside(class, reason);
    }
    for &field in definition.fields.iter().filter(|&&field| !program[field].access.is_private()) {
        let written = if program[field].access.is_final() { Pin::empty() } else { Pin::WRITTEN };
        tracer.pin(field, BY_NAME | Pin::READ | written | DESCRIBED, reason);
        tracer.name_type(program[field].ty, reason);
    }
    for &method in definition.methods.iter().filter(|&&method| !program[method].access.is_private()) {
        tracer.pin(method, BY_NAME | Pin::CALLED | DESCRIBED, reason);
        tracer.name_proto(program[method].proto, reason);
    }
}

pub fn keep_whole_api(tracer: &mut Tracer, reason: Reason) {
    tracer.program.app_classes.iter().for_each(|&class| keep_api(tracer, class, reason));
}

/// What aapt2 would write rules for, and in the default mode any class that a file names.
pub fn keep_mentioned(tracer: &mut Tracer, outside: &Outside, complete_rules: bool) {
    let program = tracer.program;
    for (class, mention, entry) in outside.classes.iter().filter(|it| !complete_rules || it.1 <= Mention::Xml) {
        let reason = tracer.cause(format!("its name in {entry}"));
        match mention {
            Mention::Manifest => keep_constructible(tracer, *class, takes_nothing(program), reason),
            Mention::Dex => program.ancestors(*class).for_each(|class| keep_api(tracer, class, reason)),
            _ => keep_constructible(tracer, *class, |_| true, reason),
        }
        if *mention == Mention::Native && !program[*class].access.is_abstract() {
            tracer.pin(*class, Pin::INSTANTIATED | Pin::UNCONSTRUCTED, reason);
        }
    }
    // By name: the entry, and whether it is a click handler.
    let mut named = FxHashMap::default();
    let accessors = outside.properties.iter().filter(|_| !complete_rules).flat_map(|(property, entry)| {
        let (first, rest) = property.split_at(property.chars().next().map_or(0, char::len_utf8));
        ["get", "set"].map(|verb| (format!("{verb}{}{rest}", first.to_uppercase()), entry, false))
    });
    for (name, entry, is_handler) in
        outside.click_handlers.iter().map(|it| (it.0.clone(), &it.1, true)).chain(accessors)
    {
        if let Some(name) = program.names.find_string(name.as_bytes()) {
            named.entry(name).or_insert((entry, is_handler));
        }
    }
    for method in program.app_methods() {
        let Some(&(entry, is_handler)) = named.get(&program[method].name) else { continue };
        let is_clicked = |ty| matches!(class_name(program, ty), b"android/view/View" | b"android/view/MenuItem");
        let fits = match *program.proto_of(method).parameters {
            [] => !is_handler,
            [only] => !is_handler || is_clicked(only),
            _ => false,
        };
        if fits {
            let reason = tracer.cause(format!("its name in {entry}"));
            tracer.pin(method, BY_NAME | Pin::CALLED, reason);
        }
    }
}

/// Keeps the providers of each service that can be asked for.
pub fn keep_services(tracer: &mut Tracer, outside: &Outside, complete_rules: bool) {
    for service in &outside.services {
        // The platform may ask for its own services at any time.
        let interface = service
            .interface
            .filter(|&ty| matches!(Node::Class(ty).origin(tracer.program), Origin::App | Origin::Missing));
        // A class literal shows in the pins.
        let is_literal = |ty| tracer.pins.class(ty).contains(Pin::IDENTITY);
        if interface.is_none_or(|ty| tracer.live.is_declared(ty) && (!complete_rules || is_literal(ty))) {
            let reason = tracer.cause(format!("its name in {}", service.entry));
            interface.into_iter().for_each(|interface| tracer.name_type(interface, reason));
            for &provider in &service.providers {
                keep_constructors(tracer, provider, takes_nothing(tracer.program), reason);
            }
        }
    }
}

/// Keeps what deserialisation runs on the app's instances. R8 does, so no rule says it.
pub fn keep_serial_constructors(tracer: &mut Tracer) {
    let program = tracer.program;
    let made = tracer.dispatch.instances(program, program.known.serializable).iter();
    let constructors: Vec<MethodId> = made.filter_map(|&class| serial_constructor(program, class)).collect();
    for constructor in constructors {
        if program[constructor].origin == Origin::App
            && !tracer.pins.method(constructor).contains(BY_NAME | Pin::CALLED)
        {
            let reason = tracer.cause("deserialisation".into());
            tracer.pin(constructor, BY_NAME | Pin::CALLED, reason);
        }
    }
}

/// Keeps each `main`. If nothing at all starts the code, or other code may be loaded that we cannot read,
/// keeps its whole API.
pub fn keep_started(tracer: &mut Tracer, outside: &Outside) {
    const SCRIPT_ENGINES: [&[u8]; 6] = [
        b"Lorg/mozilla/javascript/NativeJavaClass;",
        b"Lorg/luaj/vm2/lib/jse/LuajavaLib;",
        b"Lbsh/Interpreter;",
        b"Lgroovy/lang/GroovyShell;",
        b"Lorg/python/core/PyJavaType;",
        b"Lclojure/lang/Reflector;",
    ];
    let program = tracer.program;
    let is_main = |&method: &MethodId| {
        program[method].access.contains(Access::PUBLIC | Access::STATIC)
            && program.names.string(program[method].name) == b"main"
            && program.names.method_descriptor(program[method].proto) == b"([Ljava/lang/String;)V"
    };
    let mains: Vec<_> = program.app_methods().filter(is_main).collect();
    let reason = tracer.cause("a main method can be started".into());
    for &main in &mains {
        tracer.name_type(program[main].owner, reason);
        tracer.pin(main, BY_NAME | Pin::CALLED, reason);
    }
    let has_users = program.sources.iter().any(|source| source.origin == Origin::User);
    let has_engine = SCRIPT_ENGINES.iter().any(|name| program.names.find_type(name).is_some());
    let why = match &outside.packed {
        _ if mains.is_empty() && !outside.has_components => "the input has no component and no main method".into(),
        _ if outside.is_partial && !has_users || !outside.missing_splits.is_empty() => {
            "the app has code in splits that were not given with --used-by".into()
        }
        _ if outside.needs_splits && outside.native_library.is_none() && super::native::has_native_methods(program) => {
            "the app's native libraries are in another split, and could name anything".into()
        }
        Some(packed) if has_engine || outside.native_library.is_some() => {
            format!("{packed} cannot be opened, and native code or a script engine may take names from it")
        }
        _ => return,
    };
    let reason = tracer.intern_cause(crate::analysis::liveness::Cause { text: why, site: None, unexplained: true });
    keep_whole_api(tracer, reason);
}

/// An app that reaches less than half of its own code is driven by another, as a test server is.
pub fn keep_driven_packages(tracer: &mut Tracer, outside: &Outside) {
    /// Fewer parts than this name a company, whose libraries the app may use.
    const SHORTEST_PARENT: usize = 3;
    let program = tracer.program;
    for package in &outside.packages {
        let package = package.replace('.', "/");
        let parent = package.rsplit_once('/').map(|(parent, _)| parent);
        let parent =
            parent.filter(|parent| parent.split('/').count() >= SHORTEST_PARENT && *parent != "com/google/android");
        let prefix = format!("{}/", parent.unwrap_or(&package));
        let is_own = |class: &&TypeId| {
            let name = class_name(program, **class);
            name.starts_with(prefix.as_bytes()) && split_name(name).1.split(|&byte| byte == b'$').next() != Some(b"R")
        };
        let own: Vec<_> = program.app_classes.iter().filter(is_own).copied().collect();
        let (mut reached, mut all) = (0, 0);
        for &method in own.iter().flat_map(|&class| &program[class].methods) {
            let size = u64::from(program.input_code_units(method));
            all += size;
            reached += if tracer.live.is(Node::Method(method), State::Runs) { size } else { 0 };
        }
        if reached * 2 < all {
            let name = prefix.trim_end_matches('/').replace('/', ".");
            let reason =
                tracer.cause(format!("the app's roots reach under half of {name}, so another app may drive it"));
            tracer.drivers.push(reason);
            for class in own {
                keep_api(tracer, class, reason);
                // The driver may hand its instances to a serializer.
                for &field in program[class].fields.iter().filter(|&&field| !program[field].access.is_static()) {
                    tracer.pin(field, BY_NAME | Pin::READ | Pin::WRITTEN | DESCRIBED, reason);
                }
            }
        }
    }
}
