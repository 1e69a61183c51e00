//! Follows single values through live code on demand: back to where they are made, or on to where they are used.
//!
//! A walk crosses calls, fields, arrays and the library's collections. It remembers the calls that it has
//! entered, so a wrapper answers for each caller apart. Whatever it cannot follow, or cannot follow within
//! its budget, is unknown.

mod backward;
mod containers;
mod forward;

use std::cell::RefCell;
use std::sync::OnceLock;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub use backward::Origin;
pub use containers::ListUse;
pub use forward::{Next, Use};

use crate::analysis::liveness::Tracer;
use crate::analysis::pins::Pin;
use crate::ir::{BlockId, Bodies, Body, Call, Dominators, Inst, Op, Value};
use crate::program::{MethodId, Origin as Source, Program};
use crate::rules::{Member, class_name};

/// How many calls a walk can have entered.
const MAX_FRAMES: usize = 8;
/// How deep one question may depend on others.
const MAX_NESTING: u32 = 12;

/// An instruction of a live method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub method: MethodId,
    pub value: Value,
}

/// A value, in a method that was entered through the calls of `frame`. Frame 0 stands for any caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct At {
    frame: u32,
    pub method: MethodId,
    pub value: Value,
}

impl From<Site> for At {
    fn from(Site { method, value }: Site) -> At {
        At { frame: 0, method, value }
    }
}

impl At {
    pub fn with(self, value: Value) -> At {
        At { value, ..self }
    }
}

/// Where each method and field is used in live code.
#[derive(Default)]
pub struct Index {
    calls: Vec<Vec<Site>>,
    reads: Vec<Vec<Site>>,
    writes: Vec<Vec<Site>>,
    layouts: Vec<OnceLock<Box<Layout>>>,
    /// Without it, a walk stays in its method.
    is_global: bool,
    renames: bool,
}

/// What a walk needs of one body.
pub struct Layout {
    /// The used value, its user and which argument it is; sorted.
    uses: Vec<(Value, Value, u32)>,
    pub homes: Vec<BlockId>,
    pub dominators: Dominators,
}

impl Layout {
    pub fn users(&self, value: Value) -> impl Iterator<Item = (Value, usize)> {
        let rest = &self.uses[self.uses.partition_point(|it| it.0 < value)..];
        rest.iter().take_while(move |it| it.0 == value).map(|it| (it.1, it.2 as usize))
    }
}

impl Index {
    pub fn new(program: &Program, is_global: bool, renames: bool) -> Self {
        let table = |size| vec![Vec::new(); if is_global { size } else { 0 }];
        let (methods, fields) = (program.methods.len(), program.fields.len());
        let layouts = std::iter::repeat_with(OnceLock::new).take(methods).collect();
        Self { calls: table(methods), reads: table(fields), writes: table(fields), layouts, is_global, renames }
    }

    pub fn is_called(&self, method: MethodId) -> bool {
        self.calls.get(method.index()).is_some_and(|calls| !calls.is_empty())
    }

    /// Whether a walk can come to the operation from elsewhere.
    pub fn follows(&self, program: &Program, op: Op) -> bool {
        match op {
            _ if !self.is_global => false,
            Op::Invoke(_, method) => program[method.def].has_body() || program[method.def].origin == Source::App,
            Op::Get(field) | Op::GetStatic(field) | Op::Put(field) | Op::PutStatic(field) => {
                program.names.is_reference(program[field.def].ty)
            }
            _ => false,
        }
    }

    pub fn add(&mut self, program: &Program, site: Site, op: Op) {
        match op {
            _ if !self.follows(program, op) => {}
            Op::Invoke(_, method) => self.calls[method.def.index()].push(site),
            Op::Get(field) | Op::GetStatic(field) => self.reads[field.def.index()].push(site),
            Op::Put(field) | Op::PutStatic(field) => self.writes[field.def.index()].push(site),
            _ => {}
        }
    }
}

