//! Finds the signing key and its passwords, as apksigner does. No message ever holds a password.

use std::collections::HashMap;
use std::env;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::{Path, PathBuf};

use shrinker::{Error, Keystore, Result, Signer};

use super::arguments::Signing;

pub fn signer(signing: &Signing) -> Result<Option<Signer>> {
    let Some(path) = &signing.keystore else { return Ok(None) };
    // Before asking for the password of a file that is not there.
    std::fs::metadata(path).map_err(|cause| Error::in_file(path, cause))?;
    let mut passwords = Passwords::default();
    let password = passwords.read("--ks-pass", signing.ks_pass.as_deref(), "Keystore password: ")?;
    let (keystore, alias) = (Keystore::open(path, &password)?, signing.ks_key_alias.as_deref());
    let key_password = match signing.key_pass.as_deref() {
        None if keystore.unlocks(alias, &password)? => password,
        source => passwords.read("--key-pass", source, "Key password: ")?,
    };
    keystore.signer(alias, &key_password).map(Some)
}

/// Where the Android Gradle plugin keeps the key of debug builds.
pub fn debug_keystore() -> Option<PathBuf> {
    let within = |variable| env::var_os(variable).map(|home| Path::new(&home).join(".android"));
    let folder = env::var_os("ANDROID_USER_HOME").map(PathBuf::from);
    let folder = folder.or_else(|| within("ANDROID_PREFS_ROOT")).or_else(|| within("ANDROID_SDK_HOME"));
    let usual = [within("XDG_CONFIG_HOME"), env::home_dir().map(|home| home.join(".android"))];
    let candidates = if folder.is_some() { vec![folder] } else { usual.to_vec() };
    candidates.into_iter().flatten().map(|folder| folder.join("debug.keystore")).find(|path| path.exists())
}

#[derive(Default)]
struct Passwords {
    /// A file that is named twice gives its first line and then its second.
    files: HashMap<String, BufReader<File>>,
}

impl Passwords {
    fn read(&mut self, option: &str, source: Option<&str>, prompt: &str) -> Result<String> {
        let source = source.unwrap_or("stdin");
        let password = match source.split_once(':') {
            Some(("pass", password)) => Ok(password.to_owned()),
            Some(("env", name)) => env::var(name).map_err(|_| format!("the variable {name} is not set")),
            Some(("file", path)) => self.next_line_of(path).map_err(|cause| format!("{path}: {cause}")),
            None if source == "stdin" => match io::stdin().is_terminal() {
                true => rpassword::prompt_password(prompt).map_err(|cause| cause.to_string()),
                false => next_line(&mut io::stdin().lock())
                    .map_err(|cause| format!("standard input: {cause}; use {option} env:NAME or file:PATH")),
            },
            _ => return Err(Error::usage(format_args!("{option} takes pass:TEXT, env:NAME, file:PATH or stdin"))),
        };
        password.map_err(|cause| Error::input(format_args!("{option}: {cause}")))
    }

    fn next_line_of(&mut self, path: &str) -> io::Result<String> {
        match self.files.get_mut(path) {
            // One line may serve as both passwords.
            Some(file) => next_line(file).or_else(|_| next_line(&mut BufReader::new(File::open(path)?))),
            None => next_line(self.files.entry(path.to_owned()).or_insert(BufReader::new(File::open(path)?))),
        }
    }
}

fn next_line(input: &mut impl BufRead) -> io::Result<String> {
    let line = input.lines().next().unwrap_or_else(|| Err(io::Error::other("no password is there")))?;
    Ok(line.trim_start_matches('\u{feff}').to_owned())
}
