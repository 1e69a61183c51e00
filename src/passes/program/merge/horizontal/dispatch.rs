//! Builds the body that stands for several methods.

use crate::dex::code::Lines;
use crate::ir::{BlockId, Bodies, Body, Call, Data, Inst, Kind, Op, PosId, Value};
use crate::passes::program::inline::callee::Site;
use crate::passes::program::inline::splice::splice;
use crate::program::{FieldId, MethodId, Program};

/// Where the number of the receiver's class is.
#[derive(Clone, Copy)]
pub enum Selector {
    Field(FieldId),
    /// It need not exist if there is one case and no field.
    Argument {
        n: u32,
        stored_in: Option<FieldId>,
    },
}

pub struct Case {
    pub keys: Vec<i32>,
    pub call: Op,
    /// Which of the new method's arguments each is.
    pub arguments: Vec<u32>,
    pub is_spliced: bool,
    /// It stands for several methods, so a stack trace names none.
    pub is_anonymous: bool,
}

fn push(body: &mut Body, block: BlockId, op: Op, args: &[Value], kind: Kind) -> Value {
    body.push(block, Inst::new(op, args, kind, PosId::default()))
}

/// The last case also takes every number that none has.
pub fn switch(
    program: &Program,
    bodies: &Bodies,
    method: MethodId,
    selector: Selector,
    cases: &[Case],
    has_mapping: bool,
) -> Body {
    let (mut body, entry) = (Body { edited: true, ..Body::new(method) }, BlockId::ENTRY);
    let parameter = |(n, ty)| push(&mut body, entry, Op::Param(n), &[], Kind::of(program, ty));
    let parameters: Vec<Value> = (0..).zip(program.argument_types(method)).map(parameter).collect();
    let number = match selector {
        Selector::Field(id) => {
            Some(push(&mut body, entry, Op::Get(program.field_ref(id)), &parameters[..1], Kind::Narrow))
        }
        Selector::Argument { n, stored_in } => parameters.get(n as usize).copied().inspect(|&number| {
            for id in stored_in.into_iter() {
                push(&mut body, entry, Op::Put(program.field_ref(id)), &[parameters[0], number], Kind::Void);
            }
        }),
    };
    let result_kind = Kind::of(program, program.proto_of(method).returns);
    let (mut targets, mut calls) = (Vec::new(), Vec::new());
    for (rank, case) in (1..).zip(cases) {
        let block = body.add_block(rank);
        let args: Vec<Value> = case.arguments.iter().map(|&n| parameters[n as usize]).collect();
        let call = push(&mut body, block, case.call, &args, result_kind);
        push(&mut body, block, Op::Return, &[call][..usize::from(result_kind != Kind::Void)], Kind::Void);
        body[block].preds.push(entry);
        targets.extend(case.keys.iter().filter(|_| rank < cases.len() as u32).map(|&key| (key, block)));
        calls.push((block, call));
    }
    targets.sort_unstable();
    body[entry].succs = targets.iter().map(|target| target.1).chain(calls.last().map(|last| last.0)).collect();
    match number.filter(|_| !targets.is_empty()) {
        Some(number) => {
            let keys = body.add_data(Data::Keys(targets.iter().map(|target| target.0).collect()));
            push(&mut body, entry, Op::Switch(keys), &[number], Kind::Void)
        }
        None => push(&mut body, entry, Op::Goto, &[], Kind::Void),
    };
    for (case, (block, call)) in cases.iter().zip(calls).filter(|(case, _)| case.is_spliced) {
        let first = body.insts.len();
        splice_call(program, bodies, &mut body, block, call, has_mapping);
        body.insts[first..].iter_mut().filter(|_| case.is_anonymous).for_each(|inst| inst.pos = PosId::default());
    }
    body.tidy();
    body
}

/// Runs static methods that take and return nothing, one after the other.
pub fn sequence(program: &Program, bodies: &Bodies, method: MethodId, parts: &[MethodId], has_mapping: bool) -> Body {
    let (mut body, entry) = (Body { edited: true, ..Body::new(method) }, BlockId::ENTRY);
    let call =
        |&part: &MethodId| push(&mut body, entry, Op::Invoke(Call::Static, program.method_ref(part)), &[], Kind::Void);
    let calls: Vec<Value> = parts.iter().map(call).collect();
    push(&mut body, entry, Op::Return, &[], Kind::Void);
    calls.into_iter().rev().for_each(|call| splice_call(program, bodies, &mut body, entry, call, has_mapping));
    body.tidy();
    body
}

fn splice_call(program: &Program, bodies: &Bodies, body: &mut Body, block: BlockId, call: Value, has_mapping: bool) {
    let Op::Invoke(_, callee) = body[call].op else { unreachable!("a case is a call") };
    let callee = bodies.get(callee.def).expect("what is merged has code");
    let site = Site { call, block, cast: None, check: None, growth: 0 };
    splice(program, body, &site, callee, !has_mapping && callee.lines == Lines::Absent);
}
