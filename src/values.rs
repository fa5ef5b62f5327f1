//! The values of options: reading those that a library parses, and writing them back for a shell.

use std::str::FromStr;

use zsim_diag::Report;

/// A `value_parser` for clap, which words the start of the message itself.
pub fn parsed<T: FromStr<Err = Report>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|report: Report| report.summary().to_owned())
}

/// A word that a POSIX shell reads back as this text.
pub fn shell_word(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./=".contains(&byte));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
