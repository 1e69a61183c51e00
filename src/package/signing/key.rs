//! A private key with its certificates.

use std::fmt;
use std::path::{Path, PathBuf};

use der::asn1::AnyRef;
use der::{Decode, Encode, Tag, Tagged};
use p256::ecdsa::signature::hazmat::PrehashSigner;

use rsa::pkcs8::DecodePrivateKey;
use rsa::traits::PublicKeyParts;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hash {
    Sha1,
    Sha256,
    Sha512,
}

impl Hash {
    /// The digest of `parts`, one after the other.
    pub fn digest(self, parts: &[&[u8]]) -> Vec<u8> {
        fn with<D: Digest>(parts: &[&[u8]]) -> Vec<u8> {
            parts.iter().fold(D::new(), |digest, part| digest.chain_update(part)).finalize().to_vec()
        }
        match self {
            Self::Sha1 => with::<Sha1>(parts),
            Self::Sha256 => with::<Sha256>(parts),
            Self::Sha512 => with::<Sha512>(parts),
        }
    }
}

#[derive(Clone)]
enum Key {
    Rsa(Box<rsa::PrivateKey>),
    P256(p256::ecdsa::SigningKey),
    P384(p384::ecdsa::SigningKey),
    P521(p521::ecdsa::SigningKey),
}

/// A key that is ready to sign. [`super::Keystore`] makes one.
#[derive(Clone)]
pub struct Signer {
    keystore: PathBuf,
    alias: String,
    key: Key,
    /// In DER, the key's own first.
    pub(super) certificates: Vec<Vec<u8>>,
    pub(super) identity: Identity,
}

/// Fields of a certificate in their own encoding, which verifiers compare byte for byte.
#[derive(Clone)]
pub(super) struct Identity {
    pub serial_number: Vec<u8>,
    pub issuer: Vec<u8>,
    pub public_key: Vec<u8>,
}

impl Identity {
    fn of(certificate: &[u8]) -> Option<Self> {
        let signed_part = Vec::<AnyRef>::from_der(certificate).ok()?.first()?.to_der().ok()?;
        let fields = Vec::<AnyRef>::from_der(&signed_part).ok()?;
        // The version before the serial number is optional.
        let serial_number = fields.iter().position(|field| field.tag() == Tag::Integer)?;
        let field = |index: usize| fields.get(serial_number + index)?.to_der().ok();
        Some(Self { serial_number: field(0)?, issuer: field(2)?, public_key: field(5)? })
    }
}

impl Signer {
    pub(super) fn new(keystore: &Path, alias: &str, pkcs8: &[u8], certificates: Vec<Vec<u8>>) -> Result<Self> {
        let refuse = |cause| Error::input(format_args!("the key {alias:?} {cause}"));
        let key = (rsa::PrivateKey::from_pkcs8_der(pkcs8).map(|key| Key::Rsa(Box::new(key))))
            .or_else(|_| DecodePrivateKey::from_pkcs8_der(pkcs8).map(Key::P256))
            .or_else(|_| DecodePrivateKey::from_pkcs8_der(pkcs8).map(Key::P384))
            .or_else(|_| DecodePrivateKey::from_pkcs8_der(pkcs8).map(Key::P521))
            .map_err(|_| refuse("is neither RSA nor EC on P-256, P-384 or P-521; sign the output with apksigner"))?;
        let identity = certificates.first().and_then(|own| Identity::of(own));
        let identity = identity.ok_or_else(|| refuse("has no readable certificate"))?;
        Ok(Self { keystore: keystore.to_owned(), alias: alias.to_owned(), key, certificates, identity })
    }

    pub fn keystore(&self) -> &Path {
        &self.keystore
    }

    pub fn alias(&self) -> &str {
        &self.alias
    }

    pub(super) fn certificate(&self) -> &[u8] {
        &self.certificates[0]
    }

    pub(super) fn is_rsa(&self) -> bool {
        matches!(self.key, Key::Rsa(_))
    }

    /// The hash that is as strong as the key, as apksigner chooses it.
    pub(super) fn matching_hash(&self) -> Hash {
        match &self.key {
            Key::Rsa(key) if key.size() <= 3072 / 8 => Hash::Sha256,
            Key::P256(_) => Hash::Sha256,
            _ => Hash::Sha512,
        }
    }

    /// PKCS #1 v1.5, or ECDSA in DER with the nonce of RFC 6979.
    pub(super) fn sign(&self, hash: Hash, message: &[u8]) -> Result<Vec<u8>> {
        fn failed(cause: impl fmt::Display) -> Error {
            Error::input(format_args!("the key cannot sign: {cause}"))
        }
        macro_rules! ecdsa {
            ($curve:ident, $key:expr) => {
                PrehashSigner::<$curve::ecdsa::Signature>::sign_prehash($key, &hash.digest(&[message]))
                    .map(|signature| signature.to_der().as_bytes().to_vec())
                    .map_err(failed)
            };
        }
        match (&self.key, hash) {
            (Key::Rsa(key), Hash::Sha1) => key.pkcs1v15_sign::<Sha1>(message).map_err(failed),
            (Key::Rsa(key), Hash::Sha256) => key.pkcs1v15_sign::<Sha256>(message).map_err(failed),
            (Key::Rsa(key), Hash::Sha512) => key.pkcs1v15_sign::<Sha512>(message).map_err(failed),
            (Key::P256(key), _) => ecdsa!(p256, key),
            (Key::P384(key), _) => ecdsa!(p384, key),
            (Key::P521(key), _) => ecdsa!(p521, key),
        }
    }
}

/// Shows no secret.
impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signer").field("alias", &self.alias).finish_non_exhaustive()
    }
}
