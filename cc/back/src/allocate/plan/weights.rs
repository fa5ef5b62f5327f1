//! Adds up what each fragment gains from a near register, and which registers suit it.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_isa::{File, Reach};
use zsim_mir::{Block, Constraint, Function, Inst, Opcode, Reg, RegOperand};

use super::fragments::{FragmentId, Fragments, LoopRegion};
use crate::allocate::coalesce::Web;
use crate::allocate::near::{Near, NearSet};
use crate::allocate::position::Position;
use crate::allocate::{Analyses, add_weight};
use crate::regset::RegSet;

/// An interval that outlives this many calls has been priced out of their registers already.
const MAX_CALLS: usize = 256;

/// Even where far operands are free, a near register is worth a little.
const LEAST_FAR_COST: f32 = 0.2;

/// A call, or inline assembly.
struct CallSite {
    position: Position,
    frequency: f32,
    clobbers: NearSet,
    /// Whether it leaves no far scratch register alone.
    clobbers_far: bool,
}

/// Code within one block and between calls. A value from the stack is taken to be loaded once in each.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct CallFreeRun(u32);

/// One read or write of a value.
#[derive(Clone, Copy)]
struct Reference {
    value: Reg,
    position: Position,
    /// The register that its operand asks for.
    hint: Option<Near>,
}

struct Weigher<'a> {
    analyses: Analyses<'a>,
    function: &'a Function,
    fragments: &'a mut Fragments,
    /// In order of position.
    calls: Vec<CallSite>,
    last_reloaded_in: SecondaryMap<FragmentId, CallFreeRun>,
    /// The low register of the pair that has been suggested for each web that is a pair's low half.
    pairs: FxHashMap<Web, Near>,

    // Where the scan has come to.
    region: LoopRegion,
    frequency: f32,
    run: CallFreeRun,
}

pub(super) fn weigh(analyses: Analyses, function: &Function, fragments: &mut Fragments) {
    let mut weigher = Weigher {
        analyses,
        function,
        last_reloaded_in: SecondaryMap::with_capacity(fragments.all.len()),
        fragments,
        calls: Vec::new(),
        pairs: FxHashMap::default(),
        region: LoopRegion::OUTSIDE_LOOPS,
        frequency: 0.0,
        run: CallFreeRun::default(),
    };
    for &block in analyses.flow.order() {
        weigher.weigh_block(block);
    }
    weigher.note_outlived_calls();
}

