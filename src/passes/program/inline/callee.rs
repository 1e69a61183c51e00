//! Which bodies may be inlined, and where.

use rustc_hash::FxHashSet;

use crate::analysis::api_level::{MISSING, api_level};
use crate::analysis::effects::Effect;
use crate::analysis::facts::Facts;
use crate::analysis::fields::chains;
use crate::analysis::frames::{checks_caller, counted_frames};
use crate::analysis::non_null::NonNull;
use crate::analysis::targets::Callees;
use crate::analysis::values::Evaluation;
use crate::codegen::devices::Devices;
use crate::codegen::select;
use crate::dex::code::Lines;
use crate::ir::types::Types;
use crate::ir::{BlockId, Bodies, Body, Call, Op, Position, Value};
use crate::passes::App;
use crate::program::{Access, Item, MethodId, Program, TypeId};

/// The deepest that inlined frames nest.
const MAX_DEPTH: usize = 12;

/// What holds for the whole pass.
pub struct Rules {
    pub has_mapping: bool,
    devices: Devices,
    /// An object may be left to the constructor of a superclass.
    skips_constructors: bool,
    counted_frames: FxHashSet<MethodId>,
}

impl Rules {
    pub fn new(app: &App, bodies: &Bodies, skips_constructors: bool) -> Self {
        let program = &app.program;
        let devices = Devices { min_api: program.min_api };
        Self {
            has_mapping: app.has_mapping,
            devices,
            skips_constructors: skips_constructors && program.min_api >= 21,
            counted_frames: counted_frames(program, bodies),
        }
    }

    /// For trials, which keep an inlined constructor only if its object goes.
    pub fn for_trials(self) -> Self {
        Self { skips_constructors: true, ..self }
    }
}

/// A body that can be inlined somewhere: one that is not frozen, assumed, recursive, too large or too deeply inlined
/// itself, and whose frame no code counts.
pub struct Callee {
    pub units: u32,
    api_level: u32,
    has_monitors: bool,
    can_throw: bool,
    /// It names something that is not public.
    is_restricted: bool,
    /// It calls `super` or a method that checks its caller, or uses method handles.
    needs_own_class: bool,
    writes_finals: bool,
    /// It dereferences its receiver before it does anything else.
    checks_receiver: bool,
    /// For each of its first arguments, whether a branch tests it.
    tested: u32,
}

/// Whether every type and member that the body names is seen. `sees_member` gets its flags and its class.
fn is_accessible(
    program: &Program,
    body: &Body,
    sees_type: impl Fn(TypeId) -> bool,
    sees_member: impl Fn(Access, TypeId) -> bool,
) -> bool {
    let sees = |item: Item| match item {
        Item::Type(ty) => sees_type(ty),
        Item::Field(field) => {
            sees_type(field.owner) && sees_member(program[field.def].access, program[field.def].owner)
        }
        Item::Method(method) => {
            sees_type(method.owner)
                && (program.names.element(method.owner).is_some()
                    || sees_member(program[method.def].access, program[method.def].owner))
        }
        _ => true,
    };
    body.insts.iter().filter_map(|inst| inst.op.item()).all(sees) && body.caught_types().all(&sees_type)
}

impl Callee {
    /// How many code units longer than the call its body is there, before any check that the call implied.
    pub fn growth(&self, body: &Body, call: Value, is_used: bool) -> i32 {
        let decides =
            |&(n, arg): &(usize, &Value)| n < 32 && self.tested >> n & 1 == 1 && body.as_const(*arg).is_some();
        let folded = 4 * body[call].args.iter().enumerate().filter(decides).count() as i32;
        self.units as i32 - select::estimate_inst(body, &body[call], is_used) as i32 - folded
    }

