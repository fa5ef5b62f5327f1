//! The code as the checker last proved it: where each note falls, and where the values that notes mention are.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use zsim_ir::analysis::Dominators;
use zsim_ir::debug::{Formula, Operator};
use zsim_mir::{Block, Function, Guard, Inst, Opcode, Operand, Reg};

use super::notes::{Assignments, Notes};
use crate::check::{Place, Proof, Root, State, Virtual};
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::regset::RegSet;

/// How many instructions are kept as places to recall a value from, since the late passes may spoil some.
const MAX_WITNESSES: usize = 8;

/// A checked instruction. Its `origin` is one more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckedId(u32);
entity_impl!(CheckedId);

/// That a place holds a value plus an offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holding {
    pub value: Reg,
    pub place: Place,
    pub offset: i32,
}

pub struct CheckedInst {
    pub block: Block,
    /// How many of its block's notes come before it.
    pub notes_before: usize,
    /// Just before it, sorted.
    holdings: Rc<[Holding]>,
    pub writes: RegSet,
    pub is_guarded: bool,
    pub is_effect: bool,
}

/// When a note holds, if not always.
#[derive(Clone)]
pub enum Condition {
    Guard(Guard),
    /// When it is not zero.
    Formula(Formula<Operand>),
    Unknown,
}

#[derive(Clone, Default)]
pub struct CheckedBlock {
    insts: Range<usize>,
    pub at_start: Assignments,
    /// Each successor, with the condition for going there if there are several.
    pub edges: Vec<(Block, Option<Condition>)>,
}

impl CheckedBlock {
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = CheckedId> + use<> {
        self.insts.clone().map(CheckedId::new)
    }
}

pub struct Checked {
    pub notes: Notes,
    pub insts: PrimaryMap<CheckedId, CheckedInst>,
    pub blocks: SecondaryMap<Block, CheckedBlock>,
    pub dominators: Dominators,
    /// Each value that a note mentions, as the value that the checker follows for it plus an offset.
    pub names: FxHashMap<Reg, (Reg, i32)>,
    /// The first few instructions before which each value is somewhere.
    pub witnesses: FxHashMap<Reg, SmallVec<[CheckedId; MAX_WITNESSES]>>,
}

impl Checked {
    pub fn new(
        context: &Context,
        notes: Notes,
        function: &Function,
        flow: &FlowAnalysis,
        (proof, original): (&Proof, &Virtual),
    ) -> Checked {
        let mut names = FxHashMap::default();
        for reg in notes.formulas.values().flat_map(Formula::leaves).filter_map(|operand| operand.read_reg()) {
            let name = proof.name(reg);
            if let Root::Value(root) = name.root {
                names.insert(reg, (root, name.offset));
            }
        }
        let mentioned: FxHashSet<Reg> = names.values().map(|&(root, _)| root).collect();

        let mut at_starts = notes.assignments_at_starts(&context.module.debug, &flow.cfg);
        let mut checked = Checked {
            notes,
            insts: PrimaryMap::new(),
            blocks: SecondaryMap::new(),
            dominators: Dominators::new(&flow.cfg),
            names,
            witnesses: FxHashMap::default(),
        };
        for &block in flow.order() {
            let first = checked.insts.len();
            let insts = &function.blocks[block].insts;
            let order = checked.source_order(block, insts, original, &mentioned);
            let mut rest = insts.iter().zip(notes_before(&order, checked.notes.blocks[block].notes.len())).zip(&order);
            proof.replay(block, |state| {
                if let Some(((inst, notes_before), rank)) = rest.next() {
                    let holdings = holdings(function, state, &mentioned);
                    checked.add_inst(block, inst, notes_before, rank.is_effect, holdings);
                }
            });
            checked.blocks[block] = CheckedBlock {
                insts: first..checked.insts.len(),
                at_start: at_starts[block].take().unwrap_or_default(),
                edges: checked.edges(context, function, block),
            };
        }
        checked
    }

    /// Gives each instruction of the function that was checked its new origin.
    pub fn mark_origins(&self, function: &mut Function) {
        for (block, data) in &mut function.blocks {
            let mut ids = self.blocks[block].insts();
            for inst in &mut data.insts {
                inst.origin = ids.next().map_or(0, |id| id.as_u32() + 1);
            }
        }
    }

    /// The places that hold a value just before an instruction, registers first.
    pub fn holders(&self, inst: CheckedId, value: Reg) -> &[Holding] {
        let holdings = &self.insts[inst].holdings;
        let start = holdings.partition_point(|holding| holding.value < value);
        let count = holdings[start..].iter().take_while(|holding| holding.value == value).count();
        &holdings[start..start + count]
    }

    fn add_inst(&mut self, block: Block, inst: &Inst, notes_before: usize, is_effect: bool, holdings: Vec<Holding>) {
        if takes_room(inst) {
            for holding in &holdings {
                let witnesses = self.witnesses.entry(holding.value).or_default();
                if witnesses.len() < MAX_WITNESSES && witnesses.last() != Some(&self.insts.next_key()) {
                    witnesses.push(self.insts.next_key());
                }
            }
        }
        let holdings = match self.insts.last() {
            Some((_, last)) if last.holdings[..] == holdings[..] => Rc::clone(&last.holdings),
            _ => holdings.into(),
        };
        let writes = inst.writes().map(Reg::physical).collect();
        self.insts.push(CheckedInst {
            block,
            notes_before,
            holdings,
            writes,
            is_guarded: inst.guard.is_some(),
            is_effect,
        });
    }

