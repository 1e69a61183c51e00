//! Where a value comes from.

use rustc_hash::FxHashSet;

use super::{At, Walk};
use crate::analysis::pins::Pin;
use crate::dex::Encoded;
use crate::ir::Op;
use crate::ir::types::declared_type;
use crate::program::{Access, FieldId, Item, Origin as Source, StringId, TypeId};
use crate::rules::Member;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    String(StringId),
    Class(TypeId),
    /// Made by an instruction, such as `new` or a call of the library; or taken from the array that one made.
    /// It is of the given type.
    Made(At, TypeId),
    /// Anything of the type.
    Unknown(TypeId),
}

/// The values that remain to be followed, each with the narrowest type that it is known to have.
struct Search {
    pending: Vec<(At, TypeId)>,
    found: Vec<Origin>,
}

impl Walk<'_> {
    /// Nulls and numbers are left out.
    pub fn origins(&mut self, start: At) -> Vec<Origin> {
        let mut search = Search { pending: vec![(start, self.program.known.object)], found: Vec::new() };
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(&(at, bound)) = search.pending.get(next) {
            next += 1;
            let declared = declared_type(self.program, self.body(at.method), at.value);
            let bound = declared.map_or(bound, |declared| self.narrower(bound, declared));
            if seen.insert((at, bound)) && self.step_back(at, bound, &mut search).is_none() {
                search.found.push(Origin::Unknown(bound));
            }
        }
        search.found
    }

    /// Of unrelated types, a class says more than an interface.
    pub fn narrower(&self, known: TypeId, other: TypeId) -> TypeId {
        let program = self.program;
        if program.is_subtype(known, other) || !program.is_subtype(other, known) && program.is_interface(other) {
            known
        } else {
            other
        }
    }

    /// `None` if the value may be anything.
    fn step_back(&mut self, at: At, bound: TypeId, search: &mut Search) -> Option<()> {
        let inst = self.inst(at);
        let mut follow =
            |values: &mut dyn Iterator<Item = At>| search.pending.extend(values.map(|value| (value, bound)));
        match inst.op {
            Op::Const(_) => {}
            Op::String(string) => search.found.push(Origin::String(string)),
            Op::Class(class) => search.found.push(Origin::Class(class)),
            Op::Phi | Op::Cast(_) | Op::Alias => {
                self.spend(1).then(|| follow(&mut inst.args.iter().map(|&arg| at.with(arg))))?;
            }
            Op::Param(n) => {
                follow(&mut self.arguments(at, n as usize)?.into_iter());
                // What we can see still counts: a name that is built is not among those that are spelled.
                (self.caller(at).is_some() || !self.tracer.is_entered(at.method, Pin::CALLED)).then_some(())?;
            }
            Op::Get(field) | Op::GetStatic(field) if self.program[field.def].origin == Source::App => {
                follow(&mut self.stored(field.def)?.into_iter());
                match self.program[field.def].value {
                    Some(Encoded::Item(Item::String(string))) => search.found.push(Origin::String(string)),
                    Some(Encoded::Item(Item::Type(class))) => search.found.push(Origin::Class(class)),
                    Some(_) => return None,
                    None => {}
                }
                // The runtime does not let reflection write a constant.
                let is_constant = self.program[field.def].access.contains(Access::STATIC | Access::FINAL);
                (is_constant || !self.tracer.is_entered(field.def, Pin::WRITTEN)).then_some(())?;
            }
            Op::ArrayGet(_) => self.follow_contents(self.argument(at, 0), bound, search)?,
            Op::Invoke(..) => match self.library_call(at) {
                Some(call) if call.takes_from_collection() => {
                    self.follow_contents(self.argument(at, 0), bound, search)?
                }
                Some(call) => match call.returned_argument() {
                    Some(n) => follow(&mut [self.argument(at, n)].into_iter()),
                    None => search.found.push(Origin::Made(at, bound)),
                },
                None => {
                    let (frame, targets) = self.enter(at)?;
                    for body in targets {
                        let ends = body.blocks.iter().map(|block| &body[block.terminator()]);
                        let results = ends.filter(|end| end.op == Op::Return).filter_map(|end| end.args.first());
                        follow(&mut results.map(|&value| At { frame, method: body.method, value }));
                    }
                }
            },
            Op::Caught => return None,
            _ => search.found.push(Origin::Made(at, bound)),
        }
        Some(())
    }

    fn follow_contents(&mut self, container: At, bound: TypeId, search: &mut Search) -> Option<()> {
        let contents = self.nested(|walk| walk.contents(container))??;
        self.spend(contents.values.len() / 4).then_some(())?;
        search.pending.extend(contents.values.into_iter().map(|value| (value, bound)));
        search.found.extend(contents.arrays.into_iter().map(|array| Origin::Made(array, bound)));
        Some(())
    }

    /// What the callers of `at`'s method pass as its `n`th argument.
    fn arguments(&mut self, at: At, n: usize) -> Option<Vec<At>> {
        let argument = |walk: &Self, call: At| walk.inst(call).args.get(n).map(|&value| call.with(value));
        if let Some(call) = self.caller(at) {
            return Some(vec![argument(self, call)?]);
        }
        self.global(Member::Method(at.method))?;
        if !self.tracer.is_entered(at.method, Pin::CALLED) && !self.widened.contains(&at.method) {
            self.widened.push(at.method);
        }
        let callers = self.callers(at.method);
        let count = callers.clone().take(self.steps + 1).count();
        self.spend(count).then(|| callers.map(|call| argument(self, call.into())).collect())?
    }

    fn stored(&mut self, field: FieldId) -> Option<Vec<At>> {
        let writes = self.global(Member::Field(field))?.writes.get(field.index())?;
        self.spend(writes.len()).then_some(())?;
        writes.iter().map(|&write| Some(At::from(write).with(*self.inst(write.into()).args.last()?))).collect()
    }
}
