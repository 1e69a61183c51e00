//! Wildcard patterns for names, types and paths.
//!
//! Patterns and the names that they are matched against separate packages with `/`, as
//! descriptors do. Types are otherwise spelled as in Java: `int`, `java/lang/String[]`.

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

/// Bounds the depth of matching.
const MAX_WILDCARDS: usize = 64;
/// A pattern with back-references is matched by plain backtracking, whose cost is this power of the name's length.
const MAX_WILDCARDS_WITH_REFERENCE: usize = 4;
const PRIMITIVES: [(u8, &str); 9] = [
    (b'Z', "boolean"),
    (b'B', "byte"),
    (b'C', "char"),
    (b'S', "short"),
    (b'I', "int"),
    (b'J', "long"),
    (b'F', "float"),
    (b'D', "double"),
    (b'V', "void"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Wildcard {
    /// `?`
    Character,
    /// `*`
    Segment,
    /// `**`
    Name,
    /// `***`
    Type,
    /// `%`
    Primitive,
    /// `...`
    Parameters,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(Vec<u8>),
    /// With its number within the rule, from 0.
    Wildcard(Wildcard, usize),
    Reference(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    parts: Vec<Part>,
}

/// The text that each wildcard of a rule matched, for back-references.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Captures {
    /// Only wildcards that have a slot are recorded, so the default records nothing.
    texts: Vec<Option<Vec<u8>>>,
}

impl Captures {
    /// Records the wildcards that `patterns` refer back to.
    pub fn wanted_by<'a>(patterns: impl IntoIterator<Item = &'a Pattern>) -> Captures {
        let mut texts = Vec::new();
        for part in patterns.into_iter().flat_map(|pattern| &pattern.parts) {
            if let &Part::Reference(number) = part {
                texts.resize(texts.len().max(number + 1), None);
                texts[number] = Some(Vec::new());
            }
        }
        Captures { texts }
    }

    fn record(&mut self, number: usize, text: &[u8]) {
        if let Some(Some(slot)) = self.texts.get_mut(number) {
            text.clone_into(slot);
        }
    }

    fn get(&self, number: usize) -> &[u8] {
        self.texts.get(number).and_then(Option::as_deref).unwrap_or_default()
    }
}

impl Pattern {
    /// Reads a class name, type or member name. `wildcards` counts those of the rule so far.
    pub fn parse(text: &str, wildcards: &mut usize) -> Result<Pattern, String> {
        let mut pattern = match text {
            "..." => {
                *wildcards += 1;
                Pattern { parts: vec![Part::Wildcard(Wildcard::Parameters, *wildcards - 1)] }
            }
            _ => Pattern::parse_path(&text.replace('.', "/"), wildcards)?,
        };
        // On its own, `*` is any class in any package.
        if let [Part::Wildcard(wildcard @ Wildcard::Segment, _)] = &mut pattern.parts[..] {
            *wildcard = Wildcard::Name;
        }
        Ok(pattern)
    }

    /// Reads a pattern in which dots are text.
    pub fn parse_path(text: &str, wildcards: &mut usize) -> Result<Pattern, String> {
        let (mut pattern, first) = (Pattern { parts: Vec::new() }, *wildcards);
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            let (wildcard, length) = match rest {
                [b'*', b'*', b'*', ..] => (Wildcard::Type, 3),
                [b'*', b'*', ..] => (Wildcard::Name, 2),
                [b'*', ..] => (Wildcard::Segment, 1),
                [b'?', ..] => (Wildcard::Character, 1),
                [b'%', ..] => (Wildcard::Primitive, 1),
                [b'<', b'0'..=b'9', ..] => {
                    let after = &text[text.len() - rest.len() + 1..];
                    let (digits, tail) = after.split_once('>').ok_or("a back-reference ends with `>`")?;
                    let number = digits.parse().ok().filter(|n| (1..=*wildcards).contains(n));
                    let number = number.ok_or_else(|| {
                        format!("`<{digits}>` refers to no wildcard: the rule has {wildcards} before it")
                    })?;
                    pattern.parts.push(Part::Reference(number - 1));
                    rest = tail.as_bytes();
                    continue;
                }
                _ => {
                    pattern.push_text(&rest[..1]);
                    rest = &rest[1..];
                    continue;
                }
            };
            pattern.parts.push(Part::Wildcard(wildcard, *wildcards));
            *wildcards += 1;
            rest = &rest[length..];
        }
        let limit = if pattern.has_reference() { MAX_WILDCARDS_WITH_REFERENCE } else { MAX_WILDCARDS };
        if *wildcards - first > limit || pattern.parts.len() > 4 * MAX_WILDCARDS {
            return Err(format!("this name has too many wildcards (the limit is {limit})"));
        }
        Ok(pattern)
    }

    pub fn literal(text: &str) -> Pattern {
        Pattern { parts: vec![Part::Text(text.into())] }
    }

    fn push_text(&mut self, text: &[u8]) {
        match self.parts.last_mut() {
            Some(Part::Text(last)) => last.extend_from_slice(text),
            _ => self.parts.push(Part::Text(text.to_vec())),
        }
    }

    fn has_reference(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Reference(_)))
    }

    /// The one name that matches, if there is no wildcard.
    pub fn exact(&self) -> Option<&[u8]> {
        (self.parts.len() == 1).then(|| self.prefix()).filter(|text| !text.is_empty())
    }

    /// What every matching name starts with.
    pub fn prefix(&self) -> &[u8] {
        if let Some(Part::Text(text)) = self.parts.first() { text } else { &[] }
    }

    /// What every matching name ends with.
    pub fn suffix(&self) -> &[u8] {
        if let Some(Part::Text(text)) = self.parts.last() { text } else { &[] }
    }

    /// The longest text that every matching name holds.
    pub fn longest_text(&self) -> &[u8] {
        let texts = self.parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None });
        texts.max_by_key(|text| text.len()).map_or(&[], |text| text)
    }

    /// Whether this is `...`.
    pub fn is_any_parameters(&self) -> bool {
        matches!(self.parts[..], [Part::Wildcard(Wildcard::Parameters, _)])
    }

    pub fn substitute(&self, captures: &Captures) -> Pattern {
        let mut result = Pattern { parts: Vec::new() };
        for part in &self.parts {
            match part {
                Part::Text(text) => result.push_text(text),
                Part::Reference(number) if !captures.get(*number).is_empty() => result.push_text(captures.get(*number)),
                other => result.parts.push(other.clone()),
            }
        }
        result
    }

    pub fn matches(&self, name: &[u8], captures: &mut Captures) -> bool {
        match &self.parts[..] {
            [Part::Text(text)] => return text == name,
            _ if !name.starts_with(self.prefix()) || !name.ends_with(self.suffix()) => return false,
            _ => {}
        }
        let remembers = self.parts.len() > 5 && !self.has_reference();
        let failed = FixedBitSet::with_capacity(if remembers { self.parts.len() * (name.len() + 1) } else { 0 });
        Search { parts: &self.parts, name, captures, failed }.matches_from(0, 0)
    }

    /// Matches the type that a descriptor such as `[I` stands for.
    pub fn matches_type(&self, descriptor: &[u8], captures: &mut Captures) -> bool {
        let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
        let element = match &descriptor[dimensions..] {
            [b'L', name @ .., b';'] => name,
            // `**` and its like stand for classes only, although `**[]` takes any array of one dimension.
            _ if dimensions == 0 && matches!(self.parts[..], [Part::Wildcard(Wildcard::Name, _)]) => return false,
            primitive => PRIMITIVES.iter().find(|(code, _)| [*code] == primitive).map_or(primitive, |p| p.1.as_bytes()),
        };
        if dimensions == 0 {
            return self.matches(element, captures);
        }
        let mut name = SmallVec::<u8, 128>::from(element);
        name.extend(b"[]".iter().copied().cycle().take(2 * dimensions));
        self.matches(&name, captures)
    }
}

