//! Options whose values a library parses.

use std::str::FromStr;

use zsim_diag::Report;

/// A `value_parser` for clap, which words the start of the message itself.
pub fn parsed<T: FromStr<Err = Report>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|report: Report| report.summary().to_owned())
}
