//! Fortran's intrinsic procedures, by what they do with their arguments.

use crate::ir::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// Asks about its first argument without reading its values.
    Inquiry,
    Elemental,
    /// Folds an array to a scalar, or to one rank less with `dim`.
    Reduction,
    /// Any other function.
    Transformational,
    Subroutine,
}

pub fn intrinsic(name: Name) -> Option<Intrinsic> {
    Some(match name.as_str() {
        "size" | "lbound" | "ubound" | "shape" | "rank" | "allocated" | "associated" | "present" | "len" | "kind"
        | "huge" | "tiny" | "epsilon" | "precision" | "range" | "radix" | "digits" | "maxexponent" | "minexponent"
        | "bit_size" | "storage_size" | "sizeof" | "c_sizeof" | "is_contiguous" | "same_type_as"
        | "extends_type_of" | "new_line" | "loc" | "c_loc" | "c_funloc" | "c_devloc" | "null" => Intrinsic::Inquiry,
        "abs" | "achar" | "acos" | "acosd" | "acosh" | "adjustl" | "adjustr" | "aimag" | "aint" | "alog" | "alog10"
        | "amax0" | "amax1" | "amin0" | "amin1" | "amod" | "and" | "anint" | "asin" | "asind" | "asinh" | "atan"
        | "atan2" | "atan2d" | "atand" | "atanh" | "bessel_j0" | "bessel_j1" | "bessel_jn" | "bessel_y0"
        | "bessel_y1" | "bessel_yn" | "bge" | "bgt" | "ble" | "blt" | "btest" | "cabs" | "ccos" | "cdabs" | "cdexp"
        | "cdsqrt" | "ceiling" | "cexp" | "char" | "clog" | "cmplx" | "conjg" | "cos" | "cosd" | "cosh" | "csin"
        | "csqrt" | "dabs" | "dacos" | "dasin" | "datan" | "datan2" | "dble" | "dcmplx" | "dconjg" | "dcos"
        | "dcosh" | "ddim" | "derf" | "derfc" | "dexp" | "dfloat" | "dgamma" | "dim" | "dimag" | "dint" | "dlog"
        | "dlog10" | "dmax1" | "dmin1" | "dmod" | "dnint" | "dprod" | "dreal" | "dshiftl" | "dshiftr" | "dsign"
        | "dsin" | "dsinh" | "dsqrt" | "dtan" | "dtanh" | "erf" | "erfc" | "erfc_scaled" | "exp" | "exponent"
        | "float" | "floor" | "fraction" | "gamma" | "hypot" | "iabs" | "iachar" | "iand" | "ibclr" | "ibits"
        | "ibset" | "ichar" | "idim" | "idint" | "idnint" | "ieee_is_finite" | "ieee_is_nan" | "ieor" | "ifix"
        | "imag" | "index" | "int" | "ior" | "is_iostat_end" | "is_iostat_eor" | "ishft" | "ishftc" | "isign"
        | "isnan" | "ixor" | "leadz" | "len_trim" | "lge" | "lgt" | "lle" | "llt" | "log" | "log10" | "log_gamma"
        | "logical" | "lshift" | "maskl" | "maskr" | "max" | "max0" | "max1" | "merge" | "merge_bits" | "min"
        | "min0" | "min1" | "mod" | "modulo" | "nearest" | "nint" | "not" | "or" | "popcnt" | "poppar" | "real"
        | "rrspacing" | "rshift" | "scale" | "scan" | "set_exponent" | "shifta" | "shiftl" | "shiftr" | "sign"
        | "sin" | "sind" | "sinh" | "sngl" | "spacing" | "sqrt" | "tan" | "tand" | "tanh" | "trailz" | "verify"
        | "xor" => Intrinsic::Elemental,
        "all" | "any" | "count" | "dot_product" | "iall" | "iany" | "iparity" | "maxval" | "minval" | "norm2"
        | "parity" | "product" | "sum" => Intrinsic::Reduction,
        "command_argument_count"
        | "cshift"
        | "eoshift"
        | "findloc"
        | "iargc"
        | "matmul"
        | "maxloc"
        | "minloc"
        | "num_images"
        | "pack"
        | "repeat"
        | "reshape"
        | "selected_char_kind"
        | "selected_int_kind"
        | "selected_real_kind"
        | "spread"
        | "this_image"
        | "transfer"
        | "transpose"
        | "trim"
        | "unpack" => Intrinsic::Transformational,
        "abort"
        | "c_f_pointer"
        | "c_f_procpointer"
        | "cpu_time"
        | "date_and_time"
        | "execute_command_line"
        | "exit"
        | "flush"
        | "get_command"
        | "get_command_argument"
        | "get_environment_variable"
        | "getarg"
        | "getenv"
        | "move_alloc"
        | "mvbits"
        | "random_init"
        | "random_number"
        | "random_seed"
        | "sleep"
        | "system"
        | "system_clock" => Intrinsic::Subroutine,
        _ => return None,
    })
}
