//! New names for fields and methods.
//!
//! Each family takes the first name that no other member has wherever the family reaches, so every class
//! starts again from `a` and a few strings serve the whole app. Within a class no two methods get one name,
//! even if their protos differ: a stack trace shows no proto, and they could not all use pcs as lines.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::kept::KeptNames;
use super::short_names::short_name;
use super::wishes::Wishes;
use crate::analysis::families::{Family, field_families};
use crate::program::{FieldId, MethodId, Origin, Program, StringId, TypeId};

/// A family, as naming sees it.
struct Request {
    name: StringId,
    /// Members with different signatures can have one name. All fields have the same.
    signature: u32,
    owners: Vec<TypeId>,
    reach: Vec<Range<u32>>,
    is_kept: bool,
    wish: Option<StringId>,
    /// Lower ones get earlier names within their class.
    rank: u8,
}

/// Returns how many methods got new names.
pub fn rename_methods(
    program: &mut Program,
    families: &[Family<MethodId>],
    kept: &KeptNames,
    wishes: &Wishes,
) -> usize {
    let request = |family: &Family<MethodId>| Request {
        name: program[family.members[0]].name,
        signature: program[family.members[0]].proto.0,
        owners: family.members.iter().map(|&method| program[method].owner).collect(),
        reach: family.reach.to_vec(),
        is_kept: family.members.iter().any(|&method| kept.contains(program, method)),
        wish: family.members.iter().find_map(|method| wishes.methods.get(method)).copied(),
        rank: 0,
    };
    let missing = program.methods.iter().filter(|method| method.origin == Origin::Missing);
    let missing = missing.map(|method| (method.name, method.proto.0)).collect();
    let names = assign(families.iter().map(request).collect(), missing, program);
    let renamed =
        families.iter().zip(names).flat_map(|(family, name)| family.members.iter().zip(std::iter::repeat(name)));
    renamed.filter_map(|(&method, name)| name.map(|name| program[method].name = name)).count()
}

/// Returns how many fields got new names.
pub fn rename_fields(program: &mut Program, kept: &KeptNames, wishes: &Wishes) -> usize {
    let families = field_families(program);
    let request = |family: &Family<FieldId>| Request {
        name: program[family.members[0]].name,
        signature: 0,
        owners: family.members.iter().map(|&field| program[field].owner).collect(),
        reach: family.reach.to_vec(),
        is_kept: family.members.iter().any(|&field| kept.contains(program, field)),
        wish: family.members.iter().find_map(|field| wishes.fields.get(field)).copied(),
        // A class's static values are positional, and zeros at the end are left out.
        rank: match &program[family.members[0]] {
            field if field.value.is_some() => 0,
            field if field.access.is_static() => 2,
            _ => 1,
        },
    };
    let missing = program.fields.iter().filter(|field| field.origin == Origin::Missing);
    let missing = missing.map(|field| (field.name, 0)).collect();
    let names = assign(families.iter().map(request).collect(), missing, program);
    let renamed =
        families.iter().zip(names).flat_map(|(family, name)| family.members.iter().zip(std::iter::repeat(name)));
    renamed.filter_map(|(&field, name)| name.map(|name| program[field].name = name)).count()
}

/// The new name of each request that is not kept. `missing` are references that must go on resolving to nothing.
fn assign(requests: Vec<Request>, missing: FxHashSet<(StringId, u32)>, program: &mut Program) -> Vec<Option<StringId>> {
    let mut taken = Taken { missing, ..Taken::default() };
    let mut names = vec![None; requests.len()];
    requests.iter().filter(|request| request.is_kept).for_each(|request| taken.add(request, request.name));
    for (request, name) in requests.iter().zip(&mut names).filter(|(request, _)| !request.is_kept) {
        *name = request.wish.filter(|&wish| taken.is_free(request, wish)).inspect(|&wish| taken.add(request, wish));
    }

    // Wide families have the least choice, so they go first. The rest go down the hierarchy.
    let mut order: Vec<usize> = (0..requests.len()).filter(|&n| !requests[n].is_kept && names[n].is_none()).collect();
    order.sort_by_key(|&n| (std::cmp::Reverse(requests[n].reach.len()), requests[n].reach[0].start, requests[n].rank));
    let mut pool: Vec<StringId> = Vec::new();
    let mut name_at = |number: usize, program: &mut Program| {
        pool.extend((pool.len()..=number).map(|number| program.names.intern(&short_name(number))));
        pool[number]
    };
    // Where to resume searching: in each class, and in each class for each signature.
    let mut first_unused: FxHashMap<TypeId, usize> = FxHashMap::default();
    let mut next: FxHashMap<(TypeId, u32), usize> = FxHashMap::default();
    for index in order {
        let (request, owner) = (&requests[index], requests[index].owners[0]);
        let unused = first_unused.entry(owner).or_default();
        while taken.declared.contains(&(owner, name_at(*unused, program))) {
            *unused += 1;
        }
        let tried = [Some(owner), program[owner].superclass].into_iter().flatten();
        let mut number =
            tried.filter_map(|class| next.get(&(class, request.signature))).fold(*unused, |a, &b| a.max(b));
        let name = loop {
            let name = name_at(number, program);
            number += 1;
            if taken.is_free(request, name) && request.owners.iter().all(|&it| !taken.declared.contains(&(it, name))) {
                break name;
            }
        };
        if request.reach.len() == 1 {
            next.insert((owner, request.signature), number);
        }
        taken.add(request, name);
        names[index] = Some(name);
    }
    names
}

#[derive(Default)]
struct Taken {
    /// For each name and signature, the disjoint ranges of classes that have such a member, by start.
    reach: FxHashMap<(StringId, u32), BTreeMap<u32, u32>>,
    declared: FxHashSet<(TypeId, StringId)>,
    missing: FxHashSet<(StringId, u32)>,
}

impl Taken {
    fn is_free(&self, request: &Request, name: StringId) -> bool {
        let key = (name, request.signature);
        let is_free = |ranges: &BTreeMap<u32, u32>| {
            request.reach.iter().all(|it| ranges.range(..it.end).next_back().is_none_or(|(_, &end)| end <= it.start))
        };
        !self.missing.contains(&key) && self.reach.get(&key).is_none_or(is_free)
    }

    fn add(&mut self, request: &Request, name: StringId) {
        self.declared.extend(request.owners.iter().map(|&owner| (owner, name)));
        let ranges = self.reach.entry((name, request.signature)).or_default();
        // Kept fields of one name and different types can overlap, and then one range holds the other.
        for range in &request.reach {
            if ranges.range(..=range.start).next_back().is_none_or(|(_, &end)| end < range.end) {
                while let Some((&inner, _)) = ranges.range(range.clone()).next() {
                    ranges.remove(&inner);
                }
                ranges.insert(range.start, range.end);
            }
        }
    }
}
