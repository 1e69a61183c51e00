//! Parses the text form. It reads all that is printed but method handles, call sites and polymorphic calls.

use rustc_hash::FxHashMap;

use super::{DEFAULT_CLASS, MODIFIERS, mnemonic, plain_ops};
use crate::dex::code::ArrayData;
use crate::dex::{Encoded, mutf8};
use crate::ir::{Args, BlockId, Body, Call, Catch, Data, Guard, Inst, Kind, Op, PosId, Position, Value};
use crate::program::platform::Platform;
use crate::program::{
    Access, Class, Field, FieldRef, Item, Method, MethodId, MethodRef, Origin, Program, Proto, ProtoId, StringId,
    TypeId,
};

type Parsed<T> = Result<T, String>;

/// A program and its bodies, whose lines are those of the text.
pub fn parse(text: &str, platform: &Platform, min_api: u32) -> Parsed<(Program, Vec<Body>)> {
    let mut parser = Parser { program: Program::new(min_api), platform, linked: false, words: Vec::new(), line: 0 };
    // The first reading defines and names everything, so that the second can resolve it.
    parser.file(text).map_err(|fault| format!("line {}: {fault}", parser.line))?;
    parser.program.link(platform).map_err(|error| error.to_string())?;
    parser.linked = true;
    let bodies = parser.file(text).map_err(|fault| format!("line {}: {fault}", parser.line))?;
    Ok((parser.program, bodies))
}

/// Commas, colons and `=` only help the reader.
fn words(line: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), line);
    loop {
        rest = rest.trim_start_matches([' ', ',', ':', '=']);
        let length = match rest.chars().next() {
            None | Some(';') => return words,
            Some('(' | ')') => 1,
            Some('"') => {
                let mut escaped = false;
                let closes = |c: char| {
                    !std::mem::replace(&mut escaped, false) && {
                        escaped = c == '\\';
                        c == '"'
                    }
                };
                rest[1..].find(closes).map_or(rest.len(), |end| end + 2)
            }
            _ => rest.find([' ', ',', ':', '(', ')']).unwrap_or(rest.len()),
        };
        words.push(&rest[..length]);
        rest = &rest[length..];
    }
}

fn numbered(word: &str, letter: char) -> Option<u32> {
    word.strip_prefix(letter)?.parse().ok()
}

fn is_value(word: &str) -> bool {
    word == "null" || numbered(word, 'v').is_some() || word.trim_end_matches('L').parse::<i64>().is_ok()
}

struct Parser<'a> {
    program: Program,
    platform: &'a Platform,
    linked: bool,
    /// The rest of the line, last word first.
    words: Vec<&'a str>,
    line: u32,
}

/// A body in the making.
struct Draft<'a> {
    body: Body,
    values: FxHashMap<&'a str, Value>,
    block: BlockId,
    /// Each phi with its block and the predecessor that each argument names.
    phis: Vec<(Value, BlockId, Vec<BlockId>)>,
}

impl<'a> Draft<'a> {
    fn value(&mut self, word: &'a str) -> Value {
        match (word, word.trim_end_matches('L').parse()) {
            ("null", _) => self.body.constant(Kind::Ref, 0),
            (_, Ok(bits)) => self.body.constant(if word.ends_with('L') { Kind::Wide } else { Kind::Narrow }, bits),
            _ => *self
                .values
                .entry(word)
                .or_insert_with(|| self.body.add(Inst::new(Op::Removed, &[], Kind::Void, PosId::default()))),
        }
    }

    fn label(&mut self, word: &str) -> Parsed<BlockId> {
        let number = numbered(word, 'b').ok_or(format!("`{word}` is no label"))?;
        while self.body.blocks.len() <= number as usize {
            self.body.add_block(self.body.blocks.len() as u32);
        }
        Ok(BlockId(number))
    }

