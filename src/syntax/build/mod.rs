//! Makes `ir` from parts that have been read, so that the fast path and the grammar give them the same meaning.

pub mod declaration;
pub mod expression;
pub mod statement;
