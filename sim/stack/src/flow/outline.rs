//! What one pass over a function's instructions finds, before any value is followed.

use std::collections::BTreeSet;
use std::ops::Range;

use zsim_asm::{Executable, SymbolKind, parcel_at};
use zsim_isa::{Instruction, Machine, Operand, TransferKind};

#[derive(Default)]
pub(super) struct Outline {
    /// The parcels of the function, or of the stretch between labels, that holds a routine's entry.
    pub code: Range<u32>,
    /// Whether a size says that nothing runs on past the end of that.
    pub is_sized: bool,
    /// What it calls, and where it jumps to outside itself.
    pub callees: Vec<u32>,
    pub jump_targets: BTreeSet<u32>,
    /// The bodies of its hardware loops.
    pub loops: Vec<Range<u32>>,
    /// What its jumps backwards span.
    backward_jumps: Vec<Range<u32>>,
    /// The symbols' addresses that it uses, among which are those of its jump tables.
    pub addresses: BTreeSet<u32>,
    /// The predicates that guard a change of `sp`.
    pub stack_guards: BTreeSet<u8>,
}

impl Outline {
    pub(super) fn of(executable: &Executable, entry: u32) -> Outline {
        let (code, is_sized) = extent(executable, entry);
        let mut outline = Outline { code, is_sized, ..Outline::default() };
        let mut pc = outline.code.start;
        while pc < outline.code.end {
            let Some((bundle, length)) = executable.machine.decode_bundle(&executable.code, pc) else {
                pc += 1;
                continue;
            };
            pc += length;
            for part in &bundle.parts {
                outline.add(&executable.machine, part, pc);
            }
        }
        outline
    }

    pub(super) fn may_repeat(&self, pc: u32) -> bool {
        self.backward_jumps.iter().any(|span| span.contains(&pc))
    }

    fn add(&mut self, machine: &Machine, part: &Instruction, next: u32) {
        let form = machine.form(part.form);
        if let Some(target) = part.direct_target(form) {
            if form.effects.loop_count.is_some() {
                self.loops.push(next..target);
                self.jump_targets.insert(next);
            }
            if form.effects.transfer_kind() == Some(TransferKind::Call) || !self.code.contains(&target) {
                self.callees.push(target);
            } else {
                self.jump_targets.insert(target);
                self.backward_jumps.extend((target < next).then_some(target..next));
            }
        }
        for operand in &part.operands {
            if let Operand::Value { value, symbolic: true } = *operand {
                self.addresses.insert(value as u32);
            }
        }
        if let Some(guard) = part.guard
            && form.meaning.results.iter().any(|&(place, _)| part.register_in(place) == Some(machine.stack_pointer()))
        {
            self.stack_guards.insert(guard.predicate);
        }
    }
}

/// A label without a size reaches to the next function.
fn extent(executable: &Executable, pc: u32) -> (Range<u32>, bool) {
    let end_of_code = executable.code.len() as u32;
    let Some(symbol) = executable.function_at(pc) else { return (pc..pc, false) };
    let start = parcel_at(symbol.address);
    if symbol.bytes > 0 {
        return (start..start.saturating_add(symbol.bytes / 2).min(end_of_code), true);
    }
    let later = &executable.symbols[executable.symbols.partition_point(|other| other.address <= symbol.address)..];
    let next = later.iter().find(|other| other.is_code && (other.bytes > 0 || other.kind == SymbolKind::Function));
    (start..next.map_or(end_of_code, |next| parcel_at(next.address).min(end_of_code)), false)
}
