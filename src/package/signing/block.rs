//! The APK signing block, with signatures of schemes v2 and v3, before the central directory.

use rayon::prelude::*;

use super::key::{Hash, Signer};
use crate::dex::Put;
use crate::package::archive::Sections;
use crate::{Error, Result};

const V2_ID: u32 = 0x7109_871a;
const V3_ID: u32 = 0xf053_68c0;
/// An attribute of the v2 signature which says that a later scheme must be present too.
const STRIPPING_PROTECTION: u32 = 0xbeef_f00d;
const MAGIC: &[u8] = b"APK Sig Block 42";
const CHUNK_SIZE: usize = 1 << 20;

pub(super) fn sign(archive: &mut Sections, signer: &Signer) -> Result<()> {
    let hash = signer.matching_hash();
    let algorithm: u32 = match (signer.is_rsa(), hash == Hash::Sha512) {
        (true, false) => 0x0103,
        (true, true) => 0x0104,
        (false, false) => 0x0201,
        (false, true) => 0x0202,
    };
    let list_of_one = |value: &[u8]| sized(&[&sized(&[&algorithm.to_le_bytes(), &sized(&[value])])]);
    let digests = list_of_one(&digest(archive, hash));
    let certificates = sized(&[&signer.certificates.iter().flat_map(|it| sized(&[it])).collect::<Vec<u8>>()]);

    // The two schemes differ only in v3's range of API levels.
    let v2_attributes = sized(&[&STRIPPING_PROTECTION.to_le_bytes(), &3u32.to_le_bytes()]);
    let v3_levels = [super::V2_API.to_le_bytes(), i32::MAX.to_le_bytes()].concat();
    let mut pairs = Vec::new();
    for (id, levels, attributes) in [(V2_ID, &[][..], &v2_attributes[..]), (V3_ID, &v3_levels, &[])] {
        let signed = [&digests, &certificates, levels, &sized(&[attributes])].concat();
        let signatures = list_of_one(&signer.sign(hash, &signed)?);
        let public_key = sized(&[&signer.identity.public_key]);
        let signers = sized(&[&sized(&[&sized(&[&signed]), levels, &signatures, &public_key])]);
        pairs.put_u64(4 + signers.len() as u64);
        pairs.put_u32(id);
        pairs.extend(signers);
    }
    let size = ((pairs.len() + 8 + MAGIC.len()) as u64).to_le_bytes();
    archive.entries.extend([&size, &pairs[..], &size, MAGIC].concat());
    match archive.needs_zip64() {
        true => Err(Error::input("Android cannot verify an APK of more than 65,535 entries or 4 GiB")),
        false => Ok(()),
    }
}

/// `parts` after their total size.
fn sized(parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    [&(content.len() as u32).to_le_bytes(), &content[..]].concat()
}

/// The digest of the digests of each megabyte of the archive as it is without the block.
fn digest(archive: &Sections, hash: Hash) -> Vec<u8> {
    let end = archive.end_record();
    let chunks: Vec<&[u8]> =
        [&archive.entries, &archive.directory, &end].into_iter().flat_map(|part| part.chunks(CHUNK_SIZE)).collect();
    let digests: Vec<Vec<u8>> =
        chunks.par_iter().map(|chunk| hash.digest(&[&[0xa5], &(chunk.len() as u32).to_le_bytes(), chunk])).collect();
    hash.digest(&[&[0x5a], &(digests.len() as u32).to_le_bytes(), &digests.concat()])
}
