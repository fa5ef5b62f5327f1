//! Warnings that depend on how statements are laid out in the text, which the tree does not keep.

use std::ops::Range;

use zsim_diag::Span;
use zsim_preprocess::{Token, TokenKind};

use super::Parser;
use crate::keyword::Keyword;
use crate::tree::Stmt;
use crate::warning;

impl Parser<'_> {
    /// The white space, comments and directives before the token at `position`.
    fn gap_before(&self, position: usize) -> Span {
        let [previous, next] =
            [position - 1, position].map(|index| self.check.sources.outermost(self.tokens[index].span));
        Span::new(previous.end.min(next.start), next.start)
    }

    /// Checks the labels that start at token `position`, have just been read, and follow these statements.
    pub(super) fn report_fallthrough(&mut self, before: &[Stmt], position: usize) {
        // Nothing is lost by falling into a case that only leaves.
        let only_leaves = match self.keyword() {
            Some(Keyword::Break | Keyword::Continue | Keyword::Goto) => true,
            Some(Keyword::Return) => self.peek(1).kind == TokenKind::Semicolon,
            _ => matches!(self.token.kind, TokenKind::RightBrace | TokenKind::Semicolon),
        };
        if !only_leaves && self.check.wants(warning::IMPLICIT_FALLTHROUGH) {
            self.check.report_fallthrough(before, self.gap_before(position), self.tokens[position].span);
        }
    }

    /// The text from the start of a token's line up to the token.
    fn line_before(&self, span: Span) -> Option<&[u8]> {
        let column = self.check.sources.place(span).filter(|_| self.check.is_written(span))?.column;
        Some(self.check.sources.spelling(Span::new(span.start + 1 - column, span.start)))
    }

    /// Checks the statement that comes next, after the body that started at token `body` and that `guard` controls.
    pub(super) fn report_misleading_indentation(&mut self, guard: Span, body: usize) {
        let is_simple = !matches!(self.tokens[body].kind, TokenKind::LeftBrace | TokenKind::Semicolon);
        let has_next = !matches!(self.token.kind, TokenKind::RightBrace | TokenKind::Semicolon | TokenKind::End)
            && self.keyword() != Some(Keyword::Else);
        if is_simple
            && has_next
            && self.check.wants(warning::MISLEADING_INDENTATION)
            && self.looks_guarded(guard, body) == Some(true)
        {
            let message = "this statement is indented as if the condition above controlled it, but it does not";
            self.check.warn(warning::MISLEADING_INDENTATION, self.token.span, message);
        }
    }

    fn looks_guarded(&self, guard: Span, body: usize) -> Option<bool> {
        let (body, next) = (self.tokens[body].span, self.token.span);
        let [before_guard, before_body, before_next] =
            [self.line_before(guard)?, self.line_before(body)?, self.line_before(next)?];
        let line = |span: Span| self.check.sources.place(span).map(|place| (place.path_index, place.line));
        let is_blank = |text: &[u8]| text.trim_ascii().is_empty();
        if self.check.sources.spelling(self.gap_before(self.position)).contains(&b'#') {
            return Some(false);
        }
        if line(body) == line(next) {
            return Some(is_blank(before_guard) || line(guard) != line(body));
        }
        let guard_indent = &before_guard[..before_guard.len() - before_guard.trim_ascii_start().len()];
        let is_deeper = before_body.len() > guard_indent.len() && before_body.starts_with(guard_indent);
        Some(is_blank(before_body) && before_body == before_next && is_deeper)
    }

    /// Checks the two branches of an `if`, given as ranges of tokens.
    pub(super) fn report_identical_branches(&mut self, at: Span, then: Range<usize>, otherwise: Range<usize>) {
        if !self.check.wants(warning::DUPLICATED_BRANCHES) || then.len() != otherwise.len() {
            return;
        }
        let is_punctuation =
            |token: &Token| matches!(token.kind, TokenKind::LeftBrace | TokenKind::RightBrace | TokenKind::Semicolon);
        if self.tokens[then.clone()].iter().all(is_punctuation) {
            return;
        }
        let is_same = |(a, b): (&Token, &Token)| {
            a.kind == b.kind && a.name == b.name && self.check.is_written(a.span) && self.check.is_written(b.span)
        };
        if self.tokens[then].iter().zip(&self.tokens[otherwise]).all(is_same) {
            self.check.warn(warning::DUPLICATED_BRANCHES, at, "the two branches are the same");
        }
    }
}
