//! The one error type of the library.

use std::fmt::{self, Display};
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault a failure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A file is missing, damaged or cannot be written, or a rule is wrong.
    Input,
    /// The options contradict each other or name something that does not exist.
    Usage,
    /// A bug in shrinker, caught before anything was written.
    Internal,
}

/// A failure, with a message that is ready to show to a user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub fn input(message: impl Display) -> Self {
        Self { kind: ErrorKind::Input, message: message.to_string() }
    }

    pub fn usage(message: impl Display) -> Self {
        Self { kind: ErrorKind::Usage, message: message.to_string() }
    }

    pub fn internal(message: impl Display) -> Self {
        Self { kind: ErrorKind::Internal, message: message.to_string() }
    }

    /// Bad input, as `path: cause`.
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::input(format_args!("{}: {cause}", path.display()))
    }

    /// Puts `place: ` before the message.
    pub fn within(mut self, place: impl Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
