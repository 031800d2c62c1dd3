//! Advice, which is off by default.

mod collapse_bound_call;
mod strided_vector_access;
pub(super) mod transfer_in_loop;
pub(super) mod unused_transfer;

use super::Rule;

pub const RULES: &[Rule] = &[
    rule!("collapse-bound-call", Performance, Unit(collapse_bound_call::check)),
    rule!("strided-vector-access", Performance, Unit(strided_vector_access::check)),
    rule!("transfer-in-loop", Performance, Traffic(transfer_in_loop::check)),
    rule!("unused-transfer", Performance, Data(unused_transfer::check)),
];
