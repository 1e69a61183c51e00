//! The methods that give an unboxed constant's ordinal, name and fields.

use rustc_hash::FxHashMap;

use super::constants::Constant;
use super::uses::Change;
use crate::analysis::constructors::Slot;
use crate::ir::{BinaryOp, BlockId, Body, Data, Inst, Kind, Num, Op, PosId, Value};
use crate::passes::App;
use crate::program::{Access, Method, MethodId, Origin, Program, Proto, TypeId};

/// What a constant's number is looked up in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Table {
    /// It throws for a null.
    Ordinals,
    Slot(TypeId, Slot),
    Texts(TypeId),
}

pub fn table(ty: TypeId, change: Change) -> Option<Table> {
    match change {
        Change::Name => Some(Table::Slot(ty, Slot::EnumName)),
        Change::Text(_) => Some(Table::Texts(ty)),
        Change::Field(field) => Some(Table::Slot(ty, Slot::Field(field))),
        _ => None,
    }
}

/// The operation that gives the entry of each constant, if all are known.
pub fn entries(program: &Program, constants: &[Constant], table: Table) -> Option<Vec<Op>> {
    let is_plain = |ty: TypeId| !program.names.is_reference(ty) || ty == program.known.string;
    let slot = match table {
        Table::Ordinals => return Some(Vec::new()),
        Table::Slot(_, Slot::Field(field)) if !is_plain(program[field].ty) => return None,
        Table::Slot(_, slot) => slot,
        Table::Texts(_) => Slot::EnumName,
    };
    constants.iter().map(|constant| constant.slots.get(&slot).copied()).collect()
}

/// Adds a class with a method for each table.
pub fn add_tables(app: &mut App, wanted: Vec<(Table, Vec<Op>)>) -> FxHashMap<Table, MethodId> {
    let program = &mut app.program;
    let class = program.add_helper_class("Enums");
    let add = |(n, (table, entries)): (usize, (Table, Vec<Op>))| {
        let returns = match table {
            Table::Ordinals => program.known.int,
            Table::Slot(_, Slot::Field(field)) => program[field].ty,
            _ => program.known.string,
        };
        let name = program.names.intern(format!("m{n}").as_bytes());
        let proto = program.names.intern_proto(Proto { returns, parameters: [program.known.int].into() });
        let method = program.add_method(Method::new(class, name, proto, Origin::App, Access::PUBLIC | Access::STATIC));
        let for_null = matches!(table, Table::Texts(_)).then(|| Op::String(program.names.intern(b"null")));
        app.bodies.insert(Box::new(table_body(method, Kind::of(program, returns), &entries, for_null)));
        (table, method)
    };
    wanted.into_iter().enumerate().map(add).collect()
}

/// With no entries it gives the ordinal. With nothing `for_null`, it throws.
fn table_body(method: MethodId, kind: Kind, entries: &[Op], for_null: Option<Op>) -> Body {
    let mut body = Body { edited: true, ..Body::new(method) };
    let push = |body: &mut Body, block, op, args: &[Value], kind| {
        body.push(block, Inst::new(op, args, kind, PosId::default()))
    };
    let number = push(&mut body, BlockId::ENTRY, Op::Param(0), &[], Kind::Narrow);
    let ordinal = entries.is_empty().then_some(Some(Op::Binary(BinaryOp::Add, Num::Int)));
    for (rank, entry) in (1..).zip([for_null].into_iter().chain(entries.iter().copied().map(Some)).chain(ordinal)) {
        let block = body.add_block(rank);
        let result = match entry {
            None => body.constant(Kind::Ref, 0),
            Some(Op::Const(bits)) => body.constant(kind, bits),
            Some(op @ Op::Binary(..)) => {
                let minus_one = body.constant(Kind::Narrow, -1);
                push(&mut body, block, op, &[number, minus_one], kind)
            }
            Some(op) => push(&mut body, block, op, &[], kind),
        };
        push(&mut body, block, if entry.is_some() { Op::Return } else { Op::Throw }, &[result], Kind::Void);
        body[block].preds.push(BlockId::ENTRY);
        body[BlockId::ENTRY].succs.push(block);
    }
    let keys = body.add_data(Data::Keys((0..body[BlockId::ENTRY].succs.len() as i32 - 1).collect()));
    push(&mut body, BlockId::ENTRY, Op::Switch(keys), &[number], Kind::Void);
    body.tidy();
    body
}
