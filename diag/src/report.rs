//! Diagnostics with their places looked up, and how they print.

use std::fmt::{self, Write};
use std::io::IsTerminal;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet, renderer};

use crate::{Diagnostic, Severity, SourceMap, Span};

/// How many bytes of a long line are kept on each side of the place.
const CONTEXT_BYTES: usize = 120;
/// A longer chain of includes or macros loses its middle.
const LONGEST_TRACE: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub path: String,
    pub line: u32,
    /// 0 if unknown.
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub severity: Severity,
    pub text: String,
    /// The warning's name, without `-W`.
    pub flag: Option<&'static str>,
    pub position: Option<Position>,
    pub notes: Vec<Message>,
    /// The source line, and the part of it to mark.
    excerpt: Option<(String, Range<usize>)>,
    /// Outermost first.
    includes: Vec<Position>,
}

/// Messages in order. As an error, it prints them all without colour.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub messages: Vec<Message>,
}

/// Whether standard error is a terminal whose user wants colour.
pub fn use_color() -> bool {
    let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    !refused && std::env::var_os("TERM").is_none_or(|term| term != "dumb") && std::io::stderr().is_terminal()
}

fn position(sources: &SourceMap, span: Span) -> Option<Position> {
    sources.place(span).map(|place| Position { path: place.path.to_owned(), line: place.line, column: place.column })
}

fn excerpt(sources: &SourceMap, span: Span) -> Option<(String, Range<usize>)> {
    let (line, marked) = sources.line(span)?;
    let end = marked.end.min(marked.start + CONTEXT_BYTES);
    let before = String::from_utf8_lossy(&line[marked.start.saturating_sub(CONTEXT_BYTES)..marked.start]);
    let inside = String::from_utf8_lossy(&line[marked.start..end]);
    let after = String::from_utf8_lossy(&line[end..line.len().min(end + CONTEXT_BYTES)]);
    Some((format!("{before}{inside}{after}"), before.len()..before.len() + inside.len()))
}

/// Outermost first, and without its middle if it is long.
fn trace<T>(mut innermost_first: Vec<T>) -> Vec<T> {
    if innermost_first.len() > LONGEST_TRACE {
        innermost_first.drain(LONGEST_TRACE / 2..innermost_first.len() - LONGEST_TRACE / 2);
    }
    innermost_first.reverse();
    innermost_first
}

impl Message {
    fn new(sources: &SourceMap, severity: Severity, span: Span, text: String) -> Message {
        let (position, excerpt) = (position(sources, span), excerpt(sources, span));
        Message { severity, text, flag: None, position, notes: Vec::new(), excerpt, includes: Vec::new() }
    }

    fn resolve(sources: &SourceMap, diagnostic: Diagnostic) -> Message {
        let span = diagnostic.span;
        let mut message = Message::new(sources, diagnostic.severity, span, diagnostic.message);
        message.flag = diagnostic.warning.as_ref().map(|warning| warning.flag);
        message.position = diagnostic.position.map(|position| *position).or(message.position);
        let includes = std::iter::successors(sources.included_at(span), |&at| sources.included_at(at));
        message.includes = trace(includes.collect()).into_iter().filter_map(|at| position(sources, at)).collect();
        let expansions = std::iter::successors(sources.expansion(span), |&(_, call)| sources.expansion(call));
        let expansions = trace(expansions.collect()).into_iter().map(|(spelled, call)| {
            (spelled, format!("expanded from macro '{}'", String::from_utf8_lossy(sources.spelling(call))))
        });
        let notes = expansions.chain(diagnostic.notes);
        message.notes = notes.map(|(span, text)| Message::new(sources, Severity::Note, span, text)).collect();
        message
    }