    fn source_order(&self, block: Block, insts: &[Inst], original: &Virtual, mentioned: &FxHashSet<Reg>) -> Vec<Rank> {
        let mut latest = 0;
        let mut order = Vec::with_capacity(insts.len());
        for inst in insts {
            let before_allocation = original.inst(inst.origin);
            let mut notes = before_allocation.and_then(|inst| self.notes.count_before(block, inst.origin));
            latest = notes.unwrap_or(latest);
            // An argument or a result that the convention has to fetch belongs with the instruction that gives it.
            if before_allocation.is_some_and(|inst| inst.writes().any(|reg| mentioned.contains(&reg))) {
                notes = Some(latest);
            }
            order.push(Rank { notes, is_effect: notes.is_some() && is_effect(inst) });
        }
        order
    }

    fn edges(&self, context: &Context, function: &Function, block: Block) -> Vec<(Block, Option<Condition>)> {
        let data = &function.blocks[block];
        let terminator = data.terminator();
        let condition = |position: usize, to: Block| match (&terminator.opcode, terminator.guard) {
            _ if data.successors.len() == 1 => None,
            (Opcode::Jump, Some(guard)) => {
                Some(Condition::Guard(Guard { negated: guard.negated != (position == 1), ..guard }))
            }
            (&Opcode::IndirectJump { table: Some(table) }, _) => {
                let formula = self.table_condition(context, block, &function.tables[table as usize], to);
                Some(formula.map_or(Condition::Unknown, Condition::Formula))
            }
            _ => Some(Condition::Unknown),
        };
        data.successors.iter().enumerate().map(|(position, &to)| (to, condition(position, to))).collect()
    }

    fn table_condition(&self, context: &Context, from: Block, table: &[Block], to: Block) -> Option<Formula<Operand>> {
        let model = context.machine.model;
        let offset =
            self.notes.formulas[self.notes.blocks[from].table_offset?].clone().zero_extend(model.pointer_bits)?;
        let mut matches = Formula::constant(0);
        for (index, _) in table.iter().enumerate().filter(|&(_, &target)| target == to) {
            let entry = index as i32 * model.pointer_bytes() as i32;
            matches = matches.apply(Operator::Add, offset.clone().apply_constant(Operator::Equal, entry)?)?;
        }
        Some(matches)
    }
}

/// Where an instruction stood in the source's order, before the early scheduler moved it.
struct Rank {
    /// How many notes came before it. `None` if the back end added it, or moved it in from another block.
    notes: Option<usize>,
    is_effect: bool,
}

/// How many notes come before each instruction now.
///
/// A note waits for all the instructions that came before it, so that it finds their results. But it never waits past
/// an effect that came after it, so that a stop at a statement comes before that statement does anything.
fn notes_before(order: &[Rank], total: usize) -> Vec<usize> {
    let mut counts = vec![total; order.len()];
    let mut least = total;
    for (count, rank) in counts.iter_mut().zip(order).rev() {
        least = least.min(rank.notes.unwrap_or(total));
        *count = least;
    }
    let mut forced = 0;
    for (count, rank) in counts.iter_mut().zip(order) {
        if rank.is_effect {
            forced = forced.max(rank.notes.unwrap_or(0));
        }
        *count = forced.max(*count);
    }
    counts
}

/// Whether the program's user could tell that an instruction has run, other than from the registers.
fn is_effect(inst: &Inst) -> bool {
    match &inst.opcode {
        Opcode::Form(_) | Opcode::Copy | Opcode::Constant | Opcode::Undefined | Opcode::Entry | Opcode::Bank(_) => {
            false
        }
        Opcode::Load(memory) => memory.volatile,
        _ => true,
    }
}

/// Whether an instruction is sure to have an address of its own.
fn takes_room(inst: &Inst) -> bool {
    match inst.opcode {
        Opcode::Copy => inst.operands[0].written_reg() != inst.operands[1].read_reg(),
        // It is found again only if it has been fused with its comparison, for which it then stands.
        Opcode::Jump => inst.guard.is_some(),
        Opcode::Entry | Opcode::Undefined | Opcode::Unreachable | Opcode::Assembly(_) => false,
        _ => !inst.opcode.tests_loop_count(),
    }
}

fn holdings(function: &Function, state: &State, mentioned: &FxHashSet<Reg>) -> Vec<Holding> {
    let mut holdings = Vec::new();
    for (place, name) in state.contents() {
        if let Root::Value(value) = name.root
            && mentioned.contains(&value)
            // The offset of a value of a further file says that this is only a portion of it.
            && (name.offset == 0 || !matches!(function.file(value), zsim_isa::File::Further(_)))
        {
            holdings.push(Holding { value, place, offset: name.offset });
        }
    }
    holdings.sort_unstable();
    holdings
}
