//! Turns `-keep` and `-if` rules into pins.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::analysis::liveness::{Reason, Tracer};
use crate::analysis::pins::{Node, Pin};
use crate::program::{Program, TypeId};
use crate::rules::{Captures, ClassIndex, ClassSpec, KeepKind, KeepModifiers, KeepRule, Member, Rules, Wanted};

/// What a rule matches in one class.
struct Match {
    class: TypeId,
    members: Vec<Member>,
}

/// A class that fits an `-if`, which waits for it and its members to be live.
struct Condition<'r> {
    rule: usize,
    keep: &'r KeepRule,
    class: TypeId,
    /// For each member specification.
    members: Vec<Vec<Member>>,
    /// How many of the members were live when it was last tried.
    tried: Option<usize>,
}

pub struct KeepRules<'r> {
    index: &'r ClassIndex<'r>,
    /// What stays on what the rules keep.
    attributes: Pin,
    conditions: Vec<Condition<'r>>,
    fired: FxHashSet<(usize, Captures)>,
    /// Members that a class inherits, which are kept if that class is live.
    inherited: Vec<(TypeId, Member, &'r KeepRule)>,
    /// All that the rules keep, for `-printseeds`.
    pub seeds: Vec<Node>,
    pub unmatched: Vec<crate::rules::Origin>,
}

/// What `-keepattributes` asks for.
pub fn kept_attributes(rules: &Rules) -> Pin {
    let attributes = [
        ("RuntimeVisibleAnnotations", Pin::REFLECTED),
        ("RuntimeVisibleParameterAnnotations", Pin::REFLECTED),
        ("RuntimeInvisibleAnnotations", Pin::INVISIBLE_ANNOTATIONS),
        ("Signature", Pin::SIGNATURE),
        ("InnerClasses", Pin::NESTING),
        ("EnclosingMethod", Pin::ENCLOSING),
        ("Exceptions", Pin::THROWS),
        ("MethodParameters", Pin::PARAMETERS),
    ];
    attributes.into_iter().filter(|(name, _)| rules.keeps_attribute(name)).map(|(_, pin)| pin).collect()
}

impl<'r> KeepRules<'r> {
    /// Applies the rules that have no condition.
    pub fn new(tracer: &mut Tracer, index: &'r ClassIndex<'r>, rules: &'r [KeepRule], attributes: Pin) -> Self {
        let (fired, inherited, seeds, unmatched) = Default::default();
        let conditions = rules.par_iter().enumerate().flat_map_iter(|(n, rule)| conditions(index, n, rule)).collect();
        let mut this = Self { index, attributes, conditions, fired, inherited, seeds, unmatched };
        let plain = rules.par_iter().filter(|rule| rule.condition.is_none());
        let matches: Vec<_> = plain.map(|rule| (rule, find_matches(index, rule.kind, &rule.class))).collect();
        this.unmatched.extend(matches.iter().filter(|it| it.1.is_empty()).map(|it| it.0.class.origin.clone()));
        matches.into_iter().for_each(|(rule, matches)| this.apply(tracer, rule, matches));
        this
    }

    /// Applies the rules whose conditions have come true.
    pub fn advance(&mut self, tracer: &mut Tracer) {
        let (program, live, index) = (tracer.program, &tracer.live, self.index);
        let mut due = Vec::new();
        for condition in self.conditions.iter_mut().filter(|condition| live.is_declared(condition.class)) {
            let count = condition.members.iter().flatten().filter(|&&member| live.is_declared(member)).count();
            if condition.tried.replace(count) != Some(count) {
                let all = condition.captures(program, |member| live.is_declared(member));
                let new = all.into_iter().filter(|captures| self.fired.insert((condition.rule, captures.clone())));
                due.extend(new.map(|captures| (condition.keep, captures)));
            }
        }
        let matches = |(rule, captures): (&'r KeepRule, _)| {
            (rule, find_matches(index, rule.kind, &rule.class.substitute(&captures)))
        };
        for (rule, matches) in due.into_par_iter().map(matches).collect::<Vec<_>>() {
            self.apply(tracer, rule, matches);
        }
        for (_, member, rule) in self.inherited.extract_if(.., |it| tracer.live.is_declared(it.0)).collect::<Vec<_>>() {
            let reason = cause(tracer, rule);
            self.keep_member(tracer, rule, member, reason);
        }
    }

