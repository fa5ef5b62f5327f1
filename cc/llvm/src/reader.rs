//! The reader's state, and its steps over tokens.

use std::str::FromStr;

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_diag::{Diagnostic, FileId, SourceMap, Span};
use zsim_ir::{Convention, DataModel, Module, Symbol};

use crate::lexer::{self, Class, Token};
use crate::metadata::Metadata;
use crate::passing::Pointee;
use crate::types::Types;

/// How deep types and constants may nest.
const MAX_NESTING: usize = 256;

pub type Result<T> = std::result::Result<T, Box<Diagnostic>>;

pub struct Reader<'t> {
    pub sources: &'t SourceMap,
    file: FileId,
    tokens: Vec<Token<'t>>,
    /// The position of the next token.
    pub at: usize,
    nesting: usize,
    pub module: Module,
    /// What makes an atomic operation so, on a machine with interrupts.
    pub interlock: Option<zsim_ir::Interlock>,
    pub types: Types<'t>,
    pub metadata: Metadata<'t>,
    /// Where the contents of each `attributes #N` start.
    pub attribute_groups: FxHashMap<&'t [u8], usize>,
    pub symbols: FxHashMap<&'t [u8], Symbol>,
    /// Those with a body anywhere in the file.
    pub defined_functions: FxHashSet<Symbol>,
    /// For each function, what its parameters point to.
    pub pointees: FxHashMap<Symbol, Vec<Option<Pointee>>>,
    /// The size of `wchar_t`, if the file says.
    pub wide_character_bytes: Option<u32>,
    /// For each function, the blocks whose addresses are taken.
    pub labels: FxHashMap<Symbol, Vec<Token<'t>>>,
}

impl<'t> Reader<'t> {
    pub fn new(
        sources: &'t SourceMap,
        file: FileId,
        model: DataModel,
        interlock: Option<zsim_ir::Interlock>,
    ) -> Result<Reader<'t>> {
        let text = sources.text(file);
        let error = |at: usize, message: &str| Diagnostic::error(sources.span(file, at..at + 1), message);
        if text.starts_with(b"BC\xC0\xDE") {
            return Err(error(0, "this is LLVM bitcode; zsim reads the text that 'clang -S -emit-llvm' writes").into());
        }
        let tokens = lexer::tokenise(text).map_err(|at| error(at, "this quote is never closed"))?;
        let mut module = Module::new(model);
        module.debug.files.push(sources.path(file).into());
        module.calls.convention = Convention::Llvm;
        Ok(Reader {
            sources,
            file,
            tokens,
            at: 0,
            nesting: 0,
            module,
            interlock,
            types: Types::new(model),
            metadata: Metadata::default(),
            attribute_groups: FxHashMap::default(),
            symbols: FxHashMap::default(),
            defined_functions: FxHashSet::default(),
            pointees: FxHashMap::default(),
            wide_character_bytes: None,
            labels: FxHashMap::default(),
        })
    }

    pub fn token_at(&self, position: usize) -> Token<'t> {
        self.tokens[position.min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> Token<'t> {
        self.token_at(self.at)
    }

    pub fn next(&mut self) -> Token<'t> {
        self.at += 1;
        self.token_at(self.at - 1)
    }

    pub fn span(&self, token: Token) -> Span {
        self.sources.span(self.file, token.range())
    }

    pub fn error(&self, token: Token, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::error(self.span(token), message).into()
    }

    pub fn unsupported(&self, token: Token, what: impl std::fmt::Display) -> Box<Diagnostic> {
        self.error(token, format!("{what} is not supported"))
    }

    pub fn expected(&self, what: &str) -> Box<Diagnostic> {
        self.error(self.peek(), format!("expected {what}"))
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        self.at += usize::from(found);
        found
    }

    /// Reads `, word`.
    pub fn eat_after_comma(&mut self, word: &str) -> bool {
        let found = self.peek().is(",") && self.token_at(self.at + 1).is(word);
        self.at += 2 * usize::from(found);
        found
    }

    /// Reads a comma, unless it is the one before an instruction's metadata.
    pub fn eat_operand_comma(&mut self) -> bool {
        self.token_at(self.at + 1).class != Class::Metadata && self.eat(",")
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("'{text}'"))) }
    }

    pub fn take(&mut self, class: Class, what: &str) -> Result<Token<'t>> {
        if self.peek().class == class { Ok(self.next()) } else { Err(self.expected(what)) }
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let number = self.peek().word().parse().map_err(|_| self.expected("a number in range"))?;
        self.at += 1;
        Ok(number)
    }

    pub fn alignment(&mut self) -> Result<u32> {
        let (token, align) = (self.peek(), self.number::<u32>()?);
        if align.is_power_of_two() { Ok(align) } else { Err(self.error(token, "an alignment is a power of two")) }
    }

    /// Reads `addrspace(N)`, if it is there.
    pub fn address_space(&mut self) -> Result<u8> {
        if !self.eat("addrspace") {
            return Ok(0);
        }
        self.expect("(")?;
        let space = self.number()?;
        self.expect(")").map(|()| space)
    }

    /// Items with commas between them, and then `closing`.
    pub fn list<T>(&mut self, closing: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while self.list_continues(closing, items.len())? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn list_continues(&mut self, closing: &str, read: usize) -> Result<bool> {
        if self.eat(closing) {
            return Ok(false);
        } else if read > 0 && !self.eat(",") {
            return Err(self.expected(&format!("',' or '{closing}'")));
        }
        Ok(true)
    }

    /// Skips one token or, from an opening bracket, all up to its match.
    pub fn skip_item(&mut self) -> Result<()> {
        let (first, mut depth) = (self.peek(), 0usize);
        loop {
            let token = self.next();
            match (token.class, token.text) {
                (Class::End, _) => return Err(self.error(first, "the file ends before this is closed")),
                (Class::Mark, b"(" | b"[" | b"{" | b"<") => depth += 1,
                (Class::Mark, b")" | b"]" | b"}" | b">") => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    pub fn skip_arguments(&mut self) -> Result<()> {
        if self.peek().is("(") { self.skip_item() } else { Ok(()) }
    }

    /// Reads somewhere else, and comes back.
    pub fn visit<T>(&mut self, position: usize, read: impl FnOnce(&mut Self) -> T) -> T {
        let resume = std::mem::replace(&mut self.at, position);
        let value = read(self);
        self.at = resume;
        value
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(self.peek(), format!("types and constants nest at most {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let value = read(self);
        self.nesting -= 1;
        value
    }

    pub fn symbol(&self, token: Token) -> Result<Symbol> {
        self.symbols.get(token.text).copied().ok_or_else(|| {
            let known = self.symbols.keys().map(|name| String::from_utf8_lossy(name));
            Box::new(self.error(token, format!("'@{}' is not declared", token.name())).suggest(&token.name(), known))
        })
    }
}
