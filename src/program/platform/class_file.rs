//! Reads the declarations of a JVM class file.

use std::borrow::Cow;
use std::fmt::Display;

use super::{ApiClass, ApiMember, UNKNOWN_LEVEL};
use crate::{Error, Result};

/// `ACC_SUPER`, which dex does not have.
const SUPER: u32 = 0x20;

pub(super) fn parse(bytes: &[u8]) -> Result<ApiClass<'static>> {
    let class = cafebabe::parse_class_with_options(bytes, cafebabe::ParseOptions::default().parse_bytecode(false))
        .map_err(|cause| Error::input(format_args!("bad class file: {cause}")))?;
    let descriptor = |name: &cafebabe::descriptors::ClassName| owned(format_args!("L{name};"));
    Ok(ApiClass {
        descriptor: descriptor(&class.this_class),
        flags: u32::from(class.access_flags.bits()) & !SUPER,
        since: UNKNOWN_LEVEL,
        superclass: class.super_class.as_ref().map(descriptor),
        interfaces: class.interfaces.iter().map(descriptor).collect(),
        fields: class.fields.iter().map(|f| member(&f.name, &f.descriptor, f.access_flags.bits())).collect(),
        methods: class.methods.iter().map(|m| member(&m.name, &m.descriptor, m.access_flags.bits())).collect(),
    })
}

fn member(name: &str, descriptor: impl Display, flags: u16) -> ApiMember<'static> {
    ApiMember { name: owned(name), descriptor: owned(descriptor), flags: flags.into(), since: UNKNOWN_LEVEL }
}

fn owned(text: impl Display) -> Cow<'static, [u8]> {
    text.to_string().into_bytes().into()
}