    pub fn new(facts: Facts, rules: &Rules, body: &Body) -> Option<Self> {
        let (program, method) = (facts.program, body.method);
        let depth = |&position: &Position| {
            std::iter::successors(Some(position), |position| Some(body[position.caller?])).count()
        };
        let returns = body.blocks.iter().filter(|block| body[block.terminator()].op == Op::Return).count() as u32;
        let is_recursive =
            body.insts.iter().any(|inst| matches!(inst.op, Op::Invoke(_, callee) if callee.def == method));
        if body.is_frozen
            || is_recursive
            || rules.counted_frames.contains(&method)
            || facts.assumptions.methods.contains_key(&method)
        {
            return None;
        }
        if body.insts.len() > rules.devices.max_units_after_inlining() as usize
            || body.positions.iter().any(|position| depth(position) >= MAX_DEPTH)
        {
            return None;
        }
        let has = |is_wanted: &dyn Fn(Op) -> bool| body.insts.iter().any(|inst| is_wanted(inst.op));
        let is_public = |ty: TypeId| {
            program
                .class(program.names.base_type(ty))
                .map_or(!program.names.is_reference(program.names.base_type(ty)), |class| class.access.is_public())
        };
        let mut entry = body[BlockId::ENTRY].insts.iter().copied();
        let is_receiver_check =
            |value: Value| body[value].op.dereferences() && body[body[value].args[0]].op == Op::Param(0);
        let first = entry.find(|&value| is_receiver_check(value) || !facts.effects(body, value, false).is_removable());
        let branches = body
            .blocks
            .iter()
            .map(|block| &body[block.terminator()])
            .filter(|inst| matches!(inst.op, Op::If(_) | Op::Switch(_)));
        Some(Self {
            units: select::estimate(body) - returns.min(1),
            api_level: api_level(program, body),
            has_monitors: has(&|op| matches!(op, Op::MonitorEnter | Op::MonitorExit)),
            can_throw: facts.knowledge.summaries.of_callees(Callees::One(method)).flags.contains(Effect::THROWS),
            is_restricted: !is_accessible(program, body, is_public, |access, _| access.is_public()),
            needs_own_class: has(&|op| match op {
                Op::Invoke(call, callee) => call == Call::Super || checks_caller(program, callee.def),
                _ => matches!(op, Op::InvokeCustom(_) | Op::InvokePolymorphic(..) | Op::Handle(_) | Op::MethodType(_)),
            }),
            writes_finals: has(
                &|op| matches!(op, Op::Put(field) | Op::PutStatic(field) if program[field.def].access.is_final()),
            ),
            checks_receiver: first.is_some_and(|first| is_receiver_check(first) && !body[BlockId::ENTRY].guards(first)),
            tested: branches.fold(0, |tested, branch| {
                if let Op::Param(n @ ..32) = body[branch.args[0]].op { tested | 1 << n } else { tested }
            }),
        })
    }
}

/// How to inline one call.
pub struct Site {
    pub call: Value,
    pub block: BlockId,
    /// The class that the receiver must be cast to, for the verifier's sake.
    pub cast: Option<TypeId>,
    /// The null check or class initialisation that the call implied.
    pub check: Option<Op>,
    /// In code units.
    pub growth: i32,
}

/// A body that calls are inlined into.
pub struct Caller {
    units: u32,
    api_level: u32,
    has_monitors: bool,
    homes: Vec<BlockId>,
    uses: Vec<u32>,
    types: Types,
    non_null: NonNull,
    known: Evaluation,
    /// Constructors that store final fields may be inlined, since the result is checked.
    pub is_trial: bool,
}

impl Caller {
    pub fn new(facts: Facts, body: &Body) -> Self {
        let non_null = NonNull::new(facts, body);
        Self {
            units: select::estimate(body),
            api_level: api_level(facts.program, body).min(MISSING - 1).max(facts.program.min_api),
            has_monitors: body.insts.iter().any(|inst| inst.op == Op::MonitorEnter),
            homes: body.homes(),
            uses: body.use_counts(),
            types: Types::new(facts.program, body),
            known: Evaluation::new(facts, body, &non_null),
            non_null,
            is_trial: false,
        }
    }

