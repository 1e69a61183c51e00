//! The strings that a value can be, as patterns.

use super::flow::{At, LibraryCall, Origin, Walk};
use crate::ir::{BinaryOp, BlockId, Element, Op, Value};
use crate::rules::class_name;

/// Stands for a name that is spelled in the package. MUTF-8 never has this byte, nor the next.
pub const SPELLED: u8 = 0;
/// Stands for any text at all.
pub const ANYTHING: u8 = 0xff;
/// More combinations of parts than this are not listed.
const MAX_COMBINATIONS: usize = 1024;

/// Alternatives in MUTF-8, with the wildcards above. Sorted, without repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Texts(pub Vec<Vec<u8>>);

pub fn is_wildcard(byte: &u8) -> bool {
    [SPELLED, ANYTHING].contains(byte)
}

/// What the wildcards of `pattern` stand for in `name`, if it matches.
pub fn match_text<'n>(pattern: &[u8], name: &'n [u8]) -> Option<Vec<&'n [u8]>> {
    let differs = |wanted: Option<&u8>, found| wanted.is_some_and(|it| !is_wildcard(it)) && wanted != found;
    if differs(pattern.first(), name.first()) || differs(pattern.last(), name.last()) {
        return None;
    }
    let mut parts = pattern.split(is_wildcard);
    let mut rest = name.strip_prefix(parts.next()?)?;
    let Some(last) = parts.next_back() else { return rest.is_empty().then(Vec::new) };
    rest = rest.strip_suffix(last)?;
    let mut gaps = Vec::new();
    for part in parts {
        let at = memchr::memmem::find(rest, part)?;
        gaps.push(&rest[..at]);
        rest = &rest[at + part.len()..];
    }
    gaps.push(rest);
    Some(gaps)
}

impl Texts {
    pub fn of(text: &[u8]) -> Self {
        Texts(vec![text.to_vec()])
    }

    pub fn spelled() -> Self {
        Self::of(&[SPELLED])
    }

    pub fn collect(texts: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let mut texts: Vec<_> = texts.into_iter().collect();
        texts.iter_mut().for_each(|text| text.dedup_by(|b, a| *a == SPELLED && *b == SPELLED));
        texts.sort_unstable();
        texts.dedup();
        Texts(texts)
    }

    pub fn is_exact(&self) -> bool {
        !self.0.iter().flatten().any(is_wildcard)
    }

    fn combines_with(&self, other: &Texts) -> bool {
        self.0.len() * other.0.len() <= MAX_COMBINATIONS.max(self.0.len()).max(other.0.len())
    }

    pub fn then(&self, other: &Texts) -> Texts {
        if !self.combines_with(other) {
            return Self::of(&[ANYTHING]);
        }
        Self::collect(self.0.iter().flat_map(|first| other.0.iter().map(move |second| [&first[..], second].concat())))
    }

    pub fn map(&self, change: impl Fn(&[u8]) -> Vec<u8>) -> Texts {
        Self::collect(self.0.iter().map(|text| change(text)))
    }

    /// What is known after an edit that we do not follow.
    fn blurred(&self) -> Texts {
        Self::of(&[if self.0.iter().flatten().any(|&byte| byte == ANYTHING) { ANYTHING } else { SPELLED }])
    }
}

fn is_builder(call: LibraryCall) -> bool {
    call.is_in("java/lang/StringBuilder") || call.is_in("java/lang/StringBuffer")
}

