//! Translates each bytecode instruction.

use std::ops::Range;

use super::Lifter;
use crate::dex::code::{Insn, Operand};
use crate::dex::opcodes::*;
use crate::dex::{Item, Malformed};
use crate::ir::{
    Args, BinaryOp, BlockId, Call, Compare, Cond, Data, Element, Inst, Kind, Num, Op, PosId, Position, UnaryOp, Value,
};

const MOVED_KINDS: [Kind; 3] = [Kind::Narrow, Kind::Wide, Kind::Ref];
const BAD_ARGUMENTS: Malformed = Malformed("a call's registers do not match its proto");

/// The operation of the `n`th opcode in a family that runs through int, long, float and double.
fn binary(n: u8) -> Op {
    let (n, num) = match n {
        0..11 => (n, Num::Int),
        11..22 => (n - 11, Num::Long),
        22..27 => (n - 22, Num::Float),
        _ => (n - 27, Num::Double),
    };
    Op::Binary(BinaryOp::ALL[usize::from(n)], num)
}

impl Lifter<'_> {
    pub(super) fn translate(&mut self, block: BlockId, span: Range<usize>) -> Result<(), Malformed> {
        let insns = &self.code.insns;
        self.body[block].insts.reserve(span.len() + 1);
        for n in span.clone() {
            let insn = &insns[n];
            match insn.opcode {
                NOP | GOTO..=GOTO_32 => {}
                MOVE..=MOVE_OBJECT_16 => {
                    let value = self.read(block, insn.reg(1))?;
                    self.write(block, insn.reg(0), value, MOVED_KINDS[usize::from(insn.opcode - MOVE) / 3])?;
                }
                MOVE_RESULT..=MOVE_RESULT_OBJECT => {
                    let kind = MOVED_KINDS[usize::from(insn.opcode - MOVE_RESULT)];
                    let call = self.call_before(block, n, n == span.start).filter(|&call| self.body[call].kind == kind);
                    self.write(block, insn.reg(0), call.ok_or(Malformed("move-result has no result to move"))?, kind)?;
                }
                MOVE_EXCEPTION if n != span.start || !self.body.is_handler(block) => {
                    return Err(Malformed("move-exception does not open a handler"));
                }
                CONST_4..=CONST_WIDE_HIGH16 => {
                    let kind = if insn.opcode < CONST_WIDE_16 { Kind::Narrow } else { Kind::Wide };
                    let value = self.constant(kind, literal(insn));
                    self.write(block, insn.reg(0), value, kind)?;
                }
                _ => self.compute(block, insn, n + 1 == span.end)?,
            }
        }
        if !self.body[block].insts.last().is_some_and(|&last| self.body[last].op.is_terminator()) {
            if self.body[block].succs.is_empty() {
                return Err(Malformed("control runs off the end of the code"));
            }
            self.body.push(block, Inst::new(Op::Goto, &[], Kind::Void, PosId::default()));
        }
        Ok(())
    }

    /// The call that the bytecode's instruction before the `n`th became.
    fn call_before(&self, block: BlockId, n: usize, opens_block: bool) -> Option<Value> {
        if !self.code.insns[n.checked_sub(1)?].format().is_call() {
            return None;
        }
        match self.body[block].preds[..] {
            _ if !opens_block => self.body[block].insts.last().copied(),
            [pred] => self.body[pred].guard.as_ref().map(|guard| guard.inst),
            _ => None,
        }
    }

    /// Translates an instruction that has a counterpart in SSA.
    fn compute(&mut self, block: BlockId, insn: &Insn, is_last: bool) -> Result<(), Malformed> {
        let program = self.program;
        let (op, has_destination, sources) = self.operation(insn)?;
        let mut args = Args::new();
        if op.signature(program).is_some() || matches!(op, Op::FilledArray(_)) {
            self.call_arguments(block, insn, op, &mut args)?;
        }
        for &source in sources {
            args.push(self.read(block, insn.reg(source))?);
        }
        match insn.opcode {
            IF_EQZ..AGET => args.push(self.constant(Kind::Narrow, 0)),
            ADD_INT_LIT16..INVOKE_POLYMORPHIC => {
                // What stands in the place of `sub` subtracts from the literal.
                let at = usize::from(!matches!(op, Op::Binary(BinaryOp::Sub, _)));
                args.insert(at, self.constant(Kind::Narrow, literal(insn)));
            }
            _ => {}
        }
        let pos = match insn.throws() {
            true => self.body.add_position(Position { line: insn.line, method: self.body.method, caller: None }),
            false => PosId::default(),
        };
        let kind = op.result_kind(program).expect("the operation says what it gives");
        let value = self.body.push(block, Inst { op, args, kind, pos });
        let mut home = block;
        if let Some(guard) = self.body[block].guard.as_mut().filter(|_| is_last) {
            guard.inst = value;
            home = self.body[block].succs.first().copied().unwrap_or(block);
        }
        if has_destination { self.write(home, insn.reg(0), value, kind) } else { Ok(()) }
    }

    fn call_arguments(&mut self, block: BlockId, insn: &Insn, op: Op, args: &mut Args) -> Result<(), Malformed> {
        let (count, mut next) = (usize::from(insn.regs.count), 0);
        let void = self.program.known.void;
        while next < count {
            let ty = op.argument_type(self.program, args.len(), void).ok_or(BAD_ARGUMENTS)?;
            let is_wide = Kind::of(self.program, ty) == Kind::Wide;
            if is_wide && (next + 1 == count || insn.reg(next + 1) != insn.reg(next) + 1) {
                return Err(BAD_ARGUMENTS);
            }
            args.push(self.read(block, insn.reg(next))?);
            next += 1 + usize::from(is_wide);
        }
        match op {
            Op::FilledArray(ty) => match self.program.names.element(ty).map(|ty| self.program.names.letter(ty)) {
                Some(b'I' | b'L' | b'[') => Ok(()),
                _ => Err(Malformed("filled-new-array takes only ints and references")),
            },
            _ if op.argument_type(self.program, args.len(), void).is_some() => Err(BAD_ARGUMENTS),
            _ => Ok(()),
        }
    }

    /// The operation, whether it writes the first register, and which registers it reads unless it is a call.
    fn operation(&mut self, insn: &Insn) -> Result<(Op, bool, &'static [usize]), Malformed> {
        let opcode = insn.opcode;
        let after = |first: u8| usize::from(opcode - first);
        Ok(match (opcode, &insn.operand) {
            (_, &Operand::Item(item)) => self.operation_on(opcode, item)?,
            (_, &Operand::Polymorphic(method, proto)) => (Op::InvokePolymorphic(method, proto), false, &[]),
            (_, Operand::Array(data)) => {
                (Op::FillArray(self.body.add_data(Data::Array((**data).clone()))), false, &[0])
            }
            (_, Operand::Cases(cases)) if cases.is_empty() => (Op::Goto, false, &[]),
            (_, Operand::Cases(cases)) => {
                (Op::Switch(self.body.add_data(Data::Keys(cases.iter().map(|case| case.0).collect()))), false, &[0])
            }
            (MOVE_EXCEPTION, _) => (Op::Caught, true, &[]),
            (RETURN_VOID..=RETURN_OBJECT, _) => {
                let kind = Kind::of(self.program, self.program.proto_of(self.body.method).returns);
                if [Kind::Void, Kind::Narrow, Kind::Wide, Kind::Ref][after(RETURN_VOID)] != kind {
                    return Err(Malformed("a return does not match the proto"));
                }
                (Op::Return, false, if kind == Kind::Void { &[] } else { &[0] })
            }
            (MONITOR_ENTER, _) => (Op::MonitorEnter, false, &[0]),
            (MONITOR_EXIT, _) => (Op::MonitorExit, false, &[0]),
            (ARRAY_LENGTH, _) => (Op::ArrayLength, true, &[1]),
            (THROW, _) => (Op::Throw, false, &[0]),
            (CMPL_FLOAT..IF_EQ, _) => (Op::Compare(Compare::ALL[after(CMPL_FLOAT)]), true, &[1, 2]),
            (IF_EQ..IF_EQZ, _) => (Op::If(Cond::ALL[after(IF_EQ)]), false, &[0, 1]),
            (IF_EQZ..AGET, _) => (Op::If(Cond::ALL[after(IF_EQZ)]), false, &[0]),
            (AGET..APUT, _) => (Op::ArrayGet(Element::ALL[after(AGET)]), true, &[1, 2]),
            (APUT..IGET, _) => (Op::ArrayPut(Element::ALL[after(APUT)]), false, &[1, 2, 0]),
            (NEG_INT..ADD_INT, _) => (Op::Unary(UnaryOp::ALL[after(NEG_INT)]), true, &[1]),
            (ADD_INT..ADD_INT_2ADDR, _) => (binary(opcode - ADD_INT), true, &[1, 2]),
            (ADD_INT_2ADDR..ADD_INT_LIT16, _) => (binary(opcode - ADD_INT_2ADDR), true, &[0, 1]),
            (ADD_INT_LIT16..ADD_INT_LIT8, _) => (binary(opcode - ADD_INT_LIT16), true, &[1]),
            (ADD_INT_LIT8..INVOKE_POLYMORPHIC, _) => (binary(opcode - ADD_INT_LIT8), true, &[1]),
            _ => unreachable!("decoding refuses other opcodes"),
        })
    }

    fn operation_on(&self, opcode: u8, item: Item) -> Result<(Op, bool, &'static [usize]), Malformed> {
        let letter = |ty| self.program.names.letter(ty);
        Ok(match item {
            Item::String(string) => (Op::String(string), true, &[]),
            Item::Handle(handle) => (Op::Handle(handle), true, &[]),
            Item::Proto(proto) => (Op::MethodType(proto), true, &[]),
            Item::CallSite(site) => (Op::InvokeCustom(site), false, &[]),
            Item::Method(method) => {
                let first = if opcode < INVOKE_VIRTUAL_RANGE { INVOKE_VIRTUAL } else { INVOKE_VIRTUAL_RANGE };
                (Op::Invoke(Call::ALL[usize::from(opcode - first)], method), false, &[])
            }
            Item::Field(field) => {
                let (family, suffix) = ((opcode - IGET) / 7, (opcode - IGET) % 7);
                if Element::of(self.program, self.program[field.def].ty) != Some(Element::ALL[usize::from(suffix)]) {
                    return Err(Malformed("a field access does not match the field's type"));
                }
                match family {
                    0 => (Op::Get(field), true, &[1]),
                    1 => (Op::Put(field), false, &[1, 0]),
                    2 => (Op::GetStatic(field), true, &[]),
                    _ => (Op::PutStatic(field), false, &[0]),
                }
            }
            Item::Type(ty) => match (opcode, letter(ty)) {
                (CONST_CLASS, _) => (Op::Class(ty), true, &[]),
                (CHECK_CAST, b'L' | b'[') => (Op::Cast(ty), true, &[0]),
                (INSTANCE_OF, b'L' | b'[') => (Op::InstanceOf(ty), true, &[1]),
                (NEW_INSTANCE, b'L') => (Op::New(ty), true, &[]),
                (NEW_ARRAY, b'[') => (Op::NewArray(ty), true, &[1]),
                (FILLED_NEW_ARRAY | FILLED_NEW_ARRAY_RANGE, b'[') => (Op::FilledArray(ty), false, &[]),
                _ => return Err(Malformed("an instruction names a type of the wrong sort")),
            },
        })
    }
}

fn literal(insn: &Insn) -> i64 {
    let Operand::Literal(value) = insn.operand else { unreachable!("the format has a literal") };
    value
}
