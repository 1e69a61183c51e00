//! ProGuard rules.
