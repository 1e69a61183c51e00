//! Picks the shortest form of a switch: a chain of tests, a packed table with its gaps filled, a sparse table, or a
//! table for most keys and tests for the outermost.

use smallvec::SmallVec;

use super::select::const_units;
use crate::ir::{BlockId, Body, Cond, Data, Inst, Kind, Op, PosId, Value};

/// The most keys that become tests outside loops. A test takes two instructions, where a table takes one for all.
const MAX_TESTS: usize = 3;
const MAX_TESTS_IN_LOOP: usize = 1;

/// A key and its target.
type Case = (i32, BlockId);

/// Rewrites the switch that ends the block, and says whether it changed.
pub fn shrink(body: &mut Body, block: BlockId, is_in_loop: bool) -> bool {
    let switch = body[block].terminator();
    let Op::Switch(keys) = body[switch].op else { return false };
    let (operand, default) = (body[switch].args[0], body[block].succs[body[block].succs.len() - 1]);
    let all = body.keys(keys).iter().copied().zip(body[block].succs.iter().copied());
    let cases: Vec<Case> = all.filter(|case| case.1 != default).collect();

    let [below, middle, above] = shortest_split(&cases, if is_in_loop { MAX_TESTS_IN_LOOP } else { MAX_TESTS });
    let table = table_of(middle, default);
    if middle.len() == cases.len() && table.iter().map(|case| &case.0).eq(body.keys(keys)) {
        return false;
    }

    body[block].insts.pop();
    let mut current = block;
    let mut branch = |body: &mut Body, op: Op, args: &[Value], mut targets: Vec<BlockId>| {
        let next = body.add_block(body[block].rank);
        targets.push(next);
        terminate(body, current, block, op, args, targets);
        body[next].preds = SmallVec::from([current]);
        current = next;
    };
    // The table comes first, as it has most of the cases.
    if !table.is_empty() {
        let keys = body.add_data(Data::Keys(table.iter().map(|case| case.0).collect()));
        branch(body, Op::Switch(keys), &[operand], table.iter().map(|case| case.1).collect());
    }
    for &(key, target) in below.iter().chain(above) {
        let key = body.constant(Kind::Narrow, key.into());
        branch(body, Op::If(Cond::Eq), &[operand, key], vec![target]);
    }
    terminate(body, current, block, Op::Goto, &[], vec![default]);
    true
}

/// Ends `block` with a branch whose targets' phis get what they got from the block of the `switch`.
fn terminate(body: &mut Body, block: BlockId, switch: BlockId, op: Op, args: &[Value], mut targets: Vec<BlockId>) {
    body.push(block, Inst::new(op, args, Kind::Void, PosId::default()));
    body[block].succs = targets[..].into();
    if block != switch {
        targets.sort();
        targets.dedup();
        targets.into_iter().for_each(|to| body.add_pred_like(to, block, switch));
    }
}

/// The cases for tests, those for a table, and more for tests.
fn shortest_split(cases: &[Case], max_tests: usize) -> [&[Case]; 3] {
    let most = max_tests.min(cases.len());
    let ends = (0..=most).flat_map(|low| (0..=most - low).map(move |high| (low, cases.len() - high)));
    ends.map(|(start, end)| [&cases[..start], &cases[start..end], &cases[end..]])
        .min_by_key(|[below, middle, above]| test_units(below) + table_units(middle) + test_units(above))
        .unwrap_or_default()
}

/// The cases, with their gaps filled if a packed table is no longer than a sparse one.
fn table_of(cases: &[Case], default: BlockId) -> Vec<Case> {
    match (cases.first(), cases.last()) {
        (Some(first), Some(last)) if packed_units(cases) <= sparse_units(cases) => {
            let mut given = cases.iter().copied().peekable();
            (first.0..=last.0).map(|key| given.next_if(|case| case.0 == key).unwrap_or((key, default))).collect()
        }
        _ => cases.to_vec(),
    }
}

fn test_units(cases: &[Case]) -> u64 {
    let key_units = |key: i32| if key == 0 { 0 } else { const_units(Kind::Narrow, key.into()) };
    cases.iter().map(|case| 2 + u64::from(key_units(case.0))).sum()
}

fn table_units(cases: &[Case]) -> u64 {
    if cases.is_empty() { 0 } else { 3 + packed_units(cases).min(sparse_units(cases)) }
}

fn packed_units(cases: &[Case]) -> u64 {
    let span = u64::from(cases[cases.len() - 1].0.abs_diff(cases[0].0)) + 1;
    if span > u16::MAX.into() { u64::MAX } else { 4 + 2 * span }
}

fn sparse_units(cases: &[Case]) -> u64 {
    2 + 4 * cases.len() as u64
}
