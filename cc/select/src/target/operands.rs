//! What it costs to bring an operand to where a form wants it.

use zsim_cost::{Cost, form_cost};
use zsim_isa::File;
use zsim_mir::{Imm, Role};

use super::Target;

impl Target<'_> {
    /// What an immediate of `bits` adds to its instruction.
    pub(crate) fn immediate_cost(&self, immediate: Imm, bits: u32) -> Cost {
        match immediate {
            Imm::Int(value) if !self.machine.is_long(value as u64, bits) => 0,
            _ => self.costs.long_immediate(),
        }
    }

    /// A move between two files.
    pub(crate) fn move_cost(&self, to: File, from: File) -> Cost {
        self.move_costs[to.index()][from.index()]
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
        form.map_or(self.costs.support_routine().cost(), |form| form_cost(self.machine.form(form)))
    }
}
