//! Inlines on trial the calls that make an object escape, and keeps the result if an allocation goes.
//!
//! ```text
//! v2 = invoke.virtual Vec.minus(v0, v1) -> Vec
//! v3 = invoke.virtual Vec.length(v2) -> double    =>    the arithmetic of both, and no Vec
//! ```
//!
//! Sound as inlining is. A trial that leaves a half-inlined constructor behind is thrown away. Results that are
//! larger than what they replace draw on a budget, those that save the most allocations for their size first.

mod forecast;
mod heat;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::callee::{Caller, Rules, Site};
use super::splice;
use crate::Result;
use crate::analysis::facts::Facts;
use crate::analysis::targets::Callees;
use crate::codegen::select;
use crate::ir::{Body, Call, Op};
use crate::passes::App;
use crate::program::TypeId;
use forecast::{Forecast, MAX_DEPTH, Needed, Prospect, View, made_by};

/// The largest caller that is tried, in instructions.
const MAX_CALLER: usize = 6000;
/// The least budget in code units, and the share of the code that a larger app gets. Both leave room for the moves
/// and line numbers that the estimate lacks, within 4 KB or a hundredth of the dex.
const LEAST_BUDGET: f32 = 1500.0;
const BUDGET_SHARE: f32 = 0.008;
/// How many times the budget is tried, since forecasts are rough.
const OVERBOOKING: f32 = 2.0;
/// A code unit must save at least this many allocations, as heat counts them.
const LEAST_PRICE: f32 = 0.05;

struct Trials<'a> {
    app: &'a App,
    rules: &'a Rules,
    forecast: Forecast<'a>,
}

struct Outcome {
    body: Body,
    growth: f32,
    /// In allocations, as heat counts them.
    gain: f32,
}

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse(false)?;
    let (facts, bodies) = (app.facts(), &app.bodies);
    let rules = Rules::new(app, bodies, true).for_trials();
    let trials = Trials { app, rules: &rules, forecast: Forecast::new(facts, bodies, &rules) };
    let heats = heat::method_heats(facts, bodies);
    let mut budget = LEAST_BUDGET.max(bodies.par_iter().map(select::estimate).sum::<u32>() as f32 * BUDGET_SHARE);

    let candidates = bodies.par_iter().filter(|body| !body.is_frozen && body.insts.len() <= MAX_CALLER);
    let candidates: Vec<(&Body, f32, Vec<Prospect>)> = candidates
        .filter_map(|body| Some((body, heats[body.method.index()]?, trials.forecast.prospects(body))))
        .filter(|candidate| !candidate.2.is_empty())
        .collect();
    let offers = candidates
        .iter()
        .flat_map(|(_, heat, prospects)| prospects.iter().map(move |each| (each.saved * heat, each.units)));
    let price = price(offers, budget * OVERBOOKING);
    let mut outcomes: Vec<Outcome> = candidates
        .into_par_iter()
        .filter_map(|(body, heat, prospects)| trials.try_body(body, heat, price, prospects))
        .collect();
    outcomes.sort_by(|a, b| (a.growth / a.gain).total_cmp(&(b.growth / b.gain)));
    drop(trials);

    let mut kept = 0;
    for Outcome { body, growth, .. } in outcomes {
        if growth <= budget && app.driver.allows(|| format!("inline-to-sink: {}", app.program.method_name(body.method)))
        {
            (budget, kept) = (budget - growth.max(0.0), kept + 1);
            if app.driver.is_enabled("sink-allocations") {
                let before = app.bodies.get(body.method).map_or(0, |old| old.sunk.len());
                app.driver.count("sink-allocations", body.sunk.len() - before);
            }
            app.bodies.insert(Box::new(body));
        }
    }
    Ok(kept)
}

/// The gain for each code unit at which the offers, each a gain and its units, use up the budget.
fn price(offers: impl Iterator<Item = (f32, f32)>, mut budget: f32) -> f32 {
    let mut rates: Vec<(f32, f32)> =
        offers.filter(|offer| offer.1 > 0.0).map(|(gain, units)| (gain / units, units)).collect();
    rates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let is_too_much = |offer: &&(f32, f32)| {
        budget -= offer.1;
        budget < 0.0
    };
    rates.iter().find(is_too_much).map_or(0.0, |offer| offer.0).max(LEAST_PRICE)
}

/// How often each class is allocated.
type Census = IndexMap<TypeId, f32, FxBuildHasher>;

fn count(census: &mut Census, facts: Facts, body: &Body, view: &View, runs: f32) {
    for (value, class) in body.iter().filter_map(|(value, _)| Some((value, made_by(facts, body, value)?))) {
        *census.entry(class).or_default() += runs * view.weight(value);
    }
}

