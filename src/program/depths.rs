//! Shortcuts through very long lines of subclasses, so that look-ups and dispatch stay near linear in them.
//!
//! A *trunk* is an app class with [`SHALLOW`] app classes in its line, and the app classes below it are *deep*.
//! Only generated code has any, so in other programs all of this is empty.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{MethodId, Origin, Program, ProtoId, StringId, TypeId};

const SHALLOW: u32 = 32;

/// From this [place](Program::place) on, the nearest deep class that declares some signature.
type Declarer = (u32, Option<TypeId>);

#[derive(Default)]
pub struct Depths {
    trunks: FxHashMap<TypeId, TypeId>,
    /// By signature, in the order of their places.
    declarers: FxHashMap<(StringId, ProtoId), Vec<Declarer>>,
    /// The places at which classes come to differ from those before them in more than their methods.
    breaks: Vec<u32>,
}

impl Depths {
    pub(super) fn new(program: &Program) -> Self {
        let mut this = Self::default();
        // `None` at and below a foreign class that extends the app's.
        let mut depths = vec![Some(0); program.names.type_count()];
        let mut declarers = FxHashMap::<_, Vec<_>>::default();
        for class in program.classes_top_down().iter().map(|&ty| &program[ty]) {
            let Some(parent) = class.superclass else { continue };
            let (above, places) = (depths[parent.index()], program.places(class.ty));
            let is_ours = class.origin == Origin::App;
            depths[class.ty.index()] = if is_ours { above.map(|it| it + 1) } else { above.filter(|&it| it == 0) };
            if above < Some(SHALLOW) {
                continue;
            }
            if !is_ours || !class.interfaces.is_empty() || above == Some(SHALLOW) {
                this.breaks.extend([places.start, places.end]);
            }
            if is_ours {
                this.trunks.insert(class.ty, this.trunks.get(&parent).copied().unwrap_or(parent));
                for method in class.methods.iter().map(|&method| &program[method]) {
                    declarers.entry((method.name, method.proto)).or_default().push((places.clone(), class.ty));
                }
            }
        }
        this.breaks.sort_unstable();
        this.declarers = declarers.into_iter().map(|(signature, nested)| (signature, flatten(nested))).collect();
        this
    }

    /// The nearest deep class at or above `place` that declares the signature, and up to which place that holds.
    fn declarer(&self, place: u32, name: StringId, proto: ProtoId) -> (Option<TypeId>, u32) {
        let changes = self.declarers.get(&(name, proto)).map_or(&[][..], Vec::as_slice);
        let (before, after) = changes.split_at(changes.partition_point(|change| change.0 <= place));
        (before.last().and_then(|change| change.1), after.first().map_or(u32::MAX, |change| change.0))
    }
}

/// Turns nested ranges into the points at which the innermost one changes.
fn flatten(mut nested: Vec<(Range<u32>, TypeId)>) -> Vec<Declarer> {
    nested.sort_unstable_by_key(|(range, _)| range.start);
    let (mut changes, mut open) = (Vec::new(), Vec::<(u32, Option<TypeId>)>::new());
    for (range, ty) in nested.into_iter().map(|(range, ty)| (range, Some(ty))).chain([(u32::MAX..u32::MAX, None)]) {
        while let Some((end, _)) = open.pop_if(|(end, _)| *end <= range.start) {
            changes.push((end, open.last().and_then(|outer| outer.1)));
        }
        changes.push((range.start, ty));
        open.push((range.end, ty));
    }
    changes
}

impl Program {
    /// The trunk above the class, if it is deep.
    #[inline]
    pub fn trunk(&self, ty: TypeId) -> Option<TypeId> {
        self.depths.trunks.get(&ty).copied()
    }

    /// [`Program::superclasses`] without the deep ones, which are all the app's own.
    pub fn shallow_superclasses(&self, ty: TypeId) -> impl Iterator<Item = TypeId> {
        self.superclasses_by(ty, |ty| self.trunk(ty).unwrap_or(ty))
    }

