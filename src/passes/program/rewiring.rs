//! Replaces types and members throughout the program, at one barrier.
//!
//! A pass moves members and says what stands for what. This then rewrites every signature and body, and parts the
//! members that have come to look alike: methods and fields get a new name, and constructors one more parameter.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::freedom::may_meet_platform;
use crate::analysis::families::{Family, Partition, field_families, method_families};
use crate::analysis::pins::{Node, Pin, Pins};
use crate::ir::{Args, Body, Call, Kind, Op, Value};
use crate::passes::App;
use crate::program::{FieldId, FieldRef, MethodId, MethodRef, Origin, Program, Proto, ProtoId, StringId, TypeId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Argument {
    /// Of the old call. The receiver is the first.
    Old(u32),
    Int(i32),
}

pub struct Redirect {
    pub to: MethodId,
    /// `None` passes the arguments as they are.
    pub arguments: Option<SmallVec<Argument, 6>>,
}

pub struct Rewiring {
    /// Arrays follow their elements. A class that another replaces goes. One that a primitive replaces stays, as
    /// the owner of its static members.
    pub types: FxHashMap<TypeId, TypeId>,
    pub fields: FxHashMap<FieldId, FieldId>,
    /// A direct call of what is no constructor keeps its target.
    pub methods: FxHashMap<MethodId, Redirect>,
    /// The methods that override each other, and so must go on sharing a name.
    kin: Partition,
    /// By method: its place in `kin`.
    places: Vec<usize>,
    next_place: usize,
    moved_fields: FxHashSet<FieldId>,
}

impl Rewiring {
    /// `families` are those of the program before any member moves.
    pub fn new(program: &Program, families: &[Family<MethodId>]) -> Self {
        let mut places = vec![usize::MAX; program.methods.len()];
        for (place, family) in families.iter().enumerate() {
            family.members.iter().for_each(|method| places[method.index()] = place);
        }
        Self {
            types: FxHashMap::default(),
            fields: FxHashMap::default(),
            methods: FxHashMap::default(),
            kin: Partition::default(),
            places,
            next_place: families.len(),
            moved_fields: FxHashSet::default(),
        }
    }

    fn place(&mut self, method: MethodId) -> usize {
        self.places.resize(self.places.len().max(method.index() + 1), usize::MAX);
        if self.places[method.index()] == usize::MAX {
            self.places[method.index()] = self.next_place;
            self.next_place += 1;
        }
        self.kin.find(self.places[method.index()])
    }

    /// From now on the two, and all that they override, must share a name.
    pub fn relate(&mut self, a: MethodId, b: MethodId) {
        let (a, b) = (self.place(a), self.place(b));
        self.kin.unite(a, b);
    }

    /// From now on the method overrides nothing, and nothing overrides it.
    pub fn detach(&mut self, method: MethodId) {
        self.places.get_mut(method.index()).into_iter().for_each(|place| *place = usize::MAX);
    }

    /// Adds the method to a class. The caller takes it off the list of the class that had it.
    pub fn move_method(&mut self, program: &mut Program, method: MethodId, to: TypeId) {
        if !program[method].access.is_virtual() {
            self.detach(method);
        }
        program[method].owner = to;
        program[to].methods.push(method);
    }

    /// As `move_method`.
    pub fn move_field(&mut self, program: &mut Program, field: FieldId, to: TypeId) {
        self.moved_fields.insert(field);
        program[field].owner = to;
        program[to].fields.push(field);
    }

    pub fn apply(mut self, app: &mut App, pass: &'static str) {
        app.forget();
        let program = &mut app.program;
        program.profile.inherit(self.methods.iter().map(|(&old, redirect)| (old, redirect.to)), &self.types);
        let gone: FxHashSet<TypeId> = self.types.keys().copied().filter(|&ty| self.owner(program, ty) != ty).collect();
        program.retain_classes(|class| !gone.contains(&class.ty));
        self.follow_with_arrays(program);
        let changed = self.retype_members(program);
        let is_exposed = |&method: &MethodId| {
            let (program, is_changed) = (&app.program, changed.contains(&method.into()));
            is_changed
                && program[method].access.is_virtual()
                && may_meet_platform(app, &[method], program.proto_of(method))
        };
        let exposed: Vec<MethodId> = app.program.app_methods().filter(is_exposed).collect();
        let program = &mut app.program;
        let padding = part_constructors(program, &app.pins);
        program.rebuild_hierarchy();
        let (methods, fields) = rayon::join(|| method_families(program), || field_families(program));
        self.part_methods(program, &app.pins, methods, &exposed);
        self.part_fields(program, &app.pins, fields);
        program.reindex();

        let (program, driver) = (&app.program, &app.driver);
        app.bodies.par_iter_mut().for_each(|body| {
            if self.rewire(program, body, &changed, &padding) {
                driver.finish_edit(pass, body, program);
            }
        });
    }

    fn ty(&self, ty: TypeId) -> TypeId {
        self.types.get(&ty).copied().unwrap_or(ty)
    }

    fn owner(&self, program: &Program, ty: TypeId) -> TypeId {
        self.types.get(&ty).copied().filter(|&new| program.names.is_reference(new)).unwrap_or(ty)
    }

    fn follow_with_arrays(&mut self, program: &mut Program) {
        // An element type is interned before its array.
        for array in (0..program.names.type_count()).map(TypeId::new) {
            if let Some(&element) = program.names.element(array).and_then(|element| self.types.get(&element)) {
                let descriptor = [b"[", program.names.descriptor(element)].concat();
                self.types.insert(array, program.names.intern_type(&descriptor));
            }
        }
    }

    /// Returns the members whose types changed.
    fn retype_members(&self, program: &mut Program) -> FxHashSet<Node> {
        let (mut changed, mut protos) = (FxHashSet::default(), vec![None::<ProtoId>; program.names.proto_count()]);
        for field in program.app_fields().collect::<Vec<_>>() {
            if let Some(&ty) = self.types.get(&program[field].ty) {
                // It can only have been null.
                (program[field].ty, program[field].value) = (ty, None);
                changed.insert(field.into());
            }
        }
        for method in program.app_methods().collect::<Vec<_>>() {
            let old = program[method].proto;
            let new = *protos[old.index()].get_or_insert_with(|| {
                let Proto { returns, parameters } = program.names.proto(old);
                let parameters = parameters.iter().map(|&ty| self.ty(ty)).collect();
                program.names.intern_proto(Proto { returns: self.ty(*returns), parameters })
            });
            if new != old {
                program[method].proto = new;
                changed.insert(method.into());
            }
        }
        changed
    }

    /// `exposed` could look like methods of the platform that we cannot see.
    fn part_methods(
        &mut self,
        program: &mut Program,
        pins: &Pins,
        families: Vec<Family<MethodId>>,
        exposed: &[MethodId],
    ) {
        let mut renamed: FxHashMap<usize, StringId> = FxHashMap::default();
        let mut names = FreshNames::default();
        for &method in exposed {
            if !has_fixed_name(program, pins, method) {
                renamed.entry(self.place(method)).or_insert_with(|| names.after(program, program[method].name));
            }
        }
        for family in families.iter().filter(|family| family.members.len() > 1) {
            let places: SmallVec<usize, 8> = family.members.iter().map(|&method| self.place(method)).collect();
            if places.iter().all(|&place| place == places[0]) {
                continue;
            }
            let fixed = family.members.iter().zip(&places).filter(|entry| has_fixed_name(program, pins, *entry.0));
            let mut staying: FxHashSet<usize> = fixed.map(|entry| *entry.1).collect();
            staying.extend(staying.is_empty().then_some(places[0]));
            for &place in places.iter().filter(|place| !staying.contains(place)) {
                renamed.entry(place).or_insert_with(|| names.after(program, program[family.members[0]].name));
            }
        }
        for method in program.app_methods().filter(|_| !renamed.is_empty()).collect::<Vec<_>>() {
            renamed.get(&self.place(method)).into_iter().for_each(|&name| program[method].name = name);
        }
    }

    fn part_fields(&self, program: &mut Program, pins: &Pins, families: Vec<Family<FieldId>>) {
        let (mut names, new_types) = (FreshNames::default(), self.types.values().collect::<FxHashSet<_>>());
        for family in families.iter().filter(|family| family.members.len() > 1) {
            let is_new = |field: &FieldId| self.moved_fields.contains(field) || new_types.contains(&program[*field].ty);
            let free = family.members.iter().filter(|&&field| !has_fixed_name(program, pins, field));
            for field in free.copied().filter(is_new).collect::<Vec<_>>() {
                program[field].name = names.after(program, program[field].name);
            }
        }
    }

    fn rewire(
        &self,
        program: &Program,
        body: &mut Body,
        changed: &FxHashSet<Node>,
        padding: &FxHashMap<MethodId, usize>,
    ) -> bool {
        let mut is_touched = changed.contains(&body.method.into());
        for value in (0..body.insts.len()).map(Value::new) {
            let old = body[value].op;
            let mut field = |field: FieldRef| {
                is_touched |= changed.contains(&field.def.into());
                FieldRef {
                    owner: self.owner(program, field.owner),
                    def: self.fields.get(&field.def).copied().unwrap_or(field.def),
                }
            };
            let new = match old {
                Op::Class(ty) => Op::Class(self.ty(ty)),
                Op::Cast(ty) => Op::Cast(self.ty(ty)),
                Op::InstanceOf(ty) => Op::InstanceOf(self.ty(ty)),
                Op::New(ty) => Op::New(self.ty(ty)),
                Op::NewArray(ty) => Op::NewArray(self.ty(ty)),
                Op::FilledArray(ty) => Op::FilledArray(self.ty(ty)),
                Op::Get(old) => Op::Get(field(old)),
                Op::Put(old) => Op::Put(field(old)),
                Op::GetStatic(old) => Op::GetStatic(field(old)),
                Op::PutStatic(old) => Op::PutStatic(field(old)),
                Op::Invoke(call, method) => {
                    let is_exact = call == Call::Direct && !program.is_constructor(method.def);
                    let redirect = self.methods.get(&method.def).filter(|it| !is_exact || it.to == method.def);
                    let def = redirect.map_or(method.def, |redirect| redirect.to);
                    if let Some(arguments) = redirect.and_then(|redirect| redirect.arguments.as_ref()) {
                        body[value].args = pass(body, value, arguments);
                    }
                    for _ in 0..padding.get(&def).copied().unwrap_or(0) {
                        let zero = body.constant(Kind::Narrow, 0);
                        body[value].args.push(zero);
                    }
                    is_touched |= redirect.is_some() || padding.contains_key(&def) || changed.contains(&def.into());
                    let owner = self.owner(program, method.owner);
                    // The owner may have gained an override.
                    let inherits = program[def].owner != owner
                        && program[def].access.is_virtual()
                        && program.app_class(owner).is_some();
                    let found = inherits.then(|| program.resolve_method(owner, program[def].name, program[def].proto));
                    let mut callee = MethodRef { owner, def: found.flatten().unwrap_or(def) };
                    // A protected override in another package is reached through the method that it overrides.
                    if callee.def != def && !program.can_access_method(program[body.method].owner, callee) {
                        callee = program.method_ref(def);
                    }
                    let is_class_now = call == Call::Interface && owner != method.owner;
                    Op::Invoke(if is_class_now { Call::Virtual } else { call }, callee)
                }
                _ => continue,
            };
            body[value].op = new;
            is_touched |= new != old;
        }
        for guard in body.blocks.iter_mut().filter_map(|block| block.guard.as_mut()) {
            for ty in guard.catches.iter_mut().filter_map(|catch| catch.ty.as_mut()) {
                is_touched |= std::mem::replace(ty, self.ty(*ty)) != *ty;
            }
            // Two types that have become one.
            let mut seen = SmallVec::<_, 4>::new();
            guard.catches.retain(|catch| !seen.contains(&catch.ty) && (seen.push(catch.ty), true).1);
        }
        is_touched || padding.contains_key(&body.method)
    }
}

fn pass(body: &mut Body, call: Value, arguments: &[Argument]) -> Args {
    let old = body[call].args.clone();
    let new = |argument: &Argument| match *argument {
        Argument::Old(n) => old[n as usize],
        Argument::Int(number) => body.constant(Kind::Narrow, number.into()),
    };
    arguments.iter().map(new).collect()
}

fn has_fixed_name(program: &Program, pins: &Pins, node: impl Into<Node>) -> bool {
    let node = node.into();
    node.origin(program) != Origin::App || pins.get(node).intersects(Pin::NAME | Pin::SHAPE)
}

/// Returns how many parameters each constructor has gained.
fn part_constructors(program: &mut Program, pins: &Pins) -> FxHashMap<MethodId, usize> {
    let mut constructors: Vec<MethodId> = program.app_methods().filter(|&it| program.is_constructor(it)).collect();
    constructors.sort_by_key(|&method| !has_fixed_name(program, pins, method));
    let mut taken = FxHashSet::default();
    constructors.retain(|&method| !taken.insert((program[method].owner, program[method].proto)));
    let known = &program.known;
    let (digits, mut padding) = ([known.int, known.byte, known.char, known.short, known.boolean], FxHashMap::default());
    for method in constructors {
        let old = program.proto_of(method).clone();
        for number in 1usize.. {
            let rest = std::iter::successors(Some(number), |rest| Some((rest - 1) / digits.len()).filter(|&it| it > 0));
            let added: Vec<TypeId> = rest.map(|rest| digits[(rest - 1) % digits.len()]).collect();
            let parameters = [&old.parameters[..], &added].concat().into();
            let proto = program.names.intern_proto(Proto { returns: old.returns, parameters });
            if taken.insert((program[method].owner, proto)) {
                program[method].proto = proto;
                padding.insert(method, added.len());
                break;
            }
        }
    }
    padding
}

/// Names that nothing in the program has.
#[derive(Default)]
pub struct FreshNames {
    tried: FxHashMap<StringId, usize>,
}

impl FreshNames {
    pub fn after(&mut self, program: &mut Program, name: StringId) -> StringId {
        let number = self.tried.entry(name).or_default();
        loop {
            *number += 1;
            let fresh = [program.names.string(name), format!("${number}").as_bytes()].concat();
            if program.names.find_string(&fresh).is_none() {
                return program.names.intern(&fresh);
            }
        }
    }
}
