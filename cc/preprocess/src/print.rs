//! Turns tokens back into text: the output of `-E`, and the assembler's input from a `.S` file.

use crate::builtin::quote;
use crate::{Names, Preprocessed, Token, TokenKind};

/// Up to this many empty lines are printed in place of a line marker.
const LONGEST_GAP: u32 = 8;

/// The tokens on one line, with one space wherever there was any.
pub(crate) fn join(tokens: &[Token], names: &Names) -> Vec<u8> {
    let mut text = Vec::new();
    for token in tokens {
        text.extend((token.has_space_before() && !text.is_empty()).then_some(b' '));
        text.extend_from_slice(token.spelling(names));
    }
    text
}

/// Whether the two might be read as other tokens if nothing stood between them.
fn would_merge(left: TokenKind, last: u8, next: u8) -> bool {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    match left {
        TokenKind::Identifier => is_word(next) || matches!(next, b'"' | b'\''),
        TokenKind::Number => {
            is_word(next) || matches!((last | 0x20, next), (_, b'.' | b'\'') | (b'e' | b'p', b'+' | b'-'))
        }
        TokenKind::String | TokenKind::Character | TokenKind::Other => false,
        _ => match (last, next) {
            (b'.', _) => next == b'.' || next.is_ascii_digit(),
            (_, b'=') => b"+-*/%&|^!=<>".contains(&last),
            (b'-', b'>') | (b'/', b'*') | (b'<', b':' | b'%') | (b'%', b'>' | b':') | (b':', b'>' | b'%') => true,
            _ => last == next && b"+-&|<>#/".contains(&last),
        },
    }
}

/// Keeps the output's lines in step with the source's.
struct Lines {
    text: Vec<u8>,
    markers: bool,
    /// The path's index and the line that the output is on.
    current: Option<(u32, u32)>,
}

impl Lines {
    fn end_line(&mut self) {
        if self.text.last().is_some_and(|&last| last != b'\n') {
            self.text.push(b'\n');
            self.current = self.current.map(|(path, line)| (path, line.saturating_add(1)));
        }
    }

    fn start_line(&mut self, place: zsim_diag::SourcePlace) {
        self.end_line();
        match self.current.replace((place.path_index, place.line)) {
            _ if !self.markers => {}
            Some((path, line)) if path == place.path_index && place.line.wrapping_sub(line) <= LONGEST_GAP => {
                self.text.extend((line..place.line).map(|_| b'\n'));
            }
            _ => self.text.extend(format!("# {} {}\n", place.line, quote(place.path)).bytes()),
        }
    }
}

impl Preprocessed {
    /// The text, with `# 12 "a.c"` lines if `markers`. A macro's whole result is on the line of its call.
    pub fn to_text(&self, markers: bool) -> Vec<u8> {
        let mut lines = Lines { text: Vec::with_capacity(self.tokens.len() * 5), markers, current: None };
        if let Some(main) = self.sources.place(zsim_diag::Span::new(1, 1)) {
            lines.start_line(main);
        }
        let mut previous: Option<Token> = None;
        for &token in &self.tokens {
            if matches!(token.kind, TokenKind::PragmaEnd | TokenKind::End) {
                previous = None;
                continue;
            }
            let spelling = token.spelling(&self.names);
            let starts_line = token.flags & Token::LINE_START != 0 || token.kind == TokenKind::Pragma;
            if let Some(left) = previous.filter(|_| !starts_line) {
                let last = lines.text.last().copied().unwrap_or(b' ');
                let is_apart = token.has_space_before() || left.kind == TokenKind::Pragma;
                if is_apart || left.span.end != token.span.start && would_merge(left.kind, last, spelling[0]) {
                    lines.text.push(b' ');
                }
            } else if let Some(place) = self.sources.place(token.span) {
                lines.start_line(place);
                let indent = if token.flags & Token::LINE_START != 0 { place.column - 1 } else { 0 };
                lines.text.extend((0..indent).map(|_| b' '));
            }
            lines.text.extend_from_slice(spelling);
            previous = Some(token);
            if token.kind == TokenKind::Other && spelling.starts_with(b"/") {
                // A comment that `-C` has kept may hold line breaks, or need one after it.
                let breaks = spelling.iter().filter(|&&byte| byte == b'\n').count() as u32;
                lines.current = lines.current.map(|(path, line)| (path, line.saturating_add(breaks)));
                previous = previous.filter(|_| spelling.starts_with(b"/*"));
            }
        }
        lines.end_line();
        lines.text
    }
}
