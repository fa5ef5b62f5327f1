//! `#if` to `#endif`: which groups of lines count.

use zsim_diag::{Diagnostic, Span};

use crate::TokenKind;
use crate::engine::Preprocessor;
use crate::include::Guard;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Branch {
    If(Test),
    Elif(Test),
    Else,
    Endif,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Test {
    Expression,
    Defined,
    Undefined,
}

/// An `#if` whose `#endif` has not come yet.
pub(crate) struct Conditional {
    pub span: Span,
    /// Whether one of its groups has been chosen.
    taken: bool,
    else_span: Option<Span>,
}

impl Branch {
    pub fn named(directive: &[u8]) -> Option<Branch> {
        Some(match directive {
            b"if" => Branch::If(Test::Expression),
            b"ifdef" => Branch::If(Test::Defined),
            b"ifndef" => Branch::If(Test::Undefined),
            b"elif" => Branch::Elif(Test::Expression),
            b"elifdef" => Branch::Elif(Test::Defined),
            b"elifndef" => Branch::Elif(Test::Undefined),
            b"else" => Branch::Else,
            b"endif" => Branch::Endif,
            _ => return None,
        })
    }
}

impl Preprocessor<'_> {
    /// Carries out a conditional directive, and skips up to the first group that counts.
    pub fn conditional(&mut self, branch: Branch, span: Span) {
        let mut next = Some((branch, span));
        while let Some((branch, span)) = next {
            next = if self.opens_live_group(branch, span) { None } else { self.skip_group() };
        }
    }

    fn opens_live_group(&mut self, branch: Branch, span: Span) -> bool {
        let depth = self.conditionals.len() - self.file.outer_conditionals;
        if let Branch::If(test) = branch {
            let may_be_guard = depth == 0 && self.file.guard == Guard::Unseen && test == Test::Undefined;
            self.file.saw_token(self.conditionals.len());
            let taken = self.holds(test, may_be_guard);
            self.conditionals.push(Conditional { span, taken, else_span: None });
            return taken;
        }
        let Some(mut open) = self.conditionals.pop_if(|_| depth > 0) else {
            let directive = String::from_utf8_lossy(self.sources.spelling(span));
            self.error(span, format!("#{directive} without #if"));
            return true;
        };
        if branch == Branch::Endif {
            self.expect_end();
            return true;
        }
        self.file.saw_token(self.conditionals.len());
        if let Some(earlier) = open.else_span {
            self.emit(Diagnostic::error(span, "only #endif may follow #else").note(earlier, "the #else is here"));
        }
        let is_live = if let Branch::Elif(test) = branch {
            !open.taken && self.holds(test, false)
        } else {
            open.else_span = Some(span);
            self.expect_end();
            !open.taken
        };
        open.taken |= is_live;
        self.conditionals.push(open);
        is_live
    }

    fn holds(&mut self, test: Test, may_be_guard: bool) -> bool {
        if test == Test::Expression {
            return self.condition().is_some_and(|value| value != 0);
        }
        let Some(name) = self.macro_name() else { return false };
        self.expect_end();
        if may_be_guard {
            self.file.guard = Guard::Macro(name.name);
        }
        self.macros.find(name.name).is_some() == (test == Test::Defined)
    }

    /// Skips to the directive that ends the current group, and reads its name.
    fn skip_group(&mut self) -> Option<(Branch, Span)> {
        self.end_directive();
        let mut depth = 0usize;
        loop {
            self.lexer.skip_to_directive();
            self.lexer.in_directive = true;
            if self.next_raw().kind == TokenKind::End {
                return None;
            }
            let name = self.next_raw();
            match Branch::named(name.spelling(&self.names)) {
                Some(Branch::If(_)) => depth += 1,
                Some(branch) if depth == 0 => return Some((branch, name.span)),
                Some(Branch::Endif) => depth -= 1,
                _ => {}
            }
        }
    }
}
