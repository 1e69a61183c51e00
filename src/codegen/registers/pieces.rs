//! Short-lived copies that stand in for a value whose own register is too high, or for a constant that has none.

use smallvec::SmallVec;

use super::liveness::{Liveness, Ranges, Use, after, before, written};
use super::occupancy::Occupancy;
use crate::codegen::select::{self, ANY};
use crate::ir::{Op, Value};

/// How far apart, in instructions, two uses may be and still try to share a copy.
const MAX_SHARING_DISTANCE: u32 = 300;

/// How a value is split.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Split {
    /// Operands limited to this many registers or fewer use a piece.
    pub up_to: u32,
    /// One piece serves all of them.
    pub is_shared: bool,
}

#[derive(Clone)]
pub struct Piece {
    pub value: Value,
    /// The instruction before which it is copied, or `value` itself if that writes it.
    pub place: Value,
    pub uses: SmallVec<Use, 1>,
    pub ranges: Ranges,
    pub limit: u32,
    pub register: u32,
}

impl Piece {
    pub fn is_result(&self) -> bool {
        self.place == self.value
    }
}

/// Appends the pieces of a value, in order.
pub fn cut(live: &Liveness, value: Value, split: Split, is_wanted: impl Fn(&Use) -> bool, pieces: &mut Vec<Piece>) {
    let inst = &live.body[value];
    let limit = select::result_limit(live.body, inst);
    if limit <= split.up_to
        && limit < ANY
        && !matches!(inst.op, Op::Const(_))
        && !live.ranges[value.index()].0.is_empty()
    {
        let is_early = matches!(inst.op, Op::Cast(_)) || live.devices.forbids_half_overlap(inst.op);
        let start = if is_early { before(value) } else { live.birth(value) };
        pieces.push(Piece {
            value,
            place: value,
            uses: SmallVec::new(),
            ranges: Ranges::one(start, after(value)),
            limit,
            register: 0,
        });
    }
    // A piece that outlasts the writing of a result cannot half overlap it.
    let outlasting = |each: Use| {
        let must_outlast = live.devices.forbids_half_overlap(live.body[each.inst].op);
        Use { end: each.end.max(written(each.inst) + u32::from(must_outlast)), ..each }
    };
    let served = live.uses(value).iter().copied().filter(|each| each.limit <= split.up_to && is_wanted(each));
    let uses: SmallVec<Use, 1> = served.map(outlasting).collect();
    let limit = |uses: &[Use]| uses.iter().map(|each| each.limit).min().unwrap_or(ANY);
    if split.is_shared && !uses.is_empty() {
        let place = live.latest_place(&uses);
        if live.homes[place.index()] != live.homes[value.index()] || value < place {
            let ranges = live.span(before(place), uses.iter().copied());
            return pieces.push(Piece { value, place, limit: limit(&uses), uses, ranges, register: 0 });
        }
    }
    for uses in uses.chunk_by(|a, b| a.inst == b.inst) {
        let Use { inst: place, end, .. } = uses[uses.len() - 1];
        let ranges = Ranges::one(before(place), end);
        pieces.push(Piece {
            value,
            place,
            limit: limit(uses),
            uses: SmallVec::from([Use { end, ..uses[0] }]),
            ranges,
            register: 0,
        });
    }
}

/// Lets a piece serve the uses of the next ones too, where a register is free that long.
pub fn share(live: &Liveness, pieces: Vec<Piece>, occupancy: &mut Occupancy, frame: u32) -> Vec<Piece> {
    let mut kept: Vec<Piece> = Vec::with_capacity(pieces.len());
    'pieces: for piece in pieces {
        let width = live.body[piece.value].kind.width();
        let earlier = kept.iter_mut().rev().take_while(|earlier| earlier.value == piece.value);
        for earlier in earlier.take(3).filter(|earlier| piece.place.0 - earlier.place.0 <= MAX_SHARING_DISTANCE) {
            let (top, block) = (live.homes[earlier.place.index()], live.homes[piece.place.index()]);
            let is_after_guard = live.body[top].guard.as_ref().is_some_and(|guard| guard.inst < earlier.place);
            if !live.dominators.dominates(top, block) || is_after_guard {
                continue;
            }
            let mut ranges = live.span(earlier.ranges.start(), earlier.uses.iter().chain(&piece.uses).copied());
            ranges.unite(earlier.ranges.clone());
            occupancy.set(&earlier.ranges, earlier.register, width, false);
            occupancy.set(&piece.ranges, piece.register, width, false);
            let (taken, limit) = (occupancy.taken(&ranges.0), earlier.limit.min(piece.limit));
            let fits = earlier.register + width <= limit && taken.has_room(earlier.register, width);
            if let Some(register) =
                fits.then_some(earlier.register).or_else(|| taken.first_room(width, limit.min(frame)))
            {
                occupancy.set(&ranges, register, width, true);
                earlier.uses.extend(piece.uses);
                (earlier.ranges, earlier.limit, earlier.register) = (ranges, limit, register);
                continue 'pieces;
            }
            occupancy.set(&earlier.ranges, earlier.register, width, true);
            occupancy.set(&piece.ranges, piece.register, width, true);
        }
        kept.push(piece);
    }
    kept
}
