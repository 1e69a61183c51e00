//! The manifest, XML resources, resource strings and service lists, read alike from APKs and bundles.

mod binary;
mod manifest;
mod protobuf;

use std::sync::Arc;

use rayon::prelude::*;

pub use manifest::Manifest;

use super::archive::Entry;
use super::{Kind, Package, in_order};
use crate::{Error, Result};

/// A compiled XML document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct XmlFile {
    /// The entry that holds it.
    pub name: String,
    /// In document order.
    pub elements: Vec<Element>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Element {
    pub name: Arc<str>,
    /// An index into [`XmlFile::elements`].
    pub parent: Option<usize>,
    /// Sorted by name.
    pub attributes: Vec<Attribute>,
    /// The runs of text directly inside it.
    pub text: Vec<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute {
    /// Without its namespace.
    pub name: Arc<str>,
    /// Its resource id, or 0.
    pub id: u32,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Text(Arc<str>),
    /// An integer, or a boolean as 0 or 1.
    Number(u32),
    /// A resource or theme attribute. If it stands for text, that is among the resource strings.
    Reference(u32),
    Other,
}

/// The string values of a resource table, in all configurations, sorted. File paths are among them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceStrings {
    /// The entry that holds the table.
    pub name: String,
    pub strings: Vec<Arc<str>>,
}

/// A file under `META-INF/services/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    pub entry: String,
    /// Binary class names, such as `a.b.Outer$Inner`.
    pub interface: String,
    pub providers: Vec<String>,
}

/// The platform finds its attributes by id, and resource obfuscators blank or change their names.
const PLATFORM_ATTRIBUTES: &[(u32, &str)] = &[
    (0x0101_0003, "name"),
    (0x0101_0004, "manageSpaceActivity"),
    (0x0101_000c, "hasCode"),
    (0x0101_000f, "debuggable"),
    (0x0101_0021, "targetPackage"),
    (0x0101_0024, "value"),
    (0x0101_0202, "targetActivity"),
    (0x0101_020c, "minSdkVersion"),
    (0x0101_026f, "onClick"),
    (0x0101_0270, "targetSdkVersion"),
    (0x0101_027f, "backupAgent"),
    (0x0101_02e3, "fragment"),
    (0x0101_02fc, "actionViewClass"),
    (0x0101_0389, "actionProviderClass"),
    (0x0101_0549, "splitName"),
    (0x0101_057a, "appComponentFactory"),
    (0x0101_059d, "zygotePreloadName"),
];

impl Attribute {
    fn new(name: Arc<str>, id: u32, value: Value) -> Self {
        let known = PLATFORM_ATTRIBUTES.iter().find(|known| known.0 == id);
        Self { name: known.map_or(name, |known| known.1.into()), id, value }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }
}

impl Element {
    fn new(name: Arc<str>, parent: Option<usize>, mut attributes: Vec<Attribute>) -> Self {
        attributes.sort_by(|a, b| (&a.name, a.id).cmp(&(&b.name, b.id)));
        Self { name, parent, attributes, text: Vec::new() }
    }

    fn add_text(&mut self, text: Arc<str>) {
        if !text.trim_start().is_empty() {
            self.text.push(text);
        }
    }

    /// The attribute called `name` in any namespace, preferring one that has a resource id.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().filter(|attribute| &*attribute.name == name).min_by_key(|attribute| attribute.id == 0)
    }

    pub fn attribute_text(&self, name: &str) -> Option<&str> {
        self.attribute(name)?.text()
    }
}

impl Package {
    /// Every compiled XML document but the manifests, which are in [`Self::modules`].
    pub fn xml_files(&self) -> Result<Vec<XmlFile>> {
        let files = in_order(self.installed_entries().into_par_iter().map(|entry| {
            let name = self.installed_name(entry.name());
            // Resource obfuscators move files out of `res/` and drop their extensions.
            let may_be_xml = name.ends_with(".xml") || !(name.starts_with("assets/") || name.starts_with("lib/"));
            if !may_be_xml || name == "AndroidManifest.xml" {
                return Ok(None);
            }
            let bytes = self.content(entry)?;
            let is_resource = name.starts_with("res/") && !name.starts_with("res/raw");
            let parsed = if binary::is_xml(&bytes) {
                binary::parse_xml(&bytes)
            } else if self.kind == Kind::Bundle && is_resource && name.ends_with(".xml") {
                protobuf::parse_xml(&bytes)
            } else {
                return Ok(None);
            };
            match parsed {
                Ok(elements) => Ok(Some(XmlFile { name: entry.name().to_owned(), elements })),
                Err(error) if is_resource => Err(self.error_in(entry, error)),
                Err(_) => Ok(None),
            }
        }))?;
        Ok(files.into_iter().flatten().collect())
    }

    /// The strings of each module's resource table.
    pub fn resource_strings(&self) -> Result<Vec<ResourceStrings>> {
        let is_bundle = self.kind == Kind::Bundle;
        let table = if is_bundle { "resources.pb" } else { "resources.arsc" };
        let parse = if is_bundle { protobuf::table_strings } else { binary::table_strings };
        let entries = self.modules.iter().filter_map(|module| self.entry(&module.path(table)));
        entries
            .map(|entry| {
                let mut strings = parse(&self.content(entry)?).map_err(|error| self.error_in(entry, error))?;
                strings.sort_unstable();
                strings.dedup();
                Ok(ResourceStrings { name: entry.name().to_owned(), strings })
            })
            .collect()
    }

    pub fn services(&self) -> Result<Vec<Service>> {
        let mut services = Vec::new();
        for entry in self.installed_entries() {
            let Some(interface) = self.installed_name(entry.name()).strip_prefix("META-INF/services/") else {
                continue;
            };
            let bytes = self.content(entry)?;
            let text = String::from_utf8_lossy(&bytes);
            let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']);
            let names = lines.filter_map(|line| line.split('#').next()).map(str::trim);
            let providers = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
            services.push(Service { entry: entry.name().to_owned(), interface: interface.to_owned(), providers });
        }
        Ok(services)
    }

    pub(super) fn read_manifest(&self, entry: &Entry) -> Result<Manifest> {
        let parse = if self.kind == Kind::Bundle { protobuf::parse_xml } else { binary::parse_xml };
        parse(&self.content(entry)?)
            .and_then(|elements| Manifest::new(XmlFile { name: entry.name().to_owned(), elements }))
            .map_err(|error| self.error_in(entry, error))
    }

    pub(super) fn error_in(&self, entry: &Entry, cause: Error) -> Error {
        self.error(cause.within(entry.name()))
    }
}
