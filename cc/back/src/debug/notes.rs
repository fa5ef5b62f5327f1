//! The `Bind`s of a function, taken out of its code so that no pass can see them.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::{DebugInfo, Formula, InlineSite, Loc, SourceNote, StatementKind, Variable};
use zsim_mir::{Block, Function, Imm, Inst, Opcode, Operand, Phi, Reg};

use crate::context::Context;

/// Of the stores that are delayed through pointers, so many are described, which keeps the time linear.
const MAX_DELAYED_POINTERS: usize = 32;

/// Some bytes of a variable, in one copy of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub site: InlineSite,
    pub variable: Variable,
    pub offset: u32,
    pub bytes: u8,
}

/// Equal formulas have the same number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FormulaId(u32);
entity_impl!(FormulaId);

#[derive(Clone, Copy)]
pub enum Note {
    Statement(StatementKind, Loc),
    Assign(Part, Option<FormulaId>),
    If(Option<FormulaId>),
    EndIf,
}

/// The parts of variables whose formulas are known at one point. It is sorted, and cheap to copy.
#[derive(Clone, Default)]
pub struct Assignments(Rc<Vec<(Part, FormulaId)>>);

impl Assignments {
    pub fn iter(&self) -> impl Iterator<Item = (Part, FormulaId)> {
        self.0.iter().copied()
    }

    /// Replaces whatever overlaps a part.
    pub fn assign(&mut self, part: Part, formula: Option<FormulaId>) {
        let start_of = |part: &Part| (part.site, part.variable, part.offset);
        let end_of = |part: &Part| (part.site, part.variable, part.offset + u32::from(part.bytes));
        let first = self.0.partition_point(|(other, _)| end_of(other) <= start_of(&part));
        let count = self.0[first..].partition_point(|(other, _)| start_of(other) < end_of(&part));
        if count > 0 || formula.is_some() {
            Rc::make_mut(&mut self.0).splice(first..first + count, formula.map(|formula| (part, formula)));
        }
    }

    /// Drops the variables of the inlined calls that must have returned, if a statement of `site` begins.
    pub fn begin_statement(&mut self, info: &DebugInfo, site: InlineSite) {
        let active: SmallVec<[InlineSite; 8]> =
            std::iter::successors(Some(site), |&site| Some(info.sites.get(site)?.site)).collect();
        if self.0.iter().any(|(part, _)| !active.contains(&part.site)) {
            Rc::make_mut(&mut self.0).retain(|(part, _)| active.contains(&part.site));
        }
    }

    /// Forgets what another path does not agree on, and tells whether that was anything.
    fn keep_common(&mut self, other: &Assignments) -> bool {
        let is_shared = |entry: &(Part, FormulaId)| {
            other.0.binary_search_by_key(&entry.0, |theirs| theirs.0).is_ok_and(|found| other.0[found] == *entry)
        };
        if Rc::ptr_eq(&self.0, &other.0) || self.0.iter().all(is_shared) {
            return false;
        }
        Rc::make_mut(&mut self.0).retain(is_shared);
        true
    }
}

#[derive(Clone, Default)]
pub struct BlockNotes {
    pub notes: Vec<Note>,
    /// The byte offset that a jump through a table reads it at.
    pub table_offset: Option<FormulaId>,
    /// Whether its guarded jump is taken, on a machine that may fuse that with its comparison.
    pub is_taken: Option<FormulaId>,
    /// As the selector left them, for `follow_copied_returns`.
    only_successor: Option<Block>,
    phis: Vec<Phi>,
}

/// A variable of an inlined call that lives in a slot.
pub struct Resident {
    pub site: InlineSite,
    pub variable: Variable,
    pub address: Imm,
}

#[derive(Default)]
pub struct Notes {
    pub blocks: SecondaryMap<Block, BlockNotes>,
    pub formulas: PrimaryMap<FormulaId, Formula<Operand>>,
    pub residents: Vec<Resident>,
    /// The address and size of each store that has been delayed.
    pub delayed_stores: Vec<(FormulaId, u32)>,
    formula_ids: FxHashMap<Formula<Operand>, FormulaId>,
    /// By `origin`, less 1: an instruction's block, and how many of that block's notes come before it.
    origins: Vec<(Block, usize)>,
    /// By virtual register.
    definitions: Vec<Option<Definition>>,
}

#[derive(Clone, Copy)]
struct Definition {
    block: Block,
    /// What it is only a copy of. Passes remove such copies, so formulas must not name them.
    source: Option<Operand>,
}