struct Search<'a> {
    parts: &'a [Part],
    name: &'a [u8],
    captures: &'a mut Captures,
    /// The pairs of part and position that led nowhere; empty if the pattern is too simple to need it.
    failed: FixedBitSet,
}

impl Search<'_> {
    fn matches_from(&mut self, part: usize, at: usize) -> bool {
        let rest = &self.name[at..];
        let (wildcard, number) = match self.parts.get(part) {
            None => return rest.is_empty(),
            Some(Part::Text(text)) => return rest.starts_with(text) && self.matches_from(part + 1, at + text.len()),
            Some(&Part::Reference(number)) => {
                let text = self.captures.get(number);
                return rest.starts_with(text) && self.matches_from(part + 1, at + text.len());
            }
            Some(&Part::Wildcard(wildcard, number)) => (wildcard, number),
        };
        if !self.failed.is_empty() && self.failed.put(part * (self.name.len() + 1) + at) {
            return false;
        }
        let until = |stops: &[u8]| rest.iter().position(|byte| stops.contains(byte)).unwrap_or(rest.len());
        let (shortest, longest) = match wildcard {
            Wildcard::Character if until(b"/[") == 0 => return false,
            Wildcard::Character => {
                let length = 1 + rest[1..].iter().take_while(|&&byte| byte & 0xc0 == 0x80).count();
                (length, length)
            }
            Wildcard::Segment => (0, until(b"/[")),
            Wildcard::Name => (0, until(b"[")),
            Wildcard::Type | Wildcard::Parameters => (0, rest.len()),
            Wildcard::Primitive => match PRIMITIVES.iter().find(|(_, name)| rest.starts_with(name.as_bytes())) {
                Some((_, name)) => (name.len(), name.len()),
                None => return false,
            },
        };
        let shortest = if part + 1 == self.parts.len() { shortest.max(longest) } else { shortest };
        (shortest..=longest).any(|length| {
            self.captures.record(number, &rest[..length]);
            self.matches_from(part + 1, at + length)
        })
    }
}

