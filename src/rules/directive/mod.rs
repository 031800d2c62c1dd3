//! What the OpenACC specification forbids, and what one compiler rejects.

mod branch_out_of_region;
mod compiler_limits;
mod copyout_of_input;
mod invalid_atomic;
mod invalid_clause;
mod invalid_directive;
mod invalid_loop;
mod invalid_nesting;
mod invalid_runtime_call;
mod near_sentinel;
mod problems;
mod sentinel_typo;
mod truncated_directive;
mod undeclared_variable;
mod unlisted_variable;
mod unmatched_end;
mod unused_use_device;
mod variable_lists;

use super::Rule;
use crate::analysis::{Target, Vendor};
use crate::diagnostic::Severity;
use crate::ir::{Clause, ClauseKind, Directive};

pub const RULES: &[Rule] = &[
    rule!("invalid-directive", Directive, FileAndUnit(invalid_directive::check_file, invalid_directive::check)),
    rule!("invalid-clause", Directive, FileAndUnit(invalid_clause::check_file, invalid_clause::check)),
    rule!("unmatched-end", Directive, FileAndUnit(unmatched_end::check_file, unmatched_end::check)),
    rule!("invalid-loop", Directive, FileAndUnit(invalid_loop::check_file, invalid_loop::check)),
    rule!("invalid-nesting", Directive, Unit(invalid_nesting::check)),
    rule!("branch-out-of-region", Directive, Unit(branch_out_of_region::check)),
    rule!("invalid-atomic", Directive, FileAndUnit(invalid_atomic::check_file, invalid_atomic::check)),
    rule!("undeclared-variable", Directive, Unit(undeclared_variable::check)),
    rule!("unlisted-variable", Directive, Unit(unlisted_variable::check)),
    rule!("copyout-of-input", Directive, Unit(copyout_of_input::check)),
    rule!("unused-use-device", Directive, Unit(unused_use_device::check)),
    rule!("invalid-runtime-call", Directive, File(invalid_runtime_call::check)),
    rule!("sentinel-typo", Directive, File(sentinel_typo::check)),
    rule!("truncated-directive", Directive, File(truncated_directive::check)),
];

const GFORTRAN: &[Vendor] = &[Vendor::Gfortran];
const FLANG: &[Vendor] = &[Vendor::Flang];
const GFORTRAN_AND_FLANG: &[Vendor] = &[Vendor::Gfortran, Vendor::Flang];

fn is_among(target: &Target, vendors: &[Vendor]) -> bool {
    target.vendor().is_some_and(|vendor| vendors.contains(&vendor))
}

/// For what the specification forbids and some compilers accept: an error only under one that does not.
fn error_under(target: &Target, vendors: &[Vendor]) -> Severity {
    if is_among(target, vendors) { Severity::Error } else { Severity::Warning }
}

/// The clauses that apply to every kind of device.
fn general_clauses(directive: &Directive) -> impl Iterator<Item = &Clause> {
    directive.clauses.iter().take_while(|clause| clause.kind != ClauseKind::DeviceType)
}
