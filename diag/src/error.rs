//! The one style of error that all the libraries share: a function that can fail returns a [`Report`].

use crate::{Report, Severity};

pub type Result<T, E = Report> = std::result::Result<T, E>;

/// Returns an error that has no place. It takes the arguments of `format!`.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::Report::error(format!($($message)+)).into())
    };
}

/// Returns an error that has no place, unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            $crate::bail!($($message)+);
        }
    };
}

/// Says what was being done when something failed, as in "cannot read 'a.c': no such file".
pub trait Context<T>: Sized {
    fn with_context<S: Into<String>>(self, context: impl FnOnce() -> S) -> Result<T>;

    fn context(self, context: impl Into<String>) -> Result<T> {
        self.with_context(|| context)
    }
}

/// For `None`, the context is the whole message.
impl<T> Context<T> for Option<T> {
    fn with_context<S: Into<String>>(self, context: impl FnOnce() -> S) -> Result<T> {
        self.ok_or_else(|| Report::error(context()))
    }
}

impl<T, E: std::error::Error + 'static> Context<T> for Result<T, E> {
    fn with_context<S: Into<String>>(self, context: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|error| Report::from_error(&error).within(&context().into()))
    }
}

impl Report {
    /// Another library's error as a report. One that is a report already keeps its places and notes.
    pub fn from_error(error: &(dyn std::error::Error + 'static)) -> Report {
        match error.downcast_ref::<Report>() {
            Some(report) => report.clone(),
            None => Report::error(error.to_string()),
        }
    }

    /// Puts `context` before the text of each error.
    pub fn within(mut self, context: &str) -> Report {
        for message in &mut self.messages {
            if message.severity == Severity::Error {
                message.text = format!("{context}: {}", message.text);
            }
        }
        self
    }

    /// The text of the first error, without its place, source line or notes.
    pub fn summary(&self) -> &str {
        let first = self.messages.iter().find(|message| message.severity == Severity::Error);
        first.map_or("", |message| &message.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn half(text: &str) -> Result<u32> {
        let number: u32 = text.parse().with_context(|| format!("'{text}' is no number"))?;
        ensure!(number.is_multiple_of(2), "{number} is odd");
        Ok(number / 2)
    }

    #[test]
    fn contexts_nest_from_the_outside_in() {
        assert_eq!(half("6"), Ok(3));
        assert_eq!(half("7").context("line 1").unwrap_err().to_string(), "line 1: 7 is odd");
        assert_eq!(half("x").unwrap_err().summary(), "'x' is no number: invalid digit found in string");
        assert_eq!(None::<u32>.context("nothing").unwrap_err().summary(), "nothing");
    }
}
