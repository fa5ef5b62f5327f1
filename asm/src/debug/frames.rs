//! Call frame information. The return address is `lr`, whose value is a parcel number.

use gimli::write::{CallFrameInstruction, CommonInformationEntry, FrameDescriptionEntry, FrameTable};

use super::sections::{ENCODING, address, length};
use super::{FrameRule, Range, Unit, dwarf_register};
use crate::assemble::Assembler;

/// DWARF 5 left the version of `.debug_frame` at 4.
const VERSION: u16 = 4;

pub(super) fn table(assembler: &Assembler, unit: &Unit) -> FrameTable {
    let encoding = gimli::Encoding { version: VERSION, ..ENCODING };
    let mut common = CommonInformationEntry::new(encoding, 2, -1, dwarf_register(assembler.machine.link_register()));
    common.add_instruction(CallFrameInstruction::Cfa(dwarf_register(assembler.machine.stack_pointer()), 0));
    for &register in unit.preserved.iter().chain(&[assembler.machine.link_register()]) {
        common.add_instruction(CallFrameInstruction::SameValue(dwarf_register(register)));
    }
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for function in &unit.functions {
        let start = function.code.start;
        let Some(bytes) = length(assembler, function.code) else { continue };
        let mut rules: Vec<_> = function
            .frame
            .iter()
            .map(|&(end, rule)| (length(assembler, Range { start, end }).unwrap_or(0), rule))
            .collect();
        rules.sort_by_key(|&(offset, _)| offset);
        let mut entry = FrameDescriptionEntry::new(address(start), bytes);
        for (offset, rule) in rules.into_iter().filter(|&(offset, _)| offset < bytes) {
            entry.add_instruction(offset, instruction(rule));
        }
        table.add_fde(common, entry);
    }
    table
}

fn instruction(rule: FrameRule) -> CallFrameInstruction {
    match rule {
        FrameRule::Address(register, offset) => CallFrameInstruction::Cfa(dwarf_register(register), offset),
        FrameRule::Saved(register, offset) => CallFrameInstruction::Offset(dwarf_register(register), offset),
        FrameRule::Moved(register, to) => CallFrameInstruction::Register(dwarf_register(register), dwarf_register(to)),
        FrameRule::Restored(register) => CallFrameInstruction::SameValue(dwarf_register(register)),
        FrameRule::Lost(register) => CallFrameInstruction::Undefined(dwarf_register(register)),
    }
}
