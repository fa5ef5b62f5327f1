//! Turns positions back into files, lines and macro expansions.
//!
//! Files take consecutive ranges of the lower half of the positions, one for each time they are included.
//! A macro expansion takes a range of the upper half as long as the macro's body, so a token from the body
//! remembers both where it is spelled and what expanded it, in eight bytes.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use crate::Span;

const FIRST_EXPANDED: u32 = 1 << 31;

/// The most text that one source map holds, counting a file each time it is included.
pub const MAX_SOURCE_BYTES: usize = 1 << 30;

/// A file's bytes, in any encoding. It is cheap to clone.
#[derive(Clone, Debug)]
pub enum Text {
    Embedded(&'static [u8]),
    Shared(Arc<Vec<u8>>),
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Text::Embedded(bytes) => bytes,
            Text::Shared(bytes) => bytes,
        }
    }
}

impl From<Vec<u8>> for Text {
    fn from(bytes: Vec<u8>) -> Text {
        Text::Shared(Arc::new(bytes))
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        text.into_bytes().into()
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Text {
        bytes.to_vec().into()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        text.as_bytes().into()
    }
}

/// One inclusion of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u32);

/// A position as people name it, after `#line`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourcePlace<'a> {
    pub path: &'a str,
    /// The same for equal paths, and counted from 0 in order of first use: a cheap key for `path`.
    pub path_index: u32,
    /// From 1.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
}

#[derive(Debug)]
struct File {
    start: u32,
    path: u32,
    text: Text,
    included_at: Span,
    /// The position from which this is a system header.
    system_from: u32,
    line_starts: OnceLock<Vec<u32>>,
    renumberings: Vec<Renumbering>,
}

/// The effect of a `#line`.
#[derive(Debug)]
struct Renumbering {
    from_index: u32,
    line: u32,
    path: u32,
}

#[derive(Debug)]
struct Expansion {
    /// Where the body is spelled.
    body: u32,
    /// The macro's name where it is used, which may be in another expansion.
    call: Span,
    /// The start of the outermost call, in a file.
    origin: u32,
}

#[derive(Debug, Default)]
pub struct SourceMap {
    files: Vec<File>,
    paths: Vec<Arc<str>>,
    path_indices: rustc_hash::FxHashMap<Arc<str>, u32>,
    expansion_starts: Vec<u32>,
    expansions: Vec<Expansion>,
    expanded_bytes: u32,
}

impl File {
    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let text = &*self.text;
            let first = if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
            let ends = memchr::memchr2_iter(b'\n', b'\r', text)
                .filter(|&at| text[at] == b'\n' || text.get(at + 1) != Some(&b'\n'));
            std::iter::once(first).chain(ends.map(|at| at as u32 + 1)).collect()
        })
    }

    fn line_index(&self, position: u32) -> usize {
        self.line_starts().partition_point(|&start| start <= position - self.start).saturating_sub(1)
    }
}

impl SourceMap {
    pub fn new() -> SourceMap {
        SourceMap::default()
    }

    /// Adds a file that nothing includes. Its reader keeps the total under `MAX_SOURCE_BYTES`.
    pub fn add(&mut self, path: &str, text: impl Into<Text>) -> FileId {
        self.add_included(path, text.into(), Span::NONE, false)
    }

    pub fn add_included(&mut self, path: &str, text: Text, included_at: Span, system: bool) -> FileId {
        let start = self.source_bytes() as u32 + 1;
        let path = self.path_index(path);
        let system_from = if system { 0 } else { u32::MAX };
        let (line_starts, renumberings) = Default::default();
        self.files.push(File { start, path, text, included_at, system_from, line_starts, renumberings });
        FileId(self.files.len() as u32 - 1)
    }

    /// How much text has been added.
    pub fn source_bytes(&self) -> usize {
        self.files.last().map_or(0, |file| file.start as usize + file.text.len())
    }

    fn path_index(&mut self, path: &str) -> u32 {
        self.path_indices.get(path).copied().unwrap_or_else(|| {
            let (path, index) = (Arc::<str>::from(path), self.paths.len() as u32);
            self.paths.push(path.clone());
            self.path_indices.insert(path, index);
            index
        })
    }

    pub fn text(&self, file: FileId) -> &Text {
        &self.files[file.0 as usize].text
    }

    /// The path that the file was added under, whatever `#line` says.
    pub fn path(&self, file: FileId) -> &str {
        &self.paths[self.files[file.0 as usize].path as usize]
    }

    /// The span of these byte offsets in a file.
    pub fn span(&self, file: FileId, offsets: Range<usize>) -> Span {
        let start = self.files[file.0 as usize].start;
        Span::new(start, start).slice(offsets)
    }

    /// Gives the line after the one that holds `directive` a new number and, optionally, a new path.
    pub fn renumber(&mut self, directive: Span, line: u32, path: Option<&str>) {
        let Some(current) = self.place(directive).map(|place| place.path_index) else { return };
        let path = path.map_or(current, |path| self.path_index(path));
        let position = self.origin(directive.start);
        let index = self.file_index(position);
        let file = &mut self.files[index];
        file.renumberings.push(Renumbering { from_index: file.line_index(position) as u32 + 1, line, path });
    }

    /// Makes the rest of the file a system header.
    pub fn mark_system(&mut self, from: Span) {
        let position = self.origin(from.start);
        let index = self.file_index(position);
        self.files[index].system_from = self.files[index].system_from.min(position);
    }

