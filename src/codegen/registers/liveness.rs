//! Where each value is live, as ranges of program points.
//!
//! A tidy body numbers its instructions in order, and each has four points: copies are made for it, it reads, it
//! writes, and its result is copied away. A handler sees the registers as they are when its instruction reads.

use std::cell::RefCell;

use smallvec::SmallVec;

use crate::codegen::devices::Devices;
use crate::codegen::select::{self, Need};
use crate::ir::{BlockId, Body, Dominators, Kind, Op, Value};
use crate::program::{Program, TypeId};

/// How many dominators are searched for the header of a loop.
const MAX_LOOP_SEARCH: usize = 32;

pub type Point = u32;

pub fn before(inst: Value) -> Point {
    inst.0 * 4
}

pub fn written(inst: Value) -> Point {
    inst.0 * 4 + 2
}

pub fn after(inst: Value) -> Point {
    inst.0 * 4 + 4
}

/// Half-open, ascending and apart.
#[derive(Clone, Default)]
pub struct Ranges(pub SmallVec<(Point, Point), 2>);

impl Ranges {
    pub fn one(start: Point, end: Point) -> Self {
        Self(SmallVec::from([(start, end)]))
    }

    pub fn start(&self) -> Point {
        self.0.first().map_or(0, |range| range.0)
    }

    pub fn length(&self) -> u32 {
        self.0.iter().map(|(start, end)| end - start).sum()
    }

    pub fn touches(&self, (start, end): (Point, Point)) -> bool {
        self.0.get(self.0.partition_point(|range| range.1 <= start)).is_some_and(|range| range.0 < end)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        few.0.iter().any(|&range| many.touches(range))
    }

    pub fn add(&mut self, (mut start, mut end): (Point, Point)) {
        let first = self.0.partition_point(|range| range.1 < start);
        let last = self.0.partition_point(|range| range.0 <= end);
        if first == last {
            return self.0.insert(first, (start, end));
        }
        (start, end) = (start.min(self.0[first].0), end.max(self.0[last - 1].1));
        self.0[first] = (start, end);
        self.0.drain(first + 1..last);
    }

    pub fn unite(&mut self, mut other: Self) {
        if self.0.len() < other.0.len() {
            std::mem::swap(self, &mut other);
        }
        other.0.into_iter().for_each(|range| self.add(range));
    }
}

/// A place that wants a value in a register.
#[derive(Clone, Copy)]
pub struct Use {
    /// The reader; for a phi, the instruction that its edge leaves from.
    pub inst: Value,
    /// The value lives up to here.
    pub end: Point,
    /// The register must be below this.
    pub limit: u32,
}

pub struct Liveness<'a> {
    pub body: &'a Body,
    pub devices: Devices,
    pub homes: Vec<BlockId>,
    pub dominators: Dominators,
    /// By value. Empty for what needs no register. Constants have none until they are placed.
    pub ranges: Vec<Ranges>,
    /// Registers that the arguments take.
    pub ins: u32,
    /// The offset of each argument among those.
    pub param_offsets: SmallVec<u32, 8>,
    /// A bound on how many registers are live at once, constants aside.
    pub pressure: u32,
    /// The constant 0, which also stands for null.
    zero: Option<Value>,
    string: TypeId,
    uses: Vec<Use>,
    first_use: Vec<u32>,
    is_handler: Vec<bool>,
    /// For each block, up to where the value being spanned is live in it.
    reach: RefCell<Vec<Point>>,
}

