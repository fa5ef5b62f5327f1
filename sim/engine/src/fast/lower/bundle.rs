//! Lowers an instruction that does several things at once: a bundle, or a jump with a condition or a meaning.
//!
//! Every part reads before any writes, and a part that declines must find nothing changed. So the parts go through
//! four phases together: they compute into temporaries and make their checks, access memory, write their registers,
//! and jump.

use std::ops::Range;

use smallvec::SmallVec;
use zsim_isa::{File, MemoryAccess, Op, Place, Type};

use super::{ALWAYS, DISCARD, Emitter, Source, Test, Writes};
use crate::LoopBody;
use crate::decode::{Decoded, Jump, register_results};
use crate::fast::uop::{Code, Uop};
use crate::slot::{self, Slot};

/// What a part has computed, and has yet to do.
struct Prepared<'a> {
    guard: Test,
    writes: Writes,
    /// Its access, and the slot of the address.
    access: Option<(&'a MemoryAccess, Slot)>,
    jump: Option<PreparedJump>,
}

#[derive(Clone, Copy)]
struct PreparedJump {
    condition: Test,
    /// The slot of the target, if it is indirect.
    target: Option<Slot>,
    /// The count and the body of a `loop`.
    new_loop: Option<(Slot, LoopBody)>,
}

impl<'a> Emitter<'a> {
    /// `targets` are the parcels that an indirect jump may go to, and `depth` is the number of open loops.
    pub(super) fn bundle(&mut self, decoded: &'a Decoded, targets: Range<u32>, depth: u32) -> Option<()> {
        let mut parts: SmallVec<[Prepared; 4]> = SmallVec::new();
        for index in 0..decoded.parts.len() {
            self.turn_to(decoded, index);
            let mut prepared = Prepared { guard: self.guard(), writes: SmallVec::new(), access: None, jump: None };
            if prepared.guard != ALWAYS {
                // Another part may write the predicate.
                prepared.guard.slot = self.saved(Source::Slot(prepared.guard.slot));
            }
            self.only_if(prepared.guard, |this| this.prepare(&mut prepared, &targets))?;
            parts.push(prepared);
        }
        self.access_memory(decoded, &mut parts);

        for (index, part) in parts.iter().enumerate() {
            self.turn_to(decoded, index);
            self.only_if(part.guard, |this| {
                for &(slot, source) in &part.writes {
                    this.copy(slot, source);
                }
            });
        }
        if let Some((index, jump)) = parts.iter().enumerate().find_map(|(index, part)| Some((index, part.jump?))) {
            self.turn_to(decoded, index);
            self.only_if(parts[index].guard, |this| this.jump(jump, depth));
        }
        Some(())
    }

    /// Computes all that a part can before memory is accessed.
    fn prepare(&mut self, prepared: &mut Prepared<'a>, targets: &Range<u32>) -> Option<()> {
        let (form, meaning) = (self.form, &self.form.meaning);
        if let Some(access) = &form.effects.access {
            if !self.can_access(access) {
                return None;
            }
            let address;
            (address, prepared.writes) = self.address_and_updates(access)?;
            prepared.access = Some((access, address));
            return Some(());
        }

        let sources = self.evaluate(meaning, meaning.nodes.len())?;
        prepared.writes = self.writes(register_results(meaning), &sources);
        self.secure(&mut prepared.writes, 0);
        prepared.jump = self.part.jump.map(|jump| self.prepare_jump(jump, &sources, targets));
        Some(())
    }

    fn prepare_jump(&mut self, jump: Jump, sources: &[Source], targets: &Range<u32>) -> PreparedJump {
        let is_taken = jump.condition.map(|condition| self.saved(sources[condition.index()]));
        let condition = is_taken.map_or(ALWAYS, |slot| Test { slot, fails_at: 0 });
        let mut prepared = PreparedJump { condition, target: None, new_loop: None };
        match sources[jump.target.index()] {
            Source::Constant(end) => {
                if let Some(position) = self.form.effects.loop_count {
                    let count = self.read(Place::Operand(position), self.machine.model.word());
                    prepared.new_loop = Some((self.saved(count), LoopBody { start: self.part.next, end: end as u32 }));
                }
            }
            target => {
                let height = self.wide(Op::Sub, target, Source::Constant(targets.start.into()));
                let limit = Source::Constant(targets.len() as u64);
                let mut is_stray = self.apply(Op::UGe, Type::BOOL, Type::I64, &[height, limit]);
                if let Some(is_taken) = is_taken {
                    is_stray = self.wide(Op::And, is_stray, Source::Slot(is_taken));
                }
                let a = self.in_slot(is_stray);
                self.push(Uop { code: Code::DeclineIf, a, ..Uop::default() });
                prepared.target = Some(self.saved(target));
            }
        }
        prepared
    }

    /// Makes the loads, into temporaries, and then the stores. Only the first access may still decline, so the others
    /// are probed before it.
    fn access_memory(&mut self, decoded: &'a Decoded, parts: &mut [Prepared<'a>]) {
        let accesses = parts.iter().enumerate().filter_map(|(index, part)| Some((index, part.access?)));
        let mut accesses: SmallVec<[_; 4]> = accesses.collect();
        accesses.sort_by_key(|(_, (access, _))| access.is_store);

        for &(index, (access, address)) in accesses.iter().skip(1) {
            self.turn_to(decoded, index);
            let code = if access.is_store { Code::ProbeStore } else { Code::ProbeLoad };
            let (bits, value) = (self.alignment_mask(access), access.access.bytes);
            self.only_if(parts[index].guard, |this| this.push(Uop { code, bits, a: address, value, ..Uop::default() }));
        }
        for (index, (access, address)) in accesses {
            self.turn_to(decoded, index);
            let register = self.part.data_register(access);
            let mut data = slot::of(register);
            if !access.is_store {
                let (low, high) = (self.temporary(), self.temporary());
                parts[index].writes.push((data, Source::Slot(low)));
                if register.file == File::Vector {
                    parts[index].writes.push((data.next(), Source::Slot(high)));
                }
                data = low;
            }
            self.only_if(parts[index].guard, |this| this.move_data(access, data, address, slot::ZERO));
        }
    }

    fn jump(&mut self, PreparedJump { condition, target, new_loop }: PreparedJump, depth: u32) {
        match target {
            Some(target) => self.only_if(condition, |this| this.jump_indirect(target, DISCARD)),
            None => self.jump_direct(condition),
        }
        // A `loop` that has not jumped has a count above zero.
        if let Some((count, LoopBody { start, end })) = new_loop {
            let values = [Source::Slot(count), Source::Constant(start.into()), Source::Constant(end.into())];
            for (slot, value) in slot::loop_registers(depth).into_iter().zip(values) {
                self.copy(slot, value);
            }
        }
    }
}
