//! What the package says of the code, outside the dex.

use rustc_hash::FxHashSet;

use super::member_finder::MemberFinder;
use crate::Result;
use crate::analysis::spelling::{ClassFinder, Words, narrow_utf16};
use crate::package::{Manifest, Package, Payload, PayloadKind, Value, XmlFile};
use crate::program::{Program, ProtoId, StringId, TypeId};

const COMPONENTS: [&str; 6] = ["activity", "service", "receiver", "provider", "instrumentation", "application"];

/// Where a class is named, which says what may be done with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mention {
    Manifest,
    Xml,
    /// In the resource table, an asset or any other data.
    Data,
    Native,
    /// In a dex file among the assets.
    Dex,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    pub entry: String,
    pub interface: Option<TypeId>,
    pub providers: Vec<TypeId>,
}

/// The default describes a bare dex file.
#[derive(Default)]
pub struct Outside {
    /// Each class once for each kind of mention, with the first entry that has it.
    pub classes: Vec<(TypeId, Mention, String)>,
    /// Methods that XML names, with the entry: click handlers, and the accessors of animated properties.
    pub click_handlers: Vec<(String, String)>,
    pub properties: Vec<(String, String)>,
    pub services: Vec<Service>,
    pub words: Words,
    /// Member names and method descriptors that occur in native code, or in binary data beside it.
    pub native_names: FxHashSet<StringId>,
    pub native_protos: FxHashSet<ProtoId>,
    pub native_library: Option<String>,
    /// An entry that we cannot open.
    pub packed: Option<String>,
    pub has_components: bool,
    /// The manifests' package names.
    pub packages: Vec<String>,
    /// This is a split, of an app whose other code is elsewhere.
    pub is_partial: bool,
    /// The splits with code that the manifest names, and that we were not given.
    pub missing_splits: Vec<String>,
    /// It is installed with splits that hold its native libraries or resources.
    pub needs_splits: bool,
    pub compiled_for_newer_platform: bool,
}

/// What one payload spells.
#[derive(Default)]
struct Spelled {
    classes: Vec<TypeId>,
    words: Words,
    names: FxHashSet<StringId>,
    protos: Vec<ProtoId>,
}

impl Outside {
    /// With `complete_rules`, reads only what aapt2 and R8 would. `platform_level` is the newest that we know.
    pub fn read(package: &Package, program: &Program, complete_rules: bool, platform_level: u32) -> Result<Self> {
        let (mut outside, finder) = (Outside::default(), ClassFinder::new(program));
        let manifests: Vec<_> = package.modules().iter().filter_map(|module| module.manifest.as_ref()).collect();
        for manifest in &manifests {
            outside.read_manifest(package, manifest, platform_level);
            outside.read_xml(&finder, &manifest.xml, Some(manifest), Mention::Manifest);
        }
        let xml_files = package.xml_files()?;
        xml_files.iter().for_each(|file| outside.read_xml(&finder, file, package.manifest(), Mention::Xml));
        for service in package.services()? {
            let find = |name: &String| finder.exact(name.as_bytes());
            let (interface, providers) =
                (find(&service.interface), service.providers.iter().filter_map(find).collect());
            outside.services.push(Service { entry: service.entry, interface, providers });
        }
        for table in package.resource_strings()? {
            for text in &table.strings {
                // XML may name a class by way of a string resource.
                let relative = package.manifest().filter(|_| text.starts_with('.')).map(|it| it.class_name(text));
                let class = finder.exact(relative.as_deref().unwrap_or(text).as_bytes()).filter(|_| text.contains('.'));
                outside.classes.extend(class.map(|class| (class, Mention::Xml, table.name.clone())));
                outside.read_text(&finder, text, &table.name);
            }
        }
        if !complete_rules {
            let parsed = xml_files.iter().chain(manifests.iter().map(|it| &it.xml)).map(|file| file.name.as_str());
            outside.read_payloads(package, program, &finder, &parsed.collect())?;
        }
        let mut seen = FxHashSet::default();
        outside.classes.retain(|&(class, mention, _)| {
            program.class(class).is_some_and(|it| it.origin.is_written()) && seen.insert((class, mention))
        });
        Ok(outside)
    }

    fn read_manifest(&mut self, package: &Package, manifest: &Manifest, platform_level: u32) {
        let elements = &manifest.xml.elements;
        self.has_components |=
            elements.iter().any(|it| COMPONENTS.contains(&&*it.name) && it.attribute("name").is_some());
        self.packages.push(manifest.package.clone());
        let is_here = |split: &String| package.modules().iter().any(|module| module.name == *split);
        self.is_partial |= package.modules().len() == 1 && manifest.split.is_some();
        self.missing_splits.extend(manifest.code_splits.iter().filter(|split| !is_here(split)).cloned());
        let is_required = |it: &crate::package::Element| {
            it.attribute("isSplitRequired").is_some_and(|it| it.value == Value::Number(1))
                || it.attribute_text("requiredSplitTypes").is_some_and(|types| types.contains("abi"))
        };
        self.needs_splits |= elements.iter().any(is_required);
        let level = elements.first().and_then(|root| root.attribute("compileSdkVersion")).map(|it| &it.value);
        self.compiled_for_newer_platform |= matches!(level, Some(&Value::Number(level)) if level > platform_level);
    }

