//! What device code cannot do, or does badly.

mod absent_optional;
mod allocation;
mod chain;
mod io;
mod missing_declare;
mod missing_routine;
mod polymorphism;
mod routine_level_mismatch;
mod scalar_pointer;
mod stop;
mod temporaries;

use super::Rule;

pub const RULES: &[Rule] = &[
    rule!("missing-routine", Device, Program(missing_routine::check)),
    rule!("routine-level-mismatch", Device, Program(routine_level_mismatch::check)),
    rule!("missing-declare", Device, Program(missing_declare::check)),
    rule!("device-stop", Device, Program(stop::check)),
    rule!("device-io", Device, Program(io::check)),
    rule!("device-allocation", Device, Program(allocation::check)),
    rule!("device-polymorphism", Device, Program(polymorphism::check)),
    rule!("absent-optional", Device, Program(absent_optional::check)),
    rule!("scalar-pointer", Device, Program(scalar_pointer::check)),
];
