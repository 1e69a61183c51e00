//! The containers that dex files ship in.
