//! Preprocessing tokens.

use zsim_diag::Span;

use crate::{Name, Names};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub(crate) flags: u8,
    /// The spelling, without line splices, of an identifier, number, literal or digraph. Other tokens have
    /// `Name::NONE`.
    pub name: Name,
    pub span: Span,
}

macro_rules! token_kinds {
    ($($(#[$doc:meta])* $kind:ident $text:literal,)*) => {
        /// Digraphs have the kinds of the punctuators that they stand for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum TokenKind { $($(#[$doc])* $kind,)* }

        impl TokenKind {
            /// A punctuator's spelling, or what to call a token of any other kind.
            pub const fn text(self) -> &'static str {
                match self { $(TokenKind::$kind => $text,)* }
            }
        }
    };
}

token_kinds! {
    /// Keywords too. Universal character names in it have become UTF-8.
    Identifier "identifier",
    /// A preprocessing number, which may not be a valid constant.
    Number "number",
    /// Spelled with its prefix and quotes, and with its escapes as written.
    Character "character constant",
    /// As `Character`.
    String "string literal",
    /// Something that is not C. The preprocessor reports those that reach its output, and drops them.
    Other "stray character",
    /// Opens a `#pragma` or `_Pragma` that the preprocessor does not handle itself. Its tokens follow.
    Pragma "#pragma",
    PragmaEnd "end of #pragma",
    /// Always the last token.
    End "end of file",
    LeftParen "(", RightParen ")", LeftBracket "[", RightBracket "]", LeftBrace "{", RightBrace "}",
    Dot ".", Arrow "->", Ellipsis "...", Comma ",", Semicolon ";", Colon ":", Question "?",
    PlusPlus "++", MinusMinus "--", Plus "+", Minus "-", Star "*", Slash "/", Percent "%",
    Amp "&", Pipe "|", Caret "^", Tilde "~", Bang "!", AmpAmp "&&", PipePipe "||",
    ShiftLeft "<<", ShiftRight ">>",
    Less "<", Greater ">", LessEqual "<=", GreaterEqual ">=", EqualEqual "==", BangEqual "!=",
    Equal "=", PlusEqual "+=", MinusEqual "-=", StarEqual "*=", SlashEqual "/=", PercentEqual "%=",
    AmpEqual "&=", PipeEqual "|=", CaretEqual "^=", ShiftLeftEqual "<<=", ShiftRightEqual ">>=",
    Hash "#", HashHash "##",
}

impl TokenKind {
    pub(crate) const fn is_spelled(self) -> bool {
        use TokenKind::*;
        matches!(self, Identifier | Number | Character | String | Other)
    }
}

impl Token {
    pub(crate) const SPACE_BEFORE: u8 = 1;
    pub(crate) const LINE_START: u8 = 2;
    /// An identifier that was met inside its own macro's expansion, and so never expands (C17 6.10.3.4).
    pub(crate) const PAINTED: u8 = 4;

    /// Whether white space or a comment comes before it.
    pub const fn has_space_before(self) -> bool {
        self.flags & Token::SPACE_BEFORE != 0
    }

    pub(crate) const fn new(kind: TokenKind, name: Name, span: Span) -> Token {
        Token { kind, flags: 0, name, span }
    }

    /// This token, in the place of `other` as far as white space goes.
    pub(crate) const fn spaced_like(mut self, other: Token) -> Token {
        const SPACING: u8 = Token::SPACE_BEFORE | Token::LINE_START;
        self.flags = self.flags & !SPACING | other.flags & SPACING;
        self
    }

    pub(crate) fn is_word(self, word: Name) -> bool {
        self.kind == TokenKind::Identifier && self.name == word
    }

    pub fn spelling(self, names: &Names) -> &[u8] {
        if self.name == Name::NONE { self.kind.text().as_bytes() } else { names.bytes(self.name) }
    }
}
