//! Finds reads of variables that have no value yet, by data flow over the function's IR.
//!
//! A read is reported if no path gives the variable a value, or if some branch, once taken, leads to the read
//! without fail and without a value. Correlated conditions therefore raise no alarm. Taking a variable's
//! address counts as giving it a value.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use zsim_diag::{Diagnostic, Sink, Span};
use zsim_ir::analysis::Cfg;
use zsim_ir::{Block, Function, Kind, Terminator, Value};

use crate::tree::{ObjectId, Unit};
use crate::warning;

/// How many blocks the analysis may visit in one function before it gives up.
const BUDGET: usize = 2_000_000;

/// The scalars that are declared without an initialiser, and the loads that read variables by name.
#[derive(Default)]
pub struct Watch {
    variables: Vec<(Value, ObjectId)>,
    reads: FxHashMap<Value, Span>,
}

/// For 64 variables at a time, one bit each.
#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    may_be_set: u64,
    may_be_unset: u64,
}

struct Group<'g> {
    cfg: &'g Cfg,
    function: &'g Function,
    /// The variables that each block sets.
    sets: SecondaryMap<Block, u64>,
    /// Each read that comes before any setting in its block.
    exposed: Vec<(Block, usize, Span)>,
    at_end: SecondaryMap<Block, State>,
}

impl Watch {
    pub fn if_wanted(sink: &Sink) -> Option<Watch> {
        (sink.wants(warning::UNINITIALIZED) || sink.wants(warning::MAYBE_UNINITIALIZED)).then(Watch::default)
    }

    pub fn note_variable(&mut self, address: Value, id: ObjectId) {
        self.variables.push((address, id));
    }

    pub fn note_read(&mut self, load: Value, span: Span) {
        self.reads.insert(load, span);
    }

    pub fn uninitialized_reads(&self, function: &Function, cfg: &Cfg, unit: &Unit) -> Vec<Diagnostic> {
        let (mut findings, mut budget) = (Vec::new(), BUDGET);
        for variables in self.variables.chunks(64) {
            budget = budget.saturating_sub(function.values.len() / 8);
            let mut group = self.group(function, cfg, variables);
            if group.solve(&mut budget).is_none() {
                break;
            }
            let mut reported = 0;
            for &(block, index, span) in &group.exposed {
                let (state, bit, object) = (group.at_start(block), 1 << index, &unit.objects[variables[index].1]);
                let (kind, how) = if (reported | !state.may_be_unset) & bit != 0 {
                    continue;
                } else if state.may_be_set & bit == 0 {
                    (warning::UNINITIALIZED, "is")
                } else if group.is_forced(block, bit, &mut budget) {
                    (warning::MAYBE_UNINITIALIZED, "may be")
                } else {
                    continue;
                };
                reported |= bit;
                let finding = Diagnostic::warning(
                    kind,
                    span,
                    format!("variable '{}' {how} uninitialized when used here", object.name),
                );
                findings.push(finding.note(object.span, "declared here, without an initializer"));
            }
        }
        findings
    }

    fn group<'g>(&self, function: &'g Function, cfg: &'g Cfg, variables: &[(Value, ObjectId)]) -> Group<'g> {
        let positions: FxHashMap<Value, usize> =
            variables.iter().enumerate().map(|(index, &(address, _))| (address, index)).collect();
        let mut group =
            Group { cfg, function, sets: SecondaryMap::new(), exposed: Vec::new(), at_end: SecondaryMap::new() };
        for &block in cfg.reverse_postorder() {
            // What is set after it has been read, as by `+=`, is no better than before.
            let (sets, mut read) = (&mut group.sets[block], 0);
            for value in &function.blocks[block].body {
                match function.kind(*value) {
                    Kind::Load { address, .. } => {
                        let index = positions.get(address).filter(|&index| *sets & 1 << index == 0);
                        if let Some((&index, &span)) = index.zip(self.reads.get(value)) {
                            read |= 1 << index;
                            group.exposed.push((block, index, span));
                        }
                    }
                    kind => kind.for_each_operand(|operand| {
                        *sets |= positions.get(operand).map_or(0, |index| 1 << index & !read)
                    }),
                }
            }
        }
        group
    }
}

impl Group<'_> {
    fn at_start(&self, block: Block) -> State {
        let start = State { may_be_set: 0, may_be_unset: if block == Function::ENTRY { u64::MAX } else { 0 } };
        self.cfg.predecessors(block).iter().map(|&from| self.at_end[from]).fold(start, |a, b| State {
            may_be_set: a.may_be_set | b.may_be_set,
            may_be_unset: a.may_be_unset | b.may_be_unset,
        })
    }

    fn solve(&mut self, budget: &mut usize) -> Option<()> {
        let mut is_changing = true;
        while std::mem::take(&mut is_changing) {
            *budget = budget.checked_sub(self.cfg.block_count())?;
            for &block in self.cfg.reverse_postorder() {
                let (start, sets) = (self.at_start(block), self.sets[block]);
                let end = State { may_be_set: start.may_be_set | sets, may_be_unset: start.may_be_unset & !sets };
                is_changing |= std::mem::replace(&mut self.at_end[block], end) != end;
            }
        }
        Some(())
    }

    /// Whether some branch at which the variable surely has no value has a side that must come to `read`.
    fn is_forced(&self, read: Block, bit: u64, budget: &mut usize) -> bool {
        let mut doomed_sides: FxHashMap<Block, usize> = FxHashMap::default();
        let (mut doomed, mut pending) = (FxHashSet::from_iter([read]), vec![read]);
        while let Some(block) = pending.pop().filter(|_| *budget > 0) {
            *budget = budget.saturating_sub(self.cfg.predecessors(block).len());
            for &from in self.cfg.predecessors(block).iter().filter(|&&from| self.sets[from] & bit == 0) {
                // A switch may well cover every value that occurs, so its way past the cases does not count.
                let end = &self.function.blocks[from].terminator;
                let is_default = matches!(end, Terminator::Switch { targets, .. } if targets[0] == block);
                if self.at_end[from].may_be_set & bit == 0 && !is_default {
                    return true;
                }
                let sides = doomed_sides.entry(from).or_default();
                *sides += 1;
                if *sides == self.cfg.successors(from).len() && doomed.insert(from) {
                    pending.push(from);
                }
            }
        }
        false
    }
}
