//! The classes that a `Class` value can be, and that an object can have.

use rustc_hash::FxHashSet;

use super::flow::{At, Next, Origin, Use, Walk};
use super::texts::{Texts, is_wildcard, replaced};
use crate::ir::Op;
use crate::program::{Program, TypeId};

/// Each list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Classes {
    pub exact: Vec<TypeId>,
    /// The instantiated classes at or below these.
    pub instances: Vec<TypeId>,
    /// The exposed classes at or below these.
    pub exposed: Vec<TypeId>,
    /// And the supertypes of all of the above.
    pub with_supertypes: bool,
    /// Some are loaded by names that we cannot see, and which may have been stored.
    pub from_unknown_names: bool,
}

impl Classes {
    pub fn any(program: &Program) -> Self {
        Self { exposed: vec![program.known.object], ..Self::default() }
    }

    pub fn is_exact(&self) -> bool {
        self.instances.is_empty() && self.exposed.is_empty()
    }

    pub fn add(&mut self, other: Classes) {
        self.exact.extend(other.exact);
        self.instances.extend(other.instances);
        self.exposed.extend(other.exposed);
        self.with_supertypes |= other.with_supertypes;
        self.from_unknown_names |= other.from_unknown_names;
    }

    pub fn tidied(mut self, program: &Program) -> Self {
        for list in [&mut self.exact, &mut self.instances, &mut self.exposed] {
            list.sort_unstable();
            list.dedup();
        }
        for list in [&mut self.instances, &mut self.exposed] {
            if list.contains(&program.known.object) {
                *list = vec![program.known.object];
            }
        }
        self
    }
}

/// The type that `Class.forName` finds for a name. For an array type that no code mentions, what it holds.
pub fn class_named(program: &Program, name: &[u8]) -> Option<TypeId> {
    let name = replaced(name, b".", b"/");
    match name.iter().take_while(|&&byte| byte == b'[').count() {
        0 => program.names.find_type(&[b"L", &name[..], b";"].concat()),
        dimensions => program.names.find_type(&name).or_else(|| program.names.find_type(&name[dimensions..])),
    }
}

