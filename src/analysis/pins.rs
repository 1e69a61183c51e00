//! What the world outside the app's visible code can do to each class and member.
//!
//! Root finding sets pins, from rules or from reflection. Passes read pins, and seldom the mode.

use crate::dex::Annotation;
use crate::program::{Access, FieldId, MethodId, Origin, Program, TypeId};
use crate::rules::Member;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Pin: u32 {
        /// A class stays, whether or not code uses it. A member stays for as long as its class does.
        const LIVE = 1;
        /// It keeps its name, and a class its package, for as long as it stays.
        const NAME = 1 << 1;
        /// A member keeps its flags, signature and class. A class keeps its flags and superclass.
        const SHAPE = 1 << 2;
        /// The class is never merged with another.
        const IDENTITY = 1 << 3;
        /// Reflection lists its annotations, so all that are visible at run time stay.
        const ANNOTATIONS = 1 << 4;
        /// Unseen code reads the field.
        const READ = 1 << 5;
        /// Unseen code stores any value in the field.
        const WRITTEN = 1 << 6;
        /// Unseen code calls the method with any arguments, and uses its result. Overrides of library methods too.
        const CALLED = 1 << 7;
        /// Unseen classes (proxies, lambdas, other APKs) may override the method, or extend or implement the class.
        const OVERRIDDEN = 1 << 8;
        /// Unseen code makes instances of the class, or of unseen subclasses.
        const INSTANTIATED = 1 << 9;
        /// Instances may be made without running a constructor.
        const UNCONSTRUCTED = 1 << 10;
        /// Rules forbid optimising it: a method is not inlined, and nothing is assumed of its values or a field's.
        const OPAQUE = 1 << 11;
        /// Passes give the class no new member or interface, and take none away.
        const FROZEN = 1 << 12;
        /// The class keeps its package, even if not its name.
        const PACKAGE = 1 << 13;
        /// Unseen code initialises the class.
        const INITIALIZED = 1 << 14;
        /// The class keeps its list of interfaces.
        const INTERFACES = 1 << 15;
        /// Reflection can ask it for an annotation by class, so those whose class is live stay.
        const REFLECTED = 1 << 16;
        /// Its generic signature stays.
        const SIGNATURE = 1 << 17;
        /// The class's simple name and flags as a nested class stay, and what encloses it unless it is anonymous.
        const NESTING = 1 << 18;
        /// The class or method that encloses the class stays.
        const ENCLOSING = 1 << 19;
        const MEMBER_CLASSES = 1 << 20;
        /// The method's list of exceptions stays.
        const THROWS = 1 << 21;
        /// The method's `MethodParameters` stay.
        const PARAMETERS = 1 << 22;
        /// Annotations that are not visible at run time stay too.
        const INVISIBLE_ANNOTATIONS = 1 << 23;
        /// Code wants to know whether the method verifies, so no pass rewrites it.
        const PROBED = 1 << 24;
        /// Reflection looks for a method like it with other parameters, which it must not come to have.
        const PASSED_BY = 1 << 25;
    }
}

/// A class or a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Node {
    Class(TypeId),
    Field(FieldId),
    Method(MethodId),
}

macro_rules! node_from {
    ($($variant:ident($id:ty)),*) => {$(
        impl From<$id> for Node {
            fn from(id: $id) -> Node {
                Node::$variant(id)
            }
        }
    )*};
}
node_from!(Class(TypeId), Field(FieldId), Method(MethodId));

impl From<Member> for Node {
    fn from(member: Member) -> Node {
        match member {
            Member::Field(field) => Node::Field(field),
            Member::Method(method) => Node::Method(method),
        }
    }
}

impl Node {
    /// Which of three tables it belongs in, and where.
    #[inline]
    pub(super) fn place(self) -> (usize, usize) {
        match self {
            Node::Class(class) => (0, class.index()),
            Node::Field(field) => (1, field.index()),
            Node::Method(method) => (2, method.index()),
        }
    }

    pub fn members(program: &Program, class: TypeId) -> impl Iterator<Item = Node> {
        Member::declared_by(program, class).map(Node::from)
    }

    /// The class itself, or a member's.
    pub fn class(self, program: &Program) -> TypeId {
        match self {
            Node::Class(class) => class,
            Node::Field(field) => program[field].owner,
            Node::Method(method) => program[method].owner,
        }
    }

    pub fn origin(self, program: &Program) -> Origin {
        match self {
            Node::Class(class) => program.class(class).map_or(Origin::Missing, |class| class.origin),
            Node::Field(field) => program[field].origin,
            Node::Method(method) => program[method].origin,
        }
    }

    /// Empty for a class with no definition.
    pub fn access(self, program: &Program) -> Access {
        match self {
            Node::Class(class) => program.class(class).map(|class| class.access).unwrap_or_default(),
            Node::Field(field) => program[field].access,
            Node::Method(method) => program[method].access,
        }
    }

    /// Those of a method's parameters too.
    pub fn annotations(self, program: &Program) -> impl Iterator<Item = &Annotation> {
        let (own, of_parameters): (&[_], &[Vec<_>]) = match self {
            Node::Class(class) => (program.class(class).map_or(&[], |class| &class.annotations), &[]),
            Node::Field(field) => (&program[field].annotations, &[]),
            Node::Method(method) => (&program[method].annotations, &program[method].parameter_annotations),
        };
        own.iter().chain(of_parameters.iter().flatten())
    }

    pub fn name(self, program: &Program) -> String {
        match self {
            Node::Class(class) => program.type_name(class),
            Node::Field(field) => program.field_name(field),
            Node::Method(method) => program.method_name(method),
        }
    }
}

/// What is not the app's own has every pin. What passes add later has none.
#[derive(Clone, Default)]
pub struct Pins {
    tables: [Vec<Pin>; 3],
}

impl Pins {
    /// Gives `pin` to each of the app's own classes and members.
    pub fn uniform(program: &Program, pin: Pin) -> Self {
        let by_origin = |origin: Origin| if origin == Origin::App { pin } else { Pin::all() };
        let class = |index| by_origin(Node::Class(TypeId::new(index)).origin(program));
        let classes = (0..program.names.type_count()).map(class).collect();
        let fields = program.fields.iter().map(|field| by_origin(field.origin)).collect();
        Self { tables: [classes, fields, program.methods.iter().map(|method| by_origin(method.origin)).collect()] }
    }

    #[inline]
    pub fn get(&self, node: impl Into<Node>) -> Pin {
        let (table, index) = node.into().place();
        self.tables[table].get(index).copied().unwrap_or_default()
    }

    pub fn add(&mut self, node: impl Into<Node>, pin: Pin) {
        let (table, index) = node.into().place();
        let table = &mut self.tables[table];
        table.resize(table.len().max(index + 1), Pin::empty());
        table[index] |= pin;
    }

    /// For a member that a pass has put another in the place of.
    pub fn clear(&mut self, node: impl Into<Node>) {
        let (table, index) = node.into().place();
        self.tables[table].get_mut(index).into_iter().for_each(|pin| *pin = Pin::empty());
    }

    pub fn class(&self, class: TypeId) -> Pin {
        self.get(class)
    }

    pub fn field(&self, field: FieldId) -> Pin {
        self.get(field)
    }

    pub fn method(&self, method: MethodId) -> Pin {
        self.get(method)
    }
}