fn is_bind(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::Bind(_))
}

impl Notes {
    /// Removes every `Bind`. `None` if there were none, or they are not wanted.
    pub fn take(context: &Context, function: &mut Function) -> Option<Notes> {
        if !crate::flow::all_insts(function).any(is_bind) {
            return None;
        }
        let notes = context.options.debug_info.then(|| Notes::read(context, function));
        for block in function.blocks.values_mut() {
            block.insts.retain(|inst| !is_bind(inst));
        }
        notes
    }

    fn read(context: &Context, function: &mut Function) -> Notes {
        let mut notes = Notes { definitions: definitions(context, function), ..Notes::default() };
        for (block, data) in &mut function.blocks {
            for inst in &mut data.insts {
                if let Opcode::Bind(note) = &inst.opcode {
                    notes.add(context, block, note, inst.loc);
                } else {
                    notes.origins.push((block, notes.blocks[block].notes.len()));
                    inst.origin = notes.origins.len() as u32;
                }
            }
            let table_offset =
                table_offset(&data.insts).and_then(|reg| notes.intern(&Formula::leaf(Operand::read(reg))));
            let is_taken = super::comparisons::of_jump(context, &function.files, data).and_then(|it| notes.intern(&it));
            let own = &mut notes.blocks[block];
            own.is_taken = is_taken;
            own.table_offset = table_offset;
            own.only_successor = data.has_plain_jump().then(|| data.successors[0]);
            own.phis = data.phis.clone();
        }
        notes
    }

    fn add(&mut self, context: &Context, block: Block, note: &SourceNote<Operand>, loc: Loc) {
        let formula = note.formula().and_then(|formula| self.intern(formula));
        let note = match *note {
            SourceNote::Statement(kind) => Note::Statement(kind, loc),
            SourceNote::If(_) => Note::If(formula),
            SourceNote::EndIf => Note::EndIf,
            SourceNote::Assign { variable, offset, ty, .. } => {
                let bytes = context.machine.model.total_bits(ty).div_ceil(8) as u8;
                Note::Assign(Part { site: loc.site, variable, offset, bytes }, formula)
            }
            SourceNote::Resides { variable, .. } => {
                if let Some(Operand::Imm(address)) = formula.and_then(|id| self.formulas[id].as_leaf()) {
                    self.residents.push(Resident { site: loc.site, variable, address });
                }
                return;
            }
            SourceNote::DelayedStore { bytes, .. } => {
                if let Some(address) = formula
                    && (self.is_constant(address) || self.delayed_stores.len() < MAX_DELAYED_POINTERS)
                    && !self.delayed_stores.contains(&(address, bytes))
                {
                    self.delayed_stores.push((address, bytes));
                }
                return;
            }
        };
        self.blocks[block].notes.push(note);
    }

    /// Whether a formula depends on no register.
    pub fn is_constant(&self, formula: FormulaId) -> bool {
        self.formulas[formula].leaves().all(|operand| operand.as_imm().is_some())
    }

    fn intern(&mut self, formula: &Formula<Operand>) -> Option<FormulaId> {
        let formula = formula.substitute(|mut operand| {
            while let Some(source) = operand.read_reg().and_then(|reg| self.definitions[reg.index()]?.source) {
                operand = source;
            }
            Some(match operand {
                Operand::Imm(Imm::Int(number)) => Formula::constant(number),
                _ => Formula::leaf(operand),
            })
        })?;
        Some(*self.formula_ids.entry(formula).or_insert_with_key(|formula| self.formulas.push(formula.clone())))
    }

    /// How many notes come before an instruction of `block`, unless it has come from elsewhere.
    pub fn count_before(&self, block: Block, origin: u32) -> Option<usize> {
        let &(own, count) = self.origins.get(origin.checked_sub(1)? as usize)?;
        (own == block).then_some(count)
    }

    pub fn defining_block(&self, value: Reg) -> Option<Block> {
        Some(self.definitions[value.index()]?.block)
    }