impl Weigher<'_> {
    fn weigh_block(&mut self, block: Block) {
        let data = &self.function.blocks[block];
        self.region = LoopRegion::of(self.analyses.flow, block);
        self.frequency = data.frequency;
        self.run.0 += 1;
        for (index, inst) in data.insts.iter().enumerate() {
            self.weigh_inst(inst, self.analyses.liveness.position(block, index));
        }
        for phi in &data.phis {
            for &(from, arg) in &phi.args {
                self.weigh_edge_copy(from, arg, phi.result);
            }
        }
    }

    fn weigh_inst(&mut self, inst: &Inst, position: Position) {
        let mut clobbers = self.analyses.context.clobbers(inst);
        let mut previous_hint = None;
        for operand in inst.reg_operands() {
            // A call happens after its arguments and before its results.
            if operand.write.is_some()
                && let Some(clobbers) = clobbers.take()
            {
                self.note_call(position, clobbers);
            }
            let hint = self.hint_for(operand, previous_hint);
            previous_hint = hint;
            for (reg, position) in [(operand.read, position), (operand.write, position.next())] {
                if let Some(value) = reg.filter(|reg| reg.is_virtual()) {
                    self.weigh_reference(inst, operand, Reference { value, position, hint });
                }
            }
        }
        if let Some(clobbers) = clobbers {
            self.note_call(position, clobbers);
        }
    }

    fn note_call(&mut self, position: Position, clobbers: RegSet) {
        let Analyses { context, registers, .. } = self.analyses;
        let far_scratch = registers.far & context.convention.scratch;
        self.run.0 += 1;
        self.calls.push(CallSite {
            position,
            frequency: self.frequency,
            clobbers: registers.among(&clobbers),
            clobbers_far: (far_scratch - clobbers).is_empty(),
        });
    }

    /// The register that an operand asks for. `previous` is the answer for the operand before it.
    fn hint_for(&mut self, operand: &RegOperand, previous: Option<Near>) -> Option<Near> {
        match operand.constraint {
            Constraint::Fixed(register) => self.analyses.registers.near(register),
            Constraint::PairLow => self.suggest_pair(operand.write.or(operand.read)?),
            Constraint::PairHigh => previous.map(Near::pair_high),
            Constraint::Reach(_) | Constraint::Passed(_) => None,
        }
    }

    /// Webs are given pairs in turn, from the top of the file down, which spares the memory registers.
    fn suggest_pair(&mut self, low_half: Reg) -> Option<Near> {
        let pairs = self.analyses.registers.of_file(self.function.file(low_half)).pairs();
        if pairs.is_empty() {
            return None;
        }
        let from_top = self.pairs.len() % pairs.len();
        let next = pairs.iter().nth(pairs.len() - 1 - from_top)?;
        Some(*self.pairs.entry(self.analyses.webs.of(low_half)).or_insert(next))
    }

    fn weigh_reference(&mut self, inst: &Inst, operand: &RegOperand, reference: Reference) {
        let Reference { value, position, hint } = reference;
        let Some(id) = self.fragments.find(self.analyses.webs.of(value), self.region) else { return };
        // Where a move is made in any case, a constant is set in its place, and so gains nothing from a register.
        let is_moved = inst.opcode == Opcode::Copy || matches!(operand.constraint, Constraint::Fixed(_));
        if self.analyses.constants[value].is_some() && (is_moved || operand.write.is_some()) {
            return;
        }
        let (fragment, frequency) = (&mut self.fragments.all[id], self.frequency);

        let can_read_far = self.function.file(value) == File::General
            && operand.write.is_none()
            && operand.constraint == Constraint::Reach(Reach::Any);
        let far_penalty = self.analyses.context.machine.banks.far_penalty as f32;
        if is_moved || can_read_far {
            fragment.far_cost += frequency * far_penalty.max(LEAST_FAR_COST);
        } else {
            fragment.far_cost += frequency * (1.0 + far_penalty);
            fragment.visits.push(position);
        }

        // What is overwritten in place would have to be stored again.
        let is_overwriting = operand.read.is_some() && operand.write == Some(value);
        if self.last_reloaded_in[id] != self.run || is_overwriting {
            fragment.reloads += frequency;
        }
        self.last_reloaded_in[id] = self.run;

        if operand.constraint == Constraint::Reach(Reach::Memory) {
            fragment.memory_uses += frequency;
        }
        if let Some(hint) = hint {
            add_weight(&mut fragment.hints, hint, frequency);
        }
    }

    /// A phi whose argument is in another web is a copy at the end of the block that the argument comes from.
    fn weigh_edge_copy(&mut self, from: Block, arg: Reg, result: Reg) {
        let Analyses { flow, webs, constants, .. } = self.analyses;
        if webs.of(arg) == webs.of(result) {
            return;
        }
        let frequency = self.function.blocks[from].frequency;
        for value in [arg, result] {
            if constants[value].is_none()
                && let Some(id) = self.fragments.find(webs.of(value), LoopRegion::of(flow, from))
            {
                self.fragments.all[id].far_cost += frequency;
                self.fragments.all[id].reloads += frequency;
            }
        }
    }

    fn note_outlived_calls(&mut self) {
        let Fragments { all, can_have_far_home, .. } = self.fragments;
        for fragment in all.values_mut() {
            for interval in &fragment.range.intervals {
                let first = self.calls.partition_point(|call| call.position < interval.start);
                for call in self.calls[first..].iter().take(MAX_CALLS) {
                    // An argument's interval ends where the call writes.
                    if call.position.next() >= interval.end {
                        break;
                    }
                    if call.clobbers_far {
                        can_have_far_home[fragment.web] = false;
                    }
                    add_weight(&mut fragment.calls, call.clobbers, call.frequency);
                }
            }
        }
    }
}
