//! Shortens the `StringBuilder` chains that concatenation compiles to.
//!
//! ```text
//! v1 = new StringBuilder
//! StringBuilder.<init>(v1)                  v1 = new StringBuilder
//! StringBuilder.append(v1, "a")      =>     StringBuilder.<init>(v1, "a1")
//! StringBuilder.append(v1, 1)
//! ```
//!
//! Adjacent constants are joined, the first string goes to the constructor, a chain of constants becomes one, and a
//! short chain of strings and numbers becomes calls to `valueOf` and `concat`, where those are no longer.
//!
//! Sound because only the calls that directly follow each other on one path, before anything else gets the builder,
//! are merged. Floating-point constants are not joined, and other objects keep their builder, since their `toString`
//! may give null.

use super::platform_calls::{self, BUILDER, STRING, value_of};
use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::analysis::values::Evaluation;
use crate::dex::mutf8;
use crate::ir::{BlockId, Body, Call, Inst, Kind, Op, Users, Value};
use crate::program::Program;

/// The most calls that take the place of a builder. More would be longer.
const MAX_CALLS: usize = 3;
/// In bytes. Longer constants are not joined.
const MAX_TEXT: usize = 1 << 15;

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let is_builder = |inst: &Inst| inst.op == Op::New(facts.program.known.string_builder);
    let builders: Vec<Value> = body.iter().filter(|(_, inst)| is_builder(inst)).map(|(value, _)| value).collect();
    if builders.is_empty() {
        return 0;
    }
    let non_null = NonNull::new(facts, body);
    let chains = Chains {
        program: facts.program,
        users: Users::new(body),
        homes: body.homes(),
        known: Evaluation::new(facts, body, &non_null),
        non_null,
    };
    builders.into_iter().map(|builder| chains.shorten(body, builder)).sum()
}

struct Chains<'a> {
    program: &'a Program,
    users: Users,
    homes: Vec<BlockId>,
    known: Evaluation,
    non_null: NonNull,
}

/// A call that adds to the builder.
struct Link {
    call: Value,
    /// What it adds, if that is constant.
    text: Option<Vec<u8>>,
    /// It adds a string that is not null.
    is_string: bool,
}

