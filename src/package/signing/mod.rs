//! Signs APKs and bundles, with no JDK or SDK. Signatures are deterministic, like the rest of the output.

mod block;
mod jar;
mod key;
mod keystore;
#[cfg(test)]
mod tests;

use memchr::memmem;

use key::Hash;
pub use key::Signer;
pub use keystore::Keystore;

use super::archive::{self, Packed};
use super::{Kind, Package, layout};
use crate::{Error, Result};

/// The first API level that verifies the v2 scheme.
const V2_API: u32 = 24;
/// The first API level that verifies SHA-256 and ECDSA in a JAR signature.
const SHA256_API: u32 = 18;

/// The signatures that a package gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schemes {
    jar: Option<Hash>,
    /// Whether there is an APK signing block, with v2 and v3.
    block: bool,
}

impl Schemes {
    pub fn describe(self) -> &'static str {
        match (self.jar.is_some(), self.block) {
            (true, true) => "v1, v2, v3",
            (false, true) => "v2, v3",
            (_, false) => "JAR",
        }
    }
}

impl Package {
    /// The signatures that the manifest's oldest device needs, or why `signer` cannot make them.
    pub fn schemes(&self, signer: &Signer) -> Result<Schemes> {
        match (self.kind, self.manifest().map_or(1, |manifest| manifest.min_sdk)) {
            (Kind::Dex, _) => Err(Error::usage(format_args!("{}: a dex file cannot be signed", self.path.display()))),
            (Kind::Bundle | Kind::Archive, _) => Ok(Schemes { jar: Some(Hash::Sha256), block: false }),
            (Kind::Apk, V2_API..) => Ok(Schemes { jar: None, block: true }),
            (Kind::Apk, SHA256_API..) => Ok(Schemes { jar: Some(Hash::Sha256), block: true }),
            (Kind::Apk, _) if signer.is_rsa() => Ok(Schemes { jar: Some(Hash::Sha1), block: true }),
            (Kind::Apk, min_sdk) => Err(self.error(format_args!(
                "its minSdk is {min_sdk}, and Android accepts EC keys only from {SHA256_API}; sign with an RSA key"
            ))),
        }
    }

    /// Whether a signature of this package carries the certificate of `signer`. Nothing is verified.
    pub fn carries_certificate_of(&self, signer: &Signer) -> bool {
        self.signatures_contain(signer.certificate())
    }

    /// Whether it looks signed with a key that the Android SDK made for debug builds.
    pub fn has_debug_certificate(&self) -> bool {
        self.signatures_contain(b"Android Debug")
    }

    fn signatures_contain(&self, bytes: &[u8]) -> bool {
        let contains = |signature: &[u8]| memmem::find(signature, bytes).is_some();
        let mut files = self.entries.iter().filter(|entry| layout::is_signature(entry.name()));
        let end_of_entries = self.entries.iter().map(archive::Entry::end).max();
        end_of_entries.is_some_and(|end| contains(&self.bytes[end..]))
            || files.any(|entry| self.content(entry).is_ok_and(|content| contains(&content)))
    }
}

/// Lays out and signs the entries of a package of this `kind`.
pub(super) fn sign(mut entries: Vec<Packed>, kind: Kind, signer: &Signer, schemes: Schemes) -> Result<Vec<u8>> {
    if let Some(hash) = schemes.jar {
        jar::sign(&mut entries, signer, hash, schemes.block)?;
    }
    let mut sections = archive::lay_out(&entries, kind != Kind::Bundle);
    if schemes.block {
        block::sign(&mut sections, signer)?;
    }
    Ok(sections.finish())
}
