//! Gives each web a register in a frame of a given size.
//!
//! A round places arguments, then pieces, then calls that need consecutive registers, then webs by how much they
//! gain from a low register. Values that end up too high for an operand are split, and the next round starts afresh.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::coalesce::{Var, Webs};
use super::liveness::{Liveness, Ranges, Use};
use super::occupancy::{Occupancy, RegisterSet};
use super::pieces::{self, Piece, Split};
use crate::codegen::select::{self, ANY, BYTE, NIBBLE};
use crate::ir::{Op, Value};

/// After this many rounds, everything that has a limit is split.
const MAX_ROUNDS: u32 = 12;
/// In a frame of more than 256, this pair carries constants to registers that `const` cannot name.
pub const SCRATCH: u32 = NIBBLE - 2;
pub const NONE: u32 = u32::MAX;

pub struct Assignment {
    pub frame: u32,
    /// By web. A constant that is written anew for its uses has [`NONE`].
    pub registers: Vec<u32>,
    /// By value, then place.
    pub pieces: Vec<Piece>,
    /// The first register of each call that needs a range.
    pub range_starts: FxHashMap<Value, u32>,
    pub occupancy: Occupancy,
}

/// What a web asks for, given how its members are split.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub limit: u32,
    /// Code units saved by a low register.
    weight: u32,
    /// A lock or a string under construction, which verifiers want in one register.
    is_urgent: bool,
}

pub(super) struct Round<'a> {
    pub live: &'a Liveness<'a>,
    pub webs: &'a Webs,
    pub result: Assignment,
    pub demands: Vec<Demand>,
    wishes: &'a Neighbours,
    /// Wide webs that must be the same pair or apart.
    rivals: &'a Neighbours,
}

/// What waits for a register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Waiting {
    Web(Var),
    /// By its index.
    Piece(usize),
}

/// Pairs of webs, both ways round and sorted.
struct Neighbours(Vec<(Var, Var)>);

impl Neighbours {
    fn new(webs: &Webs, pairs: impl Iterator<Item = (Var, Var)>) -> Self {
        let roots = pairs.map(|(a, b)| (webs.root(a), webs.root(b))).filter(|(a, b)| a != b);
        let mut both: Vec<_> = roots.flat_map(|(a, b)| [(a, b), (b, a)]).collect();
        both.sort_unstable();
        Self(both)
    }

    fn of(&self, web: Var) -> impl Iterator<Item = Var> {
        self.0[self.0.partition_point(|pair| pair.0 < web)..]
            .iter()
            .take_while(move |pair| pair.0 == web)
            .map(|pair| pair.1)
    }
}

/// `None` if the frame is too small.
pub fn assign(live: &Liveness, webs: &Webs, frame: u32) -> Option<Assignment> {
    let body = live.body;
    let wishes = Neighbours::new(webs, webs.wishes.iter().copied());
    let overlapping = body.iter().filter(|(_, inst)| live.devices.forbids_half_overlap(inst.op));
    let rivals = Neighbours::new(
        webs,
        overlapping.flat_map(|(value, inst)| inst.args.iter().map(move |arg| (value.index(), arg.index()))),
    );
    let mut splits = vec![Split::default(); body.insts.len()];
    let mut round = 0;
    loop {
        let result = Assignment {
            frame,
            registers: vec![NONE; webs.webs.len()],
            pieces: Vec::new(),
            range_starts: FxHashMap::default(),
            occupancy: Occupancy::new(live.end()),
        };
        let mut state = Round { live, webs, result, demands: Vec::new(), wishes: &wishes, rivals: &rivals };
        state.place_arguments();
        if round == 0 && frame > NIBBLE {
            state.split_violators(&mut splits, true);
        }
        let mut is_settled = state.place_all(&mut splits)?;
        is_settled &= frame <= NIBBLE || !state.split_violators(&mut splits, false);
        if is_settled {
            let mut result = state.result;
            result.pieces = pieces::share(live, result.pieces, &mut result.occupancy, frame);
            return Some(result);
        }
        if round == MAX_ROUNDS {
            for (value, split) in splits.iter_mut().enumerate() {
                let up_to = if state.is_lone_constant(value) {
                    ANY
                } else if frame > BYTE {
                    BYTE
                } else {
                    NIBBLE
                };
                *split = Split { up_to, is_shared: false };
            }
        }
        round += 1;
    }
}

