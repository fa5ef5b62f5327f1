//! Looking at a stopped program from one of its frames. Nothing here changes it.

mod memory;
mod registers;

use std::cell::OnceCell;
use std::ops::Range;

use zsim_diag::Result;
use zsim_isa::DataModel;

pub use memory::{Address, MemoryCell, MemoryUnit};
pub use registers::{RegisterGroup, RegisterValue};

use crate::expression::Remembered;
use crate::frame::Frame;
use crate::state::{Extent, State};
use crate::value::{Format, Number, Printer, Value};

/// The view from one frame: its variables, the expressions over them, its registers, and memory.
pub struct Inspector<'a> {
    pub(crate) state: State<'a>,
    pub(crate) frame: Frame,
    pub(crate) remembered: &'a Remembered,
    delayed_stores: OnceCell<Vec<Extent>>,
}

/// A variable, or a node below one in its tree of values.
#[derive(Clone)]
pub struct NamedValue {
    /// A variable's or a member's name, `[3]` for an element, `*` for what a pointer points to, and nothing for a
    /// member that has no name.
    pub name: String,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    Parameter,
    Local,
}

impl<'a> Inspector<'a> {
    pub(crate) fn new(state: State<'a>, frame: Frame, remembered: &'a Remembered) -> Inspector<'a> {
        Inspector { state, frame, remembered, delayed_stores: OnceCell::new() }
    }

    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    pub(crate) fn model(&self) -> DataModel {
        self.state.program.machine().model
    }

    /// The frame's parameters in order, or its local variables from the innermost block outwards.
    pub fn variables(&self, kind: VariableKind) -> Vec<NamedValue> {
        let wanted =
            self.frame.variables().filter(|variable| variable.is_parameter == (kind == VariableKind::Parameter));
        let named = |variable: &zsim_asm::debug::read::Variable| NamedValue {
            name: variable.name.to_string(),
            value: self.state.variable(&self.frame, variable.die),
        };
        wanted.map(named).collect()
    }

    /// How many nodes there are below a value: its members, its elements, or what it points to.
    pub fn child_count(&self, value: &Value) -> u32 {
        if value.is_optimised_out() {
            return 0;
        }
        match value.ty.element() {
            Some((_, length)) => length.unwrap_or(0),
            None => self.other_children(value).len() as u32,
        }
    }

    /// Some of those nodes, by their positions, so that a large array can be shown a page at a time.
    pub fn children(&self, value: &Value, positions: Range<u32>) -> Vec<NamedValue> {
        let positions = positions.start..positions.end.min(self.child_count(value));
        match value.ty.element() {
            Some((element, _)) => positions
                .map(|index| NamedValue { name: format!("[{index}]"), value: value.element(element, index) })
                .collect(),
            None => {
                self.other_children(value).into_iter().skip(positions.start as usize).take(positions.len()).collect()
            }
        }
    }

    fn other_children(&self, value: &Value) -> Vec<NamedValue> {
        if let Some((target, space)) = value.ty.pointee() {
            let address = value.number(self.state.simulator).map_or(0, |number| number.integer() as u32);
            if address == 0 || target.is_void() || target.is_function() {
                return Vec::new();
            }
            return vec![NamedValue { name: "*".to_owned(), value: Value::at(target, space, address) }];
        }
        let members = value.ty.members().iter().filter(|member| member.name.is_some() || member.bits.is_none());
        members
            .map(|member| NamedValue { name: member.name.as_deref().unwrap_or("").into(), value: value.member(member) })
            .collect()
    }

    /// The value of a scalar. An array or a function gives its address, as in C.
    pub fn number(&self, value: &Value) -> Result<Number> {
        self.decay(value)?.number(self.state.simulator)
    }

    /// The bytes of a value, lowest first.
    pub fn bytes(&self, value: &Value) -> Result<Vec<u8>> {
        Ok(value.read(self.state.simulator)?)
    }

    /// A value in gdb's notation. A part that cannot be read says why, in angle brackets.
    pub fn format(&self, value: &Value, format: Format) -> String {
        self.printer(format).show(value)
    }

    pub(crate) fn printer(&self, format: Format) -> Printer<'a> {
        Printer::new(self.state.program, self.state.simulator, format)
    }

    /// Whether a value is in memory that may not yet hold what the source has stored there, because the optimiser has
    /// delayed or dropped a store.
    pub fn may_have_pending_store(&self, value: &Value) -> bool {
        let Some(Address { address, .. }) = value.address().filter(|_| !value.ty.is_function()) else { return false };
        let overlaps = |store: &Extent| {
            address < store.address.saturating_add(store.bytes)
                && store.address < address.saturating_add(value.extent())
        };
        self.delayed_stores.get_or_init(|| self.state.delayed_stores()).iter().any(overlaps)
    }
}
