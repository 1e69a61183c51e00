//! Where a value goes.

use std::hash::Hash;

use rustc_hash::FxHashSet;

use super::{At, Walk};
use crate::analysis::pins::Pin;
use crate::ir::Op;
use crate::program::Origin as Source;
use crate::rules::Member;

/// An instruction that takes the value as its `n`th argument.
#[derive(Clone, Copy)]
pub struct Use {
    pub user: At,
    pub n: usize,
}

/// What a visitor makes of a use. Each value that is followed carries a tag of the visitor's choosing.
pub enum Next<T> {
    /// The use is accounted for.
    Stop,
    /// This other value stands for it from here on.
    Follow(At, T),
    /// Follow it through copies, fields and the app's methods. Any other use but a test lets it escape.
    Pass(T),
}

impl Walk<'_> {
    /// Shows `visit` each use of a value, and returns the tags with which it escapes.
    pub fn follow<T: Copy + Eq + Hash>(
        &mut self,
        start: At,
        tag: T,
        mut visit: impl FnMut(&mut Self, Use, T) -> Next<T>,
    ) -> Vec<T> {
        let (mut pending, mut seen, mut escapes) = (vec![(start, tag)], FxHashSet::default(), Vec::new());
        while let Some((at, tag)) = pending.pop() {
            if !seen.insert((at, tag)) {
                continue;
            }
            for (user, n) in self.layout(at.method).users(at.value) {
                let usage = Use { user: at.with(user), n };
                match if self.spend(1) { visit(self, usage, tag) } else { Next::Pass(tag) } {
                    Next::Stop => {}
                    Next::Follow(alias, tag) => pending.push((alias, tag)),
                    Next::Pass(tag) => match (self.steps > 0).then(|| self.copies(usage)).flatten() {
                        Some(copies) => pending.extend(copies.into_iter().map(|copy| (copy, tag))),
                        None if escapes.contains(&tag) => {}
                        None => escapes.push(tag),
                    },
                }
            }
        }
        escapes
    }

    /// The values that a use hands the object on to; `None` if they are not all known.
    pub fn copies(&mut self, Use { user, n }: Use) -> Option<Vec<At>> {
        let inst = self.inst(user);
        Some(match inst.op {
            Op::Phi | Op::Cast(_) | Op::Alias => vec![user],
            Op::If(_) | Op::InstanceOf(_) | Op::NullCheck | Op::MonitorEnter | Op::MonitorExit | Op::ArrayLength => {
                vec![]
            }
            Op::Put(field) | Op::PutStatic(field) if n + 1 == inst.args.len() => {
                let reads = self.global(Member::Field(field.def))?.reads.get(field.def.index())?;
                let is_known = self.program[field.def].origin == Source::App && self.spend(reads.len());
                is_known.then(|| reads.iter().map(|&read| read.into()).collect())?
            }
            Op::Get(_) | Op::Put(_) => vec![],
            Op::Return => match self.caller(user) {
                Some(call) => vec![call],
                None if self.global(Member::Method(user.method)).is_none()
                    || self.tracer.pins.method(user.method).contains(Pin::CALLED) =>
                {
                    return None;
                }
                None => {
                    let callers: Vec<_> = self.callers(user.method).take(self.steps + 1).map(At::from).collect();
                    self.spend(callers.len()).then_some(callers)?
                }
            },
            Op::Invoke(..) => match self.library_call(user) {
                Some(call) if call.returned_argument() == Some(n) => vec![user],
                Some(call) if call.only_compares() => vec![],
                Some(_) => return None,
                None => {
                    let (frame, targets) = self.enter(user)?;
                    let parameter =
                        |body: &crate::ir::Body| Some(At { frame, method: body.method, value: body.param(n as u32)? });
                    targets.into_iter().filter_map(parameter).collect()
                }
            },
            _ => return None,
        })
    }
}
