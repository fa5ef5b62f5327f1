//! The C lexer and preprocessor.

#![forbid(unsafe_code)]

mod names;
mod token;

pub use names::{Name, Names};
pub use token::{Token, TokenKind};
use zsim_diag::{Sink, SourceMap, Text};

/// A translation unit after preprocessing.
pub struct Preprocessed {
    /// Ends with `TokenKind::End`.
    pub tokens: Vec<Token>,
    pub names: Names,
    /// The main file has path index 0.
    pub sources: SourceMap,
    /// Each file that was read from disk, once, and whether it is a system header.
    pub dependencies: Vec<(std::path::PathBuf, bool)>,
}

/// What `__has_attribute` and its kin ask the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    Attribute,
    CAttribute,
    Builtin,
    /// `__has_feature` and `__has_extension`.
    Feature,
}

#[derive(Clone, Default)]
pub struct Options<'a> {
    /// Distinct words that get the names 0, 1, 2 and so on.
    pub keywords: &'a [&'a str],
    /// `#define` lines. The preprocessor itself provides only the macros that change, such as `__LINE__`,
    /// and `__DATE__` and `__TIME__`.
    pub predefined: &'a str,
    /// The value of `__has_attribute(name)` and its kin.
    pub supports: Option<&'a (dyn Fn(Query, &str) -> u32 + Sync)>,
}

/// Preprocesses one file. After an error the tokens are still usable, so that parsing can report more.
pub fn preprocess(_path: &str, _text: Text, _options: &Options, _sink: &mut Sink) -> Preprocessed {
    unimplemented!("the directives land next")
}
