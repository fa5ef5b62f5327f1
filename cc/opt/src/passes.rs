//! The name of each pass, as `--print-after` and `--disable-pass` take it.

use crate::manager::Pass;
use crate::{late, loops, memory, scalar};

macro_rules! passes {
    (module: $($module_pass:ident $module_name:literal,)* ; function: $($pass:ident $name:literal $run:path,)*) => {
        $(pub const $module_pass: &str = $module_name;)*
        $(pub const $pass: Pass = Pass { name: $name, run: $run };)*

        /// The name of every pass.
        pub const PASSES: &[&str] = &[$($module_name,)* $($name,)*];

        /// The passes that need only one function.
        pub const FUNCTION_PASSES: &[Pass] = &[$($pass,)*];
    };
}

passes! {
    module:
    UNUSED "unused",
    GLOBALS "globals",
    INLINE "inline",
    ARGUMENTS "arguments",
    TABLES "tables",
    ;
    function:
    SLOTS "slots" memory::slots::run,
    SHARE_SLOTS "share-slots" memory::share_slots::run,
    SIMPLIFY "simplify" scalar::simplify::run,
    CONTROL_FLOW "control-flow" scalar::control_flow::run,
    LIBRARY "library" scalar::library::run,
    LOWER_CONSTANT_P "lower-constant-p" scalar::library::lower_constant_p,
    CONSTANTS "constants" scalar::constants::run,
    RANGES "ranges" scalar::ranges::run,
    FLOAT_CONDITIONS "float-conditions" scalar::float_conditions::run,
    THREAD "thread" scalar::thread::run,
    LOADS "loads" memory::loads::run,
    CONGRUENT_PHIS "congruent-phis" scalar::congruent_phis::run,
    STORES "stores" memory::stores::run,
    TAIL_RECURSION "tail-recursion" scalar::tail_recursion::run,
    MERGE_EXITS "merge-exits" loops::merge_exits::run,
    ROTATE "rotate" loops::rotate::run,
    NARROW_COUNTERS "narrow-counters" loops::narrow_counters::run,
    HOIST "hoist" loops::hoist::run,
    PROMOTE "promote" loops::promote::run,
    UNSWITCH "unswitch" loops::unswitch::run,
    CLOSED_FORM "closed-form" loops::closed_form::run,
    UNROLL_WHOLLY "unroll-wholly" loops::unroll::wholly,
    INLINE_SQRT "inline-sqrt" scalar::inline_sqrt::run,
    DEMANDED_BITS "demanded-bits" scalar::demanded_bits::run,
    HOIST_COMMON_CODE "hoist-common-code" scalar::hoist_common_code::run,
    SINK_COMMON_CODE "sink-common-code" scalar::sink_common_code::run,
    SELECTS "selects" scalar::selects::run,
    CIRCULAR "circular" loops::circular::run,
    UNROLL "unroll" loops::unroll::partly,
    SWITCHES "switches" scalar::switches::run,
    WIDEN "widen" late::widen::run,
    POINTER_INDUCTION "pointer-induction" late::pointer_induction::run,
    STRENGTH "strength" late::strength::run,
    COUNT_DOWN "count-down" late::count_down::run,
    DIVISION "division" late::division::run,
    SINK "sink" late::sink::run,
    STRAIGHT_LINE_STRENGTH "straight-line-strength" late::straight_line_strength::run,
}
