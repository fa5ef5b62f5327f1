//! Puts the notes of a function among the instructions of its finished blocks.
//!
//! A block that has been put under a guard keeps its notes, under that guard. The notes of a block that has vanished,
//! because it was empty or was merged with another, go to the end of each predecessor, under the edge's condition.

use std::ops::Range;

use smallvec::SmallVec;
use zsim_ir::debug::{DebugInfo, Loc, Operator, StatementKind};
use zsim_mir::Block;

use super::checked::{CheckedId, Condition};
use super::notes::{Assignments, Note};
use super::placement::{PlacedBlock, Placement, Run};
use crate::check::Place;
use crate::schedule::WINDOW;

/// How many vanished blocks in a row are followed.
const MAX_VANISHED: usize = 8;

/// A point in the source's order at which something is known, and the point of finished code that stands for it.
#[derive(Clone)]
pub struct Moment {
    pub step: usize,
    pub position: usize,
    /// The checked instruction that it comes just before.
    pub checked: CheckedId,
    pub assignments: Assignments,
    /// All of these hold, if the source gets here at all.
    pub conditions: Vec<Condition>,
    /// The vanished blocks that lead here. The values that they define are never computed.
    pub vanished: SmallVec<[Block; 2]>,
}

pub struct Statement {
    pub kind: StatementKind,
    pub loc: Loc,
    pub moment: Moment,
}

/// The moments of one finished block, each list in order of position.
#[derive(Default)]
pub struct Moments {
    pub statements: Vec<Statement>,
    /// How far the source has come, for the instructions from each one on. The steps are those of its run.
    pub progress: Vec<(Moment, Range<usize>)>,
}

struct Walk<'a> {
    placement: &'a Placement,
    placed: &'a PlacedBlock,
    info: &'a DebugInfo,
    found: Moments,
}

impl Moments {
    pub fn of_block(placement: &Placement, info: &DebugInfo, block: Block) -> Moments {
        let placed = &placement.blocks[block];
        let mut walk = Walk { placement, placed, info, found: Moments::default() };
        for run in &placed.runs {
            walk.run(run);
        }
        walk.found.statements.sort_by_key(|statement| statement.moment.position);
        walk.found
    }
}

/// The state of a walk through notes: the moment reached, and the assignments as they were at each open `If`.
#[derive(Clone)]
struct Cursor {
    moment: Moment,
    outside: Vec<Assignments>,
}

impl Walk<'_> {
    fn run(&mut self, run: &Run) {
        let checked = &self.placement.checked;
        let notes = &checked.notes.blocks[run.block].notes;
        let own_steps = run.steps.clone().filter_map(|step| Some((step, self.placed.steps[step].checked?)));
        let mut points: Vec<(usize, CheckedId, usize)> =
            own_steps.map(|(step, id)| (step, id, checked.insts[id].notes_before)).collect();
        let Some(&(last_step, last, _)) = points.last() else { return };

        // The rest of the notes follow the last instruction, unless that one overwrites the run's own guard, as the
        // second comparison of a chained `&&` does. Which way the block then goes is no longer known.
        let ends_block = last_step + 1 == self.placed.steps.len();
        let is_chained = run.guard.is_some_and(|guard| ends_block || self.placed.writes(last_step, guard.predicate));
        let terminator = checked.blocks[run.block].insts().next_back().unwrap_or(last);
        let all_notes = checked.insts[terminator].notes_before;
        if is_chained || ends_block || last == terminator {
            points.push((last_step, last, all_notes));
        } else {
            points.push((last_step + 1, CheckedId::from_u32(last.as_u32() + 1), all_notes));
        }

        let moment = Moment {
            step: run.steps.start,
            position: 0,
            checked: last,
            assignments: checked.blocks[run.block].at_start.clone(),
            conditions: run.guard.map(Condition::Guard).into_iter().collect(),
            vanished: SmallVec::new(),
        };
        let mut cursor = Cursor { moment, outside: Vec::new() };
        let mut passed = 0;
        for (index, (step, id, notes_before)) in points.into_iter().enumerate() {
            cursor.moment.step = step;
            cursor.moment.checked = id;
            cursor.moment.position = self.placed.position_before(step);
            self.pass_notes(&mut cursor, &notes[passed..notes_before]);
            if index == 0 || notes_before > passed {
                self.found.progress.push((cursor.moment.clone(), run.steps.clone()));
            }
            passed = notes_before;
        }
        if !is_chained {
            self.follow_edges(&cursor, run.block, ends_block && self.placed.ends_in_branch);
        }
    }

    /// If the block's jump `is_fused`, no predicate tells its edges apart.
    fn follow_edges(&mut self, cursor: &Cursor, from: Block, is_fused: bool) {
        let checked = &self.placement.checked;
        for (position, (to, condition)) in checked.blocks[from].edges.iter().enumerate() {
            let vanished = &cursor.moment.vanished;
            if self.placement.run_counts[*to] > 0 || vanished.contains(to) || vanished.len() == MAX_VANISHED {
                continue;
            }
            // A vanished block's own test has gone with it.
            if condition.is_some() && !vanished.is_empty() {
                continue;
            }
            let mut onward = cursor.clone();
            if is_fused {
                let is_taken = checked.notes.blocks[from].is_taken.map(|id| checked.notes.formulas[id].clone());
                let formula = is_taken.and_then(|it| it.apply_constant(Operator::Xor, position as i32));
                onward.moment.conditions.push(formula.map_or(Condition::Unknown, Condition::Formula));
            } else {
                onward.moment.conditions.extend(condition.clone());
            }
            onward.moment.vanished.push(*to);
            self.pass_notes(&mut onward, &checked.notes.blocks[*to].notes);
            self.follow_edges(&onward, *to, false);
        }
    }

    fn pass_notes(&mut self, cursor: &mut Cursor, notes: &[Note]) {
        let moment = &mut cursor.moment;
        for &note in notes {
            match note {
                Note::Assign(part, formula) => moment.assignments.assign(part, formula),
                Note::If(formula) => {
                    let formula = formula.map(|id| self.placement.checked.notes.formulas[id].clone());
                    moment.conditions.push(formula.map_or(Condition::Unknown, Condition::Formula));
                    cursor.outside.push(moment.assignments.clone());
                }
                Note::EndIf => {
                    if let Some(outside) = cursor.outside.pop() {
                        moment.conditions.pop();
                        moment.assignments = outside;
                    }
                }
                Note::Statement(kind, loc) => {
                    moment.assignments.begin_statement(self.info, loc.site);
                    if let Some(position) = self.position_with_guards(moment) {
                        self.found.statements.push(Statement {
                            kind,
                            loc,
                            moment: Moment { position, ..moment.clone() },
                        });
                    }
                }
            }
        }
    }

    /// The nearest position to a moment's at which the predicates of its conditions have their values.
    fn position_with_guards(&self, moment: &Moment) -> Option<usize> {
        let suits = |position: usize| {
            moment.conditions.iter().all(|condition| match condition {
                Condition::Guard(guard) => {
                    !self.placed.spoilt(moment.step, position).contains(Place::Register(guard.predicate.physical()))
                }
                _ => true,
            })
        };
        let either_side = |distance: usize| [moment.position.checked_sub(distance), Some(moment.position + distance)];
        let nearby = (0..=WINDOW).flat_map(either_side).flatten();
        nearby
            .filter(|&position| position <= self.placed.last_position)
            .find(|&position| self.placed.starts_bundle(position) && suits(position))
    }
}
