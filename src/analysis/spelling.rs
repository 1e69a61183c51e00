//! Finds the names of classes and members in text and in binary data.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use smallvec::SmallVec;

use crate::program::{Program, TypeId};
use crate::rules::class_name;

/// Shorter names turn up in binary data by chance.
const SHORTEST_IN_BINARY: usize = 4;
const LONGEST_NAME: usize = 256;

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

/// Each run of identifier characters, with its offset.
fn words(text: &[u8], is_binary: bool) -> impl Iterator<Item = (usize, &[u8])> {
    let runs = text.split(move |&byte| !is_word_byte(byte) || is_binary && byte >= 0x80);
    runs.scan(0, |at, run| Some((std::mem::replace(at, *at + run.len() + 1), run))).filter(|(_, run)| !run.is_empty())
}

/// The ASCII in UTF-16 of either byte order, with spaces for all else.
pub fn narrow_utf16(mut bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    while let [first, rest @ ..] = bytes {
        let is_unit = first.is_ascii_graphic() && rest.first().is_none_or(|&high| high == 0);
        if is_unit || text.last() != Some(&b' ') {
            text.push(if is_unit { *first } else { b' ' });
        }
        bytes = if is_unit { rest.get(1..).unwrap_or_default() } else { rest };
    }
    text
}

/// A set of words that ignores letter case.
#[derive(Clone, Default)]
pub struct Words(FxHashSet<u64>);

impl Words {
    fn key(word: &[u8]) -> u64 {
        let mut hasher = FxHasher::default();
        word.iter().for_each(|byte| hasher.write_u8(byte.to_ascii_lowercase()));
        hasher.finish()
    }

    pub fn insert(&mut self, word: &[u8]) {
        self.0.insert(Self::key(word));
    }

    pub fn add_text(&mut self, text: &[u8], is_binary: bool) {
        // Kotlin puts `-` in the names of methods.
        if !is_binary && text.len() <= LONGEST_NAME {
            self.insert(text);
        }
        for (_, word) in words(text, is_binary).filter(|(_, word)| !is_binary || word.len() > 2) {
            self.insert(word);
            if word.contains(&b'$') {
                word.split(|&byte| byte == b'$').for_each(|part| self.insert(part));
            }
        }
    }

    pub fn contains(&self, word: &[u8]) -> bool {
        self.0.contains(&Self::key(word))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn merge(&mut self, other: &Words) {
        self.0.extend(&other.0);
    }
}

/// Splits `a/b/C` into `a/b` and `C`.
pub fn split_name(name: &[u8]) -> (&[u8], &[u8]) {
    memchr::memrchr(b'/', name).map_or((&[], name), |at| (&name[..at], &name[at + 1..]))
}

/// `C` of `a/B$C`.
pub fn simple_name(name: &[u8]) -> &[u8] {
    name.rsplit(|byte| b"/$".contains(byte)).next().unwrap_or(name)
}

/// The app's classes, by the last part of their package and then by their simple name.
pub struct ClassFinder<'p> {
    program: &'p Program,
    classes: FxHashMap<&'p [u8], SimpleNames<'p>>,
}

type SimpleNames<'p> = FxHashMap<&'p [u8], SmallVec<TypeId, 1>>;

impl<'p> ClassFinder<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut classes = FxHashMap::<_, SimpleNames>::default();
        for &ty in program.app_classes.iter().filter(|&&ty| program.app_class(ty).is_some()) {
            let (package, simple) = split_name(class_name(program, ty));
            classes.entry(split_name(package).1).or_default().entry(simple).or_default().push(ty);
        }
        Self { program, classes }
    }

    /// The type with a name such as `a.b.C` or `a/b/C`.
    pub fn exact(&self, name: &[u8]) -> Option<TypeId> {
        let slashed = name.iter().map(|&byte| if byte == b'.' { b'/' } else { byte });
        let descriptor: SmallVec<u8, 128> = std::iter::once(b'L').chain(slashed).chain(*b";").collect();
        self.program.names.find_type(&descriptor)
    }

    /// Adds the classes whose full names occur in `text`. In binary data, a name may run into what follows it.
    pub fn find(&self, text: &[u8], is_binary: bool, found: &mut Vec<TypeId>) {
        let mut previous: (usize, &[u8]) = (0, &[]);
        let mut outer: Option<TypeId> = None;
        for (at, word) in words(text, is_binary) {
            let is_qualified = at > 0 && previous.0 + previous.1.len() == at - 1 && b"./".contains(&text[at - 1]);
            let before = found.len();
            if is_qualified {
                // `a.Outer.Inner`, as source code has it.
                let nested =
                    outer.and_then(|outer| self.exact(&[class_name(self.program, outer), b"$", word].concat()));
                found.extend(nested);
                for segment in [Some(previous.1), previous.1.strip_prefix(b"L")].into_iter().flatten() {
                    self.find_in_package(segment, &text[..at - 1], word, is_binary, found);
                }
            }
            for word in [Some(word), word.strip_prefix(b"L")].into_iter().flatten() {
                if !is_binary || word.len() >= SHORTEST_IN_BINARY {
                    self.find_in_package(&[], &[], word, false, found);
                }
            }
            (previous, outer) = ((at, word), found[before..].last().copied());
        }
    }

    fn find_in_package(&self, segment: &[u8], before: &[u8], word: &[u8], may_run_on: bool, found: &mut Vec<TypeId>) {
        let Some(classes) = self.classes.get(segment) else { return };
        let is_preceded = |ty: &&TypeId| {
            let package = self.program.names.package(**ty);
            let same = |(a, b): (&u8, &u8)| a == b || (*a, *b) == (b'/', b'.');
            package.len() <= before.len() && package.iter().rev().zip(before.iter().rev()).all(same)
        };
        let shortest = if may_run_on { SHORTEST_IN_BINARY.min(word.len()) } else { word.len() };
        for length in (shortest..=word.len().min(LONGEST_NAME)).rev() {
            let count = found.len();
            found.extend(classes.get(&word[..length]).into_iter().flatten().filter(is_preceded));
            if found.len() > count && length == word.len() {
                return;
            }
        }
    }
}