impl Walk<'_> {
    pub fn texts(&mut self, at: At) -> Texts {
        let mut all = Vec::new();
        for origin in self.origins(at) {
            match origin {
                Origin::String(string) => all.push(self.program.names.string(string).to_vec()),
                Origin::Made(made, _) => {
                    all.extend(self.nested(|walk| walk.made_text(made)).flatten().unwrap_or_else(Texts::spelled).0)
                }
                Origin::Class(_) | Origin::Unknown(_) => all.push(vec![SPELLED]),
            }
        }
        Texts::collect(all)
    }

    /// `first` and then `second`. If that is too much to list, the constants among them count as any spelled name.
    fn joined(&self, mut first: Texts, mut second: Texts) -> Texts {
        let is_constant = |text: &[u8]| !text.is_empty() && self.program.names.find_string(text).is_some();
        for _ in 0..2 {
            if !first.combines_with(&second) {
                let longer = if first.0.len() > second.0.len() { &mut first } else { &mut second };
                *longer = longer.map(|text| if is_constant(text) { vec![SPELLED] } else { text.to_vec() });
            }
        }
        first.then(&second)
    }

    /// The text of a call's `n`th argument, which may be a character or a number.
    fn part(&mut self, call: At, n: usize) -> Texts {
        let (program, argument) = (self.program, self.argument(call, n));
        let ty = self.inst(call).op.argument_type(program, n, program.known.void).unwrap_or(program.known.object);
        match (program.names.letter(ty), self.body(call.method).as_const(argument.value)) {
            (b'C', Some(unit)) => Texts::of(&crate::dex::mutf8::encode_units([unit as u16])),
            (b'I' | b'J', Some(number)) => Texts::of(number.to_string().as_bytes()),
            (b'L', _) => {
                Some(self.texts(argument)).filter(|texts| !texts.0.is_empty()).unwrap_or_else(|| Texts::of(b"null"))
            }
            _ => Texts::spelled(),
        }
    }

    fn made_text(&mut self, made: At) -> Option<Texts> {
        let inst = self.inst(made);
        if inst.op == Op::New(self.program.known.string) {
            let (constructor, _) = self.layout(made.method).users(made.value).find(|&(user, n)| {
                n == 0 && self.library_call(made.with(user)).is_some_and(|call| call.name == b"<init>")
            })?;
            return self.text_from_units(made.with(constructor), 1);
        }
        let call = self.library_call(made)?;
        let number =
            |n: usize| self.body(made.method).as_const(*inst.args.get(n)?).and_then(|it| usize::try_from(it).ok());
        let (first, second) = (number(1), number(2));
        Some(match (call.class, call.name) {
            (_, b"toString") if is_builder(call) => self.built_text(made).or_else(|| self.decoded(made))?,
            (b"java/lang/Object", b"toString") => self.part(made, 0),
            (b"java/lang/String", b"valueOf" | b"copyValueOf") => self.text_from_units(made, 0)?,
            (b"java/lang/String", b"concat") => {
                let (first, second) = (self.part(made, 0), self.part(made, 1));
                self.joined(first, second)
            }
            (b"java/lang/String", b"trim") => self.part(made, 0).map(|text| text.trim_ascii().to_vec()),
            (b"java/lang/String", b"toLowerCase") => self.part(made, 0).map(<[u8]>::to_ascii_lowercase),
            (b"java/lang/String", b"toUpperCase") => self.part(made, 0).map(<[u8]>::to_ascii_uppercase),
            (b"java/lang/String", b"format") => self.part(made, inst.args.len().checked_sub(2)?).map(formatted),
            (b"java/lang/String", b"replace") => match (self.part(made, 0), self.part(made, 1), self.part(made, 2)) {
                (texts, old, new) if old.is_exact() && old.0.len() == 1 && new.0.len() == 1 && !old.0[0].is_empty() => {
                    // What is replaced may also be in the part that we cannot see, as in `LoginScreen`.
                    let unseen = (!texts.is_exact() && new.0[0].len() > 1)
                        .then(|| [&[SPELLED], &new.0[0][..], &[SPELLED]].concat());
                    Texts::collect(texts.0.iter().map(|text| replaced(text, &old.0[0], &new.0[0])).chain(unseen))
                }
                (texts, ..) => texts.blurred(),
            },
            (b"java/lang/String", b"substring") => match (self.part(made, 0), first) {
                (texts, Some(start)) if texts.is_exact() && (inst.args.len() == 2 || second.is_some()) => {
                    texts.map(|text| text.get(start..second.unwrap_or(text.len())).unwrap_or_default().to_vec())
                }
                (texts, _) => texts.blurred(),
            },
            (b"java/lang/String", _) if !inst.args.is_empty() => self.part(made, 0).blurred(),
            (b"java/lang/Class" | b"java/lang/reflect/Type", b"getName" | b"getTypeName") => {
                let classes = self.classes(self.argument(made, 0));
                let names = classes.exact.iter().map(|&class| replaced(class_name(self.program, class), b"/", b"."));
                Texts::collect(names.chain((!classes.is_exact() || classes.with_supertypes).then(|| vec![SPELLED])))
            }
            _ => return None,
        })
    }

    /// A string that is made from the `n`th argument of a call: another string, or its bytes or characters.
    fn text_from_units(&mut self, call: At, n: usize) -> Option<Texts> {
        let ty = self.inst(call).op.argument_type(self.program, n, self.program.known.void)?;
        if self.program.names.element(ty).is_none() { Some(self.part(call, n)) } else { self.decoded(call) }
    }

    /// Any text, if the method computes characters or deciphers them, and does so from constants.
    fn decoded(&mut self, made: At) -> Option<Texts> {
        let body = self.body(made.method);
        let is_computed = |value: Value| matches!(body[value].op, Op::Binary(..) | Op::Unary(_));
        let (mut decodes, mut has_constants) = (false, false);
        for (value, inst) in body.iter() {
            let call = self.library_call(made.with(value));
            decodes |= matches!(inst.op, Op::Binary(BinaryOp::Xor, _))
                || matches!(inst.op, Op::ArrayPut(Element::Char | Element::Byte)) && is_computed(inst.args[2])
                || call.is_some_and(|call| {
                    call.is_any(&["decode", "doFinal"])
                        || is_builder(call) && call.name == b"reverse"
                        || call.name == b"append"
                            && inst.args.get(1).is_some_and(|&unit| matches!(body[unit].op, Op::Unary(_)))
                });
            has_constants |= matches!(inst.op, Op::FillArray(_))
                || call.is_some_and(|call| call.is_any(&["decode", "getBytes", "toCharArray", "charAt", "<init>"]))
                    && inst.args.iter().any(|&arg| {
                        matches!(body[arg].op, Op::String(_))
                            && call.is_some_and(|it| it.name != b"<init>" || is_builder(it))
                    });
        }
        if !decodes {
            return None;
        }
        // Or some call on the way here passes nothing but constants.
        let mut calls = std::iter::successors(self.caller(made), |&call| self.caller(call));
        has_constants |= calls.any(|call| {
            let (body, inst) = (self.body(call.method), self.inst(call));
            let receiver = usize::from(!matches!(inst.op, Op::Invoke(crate::ir::Call::Static, _)));
            let is_constant = |&arg: &Value| {
                matches!(body[arg].op, Op::String(_) | Op::Const(_) | Op::FilledArray(_) | Op::NewArray(_))
            };
            inst.args.len() > receiver && inst.args[receiver..].iter().all(is_constant)
        });
        has_constants.then(|| Texts::of(&[ANYTHING]))
    }

    /// The result of `toString` on a builder that is made and filled in this method alone.
    fn built_text(&mut self, result: At) -> Option<Texts> {
        let (body, layout) = (self.body(result.method), self.layout(result.method));
        let is_append =
            |walk: &Self, value| walk.library_call(result.with(value)).is_some_and(|it| it.name == b"append");
        let mut root = body[result.value].args[0];
        while is_append(self, root) {
            root = body[root].args[0];
        }
        matches!(body[root].op, Op::New(_)).then_some(())?;
        let (mut aliases, mut parts) = (vec![root], Vec::new());
        while let Some(alias) = aliases.pop() {
            for (user, n) in layout.users(alias) {
                let call = self.library_call(result.with(user)).filter(|_| n == 0 && self.spend(1))?;
                match call.name {
                    b"append" => aliases.push(user),
                    b"<init>" if body[user].args.get(1).is_some_and(|&arg| body[arg].kind == crate::ir::Kind::Ref) => {}
                    b"<init>" | b"toString" | b"length" => continue,
                    _ => return None,
                }
                parts.push(user);
            }
        }
        let place = |value: Value| {
            (layout.homes[value.index()], body[layout.homes[value.index()]].insts.iter().position(|&it| it == value))
        };
        parts.sort_by_cached_key(|&part| place(part));
        let (start, end) = (layout.homes[root.index()], place(result.value));
        // The blocks of loops that start after the builder is made.
        let headers = (start.0 + 1..=end.0.0).map(BlockId);
        let loops: Vec<_> = headers
            .filter_map(|head| Some(head..=*body[head].preds.iter().filter(|&&pred| pred >= head).max()?))
            .collect();
        let mut texts = Texts::of(b"");
        for part in parts {
            let block = layout.homes[part.index()];
            texts = if loops.iter().any(|range| range.contains(&block)) {
                texts.then(&self.decoded(result).unwrap_or_else(Texts::spelled))
            } else if place(part) > end {
                continue;
            } else {
                let mut added =
                    if body[part].args.len() == 2 { self.part(result.with(part), 1) } else { Texts::spelled() };
                added.0.extend((!layout.dominators.dominates(block, end.0)).then(Vec::new));
                self.joined(texts, added)
            };
        }
        Some(texts)
    }
}

pub fn replaced(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut result, mut at) = (Vec::new(), 0);
    for found in memchr::memmem::find_iter(text, old) {
        result.extend([&text[at..found], new].concat());
        at = found + old.len();
    }
    [&result, &text[at..]].concat()
}

/// A format, with a wildcard for each conversion.
fn formatted(format: &[u8]) -> Vec<u8> {
    let mut parts = format.split(|&byte| byte == b'%');
    let mut result = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        result.push(SPELLED);
        result.extend(part.iter().skip_while(|byte| !byte.is_ascii_alphabetic()).skip(1));
    }
    result
}
