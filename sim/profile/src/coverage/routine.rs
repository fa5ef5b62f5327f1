//! One function's instructions, and how often control has passed among them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use zsim_asm::Executable;
use zsim_asm::debug::read::{Dwarf, Function, Statement};
use zsim_isa::{Form, Instruction, TransferKind};
use zsim_sim::{Simulator, Stats};
use zsim_stack::Flow;

use super::probe::{Case, Probe};
use crate::functions::name_of;

pub(super) struct Routine {
    executable: Arc<Executable>,
    pub name: String,
    /// What the debugging information has, if it says where statements begin.
    pub optimised: Option<Arc<Function>>,
    pub issues: Vec<Issue>,
    /// Where its jumps and loops can lead.
    pub targets: BTreeSet<u32>,
}

/// A lone instruction or a bundle.
pub(super) struct Issue {
    pub pc: u32,
    pub next: u32,
    /// Each with its first parcel.
    pub parts: Vec<(u32, Instruction)>,
    /// Where it may lead within the function, if it jumps to a computed address.
    pub cases: BTreeSet<u32>,
}

/// How often one instruction has run, and what it did.
#[derive(Default)]
pub(super) struct Counts {
    pub runs: u64,
    /// By part: the runs in which its guard held.
    pub held: Vec<u64>,
    /// By target: the runs in which it jumped. Returns count under 0, and calls not at all.
    pub jumps: BTreeMap<u32, u64>,
    /// By their order among the statements there: the runs in which their conditions held.
    pub begun: Vec<u64>,
}

impl Counts {
    pub(super) fn taken(&self) -> u64 {
        self.jumps.values().sum()
    }

    /// The runs after which the next instruction in the code was due, a loop's going round aside.
    pub(super) fn fallen_through(&self) -> u64 {
        self.runs - self.taken()
    }
}

pub(super) struct CountedRoutine<'a> {
    pub routine: &'a Routine,
    /// One for each of its issues.
    pub counts: Vec<Counts>,
}

impl CountedRoutine<'_> {
    pub(super) fn issues(&self) -> impl Iterator<Item = (&Issue, &Counts)> {
        self.routine.issues.iter().zip(&self.counts)
    }
}

impl Routine {
    pub(super) fn new(executable: &Arc<Executable>, dwarf: &Dwarf, flow: &mut Flow, parcels: Range<u32>) -> Routine {
        let mut routine = Routine {
            executable: Arc::clone(executable),
            name: name_of(executable, parcels.start),
            optimised: dwarf.function_at(parcels.start).filter(|function| !function.statements.is_empty()).cloned(),
            issues: Vec::new(),
            targets: BTreeSet::from([parcels.end]),
        };
        let mut pc = parcels.start;
        while pc < parcels.end {
            let Some((bundle, bounds)) = executable.machine.decode_parts(&executable.code[pc as usize..], pc) else {
                pc += 1;
                continue;
            };
            let parts = bounds.iter().map(|offset| pc + offset).zip(bundle.parts).collect();
            let mut issue = Issue { pc, next: pc + bounds[bounds.len() - 1], parts, cases: BTreeSet::new() };
            for (_, part) in &issue.parts {
                let form = executable.machine.form(part.form);
                match part.direct_target(form) {
                    Some(target) => {
                        routine.targets.extend([target].into_iter().chain(form.effects.loop_count.map(|_| issue.next)))
                    }
                    None if form.effects.transfer_kind() == Some(TransferKind::Jump) => {
                        issue.cases = flow.routine(parcels.start).computed_jumps.get(&pc).cloned().unwrap_or_default();
                        routine.targets.extend(&issue.cases);
                    }
                    None => {}
                }
            }
            pc = issue.next;
            routine.issues.push(issue);
        }
        routine
    }

    pub(super) fn form(&self, part: &Instruction) -> &Form {
        self.executable.machine.form(part.form)
    }

    pub(super) fn statements_at(&self, pc: u32) -> &[Statement] {
        self.optimised.as_ref().map_or(&[], |function| function.statements_at(pc))
    }

    /// The part that may leave the straight line for good, as any transfer but a call does.
    pub(super) fn jump_of<'a>(&self, issue: &'a Issue) -> Option<&'a Instruction> {
        let mut parts = issue.parts.iter().map(|(_, part)| part);
        parts.find(|part| self.form(part).effects.transfer_kind().is_some_and(|kind| kind != TransferKind::Call))
    }

    /// The number of ways in which a jump can fail to be taken: by its guard, and by its condition.
    fn choices(&self, jump: &Instruction) -> usize {
        let has_condition = self.form(jump).effects.transfer.is_some_and(|transfer| transfer.condition.is_some());
        usize::from(jump.guard.is_some()) + usize::from(has_condition)
    }

    fn needs_probe(&self, issue: &Issue) -> bool {
        let jump = self.jump_of(issue);
        let has_guarded_work = issue.parts.iter().any(|(_, part)| part.guard.is_some() && Some(part) != jump);
        if has_guarded_work || self.statements_at(issue.pc).iter().any(|statement| statement.condition.is_some()) {
            return true;
        }
        let Some(jump) = jump else { return false };
        let form = self.form(jump);
        if form.effects.transfer_kind() == Some(TransferKind::Jump) && jump.direct_target(form).is_none() {
            return true;
        }
        match self.choices(jump) {
            0 => false,
            // The next instruction's count tells, if nothing else leads to it and nothing can come between the two.
            1 => self.targets.contains(&issue.next) || self.executable.machine.interrupts.is_some(),
            _ => true,
        }
    }

    pub(super) fn set_probes(&self, simulator: &mut Simulator, dwarf: &Dwarf) {
        for issue in self.issues.iter().filter(|issue| self.needs_probe(issue)) {
            let probe = Probe::new(dwarf, issue, self.statements_at(issue.pc));
            simulator.set_probe(issue.pc, move |simulator| probe.classify(simulator).pack());
        }
    }

    pub(super) fn counted(&self, simulator: &Simulator, shares: &BTreeMap<u32, Stats>) -> CountedRoutine<'_> {
        let runs_at = |pc: u32| shares.get(&pc).map_or(0, |share| share.instructions);
        let mut all = Vec::new();
        for issue in &self.issues {
            let (runs, statements) = (runs_at(issue.pc), self.statements_at(issue.pc).len());
            let mut counts = Counts {
                runs,
                held: vec![runs; issue.parts.len()],
                jumps: BTreeMap::new(),
                begun: vec![runs; statements],
            };
            if self.needs_probe(issue) {
                for (case, times) in simulator.probe_counts(issue.pc) {
                    Case::unpack(case).add_to(&mut counts, times);
                }
            } else if let Some(jump) = self.jump_of(issue) {
                let arrivals = runs_at(issue.next) + u64::from(simulator.pc() == issue.next);
                let taken = if self.choices(jump) == 0 { runs } else { runs.saturating_sub(arrivals) };
                counts.jumps.insert(jump.direct_target(self.form(jump)).unwrap_or(0), taken);
                for ((_, part), held) in issue.parts.iter().zip(&mut counts.held) {
                    if part.guard.is_some() {
                        *held = taken;
                    }
                }
            }
            all.push(counts);
        }
        CountedRoutine { routine: self, counts: all }
    }
}
