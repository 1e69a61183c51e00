//! Replaces calls to the platform with others that do the same, and need no box or fewer bytes.
//!
//! ```text
//! v2 = invoke.static Double.valueOf(v0)
//! v3 = invoke.static Double.valueOf(v1)
//! v4 = invoke.virtual Double.compareTo(v2, v3)    =>    v4 = invoke.static Double.compare(v0, v1)
//! ```
//!
//! A box that the method makes is not unboxed, compared, hashed or printed: its primitive is. A string is not made of
//! a number only to be appended. `new String(chars)` becomes `String.valueOf(chars)`, which is shorter.
//!
//! Sound because the classes are final, and their documentation defines each method by the other. It declines where
//! the other method is newer than the oldest device.

use std::cell::OnceCell;

use super::platform_calls::{STRING, append, call, printed_as, value_of};
use super::queries::edges_bringing;
use crate::analysis::facts::Facts;
use crate::analysis::library::{Trait, boxed_type, unboxed_type};
use crate::ir::types::declared_type;
use crate::ir::{BlockId, Body, Call, Dominators, Kind, Num, Op, UnaryOp, Users, Value};
use crate::program::{MethodId, Origin, Program, TypeId};

/// How one primitive type becomes another: `Some(None)` if it needs no instruction, and `None` if it needs two.
pub fn conversion(program: &Program, from: TypeId, to: TypeId) -> Option<Option<UnaryOp>> {
    let num = |ty: TypeId| match program.names.letter(ty) {
        b'J' => Num::Long,
        b'F' => Num::Float,
        b'D' => Num::Double,
        _ => Num::Int,
    };
    match program.names.letter(to) {
        _ if from == to => Some(None),
        b'B' => (num(from) == Num::Int).then_some(Some(UnaryOp::IntToByte)),
        b'S' => (num(from) == Num::Int).then_some(Some(UnaryOp::IntToShort)),
        _ if num(from) == num(to) => Some(None),
        _ => Some(UnaryOp::ALL.iter().copied().find(|op| op.signature() == (num(from), num(to)))),
    }
}

struct Rewriter<'a> {
    facts: Facts<'a>,
    users: OnceCell<Users>,
    dominators: OnceCell<Dominators>,
    homes: OnceCell<Vec<BlockId>>,
}

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let this = Rewriter { facts, users: OnceCell::new(), dominators: OnceCell::new(), homes: OnceCell::new() };
    let (mut rewrites, mut strings) = (0, Vec::new());
    for value in (0..body.insts.len()).map(Value::new) {
        let Op::Invoke(_, method) = body[value].op else { continue };
        let def = &facts.program[method.def];
        if def.origin != Origin::Library || body[value].args.is_empty() {
            continue;
        }
        if def.owner == facts.program.known.string && facts.program.is_constructor(method.def) {
            strings.extend(this.string_factory(body, value, method.def).map(|op| (value, op)));
        } else if facts.method_always_links(method) && !facts.assumptions.methods.contains_key(&method.def) {
            let done = this.on_box(body, value, method.def).or_else(|| this.on_printed(body, value, method.def));
            rewrites += usize::from(done.is_some());
        }
    }
    for &(call, factory) in &strings {
        let object = body[call].args.remove(0);
        (body[call].op, body[call].kind) = (factory, Kind::Ref);
        body.replace(object, call);
    }
    rewrites + strings.len()
}