impl<'a> Liveness<'a> {
    pub fn new(program: &Program, devices: Devices, body: &'a Body) -> Self {
        let mut is_handler = vec![false; body.blocks.len()];
        body.blocks.iter().flat_map(|block| block.catches()).for_each(|catch| is_handler[catch.handler.index()] = true);
        let (mut param_offsets, mut ins) = (SmallVec::new(), 0);
        for ty in program.argument_types(body.method) {
            param_offsets.push(ins);
            ins += Kind::of(program, ty).width();
        }
        let constants = body.insts.iter().enumerate().rev().take_while(|(_, inst)| matches!(inst.op, Op::Const(_)));
        let zero = constants.filter(|(_, inst)| inst.op == Op::Const(0) && inst.kind == Kind::Narrow).last();
        let mut live = Self {
            body,
            devices,
            homes: body.homes(),
            dominators: Dominators::new(body),
            ranges: Vec::with_capacity(body.insts.len()),
            ins,
            param_offsets,
            pressure: 0,
            zero: zero.map(|zero| Value::new(zero.0)),
            string: program.known.string,
            uses: Vec::new(),
            first_use: Vec::new(),
            is_handler,
            reach: RefCell::new(vec![0; body.blocks.len()]),
        };
        live.collect_uses();
        let keeps_this = devices.needs_this_kept() && !program[body.method].access.is_static();
        for value in (0..body.insts.len()).map(Value::new) {
            let ranges = if keeps_this && body[value].op == Op::Param(0) {
                Ranges::one(0, live.end())
            } else {
                live.life(value)
            };
            live.ranges.push(ranges);
        }
        live.pressure = live.measure_pressure();
        live
    }

    /// One past the last point.
    pub fn end(&self) -> Point {
        after(self.body.blocks[self.body.blocks.len() - 1].terminator())
    }

    pub fn start_of(&self, block: BlockId) -> Point {
        before(self.body[block].insts[0])
    }

    pub fn is_handler(&self, block: BlockId) -> bool {
        self.is_handler[block.index()]
    }

    /// API 24 to 28 lose track of such an object if it is copied before its constructor runs.
    pub fn is_new_string(&self, value: Value) -> bool {
        self.body[value].op == Op::New(self.string)
    }

    /// Null shares the register of 0.
    pub fn canonical(&self, value: Value) -> Value {
        self.zero.filter(|_| self.body[value].op == Op::Const(0) && self.body[value].kind == Kind::Ref).unwrap_or(value)
    }

    /// In order. A constant's uses in phis are left out, since those are written on their edges.
    pub fn uses(&self, value: Value) -> &[Use] {
        &self.uses[self.first_use[value.index()] as usize..self.first_use[value.index() + 1] as usize]
    }

    /// The use that keeps a value alive on an edge.
    pub fn edge(&self, from: BlockId, to: BlockId) -> Use {
        match &self.body[from].guard {
            Some(guard) if self.is_handler(to) => {
                Use { inst: guard.inst, end: written(guard.inst), limit: select::ANY }
            }
            _ => {
                Use { inst: self.body[from].terminator(), end: after(self.body[from].terminator()), limit: select::ANY }
            }
        }
    }

    fn collect_uses(&mut self) {
        let body = self.body;
        let mut all: Vec<(Value, Use)> = Vec::with_capacity(body.insts.len() * 2);
        for (value, inst) in body.iter() {
            let (block, is_range) = (self.homes[value.index()], select::needs_range(body, inst));
            for (n, &arg) in inst.args.iter().enumerate() {
                if inst.op == Op::Phi {
                    all.extend(body.as_const(arg).is_none().then(|| (arg, self.edge(body[block].preds[n], block))));
                } else if let Need::Register(limit) = select::need(body, inst, n, is_range) {
                    let end = written(value) + u32::from(self.devices.result_must_avoid_operand(inst.op, n));
                    all.push((self.canonical(arg), Use { inst: value, end, limit }));
                }
            }
        }
        all.sort_unstable_by_key(|(value, each)| (*value, each.end));
        self.first_use = vec![0; body.insts.len() + 1];
        all.iter().for_each(|(value, _)| self.first_use[value.index() + 1] += 1);
        (0..body.insts.len()).for_each(|n| self.first_use[n + 1] += self.first_use[n]);
        self.uses = all.into_iter().map(|(_, each)| each).collect();
    }

    /// The first point at which the value's register holds it.
    pub fn birth(&self, value: Value) -> Point {
        let block = self.homes[value.index()];
        match self.body[value].op {
            // A handler's phis arrive in registers of their own, and are copied once the exception is taken.
            Op::Phi => self.start_of(block) + u32::from(self.is_handler(block)),
            Op::Param(_) | Op::Caught => self.start_of(block),
            _ => written(value),
        }
    }

