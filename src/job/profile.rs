//! Carries the baseline profile over to the new dex.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::codegen::assemble::{Assembled, Codes};
use crate::package::{DexProfile, Usage};
use crate::program::{Item, MethodId, Originals, Program, TypeId};

/// The profile of each file.
pub fn translate(program: &Program, codes: &Codes, originals: &Originals, files: &[Assembled]) -> Vec<DexProfile> {
    let (methods, classes) = (method_usage(program, codes, originals), startup_classes(program, originals));
    let translate = |file: &Assembled| {
        let defined: FxHashSet<TypeId> = file.classes.iter().copied().collect();
        let own_methods = (0..=u16::MAX)
            .zip(&file.methods)
            .filter(|(_, it)| defined.contains(&it.owner) && it.owner == program[it.def].owner);
        let types = (0..=u16::MAX).zip(&file.types).filter(|(_, ty)| defined.contains(ty) && classes.contains(ty));
        DexProfile {
            methods: own_methods.filter_map(|(index, method)| Some((index, *methods.get(&method.def)?))).collect(),
            types: types.map(|(index, _)| index).collect(),
        }
    };
    files.iter().map(translate).collect()
}

/// A method that is gone hands its usage to the methods that it was inlined into, unless one of them has that
/// usage already: a hot getter says nothing of its thousand other callers.
fn method_usage(program: &Program, codes: &Codes, originals: &Originals) -> FxHashMap<MethodId, Usage> {
    let before = &program.profile.methods;
    let with_code = || program.app_methods().filter_map(|method| Some((method, codes[method.index()].as_ref()?)));
    let mut hosts: FxHashMap<MethodId, Vec<MethodId>> = FxHashMap::default();
    for (host, code) in with_code() {
        let inlined =
            code.positions.iter().map(|position| position.method).filter(|method| before.contains_key(method));
        inlined.for_each(|method| hosts.entry(method).or_default().push(host));
    }
    let mut after: FxHashMap<MethodId, Usage> =
        program.app_methods().filter_map(|it| Some((it, *before.get(&it)?))).collect();
    let gone: Vec<_> = hosts.into_iter().filter(|(method, _)| !after.contains_key(method)).collect();
    for (method, hosts) in gone {
        let covered: Usage = hosts.iter().filter_map(|host| before.get(host)).copied().collect();
        let uncovered = before[&method] - covered;
        hosts
            .into_iter()
            .filter(|_| !uncovered.is_empty())
            .for_each(|host| *after.entry(host).or_default() |= uncovered);
    }
    // What passes made runs when its callers do.
    let mut made: Vec<(MethodId, Usage)> = Vec::new();
    for (code, &usage) in with_code().filter_map(|(method, code)| Some((code, after.get(&method)?))) {
        code.code.for_each_item(&mut |item| match item {
            Item::Method(called) if originals.method(called.def).is_none() => made.push((called.def, usage)),
            _ => {}
        });
    }
    made.into_iter().for_each(|(method, usage)| *after.entry(method).or_default() |= usage);
    after
}

/// A class that was merged away is loaded as the class that has its methods.
fn startup_classes(program: &Program, originals: &Originals) -> FxHashSet<TypeId> {
    let before = &program.profile.startup_classes;
    let is_heir = |&method: &MethodId| {
        originals.method(method).is_some_and(|(class, ..)| before.contains(&class) && program.class(class).is_none())
    };
    program.app_methods().filter(is_heir).map(|method| program[method].owner).chain(before.iter().copied()).collect()
}
