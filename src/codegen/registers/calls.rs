//! Finds consecutive registers for calls with more than five argument words.

use smallvec::SmallVec;

use super::assign::{NONE, Round};
use super::coalesce::Var;
use super::liveness::{Ranges, before, written};
use super::occupancy::RegisterSet;
use crate::codegen::select::{self, NIBBLE};
use crate::ir::Value;

struct Argument {
    /// From the start of the range.
    offset: u32,
    width: u32,
    web: Var,
    /// [`NONE`] for a constant, and for a web that has no register yet.
    register: u32,
    constant: Option<i64>,
    /// If the web could live in the range: the registers that are taken during its life.
    taken: Option<RegisterSet>,
}

impl Round<'_> {
    /// Picks the range that needs the fewest moves. An argument that has no register yet gets its place in the
    /// range, if that is free for its whole life.
    pub(super) fn place_range(&mut self, call: Value) -> Option<()> {
        let body = self.live.body;
        let (frame, words) = (self.result.frame, select::argument_words(body, &body[call]));
        let moment = Ranges::one(before(call), written(call));
        let taken_now = self.result.occupancy.taken(&moment.0);
        let mut offset = 0;
        let mut arguments = SmallVec::<_, 12>::new();
        for (n, &arg) in body[call].args.iter().enumerate() {
            let (web, constant) = (self.webs.root(arg.index()), body.as_const(arg));
            let is_first = body[call].args[..n].iter().all(|other| self.webs.root(other.index()) != web);
            let register = if constant.is_some() { NONE } else { self.result.registers[web] };
            let is_open = constant.is_none() && register == NONE && is_first;
            let taken = is_open.then(|| self.result.occupancy.taken(&self.webs.webs[web].ranges.0));
            let width = body[arg].kind.width();
            arguments.push(Argument { offset, width, web, register, constant, taken });
            offset += width;
        }

        // In quarters of a code unit.
        let cost = |start: u32| {
            let each = arguments.iter().map(|&Argument { offset, width, web, register, constant, ref taken }| {
                let slot = start + offset;
                let is_low = slot + width <= NIBBLE;
                let crowding = u32::from(is_low && frame > NIBBLE);
                Some(match (constant, taken) {
                    _ if register == slot => 0,
                    _ if !taken_now.has_room(slot, width) => return None,
                    (_, Some(taken)) if self.fits(web, taken, slot, self.demands[web].limit) => crowding,
                    (Some(-8..8), _) if is_low && width == 1 => 4 + crowding,
                    (None, _) if is_low && (register < NIBBLE || register == NONE) => 4 + crowding,
                    _ => 8 + crowding,
                })
            });
            Some((each.sum::<Option<u32>>()?, start))
        };
        let last = frame.checked_sub(words)?;
        let first_free = taken_now.first_room(words, frame).unwrap_or(0).max(NIBBLE);
        let aligned = arguments.iter().filter_map(|argument| argument.register.checked_sub(argument.offset));
        let starts = (0..NIBBLE).chain(first_free..first_free + 3 * NIBBLE).chain(aligned);
        let (_, start) = starts.filter(|&start| start <= last).filter_map(cost).min()?;

        for Argument { offset, width, web, taken, .. } in arguments {
            match taken {
                Some(taken) if self.fits(web, &taken, start + offset, self.demands[web].limit) => {
                    self.take(web, start + offset)
                }
                _ => self.result.occupancy.set(&moment, start + offset, width, true),
            }
        }
        self.result.range_starts.insert(call, start);
        Some(())
    }
}
