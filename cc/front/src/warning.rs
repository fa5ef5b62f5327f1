//! Every warning of the front end, with its flag and what turns it on.

use zsim_diag::{Enabled, Warning};

macro_rules! warnings {
    ($($enabled:ident { $($name:ident $flag:literal,)* })*) => {
        $($(pub const $name: Warning = Warning::new($flag, Enabled::$enabled);)*)*
    };
}

warnings! {
    ByDefault {
        ARRAY_BOUNDS "array-bounds",
        ATTRIBUTES "attributes",
        BUILTIN_MISMATCH "builtin-declaration-mismatch",
        DEPRECATED "deprecated-declarations",
        DISCARDED_QUALIFIERS "discarded-qualifiers",
        DISTINCT_POINTERS "compare-distinct-pointer-types",
        DIVISION_BY_ZERO "div-by-zero",
        EXCESS_INITIALIZERS "excess-initializers",
        FOLDING "gnu-folding-constant",
        FORMAT "format",
        FORMAT_EXTRA_ARGUMENTS "format-extra-args",
        IMPLICIT_FUNCTION "implicit-function-declaration",
        IMPLICIT_INT "implicit-int",
        INCOMPATIBLE_POINTERS "incompatible-pointer-types",
        INT_CONVERSION "int-conversion",
        MISSING_DECLARATIONS "missing-declarations",
        MULTICHAR "multichar",
        OVERFLOW "overflow",
        POINTER_TO_INT "pointer-to-int-cast",
        PRAGMAS "pragmas",
        RETURN_LOCAL_ADDRESS "return-local-addr",
        RETURN_TYPE "return-type",
        SHIFT_COUNT "shift-count-overflow",
        SIZEOF_ARRAY_ARGUMENT "sizeof-array-argument",
        TENTATIVE_ARRAY "tentative-definition-array",
        UNDEFINED_INTERNAL "undefined-internal",
        UNKNOWN_ESCAPE "unknown-escape-sequence",
        UNUSED_RESULT "unused-result",
        USER_DEFINED "attribute-warning",
        VISIBILITY "visibility",
    }
    ByAll {
        ADDRESS "address",
        MAYBE_UNINITIALIZED "maybe-uninitialized",
        PARENTHESES "parentheses",
        POINTER_SIGN "pointer-sign",
        SWITCH "switch",
        UNINITIALIZED "uninitialized",
        UNKNOWN_PRAGMAS "unknown-pragmas",
        UNUSED_BUT_SET "unused-but-set-variable",
        UNUSED_FUNCTION "unused-function",
        UNUSED_LABEL "unused-label",
        UNUSED_VALUE "unused-value",
        UNUSED_VARIABLE "unused-variable",
    }
    ByExtra {
        EMPTY_BODY "empty-body",
        SIGN_COMPARE "sign-compare",
        UNUSED_PARAMETER "unused-parameter",
    }
    ByName {
        MISSING_PROTOTYPES "missing-prototypes",
        SHADOW "shadow",
        STRICT_PROTOTYPES "strict-prototypes",
        VLA "vla",
    }
}
