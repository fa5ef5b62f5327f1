//! Macro expansion (C17 6.10.3).
//!
//! A macro's result goes on the `pending` stack to be read again, and the macro is active until the stack
//! has shrunk past it. A name met while its macro is active is painted, and never expands. An argument is
//! expanded by stacking it on a painted `End`, which keeps its last macro from reading beyond it.

use std::ops::Range;

use smallvec::SmallVec;
use zsim_diag::{Diagnostic, Span};

use crate::definition::{Macro, MacroId};
use crate::engine::Preprocessor;
use crate::{Name, Token, TokenKind};

/// How deep macro calls may nest in each other's arguments.
const MAX_ARGUMENT_DEPTH: usize = 1024;
/// The most tokens that may be handled while one macro call in a file is expanded, and in all.
const MAX_RECENT_WORK: usize = 1 << 24;
const MAX_TOTAL_WORK: usize = 1 << 28;

/// Where an argument is as it was written and, once it has been needed, after expansion.
type Ranges = (Range<usize>, Option<Range<usize>>);

/// The arguments of one call.
#[derive(Default)]
pub(crate) struct Arguments {
    pub tokens: Vec<Token>,
    pub ranges: SmallVec<[Ranges; 6]>,
    /// Whether the variable arguments are left out, comma and all.
    pub rest_omitted: bool,
}

