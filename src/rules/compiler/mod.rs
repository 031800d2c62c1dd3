//! Valid code that a compiler gets wrong.

mod allocated_behind_pointer;
mod collapse_intrinsic_bound;
mod declare_name_clash;
mod derived_function_result;
mod device_matmul;
mod device_resident;
mod enter_data_on_declared;
mod forwarded_optional;
mod hazards;
pub(super) mod hoist;
mod large_array;
mod loop_routine_element;
mod mapped_as_base_class;
mod open_length_character;
mod oversized_element;
mod packed_section;
mod private_array_store;
mod renamed_module_scalar;
mod runtime_private_with_call;
mod subscript_intrinsic_bound;
mod tiled_pointer;
mod worker_vector_reduction;

use super::Rule;

pub const RULES: &[Rule] = &[
    rule!("collapse-intrinsic-bound", Compiler, Unit(collapse_intrinsic_bound::check)),
    rule!("worker-vector-reduction", Compiler, Program(worker_vector_reduction::check)),
    rule!("oversized-element", Compiler, Program(oversized_element::check)),
    rule!("large-array", Compiler, Program(large_array::check)),
    rule!("subscript-intrinsic-bound", Compiler, Program(subscript_intrinsic_bound::check)),
    rule!("runtime-private-with-call", Compiler, Program(runtime_private_with_call::check)),
    rule!("device-resident", Compiler, Program(device_resident::check)),
    rule!("forwarded-optional", Compiler, Program(forwarded_optional::check)),
    rule!("loop-routine-element", Compiler, Program(loop_routine_element::check)),
    rule!("private-array-store", Compiler, Program(private_array_store::check)),
    rule!("device-matmul", Compiler, Program(device_matmul::check)),
    rule!("declare-name-clash", Compiler, Program(declare_name_clash::check)),
    rule!("renamed-module-scalar", Compiler, Program(renamed_module_scalar::check)),
    rule!("enter-data-on-declared", Compiler, Program(enter_data_on_declared::check)),
    rule!("packed-section", Compiler, Program(packed_section::check)),
    rule!("open-length-character", Compiler, Program(open_length_character::check)),
    rule!("mapped-as-base-class", Compiler, Program(mapped_as_base_class::check)),
    rule!("allocated-behind-pointer", Compiler, Program(allocated_behind_pointer::check)),
    rule!("derived-function-result", Compiler, Program(derived_function_result::check)),
    rule!("tiled-pointer", Compiler, Program(tiled_pointer::check)),
];