    fn finish(self) -> Parsed<Body> {
        let Self { mut body, values, phis, .. } = self;
        if let Some((name, _)) = values.iter().find(|(_, value)| body[**value].op == Op::Removed) {
            return Err(format!("{name} is never defined"));
        }
        for block in body.block_ids() {
            for to in body[block].edges().collect::<Vec<_>>() {
                if !body[to].preds.contains(&block) {
                    body[to].preds.push(block);
                }
            }
        }
        for (phi, block, sources) in &phis {
            let arg = |pred| sources.iter().position(|source| source == pred).map(|n| body[*phi].args[n]);
            body[*phi].args = body[*block].preds.iter().map(arg).collect::<Option<_>>().ok_or("a phi lacks an edge")?;
        }
        for (phi, ..) in phis.iter().cycle().take(phis.len() * phis.len()) {
            body[*phi].kind = body[*phi].args.iter().map(|&arg| body[arg].kind).max().unwrap_or(Kind::Void);
        }
        body.tidy();
        Ok(body)
    }
}

impl<'a> Parser<'a> {
    fn file(&mut self, text: &'a str) -> Parsed<Vec<Body>> {
        let (mut bodies, mut draft) = (Vec::new(), None::<Draft>);
        for (number, line) in (1..).zip(text.lines()) {
            (self.line, self.words) = (number, words(line));
            self.words.reverse();
            match (self.words.pop(), &mut draft) {
                (None, _) => {}
                (Some("}"), _) => bodies.extend(draft.take().map(Draft::finish).transpose()?),
                (Some(word), Some(draft)) if numbered(word, 'b').is_some() => draft.block = draft.label(word)?,
                (Some(word), Some(draft)) => self.inst(word, draft)?,
                (Some("class"), None) => self.class(Access::empty())?,
                (Some("interface"), None) => self.class(Access::INTERFACE | Access::ABSTRACT)?,
                (Some("field"), None) => self.field()?,
                (Some("fn"), None) => draft = self.method()?,
                (Some(word), None) => return Err(format!("`{word}` starts no declaration")),
            }
            if let Some(word) = self.words.pop() {
                return Err(format!("`{word}` is not expected"));
            }
        }
        Ok(bodies)
    }

