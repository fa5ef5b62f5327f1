//! Every warning of the preprocessor, with its flag and what turns it on.

use zsim_diag::Enabled::{ByDefault, ByName};
use zsim_diag::Warning;

pub const COMMENT: Warning = Warning::new("comment", ByName).within(&["comments", "all"]);
pub const DATE_TIME: Warning = Warning::new("date-time", ByName);
pub const EXTRA_TOKENS: Warning = Warning::new("endif-labels", ByDefault).required();
/// What the source itself asks to be said.
pub const MESSAGE: Warning = Warning::new("cpp", ByDefault);
pub const MISSING_FOLDER: Warning = Warning::new("missing-include-dirs", ByName);
pub const PEDANTIC: Warning = Warning::new("pedantic", ByName).required();
pub const PRAGMAS: Warning = Warning::new("pragmas", ByDefault);
pub const REDEFINED: Warning =
    Warning::new("macro-redefined", ByDefault).within(&["builtin-macro-redefined"]).required();
pub const UNDEFINED: Warning = Warning::new("undef", ByName);
pub const VARIADIC_MACROS: Warning = Warning::new("variadic-macros", ByName).within(&["pedantic"]).required();

pub const ALL: &[Warning] = &[
    COMMENT,
    DATE_TIME,
    EXTRA_TOKENS,
    MESSAGE,
    MISSING_FOLDER,
    PEDANTIC,
    PRAGMAS,
    REDEFINED,
    UNDEFINED,
    VARIADIC_MACROS,
];
