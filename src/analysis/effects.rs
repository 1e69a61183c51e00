//! What running a method, or initialising a class, can do that other code could notice.
//!
//! Each body is summed up by itself, in parallel. One walk of the call graph then adds what callees do. A call that
//! closes a cycle can do anything, so a method that is free of effects is also sure to end.

use rayon::prelude::*;

use super::facts::Facts;
use super::library::Trait;
use super::non_null::NonNull;
use super::pins::Pin;
use super::shapes::{self, Shape};
use super::targets::Callees;
use crate::ir::{BinaryOp, BlockId, Bodies, Body, Call, Element, Op, Value};
use crate::program::{Access, FieldId, MethodId, Origin, Program, TypeId};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effect: u8 {
        /// It may throw, or never end.
        const THROWS = 1;
        /// It changes something that existed before, other than its receiver's fields.
        const WRITES = 1 << 1;
        const WRITES_RECEIVER = 1 << 2;
        /// Other code may get hold of its receiver.
        const LEAKS_RECEIVER = 1 << 3;
        /// Its result may depend on when it runs.
        const READS = 1 << 4;
        const READS_RECEIVER = 1 << 5;
        /// On its way to throwing, it may write places that it otherwise does not.
        const WRITES_WHEN_THROWING = 1 << 6;
    }
}

/// Fields and array elements, several to a bit.
pub type Places = u128;

/// Every field that the platform declares, since any of its methods may set one.
const LIBRARY_FIELDS: Places = 1 << Element::ALL.len();
/// The size of every `ArrayList`.
pub const LIST_SIZES: Places = LIBRARY_FIELDS << 1;
const FIRST_FIELD_BIT: usize = Element::ALL.len() + 2;

pub fn field_place(program: &Program, field: FieldId) -> Places {
    match program[field].origin {
        Origin::App => 1 << (FIRST_FIELD_BIT + field.index() % (Places::BITS as usize - FIRST_FIELD_BIT)),
        _ => LIBRARY_FIELDS,
    }
}

pub fn element_place(element: Element) -> Places {
    1 << element as u32
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub flags: Effect,
    /// Synchronising counts as reading and writing everything.
    pub reads: Places,
    /// In a run that completes.
    pub writes: Places,
}

impl Effects {
    pub const NONE: Self = Self::only(Effect::empty());
    pub const ANY: Self = Self { flags: Effect::all(), reads: Places::MAX, writes: Places::MAX };
    /// Anything, by code that has no hold on the receiver.
    const ANY_ELSEWHERE: Self =
        Self { flags: Effect::all().difference(Effect::LEAKS_RECEIVER.union(Effect::READS_RECEIVER)), ..Self::ANY };

    const fn only(flags: Effect) -> Self {
        Self { flags, reads: 0, writes: 0 }
    }

    pub fn add(&mut self, other: Self) {
        *self = Self {
            flags: self.flags | other.flags,
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
        };
    }

    /// Whether nothing is lost if it does not run.
    pub fn is_removable(self) -> bool {
        !self.flags.intersects(Effect::THROWS | Effect::WRITES | Effect::WRITES_RECEIVER)
    }

    /// The places that it writes in a run that completes, or else throws.
    pub fn written(self, completed: bool) -> Places {
        if !completed && self.flags.contains(Effect::WRITES_WHEN_THROWING) { Places::MAX } else { self.writes }
    }

    /// As they count for a method in which they have this sequel.
    fn before(mut self, sequel: Sequel) -> Self {
        match sequel {
            Sequel::Returns => {}
            Sequel::ReturnsFromHandler => self.writes = self.written(false),
            Sequel::Throws if std::mem::take(&mut self.writes) != 0 => self.flags |= Effect::WRITES_WHEN_THROWING,
            Sequel::Throws => {}
        }
        self
    }

    /// As a caller sees them, given what it passes for the receiver.
    fn through(mut self, receiver: Holder) -> Self {
        if receiver == Holder::Other && self.flags.contains(Effect::WRITES_RECEIVER) {
            self.flags |= Effect::WRITES;
        }
        if receiver != Holder::This {
            self.flags -= Effect::WRITES_RECEIVER | Effect::LEAKS_RECEIVER | Effect::READS_RECEIVER;
        }
        self
    }
}

/// Whose object an instruction works on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    This,
    /// The method made it. To let others see it is an effect of its own.
    Fresh,
    Other,
}

/// Methods, then virtual call sites, then the initialisation of each type.
type Node = u32;

/// How a method may go on after one of its instructions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sequel {
    Returns,
    /// It may return even if the instruction throws.
    ReturnsFromHandler,
    Throws,
}

/// What a node does itself, and the nodes that it runs.
type Parts = (Effects, Vec<(Node, Holder, Sequel)>);

