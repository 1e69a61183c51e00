//! Builds a package again around new dex files.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::archive::{self, Entry, Packed};
use super::{DexEntry, DexProfile, Kind, Package, Schemes, Signer, layout, signing};
use crate::Result;

/// How the output differs from the input. Entries are identified by their names in the input.
#[derive(Default)]
pub struct Output {
    /// All dex files, in load order. They are named `classesN.dex` within each module.
    pub dex: Vec<DexEntry>,
    /// New content. An entry that the input lacks is added at the end.
    pub replaced: BTreeMap<String, Vec<u8>>,
    pub renamed: BTreeMap<String, String>,
    pub removed: BTreeSet<String>,
    /// The baseline profile of each of `dex`. Without it, a profile of other dex is left out.
    pub profile: Option<Vec<DexProfile>>,
    pub signer: Option<Signer>,
}

/// What a built package turned out as.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Written {
    pub size: u64,
    /// The bytes that the dex files take up in the package.
    pub packed_dex_size: u64,
    /// Entries that were left out because they describe the old dex, such as a baseline profile.
    pub stale_entries: Vec<String>,
    pub signed_with: Option<Schemes>,
}

/// An entry of the output, before it is deflated.
enum Planned<'a> {
    Copied { entry: &'a Entry, new_name: Option<&'a str> },
    New { name: String, content: &'a [u8], deflated: bool, is_dex: bool },
}

impl Package {
    /// The bytes of the package with the changes in `output`.
    pub fn build(&self, output: &Output) -> Result<(Vec<u8>, Written)> {
        let signed_with = output.signer.as_ref().map(|signer| self.schemes(signer)).transpose()?;
        let mut written = Written { signed_with, ..Written::default() };
        let bytes = match (self.kind, &output.dex[..]) {
            (Kind::Dex, [only]) => {
                written.packed_dex_size = only.bytes.len() as u64;
                only.bytes.clone()
            }
            (Kind::Dex, _) => return Err(self.error("the output does not fit one dex file; put the input in a zip")),
            _ => self.build_archive(output, &mut written)?,
        };
        written.size = bytes.len() as u64;
        Ok((bytes, written))
    }

    fn build_archive(&self, output: &Output, written: &mut Written) -> Result<Vec<u8>> {
        let profiles = output.profile.as_ref().map(|profile| self.rewrite_profiles(&output.dex, profile));
        let profiles = profiles.transpose()?.unwrap_or_default();
        let new_content = output.replaced.iter().chain(profiles.iter().map(|(name, content)| (name, content)));
        let plan = self.plan(output, new_content.map(|(name, content)| (&**name, &**content)).collect(), written);
        let entries: Vec<Packed> = plan.par_iter().with_max_len(1).map(|planned| self.pack(planned)).collect();
        self.check_names(output, &entries)?;
        let dex = plan.iter().zip(&entries).filter(|(planned, _)| matches!(planned, Planned::New { is_dex: true, .. }));
        written.packed_dex_size = dex.map(|(_, packed)| packed.data.len() as u64).sum();
        match output.signer.as_ref().zip(written.signed_with) {
            Some((signer, schemes)) => signing::sign(entries, self.kind, signer, schemes).map_err(|it| self.error(it)),
            None => Ok(archive::lay_out(&entries, self.kind != Kind::Bundle).finish()),
        }
    }

    fn pack<'a>(&'a self, planned: &Planned<'a>) -> Packed<'a> {
        match planned {
            Planned::New { name, content, deflated, .. } => Packed::new(name.clone(), *content, *deflated),
            Planned::Copied { entry, new_name } => {
                let mut packed = entry.packed(&self.bytes);
                new_name.inspect(|name| packed.rename(name));
                packed
            }
        }
    }

    /// Lists the output's entries in the input's order. A module's dex files go where its first was.
    fn plan<'a>(
        &'a self,
        output: &'a Output,
        mut added: BTreeMap<&str, &'a [u8]>,
        written: &mut Written,
    ) -> Vec<Planned<'a>> {
        let dex_changed = !self.has_same_dex(&output.dex);
        let was_signed = self.entry_names().any(layout::is_signature);
        let mut dex: Vec<_> = (0..self.modules.len()).map(|module| self.plan_dex(module, &output.dex)).collect();
        let mut plan = Vec::new();
        for (entry, dex_owner) in self.entries.iter().zip(self.dex_owners()) {
            let name = entry.name();
            let new_name = output.renamed.get(name).map(String::as_str);
            let is_signature = layout::is_signature(name)
                || (name == layout::JAR_MANIFEST && was_signed && self.kind != Kind::Archive);
            if let Some(module) = dex_owner {
                plan.append(&mut dex[module]);
            } else if let Some(content) = added.remove(name) {
                let name = new_name.unwrap_or(name).to_owned();
                plan.push(Planned::New { name, content, deflated: entry.header.deflated, is_dex: false });
            } else if dex_changed && layout::describes_dex(self.kind, name) {
                written.stale_entries.push(name.to_owned());
            } else if !is_signature && !output.removed.contains(name) {
                plan.push(Planned::Copied { entry, new_name });
            }
        }
        plan.extend(dex.into_iter().flatten());
        let new = |(name, content): (&str, _)| Planned::New {
            name: name.into(),
            content,
            deflated: !layout::describes_dex(self.kind, name),
            is_dex: false,
        };
        plan.extend(added.into_iter().map(new));
        plan
    }

    fn plan_dex<'a>(&self, index: usize, dex: &'a [DexEntry]) -> Vec<Planned<'a>> {
        let module = &self.modules[index];
        // Stored dex is mapped straight from the APK, and `useEmbeddedDex` insists on it.
        let deflated = module.dex.first().is_none_or(|&at| self.entries[at].header.deflated);
        let files = dex.iter().filter(|file| file.module == index).enumerate();
        files
            .map(|(n, file)| Planned::New { name: module.dex_name(n), content: &file.bytes, deflated, is_dex: true })
            .collect()
    }

    fn has_same_dex(&self, dex: &[DexEntry]) -> bool {
        let same = |((module, old), new): ((usize, &Entry), &DexEntry)| {
            module == new.module
                && old.header.size == new.bytes.len() as u64
                && old.header.crc == libdeflater::crc32(&new.bytes)
        };
        self.dex_entries().count() == dex.len() && self.dex_entries().zip(dex).all(same)
    }

    fn check_names(&self, output: &Output, entries: &[Packed]) -> Result<()> {
        let mut names = FxHashSet::default();
        if let Some(twice) = entries.iter().find(|entry| !names.insert(entry.header.raw_name())) {
            return Err(self.error(format_args!("the output would hold {} twice", twice.header.name)));
        }
        for (index, module) in self.modules.iter().enumerate() {
            let next = module.dex_name(output.dex.iter().filter(|file| file.module == index).count());
            if names.contains(next.as_bytes()) {
                return Err(self.error(format_args!("{next} follows a gap in the numbering and would become loaded")));
            }
        }
        Ok(())
    }
}
