//! The symbols whose names a front end shares with the optimiser or the library.

/// `printf` refers weakly to this function. A unit that passes a floating-point value as a variable argument refers
/// to it strongly, so only such programs carry float printing.
pub const FLOAT_PRINTER: &str = "__z_format_float";

/// The same for `%m`, to which a unit refers if its data has such a format.
pub const ERROR_PRINTER: &str = "__z_last_error";

/// A function that gives 0, but whose calls the optimiser replaces by 1 where the argument is a constant.
pub const CONSTANT_QUERY: &str = "__builtin_constant_p";

/// The library's own `memcpy` and `memset`, under names that a program's definitions do not replace.
pub const LIBRARY_COPY: &str = "__z_memcpy";
pub const LIBRARY_FILL: &str = "__z_memset";

/// The routines that a `Copy` or a `Fill` may become a call to.
pub const BLOCK_ROUTINES: [&str; 3] = ["memcpy", "memmove", "memset"];
