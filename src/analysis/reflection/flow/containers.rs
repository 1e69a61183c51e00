//! What an array or one of the library's collections can hold, and the library calls that only pass values on.

use rustc_hash::FxHashSet;

use super::{At, LibraryCall, Next, Origin, Use, Walk};
use crate::ir::Op;
use crate::rules::class_name;

#[derive(Default)]
pub struct Contents {
    pub values: Vec<At>,
    /// The elements of the arrays that these library calls return.
    pub arrays: Vec<At>,
}

/// What a use of an array, a list or an iterator does with its elements.
pub enum ListUse {
    /// Its result is one of them.
    Element,
    /// This value holds them too.
    Copy(At),
    /// A stream that holds those that pass a test.
    Filter,
    Size,
    Harmless,
    Other,
}

impl LibraryCall<'_> {
    pub fn is_in(self, class: &str) -> bool {
        self.class == class.as_bytes()
    }

    pub fn is_any(self, names: &[&str]) -> bool {
        names.iter().any(|name| name.as_bytes() == self.name)
    }

    fn is_collection(self) -> bool {
        self.class.starts_with(b"java/util/") || self.is_in("java/lang/Iterable")
    }

    /// The argument that the call returns.
    pub(super) fn returned_argument(self) -> Option<usize> {
        match (self.class, self.name) {
            (b"java/util/Objects", b"requireNonNull") | (b"java/lang/String", b"intern" | b"toString") => Some(0),
            (b"java/lang/Class", b"cast") => Some(1),
            _ => None,
        }
    }

    pub(super) fn only_compares(self) -> bool {
        self.is_in("java/lang/Object") && self.is_any(&["getClass", "hashCode", "<init>"])
            || self.is_in("java/util/Objects") && self.is_any(&["requireNonNull", "isNull", "nonNull"])
    }

    /// It returns an element of its receiver, or for a map a value.
    pub(super) fn takes_from_collection(self) -> bool {
        self.is_collection() && self.is_any(&["get", "next", "remove", "poll", "peek", "pop", "getFirst", "getLast"])
    }

    /// It returns something that holds what its first argument holds.
    fn is_view(self) -> bool {
        self.name == b"clone"
            || self.is_collection()
                && (self.is_any(&["iterator", "listIterator", "values", "subList", "asList", "copyOf", "copyOfRange"])
                    || self.name.starts_with(b"unmodifiable")
                    || self.name.starts_with(b"synchronized"))
    }
}