#[derive(Default)]
pub struct Summaries {
    effects: Vec<Effects>,
    shapes: Vec<Shape>,
    first_site: usize,
    first_type: usize,
}

impl Summaries {
    /// `facts` knows targets, the library and the use of fields.
    pub fn new(facts: Facts, bodies: &Bodies) -> Self {
        let (program, sites) = (facts.program, &facts.knowledge.targets.sites);
        let (first_site, first_type) = (program.methods.len(), program.methods.len() + sites.len());
        let mut this = Self { effects: Vec::new(), shapes: shapes::find(facts, bodies), first_site, first_type };
        let body_of = |index: usize| bodies.get(MethodId::new(index)).filter(|body| facts.is_transparent(body.method));

        let local = |node: usize| match (node.checked_sub(first_site), node.checked_sub(first_type)) {
            (_, Some(ty)) => this.initialisation_parts(facts, TypeId::new(ty)),
            (Some(site), _) if sites[site].is_open => (Effects::ANY, Vec::new()),
            (Some(site), _) => (
                Effects::NONE,
                sites[site].targets.iter().map(|target| (target.0, Holder::This, Sequel::Returns)).collect(),
            ),
            _ => body_of(node).map_or_else(
                || (of_library(facts, MethodId::new(node)), Vec::new()),
                |body| this.body_parts(facts, body),
            ),
        };
        let (mut effects, calls): (Vec<Effects>, Vec<_>) =
            (0..first_type + program.names.type_count()).into_par_iter().map(local).unzip();

        let (mut is_entered, mut is_done) = (vec![false; effects.len()], vec![false; effects.len()]);
        let mut stack = Vec::new();
        for root in 0..effects.len() {
            stack.extend((!std::mem::replace(&mut is_entered[root], true)).then_some((root, 0)));
            while let Some(&mut (node, ref mut next)) = stack.last_mut() {
                let Some(&(callee, receiver, sequel)) = calls[node].get(*next) else {
                    // An initialiser that nothing can notice may as well run later, or never.
                    if node >= first_type {
                        effects[node] =
                            if effects[node].flags.is_empty() { Effects::NONE } else { Effects::ANY_ELSEWHERE };
                    }
                    is_done[node] = true;
                    stack.pop();
                    continue;
                };
                let callee = callee as usize;
                if std::mem::replace(&mut is_entered[callee], true) {
                    *next += 1;
                    let added = if is_done[callee] { effects[callee] } else { Effects::ANY };
                    effects[node].add(added.through(receiver).before(sequel));
                } else {
                    stack.push((callee, 0));
                }
            }
        }
        this.effects = effects;
        this
    }

    pub fn shape(&self, method: MethodId) -> Shape {
        self.shapes.get(method.index()).copied().unwrap_or_default()
    }

    pub fn of_callees(&self, callees: Callees) -> Effects {
        self.node(callees).map_or(Effects::ANY, |node| self.effects[node as usize])
    }

    /// Whether anything could notice when the class is initialised.
    pub fn initialisation_shows(&self, class: TypeId) -> bool {
        self.effects.get(self.first_type + class.index()).is_none_or(|&effects| effects != Effects::NONE)
    }

    fn node(&self, callees: Callees) -> Option<Node> {
        match callees {
            Callees::One(method) => (method.index() < self.first_site).then_some(method.0),
            Callees::Several(site) => Some((self.first_site + site.index()) as Node),
            Callees::Unknown => None,
        }
    }

    fn initialisation_parts(&self, facts: Facts, ty: TypeId) -> Parts {
        let program = facts.program;
        let class = match program.class(ty).filter(|_| program.always_loads(ty)) {
            Some(class) if class.origin == Origin::App => class,
            // The platform's initialisers are its own affair.
            Some(class) if class.origin == Origin::Library && class.source.is_none() => {
                return (Effects::NONE, Vec::new());
            }
            _ => return (Effects::ANY, Vec::new()),
        };
        let has_default = |ty: &&TypeId| {
            program[**ty]
                .methods
                .iter()
                .any(|&method| program[method].access.is_virtual() && !program[method].access.is_abstract())
        };
        let interfaces = program.all_interfaces(ty).iter().filter(|_| !class.access.is_interface()).filter(has_default);
        let first = class.superclass.iter().chain(interfaces).map(|ty| (self.first_type + ty.index()) as Node);
        (
            Effects::NONE,
            first
                .chain(program.class_initializer(ty).map(|method| method.0))
                .map(|node| (node, Holder::Other, Sequel::Returns))
                .collect(),
        )
    }