impl Walk<'_> {
    pub fn classes(&mut self, at: At) -> Classes {
        let (program, object) = (self.program, self.program.known.object);
        let (mut classes, mut seen) = (Classes::default(), FxHashSet::default());
        // Each value, with the class that `asSubclass` says it is below.
        let mut pending = vec![(at, object)];
        while let Some((at, bound)) = pending.pop() {
            for origin in self.origins(at) {
                let made = match origin {
                    Origin::Class(class) => {
                        classes.exact.push(class);
                        continue;
                    }
                    Origin::Made(made, _) if !seen.insert((made, bound)) => continue,
                    Origin::Made(made, _) => Some(made),
                    Origin::String(_) => continue,
                    Origin::Unknown(_) => None,
                };
                match made.map(|made| (made, self.inst(made).op, self.library_call(made))) {
                    Some((_, Op::GetStatic(field), _)) if program.names.string(program[field.def].name) == b"TYPE" => {
                        classes.exact.extend(primitive_of(program, program[field.def].owner));
                    }
                    Some((made, _, Some(call))) => match call.name {
                        b"getClass" => classes.add(self.instances(self.argument(made, 0))),
                        b"getSuperclass" | b"getInterfaces" if call.is_in("java/lang/Class") => {
                            classes.with_supertypes = true;
                            pending.push((self.argument(made, 0), object));
                        }
                        b"annotationType" => classes.exposed.push(program[call.method].owner),
                        b"asSubclass" => {
                            let above =
                                self.nested(|walk| walk.classes(walk.argument(made, 1))).filter(Classes::is_exact);
                            let above = above.and_then(|above| <[_; 1]>::try_from(above.exact).ok());
                            pending.push((self.argument(made, 0), above.map_or(bound, |[above]| above)));
                        }
                        _ => match super::calls::loaded_name(program, call.method) {
                            Some(n) => {
                                let names = self.nested(|walk| walk.texts(walk.argument(made, n)));
                                add_loaded(program, &mut classes, &names.unwrap_or_else(Texts::spelled), bound);
                            }
                            None => classes.exposed.push(bound),
                        },
                    },
                    _ => classes.exposed.push(bound),
                }
            }
        }
        classes.tidied(program)
    }

    /// The classes that an object can have.
    pub fn instances(&mut self, at: At) -> Classes {
        let (program, mut classes) = (self.program, Classes::default());
        for origin in self.origins(at) {
            match origin {
                Origin::String(_) | Origin::Class(_) => {}
                Origin::Made(made, bound) => match self.inst(made).op {
                    Op::New(class) | Op::NewArray(class) | Op::FilledArray(class) => classes.exact.push(class),
                    _ => classes.instances.push(bound),
                },
                Origin::Unknown(bound) => classes.instances.push(bound),
            }
        }
        classes.tidied(program)
    }

    /// The types that an object is cast to before any use; `None` if it may be used without a cast.
    /// With `or_tests`, a type that it is tested for counts too, though an object of another type would pass unharmed.
    pub fn casts(&mut self, at: At, or_tests: bool) -> Option<Vec<TypeId>> {
        let mut types = Vec::new();
        let escapes =
            self.follow(at, (), |walk, Use { user, n }, ()| match (walk.inst(user).op, walk.library_call(user)) {
                (Op::Cast(ty), _) if ty != walk.program.known.object => {
                    types.push(ty);
                    Next::Stop
                }
                (Op::InstanceOf(ty), _) => {
                    types.push(if or_tests { ty } else { walk.program.known.object });
                    Next::Stop
                }
                (_, Some(call)) if call.is_in("java/lang/Class") && call.name == b"cast" && n == 1 => {
                    match walk.nested(|walk| walk.classes(walk.argument(user, 0))).filter(Classes::is_exact) {
                        Some(classes) => {
                            types.extend(classes.exact);
                            Next::Stop
                        }
                        None => Next::Pass(()),
                    }
                }
                _ => Next::Pass(()),
            });
        types.sort_unstable();
        types.dedup();
        (escapes.is_empty() && !types.is_empty()).then_some(types)
    }

    /// Whether code could tell from the result of `getClass` that the class was merged with another.
    pub fn identity_shows(&mut self, at: At) -> bool {
        // A call that asks for a name has an effect of its own.
        const HARMLESS: [&str; 7] = [
            "getName",
            "getSimpleName",
            "getCanonicalName",
            "getClassLoader",
            "isArray",
            "getComponentType",
            "isPrimitive",
        ];
        let is_of_this = |walk: &Self, class: At| {
            walk.library_call(class).is_some_and(|call| call.name == b"getClass")
                && !walk.program[class.method].access.is_static()
                && walk.inst(walk.argument(class, 0)).op == Op::Param(0)
        };
        let mut is_compared = false;
        let escapes = self.follow(at, (), |walk, Use { user, n }, ()| {
            let (inst, call) = (walk.inst(user), walk.library_call(user));
            let name = walk.called_name(user);
            if inst.args.len() == 2 && (matches!(inst.op, Op::If(_)) || matches!(name, b"equals" | b"areEqual")) {
                // It is enough that the classes on one side stay apart from all others.
                let other = walk.argument(user, 1 - n);
                is_compared |= !(matches!(walk.inst(other).op, Op::Class(_) | Op::Const(_))
                    || is_of_this(walk, other) && !is_of_this(walk, at));
                return Next::Stop;
            }
            let is_printed = name == b"append" || name == b"toString";
            match call {
                Some(call) if call.is_any(&HARMLESS) => Next::Stop,
                Some(_) if is_printed && walk.renames() => Next::Stop,
                _ => {
                    is_compared |= matches!(inst.op, Op::MonitorEnter) || name == b"hashCode";
                    Next::Pass(())
                }
            }
        });
        is_compared || !escapes.is_empty()
    }

    /// Whether a `Class`, or an array of them, can get to code that reflects on it without knowing which it is.
    pub fn class_escapes(&mut self, at: At) -> bool {
        const TESTS: [&str; 11] = [
            "append",
            "cast",
            "desiredAssertionStatus",
            "equals",
            "getClassLoader",
            "hashCode",
            "isArray",
            "isAssignableFrom",
            "isInstance",
            "isInterface",
            "isPrimitive",
        ];
        let is_literal = matches!(self.inst(at).op, Op::Class(_));
        let escapes =
            self.follow(at, (), |walk, Use { user, n }, ()| match (walk.inst(user).op, walk.library_call(user)) {
                (Op::ArrayGet(_), _) => Next::Follow(user, ()),
                (Op::ArrayPut(_), _) if n == 0 => Next::Stop,
                (_, Some(call)) if call.is_any(&TESTS) => Next::Stop,
                // The call sees the literal itself, so its effects are exact.
                (_, Some(call)) if is_literal && walk.argument(user, n) == at && super::calls::keeps_no_class(call) => {
                    Next::Stop
                }
                _ => Next::Pass(()),
            });
        !escapes.is_empty()
    }
}

fn add_loaded(program: &Program, classes: &mut Classes, names: &Texts, bound: TypeId) {
    for name in &names.0 {
        if name.iter().any(is_wildcard) {
            classes.exposed.push(bound);
            classes.from_unknown_names = true;
        } else {
            classes.exact.extend(class_named(program, name));
        }
    }
}

fn primitive_of(program: &Program, wrapper: TypeId) -> Option<TypeId> {
    let known = &program.known;
    Some(match program.names.descriptor(wrapper).strip_prefix(b"Ljava/lang/")? {
        b"Boolean;" => known.boolean,
        b"Byte;" => known.byte,
        b"Short;" => known.short,
        b"Character;" => known.char,
        b"Integer;" => known.int,
        b"Long;" => known.long,
        b"Float;" => known.float,
        b"Double;" => known.double,
        _ => known.void,
    })
}
