//! Follows each new object through the calls that get it, to tell which are worth a trial before any body is copied.

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::super::callee::{Callee, Rules};
use super::heat::block_weights;
use crate::analysis::facts::Facts;
use crate::analysis::library::boxed_type;
use crate::analysis::targets::Callees;
use crate::analysis::values::Object;
use crate::ir::{BlockId, Bodies, Body, Cond, Kind, Op, Users, Value};
use crate::passes::method::sink_allocations::MAX_LENGTH;
use crate::program::{MethodId, Origin, TypeId};

/// The largest callee that is tried, in instructions.
const MAX_CALLEE: usize = 250;
/// How many calls deep an object is followed, and by how many names in one body.
pub const MAX_DEPTH: usize = 4;
const MAX_NAMES: usize = 8;
/// The code units that go with a call, and with an allocation.
const CALL_UNITS: f32 = 5.0;
const OBJECT_UNITS: f32 = 6.0;
/// An object that still escapes in more than this share of runs is left alone.
const MAX_ESCAPES: f32 = 0.76;

/// The class of what the instruction makes, if that could live in registers.
pub fn made_by(facts: Facts, body: &Body, value: Value) -> Option<TypeId> {
    let (program, inst) = (facts.program, &body[value]);
    match inst.op {
        Op::New(class) => program
            .app_class(class)
            .map(|_| class)
            .filter(|&class| !facts.has_finalizer(class) && !program.is_subtype(class, program.known.throwable)),
        Op::NewArray(ty) => body.as_const(inst.args[0]).filter(|&length| length <= MAX_LENGTH).map(|_| ty),
        Op::FilledArray(ty) => Some(ty),
        // `Boolean.valueOf` allocates nothing.
        Op::Invoke(_, method) => boxed_type(facts, inst.op)
            .filter(|&ty| ty != program.known.boolean)
            .map(|_| program.proto_of(method.def).returns),
        _ => None,
    }
}

/// What following objects needs to know of a body.
pub struct View {
    users: Users,
    homes: Vec<BlockId>,
    weights: Vec<f32>,
}

impl View {
    pub fn new(body: &Body) -> Self {
        Self { users: Users::new(body), homes: body.homes(), weights: block_weights(body) }
    }

    pub fn weight(&self, value: Value) -> f32 {
        self.weights[self.homes[value.index()].index()]
    }
}

/// A call that must be inlined.
#[derive(Clone, Copy)]
pub struct Needed {
    pub call: Value,
    pub target: MethodId,
    /// The code units that it adds, with the calls within it.
    units: f32,
}

/// What becomes of an object in one body.
#[derive(Clone, Default)]
struct Fate {
    calls: SmallVec<Needed, 4>,
    /// How often it escapes even so, in one run of the body.
    escapes: f32,
    /// Some path needs the real object, however seldom it runs.
    is_ever_real: bool,
    /// A constructor that does more than store must be inlined, and cannot build the object later.
    opens_constructor: bool,
    is_returned: bool,
}

impl Fate {
    fn units(&self) -> f32 {
        self.calls.iter().map(|call| call.units).sum()
    }

    /// Whether inlining spares enough of the objects that are made this often.
    fn spares(&self, weight: f32) -> bool {
        self.escapes < weight * MAX_ESCAPES && !(self.opens_constructor && self.is_ever_real)
    }
}

/// The new object that a method returns.
#[derive(Clone, Copy)]
struct Product {
    class: TypeId,
    /// How often one run makes it and does not let it escape.
    weight: f32,
    units: f32,
    opens_constructor: bool,
}

impl Product {
    fn new(class: TypeId) -> Self {
        Self { class, weight: 1.0, units: 0.0, opens_constructor: false }
    }
}

/// What becomes of an argument, and the code units that inlining its callee adds.
#[derive(Clone)]
struct Passage {
    fate: Fate,
    units: f32,
}

enum Usage {
    Harmless,
    Alias,
    Returned,
    Passed(MethodId, Passage),
    Escape,
}

/// An object that inlining could free.
#[derive(Clone)]
pub struct Prospect {
    pub calls: SmallVec<Needed, 4>,
    /// Its share of what the calls add.
    pub units: f32,
    /// How many allocations it would save in one run of the body.
    pub saved: f32,
    pub opens_constructor: bool,
}

/// The fates of arguments, by method, position and class.
type Memo = FxHashMap<(MethodId, usize, TypeId), Option<Passage>>;

type Studied = Box<(Callee, View)>;

pub struct Forecast<'a> {
    facts: Facts<'a>,
    bodies: &'a Bodies,
    rules: &'a Rules,
    /// By method, made when first needed.
    callees: Vec<OnceLock<Option<Studied>>>,
    products: Vec<Option<Product>>,
}

