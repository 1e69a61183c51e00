//! Whether apksigner and jarsigner accept the signatures is checked in the lab.

use std::path::Path;

use super::*;
use crate::package::Output;
use crate::package::tests::{demo, open};

/// Throwaway keys: "first" (RSA, under the password "key-secret") and "second" (EC).
const JKS: &[u8] = include_bytes!("../../../testdata/keys/test.jks");
/// A throwaway EC key.
const PKCS12: &[u8] = include_bytes!("../../../testdata/keys/test.p12");

fn signer(store: &[u8], password: &str, alias: Option<&str>, key_password: &str) -> Result<Signer> {
    Keystore::from_bytes(Path::new("keys"), store, password)?.signer(alias, key_password)
}

fn signed(package: &Package, signer: &Signer) -> Package {
    let output = Output { dex: package.dex_files().unwrap(), signer: Some(signer.clone()), ..Output::default() };
    open(package.build(&output).unwrap().0).unwrap()
}

#[test]
fn each_mistake_is_named() {
    let mut altered = JKS.to_vec();
    altered[JKS.len() - 40] ^= 1;
    for (result, cause) in [
        (signer(JKS, "guess", Some("first"), ""), "wrong keystore password"),
        (signer(PKCS12, "guess", None, ""), "wrong keystore password"),
        (signer(JKS, "secret", Some("first"), "guess"), r#"wrong password for the key "first""#),
        (signer(JKS, "secret", Some("third"), ""), r#"no key with the alias "third"; it has "first", "second""#),
        (signer(JKS, "secret", None, ""), "several keys"),
        (signer(&JKS[..900], "secret", None, ""), "damaged"),
        (signer(&altered, "secret", None, ""), "damaged"),
        (signer(&PKCS12[..500], "secret", None, ""), "damaged"),
        (signer(b"-----BEGIN", "secret", None, ""), "not a JKS or PKCS#12 keystore"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.starts_with("keys: ") && message.contains(cause) && !message.contains("guess"), "{message}");
    }
}

#[test]
fn any_damage_to_a_jks_keystore_is_an_error() {
    for at in 0..JKS.len() {
        let mut altered = JKS.to_vec();
        altered[at] ^= [0xff, 0x80, 0x01][at % 3];
        assert!(Keystore::from_bytes(Path::new("keys"), &altered, "secret").is_err());
    }
}

#[test]
fn signing_again_replaces_the_old_signature_and_repeats_exactly() {
    let rsa = signer(JKS, "secret", Some("FIRST"), "key-secret").unwrap();
    let ec = signer(PKCS12, "secret", None, "").unwrap();
    for (file, schemes) in [("base.apk", "v1, v2, v3"), ("app.aab", "JAR")] {
        let package = demo(file);
        assert_eq!(package.schemes(&rsa).unwrap().describe(), schemes);
        let (with_rsa, with_ec) = (signed(&package, &rsa), signed(&package, &ec));
        assert!(with_rsa.carries_certificate_of(&rsa) && !with_rsa.carries_certificate_of(&ec));
        assert!(signed(&with_rsa, &ec).bytes == with_ec.bytes && signed(&with_ec, &rsa).bytes == with_rsa.bytes);
    }
}

#[test]
fn the_schemes_follow_min_sdk() {
    let rsa = signer(JKS, "secret", Some("first"), "key-secret").unwrap();
    let ec = signer(JKS, "secret", Some("second"), "secret").unwrap();
    let mut package = demo("base.apk");
    for (min_sdk, jar) in [(17, Some(Hash::Sha1)), (18, Some(Hash::Sha256)), (23, Some(Hash::Sha256)), (24, None)] {
        package.modules[0].manifest.as_mut().unwrap().min_sdk = min_sdk;
        assert_eq!(package.schemes(&rsa).unwrap(), Schemes { jar, block: true });
        assert_eq!(package.schemes(&ec).is_ok(), min_sdk > 17);
    }
}
