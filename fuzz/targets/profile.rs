//! Baseline profiles. The first byte is the count of dex files, and the rest is the body before deflating.

#![no_main]

use libdeflater::{CompressionLvl, Compressor};
use shrinker_fuzz::{SAMPLE, open, read_and_write, zipped};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((count, body)) = data.split_first() else { return };
    let mut compressor = Compressor::new(CompressionLvl::fastest());
    let mut packed = vec![0; compressor.zlib_compress_bound(body.len())];
    let size = compressor.zlib_compress(body, &mut packed).unwrap();
    let sizes = [body.len(), size].map(|size| (size as u32).to_le_bytes()).concat();
    let wrapped = [b"pro\x00010\0", &[*count][..], &sizes, &packed[..size]].concat();

    let sample = open(SAMPLE.to_vec()).unwrap();
    let [manifest, dex] = ["AndroidManifest.xml", "classes.dex"].map(|name| sample.read(name).unwrap().unwrap());
    for profile in [&wrapped, data] {
        let entries =
            [("AndroidManifest.xml", &*manifest), ("classes.dex", &dex), ("assets/dexopt/baseline.prof", profile)];
        read_and_write(&open(zipped(&entries)).unwrap());
    }
});
