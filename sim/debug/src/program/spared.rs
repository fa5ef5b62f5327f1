//! Which registers a call cannot change, read from the code. The compiler keeps values in those too, whatever the
//! calling convention says.

use std::ops::Range;

use zsim_isa::{Bundle, RegSet, TransferKind};

use super::Program;

/// A call that reaches more functions than this is taken to change everything.
const MAX_FUNCTIONS: usize = 64;

impl Program {
    /// The registers that an instruction may write.
    pub(crate) fn written_by(&self, instruction: &Bundle) -> RegSet {
        instruction.parts.iter().flat_map(|part| part.written_registers(self.machine().form(part.form))).collect()
    }

    /// The registers that nothing writes during the call that returns to a parcel.
    pub(crate) fn spared_by_call(&self, returns_to: u32) -> RegSet {
        self.spared_by_calls.get(returns_to, || match self.written_by_call(returns_to) {
            Some(written) => self.machine().all_registers().collect::<RegSet>() - written,
            None => RegSet::default(),
        })
    }

    /// `None` if not all the code that the call may run is known.
    fn written_by_call(&self, returns_to: u32) -> Option<RegSet> {
        let mut written = RegSet::default();
        let mut functions = Vec::new();
        let mut pending = vec![Range { start: self.call_before(returns_to)?, end: returns_to }];
        while let Some(code) = pending.pop() {
            for (pc, instruction) in self.instructions(code) {
                written |= self.written_by(&instruction);
                if !matches!(self.transfer(pc).0, Some(TransferKind::Call | TransferKind::Jump)) {
                    continue;
                }

                // Parcel 0 is where code that cannot be reached jumps.
                let target = self.target(&instruction)?;
                let function = self.function_code(target);
                if target == 0 || functions.contains(&function) {
                    continue;
                }
                // A bare label may run on into the next.
                if self.executable.function_at(target)?.bytes == 0 || functions.len() == MAX_FUNCTIONS {
                    return None;
                }
                functions.push(function.clone());
                pending.push(function);
            }
        }
        Some(written)
    }
}
