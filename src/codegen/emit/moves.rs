//! Moves between registers, singly and all at once.

use smallvec::SmallVec;

use super::Emitter;
use crate::codegen::registers::assign::SCRATCH;
use crate::codegen::registers::liveness::Point;
use crate::codegen::select::{BYTE, const_opcode, move_opcode};
use crate::dex::code::Operand;
use crate::dex::opcodes as op;
use crate::ir::Kind;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Register(u32),
    Constant(i64),
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: u32,
    pub from: Source,
    pub kind: Kind,
}

impl Move {
    fn clobbers(&self, other: &Move) -> bool {
        matches!(other.from, Source::Register(from) if from < self.to + self.kind.width() && self.to < from + other.kind.width())
    }
}

impl Emitter<'_> {
    pub(super) fn single_move(&mut self, Move { to, from, kind }: Move) {
        match from {
            Source::Register(from) if from == to => {}
            Source::Register(from) => {
                let family = [op::MOVE, op::MOVE_WIDE, op::MOVE_OBJECT][kind as usize - Kind::Narrow as usize];
                self.push(move_opcode(family, to, from), &[to, from], Operand::None);
            }
            Source::Constant(bits) if to < BYTE => {
                self.push(const_opcode(kind, bits, to), &[to], Operand::Literal(bits))
            }
            Source::Constant(_) => {
                self.single_move(Move { to: SCRATCH, from, kind });
                self.single_move(Move { to, from: Source::Register(SCRATCH), kind });
            }
        }
    }

    /// A cycle is broken through a register that is free at all of `points`.
    pub(super) fn parallel_move(&mut self, mut moves: SmallVec<Move, 4>, points: &[(Point, Point)]) -> Option<()> {
        moves.retain(|each| each.from != Source::Register(each.to));
        // Constants go last, and in one order, which gives tails more in common.
        moves.sort_by_key(|each| (matches!(each.from, Source::Constant(_)), each.to));
        let mut taken = None;
        while !moves.is_empty() {
            let is_ready = |n: &usize| !moves.iter().enumerate().any(|(m, other)| m != *n && moves[*n].clobbers(other));
            if let Some(ready) = (0..moves.len()).find(is_ready) {
                self.single_move(moves.remove(ready));
                continue;
            }
            let blocker = (1..moves.len()).find(|&n| moves[0].clobbers(&moves[n]))?;
            let Move { from, kind, .. } = moves[blocker];
            let taken = taken.get_or_insert_with(|| self.assignment.occupancy.taken(points));
            let spare = taken.first_room(kind.width(), self.assignment.frame)?;
            (spare..spare + kind.width()).for_each(|register| taken.insert(register));
            self.single_move(Move { to: spare, from, kind });
            moves.iter_mut().filter(|each| each.from == from).for_each(|each| each.from = Source::Register(spare));
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_is_clobbered_and_clobbers_by_either_half() {
        let of = |to, from, kind| Move { to, from: Source::Register(from), kind };
        let clobbered =
            |writer: Move, kind| (0..8).filter(|&from| writer.clobbers(&of(9, from, kind))).collect::<Vec<_>>();
        assert_eq!(clobbered(of(4, 0, Kind::Wide), Kind::Narrow), [4, 5]);
        assert_eq!(clobbered(of(4, 0, Kind::Narrow), Kind::Wide), [3, 4]);
        assert_eq!(clobbered(of(4, 0, Kind::Wide), Kind::Wide), [3, 4, 5]);
    }
}
