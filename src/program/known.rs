//! Types and names that the optimiser needs whether or not the input mentions them.

use super::{Names, Proto, ProtoId, StringId, TypeId};

macro_rules! known {
    (types { $($ty:ident = $descriptor:literal,)* } names { $($name:ident = $text:literal,)* }) => {
        pub struct Known {
            $(pub $ty: TypeId,)*
            $(pub $name: StringId,)*
            /// `()V`
            pub void_proto: ProtoId,
        }

        impl Known {
            pub(super) fn new(names: &mut Names) -> Self {
                let returns = names.intern_type(b"V");
                for name in CALLED_BY_REWRITES {
                    names.intern(name.as_bytes());
                }
                Self {
                    $($ty: names.intern_type($descriptor.as_bytes()),)*
                    $($name: names.intern($text.as_bytes()),)*
                    void_proto: names.intern_proto(Proto { returns, parameters: Box::default() }),
                }
            }
        }
    };
}

/// A library member is defined only if its name is interned.
const CALLED_BY_REWRITES: &[&str] = &[
    "getClass", "toString", "valueOf", "append", "concat", "equals", "hashCode", "signum", "size", "get", "clone",
    "compare",
];

known! {
    types {
        void = "V",
        boolean = "Z",
        byte = "B",
        short = "S",
        char = "C",
        int = "I",
        long = "J",
        float = "F",
        double = "D",
        object = "Ljava/lang/Object;",
        object_array = "[Ljava/lang/Object;",
        string = "Ljava/lang/String;",
        string_builder = "Ljava/lang/StringBuilder;",
        class = "Ljava/lang/Class;",
        enumeration = "Ljava/lang/Enum;",
        long_box = "Ljava/lang/Long;",
        throwable = "Ljava/lang/Throwable;",
        cloneable = "Ljava/lang/Cloneable;",
        serializable = "Ljava/io/Serializable;",
        method_handle = "Ljava/lang/invoke/MethodHandle;",
        method_type = "Ljava/lang/invoke/MethodType;",
    }
    names {
        init = "<init>",
        clinit = "<clinit>",
        finalize = "finalize",
    }
}
