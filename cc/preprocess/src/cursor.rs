//! Scans one preprocessing token or comment (C17 6.4).
//!
//! Line splices may fall anywhere, but seldom do. So identifiers are scanned as plain bytes, and everything else reads
//! through `peek`, which steps over splices.

use smallvec::SmallVec;

use crate::{Name, Names, TokenKind};

/// Where the languages differ in what makes a token.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dialect {
    /// `;` starts a comment, and a quote may be an apostrophe.
    pub assembly: bool,
    pub line_comments: bool,
}

pub(crate) const IS_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_' || byte as u8 == b'$';
        byte += 1;
    }
    table
};

type Spelling = SmallVec<[u8; 64]>;

/// A position in the text, copied so that looking ahead commits to nothing.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'t> {
    pub text: &'t [u8],
    pub at: usize,
}

impl Cursor<'_> {
    /// The offset past the splices at `at`. As in gcc, blanks may follow the backslash.
    #[cold]
    pub fn past_splices(self, mut at: usize) -> usize {
        while self.text.get(at) == Some(&b'\\') {
            let blanks = self.text[at + 1..].iter().take_while(|&&byte| byte == b' ' || byte == b'\t').count();
            match self.text[at + 1 + blanks..] {
                [b'\r', b'\n', ..] => at += blanks + 3,
                [b'\n' | b'\r', ..] => at += blanks + 2,
                _ => break,
            }
        }
        at
    }

    /// The next character, and the cursor after it. The end of the text reads as a newline.
    #[inline]
    pub fn peek(self) -> (u8, Self) {
        let at = if self.text.get(self.at) == Some(&b'\\') { self.past_splices(self.at) } else { self.at };
        self.text.get(at).map_or((b'\n', Cursor { at, ..self }), |&byte| (byte, Cursor { at: at + 1, ..self }))
    }

    #[inline]
    pub fn eat(&mut self, wanted: u8) -> bool {
        let (byte, after) = self.peek();
        if byte == wanted {
            *self = after;
        }
        byte == wanted
    }

    pub fn eat_pair(&mut self, first: u8, second: u8) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(first) && ahead.eat(second);
        if found {
            *self = ahead;
        }
        found
    }

    /// Moves to the end of the line, but not past it.
    pub fn skip_line(&mut self) {
        while let Some(offset) = memchr::memchr3(b'\n', b'\r', b'\\', &self.text[self.at..]) {
            self.at += offset;
            if self.text[self.at] != b'\\' {
                return;
            }
            self.at = self.past_splices(self.at).max(self.at + 1);
        }
        self.at = self.text.len();
    }

    /// Moves past the next `*/`, and says whether there was one.
    pub fn skip_comment(&mut self) -> bool {
        while let Some(offset) = memchr::memchr(b'*', &self.text[self.at..]) {
            self.at += offset + 1;
            if self.eat(b'/') {
                return true;
            }
        }
        self.at = self.text.len();
        false
    }

    /// Moves past the closing quote, if this line has one.
    fn skip_quoted(&mut self, quote: u8) -> bool {
        let (mut ahead, mut escaped) = (*self, false);
        loop {
            let byte;
            (byte, ahead) = ahead.peek();
            if byte == b'\n' || byte == b'\r' {
                return false;
            } else if byte == quote && !escaped {
                *self = ahead;
                return true;
            }
            escaped = byte == b'\\' && !escaped;
        }
    }

    /// A letter beyond ASCII, as UTF-8 or as a universal character name.
    fn wide_letter(&mut self) -> Option<char> {
        let (first, after) = self.peek();
        let (letter, after) = if first == b'\\' {
            let (marker, mut after) = after.peek();
            let digits = [(b'u', 4), (b'U', 8)].into_iter().find(|&(letter, _)| letter == marker)?.1;
            let code = (0..digits).try_fold(0, |code, _| {
                let digit;
                (digit, after) = after.peek();
                Some(code << 4 | char::from(digit).to_digit(16)?)
            })?;
            (char::from_u32(code)?, after)
        } else if first >= 0x80 {
            let rest = &self.text[after.at - 1..self.text.len().min(after.at + 3)];
            let letter = rest.utf8_chunks().next()?.valid().chars().next()?;
            (letter, Cursor { at: after.at - 1 + letter.len_utf8(), ..after })
        } else {
            return None;
        };
        // Word processors' spaces, dashes and quotes are better reported than taken into a name.
        let is_punctuation = matches!(letter, '\0'..='\u{A0}' | '\u{2000}'..='\u{202F}' | '\u{2212}' | '\u{FEFF}');
        (!is_punctuation).then(|| {
            *self = after;
            letter
        })
    }

    fn word(&mut self) -> Spelling {
        let mut spelling = Spelling::new();
        loop {
            let (byte, after) = self.peek();
            if IS_WORD[usize::from(byte)] {
                spelling.push(byte);
                *self = after;
            } else if let Some(letter) = self.wide_letter() {
                spelling.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                return spelling;
            }
        }
    }

    pub fn skip_number(&mut self, mut previous: u8) {
        loop {
            let (byte, after) = self.peek();
            let continues = match byte {
                b'+' | b'-' => matches!(previous, b'e' | b'E' | b'p' | b'P'),
                b'\'' => after.peek().0.is_ascii_hexdigit(),
                _ => byte == b'.' || IS_WORD[usize::from(byte)],
            };
            if !continues {
                return;
            }
            (previous, *self) = (byte, after);
        }
    }

    /// The text since `start`, without splices.
    pub fn intern_from(self, start: usize, names: &mut Names) -> Name {
        let raw = &self.text[start..self.at];
        if !raw.iter().any(|&byte| byte == b'\n' || byte == b'\r') {
            return names.intern(raw);
        }
        let (mut spelling, mut cursor) = (Spelling::new(), Cursor { at: start, ..self });
        while cursor.at < self.at {
            let byte;
            (byte, cursor) = cursor.peek();
            spelling.push(byte);
        }
        names.intern(spelling)
    }

    /// The punctuator that starts with `first`, which has been read.
    #[inline]
    fn punctuator(&mut self, first: u8) -> TokenKind {
        use TokenKind::*;
        let (alone, with_equal) = match first {
            b'(' => return LeftParen,
            b')' => return RightParen,
            b'[' => return LeftBracket,
            b']' => return RightBracket,
            b'{' => return LeftBrace,
            b'}' => return RightBrace,
            b',' => return Comma,
            b';' => return Semicolon,
            b'?' => return Question,
            b'~' => return Tilde,
            b'.' => return if self.eat_pair(b'.', b'.') { Ellipsis } else { Dot },
            b':' => return if self.eat(b'>') { RightBracket } else { Colon },
            b'#' => return if self.eat(b'#') { HashHash } else { Hash },
            b'+' if self.eat(b'+') => return PlusPlus,
            b'-' if self.eat(b'-') => return MinusMinus,
            b'-' if self.eat(b'>') => return Arrow,
            b'&' if self.eat(b'&') => return AmpAmp,
            b'|' if self.eat(b'|') => return PipePipe,
            b'<' if self.eat(b':') => return LeftBracket,
            b'<' if self.eat(b'%') => return LeftBrace,
            b'%' if self.eat(b'>') => return RightBrace,
            b'%' if self.eat(b':') => return if self.eat_pair(b'%', b':') { HashHash } else { Hash },
            b'<' if self.eat(b'<') => (ShiftLeft, ShiftLeftEqual),
            b'>' if self.eat(b'>') => (ShiftRight, ShiftRightEqual),
            b'+' => (Plus, PlusEqual),
            b'-' => (Minus, MinusEqual),
            b'*' => (Star, StarEqual),
            b'/' => (Slash, SlashEqual),
            b'%' => (Percent, PercentEqual),
            b'&' => (Amp, AmpEqual),
            b'|' => (Pipe, PipeEqual),
            b'^' => (Caret, CaretEqual),
            b'!' => (Bang, BangEqual),
            b'=' => (Equal, EqualEqual),
            b'<' => (Less, LessEqual),
            b'>' => (Greater, GreaterEqual),
            _ => return Other,
        };
        if self.eat(b'=') { with_equal } else { alone }
    }

    /// The rest of a literal whose opening quote has been read. Without its closing quote, it is `Other`.
    pub fn literal(&mut self, quote: u8, dialect: Dialect) -> TokenKind {
        let opened = *self;
        if !self.skip_quoted(quote) {
            if !dialect.assembly {
                self.skip_line();
            }
            TokenKind::Other
        } else if quote == b'"' {
            TokenKind::String
        } else if dialect.assembly && self.at - opened.at > 2 && opened.peek().0 != b'\\' {
            *self = opened;
            TokenKind::Other
        } else {
            TokenKind::Character
        }
    }

    /// The token that starts here, at a byte that is not white space.
    #[inline]
    pub fn token(&mut self, dialect: Dialect, names: &mut Names) -> (TokenKind, Name) {
        let (start, first) = (self.at, self.text[self.at]);
        if IS_WORD[usize::from(first)] && !first.is_ascii_digit() {
            self.at += self.text[start..].iter().take_while(|&&byte| IS_WORD[usize::from(byte)]).count();
            if !matches!(self.text.get(self.at), Some(b'\\' | b'"' | b'\'' | 0x80..)) {
                return (TokenKind::Identifier, names.intern(&self.text[start..self.at]));
            }
        } else if first.is_ascii() && first != b'\\' {
            self.at += 1;
            let kind = if first.is_ascii_digit() || first == b'.' && self.peek().0.is_ascii_digit() {
                self.skip_number(first);
                TokenKind::Number
            } else if first == b'"' || first == b'\'' {
                self.literal(first, dialect)
            } else {
                self.punctuator(first)
            };
            let is_spelled = kind.is_spelled() || self.is_digraph(kind, first);
            return (kind, if is_spelled { self.intern_from(start, names) } else { Name::NONE });
        }
        self.at = start;
        self.unusual_token(dialect, names)
    }

    fn is_digraph(self, kind: TokenKind, first: u8) -> bool {
        matches!(first, b'<' | b'%' | b':') && kind.text().as_bytes()[0] != first
    }

    /// A word with a splice or a wide letter in it, a literal with a prefix, or a stray character.
    #[cold]
    fn unusual_token(&mut self, dialect: Dialect, names: &mut Names) -> (TokenKind, Name) {
        let start = self.at;
        let word = self.word();
        let kind = match (&word[..], self.peek()) {
            (b"L" | b"u" | b"U" | b"u8", (quote @ (b'"' | b'\''), after)) => {
                *self = after;
                self.literal(quote, dialect)
            }
            (b"", _) => {
                self.at += 1 + self.text[start + 1..].iter().take_while(|&&byte| byte & 0xC0 == 0x80).count();
                TokenKind::Other
            }
            _ => return (TokenKind::Identifier, names.intern(word)),
        };
        (kind, self.intern_from(start, names))
    }
}

/// The one token that `spelling` is, if it is exactly one.
pub(crate) fn single_token(spelling: &[u8], names: &mut Names) -> Option<(TokenKind, Name)> {
    let mut cursor = Cursor { text: spelling, at: 0 };
    let (kind, name) = cursor.token(Dialect::default(), names);
    (cursor.at == spelling.len() && kind != TokenKind::Other).then_some((kind, name))
}
