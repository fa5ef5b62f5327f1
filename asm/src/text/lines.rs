//! Splitting a file into lines without comments, and following the preprocessor's line marks.

use std::ops::Range;
use std::rc::Rc;

use zsim_diag::{Diagnostic, MAX_SOURCE_BYTES, SourceMap, Span};

use super::cursor::Cursor;
use crate::assemble::{Result, error};
use crate::symbol::is_name_byte;

/// A line that is not blank.
#[derive(Clone)]
pub(super) struct Line {
    buffer: Rc<[u8]>,
    range: Range<usize>,
    pub span: Span,
}

impl Line {
    pub fn text(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(self.text(), self.span)
    }

    /// The line after a macro's arguments have been put in.
    pub fn rewritten(&self, text: Vec<u8>) -> Line {
        Line { range: 0..text.len(), buffer: text.into(), span: self.span }
    }
}

pub(super) struct Split {
    pub lines: Vec<Line>,
    /// What follows each `;` that has a label or a statement before it.
    pub comments: Vec<Line>,
}

pub(super) fn split(sources: &mut SourceMap, path: &str, text: &[u8], included_at: Span) -> Result<Split> {
    if sources.source_bytes() + text.len() > MAX_SOURCE_BYTES {
        return Err(error(format!("'{path}' takes the text past the limit of {MAX_SOURCE_BYTES} bytes")));
    }
    let file = sources.add_included(path, text.into(), included_at, false);
    let whole = sources.span(file, 0..text.len());
    if text.contains(&0) {
        let message = "this is not assembly text: it has zero bytes, as UTF-16 and binary files do";
        return Err(Diagnostic::error(whole.slice(0..0), message));
    }
    let mut comments = Vec::new();
    let buffer: Rc<[u8]> = blank_comments(text, whole, &mut comments)?.into();
    let (mut lines, mut start) = (Vec::new(), 0);
    for raw in buffer.split(|byte| matches!(byte, b'\n' | b'\r')) {
        let first = start + raw.len() - raw.trim_ascii_start().len();
        let range = first..first + raw.trim_ascii().len();
        start += raw.len() + 1;
        if range.is_empty() {
            continue;
        }
        let line = Line { buffer: buffer.clone(), span: whole.slice(range.clone()), range };
        let mut cursor = line.cursor();
        if !cursor.eat("#") {
            lines.push(line);
        } else if let (Ok(number), Ok(path)) = (cursor.word().parse(), cursor.string()) {
            sources.renumber(line.span, number, Some(&String::from_utf8_lossy(&path)));
        }
    }
    let comment = |range: Range<usize>| Line {
        buffer: text[range.clone()].into(),
        range: 0..range.len(),
        span: whole.slice(range),
    };
    Ok(Split { lines, comments: comments.into_iter().map(comment).collect() })
}

/// The text with spaces in place of comments and any byte order mark. A line that starts with `#` stays.
fn blank_comments(text: &[u8], whole: Span, after_statements: &mut Vec<Range<usize>>) -> Result<Vec<u8>> {
    let mut blanked = text.to_vec();
    let mut at = if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    blanked[..at].fill(b' ');
    let line_length = |rest: &[u8]| rest.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(rest.len());
    let mut starts_line = true;
    while at < text.len() {
        let rest = &text[at..];
        let length = match rest {
            [b'#', ..] if starts_line => line_length(rest),
            [b';', ..] | [b'/', b'/', ..] => {
                let length = line_length(rest);
                if rest[0] == b';' && !starts_line {
                    after_statements.push(at + 1..at + rest[..length].trim_ascii_end().len());
                }
                blanked[at..at + length].fill(b' ');
                length
            }
            [b'/', b'*', inside @ ..] => {
                let end = inside.windows(2).position(|pair| pair == b"*/");
                let length =
                    end.ok_or_else(|| Diagnostic::error(whole.slice(at..at + 2), "this comment never ends"))? + 4;
                blanked[at..at + length].fill(b' ');
                length
            }
            // A no-break space, as in text from a web page.
            [0xc2, 0xa0, ..] => {
                blanked[at..at + 2].fill(b' ');
                2
            }
            _ => quoted_length(rest).unwrap_or(1),
        };
        starts_line = matches!(rest[0], b'\n' | b'\r') || (starts_line && blanked[at].is_ascii_whitespace());
        at += length;
    }
    Ok(blanked)
}

/// Text as GNU as compares it and passes it to macros: outside quotes, one space stays between two words, and no other.
pub(super) fn squeezed(text: &[u8]) -> Vec<u8> {
    let is_wordlike = |byte: &u8| is_name_byte(*byte) || matches!(byte, b'"' | b'\'' | b'\\');
    let (mut kept, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some(first) = rest.first() {
        if first.is_ascii_whitespace() {
            rest = rest.trim_ascii_start();
            if kept.last().is_some_and(is_wordlike) && rest.first().is_some_and(is_wordlike) {
                kept.push(b' ');
            }
        } else {
            let (token, after) = rest.split_at(quoted_length(rest).unwrap_or(1));
            kept.extend_from_slice(token);
            rest = after;
        }
    }
    kept
}

/// The length of the string or character constant that some text starts with. Neither passes a line's end.
pub(super) fn quoted_length(text: &[u8]) -> Option<usize> {
    let quote = *text.first().filter(|byte| matches!(byte, b'"' | b'\''))?;
    let byte_on_line = |at: usize| text.get(at).copied().filter(|byte| !matches!(byte, b'\n' | b'\r'));

    // A character constant holds one character, which may be a quote. A string holds all up to its closing quote.
    let mut length = 1;
    while let Some(byte) = byte_on_line(length) {
        let is_inside = if quote == b'\'' { length == 1 } else { byte != quote };
        if !is_inside {
            break;
        }
        let is_escape = byte == b'\\' && byte_on_line(length + 1).is_some();
        length += if is_escape { 2 } else { 1 };
    }
    if byte_on_line(length) == Some(quote) {
        length += 1;
    }
    Some(length)
}
