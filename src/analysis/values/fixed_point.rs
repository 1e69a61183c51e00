//! One optimistic fixed point over the facts of fields, arguments and results, joined with reachability.
//!
//! Nothing runs and nothing holds a value until a root or a live instruction says so. Each round evaluates, in
//! parallel and against frozen facts, the methods whose inputs changed, and then merges what they found in order.

use rayon::prelude::*;
use smallvec::SmallVec;

use super::{Evaluation, Fact, Object};
use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::analysis::pins::Pin;
use crate::analysis::targets::{Callees, SiteId};
use crate::dex::Encoded;
use crate::ir::{Bodies, Body, Element, Kind, Op, Value};
use crate::program::{FieldId, Item, MethodId, Program, TypeId};

/// How often a cell may grow before it is widened.
const EXACT_UPDATES: u8 = 3;

type Cell = u32;

/// A call's target: a method, or after the methods a virtual call site.
type Node = usize;

#[derive(Default)]
pub struct Values {
    /// Fields, and then for each node its result and its arguments.
    cells: Vec<Fact>,
    field_count: usize,
    method_count: usize,
    /// The cell of each node's result, and one more to end the last node's arguments.
    starts: Vec<Cell>,
    is_called: Vec<bool>,
    /// By type: the class or a subtype has instances.
    has_instances: Vec<bool>,
    is_initialised: Vec<bool>,
}

impl Values {
    /// `None`, here and below, for what was added since.
    pub fn field(&self, field: FieldId) -> Option<Fact> {
        (field.index() < self.field_count).then(|| self.cells[field.index()])
    }

    pub fn result(&self, method: MethodId) -> Option<Fact> {
        (method.index() < self.method_count).then(|| self.cells[self.starts[method.index()] as usize])
    }

    pub fn site_result(&self, site: SiteId) -> Fact {
        self.cells[self.starts[self.method_count + site.index()] as usize]
    }

    pub fn parameter(&self, method: MethodId, n: u32) -> Option<Fact> {
        (method.index() < self.method_count).then(|| self.cells[(self.starts[method.index()] + 1 + n) as usize])
    }

    pub fn is_called(&self, method: MethodId) -> bool {
        method.index() >= self.method_count || self.is_called[method.index()]
    }

    fn arguments(&self, node: Node) -> std::ops::Range<Cell> {
        self.starts[node] + 1..self.starts[node + 1]
    }
}

#[derive(Clone, Copy)]
enum Event {
    Join(Cell, Fact),
    Call(Node),
    Instantiate(TypeId),
    Initialise(TypeId),
}

/// What one evaluation found that is news, and which cells it read.
#[derive(Default)]
struct Findings {
    events: Vec<Event>,
    reads: Vec<Cell>,
}

/// `facts` has no values yet.
pub fn solve(facts: Facts, bodies: &Bodies) -> Values {
    let mut solver = Solver::new(facts, bodies);
    solver.add_roots();
    let mut non_null: Vec<Option<NonNull>> = facts.program.methods.iter().map(|_| None).collect();
    let mut known_reads: Vec<Vec<Cell>> = vec![Vec::new(); non_null.len()];
    while !solver.due.is_empty() {
        let mut due = std::mem::take(&mut solver.due);
        due.sort_unstable();
        let work: Vec<_> = due.iter().map(|method| (*method, non_null[method.index()].take())).collect();
        let view = Facts { values: Some(&solver.values), ..facts };
        let evaluate = |(method, non_null): (MethodId, Option<NonNull>)| {
            let body = bodies.get(method).expect("only methods with bodies are due");
            let non_null = non_null.unwrap_or_else(|| NonNull::new(facts, body));
            let mut findings = examine(view, &solver.values, body, &non_null);
            findings.reads.sort_unstable();
            findings.reads.dedup();
            findings.reads.retain(|cell| known_reads[method.index()].binary_search(cell).is_err());
            (method, non_null, findings)
        };
        let results: Vec<_> = work.into_par_iter().map(evaluate).collect();
        for (method, _, findings) in &results {
            solver.is_due[method.index()] = false;
            findings.reads.iter().for_each(|&cell| solver.readers[cell as usize].push(*method));
        }
        for (method, kept, Findings { events, mut reads }) in results {
            non_null[method.index()] = Some(kept);
            if !reads.is_empty() {
                known_reads[method.index()].append(&mut reads);
                known_reads[method.index()].sort();
            }
            solver.apply(events);
        }
    }
    solver.values
}