pub struct Walk<'a> {
    pub program: &'a Program,
    pub tracer: &'a Tracer<'a>,
    bodies: &'a Bodies,
    index: &'a Index,
    /// Each entered call, with the frame that it stands in. Frame `n` is entry `n - 1`.
    frames: IndexSet<At, FxBuildHasher>,
    /// What is left for the question at hand.
    steps: usize,
    nesting: u32,
    /// The members whose uses an answer has depended on.
    consulted: RefCell<FxHashSet<Member>>,
    /// The methods whose every caller was asked for an argument.
    pub widened: Vec<MethodId>,
}

/// The members that a walk has consulted, and how much there was to know of them.
pub struct Basis {
    members: Vec<Member>,
    total: usize,
}

/// A call of a method that is not the app's own.
#[derive(Clone, Copy)]
pub struct LibraryCall<'a> {
    /// Such as `java/lang/Class`.
    pub class: &'a [u8],
    pub name: &'a [u8],
    pub method: MethodId,
}

impl<'a> Walk<'a> {
    pub fn new(tracer: &'a Tracer<'a>, bodies: &'a Bodies, index: &'a Index) -> Self {
        let (frames, consulted, widened) = Default::default();
        Self { program: tracer.program, tracer, bodies, index, frames, steps: 0, nesting: 0, consulted, widened }
    }

    /// Whether the names of classes may change in messages.
    pub fn renames(&self) -> bool {
        self.index.renames
    }