impl<'a> Forecast<'a> {
    pub fn new(facts: Facts<'a>, bodies: &'a Bodies, rules: &'a Rules) -> Self {
        let count = facts.program.methods.len();
        let callees = std::iter::repeat_with(OnceLock::new).take(count).collect();
        let mut this = Self { facts, bodies, rules, callees, products: vec![None; count] };
        let returns_reference =
            |body: &&Body| Kind::of(facts.program, facts.program.proto_of(body.method).returns) == Kind::Ref;
        let makers: Vec<&Body> = bodies.iter().filter(returns_reference).collect();
        for _ in 1..MAX_DEPTH {
            let open = makers.par_iter().filter(|body| this.products[body.method.index()].is_none());
            let found: Vec<_> = open.filter_map(|body| Some((body.method, this.product(body)?))).collect();
            found.into_iter().for_each(|(method, product)| this.products[method.index()] = Some(product));
        }
        this
    }

    /// A method that can be inlined somewhere.
    pub fn callee(&self, method: MethodId) -> Option<(&'a Body, &Callee, &View)> {
        let body = self
            .bodies
            .get(method)
            .filter(|body| body.insts.len() <= MAX_CALLEE && self.facts.is_transparent(method))?;
        let describe = || Callee::new(self.facts, self.rules, body).map(|callee| Box::new((callee, View::new(body))));
        self.callees[method.index()].get_or_init(describe).as_deref().map(|(callee, view)| (body, callee, view))
    }

    fn product(&self, body: &Body) -> Option<Product> {
        let returns = body.blocks.iter().map(|block| &body[block.terminator()]).filter(|inst| inst.op == Op::Return);
        let results = returns.map(|inst| body.uncast(inst.args[0]));
        let mut merged =
            results.flat_map(
                |result| if body[result].op == Op::Phi { body[result].args.clone() } else { [result][..].into() },
            );
        merged.find_map(|result| {
            let (made, _) = self.source(body, result)?;
            let (_, callee, view) = self.callee(body.method)?;
            let fate = self.follow(&mut Memo::default(), body, view, result, made, 1);
            let weight = view.weight(result) * made.weight;
            (fate.is_returned && fate.spares(weight)).then(|| Product {
                class: made.class,
                weight: weight - fate.escapes,
                units: made.units + fate.units() + callee.units as f32 - CALL_UNITS,
                opens_constructor: fate.opens_constructor,
            })
        })
    }

    /// What the instruction makes, and the method that makes it if the body does not.
    fn source(&self, body: &Body, value: Value) -> Option<(Product, Option<MethodId>)> {
        (body[value].kind == Kind::Ref).then_some(())?;
        if let Some(class) = made_by(self.facts, body, value) {
            return Some((Product::new(class), None));
        }
        let Callees::One(target) = self.facts.callees_in(body, value) else { return None };
        Some((self.products[target.index()]?, Some(target)))
    }

    pub fn prospects(&self, body: &Body) -> Vec<Prospect> {
        let (view, mut memo) = (std::cell::LazyCell::new(|| View::new(body)), Memo::default());
        let prospect = |(value, _)| {
            let (made, maker) = self.source(body, value)?;
            let mut fate = self.follow(&mut memo, body, &view, value, made, 0);
            fate.calls.extend(maker.map(|target| Needed { call: value, target, units: made.units }));
            let (weight, opens_constructor) = (view.weight(value), fate.opens_constructor);
            let saved = (weight - fate.escapes) * made.weight;
            (!fate.calls.is_empty() && fate.spares(weight)).then_some(Prospect {
                calls: fate.calls,
                units: 0.0,
                saved,
                opens_constructor,
            })
        };
        let mut prospects: Vec<Prospect> = body.iter().filter_map(prospect).collect();
        let mut sharers = FxHashMap::<Value, f32>::default();
        prospects.iter().flat_map(|each| &each.calls).for_each(|each| *sharers.entry(each.call).or_default() += 1.0);
        for prospect in &mut prospects {
            prospect.units =
                prospect.calls.iter().map(|each| each.units / sharers[&each.call]).sum::<f32>() - OBJECT_UNITS;
        }
        prospects
    }

