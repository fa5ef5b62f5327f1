//! The C lexer and preprocessor.
//!
//! A whole translation unit becomes one vector of 16-byte tokens. `engine` pulls tokens from `lexer`,
//! hands lines that start with `#` to `directive`, and names of macros to `expand`.

#![forbid(unsafe_code)]

mod builtin;
mod comment;
mod condition;
mod conditional;
mod cursor;
mod definition;
mod directive;
mod embed;
mod engine;
mod expand;
mod include;
mod lexer;
pub mod literal;
mod names;
mod pragma;
mod print;
mod search;
mod substitute;
mod token;
pub mod warning;

use std::path::PathBuf;

pub use names::{Name, Names};
pub use search::Folder;
pub use token::{Token, TokenKind};
use zsim_diag::{Sink, SourceMap, Text};
use zsim_files::PrefixMap;

/// A translation unit after preprocessing.
pub struct Preprocessed {
    /// Ends with `TokenKind::End`.
    pub tokens: Vec<Token>,
    pub names: Names,
    /// The main file has path index 0.
    pub sources: SourceMap,
    /// Each file that was read from disk, once, and whether it is a system header.
    pub dependencies: Vec<(PathBuf, bool)>,
    /// Each macro that is defined at the end, as a `#define` line, if `Options::list_macros` asks for them.
    pub macros: Vec<u8>,
}

/// What `__has_attribute` and its kin ask the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    Attribute,
    CAttribute,
    Builtin,
    /// `__has_feature` and `__has_extension`.
    Feature,
    /// Whether a name that follows `-W` is one that the compiler knows.
    Warning,
}

/// Answers `__has_attribute(name)` and its kin.
pub type Supports<'a> = &'a (dyn Fn(Query, &str) -> u32 + Sync);

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Distinct words that get the names 0, 1, 2 and so on.
    pub keywords: &'a [&'a str],
    /// `#define` lines. The preprocessor itself provides only the macros that change, such as `__LINE__`,
    /// and `__DATE__` and `__TIME__`.
    pub predefined: &'a str,
    /// Directives for `-D`, `-U` and `-include`.
    pub command_line: &'a str,
    pub supports: Option<Supports<'a>>,
    /// Where headers are looked for, in order.
    pub folders: &'a [Folder],
    /// The names of the embedded headers, for spelling suggestions.
    pub standard_headers: Option<fn() -> Vec<&'static str>>,
    /// Assembly: `;` starts a comment, a `#` line that is no directive is a comment, and nothing is stray.
    pub assembly: bool,
    /// Whether the tokens will only be printed, so that stray characters and all pragmas pass through.
    pub for_printing: bool,
    /// Whether `??=` is `#`, as in the strict ISO dialects.
    pub trigraphs: bool,
    /// Whether `//*` is a division and a comment, as in C89.
    pub c89_comments: bool,
    /// Whether the dialect is older than C99, or than C23. `-pedantic` reports what came later.
    pub before_c99: bool,
    pub before_c23: bool,
    /// Whether `true` is 1 in a condition, as in C23.
    pub true_is_keyword: bool,
    /// Whether `'\xff'` is 255 in a condition.
    pub unsigned_char: bool,
    /// Whether a header that is not found is only a dependency, as with `-MG`.
    pub missing_headers_are_generated: bool,
    pub list_macros: bool,
    /// `-C`: comments outside directives stay, as tokens of kind `Other`.
    pub keep_comments: bool,
    /// What `__FILE__` and `__BASE_FILE__` make of a path.
    pub prefixes: Option<&'a PrefixMap>,
    /// The seconds since 1970 that `__DATE__` and `__TIME__` give.
    pub epoch: u64,
}

/// Preprocesses one file. After an error the tokens are still usable, so that parsing can report more.
/// After a fatal one, such as a missing header, only `End` is left.
pub fn preprocess(path: &str, text: Text, options: &Options, sink: &mut Sink) -> Preprocessed {
    engine::Preprocessor::new(options, sink).run(path, text)
}
