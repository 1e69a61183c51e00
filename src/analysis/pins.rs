//! What the world outside the app's visible code can do to each class and member.
//!
//! Root finding sets pins, from rules or from reflection. Passes read pins, never the mode.

use crate::program::{FieldId, MethodId, Origin, Program, TypeId};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Pin: u16 {
        /// The declaration stays in its class, whether or not code uses it.
        const LIVE = 1;
        /// It keeps its name, and a class its package, for as long as it stays.
        const NAME = 1 << 1;
        /// A member keeps its flags, signature and class. A class keeps its flags and supertypes, and gains or
        /// loses no member.
        const SHAPE = 1 << 2;
        /// The class is never merged with another.
        const IDENTITY = 1 << 3;
        const ANNOTATIONS = 1 << 4;
        /// Unseen code reads the field.
        const READ = 1 << 5;
        /// Unseen code stores any value in the field.
        const WRITTEN = 1 << 6;
        /// Unseen code calls the method with any arguments, and uses its result. Overrides of library methods too.
        const CALLED = 1 << 7;
        /// Unseen classes (proxies, lambdas, other APKs) may override the method, or extend or implement the class.
        const OVERRIDDEN = 1 << 8;
        /// Unseen code makes instances of the class.
        const INSTANTIATED = 1 << 9;
        /// Instances may be made without running a constructor.
        const UNCONSTRUCTED = 1 << 10;
        /// Rules forbid optimising it: a method is not inlined, and nothing is assumed of its values or a field's.
        const OPAQUE = 1 << 11;
    }
}

/// What is not the app's own has every pin. What passes add later has none.
#[derive(Clone, Default)]
pub struct Pins {
    classes: Vec<Pin>,
    fields: Vec<Pin>,
    methods: Vec<Pin>,
}

impl Pins {
    /// Gives `pin` to each of the app's own classes and members.
    pub fn uniform(program: &Program, pin: Pin) -> Self {
        let by_origin = |origin: Origin| if origin == Origin::App { pin } else { Pin::all() };
        let class = |index| program.class(TypeId::new(index)).map_or(Pin::all(), |class| by_origin(class.origin));
        Self {
            classes: (0..program.names.type_count()).map(class).collect(),
            fields: program.fields.iter().map(|field| by_origin(field.origin)).collect(),
            methods: program.methods.iter().map(|method| by_origin(method.origin)).collect(),
        }
    }

    pub fn class(&self, class: TypeId) -> Pin {
        self.classes.get(class.index()).copied().unwrap_or_default()
    }

    pub fn field(&self, field: FieldId) -> Pin {
        self.fields.get(field.index()).copied().unwrap_or_default()
    }

    pub fn method(&self, method: MethodId) -> Pin {
        self.methods.get(method.index()).copied().unwrap_or_default()
    }

    pub fn pin_class(&mut self, class: TypeId, pin: Pin) {
        add(&mut self.classes, class.index(), pin);
    }

    pub fn pin_field(&mut self, field: FieldId, pin: Pin) {
        add(&mut self.fields, field.index(), pin);
    }

    pub fn pin_method(&mut self, method: MethodId, pin: Pin) {
        add(&mut self.methods, method.index(), pin);
    }
}

fn add(table: &mut Vec<Pin>, index: usize, pin: Pin) {
    table.resize(table.len().max(index + 1), Pin::empty());
    table[index] |= pin;
}
