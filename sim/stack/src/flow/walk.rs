//! The data-flow analysis of one routine: every path from its entry, to a fixed point.
//!
//! Paths that meet are joined only if `sp` is the same on both. So a frame that is made on some paths alone, or under
//! a guard, is followed exactly.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use zsim_isa::{Bundle, File, Instruction, RegSet, Register, TransferKind};

use super::execute::{Execution, Outcome};
use super::outline::Outline;
use super::state::State;
use super::value::{Anchor, Value};
use super::{Flow, Routine};

/// So many depths at one instruction mean a loop that keeps moving `sp`.
const MOST_DEPTHS: usize = 16;
/// The paths are kept apart by at most so many predicates.
const MOST_STACK_GUARDS: usize = 4;

pub(super) struct Walk<'a> {
    flow: &'a Flow,
    entry: u32,
    outline: Outline,
    routine: Routine,
    /// The states where paths may meet.
    joins: FxHashMap<u32, Vec<State>>,
    /// A parcel, and an index into its states.
    pending: BTreeSet<(u32, usize)>,
    /// Returns from calls to where a jump also leads. They wait until the jumps have been followed.
    returns: VecDeque<(u32, State)>,
    /// The states at its jumps to computed addresses.
    computed_jumps: Vec<State>,
    reached: FxHashSet<u32>,
    /// How far `sp` is from its value at entry, at each way out.
    exits: BTreeSet<i32>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(flow: &'a Flow, entry: u32, outline: Outline) -> Walk<'a> {
        let (joins, pending, returns, computed_jumps, reached, exits) = Default::default();
        Walk {
            flow,
            entry,
            outline,
            routine: Routine::default(),
            joins,
            pending,
            returns,
            computed_jumps,
            reached,
            exits,
        }
    }

    /// Shows `visit` each instruction's parcel with a state before it, as often as that state changes.
    pub(super) fn run(mut self, visit: &mut dyn FnMut(u32, &State)) -> Routine {
        let mut state = State::at_entry(self.flow.registers);
        // A handler may have interrupted code that has other uses for the standing steps.
        if self.flow.handlers().all(|(_, handler)| handler != self.entry) {
            for (register, step) in self.flow.standing_steps() {
                state.set(register, step);
            }
        }
        self.arrive(self.entry, state);
        loop {
            if let Some((pc, index)) = self.pending.pop_first() {
                self.follow(pc, self.joins[&pc][index].clone(), visit);
            } else if let Some((pc, state)) = self.returns.pop_front() {
                // A call that cannot return may be laid out just before unrelated code.
                let has_same_depth = |other: &State| other.stack_pointer.offset == state.stack_pointer.offset;
                if self.joins.get(&pc).is_none_or(|states| states.iter().any(has_same_depth)) {
                    self.arrive(pc, state);
                }
            } else if !self.reach_missed_label() {
                break;
            }
        }
        self.routine.stack_change = if self.exits.contains(&0) { Some(0) } else { self.exits.first().copied() };
        self.routine
    }

    /// Lets the computed jumps lead to a label whose address is taken and that nothing has led to, if there is one.
    fn reach_missed_label(&mut self) -> bool {
        let labels = self.flow.labels_in(&self.outline);
        let missed = labels.into_iter().find(|label| !self.reached.contains(label));
        let deepest = self.computed_jumps.iter().max_by_key(|state| state.depth());
        let (Some(label), Some(state)) = (missed, deepest.cloned()) else { return false };
        self.reached.insert(label);
        self.arrive(label, state);
        true
    }

    /// Runs straight on from a parcel, as far as the next choice or join.
    fn follow(&mut self, mut pc: u32, mut state: State, visit: &mut dyn FnMut(u32, &State)) {
        let executable = &*self.flow.executable;
        while let Some((bundle, length)) = executable.machine.decode_bundle(&executable.code, pc) {
            visit(pc, &state);
            self.reached.insert(pc);
            let next = pc + length;
            let is_plain = |part: &Instruction| {
                let effects = &executable.machine.form(part.form).effects;
                part.guard.is_none() && effects.transfer.is_none() && !effects.halts
            };
            if !bundle.parts.iter().all(is_plain) || self.is_boundary(next) {
                return self.branch(pc, next, &bundle, state);
            }
            self.execute(pc, next, &bundle, &mut state);
            pc = next;
        }
    }

    fn is_boundary(&self, pc: u32) -> bool {
        self.outline.jump_targets.contains(&pc) || !self.outline.code.contains(&pc)
    }

    /// Runs an instruction once for each way that its guards can go.
    fn branch(&mut self, pc: u32, next: u32, bundle: &Bundle, mut state: State) {
        let guards = bundle.parts.iter().filter_map(|part| part.guard);
        let mut predicates = guards.map(|guard| Register::new(File::Predicate, guard.predicate));
        if let Some(open) = predicates.find(|&predicate| !matches!(state.get(predicate), Value::Constant(_))) {
            for value in [0, 1] {
                let mut case = state.clone();
                case.set(open, Value::Constant(value));
                self.branch(pc, next, bundle, case);
            }
            return;
        }

        let outcome = self.execute(pc, next, bundle, &mut state);
        for predicate in self.flow.predicates.iter().filter(|it| !self.outline.stack_guards.contains(&it.number)) {
            if let Value::Constant(_) = state.get(predicate) {
                state.set(predicate, Value::Unknown);
            }
        }
        let Some(transfer) = outcome.transfer else {
            if !outcome.halts {
                self.fall_through(pc, next, state);
            }
            return;
        };
        if transfer.is_conditional {
            self.fall_through(pc, next, state.clone());
        }
        let link = self.flow.executable.machine.link_register();
        match (transfer.kind, transfer.target) {
            (TransferKind::Call, target) => self.call(pc, next, target, state),
            (TransferKind::Resume, _) => self.leave(&state, 0),
            (_, Value::Constant(target)) => self.jump(pc, target as u32, state),
            (_, Value::Original(register)) if register == link => self.leave(&state, 0),
            (TransferKind::Return, target) if !matches!(target, Value::Original(_)) => self.leave(&state, 0),
            (_, target) => self.jump_to_computed(pc, target, state),
        }
    }

    /// The instruction's guards must be known.
    fn execute(&mut self, pc: u32, next: u32, bundle: &Bundle, state: &mut State) -> Outcome {
        let machine = &self.flow.executable.machine;
        let holds = |part: &&Instruction| {
            part.guard.is_none_or(|guard| {
                (state.get(Register::new(File::Predicate, guard.predicate)) == Value::Constant(0)) == guard.negated
            })
        };
        let parts: SmallVec<[&Instruction; 4]> = bundle.parts.iter().filter(holds).collect();
        for part in &parts {
            for register in machine.timing(part, 0).written() {
                self.routine.written.insert(register);
            }
        }
        let outcome = Execution::new(machine, pc, next).run(state, &parts);

        let routine = &mut self.routine;
        routine.frame = routine.frame.max(state.depth());
        routine.enables_interrupts |= outcome.enables_interrupts;
        if outcome.allocates {
            routine.allocates_at.get_or_insert(pc);
        }
        if outcome.switches {
            routine.switches_at.get_or_insert(pc);
        }
        outcome
    }

    fn fall_through(&mut self, from: u32, to: u32, state: State) {
        if !self.outline.is_sized || to != self.outline.code.end {
            self.jump(from, to, state);
        } else {
            self.go_round_loops(from, to, &state);
        }
    }

    fn jump(&mut self, from: u32, to: u32, state: State) {
        self.go_round_loops(from, to, &state);
        if self.outline.code.contains(&to) || !self.flow.starts_function(to) {
            self.arrive(to, state);
        } else if let Some(change) = self.note_callee(from, Value::Constant(to.into()), &state).1 {
            self.leave(&state, change);
        }
    }

    fn go_round_loops(&mut self, from: u32, to: u32, state: &State) {
        let ending = self.outline.loops.iter().filter(|body| body.end == to && body.contains(&from));
        for start in ending.map(|body| body.start).collect::<Vec<_>>() {
            self.arrive(start, state.clone());
        }
    }

    /// A jump through a table, or a tail call through a pointer.
    fn jump_to_computed(&mut self, from: u32, target: Value, state: State) {
        let table = match target {
            Value::FromTable(start) => self.flow.jump_table(&self.outline, start),
            _ => Vec::new(),
        };
        let is_table = !table.is_empty();
        let labels = if is_table { table } else { self.flow.labels_in(&self.outline) };
        if labels.is_empty() || (!is_table && state.depth() == 0) {
            self.note_callee(from, target, &state);
            self.leave(&state, 0);
        }
        for &label in &labels {
            self.routine.computed_jumps.entry(from).or_default().insert(label);
            self.jump(from, label, state.clone());
        }
        self.computed_jumps.push(state);
    }

    fn call(&mut self, from: u32, next: u32, target: Value, mut state: State) {
        let (written, Some(change)) = self.note_callee(from, target, &state) else { return };
        // A callee only ever gives a standing step its one value.
        let standing = self.flow.standing_steps().filter(|&(register, step)| state.get(register) == step);
        let kept = self.flow.preserved | standing.map(|(register, _)| register).collect();
        state.forget(written - kept);
        state.stack_pointer.offset = state.stack_pointer.offset.saturating_add(change);
        if self.outline.jump_targets.contains(&next) {
            self.returns.push_back((next, state));
        } else {
            self.fall_through(from, next, state);
        }
    }

    /// Notes a call or a tail call. Gives the registers that it may write, and its `Routine::stack_change`.
    fn note_callee(&mut self, from: u32, target: Value, state: &State) -> (RegSet, Option<i32>) {
        let (depth, known) = match target {
            // An undefined weak function is 0, and a call of it faults.
            Value::Constant(target) if !self.flow.is_code(target as u32) => return (RegSet::default(), None),
            Value::Constant(target) => {
                (self.routine.calls.entry(target as u32).or_default(), self.flow.routines.get(&(target as u32)))
            }
            _ => {
                self.routine.has_single_indirect_call |= !self.outline.may_repeat(from);
                (self.routine.indirect_calls.entry(from).or_default(), None)
            }
        };
        *depth = state.depth().max(*depth);
        let (written, change) = known.map_or((self.flow.scratch, Some(0)), |it| (it.written, it.stack_change));
        self.routine.written |= written;
        (written, change)
    }

    fn leave(&mut self, state: &State, change: i32) {
        let pointer = state.stack_pointer;
        // A routine that has gone to another stack comes back, if ever, with `sp` as it was.
        self.exits.insert(if pointer.anchor == Anchor::Entry { pointer.offset.saturating_add(change) } else { 0 });
    }

    fn arrive(&mut self, pc: u32, state: State) {
        if !self.flow.is_code(pc) {
            return;
        }
        let guards = self.outline.stack_guards.iter().take(MOST_STACK_GUARDS);
        let guards = guards.map(|&number| Register::new(File::Predicate, number));
        let is_alike = |other: &State| {
            other.stack_pointer.offset == state.stack_pointer.offset
                && guards.clone().all(|guard| other.get(guard) == state.get(guard))
        };
        let states = self.joins.entry(pc).or_default();
        if let Some(index) = states.iter().position(is_alike) {
            // Each run-time allocation on the way has an anchor of its own, of which one can stand for all.
            let anchor = states[index].stack_pointer.anchor.max(state.stack_pointer.anchor);
            let has_moved = std::mem::replace(&mut states[index].stack_pointer.anchor, anchor) != anchor;
            if states[index].join(&state) || has_moved {
                self.pending.insert((pc, index));
            }
            return;
        }

        let depths: BTreeSet<i32> = states.iter().map(|other| other.stack_pointer.offset).collect();
        if depths.len() < MOST_DEPTHS {
            self.pending.insert((pc, states.len()));
            states.push(state);
        } else if depths.first().is_some_and(|&lowest| state.stack_pointer.offset < lowest) {
            self.routine.allocates_at.get_or_insert(pc);
        }
    }
}