    fn write(&self, out: &mut String, color: bool) -> fmt::Result {
        for include in &self.includes {
            writeln!(out, "In file included from {}:{}:", include.path, include.line)?;
        }
        let (name, level, style) = match self.severity {
            Severity::Error => ("error", Level::ERROR, renderer::DEFAULT_ERROR_STYLE),
            Severity::Warning => ("warning", Level::WARNING, renderer::DEFAULT_WARNING_STYLE),
            Severity::Note => ("note", Level::NOTE, renderer::DEFAULT_NOTE_STYLE),
        };
        let styles = [style, renderer::DEFAULT_EMPHASIS_STYLE];
        let [style, bold] = if color { styles } else { [renderer::DEFAULT_NONE_STYLE; 2] };
        let place = self.position.as_ref().map_or("zsim".to_owned(), Position::to_string);
        write!(out, "{bold}{place}:{bold:#} {style}{name}:{style:#} ")?;
        // Messages quote the user's text, which must not drive the terminal.
        out.extend(self.text.chars().map(|c| if c.is_control() && !matches!(c, '\n' | '\t') { '\u{FFFD}' } else { c }));
        match (self.flag, self.severity) {
            (Some(flag), Severity::Error) => writeln!(out, " [-Werror={flag}]")?,
            (Some(flag), _) => writeln!(out, " [-W{flag}]")?,
            (None, _) => writeln!(out)?,
        }
        if let (Some((line, marked)), Some(position)) = (&self.excerpt, &self.position) {
            let snippet = Snippet::source(line.as_str())
                .line_start(position.line as usize)
                .annotation(AnnotationKind::Primary.span(marked.clone()));
            let renderer = if color { Renderer::styled() } else { Renderer::plain() };
            let drawn = renderer.render(&[Group::with_level(level).element(snippet)]);
            // The first row is an empty gutter.
            drawn.lines().skip(1).try_for_each(|row| writeln!(out, " {row}"))?;
        }
        self.notes.iter().try_for_each(|note| note.write(out, color))
    }
}

impl Report {
    /// One diagnostic, with no flags or limits applied.
    pub fn new(sources: &SourceMap, diagnostic: Diagnostic) -> Report {
        Report { messages: vec![Message::resolve(sources, diagnostic)] }
    }

    /// An error that has no place.
    pub fn error(text: impl Into<String>) -> Report {
        Diagnostic::error(Span::NONE, text).into()
    }

    pub fn push(&mut self, sources: &SourceMap, diagnostic: Diagnostic) {
        self.messages.push(Message::resolve(sources, diagnostic));
    }

    pub fn append(&mut self, other: Report) {
        self.messages.extend(other.messages);
    }

    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub fn has_errors(&self) -> bool {
        self.messages.iter().any(|message| message.severity == Severity::Error)
    }

    /// Each message as `file:line:column: error: text`, with its source line and notes, ending in a newline.
    pub fn render(&self, color: bool) -> String {
        let mut out = String::new();
        self.messages.iter().try_for_each(|message| message.write(&mut out, color)).expect("a string takes any text");
        out
    }
}

/// For a diagnostic that has no span.
impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Report {
        Report::new(&SourceMap::new(), diagnostic)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        [self.line, self.column].iter().take_while(|&&number| number != 0).try_for_each(|number| write!(f, ":{number}"))
    }
}

/// An error that has no place is just its text, as any other library's is, so that it can go inside another message.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.render(false);
        f.write_str(text.strip_prefix("zsim: error: ").unwrap_or(&text).trim_end())
    }
}

impl std::error::Error for Report {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_names_its_place_and_marks_the_line() {
        let mut sources = SourceMap::new();
        let file = sources.add("a.c", &b"\xEF\xBB\xBFint a;\r\nint b = c; /* \xE9 */\r\n"[..]);
        let report = Report::new(&sources, Diagnostic::error(sources.span(file, 19..20), "no c").help("add it"));
        let expected = "a.c:2:9: error: no c\n 2 | int b = c; /* \u{FFFD} */\n   |         ^\nzsim: note: add it";
        assert_eq!(report.to_string(), expected);
    }
}
