//! The methods that give an unboxed constant's ordinal, name and fields.

use rustc_hash::FxHashMap;

use super::uses::Change;
use crate::analysis::constructors::Slot;
use crate::ir::{BinaryOp, BlockId, Body, Data, Inst, Kind, Num, Op, PosId, Value};
use crate::passes::App;
use crate::passes::program::enums::constants::Constant;
use crate::program::{Access, Method, MethodId, Origin, Program, Proto, TypeId};

/// What a constant's number is looked up in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Table {
    /// It throws for a null.
    Ordinals,
    Slot(TypeId, Slot),
    /// The names, and "null" for a null.
    Texts(TypeId),
}

/// The table that a change to the enum `ty` looks its result up in, if it needs one of the enum's own.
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

/// A switch on the number. With no entries it gives the ordinal. With nothing `for_null`, it throws for zero.
fn table_body(method: MethodId, kind: Kind, entries: &[Op], for_null: Option<Op>) -> Body {
    let mut body = Body { edited: true, ..Body::new(method) };
    let number = push(&mut body, BlockId::ENTRY, Op::Param(0), &[], Kind::Narrow);
    let give = |body: &mut Body, entry: Op| {
        let block = add_case(body);
        let result = match entry {
            Op::Const(bits) => body.constant(kind, bits),
            _ => push(body, block, entry, &[], kind),
        };
        push(body, block, Op::Return, &[result], Kind::Void);
    };
    if let Some(entry) = for_null {
        give(&mut body, entry);
    } else {
        let (block, null) = (add_case(&mut body), body.constant(Kind::Ref, 0));
        push(&mut body, block, Op::Throw, &[null], Kind::Void);
    }
    entries.iter().for_each(|&entry| give(&mut body, entry));
    if entries.is_empty() {
        let (block, minus_one) = (add_case(&mut body), body.constant(Kind::Narrow, -1));
        let ordinal = push(&mut body, block, Op::Binary(BinaryOp::Add, Num::Int), &[number, minus_one], kind);
        push(&mut body, block, Op::Return, &[ordinal], Kind::Void);
    }
    let keys = body.add_data(Data::Keys((0..body[BlockId::ENTRY].succs.len() as i32 - 1).collect()));
    push(&mut body, BlockId::ENTRY, Op::Switch(keys), &[number], Kind::Void);
    body.tidy();
    body
}

/// Adds the next successor of the entry block.
fn add_case(body: &mut Body) -> BlockId {
    let block = body.add_block(body.blocks.len() as u32);
    body[block].preds.push(BlockId::ENTRY);
    body[BlockId::ENTRY].succs.push(block);
    block
}

fn push(body: &mut Body, block: BlockId, op: Op, args: &[Value], kind: Kind) -> Value {
    body.push(block, Inst::new(op, args, kind, PosId::default()))
}
