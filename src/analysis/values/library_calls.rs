//! The results of library methods whose arguments are known.

use super::{Fact, Object, arithmetic};
use crate::analysis::constructors::Slot;
use crate::analysis::facts::Facts;
use crate::analysis::library::Trait;
use crate::dex::mutf8;
use crate::ir::Compare;
use crate::program::MethodId;

impl Facts<'_> {
    /// The result of a library method for these arguments, if it can be worked out.
    pub fn fold_call(self, method: MethodId, args: &[Fact]) -> Option<Fact> {
        let (program, traits) = (self.program, self.traits(method));
        if traits.contains(Trait::RETURNS_RECEIVER) || traits.contains(Trait::NULL_CHECK | Trait::NON_NULL) {
            return Some(args[0].without_null());
        }
        if traits.contains(Trait::PURE_ON_ANY_TEXT)
            && args[0].referent().ty(program).is_none_or(|ty| ty.0 == program.known.string)
        {
            return Some(Fact::object(Object::Exact(program.known.string)));
        }
        if !traits.contains(Trait::CLOSED) || args.is_empty() {
            return None;
        }
        let number = |value: i64| Some(Fact::Range(value, value));
        let (first, name) = (args[0].referent(), program.names.string(program[method].name));
        let is_integral =
            program.proto_of(method).parameters.iter().all(|&ty| ty == program.known.int || ty == program.known.long);
        match (first, name, args) {
            (Object::Static(..), b"ordinal", _) => self.content(first, Slot::EnumOrdinal),
            (Object::Static(..), b"name", _) => self.content(first, Slot::EnumName),
            (Object::String(text), _, _) if program[method].owner == program.known.string => {
                let mut units = mutf8::units(program.names.string(text));
                match (name, args) {
                    (b"length", _) => number(units.count() as i64),
                    (b"isEmpty", _) => number(units.next().is_none().into()),
                    (b"hashCode", _) => {
                        number(units.fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into())).into())
                    }
                    (b"equals", &[_, Fact::NULL]) => number(0),
                    (b"equals", &[_, Fact::Ref { object: Object::String(other), may_be_null: false }]) => {
                        number((text == other).into())
                    }
                    _ => None,
                }
            }
            (_, b"min", &[Fact::Range(a, b), Fact::Range(c, d)]) if is_integral => {
                Some(Fact::Range(a.min(c), b.min(d)))
            }
            (_, b"max", &[Fact::Range(a, b), Fact::Range(c, d)]) if is_integral => {
                Some(Fact::Range(a.max(c), b.max(d)))
            }
            (_, b"compare", &[a, b]) if is_integral => Some(arithmetic::compare(Compare::Long, a, b)),
            _ => None,
        }
    }
}
