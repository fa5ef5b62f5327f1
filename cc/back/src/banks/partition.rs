//! Deals a loop's variables out to banks, so that few instructions have operands in two of them.

use zsim_isa::{File, Reach, Register};
use zsim_mir::{Constraint, Inst};

use super::lift::Variable;
use crate::context::Context;
use crate::regset::RegSet;

/// Improving a partition takes time that grows with the square of this.
const MAX_VARIABLES: usize = 256;
const MAX_SWEEPS: usize = 4;

struct Partition<'a> {
    context: &'a Context<'a>,
    variables: &'a [Variable],
    /// For each variable, another for each instruction that has both.
    partners: Vec<Vec<usize>>,
    is_in_memory_use: Vec<bool>,
    /// Whether an instruction names it. The rest only pass through.
    is_named: Vec<bool>,
    registers: Vec<Option<Register>>,
    usable: Vec<Register>,
}

/// A register for each variable, among `usable`.
pub fn assign(context: &Context, body: &[Inst], variables: &[Variable], usable: RegSet) -> Option<Vec<Register>> {
    let count = variables.len();
    (count <= MAX_VARIABLES).then_some(())?;
    let usable = usable.iter().filter(|register| register.file == File::General).collect();
    let (partners, is_in_memory_use, registers) = (vec![Vec::new(); count], vec![false; count], vec![None; count]);
    let mut partition =
        Partition { context, variables, partners, is_named: vec![false; count], is_in_memory_use, registers, usable };
    let mut order = Vec::new();
    for inst in body {
        let operands =
            inst.operands.iter().filter_map(|it| Some((it.written_reg().or(it.read_reg())?, it.as_reg()?.constraint)));
        let named: Vec<_> =
            operands.filter(|(reg, _)| reg.is_virtual()).map(|(reg, constraint)| (reg.index(), constraint)).collect();
        for &(variable, constraint) in &named {
            partition.is_in_memory_use[variable] |= constraint == Constraint::Reach(Reach::Memory);
            partition.partners[variable].extend(named.iter().map(|it| it.0).filter(|&other| other != variable));
            partition.is_named[variable] = true;
            order.push(variable);
        }
    }
    // Those that last choose first, in the order of their first use, and the loners last.
    order.extend((0..count).filter(|&variable| variables[variable].entry.is_some()));
    order.sort_by_key(|&variable| {
        (!partition.is_named[variable], partition.partners[variable].is_empty(), variables[variable].entry.is_none())
    });
    for variable in order {
        if partition.registers[variable].is_none() {
            partition.registers[variable] = Some(partition.best_register(variable)?);
        }
    }
    for _ in 0..MAX_SWEEPS {
        if !partition.exchange() {
            break;
        }
    }
    Some(partition.registers.into_iter().map(|register| register.unwrap_or(Register::new(File::General, 0))).collect())
}

impl Partition<'_> {
    fn bank(&self, variable: usize) -> Option<u32> {
        self.registers[variable].map(|register| self.context.machine.bank_of(register))
    }

    /// The far operands that a variable would cause in a register.
    fn crossings(&self, variable: usize, register: Register) -> usize {
        let bank = self.context.machine.bank_of(register);
        self.partners[variable].iter().filter(|&&other| self.bank(other).is_some_and(|other| other != bank)).count()
    }

    /// Whether a variable could have a register, if `leaving` gave it up.
    fn fits(&self, variable: usize, register: Register, leaving: usize) -> bool {
        let (banks, own) = (self.context.machine.banks, self.variables[variable]);
        let mut holders =
            (0..self.variables.len()).filter(|&other| other != leaving && self.registers[other] == Some(register));
        (!self.is_in_memory_use[variable] || u32::from(register.number) % banks.registers < banks.memory_registers)
            && holders.all(|other| self.variables[other].end < own.start || own.end < self.variables[other].start)
    }

    fn best_register(&self, variable: usize) -> Option<Register> {
        let free = self.usable.iter().copied().filter(|&register| self.fits(variable, register, variable));
        free.min_by_key(|&register| {
            let is_new_place = self.variables[variable].entry != Some(register);
            let bank = if self.is_named[variable] { self.context.machine.bank_of(register) } else { 0 };
            (self.crossings(variable, register), bank, is_new_place, std::cmp::Reverse(register))
        })
    }

    /// Swaps the registers of any two variables where that spares far operands, or else moves into the loop.
    fn exchange(&mut self) -> bool {
        let mut improved = false;
        for (first, second) in (0..self.variables.len()).flat_map(|first| (0..first).map(move |second| (first, second)))
        {
            let (Some(left), Some(right)) = (self.registers[first], self.registers[second]) else { continue };
            let cost = |partition: &Self, left: Register, right: Register| {
                let moved = |variable: usize, register| {
                    usize::from(partition.variables[variable].entry.is_some_and(|it| it != register))
                };
                (
                    partition.crossings(first, left) + partition.crossings(second, right),
                    moved(first, left) + moved(second, right),
                )
            };
            let before = cost(self, left, right);
            self.registers.swap(first, second);
            let is_better = cost(self, right, left) < before;
            self.registers.swap(first, second);
            if is_better && self.fits(first, right, second) && self.fits(second, left, first) {
                self.registers.swap(first, second);
                improved = true;
            }
        }
        improved
    }
}
