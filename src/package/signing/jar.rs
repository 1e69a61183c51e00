//! JAR signing: the v1 scheme of APKs, and the only one of bundles.

use base64ct::{Base64, Encoding};
use der::asn1::{AnyRef, ObjectIdentifier};
use der::oid::AssociatedOid;
use der::{Encode, Tag, TagNumber};
use rayon::prelude::*;

use super::key::{Hash, Signer};
use crate::package::archive::Packed;
use crate::package::in_order;
use crate::package::layout::JAR_MANIFEST;
use crate::{Error, Result};

const DATA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.7.1");
const SIGNED_DATA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.7.2");
const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const EC: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const LINE_END: &[u8] = b"\r\n";

/// Puts a manifest, a signature file and its signature before `entries`.
pub(super) fn sign(entries: &mut Vec<Packed>, signer: &Signer, hash: Hash, has_block: bool) -> Result<()> {
    let (hash_name, hash_id) = match hash {
        Hash::Sha1 => ("SHA1", sha1::Sha1::OID),
        Hash::Sha256 => ("SHA-256", sha2::Sha256::OID),
        Hash::Sha512 => ("SHA-512", sha2::Sha512::OID),
    };
    let digest =
        |suffix, bytes: &[u8]| line(&format!("{hash_name}-{suffix}"), &Base64::encode_string(&hash.digest(&[bytes])));
    let section = |name: &str, bytes: &[u8]| [&line("Name", name), &digest("Digest", bytes), LINE_END].concat();

    let old_manifest = entries.iter().position(|entry| entry.header.name == JAR_MANIFEST).map(|at| entries.remove(at));
    let mut manifest = main_section(&old_manifest.as_ref().map(Packed::content).transpose()?.unwrap_or_default());
    let files = entries.par_iter().filter(|entry| !entry.header.name.ends_with('/'));
    let sections = in_order(files.map(|entry| match &*entry.header.name {
        name if name.contains(['\r', '\n', '\0']) => Err(Error::input(format_args!("cannot sign the name {name:?}"))),
        name => Ok((name, section(name, &entry.content()?))),
    }))?;
    manifest.extend(sections.iter().flat_map(|(_, section)| section));

    let mut signed = [line("Signature-Version", "1.0"), digest("Digest-Manifest", &manifest)].concat();
    if has_block {
        // Tells newer devices to refuse the APK if someone strips the stronger signatures.
        signed.extend(line("X-Android-APK-Signed", "2, 3"));
    }
    signed.extend(LINE_END);
    signed.extend(sections.iter().flat_map(|(name, bytes)| section(name, bytes)));

    let signature = signed_data(signer, hash_id, &signer.sign(hash, &signed)?).map_err(Error::internal)?;
    let signature_name = if signer.is_rsa() { "META-INF/CERT.RSA" } else { "META-INF/CERT.EC" };
    let files = [(JAR_MANIFEST, manifest), ("META-INF/CERT.SF", signed), (signature_name, signature)];
    entries.splice(..0, files.map(|(name, content)| Packed::new(name.to_owned(), content, true)));
    Ok(())
}

/// The attributes of `old` that are about the whole archive, such as `Main-Class`.
fn main_section(old: &[u8]) -> Vec<u8> {
    let lines = old.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let mut section: Vec<u8> =
        lines.take_while(|line| !line.is_empty()).flat_map(|line| [line, LINE_END].concat()).collect();
    if !section.starts_with(b"Manifest-Version:") {
        section.splice(..0, line("Manifest-Version", "1.0"));
    }
    section.extend(LINE_END);
    section
}

/// `name: value`, folded so that no line exceeds 72 bytes.
fn line(name: &str, value: &str) -> Vec<u8> {
    let whole = format!("{name}: {value}");
    [&whole.as_bytes().chunks(69).collect::<Vec<_>>().join(&b"\r\n "[..]), LINE_END].concat()
}

/// A detached PKCS #7 signature with no signed attributes, which every Android version can read.
/// It is put together from encoded parts so that certificates keep their exact bytes.
fn signed_data(signer: &Signer, hash: ObjectIdentifier, signature: &[u8]) -> der::Result<Vec<u8>> {
    let wrap = |tag, parts: &[&[u8]]| AnyRef::new(tag, &parts.concat())?.to_der();
    let first = Tag::ContextSpecific { constructed: true, number: TagNumber(0) };
    let algorithm = |id: ObjectIdentifier| wrap(Tag::Sequence, &[&id.to_der()?, &().to_der()?]);
    let version = 1u8.to_der()?;
    let signer_info = wrap(
        Tag::Sequence,
        &[
            &version,
            &wrap(Tag::Sequence, &[&signer.identity.issuer, &signer.identity.serial_number])?,
            &algorithm(hash)?,
            &algorithm(if signer.is_rsa() { RSA } else { EC })?,
            &wrap(Tag::OctetString, &[signature])?,
        ],
    )?;
    let content = wrap(
        Tag::Sequence,
        &[
            &version,
            &wrap(Tag::Set, &[&algorithm(hash)?])?,
            &wrap(Tag::Sequence, &[&DATA.to_der()?])?,
            &wrap(first, &[&signer.certificates.concat()])?,
            &wrap(Tag::Set, &[&signer_info])?,
        ],
    )?;
    wrap(Tag::Sequence, &[&SIGNED_DATA.to_der()?, &wrap(first, &[&content])?])
}
