//! Puts a copy of one body in the place of a call in another.

use smallvec::SmallVec;

use super::callee::{Rules, Site};
use crate::dex::code::{Lines, NO_LINE};
use crate::ir::{BlockId, Body, Catch, DataId, Guard, Inst, Kind, Op, PosId, Position, Value};
use crate::program::{MethodId, Program};

/// `sites` are in the order of their calls. The body is left untidy.
pub fn splice_all(program: &Program, rules: &Rules, body: &mut Body, sites: &[(Site, &Body)]) {
    // The last first, so that each call is still in its block when its turn comes.
    for (site, callee) in sites.iter().rev() {
        splice(program, body, site, callee, !rules.has_mapping && callee.lines == Lines::Absent);
    }
}

struct Splicer<'a> {
    body: &'a mut Body,
    /// The block that held the call, which the call's handlers still list.
    home: BlockId,
    /// The call's.
    catches: SmallVec<Catch, 2>,
}

impl Splicer<'_> {
    /// Puts the call's handlers after the instruction's own.
    fn guard(&mut self, block: BlockId, inst: Value, mut catches: SmallVec<Catch, 2>) {
        let own = catches.len();
        for &outer in &self.catches {
            if catches.iter().all(|catch| catch.ty.is_some() && catch.ty != outer.ty) {
                if catches[own..].iter().all(|catch| catch.handler != outer.handler) {
                    self.body.add_pred_like(outer.handler, block, self.home);
                }
                catches.push(outer);
            }
        }
        self.body[block].guard = (!catches.is_empty()).then(|| Box::new(Guard { inst, catches }));
    }

    /// Appends an instruction that has no handlers of its own, and returns the block to go on in.
    fn append(&mut self, block: BlockId, value: Value) -> BlockId {
        let op = self.body[value].op;
        self.body[block].insts.push(value);
        if self.catches.is_empty() || !op.can_be_guarded() {
            return block;
        }
        self.guard(block, value, SmallVec::new());
        if op.is_terminator() {
            return block;
        }
        let next = self.body.add_block(self.body[block].rank);
        self.body.push_goto(block, next);
        next
    }

    /// Fills a block from `starts` for each of the callee's, but goes on in `entry` for its first. Each return becomes
    /// a jump to `after`. Returns what those returned, in the order of their edges.
    fn copy_blocks(
        &mut self,
        callee: &Body,
        starts: &[BlockId],
        entry: BlockId,
        after: BlockId,
        copy_of: impl Fn(Value) -> Value,
    ) -> Vec<Value> {
        // A block falls into several where its instructions gain handlers.
        let (mut ends, mut results) = (Vec::with_capacity(starts.len()), Vec::new());
        for (block, &start) in callee.blocks.iter().zip(starts) {
            let mut current = if ends.is_empty() { entry } else { start };
            for &value in block.insts.iter().filter(|&&value| !matches!(callee[value].op, Op::Param(_))) {
                if callee[value].op == Op::Return {
                    results.extend(callee[value].args.first().copied().map(&copy_of));
                    self.body.push_goto(current, after);
                } else if block.guards(value) {
                    self.body[current].insts.push(copy_of(value));
                    let own =
                        block.catches().iter().map(|catch| Catch { handler: starts[catch.handler.index()], ..*catch });
                    self.guard(current, copy_of(value), own.collect());
                } else {
                    current = self.append(current, copy_of(value));
                }
            }
            self.body[current].succs.extend(block.succs.iter().map(|to| starts[to.index()]));
            ends.push(current);
        }
        for (block, &start) in callee.blocks.iter().zip(starts) {
            self.body[start].preds.extend(block.preds.iter().map(|pred| ends[pred.index()]));
        }
        results
    }
}

