//! Reads JKS and PKCS#12 keystores.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use der::Decode;
use der::asn1::{AnyRef, OctetStringRef};
use p12_keystore::{KeyStoreEntry, Pkcs12ImportPolicy};

use super::key::{Hash, Signer};
use crate::package::bytes::Reader;
use crate::{Error, Result};

const MAX_SIZE: u64 = 16 << 20;
const JKS_MAGIC: &[u8] = b"\xfe\xed\xfe\xed";
const JCEKS_MAGIC: &[u8] = b"\xce\xce\xce\xce";
const WRONG_PASSWORD: &str = "wrong keystore password";

/// A keystore whose password was right.
pub struct Keystore {
    path: PathBuf,
    /// Sorted by alias.
    keys: Vec<StoredKey>,
}

struct StoredKey {
    alias: String,
    /// PKCS #8, under a password of its own if `protected`.
    key: Vec<u8>,
    protected: bool,
    certificates: Vec<Vec<u8>>,
}

impl StoredKey {
    fn unlock(&self, password: &str) -> Option<Vec<u8>> {
        if !self.protected {
            return Some(self.key.clone());
        }
        jks::keyprotector::decrypt(&self.key, &utf16(password), <[u8]>::to_vec).ok()
    }
}

impl Keystore {
    pub fn open(path: &Path, password: &str) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_SIZE).read_to_end(&mut bytes));
        read.map_err(|cause| Error::in_file(path, cause))?;
        Self::from_bytes(path, &bytes, password)
    }

    pub(super) fn from_bytes(path: &Path, bytes: &[u8], password: &str) -> Result<Self> {
        let keys = match bytes {
            _ if bytes.starts_with(JKS_MAGIC) => read_jks(bytes, password),
            _ if bytes.starts_with(JCEKS_MAGIC) => {
                Err(Error::input("a JCEKS keystore; convert it with `keytool -importkeystore -deststoretype pkcs12`"))
            }
            [0x30, ..] => read_pkcs12(bytes, password),
            _ => Err(Error::input("not a JKS or PKCS#12 keystore, or a damaged one")),
        };
        let mut keys = keys.map_err(|error| error.within(path.display()))?;
        keys.sort_by(|a, b| a.alias.cmp(&b.alias));
        Ok(Self { path: path.to_owned(), keys })
    }

    /// Whether `password` unlocks the key. In PKCS#12 the keystore's password has done so already.
    pub fn unlocks(&self, alias: Option<&str>, password: &str) -> Result<bool> {
        Ok(self.key(alias)?.unlock(password).is_some())
    }

    /// The key called `alias`, or the only key.
    pub fn signer(&self, alias: Option<&str>, key_password: &str) -> Result<Signer> {
        let stored = self.key(alias)?;
        let wrong = || Error::in_file(&self.path, format_args!("wrong password for the key {:?}", stored.alias));
        let key = stored.unlock(key_password).ok_or_else(wrong)?;
        Signer::new(&self.path, &stored.alias, &key, stored.certificates.clone())
            .map_err(|error| error.within(self.path.display()))
    }

    fn key(&self, alias: Option<&str>) -> Result<&StoredKey> {
        let aliases = || self.keys.iter().map(|key| format!("{:?}", key.alias)).collect::<Vec<_>>().join(", ");
        let found = match (alias, &self.keys[..]) {
            (_, []) => Err("holds no private key".to_owned()),
            (None, [only]) => Ok(only),
            (None, _) => Err(format!("holds several keys; choose one of {} with --ks-key-alias", aliases())),
            (Some(alias), keys) => (keys.iter().find(|key| key.alias.to_lowercase() == alias.to_lowercase()))
                .ok_or_else(|| format!("has no key with the alias {alias:?}; it has {}", aliases())),
        };
        found.map_err(|cause| Error::in_file(&self.path, cause))
    }
}

