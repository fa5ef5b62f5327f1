//! Comments, where something wants more of them than a space.
//!
//! The lexer skips comments at full speed. They are found again here, in the white space before a token.

use zsim_diag::Span;

use crate::cursor::Cursor;
use crate::engine::Preprocessor;
use crate::{Token, TokenKind, warning};

/// The offsets of each comment in text that holds only comments and white space.
fn comments(space: &[u8]) -> Vec<std::ops::Range<usize>> {
    let mut found = Vec::new();
    let mut cursor = Cursor { text: space, at: 0 };
    while let Some(offset) = memchr::memchr(b'/', &space[cursor.at..]) {
        let start = cursor.at + offset;
        cursor.at = start + 1;
        if cursor.eat(b'*') {
            cursor.skip_comment();
        } else {
            cursor.skip_line();
        }
        found.push(start..cursor.at);
    }
    found
}

fn has_line_break(text: &[u8]) -> bool {
    memchr::memchr2(b'\n', b'\r', text).is_some()
}

impl Preprocessor<'_> {
    /// Handles the comments between `from` and a token that the lexer has just read.
    pub fn read_comments(&mut self, from: Span, token: &mut Token) {
        let gap = Span::new(from.start, token.span.start);
        if !self.lexer.text_of(gap).contains(&b'/') {
            return;
        }
        let space = self.lexer.text_of(gap).to_vec();
        for range in comments(&space) {
            self.check_comment(&space[range.clone()], gap.slice(range));
        }
        if self.options.keep_comments && !self.lexer.in_directive {
            self.keep_comments(&space, gap, token);
        }
    }

    fn check_comment(&mut self, comment: &[u8], span: Span) {
        if !comment.starts_with(b"//") {
            let inside = comment.get(2..comment.len() - 2).unwrap_or_default();
            if let Some(offset) = memchr::memmem::find(inside, b"/*") {
                self.warn(warning::COMMENT, span.slice(offset + 2..offset + 4), "'/*' inside a comment");
            }
            return;
        }
        if has_line_break(comment) {
            self.warn(warning::COMMENT, span, "a backslash carries this comment on to the next line");
        }
        if self.options.before_c99 && !self.has_reported_line_comment && !self.sources.in_system_header(span) {
            self.has_reported_line_comment = true;
            self.warn(warning::PEDANTIC, span, "ISO C before C99 does not allow '//' comments");
        }
    }

    fn keep_comments(&mut self, space: &[u8], gap: Span, token: &mut Token) {
        let mut end = 0;
        for range in comments(space) {
            let is_first_in_file = end == 0 && self.sources.place(gap).is_some_and(|place| place.column == 1);
            let starts_line = is_first_in_file || has_line_break(&space[end..range.start]);
            let mut comment = self.spelled(TokenKind::Other, &space[range.clone()], gap.slice(range.clone()));
            comment.flags = if starts_line { Token::LINE_START } else { Token::SPACE_BEFORE };
            self.output.push(comment);
            end = range.end;
        }
        // The comment has begun the line. A `#` must still be seen to begin a directive.
        if !has_line_break(&space[end..]) && token.kind != TokenKind::Hash {
            token.flags &= !Token::LINE_START;
        }
    }
}
