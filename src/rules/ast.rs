//! What a set of rule files says, as plain data.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;

use super::{Captures, Filter, Pattern};
use crate::program::Access;

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub keeps: Vec<KeepRule>,
    pub assumptions: Vec<AssumeRule>,
    pub explanations: Vec<Explanation>,
    pub why_keeping: Vec<ClassSpec>,
    pub check_discard: Vec<ClassSpec>,
    /// Members whose string values or arguments name classes or members.
    pub identifier_name_strings: Vec<ClassSpec>,
    pub removed_log_levels: Vec<LogLevelRule>,
    pub kotlin_null_checks: Option<KotlinNullChecks>,

    pub dont_shrink: bool,
    pub dont_optimize: bool,
    pub dont_obfuscate: bool,
    pub dont_repackage: bool,
    pub ignore_warnings: bool,

    /// One filter for each use of the option; see [`Filter::any`].
    pub keep_attributes: Vec<Filter>,
    pub dont_warn: Vec<Filter>,
    pub keep_package_names: Vec<Filter>,
    pub adapt_class_strings: Vec<Filter>,
    pub adapt_resource_file_names: Vec<Filter>,
    pub adapt_resource_file_contents: Vec<Filter>,

    /// Packages are written with dots; the empty one is the root.
    pub repackage_classes: Option<String>,
    pub flatten_package_hierarchy: Option<String>,
    pub rename_source_file: Option<String>,
    pub apply_mapping: Option<PathBuf>,
    pub library_jars: Vec<PathBuf>,

    pub print_mapping: Option<Destination>,
    pub print_usage: Option<Destination>,
    pub print_seeds: Option<Destination>,
    pub print_configuration: Option<Destination>,

    /// Every option read, with includes expanded: what `-printconfiguration` prints.
    pub configuration: String,
    /// Options that were accepted but have no effect that their author would expect.
    pub warnings: Vec<String>,
}

impl Rules {
    /// Whether `-keepattributes` names an attribute such as `Signature`.
    pub fn keeps_attribute(&self, name: &str) -> bool {
        Filter::any(&self.keep_attributes, name.as_bytes())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Stdout,
    File(PathBuf),
}

/// Where a rule was written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub file: Arc<str>,
    pub line: u32,
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug)]
pub struct KeepRule {
    /// The `-if` part.
    pub condition: Option<ClassSpec>,
    pub kind: KeepKind,
    pub modifiers: KeepModifiers,
    pub class: ClassSpec,
}

/// The three `...names` forms are these with `ALLOW_SHRINKING`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeepKind {
    ClassAndMembers,
    Members,
    ClassesWithMembers,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct KeepModifiers: u8 {
        const ALLOW_SHRINKING = 1;
        const ALLOW_OPTIMIZATION = 1 << 1;
        const ALLOW_OBFUSCATION = 1 << 2;
        const ALLOW_ANNOTATION_REMOVAL = 1 << 3;
        const INCLUDE_DESCRIPTOR_CLASSES = 1 << 4;
    }
}

#[derive(Clone, Debug)]
pub struct AssumeRule {
    pub kind: AssumeKind,
    pub class: ClassSpec,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AssumeKind {
    NoSideEffects,
    Values,
    /// The method changes nothing but its receiver.
    NoExternalSideEffects,
}

/// What follows `return` in a member specification.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AssumedValue {
    Null,
    NonNull,
    /// Both ends included. `false` is 0 and `true` is 1.
    Range(i64, i64),
    /// The value of a static field, given by its class's descriptor and its name.
    Field {
        class: String,
        name: String,
    },
}

/// `-maximumremovedandroidloglevel`: calls of `android.util.Log` up to `level` go (2 is verbose, 7 assert).
#[derive(Clone, Debug)]
pub struct LogLevelRule {
    pub level: u8,
    /// The calling methods that the rule is about; all if absent.
    pub callers: Option<ClassSpec>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KotlinNullChecks {
    Keep,
    RemoveMessage,
    Remove,
}

/// `-explainreflection`: what some reflective calls can reach, where data flow cannot tell.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The names of the reflective methods called, such as `getDeclaredMethods`.
    pub calls: Filter,
    /// The methods that hold the calls.
    pub sites: ClassSpec,
    /// `-reflectedfrom`: where the classes come from, instead of the call's own operand.
    pub sources: Vec<ClassSource>,
    /// `-reaches`: the calls reach only what one of these matches. `None` narrows nothing.
    pub reaches: Option<Vec<ClassSpec>>,
}

#[derive(Clone, Debug)]
pub struct ClassSource {
    /// Counted from 1; if absent, every argument that can be a class, a type or any object.
    pub argument: Option<usize>,
    pub methods: ClassSpec,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FlagTest {
    pub required: Access,
    pub forbidden: Access,
}

impl FlagTest {
    /// Of several required visibilities, any one will do.
    pub fn matches(self, access: Access) -> bool {
        let visibility = self.required & Access::VISIBILITY;
        (visibility.is_empty() || access.intersects(visibility))
            && access.contains(self.required - Access::VISIBILITY)
            && !access.intersects(self.forbidden)
    }
}

#[derive(Clone, Debug, Default)]
pub struct ClassSpec {
    pub origin: Origin,
    pub annotations: Vec<Pattern>,
    /// Includes `interface`, `enum` and `@interface`.
    pub flags: FlagTest,
    pub names: Filter,
    /// `extends` and `implements` mean the same: some proper supertype matches.
    pub supertype: Option<SupertypeSpec>,
    pub members: Vec<MemberSpec>,
}

#[derive(Clone, Debug)]
pub struct SupertypeSpec {
    pub annotations: Vec<Pattern>,
    pub name: Pattern,
}

#[derive(Clone, Debug)]
pub struct MemberSpec {
    pub annotations: Vec<Pattern>,
    pub flags: FlagTest,
    pub shape: MemberShape,
    pub value: Option<AssumedValue>,
}

#[derive(Clone, Debug)]
pub enum MemberShape {
    /// `*`
    All,
    /// `<fields>`
    AllFields,
    /// `<methods>`
    AllMethods,
    Field {
        ty: Pattern,
        name: Filter,
    },
    /// Constructors have the name `<init>` and return `void`.
    Method {
        returns: Pattern,
        name: Filter,
        parameters: Vec<Pattern>,
    },
}

impl ClassSpec {
    /// This specification with each back-reference replaced by the text that `captures` holds for it.
    pub fn substitute(&self, captures: &Captures) -> ClassSpec {
        let all = |patterns: &[Pattern]| patterns.iter().map(|p| p.substitute(captures)).collect();
        let member = |member: &MemberSpec| MemberSpec {
            annotations: all(&member.annotations),
            flags: member.flags,
            value: member.value.clone(),
            shape: match &member.shape {
                MemberShape::Field { ty, name } => {
                    MemberShape::Field { ty: ty.substitute(captures), name: name.substitute(captures) }
                }
                MemberShape::Method { returns, name, parameters } => MemberShape::Method {
                    returns: returns.substitute(captures),
                    name: name.substitute(captures),
                    parameters: all(parameters),
                },
                other => other.clone(),
            },
        };
        ClassSpec {
            origin: self.origin.clone(),
            annotations: all(&self.annotations),
            flags: self.flags,
            names: self.names.substitute(captures),
            supertype: (self.supertype.as_ref())
                .map(|s| SupertypeSpec { annotations: all(&s.annotations), name: s.name.substitute(captures) }),
            members: self.members.iter().map(member).collect(),
        }
    }
}
