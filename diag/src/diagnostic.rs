//! A problem, as data.

use crate::{Position, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// A kind of warning. Each crate declares its own, as constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Warning {
    /// What follows `-W`.
    pub flag: &'static str,
    pub enabled: Enabled,
    /// The flags that stand for it among others, such as `unused` and `all`, from the narrowest.
    pub groups: &'static [&'static str],
    /// Whether a group turns it on only together with `-Wextra`.
    pub needs_extra: bool,
    /// Whether the language's standard demands a message, so that `-pedantic-errors` makes it an error.
    pub is_required: bool,
}

impl Warning {
    pub const fn new(flag: &'static str, enabled: Enabled) -> Warning {
        Warning { flag, enabled, groups: &[], needs_extra: false, is_required: false }
    }

    pub const fn within(self, groups: &'static [&'static str]) -> Warning {
        Warning { groups, ..self }
    }

    pub const fn with_extra(self) -> Warning {
        Warning { needs_extra: true, ..self }
    }

    pub const fn required(self) -> Warning {
        Warning { is_required: true, ..self }
    }

    /// Whether `-W` + `name` is about it.
    pub fn answers_to(self, name: &str) -> bool {
        self.flag == name || self.groups.contains(&name)
    }
}

/// Whether a warning is on when no flag is about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enabled {
    ByDefault,
    ByName,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub warning: Option<Box<Warning>>,
    pub message: String,
    pub span: Span,
    /// Stands in for the span where only a file and line are known.
    pub position: Option<Box<Position>>,
    /// A note whose span is `Span::NONE` is a hint without a place.
    pub notes: Vec<(Span, String)>,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        let message = message.into();
        Diagnostic { severity: Severity::Error, warning: None, message, span, position: None, notes: Vec::new() }
    }

    pub fn warning(warning: Warning, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, warning: Some(Box::new(warning)), ..Diagnostic::error(span, message) }
    }

    /// Places a diagnostic that has no span. A `column` of 0 is unknown.
    pub fn at(mut self, path: &str, line: u32, column: u32) -> Diagnostic {
        self.position = Some(Box::new(Position { path: path.to_owned(), line, column }));
        self
    }

    pub fn note(mut self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.notes.push((span, message.into()));
        self
    }

    /// A note without a place.
    pub fn help(self, message: impl Into<String>) -> Diagnostic {
        self.note(Span::NONE, message)
    }

    /// Adds "did you mean ...?" if one of the candidates is close to `wrong`.
    pub fn suggest<S: AsRef<str>>(mut self, wrong: &str, candidates: impl IntoIterator<Item = S>) -> Diagnostic {
        if let Some(right) = crate::suggest(wrong, candidates) {
            self.message += &format!("; did you mean '{}'?", right.as_ref());
        }
        self
    }
}