/// `hides_lines` lets the callee's instructions show the line of the call.
pub fn splice(program: &Program, body: &mut Body, site: &Site, callee: &Body, hides_lines: bool) {
    let (call, home) = (site.call, site.block);
    let (Inst { mut args, kind, pos, .. }, at) = (body[call].clone(), body.index_in(home, call));
    let catches = body[home].guard.take_if(|guard| guard.inst == call).map(|guard| guard.catches).unwrap_or_default();
    let rank = body[home].rank;
    let starts: Vec<BlockId> = std::iter::repeat_with(|| body.add_block(rank)).take(callee.blocks.len()).collect();
    let after = body.split_block(home, at + 1);
    body[home].insts.pop();
    body.push_goto(home, starts[0]);

    let mut splicer = Splicer { body, home, catches };
    let mut entry = starts[0];
    if let Some(op) = site.check {
        let checked = &args[..usize::from(op == Op::NullCheck)];
        let check = splicer.body.add(Inst::new(op, checked, op.result_kind(program).unwrap_or(Kind::Void), pos));
        entry = splicer.append(entry, check);
    }
    if let Some(ty) = site.cast {
        args[0] = splicer.body.add(Inst::new(Op::Cast(ty), &args[..1], Kind::Ref, pos));
        entry = splicer.append(entry, args[0]);
    }
    let first_position = copy_positions(splicer.body, callee, pos, hides_lines);
    let copy_of = copy_instructions(splicer.body, callee, &args, first_position);
    // ART starts a stack trace below the methods of the exception's own class.
    let is_throwable = |method: MethodId| program.is_subtype(program[method].owner, program.known.throwable);
    for (value, inst) in callee.iter().filter(|_| is_throwable(callee.method)) {
        if inst.op.callee().is_some_and(|it| program.is_constructor(it) && is_throwable(it)) {
            splicer.body[copy_of(value)].pos = pos;
        }
    }
    let results = splicer.copy_blocks(callee, &starts, entry, after, copy_of);
    let result = match results[..] {
        _ if kind == Kind::Void => return body.remove(call),
        [] => body.constant(kind, 0),
        [only] => only,
        _ => body.add_phi(after, kind, &results),
    };
    body.replace(call, result);
}

/// Adds the callee's positions, as called from `call`, and returns the first.
fn copy_positions(body: &mut Body, callee: &Body, call: PosId, hides_lines: bool) -> PosId {
    let first = PosId::new(body.positions.len());
    body.positions.extend(callee.positions.iter().map(|position| Position {
        line: if hides_lines && position.caller.is_none() { NO_LINE } else { position.line },
        method: position.method,
        caller: Some(position.caller.map_or(call, |caller| PosId(first.0 + caller.0))),
    }));
    first
}

/// Adds the callee's instructions, in no block yet, and returns what stands for each of its values.
fn copy_instructions<'a>(
    body: &mut Body,
    callee: &'a Body,
    args: &'a [Value],
    first_position: PosId,
) -> impl Fn(Value) -> Value + use<'a> {
    let (first_value, first_data) = (body.insts.len() as u32, body.data.len() as u32);
    let copy_of = move |value: Value| {
        if let Op::Param(n) = callee[value].op { args[n as usize] } else { Value(first_value + value.0) }
    };
    body.data.extend(callee.data.iter().cloned());
    body.insts.extend(callee.insts.iter().map(|inst| {
        let op = match inst.op {
            Op::Switch(data) => Op::Switch(DataId(first_data + data.0)),
            Op::FillArray(data) => Op::FillArray(DataId(first_data + data.0)),
            Op::Param(_) => Op::Removed,
            op => op,
        };
        let pos = PosId(first_position.0 + inst.pos.0);
        Inst { op, args: inst.args.iter().copied().map(copy_of).collect(), kind: inst.kind, pos }
    }));
    copy_of
}

#[cfg(test)]
mod tests {
    use crate::ir::Op;
    use crate::{golden, pipeline};

    /// Whether the call of the platform's constructor has an inlined frame, once the app's constructor is inlined.
    fn has_inlined_frame(superclass: &str) -> bool {
        let source = format!(
            "class Made extends {superclass}
            fn Made.<init>(v0) {{
                invoke.direct {superclass}.<init>(v0)
                return
            }}
            fn make() -> Object {{
                v0 = new Made
                invoke.direct Made.<init>(v0)
                return v0
            }}"
        );
        let mut app = golden::load(&source, &["inline-constructors"]).unwrap();
        pipeline::run_only(&mut app, &["inline-constructors"]).unwrap();
        let body = app.bodies.iter().find(|body| app.program.text(app.program[body.method].name) == "make").unwrap();
        let (_, call) = body.iter().find(|(_, inst)| matches!(inst.op, Op::Invoke(..))).unwrap();
        assert_eq!(app.program.type_name(app.program[call.op.callee().unwrap()].owner), superclass);
        body[call.pos].caller.is_some()
    }

    #[test]
    fn an_exception_is_made_in_the_frame_of_its_maker() {
        assert!(!has_inlined_frame("java.lang.Exception"));
        assert!(has_inlined_frame("java.lang.Object"));
    }
}
