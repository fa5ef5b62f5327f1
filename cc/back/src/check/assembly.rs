//! The promises that inline assembly is given about its operands' registers.

use zsim_ir::{AsmConstraint, InlineAssembly};
use zsim_isa::{File, Reach, Register};
use zsim_mir::{Constraint, Inst, RegOperand};

use crate::context::Context;

/// An operand that is in a register.
struct Placed {
    position: usize,
    register: Register,
    is_written: bool,
    /// Whether the program chose the register.
    is_fixed: bool,
}

/// Each operand is in a register of its class and outside the clobbers. The text may write an output before it has
/// read every input, so an output shares its register with no other operand, unless the program put both there.
pub fn check_operands(context: &Context, assembly: &InlineAssembly, inst: &Inst) -> Result<(), String> {
    let mut placed: Vec<Placed> = Vec::new();
    let constraints = assembly.outputs.iter().chain(&assembly.inputs);
    for (position, (&constraint, operand)) in constraints.zip(&inst.operands).enumerate() {
        let Some(operand) = operand.as_reg() else { continue };
        let Some(register) = operand.write.or(operand.read).map(|reg| reg.physical()) else { continue };
        if !is_in_class(context, assembly, constraint, operand, register) {
            return Err(format!("operand {position} of the assembly cannot be {register}"));
        }
        if assembly.clobbers.contains(&register) {
            return Err(format!("operand {position} of the assembly is in {register}, which it clobbers"));
        }

        let is_written = operand.write.is_some();
        let is_fixed = matches!(operand.constraint, Constraint::Fixed(_));
        for other in placed.iter().filter(|other| other.register == register) {
            let is_asked_for = is_fixed && other.is_fixed && !is_written;
            if other.is_written && !is_asked_for {
                return Err(format!("operands {} and {position} of the assembly share {register}", other.position));
            }
        }
        placed.push(Placed { position, register, is_written, is_fixed });
    }
    Ok(())
}

fn is_in_class(
    context: &Context,
    assembly: &InlineAssembly,
    constraint: AsmConstraint,
    operand: &RegOperand,
    register: Register,
) -> bool {
    let banks = context.machine.banks;
    let is_below = |limit: u32| register.file == File::General && u32::from(register.number) < limit;
    match constraint {
        AsmConstraint::Register(File::General, Reach::Bank) => is_below(banks.registers),
        AsmConstraint::Register(File::General, Reach::Memory) => is_below(banks.memory_registers),
        AsmConstraint::Register(file, _) => register.file == file,
        AsmConstraint::Memory => register.file == File::Index,
        AsmConstraint::Fixed(wanted) if operand.constraint == Constraint::Fixed(wanted) => register == wanted,
        // It is staged: the emitter moves it through its own register, which must then count as changed.
        AsmConstraint::Fixed(wanted) => is_below(banks.registers) && assembly.clobbers.contains(&wanted),
        AsmConstraint::Tied(_) | AsmConstraint::Immediate => false,
    }
}