impl Walk<'_> {
    /// `None` if it may hold anything.
    pub fn contents(&mut self, container: At) -> Option<Contents> {
        let (mut contents, mut pending, mut seen) = (Contents::default(), vec![container], FxHashSet::default());
        while let Some(container) = pending.pop() {
            for origin in self.origins(container) {
                let Origin::Made(made, _) = origin else { return None };
                if !seen.insert(made) {
                    continue;
                }
                let inst = self.inst(made);
                let arguments = inst.args.iter().map(|&value| made.with(value));
                match (inst.op, self.library_call(made)) {
                    (Op::NewArray(_), _) => {}
                    (Op::FilledArray(_), _) => contents.values.extend(arguments),
                    (Op::New(class), _) if class_name(self.program, class).starts_with(b"java/util/") => {}
                    (_, Some(call)) if call.is_view() => {
                        pending.push(self.argument(made, 0));
                        continue;
                    }
                    (_, Some(call)) if call.is_in("java/util/Collections") && call.name.starts_with(b"empty") => {
                        continue;
                    }
                    (_, Some(call)) if call.is_in("java/util/Collections") && call.name.starts_with(b"singleton") => {
                        contents.values.extend(arguments);
                        continue;
                    }
                    (_, Some(call))
                        if self.program.names.element(self.program.proto_of(call.method).returns).is_some() =>
                    {
                        contents.arrays.push(made);
                        continue;
                    }
                    _ => return None,
                }
                let escapes =
                    self.follow(made, (), |walk, usage, ()| walk.note_store(usage, &mut contents, &mut pending));
                escapes.is_empty().then_some(())?;
            }
        }
        Some(contents)
    }

    pub fn use_of_list(&self, Use { user, n }: Use) -> ListUse {
        let Some(call) = self.library_call(user) else { return ListUse::Other };
        let copy = |n| self.fresh_list(self.argument(user, n)).map_or(ListUse::Other, ListUse::Copy);
        match (call.name, n) {
            (b"arraycopy", 0) => copy(2),
            (b"arraycopy", _) => ListUse::Harmless,
            (_, 0) if call.is_view() => ListUse::Copy(user),
            (_, 0) if call.takes_from_collection() => ListUse::Element,
            _ if !call.is_collection() => ListUse::Other,
            (b"stream", 0) => ListUse::Copy(user),
            (b"filter", 0) => ListUse::Filter,
            (b"size", 0) => ListUse::Size,
            (b"<init>" | b"addAll", 1) => copy(0),
            (b"<init>" | b"add" | b"addAll" | b"hasNext" | b"isEmpty", 0) => ListUse::Harmless,
            _ => ListUse::Other,
        }
    }

    /// The list that a use adds the value to, if all of that list's uses can be followed.
    pub fn list_that_takes(&self, Use { user, n }: Use) -> Option<At> {
        self.library_call(user).filter(|call| call.is_collection() && call.name == b"add" && n > 0)?;
        self.fresh_list(self.argument(user, 0))
    }

    /// The instruction that made an array or a plain list, if it is in the same method.
    fn fresh_list(&self, list: At) -> Option<At> {
        let made = list.with(self.body(list.method).uncast(list.value));
        let is_fresh = match self.inst(made).op {
            Op::NewArray(_) => true,
            Op::New(class) => {
                matches!(class_name(self.program, class), b"java/util/ArrayList" | b"java/util/LinkedList")
            }
            _ => self
                .library_call(made)
                .is_some_and(|it| it.is_in("java/lang/reflect/Array") && it.name == b"newInstance"),
        };
        is_fresh.then_some(made)
    }

    /// Records what a use of a container puts in it: a value, or all that another container holds.
    fn note_store(&self, Use { user, n }: Use, contents: &mut Contents, sources: &mut Vec<At>) -> Next<()> {
        let inst = self.inst(user);
        let last = user.with(inst.args[inst.args.len() - 1]);
        let Some(call) = self.library_call(user) else {
            match (inst.op, n) {
                (Op::ArrayPut(_), 0) => contents.values.push(last),
                (Op::ArrayGet(_), 0) => {}
                _ => return Next::Pass(()),
            }
            return Next::Stop;
        };
        let takes_container =
            self.program.proto_of(call.method).parameters.last().is_some_and(|&ty| self.program.names.is_reference(ty));
        let is_reflective = call.is_in("java/lang/Class") || call.class.starts_with(b"java/lang/reflect/");
        let copies_in = call.is_collection() && call.is_any(&["<init>", "addAll", "putAll"]);
        match n {
            0 if call.is_view() => return Next::Follow(user, ()),
            0 if copies_in => sources.extend(takes_container.then_some(last)),
            0 if call.is_collection()
                && call.is_any(&["add", "put", "putIfAbsent", "set", "offer", "push", "addFirst", "addLast"]) =>
            {
                contents.values.push(last);
            }
            _ if call.is_in("java/lang/System") && call.name == b"arraycopy" => sources.push(self.argument(user, 0)),
            _ if copies_in || is_reflective || call.takes_from_collection() => {}
            _ if call.is_any(&[
                "size",
                "isEmpty",
                "contains",
                "containsKey",
                "hasNext",
                "clear",
                "keySet",
                "toString",
                "equals",
            ]) => {}
            _ => return Next::Pass(()),
        }
        Next::Stop
    }
}