fn examine(facts: Facts, values: &Values, body: &Body, non_null: &NonNull) -> Findings {
    let program = facts.program;
    let evaluation = Evaluation::new(facts, body, non_null);
    let mut findings = Findings::default();
    let Findings { events, reads } = &mut findings;
    let join = |events: &mut Vec<Event>, cell: Cell, fact: Fact| {
        let old = values.cells[cell as usize];
        events.extend((old.join(program, fact) != old).then_some(Event::Join(cell, fact)));
    };
    let live = body.block_ids().filter(|&block| evaluation.is_live(block));
    for value in live.flat_map(|block| &body[block].insts).copied() {
        let inst = &body[value];
        let arg = |n: usize| evaluation.argument(body, non_null, value, n);
        if (0..inst.args.len()).any(|n| arg(n) == Fact::Never) || inst.op.dereferences() && arg(0) == Fact::NULL {
            continue;
        }
        let initialised =
            facts.initialises(inst.op).filter(|class| values.is_initialised.get(class.index()) == Some(&false));
        events.extend(initialised.map(Event::Initialise));
        match inst.op {
            Op::New(class) if !values.has_instances[class.index()] => events.push(Event::Instantiate(class)),
            Op::Get(field) | Op::GetStatic(field) => reads.push(field.def.0),
            Op::Put(field) | Op::PutStatic(field) => {
                let stored = stored(facts, body, field.def, inst.args[inst.args.len() - 1], arg(inst.args.len() - 1));
                join(events, field.def.0, stored);
            }
            Op::Return if !inst.args.is_empty() => join(events, values.starts[body.method.index()], arg(0)),
            Op::Invoke(call, method) => {
                let receiver = if inst.args.is_empty() { Object::None } else { arg(0).referent() };
                let node = match facts.callees(body.method, call, method, receiver) {
                    Callees::One(target) if program[target].has_body() || program[target].origin.is_written() => {
                        target.index()
                    }
                    Callees::Several(site) => values.method_count + site.index(),
                    // Whatever else could run is called from outside too.
                    _ => continue,
                };
                for (n, cell) in values.arguments(node).enumerate() {
                    join(events, cell, if n == 0 && inst.op.dereferences() { arg(0).without_null() } else { arg(n) });
                }
                events.extend((!values.is_called[node]).then_some(Event::Call(node)));
                reads.extend((inst.kind != Kind::Void).then_some(values.starts[node]));
            }
            _ => {}
        }
    }
    findings
}

/// What a field holds after a store of `value`.
fn stored(facts: Facts, body: &Body, field: FieldId, value: Value, fact: Fact) -> Fact {
    let program = facts.program;
    match (Element::of(program, program[field].ty), body[value].op) {
        (_, Op::New(class)) if facts.knowledge.fields.is_singleton(field) => Fact::object(Object::Static(field, class)),
        (Some(Element::Ref), _) | (None, _) => fact,
        (Some(element), _) if fact.is_within(Fact::any_element(program, element)) => fact,
        // The store keeps the low byte.
        (Some(Element::Boolean), _) => Fact::Range(0, 0xff),
        (Some(element), _) => Fact::any_element(program, element),
    }
}

struct Solver<'a> {
    facts: Facts<'a>,
    bodies: &'a Bodies,
    values: Values,
    updates: Vec<u8>,
    readers: Vec<SmallVec<MethodId, 2>>,
    /// For each method, the live sites that it is a live target of.
    callers: Vec<SmallVec<SiteId, 2>>,
    /// For each type with no instances yet, the sites that would then call its methods.
    waiting: Vec<Vec<(SiteId, MethodId)>>,
    due: Vec<MethodId>,
    is_due: Vec<bool>,
    pending: Vec<Event>,
}

