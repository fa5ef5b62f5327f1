//! Calls of functions, of the host, of single instructions and of inline assembly.

use smallvec::SmallVec;
use zsim_ir::{AsmConstraint, Call, Callee, InlineAssembly, Kind, Leaf, Value};
use zsim_isa::{File, OperandKind, OperandSpec};
use zsim_mir::{Constraint, Imm, Opcode, Operand, Reg};

use super::instructions::register_operand;
use super::{Emitter, Plan};

/// Where an argument or a result must be.
#[derive(Clone, Copy)]
pub(super) enum ArgumentPlacement {
    /// The calling convention moves it to or from this file.
    Anywhere(File),
    In(File),
    /// An immediate, or the carry.
    Implicit,
}

type Operands = SmallVec<[Operand; 8]>;

/// The file of an operand of inline assembly, unless it is an immediate.
pub(crate) fn constrained_file(assembly: &InlineAssembly, constraint: AsmConstraint) -> Option<File> {
    match untied(assembly, constraint) {
        AsmConstraint::Register(file, _) => Some(file),
        AsmConstraint::Fixed(register) if register.file != File::Link => Some(register.file),
        AsmConstraint::Fixed(_) | AsmConstraint::Memory => Some(File::Index),
        AsmConstraint::Tied(_) | AsmConstraint::Immediate => None,
    }
}

fn untied(assembly: &InlineAssembly, constraint: AsmConstraint) -> AsmConstraint {
    let AsmConstraint::Tied(output) = constraint else { return constraint };
    assembly.outputs.get(usize::from(output)).copied().unwrap_or(constraint)
}

