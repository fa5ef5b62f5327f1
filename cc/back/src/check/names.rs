//! The symbols that the checker computes with.

use std::fmt;

use cranelift_entity::SecondaryMap;
use zsim_isa::Register;
use zsim_mir::{Function, Imm, Opcode, Operand, Reg, Slot};

use super::Virtual;
use crate::context::Context;
use crate::frame::Frame;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// Zero.
    Number,
    /// An address in static memory or in code.
    Static(Imm),
    /// `sp` at the function's entry.
    Frame,
    AtEntry(Register),
    /// The result in this register, on its way to a shared epilogue.
    Returned(Register),
    Value(Reg),
}

/// A root plus an offset, modulo the pointer's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    pub root: Root,
    pub offset: i32,
}

impl Name {
    pub fn of(root: Root) -> Name {
        Name { root, offset: 0 }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.root {
            Root::Number => return self.offset.fmt(f),
            Root::Static(address) => write!(f, "{address:?}"),
            Root::Frame => f.write_str("the entry's sp"),
            Root::AtEntry(register) => write!(f, "the entry's {register}"),
            Root::Returned(register) => write!(f, "the result for {register}"),
            Root::Value(value) => value.fmt(f),
        }?;
        if self.offset == 0 { Ok(()) } else { write!(f, "{:+}", self.offset) }
    }
}

pub struct Names<'a> {
    context: &'a Context<'a>,
    /// Each slot's distance from the entry's `sp`.
    slots: SecondaryMap<Slot, Option<i32>>,
    /// Constants, copies and constant sums are named after what they are made from.
    values: Vec<Name>,
}

impl<'a> Names<'a> {
    /// Until there is a frame, the slots lie one after another.
    pub fn new(context: &'a Context, function: &Function, frame: Option<&Frame>, original: &Virtual) -> Names<'a> {
        let (mut slots, mut end) = (SecondaryMap::new(), 0_u32);
        for (slot, data) in &function.slots {
            end = end.wrapping_sub(data.size);
            let place = frame.map_or(Some(end), |frame| Some(frame.offsets[slot]?.wrapping_sub(frame.size)));
            slots[slot] = place.map(u32::cast_signed);
        }
        let values = (0..original.files.len()).map(|index| Name::of(Root::Value(Reg::from_index(index)))).collect();
        let mut names = Names { context, slots, values };
        let is_pointer_sum = |form| context.forms.relatives(form).other_source == Some(context.skeleton.add_constant());
        for inst in original.insts.iter().filter(|inst| inst.guard.is_none()) {
            let name = match (&inst.opcode, context.added_offset(inst)) {
                (Opcode::Copy, _) if original.changes_width(context, inst) => continue,
                (Opcode::Copy | Opcode::Constant, _) => names.operand(inst.operands[1]),
                (_, Some(offset)) => names.plus(names.operand(inst.operands[0]), offset),
                // The allocator may turn it into `add iD, imm`.
                (&Opcode::Form(form), _) if is_pointer_sum(form) => match names.operand(inst.operands[1]) {
                    Name { root: Root::Number, offset } => names.plus(names.operand(inst.operands[0]), offset),
                    _ => continue,
                },
                _ => continue,
            };
            inst.writes().for_each(|result| names.values[result.index()] = name);
        }
        names
    }

    pub fn value(&self, value: Reg) -> Name {
        self.values[value.index()]
    }

    pub fn operand(&self, operand: Operand) -> Name {
        match operand {
            Operand::Imm(constant) => self.constant(constant),
            Operand::Reg(operand) => self.value(operand.read.expect("the operand is read")),
        }
    }

    pub fn number(&self, number: i32) -> Name {
        self.plus(Name::of(Root::Number), number)
    }

    pub fn constant(&self, constant: Imm) -> Name {
        let (root, offset) = match constant {
            Imm::Int(number) => (Root::Number, number),
            Imm::Symbol(symbol, offset) => (Root::Static(Imm::Symbol(symbol, 0)), offset),
            Imm::Table(table, offset) => (Root::Static(Imm::Table(table, 0)), offset),
            Imm::Pool(offset) => (Root::Static(Imm::Pool(0)), offset),
            Imm::Label(_) => (Root::Static(constant), 0),
            // A slot has no place if all that named it was dead.
            Imm::Slot(slot, offset) => match self.slots[slot] {
                Some(place) => (Root::Frame, place.wrapping_add(offset)),
                None => (Root::Static(constant), 0),
            },
        };
        self.plus(Name::of(root), offset)
    }

    pub fn plus(&self, name: Name, offset: i32) -> Name {
        Name { offset: self.context.wrap(name.offset.wrapping_add(offset)), ..name }
    }
}