    /// The uses of methods and fields, if the walk may leave its method. It is about to ask for those of `member`.
    fn global(&self, member: Member) -> Option<&'a Index> {
        Some(self.index).filter(|index| index.is_global).inspect(|_| _ = self.consulted.borrow_mut().insert(member))
    }

    /// What the answers so far rest on.
    pub fn basis(&self) -> Basis {
        let members: Vec<Member> = self.consulted.take().into_iter().collect();
        Basis { total: self.total_known(&members), members }
    }

    /// Whether the same questions would get the same answers.
    pub fn still_has(&self, basis: &Basis) -> bool {
        self.total_known(&basis.members) == basis.total
    }

    /// Counts all that a walk can learn of the members. None of it ever shrinks.
    fn total_known(&self, members: &[Member]) -> usize {
        let (index, tracer) = (self.index, self.tracer);
        let known = |&member: &Member| match member {
            Member::Field(field) => {
                index.reads[field.index()].len()
                    + index.writes[field.index()].len()
                    + usize::from(tracer.is_entered(field, Pin::WRITTEN))
            }
            Member::Method(method) => {
                let flags = [
                    tracer.is_entered(method, Pin::CALLED),
                    tracer.is_entered(method, Pin::OVERRIDDEN),
                    tracer.pins.method(method).contains(Pin::CALLED),
                    self.bodies.get(method).is_some(),
                ];
                self.calls_of(method).map(<[Site]>::len).sum::<usize>()
                    + tracer.dispatch.targets(method).len()
                    + flags.into_iter().map(usize::from).sum::<usize>()
            }
        };
        members.iter().map(known).sum()
    }

    /// Asks a question that may take `steps` steps.
    pub fn within<T>(&mut self, steps: usize, ask: impl FnOnce(&mut Self) -> T) -> T {
        self.steps = steps;
        ask(self)
    }

    /// Asks a question on behalf of another, with at most half of what is left. `None` if they nest too deep.
    pub fn nested<T>(&mut self, ask: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.nesting == MAX_NESTING {
            return None;
        }
        let kept = self.steps / 2;
        (self.nesting, self.steps) = (self.nesting + 1, self.steps - kept);
        let answer = ask(self);
        (self.nesting, self.steps) = (self.nesting - 1, self.steps + kept);
        Some(answer)
    }

    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps.checked_sub(steps).map(|left| self.steps = left).is_some()
    }

    pub fn body(&self, method: MethodId) -> &'a Body {
        self.bodies.get(method).expect("a walk only enters lifted methods")
    }

    /// A method's `n`th argument, whoever calls it.
    pub fn parameter(&self, method: MethodId, n: u32) -> Option<At> {
        self.global(Member::Method(method))?;
        Some(Site { method, value: self.bodies.get(method)?.param(n)? }.into())
    }

    pub fn inst(&self, at: At) -> &'a Inst {
        &self.body(at.method)[at.value]
    }

    pub fn argument(&self, at: At, n: usize) -> At {
        at.with(self.inst(at).args[n])
    }

    pub fn layout(&self, method: MethodId) -> &'a Layout {
        self.index.layouts[method.index()].get_or_init(|| {
            let body = self.body(method);
            let arguments =
                |(user, inst): (Value, &'a Inst)| inst.args.iter().zip(0..).map(move |(&arg, n)| (arg, user, n));
            let mut uses: Vec<_> = body.iter().flat_map(arguments).collect();
            uses.sort_unstable();
            Box::new(Layout { uses, homes: body.homes(), dominators: Dominators::new(body) })
        })
    }

    pub fn library_call(&self, at: At) -> Option<LibraryCall<'a>> {
        let Op::Invoke(_, called) = self.inst(at).op else { return None };
        let (program, method) = (self.program, &self.program[called.def]);
        let (class, name) = (class_name(program, method.owner), program.names.string(method.name));
        (!matches!(method.origin, Source::App | Source::User)).then_some(LibraryCall {
            class,
            name,
            method: called.def,
        })
    }

    /// The live calls that can run `method`. Unseen code may call it too.
    pub fn callers(&self, method: MethodId) -> impl Iterator<Item = Site> + Clone + use<'a> {
        self.global(Member::Method(method));
        self.calls_of(method).flatten().copied()
    }

    fn calls_of(&self, method: MethodId) -> impl Iterator<Item = &'a [Site]> + Clone + use<'a> {
        let others = self.tracer.dispatch.called_as(method).iter().copied().filter(move |&other| other != method);
        let calls = &self.index.calls;
        [method].into_iter().chain(others).filter_map(|called| calls.get(called.index())).map(Vec::as_slice)
    }

    /// `site` as reached through `calls`, the innermost first.
    pub fn reached_through(&mut self, site: Site, calls: &[Site]) -> At {
        let frame = calls.iter().rev().fold(0, |frame, &call| self.frame_of(At { frame, ..call.into() }));
        At { frame, ..site.into() }
    }

    fn frame_of(&mut self, call: At) -> u32 {
        self.frames.insert_full(call).0 as u32 + 1
    }

    /// The call that `at`'s method was entered by, if the walk knows.
    pub fn caller(&self, at: At) -> Option<At> {
        at.frame.checked_sub(1).map(|index| self.frames[index as usize])
    }

    /// The frame for the targets of a call, and those targets, if all of them are known and lifted.
    fn enter(&mut self, call: At) -> Option<(u32, Vec<&'a Body>)> {
        let (program, tracer) = (self.program, self.tracer);
        let Op::Invoke(kind, called) = self.inst(call).op else { return None };
        let is_virtual = matches!(kind, Call::Virtual | Call::Interface) && program[called.def].access.is_virtual();
        let targets = match kind {
            _ if self.library_call(call).is_some() || self.global(Member::Method(called.def)).is_none() => return None,
            _ if is_virtual && tracer.is_entered(called.def, Pin::OVERRIDDEN) => return None,
            _ if is_virtual => tracer.dispatch.targets(called.def),
            Call::Super => &[program.super_target(program[call.method].owner, called)?],
            _ => &[called.def],
        };
        let depth = std::iter::successors(Some(call), |&at| self.caller(at)).count();
        if depth > MAX_FRAMES || !self.spend(targets.len()) {
            return None;
        }
        let concrete = targets.iter().filter(|&&target| !program[target].access.is_abstract());
        let bodies = concrete.map(|&target| self.bodies.get(target)).collect::<Option<_>>()?;
        // A recursive call is answered for every caller, so that it needs no frames without end.
        let is_recursive =
            std::iter::successors(Some(call), |&at| self.caller(at)).any(|at| targets.contains(&at.method));
        Some((if is_recursive { 0 } else { self.frame_of(call) }, bodies))
    }
}
