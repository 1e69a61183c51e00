//! The sorted tables of one dex file.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::distribute::File;
use crate::dex::mutf8;
use crate::dex::reader::MemberId;
use crate::dex::writer::{Image, ProtoImage};
use crate::program::{Item, MethodRef, Program, ProtoId, TypeId};

#[derive(Default)]
pub struct Tables {
    indices: FxHashMap<Item, u32>,
    pub types: Vec<TypeId>,
    pub methods: Vec<MethodRef>,
}

fn shorty(program: &Program, proto: ProtoId) -> Vec<u8> {
    let proto = program.names.proto(proto);
    let letter = |&ty: &TypeId| if program.names.is_reference(ty) { b'L' } else { program.names.letter(ty) };
    [proto.returns].iter().chain(&proto.parameters).map(letter).collect()
}

impl Tables {
    pub fn index(&self, item: Item) -> u32 {
        self.indices[&item]
    }

    pub fn type_index(&self, ty: TypeId) -> u32 {
        self.index(Item::Type(ty))
    }

    /// Sorts the items by their keys, and gives those with equal keys one index.
    fn number<K: Ord + Send>(&mut self, mut keyed: Vec<(K, Item)>) -> Vec<(K, Item)> {
        keyed.par_sort_by(|a, b| a.0.cmp(&b.0));
        for (index, alike) in (0..).zip(keyed.chunk_by(|a, b| a.0 == b.0)) {
            self.indices.extend(alike.iter().map(|entry| (entry.1, index)));
        }
        keyed.dedup_by(|a, b| a.0 == b.0);
        keyed
    }

    /// Fills in the image's tables.
    pub fn new<'a>(program: &'a Program, file: &File, image: &mut Image<'a>) -> Self {
        let names = &program.names;
        let mut tables = Self::default();
        tables.indices.reserve(file.items.len() * 2);
        let shorties: FxHashMap<ProtoId, _> = (file.items.iter())
            .filter_map(|&item| {
                if let Item::Proto(proto) = item {
                    Some((proto, names.intern_shared(&shorty(program, proto))))
                } else {
                    None
                }
            })
            .collect();
        let spelled = file.items.iter().filter_map(|&item| match item {
            Item::String(string) => Some(string),
            Item::Type(ty) => Some(names.descriptor_id(ty)),
            Item::Proto(proto) => Some(shorties[&proto]),
            Item::Field(field) => Some(program[field.def].name),
            Item::Method(method) => Some(program[method.def].name),
            Item::Handle(_) | Item::CallSite(_) => None,
        });
        let fresh = spelled.filter(|&string| tables.indices.insert(Item::String(string), 0).is_none());
        let mut strings: Vec<_> = fresh.map(|string| (names.string(string), string)).collect();
        strings.par_sort_unstable_by(|a, b| mutf8::compare(a.0, b.0));
        tables.indices.extend((0..).zip(&strings).map(|(index, entry)| (Item::String(entry.1), index)));
        image.strings = strings.into_iter().map(|entry| entry.0).collect();

        macro_rules! table {
            ($pattern:pat => $key:expr) => {{
                let keyed =
                    file.items.iter().filter_map(|&item| if let $pattern = item { Some(($key, item)) } else { None });
                tables.number(keyed.collect())
            }};
        }
        let types = table!(Item::Type(ty) => tables.index(Item::String(names.descriptor_id(ty))));
        image.types = types.iter().map(|entry| entry.0).collect();
        tables.types =
            types.iter().filter_map(|entry| if let Item::Type(ty) = entry.1 { Some(ty) } else { None }).collect();
        let protos = table!(Item::Proto(id) => (
            tables.type_index(names.proto(id).returns),
            names.proto(id).parameters.iter().map(|&ty| tables.type_index(ty) as u16).collect::<Vec<_>>(),
            tables.index(Item::String(shorties[&id])),
        ));
        image.protos = protos
            .into_iter()
            .map(|((returns, parameters, shorty), _)| ProtoImage { shorty, returns, parameters })
            .collect();
        let fields = table!(Item::Field(field) => MemberId {
            owner: tables.type_index(field.owner),
            name: tables.index(Item::String(program[field.def].name)),
            signature: tables.type_index(program[field.def].ty),
        });
        image.fields = fields.into_iter().map(|entry| entry.0).collect();
        let methods = table!(Item::Method(method) => MemberId {
            owner: tables.type_index(method.owner),
            name: tables.index(Item::String(program[method.def].name)),
            signature: tables.index(Item::Proto(program[method.def].proto)),
        });
        image.methods = methods.iter().map(|entry| entry.0).collect();
        tables.methods = methods
            .iter()
            .filter_map(|entry| if let Item::Method(method) = entry.1 { Some(method) } else { None })
            .collect();
        let handles = table!(Item::Handle(id) => (program.handles[id.index()].kind, tables.index(program.handles[id.index()].member)));
        image.handles = handles.into_iter().map(|entry| entry.0).collect();
        let call_sites = table!(Item::CallSite(site) => site);
        image.call_sites = call_sites.into_iter().map(|(site, _)| &program.call_sites[site.index()][..]).collect();
        tables
    }
}