    fn apply(&mut self, tracer: &mut Tracer, rule: &'r KeepRule, matches: Vec<Match>) {
        if matches.is_empty() {
            return;
        }
        let (program, reason) = (tracer.program, cause(tracer, rule));
        for Match { class, members } in matches {
            if rule.kind != KeepKind::Members {
                self.keep_class(tracer, rule.modifiers, class, reason);
            }
            // Libraries' older rules count on the constructor being kept with its class.
            if rule.kind == KeepKind::ClassAndMembers && rule.class.members.is_empty() {
                let constructor = program.declared_method(class, program.known.init, program.known.void_proto);
                constructor.into_iter().for_each(|it| self.keep_member(tracer, rule, Member::Method(it), reason));
            }
            for member in members {
                if member.owner(program) == class {
                    self.keep_member(tracer, rule, member, reason);
                } else {
                    self.inherited.push((class, member, rule));
                }
            }
        }
    }

    /// `outside` is what unseen code may do with it, and `lasting` what keeps it.
    fn pins(&self, modifiers: KeepModifiers, lasting: Pin, outside: Pin) -> Pin {
        let unless = |modifier, pin| if modifiers.contains(modifier) { Pin::empty() } else { pin };
        let annotations = Pin::REFLECTED | Pin::INVISIBLE_ANNOTATIONS;
        unless(KeepModifiers::ALLOW_SHRINKING, Pin::LIVE | lasting | outside)
            | unless(KeepModifiers::ALLOW_OPTIMIZATION, Pin::OPAQUE | outside)
            | unless(KeepModifiers::ALLOW_OBFUSCATION, Pin::NAME)
            | unless(KeepModifiers::ALLOW_ANNOTATION_REMOVAL, self.attributes & annotations)
            | (self.attributes - annotations)
    }

    fn keep_class(&mut self, tracer: &mut Tracer, modifiers: KeepModifiers, class: TypeId, reason: Reason) {
        let mut outside = Pin::SHAPE | Pin::IDENTITY;
        outside.set(Pin::OVERRIDDEN, tracer.program[class].access.is_abstract());
        tracer.pin(
            class,
            self.pins(modifiers, Pin::INSTANTIATED | Pin::INITIALIZED | Pin::UNCONSTRUCTED, outside),
            reason,
        );
        self.seeds.extend((!modifiers.contains(KeepModifiers::ALLOW_SHRINKING)).then_some(Node::Class(class)));
    }

    fn keep_member(&mut self, tracer: &mut Tracer, rule: &KeepRule, member: Member, reason: Reason) {
        let program = tracer.program;
        let (outside, types) = match member {
            Member::Field(field) => (Pin::READ | Pin::WRITTEN, vec![program[field].ty]),
            Member::Method(method) => {
                let (mut outside, proto) = (Pin::CALLED, program.proto_of(method));
                outside.set(Pin::OVERRIDDEN, program[method].access.is_virtual());
                (outside, proto.parameters.iter().copied().chain([proto.returns]).collect())
            }
        };
        tracer.pin(member, self.pins(rule.modifiers, Pin::empty(), outside | Pin::SHAPE), reason);
        self.seeds.extend((!rule.modifiers.contains(KeepModifiers::ALLOW_SHRINKING)).then_some(Node::from(member)));
        if rule.modifiers.contains(KeepModifiers::INCLUDE_DESCRIPTOR_CLASSES) {
            // They are live whenever the member is.
            for class in types.into_iter().filter_map(|ty| program.app_class(program.names.base_type(ty))) {
                self.keep_class(tracer, rule.modifiers | KeepModifiers::ALLOW_SHRINKING, class.ty, reason);
            }
        }
    }
}

