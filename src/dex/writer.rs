//! Lays out a dex file whose tables are already sorted. Equal items are written once.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use sha1::{Digest, Sha1};

use super::access::Access;
use super::bytes::Put;
use super::reader::{ENDIAN_TAG, HEADER_SIZE, MemberId, NO_INDEX};
use super::sections::*;
use super::values::write_array;
use super::{Annotation, Encoded, EncodedCode, Indexer, Item, mutf8};

/// The contents of a dex file. All numbers are final indices.
#[derive(Default)]
pub struct Image<'a> {
    pub version: u32,
    pub strings: Vec<&'a [u8]>,
    pub types: Vec<u32>,
    pub protos: Vec<ProtoImage>,
    pub fields: Vec<MemberId>,
    pub methods: Vec<MemberId>,
    pub handles: Vec<(u16, u32)>,
    pub call_sites: Vec<&'a [Encoded]>,
    /// Supertypes first.
    pub classes: Vec<ClassImage<'a>>,
    /// Whether methods with equal code may point at one item, which needs API 31.
    pub share_code: bool,
}

pub struct ProtoImage {
    pub shorty: u32,
    pub returns: u32,
    pub parameters: Vec<u16>,
}

pub struct ClassImage<'a> {
    pub ty: u32,
    pub access: Access,
    pub superclass: Option<u32>,
    pub interfaces: Vec<u16>,
    pub source_file: Option<u32>,
    pub annotations: &'a [Annotation],
    /// Sorted by index, as are `methods`.
    pub fields: Vec<MemberImage<'a>>,
    pub methods: Vec<MemberImage<'a>>,
    /// For the first static fields, in order.
    pub static_values: Vec<Encoded>,
}

#[derive(Default)]
pub struct MemberImage<'a> {
    pub index: u32,
    pub access: Access,
    pub annotations: &'a [Annotation],
    pub parameter_annotations: &'a [Vec<Annotation>],
    pub code: Option<EncodedCode>,
    /// Empty for none.
    pub debug_info: Vec<u8>,
}

/// The file so far, and the map of its sections.
struct Output {
    bytes: Vec<u8>,
    /// The kind, count of items and offset of each section.
    map: Vec<(u16, u32, u32)>,
    /// The items of the last section, and their offsets.
    written: FxHashMap<Vec<u8>, u32>,
}

impl Output {
    /// Appends an item to the section of its kind, which is the last one or a new one.
    fn append(&mut self, kind: u16, item: &[u8]) -> u32 {
        if is_aligned(kind) {
            self.bytes.align4();
        }
        let offset = self.bytes.len() as u32;
        match self.map.last_mut() {
            Some(section) if section.0 == kind => section.1 += 1,
            _ => self.map.push((kind, 1, offset)),
        }
        self.bytes.extend_from_slice(item);
        offset
    }

    /// As `append`, unless the section already holds the same bytes. An empty item is absent, at offset 0.
    fn share(&mut self, kind: u16, item: Vec<u8>) -> u32 {
        if item.is_empty() {
            return 0;
        }
        if self.map.last().is_none_or(|section| section.0 != kind) {
            self.written.clear();
        }
        if let Some(&offset) = self.written.get(&item) {
            return offset;
        }
        let offset = self.append(kind, &item);
        self.written.insert(item, offset);
        offset
    }
}

/// The annotations of a class and its members. Members are given by index, and sets by their number in the file.
struct Directory {
    class: Option<usize>,
    fields: Vec<(u32, usize)>,
    methods: Vec<(u32, usize)>,
    parameters: Vec<(u32, Vec<usize>)>,
}

fn words(values: impl IntoIterator<Item = u32>) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// A count and then the values; nothing at all for none.
fn counted(values: &[u32]) -> Vec<u8> {
    words((!values.is_empty()).then_some(values.len() as u32).into_iter().chain(values.iter().copied()))
}

fn type_list(types: &[u16]) -> Vec<u8> {
    let mut item = words((!types.is_empty()).then_some(types.len() as u32));
    types.iter().for_each(|&ty| item.put_u16(ty));
    item
}