impl Preprocessor<'_> {
    #[inline]
    pub fn next_expanded(&mut self) -> Token {
        let mut token = self.next_raw();
        while token.kind == TokenKind::Identifier
            && let Some(id) = self.macros.find(token.name)
            && token.flags & Token::PAINTED == 0
        {
            if self.macros.is_active(id) {
                token.flags |= Token::PAINTED;
            } else if self.expand(token, id) {
                // Even a macro that gives nothing leaves its white space.
                let spacing = token.flags;
                token = self.next_raw();
                token.flags |= spacing;
                continue;
            }
            break;
        }
        token
    }

    /// Replaces the call that starts with `name`, and says whether it was one.
    fn expand(&mut self, name: Token, id: MacroId) -> bool {
        let definition = self.macros.get(id).clone();
        if let Some(builtin) = definition.builtin {
            return self.expand_builtin(builtin, name);
        }
        if self.active.is_empty() && self.argument_depth == 0 {
            self.recent_work = 0;
        }
        let mut arguments = Arguments::default();
        if let Some(parameters) = &definition.parameters {
            if !self.sees_left_paren() {
                return false;
            }
            arguments.tokens = self.buffer();
            if !self.read_arguments(name, &definition, parameters.len(), &mut arguments) {
                return true;
            }
        }
        let Some(shift) = self.sources.expand(definition.body_span(), name.span) else {
            self.runaway(name.span);
            return true;
        };
        let mut result = self.buffer();
        self.substitute(&definition, &definition.body, shift, &mut arguments, &mut result);
        if self.charge(result.len() + 1, name.span) {
            if let Some(first) = result.first_mut() {
                *first = first.spaced_like(name);
            }
            self.active.push((id, self.pending.len()));
            self.macros.set_active(id, true);
            self.pending.extend(result.iter().rev());
        }
        self.recycle(result);
        if definition.parameters.is_some() {
            self.recycle(arguments.tokens);
        }
        true
    }

    /// Counts work against the limits, and says whether expansion may go on.
    pub fn charge(&mut self, tokens: usize, span: Span) -> bool {
        self.recent_work += tokens;
        self.total_work += tokens;
        if self.recent_work > MAX_RECENT_WORK || self.total_work > MAX_TOTAL_WORK {
            self.runaway(span);
        }
        !self.stopped
    }

    #[cold]
    fn runaway(&mut self, span: Span) {
        let call = self.sources.outermost(span);
        let limits = format!("{MAX_RECENT_WORK} tokens for one call, and {MAX_TOTAL_WORK} for one file");
        self.fatal(call, format!("runaway macro expansion: the limits are {limits}"));
    }

    /// Reads from `(` to `)`, and says whether the call is well formed.
    fn read_arguments(&mut self, name: Token, definition: &Macro, wanted: usize, arguments: &mut Arguments) -> bool {
        let Arguments { tokens, ranges, rest_omitted } = arguments;
        self.next_raw();
        self.argument_depth += 1;
        let (mut depth, mut start) = (0usize, 0);
        let last = loop {
            let mut token = self.next_raw();
            match token.kind {
                TokenKind::End => break token,
                TokenKind::RightParen if depth == 0 => break token,
                TokenKind::RightParen => depth -= 1,
                TokenKind::LeftParen => depth += 1,
                TokenKind::Comma if depth == 0 && !(definition.variadic && ranges.len() + 1 == wanted) => {
                    ranges.push((std::mem::replace(&mut start, tokens.len())..tokens.len(), None));
                    continue;
                }
                TokenKind::Identifier if self.macros.find(token.name).is_some_and(|id| self.macros.is_active(id)) => {
                    token.flags |= Token::PAINTED;
                }
                _ => {}
            }
            token.flags &= !Token::LINE_START;
            tokens.push(token);
        };
        self.argument_depth -= 1;
        let is_empty = tokens.is_empty() && ranges.is_empty();
        if wanted > 0 || !is_empty {
            ranges.push((start..tokens.len(), None));
        }
        *rest_omitted = definition.variadic && (ranges.len() + 1 == wanted || is_empty);
        if definition.variadic && ranges.len() + 1 == wanted {
            ranges.push((0..0, None));
            if self.is_pedantic && self.options.before_c23 && !self.sources.in_system_header(definition.span) {
                self.warn(
                    crate::warning::PEDANTIC,
                    name.span,
                    "ISO C before C23 needs an argument for a macro's '...'",
                );
            }
        }
        let problem = if last.kind == TokenKind::End {
            self.put_back(last);
            "has no ')' after its arguments".to_owned()
        } else if ranges.len() == wanted {
            return true;
        } else {
            let (bound, least) = if definition.variadic { ("at least ", wanted - 1) } else { ("", wanted) };
            format!("takes {bound}{least} argument{}, but is given {}", if least == 1 { "" } else { "s" }, ranges.len())
        };
        let error = Diagnostic::error(name.span, format!("macro '{}' {problem}", self.text(name)));
        self.emit(error.note(definition.span, "it is defined here"));
        false
    }

    /// Where an argument is in `arguments.tokens` once its macros are expanded.
    pub fn expanded_argument(&mut self, arguments: &mut Arguments, index: usize) -> Range<usize> {
        let (written, expanded) = &mut arguments.ranges[index];
        let tokens = &mut arguments.tokens;
        let is_macro = |token: &Token| token.kind == TokenKind::Identifier && self.macros.find(token.name).is_some();
        if expanded.is_none() && tokens[written.clone()].iter().any(is_macro) {
            let (span, start) = (tokens[written.start].span, tokens.len());
            if self.charge(written.len(), span) && self.enter_arguments(span) {
                let end = Token::new(TokenKind::End, Name::NONE, tokens[written.end - 1].span.after());
                self.pending.push(Token { flags: Token::PAINTED, ..end });
                self.pending.extend(tokens[written.clone()].iter().rev());
                self.expand_to_end(tokens);
                self.argument_depth -= 1;
            }
            *expanded = Some(start..tokens.len());
        }
        expanded.get_or_insert_with(|| written.clone()).clone()
    }

    /// Goes one level deeper into arguments, unless that passes the limit.
    pub fn enter_arguments(&mut self, span: Span) -> bool {
        if self.argument_depth >= MAX_ARGUMENT_DEPTH {
            self.fatal(span, format!("macro calls are nested more than {MAX_ARGUMENT_DEPTH} deep in arguments"));
            return false;
        }
        self.argument_depth += 1;
        true
    }

    /// Expands up to the end of the directive or argument.
    pub fn expand_to_end(&mut self, into: &mut Vec<Token>) {
        into.extend(std::iter::repeat_with(|| self.next_expanded()).take_while(|token| token.kind != TokenKind::End));
    }
}