fn cause(tracer: &mut Tracer, rule: &KeepRule) -> Reason {
    tracer.cause(format!("the rule at {}", rule.class.origin))
}

/// For each member specification, the members that `class` declares or inherits and that match it.
fn members_by_spec(
    program: &Program,
    spec: &ClassSpec,
    class: TypeId,
    captures: &mut Captures,
    inherits: bool,
) -> Vec<Vec<Member>> {
    let owners = program.ancestors(class).take(if inherits { usize::MAX } else { 1 });
    let owners: Vec<_> = owners.filter(|&ty| program.app_class(ty).is_some()).collect();
    let matching = |member_spec: &crate::rules::MemberSpec| {
        let all = owners.iter().flat_map(|&owner| Member::declared_by(program, owner));
        all.filter(|&member| member_spec.matches(program, member, captures) && member.is_visible_in(program, class))
            .collect()
    };
    spec.members.iter().map(matching).collect()
}

fn find_matches(index: &ClassIndex, kind: KeepKind, spec: &ClassSpec) -> Vec<Match> {
    let program = index.program;
    let wanted = match kind {
        KeepKind::ClassAndMembers => Wanted::Classes,
        KeepKind::Members => Wanted::AnyMember,
        KeepKind::ClassesWithMembers => Wanted::EveryMember,
    };
    let find = |captures: &mut Captures, class: TypeId| {
        program.app_class(class).filter(|_| spec.matches_class(program, class, captures))?;
        // What it inherits from supertypes that match as well is kept for their sake.
        let is_covered = |ty| program.app_class(ty).is_none() || spec.matches_class(program, ty, &mut spec.captures());
        let inherits = kind != KeepKind::Members || !program[class].supertypes().all(is_covered);
        let lists = members_by_spec(program, spec, class, captures, inherits);
        let declares = |members: &Vec<Member>| members.iter().any(|member| member.owner(program) == class);
        let is_match = match kind {
            KeepKind::ClassAndMembers => true,
            KeepKind::Members => lists.iter().any(|members| !members.is_empty()),
            KeepKind::ClassesWithMembers => lists.iter().all(declares),
        };
        is_match.then(|| Match { class, members: lists.concat() })
    };
    let candidates = index.candidates(spec, wanted).into_par_iter().with_min_len(512);
    candidates.map_with(spec.captures(), find).flatten_iter().collect()
}

fn conditions<'r>(index: &ClassIndex, rule: usize, keep: &'r KeepRule) -> Vec<Condition<'r>> {
    let Some(spec) = &keep.condition else { return Vec::new() };
    let (program, captures) = (index.program, &mut spec.captures());
    let condition = |class| {
        program.app_class(class).filter(|_| spec.matches_class(program, class, captures))?;
        let members = members_by_spec(program, spec, class, captures, true);
        members.iter().all(|list| !list.is_empty()).then_some(Condition { rule, keep, class, members, tried: None })
    };
    index.candidates(spec, Wanted::EveryMember).into_iter().filter_map(condition).collect()
}

impl Condition<'_> {
    /// What the wildcards stand for, in each way of matching every member specification with a live member.
    fn captures(&self, program: &Program, is_live: impl Fn(Member) -> bool) -> Vec<Captures> {
        let Some(spec) = &self.keep.condition else { return Vec::new() };
        let mut first = Captures::wanted_by(spec.patterns().chain(self.keep.class.patterns()));
        spec.matches_class(program, self.class, &mut first);
        let mut all = vec![first];
        for (member_spec, members) in spec.members.iter().zip(&self.members) {
            let mut extended = indexmap::IndexSet::new();
            for (captures, &member) in all.iter().flat_map(|captures| members.iter().map(move |it| (captures, it))) {
                let mut captures = captures.clone();
                if is_live(member) && member_spec.matches(program, member, &mut captures) {
                    extended.insert(captures);
                }
            }
            all = extended.into_iter().collect();
        }
        all
    }
}
