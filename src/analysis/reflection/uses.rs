//! What code does with the fields, methods and constructors that reflection hands it, and with class names.

use rustc_hash::FxHashMap;

use super::flow::{At, ListUse, Next, Use, Walk};
use super::texts::{ANYTHING, Texts};
use crate::ir::{BinaryOp, BlockId, Cond, Op, Value};
use crate::program::TypeId;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Uses: u16 {
        const READ = 1;
        const WRITE = 1 << 1;
        const CALL = 1 << 2;
        /// Its name is read.
        const NAME = 1 << 3;
        /// The classes in its signature are reflected on in turn.
        const TYPES = 1 << 4;
        const GENERIC = 1 << 5;
        const ANNOTATIONS = 1 << 6;
        const THROWS = 1 << 7;
        const PARAMETERS = 1 << 8;
        const OWNER = 1 << 9;
        /// It gets to code that we do not follow, which may do with it whatever any live code does with such objects.
        const ESCAPES = 1 << 10;
        /// Its text, which has its class's name, gets further than a message.
        const TEXT = 1 << 11;
    }
}

impl Uses {
    /// For a method of `Field`, `Method` or `Constructor` that tells more of the member.
    pub fn of_inspection(name: &[u8]) -> Option<Uses> {
        Some(match name {
            b"getName" | b"toString" | b"hashCode" => Uses::NAME,
            b"getType" | b"getReturnType" | b"getParameterTypes" => Uses::TYPES,
            b"getGenericType" | b"getGenericReturnType" | b"getGenericParameterTypes" | b"getTypeParameters" => {
                Uses::GENERIC | Uses::TYPES
            }
            b"toGenericString" => Uses::NAME | Uses::GENERIC | Uses::THROWS,
            b"getAnnotations" | b"getDeclaredAnnotations" | b"getParameterAnnotations" | b"getAnnotationsByType" => {
                Uses::ANNOTATIONS
            }
            b"getExceptionTypes" | b"getGenericExceptionTypes" => Uses::THROWS,
            b"getParameters" => Uses::PARAMETERS | Uses::ANNOTATIONS | Uses::GENERIC | Uses::TYPES,
            b"getDeclaringClass" => Uses::OWNER,
            _ => return None,
        })
    }
}

/// A test that code puts to each member of a list before it uses the member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    Annotated(Vec<TypeId>),
    Named(Texts),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    pub guard: Option<Guard>,
    pub uses: Uses,
    /// What the objects that it constructs are cast to; `None` if they may be anything.
    pub casts: Option<Vec<TypeId>>,
}

/// Whether the value is the array or one of its members, and the index of the usage that it counts for.
type Tag = (bool, usize);
type Edge = (BlockId, BlockId);

struct Survey {
    /// The first has no guard.
    usages: Vec<Usage>,
    guards: FxHashMap<At, Vec<(Edge, usize)>>,
    is_list: bool,
    /// A member that passes no guard still makes code do something.
    notices_others: bool,
}