    fn read_xml(&mut self, finder: &ClassFinder, file: &XmlFile, manifest: Option<&Manifest>, mention: Mention) {
        for element in &file.elements {
            let values = element.attributes.iter().filter_map(|it| Some((&*it.name, it.text()?)));
            for (attribute, text) in
                values.chain([("", &*element.name)]).chain(element.text.iter().map(|text| ("", &**text)))
            {
                // Navigation writes an array of a class as `a.B[]`.
                let name = text.trim().trim_end_matches("[]");
                let relative = manifest.filter(|_| mention == Mention::Manifest || name.starts_with('.'));
                let names = [Some(name.to_owned()), relative.map(|manifest| manifest.class_name(name))];
                let classes = names.iter().flatten().filter_map(|name| finder.exact(name.as_bytes()));
                self.classes.extend(classes.map(|class| (class, mention, file.name.clone())));
                match attribute {
                    "onClick" => self.click_handlers.push((text.into(), file.name.clone())),
                    "propertyName" | "propertyXName" | "propertyYName" => {
                        self.properties.push((text.into(), file.name.clone()))
                    }
                    _ => {}
                }
                self.read_text(finder, text, &file.name);
            }
        }
    }

    fn read_text(&mut self, finder: &ClassFinder, text: &str, entry: &str) {
        let mut found = Vec::new();
        // A lone word is far more likely prose than the name of a class without a package.
        if text.contains(['.', '/']) {
            finder.find(text.as_bytes(), false, &mut found);
        }
        self.classes.extend(found.into_iter().map(|class| (class, Mention::Data, entry.to_owned())));
        self.words.add_text(text.as_bytes(), false);
    }

    fn read_payloads(
        &mut self,
        package: &Package,
        program: &Program,
        finder: &ClassFinder,
        parsed: &FxHashSet<&str>,
    ) -> Result<()> {
        // Native libraries that are not in the package still need a native method to get started.
        let has_native = super::native::has_native_methods(program);
        let has_library = package.entry_names().any(|name| name.ends_with(".so"));
        let members = (has_native || has_library).then(|| MemberFinder::new(program));
        let found = package.scan(|Payload { name, kind, bytes }| {
            let is_read = parsed.contains(name) || package.installed_name(name).starts_with("META-INF/services/");
            let is_silent =
                matches!(kind, PayloadKind::ResourceTable | PayloadKind::KotlinMetadata | PayloadKind::Media);
            let mut spelled = Spelled::default();
            if is_read || is_silent {
                return None;
            } else if kind != PayloadKind::Packed {
                spelled.read(finder, members.as_ref(), bytes, kind);
            }
            Some((name.to_owned(), kind, spelled))
        })?;
        for (entry, kind, spelled) in found {
            let mention = match kind {
                PayloadKind::Native => Mention::Native,
                PayloadKind::Dex => Mention::Dex,
                _ => Mention::Data,
            };
            self.classes.extend(spelled.classes.iter().map(|&class| (class, mention, entry.clone())));
            self.words.merge(&spelled.words);
            self.native_names.extend(spelled.names);
            self.native_protos.extend(spelled.protos);
            match kind {
                PayloadKind::Native => self.native_library.get_or_insert(entry),
                PayloadKind::Packed => self.packed.get_or_insert(entry),
                _ => continue,
            };
        }
        self.native_names.iter().for_each(|&name| self.words.insert(program.names.string(name)));
        Ok(())
    }
}

impl Spelled {
    fn read(&mut self, finder: &ClassFinder, members: Option<&MemberFinder>, bytes: &[u8], kind: PayloadKind) {
        let is_binary = memchr::memchr(0, bytes).is_some();
        let wide = if is_binary { narrow_utf16(bytes) } else { Vec::new() };
        for text in [bytes, &wide] {
            finder.find(text, is_binary, &mut self.classes);
            // A native library has too many words to store, and the search below finds those that matter.
            if kind != PayloadKind::Native {
                self.words.add_text(text, is_binary);
            }
            if let Some(members) = members.filter(|_| is_binary) {
                members.find(text, &mut self.names, &mut self.protos);
            }
        }
        self.classes.sort_unstable();
        self.classes.dedup();
    }
}
