//! Applies `-assumenosideeffects`, `-assumevalues` and their kin.
//!
//! ```text
//! v1 = invoke.static Log.d(v0, v0)    =>    return 0
//! return v1
//! ```
//!
//! Sound because the user says so. A removed call keeps the null check of its receiver and the initialisation of its
//! class; what only fed it goes as dead code. A call whose result is used stays, unless a rule gives the result or
//! the method writes a message to `android.util.Log`, whose result means nothing. Constructors always stay.

use super::owed;
use crate::analysis::facts::Facts;
use crate::analysis::targets::Callees;
use crate::ir::{BlockId, Body, Inst, Kind, Op, Value};
use crate::program::{MethodId, Origin, TypeId};
use crate::rules::{self, Assumed};

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let log_level = facts.rules.removed_log_level(facts.program, body.method);
    if facts.assumptions.methods.is_empty() && facts.assumptions.fields.is_empty() && log_level == 0 {
        return 0;
    }
    let (uses, mut rewrites) = (body.use_counts(), 0);
    for block in body.block_ids() {
        for at in (0..body[block].insts.len()).rev() {
            let value = body[block].insts[at];
            if let Some(rule) = rule_for(facts, body, value, log_level) {
                let is_used = uses.get(value.index()).is_some_and(|&uses| uses > 0);
                rewrites += usize::from(apply(facts, body, (block, at), rule, is_used));
            }
        }
    }
    rewrites
}

fn rule_for(facts: Facts, body: &Body, value: Value, log_level: u8) -> Option<Assumed> {
    let assumptions = facts.assumptions;
    match body[value].op {
        Op::Invoke(_, method) if facts.program.is_constructor(method.def) => None,
        Op::Invoke(_, method) => {
            let target = || {
                if let Callees::One(target) = facts.callees_in(body, value) {
                    assumptions.methods.get(&target)
                } else {
                    None
                }
            };
            let rule = assumptions.methods.get(&method.def).or_else(target).copied();
            let silent =
                Assumed { no_side_effects: true, value: Some(rules::Value::Range(0, 0)), ..Assumed::default() };
            if is_silenced_log(facts, body, value, method.def, rule, log_level) { Some(silent) } else { rule }
        }
        Op::Get(field) | Op::GetStatic(field) => assumptions.fields.get(&field.def).copied(),
        Op::Put(field) | Op::PutStatic(field) => {
            let is_fixed = |rule: &Assumed| {
                matches!(rule.value, Some(rules::Value::Null))
                    || matches!(rule.value, Some(rules::Value::Range(low, high)) if low == high)
            };
            let is_ours = facts.program[field.def].origin == Origin::App;
            let rule = assumptions.fields.get(&field.def).filter(|rule| is_ours && is_fixed(rule));
            rule.map(|_| Assumed { no_side_effects: true, ..Assumed::default() })
        }
        _ => None,
    }
}

/// Whether the call is to `android.util.Log`, and goes with zero for its result. `log_level` is the highest priority
/// that is removed.
fn is_silenced_log(
    facts: Facts,
    body: &Body,
    call: Value,
    method: MethodId,
    rule: Option<Assumed>,
    log_level: u8,
) -> bool {
    let names = &facts.program.names;
    if names.descriptor(facts.program[method].owner) != b"Landroid/util/Log;" {
        return false;
    }
    let priority = match names.string(facts.program[method].name) {
        // A rule without a value does not answer this, since it may guard a message that no rule removes.
        b"isLoggable" => {
            let asked = body[call].args.get(1).and_then(|&priority| body.as_const(priority));
            return asked.is_some_and(|priority| (1..=log_level.into()).contains(&priority));
        }
        b"v" => 2,
        b"d" => 3,
        b"i" => 4,
        b"w" => 5,
        b"e" => 6,
        b"wtf" => 7,
        _ => return false,
    };
    priority <= log_level || rule.is_some_and(|rule| rule.no_side_effects && rule.value.is_none())
}

/// A call must go even if its class has no field to read. Then an object that is never constructed initialises it.
fn debt(facts: Facts, body: &Body, value: Value) -> Option<owed::Debt> {
    let (program, context) = (facts.program, facts.program[body.method].owner);
    let can_make = |&class: &TypeId| {
        program.app_class(class).is_some_and(|own| !own.access.is_abstract())
            && !facts.has_finalizer(class)
            && program.can_access_type(context, class)
    };
    let by_object = || facts.owed_initialisation(context, body[value].op).filter(can_make).map(Op::New);
    owed::debt(facts, body, value, false).or_else(|| by_object().map(owed::Debt::Instead))
}

fn apply(facts: Facts, body: &mut Body, (block, at): (BlockId, usize), rule: Assumed, mut is_used: bool) -> bool {
    let mut value = body[block].insts[at];
    let (kind, pos, mut changed) = (body[value].kind, body[value].pos, false);
    let result = match rule.value.filter(|_| is_used) {
        Some(rules::Value::Null) => Some(body.constant(Kind::Ref, 0)),
        Some(rules::Value::Range(low, high)) if low == high => Some(body.constant(kind, low)),
        Some(rules::Value::Field(field)) if body[value].op != Op::GetStatic(facts.program.field_ref(field)) => {
            let field = facts.program.field_ref(field);
            let is_usable = facts.program.can_access_field(facts.program[body.method].owner, field)
                && facts.program[field.def].access.is_static();
            // The read takes the place of a call that goes, and otherwise follows it.
            if is_usable && rule.no_side_effects && owed::debt(facts, body, value, false) == Some(owed::Debt::Nothing) {
                body.rewrite(value, Op::GetStatic(field), &[]);
                return true;
            }
            let can_follow = is_usable && !body[block].guards(value);
            can_follow.then(|| body.insert(block, at + 1, Inst::new(Op::GetStatic(field), &[], kind, pos)))
        }
        _ => None,
    };
    if let Some(result) = result {
        (value, is_used, changed) = (body.replace_result(block, at, result), false, true);
    }
    if rule.no_side_effects
        && !is_used
        && let Some(debt) = debt(facts, body, value).filter(|&debt| debt != owed::Debt::Instead(body[value].op))
    {
        owed::pay(facts, body, value, debt);
        changed = true;
    }
    changed
}
