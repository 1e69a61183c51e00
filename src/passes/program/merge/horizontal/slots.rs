//! Lets the instance fields of merged classes share storage.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::ir::{Body, Inst, Kind, Op, Value};
use crate::passes::App;
use crate::passes::program::rewiring::Rewiring;
use crate::program::{Access, Field, FieldId, Origin, Program, TypeId};

/// A field that would need more casts than this keeps its type.
const MAX_CASTS: u32 = 3;

/// The reads whose results must have their field's own type to verify.
fn typed_reads(program: &Program, body: &Body, is_wanted: impl Fn(FieldId) -> bool) -> Vec<(Value, FieldId)> {
    let (returns, mut reads) = (program.proto_of(body.method).returns, Vec::new());
    for (_, inst) in body.iter() {
        for (n, &arg) in inst.args.iter().enumerate() {
            let Op::Get(field) = body[arg].op else { continue };
            let takes_any = |ty: TypeId| ty == program.known.object || program.is_interface(ty);
            let needs_type = match inst.op {
                Op::If(_) | Op::InstanceOf(_) | Op::Cast(_) | Op::NullCheck | Op::MonitorEnter | Op::MonitorExit => {
                    false
                }
                Op::ArrayPut(_) => n == 0,
                op => !op.argument_type(program, n, returns).is_some_and(takes_any),
            };
            if needs_type && is_wanted(field.def) && !takes_any(program[field.def].ty) {
                reads.push((arg, field.def));
            }
        }
    }
    reads.sort_unstable();
    reads.dedup();
    reads
}

/// How many casts each field of the groups would need, if it held any object.
pub fn count_casts(app: &App, groups: &[Vec<TypeId>]) -> FxHashMap<FieldId, u32> {
    let (program, classes) = (&app.program, groups.iter().flatten().collect::<FxHashSet<_>>());
    let is_wanted = |field: FieldId| classes.contains(&program[field].owner);
    let reads: Vec<_> = app.bodies.par_iter().flat_map_iter(|body| typed_reads(program, body, is_wanted)).collect();
    let mut counts = FxHashMap::default();
    reads.into_iter().for_each(|(_, field)| *counts.entry(field).or_default() += 1);
    counts
}

/// Gives the first class the fields of all, and one for the class's number if `needs_id`. Notes in `widened` the
/// old type of each field that now holds any object.
pub fn share(
    program: &mut Program,
    rewiring: &mut Rewiring,
    group: &[TypeId],
    needs_id: bool,
    casts: &FxHashMap<FieldId, u32>,
    widened: &mut FxHashMap<FieldId, TypeId>,
) -> Option<FieldId> {
    let classes: Vec<Vec<FieldId>> = group.iter().map(|&ty| std::mem::take(&mut program[ty].fields)).collect();
    let mut frequency = FxHashMap::<TypeId, u32>::default();
    classes.iter().flatten().for_each(|&field| *frequency.entry(program[field].ty).or_default() += 1);
    // A constructor ends in a fence if its class has any final field, and the class's number can be that one.
    let kept_flags = Access::VOLATILE | Access::TRANSIENT | if needs_id { Access::empty() } else { Access::FINAL };
    let mut slots = IndexMap::<_, Vec<FieldId>, FxBuildHasher>::default();
    let mut has_finals = false;
    for mut fields in classes {
        let statics: Vec<FieldId> = fields.extract_if(.., |field| program[*field].access.is_static()).collect();
        statics.into_iter().for_each(|field| rewiring.move_field(program, field, group[0]));
        fields.sort_by_key(|&field| std::cmp::Reverse(frequency[&program[field].ty]));
        let mut used = FxHashMap::<_, usize>::default();
        for field in fields {
            let Field { ty, access, .. } = program[field];
            let base = program.class(program.names.base_type(ty));
            let can_widen = Kind::of(program, ty) == Kind::Ref
                && casts.get(&field).is_none_or(|&count| {
                    count <= MAX_CASTS && program.always_loads(ty) && base.is_none_or(|it| it.access.is_public())
                });
            let sort = (if can_widen { program.known.object } else { ty }, access & kept_flags);
            let number = used.entry(sort).or_default();
            slots.entry((sort, *number)).or_default().push(field);
            *number += 1;
            has_finals |= access.is_final();
        }
    }
    let mut add = |program: &mut Program, name: String, ty: TypeId, flags: Access| {
        let name = program.names.intern(name.as_bytes());
        let field = program.add_field(Field::new(group[0], name, ty, Origin::App, Access::PUBLIC | flags));
        program[group[0]].fields.pop();
        rewiring.move_field(program, field, group[0]);
        field
    };
    let id = needs_id.then(|| {
        add(program, "$id".into(), program.known.int, if has_finals { Access::FINAL } else { Access::empty() })
    });
    let mut redirects = Vec::new();
    for (number, (((sort, flags), _), fields)) in slots.into_iter().enumerate() {
        let is_uniform = fields.iter().all(|&field| program[field].ty == program[fields[0]].ty);
        let slot = add(program, format!("f${number}"), if is_uniform { program[fields[0]].ty } else { sort }, flags);
        widened.extend(fields.iter().filter(|_| !is_uniform).map(|&field| (field, program[field].ty)));
        redirects.extend(fields.into_iter().map(|field| (field, slot)));
    }
    rewiring.fields.extend(redirects);
    id
}

/// Gives each read of a widened field its old type back, where a use needs that.
pub fn cast_reads(app: &mut App, widened: &FxHashMap<FieldId, TypeId>) {
    let program = &app.program;
    app.bodies.par_iter_mut().for_each(|body| {
        let reads = typed_reads(program, body, |field| widened.contains_key(&field));
        let homes = if reads.is_empty() { return } else { body.homes() };
        for (read, field) in reads {
            let (block, pos) = (homes[read.index()], body[read].pos);
            let at = body.index_in(block, read);
            let cast = body.add(Inst::new(Op::Cast(widened[&field]), &[], Kind::Ref, pos));
            let kept = body.replace_result(block, at, cast);
            body[cast].args.push(kept);
            if body[block].guards(kept) {
                // It cannot fail, but leaving it out of the try block would split that.
                let next = body.split_edge(block, body[block].succs[0]);
                body[next].insts.insert(0, cast);
                body.guard_like(next, cast, block);
            } else {
                body[block].insts.insert(at + 1, cast);
            }
        }
        body.tidy();
    });
}
