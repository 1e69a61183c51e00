//! Finds the runs that recur, by sorting all suffixes into ever finer classes, one instruction at a time. A class of
//! one is dropped at once, so the cost is that of the repeats.

use std::hash::BuildHasher;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::runs::Runs;
use crate::codegen::select;
use crate::ir::{Call, Kind, Op, Value};
use crate::program::{Program, StringId};

/// A call with more needs its arguments in a row.
pub const MAX_INPUT_WORDS: u32 = 5;
/// The first step is sorted in parallel too, in this many parts.
const PARTS: usize = 64;
const MAX_LENGTH: u32 = 40;
/// What a method costs beside its instructions, with its share of a proto and a class, in code units.
const OVERHEAD: i64 = 30;
/// Outside cold code, a run must be worth a call: this many calls and allocations.
const MIN_WEIGHT: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The result of the run's `n`th step.
    Step(u32),
    Input(u32),
    Constant(Kind, i64),
    String(StringId),
}

pub type Operands = SmallVec<Operand, 3>;

#[derive(Clone, Copy)]
pub struct Site {
    pub body: u32,
    pub start: u32,
}

#[derive(Default)]
pub struct Repeat {
    /// Ascending.
    pub sites: Vec<Site>,
    pub length: u32,
    /// Whether its constants are part of it, or inputs.
    pub has_constants: bool,
    /// The step whose result it returns.
    pub result: Option<u32>,
    units: u32,
}

impl Repeat {
    /// In code units.
    pub fn saving(&self) -> i64 {
        let call = 3 + i64::from(self.result.is_some());
        self.sites.len() as i64 * (i64::from(self.units) - call) - i64::from(self.units) - OVERHEAD
    }
}

/// Reads a site one step at a time.
#[derive(Clone)]
pub struct Reader {
    pub site: Site,
    pub inputs: SmallVec<Value, 5>,
}

impl Reader {
    pub fn new(site: Site) -> Self {
        Self { site, inputs: SmallVec::new() }
    }

    /// The `n`th step, after those before it. `None` if the run has ended or has too many inputs.
    pub fn read(&mut self, all: &[Runs], n: u32, has_constants: bool) -> Option<(Op, Operands)> {
        let runs = &all[self.site.body as usize];
        let steps = &runs.steps[self.site.start as usize..runs.steps[self.site.start as usize].end as usize];
        let (body, inst) = (runs.body, &runs.body[steps.get(n as usize)?.value]);
        let mut operands = Operands::new();
        for (place, &arg) in inst.args.iter().enumerate() {
            let is_literal =
                matches!(inst.op, Op::Binary(..) | Op::NewArray(_)) || matches!(inst.op, Op::ArrayPut(_)) && place == 1;
            operands.push(match (body[arg].op, steps[..n as usize].binary_search_by_key(&arg, |step| step.value)) {
                (_, Ok(step)) => Operand::Step(step as u32),
                (Op::Const(bits), _) if has_constants || is_literal => Operand::Constant(body[arg].kind, bits),
                (Op::String(string), _) if has_constants && runs.is_private_string[arg.index()] => {
                    Operand::String(string)
                }
                // Neither an array's type nor an object that is not constructed yet can be passed.
                _ if place == 0 && matches!(inst.op, Op::ArrayPut(_) | Op::Invoke(Call::Direct, _)) => return None,
                // One constant may be an int here and a float there.
                (op, _) => {
                    let known = self.inputs.iter().position(|&input| input == arg && !matches!(op, Op::Const(_)));
                    self.inputs.extend(known.is_none().then_some(arg));
                    Operand::Input(known.unwrap_or(self.inputs.len() - 1) as u32)
                }
            });
        }
        let words: u32 = self.inputs.iter().map(|&input| body[input].kind.width()).sum();
        (words <= MAX_INPUT_WORDS).then_some((inst.op, operands))
    }
}

/// Sites that agree on their first `length` steps.
#[derive(Default)]
struct Class {
    readers: Vec<Reader>,
    length: u32,
    /// Of the constants and strings that are part of the run.
    constant_units: u32,
    unconstructed: i32,
    weight: u32,
}

