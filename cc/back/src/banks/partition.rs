//! Deals a loop's variables out to banks, so that few instructions have operands in two of them.
//!
//! It is graph partitioning: a greedy start, and then exchanges of two variables for as long as one helps.

use std::cmp::Reverse;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use zsim_isa::{File, Reach, Register};
use zsim_mir::{Constraint, Inst};

use super::variables::{LoopVariable, VariableId};
use crate::context::Context;
use crate::regset::RegSet;

/// Improving a partition takes time that grows with the square of this.
const MAX_VARIABLES: usize = 256;
const MAX_SWEEPS: usize = 4;

/// What the body does with a variable.
#[derive(Clone, Default)]
struct Usage {
    /// Whether an instruction names it. The rest only pass through the loop.
    is_named: bool,
    is_loaded_or_stored: bool,
    /// Another variable for each instruction that has both.
    partners: Vec<VariableId>,
}

struct Partition<'a> {
    context: &'a Context<'a>,
    variables: &'a PrimaryMap<VariableId, LoopVariable>,
    usages: SecondaryMap<VariableId, Usage>,
    usable: Vec<Register>,
    registers: SecondaryMap<VariableId, Option<Register>>,
}

/// A register among `usable` for each variable that is in use, if there are enough.
pub fn assign(
    context: &Context,
    body: &[Inst],
    variables: &PrimaryMap<VariableId, LoopVariable>,
    usable: RegSet,
) -> Option<SecondaryMap<VariableId, Option<Register>>> {
    if variables.len() > MAX_VARIABLES {
        return None;
    }
    let usable = usable.iter().filter(|register| register.file == File::General).collect();
    let mut partition = Partition { context, variables, usages: usages(body), usable, registers: SecondaryMap::new() };

    // Those with partners choose first, and of those the ones that last, in the order of their first use.
    let mut order: Vec<VariableId> = body.iter().flat_map(named_variables).map(|(variable, _)| variable).collect();
    order.extend(variables.keys().filter(|&variable| variables[variable].entry.is_some()));
    order.sort_by_key(|&variable| {
        let usage = &partition.usages[variable];
        (!usage.is_named, usage.partners.is_empty(), variables[variable].entry.is_none())
    });
    for variable in order {
        if partition.registers[variable].is_none() {
            partition.registers[variable] = Some(partition.best_register(variable)?);
        }
    }

    for _ in 0..MAX_SWEEPS {
        if !partition.sweep() {
            break;
        }
    }
    Some(partition.registers)
}

fn named_variables(inst: &Inst) -> impl Iterator<Item = (VariableId, Constraint)> {
    let operands = inst.reg_operands().filter(|operand| operand.is_virtual());
    operands.filter_map(|operand| Some((VariableId::named_by(operand.write.or(operand.read)?), operand.constraint)))
}

fn usages(body: &[Inst]) -> SecondaryMap<VariableId, Usage> {
    let mut usages: SecondaryMap<VariableId, Usage> = SecondaryMap::new();
    for inst in body {
        for (variable, constraint) in named_variables(inst) {
            let usage = &mut usages[variable];
            usage.is_named = true;
            usage.is_loaded_or_stored |= constraint == Constraint::Reach(Reach::Memory);
            usage.partners.extend(named_variables(inst).map(|(other, _)| other).filter(|&other| other != variable));
        }
    }
    usages
}

impl Partition<'_> {
    /// The far operands that a variable would cause in a register.
    fn crossings(&self, variable: VariableId, register: Register) -> usize {
        let machine = self.context.machine;
        let of_partners = self.usages[variable].partners.iter().filter_map(|&partner| self.registers[partner]);
        of_partners.filter(|&other| machine.bank_of(other) != machine.bank_of(register)).count()
    }

    /// Whether a variable could have a register, if `leaving` gave it up.
    fn fits(&self, variable: VariableId, register: Register, leaving: VariableId) -> bool {
        if self.usages[variable].is_loaded_or_stored && !self.context.machine.is_memory_register(register) {
            return false;
        }
        let mut holders = self.registers.iter().filter(|&(other, &held)| other != leaving && held == Some(register));
        !holders.any(|(other, _)| self.variables[other].interferes_with(&self.variables[variable]))
    }

    /// The fewest crossings first; then a low bank, the register that it enters in, and one that memory does not reach.
    fn best_register(&self, variable: VariableId) -> Option<Register> {
        let free = self.usable.iter().copied().filter(|&register| self.fits(variable, register, variable));
        free.min_by_key(|&register| {
            let is_new_place = self.variables[variable].entry != Some(register);
            let bank = if self.usages[variable].is_named { self.context.machine.bank_of(register) } else { 0 };
            (self.crossings(variable, register), bank, is_new_place, Reverse(register))
        })
    }

    /// Tries to exchange the registers of every two variables. Returns whether any have changed.
    fn sweep(&mut self) -> bool {
        let mut has_improved = false;
        for first in self.variables.keys() {
            for second in self.variables.keys().take_while(|&second| second != first) {
                has_improved |= self.exchange_if_better(first, second);
            }
        }
        has_improved
    }

    fn exchange_if_better(&mut self, first: VariableId, second: VariableId) -> bool {
        let (Some(left), Some(right)) = (self.registers[first], self.registers[second]) else { return false };
        let before = self.cost([(first, left), (second, right)]);
        self.exchange(first, second);
        let after = self.cost([(first, right), (second, left)]);
        self.exchange(first, second);

        let is_better = after < before && self.fits(first, right, second) && self.fits(second, left, first);
        if is_better {
            self.exchange(first, second);
        }
        is_better
    }

    fn exchange(&mut self, first: VariableId, second: VariableId) {
        (self.registers[first], self.registers[second]) = (self.registers[second], self.registers[first]);
    }

    /// The far operands of two variables in these registers, and then their moves on the way into the loop.
    fn cost(&self, placed: [(VariableId, Register); 2]) -> (usize, usize) {
        let (mut crossings, mut moves) = (0, 0);
        for (variable, register) in placed {
            crossings += self.crossings(variable, register);
            moves += usize::from(self.variables[variable].entry.is_some_and(|entry| entry != register));
        }
        (crossings, moves)
    }
}
