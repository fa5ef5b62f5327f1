//! `#define`, and the table of macros.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use zsim_diag::{Diagnostic, Span};

use crate::builtin::{BUILTINS, Builtin};
use crate::engine::Preprocessor;
use crate::warning::{REDEFINED, VARIADIC_MACROS};
use crate::{Name, Names, Token, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct MacroId(u32);

#[derive(Default)]
pub(crate) struct Macro {
    /// Its name in the `#define`.
    pub span: Span,
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Name>>,
    /// Whether the last parameter takes the rest of the arguments.
    pub variadic: bool,
    pub body: Vec<Piece>,
    /// The body as it is written.
    pub tokens: Vec<Token>,
    pub builtin: Option<Builtin>,
}

/// A part of a macro's body.
pub(crate) struct Piece {
    pub token: Token,
    pub role: Role,
    /// Whether `#` comes before it.
    pub stringified: bool,
    /// Whether `##` comes after it.
    pub pastes: bool,
}

pub(crate) enum Role {
    Plain,
    Parameter(usize),
    /// `__VA_OPT__`, with what is in its parentheses.
    Optional(Vec<Piece>),
}

#[derive(Default)]
pub(crate) struct Macros {
    by_name: Vec<Option<MacroId>>,
    /// Each with whether it is being rescanned.
    definitions: Vec<(Rc<Macro>, bool)>,
}

impl Macro {
    pub fn body_span(&self) -> Span {
        self.tokens.first().zip(self.tokens.last()).map_or(Span::NONE, |(first, last)| first.span.to(last.span))
    }

    /// C17 6.10.3p1.
    fn is_same(&self, other: &Macro) -> bool {
        let key = |(index, token): (usize, &Token)| (token.kind, token.name, index > 0 && token.has_space_before());
        (&self.parameters, self.variadic, self.builtin) == (&other.parameters, other.variadic, other.builtin)
            && self.tokens.iter().enumerate().map(key).eq(other.tokens.iter().enumerate().map(key))
    }
}

impl Macros {
    pub fn with_builtins(names: &mut Names) -> Macros {
        let mut macros = Macros::default();
        for &(name, builtin) in BUILTINS {
            macros.define(names.intern(name), Macro { builtin: Some(builtin), ..Macro::default() });
        }
        macros
    }

    #[inline]
    pub fn find(&self, name: Name) -> Option<MacroId> {
        *self.by_name.get(name.index())?
    }

    pub fn get(&self, id: MacroId) -> &Rc<Macro> {
        &self.definitions[id.0 as usize].0
    }

    pub fn is_active(&self, id: MacroId) -> bool {
        self.definitions[id.0 as usize].1
    }

    pub fn set_active(&mut self, id: MacroId, active: bool) {
        self.definitions[id.0 as usize].1 = active;
    }

    pub fn bind(&mut self, name: Name, id: Option<MacroId>) {
        if self.by_name.len() <= name.index() {
            self.by_name.resize(name.index() + 1, None);
        }
        self.by_name[name.index()] = id;
    }

    fn define(&mut self, name: Name, definition: Macro) {
        self.bind(name, Some(MacroId(self.definitions.len() as u32)));
        self.definitions.push((Rc::new(definition), false));
    }

    /// What `-dM` prints.
    pub fn list(&self, names: &Names) -> Vec<u8> {
        let defined =
            self.by_name.iter().enumerate().filter_map(|(index, id)| Some((Name(index as u32), self.get((*id)?))));
        let line = |(name, definition): (Name, &Rc<Macro>)| {
            let parameters = definition.parameters.as_ref().map_or(String::new(), |parameters| {
                let list: Vec<_> = parameters.iter().map(|&name| names.text(name).replace("__VA_ARGS__", "")).collect();
                format!("({}{})", list.join(","), if definition.variadic { "..." } else { "" })
            });
            let head = format!("#define {}{parameters} ", names.text(name));
            [head.as_bytes(), &crate::print::join(&definition.tokens, names), b"\n"].concat()
        };
        let mut lines: Vec<_> = defined.filter(|(_, definition)| definition.builtin.is_none()).map(line).collect();
        lines.sort();
        lines.concat()
    }
}

/// Finds the parameters and operators in a body.
struct BodyParser<'a> {
    tokens: std::slice::Iter<'a, Token>,
    parameters: Option<FxHashMap<Name, usize>>,
    /// `__VA_OPT__`, where it is allowed.
    optional: Option<Name>,
    assembly: bool,
}

