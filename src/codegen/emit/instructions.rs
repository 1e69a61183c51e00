//! The bytecode of each SSA instruction.

use smallvec::SmallVec;

use super::Emitter;
use super::moves::{Move, Source};
use crate::codegen::registers::assign::NONE;
use crate::codegen::select::{self, NIBBLE};
use crate::dex::code::{Operand, Regs};
use crate::dex::opcodes::*;
use crate::ir::types::RefType;
use crate::ir::{BinaryOp, Element, Inst, Kind, Num, Op, Value};
use crate::program::{FieldRef, Item};

impl Emitter<'_> {
    pub(super) fn instruction(&mut self, value: Value) {
        let (program, body) = (self.program, self.live.body);
        let inst = &body[value];
        let result = self.register(value, value);
        let arg = |n: usize| self.register(value, inst.args[n]);
        let suffix = |field: FieldRef| Element::of(program, program[field.def].ty).map_or(0, |element| element as u8);
        let mut operand = inst.op.item().map_or(Operand::None, Operand::Item);
        let (opcode, registers): (u8, &[u32]) = match inst.op {
            Op::Caught => (MOVE_EXCEPTION, &[result]),
            Op::String(_) => (CONST_STRING, &[result]),
            Op::Class(_) => (CONST_CLASS, &[result]),
            Op::Handle(_) => (CONST_METHOD_HANDLE, &[result]),
            Op::MethodType(_) => (CONST_METHOD_TYPE, &[result]),
            Op::Unary(op) => (NEG_INT + op as u8, &[result, arg(0)]),
            Op::Compare(compare) => (CMPL_FLOAT + compare as u8, &[result, arg(0), arg(1)]),
            Op::InstanceOf(_) => (INSTANCE_OF, &[result, arg(0)]),
            Op::New(_) => (NEW_INSTANCE, &[result]),
            Op::NewArray(_) => (NEW_ARRAY, &[result, arg(0)]),
            Op::ArrayLength => (ARRAY_LENGTH, &[result, arg(0)]),
            Op::ArrayGet(element) => (AGET + element as u8, &[result, arg(0), arg(1)]),
            Op::ArrayPut(element) => (APUT + element as u8, &[arg(2), arg(0), arg(1)]),
            Op::Get(field) => (IGET + suffix(field), &[result, arg(0)]),
            Op::Put(field) => (IPUT + suffix(field), &[arg(1), arg(0)]),
            Op::GetStatic(field) => (SGET + suffix(field), &[result]),
            Op::PutStatic(field) => (SPUT + suffix(field), &[arg(0)]),
            Op::MonitorEnter => (MONITOR_ENTER, &[arg(0)]),
            Op::MonitorExit => (MONITOR_EXIT, &[arg(0)]),
            Op::If(cond) if select::compares_with_zero(body, inst) => (IF_EQZ + cond as u8, &[arg(0)]),
            Op::If(cond) => (IF_EQ + cond as u8, &[arg(0), arg(1)]),
            Op::Switch(_) => (PACKED_SWITCH, &[arg(0)]),
            Op::Throw => (THROW, &[arg(0)]),
            Op::Return if inst.args.is_empty() => (RETURN_VOID, &[]),
            Op::Return => (RETURN_VOID + body[inst.args[0]].kind as u8, &[arg(0)]),
            Op::FillArray(data) => {
                operand = Operand::Array(Box::new(body.array_data(data).clone()));
                (FILL_ARRAY_DATA, &[arg(0)])
            }
            Op::Cast(_) => {
                self.copy(result, inst.args[0]);
                (CHECK_CAST, &[result])
            }
            Op::Binary(op, num) => {
                self.binary(value, op, num);
                return self.finish(value);
            }
            _ => {
                self.call(value, operand);
                return self.finish(value);
            }
        };
        self.push(opcode, registers, operand);
        self.finish(value);
        // The verifier learns from a test only if the branch follows at once.
        if let (Op::InstanceOf(tested), &[object]) = (inst.op, &inst.args[..])
            && self.live.devices.type_test_can_weaken(program, body[object].op, self.types.of(object), tested)
        {
            self.push(NOP, &[], Operand::None);
        }
    }

    /// Ties the last emission to its instruction, and brings the result home.
    fn finish(&mut self, value: Value) {
        let inst = &self.live.body[value];
        let (result, home) = (self.register(value, value), self.home(value.index()));
        let is_mergeable = self.is_mergeable(inst);
        let last = self.out.last_mut().expect("the instruction was emitted");
        (last.origin, last.is_mergeable) = (Some(value), is_mergeable);
        if last.insn.throws() {
            last.insn.line = inst.pos.0;
        }
        if home != NONE {
            if select::is_call(inst.op) {
                self.push(MOVE_RESULT + inst.kind as u8 - Kind::Narrow as u8, &[result], Operand::None);
            }
            self.single_move(Move { to: home, from: Source::Register(result), kind: inst.kind });
        }
    }

    /// Arrays and objects under construction lose their types at a join, and a join with a class that a device
    /// lacks cannot be verified ahead of time.
    fn is_mergeable(&self, inst: &Inst) -> bool {
        let program = self.program;
        let joins_safely = |&arg: &Value| match self.types.of(arg) {
            RefType::Null => true,
            ty => ty.class().is_some_and(|class| program.always_loads(class)),
        };
        let is_typed_by_operand = match inst.op {
            Op::Invoke(_, method) => program.is_constructor(method.def),
            Op::Put(_) => program.is_constructor(self.live.body.method),
            op => matches!(op, Op::Caught | Op::MonitorEnter | Op::MonitorExit | Op::ArrayGet(_) | Op::ArrayPut(_)),
        };
        !is_typed_by_operand && inst.args.iter().all(joins_safely)
    }

    fn binary(&mut self, value: Value, op: BinaryOp, num: Num) {
        let (body, devices) = (self.live.body, self.live.devices);
        let inst = &body[value];
        let result = self.register(value, value);
        if let Some((n, literal)) = select::literal(body, inst) {
            let family = if i8::try_from(literal).is_ok() { ADD_INT_LIT8 } else { ADD_INT_LIT16 };
            return self.push(
                family + op as u8,
                &[result, self.register(value, inst.args[1 - n])],
                Operand::Literal(literal),
            );
        }
        let (mut a, mut b) = (self.register(value, inst.args[0]), self.register(value, inst.args[1]));
        if result == b && op.commutes(num) {
            (a, b) = (b, a);
        }
        let offset = [ADD_INT, ADD_LONG, ADD_FLOAT, ADD_DOUBLE][num as usize] - ADD_INT + op as u8;
        if result == a && a.max(b) < NIBBLE && devices.allows_two_address(op) {
            self.push(ADD_INT_2ADDR + offset, &[a, b], Operand::None);
        } else {
            self.push(ADD_INT + offset, &[result, a, b], Operand::None);
        }
    }

    fn call(&mut self, value: Value, operand: Operand) {
        let body = self.live.body;
        let inst = &body[value];
        let (list_form, range_form, operand) = match inst.op {
            Op::Invoke(call, _) => (INVOKE_VIRTUAL + call as u8, INVOKE_VIRTUAL_RANGE + call as u8, operand),
            Op::InvokePolymorphic(method, proto) => {
                (INVOKE_POLYMORPHIC, INVOKE_POLYMORPHIC_RANGE, Operand::Polymorphic(method, proto))
            }
            Op::InvokeCustom(_) => (INVOKE_CUSTOM, INVOKE_CUSTOM_RANGE, operand),
            Op::FilledArray(_) => (FILLED_NEW_ARRAY, FILLED_NEW_ARRAY_RANGE, operand),
            Op::NullCheck => {
                let get_class = self.program.find_method("Ljava/lang/Object;", "getClass", "()Ljava/lang/Class;");
                let get_class = self.program.method_ref(get_class.expect("the platform has Object.getClass"));
                (INVOKE_VIRTUAL, INVOKE_VIRTUAL_RANGE, Operand::Item(Item::Method(get_class)))
            }
            op => unreachable!("{op:?} has no bytecode"),
        };
        let range_start = self.assignment.range_starts.get(&value).copied();
        let mut words = SmallVec::<u32, 8>::new();
        for &arg in &inst.args {
            let register = range_start.map_or_else(|| self.register(value, arg), |start| start + words.len() as u32);
            if range_start.is_some() {
                self.copy(register, arg);
            }
            words.extend(register..register + body[arg].kind.width());
        }
        if words.len() <= 5 && words.iter().all(|&register| register < NIBBLE) {
            return self.push(list_form, &words, operand);
        }
        // Arguments that arrive side by side are a range where they are, whatever copies other uses have.
        let first = if words.is_sorted_by(|a, b| a + 1 == *b) { words[0] } else { self.home(inst.args[0].index()) };
        self.push(range_form, &[], operand);
        self.out.last_mut().expect("it was just pushed").insn.regs = Regs::range(first as u16, words.len() as u8);
    }
}