    fn next(&mut self) -> Parsed<&'a str> {
        self.words.pop().ok_or("the line ends early".into())
    }

    fn eat(&mut self, word: &str) -> bool {
        self.words.pop_if(|next| *next == word).is_some()
    }

    fn modifiers(&mut self) -> Access {
        let mut access = Access::empty();
        let is_package = self.eat("package");
        while let Some(modifier) = MODIFIERS.iter().find(|modifier| self.eat(modifier.0)) {
            access |= modifier.1;
        }
        if is_package || !access.is_package_private() { access } else { access | Access::PUBLIC }
    }

    fn type_named(&mut self, name: &str) -> TypeId {
        let base = name.trim_end_matches("[]");
        let primitive = b"VZBSCIJFD".iter().find(|&&letter| crate::program::java_type(&[letter]) == base);
        let in_lang = format!("Ljava/lang/{base};");
        let descriptor = match primitive {
            Some(&letter) => char::from(letter).into(),
            None if self.platform.class(in_lang.as_bytes()).is_some() => in_lang,
            None => format!("L{};", base.replace('.', "/")),
        };
        self.program.names.intern_type(("[".repeat((name.len() - base.len()) / 2) + &descriptor).as_bytes())
    }

    fn ty(&mut self) -> Parsed<TypeId> {
        self.next().map(|name| self.type_named(name))
    }

    fn member(&mut self) -> Parsed<(TypeId, StringId)> {
        let word = self.next()?;
        let (owner, name) = word.rsplit_once('.').unwrap_or((DEFAULT_CLASS, word));
        Ok((self.type_named(owner), self.program.names.intern(name.as_bytes())))
    }

    /// As `member`, defining its class if nothing has.
    fn declared_member(&mut self) -> Parsed<(TypeId, StringId)> {
        let (owner, name) = self.member()?;
        if self.program.class(owner).is_none() {
            self.program.add_class(Class::new(owner, Origin::App, Access::PUBLIC, Some(self.program.known.object)));
        }
        Ok((owner, name))
    }

    fn quoted(&mut self) -> Parsed<String> {
        serde_json::from_str(self.next()?).map_err(|error| error.to_string())
    }

    fn string(&mut self) -> Parsed<StringId> {
        self.quoted().map(|text| self.program.names.intern(&mutf8::encode(&text)))
    }

    fn number<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        self.next()?.parse().map_err(|_| "a number is expected".into())
    }

    /// `(v0, v1: int) -> long`
    fn call_shape(&mut self) -> Parsed<(Vec<&'a str>, ProtoId)> {
        let (mut values, mut parameters) = (Vec::new(), Vec::new());
        self.eat("(");
        while !self.eat(")") {
            values.push(self.next()?);
            if self.words.last().is_some_and(|&word| word != ")" && !is_value(word)) {
                parameters.push(self.ty()?);
            }
        }
        let returns = if self.eat("->") { self.ty()? } else { self.program.known.void };
        Ok((values, self.program.names.intern_proto(Proto { returns, parameters: parameters.into() })))
    }

    fn class(&mut self, implied: Access) -> Parsed<()> {
        let (access, ty) = (self.modifiers() | implied, self.ty()?);
        let superclass = if self.eat("extends") { self.ty()? } else { self.program.known.object };
        let mut class = Class::new(ty, Origin::App, access, Some(superclass));
        self.eat("implements");
        while !self.words.is_empty() {
            class.interfaces.push(self.ty()?);
        }
        if !self.linked {
            self.program.add_class(class);
        }
        Ok(())
    }

    fn field(&mut self) -> Parsed<()> {
        let (access, (owner, name), ty) = (self.modifiers(), self.declared_member()?, self.ty()?);
        let value = match self.words.last() {
            None => None,
            Some(word) if word.starts_with('"') => Some(Encoded::Item(Item::String(self.string()?))),
            Some(_) => Some(Encoded::from_bits(self.program.names.letter(ty), self.number()?)),
        };
        if !self.linked {
            self.program.add_field(Field { value, ..Field::new(owner, name, ty, Origin::App, access) });
        }
        Ok(())
    }

    fn method(&mut self) -> Parsed<Option<Draft<'a>>> {
        let (mut access, (owner, name), (values, proto)) =
            (self.modifiers(), self.declared_member()?, self.call_shape()?);
        let program = &mut self.program;
        access.set(Access::STATIC, values.len() == program.names.proto(proto).parameters.len());
        access.set(Access::CONSTRUCTOR, name == program.known.init || name == program.known.clinit);
        let declared = program.declared_method(owner, name, proto);
        let method =
            declared.unwrap_or_else(|| program.add_method(Method::new(owner, name, proto, Origin::App, access)));
        let mut draft =
            Draft { body: Body::new(method), values: FxHashMap::default(), block: BlockId::ENTRY, phis: Vec::new() };
        for (n, (word, ty)) in (0..).zip(values.into_iter().zip(program.argument_types(method))) {
            let param = Inst::new(Op::Param(n), &[], Kind::of(program, ty), PosId::default());
            draft.values.insert(word, draft.body.push(BlockId::ENTRY, param));
        }
        Ok(self.eat("{").then_some(draft))
    }

    fn field_ref(&mut self) -> Parsed<FieldRef> {
        let ((owner, name), ty) = (self.member()?, self.ty()?);
        let resolved = self.program.resolve_field(owner, name, ty);
        let def = resolved
            .unwrap_or_else(|| self.program.add_field(Field::new(owner, name, ty, Origin::Missing, Access::empty())));
        Ok(FieldRef { owner, def })
    }

    fn method_ref(&mut self, owner: TypeId, name: StringId, proto: ProtoId) -> MethodRef {
        let resolved: Option<MethodId> = self.program.resolve_method(owner, name, proto);
        let missing = Method::new(owner, name, proto, Origin::Missing, Access::empty());
        MethodRef { owner, def: resolved.unwrap_or_else(|| self.program.add_method(missing)) }
    }

    fn inst(&mut self, first: &'a str, draft: &mut Draft<'a>) -> Parsed<()> {
        let result = numbered(first, 'v').map(|_| draft.value(first));
        let name = if result.is_some() { self.next()? } else { first };
        let value = result.unwrap_or_else(|| draft.body.constant(Kind::Void, 0));
        let (op, args) = self.operation(name, value, draft)?;
        let pos = draft.body.add_position(Position { line: self.line, method: draft.body.method, caller: None });
        draft.body[value] = Inst { op, args, kind: op.result_kind(&self.program).unwrap_or(Kind::Void), pos };
        let block = draft.block;
        draft.body[block].insts.push(value);
        while let Some(word) = self.words.pop_if(|word| *word != "catch") {
            let target = draft.label(word)?;
            draft.body[block].succs.push(target);
        }
        if self.eat("catch") {
            let mut guard = Guard { inst: value, catches: Default::default() };
            while !self.words.is_empty() {
                let ty = if self.eat("any") { None } else { Some(self.ty()?) };
                guard.catches.push(Catch { ty, handler: draft.label(self.next()?)? });
            }
            draft.body[block].guard = Some(Box::new(guard));
        }
        Ok(())
    }

    fn operation(&mut self, name: &str, value: Value, draft: &mut Draft<'a>) -> Parsed<(Op, Args)> {
        let mut args = Args::new();
        let most = if matches!(name, "switch" | "fill-array") { 1 } else { usize::MAX };
        while let Some(word) = self.words.pop_if(|word| is_value(word) && args.len() < most) {
            args.push(draft.value(word));
        }
        let call = Call::ALL.iter().find(|call| name.strip_prefix("invoke.") == Some(call.name()));
        let op = match (name, call) {
            (_, Some(&call)) => {
                let ((owner, name), (values, proto)) = (self.member()?, self.call_shape()?);
                args.extend(values.into_iter().map(|word| draft.value(word)));
                Op::Invoke(call, self.method_ref(owner, name, proto))
            }
            ("phi", _) => {
                let mut sources = Vec::new();
                while let Some(word) = self.words.pop() {
                    sources.push(draft.label(word)?);
                    args.push(draft.value(self.next()?));
                }
                draft.phis.push((value, draft.block, sources));
                Op::Phi
            }
            ("switch", _) => {
                let (mut keys, block) = (Vec::new(), draft.block);
                while self.words.len() > 1 {
                    keys.push(self.number()?);
                    let target = draft.label(self.next()?)?;
                    draft.body[block].succs.push(target);
                }
                Op::Switch(draft.body.add_data(Data::Keys(keys)))
            }
            ("fill-array", _) => {
                let (width, digits) = (self.number()?, self.quoted()?);
                let byte = |at: usize| digits.get(at..at + 2).and_then(|pair| u8::from_str_radix(pair, 16).ok());
                let bytes =
                    (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>().ok_or("bytes are expected")?;
                Op::FillArray(draft.body.add_data(Data::Array(ArrayData { width, bytes })))
            }
            ("string", _) => Op::String(self.string()?),
            ("class", _) => Op::Class(self.ty()?),
            ("cast", _) => Op::Cast(self.ty()?),
            ("instance-of", _) => Op::InstanceOf(self.ty()?),
            ("new", _) => Op::New(self.ty()?),
            ("new-array", _) => Op::NewArray(self.ty()?),
            ("filled-array", _) => Op::FilledArray(self.ty()?),
            ("get", _) => Op::Get(self.field_ref()?),
            ("put", _) => Op::Put(self.field_ref()?),
            ("get-static", _) => Op::GetStatic(self.field_ref()?),
            ("put-static", _) => Op::PutStatic(self.field_ref()?),
            _ => plain_ops().find(|&op| mnemonic(op) == name).ok_or(format!("`{name}` is no instruction"))?,
        };
        Ok((op, args))
    }
}
