//! Names as Java programmers write them.

use super::{FieldId, MethodId, Program, StringId, TypeId};
use crate::dex::mutf8;

/// `[Ljava/lang/String;` as `java.lang.String[]`.
pub fn java_type(descriptor: &[u8]) -> String {
    let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
    let base = match &descriptor[dimensions..] {
        b"V" => "void".into(),
        b"Z" => "boolean".into(),
        b"B" => "byte".into(),
        b"S" => "short".into(),
        b"C" => "char".into(),
        b"I" => "int".into(),
        b"J" => "long".into(),
        b"F" => "float".into(),
        b"D" => "double".into(),
        [b'L', name @ .., b';'] => mutf8::decode_lossy(name).replace('/', "."),
        other => mutf8::decode_lossy(other),
    };
    base + &"[]".repeat(dimensions)
}

impl Program {
    pub fn text(&self, string: StringId) -> String {
        mutf8::decode_lossy(self.names.string(string))
    }

    /// Such as `java.lang.String[]`.
    pub fn type_name(&self, ty: TypeId) -> String {
        java_type(self.names.descriptor(ty))
    }

    /// Such as `int a.B.count`.
    pub fn field_name(&self, field: FieldId) -> String {
        let field = &self[field];
        format!("{} {}.{}", self.type_name(field.ty), self.type_name(field.owner), self.text(field.name))
    }

    /// Such as `void a.B.run(int,java.lang.String)`.
    pub fn method_name(&self, id: MethodId) -> String {
        let (method, proto) = (&self[id], self.proto_of(id));
        let parameters: Vec<_> = proto.parameters.iter().map(|&ty| self.type_name(ty)).collect();
        let (returns, owner) = (self.type_name(proto.returns), self.type_name(method.owner));
        format!("{returns} {owner}.{}({})", self.text(method.name), parameters.join(","))
    }
}
