//! Statements that run on into the next case, and conditions that repeat.

use zsim_diag::Span;

use crate::check::Checker;
use crate::tree::{Attribute, ExprId, ExprKind, Intrinsic, Stmt};
use crate::warning;

/// A longer chain of `else if` is checked only against this many of its latest conditions.
const MOST_CONDITIONS: usize = 64;

/// Whether a comment says "fall through", in any of the spellings that gcc knows.
fn says_fall_through(comment: &[u8]) -> bool {
    let letters: String = comment
        .iter()
        .filter(|byte| byte.is_ascii_alphabetic())
        .map(|byte| char::from(byte.to_ascii_lowercase()))
        .collect();
    ["fallthr", "fallsthr"].iter().any(|words| letters.contains(words))
}

impl Checker<'_> {
    /// Checks the case label at `label`, which follows these statements and then the text at `gap`.
    pub fn report_fallthrough(&mut self, before: &[Stmt], gap: Span, label: Span) {
        let Some(last) = before.iter().rfind(|statement| !matches!(statement, Stmt::Empty)) else { return };
        if matches!(last, Stmt::Label(_)) || !self.can_complete(last) {
            return;
        }
        let comment = self.sources.spelling(gap);
        let is_excused = match () {
            _ if self.wants(warning::FALLTHROUGH_NO_COMMENT) => false,
            _ if self.wants(warning::FALLTHROUGH_ANY_COMMENT) => comment.contains(&b'/'),
            _ => says_fall_through(comment),
        };
        if !is_excused {
            self.warn_user(
                warning::IMPLICIT_FALLTHROUGH,
                label,
                "the statement before this label may fall through to it",
            );
        }
    }

    /// Whether control may run off the end of a statement.
    fn can_complete(&self, statement: &Stmt) -> bool {
        match statement {
            Stmt::Fallthrough | Stmt::Goto(..) | Stmt::ComputedGoto(_) | Stmt::Return(..) => false,
            Stmt::Expression(expr) => !self.never_returns(*expr),
            Stmt::Block(statements, _) | Stmt::Sequence(statements) => {
                let since_label = statements.iter().rev().take_while(|statement| !matches!(statement, Stmt::Label(_)));
                since_label.into_iter().all(|statement| self.can_complete(statement))
            }
            Stmt::If(arms, otherwise) => {
                for (condition, body) in arms {
                    match self.folded(*condition) {
                        Some(0) => {}
                        Some(_) => return self.can_complete(body),
                        None if self.can_complete(body) => return true,
                        None => {}
                    }
                }
                otherwise.as_ref().is_none_or(|body| self.can_complete(body))
            }
            Stmt::Loop(repeated) => {
                let is_endless =
                    repeated.condition.is_none_or(|condition| self.folded(condition).is_some_and(|truth| truth != 0));
                let is_tested =
                    repeated.tests_first || self.labels[repeated.next].is_used || self.can_complete(&repeated.body);
                self.labels[repeated.exit].is_used || (is_tested && !is_endless)
            }
            Stmt::Switch(switch) => {
                switch.default.is_none() || self.labels[switch.exit].is_used || self.can_complete(&switch.body)
            }
            _ => true,
        }
    }

    fn never_returns(&self, mut expr: ExprId) -> bool {
        loop {
            expr = match *self.kind(expr) {
                ExprKind::Retype(inner) | ExprKind::Let(_, inner) => inner,
                ExprKind::Comma(left, right) => {
                    if self.exprs[right].has_effects {
                        right
                    } else {
                        left
                    }
                }
                ExprKind::Statements(ref block) => return !self.can_complete(block),
                ExprKind::Intrinsic(intrinsic, _) => {
                    return matches!(intrinsic, Intrinsic::Unreachable | Intrinsic::Halt);
                }
                ExprKind::Call(callee, _) => {
                    return self.callee(callee).is_some_and(|id| self.objects[id].attributes.has(&Attribute::NoReturn));
                }
                _ => return false,
            };
        }
    }

    /// Checks the condition of an `else if` against those of the earlier arms.
    pub fn report_repeated_condition(&mut self, condition: ExprId, arms: &[(ExprId, Stmt)]) {
        if !self.wants(warning::DUPLICATED_CONDITION) || self.folded(condition).is_some() {
            return;
        }
        let earlier = arms.iter().rev().take(MOST_CONDITIONS).map(|&(earlier, _)| earlier);
        let mut unchanged = earlier.take_while(|&earlier| !self.exprs[earlier].has_effects);
        if unchanged.any(|earlier| self.are_alike(earlier, condition)) {
            self.warn_user(
                warning::DUPLICATED_CONDITION,
                self.span(condition),
                "an earlier branch has this same condition",
            );
        }
    }
}