impl Rewriter<'_> {
    fn users(&self, body: &Body, value: Value) -> &[Value] {
        self.users.get_or_init(|| Users::new(body)).of(value)
    }

    /// The primitive that the method has boxed, and its type.
    fn content(&self, body: &Body, boxed: Value) -> Option<(Value, TypeId)> {
        let boxing = &body[body.resolve(boxed)];
        boxed_type(self.facts, boxing.op).map(|ty| (boxing.args[0], ty))
    }

    /// A call on a box that the method has made works on its primitive.
    fn on_box(&self, body: &mut Body, value: Value, method: MethodId) -> Option<()> {
        let (facts, program, op) = (self.facts, self.facts.program, body[value].op);
        let (primitive, ty) = self.content(body, body[value].args[0]).filter(|_| op.dereferences())?;
        let name = program.names.string(program[method].name);
        let as_number = unboxed_type(facts, op)
            .or((name == b"hashCode" && b"BSCI".contains(&program.names.letter(ty))).then_some(ty));
        match (name, as_number) {
            (_, Some(wanted)) => match conversion(program, ty, wanted)? {
                Some(op) => body.rewrite(value, Op::Unary(op), &[primitive]),
                None => body.replace(value, primitive),
            },
            (b"toString", _) => body.rewrite(value, value_of(program, ty), &[primitive]),
            (b"compareTo", _) => {
                let (other, _) = self.content(body, body[value].args[1]).filter(|other| other.1 == ty)?;
                let class = declared_type(program, body, body.resolve(body[value].args[0]))?;
                let is_compare = |&&each: &&MethodId| {
                    program.names.string(program[each].name) == b"compare" && facts.traits(each).contains(Trait::STABLE)
                };
                let compare = *program[class].methods.iter().find(is_compare)?;
                body.rewrite(value, Op::Invoke(Call::Static, program.method_ref(compare)), &[primitive, other]);
            }
            _ => return None,
        }
        Some(())
    }

    /// `append` and `String.valueOf` take the primitive behind a box or a string.
    fn on_printed(&self, body: &mut Body, value: Value, method: MethodId) -> Option<()> {
        let (program, known) = (self.facts.program, &self.facts.program.known);
        let name = program.names.string(program[method].name);
        let is_append = program[method].owner == known.string_builder && name == b"append";
        let is_value_of = program[method].owner == known.string && name == b"valueOf";
        let (true, &[parameter]) = (is_append || is_value_of, &program.proto_of(method).parameters[..]) else {
            return None;
        };
        let (first, printed) = (body[value].args[0], body.resolve(*body[value].args.last()?));
        match self.content(body, printed).or_else(|| self.spelled(body, printed)) {
            Some((primitive, ty)) if is_append => {
                body.rewrite(value, append(program, printed_as(program, ty)), &[first, primitive])
            }
            Some((primitive, ty)) => body.rewrite(value, value_of(program, ty), &[primitive]),
            None if is_append
                && parameter != known.string
                && declared_type(program, body, printed) == Some(known.string) =>
            {
                body[value].op = append(program, STRING);
            }
            None => return None,
        }
        Some(())
    }

    /// The primitive that a string with one use spells, and its type.
    fn spelled(&self, body: &Body, string: Value) -> Option<(Value, TypeId)> {
        let (program, Op::Invoke(Call::Static, method)) = (self.facts.program, body[string].op) else { return None };
        let proto = program.proto_of(method.def);
        let &[ty] = &proto.parameters[..] else { return None };
        let spells = self.facts.traits(method.def).contains(Trait::PURE)
            && proto.returns == program.known.string
            && matches!(program.names.string(program[method.def].name), b"valueOf" | b"toString");
        (spells && self.users(body, string).len() == 1).then(|| (body[string].args[0], ty))
    }

    /// The call that does the work of a constructor of `String`, if nothing gets the object before that has run.
    fn string_factory(&self, body: &Body, constructing: Value, constructor: MethodId) -> Option<Op> {
        let (program, object) = (self.facts.program, body[constructing].args[0]);
        let descriptor = match &program.names.method_descriptor(program[constructor].proto)[..] {
            _ if body[object].op != Op::New(program.known.string) => return None,
            b"([C)V" => "([C)Ljava/lang/String;",
            b"([CII)V" => "([CII)Ljava/lang/String;",
            _ => return None,
        };
        let (dominators, homes) =
            (self.dominators.get_or_init(|| Dominators::new(body)), self.homes.get_or_init(|| body.homes()));
        let home = homes[constructing.index()];
        let is_reached_after = |block| match body[home].guards(constructing) {
            true => dominators.edge_dominates(body, (home, body[home].succs[0]), block),
            false => dominators.dominates(home, block),
        };
        let comes_after = |&user: &Value| {
            let block = homes[user.index()];
            match body[user].op {
                Op::Phi => edges_bringing(body, block, user, object)
                    .all(|pred| is_reached_after(pred) || pred == home && body[home].succs[..] == [block]),
                _ => user == constructing || user > constructing && is_reached_after(block),
            }
        };
        self.users(body, object)
            .iter()
            .all(comes_after)
            .then(|| call(program, Call::Static, STRING, "valueOf", descriptor))
    }
}
