//! Fills in a macro's body: arguments, `#`, `##` and `__VA_OPT__` (C17 6.10.3.1 to 6.10.3.3).

use zsim_diag::Span;

use crate::definition::{Macro, Piece, Role};
use crate::engine::Preprocessor;
use crate::expand::Arguments;
use crate::{Token, TokenKind, cursor};

/// Whether the piece before was followed by `##`, and whether it gave anything to paste to.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    Apart,
    AfterToken,
    AfterNothing,
}

impl Preprocessor<'_> {
    /// Appends the pieces to `result`. `shift` moves a position in the body into this expansion.
    pub fn substitute(
        &mut self,
        definition: &Macro,
        pieces: &[Piece],
        shift: u32,
        arguments: &mut Arguments,
        result: &mut Vec<Token>,
    ) {
        let (mut joint, mut spacing) = (Joint::Apart, 0);
        let rest = arguments.ranges.len().wrapping_sub(1);
        for piece in pieces {
            let Span { start, end } = piece.token.span;
            let mut token =
                Token { span: Span::new(start.wrapping_add(shift), end.wrapping_add(shift)), ..piece.token };
            // White space before an empty argument moves on to whatever comes next.
            token.flags = std::mem::take(&mut spacing) | if joint == Joint::Apart { token.flags } else { 0 };
            let first = result.len();
            match piece.role {
                Role::Plain => result.push(token),
                Role::Parameter(index) => {
                    let as_written = piece.stringified || piece.pastes || joint != Joint::Apart;
                    let range = if as_written {
                        arguments.ranges[index].0.clone()
                    } else {
                        self.expanded_argument(arguments, index)
                    };
                    // Many uses of a long argument must not fill memory before the result is counted.
                    if range.len() > 64 && !self.charge(range.len(), token.span) {
                        return;
                    }
                    result.extend_from_slice(&arguments.tokens[range]);
                    // GNU C's `, ## __VA_ARGS__` pastes nothing, and drops the comma if they are left out.
                    let is_rest = definition.variadic && index == rest && !piece.stringified;
                    if is_rest && joint == Joint::AfterToken && result[first - 1].kind == TokenKind::Comma {
                        result.truncate(result.len() - usize::from(arguments.rest_omitted));
                        joint = Joint::Apart;
                        continue;
                    }
                }
                Role::Optional(ref inner) => {
                    if !self.expanded_argument(arguments, rest).is_empty() {
                        self.substitute(definition, inner, shift, arguments, result);
                    }
                }
            }
            if piece.stringified {
                let string = self.stringify(&result[first..], token.span);
                result.truncate(first);
                result.push(string);
            }
            let gave_tokens = result.len() > first;
            if !gave_tokens {
                spacing = token.flags;
            } else if joint != Joint::AfterToken {
                result[first] = result[first].spaced_like(token);
            } else if let Some(pasted) = self.paste(result[first - 1], result[first], token.span) {
                result[first - 1] = pasted;
                result.remove(first);
            }
            joint = match piece.pastes {
                false => Joint::Apart,
                true if gave_tokens || joint == Joint::AfterToken => Joint::AfterToken,
                true => Joint::AfterNothing,
            };
        }
    }

    fn stringify(&mut self, tokens: &[Token], span: Span) -> Token {
        let mut spelling = vec![b'"'];
        for (index, token) in tokens.iter().enumerate() {
            spelling.extend((index > 0 && token.has_space_before()).then_some(b' '));
            let is_literal = matches!(token.kind, TokenKind::String | TokenKind::Character);
            for &byte in token.spelling(&self.names) {
                spelling.extend((byte == b'"' || byte == b'\\' && is_literal).then_some(b'\\'));
                spelling.push(byte);
            }
            if !self.charge(token.spelling(&self.names).len() / 4, span) {
                break;
            }
        }
        // A stray backslash at the end would escape the closing quote.
        if spelling.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
            spelling.pop();
        }
        spelling.push(b'"');
        self.spelled(TokenKind::String, spelling, span)
    }

    fn paste(&mut self, left: Token, right: Token, span: Span) -> Option<Token> {
        let spelling = [left.spelling(&self.names), right.spelling(&self.names)].concat();
        if !self.charge(spelling.len() / 4, span) {
            return None;
        }
        let pasted = cursor::single_token(&spelling, &mut self.names);
        if pasted.is_none() && !self.options.assembly {
            let (left, right) = (self.text(left), self.text(right));
            self.error(span, format!("pasting '{left}' and '{right}' does not give one token"));
        }
        pasted.map(|(kind, name)| Token::new(kind, name, span).spaced_like(left))
    }
}