    /// [`Program::superclasses`] without the deep ones that lack a method of this signature.
    pub fn superclasses_for(&self, ty: TypeId, name: StringId, proto: ProtoId) -> impl Iterator<Item = TypeId> {
        let nearest = move |ty, trunk| self.depths.declarer(self.place(ty), name, proto).0.unwrap_or(trunk);
        self.superclasses_by(ty, move |ty| self.trunk(ty).map_or(ty, |trunk| nearest(ty, trunk)))
    }

    fn superclasses_by(&self, ty: TypeId, skip: impl Fn(TypeId) -> TypeId) -> impl Iterator<Item = TypeId> {
        std::iter::successors(Some(skip(ty)), move |&ty| self.class(ty)?.superclass.map(&skip))
    }

    /// Splits classes, which are in the order of their places, into runs that have the same interfaces and
    /// inherit the same methods of `method`'s signature. The first of a run can stand for all of it in a dispatch.
    pub fn dispatching_alike<'c>(
        &self,
        mut classes: &'c [TypeId],
        method: MethodId,
    ) -> impl Iterator<Item = &'c [TypeId]> {
        std::iter::from_fn(move || {
            let (first, depths) = (*classes.first()?, &self.depths);
            let count = self.trunk(first).map_or(1, |_| {
                let place = self.place(first);
                let next_break = depths.breaks[depths.breaks.partition_point(|&it| it <= place)];
                let end = depths.declarer(place, self[method].name, self[method].proto).1.min(next_break);
                classes.partition_point(|&class| self.place(class) < end)
            });
            classes.split_off(..count)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::program::{Access, Class, Method};

    /// Each class: how far back its superclass is, whether it is foreign or has an interface, and its method's flags.
    fn program(shapes: &[(usize, u8, u8)]) -> (Program, Vec<TypeId>, Vec<MethodId>) {
        let mut program = Program::new(26);
        let (object, name, proto) = (program.known.object, program.known.finalize, program.known.void_proto);
        let interface = program.names.intern_type(b"LI;");
        let mut classes = vec![object];
        classes.extend((0..shapes.len()).map(|n| program.names.intern_type(format!("Lp{}/C{n};", n % 2).as_bytes())));
        program.add_class(Class::new(object, Origin::Library, Access::PUBLIC, None));
        program.add_class(Class::new(interface, Origin::App, Access::PUBLIC | Access::INTERFACE, Some(object)));
        let mut methods = vec![program.add_method(Method::new(interface, name, proto, Origin::App, Access::PUBLIC))];
        for (n, &(back, kind, flags)) in shapes.iter().enumerate() {
            let origin = if kind == 0 && n > 70 { Origin::User } else { Origin::App };
            let mut class = Class::new(classes[n + 1], origin, Access::PUBLIC, Some(classes[n.saturating_sub(back)]));
            class.interfaces.extend((kind == 1).then_some(interface));
            program.add_class(class);
            if let Some(&access) = [Access::PUBLIC, Access::PRIVATE, Access::empty()].get(usize::from(flags)) {
                methods.push(program.add_method(Method::new(classes[n + 1], name, proto, origin, access)));
            }
        }
        program.reindex();
        classes.sort_by_key(|&class| program.place(class));
        (program, classes, methods)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn shortcuts_agree_with_the_walk(shapes in prop::collection::vec((0..2usize, 0..30u8, 0..30u8), 120)) {
            let (mut program, classes, methods) = program(&shapes);
            prop_assert!(!program.depths.trunks.is_empty());
            let def = program[methods[0]].clone();
            let answers = |program: &Program, class, stand_in, method| {
                let resolved = program.resolve_method(class, def.name, def.proto);
                let interfaces = program.all_interfaces(stand_in).to_vec();
                (program.dispatch(stand_in, method), resolved, interfaces, program.extends_platform(stand_in))
            };
            let mut quick = Vec::new();
            for &method in &methods {
                for run in program.dispatching_alike(&classes, method) {
                    quick.extend(run.iter().map(|&class| (class, method, answers(&program, class, run[0], method))));
                }
            }
            program.depths = Depths::default();
            for (class, method, answer) in quick {
                prop_assert_eq!(answers(&program, class, class, method), answer);
            }
        }
    }
}