    /// For each block, whether some path leads from it to a return.
    fn returning_blocks(&self, facts: Facts, body: &Body) -> Vec<bool> {
        let stops = |&value: &Value| match body[value].op {
            Op::Invoke(Call::Static, method) => {
                self.shape(method.def) == Shape::NeverReturns && !facts.assumptions.methods.contains_key(&method.def)
            }
            _ => false,
        };
        let mut returns = vec![false; body.blocks.len()];
        let mut pending: Vec<BlockId> =
            body.block_ids().filter(|&block| body[body[block].terminator()].op == Op::Return).collect();
        while let Some(block) = pending.pop() {
            if !returns[block.index()] && (body[block].guard.is_some() || !body[block].insts.iter().any(stops)) {
                returns[block.index()] = true;
                pending.extend(&body[block].preds);
            }
        }
        returns
    }

    fn body_parts(&self, facts: Facts, body: &Body) -> Parts {
        let (program, owner) = (facts.program, facts.program[body.method].owner);
        let non_null = NonNull::new(facts, body);
        let is_initialiser = program[body.method].name == program.known.clinit;
        let holder = |mut value: Value| loop {
            value = body.uncast(value);
            match body[value].op {
                Op::Param(0) if !program[body.method].access.is_static() => return Holder::This,
                Op::New(_) | Op::NewArray(_) | Op::FilledArray(_) => return Holder::Fresh,
                Op::Invoke(_, method) if facts.traits(method.def).contains(Trait::RETURNS_RECEIVER) => {
                    value = body[value].args[0]
                }
                _ => return Holder::Other,
            }
        };
        let has_loop = body.block_ids().any(|block| body.is_loop_header(block));
        let (mut effects, mut calls) =
            (Effects::only(if has_loop { Effect::THROWS } else { Effect::empty() }), Vec::new());
        let returns = self.returning_blocks(facts, body);
        for (block, &value) in
            body.block_ids().flat_map(|block| body[block].insts.iter().map(move |value| (block, value)))
        {
            let inst = &body[value];
            let sequel = match returns[block.index()] {
                true if body[block].guards(value) => Sequel::ReturnsFromHandler,
                true => Sequel::Returns,
                false => Sequel::Throws,
            };
            let mut own = own_effects(facts, body, value, non_null.argument(value, 0));
            let receiver =
                inst.args.first().filter(|_| inst.op.dereferences()).map_or(Holder::Other, |&object| holder(object));
            match inst.op {
                Op::Put(_) | Op::ArrayPut(_) | Op::FillArray(_) if receiver == Holder::Fresh && own.reads == 0 => {
                    own = Effects::only(own.flags & Effect::THROWS);
                }
                Op::Get(_) => own.flags |= Effect::READS_RECEIVER,
                Op::PutStatic(field) if is_initialiser && program[field.def].owner == owner => own = Effects::NONE,
                Op::Invoke(_, method) => {
                    let is_passed = facts.traits(method.def).contains(Trait::NULL_CHECK)
                        || self.shape(method.def) == Shape::NullCheck;
                    match facts.callees_in(body, value) {
                        Callees::One(_) if is_passed && non_null.argument(value, 0) => {}
                        Callees::One(target)
                            if receiver == Holder::Fresh && facts.traits(target).contains(Trait::CLOSED) =>
                        {
                            own.add(Effects::only(of_library(facts, target).flags - Effect::READS))
                        }
                        callees if facts.is_pure_on_text(body, value, callees) => {}
                        callees => match self.node(callees) {
                            Some(node) => calls.push((node, receiver, sequel)),
                            None => own.add(Effects::ANY),
                        },
                    }
                }
                _ => {}
            }
            effects.add(own.through(receiver).before(sequel));
            calls.extend(
                facts
                    .may_initialise(owner, inst.op)
                    .map(|class| ((self.first_type + class.index()) as Node, Holder::Other, sequel)),
            );
            let lets_go = |(n, &arg): (usize, &Value)| {
                holder(arg) == Holder::This
                    && !(n == 0 && inst.op.dereferences() && inst.op != Op::Throw)
                    && !matches!(inst.op, Op::Cast(_) | Op::InstanceOf(_) | Op::If(_))
            };
            if inst.args.iter().enumerate().any(lets_go) {
                effects.flags |= Effect::LEAKS_RECEIVER;
            }
        }
        calls.sort_unstable();
        calls.dedup();
        (effects, calls)
    }
}

