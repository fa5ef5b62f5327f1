//! `#include`: the stack of open files, and what lets a header be skipped the second time.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_diag::{Diagnostic, MAX_SOURCE_BYTES, Span, Text};

use crate::cursor::Dialect;
use crate::engine::Preprocessor;
use crate::lexer::Lexer;
use crate::search::{self, Found, Lookup};
use crate::{Folder, Name, TokenKind};

const MAX_DEPTH: usize = 200;
/// Headers that include themselves twice stay shallow and still never end.
const MAX_INCLUSIONS: usize = 200_000;

/// A file that is being read.
#[derive(Default)]
pub(crate) struct Inclusion {
    path: Rc<str>,
    identity: PathBuf,
    /// The folder in which `#include_next` starts.
    next_folder: usize,
    /// How many conditionals were open when it began.
    pub outer_conditionals: usize,
    pub guard: Guard,
    /// If only its macros are wanted: how many tokens there were before it.
    tokens_before: Option<usize>,
}

/// Whether everything so far in a file is inside one `#ifndef`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Guard {
    #[default]
    Unseen,
    Macro(Name),
    Unguarded,
}

#[derive(Default)]
pub(crate) struct Includes {
    pub main_path: String,
    pub dependencies: Vec<(PathBuf, bool)>,
    listed: FxHashSet<PathBuf>,
    lookups: FxHashMap<(SearchPlace, String), Option<Rc<Found>>>,
    guards: FxHashMap<PathBuf, Name>,
    once: FxHashSet<PathBuf>,
    count: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum SearchPlace {
    /// The folder at this position in the search path.
    Folder(usize),
    /// The folder of this file.
    Beside(Rc<str>),
}

/// What stands between `<>` or quotes.
pub(crate) struct HeaderName {
    pub name: String,
    quoted: bool,
    pub span: Span,
}

impl Inclusion {
    /// Notes a token or directive, met with this many conditionals open.
    #[inline]
    pub fn saw_token(&mut self, conditionals: usize) {
        if conditionals == self.outer_conditionals {
            self.guard = Guard::Unguarded;
        }
    }
}

impl Includes {
    pub fn depend_on(&mut self, found: &Found) {
        if found.on_disk && self.listed.insert(found.identity.clone()) {
            self.dependencies.push((found.path.clone().into(), found.system));
        }
    }
}

/// The text after translation phase 1 of the strict dialects.
fn replace_trigraphs(text: &Text) -> Text {
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for at in memchr::memchr_iter(b'?', text) {
        if let [_, b'?', third, ..] = text[at..]
            && let Some(index) = b"=()/'<>!-".iter().position(|&known| known == third)
        {
            replaced.extend_from_slice(&text[copied..at]);
            replaced.push(b"#[]\\^{}|~"[index]);
            copied = at + 3;
        }
    }
    if copied == 0 { text.clone() } else { [&replaced, &text[copied..]].concat().into() }
}

impl Preprocessor<'_> {
    /// Opens the main file, with the predefined macros and the command line stacked on top of it.
    pub fn enter_main(&mut self, path: &str, text: Text) {
        self.includes.main_path = path.to_owned();
        let identity = std::fs::canonicalize(path).unwrap_or_default();
        self.enter(&Found { path: path.into(), text, identity, on_disk: false, system: false }, 0, Span::NONE);
        self.outer_files.clear();
        let start = self.lexer.here();
        for (path, text) in [("<command line>", self.options.command_line), ("<built-in>", self.options.predefined)] {
            let found =
                Found { path: path.into(), text: text.into(), identity: path.into(), on_disk: false, system: false };
            self.enter(&found, 0, start);
        }
    }

    /// Adds text to the source map, and starts to read it.
    pub fn open(&mut self, path: &str, mut text: Text, included_at: Span, system: bool) -> Lexer {
        if self.sources.source_bytes() + text.len() >= MAX_SOURCE_BYTES {
            self.fatal(
                included_at,
                format!("'{path}' takes the text past {} MiB, which is the limit", MAX_SOURCE_BYTES >> 20),
            );
            text = Text::Embedded(b"");
        }
        let file = self.sources.add_included(path, text.clone(), included_at, system);
        let dialect = Dialect { assembly: self.options.assembly, line_comments: !self.options.c89_comments };
        Lexer::new(text, self.sources.span(file, 0..0).start, dialect)
    }

    fn enter(&mut self, found: &Found, next_folder: usize, included_at: Span) {
        let text = if self.options.trigraphs { replace_trigraphs(&found.text) } else { found.text.clone() };
        let lexer = self.open(&found.path, text, included_at, found.system);
        if let [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] = *found.text {
            self.fatal(lexer.here(), "the file is saved as UTF-16; save it as UTF-8");
        }
        let (path, identity, outer_conditionals) =
            (found.path[..].into(), found.identity.clone(), self.conditionals.len());
        let file = Inclusion { path, identity, next_folder, outer_conditionals, ..Inclusion::default() };
        self.outer_files.push((std::mem::replace(&mut self.lexer, lexer), std::mem::replace(&mut self.file, file)));
    }

    /// Ends the current file, and says whether another goes on.
    pub fn leave_file(&mut self) -> bool {
        if let Some(span) = self.lexer.open_comment.take() {
            self.fatal(span, "this comment is never closed");
        }
        for open in self.conditionals.split_off(self.file.outer_conditionals) {
            self.error(open.span, "this conditional has no #endif");
        }
        let Some((lexer, file)) = self.outer_files.pop() else { return false };
        self.lexer = lexer;
        let finished = std::mem::replace(&mut self.file, file);
        self.output.truncate(finished.tokens_before.unwrap_or(usize::MAX));
        if let Guard::Macro(name) = finished.guard {
            self.includes.guards.insert(finished.identity, name);
        }
        true
    }

