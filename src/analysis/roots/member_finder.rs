//! Finds member names even inside other text: linkers merge the tails of strings, and Rust, Go and Unity store
//! theirs end to end. The names are only sorted, since an automaton takes longer to build than most searches take.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::{Program, ProtoId, StringId};

/// A shorter name counts only at the end of a run of text.
const HEAD: usize = 3;

pub struct MemberFinder<'p> {
    program: &'p Program,
    /// Sorted.
    names: Vec<(&'p [u8], StringId)>,
    /// Where the names with each head stand.
    heads: FxHashMap<&'p [u8], Range<usize>>,
}

fn head(text: &[u8]) -> &[u8] {
    text.get(..HEAD).unwrap_or(text)
}

impl<'p> MemberFinder<'p> {
    pub fn new(program: &'p Program) -> Self {
        let fields = program.app_fields().map(|field| program[field].name);
        let ids: FxHashSet<_> = fields.chain(program.app_methods().map(|method| program[method].name)).collect();
        let mut names: Vec<_> = ids.into_iter().map(|id| (program.names.string(id), id)).collect();
        names.par_sort_unstable();
        let mut heads = FxHashMap::default();
        for (at, name) in names.iter().enumerate() {
            heads.entry(head(name.0)).or_insert(at..at).end += 1;
        }
        Self { program, names, heads }
    }

    /// The names that `text` starts with, of those that share its head.
    fn prefixes_of(&self, mut text: &[u8]) -> impl Iterator<Item = StringId> {
        let mut names = self.heads.get(head(text)).map_or(&[][..], |range| &self.names[range.clone()]);
        std::iter::from_fn(move || {
            loop {
                // Any other prefix comes before this name, and is a prefix of it too.
                let (&(name, id), before) = names[..names.partition_point(|it| it.0 <= text)].split_last()?;
                let common = std::iter::zip(name, text).take_while(|(a, b)| a == b).count();
                (names, text) = (before, &text[..common]);
                if common == name.len() {
                    return Some(id);
                }
            }
        })
    }

    /// Adds the names of members, and the method descriptors, that stand in binary data.
    pub fn find(&self, bytes: &[u8], names: &mut FxHashSet<StringId>, protos: &mut Vec<ProtoId>) {
        const LONGEST_DESCRIPTOR: usize = 2048;
        let mut at = 0;
        for run in bytes.split(|byte| !byte.is_ascii_graphic()) {
            at += run.len() + 1;
            // Machine code is full of short runs, and a short name ends a C string.
            let is_terminated = bytes.get(at - 1) == Some(&0);
            if run.is_empty() || run.len() < 4 && !is_terminated {
                continue;
            }
            (0..run.len()).for_each(|start| names.extend(self.prefixes_of(&run[start..])));
            for start in memchr::memchr_iter(b'(', run) {
                let rest = &run[start..run.len().min(start + LONGEST_DESCRIPTOR)];
                let Some(close) = memchr::memchr2(b')', b'(', &rest[1..]) else { continue };
                let base = close + 2 + rest[close + 2..].iter().take_while(|&&byte| byte == b'[').count();
                let end = if rest.get(base) == Some(&b'L') { memchr::memchr(b';', &rest[base..]) } else { Some(0) };
                let descriptor = end.and_then(|end| rest.get(..=base + end));
                protos.extend(descriptor.and_then(|it| self.program.names.find_method_descriptor(it)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::program::{Access, Class, Field, Origin};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn finds_each_name_that_a_plain_search_does(
            names in prop::collection::btree_set("[ab]{1,7}", 0..40),
            text in "[ab]{1,20}",
        ) {
            let mut program = Program::new(26);
            let (owner, int) = (program.names.intern_type(b"LA;"), program.known.int);
            program.add_class(Class::new(owner, Origin::App, Access::PUBLIC, None));
            let mut expected = FxHashSet::default();
            for name in &names {
                let id = program.names.intern(name.as_bytes());
                program.add_field(Field::new(owner, id, int, Origin::App, Access::PUBLIC));
                expected.extend((text.ends_with(name) || name.len() >= HEAD && text.contains(name)).then_some(id));
            }
            let mut found = FxHashSet::default();
            MemberFinder::new(&program).find(format!("{text}\0").as_bytes(), &mut found, &mut Vec::new());
            prop_assert_eq!(found, expected);
        }
    }
}
