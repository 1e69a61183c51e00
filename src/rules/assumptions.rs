//! What the `-assume...` rules say of each method and field.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{AssumeKind, AssumeRule, AssumedValue, ClassIndex, Member, MemberShape, MemberSpec, Rules, Wanted};
use crate::program::{FieldId, MethodId, Program, TypeId};

/// [`AssumedValue`], with its field found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Null,
    NonNull,
    /// Both ends included. `false` is 0 and `true` is 1.
    Range(i64, i64),
    Field(FieldId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assumed {
    pub no_side_effects: bool,
    /// The method changes nothing but its receiver.
    pub no_external_side_effects: bool,
    /// Always fits the member's type: a range for a whole number or boolean, and so on.
    pub value: Option<Value>,
}

/// Keyed by the definition that a reference resolves to.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    pub methods: FxHashMap<MethodId, Assumed>,
    pub fields: FxHashMap<FieldId, Assumed>,
}

impl Rules {
    /// Of several values for one member, the first counts.
    pub fn assumptions_for(&self, program: &Program) -> Assumptions {
        let index = ClassIndex::new(program);
        let matches: Vec<_> = self.assumptions.par_iter().map(|rule| assumed_members(&index, rule)).collect();
        let mut all = Assumptions::default();
        for (rule, members) in self.assumptions.iter().zip(matches) {
            for (member, value) in members {
                let assumed = match member {
                    Member::Field(field) => all.fields.entry(field).or_default(),
                    Member::Method(method) => all.methods.entry(method).or_default(),
                };
                assumed.value = assumed.value.or(value);
                match rule.kind {
                    AssumeKind::NoSideEffects => assumed.no_side_effects = true,
                    AssumeKind::NoExternalSideEffects => assumed.no_external_side_effects = true,
                    AssumeKind::Values => {}
                }
            }
        }
        all
    }

    /// The highest `android.util.Log` level (2 is verbose, 7 assert) whose calls may go from `caller`; 0 if none.
    /// Of several rules the most cautious counts.
    pub fn removed_log_level(&self, program: &Program, caller: MethodId) -> u8 {
        let applies = |rule: &&super::LogLevelRule| {
            rule.callers.as_ref().is_none_or(|callers| callers.matches_declared(program, Member::Method(caller)))
        };
        self.removed_log_levels.iter().filter(applies).map(|rule| rule.level).min().unwrap_or(0)
    }
}

fn assumed_members(index: &ClassIndex, rule: &AssumeRule) -> Vec<(Member, Option<Value>)> {
    let (program, spec, mut found) = (index.program, &rule.class, Vec::new());
    let captures = &mut spec.captures();
    for class in index.classes(spec, Wanted::AnyMember) {
        spec.matches_class(program, class, captures);
        for member in Member::visible_in(program, class) {
            let owner = member.owner(program);
            for member_spec in spec.members.iter().filter(|spec| spec.matches(program, member, captures)) {
                // `class Log { *; }` is not meant to take `Object.wait` or `List.add` from the whole app.
                let is_borrowed = owner != class && program.app_class(owner).is_none() || owner == program.known.object;
                if !is_borrowed || is_named(member_spec) {
                    let value = member_spec.value.as_ref().and_then(|value| resolve(index, member, value));
                    found.extend(
                        [member].into_iter().chain(overrides(program, class, member)).map(|member| (member, value)),
                    );
                }
            }
        }
    }
    found
}

/// The app's methods below `class` that a call of the member could run. Those of `Object` have too many to mean.
fn overrides(program: &Program, class: TypeId, member: Member) -> Vec<Member> {
    let Member::Method(base) = member else { return Vec::new() };
    if !program[base].access.is_virtual() || program[base].access.is_final() || class == program.known.object {
        return Vec::new();
    }
    let declared = program
        .subtypes(class)
        .filter_map(|ty| program.declared_method(program.app_class(ty)?.ty, program[base].name, program[base].proto));
    declared.filter(|&method| method != base && program.overrides(method, base)).map(Member::Method).collect()
}

fn is_named(spec: &MemberSpec) -> bool {
    matches!(&spec.shape, MemberShape::Field { name, .. } | MemberShape::Method { name, .. } if name.exact().is_some())
}

fn resolve(index: &ClassIndex, member: Member, value: &AssumedValue) -> Option<Value> {
    let program = index.program;
    let ty = match member {
        Member::Field(field) => program[field].ty,
        Member::Method(method) => program.proto_of(method).returns,
    };
    let (min, max) = match program.names.letter(ty) {
        b'Z' => (0, 1),
        b'B' => (i8::MIN.into(), i8::MAX.into()),
        b'S' => (i16::MIN.into(), i16::MAX.into()),
        b'C' => (0, u16::MAX.into()),
        b'I' => (i32::MIN.into(), i32::MAX.into()),
        b'J' => (i64::MIN, i64::MAX),
        _ => (i64::MAX, i64::MIN),
    };
    match value {
        AssumedValue::Null => program.names.is_reference(ty).then_some(Value::Null),
        AssumedValue::NonNull => program.names.is_reference(ty).then_some(Value::NonNull),
        &AssumedValue::Range(low, high) => {
            let (low, high) = (low.max(min), high.min(max));
            (low <= high).then_some(Value::Range(low, high))
        }
        AssumedValue::Field { class, name } => {
            let (class, name) =
                (program.find_source_type(class.as_bytes())?, program.names.find_string(name.as_bytes())?);
            Member::visible_in(program, class).find_map(|member| match member {
                Member::Field(id) if program.source_field_name(id) == name && program[id].access.is_static() => {
                    program.is_subtype(program[id].ty, ty).then_some(Value::Field(id))
                }
                _ => None,
            })
        }
    }
}
