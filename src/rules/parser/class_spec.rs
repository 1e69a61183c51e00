//! Class specifications: `@A public class a.* extends B { members }`.

use super::scanner::{Scanner, suggest};
use crate::Result;
use crate::program::Access;
use crate::rules::{AssumedValue, ClassSpec, Filter, FlagTest, MemberShape, MemberSpec, Pattern, SupertypeSpec};

const CLASS_FLAGS: [(&str, Access); 7] = [
    ("public", Access::PUBLIC),
    ("private", Access::PRIVATE),
    ("protected", Access::PROTECTED),
    ("static", Access::STATIC),
    ("final", Access::FINAL),
    ("abstract", Access::ABSTRACT),
    ("synthetic", Access::SYNTHETIC),
];
const MEMBER_FLAGS: [(&str, Access); 8] = [
    ("synchronized", Access::SYNCHRONIZED),
    ("volatile", Access::VOLATILE),
    ("bridge", Access::BRIDGE),
    ("transient", Access::TRANSIENT),
    ("varargs", Access::VARARGS),
    ("native", Access::NATIVE),
    ("strictfp", Access::STRICT),
    ("constructor", Access::CONSTRUCTOR),
];
const CLASS_KINDS: [(&str, Access); 3] =
    [("class", Access::empty()), ("interface", Access::INTERFACE), ("enum", Access::ENUM)];

/// Parses the specifications of one rule, which share the numbering of wildcards.
pub(super) struct SpecParser<'s, 'a> {
    pub scanner: &'s mut Scanner<'a>,
    wildcards: usize,
}

impl<'s, 'a> SpecParser<'s, 'a> {
    pub fn new(scanner: &'s mut Scanner<'a>) -> Self {
        SpecParser { scanner, wildcards: 0 }
    }

    pub fn class(&mut self) -> Result<ClassSpec> {
        let origin = self.scanner.origin(self.scanner.offset());
        let mut spec = ClassSpec { origin, ..ClassSpec::default() };
        self.class_header(&mut spec)?;
        loop {
            let quote = ["'", "\""].into_iter().find(|quote| self.scanner.eat(quote));
            let negated = self.scanner.eat("!");
            spec.names.patterns.push((self.pattern("a class name")?, negated));
            if let Some(quote) = quote {
                self.scanner.expect(quote, "")?;
            }
            if !self.scanner.eat(",") {
                break;
            }
        }
        if self.scanner.eat_word("extends") || self.scanner.eat_word("implements") {
            let annotations = self.annotations()?;
            spec.supertype = Some(SupertypeSpec { annotations, name: self.pattern("the name of a supertype")? });
        }
        if self.scanner.eat("{") {
            while !self.scanner.eat("}") {
                if self.scanner.rest().is_empty() || self.scanner.rest().starts_with('-') {
                    self.scanner.expect("}", "close the list of members")?;
                }
                spec.members.push(self.member()?);
            }
        } else if !self.scanner.at_option() {
            let help = suggest(self.scanner.peek_word(), ["extends", "implements"], "members go between `{` and `}`");
            return Err(self.scanner.error("unexpected text after the class name", &help));
        }
        Ok(spec)
    }

    /// Annotations and flags in any order, then the kind of class.
    fn class_header(&mut self, spec: &mut ClassSpec) -> Result<()> {
        loop {
            let negated = self.scanner.eat("!");
            let (flag, is_last) = if self.scanner.eat("@") {
                if !self.scanner.eat_word("interface") {
                    if negated {
                        return Err(self.scanner.error("an annotation cannot be negated", ""));
                    }
                    spec.annotations.push(self.pattern("the name of an annotation")?);
                    continue;
                }
                (Access::ANNOTATION, true)
            } else if let Some(flag) = self.keyword(&CLASS_FLAGS) {
                (flag, false)
            } else if let Some(flag) = self.keyword(&CLASS_KINDS) {
                (flag, true)
            } else {
                let keywords = CLASS_FLAGS.iter().chain(&CLASS_KINDS).map(|(name, _)| *name);
                let help = suggest(self.scanner.peek_word(), keywords, "write `class` before the name");
                return Err(self.scanner.error("expected `class`, `interface` or `enum`", &help));
            };
            set(&mut spec.flags, flag, negated);
            if is_last {
                return Ok(());
            }
        }
    }

    fn keyword(&mut self, table: &[(&str, Access)]) -> Option<Access> {
        table.iter().find(|(name, _)| self.scanner.eat_word(name)).map(|&(_, flag)| flag)
    }

    fn annotations(&mut self) -> Result<Vec<Pattern>> {
        let mut annotations = Vec::new();
        while self.scanner.eat("@") {
            annotations.push(self.pattern("the name of an annotation")?);
        }
        Ok(annotations)
    }

    fn pattern(&mut self, what: &str) -> Result<Pattern> {
        if self.scanner.peek_word().is_empty() || self.scanner.at_option() {
            return Err(self.scanner.error(format_args!("expected {what}"), ""));
        }
        let word = self.scanner.word();
        if word.split('<').skip(1).any(|after| !after.starts_with(|c: char| c.is_ascii_digit())) {
            let help = suggest(word, ["<init>", "<clinit>", "<fields>", "<methods>"], "leave type arguments out");
            return Err(self.scanner.error_behind("unexpected `<`", &help));
        }
        Pattern::parse(word, &mut self.wildcards).map_err(|cause| self.scanner.error_behind(cause, ""))
    }

