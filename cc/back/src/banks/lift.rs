//! Recovers a loop's variables from allocated code, by seeing through its moves between general registers.

use rustc_hash::FxHashMap;
use zsim_isa::{File, Register};
use zsim_mir::{Constraint, Function, Inst, Opcode, Operand, Reg};

use super::Ring;
use crate::context::Context;
use crate::live::Live;
use crate::regset::RegSet;
use crate::ssa::constraints::constrain;

/// A value and those that overwrite it. Instruction `n` reads at time `2n + 1` and writes at `2n + 2`.
#[derive(Clone, Copy)]
pub struct Variable {
    pub start: u32,
    pub end: u32,
    /// The register in which it enters the loop.
    pub entry: Option<Register>,
}

pub struct Lifted {
    /// Its general registers are virtual, and index `variables`.
    pub body: Vec<Inst>,
    /// The back edge, without its moves between general registers.
    pub back: Vec<Inst>,
    pub variables: Vec<Variable>,
    pub entering: Vec<(Register, usize)>,
    pub leaving: Vec<(Register, usize)>,
}

const END: u32 = u32::MAX;

/// The general registers, and the index registers that the loop uses only as homes.
fn storage(context: &Context, function: &Function, ring: Ring) -> RegSet {
    let insts = || function.blocks[ring.body].insts.iter().chain(&function.blocks[ring.back].insts);
    let registers = |inst| Inst::reads(inst).chain(Inst::writes(inst)).map(Reg::physical);
    let is_move = |inst: &Inst| inst.opcode == Opcode::Copy && inst.guard.is_none();
    let moved =
        insts().filter(|inst| is_move(inst) && registers(inst).any(|it| it.file == File::General)).flat_map(registers);
    let homes: RegSet =
        moved.filter(|it| it.file == File::Index && context.same_width(it.file, File::General)).collect();
    let pointers = insts().filter(|inst| !is_move(inst)).flat_map(registers).collect();
    (homes - pointers)
        | (context.convention.scratch | context.convention.preserved)
            .iter()
            .filter(|it| it.file == File::General)
            .collect()
}

/// The loop in SSA form.
struct Values {
    storage: RegSet,
    held: FxHashMap<Register, usize>,
    /// When each value is last read, or 0.
    last_reads: Vec<u32>,
}

impl Values {
    fn stored(&self, reg: Option<Reg>) -> Option<Register> {
        reg.map(Reg::physical).filter(|&register| self.storage.contains(register))
    }

    fn define(&mut self, register: Register) -> Reg {
        self.held.insert(register, self.last_reads.len());
        self.last_reads.push(0);
        Reg::from_index(self.last_reads.len() - 1)
    }

    /// Follows a move, and returns whether the instruction was one.
    fn follow(&mut self, inst: &Inst) -> Option<bool> {
        let is_move = inst.opcode == Opcode::Copy && inst.guard.is_none();
        let ends =
            is_move.then(|| self.stored(inst.operands[0].written_reg()).zip(self.stored(inst.operands[1].read_reg())));
        let Some((to, from)) = ends.flatten() else { return Some(false) };
        self.held.insert(to, *self.held.get(&from)?);
        Some(true)
    }

    fn rename(&mut self, mut inst: Inst, time: u32) -> Option<Inst> {
        for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
            matches!(operand.constraint, Constraint::Reach(_)).then_some(())?;
            if let Some(register) = self.stored(operand.read) {
                let value = *self.held.get(&register)?;
                (self.last_reads[value], operand.read) = (time, Some(Reg::from_index(value)));
            }
        }
        for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
            operand.write = self.stored(operand.write).map(|register| self.define(register)).or(operand.write);
        }
        Some(inst)
    }
}

