//! Costs, in quarters of a cycle.
//!
//! A cycle of latency counts as half a cycle, since the scheduler fills about half of them.

use zsim_isa::{File, Form, Machine};
use zsim_mir::{Addressing, Imm, Role, whole_register};

use super::Target;

pub type Cost = u32;

pub const CYCLE: Cost = 4;

pub fn of_form(form: &Form) -> Cost {
    CYCLE * form.occupancy + CYCLE / 2 * form.latency.saturating_sub(form.occupancy)
}

/// What an immediate of `bits` adds to its instruction.
pub fn of_immediate(machine: &Machine, immediate: Imm, bits: u32) -> Cost {
    match immediate {
        Imm::Int(value) if !machine.is_long(value as u64, bits) => 0,
        // Even if it takes no longer, it is longer.
        _ => (CYCLE * machine.penalty.long_immediate).max(1),
    }
}

impl Target<'_> {
    /// A move between two files.
    pub(crate) fn move_cost(&self, to: File, from: File) -> Cost {
        self.move_costs[to as usize][from as usize]
    }

    pub(super) fn find_move_cost(&self, to: File, from: File) -> Cost {
        let form = match (to, from) {
            _ if to == from => return 0,
            (File::Vector, File::General) => self.crossing.map(|crossing| crossing.splat),
            (File::General, File::Vector) => self.crossing.map(|crossing| crossing.extract),
            (File::Vector, _) | (_, File::Vector) => {
                return self.find_move_cost(to, File::General) + self.find_move_cost(File::General, from);
            }
            _ => self.skeleton.find(Role::Copy { to, from }),
        };
        form.map_or(self.call_cost(), |form| of_form(self.machine.form(form)))
    }

    /// A comparison and a jump that is taken half of the time.
    pub(crate) fn branch_cost(&self) -> Cost {
        2 * CYCLE + CYCLE / 2 * self.machine.penalty.taken_branch
    }

    /// A jump through a table. Each step waits for the one before, so latencies count in full.
    pub(crate) fn table_cost(&self, checks_bounds: bool) -> Cost {
        let access = whole_register(self.machine, File::Index);
        let load = self.skeleton.find(Role::Load { file: File::Index, access, addressing: Addressing::Base });
        let penalty = self.machine.penalty;
        let steps = 4 + 3 * Cost::from(checks_bounds) + penalty.long_immediate + penalty.taken_branch;
        CYCLE * (steps + load.map_or(1, |load| self.machine.form(load).latency))
    }

    /// A guess at a support routine: the call, the return, and a few cycles for each bit of a word.
    pub(crate) fn call_cost(&self) -> Cost {
        CYCLE * (2 + 2 * self.machine.penalty.taken_branch + 3 * self.machine.model.word_bits)
    }
}
