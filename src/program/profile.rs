//! What the app's baseline profile says of its methods and classes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{MethodId, Symbols, TypeId};
use crate::package::{DexProfile, Usage};

/// Empty for an app that has none.
#[derive(Default)]
pub struct Profile {
    pub methods: FxHashMap<MethodId, Usage>,
    pub startup_classes: FxHashSet<TypeId>,
}

impl Profile {
    /// Adds the part for the dex file that has these symbols.
    pub fn add(&mut self, part: &DexProfile, symbols: &Symbols) {
        for (&index, &usage) in &part.methods {
            if let Some(method) = symbols.methods.get(usize::from(index)) {
                *self.methods.entry(method.def).or_default() |= usage;
            }
        }
        self.startup_classes.extend(part.types.iter().filter_map(|&index| symbols.types.get(usize::from(index))));
    }

    /// What stands for others from now on is used as they were.
    pub fn inherit(
        &mut self,
        methods: impl Iterator<Item = (MethodId, MethodId)>,
        classes: &FxHashMap<TypeId, TypeId>,
    ) {
        let heirs: Vec<_> = methods.filter_map(|(old, heir)| Some((heir, *self.methods.get(&old)?))).collect();
        heirs.into_iter().for_each(|(heir, usage)| *self.methods.entry(heir).or_default() |= usage);
        let heirs: Vec<_> = self.startup_classes.iter().filter_map(|old| classes.get(old).copied()).collect();
        self.startup_classes.extend(heirs);
    }

    pub fn is_empty(&self) -> bool {
        self.methods.is_empty() && self.startup_classes.is_empty()
    }

    /// Rewrites that trade speed for size must leave a hot method alone.
    pub fn is_hot(&self, method: MethodId) -> bool {
        self.methods.get(&method).is_some_and(|usage| usage.contains(Usage::HOT))
    }
}
