//! Iterations and gangs that conflict.

mod gang_redundant_write;
mod loop_carried_dependence;
mod lost_scalar_write;
mod missing_barrier;
mod missing_private;
mod missing_reduction;
mod shared_device_scratch;
mod uninitialized_private;
mod wording;

use super::Rule;

pub const RULES: &[Rule] = &[
    rule!("missing-reduction", Race, Unit(missing_reduction::check)),
    rule!("missing-private", Race, Unit(missing_private::check)),
    rule!(
        "loop-carried-dependence",
        Race,
        FileAndUnit(loop_carried_dependence::check_file, loop_carried_dependence::check)
    ),
    rule!("uninitialized-private", Race, Unit(uninitialized_private::check)),
    rule!("lost-scalar-write", Race, Unit(lost_scalar_write::check)),
    rule!("gang-redundant-write", Race, Unit(gang_redundant_write::check)),
    rule!("missing-barrier", Race, Unit(missing_barrier::check)),
    rule!("shared-device-scratch", Race, Program(shared_device_scratch::check)),
];
