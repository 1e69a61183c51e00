//! Whether a class or member fits a specification.

use super::index::source_name;
use super::{Captures, ClassSpec, MemberShape, MemberSpec, Pattern};
use crate::dex::Annotation;
use crate::dex::values::Visibility;
use crate::program::{Access, FieldId, MethodId, Program, StringId, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Member {
    Field(FieldId),
    Method(MethodId),
}

impl Member {
    pub fn declared_by(program: &Program, class: TypeId) -> impl Iterator<Item = Member> + Clone {
        let (fields, methods) =
            program.class(class).map_or((&[][..], &[][..]), |class| (&class.fields, &class.methods));
        fields.iter().copied().map(Member::Field).chain(methods.iter().copied().map(Member::Method))
    }

    /// What a rule about `class` can name: its members, and those that it inherits and does not override.
    pub fn visible_in(program: &Program, class: TypeId) -> impl Iterator<Item = Member> + Clone {
        let superclasses = std::iter::successors(Some(class), |&ty| program.class(ty)?.superclass);
        let declared = superclasses.chain(program.all_interfaces(class).iter().copied());
        declared.flat_map(|ty| Member::declared_by(program, ty)).filter(move |it| it.is_visible_in(program, class))
    }

    /// For a member of `class` or of one of its supertypes.
    pub fn is_visible_in(self, program: &Program, class: TypeId) -> bool {
        match self {
            Member::Method(id) if program[id].owner != class => {
                program.resolve_method(class, program[id].name, program[id].proto) == Some(id)
            }
            _ => true,
        }
    }

    pub fn name(self, program: &Program) -> StringId {
        match self {
            Member::Field(field) => program[field].name,
            Member::Method(method) => program[method].name,
        }
    }

    pub fn access(self, program: &Program) -> Access {
        match self {
            Member::Field(field) => program[field].access,
            Member::Method(method) => program[method].access,
        }
    }

    pub fn owner(self, program: &Program) -> TypeId {
        match self {
            Member::Field(field) => program[field].owner,
            Member::Method(method) => program[method].owner,
        }
    }
}

fn has_all<'a>(
    program: &Program,
    patterns: &[Pattern],
    annotations: impl Iterator<Item = &'a Annotation> + Clone,
    captures: &mut Captures,
) -> bool {
    // The compiler's own, such as `Signature`, are attributes to the authors of rules.
    let annotations = annotations.filter(|it| it.visibility != Visibility::System);
    patterns.iter().all(|pattern| annotations.clone().any(|it| pattern.matches(source_name(program, it.ty), captures)))
}

impl ClassSpec {
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let supertype = self.supertype.iter().flat_map(|spec| spec.annotations.iter().chain([&spec.name]));
        let header = self.annotations.iter().chain(self.names.patterns.iter().map(|(name, _)| name)).chain(supertype);
        header.chain(self.members.iter().flat_map(MemberSpec::patterns))
    }

    /// Room for what this specification's own back-references need.
    pub fn captures(&self) -> Captures {
        Captures::wanted_by(self.patterns())
    }

    /// Matches all but the members.
    pub fn matches_class(&self, program: &Program, ty: TypeId, captures: &mut Captures) -> bool {
        let Some(class) = program.class(ty) else { return false };
        self.flags.matches(class.access)
            && has_all(program, &self.annotations, class.annotations.iter(), captures)
            && self.names.matches(source_name(program, ty), captures)
            && self.supertype.as_ref().is_none_or(|spec| {
                program.superclasses(ty).skip(1).chain(program.all_interfaces(ty).iter().copied()).any(|supertype| {
                    let annotations = program.class(supertype).map_or(&[][..], |class| &class.annotations);
                    has_all(program, &spec.annotations, annotations.iter(), captures)
                        && spec.name.matches(source_name(program, supertype), captures)
                })
            })
    }

    /// Whether some member specification matches.
    pub fn matches_member(&self, program: &Program, member: Member, captures: &mut Captures) -> bool {
        self.members.iter().any(|spec| spec.matches(program, member, captures))
    }

    /// Matches a member and the class that declares it. With no members listed, all match.
    pub fn matches_declared(&self, program: &Program, member: Member) -> bool {
        let captures = &mut self.captures();
        self.matches_class(program, member.owner(program), captures)
            && (self.members.is_empty() || self.matches_member(program, member, captures))
    }
}

impl MemberSpec {
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let (ty, name, parameters) = match &self.shape {
            MemberShape::Field { ty, name } => (Some(ty), &name.patterns[..], &[][..]),
            MemberShape::Method { returns, name, parameters } => (Some(returns), &name.patterns[..], &parameters[..]),
            _ => (None, &[][..], &[][..]),
        };
        self.annotations.iter().chain(ty).chain(name.iter().map(|(name, _)| name)).chain(parameters)
    }

    pub fn matches(&self, program: &Program, member: Member, captures: &mut Captures) -> bool {
        match member {
            Member::Field(field) => self.matches_field(program, field, captures),
            Member::Method(method) => self.matches_method(program, method, captures),
        }
    }

    fn matches_field(&self, program: &Program, id: FieldId, captures: &mut Captures) -> bool {
        let field = &program[id];
        self.flags.matches(field.access)
            && has_all(program, &self.annotations, field.annotations.iter(), captures)
            && match &self.shape {
                MemberShape::All | MemberShape::AllFields => true,
                MemberShape::Field { ty, name } => {
                    ty.matches_type(program.source_descriptor(field.ty), captures)
                        && name.matches(program.names.string(program.source_field_name(id)), captures)
                }
                MemberShape::AllMethods | MemberShape::Method { .. } => false,
            }
    }

    fn matches_method(&self, program: &Program, id: MethodId, captures: &mut Captures) -> bool {
        let method = &program[id];
        let mut access = method.access;
        access.set(Access::SYNCHRONIZED, access.intersects(Access::SYNCHRONIZED | Access::DECLARED_SYNCHRONIZED));
        // As in R8, an annotation on a parameter counts.
        let annotations = method.annotations.iter().chain(method.parameter_annotations.iter().flatten());
        let is_initializer = method.name == program.known.clinit;
        self.flags.matches(access)
            && has_all(program, &self.annotations, annotations, captures)
            && match &self.shape {
                MemberShape::All | MemberShape::AllMethods => !is_initializer,
                MemberShape::Method { returns, name, parameters } => {
                    let proto = program.proto_of(id);
                    let text = program.names.string(program.source_method_name(id));
                    name.exact().map_or(!is_initializer, |exact| exact == text)
                        && returns.matches_type(program.source_descriptor(proto.returns), captures)
                        && name.matches(text, captures)
                        && matches_parameters(program, parameters, &proto.parameters, captures)
                }
                MemberShape::AllFields | MemberShape::Field { .. } => false,
            }
    }
}

/// On a mismatch, only the latest `...` needs to take one more parameter.
fn matches_parameters(program: &Program, patterns: &[Pattern], types: &[TypeId], captures: &mut Captures) -> bool {
    let (mut pattern, mut at, mut retry) = (0, 0, None);
    while at < types.len() {
        match (patterns.get(pattern), retry) {
            (Some(any), _) if any.is_any_parameters() => (pattern, retry) = (pattern + 1, Some((pattern + 1, at))),
            (Some(one), _) if one.matches_type(program.source_descriptor(types[at]), captures) => {
                (pattern, at) = (pattern + 1, at + 1);
            }
            (_, Some((after, taken))) => (pattern, at, retry) = (after, taken + 1, Some((after, taken + 1))),
            (_, None) => return false,
        }
    }
    patterns[pattern..].iter().all(Pattern::is_any_parameters)
}
