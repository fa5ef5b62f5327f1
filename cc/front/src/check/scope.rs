//! Which declaration each name stands for.
//!
//! Declarations form one stack. Each name points at its innermost one, which points at the one that it hides.

use zsim_diag::Span;
use zsim_preprocess::Name;

use crate::tree::{LabelId, ObjectId};
use crate::types::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Ordinary,
    Tag,
    /// Only the labels that `__label__` declares.
    Label,
}

#[derive(Clone, Copy, Debug)]
pub enum Binding {
    Object(ObjectId),
    Typedef(Ty),
    Enumerator(zsim_ir::Bits, Ty),
    Tag(Ty),
    Label(LabelId),
}

#[derive(Clone, Copy, Debug)]
pub struct ScopeEntry {
    pub name: Name,
    pub binding: Binding,
    pub span: Span,
    hides: u32,
}

const NONE: u32 = u32::MAX;

pub struct Scopes {
    innermost: Vec<[u32; 3]>,
    entries: Vec<ScopeEntry>,
    /// Where each scope but the file's begins in `entries`.
    starts: Vec<usize>,
}

impl Binding {
    fn space(self) -> Space {
        match self {
            Binding::Tag(_) => Space::Tag,
            Binding::Label(_) => Space::Label,
            _ => Space::Ordinary,
        }
    }
}

impl Scopes {
    pub fn new(name_count: usize) -> Scopes {
        Scopes { innermost: vec![[NONE; 3]; name_count], entries: Vec::new(), starts: Vec::new() }
    }

    pub fn is_file_scope(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn open(&mut self) {
        self.starts.push(self.entries.len());
    }

    /// Gives what the scope declared, in order.
    pub fn close(&mut self) -> Vec<ScopeEntry> {
        let entries = self.entries.split_off(self.starts.pop().unwrap_or(self.entries.len()));
        for entry in entries.iter().rev() {
            self.innermost[entry.name.index()][entry.binding.space() as usize] = entry.hides;
        }
        entries
    }

    /// Opens a scope that holds what a closed one did.
    pub fn reopen(&mut self, entries: &[ScopeEntry]) {
        self.open();
        entries.iter().for_each(|entry| self.bind(entry.name, entry.binding, entry.span));
    }

    pub fn bind(&mut self, name: Name, binding: Binding, span: Span) {
        let innermost = &mut self.innermost[name.index()][binding.space() as usize];
        let hides = std::mem::replace(innermost, self.entries.len() as u32);
        self.entries.push(ScopeEntry { name, binding, span, hides });
    }

    pub fn find(&self, space: Space, name: Name) -> Option<&ScopeEntry> {
        self.entries.get(self.innermost[name.index()][space as usize] as usize)
    }

    /// As `find`, in the innermost scope alone.
    pub fn find_here(&self, space: Space, name: Name) -> Option<ScopeEntry> {
        let index = self.innermost[name.index()][space as usize] as usize;
        self.entries.get(index).copied().filter(|_| index >= self.starts.last().copied().unwrap_or(0))
    }

    /// The visible names whose bindings pass a test, for spelling suggestions.
    pub fn visible(&self, wanted: impl Fn(Binding) -> bool) -> impl Iterator<Item = Name> {
        self.entries.iter().rev().filter(move |entry| wanted(entry.binding)).map(|entry| entry.name)
    }
}