impl Walk<'_> {
    /// How the result of a look-up is used. Members of a list that no usage accepts are never noticed.
    pub fn usages(&mut self, result: At, is_list: bool) -> Vec<Usage> {
        let unused = Usage { casts: Some(Vec::new()), ..Usage::default() };
        let mut survey = Survey { usages: vec![unused], guards: FxHashMap::default(), is_list, notices_others: false };
        let mut is_counted = false;
        let escapes =
            self.follow(result, (is_list, 0), |walk, usage, tag: Tag| match (tag.0, walk.inst(usage.user).op) {
                (true, Op::ArrayGet(_)) => Next::Follow(usage.user, (false, tag.1)),
                (true, Op::ArrayLength) => {
                    is_counted |= walk.is_counted(usage.user);
                    Next::Stop
                }
                (true, _) => match walk.use_of_list(usage) {
                    ListUse::Element => Next::Follow(usage.user, (false, tag.1)),
                    ListUse::Copy(copy) => Next::Follow(copy, tag),
                    ListUse::Filter => {
                        match walk.nested(|walk| walk.filter_guard(usage.user)).flatten().filter(|_| is_list) {
                            Some(guard) => {
                                survey.usages.push(Usage { guard: Some(guard), uses: Uses::ESCAPES, casts: None });
                                Next::Stop
                            }
                            None => Next::Pass(tag),
                        }
                    }
                    ListUse::Size => {
                        is_counted |= walk.is_counted(usage.user);
                        Next::Stop
                    }
                    ListUse::Harmless => Next::Stop,
                    ListUse::Other => Next::Pass(tag),
                },
                (false, _) => walk.use_of_member(usage, tag.1, &mut survey),
            });
        for (_, index) in escapes {
            survey.usages[index].uses |= Uses::ESCAPES;
            survey.usages[index].casts = None;
        }
        let is_filtered =
            survey.usages.len() > 1 && survey.usages[0].uses.is_empty() && !is_counted && !survey.notices_others;
        survey.usages.split_off(usize::from(is_filtered))
    }

    /// Whether a list's length does more than bound a loop or size a copy.
    fn is_counted(&mut self, length: At) -> bool {
        let escapes = self.nested(|walk| {
            walk.follow(length, (), |walk, Use { user, .. }, ()| match (walk.inst(user).op, walk.library_call(user)) {
                (Op::Binary(BinaryOp::Add, _), _) => Next::Follow(user, ()),
                (Op::NewArray(_), _) => Next::Stop,
                (_, Some(call)) if call.is_any(&["arraycopy", "copyOf"]) || call.is_in("java/lang/reflect/Array") => {
                    Next::Stop
                }
                (_, Some(call)) if call.is_in("java/util/ArrayList") && call.name == b"<init>" => Next::Stop,
                _ => Next::Pass(()),
            })
        });
        escapes.is_none_or(|escapes| !escapes.is_empty())
    }

    fn use_of_member(&mut self, Use { user, n }: Use, index: usize, survey: &mut Survey) -> Next<Tag> {
        let index = if index == 0 && survey.is_list { self.guard_of(Use { user, n }, survey) } else { index };
        if let Some(list) = self.list_that_takes(Use { user, n }) {
            return Next::Follow(list, (true, index));
        }
        let call = self
            .library_call(user)
            .filter(|call| call.class.starts_with(b"java/lang/reflect/") || call.name == b"equals");
        let Some(call) = call.filter(|call| n == 0 || call.name == b"equals") else {
            return Next::Pass((false, index));
        };
        let mut uses = match (call.name, Uses::of_inspection(call.name)) {
            (b"getName", _) if survey.is_list && self.is_only_compared(user) => Uses::empty(),
            (b"toString" | b"toGenericString", Some(uses))
                if self.nested(|walk| walk.name_is_kept(user)) != Some(false) =>
            {
                uses | Uses::TEXT
            }
            (_, Some(uses)) => uses,
            (b"invoke" | b"newInstance", _) => Uses::CALL,
            (
                b"getModifiers" | b"getAnnotation" | b"getDeclaredAnnotation" | b"getParameterCount" | b"setAccessible",
                _,
            ) => Uses::empty(),
            _ if call.name.starts_with(b"get") => Uses::READ,
            _ if call.name.starts_with(b"set") => Uses::WRITE,
            _ => Uses::empty(),
        };
        if matches!(uses, Uses::TYPES | Uses::OWNER) && self.nested(|walk| walk.class_escapes(user)) == Some(false) {
            uses = Uses::empty();
        }
        // What a scan does with the annotation that it asked for may be all that it is for.
        if call.name == b"getAnnotation" && index == 0 && !self.guards(self.argument(user, 0), survey).is_empty() {
            return Next::Stop;
        }
        let usage = &mut survey.usages[index];
        usage.uses |= uses;
        if call.name == b"newInstance" {
            let casts = self.nested(|walk| walk.casts(user, false)).flatten();
            usage.casts = usage.casts.take().zip(casts).map(|(known, new)| [known, new].concat());
        }
        Next::Stop
    }

    /// The usage whose guard the member has passed on every way to this use, or 0.
    fn guard_of(&mut self, Use { user, n }: Use, survey: &mut Survey) -> usize {
        let (body, layout) = (self.body(user.method), self.layout(user.method));
        let home = layout.homes[user.value.index()];
        let block = if self.inst(user).op == Op::Phi { body[home].preds[n] } else { home };
        let guards = self.guards(self.argument(user, n), survey);
        let passes = |edge: Edge| edge == (block, home) || layout.dominators.edge_dominates(body, edge, block);
        guards.iter().find(|(edge, _)| passes(*edge)).map_or(0, |&(_, index)| index)
    }

    /// The edges on which a member is known to have an annotation or a name.
    fn guards(&mut self, member: At, survey: &mut Survey) -> Vec<(Edge, usize)> {
        let member = member.with(self.body(member.method).uncast(member.value));
        if let Some(known) = survey.guards.get(&member) {
            return known.clone();
        }
        let mut found = Vec::new();
        for (test, guard) in self.member_tests(member) {
            let edges = self.edges_where_true(test);
            if !edges.is_empty() {
                survey.usages.push(Usage { guard: Some(guard), uses: Uses::empty(), casts: Some(Vec::new()) });
                found.extend(edges.into_iter().map(|edge| (edge, survey.usages.len() - 1)));
            }
        }
        survey.notices_others |= !found.is_empty() && !self.is_idle_unless(member, &found);
        survey.guards.insert(member, found.clone());
        found
    }

    /// Whether the code that has the member, until it passes a guard, only asks about it and goes on to the next.
    fn is_idle_unless(&self, member: At, guards: &[(Edge, usize)]) -> bool {
        let (body, layout) = (self.body(member.method), self.layout(member.method));
        let (home, dominators) = (layout.homes[member.value.index()], &layout.dominators);
        let is_index =
            |value: Value| matches!(body[member.value].op, Op::ArrayGet(_)) && body[member.value].args[1] == value;
        let is_idle = |value: Value| match (body[value].op, self.library_call(member.with(value))) {
            (_, Some(call)) => {
                call.class.starts_with(b"java/lang/reflect/")
                    || call.is_in("java/lang/String")
                    || call.is_in("java/lang/Class")
                    || call.name == b"equals"
            }
            (Op::Invoke(..), _) => {
                let name = self.called_name(member.with(value));
                name == b"areEqual" || name.starts_with(b"checkNotNull")
            }
            (Op::Binary(BinaryOp::Add, _), _) => is_index(body[value].args[0]),
            (Op::Return, _) => matches!(body[member.value].op, Op::Param(_)),
            (
                Op::Binary(BinaryOp::And, _)
                | Op::If(_)
                | Op::Goto
                | Op::Phi
                | Op::Param(_)
                | Op::String(_)
                | Op::Class(_),
                _,
            ) => true,
            (op, _) => matches!(
                op,
                Op::Cast(_) | Op::Get(_) | Op::GetStatic(_) | Op::ArrayGet(_) | Op::ArrayLength | Op::NullCheck
            ),
        };
        let is_unguarded = |&block: &BlockId| {
            dominators.dominates(home, block)
                && !guards.iter().any(|&(edge, _)| dominators.edge_dominates(body, edge, block))
        };
        let after_member = |block: BlockId| {
            let skipped = if block == home { body.index_in(home, member.value) + 1 } else { 0 };
            body[block].insts[skipped..].iter().copied()
        };
        body.block_ids().filter(is_unguarded).flat_map(after_member).all(is_idle)
    }

    /// The values that are true, or not null, only if the member has an annotation or a name.
    pub fn member_tests(&mut self, member: At) -> Vec<(At, Guard)> {
        let mut tests = Vec::new();
        for (query, _) in self.users_past_casts(member).into_iter().filter(|&(_, n)| n == 0) {
            match self.library_call(query).map(|call| call.name) {
                Some(b"getAnnotation" | b"isAnnotationPresent") => {
                    let classes = self.nested(|walk| walk.classes(walk.argument(query, 1))).filter(|it| it.is_exact());
                    tests.extend(classes.map(|classes| (query, Guard::Annotated(classes.exact))));
                }
                Some(b"getName") => tests.extend(self.name_tests(query)),
                _ => {}
            }
        }
        tests
    }

    pub fn users_past_casts(&self, at: At) -> Vec<(At, usize)> {
        let (layout, mut users, mut pending) = (self.layout(at.method), Vec::new(), vec![at.value]);
        while let Some(value) = pending.pop() {
            for (user, n) in layout.users(value) {
                if matches!(self.inst(at.with(user)).op, Op::Cast(_)) {
                    pending.push(user)
                } else {
                    users.push((at.with(user), n))
                }
            }
        }
        users
    }

    pub fn called_name(&self, call: At) -> &[u8] {
        let Op::Invoke(_, method) = self.inst(call).op else { return &[] };
        self.program.names.string(self.program[method.def].name)
    }

    /// The comparisons of a member's name, each with the names that pass it.
    fn name_tests(&mut self, name: At) -> Vec<(At, Guard)> {
        let mut tests = Vec::new();
        for (test, n) in self
            .users_past_casts(name)
            .into_iter()
            .filter(|&(test, _)| self.inst(test).args.len() == 2)
            .collect::<Vec<_>>()
        {
            let (nothing, anything) = (Texts::of(b""), Texts::of(&[ANYTHING]));
            let (before, after) = match (self.called_name(test), n) {
                (b"equals" | b"areEqual", _) => (&nothing, &nothing),
                (b"startsWith", 0) => (&nothing, &anything),
                (b"endsWith", 0) => (&anything, &nothing),
                _ => continue,
            };
            let other = self.nested(|walk| walk.texts(walk.argument(test, 1 - n))).unwrap_or_else(Texts::spelled);
            tests.push((test, Guard::Named(before.then(&other).then(after))));
        }
        tests
    }

    fn is_only_compared(&mut self, name: At) -> bool {
        let tests = self.name_tests(name);
        self.users_past_casts(name).into_iter().all(|(user, _)| {
            let is_guard = tests.iter().any(|(test, _)| *test == user) && !self.edges_where_true(user).is_empty();
            is_guard || self.called_name(user).starts_with(b"checkNotNull")
        })
    }

    /// The edges that are taken only if the value is true, or not null.
    pub fn edges_where_true(&self, test: At) -> Vec<Edge> {
        let (body, layout) = (self.body(test.method), self.layout(test.method));
        let edge = |(branch, n): (At, usize)| {
            let Op::If(cond @ (Cond::Eq | Cond::Ne)) = body[branch.value].op else { return None };
            let block = layout.homes[branch.value.index()];
            let (other, succs): (Value, _) = (body[branch.value].args[1 - n], &body[block].succs);
            (body.as_const(other) == Some(0) && succs[0] != succs[1])
                .then(|| (block, succs[usize::from(cond == Cond::Eq)]))
        };
        self.users_past_casts(test).into_iter().filter_map(edge).collect()
    }

    /// Whether a class's name can get anywhere but into a message for people.
    pub fn name_is_kept(&mut self, name: At) -> bool {
        const MESSAGES: [&[u8]; 7] = [
            b"android/util/Log",
            b"android/os/Trace",
            b"java/io/PrintStream",
            b"java/io/PrintWriter",
            b"java/lang/Thread",
            b"java/util/logging/",
            b"android/widget/Toast",
        ];
        let escapes = self.follow(name, (), |walk, Use { user, n }, ()| {
            let (program, inst) = (walk.program, walk.inst(user));
            let Some(call) = walk.library_call(user) else {
                return match inst.op {
                    Op::Return if program.names.string(program[user.method].name) == b"toString" => Next::Stop,
                    Op::ArrayPut(_) if n == 2 => Next::Follow(walk.argument(user, 0), ()),
                    Op::FilledArray(_) | Op::ArrayGet(_) => Next::Follow(user, ()),
                    Op::ArrayPut(_) => Next::Stop,
                    _ => Next::Pass(()),
                };
            };
            let returns = program.proto_of(call.method).returns;
            let is_text = call.class.starts_with(b"java/lang/String");
            // A stream that the method opens may lead to a file.
            let is_own_stream =
                call.class.starts_with(b"java/io/") && matches!(walk.inst(walk.argument(user, 0)).op, Op::New(_));
            // Indexes that fit one name may be past the end of a shorter one.
            let may_overrun = call.name == b"substring"
                && n == 0
                && (inst.args.len() > 2 || walk.body(user.method).as_const(inst.args[1]).is_some());
            if is_own_stream || may_overrun {
                Next::Pass(())
            } else if MESSAGES.iter().any(|class| call.class.starts_with(class))
                || program.is_subtype(program[call.method].owner, program.known.throwable)
            {
                Next::Stop
            } else if is_text && n > 0 && call.is_any(&["append", "<init>", "insert"]) {
                // The builder holds it from here on, under each of its names.
                let mut builder = walk.argument(user, 0);
                while walk.library_call(builder).is_some_and(|call| call.name == b"append") {
                    builder = walk.argument(builder, 0);
                }
                Next::Follow(builder, ())
            } else if is_text && program.names.is_reference(returns) {
                Next::Follow(user, ())
            } else if is_text && call.is_any(&["<init>", "length", "isEmpty", "lastIndexOf", "indexOf", "setLength"]) {
                Next::Stop
            } else {
                Next::Pass(())
            }
        });
        !escapes.is_empty()
    }
}