impl Chains<'_> {
    /// The name of the method that the call runs on the builder. Empty for any other use.
    fn name(&self, body: &Body, call: Value, builder: Value) -> &[u8] {
        match body[call].op {
            Op::Invoke(_, method) if body[call].args[0] == builder && !body[call].args[1..].contains(&builder) => {
                self.program.names.string(self.program[method.def].name)
            }
            _ => b"",
        }
    }

    /// Whether `later` runs exactly once after each run of `earlier`, unless something in between throws.
    fn follows(&self, body: &Body, earlier: Value, later: Value) -> bool {
        let next = |&block: &BlockId| {
            if let [only] = body[block].succs[..] {
                Some(only).filter(|&only| body[only].preds.len() == 1)
            } else {
                None
            }
        };
        std::iter::successors(Some(self.homes[earlier.index()]), next)
            .take(32)
            .any(|block| block == self.homes[later.index()])
    }

    fn link(&self, body: &Body, call: Value) -> Option<Link> {
        let (Op::Invoke(_, method), args) = (body[call].op, &body[call].args) else { return None };
        let (known, [parameter]) = (&self.program.known, &self.program.proto_of(method.def).parameters[..]) else {
            return (args.len() == 1).then(|| Link { call, text: Some(Vec::new()), is_string: false });
        };
        let is_append = !self.program.is_constructor(method.def);
        let text = match (body[args[1]].op, self.program.names.letter(*parameter)) {
            (Op::String(string), _) => Some(self.program.names.string(string).to_vec()),
            (Op::Const(bits), b'I' | b'J') if is_append => Some(bits.to_string().into_bytes()),
            (Op::Const(bits), b'C') => Some(mutf8::encode_units([bits as u16])),
            (Op::Const(bits), b'Z') => Some((bits != 0).to_string().into_bytes()),
            _ => None,
        };
        let is_string = *parameter == known.string && !self.known.argument(body, &self.non_null, call, 1).may_be_null();
        Some(Link { call, text, is_string })
    }

    /// A string constant for the call to add.
    fn constant_for(&self, body: &mut Body, call: Value, text: &[u8]) -> Value {
        let (block, string) = (self.homes[call.index()], self.program.names.intern_shared(text));
        // The string takes the place of the one that it replaces, so that no try block is split.
        let old = body[call]
            .args
            .get(1)
            .copied()
            .filter(|&old| matches!(body[old].op, Op::String(_)) && old.index() < self.homes.len());
        match old.filter(|&old| self.users.of(old).len() == 1) {
            Some(old) => {
                body[old].op = Op::String(string);
                old
            }
            None => body.insert(
                block,
                body.index_in(block, call),
                Inst::new(Op::String(string), &[], Kind::Ref, body[call].pos),
            ),
        }
    }

    /// Lets `end` give the pieces, joined by `concat`.
    fn concatenate(&self, body: &mut Body, pieces: &[Link], end: Value) -> Option<()> {
        let program = self.program;
        // For each piece, the call that makes a string of it, if it needs one.
        let conversion = |link: &Link| match body[link.call].op {
            _ if link.is_string => Some(None),
            Op::Invoke(_, method) if !program.is_constructor(method.def) => {
                let ty = program.proto_of(method.def).parameters[0];
                (ty == program.known.string || !program.names.is_reference(ty)).then(|| Some(value_of(program, ty)))
            }
            _ => None,
        };
        let conversions: Vec<Option<Op>> = pieces.iter().map(conversion).collect::<Option<_>>()?;
        let calls = pieces.len() - 1 + conversions.iter().flatten().count();
        // A lone string would come back itself, where the builder makes a new one.
        let is_lone_string = pieces.len() == 1 && body[body[pieces[0].call].args[1]].kind == Kind::Ref;
        if calls > MAX_CALLS || is_lone_string {
            return None;
        }
        let concat =
            platform_calls::call(program, Call::Virtual, STRING, "concat", "(Ljava/lang/String;)Ljava/lang/String;");
        let (block, pos) = (self.homes[end.index()], body[end].pos);
        let mut left = calls;
        // The last call takes the place of `end`, under its handlers.
        let mut emit = |body: &mut Body, op: Op, args: &[Value]| {
            left -= 1;
            if left == 0 {
                body.rewrite(end, op, args);
                return end;
            }
            body.insert(block, body.index_in(block, end), Inst::new(op, args, Kind::Ref, pos))
        };
        let mut joined = None;
        for (link, conversion) in pieces.iter().zip(conversions) {
            let piece = body[link.call].args[1];
            let text = conversion.map_or(piece, |op| emit(body, op, &[piece]));
            joined = Some(joined.map_or(text, |start| emit(body, concat, &[start, text])));
        }
        Some(())
    }

    fn shorten(&self, body: &mut Body, builder: Value) -> usize {
        let users = self.users.of(builder);
        let is_link = |(n, call): &(usize, &Value)| {
            let (name, is_unused) = (self.name(body, **call, builder), self.users.of(**call).is_empty());
            if *n == 0 {
                name == b"<init>"
            } else {
                name == b"append" && is_unused && self.follows(body, users[n - 1], **call)
            }
        };
        let mut links: Vec<Link> =
            users.iter().enumerate().take_while(is_link).map_while(|(_, &call)| self.link(body, call)).collect();
        let rest = &users[links.len()..];
        let end = rest.first().copied().filter(|&end| rest.len() == 1 && self.name(body, end, builder) == b"toString");
        let end = end.filter(|&end| links.last().is_some_and(|last| self.follows(body, last.call, end)));
        // A handler could see the builder half filled, and a phi counts as a use where it stands.
        let sees_between = |&user: &Value| {
            body[user].op == Op::Phi || links.iter().any(|link| body[self.homes[link.call.index()]].guard.is_some())
        };
        // A chain whose result is unused is left to `dead-code`.
        let is_unused = end.is_some_and(|end| self.users.of(end).is_empty());
        if links.is_empty() || is_unused || end.is_none() && rest.iter().any(sees_between) {
            return 0;
        }
        let merged = self.merge_links(body, builder, &mut links);
        merged + usize::from(end.is_some_and(|end| self.drop_builder(body, builder, &links, end)))
    }

    /// Lets one call do the work of two, and says how often.
    fn merge_links(&self, body: &mut Body, builder: Value, links: &mut Vec<Link>) -> usize {
        let before = links.len();
        let append = platform_calls::append(self.program, STRING);
        let construct = platform_calls::call(self.program, Call::Direct, BUILDER, "<init>", "(Ljava/lang/String;)V");
        for n in 1..links.len() {
            let is_first = self.name(body, links[n - 1].call, builder) == b"<init>";
            // The earlier call goes, and the later one does its work too.
            let added = match (&links[n - 1].text, &links[n].text) {
                (Some(earlier), Some(later)) if earlier.len() + later.len() < MAX_TEXT => {
                    let joined = [&earlier[..], later].concat();
                    let string = self.constant_for(body, links[n].call, &joined);
                    (links[n].text, links[n].is_string) = (Some(joined), true);
                    string
                }
                (Some(earlier), None) if earlier.is_empty() && links[n].is_string => body[links[n].call].args[1],
                _ => continue,
            };
            body.rewrite(links[n].call, if is_first { construct } else { append }, &[builder, added]);
            body[links[n].call].kind = if is_first { Kind::Void } else { Kind::Ref };
            body.remove(links[n - 1].call);
        }
        links.retain(|link| body[link.call].op != Op::Removed);
        before - links.len()
    }

    /// Gives what `end`, the chain's `toString`, would give without the builder, if that is no longer.
    fn drop_builder(&self, body: &mut Body, builder: Value, links: &[Link], end: Value) -> bool {
        let pieces = &links[usize::from(links[0].text.as_ref().is_some_and(Vec::is_empty) && links.len() > 1)..];
        match pieces {
            // Code that compares the result by identity could see that it is no longer a new string.
            _ if self.users.of(end).iter().any(|&user| matches!(body[user].op, Op::If(_))) => return false,
            [only] if only.is_string && only.text.is_some() => {
                body.replace(end, body[only.call].args[1]);
            }
            _ if self.concatenate(body, pieces, end).is_some() => {}
            _ => return false,
        }
        links.iter().map(|link| link.call).chain([builder]).for_each(|value| body.remove(value));
        true
    }
}
