//! Decides what is shown of a fact.

pub mod portability;