impl Lifted {
    /// `None` if the loop calls, has pairs, or passes values from one variable to another on its back edge.
    pub fn new(context: &Context, function: &Function, live: &Live, ring: Ring) -> Option<Lifted> {
        let storage = storage(context, function, ring);
        let generals = |set: RegSet| (set & storage).iter();
        let mut values = Values { storage, held: FxHashMap::default(), last_reads: Vec::new() };
        let inputs: Vec<Register> = generals(live.at_start(ring.body)).collect();
        inputs.iter().for_each(|&register| _ = values.define(register));
        let mut insts = Vec::new();
        for inst in &function.blocks[ring.body].insts {
            (!crate::schedule::is_barrier(inst) || inst.opcode == Opcode::Jump).then_some(())?;
            if !values.follow(inst)? {
                // The allocator's own loads and stores do not say what they reach.
                let mut inst = inst.clone();
                context.form_of(function, &inst).into_iter().for_each(|form| constrain(context, &mut inst, form));
                insts.push(values.rename(inst, insts.len() as u32 + 1)?);
            }
        }
        let leaving: Vec<_> =
            generals(live.at_start(ring.after)).map(|it| Some((it, *values.held.get(&it)?))).collect::<Option<_>>()?;
        let mut back = Vec::new();
        for inst in &function.blocks[ring.back].insts {
            if !values.follow(inst)? {
                inst.reads().chain(inst.writes()).all(|reg| values.stored(Some(reg)).is_none()).then_some(())?;
                back.push(inst.clone());
            }
        }
        let returning: Vec<usize> = inputs.iter().map(|register| values.held[register]).collect();
        let outputs = || returning.iter().copied().chain(leaving.iter().map(|&(_, value)| value));
        outputs().for_each(|value| values.last_reads[value] = END);

        let variables = inputs.iter().map(|&register| Variable { start: 0, end: 0, entry: Some(register) }).collect();
        let mut lifted = Lifted { body: Vec::new(), back, variables, entering: Vec::new(), leaving: Vec::new() };
        let mut variable_of: Vec<usize> = (0..values.last_reads.len()).collect();
        for (inst, time) in insts.into_iter().zip(1..) {
            lifted.add(inst, &mut variable_of, |value| values.last_reads[value] > time)?;
        }
        outputs().for_each(|value| lifted.variables[variable_of[value]].end = END);
        let joined = lifted.close_ring(returning.iter().map(|&value| variable_of[value]))?;
        lifted.entering = inputs.into_iter().zip(0..).collect();
        lifted.leaving = leaving.into_iter().map(|(it, value)| (it, joined[variable_of[value]])).collect();
        for (input, variable) in lifted.variables.iter_mut().enumerate() {
            if joined[input] != input {
                *variable = Variable { start: 0, end: 0, entry: None };
            }
        }
        Some(lifted)
    }

    /// Adds an instruction over values as one over variables, with a copy first if it overwrites a value that lives on.
    fn add(&mut self, mut inst: Inst, variable_of: &mut [usize], lives_on: impl Fn(usize) -> bool) -> Option<()> {
        (inst.writes().filter(|reg| reg.is_virtual()).count() <= 1).then_some(())?;
        let loc = inst.loc;
        let copies = inst
            .operands
            .iter()
            .any(|it| it.written_reg().and(it.read_reg()).is_some_and(|old| old.is_virtual() && lives_on(old.index())));
        let now = 2 * (self.body.len() as u32 + u32::from(copies)) + 1;
        for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
            let old = operand.read.filter(|reg| reg.is_virtual()).map(|value| variable_of[value.index()]);
            if let Some(old) = old {
                (self.variables[old].end, operand.read) = (now, Some(Reg::from_index(old)));
            }
            let Some(result) = operand.write.filter(|reg| reg.is_virtual()) else { continue };
            let new = old.filter(|_| !copies).unwrap_or_else(|| {
                self.variables.push(Variable { start: if copies { now - 1 } else { now + 1 }, end: 0, entry: None });
                self.variables.len() - 1
            });
            self.body
                .extend(old.filter(|_| copies).map(|old| Inst::copy(Reg::from_index(new), Reg::from_index(old), loc)));
            (variable_of[result.index()], self.variables[new].end) = (new, now + 1);
            (operand.read, operand.write) = (old.map(|_| Reg::from_index(new)), Some(Reg::from_index(new)));
        }
        self.body.push(inst);
        Some(())
    }

    /// Makes each input one with the variable that returns to it. Gives what every variable has become.
    fn close_ring(&mut self, returning: impl Iterator<Item = usize>) -> Option<Vec<usize>> {
        let mut joined: Vec<usize> = (0..self.variables.len()).collect();
        for (input, output) in returning.enumerate().filter(|(input, output)| input != output) {
            (joined[output] == output && self.variables[input].end < self.variables[output].start).then_some(())?;
            (joined[output], self.variables[input].end) = (input, END);
        }
        for operand in self.body.iter_mut().flat_map(|inst| &mut inst.operands).filter_map(Operand::as_reg_mut) {
            for reg in [&mut operand.read, &mut operand.write].into_iter().flatten().filter(|reg| reg.is_virtual()) {
                *reg = Reg::from_index(joined[reg.index()]);
            }
        }
        Some(joined)
    }
}
