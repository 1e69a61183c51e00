//! A bundle's XML and `resources.pb`: the parts of aapt2's `Resources.proto` that can name code.
//! prost skips all other fields.

use std::sync::Arc;

use prost::Message;

use super::{Attribute, Element, Value};
use crate::{Error, Result};

/// Deeper than a device can inflate a layout.
const MAX_DEPTH: usize = 1000;

/// The element stays encoded, so that a deep document is decoded level by level without recursion.
#[derive(Message)]
struct XmlNode {
    #[prost(bytes = "bytes", optional, tag = "1")]
    element: Option<prost::bytes::Bytes>,
    #[prost(string, optional, tag = "2")]
    text: Option<String>,
}

#[derive(Message)]
struct XmlElement {
    #[prost(string, tag = "3")]
    name: String,
    #[prost(message, repeated, tag = "4")]
    attributes: Vec<XmlAttribute>,
    #[prost(message, repeated, tag = "5")]
    children: Vec<XmlNode>,
}

#[derive(Message)]
struct XmlAttribute {
    #[prost(string, tag = "2")]
    name: String,
    #[prost(string, tag = "3")]
    value: String,
    #[prost(uint32, tag = "5")]
    id: u32,
    #[prost(message, optional, tag = "6")]
    compiled: Option<Item>,
}

#[derive(Message)]
struct Item {
    #[prost(message, optional, tag = "1")]
    reference: Option<Reference>,
    #[prost(message, optional, tag = "2")]
    string: Option<Text>,
    #[prost(message, optional, tag = "3")]
    raw_string: Option<Text>,
    #[prost(message, optional, tag = "4")]
    styled_string: Option<Text>,
    #[prost(message, optional, tag = "5")]
    file: Option<Text>,
    #[prost(message, optional, tag = "7")]
    primitive: Option<Primitive>,
}

#[derive(Message)]
struct Reference {
    #[prost(uint32, tag = "2")]
    id: u32,
}

/// Bytes, since aapt2 can write characters beyond the basic plane as modified UTF-8.
#[derive(Message)]
struct Text {
    #[prost(bytes = "vec", tag = "1")]
    value: Vec<u8>,
}

#[derive(Message)]
struct Primitive {
    #[prost(int32, optional, tag = "6")]
    decimal: Option<i32>,
    #[prost(uint32, optional, tag = "7")]
    hexadecimal: Option<u32>,
    #[prost(bool, optional, tag = "8")]
    boolean: Option<bool>,
}

/// Declares a message of which only one field matters.
macro_rules! wrappers {
    ($($name:ident { $field:ident: $inner:ident = $tag:literal })*) => {$(
        #[derive(Message)]
        struct $name {
            #[prost(message, repeated, tag = $tag)]
            $field: Vec<$inner>,
        }
    )*};
}

wrappers! {
    Table { packages: TablePackage = "2" }
    TablePackage { types: TableType = "3" }
    TableType { entries: TableEntry = "3" }
    TableEntry { configurations: ConfigValue = "6" }
    ConfigValue { values: TableValue = "2" }
    Style { entries: StyleEntry = "3" }
    StyleEntry { items: Item = "4" }
    Array { elements: ArrayElement = "1" }
    ArrayElement { items: Item = "3" }
    Plural { entries: StyleEntry = "1" }
}

#[derive(Message)]
struct TableValue {
    #[prost(message, optional, tag = "4")]
    item: Option<Item>,
    #[prost(message, optional, tag = "5")]
    compound: Option<Compound>,
}

#[derive(Message)]
struct Compound {
    #[prost(message, repeated, tag = "2")]
    styles: Vec<Style>,
    #[prost(message, repeated, tag = "4")]
    arrays: Vec<Array>,
    #[prost(message, repeated, tag = "5")]
    plurals: Vec<Plural>,
}

fn decode<M: Message + Default>(bytes: impl prost::bytes::Buf) -> Result<M> {
    M::decode(bytes).map_err(|cause| Error::input(format_args!("truncated or damaged ({cause})")))
}

impl Item {
    fn text(&self) -> Option<Arc<str>> {
        let text = [&self.string, &self.raw_string, &self.styled_string, &self.file].into_iter().flatten().next()?;
        Some(String::from_utf8_lossy(&text.value).into())
    }

    fn value(&self) -> Value {
        let number = self.primitive.as_ref().and_then(|primitive| {
            let decimal = primitive.decimal.map(i32::cast_unsigned);
            decimal.or(primitive.hexadecimal).or(primitive.boolean.map(u32::from))
        });
        let reference = self.reference.as_ref().map(|reference| Value::Reference(reference.id));
        reference.or(number.map(Value::Number)).or(self.text().map(Value::Text)).unwrap_or(Value::Other)
    }
}

pub(super) fn parse_xml(bytes: &[u8]) -> Result<Vec<Element>> {
    let mut elements: Vec<Element> = Vec::new();
    let mut pending: Vec<(XmlNode, Option<usize>, usize)> = vec![(decode(bytes)?, None, 0)];
    while let Some((node, parent, depth)) = pending.pop() {
        if let (Some(text), Some(parent)) = (node.text, parent) {
            elements[parent].add_text(text.into());
        }
        let Some(element) = node.element else { continue };
        if depth == MAX_DEPTH {
            return Err(Error::input(format_args!("elements nest deeper than the limit of {MAX_DEPTH}")));
        }
        let XmlElement { name, attributes, children } = decode(element)?;
        pending.extend(children.into_iter().rev().map(|child| (child, Some(elements.len()), depth + 1)));
        let attributes = attributes.into_iter().map(|XmlAttribute { name, value, id, compiled }| {
            Attribute::new(name.into(), id, compiled.map_or_else(|| Value::Text(value.into()), |item| item.value()))
        });
        elements.push(Element::new(name.into(), parent, attributes.collect()));
    }
    Ok(elements)
}

pub(super) fn table_strings(bytes: &[u8]) -> Result<Vec<Arc<str>>> {
    let table: Table = decode(bytes)?;
    let entries = table.packages.iter().flat_map(|package| &package.types).flat_map(|kind| &kind.entries);
    let mut items: Vec<&Item> = Vec::new();
    for value in entries.flat_map(|entry| &entry.configurations).flat_map(|configuration| &configuration.values) {
        items.extend(&value.item);
        let Some(Compound { styles, arrays, plurals }) = &value.compound else { continue };
        items.extend(styles.iter().flat_map(|style| &style.entries).flat_map(|entry| &entry.items));
        items.extend(plurals.iter().flat_map(|plural| &plural.entries).flat_map(|entry| &entry.items));
        items.extend(arrays.iter().flat_map(|array| &array.elements).flat_map(|element| &element.items));
    }
    Ok(items.into_iter().filter_map(Item::text).collect())
}