impl<'a> Solver<'a> {
    fn new(facts: Facts<'a>, bodies: &'a Bodies) -> Self {
        let (program, sites) = (facts.program, &facts.knowledge.targets.sites);
        let arity = |method: MethodId| {
            usize::from(!program[method].access.is_static()) + program.proto_of(method).parameters.len()
        };
        let is_present = |method: MethodId| bodies.get(method).is_some();
        let methods = (0..program.methods.len())
            .map(MethodId::new)
            .map(|method| if is_present(method) { arity(method) } else { 0 });
        let mut starts = vec![program.fields.len() as Cell];
        for arity in methods.chain(sites.iter().map(|site| arity(site.method.def))) {
            starts.push(starts[starts.len() - 1] + 1 + arity as Cell);
        }
        let (cells, types) = (starts[starts.len() - 1] as usize, program.names.type_count());
        let values = Values {
            cells: vec![Fact::Never; cells],
            field_count: program.fields.len(),
            method_count: program.methods.len(),
            is_called: vec![false; starts.len() - 1],
            starts,
            has_instances: vec![false; types],
            is_initialised: vec![false; types],
        };
        Self {
            facts,
            bodies,
            values,
            updates: vec![0; cells],
            readers: vec![SmallVec::new(); cells],
            callers: vec![SmallVec::new(); program.methods.len()],
            waiting: vec![Vec::new(); types],
            due: Vec::new(),
            is_due: vec![false; program.methods.len()],
            pending: Vec::new(),
        }
    }

    fn add_roots(&mut self) {
        let Facts { program, pins, knowledge, .. } = self.facts;
        for class in program.classes() {
            for &field in &class.fields {
                self.values.cells[field.index()] = initial(self.facts, field);
            }
            // Whatever lets outside code at the class lets it start the initialiser.
            let is_visible = !pins.class(class.ty).difference(Pin::NAME).is_empty()
                || class.fields.iter().any(|&field| pins.field(field).intersects(Pin::LIVE | Pin::READ | Pin::WRITTEN))
                || class
                    .methods
                    .iter()
                    .any(|&method| is_entry(self.facts, method) && !program[method].access.is_virtual());
            self.pending.extend(is_visible.then_some(Event::Initialise(class.ty)));
            self.pending.extend(knowledge.targets.is_made_outside(class.ty).then_some(Event::Instantiate(class.ty)));
            for &method in class.methods.iter().filter(|&&method| program[method].access.is_static()) {
                self.call_from_outside(method);
            }
        }
        self.apply(Vec::new());
    }

    fn call_from_outside(&mut self, method: MethodId) {
        if is_entry(self.facts, method) && self.bodies.get(method).is_some() {
            for (n, cell) in (0..).zip(self.values.arguments(method.index())) {
                self.pending.push(Event::Join(cell, self.facts.parameter(method, n)));
            }
            self.pending.push(Event::Call(method.index()));
        }
    }

    fn schedule(&mut self, method: MethodId) {
        if self.values.is_called[method.index()] && self.bodies.get(method).is_some() && !self.is_due[method.index()] {
            self.is_due[method.index()] = true;
            self.due.push(method);
        }
    }

    fn apply(&mut self, mut events: Vec<Event>) {
        let program: &Program = self.facts.program;
        self.pending.append(&mut events);
        while let Some(event) = self.pending.pop() {
            let is_first = |flags: &mut [bool], index: usize| !std::mem::replace(&mut flags[index], true);
            match event {
                Event::Join(cell, fact) => self.join(cell, fact),
                Event::Call(node) if is_first(&mut self.values.is_called, node) => self.start(node),
                Event::Instantiate(ty) if is_first(&mut self.values.has_instances, ty.index()) => {
                    let Some(class) = program.class(ty) else { continue };
                    self.pending.extend(class.supertypes().map(Event::Instantiate).chain([Event::Initialise(ty)]));
                    class.methods.iter().for_each(|&method| self.call_from_outside(method));
                    std::mem::take(&mut self.waiting[ty.index()])
                        .into_iter()
                        .for_each(|(site, target)| self.connect(site, target));
                }
                Event::Initialise(ty) if is_first(&mut self.values.is_initialised, ty.index()) => {
                    self.pending.extend(
                        program.class(ty).into_iter().flat_map(|class| class.supertypes()).map(Event::Initialise),
                    );
                    self.pending.extend(program.class_initializer(ty).map(|method| Event::Call(method.index())));
                }
                _ => {}
            }
        }
    }

