//! Every warning of the front end, with its flag and what turns it on.

use zsim_diag::Enabled::{ByDefault, ByName};
use zsim_diag::Warning;
pub use zsim_preprocess::warning::{PEDANTIC, PRAGMAS};

macro_rules! warnings {
    ($($kind:ident $groups:tt { $($name:ident $flag:literal $(. $property:ident)?,)* })*) => {
        $($(pub const $name: Warning = Warning::new($flag, $kind).within(&$groups)$(.$property())?;)*)*

        pub const ALL: &[Warning] = &[$($($name,)*)*];
    };
}

// Each block says whether its warnings are on by default, and which other flags stand for them.
warnings! {
    ByDefault [] {
        ARRAY_BOUNDS "array-bounds",
        ATTRIBUTES "attributes",
        BUILTIN_MISMATCH "builtin-declaration-mismatch",
        DEPRECATED "deprecated-declarations",
        DESIGNATED_INIT "designated-init",
        DISCARDED_QUALIFIERS "discarded-qualifiers".required,
        DISTINCT_POINTERS "compare-distinct-pointer-types".required,
        DIVISION_BY_ZERO "div-by-zero",
        EMPTY_DECLARATION "empty-declaration".required,
        EXCESS_INITIALIZERS "excess-initializers".required,
        FOLDING "gnu-folding-constant".required,
        INCOMPATIBLE_POINTERS "incompatible-pointer-types".required,
        INT_CONVERSION "int-conversion".required,
        INT_TO_POINTER "int-to-pointer-cast",
        MULTICHAR "multichar",
        OVERFLOW "overflow",
        POINTER_TO_INT "pointer-to-int-cast",
        RETURN_LOCAL_ADDRESS "return-local-addr",
        RETURN_MISMATCH "return-type".required,
        RETURN_TYPE "return-type",
        SHIFT_COUNT "shift-count-overflow",
        SHIFT_COUNT_NEGATIVE "shift-count-negative",
        SHIFT_OVERFLOW "shift-overflow",
        SIZEOF_ARRAY_ARGUMENT "sizeof-array-argument",
        SWITCH_BOOL "switch-bool",
        SWITCH_OUTSIDE_RANGE "switch-outside-range",
        TENTATIVE_ARRAY "tentative-definition-array",
        UNDEFINED_INTERNAL "undefined-internal".required,
        UNKNOWN_ESCAPE "unknown-escape-sequence".required,
        UNUSED_RESULT "unused-result",
        USER_DEFINED "attribute-warning",
        VISIBILITY "visibility",
    }
    ByDefault ["implicit"] {
        IMPLICIT_FUNCTION "implicit-function-declaration".required,
        IMPLICIT_INT "implicit-int".required,
    }
    ByDefault ["format"] {
        FORMAT "format",
        FORMAT_EXTRA_ARGUMENTS "format-extra-args",
    }
    ByName ["format", "all"] {
        FORMAT_ZERO_LENGTH "format-zero-length",
        NON_NULL "nonnull",
        SENTINEL "sentinel",
    }
    ByName ["format=2"] {
        FORMAT_NONLITERAL "format-nonliteral",
        FORMAT_SECURITY "format-security",
    }
    ByName ["all"] {
        ADDRESS "address",
        BOOL_COMPARE "bool-compare",
        BOOL_OPERATION "bool-operation",
        CHAR_SUBSCRIPTS "char-subscripts",
        DUPLICATE_SPECIFIER "duplicate-decl-specifier",
        ENUM_COMPARE "enum-compare",
        INT_IN_BOOL_CONTEXT "int-in-bool-context",
        LOGICAL_NOT "logical-not-parentheses",
        MEMSET_TRANSPOSED "memset-transposed-args",
        MISLEADING_INDENTATION "misleading-indentation",
        MISSING_BRACES "missing-braces",
        PARENTHESES "parentheses",
        SEQUENCE_POINT "sequence-point",
        SIZEOF_POINTER_DIVISION "sizeof-pointer-div",
        SIZEOF_POINTER_ACCESS "sizeof-pointer-memaccess",
        STRICT_ALIASING "strict-aliasing",
        SWITCH "switch",
        TAUTOLOGICAL_COMPARE "tautological-compare",
        UNINITIALIZED "uninitialized",
        UNKNOWN_PRAGMAS "unknown-pragmas",
    }
    ByName ["uninitialized", "all"] { MAYBE_UNINITIALIZED "maybe-uninitialized", }
    ByName ["parentheses", "all"] { DANGLING_ELSE "dangling-else", }
    ByName ["all", "pedantic"] {
        MAIN "main".required,
        POINTER_SIGN "pointer-sign".required,
    }
    ByName ["unused", "all"] {
        UNUSED_BUT_SET "unused-but-set-variable",
        UNUSED_BUT_SET_PARAMETER "unused-but-set-parameter".with_extra,
        UNUSED_FUNCTION "unused-function",
        UNUSED_LABEL "unused-label",
        UNUSED_LOCAL_TYPEDEFS "unused-local-typedefs",
        UNUSED_PARAMETER "unused-parameter".with_extra,
        UNUSED_VALUE "unused-value",
        UNUSED_VARIABLE "unused-variable",
    }
    ByName ["unused-variable", "unused", "all"] { UNUSED_CONSTANT "unused-const-variable", }
    ByName ["extra"] {
        ABSOLUTE_VALUE "absolute-value",
        CAST_FUNCTION_TYPE "cast-function-type",
        EMPTY_BODY "empty-body",
        ENUM_CONVERSION "enum-conversion",
        IGNORED_QUALIFIERS "ignored-qualifiers",
        IMPLICIT_FALLTHROUGH "implicit-fallthrough",
        MISSING_FIELD_INITIALIZERS "missing-field-initializers",
        OLD_STYLE_DECLARATION "old-style-declaration",
        OVERRIDE_INIT "override-init",
        SHIFT_NEGATIVE_VALUE "shift-negative-value",
        SIGN_COMPARE "sign-compare",
        TYPE_LIMITS "type-limits",
    }
    ByName ["pedantic"] {
        OVERLENGTH_STRINGS "overlength-strings".required,
        POINTER_ARITHMETIC "pointer-arith".required,
    }
    ByName ["conversion"] {
        CONVERSION "conversion",
        FLOAT_CONVERSION "float-conversion",
        SIGN_CONVERSION "sign-conversion",
    }
    ByName ["cast-align=strict"] { CAST_ALIGN "cast-align", }
    ByName ["shadow=global"] { SHADOW "shadow", }
    ByName ["c++-compat"] { JUMP_MISSES_INIT "jump-misses-init", }
    ByName [] {
        AGGREGATE_RETURN "aggregate-return",
        ALLOCA "alloca",
        ARITH_CONVERSION "arith-conversion",
        BAD_FUNCTION_CAST "bad-function-cast",
        CAST_QUALIFIERS "cast-qual",
        CPLUSPLUS "c++-compat",
        DECLARATION_AFTER_STATEMENT "declaration-after-statement",
        DOUBLE_PROMOTION "double-promotion",
        DUPLICATED_BRANCHES "duplicated-branches",
        DUPLICATED_CONDITION "duplicated-cond",
        FALLTHROUGH_ANY_COMMENT "implicit-fallthrough=1",
        FALLTHROUGH_NO_COMMENT "implicit-fallthrough=5",
        FLOAT_EQUAL "float-equal",
        FORMAT_SIGNEDNESS "format-signedness",
        INIT_SELF "init-self",
        LOGICAL_OPERATOR "logical-op",
        LONG_LONG "long-long",
        MISSING_DECLARATIONS "missing-declarations",
        MISSING_PROTOTYPES "missing-prototypes",
        NESTED_EXTERNS "nested-externs",
        OLD_STYLE_DEFINITION "old-style-definition",
        PADDED "padded",
        REDUNDANT_DECLARATIONS "redundant-decls",
        SHADOW_LOCAL "shadow=local",
        SHIFT_INTO_SIGN "shift-overflow=2",
        STRICT_PROTOTYPES "strict-prototypes",
        SWITCH_DEFAULT "switch-default",
        SWITCH_ENUM "switch-enum",
        UNSUFFIXED_FLOATS "unsuffixed-float-constants",
        UNUSED_HEADER_CONSTANT "unused-const-variable=2",
        VLA "vla",
        WRITE_STRINGS "write-strings",
    }
}

/// The levels that ask for nothing but what the plain name does, or, at 0, turn it off.
const PLAIN_LEVELS: &[(&str, &[&str])] = &[
    ("array-bounds", &["0", "1"]),
    ("format", &["0", "1"]),
    ("implicit-fallthrough", &["0", "2", "3", "4"]),
    ("shift-overflow", &["0", "1"]),
    ("strict-aliasing", &["0", "1", "2", "3"]),
    ("unused-const-variable", &["0", "1"]),
];

/// Every warning of the preprocessor and the front end.
pub fn catalogue() -> impl Iterator<Item = Warning> {
    zsim_preprocess::warning::ALL.iter().chain(ALL).copied()
}

/// Whether `-W` + `name` turns on a check that is made, or is on the list of flags with no effect.
pub fn is_known(name: &str) -> bool {
    let is_plain_level = name.split_once('=').is_some_and(|(stem, level)| {
        PLAIN_LEVELS.iter().any(|&(known, levels)| known == stem && levels.contains(&level))
    });
    is_plain_level || catalogue().any(|warning| warning.answers_to(name)) || crate::has_no_effect(&format!("-W{name}"))
}