impl Plan<'_> {
    /// The file of the `index`th register or immediate among some of an instruction's operands.
    fn in_form(&self, name: &str, index: usize, is_included: impl Fn(&OperandSpec) -> bool) -> ArgumentPlacement {
        let operands = self.target.called(name).iter().flat_map(|&form| &self.target.machine.form(form).operands);
        let mut each = operands.filter(|operand| is_included(operand)).flat_map(|operand| match operand.kind {
            OperandKind::Register(spec) => {
                std::iter::repeat_n(ArgumentPlacement::In(spec.file), 1 + usize::from(spec.pair))
            }
            _ => std::iter::repeat_n(ArgumentPlacement::Implicit, 1),
        });
        each.nth(index).unwrap_or(ArgumentPlacement::Implicit)
    }

    pub(super) fn argument(&self, call: &Call, index: usize) -> ArgumentPlacement {
        match &call.callee {
            Callee::Function(_) => ArgumentPlacement::Anywhere(self.natural_file(call.args[index])),
            Callee::Host(_) | Callee::Halt => ArgumentPlacement::In(File::General),
            Callee::Addressing(name) => self.mode_argument(name, index),
            Callee::Instruction(name) => self.in_form(name, index, |operand| operand.read || !operand.written),
            Callee::Assembly(assembly) => constrained_file(assembly, assembly.inputs[index])
                .map_or(ArgumentPlacement::Implicit, ArgumentPlacement::In),
        }
    }

    fn nth_result(&self, call: &Call, index: usize) -> ArgumentPlacement {
        match &call.callee {
            Callee::Function(_) => ArgumentPlacement::Anywhere(self.target.natural_file(call.results[index])),
            Callee::Host(_) | Callee::Halt => ArgumentPlacement::In(File::General),
            Callee::Addressing(name) => self.mode_result(name, index),
            Callee::Instruction(name) => self.in_form(name, index, |operand| operand.written),
            Callee::Assembly(assembly) => {
                ArgumentPlacement::In(constrained_file(assembly, assembly.outputs[index]).unwrap_or(File::General))
            }
        }
    }

    /// How a value arrives, if it is a parameter or the result of a call.
    pub(super) fn result(&self, value: Value) -> Option<ArgumentPlacement> {
        match *self.function.kind(value) {
            Kind::Leaf(Leaf::Param(_)) => Some(ArgumentPlacement::Anywhere(self.natural_file(value))),
            Kind::Call(ref call) if call.results.len() == 1 => Some(self.nth_result(call, 0)),
            Kind::Result(call, index) => match self.function.kind(call) {
                Kind::Call(call) => Some(self.nth_result(call, index.into())),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Emitter<'_> {
    /// An argument of a function, or a returned value.
    pub(super) fn passed(&mut self, value: Value) -> Operand {
        let natural = self.plan.natural_file(value);
        let file = self.copied_from(value, natural);
        Operand::read(self.read(value, file)).constrained(Constraint::Passed(natural))
    }

    /// `rest` is what follows the call in its block, which starts with its results if it has several.
    pub(super) fn call(&mut self, value: Value, call: &Call, rest: &[Value]) {
        let mut results = SmallVec::<[Reg; 4]>::new();
        let values = if call.results.len() == 1 { &[value] } else { &rest[..call.results.len()] };
        for (index, &result) in values.iter().enumerate() {
            results.extend(match self.plan.nth_result(call, index) {
                ArgumentPlacement::Implicit => None,
                _ if self.plan.facts[result].is_live => Some(self.reg(result)),
                ArgumentPlacement::Anywhere(file) | ArgumentPlacement::In(file) => Some(self.out.add_reg(file)),
            });
        }
        let (opcode, operands) = match &call.callee {
            Callee::Function(callee) => (Opcode::Call, self.function_call(*callee, call, &results)),
            Callee::Halt => (Opcode::Halt, self.words(call)),
            Callee::Host(number) => {
                let mut operands = self.words(call);
                operands
                    .push(Operand::write(results.first().copied().unwrap_or_else(|| self.out.add_reg(File::General))));
                (Opcode::Host(*number), operands)
            }
            Callee::Addressing(name) => return self.mode_call(name, call, &results),
            Callee::Instruction(name) => {
                let Some(&form) = self.target.called(name).first() else { return self.uncovered = Some(value) };
                (
                    Opcode::Form(form),
                    self.instruction_call(&self.target.machine.form(form).operands, &call.args, &results),
                )
            }
            Callee::Assembly(assembly) => {
                (Opcode::Assembly(assembly.clone()), self.assembly(assembly, &call.args, &results))
            }
        };
        self.push(opcode, operands);
    }

    fn words(&mut self, call: &Call) -> Operands {
        call.args.iter().map(|&arg| Operand::read(self.read(arg, File::General))).collect()
    }

    fn function_call(&mut self, callee: Value, call: &Call, results: &[Reg]) -> Operands {
        let mut operands: Operands = call.args.iter().map(|&arg| self.passed(arg)).collect();
        let callee = match self.function.as_leaf(callee) {
            Some(Leaf::Symbol(symbol, 0))
                if self.plan.job.module.symbols[symbol].kind == zsim_ir::SymbolKind::Function =>
            {
                Operand::Imm(Imm::Symbol(symbol, 0))
            }
            _ => Operand::read(self.read(callee, File::Index)),
        };
        operands.insert(0, callee);
        let passed = |(&reg, &ty)| Operand::write(reg).constrained(Constraint::Passed(self.target.natural_file(ty)));
        operands.extend(results.iter().zip(&call.results).map(passed));
        operands
    }

    fn immediate_operand(&self, value: Value, bits: u32) -> Operand {
        Operand::Imm(self.plan.immediate(value, bits.min(32)).unwrap_or(Imm::Int(0)))
    }

    fn instruction_call(&mut self, specs: &[OperandSpec], args: &[Value], results: &[Reg]) -> Operands {
        let (mut args, mut results) = (args.iter().copied(), results.iter().copied());
        let mut operands = Operands::new();
        for operand in specs {
            let OperandKind::Register(spec) = operand.kind else {
                let bits = if let OperandKind::Immediate { bits } = operand.kind { bits } else { 32 };
                operands.extend(args.next().map(|arg| self.immediate_operand(arg, bits)));
                continue;
            };
            for _ in 0..=usize::from(spec.pair) {
                let read = (operand.read || !operand.written)
                    .then(|| args.next())
                    .flatten()
                    .map(|arg| self.read(arg, spec.file));
                operands.push(register_operand(read, operand.written.then(|| results.next()).flatten()));
            }
        }
        operands
    }

    fn assembly(&mut self, assembly: &InlineAssembly, args: &[Value], results: &[Reg]) -> Operands {
        let constrained = |operand: Operand, constraint| match untied(assembly, constraint) {
            AsmConstraint::Register(_, reach) => operand.constrained(Constraint::Reach(reach)),
            AsmConstraint::Fixed(register) => operand.constrained(Constraint::Fixed(register)),
            _ => operand,
        };
        let outputs = results.iter().zip(&assembly.outputs);
        let mut operands: Operands =
            outputs.map(|(&reg, &constraint)| constrained(Operand::write(reg), constraint)).collect();
        for (&arg, &constraint) in args.iter().zip(&assembly.inputs) {
            operands.push(match constrained_file(assembly, constraint) {
                Some(file) => constrained(Operand::read(self.read(arg, file)), constraint),
                None => self.immediate_operand(arg, self.target.machine.model.word_bits),
            });
        }
        operands
    }
}
