//! Instructions.

use smallvec::SmallVec;

use super::{DataId, PosId, Value};
use crate::program::{
    CallSiteId, FieldRef, HandleId, Item, MethodId, MethodRef, Program, Proto, ProtoId, StringId, TypeId,
};

/// What sort of register holds a value. Whether bits are an int or a float is up to each use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Void,
    Narrow,
    Wide,
    Ref,
}

impl Kind {
    pub fn of(program: &Program, ty: TypeId) -> Self {
        Element::of(program, ty).map_or(Self::Void, Element::kind)
    }

    /// In registers.
    pub fn width(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Wide => 2,
            Self::Narrow | Self::Ref => 1,
        }
    }
}

/// Declares an enum whose variants are in the order of their opcodes, with their names in the text form.
macro_rules! family {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                [$($text),*][self as usize]
            }
        }
    };
}

family!(Num { Int "int", Long "long", Float "float", Double "double" });
family!(Cond { Eq "eq", Ne "ne", Lt "lt", Ge "ge", Gt "gt", Le "le" });
family!(Call { Virtual "virtual", Super "super", Direct "direct", Static "static", Interface "interface" });
family!(BinaryOp {
    Add "add", Sub "sub", Mul "mul", Div "div", Rem "rem", And "and", Or "or", Xor "xor", Shl "shl", Shr "shr", Ushr "ushr",
});
family!(
    /// `L` gives -1 for NaN, and `G` gives 1.
    Compare { FloatL "cmpl.float", FloatG "cmpg.float", DoubleL "cmpl.double", DoubleG "cmpg.double", Long "cmp.long" }
);
family!(
    /// The suffix of a load or store.
    Element { Narrow "narrow", Wide "wide", Ref "ref", Boolean "boolean", Byte "byte", Char "char", Short "short" }
);
family!(UnaryOp {
    NegInt "neg.int", NotInt "not.int", NegLong "neg.long", NotLong "not.long", NegFloat "neg.float", NegDouble "neg.double",
    IntToLong "int-to-long", IntToFloat "int-to-float", IntToDouble "int-to-double",
    LongToInt "long-to-int", LongToFloat "long-to-float", LongToDouble "long-to-double",
    FloatToInt "float-to-int", FloatToLong "float-to-long", FloatToDouble "float-to-double",
    DoubleToInt "double-to-int", DoubleToLong "double-to-long", DoubleToFloat "double-to-float",
    IntToByte "int-to-byte", IntToChar "int-to-char", IntToShort "int-to-short",
});

impl Num {
    pub fn kind(self) -> Kind {
        if matches!(self, Self::Long | Self::Double) { Kind::Wide } else { Kind::Narrow }
    }

    pub fn is_integral(self) -> bool {
        matches!(self, Self::Int | Self::Long)
    }
}

impl Cond {
    pub fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Self {
        [Self::Eq, Self::Ne, Self::Gt, Self::Le, Self::Lt, Self::Ge][self as usize]
    }

    pub fn holds(self, a: i64, b: i64) -> bool {
        [a == b, a != b, a < b, a >= b, a > b, a <= b][self as usize]
    }
}

impl BinaryOp {
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr)
    }

    /// Floating-point operands never swap, since that could change which NaN comes out.
    pub fn commutes(self, num: Num) -> bool {
        num.is_integral() && matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor)
    }
}

impl Compare {
    pub fn operand(self) -> Num {
        [Num::Float, Num::Float, Num::Double, Num::Double, Num::Long][self as usize]
    }
}

impl Element {
    /// `None` for `void`.
    pub fn of(program: &Program, ty: TypeId) -> Option<Self> {
        Some(match program.names.letter(ty) {
            b'V' => return None,
            b'I' | b'F' => Self::Narrow,
            b'J' | b'D' => Self::Wide,
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            _ => Self::Ref,
        })
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Wide => Kind::Wide,
            Self::Ref => Kind::Ref,
            _ => Kind::Narrow,
        }
    }
}