impl Round<'_> {
    fn is_lone_constant(&self, var: Var) -> bool {
        self.live.body.insts.get(var).is_some_and(|inst| matches!(inst.op, Op::Const(_)))
            && !self.webs.webs[self.webs.root(var)].is_joined
    }

    pub fn register(&self, value: Value) -> u32 {
        self.result.registers[self.webs.root(value.index())]
    }

    pub fn width(&self, web: Var) -> u32 {
        self.webs.webs[web].kind.width()
    }

    pub fn take(&mut self, web: Var, register: u32) {
        self.result.registers[web] = register;
        self.result.occupancy.set(&self.webs.webs[web].ranges, register, self.width(web), true);
    }

    /// Whether the web may have `register`, given those that are `taken` during its life.
    pub fn fits(&self, web: Var, taken: &RegisterSet, register: u32, limit: u32) -> bool {
        let width = self.width(web);
        register.saturating_add(width) <= limit.min(self.result.frame)
            && taken.has_room(register, width)
            && self.rivals.of(web).all(|rival| self.result.registers[rival].abs_diff(register) != 1)
    }

    fn place_arguments(&mut self) {
        let first = self.result.frame - self.live.ins;
        for (web, each) in self.webs.webs.iter().enumerate().filter(|&(var, _)| self.webs.root(var) == var) {
            each.param_offset.into_iter().for_each(|offset| self.take(web, first + offset));
        }
        if self.result.frame > BYTE {
            self.result.occupancy.set(&Ranges::one(0, self.live.end()), SCRATCH, 2, true);
        }
    }

    /// A call of arguments that arrive side by side can name them as a range.
    fn is_limited(&self, each: &Use) -> bool {
        let inst = &self.live.body[each.inst];
        let offset = |arg: Value| self.webs.webs[self.webs.root(arg.index())].param_offset;
        let follows = |pair: &[Value]| {
            offset(pair[0]).is_some_and(|at| offset(pair[1]) == Some(at + self.live.body[pair[0]].kind.width()))
        };
        !(each.limit == NIBBLE && select::is_call(inst.op) && inst.args.windows(2).all(follows))
    }

    /// The limits of the operands that name a value.
    fn limits(&self, value: Value) -> impl Iterator<Item = u32> {
        let uses = self.live.uses(value).iter().filter(|each| self.is_limited(each)).map(|each| each.limit);
        let result = (!matches!(self.live.body[value].op, Op::Const(_)))
            .then(|| select::result_limit(self.live.body, &self.live.body[value]));
        uses.chain(result)
    }

    /// Splits each value whose register is too high, and says whether there was one.
    fn split_violators(&self, splits: &mut [Split], may_share: bool) -> bool {
        let mut found = false;
        for (value, split) in splits.iter_mut().enumerate().map(|(n, split)| (Value::new(n), split)) {
            let register = self.register(value);
            let end = register.saturating_add(self.live.body[value].kind.width());
            if register == NONE || end <= NIBBLE {
                continue;
            }
            if let Some(up_to) = self.limits(value).filter(|&limit| split.up_to < limit && limit < end).max() {
                let is_shared = may_share && self.limits(value).filter(|&limit| limit <= up_to).count() > 1;
                (*split, found) = (Split { up_to, is_shared }, true);
            }
        }
        found
    }

    fn measure_demands(&mut self, splits: &[Split]) {
        let mut demands = vec![Demand { limit: ANY, weight: 0, is_urgent: false }; self.webs.webs.len()];
        let body = self.live.body;
        for (value, split) in splits.iter().enumerate().filter(|_| self.result.frame > NIBBLE) {
            let (value, demand) = (Value::new(value), &mut demands[self.webs.root(value)]);
            for limit in self.limits(value).filter(|&limit| limit > split.up_to) {
                demand.limit = demand.limit.min(limit);
                demand.weight += if limit == NIBBLE { 2 } else { 0 };
            }
            demand.weight += u32::from(matches!(body[value].op, Op::Binary(..) | Op::Const(-8..8)));
            let is_lock = self.live.uses(value).iter().any(|each| body[each.inst].op == Op::MonitorEnter);
            demand.is_urgent |= is_lock || self.live.is_new_string(value);
        }
        self.demands = demands;
    }

    /// `None` if the frame is too small; `false` if something was split, so that another round is due.
    fn place_all(&mut self, splits: &mut [Split]) -> Option<bool> {
        let (live, frame) = (self.live, self.result.frame);
        self.measure_demands(splits);
        let mut pieces = Vec::new();
        for (value, &split) in splits.iter().enumerate().filter(|(_, split)| split.up_to > 0) {
            pieces::cut(
                live,
                Value::new(value),
                split,
                |each| split.up_to == ANY || self.is_limited(each),
                &mut pieces,
            );
        }
        let is_long = |piece: &Piece| piece.uses.len() > 1;
        // Pairs first, so that single registers do not leave them only gaps.
        for width in [2, 1] {
            for piece in
                pieces.iter_mut().filter(|piece| !is_long(piece) && live.body[piece.value].kind.width() == width)
            {
                self.place_piece(piece)?;
            }
        }
        let is_placed = |var: Var| self.webs.root(var) != var || self.webs.webs[var].ranges.0.is_empty();
        let is_rewritten = |var: Var| splits.get(var).is_some_and(|split| split.up_to == ANY);
        let webs = (0..self.webs.webs.len()).filter(|&var| !is_placed(var) && !is_rewritten(var));
        // While all registers are low, in the order of the code. Otherwise by what each point of a life saves.
        let order_of = |ranges: &Ranges, weight: u32, is_urgent: bool, is_constant: bool| match frame {
            ..=NIBBLE => (is_constant, u64::from(ranges.start())),
            _ => (!is_urgent, u64::MAX - (u64::from(weight) << 32) / u64::from(ranges.length() + 16)),
        };
        let webs = webs.map(|web| {
            let Demand { weight, is_urgent, .. } = self.demands[web];
            (order_of(&self.webs.webs[web].ranges, weight, is_urgent, self.is_lone_constant(web)), Waiting::Web(web))
        });
        let long = pieces.iter().enumerate().filter(|(_, piece)| is_long(piece)).map(|(n, piece)| {
            let is_urgent = self.demands[self.webs.root(piece.value.index())].is_urgent;
            (order_of(&piece.ranges, 2 * piece.uses.len() as u32 - 2, is_urgent, false), Waiting::Piece(n))
        });
        let mut queue: SmallVec<(_, Waiting), 16> = webs.chain(long).collect();
        queue.sort_unstable();

        for (call, _) in live.body.iter().filter(|(_, inst)| select::needs_range(live.body, inst)) {
            self.place_range(call)?;
        }
        let mut is_settled = true;
        for (_, entry) in queue {
            match entry {
                Waiting::Web(web) if self.result.registers[web] != NONE || self.place_web(web) => continue,
                Waiting::Web(web) if self.is_lone_constant(web) => splits[web] = Split { up_to: ANY, is_shared: false },
                Waiting::Web(_) => return None,
                Waiting::Piece(n) if self.place_piece(&mut pieces[n]).is_some() => continue,
                Waiting::Piece(n) => splits[pieces[n].value.index()].is_shared = false,
            }
            is_settled = false;
        }
        self.result.pieces = pieces;
        Some(is_settled)
    }

    fn place_piece(&mut self, piece: &mut Piece) -> Option<()> {
        let width = self.live.body[piece.value].kind.width();
        let limit = piece.limit.min(self.result.frame).min(BYTE);
        piece.register = self.result.occupancy.taken(&piece.ranges.0).first_room(width, limit)?;
        self.result.occupancy.set(&piece.ranges, piece.register, width, true);
        Some(())
    }

    fn place_web(&mut self, web: Var) -> bool {
        let (frame, limit) = (self.result.frame, self.demands[web].limit);
        let taken = self.result.occupancy.taken(&self.webs.webs[web].ranges.0);
        let below = |limit: u32| {
            let wished = self.wishes.of(web).map(|other| self.result.registers[other]);
            let lowest = taken.first_room(self.width(web), limit.min(frame)).unwrap_or(frame);
            wished.chain(lowest..limit.min(frame)).find(|&register| self.fits(web, &taken, register, limit))
        };
        // Writing a constant again costs no more than moving it down.
        let register =
            if self.is_lone_constant(web) { below(limit.min(BYTE)) } else { below(limit).or_else(|| below(ANY)) };
        register.inspect(|&register| self.take(web, register)).is_some()
    }
}