    fn life(&self, value: Value) -> Ranges {
        let (inst, uses) = (&self.body[value], self.uses(value));
        let is_optional = select::is_call(inst.op) || matches!(inst.op, Op::Param(_) | Op::Caught);
        if inst.kind == Kind::Void || matches!(inst.op, Op::Const(_)) || uses.is_empty() && is_optional {
            return Ranges::default();
        }
        self.span(self.birth(value), uses.iter().copied())
    }

    /// Where a register that is written at `birth` must stay untouched to serve `uses`, which it dominates.
    pub fn span(&self, birth: Point, uses: impl IntoIterator<Item = Use>) -> Ranges {
        let home = self.homes[birth as usize / 4];
        let mut reach = self.reach.borrow_mut();
        let mut touched = SmallVec::<BlockId, 16>::from(&[home]);
        reach[home.index()] = birth + 1;
        let mut extend = |each: Use, touched: &mut SmallVec<_, _>| {
            let block = self.homes[each.inst.index()];
            touched.extend((reach[block.index()] == 0).then_some(block));
            reach[block.index()] = reach[block.index()].max(each.end);
        };
        uses.into_iter().for_each(|each| extend(each, &mut touched));
        let mut next = 1;
        while let Some(&block) = touched.get(next) {
            self.body[block].preds.iter().for_each(|&pred| extend(self.edge(pred, block), &mut touched));
            next += 1;
        }
        touched.sort_unstable();
        let mut ranges = Ranges::default();
        for block in touched {
            let range =
                (if block == home { birth } else { self.start_of(block) }, std::mem::take(&mut reach[block.index()]));
            match ranges.0.last_mut() {
                Some(last) if last.1 == range.0 => last.1 = range.1,
                _ => ranges.0.push(range),
            }
        }
        ranges
    }

    /// The last instruction before which one copy serves all of `uses`.
    pub fn latest_place(&self, uses: &[Use]) -> Value {
        let blocks = uses.iter().map(|each| self.homes[each.inst.index()]);
        self.place_in(blocks.reduce(|a, b| self.dominators.common(a, b)).expect("there is a use"), uses)
    }

    /// The last place before the innermost loop, if each of its rounds comes by `place`.
    pub fn place_before_loop(&self, place: Value, uses: &[Use]) -> Option<Value> {
        let home = self.homes[place.index()];
        let above = std::iter::successors(Some(home), |&block| {
            (block != BlockId::ENTRY).then(|| self.dominators.parent(block))
        });
        let header = above.take(MAX_LOOP_SEARCH).find(|&block| self.body[block].preds.last() >= Some(&home))?;
        let is_in_every_round =
            self.body[header].preds.iter().any(|&pred| pred >= header && self.dominators.dominates(home, pred));
        is_in_every_round.then(|| self.place_in(self.dominators.parent(header), uses))
    }

    fn place_in(&self, top: BlockId, uses: &[Use]) -> Value {
        let blocks = uses.iter().map(|each| self.homes[each.inst.index()]);
        let block = &self.body[top];
        let first_here = uses.iter().map(|each| each.inst).filter(|inst| self.homes[inst.index()] == top).min();
        let guarded = block.guard.as_ref().map(|guard| guard.inst).filter(|_| blocks.clone().any(|block| block != top));
        let place = first_here.into_iter().chain(guarded).min().unwrap_or(block.terminator());
        let previous = Value(place.0.saturating_sub(1));
        let parts_comparison =
            matches!(self.body[place].op, Op::If(_)) && matches!(self.body[previous].op, Op::Compare(_));
        if parts_comparison && self.devices.needs_compare_beside_if() { previous } else { place }
    }

    fn measure_pressure(&self) -> u32 {
        let widths = self.ranges.iter().zip(&self.body.insts).map(|(ranges, inst)| (ranges, inst.kind.width()));
        let total = widths.clone().filter(|(ranges, _)| !ranges.0.is_empty()).map(|(_, width)| width).sum();
        if total <= select::NIBBLE {
            return total;
        }
        let mut steps = vec![0i32; self.end() as usize + 1];
        for (ranges, width) in widths {
            for &(start, end) in &ranges.0 {
                steps[start as usize] += width as i32;
                steps[end as usize] -= width as i32;
            }
        }
        let (mut now, mut most) = (0, 0);
        for step in steps {
            now += step;
            most = most.max(now);
        }
        most as u32
    }
}
