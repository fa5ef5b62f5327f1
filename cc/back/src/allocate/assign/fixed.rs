//! Places the operands that must be in particular registers, and saves what an instruction would destroy.
//!
//! All of that is one parallel move before the instruction: arguments go to their registers, and the values that live
//! on go to safe ones or to their homes.

use smallvec::SmallVec;
use zsim_isa::Register;
use zsim_mir::{Constraint, Inst, Reg};

use super::Assigner;
use super::operands::Request;
use crate::allocate::Analyses;
use crate::allocate::moves::{Move, Moves, Source};
use crate::allocate::near::{Near, NearSet};

/// Near registers, each with the value that it is to hold.
type Fills = SmallVec<[(Near, Reg); 8]>;

impl Assigner<'_> {
    /// Fills the fixed registers, and gets live values out of those that the instruction changes. Returns the latter.
    pub(super) fn place_fixed(&mut self, inst: &Inst, requests: &mut [Request]) -> NearSet {
        let Analyses { context, registers, .. } = self.analyses;
        let mut clobbers = context.clobbers(inst).map_or(NearSet::EMPTY, |clobbers| registers.among(&clobbers));
        let mut fills = Fills::new();
        // Those of far registers, and of the cursor.
        let mut other_fills = SmallVec::<[(Register, Reg); 2]>::new();
        for request in requests.iter_mut() {
            let Constraint::Fixed(register) = request.operand.constraint else { continue };
            request.place = Some(register.into());
            let near = registers.near(register);
            self.locked |= NearSet::of(near);
            if request.operand.write.is_some() {
                clobbers |= NearSet::of(near);
            }
            match (near, request.operand.read) {
                (Some(near), Some(value)) if !fills.contains(&(near, value)) => fills.push((near, value)),
                (None, Some(value)) if !other_fills.contains(&(register, value)) => other_fills.push((register, value)),
                _ => {}
            }
        }
        if clobbers.is_empty() && fills.is_empty() && other_fills.is_empty() {
            return clobbers;
        }

        let mut changing = clobbers;
        for &(near, value) in &fills {
            if self.holder(near) != Some(value) {
                changing.insert(near);
            }
        }
        let mut moves = self.rescue(changing, requests, &mut fills);
        for &(near, value) in &fills {
            if self.holder(near) != Some(value) {
                moves.push(Move::new(self.reg(near), self.current_source(value)));
            }
        }
        self.emit_with_other_fills(moves, &other_fills);

        self.release_all(changing);
        for (near, value) in fills {
            self.hold(near, value);
        }
        clobbers
    }

    /// Emits a parallel move, and fills registers that are not near.
    ///
    /// The parallel move may need the cursor to reach the frame, so those wait until it is over. A value whose register
    /// it overwrites waits in a new home.
    fn emit_with_other_fills(&mut self, mut moves: Moves, other_fills: &[(Register, Reg)]) {
        let mut afterwards = Moves::new();
        for &(register, value) in other_fills {
            let mut from = self.current_source(value);
            if moves.iter().any(|one| from == Source::Reg(one.to)) {
                let parking = self.function.add_reg(register.file);
                moves.push(Move::new(parking, from));
                from = Source::Reg(parking);
            }
            afterwards.push(Move::new(register, from));
        }
        self.emit_parallel(moves);
        for one in afterwards {
            self.emit(one);
        }
    }

    /// Keeps each live value that is only in `changing` registers. It either adds a safe register for it to `fills`, or
    /// returns its spill.
    fn rescue(&mut self, changing: NearSet, requests: &[Request], fills: &mut Fills) -> Moves {
        let mut at_risk = SmallVec::<[Reg; 8]>::new();
        let mut free = !self.occupied;
        for near in self.occupied.iter() {
            let Some(value) = self.holder(near) else { continue };
            let is_still_to_be_read = || requests.iter().any(|request| request.is_waiting_to_read(value));
            if self.is_dead(value) && !is_still_to_be_read() {
                free.insert(near);
            } else if (self.registers_of[value] - changing).is_empty() {
                at_risk.push(value);
            }
        }
        free -= changing | self.locked;

        // Those whose planned register is safe go first, so that no other takes it.
        at_risk.sort_by_cached_key(|&value| (self.planned(value).is_none_or(|near| changing.contains(near)), value));
        at_risk.dedup();
        let mut spills = Moves::new();
        for value in at_risk {
            let mut refuge = self.planned(value).filter(|&near| free.contains(near));
            if refuge.is_none() && !self.is_clean(value) {
                refuge = self.best_free(value, (free & self.file_of(value)) - self.unpaid());
            }
            match refuge {
                Some(near) => {
                    free.remove(near);
                    fills.push((near, value));
                }
                None => spills.extend(self.spill(value)),
            }
        }
        spills
    }
}
