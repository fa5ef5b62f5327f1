//! Preprocessing tokens.

use zsim_diag::Span;

use crate::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub(crate) flags: u8,
    /// The spelling, without line splices, of an identifier, number, literal or `Other`.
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

impl Token {
    pub(crate) const SPACE_BEFORE: u8 = 1;

    /// Whether white space or a comment comes before it.
    pub const fn has_space_before(self) -> bool {
        self.flags & Token::SPACE_BEFORE != 0
    }
}