    /// Gives a block whose jump has become a return the notes that lay on the way to that return.
    pub fn follow_copied_returns(&mut self, function: &Function) {
        for (block, data) in function.blocks.iter().filter(|(_, data)| data.successors.is_empty()) {
            let mut arguments: FxHashMap<Reg, Operand> = FxHashMap::default();
            let mut from = block;
            while let Some(next) = self.blocks[from].only_successor.filter(|_| !data.insts.is_empty()) {
                let BlockNotes { notes, phis, .. } = self.blocks[next].clone();
                for phi in &phis {
                    let argument = phi.arg(from);
                    arguments.insert(phi.result, arguments.get(&argument).copied().unwrap_or(Operand::read(argument)));
                }
                for note in notes {
                    let note = self.with_arguments(note, &arguments);
                    self.blocks[block].notes.push(note);
                }
                from = next;
            }
        }
    }

    fn with_arguments(&mut self, note: Note, arguments: &FxHashMap<Reg, Operand>) -> Note {
        let mut rename = |formula: Option<FormulaId>| {
            let renamed = self.formulas[formula?].substitute(|operand| {
                let argument = operand.read_reg().and_then(|reg| arguments.get(&reg));
                Some(Formula::leaf(argument.copied().unwrap_or(operand)))
            })?;
            self.intern(&renamed)
        };
        match note {
            Note::Assign(part, formula) => Note::Assign(part, rename(formula)),
            Note::If(formula) => Note::If(rename(formula)),
            Note::Statement(..) | Note::EndIf => note,
        }
    }

    /// The assignments in force at the start of each block: those that are the same on every way there.
    pub fn assignments_at_starts(&self, info: &DebugInfo, cfg: &Cfg) -> SecondaryMap<Block, Option<Assignments>> {
        let mut at_start: SecondaryMap<Block, Option<Assignments>> = SecondaryMap::new();
        let mut is_stale: SecondaryMap<Block, bool> = SecondaryMap::new();
        at_start[Function::ENTRY] = Some(Assignments::default());
        is_stale[Function::ENTRY] = true;
        while cfg.reverse_postorder().iter().any(|&block| is_stale[block]) {
            for &block in cfg.reverse_postorder() {
                if !std::mem::take(&mut is_stale[block]) {
                    continue;
                }
                let at_end = self.assignments_after(info, block, at_start[block].clone().unwrap_or_default());
                for &next in cfg.successors(block) {
                    is_stale[next] |= match &mut at_start[next] {
                        Some(known) => known.keep_common(&at_end),
                        unknown => unknown.replace(at_end.clone()).is_none(),
                    };
                }
            }
        }
        at_start
    }

    fn assignments_after(&self, info: &DebugInfo, block: Block, mut assignments: Assignments) -> Assignments {
        let mut open_conditions = 0_u32;
        for &note in &self.blocks[block].notes {
            match note {
                Note::If(_) => open_conditions += 1,
                Note::EndIf => open_conditions = open_conditions.saturating_sub(1),
                _ if open_conditions > 0 => {}
                Note::Assign(part, formula) => assignments.assign(part, formula),
                Note::Statement(_, loc) => assignments.begin_statement(info, loc.site),
            }
        }
        assignments
    }
}

fn definitions(context: &Context, function: &Function) -> Vec<Option<Definition>> {
    let mut definitions = vec![None; function.files.len()];
    for (block, data) in &function.blocks {
        for phi in &data.phis {
            let source = if let [(_, only)] = phi.args[..] { Some(Operand::read(only)) } else { None };
            definitions[phi.result.index()] = Some(Definition { block, source });
        }
        for inst in &data.insts {
            for result in inst.writes().filter(|reg| reg.is_virtual()) {
                let keeps_bits = |source: Reg| {
                    source.is_virtual() && context.same_width(function.file(result), function.file(source))
                };
                let source = match inst.opcode {
                    _ if inst.guard.is_some() => None,
                    Opcode::Constant => Some(inst.operands[1]),
                    Opcode::Copy => inst.operands[1].read_reg().filter(|&source| keeps_bits(source)).map(Operand::read),
                    _ => None,
                };
                definitions[result.index()] = Some(Definition { block, source });
            }
        }
    }
    definitions
}

/// The selector jumps through a table by adding an offset to the table's address, loading from there, and jumping.
fn table_offset(insts: &[Inst]) -> Option<Reg> {
    let jump = insts.last().filter(|jump| matches!(jump.opcode, Opcode::IndirectJump { table: Some(_) }))?;
    let definition = |reg: Reg| insts.iter().rev().find(|inst| inst.writes().any(|written| written == reg));
    let load = definition(jump.operands.first()?.read_reg()?)?;
    let sum = definition(load.operands.get(1)?.read_reg()?)?;
    sum.operands.get(1)?.read_reg()
}
