//! Joins a loop's values into *variables*, each of which will have one register throughout.
//!
//! A value and those that overwrite it are one variable. So are a value at the start of an iteration and the one that
//! takes its place for the next. Then the back edge needs no move.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use zsim_isa::Register;
use zsim_mir::{Inst, Operand, Reg};

use super::values::{LastUse, LoopInSsa, LoopValue};

/// In an instruction, a variable is the virtual register of the same number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct VariableId(u32);
entity_impl!(VariableId);

impl VariableId {
    pub fn named_by(reg: Reg) -> VariableId {
        VariableId::new(reg.index())
    }

    fn reg(self) -> Reg {
        Reg::from_index(self.index())
    }
}

/// A moment of one iteration. Each instruction reads at one, and writes at the next.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Moment(u32);

impl Moment {
    const END: Moment = Moment(u32::MAX);

    fn read_by(index: usize) -> Moment {
        Moment(2 * index as u32 + 1)
    }

    fn written_by(index: usize) -> Moment {
        Moment(2 * index as u32 + 2)
    }
}

/// The default is one that has been joined to another, and so is never live.
#[derive(Clone, Copy, Default)]
pub struct LoopVariable {
    /// It is live from `start` to `end`, both included.
    start: Moment,
    end: Moment,
    /// The register in which it enters the loop.
    pub entry: Option<Register>,
}

impl LoopVariable {
    pub fn interferes_with(&self, other: &LoopVariable) -> bool {
        self.start <= other.end && other.start <= self.end
    }
}

pub struct LoopOfVariables {
    pub body: Vec<Inst>,
    pub back: Vec<Inst>,
    pub variables: PrimaryMap<VariableId, LoopVariable>,
    /// Where the code before the loop has each variable, and where the code after it expects each.
    pub entering: Vec<(Register, VariableId)>,
    pub leaving: Vec<(Register, VariableId)>,
}

struct Joiner {
    body: Vec<Inst>,
    variables: PrimaryMap<VariableId, LoopVariable>,
    variable_of: SecondaryMap<LoopValue, Option<VariableId>>,
}

impl LoopOfVariables {
    /// `None` if an instruction has two results, or if the back edge would need a move.
    pub fn new(ssa: LoopInSsa) -> Option<LoopOfVariables> {
        let mut joiner = Joiner { body: Vec::new(), variables: PrimaryMap::new(), variable_of: SecondaryMap::new() };
        let mut entering = Vec::new();
        for input in &ssa.inputs {
            let variable = joiner.variables.push(LoopVariable { entry: Some(input.register), ..Default::default() });
            joiner.variable_of[input.at_start] = Some(variable);
            entering.push((input.register, variable));
        }
        for (index, inst) in ssa.body.into_iter().enumerate() {
            if inst.virtual_writes().count() > 1 {
                return None;
            }
            joiner.add(inst, |value| ssa.last_uses[value] > LastUse::Inst(index));
        }
        for (value, _) in ssa.last_uses.iter().filter(|&(_, &last_use)| last_use == LastUse::Beyond) {
            let variable = joiner.variable(value);
            joiner.variables[variable].end = Moment::END;
        }

        // Each input's variable takes over the one that returns to it, which must not start until the input is dead.
        let mut joined_to: SecondaryMap<VariableId, Option<VariableId>> = SecondaryMap::new();
        for input in &ssa.inputs {
            let (first, last) = (joiner.variable(input.at_start), joiner.variable(input.next_time));
            if first == last {
                continue;
            }
            if joined_to[last].is_some() || joiner.variables[first].end >= joiner.variables[last].start {
                return None;
            }
            joined_to[last] = Some(first);
            joiner.variables[first].end = Moment::END;
        }
        let survivor = |variable: VariableId| joined_to[variable].unwrap_or(variable);
        let leaving =
            ssa.outputs.iter().map(|&(register, value)| (register, survivor(joiner.variable(value)))).collect();

        let Joiner { mut body, mut variables, .. } = joiner;
        for reg in body.iter_mut().flat_map(Inst::operand_regs_mut).filter(|reg| reg.is_virtual()) {
            *reg = survivor(VariableId::named_by(*reg)).reg();
        }
        for (_, variable) in variables.iter_mut().filter(|&(id, _)| survivor(id) != id) {
            *variable = LoopVariable::default();
        }
        Some(LoopOfVariables { body, back: ssa.back, variables, entering, leaving })
    }
}

impl Joiner {
    fn variable(&self, value: LoopValue) -> VariableId {
        self.variable_of[value].expect("a value is defined before it is used")
    }

    fn start_variable(&mut self, start: Moment) -> VariableId {
        self.variables.push(LoopVariable { start, ..Default::default() })
    }

    /// Adds an instruction over values as one over variables, with a copy first if it overwrites a value that lives on.
    fn add(&mut self, mut inst: Inst, lives_on: impl Fn(LoopValue) -> bool) {
        let needs_copy = inst.ties().any(|(old, _)| LoopValue::named_by(Some(old)).is_some_and(&lives_on));
        let index = self.body.len() + usize::from(needs_copy);
        let loc = inst.loc;
        for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
            let source = LoopValue::named_by(operand.read).map(|value| self.variable(value));
            if let Some(source) = source {
                self.variables[source].end = Moment::read_by(index);
                operand.read = Some(source.reg());
            }
            let Some(result) = LoopValue::named_by(operand.write) else { continue };
            let variable = match source {
                None => self.start_variable(Moment::written_by(index)),
                Some(source) if needs_copy => {
                    let copy = self.start_variable(Moment::written_by(index - 1));
                    self.body.push(Inst::copy(copy.reg(), source.reg(), loc));
                    operand.read = Some(copy.reg());
                    copy
                }
                Some(source) => source,
            };
            self.variable_of[result] = Some(variable);
            self.variables[variable].end = Moment::written_by(index);
            operand.write = Some(variable.reg());
        }
        self.body.push(inst);
    }
}