impl UnaryOp {
    /// The operand's type and the result's.
    pub fn signature(self) -> (Num, Num) {
        const SAME: [Num; 6] = [Num::Int, Num::Int, Num::Long, Num::Long, Num::Float, Num::Double];
        match self as usize {
            n @ ..6 => (SAME[n], SAME[n]),
            // Each type converts to the three others in turn.
            n @ 6..18 => {
                let (from, to) = ((n - 6) / 3, (n - 6) % 3);
                (Num::ALL[from], Num::ALL[to + usize::from(to >= from)])
            }
            _ => (Num::Int, Num::Int),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Gone. Tidying takes it out of its block.
    Removed,
    /// Replaced by its argument. Tidying redirects its uses.
    Alias,
    /// Narrow constants are sign-extended. The only reference is null.
    Const(i64),
    /// An argument of the method; the receiver is the first.
    Param(u32),
    Phi,
    /// The exception, first after the phis of a handler.
    Caught,
    String(StringId),
    Class(TypeId),
    Handle(HandleId),
    MethodType(ProtoId),
    Unary(UnaryOp),
    Binary(BinaryOp, Num),
    Compare(Compare),
    Cast(TypeId),
    InstanceOf(TypeId),
    NullCheck,
    New(TypeId),
    /// The type is the array's.
    NewArray(TypeId),
    FilledArray(TypeId),
    FillArray(DataId),
    ArrayLength,
    /// Of array and index.
    ArrayGet(Element),
    /// Of array, index and value.
    ArrayPut(Element),
    Get(FieldRef),
    /// Of object and value.
    Put(FieldRef),
    /// With its result unused, this is also how code initialises a class.
    GetStatic(FieldRef),
    PutStatic(FieldRef),
    Invoke(Call, MethodRef),
    InvokePolymorphic(MethodRef, ProtoId),
    InvokeCustom(CallSiteId),
    MonitorEnter,
    MonitorExit,
    Goto,
    /// Always of two arguments. The first successor is taken if the condition holds.
    If(Cond),
    /// One successor for each key, and then the default.
    Switch(DataId),
    Return,
    Throw,
}

pub type Args = SmallVec<Value, 4>;

#[derive(Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub args: Args,
    /// Of the result, used or not.
    pub kind: Kind,
    pub pos: PosId,
}

const _: () = assert!(size_of::<Inst>() == 48);

impl Clone for Inst {
    fn clone(&self) -> Self {
        Self::new(self.op, &self.args, self.kind, self.pos)
    }
}

impl Op {
    pub fn is_terminator(self) -> bool {
        matches!(self, Self::Goto | Self::If(_) | Self::Switch(_) | Self::Return | Self::Throw)
    }

    /// Whether ART's verifier takes the instruction to throw, as it may or may not in truth.
    pub fn can_be_guarded(self) -> bool {
        match self {
            Self::Binary(op, num) => matches!(op, BinaryOp::Div | BinaryOp::Rem) && num.is_integral(),
            Self::Removed | Self::Alias | Self::Const(_) | Self::Param(_) | Self::Phi | Self::Caught => false,
            Self::Unary(_) | Self::Compare(_) | Self::Goto | Self::If(_) | Self::Switch(_) | Self::Return => false,
            _ => true,
        }
    }

    /// Whether the instruction throws a `NullPointerException`, before all else, if its first argument is null.
    pub fn dereferences(self) -> bool {
        match self {
            Self::Invoke(call, _) => call != Call::Static,
            Self::NullCheck | Self::FillArray(_) | Self::ArrayLength | Self::ArrayGet(_) | Self::ArrayPut(_) => true,
            Self::Get(_) | Self::Put(_) | Self::InvokePolymorphic(..) | Self::MonitorEnter | Self::MonitorExit => true,
            Self::Throw => true,
            _ => false,
        }
    }

    /// What the instruction names. A polymorphic call names its proto too.
    pub fn item(self) -> Option<Item> {
        Some(match self {
            Self::String(string) => Item::String(string),
            Self::Handle(handle) => Item::Handle(handle),
            Self::MethodType(proto) => Item::Proto(proto),
            Self::InvokeCustom(site) => Item::CallSite(site),
            Self::Class(ty) | Self::Cast(ty) | Self::InstanceOf(ty) => Item::Type(ty),
            Self::New(ty) | Self::NewArray(ty) | Self::FilledArray(ty) => Item::Type(ty),
            Self::Get(field) | Self::Put(field) | Self::GetStatic(field) | Self::PutStatic(field) => Item::Field(field),
            Self::Invoke(_, method) | Self::InvokePolymorphic(method, _) => Item::Method(method),
            _ => return None,
        })
    }

