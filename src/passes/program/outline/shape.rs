//! The method that a repeat becomes.

use super::Replacement;
use super::repeats::{Operand, Operands, Reader, Repeat, Site};
use super::runs::Runs;
use crate::ir::types::declared_type;
use crate::ir::{BinaryOp, BlockId, Body, Inst, Kind, Num, Op, PosId, Position, UnaryOp, Value};
use crate::program::{MethodId, Program, Proto, TypeId};

pub struct Shape {
    pub proto: Proto,
    steps: Vec<(Op, Operands)>,
    input_kinds: Vec<Kind>,
}

fn number_type(program: &Program, num: Num) -> TypeId {
    let known = &program.known;
    [known.int, known.long, known.float, known.double][num as usize]
}

/// The type that the verifier asks of an argument.
fn wanted_type(program: &Program, op: Op, n: usize) -> TypeId {
    match op {
        Op::Unary(op) => number_type(program, op.signature().0),
        Op::Binary(op, num) => number_type(program, if n == 1 && BinaryOp::is_shift(op) { Num::Int } else { num }),
        Op::NewArray(_) => program.known.int,
        Op::ArrayPut(_) if n == 1 => program.known.int,
        _ => op.argument_type(program, n, program.known.void).unwrap_or(program.known.object),
    }
}

fn result_type(program: &Program, body: &Body, value: Value) -> Option<TypeId> {
    match body[value].op {
        Op::Unary(UnaryOp::IntToByte) => Some(program.known.byte),
        Op::Unary(UnaryOp::IntToChar) => Some(program.known.char),
        Op::Unary(UnaryOp::IntToShort) => Some(program.known.short),
        Op::Unary(op) => Some(number_type(program, op.signature().1)),
        Op::Binary(_, num) => Some(number_type(program, num)),
        Op::InstanceOf(_) => Some(program.known.boolean),
        _ => declared_type(program, body, value),
    }
}

impl Shape {
    /// `None` if no type suits all uses of an input.
    pub fn new(program: &Program, all: &[Runs], repeat: &Repeat) -> Option<Self> {
        let mut reader = Reader::new(repeat.sites[0]);
        let steps: Vec<_> =
            (0..repeat.length).map(|n| reader.read(all, n, repeat.has_constants)).collect::<Option<_>>()?;
        let mut parameters: Vec<Option<TypeId>> = vec![None; reader.inputs.len()];
        for (op, operands) in &steps {
            for (n, operand) in operands.iter().enumerate() {
                let Operand::Input(input) = *operand else { continue };
                let (known, wanted) = (&mut parameters[input as usize], wanted_type(program, *op, n));
                // Anything passes as an interface, so one says nothing of the value's class.
                let serves = |a: TypeId, b: TypeId| {
                    a == b
                        || program.names.is_reference(a) && (program.is_interface(b) || program.is_always_subtype(a, b))
                };
                *known = Some(match *known {
                    Some(known) if serves(known, wanted) => known,
                    Some(known) if !serves(wanted, known) => return None,
                    _ => wanted,
                });
            }
        }
        let runs = &all[reader.site.body as usize];
        let returns = match repeat.result {
            Some(n) => result_type(program, runs.body, runs.steps[(reader.site.start + n) as usize].value)?,
            None => program.known.void,
        };
        let input_kinds = reader.inputs.iter().map(|&input| runs.body[input].kind).collect();
        Some(Self {
            proto: Proto { returns, parameters: parameters.into_iter().collect::<Option<_>>()? },
            steps,
            input_kinds,
        })
    }

    /// Its instructions that can throw have the lines 1, 2 and so on.
    pub fn body(&self, all: &[Runs], repeat: &Repeat, method: MethodId) -> Body {
        let (runs, start) = (&all[repeat.sites[0].body as usize], repeat.sites[0].start as usize);
        let (mut body, mut line) = (Body { edited: true, ..Body::new(method) }, 0);
        let mut push = |body: &mut Body, op: Op, args: &[Value], kind: Kind| {
            line += u32::from(op.can_be_guarded());
            let position = op.can_be_guarded().then_some(Position { line, method, caller: None });
            let pos = position.map_or(PosId::default(), |position| body.add_position(position));
            body.push(BlockId::ENTRY, Inst::new(op, args, kind, pos))
        };
        let inputs: Vec<Value> =
            (0..).zip(&self.input_kinds).map(|(n, &kind)| push(&mut body, Op::Param(n), &[], kind)).collect();
        let mut results = Vec::new();
        for ((op, operands), step) in self.steps.iter().zip(&runs.steps[start..]) {
            let value = |operand: &Operand| match *operand {
                Operand::Step(n) => results[n as usize],
                Operand::Input(n) => inputs[n as usize],
                Operand::Constant(kind, bits) => body.constant(kind, bits),
                Operand::String(string) => push(&mut body, Op::String(string), &[], Kind::Ref),
            };
            let args: Vec<Value> = operands.iter().map(value).collect();
            results.push(push(&mut body, *op, &args, runs.body[step.value].kind));
        }
        push(&mut body, Op::Return, repeat.result.map(|n| results[n as usize]).as_slice(), Kind::Void);
        body.tidy();
        body
    }

    pub fn replacement(
        &self,
        all: &[Runs],
        repeat: &Repeat,
        site: &Site,
        outline: MethodId,
    ) -> (MethodId, Replacement) {
        let (runs, mut reader, mut values) = (&all[site.body as usize], Reader::new(*site), Vec::new());
        let steps = &runs.steps[site.start as usize..];
        for (n, ((_, operands), step)) in (0..).zip(self.steps.iter().zip(steps)) {
            reader.read(all, n, repeat.has_constants);
            let strings =
                operands.iter().zip(&runs.body[step.value].args).filter(|it| matches!(it.0, Operand::String(_)));
            values.extend(strings.map(|it| *it.1).chain([step.value]));
        }
        let result = repeat.result.map(|n| steps[n as usize].value);
        (runs.body.method, Replacement { outline, values, inputs: reader.inputs.to_vec(), result })
    }
}