    fn start(&mut self, node: Node) {
        let (facts, program) = (self.facts, self.facts.program);
        let Some(site) = node.checked_sub(self.values.method_count).map(SiteId::new) else {
            let method = MethodId::new(node);
            if self.bodies.get(method).is_none() || facts.pins.method(method).contains(Pin::OPAQUE) {
                self.pending.push(Event::Join(self.values.starts[node], facts.result(method)));
            }
            return self.schedule(method);
        };
        let entry = &facts.knowledge.targets.sites[site.index()];
        if entry.is_open {
            self.pending.push(Event::Join(
                self.values.starts[node],
                facts.declared(program.proto_of(entry.method.def).returns),
            ));
        }
        for &target in &entry.targets {
            let owner = program[target].owner.index();
            if self.values.has_instances[owner] {
                self.connect(site, target)
            } else {
                self.waiting[owner].push((site, target))
            }
        }
    }

    fn connect(&mut self, site: SiteId, target: MethodId) {
        let node = self.values.method_count + site.index();
        self.callers[target.index()].push(site);
        self.values.arguments(node).for_each(|cell| self.forward(node, cell, target));
        let result = self.values.cells[self.values.starts[target.index()] as usize];
        self.pending.extend([Event::Join(self.values.starts[node], result), Event::Call(target.index())]);
    }

    /// Passes one of a site's arguments on to a target.
    fn forward(&mut self, node: Node, cell: Cell, target: MethodId) {
        let (n, mut fact) = (cell - self.values.starts[node] - 1, self.values.cells[cell as usize]);
        if n == 0 {
            fact = Fact::object(self.facts.cast(fact.referent(), self.facts.program[target].owner));
        }
        self.pending.extend(self.values.arguments(target.index()).nth(n as usize).map(|cell| Event::Join(cell, fact)));
    }

    fn join(&mut self, cell: Cell, fact: Fact) {
        let (program, index) = (self.facts.program, cell as usize);
        let old = self.values.cells[index];
        let new = if self.updates[index] < EXACT_UPDATES { old.join(program, fact) } else { old.widen(program, fact) };
        if new == old {
            return;
        }
        (self.values.cells[index], self.updates[index]) = (new, self.updates[index].saturating_add(1));
        (0..self.readers[index].len()).for_each(|n| self.schedule(self.readers[index][n]));
        let Some(node) = self.values.starts.partition_point(|&start| start <= cell).checked_sub(1) else { return };
        match (node.checked_sub(self.values.method_count), cell == self.values.starts[node]) {
            (None, false) => self.schedule(MethodId::new(node)),
            (None, true) => {
                let results =
                    self.callers[node].iter().map(|site| self.values.starts[self.values.method_count + site.index()]);
                self.pending.extend(results.map(|cell| Event::Join(cell, new)));
            }
            (Some(site), false) if self.values.is_called[node] => {
                for &target in &self.facts.knowledge.targets.sites[site].targets {
                    if self.values.has_instances[program[target].owner.index()] {
                        self.forward(node, cell, target);
                    }
                }
            }
            _ => {}
        }
    }
}

fn is_entry(facts: Facts, method: MethodId) -> bool {
    facts.pins.method(method).intersects(Pin::CALLED | Pin::LIVE)
}

/// What a field may hold that no visible store puts there.
fn initial(facts: Facts, field: FieldId) -> Fact {
    let (program, def) = (facts.program, &facts.program[field]);
    if facts.pins.field(field).intersects(Pin::WRITTEN | Pin::OPAQUE) {
        return facts.declared(def.ty);
    }
    let zero = Fact::constant(Kind::of(program, def.ty), 0);
    let given = match &def.value {
        _ if facts.knowledge.fields.is_written_first(field) => return Fact::Never,
        None => return zero,
        Some(Encoded::Item(Item::String(string))) => Fact::object(Object::String(*string)),
        Some(value) => {
            value.bits().map_or(facts.declared(def.ty), |bits| Fact::constant(Kind::of(program, def.ty), bits))
        }
    };
    // ART gives a class its static values only once its supertypes' initialisers have run.
    if facts.starts_unseen(def.owner) { given } else { given.join(program, zero) }
}
