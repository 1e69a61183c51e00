//! Line tables for output that has a mapping. A line then only has to identify a position, so it is the offset
//! itself wherever it can be: that needs no table from API 26 on, and one that all methods share before.
//!
//! Overloads look alike in a stack trace, so they number their positions one after the other instead.

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Lowered;
use super::assemble::Codes;
use crate::dex::LineTable;
use crate::ir::Position;
use crate::program::{MethodId, Program};

/// Lines of the output, from the first to the last, and what they stand for.
pub type LineRange = ((u32, u32), Position);

pub struct MappedLines {
    /// Whether a frame with no table may show its offset, and no file.
    offsets_need_no_table: bool,
    /// The first line of each method that has a table of its own.
    first_lines: FxHashMap<MethodId, u32>,
    ranges: Vec<OnceLock<Vec<LineRange>>>,
}

impl MappedLines {
    pub fn new(program: &Program, codes: &Codes, offsets_need_no_table: bool) -> Self {
        let mut first_lines = FxHashMap::default();
        for &ty in &program.app_classes {
            let mut methods = program[ty].methods.clone();
            methods.retain(|&method| program[method].origin.is_written());
            methods.sort_by_key(|&method| program[method].name);
            for overloads in methods.chunk_by(|&a, &b| program[a].name == program[b].name).filter(|it| it.len() > 1) {
                let mut next = 1;
                for (&method, code) in overloads.iter().filter_map(|id| Some((id, codes[id.index()].as_ref()?))) {
                    first_lines.insert(method, next);
                    next += runs(code, &vec![0; code.code.insns.len()]).len() as u32;
                }
            }
        }
        if !offsets_need_no_table {
            first_lines.extend(too_long_to_share(program, codes, &first_lines).into_iter().map(|method| (method, 1)));
        }
        Self { offsets_need_no_table, first_lines, ranges: codes.iter().map(|_| OnceLock::new()).collect() }
    }

    /// Chooses the method's table, and notes what its lines mean.
    pub fn choose(&self, method: MethodId, code: &Lowered, offsets: &[u32]) -> LineTable {
        let runs = runs(code, offsets);
        let Some((last_pc, _)) = code.throwing(offsets).last() else { return LineTable::None };
        let (table, ranges) = match self.first_lines.get(&method).copied() {
            Some(first) => {
                (own_table(&runs, first), runs.iter().zip(first..).map(|(run, line)| ((line, line), run.1)).collect())
            }
            None => {
                let first_line = u32::from(!self.offsets_need_no_table);
                // A thread dump can show any offset, not only one that throws.
                let ends = runs.iter().skip(1).map(|next| next.0 - 1).chain(offsets.last().copied());
                let ranges = runs.iter().zip(ends).map(|(run, end)| ((run.0 + first_line, end + first_line), run.1));
                (
                    if first_line == 0 { LineTable::None } else { LineTable::Pcs { first_line, last_pc } },
                    ranges.collect(),
                )
            }
        };
        self.ranges[method.index()].get_or_init(|| ranges);
        table
    }

    /// Empty for a method that cannot throw.
    pub fn ranges(&self, method: MethodId) -> &[LineRange] {
        self.ranges[method.index()].get().map_or(&[], Vec::as_slice)
    }
}

/// A method that could share a table. They sort by the table, and then by how much of it they need.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Sharer {
    parameters: u32,
    last_pc: u32,
    /// The size of a table of its own.
    own_bytes: u32,
    method: MethodId,
}

/// Methods with as many parameters share a table, of a byte for each code unit of the longest. The longest are
/// better off with their own, of about a byte for each position.
fn too_long_to_share(program: &Program, codes: &Codes, overloaded: &FxHashMap<MethodId, u32>) -> Vec<MethodId> {
    let measure = |(index, code): (usize, &Option<Lowered>)| {
        let (method, code) = (MethodId::new(index), code.as_ref()?);
        let offsets = code.code.offsets(&|_| 0);
        let (last_pc, parameters) = (code.throwing(&offsets).last()?.0, program.proto_of(method).parameters.len());
        let own =
            (!overloaded.contains_key(&method)).then(|| own_table(&runs(code, &offsets), 1).encode(parameters))?;
        Some(Sharer { parameters: parameters as u32, last_pc, own_bytes: own.len() as u32, method })
    };
    let mut methods: Vec<_> = codes.par_iter().enumerate().filter_map(measure).collect();
    methods.par_sort_unstable();
    let cheapest = |alike: &[Sharer]| {
        let (mut own, mut best) = (0, (u32::MAX, 0));
        for shared in (0..=alike.len()).rev() {
            let last = shared.checked_sub(1).map(|last| alike[last]);
            best = best.min((own + last.map_or(0, |last| last.last_pc + 4 + last.parameters), shared));
            own += last.map_or(0, |last| last.own_bytes);
        }
        alike[best.1..].iter().map(|it| it.method).collect::<Vec<_>>()
    };
    methods.chunk_by(|a, b| a.parameters == b.parameters).flat_map(cheapest).collect()
}

fn own_table(runs: &[(u32, Position)], first_line: u32) -> LineTable {
    LineTable::Entries(runs.iter().zip(first_line..).map(|(run, line)| (run.0, line)).collect())
}

/// Where each run of throwing instructions with one position starts. The first starts with the method.
fn runs(code: &Lowered, offsets: &[u32]) -> Vec<(u32, Position)> {
    let mut runs: Vec<_> = code.throwing(offsets).collect();
    runs.dedup_by_key(|run| run.1);
    runs.iter_mut().take(1).for_each(|first| first.0 = 0);
    runs
}
