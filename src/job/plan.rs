//! What a run will read and write beside the app. It is settled first, so that a mistake costs no waiting.

use std::path::{Path, PathBuf};

use crate::mapping::Mapping;
use crate::package::{Keystore, Kind, Package, Signer};
use crate::program::Program;
use crate::rules::{Destination, Rules};
use crate::{Error, Options, Result};

/// Where Google Play looks for a bundle's mapping.
pub const BUNDLED_MAPPING: &str = "BUNDLE-METADATA/com.android.tools.build.obfuscation/proguard.map";

pub fn check_paths(package: &Package, output: &Path, options: &Options, rules: &Rules) -> Result<()> {
    let kinds = [("apk", Kind::Apk), ("aab", Kind::Bundle), ("dex", Kind::Dex)];
    let named = |path: &Path| kinds.iter().find(|kind| path.extension().is_some_and(|it| it == kind.0)).map(|it| it.1);
    if named(output).is_some_and(|kind| kind != package.kind()) && named(output) != named(package.path()) {
        let cause = "the output is of the same kind as the input, and cannot be converted";
        return Err(Error::usage(format_args!("{}: {cause}", output.display())));
    }
    let resolved = |path: &Path| -> Result<PathBuf> {
        let path = std::path::absolute(path).map_err(|cause| Error::in_file(path, cause))?;
        let folder = path.parent().unwrap_or(&path).canonicalize();
        let folder = folder.map_err(|cause| Error::in_file(&path, format_args!("cannot write: {cause}")))?;
        Ok(path.canonicalize().unwrap_or_else(|_| folder.join(path.file_name().unwrap_or_default())))
    };
    let read = options.rules.iter().chain(&options.used_by).chain(&options.libraries).map(PathBuf::as_path);
    let read = read.chain(options.signer.as_ref().map(Signer::keystore));
    let mut taken: Vec<PathBuf> = read.filter_map(|path| path.canonicalize().ok()).collect();
    let mapping = options.mapping.as_deref().or(file_of(&rules.print_mapping));
    let listings = [&rules.print_usage, &rules.print_seeds, &rules.print_configuration].map(file_of);
    for path in [Some(output), mapping, options.report.as_deref()].into_iter().chain(listings).flatten() {
        let real = resolved(path)?;
        if real.is_dir() {
            return Err(Error::in_file(path, "cannot write: it is a folder"));
        } else if taken.contains(&real) && real.metadata().map_or(true, |it| it.is_file()) {
            return Err(Error::usage(format_args!("{} is named twice, and would be overwritten", path.display())));
        }
        taken.extend([real, resolved(package.path())?]);
    }
    Ok(())
}

fn file_of(destination: &Option<Destination>) -> Option<&Path> {
    if let Some(Destination::File(path)) = destination { Some(path) } else { None }
}

/// The key that was given, or else the user's debug key if the input has its signature.
pub fn signer(package: &Package, options: &Options) -> Result<Option<Signer>> {
    let debug_key = || {
        let path = options.debug_keystore.as_ref().filter(|_| package.has_debug_certificate())?;
        let signer = Keystore::open(path, "android").ok()?.signer(Some("androiddebugkey"), "android").ok()?;
        package.carries_certificate_of(&signer).then_some(signer)
    };
    let signer = options.signer.clone().or_else(debug_key);
    signer.as_ref().map(|signer| package.schemes(signer)).transpose()?;
    Ok(signer)
}

/// The mapping that was given, or else the one that a bundle holds.
pub fn input_mapping(package: &Package, program: &Program, options: &Options) -> Result<Option<Mapping>> {
    let mapping = match (&options.input_mapping, package.read(BUNDLED_MAPPING)?) {
        (Some(path), _) => Mapping::open_filled(path)?,
        (None, Some(bytes)) => Mapping::from_bytes(&package.path().join(BUNDLED_MAPPING), bytes.into_owned())?,
        (None, None) if options.complete_rules && !map_ids(program).is_empty() => {
            let cause = "R8 has minified it, so --complete-rules needs R8's mapping; add --input-mapping FILE";
            return Err(Error::in_file(package.path(), cause));
        }
        (None, None) => return Ok(None),
    };
    mapping.classes()?;
    let ids = map_ids(program);
    if let Some((own, wanted)) = mapping.id().filter(|&own| !ids.iter().any(|id| id == own)).zip(ids.first()) {
        return Err(Error::in_file(mapping.path(), format_args!("is of another build: its id is {own}, not {wanted}")));
    }
    Ok(Some(mapping))
}

/// The ids of mappings in the markers that R8 leaves among a dex file's strings.
pub fn map_ids(program: &Program) -> Vec<String> {
    let strings = program.sources.iter().filter(|source| source.origin.is_written()).flat_map(|source| {
        // A marker sorts after every string that starts with a letter.
        let strings = source.symbols.strings.iter().rev().map(|&string| program.names.string(string));
        strings.take_while(|string| string.first() >= Some(&b'~'))
    });
    let id = |marker: &[u8]| {
        let marker: serde_json::Value = serde_json::from_slice(marker.strip_prefix(b"~~R8")?).ok()?;
        Some(marker.get("pg-map-id")?.as_str()?.to_owned())
    };
    strings.filter_map(id).collect()
}

/// Where the mapping goes, if there is one.
pub fn mapping_path(output: &Path, options: &Options, rules: &Rules) -> Option<PathBuf> {
    let printed = file_of(&rules.print_mapping).map(Path::to_owned);
    // Nothing goes beside a device such as `/dev/null`.
    let beside = output.metadata().map_or(true, |it| it.is_file()).then(|| output.with_extension("mapping.txt"));
    options.mapping.clone().or(printed).or(beside)
}