fn of_library(facts: Facts, method: MethodId) -> Effects {
    let traits = facts.traits(method);
    if !traits.contains(Trait::CLOSED) {
        return Effects::ANY;
    }
    let changes = !traits.contains(Trait::PURE) && !traits.contains(Trait::QUERY);
    let mut effects = Effects::NONE;
    effects.flags.set(Effect::THROWS, !traits.contains(Trait::PURE) && !traits.contains(Trait::LOCAL));
    effects.flags.set(Effect::READS, traits.contains(Trait::STATEFUL));
    effects.flags.set(Effect::WRITES_RECEIVER, changes);
    effects.flags.set(Effect::LEAKS_RECEIVER, traits.contains(Trait::WRAPS_RECEIVER));
    effects.writes =
        if changes { LIBRARY_FIELDS } else { 0 } | if traits.contains(Trait::RESIZES) { LIST_SIZES } else { 0 };
    effects
}

/// What an instruction does itself: neither the methods that it calls nor the classes that it initialises.
/// A store counts as one to the receiver, whose object that may be.
pub fn own_effects(facts: Facts, body: &Body, value: Value, has_receiver: bool) -> Effects {
    let (program, inst) = (facts.program, &body[value]);
    let throws_if = |condition: bool| Effects::only(if condition { Effect::THROWS } else { Effect::empty() });
    let fails_to_load = |ty| !program.always_loads(ty);
    let length = |array: Value| match body[body.uncast(array)].op {
        Op::NewArray(_) => body.as_const(body[body.uncast(array)].args[0]),
        Op::FilledArray(_) => Some(body[body.uncast(array)].args.len() as i64),
        _ => None,
    };
    let is_in_bounds = || {
        length(inst.args[0])
            .zip(body.as_const(inst.args[1]))
            .is_some_and(|(length, index)| (0..length).contains(&index))
    };
    let mut effects = match inst.op {
        Op::Binary(BinaryOp::Div | BinaryOp::Rem, num) => {
            throws_if(num.is_integral() && body.as_const(inst.args[1]).is_none_or(|by| by == 0))
        }
        Op::Class(ty) | Op::InstanceOf(ty) | Op::FilledArray(ty) => throws_if(fails_to_load(ty)),
        Op::Cast(_) | Op::Throw | Op::Handle(_) | Op::MethodType(_) => throws_if(true),
        Op::New(class) if facts.has_finalizer(class) => Effects::only(Effect::WRITES | Effect::THROWS),
        Op::New(class) => throws_if(fails_to_load(class)),
        Op::NewArray(ty) => throws_if(fails_to_load(ty) || body.as_const(inst.args[0]).is_none_or(|length| length < 0)),
        Op::ArrayGet(element) => Effects {
            flags: throws_if(!is_in_bounds()).flags | Effect::READS,
            reads: element_place(element),
            writes: 0,
        },
        Op::ArrayPut(element) => {
            let is_safe =
                is_in_bounds() && (element != Element::Ref || facts.always_stores(body, inst.args[0], inst.args[2]));
            Effects {
                flags: throws_if(!is_safe).flags | Effect::WRITES_RECEIVER,
                reads: 0,
                writes: element_place(element),
            }
        }
        Op::FillArray(data) => {
            let fits = length(inst.args[0]).is_some_and(|length| length >= body.array_data(data).count() as i64);
            Effects {
                flags: throws_if(!fits).flags | Effect::WRITES_RECEIVER,
                reads: 0,
                writes: (1 << Element::ALL.len()) - 1,
            }
        }
        Op::Get(field) | Op::Put(field) | Op::GetStatic(field) | Op::PutStatic(field) => {
            let (def, place) = (&program[field.def], field_place(program, field.def));
            // `System.out` and its kin are final, and have setters.
            let is_settled = def.origin == Origin::Library
                && def.access.contains(Access::STATIC | Access::FINAL)
                && program.names.descriptor(def.owner) != b"Ljava/lang/System;"
                || def.origin == Origin::App
                    && facts.knowledge.fields.is_set_once(field.def)
                    && !facts.pins.field(field.def).contains(Pin::WRITTEN);
            match inst.op {
                _ if !facts.field_always_links(field) || def.access.contains(Access::VOLATILE) => {
                    Effects::ANY_ELSEWHERE
                }
                Op::Put(_) => Effects { flags: Effect::WRITES_RECEIVER, reads: 0, writes: place },
                Op::PutStatic(_) => Effects { flags: Effect::WRITES, reads: 0, writes: place },
                _ => {
                    Effects { flags: if is_settled { Effect::empty() } else { Effect::READS }, reads: place, writes: 0 }
                }
            }
        }
        Op::Invoke(_, method) => throws_if(!facts.method_always_links(method)),
        Op::InvokePolymorphic(..) | Op::InvokeCustom(_) => Effects::ANY,
        Op::MonitorEnter | Op::MonitorExit => Effects::ANY_ELSEWHERE,
        _ => Effects::NONE,
    };
    effects.add(throws_if(inst.op.dereferences() && !has_receiver));
    effects
}