impl Image<'_> {
    pub fn write(&self, index: Indexer) -> Vec<u8> {
        let tables = [
            (STRING_IDS, self.strings.len(), 4),
            (TYPE_IDS, self.types.len(), 4),
            (PROTO_IDS, self.protos.len(), 12),
            (FIELD_IDS, self.fields.len(), 8),
            (METHOD_IDS, self.methods.len(), 8),
            (CLASS_DEFS, self.classes.len(), 32),
            (CALL_SITE_IDS, self.call_sites.len(), 4),
            (METHOD_HANDLES, self.handles.len(), 8),
        ];
        let mut map = vec![(HEADER, 1, 0)];
        let mut header_tables = Vec::new();
        let mut data_start = HEADER_SIZE;
        for (kind, count, entry_size) in tables {
            header_tables.extend([count as u32, if count == 0 { 0 } else { data_start }]);
            map.extend((count > 0).then_some((kind, count as u32, data_start)));
            data_start += count as u32 * entry_size;
        }
        let mut out = Output { bytes: vec![0; data_start as usize], map, written: FxHashMap::default() };

        let code = self.write_code(&mut out);
        let parameters: Vec<u32> =
            self.protos.iter().map(|proto| out.share(TYPE_LISTS, type_list(&proto.parameters))).collect();
        let interfaces: Vec<u32> =
            self.classes.iter().map(|class| out.share(TYPE_LISTS, type_list(&class.interfaces))).collect();
        let mut ids = Vec::with_capacity(data_start as usize);
        let mut item = Vec::new();
        for text in &self.strings {
            item.clear();
            item.put_uleb(mutf8::length(text) as u32);
            item.extend_from_slice(text);
            item.push(0);
            ids.put_u32(out.append(STRING_DATA, &item));
        }
        let class_data = self.write_class_data(&mut out, &code);
        let array = |values: &[Encoded]| {
            let mut item = Vec::new();
            if !values.is_empty() {
                write_array(values, &mut item, index);
            }
            item
        };
        // Call sites are identities, and their offsets must ascend.
        let call_sites: Vec<u32> =
            self.call_sites.iter().map(|site| out.append(ENCODED_ARRAYS, &array(site))).collect();
        out.written.clear();
        let static_values: Vec<u32> =
            self.classes.iter().map(|class| out.share(ENCODED_ARRAYS, array(&class.static_values))).collect();
        let directories = self.write_annotations(&mut out, index);

        ids.extend(words(self.types.iter().copied()));
        for (proto, parameters) in self.protos.iter().zip(parameters) {
            ids.extend(words([proto.shorty, proto.returns, parameters]));
        }
        for member in self.fields.iter().chain(&self.methods) {
            ids.put_u32(member.owner | member.signature << 16);
            ids.put_u32(member.name);
        }
        for (n, class) in self.classes.iter().enumerate() {
            let (superclass, source_file) =
                (class.superclass.unwrap_or(NO_INDEX), class.source_file.unwrap_or(NO_INDEX));
            ids.extend(words([class.ty, class.access.bits(), superclass, interfaces[n], source_file]));
            ids.extend(words([directories[n], class_data[n], static_values[n]]));
        }
        ids.extend(words(call_sites));
        ids.extend(words(self.handles.iter().flat_map(|&(kind, member)| [kind.into(), member])));

        let map_offset = out.append(MAP, &[]);
        let Output { mut bytes, map, .. } = out;
        bytes.put_u32(map.len() as u32);
        bytes.extend(words(map.into_iter().flat_map(|(kind, count, offset)| [kind.into(), count, offset])));

        let size = bytes.len() as u32;
        let mut header = format!("dex\n{:03}\0", self.version).into_bytes();
        header.resize(32, 0);
        header.extend(words([size, HEADER_SIZE, ENDIAN_TAG, 0, 0, map_offset]));
        header.extend(words(header_tables[..12].iter().copied().chain([size - data_start, data_start])));
        header.append(&mut ids);
        bytes[..header.len()].copy_from_slice(&header);
        let signature = Sha1::digest(&bytes[32..]);
        bytes[12..32].copy_from_slice(&signature);
        let checksum = libdeflater::adler32(&bytes[12..]);
        bytes[8..12].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    /// Returns the code offset of every method, in the order of the classes.
    fn write_code(&self, out: &mut Output) -> Vec<u32> {
        let methods = || self.classes.iter().flat_map(|class| &class.methods);
        let debug: Vec<u32> = methods().map(|method| out.share(DEBUG_INFO, method.debug_info.clone())).collect();
        let write = |(method, debug): (&MemberImage, u32)| {
            let Some(code) = &method.code else { return 0 };
            let mut item = code.bytes.clone();
            item[8..12].copy_from_slice(&debug.to_le_bytes());
            if self.share_code { out.share(CODE, item) } else { out.append(CODE, &item) }
        };
        methods().zip(debug).map(write).collect()
    }

    fn write_class_data(&self, out: &mut Output, mut code: &[u32]) -> Vec<u32> {
        let write = |class: &ClassImage| {
            let offsets = code.split_off(..class.methods.len()).unwrap_or_default();
            if class.fields.is_empty() && class.methods.is_empty() {
                return 0;
            }
            let (mut counts, mut lists) = (Vec::new(), Vec::new());
            // Static fields, instance fields, direct methods and virtual methods.
            for group in 0..4 {
                let (mut count, mut previous) = (0, 0);
                let is_method = group >= 2;
                for (n, member) in if is_method { &class.methods } else { &class.fields }.iter().enumerate() {
                    let comes_second = if is_method { member.access.is_virtual() } else { !member.access.is_static() };
                    if comes_second == (group % 2 == 1) {
                        lists.put_uleb(member.index - previous);
                        lists.put_uleb(member.access.bits());
                        if is_method {
                            lists.put_uleb(offsets[n]);
                        }
                        (count, previous) = (count + 1, member.index);
                    }
                }
                counts.put_uleb(count);
            }
            counts.append(&mut lists);
            out.append(CLASS_DATA, &counts)
        };
        self.classes.iter().map(write).collect()
    }

    /// Returns the offset of each class's directory. Each level refers to the one before, and is a section of its own.
    fn write_annotations(&self, out: &mut Output, index: Indexer) -> Vec<u32> {
        let mut sets = IndexSet::<Vec<u32>, FxBuildHasher>::default();
        let mut set = |annotations: &[Annotation]| {
            let mut sorted: Vec<_> = annotations.iter().collect();
            sorted.sort_by_cached_key(|annotation| index(Item::Type(annotation.ty)));
            let items = sorted.into_iter().map(|annotation| {
                let mut item = vec![annotation.visibility as u8];
                annotation.write(&mut item, index);
                out.share(ANNOTATIONS, item)
            });
            sets.insert_full(items.collect()).0
        };
        let mut directories = Vec::new();
        for class in &self.classes {
            let mut annotated = |members: &[MemberImage]| -> Vec<(u32, usize)> {
                let members = members.iter().filter(|member| !member.annotations.is_empty());
                members.map(|member| (member.index, set(member.annotations))).collect()
            };
            let (fields, methods) = (annotated(&class.fields), annotated(&class.methods));
            let parameters: Vec<(u32, Vec<usize>)> = (class.methods.iter())
                .filter(|method| method.parameter_annotations.iter().any(|set| !set.is_empty()))
                .map(|method| (method.index, method.parameter_annotations.iter().map(|each| set(each)).collect()))
                .collect();
            let class = (!class.annotations.is_empty()).then(|| set(class.annotations));
            directories.push(Directory { class, fields, methods, parameters });
        }
        // A parameter without annotations gets an empty set: old versions of ART crash on offset 0.
        let set_item = |set: &Vec<u32>| if set.is_empty() { words([0]) } else { counted(set) };
        let sets: Vec<u32> = sets.iter().map(|set| out.append(ANNOTATION_SETS, &set_item(set))).collect();
        let mut set_list = |list: &[usize]| {
            out.share(ANNOTATION_SET_LISTS, counted(&list.iter().map(|&set| sets[set]).collect::<Vec<_>>()))
        };
        let parameters: Vec<Vec<u32>> = (directories.iter())
            .map(|directory| directory.parameters.iter().flat_map(|(method, list)| [*method, set_list(list)]).collect())
            .collect();
        (directories.iter().zip(parameters))
            .map(|(Directory { class, fields, methods, .. }, parameters)| {
                let head = [
                    class.map_or(0, |set| sets[set]),
                    fields.len() as u32,
                    methods.len() as u32,
                    parameters.len() as u32 / 2,
                ];
                let members = fields.iter().chain(methods).flat_map(|&(member, set)| [member, sets[set]]);
                if head == [0; 4] {
                    0
                } else {
                    out.share(DIRECTORIES, words(head.into_iter().chain(members).chain(parameters)))
                }
            })
            .collect()
    }
}
