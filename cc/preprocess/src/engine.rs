//! The preprocessor's state, and the stream of unexpanded tokens that everything else reads.
//!
//! Tokens come from `pending`, a stack of macro results that await rescanning, and otherwise from the
//! innermost file.

use rustc_hash::FxHashMap;
use zsim_diag::{Diagnostic, Severity, Sink, SourceMap, Span, Text, Warning};

use crate::conditional::Conditional;
use crate::cursor::Dialect;
use crate::definition::{MacroId, Macros};
use crate::include::{Includes, Inclusion};
use crate::lexer::Lexer;
use crate::{Name, Names, Options, Preprocessed, Token, TokenKind, warning};

/// The most tokens that one translation unit may have.
pub(crate) const MAX_TOKENS: usize = 1 << 26;

/// The identifiers that mean something to the preprocessor itself.
pub(crate) struct Words {
    pub defined: Name,
    pub va_args: Name,
    pub va_opt: Name,
}

pub(crate) struct Preprocessor<'a> {
    pub options: &'a Options<'a>,
    pub sink: &'a mut Sink,
    pub names: Names,
    pub words: Words,
    pub sources: SourceMap,
    pub output: Vec<Token>,

    pub lexer: Lexer,
    pub file: Inclusion,
    /// The files that are waiting for an `#include` to end.
    pub outer_files: Vec<(Lexer, Inclusion)>,
    pub includes: Includes,
    pub conditionals: Vec<Conditional>,

    pub macros: Macros,
    pub pushed_macros: FxHashMap<Name, Vec<Option<MacroId>>>,
    /// The next token is the last.
    pub pending: Vec<Token>,
    /// The macros being rescanned, each with the length of `pending` beneath its result.
    pub active: Vec<(MacroId, usize)>,
    /// How many macro calls are reading or expanding their arguments.
    pub argument_depth: usize,
    /// The tokens that expansion has handled since it began at a name in a file, and in all.
    pub recent_work: usize,
    pub total_work: usize,
    pub spare_buffers: Vec<Vec<Token>>,
    pub counter: u32,
    pub is_pedantic: bool,
    /// Whether comments are to be kept or checked, and not only skipped.
    reads_comments: bool,
    pub has_reported_line_comment: bool,
    /// Set by a fatal error. From then on every token is `End`.
    pub stopped: bool,
}

