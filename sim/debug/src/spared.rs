//! Which registers a call cannot change, read from the code. The compiler keeps values in those too, whatever the
//! calling convention says.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use zsim_isa::{Instruction, Machine, Register};

use crate::program::{Flow, Program};
use crate::stack::registers;

/// A call that reaches more functions than this is taken to change everything.
const MAX_FUNCTIONS: usize = 64;

/// The registers that an instruction may write.
pub fn written(machine: &Machine, instruction: &Instruction) -> Vec<Register> {
    machine.timing(instruction, 0).written().collect()
}

impl Program<'_> {
    /// The registers that nothing writes during the call that returns to a parcel.
    pub(crate) fn spared_by_call(&self, returns_to: u32) -> Rc<[Register]> {
        let spared = || {
            let written = self.written_by_call(returns_to)?;
            Some(registers(self.machine()).filter(|register| !written.contains(register)).collect())
        };
        Rc::clone(self.spared.borrow_mut().entry(returns_to).or_insert_with(|| spared().unwrap_or_default()))
    }

    fn written_by_call(&self, returns_to: u32) -> Option<FxHashSet<Register>> {
        let (mut found, mut seen) = (FxHashSet::default(), Vec::new());
        let mut pending = vec![Range { start: self.call_before(returns_to)?, end: returns_to }];
        while let Some(code) = pending.pop() {
            for (pc, instruction) in self.instructions(code) {
                found.extend(written(self.machine(), &instruction));
                if let Flow::Call | Flow::Jump = self.flow(pc).0 {
                    let target = self.target(&instruction)?;
                    // A bare label may run on into the next. Parcel 0 is where code that cannot be reached jumps.
                    (target == 0 || self.executable.function_at(target)?.bytes > 0).then_some(())?;
                    let function = self.function_code(target);
                    if target != 0 && !seen.contains(&function) {
                        (seen.len() < MAX_FUNCTIONS).then(|| seen.push(function.clone()))?;
                        pending.push(function);
                    }
                }
            }
        }
        Some(found)
    }
}
