//! Sizing the gaps. Every instruction starts at one parcel and only grows, until all of them fit.

use smallvec::SmallVec;
use zsim_isa::{Instruction, MAX_CODE_PARCELS, Operand, OperandKind, Parcels, mask};

use super::evaluate::Resolved;
use super::{Assembler, Base, Definition, Origin, Position, Result, error};
use crate::Value;
use crate::symbol::Identity;

/// After this many passes, what is still growing takes room for any distance, so that time stays linear.
const PATIENT_PASSES: u32 = 50;

#[derive(Clone, Copy)]
pub(crate) struct Padding {
    pub bytes: u32,
    /// Without one, code is padded with `nop`.
    pub fill: Option<u8>,
    /// If more bytes than this are needed, none are added.
    pub most: u32,
}

pub(super) struct OpenInstruction {
    pub instruction: Instruction,
    /// Operands' positions and values.
    pub unsettled: SmallVec<[(u8, Value); 1]>,
    pub parcels: u32,
}

pub(super) enum GapKind {
    Instruction(OpenInstruction),
    Padding(Padding),
}

pub(super) struct Gap {
    /// Not counting other gaps.
    pub offset: u32,
    /// The bytes in this gap and all before it.
    pub shift: u32,
    pub origin: Origin,
    pub kind: GapKind,
}

impl Padding {
    pub(super) fn size_at(self, offset: u32) -> u32 {
        let size = offset.wrapping_neg() & (self.bytes - 1);
        if size <= self.most { size } else { 0 }
    }
}

impl Assembler<'_> {
    /// A position's distance from the start of its section, in bytes.
    pub fn offset_of(&self, position: Position) -> u32 {
        let gaps = &self.sections[position.section as usize].gaps;
        position.offset.wrapping_add(gaps[..position.gaps_before as usize].last().map_or(0, |gap| gap.shift))
    }

    /// The same, in parcels for code.
    pub fn value_of(&self, position: Position) -> u32 {
        self.offset_of(position) / self.sections[position.section as usize].section.kind.unit()
    }

    /// The position after a section's last byte.
    pub fn end_of(&self, section: u32) -> Position {
        let open = &self.sections[section as usize];
        Position { section, offset: open.section.size, gaps_before: open.gaps.len() as u32 }
    }

    pub(super) fn start_of_gap(&self, section: u32, gap: usize) -> Position {
        Position { section, offset: self.sections[section as usize].gaps[gap].offset, gaps_before: gap as u32 }
    }

    pub(super) fn lay_out(&mut self) {
        self.sized = true;
        let mut unsettled: Vec<u32> = (0..self.sections.len() as u32).collect();
        unsettled.iter().for_each(|&section| self.add_up(section));
        for pass in 0.. {
            let mut any_grew = false;
            unsettled.retain(|&section| {
                let (grew, looks_elsewhere) = self.grow(section, if pass < PATIENT_PASSES { 1 } else { 4 });
                if grew {
                    self.add_up(section);
                }
                any_grew |= grew;
                grew || looks_elsewhere
            });
            if !any_grew {
                break;
            }
        }
    }

    fn add_up(&mut self, section: u32) {
        let mut shift = 0_u32;
        for gap in &mut self.sections[section as usize].gaps {
            shift = shift.saturating_add(match &gap.kind {
                GapKind::Instruction(open) => open.parcels * 2,
                GapKind::Padding(padding) => {
                    let offset = gap.offset.wrapping_add(shift);
                    padding.size_at(offset).max(offset % 2)
                }
            });
            gap.shift = shift;
        }
    }

    /// Gives whether any instruction grew, and whether any could depend on another section's layout.
    fn grow(&mut self, section: u32, least: u32) -> (bool, bool) {
        let (mut grew, mut looks_elsewhere) = (false, false);
        for index in 0..self.sections[section as usize].gaps.len() {
            let GapKind::Instruction(open) = &self.sections[section as usize].gaps[index].kind else { continue };
            looks_elsewhere |= open.unsettled.iter().filter_map(|(_, value)| value.symbol).any(|symbol| {
                matches!(self.state(symbol).definition, Definition::Set(_))
                    || matches!(self.symbols.identity(symbol), Identity::Expression(_))
            });
            // Errors wait for the last word, since a value may yet change.
            let Ok((parcels, _)) = self.encode(open, self.start_of_gap(section, index), least) else { continue };
            if let GapKind::Instruction(open) = &mut self.sections[section as usize].gaps[index].kind {
                grew |= open.parcels != parcels.len() as u32;
                open.parcels = parcels.len() as u32;
            }
        }
        (grew, looks_elsewhere)
    }

    /// An instruction's parcels as things stand, and any value that the linker must put in, with its width.
    pub(super) fn encode(
        &self,
        open: &OpenInstruction,
        here: Position,
        least: u32,
    ) -> Result<(Parcels, Option<(Resolved, u32)>)> {
        let (machine, at) = (self.machine, self.value_of(here));
        let mut instruction = open.instruction.clone();
        let mut for_linker = None;
        for &(index, value) in &open.unsettled {
            let kind = machine.form(instruction.form).operands[usize::from(index)].kind;
            let resolved = self.evaluate(value)?;
            let bits = machine.value_bits(kind);
            if matches!(resolved.base, Base::Zero) {
                self.check_value(kind, resolved.addend)?;
            }
            let needed_linker = for_linker.take();
            let (value, symbolic) = match (kind, resolved.base) {
                (OperandKind::Target, Base::Label(label, None)) if label.section == here.section => {
                    (resolved.addend.wrapping_add(self.value_of(label).into()), false)
                }
                // The farthest target takes the most room. A literal one may be outside the code.
                (OperandKind::Target, base) => {
                    for_linker = Some((resolved, bits));
                    let reach = if matches!(base, Base::Zero) { u32::MAX } else { MAX_CODE_PARCELS };
                    (i64::from(at) - i64::from(reach.min(1 << (bits - 1))), false)
                }
                (OperandKind::Immediate { .. }, Base::Label(..) | Base::External(_)) => {
                    for_linker = Some((resolved, bits));
                    (0, true)
                }
                _ => (self.number(value)?, false),
            };
            if needed_linker.is_some() && for_linker.is_some() {
                return Err(error("an instruction whose immediate is an address can only jump within its own section"));
            }
            for_linker = for_linker.or(needed_linker);
            instruction.operands[usize::from(index)] =
                Operand::Value { value: value as u64 & mask(bits) as u64, symbolic };
        }
        Ok((machine.encode_at_least(&instruction, at, open.parcels.max(least)), for_linker))
    }
}
