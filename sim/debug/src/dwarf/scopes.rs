//! The tree of blocks and inlined calls in a function, and the variables in them.

use std::ops::Range;
use std::rc::Rc;

use super::{Die, Dwarf, Entry, number, reference};
use crate::program::Line;

/// The compiler nests at most 200.
const MAX_DEPTH: usize = 256;

/// A function, a block or an inlined call.
pub struct Scope<'a> {
    pub die: Die,
    /// The name and entry of the function, unless it is a block.
    pub function: Option<(&'a str, Die)>,
    /// The place of the call, if it is inlined.
    pub call: Option<Line<'a>>,
    pub code: Vec<Range<u32>>,
    pub variables: Vec<Variable<'a>>,
    children: Vec<Rc<Scope<'a>>>,
}

#[derive(Clone, Copy)]
pub struct Variable<'a> {
    pub name: &'a str,
    pub die: Die,
    pub is_parameter: bool,
}

impl<'a> Scope<'a> {
    pub fn holds(&self, pc: u32) -> bool {
        self.code.iter().any(|code| code.contains(&pc))
    }

    /// This scope and those within it that hold a parcel, outermost first.
    pub fn nest(self: Rc<Self>, pc: u32) -> impl Iterator<Item = Rc<Scope<'a>>> {
        std::iter::successors(Some(self), move |scope| scope.children.iter().find(|child| child.holds(pc)).cloned())
    }
}

impl<'a> Dwarf<'a> {
    pub(super) fn scope(&self, die: Die, entry: &Entry<'a>, depth: usize) -> Rc<Scope<'a>> {
        let declaration = reference(die.unit, entry, gimli::DW_AT_abstract_origin).unwrap_or(die);
        let name = self.entry(declaration).and_then(|entry| self.name(die.unit, &entry));
        let file = number(entry, gimli::DW_AT_call_file).and_then(|file| self.file(die.unit, file.into()));
        let mut scope = Scope {
            die,
            function: name.map(|name| (name, declaration)),
            call: file.zip(number(entry, gimli::DW_AT_call_line)).map(|(file, number)| Line { file, number }),
            code: self.code(die.unit, entry),
            variables: Vec::new(),
            children: Vec::new(),
        };
        for (die, child) in self.children(die) {
            match child.tag() {
                tag @ (gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter) => {
                    let is_parameter = tag == gimli::DW_TAG_formal_parameter;
                    scope.variables.extend(self.name(die.unit, &child).map(|name| Variable {
                        name,
                        die,
                        is_parameter,
                    }));
                }
                gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine if depth < MAX_DEPTH => {
                    scope.children.push(self.scope(die, &child, depth + 1));
                }
                _ => {}
            }
        }
        Rc::new(scope)
    }
}
