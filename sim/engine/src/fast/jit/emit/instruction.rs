//! One step: an instruction, a bundle, or the end of a hardware loop.
//!
//! All parts of a bundle read, load and make their checks first. Then their registers are written, which a rollback
//! can still undo, then their stores are made, and last the path splits for a jump.

use smallvec::SmallVec;
use zsim_isa::{Meaning, NodeId, Op, Place, Shape, Term, Type, mask};

use super::access::Store;
use super::value::Val;
use super::{Condition, Emitter, Site};
use crate::decode::{Binding, Jump, Part, register_results};
use crate::fast::jit::flow::{EdgeId, EdgeTarget, FlowNodeId};
use crate::fast::step::StepKind;
use crate::slot::{self, Slot};

/// An indirect jump with more cases than this commits once, rather than in each of them.
const MANY_CASES: usize = 8;
/// The look-ups that a path may put off. Each keeps an address alive.
const MAX_PENDING_LOOK_UPS: usize = 6;

/// What the parts of an instruction have computed, and have yet to do.
#[derive(Default)]
pub(super) struct Results {
    pub(super) writes: SmallVec<[Write; 4]>,
    pub(super) stores: SmallVec<[Store; 2]>,
    /// Whether it jumps.
    jumps: Decision,
}

pub(super) struct Write {
    pub(super) slot: Slot,
    pub(super) value: Val,
    pub(super) ty: Type,
    pub(super) guard: Option<Condition>,
}

#[derive(Clone, Copy, Default)]
enum Decision {
    #[default]
    Never,
    Always,
    If(Condition),
}