    fn follow(&self, memo: &mut Memo, body: &Body, view: &View, object: Value, made: Product, depth: usize) -> Fate {
        let mut fate = Fate { opens_constructor: made.opens_constructor, ..Fate::default() };
        let (mut names, mut next) = (SmallVec::<Value, MAX_NAMES>::from(&[object]), 0);
        let (mut calls, mut escapes) = (Vec::new(), SmallVec::<BlockId, 4>::new());
        while let Some(&name) = names.get(next) {
            next += 1;
            let others = self.blocks_of_others(body, view, name, made.class);
            for &user in view.users.of(name).iter().filter(|user| !others.contains(&view.homes[user.index()])) {
                let (mut is_alias, home) = (false, view.homes[user.index()]);
                match self.usage(memo, body, name, user, made.class, depth) {
                    Usage::Harmless => {}
                    Usage::Alias => is_alias = true,
                    Usage::Returned => fate.is_returned = true,
                    Usage::Passed(target, inner) => {
                        is_alias = inner.fate.is_returned;
                        calls.push((Needed { call: user, target, units: inner.units }, inner.fate));
                    }
                    Usage::Escape if escapes.contains(&home) => {}
                    Usage::Escape => {
                        escapes.push(home);
                        (fate.escapes, fate.is_ever_real) = (fate.escapes + view.weight(user), true);
                        if fate.escapes > view.weight(object) || escapes.len() > MAX_NAMES {
                            return Fate { escapes: f32::INFINITY, ..Fate::default() };
                        }
                    }
                }
                names.extend((is_alias && names.len() < MAX_NAMES && !names.contains(&user)).then_some(user));
            }
        }
        for (needed, inner) in calls {
            // Where the object escapes anyway, or that hardly ever runs, a call can get the real one.
            let is_spared = view.weight(needed.call) > 0.0 && !escapes.contains(&view.homes[needed.call.index()]);
            fate.calls.extend(is_spared.then_some(needed));
            fate.escapes += if is_spared { inner.escapes * view.weight(needed.call) } else { 0.0 };
            fate.is_ever_real |= inner.is_ever_real || !is_spared;
            fate.opens_constructor |= inner.opens_constructor || self.facts.program.is_constructor(needed.target);
        }
        fate
    }

    /// The blocks that follow a type test of `name` which the class fails. There it stands for some other object.
    fn blocks_of_others(&self, body: &Body, view: &View, name: Value, class: TypeId) -> SmallVec<BlockId, 2> {
        let is_never = |ty| self.facts.is_instance(Object::Exact(class), ty) == Some(false);
        let fails = |&&test: &&Value| matches!(body[test].op, Op::InstanceOf(ty) if is_never(ty));
        let branches = view.users.of(name).iter().filter(fails).flat_map(|&test| view.users.of(test));
        let when_true = |&branch: &Value| match body[branch].op {
            Op::If(cond) => Some(body[view.homes[branch.index()]].succs[usize::from(cond == Cond::Eq)]),
            _ => None,
        };
        branches.filter_map(when_true).filter(|&block| body[block].preds.len() == 1).collect()
    }

    fn usage(&self, memo: &mut Memo, body: &Body, name: Value, user: Value, class: TypeId, depth: usize) -> Usage {
        let (facts, program, inst) = (self.facts, self.facts.program, &body[user]);
        let is_subject = inst.args[0] == name && !inst.args[1..].contains(&name);
        let (kind, method) = match inst.op {
            Op::Cast(ty) if facts.is_instance(Object::Exact(class), ty) == Some(false) => return Usage::Harmless,
            Op::Cast(_) | Op::Phi => return Usage::Alias,
            Op::If(_) | Op::InstanceOf(_) | Op::NullCheck | Op::ArrayLength | Op::MonitorEnter | Op::MonitorExit => {
                return Usage::Harmless;
            }
            Op::Get(_) | Op::Put(_) if is_subject => return Usage::Harmless,
            Op::ArrayGet(_) | Op::ArrayPut(_) if is_subject && body.as_const(inst.args[1]).is_some() => {
                return Usage::Harmless;
            }
            Op::Return if depth > 0 => return Usage::Returned,
            Op::Invoke(kind, method) if is_subject && facts.is_null_check(kind, method) => return Usage::Alias,
            Op::Invoke(kind, method) => (kind, method),
            _ => return Usage::Escape,
        };
        let callees = match is_subject && inst.op.dereferences() {
            true => facts.callees(body.method, kind, method, Object::Exact(class)),
            false => facts.callees_in(body, user),
        };
        let Callees::One(target) = callees else { return Usage::Escape };
        let is_plain = facts.knowledge.constructors.get(target).is_some_and(|summary| summary.is_plain);
        match program[target].origin {
            // A box's own methods are rewritten.
            Origin::Library if program[target].owner == class => Usage::Harmless,
            Origin::Library if program[target].owner == program.known.object && program.is_constructor(target) => {
                Usage::Harmless
            }
            _ if is_plain && is_subject => Usage::Harmless,
            _ if is_plain => Usage::Escape,
            _ => {
                let position = inst.args.iter().position(|&arg| arg == name).unwrap_or_default();
                self.pass(memo, target, position, class, depth + 1)
                    .map_or(Usage::Escape, |inner| Usage::Passed(target, inner))
            }
        }
    }

    /// What becomes of an argument, unless the callee mostly lets it escape.
    fn pass(&self, memo: &mut Memo, method: MethodId, position: usize, class: TypeId, depth: usize) -> Option<Passage> {
        if let Some(known) = memo.get(&(method, position, class)) {
            return known.clone();
        }
        let (body, callee, view) = self.callee(method).filter(|_| depth <= MAX_DEPTH)?;
        let follow = |param| self.follow(memo, body, view, param, Product::new(class), depth);
        let fate = Some(body.param(position as u32).map(follow).unwrap_or_default()).filter(|fate| fate.spares(1.0));
        let passage = fate.map(|fate| Passage { units: fate.units() + callee.units as f32 - CALL_UNITS, fate });
        memo.insert((method, position, class), passage.clone());
        passage
    }
}
