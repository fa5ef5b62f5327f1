//! Gives one instruction's operands their registers.
//!
//! The most constrained go first: fixed registers, pairs, sources, *tied* operands (which are read and then
//! overwritten), and last the results. Each register that is taken is locked, so that no later choice evicts it.

use smallvec::SmallVec;
use zsim_isa::{File, Reach};
use zsim_mir::{Constraint, Inst, Opcode, Operand, Reg, RegOperand};

use super::Assigner;
use crate::Failure;
use crate::allocate::commute;
use crate::allocate::moves::{Move, Source};
use crate::allocate::near::{Near, NearSet};
use crate::ssa::constraints::constrain;

/// A value with this many uses left in its block, the current one included, is worth fetching from its far home.
const WORTH_FETCHING: u16 = 3;

/// An operand that names virtual registers, and so needs a place.
#[derive(Clone, Copy)]
pub struct Request {
    /// Which of the instruction's operands it is.
    index: usize,
    pub operand: RegOperand,
    /// The register or home that it has been given.
    pub place: Option<Reg>,
}

impl Request {
    pub fn is_waiting_to_read(&self, value: Reg) -> bool {
        self.place.is_none() && self.operand.read == Some(value)
    }

    /// The value of an operand that is only read, and has no place yet.
    fn unplaced_source(&self) -> Option<Reg> {
        self.operand.read.filter(|_| self.place.is_none() && self.operand.write.is_none())
    }
}

fn requests_of(inst: &Inst) -> SmallVec<[Request; 4]> {
    let mut requests = SmallVec::new();
    for (index, operand) in inst.operands.iter().enumerate() {
        if let &Operand::Reg(operand) = operand
            && operand.is_virtual()
        {
            requests.push(Request { index, operand, place: None });
        }
    }
    requests
}