impl Trials<'_> {
    fn try_body(&self, body: &Body, heat: f32, price: f32, prospects: Vec<Prospect>) -> Option<Outcome> {
        match self.open_layers(body, heat, price, prospects.clone(), true) {
            (best, true) => best,
            // One object that stays with its constructor inlined spoils the body for all the others.
            _ => self.open_layers(body, heat, price, prospects, false).0,
        }
    }

    /// Inlines one layer of calls after another. Returns the best body on the way, and whether the last is whole.
    fn open_layers(
        &self,
        original: &Body,
        heat: f32,
        price: f32,
        mut prospects: Vec<Prospect>,
        opens_constructors: bool,
    ) -> (Option<Outcome>, bool) {
        let facts = self.app.facts();
        let (mut best, mut latest, mut made) = (None::<Outcome>, None::<Body>, Census::default());
        for layer in 0..=MAX_DEPTH {
            let body = latest.as_ref().unwrap_or(original);
            prospects.retain(|each| {
                each.saved * heat >= each.units * price && (opens_constructors || !each.opens_constructor)
            });
            let sites = if prospects.is_empty() { Vec::new() } else { self.sites(body, &prospects) };
            if sites.is_empty() {
                break;
            }
            let view = View::new(body);
            if layer == 0 {
                count(&mut made, facts, body, &view, 1.0);
            }
            for (site, inlined) in &sites {
                count(&mut made, facts, inlined, &View::new(inlined), view.weight(site.call));
            }
            let (mut body, mut left) = (body.clone(), Census::default());
            splice::splice_all(facts.program, self.rules, &mut body, &sites);
            self.app.driver.optimise_on_trial(&mut body, facts);
            count(&mut left, facts, &body, &View::new(&body), 1.0);

            // Weights shift a little whenever branches go.
            let saved = |(class, &before): (&TypeId, &f32)| {
                Some(before - left.get(class).unwrap_or(&0.0)).filter(|&saved| saved > before / 8.0)
            };
            let gain = made.iter().filter_map(saved).sum::<f32>() * heat.max(f32::EPSILON);
            let growth = select::estimate(&body) as f32 - select::estimate(original) as f32;
            // Half the price will do, since what is left of the budget is settled later.
            let profit = |gain: f32, growth: f32| gain - growth * price / 2.0;
            let to_beat = best.as_ref().map_or(0.0, |best| profit(best.gain, best.growth));
            if gain > 0.0 && profit(gain, growth) > to_beat && is_whole(facts, &body) {
                best = Some(Outcome { body: body.clone(), growth, gain });
            }
            prospects = self.forecast.prospects(&body);
            latest = Some(body);
        }
        (best, latest.is_none_or(|body| is_whole(facts, &body)))
    }

    /// The calls of those prospects whose calls can all be inlined, in order.
    fn sites(&self, body: &Body, prospects: &[Prospect]) -> Vec<(Site, &Body)> {
        let facts = self.app.facts();
        let mut caller = Caller::new(facts, body);
        caller.is_trial = true;
        let site = |&Needed { call, target, .. }: &Needed| {
            let (inlined, callee, _) = self.forecast.callee(target)?;
            let is_bound = facts.callees_in(body, call) == Callees::One(target);
            // A call on an object that another call returns is bound once that is inlined.
            Some(if is_bound {
                Some((caller.site(facts, self.rules, body, call, callee, inlined)?, inlined, callee))
            } else {
                None
            })
        };
        let all = prospects.iter().filter_map(|each| each.calls.iter().map(site).collect::<Option<Vec<_>>>());
        let mut sites: Vec<_> = all.flatten().flatten().collect();
        sites.sort_by_key(|site| site.0.call);
        sites.dedup_by_key(|site| site.0.call);
        sites.retain(|(site, _, callee)| caller.admit(self.rules, callee, site));
        sites.into_iter().map(|(site, inlined, _)| (site, inlined)).collect()
    }
}

/// Whether every object is still built by a constructor of its own class, which alone stores its final fields.
fn is_whole(facts: Facts, body: &Body) -> bool {
    let (program, class) = (facts.program, facts.program[body.method].owner);
    body.iter().all(|(_, inst)| match (inst.op, inst.args.first().map(|&object| body[object].op)) {
        (Op::Invoke(Call::Direct, constructor), Some(Op::New(made))) => {
            !program.is_constructor(constructor.def) || program[constructor.def].owner == made
        }
        (Op::Put(field), object) if program[field.def].access.is_final() => {
            program[field.def].owner == class && object == Some(Op::Param(0))
        }
        _ => true,
    })
}
