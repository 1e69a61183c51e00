//! Finds the pins. This is where the two modes differ most; docs/architecture.md lists the other places.

mod embedded;
pub(super) mod entry_points;
mod keep_rules;
mod member_finder;
mod names;
mod native;
mod package;

pub use package::Outside;

use super::liveness::{Liveness, Tracer};
use super::pins::{Node, Pin, Pins};
use super::reflection::Reflection;
use crate::Result;
use crate::ir::Bodies;
use crate::program::Program;
use crate::rules::{ClassIndex, Rules};
use keep_rules::{KeepRules, kept_attributes};

pub struct Roots {
    pub pins: Pins,
    pub live: Liveness,
    /// What the user's rules matched.
    pub seeds: Vec<Node>,
    /// Those of the user's rules with no condition that matched nothing.
    pub unmatched: Vec<crate::rules::Origin>,
}

/// Works out what is live and what is pinned, and lifts the live code. With `complete_rules`, the rules name
/// all that reflection reaches, other than what R8 finds by itself. With `renames`, messages may show other names.
pub fn find(
    program: &Program,
    bodies: &mut Bodies,
    rules: &Rules,
    outside: &Outside,
    complete_rules: bool,
    renames: bool,
) -> Result<Roots> {
    let mut tracer = Tracer::new(program, Pins::uniform(program, Pin::empty()));
    tracer.dispatch.platform_is_newer = outside.compiled_for_newer_platform;
    if !complete_rules {
        tracer.dispatch.record_edges();
    }
    let (index, written) = (ClassIndex::new(program), ClassIndex::as_written(program));
    let embedded = if complete_rules { Rules::default() } else { embedded::rules()? };
    // With no word from the user, whatever a rule keeps may be inspected in any way.
    let attributes = kept_attributes(rules) | if complete_rules { Pin::empty() } else { entry_points::DESCRIBED };
    let mut keep_rules = [
        KeepRules::new(&mut tracer, &index, &rules.keeps, attributes),
        KeepRules::new(&mut tracer, &index, &embedded.keeps, Pin::REFLECTED),
    ];
    entry_points::keep_mentioned(&mut tracer, outside, complete_rules);
    if !complete_rules {
        entry_points::keep_started(&mut tracer, outside);
        native::keep_spelled_members(&mut tracer, outside);
    }
    if rules.dont_shrink {
        keep_everything(&mut tracer, attributes);
    }
    let explanations = rules.explanations.iter().chain(&embedded.explanations).collect();
    let mut reflection =
        Reflection::new(&written, &index, explanations, (!complete_rules).then(|| outside.words.clone()), renames);
    let mut drivers_are_known = complete_rules;
    loop {
        tracer.run(bodies)?;
        let before = tracer.changes();
        keep_rules.iter_mut().for_each(|rules| rules.advance(&mut tracer));
        entry_points::keep_services(&mut tracer, outside, complete_rules);
        if complete_rules {
            entry_points::keep_serial_constructors(&mut tracer);
        }
        if tracer.changes() == before && !reflection.advance(&mut tracer, bodies, drivers_are_known) {
            if drivers_are_known {
                break;
            }
            entry_points::keep_driven_packages(&mut tracer, outside);
            drivers_are_known = true;
        }
    }
    names::keep_identifier_names(&mut tracer, bodies, &index, rules);
    let [KeepRules { seeds, unmatched, .. }, _] = keep_rules;
    Ok(Roots { pins: tracer.pins, live: tracer.live, seeds, unmatched })
}

/// Traces again after passes have changed the program. Rules and reflection have left their mark on the pins.
pub fn retrace(program: &Program, bodies: &mut Bodies, pins: Pins) -> Result<(Pins, Liveness)> {
    let mut tracer = Tracer::new(program, pins);
    tracer.run(bodies)?;
    Ok((tracer.pins, tracer.live))
}

fn keep_everything(tracer: &mut Tracer, attributes: Pin) {
    let (program, reason) = (tracer.program, tracer.cause("-dontshrink".into()));
    for &class in &program.app_classes {
        let outside = Pin::INSTANTIATED | Pin::CALLED | Pin::READ | Pin::WRITTEN | Pin::INTERFACES;
        for node in Node::members(program, class).chain([class.into()]) {
            tracer.pin(node, Pin::LIVE | Pin::SHAPE | Pin::IDENTITY | outside | attributes, reason);
        }
    }
}