impl<'a> Preprocessor<'a> {
    pub fn new(options: &'a Options<'a>, sink: &'a mut Sink) -> Preprocessor<'a> {
        let mut names = Names::default();
        for keyword in options.keywords {
            names.intern(keyword);
        }
        let [defined, va_args, va_opt] = ["defined", "__VA_ARGS__", "__VA_OPT__"].map(|word| names.intern(word));
        let is_pedantic = sink.wants(warning::PEDANTIC);
        let checks_comments = sink.wants(warning::COMMENT) || (is_pedantic && options.before_c99);
        Preprocessor {
            is_pedantic,
            reads_comments: (options.keep_comments || checks_comments) && !options.assembly,
            has_reported_line_comment: false,
            options,
            sink,
            macros: Macros::with_builtins(&mut names),
            names,
            words: Words { defined, va_args, va_opt },
            sources: SourceMap::new(),
            output: Vec::new(),
            lexer: Lexer::new(Text::Embedded(b""), 0, Dialect::default()),
            file: Inclusion::default(),
            outer_files: Vec::new(),
            includes: Includes::default(),
            conditionals: Vec::new(),
            pushed_macros: FxHashMap::default(),
            pending: Vec::new(),
            active: Vec::new(),
            argument_depth: 0,
            recent_work: 0,
            total_work: 0,
            spare_buffers: Vec::new(),
            counter: 0,
            stopped: false,
        }
    }

    pub fn run(mut self, path: &str, text: Text) -> Preprocessed {
        // Room that goes unused is never touched, but growing would copy. A table has a token in every two bytes.
        self.output.reserve((text.len() * 2 / 3).min(MAX_TOKENS));
        self.enter_main(path, text);
        let keeps_strays = self.options.assembly || self.options.for_printing;
        let end = loop {
            let token = self.next_expanded();
            match token.kind {
                TokenKind::End => break token,
                TokenKind::Other | TokenKind::Hash | TokenKind::HashHash if !keeps_strays => self.stray(token),
                _ if self.output.len() < MAX_TOKENS => self.output.push(token),
                _ => self.fatal(token.span, format!("the file has more than {MAX_TOKENS} tokens, which is the limit")),
            }
        };
        if self.stopped {
            self.output.clear();
        }
        self.output.push(end);
        let macros = if self.options.list_macros { self.macros.list(&self.names) } else { Vec::new() };
        let dependencies = self.includes.dependencies;
        Preprocessed { tokens: self.output, names: self.names, sources: self.sources, dependencies, macros }
    }

    #[cold]
    fn stray(&mut self, token: Token) {
        let spelling = token.spelling(&self.names);
        let message = match (spelling.iter().find(|&&byte| byte == b'"' || byte == b'\''), str::from_utf8(spelling)) {
            (Some(&quote), _) => format!("missing terminating {} character", char::from(quote)),
            (None, Ok(text)) if text.bytes().all(|byte| byte.is_ascii_graphic()) => {
                format!("stray '{text}' in program")
            }
            (None, Ok(text)) => {
                format!("stray character U+{:04X} in program", text.chars().next().map_or(0, u32::from))
            }
            (None, Err(_)) => format!("stray byte 0x{:02X} in program; names must be ASCII or UTF-8", spelling[0]),
        };
        self.error(token.span, message);
    }

    /// The next token, with directives carried out but no macro expanded.
    #[inline]
    pub fn next_raw(&mut self) -> Token {
        while let Some(&(id, _)) = self.active.last().filter(|&&(_, beneath)| beneath >= self.pending.len()) {
            self.macros.set_active(id, false);
            self.active.pop();
        }
        self.pending.pop().unwrap_or_else(|| self.next_from_file())
    }

    #[inline]
    fn next_from_file(&mut self) -> Token {
        while !self.stopped {
            let from = self.lexer.here();
            let mut token = self.lexer.next(&mut self.names);
            if self.reads_comments && token.span.start > from.start + 1 {
                self.read_comments(from, &mut token);
            }
            match token.kind {
                _ if self.lexer.in_directive => return token,
                TokenKind::Hash if token.flags & Token::LINE_START != 0 => {
                    self.directive(token);
                    // `#embed` and `#pragma` leave tokens.
                    if let Some(token) = self.pending.pop() {
                        return token;
                    }
                }
                // A macro call cannot go on past the end of its file.
                TokenKind::End if self.argument_depth == 0 && self.leave_file() => {}
                _ => {
                    self.file.saw_token(self.conditionals.len());
                    return token;
                }
            }
        }
        Token::new(TokenKind::End, Name::NONE, self.lexer.here())
    }

    /// Makes a token the next one again. The lexer repeats the end of a line or file by itself.
    pub fn put_back(&mut self, token: Token) {
        if token.kind != TokenKind::End || token.flags & Token::PAINTED != 0 {
            self.pending.push(token);
        }
    }

    pub fn sees_left_paren(&mut self) -> bool {
        match self.pending.last() {
            Some(token) => token.kind == TokenKind::LeftParen,
            None => self.lexer.sees_left_paren(),
        }
    }

    /// Reads an unexpanded token of this kind, or reports what is there instead and leaves it.
    pub fn expect(&mut self, kind: TokenKind, context: &str) -> Option<Token> {
        let token = self.next_raw();
        if token.kind == kind {
            return Some(token);
        }
        let wanted = if kind.is_spelled() { kind.text().to_owned() } else { format!("'{}'", kind.text()) };
        self.error(token.span, format!("expected {wanted} {context}"));
        self.put_back(token);
        None
    }

    /// An empty vector that has probably been allocated before.
    pub fn buffer(&mut self) -> Vec<Token> {
        self.spare_buffers.pop().unwrap_or_default()
    }

    pub fn recycle(&mut self, mut buffer: Vec<Token>) {
        buffer.clear();
        self.spare_buffers.push(buffer);
    }

    pub fn text(&self, token: Token) -> String {
        String::from_utf8_lossy(token.spelling(&self.names)).into_owned()
    }

    pub fn spelled(&mut self, kind: TokenKind, spelling: impl AsRef<[u8]>, span: Span) -> Token {
        Token::new(kind, self.names.intern(spelling), span)
    }

    pub fn emit(&mut self, diagnostic: Diagnostic) {
        if !self.stopped {
            self.sink.emit(&self.sources, diagnostic);
        }
        if self.sink.is_full() {
            self.stop();
        }
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.emit(Diagnostic::error(span, message));
    }

    pub fn warn(&mut self, warning: Warning, span: Span, message: impl Into<String>) {
        self.emit(Diagnostic::warning(warning, span, message));
    }

    pub fn note(&mut self, span: Span, message: String) {
        self.emit(Diagnostic { severity: Severity::Note, ..Diagnostic::error(span, message) });
    }

    #[cold]
    pub fn fatal(&mut self, span: Span, message: impl Into<String>) {
        self.error(span, message);
        self.stop();
    }

    pub fn stop(&mut self) {
        self.stopped = true;
        self.pending.clear();
    }
}
