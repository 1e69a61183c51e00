//! What one reflective call can do, as far as data flow tells.

use super::calls::{Action, Call, MemberKind, Scope};
use super::classes::Classes;
use super::flow::{At, Origin, Site, Walk};
use super::serialization::holds_nothing_of_ours;
use super::texts::{ANYTHING, Texts};
use super::uses::{Guard, Usage, Uses};
use crate::analysis::pins::Pin;
use crate::ir::Op;
use crate::program::{Program, TypeId};
use crate::rules::class_name;

/// The steps that one question may take: about a call that can keep code, and about one that only adds pins.
const STEPS: usize = 6000;
const FEW_STEPS: usize = 300;
/// A wrapper is asked about for each caller apart, within these limits.
const MAX_WRAPPERS: usize = 3;
const MAX_CONTEXTS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// It `constructs` the classes at or below a type. With `probes`, the code wants to know whether they verify.
    Load {
        names: Texts,
        constructs: Option<TypeId>,
        probes: bool,
    },
    Members(Lookup),
    OnClasses(Classes, Action),
    /// Their names are put where a new name would be noticed. Each that stays needs these pins.
    Names(Classes, Pin),
    /// A name is shown, perhaps by a `toString` whose result code compares with a string that it holds.
    SpelledNames(Pin),
    /// Live code does this with member objects that have escaped.
    Inspect(MemberKind, Uses),
    Serialize(Classes),
    /// With what the result is cast to.
    Deserialize(Vec<TypeId>),
    LoadCode,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub classes: Classes,
    pub kind: MemberKind,
    pub scope: Scope,
    pub names: Option<Texts>,
    /// For each parameter, the types that it may have, if known.
    pub parameters: Option<Vec<Option<Vec<TypeId>>>>,
    pub annotations: Option<Vec<TypeId>>,
    /// The code sees the whole list, so it would notice any change.
    pub is_scan: bool,
    pub uses: Uses,
    pub casts: Option<Vec<TypeId>>,
}

impl Effect {
    /// Whether data flow has told all that it can reach.
    pub fn is_resolved(&self) -> bool {
        match self {
            Effect::Load { names, .. } => names.is_exact(),
            Effect::Members(lookup) => lookup.classes.is_exact(),
            Effect::OnClasses(classes, _) | Effect::Names(classes, _) | Effect::Serialize(classes) => {
                classes.is_exact()
            }
            Effect::Inspect(..) | Effect::SpelledNames(_) => true,
            Effect::Deserialize(_) | Effect::LoadCode => false,
        }
    }

    pub fn classes_mut(&mut self) -> Option<&mut Classes> {
        match self {
            Effect::Members(Lookup { classes, .. }) | Effect::OnClasses(classes, _) | Effect::Serialize(classes) => {
                Some(classes)
            }
            _ => None,
        }
    }

    /// What it does to each class, whichever they are.
    pub fn without_classes(&self) -> Effect {
        let mut effect = self.clone();
        if let Some(classes) = effect.classes_mut() {
            (classes.exact, classes.instances, classes.exposed) = Default::default();
        }
        effect
    }

    /// The part that R8 finds by itself: constant classes and names.
    pub fn constant_part(mut self) -> Option<Effect> {
        if let Some(classes) = self.classes_mut() {
            (classes.instances, classes.exposed) = Default::default();
        }
        match &mut self {
            Effect::Load { names, .. } | Effect::Members(Lookup { names: Some(names), is_scan: false, .. }) => {
                names.0.retain(|name| !name.iter().any(super::texts::is_wildcard));
            }
            Effect::Members(Lookup { kind: MemberKind::Constructor, is_scan: false, .. }) => {}
            Effect::OnClasses(_, Action::Proxy | Action::EnumConstants) => {}
            _ => return None,
        }
        Some(self)
    }
}

impl Call {
    /// Whether it can do more than add pins to what is live.
    pub fn keeps_code(self) -> bool {
        !matches!(self, Call::GetClass | Call::Name(_) | Call::OnClass(_, Action::Inspect(_)))
    }
}

