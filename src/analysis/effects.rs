//! What running a method, or initialising a class, can do that other code could notice.
//!
//! Each body is summed up by itself, in parallel. One walk of the call graph then adds what callees do. A call that
//! closes a cycle can do anything, so a method that is free of effects is also sure to end.

use rayon::prelude::*;

use super::facts::Facts;
use super::library::Trait;
use super::non_null::NonNull;
use super::pins::Pin;
use super::targets::Callees;
use super::values::Object;
use crate::ir::{BinaryOp, Bodies, Body, Cond, Element, Op, Value};
use crate::program::{Access, FieldId, MethodId, Origin, TypeId};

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
    }
}

/// Fields and array elements, several to a bit.
pub type Places = u128;

pub fn field_place(field: FieldId) -> Places {
    1 << (Element::ALL.len() + field.index() % (Places::BITS as usize - Element::ALL.len()))
}

pub fn element_place(element: Element) -> Places {
    1 << element as u32
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub flags: Effect,
    /// Synchronising counts as reading and writing everything.
    pub reads: Places,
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

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Other,
    /// No path leads to a return.
    NeverReturns,
    /// It returns at once if its first argument is not null, and otherwise never.
    NullCheck,
    /// It returns one of its arguments.
    Returns(u8),
}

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
        let mut this = Self { effects: Vec::new(), shapes: Vec::new(), first_site, first_type };
        let body_of = |index: usize| bodies.get(MethodId::new(index)).filter(|body| facts.is_transparent(body.method));
        this.shapes = (0..first_site).into_par_iter().map(|index| body_of(index).map_or(Shape::Other, shape)).collect();
        let checks: Vec<usize> = (0..first_site)
            .into_par_iter()
            .filter(|&index| body_of(index).is_some_and(|body| this.is_null_check(body)))
            .collect();
        checks.into_iter().for_each(|index| this.shapes[index] = Shape::NullCheck);

        let local = |node: usize| match (node.checked_sub(first_site), node.checked_sub(first_type)) {
            (_, Some(ty)) => this.initialisation_parts(facts, TypeId::new(ty)),
            (Some(site), _) if sites[site].is_open => (Effects::ANY, Vec::new()),
            (Some(site), _) => {
                (Effects::NONE, sites[site].targets.iter().map(|target| (target.0, Holder::This)).collect())
            }
            _ => body_of(node).map_or_else(
                || (of_library(facts, MethodId::new(node)), Vec::new()),
                |body| this.body_parts(facts, body),
            ),
        };
        let (mut effects, calls): (Vec<Effects>, Vec<Vec<(Node, Holder)>>) =
            (0..first_type + program.names.type_count()).into_par_iter().map(local).unzip();

        let (mut is_entered, mut is_done) = (vec![false; effects.len()], vec![false; effects.len()]);
        let mut stack = Vec::new();
        for root in 0..effects.len() {
            stack.extend((!std::mem::replace(&mut is_entered[root], true)).then_some((root, 0)));
            while let Some(&mut (node, ref mut next)) = stack.last_mut() {
                let Some(&(callee, receiver)) = calls[node].get(*next) else {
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
                    effects[node].add(added.through(receiver));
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

    fn is_null_check(&self, body: &Body) -> bool {
        let (entry, branch) = (&body.blocks[0], &body[body.blocks[0].terminator()]);
        let Op::If(cond @ (Cond::Eq | Cond::Ne)) = branch.op else { return false };
        let [on_null, otherwise] =
            [cond == Cond::Ne, cond == Cond::Eq].map(|second| &body[entry.succs[usize::from(second)]]);
        let stops = |&value: &Value| match body[value].op {
            Op::Invoke(crate::ir::Call::Static, method) => self.shape(method.def) == Shape::NeverReturns,
            op => op == Op::Throw,
        };
        entry.insts.iter().rev().skip(1).all(|&value| matches!(body[value].op, Op::Param(_)))
            && body[branch.args[0]].op == Op::Param(0)
            && body[branch.args[0]].kind == crate::ir::Kind::Ref
            && body.as_const(branch.args[1]).is_some()
            && matches!(otherwise.insts[..], [only] if body[only].op == Op::Return && body[only].args.is_empty())
            && on_null.guard.is_none()
            && on_null.insts.iter().any(stops)
    }

    fn initialisation_parts(&self, facts: Facts, ty: TypeId) -> (Effects, Vec<(Node, Holder)>) {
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
                .map(|node| (node, Holder::Other))
                .collect(),
        )
    }

    fn body_parts(&self, facts: Facts, body: &Body) -> (Effects, Vec<(Node, Holder)>) {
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
        for (value, inst) in body.iter() {
            let mut own = own_effects(facts, body, value, non_null.argument(value, 0));
            let receiver =
                inst.args.first().filter(|_| inst.op.dereferences()).map_or(Holder::Other, |&object| holder(object));
            match inst.op {
                Op::Put(_) | Op::ArrayPut(_) | Op::FillArray(_) if receiver == Holder::Fresh && own.reads == 0 => {
                    own = Effects::only(own.flags & Effect::THROWS);
                }
                Op::Get(_) => own.flags |= Effect::READS_RECEIVER,
                Op::PutStatic(field) if is_initialiser && program[field.def].owner == owner => own = Effects::NONE,
                Op::Invoke(call, method) => {
                    let is_passed = facts.traits(method.def).contains(Trait::NULL_CHECK)
                        || self.shape(method.def) == Shape::NullCheck;
                    match self.node(facts.callees(body.method, call, method, Object::None)) {
                        Some(_) if is_passed && non_null.argument(value, 0) => {}
                        Some(node) => calls.push((node, receiver)),
                        None => own.add(Effects::ANY),
                    }
                }
                _ => {}
            }
            effects.add(own.through(receiver));
            calls.extend(
                facts
                    .may_initialise(owner, inst.op)
                    .map(|class| ((self.first_type + class.index()) as Node, Holder::Other)),
            );
            let lets_go = |(n, &arg): (usize, &Value)| {
                holder(arg) == Holder::This
                    && !(n == 0 && inst.op.dereferences())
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

fn shape(body: &Body) -> Shape {
    let returns = body.blocks.iter().map(|block| &body[block.terminator()]).filter(|inst| inst.op == Op::Return);
    let shapes = returns.map(|inst| match inst.args.first().map(|&result| body[result].op) {
        Some(Op::Param(n)) => Shape::Returns(n as u8),
        _ => Shape::Other,
    });
    shapes.reduce(|a, b| if a == b { a } else { Shape::Other }).unwrap_or(Shape::NeverReturns)
}

fn of_library(facts: Facts, method: MethodId) -> Effects {
    match facts.traits(method) {
        traits if traits.contains(Trait::STABLE) => Effects::NONE,
        // Of the classes with such methods, only these two have state that changes.
        traits if traits.contains(Trait::PURE) => {
            let owner = facts.program.names.descriptor(facts.program[method].owner);
            Effects::only(if matches!(owner, b"Ljava/lang/Thread;" | b"Ljava/lang/StringBuilder;") {
                Effect::READS
            } else {
                Effect::empty()
            })
        }
        traits if traits.contains(Trait::LOCAL) => Effects::only(Effect::WRITES_RECEIVER),
        traits if traits.contains(Trait::CLOSED) => Effects::only(Effect::THROWS | Effect::WRITES_RECEIVER),
        _ => Effects::ANY,
    }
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
            let (def, place) = (&program[field.def], field_place(field.def));
            let is_settled = def.origin == Origin::Library && def.access.contains(Access::STATIC | Access::FINAL)
                || facts.knowledge.fields.is_set_once(field.def) && !facts.pins.field(field.def).contains(Pin::WRITTEN);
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
