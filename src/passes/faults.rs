//! Turns a bug of ours into an error that says how to get round it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use crate::Error;
use crate::program::{MethodId, Program};

/// The pass and the method that a panic came from.
#[derive(Default)]
pub struct Crash(OnceLock<(&'static str, MethodId)>);

pub struct Note<'a>(&'a Crash, (&'static str, MethodId));

impl Crash {
    /// A panic is put down to this place for as long as the note lives.
    pub fn note(&self, pass: &'static str, method: MethodId) -> Note<'_> {
        Note(self, (pass, method))
    }

    pub fn place(&self) -> Option<(&'static str, MethodId)> {
        self.0.get().copied()
    }
}

impl Drop for Note<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.0.get_or_init(|| self.1);
        }
    }
}

/// The error is the first line of the panic's message.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        text.and_then(|text| text.lines().next()).unwrap_or("it panicked").to_owned()
    })
}

pub fn internal_error(program: &Program, method: Option<MethodId>, pass: Option<&str>, fault: &str) -> Error {
    let place = method.map(|method| format!(" in {}", program.method_name(method))).unwrap_or_default();
    let ways = pass.map(|pass| format!("--disable {pass}")).into_iter();
    let ways = ways.chain(method.map(|_| "--skip with its class".to_owned())).collect::<Vec<_>>().join(" or ");
    Error::internal(format!("internal error{place}: {fault}. Nothing was written; try {ways}"))
}