impl Walk<'_> {
    pub fn effects(&mut self, site: Site, call: Call) -> Vec<Effect> {
        let (mut effects, mut contexts, mut next) = (Vec::new(), vec![Vec::new()], 0);
        while let Some(calls) = contexts.get(next).cloned() {
            next += 1;
            self.widened.clear();
            let at = self.reached_through(site, &calls);
            let found = self.effects_at(at, call);
            // Callers may each know a different half: one the class, and another the name.
            let is_vague = |effect: &Effect| match effect {
                Effect::Members(it) => !it.classes.is_exact() || it.names.as_ref().is_some_and(|it| !it.is_exact()),
                _ => false,
            };
            let outermost = calls.last().unwrap_or(&site).method;
            let callers = self.callers(outermost);
            let is_split = calls.len() < MAX_WRAPPERS
                && found.iter().any(is_vague)
                && self.widened.contains(&outermost)
                && contexts.len() + callers.clone().take(MAX_CONTEXTS).count() <= MAX_CONTEXTS
                && callers.clone().all(|caller| caller.method != outermost);
            if is_split {
                contexts.extend(callers.map(|caller| [&calls[..], &[caller]].concat()));
            } else {
                effects.extend(found);
            }
        }
        effects
    }

    fn effects_at(&mut self, at: At, call: Call) -> Vec<Effect> {
        let (program, steps) = (self.program, if call.keeps_code() { STEPS } else { FEW_STEPS });
        let texts = |walk: &mut Self, n| walk.within(steps, |walk| walk.texts(walk.argument(at, n)));
        let classes = |walk: &mut Self, n| walk.within(steps, |walk| walk.classes_of_argument(at, n));
        let lookup = |classes, kind, scope, uses| Lookup {
            classes,
            kind,
            scope,
            names: None,
            parameters: None,
            annotations: None,
            is_scan: false,
            uses,
            casts: None,
        };
        let is_unused = self.layout(at.method).users(at.value).next().is_none();
        let returns = self.inst(at).op.signature(program).map(|(_, proto)| proto.returns);
        let made = returns.filter(|&ty| program.names.is_reference(ty)).unwrap_or(program.known.object);
        vec![match call {
            Call::Load { name, constructs } => {
                let block = &self.body(at.method)[self.layout(at.method).homes[at.value.index()]];
                let is_rejection =
                    |ty| matches!(class_name(program, ty), b"java/lang/VerifyError" | b"java/lang/LinkageError");
                let probes = block.guards(at.value) && block.catches().iter().filter_map(|it| it.ty).any(is_rejection);
                Effect::Load { names: texts(self, name), constructs: constructs.then_some(made), probes }
            }
            Call::ListClasses => Effect::Load { names: Texts::of(&[ANYTHING]), constructs: None, probes: false },
            Call::LoadCode => Effect::LoadCode,
            Call::Find { kind, scope, class, name, parameters } => {
                let Usage { uses, casts, .. } = self.within(steps, |walk| walk.usages(at, false)).remove(0);
                let names = name.map(|name| texts(self, name));
                let parameters =
                    parameters.and_then(|n| self.within(steps, |walk| walk.parameter_types(walk.argument(at, n))));
                let mut effects = names.iter().flat_map(|names| reflected_twice(program, names)).collect::<Vec<_>>();
                effects.push(Effect::Members(Lookup {
                    names,
                    parameters,
                    casts,
                    ..lookup(classes(self, class), kind, scope, uses)
                }));
                return effects;
            }
            Call::List(kind, scope) => {
                let all = lookup(classes(self, 0), kind, scope, Uses::empty());
                let narrowed = |Usage { guard, uses, casts }| {
                    let all = Lookup { uses, casts, ..all.clone() };
                    Effect::Members(match guard {
                        Some(Guard::Annotated(types)) => Lookup { annotations: Some(types), ..all },
                        Some(Guard::Named(names)) => Lookup { names: Some(names), ..all },
                        None => Lookup { is_scan: true, ..all },
                    })
                };
                return self.within(steps, |walk| walk.usages(at, true)).into_iter().map(narrowed).collect();
            }
            Call::Access { kind, class, name } => {
                let found = lookup(classes(self, class), kind, Scope::Inherited, Uses::READ | Uses::WRITE | Uses::CALL);
                Effect::Members(Lookup { names: name.map(|name| texts(self, name)), ..found })
            }
            Call::NewInstance(n) => {
                let found = lookup(classes(self, n), MemberKind::Constructor, Scope::Declared, Uses::CALL);
                Effect::Members(Lookup {
                    parameters: Some(Vec::new()),
                    casts: self
                        .within(steps, |walk| walk.casts(at, false))
                        .or((made != program.known.object).then(|| vec![made])),
                    ..found
                })
            }
            Call::Property { target, name } => {
                // The target may be set later.
                let known = target.map(|n| classes(self, n)).filter(|classes| *classes != Classes::default());
                let targets = known.unwrap_or(Classes { instances: vec![program.known.object], ..Classes::default() });
                let mut names = name.map_or_else(Texts::spelled, |name| texts(self, name));
                // An animation along a path has two properties.
                let is_text =
                    |&n: &usize| self.inst(at).op.argument_type(program, n, made) == Some(program.known.string);
                if let Some(second) = name.map(|n| n + 1).filter(|&n| n < self.inst(at).args.len()).filter(is_text) {
                    names = Texts::collect(names.0.into_iter().chain(texts(self, second).0));
                }
                let capitalized = names.map(|name| {
                    name.iter().enumerate().map(|(n, it)| if n == 0 { it.to_ascii_uppercase() } else { *it }).collect()
                });
                let accessors = Texts(vec![b"get".into(), b"is".into(), b"set".into()]).then(&capitalized);
                let find = |kind, scope, names, uses| {
                    Effect::Members(Lookup { names: Some(names), ..lookup(targets.clone(), kind, scope, uses) })
                };
                let fields =
                    names.is_exact().then(|| find(MemberKind::Field, Scope::Public, names, Uses::READ | Uses::WRITE));
                // Animators find accessors through JNI, which ignores access.
                return fields
                    .into_iter()
                    .chain([find(MemberKind::Method, Scope::Inherited, accessors, Uses::CALL)])
                    .collect();
            }
            Call::OnClass(n, Action::Navigate(pin))
                if pin != Pin::ANNOTATIONS && !self.within(steps, |walk| walk.class_escapes(at)) =>
            {
                Effect::OnClasses(classes(self, n), Action::Inspect(pin))
            }
            Call::CopyEnums => Effect::OnClasses(
                Classes { instances: vec![program.known.enumeration], ..Classes::default() },
                Action::EnumConstants,
            ),
            Call::InspectAny { uses, of_classes } => {
                let members = [MemberKind::Field, MemberKind::Method].map(|kind| Effect::Inspect(kind, uses));
                let classes =
                    of_classes.then(|| Effect::OnClasses(Classes::any(program), Action::Navigate(Pin::ANNOTATIONS)));
                return members.into_iter().chain(classes).collect();
            }
            Call::OnClass(n, action) => Effect::OnClasses(classes(self, n), action),
            Call::GetClass | Call::Name(_) if is_unused => return Vec::new(),
            Call::GetClass if !self.within(steps, |walk| walk.identity_shows(at)) => return Vec::new(),
            Call::GetClass => Effect::OnClasses(
                self.within(steps, |walk| walk.instances(walk.argument(at, 0))),
                Action::Inspect(Pin::IDENTITY),
            ),
            Call::Name(pin) => {
                let is_kept = self.within(steps, |walk| walk.name_is_kept(at));
                // Where names change, only those that stay need to be made up as they were.
                let (shown, classes) = (if self.renames() { Pin::empty() } else { pin }, classes(self, 0));
                let names = if is_kept { Effect::Names(classes.clone(), pin) } else { Effect::SpelledNames(pin) };
                let shown = Effect::OnClasses(classes, Action::Inspect(shown | Pin::IDENTITY));
                return [names].into_iter().chain((is_kept || !self.renames()).then_some(shown)).collect();
            }
            Call::Inspect(_, Uses::TYPES | Uses::OWNER) if !self.within(FEW_STEPS, |walk| walk.class_escapes(at)) => {
                return Vec::new();
            }
            Call::Inspect(kind, uses) => Effect::Inspect(kind, uses),
            Call::Serialize(n) => Effect::Serialize(classes(self, n)),
            Call::Deserialize => match self.within(FEW_STEPS, |walk| walk.casts(at, true)) {
                Some(casts) if casts.iter().all(|&ty| holds_nothing_of_ours(program, ty)) => return Vec::new(),
                casts => Effect::Deserialize(casts.unwrap_or_default()),
            },
        }]
    }

    /// The classes that an argument is or lists; or, if it is any other object, those that it can have.
    pub fn classes_of_argument(&mut self, call: At, n: usize) -> Classes {
        let (program, argument) = (self.program, self.argument(call, n));
        let ty = self.inst(call).op.argument_type(program, n, program.known.void).unwrap_or(program.known.object);
        if ty == program.known.class {
            return self.classes(argument);
        } else if class_name(program, ty) == b"java/lang/reflect/AnnotatedElement" {
            return Classes::any(program);
        } else if program.names.element(ty) != Some(program.known.class) {
            return self.instances(argument);
        }
        let mut classes = Classes::default();
        match self.contents(argument).filter(|contents| contents.arrays.is_empty()) {
            Some(contents) => contents.values.into_iter().for_each(|value| classes.add(self.classes(value))),
            None => classes = Classes::any(program),
        }
        classes.tidied(program)
    }

    /// What an array of parameter types holds, if its length is known.
    fn parameter_types(&mut self, array: At) -> Option<Vec<Option<Vec<TypeId>>>> {
        let made = match self.origins(array)[..] {
            [] => return Some(Vec::new()),
            [Origin::Made(made, _)] => made,
            _ => return None,
        };
        let (body, inst) = (self.body(made.method), self.inst(made));
        let mut slots: Vec<Vec<At>> = match inst.op {
            Op::FilledArray(_) => inst.args.iter().map(|&value| vec![made.with(value)]).collect(),
            Op::NewArray(_) => vec![Vec::new(); usize::from(u8::try_from(body.as_const(inst.args[0])?).ok()?)],
            _ => return None,
        };
        for (user, _) in self.layout(made.method).users(made.value).filter(|&(_, n)| n == 0) {
            if let (Op::ArrayPut(_), &[_, index, value]) = (body[user].op, &body[user].args[..]) {
                let slot = body.as_const(index).and_then(|index| slots.get_mut(index as usize));
                slot.into_iter().for_each(|slot| slot.push(made.with(value)));
            }
        }
        // Anything else that is stored in it could be in any place.
        let count = slots.iter().map(Vec::len).sum::<usize>();
        let is_settled =
            self.contents(array).is_some_and(|contents| contents.values.len() == count && contents.arrays.is_empty());
        let types = |slot: Vec<At>| {
            let mut classes = Classes::default();
            slot.into_iter().for_each(|value| classes.add(self.classes(value)));
            (is_settled && classes.is_exact() && !classes.with_supertypes && !classes.exact.is_empty())
                .then_some(classes.exact)
        };
        Some(slots.into_iter().map(types).collect())
    }
}

/// The effects of the platform's hidden methods, which code can only call by reflection.
fn reflected_twice<'a>(program: &'a Program, names: &'a Texts) -> impl Iterator<Item = Effect> {
    names.0.iter().filter_map(|name| match &name[..] {
        b"allocateInstance" | b"getConstructorId" | b"newConstructorForSerialization" => {
            Some(Effect::OnClasses(Classes::any(program), Action::Allocate))
        }
        b"makeDexElements" | b"makePathElements" | b"makeInMemoryDexElements" | b"addDexPath" => Some(Effect::LoadCode),
        b"forName" | b"loadClass" | b"findClass" => {
            Some(Effect::Load { names: Texts::spelled(), constructs: None, probes: false })
        }
        _ => None,
    })
}