    /// The method that a plain call resolves to.
    pub fn callee(self) -> Option<MethodId> {
        if let Self::Invoke(_, method) = self { Some(method.def) } else { None }
    }

    /// For a call, the type of its receiver if it has one, and its proto.
    pub fn signature(self, program: &Program) -> Option<(Option<TypeId>, &Proto)> {
        let (receiver, proto) = match self {
            Self::Invoke(call, method) => ((call != Call::Static).then_some(method.owner), program[method.def].proto),
            Self::InvokePolymorphic(method, proto) => (Some(method.owner), proto),
            Self::InvokeCustom(site) => match program.call_sites[site.index()][2] {
                crate::dex::Encoded::Item(Item::Proto(proto)) => (None, proto),
                _ => unreachable!("loading checks call sites"),
            },
            _ => return None,
        };
        Some((receiver, program.names.proto(proto)))
    }

    /// The kind of the result, unless it depends on more than the operation.
    pub fn result_kind(self, program: &Program) -> Option<Kind> {
        Some(match self {
            Self::Alias | Self::Const(_) | Self::Param(_) | Self::Phi => return None,
            Self::Caught | Self::String(_) | Self::Class(_) | Self::Handle(_) | Self::MethodType(_) => Kind::Ref,
            Self::Cast(_) | Self::New(_) | Self::NewArray(_) | Self::FilledArray(_) => Kind::Ref,
            Self::Unary(op) => op.signature().1.kind(),
            Self::Binary(_, num) => num.kind(),
            Self::Compare(_) | Self::InstanceOf(_) | Self::ArrayLength => Kind::Narrow,
            Self::ArrayGet(element) => element.kind(),
            Self::Get(field) | Self::GetStatic(field) => Kind::of(program, program[field.def].ty),
            _ => self.signature(program).map_or(Kind::Void, |(_, proto)| Kind::of(program, proto.returns)),
        })
    }

    /// The declared type of the `n`th argument, for operations that have one. `returns` is the method's.
    pub fn argument_type(self, program: &Program, n: usize, returns: TypeId) -> Option<TypeId> {
        match (self, n) {
            (Self::Get(field) | Self::Put(field), 0) => Some(field.owner),
            (Self::Put(field) | Self::PutStatic(field), _) => Some(program[field.def].ty),
            (Self::FilledArray(ty), _) => program.names.element(ty),
            (Self::Return, _) => Some(returns),
            (Self::Throw, _) => Some(program.known.throwable),
            _ => match self.signature(program)? {
                (Some(receiver), _) if n == 0 => Some(receiver),
                (receiver, proto) => proto.parameters.get(n - usize::from(receiver.is_some())).copied(),
            },
        }
    }

    /// The kind of the `n`th argument, unless it only has to match the others.
    pub fn argument_kind(self, program: &Program, n: usize, returns: TypeId) -> Option<Kind> {
        Some(match (self, n) {
            (Self::Alias | Self::Phi | Self::If(Cond::Eq | Cond::Ne), _) => return None,
            (Self::Unary(op), _) => op.signature().0.kind(),
            (Self::Binary(op, _), 1) if op.is_shift() => Kind::Narrow,
            (Self::Binary(_, num), _) => num.kind(),
            (Self::Compare(compare), _) => compare.operand().kind(),
            (Self::If(_) | Self::Switch(_) | Self::NewArray(_), _) => Kind::Narrow,
            (Self::ArrayGet(_) | Self::ArrayPut(_), 1) => Kind::Narrow,
            (Self::ArrayPut(element), 2) => element.kind(),
            _ => self.argument_type(program, n, returns).map_or(Kind::Ref, |ty| Kind::of(program, ty)),
        })
    }
}

impl Inst {
    pub fn new(op: Op, args: &[Value], kind: Kind, pos: PosId) -> Self {
        Self { op, args: args.into(), kind, pos }
    }
}
