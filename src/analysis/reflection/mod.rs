//! What reflection in live code can reach.
//!
//! Each reflective call is *resolved* by data flow, *explained* by a rule, or neither, and then keeps all that
//! a call of its kind could reach. Two things bound that:
//!
//! - An unknown class is an *exposed* one: instantiated, loaded by name, or named by a literal, an annotation
//!   or a signature that reflection reads.
//! - An unknown name is *spelled* in live code or in the package, or is built from such a name and constants.
//!   This is the default mode's one assumption.
//!
//! Both sets only grow, so calls are simply looked at again until nothing changes.

mod apply;
mod calls;
mod classes;
mod effects;
mod explanations;
mod flow;
mod knowledge;
mod predicates;
mod search;
pub mod serialization;
mod spelled;
mod texts;
mod uses;

use std::collections::VecDeque;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::liveness::{Cause, Fact, Reason, State, Tracer};
use super::pins::{Node, Pin};
use super::spelling::Words;
use crate::dex::code::NO_LINE;
use crate::ir::{Bodies, Body, Op, Value};
use crate::program::{Access, MethodId, Origin, StringId, TypeId};
use crate::rules::{Captures, ClassIndex, Explanation, Member, class_name};
use apply::{Applier, Deed};
use calls::{Action, Call};
use effects::Effect;
use explanations::Entrances;
use flow::{Basis, Site, Walk};
use knowledge::Knowledge;
use search::{Search, Visited};
use spelled::Spelled;
use uses::Uses;

/// The steps that following a class literal may take.
const LITERAL_STEPS: usize = 60;
/// How many bodies are read at once.
const READ_AHEAD: usize = 2048;

/// How much is known of each thing that an effect's reach can depend on. Each only grows.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Extent {
    inspections: [Uses; 2],
    words: usize,
    spelled_classes: usize,
    literals: usize,
    /// The classes that compilers made up, and that code names all the same.
    named_synthetics: usize,
    annotation_classes: usize,
    facts: usize,
}

impl Extent {
    /// The part that bears on what an effect does to a class that it has already been applied to.
    fn seen_by(self, effect: &Effect) -> Extent {
        let base = Extent::default();
        match effect {
            Effect::Members(lookup) if lookup.is_scan && lookup.uses.contains(Uses::ESCAPES) => {
                Extent { inspections: self.inspections.map(|uses| uses & Uses::NAME), ..base }
            }
            Effect::OnClasses(_, Action::Navigate(_)) => Extent { annotation_classes: self.annotation_classes, ..base },
            Effect::OnClasses(_, Action::Proxy) | Effect::Names(..) | Effect::SpelledNames(_) => self,
            _ => base,
        }
    }
}

/// Each distinct effect under its explanation, with the first call that has it.
type Effects = IndexMap<(Effect, Option<usize>), usize, FxBuildHasher>;

struct Applied {
    extent: Extent,
    visited: Visited,
}

/// What one body has to add.
#[derive(Default)]
struct Reading {
    operations: Vec<(Value, Op)>,
    /// Each with whether it is joined to other text.
    strings: Vec<(StringId, bool)>,
}

struct ReflectiveCall {
    site: Site,
    called: MethodId,
    call: Call,
    explanation: Option<usize>,
    /// As a cause, when it is resolved or explained and when it is not.
    reasons: [Option<Reason>; 2],
    /// Its effects as last worked out, and what they rest on.
    found: Option<(Vec<Effect>, Basis)>,
}

pub struct Reflection<'a> {
    index: &'a ClassIndex<'a>,
    explanations: Vec<(&'a Explanation, Option<Entrances>)>,
    table: FxHashMap<MethodId, Call>,
    flow: flow::Index,
    /// Absent if only constants are resolved, as R8 does.
    spelled: Option<Spelled<'a>>,
    knowledge: Knowledge,
    calls: Vec<ReflectiveCall>,
    /// Class literals that have not been seen to escape.
    literals: Vec<(Site, TypeId, Reason)>,
    /// The calls, and the tracer's facts and constants, that have been read.
    calls_read: usize,
    facts_read: usize,
    constants_read: usize,
    /// By [`Effect::without_classes`] and explanation, so that calls share their work.
    applied: IndexMap<(Effect, Option<usize>), Applied, FxBuildHasher>,
    /// Those that keep code, as last worked out.
    latest: Effects,
}

