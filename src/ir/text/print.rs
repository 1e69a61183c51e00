//! Prints the text form.

use std::fmt::Write;

use super::{DEFAULT_CLASS, MODIFIERS, mnemonic};
use crate::dex::Encoded;
use crate::ir::{BlockId, Body, Kind, Op, Value};
use crate::program::{Access, FieldId, FieldRef, Item, MethodId, Program, ProtoId, StringId, TypeId};

fn type_name(program: &Program, ty: TypeId) -> String {
    let name = program.type_name(ty).escape_debug().to_string();
    name.strip_prefix("java.lang.").filter(|rest| !rest.contains('.')).map_or(name.clone(), str::to_owned)
}

fn member_name(program: &Program, owner: TypeId, name: StringId) -> String {
    let (owner, name) = (type_name(program, owner), program.text(name).escape_debug().to_string());
    if owner == DEFAULT_CLASS { name } else { format!("{owner}.{name}") }
}

fn field_name(program: &Program, field: FieldRef) -> String {
    let def = &program[field.def];
    format!("{}: {}", member_name(program, field.owner, def.name), type_name(program, def.ty))
}

fn quoted(program: &Program, string: StringId) -> String {
    serde_json::Value::from(program.text(string)).to_string()
}

fn modifiers(access: Access) -> String {
    let words = MODIFIERS.iter().filter(|modifier| access.contains(modifier.1)).map(|modifier| modifier.0);
    access.is_package_private().then_some("package").into_iter().chain(words).flat_map(|word| [word, " "]).collect()
}

/// `(v0, v1: int) -> long`, where the values before the proto's parameters are receivers.
fn call_shape(program: &Program, proto: ProtoId, mut values: Vec<String>) -> String {
    let proto = program.names.proto(proto);
    for (value, &ty) in values.iter_mut().rev().zip(proto.parameters.iter().rev()) {
        *value = format!("{value}: {}", type_name(program, ty));
    }
    let returns = (proto.returns != program.known.void).then(|| format!(" -> {}", type_name(program, proto.returns)));
    format!("({}){}", values.join(", "), returns.unwrap_or_default())
}

pub fn print_class(program: &Program, ty: TypeId) -> String {
    let class = &program[ty];
    let (keyword, implied) =
        if class.access.is_interface() { ("interface", Access::ABSTRACT) } else { ("class", Access::empty()) };
    let superclass = class.superclass.filter(|&ty| ty != program.known.object);
    let extends = superclass.map(|ty| format!(" extends {}", type_name(program, ty))).unwrap_or_default();
    let interfaces: Vec<_> = class.interfaces.iter().map(|&ty| type_name(program, ty)).collect();
    let implements =
        if interfaces.is_empty() { String::new() } else { format!(" implements {}", interfaces.join(", ")) };
    format!("{keyword} {}{}{extends}{implements}", modifiers(class.access - implied), type_name(program, ty))
}

pub fn print_field(program: &Program, field: FieldId) -> String {
    let value = program[field].value.as_ref().map(|value| match (value, value.bits()) {
        (Encoded::Item(Item::String(string)), _) => format!(" = {}", quoted(program, *string)),
        (_, Some(bits)) => format!(" = {bits}"),
        _ => format!(" = {value:?}"),
    });
    let name = field_name(program, program.field_ref(field));
    format!("field {}{name}{}", modifiers(program[field].access), value.unwrap_or_default())
}

pub fn print_signature(program: &Program, id: MethodId) -> String {
    let method = &program[id];
    let values = (0..program.argument_types(id).count()).map(|n| format!("v{n}")).collect();
    let modifiers = modifiers(method.access - Access::STATIC - Access::BRIDGE);
    format!(
        "fn {modifiers}{}{}",
        member_name(program, method.owner, method.name),
        call_shape(program, method.proto, values)
    )
}

pub fn print_body(program: &Program, body: &Body) -> String {
    let mut numbers = vec![0; body.insts.len()];
    let mut next = program.argument_types(body.method).count() as u32..;
    for (value, inst) in body.iter().filter(|(_, inst)| inst.kind != Kind::Void) {
        numbers[value.index()] = if let Op::Param(n) = inst.op { n } else { next.next().unwrap_or_default() };
    }
    let printer = Printer { program, body, numbers };
    let mut text = print_signature(program, body.method) + " {\n";
    for block in body.block_ids() {
        if block != BlockId::ENTRY {
            let _ = writeln!(text, "b{}:", block.0);
        }
        for &value in body[block].insts.iter().filter(|&&value| !matches!(body[value].op, Op::Param(_))) {
            let _ = writeln!(text, "    {}", printer.inst(block, value));
        }
    }
    text + "}\n"
}

struct Printer<'a> {
    program: &'a Program,
    body: &'a Body,
    numbers: Vec<u32>,
}

impl Printer<'_> {
    fn value(&self, value: Value) -> String {
        match (self.body[value].op, self.body[value].kind) {
            (Op::Const(_), Kind::Ref) => "null".into(),
            (Op::Const(bits), Kind::Wide) => format!("{bits}L"),
            (Op::Const(bits), _) => bits.to_string(),
            _ => format!("v{}", self.numbers[value.index()]),
        }
    }

    fn inst(&self, block: BlockId, value: Value) -> String {
        let (program, body, inst) = (self.program, self.body, &self.body[value]);
        let mut parts: Vec<String> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let label = |block: &BlockId| format!("b{}", block.0);
        let mut labels: Vec<String> = body[block].succs.iter().filter(|_| inst.op.is_terminator()).map(label).collect();
        let call = |method: crate::program::MethodRef, proto, values| {
            vec![member_name(program, method.owner, program[method.def].name) + &call_shape(program, proto, values)]
        };
        match (inst.op, inst.op.item()) {
            (Op::Phi, _) => {
                parts
                    .iter_mut()
                    .zip(&body[block].preds)
                    .for_each(|(arg, pred)| *arg = format!("{}: {arg}", label(pred)));
            }
            (Op::Switch(keys), _) => {
                labels.iter_mut().zip(body.keys(keys)).for_each(|(target, key)| *target = format!("{key}: {target}"));
            }
            (Op::FillArray(data), _) => {
                let data = body.array_data(data);
                parts.push(format!(
                    "{} \"{}\"",
                    data.width,
                    data.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()
                ));
            }
            (Op::Invoke(_, method), _) => parts = call(method, program[method.def].proto, parts),
            (Op::InvokePolymorphic(method, proto), _) => parts = call(method, proto, parts),
            (_, Some(Item::Type(ty))) => parts.push(type_name(program, ty)),
            (_, Some(Item::Field(field))) => parts.push(field_name(program, field)),
            (_, Some(Item::String(string))) => parts.push(quoted(program, string)),
            (_, Some(item)) => parts.push(format!("{item:?}")),
            _ => {}
        }
        parts.append(&mut labels);
        let result = if inst.kind == Kind::Void { String::new() } else { format!("{} = ", self.value(value)) };
        let mut text = format!("{result}{} {}", mnemonic(inst.op), parts.join(", ")).trim_end().to_owned();
        if body[block].guards(value) {
            let catches = body[block].catches().iter().map(|catch| {
                format!("{} {}", catch.ty.map_or("any".into(), |ty| type_name(program, ty)), label(&catch.handler))
            });
            text = format!("{text} catch {}", catches.collect::<Vec<_>>().join(", "));
        }
        text
    }
}
