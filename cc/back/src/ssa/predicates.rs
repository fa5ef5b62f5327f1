//! Gives the predicates their registers, ahead of the allocator.
//!
//! A predicate lives within one block and never across a call or inline assembly, and the selector keeps no more of
//! them live than the machine has. So one backward scan of each block allocates them, and none is ever spilled.

use smallvec::SmallVec;
use zsim_isa::{File, Register};
use zsim_mir::{Constraint, Function, Inst, Opcode, Operand, Reg};

use crate::Failure;
use crate::context::Context;

/// The most predicate registers that the compiler uses.
const MOST_PREDICATES: u32 = 64;

/// Hands out the registers in turn, so that neighbouring comparisons can overlap.
struct PredicateAllocator {
    count: u32,
    next: u32,
    live: SmallVec<[(Reg, Register); 4]>,
}

pub fn run(context: &Context, function: &mut Function) -> Result<(), Failure> {
    let count = context.machine.registers.predicate.min(MOST_PREDICATES);
    let mut allocator = PredicateAllocator { count, next: 0, live: SmallVec::new() };
    for block in function.blocks.values_mut() {
        allocator.allocate_block(&function.files, &mut block.insts)?;
    }
    Ok(())
}

impl PredicateAllocator {
    fn allocate_block(&mut self, files: &[File], insts: &mut [Inst]) -> Result<(), Failure> {
        // No predicate is live across inline assembly, so those from one statement up to the next can be renamed freely.
        let mut next_assembly = insts.len();
        for index in (0..insts.len()).rev() {
            self.allocate_inst(files, &mut insts[index]);
            if matches!(insts[index].opcode, Opcode::Assembly(_)) {
                self.suit_assembly(&mut insts[index..next_assembly])?;
                next_assembly = index;
            }
        }
        Ok(())
    }

    fn allocate_inst(&mut self, files: &[File], inst: &mut Inst) {
        let is_predicate = |reg: &Reg| reg.is_virtual() && files[reg.index()] == File::Predicate;
        let mut written = SmallVec::<[_; 2]>::new();
        for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
            if let Some(result) = operand.write.filter(is_predicate) {
                let register = self.register_of(result);
                operand.write = Some(register.into());
                written.push((result, operand.read, register));
            }
        }

        // A result's life starts here. The value that a guarded comparison keeps lives on in the same register.
        for (result, kept, register) in written {
            self.live.retain(|(reg, _)| *reg != result);
            if let Some(kept) = kept {
                self.live.push((kept, register));
            }
        }
        for reg in inst.reads_mut().filter(|reg| is_predicate(reg)) {
            *reg = self.register_of(*reg).into();
        }
    }

    fn register_of(&mut self, reg: Reg) -> Register {
        if let Some(&(_, register)) = self.live.iter().find(|(live, _)| *live == reg) {
            return register;
        }
        let mut in_turn = (0..self.count).map(|step| predicate((self.next + step) % self.count));
        let free = in_turn.find(|register| self.live.iter().all(|(_, taken)| taken != register));
        let register = free.expect("the selector keeps no more predicates live than the machine has");
        self.next = u32::from(register.number) + 1;
        self.live.push((reg, register));
        register
    }

    /// Moves the predicate output of the statement that starts `insts` to the register that it asks for, or else out
    /// of those that it clobbers.
    fn suit_assembly(&self, insts: &mut [Inst]) -> Result<(), Failure> {
        let statement = &insts[0];
        let Opcode::Assembly(assembly) = &statement.opcode else { return Ok(()) };
        let is_predicate = |reg: Reg| !reg.is_virtual() && reg.physical().file == File::Predicate;
        let mut operands = statement.operands.iter().filter_map(Operand::as_reg);
        let Some(output) = operands.find(|operand| operand.write.is_some_and(is_predicate)) else { return Ok(()) };
        let Some(given) = output.write.map(Reg::physical) else { return Ok(()) };

        let wanted = match output.constraint {
            Constraint::Fixed(register) => Some(register),
            _ if !assembly.clobbers.contains(&given) => Some(given),
            _ => (0..self.count).map(predicate).find(|register| !assembly.clobbers.contains(register)),
        };
        let Some(wanted) = wanted else {
            let message = "asm has a predicate as an output, but clobbers every one".to_owned();
            return Err(Failure { message, loc: statement.loc });
        };
        for inst in insts {
            exchange(inst, given.into(), wanted.into());
        }
        Ok(())
    }
}

fn predicate(number: u32) -> Register {
    Register::new(File::Predicate, number as u8)
}

/// Makes an instruction name each of two registers where it named the other.
fn exchange(inst: &mut Inst, first: Reg, second: Reg) {
    let exchange_one = |reg: &mut Reg| {
        if *reg == first {
            *reg = second;
        } else if *reg == second {
            *reg = first;
        }
    };
    inst.reads_mut().for_each(exchange_one);
    inst.writes_mut().for_each(exchange_one);
}