impl BodyParser<'_> {
    fn parameter(&self, token: Token) -> Option<usize> {
        self.parameters.as_ref().filter(|_| token.kind == TokenKind::Identifier)?.get(&token.name).copied()
    }

    fn is_operand(&self, token: Token) -> bool {
        self.parameter(token).is_some() || self.optional.is_some_and(|word| token.is_word(word))
    }

    /// Reads to the end or, inside `__VA_OPT__`, to its closing parenthesis.
    fn pieces(&mut self, inside: Option<Span>) -> Result<Vec<Piece>, Diagnostic> {
        let misplaced = |span| Diagnostic::error(span, "'##' cannot be at either end of a macro's body");
        let mut pieces = Vec::<Piece>::with_capacity(if inside.is_some() { 0 } else { self.tokens.len() });
        let (mut depth, mut unclosed) = (0usize, inside);
        while let Some(&first) = self.tokens.next() {
            let (mut token, mut stringified) = (first, false);
            match first.kind {
                TokenKind::HashHash => {
                    pieces.last_mut().ok_or_else(|| misplaced(first.span))?.pastes = true;
                    continue;
                }
                TokenKind::Hash if self.parameters.is_some() => match self.tokens.as_slice().first() {
                    Some(&next) if self.is_operand(next) => {
                        (token, stringified) = (next.spaced_like(first), true);
                        self.tokens.next();
                    }
                    _ if self.assembly => {}
                    _ => return Err(Diagnostic::error(first.span, "'#' is not followed by a macro parameter")),
                },
                TokenKind::LeftParen => depth += 1,
                TokenKind::RightParen if depth == 0 && unclosed.take().is_some() => break,
                TokenKind::RightParen => depth = depth.saturating_sub(1),
                _ => {}
            }
            let role = match self.parameter(token) {
                Some(index) => Role::Parameter(index),
                None if !self.is_operand(token) => Role::Plain,
                None if inside.is_some() => return Err(Diagnostic::error(token.span, "__VA_OPT__ cannot be nested")),
                None if self.tokens.next().is_some_and(|next| next.kind == TokenKind::LeftParen) => {
                    Role::Optional(self.pieces(Some(token.span))?)
                }
                None => return Err(Diagnostic::error(token.span, "expected '(' after __VA_OPT__")),
            };
            pieces.push(Piece { token, role, stringified, pastes: false });
        }
        match (unclosed, pieces.last()) {
            (Some(span), _) => Err(Diagnostic::error(span, "__VA_OPT__ has no closing parenthesis")),
            (_, Some(last)) if last.pastes => Err(misplaced(last.token.span.after())),
            _ => Ok(pieces),
        }
    }
}

impl Preprocessor<'_> {
    /// The operand of `#define`, `#undef`, `#ifdef` and the like.
    pub fn macro_name(&mut self) -> Option<Token> {
        let token = self.next_raw();
        match token.kind {
            TokenKind::Identifier if token.name != self.words.defined => return Some(token),
            TokenKind::Identifier => self.error(token.span, "'defined' cannot be the name of a macro"),
            TokenKind::End => self.error(token.span, "the macro's name is missing"),
            _ => self.error(token.span, "a macro's name must be an identifier"),
        }
        None
    }

    pub fn poison(&mut self, name: Token) {
        if name.kind == TokenKind::Identifier {
            self.macros.define(name.name, Macro { builtin: Some(Builtin::Poisoned), ..Macro::default() });
        }
    }

    pub fn define(&mut self) -> Option<()> {
        let name = self.macro_name()?;
        let mut definition = Macro { span: name.span, ..Macro::default() };
        let mut token = self.next_raw();
        let mut parameters = None;
        if token.kind == TokenKind::LeftParen && !token.has_space_before() {
            parameters = Some(self.parameters(&mut definition)?);
            token = self.next_raw();
        }
        while token.kind != TokenKind::End {
            definition.tokens.push(token);
            token = self.next_raw();
        }
        let optional = definition.variadic.then_some(self.words.va_opt);
        let mut parser =
            BodyParser { tokens: definition.tokens.iter(), parameters, optional, assembly: self.options.assembly };
        definition.body = parser.pieces(None).map_err(|error| self.emit(error)).ok()?;

        let previous = self.macros.find(name.name).map(|id| self.macros.get(id));
        if let Some(previous) = previous.filter(|previous| !previous.is_same(&definition)) {
            let mut warning = Diagnostic::warning(REDEFINED, name.span, format!("'{}' redefined", self.text(name)));
            if previous.builtin.is_none() {
                warning = warning.note(previous.span, "the previous definition is here");
            }
            self.emit(warning);
        }
        self.macros.define(name.name, definition);
        Some(())
    }

    /// Reads a parameter list after its `(`, and gives each name's position.
    fn parameters(&mut self, definition: &mut Macro) -> Option<FxHashMap<Name, usize>> {
        let (names, mut positions) = (definition.parameters.insert(Vec::new()), FxHashMap::default());
        let (span, problem) = loop {
            let token = self.next_raw();
            let (name, mut after) = match token.kind {
                TokenKind::RightParen if names.is_empty() => return Some(positions),
                TokenKind::Ellipsis => (self.words.va_args, token),
                TokenKind::Identifier => (token.name, self.next_raw()),
                _ => break (token.span, "expected the name of a macro parameter"),
            };
            if positions.insert(name, names.len()).is_some() {
                break (token.span, "the macro already has a parameter of this name");
            }
            names.push(name);
            if after.kind == TokenKind::Ellipsis {
                if token.kind == TokenKind::Identifier {
                    self.warn(
                        VARIADIC_MACROS,
                        after.span,
                        "ISO C does not allow a name for a macro's variable arguments",
                    );
                } else if self.options.before_c99 {
                    self.warn(VARIADIC_MACROS, after.span, "ISO C before C99 does not allow variadic macros");
                }
                (definition.variadic, after) = (true, self.next_raw());
            }
            match after.kind {
                TokenKind::RightParen => return Some(positions),
                TokenKind::Comma if !definition.variadic => {}
                _ => break (after.span, "expected ')' at the end of the macro's parameters"),
            }
        };
        self.error(span, problem);
        None
    }
}