pub fn find(program: &Program, all: &[Runs]) -> Vec<Repeat> {
    let sites = (0..).zip(all).flat_map(|(body, runs)| {
        (0..).zip(&runs.steps).filter(|(start, step)| start + 1 < step.end).map(move |(start, _)| Site { body, start })
    });
    let mut parts = vec![Vec::new(); PARTS];
    for site in sites {
        let runs = &all[site.body as usize];
        let op = runs.body[runs.steps[site.start as usize].value].op;
        parts[FxBuildHasher.hash_one(op) as usize % PARTS].push(site);
    }
    let search = |(sites, has_constants): (&Vec<Site>, bool)| {
        let readers = sites.iter().copied().map(Reader::new).collect();
        let first = refine(program, all, Class { readers, ..Class::default() }, has_constants);
        first.into_par_iter().flat_map_iter(move |class| {
            let (mut pending, mut found) = (vec![class], Vec::new());
            while let Some(class) = pending.pop() {
                found.extend(judge(all, &class, has_constants));
                if class.length < MAX_LENGTH {
                    pending.extend(refine(program, all, class, has_constants));
                }
            }
            found
        })
    };
    parts.par_iter().flat_map(|sites| [(sites, false), (sites, true)]).flat_map(search).collect()
}

fn refine(program: &Program, all: &[Runs], class: Class, has_constants: bool) -> Vec<Class> {
    let mut by_step = IndexMap::<(Op, Operands), Vec<Reader>, FxBuildHasher>::default();
    for mut reader in class.readers {
        if let Some(step) = reader.read(all, class.length, has_constants) {
            by_step.entry(step).or_default().push(reader);
        }
    }
    let finer = |((op, operands), readers): ((Op, Operands), Vec<Reader>)| {
        let units = operands.iter().map(|operand| match *operand {
            Operand::Constant(kind, bits) if !matches!(op, Op::Binary(..)) => select::const_units(kind, bits),
            Operand::String(_) => 2,
            _ => 0,
        });
        let constructs = matches!(op, Op::Invoke(_, method) if program.is_constructor(method.def));
        Class {
            readers,
            length: class.length + 1,
            constant_units: class.constant_units + units.sum::<u32>(),
            unconstructed: class.unconstructed + i32::from(matches!(op, Op::New(_))) - i32::from(constructs),
            weight: class.weight + u32::from(matches!(op, Op::New(_) | Op::NewArray(_)) || select::is_call(op)),
        }
    };
    by_step.into_iter().filter(|entry| entry.1.len() > 1).map(finer).collect()
}

/// The sites that can share one method, if that would save anything.
fn judge(all: &[Runs], class: &Class, has_constants: bool) -> Option<Repeat> {
    if class.length < 2 || class.unconstructed != 0 || has_constants && class.constant_units == 0 {
        return None;
    }
    let window = |site: Site| {
        let runs = &all[site.body as usize];
        (runs, &runs.steps[site.start as usize..][..class.length as usize])
    };
    let (runs, steps) = window(class.readers[0].site);
    let units = |step: &super::runs::Step| {
        select::estimate_inst(runs.body, &runs.body[step.value], runs.last_uses[step.value.index()] > 0)
    };
    let units = class.constant_units + steps.iter().map(units).sum::<u32>();
    let mut repeat = Repeat { length: class.length, has_constants, units, ..Repeat::default() };
    if i64::from(units.saturating_sub(3)) * class.readers.len() as i64 <= OVERHEAD + i64::from(units) {
        return None;
    }
    let with_result = |reader: &Reader| {
        let (runs, steps) = window(reader.site);
        let last = steps[steps.len() - 1].value.0;
        let mut results = (0..).zip(steps).filter(|(_, step)| runs.last_uses[step.value.index()] > last);
        let result = results.next().map(|result| result.0);
        (results.next().is_none() && (steps[0].is_cold || class.weight >= MIN_WEIGHT)).then_some((reader.site, result))
    };
    let sites: Vec<(Site, Option<u32>)> = class.readers.iter().filter_map(with_result).collect();
    let mut votes = [0u32; MAX_LENGTH as usize];
    sites.iter().filter_map(|site| site.1).for_each(|result| votes[result as usize] += 1);
    repeat.result = (0..class.length).max_by_key(|&n| votes[n as usize]).filter(|&n| votes[n as usize] > 0);
    repeat.sites =
        sites.into_iter().filter(|site| site.1.is_none() || site.1 == repeat.result).map(|it| it.0).collect();
    (repeat.saving() > 0).then_some(repeat)
}
