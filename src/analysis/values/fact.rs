//! What is known of one value.

use crate::ir::{Element, Kind};
use crate::program::{FieldId, Program, StringId, TypeId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fact {
    /// No execution produces the value.
    #[default]
    Never,
    /// The bits of a register, sign-extended, both ends included.
    Range(i64, i64),
    Ref {
        object: Object,
        may_be_null: bool,
    },
}

/// What a reference is when it is not null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// It is always null.
    None,
    /// An instance of the type or of a subtype.
    Any(TypeId),
    Exact(TypeId),
    /// The interned string.
    String(StringId),
    Class(TypeId),
    /// The one object that a class initialiser makes for a static field, and its class.
    Static(FieldId, TypeId),
}

impl Object {
    /// A type that the object has, and whether that is its class.
    pub fn ty(self, program: &Program) -> Option<(TypeId, bool)> {
        match self {
            Self::None => None,
            Self::Any(ty) => Some((ty, false)),
            Self::Exact(ty) | Self::Static(_, ty) => Some((ty, true)),
            Self::String(_) => Some((program.known.string, true)),
            Self::Class(_) => Some((program.known.class, true)),
        }
    }

    /// Whether it is one particular object.
    pub fn is_unique(self) -> bool {
        matches!(self, Self::String(_) | Self::Class(_) | Self::Static(..))
    }

    fn join(self, program: &Program, other: Self) -> Self {
        let (Some((a, a_is_exact)), Some((b, b_is_exact))) = (self.ty(program), other.ty(program)) else {
            return if self == Self::None { other } else { self };
        };
        if self == other {
            self
        } else if a == b && a_is_exact && b_is_exact {
            Self::Exact(a)
        } else if program.is_always_subtype(b, a) {
            Self::Any(a)
        } else if program.is_always_subtype(a, b) {
            Self::Any(b)
        } else {
            let common = program.common_superclass(a, b).filter(|&ty| program.always_loads(ty));
            Self::Any(common.unwrap_or(program.known.object))
        }
    }
}

impl Fact {
    pub const NULL: Self = Self::Ref { object: Object::None, may_be_null: true };
    pub const INT: Self = Self::Range(i32::MIN as i64, i32::MAX as i64);
    pub const LONG: Self = Self::Range(i64::MIN, i64::MAX);
    pub const BOOLEAN: Self = Self::Range(0, 1);
    pub const NATURAL: Self = Self::Range(0, i32::MAX as i64);

    pub fn constant(kind: Kind, bits: i64) -> Self {
        if kind == Kind::Ref { Self::NULL } else { Self::Range(bits, bits) }
    }

    pub fn object(object: Object) -> Self {
        Self::reference(object, false)
    }

    pub fn reference(object: Object, may_be_null: bool) -> Self {
        if object == Object::None && !may_be_null { Self::Never } else { Self::Ref { object, may_be_null } }
    }

    /// Anything of the kind. `Void` counts as an int, which says only that control goes on.
    pub fn any(program: &Program, kind: Kind) -> Self {
        match kind {
            Kind::Wide => Self::LONG,
            Kind::Ref => Self::reference(Object::Any(program.known.object), true),
            Kind::Narrow | Kind::Void => Self::INT,
        }
    }

    /// Anything that a field or array element of this sort holds.
    pub fn any_element(program: &Program, element: Element) -> Self {
        match element {
            Element::Boolean => Self::BOOLEAN,
            Element::Byte => Self::Range(i8::MIN.into(), i8::MAX.into()),
            Element::Char => Self::Range(0, u16::MAX.into()),
            Element::Short => Self::Range(i16::MIN.into(), i16::MAX.into()),
            _ => Self::any(program, element.kind()),
        }
    }

    /// The bits, if it is a constant number or null.
    pub fn bits(self) -> Option<i64> {
        match self {
            Self::Range(low, high) if low == high => Some(low),
            Self::NULL => Some(0),
            _ => None,
        }
    }

    pub fn range(self) -> Option<(i64, i64)> {
        if let Self::Range(low, high) = self { Some((low, high)) } else { None }
    }

    /// [`Object::None`] for what is no reference.
    pub fn referent(self) -> Object {
        if let Self::Ref { object, .. } = self { object } else { Object::None }
    }

    pub fn may_be_null(self) -> bool {
        matches!(self, Self::Ref { may_be_null: true, .. })
    }

    pub fn without_null(self) -> Self {
        if let Self::Ref { object, .. } = self { Self::object(object) } else { self }
    }

    pub fn is_within(self, outer: Self) -> bool {
        matches!((self, outer), (Self::Range(a, b), Self::Range(low, high)) if low <= a && b <= high)
    }

    /// What both say of one number.
    pub fn narrowed_to(self, low: i64, high: i64) -> Self {
        match self {
            Self::Range(a, b) if a.max(low) > b.min(high) => Self::Never,
            Self::Range(a, b) => Self::Range(a.max(low), b.min(high)),
            _ => self,
        }
    }

    pub fn join(self, program: &Program, other: Self) -> Self {
        match (self, other) {
            (Self::Range(a, b), Self::Range(c, d)) => Self::Range(a.min(c), b.max(d)),
            (Self::Ref { object: a, may_be_null: m }, Self::Ref { object: b, may_be_null: n }) => {
                Self::Ref { object: a.join(program, b), may_be_null: m || n }
            }
            (Self::Never, _) => other,
            _ => self,
        }
    }

    /// As `join`, but an end of a range that moves goes on to the next of a few stops, so that iteration ends.
    pub fn widen(self, program: &Program, other: Self) -> Self {
        const STOPS: [i64; 7] = [i64::MIN, i32::MIN as i64, -1, 0, 1, i32::MAX as i64, i64::MAX];
        match (self, self.join(program, other)) {
            (Self::Range(a, b), Self::Range(low, high)) => {
                let below = STOPS.into_iter().rfind(|&stop| stop <= low).filter(|_| low < a);
                let above = STOPS.into_iter().find(|&stop| stop >= high).filter(|_| high > b);
                Self::Range(below.unwrap_or(low), above.unwrap_or(high))
            }
            (_, joined) => joined,
        }
    }
}
