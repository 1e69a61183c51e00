//! The facts about an app that its manifest states.

use super::{Value, XmlFile};
use crate::{Error, Result};

/// Taken as the minimum of a preview, which a manifest names by its code name. Too low a level costs bytes, and too
/// high a one breaks the app.
const OLDEST_PREVIEW_BASE: u32 = 28;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub package: String,
    pub min_sdk: u32,
    /// The name of the split that this is, if it is not a base.
    pub split: Option<String>,
    /// The splits that hold components declared here, sorted.
    pub code_splits: Vec<String>,
    pub xml: XmlFile,
}

impl Manifest {
    pub(super) fn new(xml: XmlFile) -> Result<Self> {
        let root = xml.elements.first().filter(|root| &*root.name == "manifest");
        let root = root.ok_or_else(|| Error::input("has no <manifest> element"))?;
        let sdk = xml.elements.iter().find(|element| element.parent == Some(0) && &*element.name == "uses-sdk");
        let min_sdk = match sdk.and_then(|sdk| sdk.attribute("minSdkVersion")).map(|it| &it.value) {
            Some(Value::Number(level)) => *level,
            Some(Value::Text(text)) => text.parse().unwrap_or(OLDEST_PREVIEW_BASE),
            _ => 1,
        };
        let mut code_splits: Vec<String> =
            xml.elements.iter().filter_map(|element| element.attribute_text("splitName")).map(Into::into).collect();
        code_splits.sort_unstable();
        code_splits.dedup();
        Ok(Self {
            package: root.attribute_text("package").unwrap_or_default().to_owned(),
            min_sdk,
            split: root.attribute_text("split").filter(|name| !name.is_empty()).map(Into::into),
            code_splits,
            xml,
        })
    }

    /// The class that a component's name stands for: `.Main` and `Main` are relative to the package.
    pub fn class_name(&self, name: &str) -> String {
        match name.find('.') {
            Some(0) => format!("{}{name}", self.package),
            None => format!("{}.{name}", self.package),
            Some(_) => name.to_owned(),
        }
    }
}