/// A list such as `!a.b.*, a.**`: the first pattern that matches decides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Each with whether it is negated.
    pub patterns: Vec<(Pattern, bool)>,
}

impl Filter {
    pub fn of(pattern: Pattern) -> Filter {
        Filter { patterns: vec![(pattern, false)] }
    }

    /// Whether one of the filters of a repeatable option accepts `name`.
    pub fn any(filters: &[Filter], name: &[u8]) -> bool {
        filters.iter().any(|filter| filter.matches(name, &mut Captures::default()))
    }

    /// A name that no pattern matches is accepted if the last pattern is negated.
    pub fn matches(&self, name: &[u8], captures: &mut Captures) -> bool {
        match self.patterns.iter().find(|(pattern, _)| pattern.matches(name, captures)) {
            Some((_, negated)) => !negated,
            None => self.accepts_the_rest(),
        }
    }

    pub fn accepts_the_rest(&self) -> bool {
        self.patterns.last().is_some_and(|(_, negated)| *negated)
    }

    /// The one name that is accepted, if there is just one.
    pub fn exact(&self) -> Option<&[u8]> {
        if let [(pattern, false)] = &self.patterns[..] { pattern.exact() } else { None }
    }

    pub fn substitute(&self, captures: &Captures) -> Filter {
        Filter { patterns: self.patterns.iter().map(|(p, negated)| (p.substitute(captures), *negated)).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, descriptor: &str) -> bool {
        let pattern = Pattern::parse(pattern, &mut 0).unwrap();
        pattern.matches_type(descriptor.as_bytes(), &mut Captures::wanted_by([&pattern]))
    }

    #[test]
    fn wildcards() {
        for (pattern, yes, no) in [
            ("a.B", "La/B;", "La/BC;"),
            ("*", "La/b/C;", "I"),
            ("**", "La/B;", "[La/B;"),
            ("a.*", "La/B$C;", "La/b/C;"),
            ("a.**", "La/b/C;", "Lab/C;"),
            ("a.?", "La/é;", "La/BC;"),
            ("a?B", "La$B;", "La/B;"),
            ("**[]", "[La/B;", "[[La/B;"),
            ("%", "J", "[J"),
            ("%[]", "[Z", "[La/B;"),
            ("int[][]", "[[I", "[I"),
            ("*.*$<2>Impl", "La/B$BImpl;", "La/B$CImpl;"),
        ] {
            assert!(matches(pattern, yes) && !matches(pattern, no), "{pattern}");
        }
        assert!(["V", "[[I", "La/B;"].iter().all(|descriptor| matches("***", descriptor)));
    }

    #[test]
    fn many_wildcards_do_not_hang() {
        assert!(!matches(&format!("{}b**", "**a".repeat(40)), &format!("L{};", "a".repeat(300))));
        assert!(Pattern::parse(&"*a".repeat(100), &mut 0).is_err());
    }
}
