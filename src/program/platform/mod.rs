//! The Android platform API.
