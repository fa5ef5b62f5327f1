//! Gives one instruction's operands their registers.

use smallvec::SmallVec;
use zsim_isa::{File, Reach, Register};
use zsim_mir::{Constraint, Inst, Opcode, Operand, Reg, RegOperand};

use super::Walk;
use crate::Failure;
use crate::allocate::commute;
use crate::allocate::moves::{Move, Moves, Source};
use crate::allocate::near::{self, Mask, bit};
use crate::regset::ones;
use crate::ssa::constraints::constrain;

/// A value with this many uses left in its block is worth fetching from its far home.
const WORTH_FETCHING: u16 = 3;

/// An operand that names virtual registers, and the register or home that it has been given.
#[derive(Clone, Copy)]
struct Wanted {
    position: usize,
    operand: RegOperand,
    place: Option<Reg>,
}

type Operands = SmallVec<[Wanted; 4]>;

impl Walk<'_> {
    pub(super) fn inst(&mut self, mut inst: Inst) -> Result<(), Failure> {
        self.uses.pass(&inst);
        if inst.opcode == Opcode::Constant && inst.guard.is_none() {
            return Ok(());
        }
        let reads: SmallVec<[Reg; 4]> = inst.reads().filter(|reg| reg.is_virtual()).collect();
        if self.facts.context.optimises() {
            self.adapt(&mut inst);
        }
        let is_virtual = |operand: &&RegOperand| operand.write.or(operand.read).is_some_and(Reg::is_virtual);
        let wanted = |(position, operand): (usize, &Operand)| {
            Some(Wanted { position, operand: *operand.as_reg().filter(is_virtual)?, place: None })
        };
        let mut operands: Operands = inst.operands.iter().enumerate().filter_map(wanted).collect();

        (self.locked, self.sources) = (0, 0);
        let clobbers = self.place_fixed(&inst, &mut operands);
        if matches!(inst.opcode, Opcode::Assembly(_)) {
            self.locked |= clobbers;
            self.place_assembly_operands(&inst, &mut operands)?;
            self.release_dead(reads.into_iter());
            ones(clobbers).for_each(|near| self.release(near));
        } else {
            self.place_pairs(&mut operands)?;
            let kept_apart = self.locked;
            self.place_reads(&inst, &mut operands)?;
            self.place_ties(&mut operands, &[], kept_apart)?;
            self.release_dead(reads.into_iter());
            ones(clobbers).for_each(|near| self.release(near));
            self.sources = self.locked;
            self.locked = self.mask_of(operands.iter().filter(|it| it.operand.write.is_some()));
            self.place_results(&mut operands)?;
        }
        self.finish(inst, &operands);
        Ok(())
    }

    /// Inline assembly may write any output or clobber before it has read its inputs, so each register stays locked
    /// once it is taken. The operands that need memory registers choose first, since those are the fewest.
    fn place_assembly_operands(&mut self, inst: &Inst, operands: &mut Operands) -> Result<(), Failure> {
        let needs_memory_register = |wanted: &Wanted| wanted.operand.constraint == Constraint::Reach(Reach::Memory);
        operands.sort_by_key(|wanted| !needs_memory_register(wanted));
        let scarce = operands.partition_point(needs_memory_register);
        let (first, second) = operands.split_at_mut(scarce);
        self.place_apart(inst, first, second)?;
        self.place_apart(inst, second, &[])
    }

    fn place_apart(&mut self, inst: &Inst, operands: &mut [Wanted], later: &[Wanted]) -> Result<(), Failure> {
        self.place_reads(inst, operands)?;
        self.place_ties(operands, later, self.locked)?;
        self.place_results(operands)
    }

    fn place_results(&mut self, operands: &mut [Wanted]) -> Result<(), Failure> {
        for wanted in operands.iter_mut().filter(|wanted| wanted.place.is_none()) {
            let Some(result) = wanted.operand.write else { continue };
            let near = self.choose(result, self.allowed(result, wanted.operand))?;
            self.take(wanted, near);
        }
        Ok(())
    }

    /// Picks the variant of an instruction that suits where its operands are now.
    fn adapt(&mut self, inst: &mut Inst) {
        let context = self.facts.context;
        let is_near = |value: Reg| self.places[value.index()] != 0;
        if let Some((first, second)) = commute::swappable(context, inst)
            && self.function.file(first) == self.function.file(second)
            && self.is_better_swapped(commute::overwriting_result(inst), first, second)
        {
            commute::swap(context, inst);
        }
        if let (&Opcode::Form(form), [.., last]) = (&inst.opcode, &mut inst.operands[..])
            && let Some(value) = last.read_reg().filter(|&value| value.is_virtual() && !is_near(value))
            && let Some(constant) = self.constant(value).filter(|_| last.written_reg().is_none())
            && let Some(twin) = context.forms.relatives(form).other_source
            && (self.planned(value).is_none() || self.uses.of(value).count < 2)
        {
            (*last, inst.opcode) = (Operand::Imm(constant), Opcode::Form(twin));
            constrain(context, inst, twin);
        }
    }

    fn is_better_swapped(&self, result: Option<Reg>, first: Reg, second: Reg) -> bool {
        let (first_places, second_places) = (self.places[first.index()], self.places[second.index()]);
        let Some(result) = result else { return first_places == 0 && second_places != 0 };
        let wanted = self.planned(result).map_or(0, bit);
        let lands_well = second_places & wanted != 0 && first_places & wanted == 0;
        self.uses.of(second).is_dead()
            && (lands_well || first_places == 0 && second_places != 0 && self.planned(first).is_none())
    }

    fn allowed(&self, value: Reg, operand: RegOperand) -> Mask {
        self.facts.registers.allowed(self.function.file(value), operand.constraint)
    }

    fn near_of(&self, wanted: &Wanted) -> Option<usize> {
        self.facts.registers.number(wanted.place.filter(|place| !place.is_virtual())?.physical())
    }

    fn mask_of<'w>(&self, operands: impl Iterator<Item = &'w Wanted>) -> Mask {
        operands.filter_map(|wanted| self.near_of(wanted)).fold(0, |mask, near| mask | bit(near))
    }

    fn take(&mut self, wanted: &mut Wanted, near: usize) {
        wanted.place = Some(near::register(near).into());
        self.locked |= bit(near);
    }

    fn release_dead(&mut self, values: impl Iterator<Item = Reg>) {
        for value in values {
            if self.uses.of(value).is_dead() {
                ones(self.places[value.index()]).for_each(|near| self.release(near));
            }
        }
    }

    /// Fills the fixed registers, and gets live values out of those that will change. Returns the latter.
    fn place_fixed(&mut self, inst: &Inst, operands: &mut Operands) -> Mask {
        let registers = self.facts.registers;
        let mut clobbers = self.facts.context.clobbers(inst).map_or(0, |clobbers| registers.within(&clobbers));
        let mut fills = SmallVec::<[(Register, Reg); 8]>::new();
        for wanted in operands.iter_mut() {
            let Constraint::Fixed(register) = wanted.operand.constraint else { continue };
            wanted.place = Some(register.into());
            let mask = registers.number(register).map_or(0, bit);
            self.locked |= mask;
            clobbers |= if wanted.operand.write.is_some() { mask } else { 0 };
            fills.extend(wanted.operand.read.map(|value| (register, value)).filter(|fill| !fills.contains(fill)));
        }
        if clobbers == 0 && fills.is_empty() {
            return 0;
        }
        let mut targets = SmallVec::<[(usize, Reg); 8]>::new();
        targets.extend(fills.iter().filter_map(|&(register, value)| Some((registers.number(register)?, value))));
        let displaced = targets.iter().filter(|&&(near, value)| self.holders[near] != Some(value));
        let changing = displaced.fold(clobbers, |mask, &(near, _)| mask | bit(near));
        let is_read_later = |value: Reg| operands.iter().any(|it| it.place.is_none() && it.operand.read == Some(value));
        let mut moves = self.rescue(changing, &mut targets, is_read_later);
        let filling = |&(near, value): &(usize, Reg)| {
            let is_there = self.holders[near] == Some(value);
            (!is_there).then(|| Move { to: near::register(near).into(), from: self.current_source(value), saves: None })
        };
        moves.extend(targets.iter().filter_map(filling));
        // The moves may need the frame's cursor, so what goes outside the near registers waits until last.
        let mut last = Moves::new();
        for &(register, value) in fills.iter().filter(|&&(register, _)| registers.number(register).is_none()) {
            let mut from = self.current_source(value);
            if moves.iter().any(|it| from == Source::Reg(it.to)) {
                let spare = self.function.add_reg(register.file);
                moves.push(Move { to: spare, from, saves: None });
                from = Source::Reg(spare);
            }
            last.push(Move { to: register.into(), from, saves: None });
        }
        self.emit_at_once(moves);
        last.into_iter().for_each(|step| self.emit(step));
        ones(changing).for_each(|near| self.release(near));
        targets.into_iter().for_each(|(near, value)| self.hold(near, value));
        clobbers
    }

    /// Finds each value that lives only in `changing` registers a safe one, as a new target, or saves it.
    fn rescue(
        &mut self,
        changing: Mask,
        targets: &mut SmallVec<[(usize, Reg); 8]>,
        is_read_later: impl Fn(Reg) -> bool,
    ) -> Moves {
        let is_live = |value: Reg| !self.uses.of(value).is_dead() || is_read_later(value);
        let mut at_risk: SmallVec<[Reg; 8]> =
            ones(changing & self.occupied).filter_map(|near| self.holders[near]).collect();
        at_risk.retain(|&mut value| is_live(value) && self.places[value.index()] & !changing == 0);
        at_risk.sort_by_cached_key(|&value| (self.planned(value).is_none_or(|near| changing & bit(near) != 0), value));
        at_risk.dedup();
        let is_dying = |near: &usize| self.holders[*near].is_some_and(|value| !is_live(value));
        let mut free = ones(self.occupied).filter(is_dying).fold(!self.occupied, |free, near| free | bit(near));
        free &= !(changing | self.locked);
        let mut saves = Moves::new();
        for value in at_risk {
            let planned = self.planned(value).filter(|&near| free & bit(near) != 0);
            let is_cheap_to_lose = self.constant(value).is_some() || self.is_saved[value.index()];
            let other = || self.best_free(value, free & self.file_mask(value) & self.paid_or_scratch());
            match planned.or_else(|| other().filter(|_| !is_cheap_to_lose)) {
                Some(near) => {
                    free &= !bit(near);
                    targets.push((near, value));
                }
                None => saves.extend(self.save(value)),
            }
        }
        saves
    }

    fn place_pairs(&mut self, operands: &mut Operands) -> Result<(), Failure> {
        for low in 0..operands.len() {
            if operands[low].operand.constraint != Constraint::PairLow {
                continue;
            }
            let halves = [operands[low].operand, operands[low + 1].operand];
            let first = self.choose_pair(halves.map(|half| half.read), halves.map(|half| half.write))?;
            self.locked |= bit(first) | bit(first + 1);
            for (half, near) in halves.into_iter().zip(first..) {
                let is_read_again =
                    |value: Reg| operands.iter().filter(|it| it.operand.read == Some(value)).count() > 1;
                let is_lost =
                    |value: Reg| half.write.is_some() && (!self.uses.of(value).is_dead() || is_read_again(value));
                let source = half.read.filter(|&value| self.holders[near] != Some(value));
                if source.is_some() || half.read.is_none_or(is_lost) {
                    self.evict(near, 0);
                }
                source.into_iter().for_each(|value| self.fetch(value, near));
                if half.write.is_some() {
                    self.release(near);
                }
            }
            self.take(&mut operands[low], first);
            self.take(&mut operands[low + 1], first + 1);
        }
        Ok(())
    }

    fn place_reads(&mut self, inst: &Inst, operands: &mut [Wanted]) -> Result<(), Failure> {
        let is_plain_read = |wanted: &Wanted| wanted.place.is_none() && wanted.operand.write.is_none();
        let overwritten = self.mask_of(operands.iter().filter(|it| it.operand.write.is_some()));
        let clobbered = if matches!(inst.opcode, Opcode::Assembly(_)) { self.locked } else { overwritten };
        // What is in place already is taken first, so that fetching the rest cannot push it out.
        for wanted in operands.iter_mut().filter(|wanted| is_plain_read(wanted)) {
            let Some(value) = wanted.operand.read else { continue };
            let usable = self.places[value.index()] & self.allowed(value, wanted.operand) & !clobbered;
            ones(usable).take(1).for_each(|near| self.take(wanted, near));
        }
        let mut may_stay_home = operands.len() < self.facts.registers.memory.count_ones() as usize;
        let tied: SmallVec<[Reg; 2]> = commute::ties(inst).map(|(old, _)| old).collect();
        for wanted in operands.iter_mut().filter(|wanted| is_plain_read(wanted)) {
            let Some(value) = wanted.operand.read else { continue };
            let is_at_home = self.places[value.index()] == 0 && self.constant(value).is_none();
            let is_move = inst.opcode == Opcode::Copy && inst.guard.is_none();
            if is_at_home && (is_move || may_stay_home && self.is_better_far(inst, value, wanted.operand)) {
                wanted.place = Some(self.home(value));
                may_stay_home = false;
                continue;
            }
            let allowed = self.allowed(value, wanted.operand);
            let near = match ones(self.places[value.index()] & allowed & !clobbered).next() {
                Some(near) => near,
                None => {
                    let spared = tied.iter().fold(0, |mask, old| mask | self.places[old.index()]);
                    let others = allowed & !spared & !self.locked;
                    let near = self.choose_for_copy(value, value, if others != 0 { others } else { allowed })?;
                    self.fetch(value, near);
                    near
                }
            };
            self.take(wanted, near);
        }
        Ok(())
    }

    /// Whether to name a value's home as a far operand, instead of fetching it.
    fn is_better_far(&self, inst: &Inst, value: Reg, operand: RegOperand) -> bool {
        let future = self.uses.of(value);
        let has_room = |near: usize| (self.occupied | self.locked) & bit(near) == 0;
        let is_awaited = !future.is_dead() && self.planned(value).is_some_and(has_room);
        matches!(inst.opcode, Opcode::Form(_) | Opcode::Copy)
            && operand.constraint == Constraint::Reach(Reach::Any)
            && self.function.file(value) == File::General
            && self.plan.can_stay_far(self.home(value))
            && !is_awaited
            && future.count + 1 < WORTH_FETCHING
    }

    fn place_ties(&mut self, operands: &mut [Wanted], later: &[Wanted], kept_apart: Mask) -> Result<(), Failure> {
        let mut overwritten = kept_apart;
        for index in 0..operands.len() {
            let Wanted { operand, place: None, .. } = operands[index] else { continue };
            let (Some(old), Some(new)) = (operand.read, operand.write) else { continue };
            let allowed = self.allowed(new, operand);
            let is_tied_again =
                operands[index + 1..].iter().chain(later).any(|it| it.place.is_none() && it.operand.read == Some(old));
            let is_needed = !self.uses.of(old).is_dead() || is_tied_again;
            let held = self.places[old.index()] & allowed & !overwritten;
            let can_overwrite = !is_needed || self.places[old.index()].count_ones() > 1;
            let own_plan = self.planned(old).filter(|_| is_needed).map_or(0, bit);
            let preferences = [held & self.planned(new).map_or(0, bit), held & !own_plan, held];
            let near = match preferences.into_iter().find_map(|set| ones(set).next()).filter(|_| can_overwrite) {
                Some(near) => near,
                None if allowed & !self.locked == 0 && held != 0 => {
                    let near = held.trailing_zeros() as usize;
                    self.evict(near, 0);
                    near
                }
                None => {
                    let near = self.choose_for_copy(new, old, allowed)?;
                    // A register that held the value until it was chosen still has its bits.
                    if held & bit(near) == 0 {
                        self.fetch(old, near);
                    }
                    near
                }
            };
            self.release(near);
            overwritten |= bit(near);
            self.take(&mut operands[index], near);
        }
        Ok(())
    }

    /// Writes the instruction out, and notes its results.
    fn finish(&mut self, mut inst: Inst, operands: &Operands) {
        for wanted in operands {
            let RegOperand { read, write, .. } = wanted.operand;
            let placed = RegOperand { read: read.and(wanted.place), write: write.and(wanted.place), ..wanted.operand };
            inst.operands[wanted.position] = Operand::Reg(placed);
        }
        self.output.push(inst);
        for wanted in operands {
            let (Some(result), Some(place)) = (wanted.operand.write, wanted.place) else { continue };
            let near = self.near_of(wanted);
            self.is_saved[result.index()] = near.is_none();
            match near {
                Some(near) => {
                    self.hold(near, result);
                    self.saves.note_definition(result, self.block, self.output.len(), near);
                }
                None => self.emit(Move { to: self.home(result), from: Source::Reg(place), saves: None }),
            }
        }
        self.release_dead(operands.iter().filter_map(|wanted| wanted.operand.write));
    }
}