    fn member(&mut self) -> Result<MemberSpec> {
        let (mut annotations, mut flags) = (Vec::new(), FlagTest::default());
        let negated_type = loop {
            annotations.extend(self.annotations()?);
            let negated = self.scanner.eat("!");
            match self.keyword(&CLASS_FLAGS).or_else(|| self.keyword(&MEMBER_FLAGS)) {
                Some(flag) => set(&mut flags, flag, negated),
                None => break negated,
            }
        };
        if negated_type {
            return Err(self.scanner.error("only a modifier or a member's name can be negated", ""));
        }
        let shape = self.member_shape()?;
        let has_value = self.scanner.eat_word("return") || self.scanner.eat("=");
        let value = if has_value { Some(self.value()?) } else { None };
        let keywords = CLASS_FLAGS.iter().chain(&MEMBER_FLAGS).map(|(name, _)| *name);
        if !self.scanner.eat(";") {
            let written = match &shape {
                MemberShape::Field { ty, .. } => String::from_utf8_lossy(ty.prefix()),
                _ => "".into(),
            };
            let help = suggest(&written, keywords, "each member ends with `;`");
            self.scanner.expect(";", &help)?;
        }
        Ok(MemberSpec { annotations, flags, shape, value })
    }

    fn member_shape(&mut self) -> Result<MemberShape> {
        if self.scanner.eat_word("<fields>") {
            return Ok(MemberShape::AllFields);
        }
        if self.scanner.eat_word("<methods>") {
            return Ok(MemberShape::AllMethods);
        }
        if let Some(name) = self.special_name() {
            return self.method(Pattern::literal("void"), name);
        }
        let is_star = self.scanner.peek_word() == "*";
        let ty = self.pattern("a member")?;
        if is_star && self.scanner.rest().starts_with(';') {
            self.wildcards -= 1;
            return Ok(MemberShape::All);
        }
        if self.scanner.rest().starts_with('(') {
            // A constructor, written with its class's name.
            return self.method(Pattern::literal("void"), Filter::of(Pattern::literal("<init>")));
        }
        if self.scanner.rest().starts_with(';') {
            return Err(self.scanner.error_behind("a member needs a type and a name", "`***` stands for any type"));
        }
        let name = match self.special_name() {
            Some(name) => name,
            None => {
                let negated = self.scanner.eat("!");
                Filter { patterns: vec![(self.pattern("a member's name")?, negated)] }
            }
        };
        if self.scanner.rest().starts_with('(') { self.method(ty, name) } else { Ok(MemberShape::Field { ty, name }) }
    }

    fn special_name(&mut self) -> Option<Filter> {
        let name = ["<init>", "<clinit>"].into_iter().find(|name| self.scanner.eat_word(name))?;
        Some(Filter::of(Pattern::literal(name)))
    }

    fn method(&mut self, returns: Pattern, name: Filter) -> Result<MemberShape> {
        self.scanner.expect("(", "`(...)` stands for any parameters")?;
        let mut parameters = Vec::new();
        while !self.scanner.eat(")") {
            if !parameters.is_empty() {
                self.scanner.expect(",", "list the parameters' types without their names, then `)`")?;
            }
            parameters.push(self.pattern("a parameter's type")?);
            if parameters.len() > 256 {
                return Err(self.scanner.error_behind("no method has this many parameters", ""));
            }
        }
        Ok(MemberShape::Method { returns, name, parameters })
    }

    fn value(&mut self) -> Result<AssumedValue> {
        let is_annotation = self.scanner.eat("@");
        let mut text = self.scanner.word().to_owned();
        // A range may have spaces around its dots.
        while text.ends_with("..") && !self.scanner.peek_word().is_empty() || self.scanner.rest().starts_with("..") {
            text.push_str(self.scanner.word());
        }
        let (low, high) = text.split_once("..").unwrap_or((&text, &text));
        Ok(match (text.as_str(), low.parse(), high.parse(), text.rsplit_once('.')) {
            ("NonNull", ..) if is_annotation => AssumedValue::NonNull,
            ("_NONNULL_", ..) => AssumedValue::NonNull,
            ("null", ..) => AssumedValue::Null,
            ("false", ..) => AssumedValue::Range(0, 0),
            ("true", ..) => AssumedValue::Range(1, 1),
            (_, Ok(low), Ok(high), _) if low <= high => AssumedValue::Range(low, high),
            (.., Some((class, name))) if text.starts_with(|c: char| c.is_alphabetic() || "_$".contains(c)) => {
                AssumedValue::Field { class: format!("L{};", class.replace('.', "/")), name: name.into() }
            }
            _ => {
                let help = "write `true`, `false`, `null`, a whole number, a range such as `1..5` or a static field";
                return Err(self.scanner.error_behind("this is not a value", help));
            }
        })
    }
}

fn set(flags: &mut FlagTest, flag: Access, negated: bool) {
    *if negated { &mut flags.forbidden } else { &mut flags.required } |= flag;
}