    pub fn include_once(&mut self) {
        self.includes.once.insert(self.file.identity.clone());
    }

    pub fn include(&mut self, next: bool) {
        let header = self.header_name();
        if header.is_some() {
            self.expect_end();
        }
        self.end_directive();
        let Some(header) = header else { return };
        let Some((found, next_folder)) = self.find(&header, next) else { return self.not_found(&header) };
        self.includes.depend_on(&found);
        let is_guarded =
            self.includes.guards.get(&found.identity).is_some_and(|&name| self.macros.find(name).is_some());
        if is_guarded || self.includes.once.contains(&found.identity) {
            return;
        }
        self.includes.count += 1;
        if self.outer_files.len() >= MAX_DEPTH {
            self.fatal(
                header.span,
                format!("#include is nested more than {MAX_DEPTH} deep; is an include guard missing?"),
            );
        } else if self.includes.count > MAX_INCLUSIONS {
            self.fatal(header.span, format!("runaway #include: more than {MAX_INCLUSIONS} files have been included"));
        } else if self.argument_depth > 0 {
            self.fatal(header.span, "#include cannot be inside the arguments of a macro");
        } else {
            self.enter(&found, next_folder, header.span);
        }
    }

    /// What `-imacros` stands for: an `#include` whose text is dropped.
    pub fn include_macros(&mut self) {
        let depth = self.outer_files.len();
        self.include(false);
        if self.outer_files.len() > depth {
            self.file.tokens_before = Some(self.output.len());
        }
    }

    pub fn has_include(&mut self, next: bool) -> Option<u32> {
        let header = self.header_name()?;
        Some(self.find(&header, next).is_some().into())
    }

    pub fn header_name(&mut self) -> Option<HeaderName> {
        let direct = if self.pending.is_empty() { self.lexer.header_name(&mut self.names) } else { None };
        let (spelling, span) = match direct {
            Some((name, span)) => (self.names.text(name).into_owned(), span),
            None => self.computed_header_name()?,
        };
        Some(HeaderName { name: spelling[1..spelling.len() - 1].to_owned(), quoted: spelling.starts_with('"'), span })
    }

    /// A header's name that comes from macros, with its delimiters.
    fn computed_header_name(&mut self) -> Option<(String, Span)> {
        let mut tokens = vec![self.next_expanded()];
        while tokens[0].kind == TokenKind::Less && !matches!(tokens.last()?.kind, TokenKind::Greater | TokenKind::End) {
            tokens.push(self.next_expanded());
        }
        let (first, last) = (tokens[0], *tokens.last()?);
        let spelling = String::from_utf8_lossy(&crate::print::join(&tokens, &self.names)).into_owned();
        if (first.kind, last.kind) == (TokenKind::Less, TokenKind::Greater)
            || first.kind == TokenKind::String && spelling.starts_with('"')
        {
            return Some((spelling, first.span.to(last.span)));
        }
        self.error(first.span, "expected \"file\" or <file>");
        self.put_back(last);
        None
    }

    /// The header, and the folder after the one that holds it.
    pub fn find(&mut self, header: &HeaderName, next: bool) -> Option<(Rc<Found>, usize)> {
        let (folders, name) = (self.options.folders, &header.name);
        if header.quoted && !next || Path::new(name).is_absolute() {
            let (includer, system) = (self.file.path.clone(), self.sources.in_system_header(header.span));
            let lookup = || search::beside(&includer, name, folders, system);
            if let Some(found) = self.remembered(SearchPlace::Beside(includer.clone()), header, lookup) {
                return Some((found, 0));
            }
        }
        let mut folders = folders.iter().enumerate().skip(if next { self.file.next_folder } else { 0 });
        folders.find_map(|(index, folder)| {
            let applies = header.quoted || !matches!(folder, Folder::Quoted(_));
            applies.then(|| {
                Some((self.remembered(SearchPlace::Folder(index), header, || folder.find(name))?, index + 1))
            })?
        })
    }

    fn remembered(
        &mut self,
        place: SearchPlace,
        header: &HeaderName,
        lookup: impl FnOnce() -> Lookup,
    ) -> Option<Rc<Found>> {
        let key = (place, header.name.clone());
        if let Some(known) = self.includes.lookups.get(&key) {
            return known.clone();
        }
        let found = lookup().map_err(|problem| self.fatal(header.span, problem)).ok()?.map(Rc::new);
        self.includes.lookups.insert(key, found.clone());
        found
    }

    pub fn not_found(&mut self, header: &HeaderName) {
        let name = &header.name;
        if self.options.missing_headers_are_generated {
            return self.includes.dependencies.push((name.into(), false));
        }
        let beside = Path::new(&*self.file.path).parent().unwrap_or(Path::new(""));
        let mut error = Diagnostic::error(header.span, format!("'{name}' file not found"));
        if !header.quoted && beside.join(name).is_file() {
            error = error.help(format!("it is beside this file, so write \"{name}\" with quotes"));
        } else {
            let folders = self.options.folders.iter().filter_map(Folder::path).chain([beside]);
            let embedded = self.options.standard_headers.map(|list| list()).unwrap_or_default();
            let wanted = name.replace('\\', "/");
            let on_disk = folders.flat_map(|folder| search::neighbours(folder, &wanted));
            error = error.suggest(name, on_disk.chain(embedded.into_iter().map(str::to_owned)));
        }
        self.emit(error);
        self.stop();
    }
}