impl<'a> Reflection<'a> {
    /// `words` are those that the package spells. Without them, only constant classes and names are followed.
    pub fn new(
        index: &'a ClassIndex<'a>,
        by_source: &ClassIndex,
        explanations: Vec<&'a Explanation>,
        words: Option<Words>,
        renames: bool,
    ) -> Self {
        let program = index.program;
        let methods = (0..program.methods.len()).map(MethodId::new);
        let with_entrances = |explanation: &'a Explanation| match &explanation.sources[..] {
            [] => Some((explanation, None)),
            sources => Some((explanation, Some(Entrances::find(by_source, sources)?))),
        };
        Self {
            index,
            explanations: explanations
                .into_iter()
                .filter(|it| explanations::is_current(by_source, it))
                .filter_map(with_entrances)
                .collect(),
            table: methods.filter_map(|method| Some((method, calls::classify(program, method)?))).collect(),
            flow: flow::Index::new(program, words.is_some(), renames),
            spelled: words.map(|words| Spelled::new(index, words)),
            knowledge: Knowledge::new(program),
            calls: Vec::new(),
            literals: Vec::new(),
            calls_read: 0,
            facts_read: 0,
            constants_read: 0,
            applied: IndexMap::default(),
            latest: Effects::default(),
        }
    }

    /// Takes one step towards the fixed point, and says whether anything changed. Calls that are neither
    /// resolved nor explained wait until `in_full`, and come last so that their cost can be told.
    pub fn advance(&mut self, tracer: &mut Tracer, bodies: &Bodies, in_full: bool) -> bool {
        let before = self.progress(tracer);
        let is_changed = |this: &Self, tracer: &Tracer| this.progress(tracer) != before;
        self.read_facts(tracer, bodies);
        self.expose_literals(tracer, bodies);
        self.read_facts(tracer, bodies);
        if tracer.has_pending_code() {
            return true;
        }
        // What is known already costs far less to apply again than to work out again.
        let known = std::mem::take(&mut self.latest);
        self.apply_all(tracer, bodies, &known, in_full);
        self.latest = known;
        if is_changed(self, tracer) {
            return true;
        }
        // And calls that are new find more than those that have been looked at.
        let new = self.effects(tracer, bodies, true, self.calls_read);
        self.calls_read = self.calls.len();
        self.apply_all(tracer, bodies, &new, in_full);
        new.into_iter().for_each(|(effect, call)| _ = self.latest.entry(effect).or_insert(call));
        if is_changed(self, tracer) {
            return true;
        }
        for keeps_code in [true, false].into_iter().filter(|&keeps_code| keeps_code || in_full) {
            let effects = self.effects(tracer, bodies, keeps_code, 0);
            self.apply_all(tracer, bodies, &effects, in_full);
            // Starting an effect over costs most, so that waits until nothing else changes.
            if !is_changed(self, tracer) && self.forget_outgrown(tracer, &effects) {
                self.apply_all(tracer, bodies, &effects, in_full);
            }
            if keeps_code {
                self.latest = effects;
            }
            if is_changed(self, tracer) {
                return true;
            }
        }
        false
    }

    /// Lets each effect visit its classes again if it could now do more to them, and says whether any will.
    fn forget_outgrown(&mut self, tracer: &Tracer, effects: &Effects) -> bool {
        let (extent, mut has_any) = (self.extent(tracer), false);
        for (effect, explanation) in effects.keys() {
            let (applied, extent) =
                (self.applied.get_mut(&(effect.without_classes(), *explanation)), extent.seen_by(effect));
            if let Some(applied) = applied.filter(|applied| applied.extent != extent) {
                (*applied, has_any) = (Applied { extent, visited: Visited::default() }, true);
            }
        }
        has_any
    }

    fn apply_all(&mut self, tracer: &mut Tracer, bodies: &Bodies, effects: &Effects, in_full: bool) {
        let extent = self.extent(tracer);
        for is_known in [true, false].into_iter().filter(|&is_known| is_known || in_full) {
            let due = effects.iter().filter(|((effect, by), _)| (effect.is_resolved() || by.is_some()) == is_known);
            let due: Vec<_> = due.map(|((effect, _), &call)| (effect, call)).collect();
            for (n, deeds) in self.search(tracer, &due, extent) {
                let reason = self.reason(tracer, bodies, due[n].1, !is_known);
                let finds_all = self.spelled.is_some();
                let mut applier = Applier { tracer, knowledge: &mut self.knowledge, finds_all, reason };
                deeds.into_iter().for_each(|deed| applier.apply(deed));
            }
        }
    }

    /// What is to be done for each effect of a call that has news, in their order.
    fn search(&mut self, tracer: &Tracer, due: &[(&Effect, usize)], extent: Extent) -> Vec<(usize, Vec<Deed>)> {
        let mut groups = Vec::new();
        for (n, &(effect, call)) in due.iter().enumerate() {
            let entry = self.applied.entry((effect.without_classes(), self.calls[call].explanation));
            groups.resize(groups.len().max(entry.index() + 1), Vec::new());
            groups[entry.index()].push(n);
            entry.or_insert_with(|| Applied { extent: extent.seen_by(effect), visited: Visited::default() });
        }
        let (index, knowledge, spelled) = (self.index, &self.knowledge, self.spelled.as_ref());
        let groups: Vec<_> = self.applied.iter_mut().zip(groups).filter(|(_, group)| !group.is_empty()).collect();
        let searches = groups.into_par_iter().with_max_len(1).flat_map_iter(|(((_, explanation), applied), group)| {
            let reaches = explanation.and_then(|index| self.explanations[index].0.reaches.as_deref());
            group.into_iter().map(move |n| {
                let (visited, deeds) = (&mut applied.visited, Vec::new());
                (n, Search { tracer, index, knowledge, visited, spelled, reaches, deeds }.run(due[n].0))
            })
        });
        let mut found: Vec<_> = searches.filter(|(_, deeds)| !deeds.is_empty()).collect();
        found.sort_unstable_by_key(|&(n, _)| n);
        found
    }

    fn progress(&self, tracer: &Tracer) -> (usize, Extent) {
        (tracer.changes(), self.extent(tracer))
    }

    fn extent(&self, tracer: &Tracer) -> Extent {
        let (program, knowledge) = (tracer.program, &self.knowledge);
        let (words, spelled_classes) = self.spelled.as_ref().map_or((0, 0), |it| (it.count(), it.classes.len()));
        let exposed = |access| knowledge.exposed.iter().filter(move |&&class| program[class].access.contains(access));
        Extent {
            inspections: knowledge.inspections,
            words: words + knowledge.names.count(),
            spelled_classes,
            literals: knowledge.literals.count_ones(..),
            named_synthetics: exposed(Access::SYNTHETIC)
                .filter(|&&class| !knowledge.is_incidental(tracer, class))
                .count(),
            annotation_classes: knowledge.annotation_classes,
            facts: tracer.live.facts.len(),
        }
    }

    fn read_facts(&mut self, tracer: &mut Tracer, bodies: &Bodies) {
        let program = tracer.program;
        let mut readings = VecDeque::new();
        while let Some(&Fact { node, state, .. }) = tracer.live.facts.get(self.facts_read) {
            let reason = Reason::Fact(self.facts_read as u32);
            match (node, state, &mut self.spelled) {
                // Its body has yet to be lifted and traced.
                (Node::Method(_), State::Runs, _) if !tracer.has_followed(self.facts_read) => break,
                (Node::Method(method), State::Runs, _) => {
                    if readings.is_empty() {
                        readings = self.read_ahead(tracer, bodies);
                    }
                    self.take_in(tracer, method, readings.pop_front().expect("this fact is the first"), reason);
                }
                (Node::Class(class), State::Declared, Some(_))
                    if program.is_subtype(class, program.known.serializable) =>
                {
                    self.knowledge.serializable.push(class);
                }
                (Node::Class(class), State::Instantiated, Some(_)) => {
                    tracer.mark(class, State::Exposed, reason);
                    // The platform puts its class's name in every stack trace.
                    if program.is_subtype(class, program.known.throwable) {
                        tracer.pin(class, Pin::IDENTITY, reason);
                    }
                }
                (Node::Class(class), State::Exposed, Some(spelled)) if program.app_class(class).is_some() => {
                    self.knowledge.exposed.push(class);
                    self.knowledge.annotation_classes +=
                        usize::from(program[class].access.contains(Access::ANNOTATION));
                    self.knowledge.exposed_packages.insert(program.names.package(class).to_vec());
                    spelled.add_prefix(class_name(program, class), false);
                }
                _ => {}
            }
            self.facts_read += 1;
        }
        let Some(spelled) = &mut self.spelled else { return };
        // The strings of an annotation count once code can read them.
        let is_read = |&&(annotation, element, _): &&(TypeId, _, _)| {
            let mut accessors = program.app_class(annotation).into_iter().flat_map(|class| &class.methods);
            accessors.find(|&&method| program[method].name == element).is_none_or(|&method| self.flow.is_called(method))
                && class_name(program, annotation) != b"kotlin/coroutines/jvm/internal/DebugMetadata"
        };
        let mut strings: Vec<_> = tracer.annotation_strings().iter().filter(is_read).map(|it| it.2).collect();
        strings.extend(&tracer.constants[std::mem::replace(&mut self.constants_read, tracer.constants.len())..]);
        strings.into_iter().for_each(|string| spelled.add(tracer, string, None));
    }

    /// What matters in the bodies of the next methods that run.
    fn read_ahead(&self, tracer: &Tracer, bodies: &Bodies) -> VecDeque<Reading> {
        let program = tracer.program;
        let running = |fact: &Fact| match (fact.node, fact.state) {
            (Node::Method(method), State::Runs) => Some(method),
            _ => None,
        };
        let methods: Vec<_> =
            tracer.live.facts[self.facts_read..].iter().filter_map(running).take(READ_AHEAD).collect();
        let matters = |&(_, op): &(Value, Op)| match op {
            Op::Invoke(_, called) if self.table.contains_key(&called.def) => true,
            _ => matches!(op, Op::Class(_)) || self.flow.follows(program, op),
        };
        let read = |body: &Body| Reading {
            operations: body.iter().map(|(value, inst)| (value, inst.op)).filter(matters).collect(),
            strings: self.spelled.as_ref().map(|spelled| spelled.news_in(body)).unwrap_or_default(),
        };
        methods
            .into_par_iter()
            .map(|method| bodies.get(method).map(read).unwrap_or_default())
            .collect::<Vec<_>>()
            .into()
    }

    fn take_in(&mut self, tracer: &mut Tracer, method: MethodId, reading: Reading, reason: Reason) {
        let program = tracer.program;
        for (value, op) in reading.operations {
            let site = Site { method, value };
            self.flow.add(program, site, op);
            match op {
                Op::Class(class) if self.spelled.is_some() => {
                    self.literals.push((site, program.names.base_type(class), reason))
                }
                // The platform's copy of the class is the one that runs.
                Op::Invoke(_, called)
                    if program[called.def].origin != Origin::App && program[method].origin != Origin::Shadowed =>
                {
                    if let Some(&call) = self.table.get(&called.def) {
                        let name = program.names.string(program[called.def].name);
                        let explanation = self.explanations.iter().position(|(it, _)| {
                            it.calls.matches(name, &mut Captures::default())
                                && it.sites.matches_declared(program, Member::Method(method))
                        });
                        self.calls.push(ReflectiveCall {
                            site,
                            called: called.def,
                            call,
                            explanation,
                            reasons: [None; 2],
                            found: None,
                        });
                    }
                }
                _ => {}
            }
        }
        self.spelled.iter_mut().for_each(|spelled| spelled.add_from_code(tracer, method, &reading.strings));
    }

    fn expose_literals(&mut self, tracer: &mut Tracer, bodies: &Bodies) {
        let (program, known) = (tracer.program, &self.knowledge.literals);
        self.literals.retain(|&(_, class, _)| program.app_class(class).is_some() && !known.contains(class.index()));
        let escapes = |it: &&(Site, TypeId, Reason)| {
            Walk::new(tracer, bodies, &self.flow).within(LITERAL_STEPS, |walk| walk.class_escapes(it.0.into()))
        };
        for (_, class, reason) in self.literals.par_iter().filter(escapes).copied().collect::<Vec<_>>() {
            self.knowledge.literals.insert(class.index());
            tracer.mark(class, State::Exposed, reason);
        }
    }

    /// Of the calls from the `first` on.
    fn effects(&mut self, tracer: &Tracer, bodies: &Bodies, keeps_code: bool, first: usize) -> Effects {
        let walk = || Walk::new(tracer, bodies, &self.flow);
        let is_used = |index| keeps_code && self.calls[first..].iter().any(|call| call.explanation == Some(index));
        let entering = |(index, (_, entrances)): (usize, &(_, Option<Entrances>))| {
            entrances.as_ref().filter(|_| is_used(index)).map(|entrances| walk().entering_classes(entrances))
        };
        let entering: Vec<_> = self.explanations.par_iter().enumerate().map(entering).collect();
        let effects = |(index, call): (usize, &mut ReflectiveCall)| {
            let mut walk = walk();
            call.found.take_if(|(_, basis)| !walk.still_has(basis));
            let mut effects =
                call.found.get_or_insert_with(|| (walk.effects(call.site, call.call), walk.basis())).0.clone();
            if let Some(classes) = call.explanation.and_then(|index| entering[index].as_ref()) {
                effects
                    .iter_mut()
                    .filter_map(Effect::classes_mut)
                    .filter(|it| !it.is_exact())
                    .for_each(|it| *it = classes.clone());
            }
            let kept =
                effects.into_iter().filter_map(|it| if self.spelled.is_some() { Some(it) } else { it.constant_part() });
            kept.map(move |effect| ((effect, call.explanation), index)).collect::<Vec<_>>()
        };
        let is_wanted = |(_, call): &(usize, &mut ReflectiveCall)| {
            call.call.keeps_code() == keeps_code && (keeps_code || self.spelled.is_some())
        };
        let mut distinct = IndexMap::default();
        for (key, call) in self
            .calls
            .par_iter_mut()
            .enumerate()
            .skip(first)
            .with_max_len(1)
            .filter(is_wanted)
            .flat_map_iter(effects)
            .collect::<Vec<_>>()
        {
            distinct.entry(key).or_insert(call);
        }
        distinct
    }

    fn reason(&mut self, tracer: &mut Tracer, bodies: &Bodies, call: usize, unexplained: bool) -> Reason {
        let program = tracer.program;
        let explanation = self.calls[call].explanation.map(|index| self.explanations[index].0);
        let ReflectiveCall { site, called, reasons, .. } = &mut self.calls[call];
        *reasons[usize::from(unexplained)].get_or_insert_with(|| {
            let line = bodies.get(site.method).map_or(NO_LINE, |body| body[body[site.value].pos].line);
            let (called, method) = (&program[*called], &program[site.method]);
            let name = if called.name == program.known.init {
                format!("new {}", program.type_name(called.owner))
            } else {
                program.text(called.name)
            };
            let mut text = format!("{name} in {}.{}", program.type_name(method.owner), program.text(method.name));
            text.extend((line != NO_LINE).then(|| format!(", line {line}")));
            text.extend(explanation.map(|it| format!(", as {} explains", it.sites.origin)));
            tracer.intern_cause(Cause { text, site: Some(site.method), unexplained })
        })
    }
}
