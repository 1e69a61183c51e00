//! Makes one body work on numbers.

use rustc_hash::FxHashMap;

use super::candidates::Enums;
use super::tables::{Table, table};
use super::uses::{Change, Uses};
use crate::ir::{BinaryOp, Body, Call, Element, Inst, Kind, Num, Op, Value};
use crate::program::{FieldId, MethodId, Program, TypeId};

pub struct Rewriter<'a> {
    pub program: &'a Program,
    pub enums: &'a Enums,
    /// The number that each constant's fields hold.
    pub numbers: &'a FxHashMap<FieldId, i64>,
    pub tables: &'a FxHashMap<Table, MethodId>,
}

impl Rewriter<'_> {
    pub fn rewrite(&self, body: &mut Body, uses: &Uses) {
        if self.retype(body, uses) {
            self.apply_changes(body, uses);
            self.drop_objects(body);
            body.tidy();
            (body.edited, body.is_dirty) = (true, true);
        }
    }

    fn is_unboxed(&self, ty: TypeId) -> bool {
        self.enums.contains_key(&ty)
    }

    /// Makes numbers of the references, and says whether there were any.
    fn retype(&self, body: &mut Body, uses: &Uses) -> bool {
        let mut is_changed = false;
        for &(user, n, _) in uses.nulls.iter().filter(|it| self.is_unboxed(it.2)) {
            (body[user].args[n], is_changed) = (body.constant(Kind::Narrow, 0), true);
        }
        for &(value, _) in uses.constants.iter().filter(|it| self.is_unboxed(it.1)) {
            (body[value].kind, is_changed) = (Kind::Narrow, true);
        }
        for &(value, _) in uses.elements.iter().filter(|it| self.is_unboxed(it.1)) {
            let access = if matches!(body[value].op, Op::ArrayGet(_)) { Op::ArrayGet } else { Op::ArrayPut };
            (body[value].op, is_changed) = (access(Element::Narrow), true);
        }
        is_changed
    }

    fn apply_changes(&self, body: &mut Body, uses: &Uses) {
        let homes = body.homes();
        let look_up = |table: Table| Op::Invoke(Call::Static, self.program.method_ref(self.tables[&table]));
        // Backwards, so that an instruction is still in its block when its turn comes.
        for &(value, ty, change) in uses.changes.iter().rev().filter(|it| self.is_unboxed(it.1)) {
            let (block, first, pos) = (homes[value.index()], body[value].args[0], body[value].pos);
            let before = |body: &mut Body, table: Table, arg: Value, kind: Kind| {
                body.insert_before(block, body.index_in(block, value), Inst::new(look_up(table), &[arg], kind, pos))
            };
            match (change, table(ty, change), uses.non_null.contains(&value)) {
                (Change::Text(n), Some(table), _) => {
                    body[value].args[n] = before(body, table, body[value].args[n], Kind::Ref)
                }
                (_, Some(table), _) => body.rewrite(value, look_up(table), &[first]),
                (Change::Identity, ..) => body.replace(value, first),
                (Change::NullCheck, _, true) => body.remove(value),
                (Change::Ordinal, _, true) => {
                    let minus_one = body.constant(Kind::Narrow, -1);
                    body.rewrite(value, Op::Binary(BinaryOp::Add, Num::Int), &[first, minus_one]);
                }
                (Change::Call, _, is_non_null) => {
                    if !is_non_null {
                        before(body, Table::Ordinals, first, Kind::Narrow);
                    }
                    if let Op::Invoke(_, callee) = body[value].op {
                        body[value].op = Op::Invoke(Call::Static, callee);
                    }
                }
                // The ordinal, or a null check, of what may be null.
                _ => {
                    body.rewrite(value, look_up(Table::Ordinals), &[first]);
                    body[value].kind = Kind::Narrow;
                }
            }
        }
    }

    /// Puts its number in the place of each constant, where it is made and where it is read.
    fn drop_objects(&self, body: &mut Body) {
        let program = self.program;
        for value in (0..body.insts.len()).map(Value::new) {
            match body[value].op {
                Op::GetStatic(field) if let Some(&n) = self.numbers.get(&field.def) => {
                    body.replace_with_constant(value, n)
                }
                Op::PutStatic(field) if self.numbers.contains_key(&field.def) => body.remove(value),
                Op::Invoke(_, callee)
                    if program.is_constructor(callee.def) && body[body[value].args[0]].kind == Kind::Narrow =>
                {
                    body.remove(value)
                }
                _ => {}
            }
        }
        let owner = program[body.method].owner;
        if let Some(own) = self.enums.get(&owner).filter(|_| program.class_initializer(owner) == Some(body.method)) {
            own.constants.iter().zip(1..).for_each(|(constant, n)| body.replace_with_constant(constant.object, n));
        }
    }
}