fn read_pkcs12(bytes: &[u8], password: &str) -> Result<Vec<StoredKey>> {
    use p12_keystore::error::Error::{MacError, Pkcs5Error, UnpadError};
    let store = p12_keystore::KeyStore::from_pkcs12(bytes, password, Pkcs12ImportPolicy::Strict);
    let store = store.map_err(|cause| match cause {
        // The check covers password and content together, and nothing tells which was at fault.
        MacError(_) => Error::input(format_args!("{WRONG_PASSWORD} (or the file was altered)")),
        Pkcs5Error(_) | UnpadError => Error::input("wrong key password: in PKCS#12 it must be the keystore's"),
        _ => Error::input(format_args!("damaged or unsupported PKCS#12 keystore ({cause})")),
    })?;
    let keys = store.entries().filter_map(|(alias, entry)| {
        let KeyStoreEntry::PrivateKeyChain(chain) = entry else { return None };
        let certificates = chain.certs().iter().map(|certificate| certificate.as_der().to_vec()).collect();
        Some(StoredKey { alias: alias.clone(), key: chain.key().as_der().to_vec(), protected: false, certificates })
    });
    Ok(keys.collect())
}

/// The `jks` crate decrypts the keys, but its parser trusts lengths and takes only Latin-1 passwords.
fn read_jks(bytes: &[u8], password: &str) -> Result<Vec<StoredKey>> {
    let damaged = || Error::input("damaged JKS keystore");
    let mut reader = Reader(bytes);
    let keys = read_jks_keys(&mut reader).map_err(|_| damaged())?;
    let content = &bytes[..bytes.len() - reader.0.len()];
    let digest = reader.take(20).map_err(|_| damaged())?;
    if Hash::Sha1.digest(&[&utf16(password), b"Mighty Aphrodite", content]) == digest {
        Ok(keys)
    } else if keys.iter().any(|key| key.unlock(password).is_some()) {
        Err(Error::input("damaged JKS keystore, or the key's password was given for the keystore's"))
    } else {
        Err(Error::input(WRONG_PASSWORD))
    }
}

fn read_jks_keys(reader: &mut Reader) -> Result<Vec<StoredKey>> {
    const PRIVATE_KEY: u32 = 1;
    fn number(reader: &mut Reader) -> Result<u32> {
        reader.array().map(u32::from_be_bytes)
    }
    fn text(reader: &mut Reader) -> Result<String> {
        let size = u16::from_be_bytes(reader.array()?);
        Ok(String::from_utf8_lossy(reader.take(size.into())?).into_owned())
    }
    fn data(reader: &mut Reader) -> Result<Vec<u8>> {
        let size = number(reader)?;
        Ok(reader.take(size as usize)?.to_vec())
    }
    let (_magic, version, count) = (number(reader)?, number(reader)?, number(reader)?);
    let certificate = |reader: &mut Reader| {
        let _format = (version > 1).then(|| text(reader)).transpose()?;
        data(reader)
    };
    let mut keys = Vec::new();
    for _ in 0..count {
        let (tag, alias, _created) = (number(reader)?, text(reader)?, reader.take(8)?);
        if tag == PRIVATE_KEY {
            let key = data(reader)?;
            check_envelope(&key).ok_or_else(|| Error::input("a key is not DER"))?;
            let certificates = (0..number(reader)?).map(|_| certificate(reader)).collect::<Result<_>>()?;
            keys.push(StoredKey { alias, key, protected: true, certificates });
        } else {
            certificate(reader)?;
        }
    }
    Ok(keys)
}

/// An algorithm and the encrypted bytes. `jks` panics on anything else.
fn check_envelope(key: &[u8]) -> Option<()> {
    let [algorithm, encrypted] = Vec::<AnyRef>::from_der(key).ok()?[..] else { return None };
    algorithm.decode_as::<rsa::pkcs8::AlgorithmIdentifierRef>().ok()?;
    encrypted.decode_as::<&OctetStringRef>().ok().map(drop)
}

fn utf16(password: &str) -> Vec<u8> {
    password.encode_utf16().flat_map(u16::to_be_bytes).collect()
}
