//! The choices that the code makes: guards, conditions of jumps, jump tables and hardware loops.

use std::collections::BTreeSet;

use zsim_asm::debug::read::Line;
use zsim_isa::{File, Instruction};

use super::Tally;
use super::routine::{CountedRoutine, Counts, Issue};

pub(super) fn add(tally: &mut Tally, counted: &CountedRoutine) {
    let routine = counted.routine;
    // The predicates that have been tested since they were last set, and by which lines. A further test is no choice.
    let mut tested: BTreeSet<(u8, Option<Line>)> = BTreeSet::new();
    for (issue, counts) in counted.issues() {
        if routine.targets.contains(&issue.pc) {
            tested.clear();
        }
        for ((pc, part), &held) in issue.parts.iter().zip(&counts.held) {
            if let Some(guard) = part.guard
                && tested.insert((guard.predicate, tally.line_table.line_at(*pc)))
            {
                tally.add_branch(*pc, vec![held, counts.runs - held]);
            }
            for ways in choices_of_jump(counted, issue, counts, part, held) {
                tally.add_branch(*pc, ways);
            }
        }
        let written = issue.parts.iter().flat_map(|(_, part)| part.written_registers(routine.form(part)));
        for predicate in written.filter(|register| register.file == File::Predicate) {
            tested.retain(|&(number, _)| number != predicate.number);
        }
    }
}

/// The choices of a part whose guard has held so often.
fn choices_of_jump(
    counted: &CountedRoutine,
    issue: &Issue,
    counts: &Counts,
    part: &Instruction,
    held: u64,
) -> Vec<Vec<u64>> {
    let form = counted.routine.form(part);
    let Some(transfer) = form.effects.transfer else { return Vec::new() };
    let mut choices = Vec::new();
    let has_fixed_count =
        form.effects.loop_count.is_some_and(|count| part.value_in(zsim_isa::Place::Operand(count)).is_some());
    if transfer.condition.is_some() && !has_fixed_count {
        choices.push(vec![counts.taken(), held - counts.taken()]);
    }
    if issue.cases.len() > 1 {
        choices.push(issue.cases.iter().map(|target| counts.jumps.get(target).copied().unwrap_or(0)).collect());
    }
    if form.effects.loop_count.is_some() {
        choices.push(rounds_of_loop(counted, issue, counts.fallen_through()));
    }
    choices
}

/// How often a hardware loop that was entered so often has gone round again, and how often it has not.
fn rounds_of_loop(counted: &CountedRoutine, issue: &Issue, entries: u64) -> Vec<u64> {
    let jumps_to_start: u64 = counted.counts.iter().filter_map(|counts| counts.jumps.get(&issue.next)).sum();
    let starts = counted.issues().find(|(first, _)| first.pc == issue.next).map_or(0, |(_, counts)| counts.runs);
    vec![starts.saturating_sub(entries + jumps_to_start), entries]
}
