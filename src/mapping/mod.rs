//! Mapping files in R8's format.