    /// `None` if the callee cannot go there.
    pub fn site(
        &self,
        facts: Facts,
        rules: &Rules,
        body: &Body,
        call: Value,
        callee: &Callee,
        inlined: &Body,
    ) -> Option<Site> {
        let (program, inst, block) = (facts.program, &body[call], self.homes[call.index()]);
        let (class, owner) = (program[body.method].owner, program[inlined.method].owner);
        let Op::Invoke(kind, named) = inst.op else { return None };
        let is_in_package = |access: Access, declarer: TypeId| {
            access.is_public()
                || !access.is_private()
                    && program.app_class(declarer).is_some()
                    && program.same_package(class, declarer)
        };
        let can_move = || {
            !callee.needs_own_class
                && (!callee.writes_finals || self.is_trial && program.is_constructor(inlined.method))
                && callee.api_level <= self.api_level
                && program.always_loads(owner)
                && program.may_share_code(class, owner)
                && (!callee.is_restricted
                    || is_accessible(program, inlined, |ty| program.can_access_type(class, ty), is_in_package))
        };
        let shows_same_file = program[class].source_file == program[owner].source_file
            && program.same_package(class, owner)
            && body.lines != Lines::Absent;
        // Without a mapping, a stack trace shows the callee's lines as lines of the caller's file.
        let keeps_traces = rules.has_mapping
            || self.is_trial
            || !callee.can_throw
            || inlined.lines == Lines::Absent
            || shows_same_file;
        let locks_nest = !callee.has_monitors
            || rules.devices.can_mix_monitors() && !self.has_monitors && body[block].guard.is_none();
        // A call that names another method may fail to link, or come under a rule for that one.
        let is_settled = named.def == inlined.method
            || !facts.assumptions.methods.contains_key(&named.def) && facts.method_always_links(named);
        if inlined.method == body.method || !is_settled || !keeps_traces || !locks_nest || class != owner && !can_move()
        {
            return None;
        }
        // Where a class is missing, only a signature can tell the verifier that a value is of it.
        if !program.is_complete(program.proto_of(inlined.method).returns)
            || !rules.devices.can_inline(program, inlined, class)
            || !self.suits_constructor(program, rules, body, call, callee, inlined)
        {
            return None;
        }

        let mut site = Site {
            call,
            block,
            cast: None,
            check: None,
            growth: callee.growth(body, call, self.uses[call.index()] > 0),
        };
        if kind == Call::Static {
            if let Some(owed) = facts.owed_initialisation(class, inst.op) {
                site.check = Some(facts.initialiser_of(class, owed)?);
                site.growth += 2;
            }
        } else {
            let is_used =
                inlined.param(0).is_some_and(|this| inlined.insts.iter().any(|inst| inst.args.contains(&this)));
            let passes = self.types.of(inst.args[0]).class().is_some_and(|ty| program.is_subtype(ty, owner))
                || program.is_interface(owner);
            site.cast = (is_used && !passes).then_some(owner);
            site.check = self.known.argument(body, &self.non_null, call, 0).may_be_null().then_some(Op::NullCheck);
            site.growth += if site.cast.is_some() { 2 } else { 0 }
                + if site.check.is_some() && !callee.checks_receiver { 3 } else { 0 };
        }
        site.cast.is_none_or(|ty| program.can_access_type(class, ty)).then_some(site)
    }

    /// A constructor may go into another of its class. Elsewhere it leaves its object to a superclass's constructor,
    /// which Dalvik forbids, and may not touch the object before that has run.
    fn suits_constructor(
        &self,
        program: &Program,
        rules: &Rules,
        body: &Body,
        call: Value,
        callee: &Callee,
        inlined: &Body,
    ) -> bool {
        if !program.is_constructor(inlined.method) {
            return !callee.writes_finals;
        }
        let is_chained = body[body[call].args[0]].op == Op::Param(0);
        if is_chained && program[body.method].owner == program[inlined.method].owner {
            return true;
        }
        let this = inlined.param(0);
        let first_use = inlined.iter().find(|(_, inst)| this.is_some_and(|this| inst.args.contains(&this)));
        let next = first_use.and_then(|(value, _)| chains(program, inlined, value));
        let is_open = next
            .is_some_and(|next| program[next].access.is_public() || program.app_class(program[next].owner).is_some());
        let is_plain_object = is_chained || matches!(body[body[call].args[0]].op, Op::New(_));
        rules.skips_constructors
            && is_open
            && is_plain_object
            && (self.is_trial || !callee.writes_finals)
            && inlined.iter().filter(|(value, _)| chains(program, inlined, *value).is_some()).count() == 1
    }

    /// Counts the site in, unless the caller would grow too large.
    pub fn admit(&mut self, rules: &Rules, callee: &Callee, site: &Site) -> bool {
        let units = self.units.saturating_add_signed(site.growth);
        let fits = site.growth <= 0 || units <= rules.devices.max_units_after_inlining();
        if fits {
            (self.units, self.has_monitors) = (units, self.has_monitors || callee.has_monitors);
        }
        fits
    }
}