    /// Records that the macro whose body is spelled at `body` is expanded at `call`. Adding the result
    /// (with wrapping) to a position in the body gives its position in this expansion. Gives `None` once
    /// positions have run out.
    pub fn expand(&mut self, body: Span, call: Span) -> Option<u32> {
        let start = FIRST_EXPANDED + self.expanded_bytes;
        self.expanded_bytes = start.checked_add(body.end - body.start + 1)? - FIRST_EXPANDED;
        let origin = self.origin(call.start);
        self.expansion_starts.push(start);
        self.expansions.push(Expansion { body: body.start, call, origin });
        Some(start.wrapping_sub(body.start))
    }

    fn expansion_index(&self, position: u32) -> Option<usize> {
        if position < FIRST_EXPANDED {
            return None;
        }
        // While macros are being expanded, the answer is nearly always among the last few.
        let recent = self.expansion_starts.len().saturating_sub(16);
        let from = if *self.expansion_starts.get(recent)? <= position { recent } else { 0 };
        (from + self.expansion_starts[from..].partition_point(|&start| start <= position)).checked_sub(1)
    }

    fn file_index(&self, position: u32) -> usize {
        self.files.partition_point(|file| file.start <= position).saturating_sub(1)
    }

    /// The position in a file that the user would point to: the outermost macro call, if there is one.
    fn origin(&self, position: u32) -> u32 {
        self.expansion_index(position).map_or(position, |index| self.expansions[index].origin)
    }

    /// Whether the span starts in the body of a macro. A macro's arguments keep their own places.
    pub fn is_expanded(&self, span: Span) -> bool {
        span.start >= FIRST_EXPANDED
    }

    /// For a span that starts in a macro's body: where that is spelled, and the macro's name at its call.
    pub fn expansion(&self, span: Span) -> Option<(Span, Span)> {
        let index = self.expansion_index(span.start)?;
        let expansion = &self.expansions[index];
        let spelled = |position: u32| position - self.expansion_starts[index] + expansion.body;
        let end = if self.expansion_index(span.end) == Some(index) { span.end } else { span.start };
        Some((Span::new(spelled(span.start), spelled(end)), expansion.call))
    }

    /// The span in a file, with each end that is in a macro's body moved to the outermost call.
    pub fn outermost(&self, mut span: Span) -> Span {
        while let Some(index) = self.expansion_index(span.start) {
            span.start = self.expansions[index].call.start;
        }
        while let Some(index) = self.expansion_index(span.end) {
            span.end = self.expansions[index].call.end;
        }
        span
    }

    fn file_at(&self, span: Span) -> Option<(&File, u32)> {
        let position = self.origin(span.start);
        let file = self.files.get(self.file_index(position))?;
        (file.start..=file.start + file.text.len() as u32).contains(&position).then_some((file, position))
    }

    /// The inclusion that holds the span's start, or its outermost macro call.
    pub fn file(&self, span: Span) -> Option<FileId> {
        self.file_at(span).map(|(_, position)| FileId(self.file_index(position) as u32))
    }

    /// Where the span starts. In a macro's body, that is the outermost call.
    pub fn place(&self, span: Span) -> Option<SourcePlace<'_>> {
        let (file, position) = self.file_at(span)?;
        let index = file.line_index(position) as u32;
        let column = (position - file.start).saturating_sub(file.line_starts()[index as usize]) + 1;
        let applied = file.renumberings.partition_point(|renumbering| renumbering.from_index <= index);
        let (path_index, line) = match file.renumberings[..applied].last() {
            Some(last) => (last.path, last.line.saturating_add(index - last.from_index)),
            None => (file.path, index + 1),
        };
        Some(SourcePlace { path: &self.paths[path_index as usize], path_index, line, column })
    }

    /// The line that holds the span's start, without its ending, and the span's offsets in it.
    pub(crate) fn line(&self, span: Span) -> Option<(&[u8], Range<usize>)> {
        let (file, position) = self.file_at(span)?;
        let index = file.line_index(position);
        let first = file.line_starts()[index] as usize;
        let next = file.line_starts().get(index + 1).map_or(file.text.len(), |&next| next as usize);
        let line = file.text[first..next].trim_ascii_end();
        let offset =
            |position: u32| (position.saturating_sub(file.start) as usize).saturating_sub(first).min(line.len());
        Some((line, offset(position)..offset(self.outermost(span).end.max(position))))
    }

    /// The bytes that a span within one file or one macro body is spelled with.
    pub fn spelling(&self, span: Span) -> &[u8] {
        let span = self.expansion(span).map_or(span, |(spelled, _)| spelled);
        let Some((file, start)) = self.file_at(span) else { return &[] };
        file.text.get((start - file.start) as usize..span.end.wrapping_sub(file.start) as usize).unwrap_or(&[])
    }

    /// The `#include` that brought in the file of this span.
    pub fn included_at(&self, span: Span) -> Option<Span> {
        self.file_at(span).map(|(file, _)| file.included_at).filter(|at| !at.is_none())
    }

    /// Whether the span, or its outermost macro call, is in a system header.
    pub fn in_system_header(&self, span: Span) -> bool {
        self.file_at(span).is_some_and(|(file, position)| position >= file.system_from)
    }

    /// Whether the span starts in a system header, or in the body of a macro that one defines.
    pub fn is_spelled_in_system_header(&self, span: Span) -> bool {
        self.in_system_header(self.expansion(span).map_or(span, |(spelled, _)| spelled))
    }

    /// A key that sorts spans in the order in which the preprocessor meets them.
    pub(crate) fn reading_order(&self, span: Span) -> Vec<u32> {
        let chain = std::iter::successors(Some(span), |&span| self.included_at(span));
        let mut key: Vec<u32> = chain.map(|span| self.origin(span.start)).collect();
        key.reverse();
        key
    }
}
