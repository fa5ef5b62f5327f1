//! A range of source text.

/// A range of positions in a `SourceMap`. Every file, and every macro expansion, has positions of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// No place at all.
    pub const NONE: Span = Span { start: 0, end: 0 };

    pub const fn new(start: u32, end: u32) -> Span {
        Span { start, end }
    }

    pub const fn is_none(self) -> bool {
        self.start == 0
    }

    /// From the start of this span to the end of `last`. The two may come from different expansions.
    pub const fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    /// The empty span just past this one, where a missing `;` belongs.
    pub const fn after(self) -> Span {
        Span { start: self.end, end: self.end }
    }

    /// The part at these byte offsets from the start.
    pub const fn slice(self, offsets: std::ops::Range<usize>) -> Span {
        Span { start: self.start + offsets.start as u32, end: self.start + offsets.end as u32 }
    }
}