impl Emitter<'_> {
    /// Emits a step, and gives the edge by which the current block goes on.
    pub(super) fn node(&mut self, id: FlowNodeId) -> Option<EdgeId> {
        let node = &self.graph.nodes[id];
        if self.needs_new_segment(id) {
            self.renew_segment(id);
        }
        if let Some(reach) = node.checked_reach {
            self.check_reach(id, reach);
        }
        self.fetch(id);
        let jumps = match node.step.kind {
            StepKind::LoopEnd(_) => self.count_trip(node.loops.len() as u32 - 1),
            _ => self.instruction(id),
        };
        match jumps {
            Decision::Never => node.next,
            Decision::Always => node.taken,
            Decision::If(condition) => self.branch(id, condition),
        }
    }

    fn needs_new_segment(&mut self, id: FlowNodeId) -> bool {
        let node = &self.graph.nodes[id];
        // Each way on from a fork would have its own copy of the look-ups that are put off.
        let forks = || node.outgoing().filter(|&edge| self.graph.edges[edge].to != EdgeTarget::Cold).count() > 1;
        let look_ups = self.path.look_ups.len();
        let begins_tree = node.incoming.len() > 1 || node.entry.is_some();
        node.cases.len() > MANY_CASES
            || (node.checked_reach.is_some() && !begins_tree)
            || look_ups >= MAX_PENDING_LOOK_UPS
            || (look_ups > 0 && forks())
            || (self.path.is_irreversible && self.may_roll_back(id))
    }

    /// Whether the code for a node has a check that can fail, an access that can trap, or a cold edge.
    fn may_roll_back(&mut self, id: FlowNodeId) -> bool {
        let node = &self.graph.nodes[id];
        matches!(node.step.kind, StepKind::Transfer(_, None))
            || node.outgoing().any(|edge| self.graph.edges[edge].to == EdgeTarget::Cold)
            || (0..node.profiles.len()).any(|part| self.has_check(Site { node: id, part }))
    }

    fn has_check(&mut self, site: Site) -> bool {
        let is_checked = |node: &zsim_isa::Node| match node.term {
            Term::Apply(op, _) => {
                op.divides() || op == Op::FConvert || op == Op::FSqrt || op.shape() == Shape::FloatBinary
            }
            _ => false,
        };
        let (part, stack_pointer) = (self.part(site), Some(slot::of(self.machine.stack_pointer())));
        let form = part.form(self.machine);
        form.meaning.nodes.iter().any(is_checked)
            || self.graph.nodes[site.node].step.mirror().is_some()
            || match &form.effects.access {
                Some(access) => !self.cannot_fault(site, access),
                None => form.meaning.results.iter().any(|&(place, _)| part.slot_of(place) == stack_pointer),
            }
    }

    /// Counts down the loop at a level, and tells whether it goes round again.
    fn count_trip(&mut self, level: u32) -> Decision {
        let (counter, word) = (slot::loop_count(level), self.machine.model.word());
        let count = self.read(counter, word);
        let count = self.binary(Op::Sub, word, count, Val::Constant(1));
        self.write(counter, count, word);
        // The trips of an unrolled loop all test the count that it started with, and so need not compute their own.
        let goes_on = match count {
            Val::Sum(first, offset) => {
                self.compare(Op::Ne, word, Val::of(first), Val::Constant(-offset as u128 & mask(word.bits())))
            }
            Val::Constant(count) => Val::Constant((count != 0).into()),
        };
        self.decide(goes_on, false)
    }

    fn instruction(&mut self, id: FlowNodeId) -> Decision {
        let (mut results, decoded) = (Results::default(), self.decoded(id));
        // The loads go first, since the data cache sees them in their order and a store's checks may build on theirs.
        for stores in [false, true] {
            for (index, part) in decoded.parts.iter().enumerate() {
                if part.form(self.machine).effects.is_store() == stores {
                    self.read_part(Site { node: id, part: index }, &mut results);
                }
            }
        }
        for Write { slot, value, ty, guard } in results.writes {
            self.guard = guard;
            self.write(slot, value, ty);
        }
        self.guard = None;
        self.make_stores(&results.stores);
        results.jumps
    }

    /// Does all of a part that changes nothing.
    fn read_part(&mut self, site: Site, results: &mut Results) {
        let part = self.part(site);
        self.guard = None;
        self.guard = match self.test_guard(site) {
            Decision::Never => return,
            Decision::Always => None,
            Decision::If(guard) => Some(guard),
        };
        let form = part.form(self.machine);
        match &form.effects.access {
            Some(access) if access.is_store => self.prepare_store(site, access, results),
            Some(access) => self.load(site, access, results),
            // The bank is part of the timing state, so there is nothing left to do.
            None if form.effects.new_bank.is_some() => {}
            None => {
                // A call's link is written on its edge, where no guard is left to choose.
                let link = form.effects.transfer.and_then(|transfer| transfer.link);
                let values = self.evaluate(part, &form.meaning, form.meaning.nodes.len());
                let places = register_results(&form.meaning).filter(|&(place, _)| Some(place) != link);
                self.note_results(part, places, &values, results);
                if let Some(jump) = part.jump {
                    self.read_jump(site, jump, &values, results);
                }
            }
        }
    }

    fn test_guard(&mut self, site: Site) -> Decision {
        let part = self.part(site);
        let Some(guard) = part.instruction.guard else { return Decision::Always };
        let predicate = slot::predicate(guard.predicate);
        if let Some(holds) = self.profile(site).steady_guard()
            && part.jump.is_none()
            && !self.path.is_irreversible
        {
            self.assume(predicate, (holds != guard.negated).into(), Type::BOOL);
        }
        let value = self.read(predicate, Type::BOOL);
        self.decide(value, guard.negated)
    }

    fn decide(&mut self, condition: Val, negated: bool) -> Decision {
        match condition {
            Val::Constant(value) if (value != 0) == negated => Decision::Never,
            Val::Constant(_) => Decision::Always,
            _ => Decision::If(Condition { predicate: self.value(condition, Type::BOOL), negated }),
        }
    }

    /// Decides whether a jump is taken, and keeps its target from before any write.
    fn read_jump(&mut self, site: Site, jump: Jump, values: &[Val], results: &mut Results) {
        let node = &self.graph.nodes[site.node];
        let condition = jump.condition.map(|condition| values[condition.index()]);
        results.jumps = match condition {
            Some(condition) => {
                let both = self.if_guard_holds(condition, Type::BOOL);
                self.decide(both, false)
            }
            None => self.guard.map_or(Decision::Always, Decision::If),
        };

        let target = values[jump.target.index()];
        if node.step.direct_target().is_none() {
            self.path.target = Some(self.recast(target, self.machine.model.offset(), Type::I32));
            // The edge would check it, but nothing can roll back after a store.
            if node.stores {
                let is_stray = self.is_stray_target(site.node);
                let is_stray = self.binary(Op::And, Type::BOOL, is_stray, condition.unwrap_or(Val::Constant(1)));
                let is_stray = self.if_guard_holds(is_stray, Type::BOOL);
                self.fault_if(is_stray);
            }
        }
        self.open_loop(site, target, results);
    }

    /// If a part is a `loop`, has it set the registers of a new level unless it jumps to its `end`.
    fn open_loop(&mut self, site: Site, end: Val, results: &mut Results) {
        let (part, ty) = (self.part(site), self.machine.model.word());
        let Some(count) = part.form(self.machine).effects.loop_count else { return };
        let guard = match results.jumps {
            Decision::Always => return,
            Decision::Never => None,
            Decision::If(skipped) => Some(Condition { negated: !skipped.negated, ..skipped }),
        };
        let values = [self.operand(part, Place::Operand(count), ty), Val::Constant(part.next.into()), end];
        let slots = slot::loop_registers(self.graph.nodes[site.node].loops.len() as u32);
        results.writes.extend(slots.into_iter().zip(values).map(|(slot, value)| Write { slot, value, ty, guard }));
    }

    /// The values of a meaning's first `count` nodes.
    pub(super) fn evaluate(&mut self, part: &Part, meaning: &Meaning, count: usize) -> SmallVec<[Val; 8]> {
        let mut values: SmallVec<[Val; 8]> = SmallVec::new();
        for node in &meaning.nodes[..count] {
            let value = match node.term {
                Term::Read(place) => self.operand(part, place, node.ty),
                Term::Constant(value) => Val::Constant(value),
                Term::Apply(op, arguments) => {
                    let types = arguments.map(|argument| meaning.node(argument).ty);
                    self.apply(op, node.ty, types, arguments.map(|argument| values[argument.index()]))
                }
                Term::HostCall { .. } => unreachable!("a host call takes the plain path"),
            };
            values.push(value);
        }
        values
    }

    /// Notes the writes for some of the results of a part.
    pub(super) fn note_results(
        &mut self,
        part: &Part,
        places: impl Iterator<Item = (Place, NodeId)>,
        values: &[Val],
        results: &mut Results,
    ) {
        let (form, word, guard) = (part.form(self.machine), self.machine.model.word(), self.guard);
        let (pair, half) = (Type::int(2 * word.bits()), Val::Constant(word.bits().into()));
        for (place, node) in places {
            let value = values[node.index()];
            match part.binding(form, place) {
                Binding::Register(slot) | Binding::Modified(slot, ..) => {
                    results.writes.push(Write { slot, value, ty: form.meaning.node(node).ty, guard })
                }
                Binding::Pair(low) => {
                    let high = self.binary(Op::LShr, pair, value, half);
                    for (slot, value) in [(low, value), (slot::partner(low), high)] {
                        let value = self.convert(Op::Trunc, word, pair, value);
                        results.writes.push(Write { slot, value, ty: word, guard });
                    }
                }
                Binding::Value(_) => {}
            }
        }
    }

    /// The value of an operand or an implicit register, as a meaning sees it.
    fn operand(&mut self, part: &Part, place: Place, ty: Type) -> Val {
        let (form, word) = (part.form(self.machine), self.machine.model.word());
        match part.binding(form, place) {
            Binding::Value(value) => Val::Constant(u128::from(value) & mask(ty.bits())),
            Binding::Register(slot) => self.read(slot, ty),
            Binding::Pair(low) => {
                let [low, high] = [low, slot::partner(low)].map(|slot| {
                    let half = self.read(slot, word);
                    self.convert(Op::ZExt, ty, word, half)
                });
                let high = self.binary(Op::Shl, ty, high, Val::Constant(word.bits().into()));
                self.binary(Op::Or, ty, high, low)
            }
            Binding::Modified(slot, modifiers, float) => {
                let read_as = if float.bits() < ty.bits() { ty } else { float };
                let mut value = self.read(slot, read_as);
                for (op, wanted) in [(Op::FAbs, modifiers.absolute), (Op::FNeg, modifiers.negate)] {
                    if wanted {
                        value = self.change_sign(op, float, read_as, value);
                    }
                }
                self.recast(value, read_as, ty)
            }
        }
    }

    /// Applies `FAbs` or `FNeg` at type `float` to the low bits of a value of type `ty`.
    fn change_sign(&mut self, op: Op, float: Type, ty: Type, value: Val) -> Val {
        if float == ty {
            return self.apply(op, ty, [ty; 3], [value; 3]);
        }
        let signs = zsim_isa::Modifiers { absolute: false, negate: true }.apply(float, 0);
        let bits = Type::int(ty.bits());
        let value = self.recast(value, ty, bits);
        let changed = match op {
            Op::FAbs => self.binary(Op::And, bits, value, Val::Constant(!signs & mask(ty.bits()))),
            _ => self.binary(Op::Xor, bits, value, Val::Constant(signs)),
        };
        self.recast(changed, bits, ty)
    }
}