impl Assigner<'_> {
    pub(super) fn assign_inst(&mut self, mut inst: Inst) -> Result<(), Failure> {
        self.uses.pass(&inst);
        // A constant is set where a use needs it, and not where it is defined.
        if inst.opcode == Opcode::Constant && inst.guard.is_none() {
            return Ok(());
        }
        let sources: SmallVec<[Reg; 4]> = inst.virtual_reads().collect();
        if self.analyses.context.optimises() {
            self.commute_if_better(&mut inst);
            self.use_immediate_if_better(&mut inst);
        }

        let mut requests = requests_of(&inst);
        self.locked = NearSet::EMPTY;
        self.sources = NearSet::EMPTY;
        let clobbers = self.place_fixed(&inst, &mut requests);
        if matches!(inst.opcode, Opcode::Assembly(_)) {
            self.locked |= clobbers;
            // A copy in one of these will not last, so it must not be the reason that another copy is given up.
            self.release_all(clobbers);
            self.place_assembly_operands(&inst, &mut requests)?;
            self.release_dead(sources);
        } else {
            self.place_pairs(&mut requests)?;
            // A tied operand may take the register of a source, since an instruction reads before it writes.
            let fixed_and_pairs = self.locked;
            let overwritten = self.written_by(&requests);
            self.place_sources(&inst, &mut requests, overwritten)?;
            self.place_ties(&mut requests, &[], fixed_and_pairs)?;
            self.release_dead(sources);
            self.release_all(clobbers);

            // So may a result.
            self.sources = self.locked;
            self.locked = self.written_by(&requests);
            self.place_results(&mut requests)?;
        }
        self.emit_placed(inst, &requests);
        Ok(())
    }

    /// `commute` has chosen an order from liveness alone. Now it is known where the sources are.
    fn commute_if_better(&self, inst: &mut Inst) {
        let context = self.analyses.context;
        let Some((first, second)) = commute::swappable_sources(context, inst) else { return };
        if self.function.file(first) != self.function.file(second) {
            return;
        }
        // It is the second operand that can be read from a far home.
        let only_second_is_near = !self.is_near(first) && self.is_near(second);
        let is_better = match commute::overwriting_result(inst) {
            None => only_second_is_near,
            Some(result) => {
                let is_where_result_belongs =
                    |source: Reg| self.planned(result).is_some_and(|near| self.registers_of[source].contains(near));
                let lands_well = is_where_result_belongs(second) && !is_where_result_belongs(first);
                self.is_dead(second) && (lands_well || only_second_is_near && self.planned(first).is_none())
            }
        };
        if is_better {
            commute::swap_sources(context, inst);
        }
    }

    /// Turns a constant that is in no register back into an immediate, unless more uses would share its register.
    fn use_immediate_if_better(&self, inst: &mut Inst) {
        let context = self.analyses.context;
        if let Opcode::Form(form) = inst.opcode
            && let Some(last) = inst.operands.last_mut()
            && let (Some(value), None) = (last.read_reg(), last.written_reg())
            && value.is_virtual()
            && !self.is_near(value)
            && let Some(constant) = self.constant(value)
            && let Some(with_immediate) = context.forms.relatives(form).other_source
            && (self.planned(value).is_none() || self.uses.of(value).count < 2)
        {
            *last = Operand::Imm(constant);
            inst.opcode = Opcode::Form(with_immediate);
            constrain(context, inst, with_immediate);
        }
    }

    /// Inline assembly may write any output or clobber before it has read its inputs, so each register stays locked
    /// once it is taken. The operands that need memory registers choose first, since those are the fewest.
    fn place_assembly_operands(&mut self, inst: &Inst, requests: &mut [Request]) -> Result<(), Failure> {
        let needs_memory_register = |request: &Request| request.operand.constraint == Constraint::Reach(Reach::Memory);
        requests.sort_by_key(|request| !needs_memory_register(request));
        let scarce = requests.partition_point(needs_memory_register);
        let (first, second) = requests.split_at_mut(scarce);
        self.place_apart(inst, first, second)?;
        self.place_apart(inst, second, &[])
    }

    fn place_apart(&mut self, inst: &Inst, requests: &mut [Request], later: &[Request]) -> Result<(), Failure> {
        self.place_sources(inst, requests, self.locked)?;
        self.place_ties(requests, later, self.locked)?;
        self.place_results(requests)
    }

    fn place_pairs(&mut self, requests: &mut [Request]) -> Result<(), Failure> {
        for index in 0..requests.len() {
            if requests[index].operand.constraint != Constraint::PairLow {
                continue;
            }
            let halves = [requests[index].operand, requests[index + 1].operand];
            let low = self.choose_pair(halves.map(|half| half.read), halves.map(|half| half.write))?;
            self.take(&mut requests[index], low);
            self.take(&mut requests[index + 1], low.pair_high());
            self.fill_half(halves[0], low, requests);
            self.fill_half(halves[1], low.pair_high(), requests);
        }
        Ok(())
    }

    /// Makes one register of a pair ready for its operand.
    fn fill_half(&mut self, half: RegOperand, near: Near, requests: &[Request]) {
        match half.read {
            None => self.evict(near, NearSet::EMPTY),
            Some(value) if self.holder(near) != Some(value) => {
                self.evict(near, NearSet::EMPTY);
                self.fetch(value, near);
            }
            Some(value) => {
                // It is in place. If it is about to be overwritten and is still needed, it must be kept elsewhere too.
                let reads = requests.iter().filter(|request| request.operand.read == Some(value)).count();
                if half.write.is_some() && (!self.is_dead(value) || reads > 1) {
                    self.evict(near, NearSet::EMPTY);
                }
            }
        }
        if half.write.is_some() {
            self.release(near);
        }
    }

    /// Places the operands that are only read, outside the `forbidden` registers.
    fn place_sources(&mut self, inst: &Inst, requests: &mut [Request], forbidden: NearSet) -> Result<(), Failure> {
        // What is in place already is taken first, so that fetching the rest cannot push it out.
        for request in requests.iter_mut() {
            if let Some(value) = request.unplaced_source()
                && let Some(near) = ((self.registers_of[value] & self.allowed(value, request)) - forbidden).first()
            {
                self.take(request, near);
            }
        }

        // The home may turn out to be on the stack. `spill_code` can then serve one, if a memory register is left.
        let mut may_name_home = requests.len() < self.analyses.registers.memory.len();
        for request in requests.iter_mut() {
            let Some(value) = request.unplaced_source() else { continue };
            let is_only_at_home = !self.is_near(value) && self.constant(value).is_none();
            if is_only_at_home && (inst.is_plain_copy() || may_name_home && self.is_better_far(inst, value, request)) {
                request.place = Some(self.home(value));
                may_name_home = false;
                continue;
            }
            // An earlier operand may have fetched it by now.
            let allowed = self.allowed(value, request);
            let near = match ((self.registers_of[value] & allowed) - forbidden).first() {
                Some(near) => near,
                None => self.fetch_source(inst, value, allowed)?,
            };
            self.take(request, near);
        }
        Ok(())
    }

    /// Brings a source into an allowed register, if possible without evicting what the tied operands are about to read.
    fn fetch_source(&mut self, inst: &Inst, value: Reg, allowed: NearSet) -> Result<Near, Failure> {
        let mut in_use = self.locked;
        for (old, _) in inst.ties() {
            in_use |= self.registers_of[old];
        }
        let near = self.choose_for_copy(value, value, allowed.preferring(!in_use))?;
        self.fetch(value, near);
        Ok(near)
    }

    /// Whether to name a value's home as a far operand, instead of fetching it.
    fn is_better_far(&self, inst: &Inst, value: Reg, request: &Request) -> bool {
        let can_be_far = matches!(inst.opcode, Opcode::Form(_) | Opcode::Copy)
            && request.operand.constraint == Constraint::Reach(Reach::Any)
            && self.function.file(value) == File::General
            && self.has_far_home(value);
        let future = self.uses.of(value);
        let has_register_waiting =
            !future.is_dead() && self.planned(value).is_some_and(|near| !(self.occupied | self.locked).contains(near));
        can_be_far && !has_register_waiting && future.count + 1 < WORTH_FETCHING
    }

    /// Places the tied operands, outside the `forbidden` registers. `later` has any requests that are still to come.
    fn place_ties(
        &mut self,
        requests: &mut [Request],
        later: &[Request],
        mut forbidden: NearSet,
    ) -> Result<(), Failure> {
        for index in 0..requests.len() {
            let request = requests[index];
            let (Some(old), Some(new), None) = (request.operand.read, request.operand.write, request.place) else {
                continue;
            };
            let is_read_again = requests[index + 1..].iter().chain(later).any(|other| other.is_waiting_to_read(old));
            let is_old_needed = !self.is_dead(old) || is_read_again;
            let near = self.register_to_overwrite(old, new, is_old_needed, self.allowed(new, &request), forbidden)?;
            self.release(near);
            forbidden.insert(near);
            self.take(&mut requests[index], near);
        }
        Ok(())
    }

    /// A register that holds `old`, and can be overwritten with `new` without losing anything.
    fn register_to_overwrite(
        &mut self,
        old: Reg,
        new: Reg,
        is_old_needed: bool,
        allowed: NearSet,
        forbidden: NearSet,
    ) -> Result<Near, Failure> {
        let holding = (self.registers_of[old] & allowed) - forbidden;

        // Best is a copy that can be spared: where the plan wants the result, or else not where it wants the old value.
        if !is_old_needed || self.registers_of[old].len() > 1 {
            let mut best = holding.preferring(NearSet::of(self.planned(new)));
            if is_old_needed {
                best = best.preferring(!NearSet::of(self.planned(old)));
            }
            if let Some(near) = best.first() {
                return Ok(near);
            }
        }

        // With no register to copy it to, the old value makes way instead.
        if (allowed - self.locked).is_empty()
            && let Some(near) = holding.first()
        {
            self.evict(near, NearSet::EMPTY);
            return Ok(near);
        }

        let near = self.choose_for_copy(new, old, allowed)?;
        // A register that held the value until it was chosen still has its bits.
        if !holding.contains(near) {
            self.fetch(old, near);
        }
        Ok(near)
    }

    fn place_results(&mut self, requests: &mut [Request]) -> Result<(), Failure> {
        for request in requests {
            if let (Some(result), None) = (request.operand.write, request.place) {
                let near = self.choose(result, self.allowed(result, request))?;
                self.take(request, near);
            }
        }
        Ok(())
    }

    /// Writes the instruction out with its places, and notes where its results are.
    fn emit_placed(&mut self, mut inst: Inst, requests: &[Request]) {
        for &Request { index, operand, place } in requests {
            let (read, write) = (operand.read.and(place), operand.write.and(place));
            inst.operands[index] = Operand::Reg(RegOperand { read, write, ..operand });
        }
        self.output.push(inst);

        for request in requests {
            let (Some(result), Some(place)) = (request.operand.write, request.place) else { continue };
            if let Some(near) = self.near_of(request) {
                self.hold(near, result);
                self.is_spilled[result] = false;
                self.spill_log.note_definition(result, near, self.block, self.output.len());
            } else {
                // It is fixed in a far register, which is not tracked here, so it goes home at once.
                self.emit(Move::new(self.home(result), Source::Reg(place)));
                self.is_spilled[result] = true;
            }
        }
        self.release_dead(requests.iter().filter_map(|request| request.operand.write));
    }

    fn allowed(&self, value: Reg, request: &Request) -> NearSet {
        self.analyses.registers.allowed(self.function.file(value), request.operand.constraint)
    }

    fn take(&mut self, request: &mut Request, near: Near) {
        request.place = Some(self.reg(near));
        self.locked.insert(near);
    }

    /// The near register that a request has been given, if it has.
    fn near_of(&self, request: &Request) -> Option<Near> {
        let place = request.place.filter(|place| !place.is_virtual())?;
        self.analyses.registers.near(place.physical())
    }

    /// The near registers that have been given to operands that are written.
    fn written_by(&self, requests: &[Request]) -> NearSet {
        let written = requests.iter().filter(|request| request.operand.write.is_some());
        written.filter_map(|request| self.near_of(request)).collect()
    }

    fn release_dead(&mut self, values: impl IntoIterator<Item = Reg>) {
        for value in values {
            if self.is_dead(value) {
                self.release_all(self.registers_of[value]);
            }
        }
    }
}
