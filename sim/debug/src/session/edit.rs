//! Changing the program's state. The past stays as it was, and the future is run afresh.

use zsim_diag::{Report, Result, bail};

use super::{Progress, Session};
use crate::expression::{Expression, Node};
use crate::inspect::Address;
use crate::value::{Value, write_memory};

impl Session {
    /// Evaluates an expression in the selected frame. It may be an assignment.
    pub fn perform(&mut self, expression: &Expression) -> Result<Value> {
        let inspector = self.inspector();
        let Node::Assign(operator, sides) = &expression.tree else { return inspector.evaluate(expression) };
        let [left, right] = &**sides;
        let mut source = inspector.node(right)?;
        if let Some(operator) = operator {
            source = inspector.binary(operator, &inspector.node(left)?, &source)?;
        }

        match left {
            Node::Dollar(name) if inspector.is_free(name) => {
                let value = source.snapshot(&self.simulator)?;
                self.remembered.named.insert(name.clone(), value);
            }
            Node::Dollar(name) if name == "pc" => self.set_pc(inspector.parcel(&source)?)?,
            Node::Dollar(name) if name == "bank" => self.set_bank(inspector.number(&source)?.integer())?,
            _ => {
                let target = inspector.node(left)?;
                self.assign(&target, &source)?;
                return Ok(target);
            }
        }
        self.inspector().node(left)
    }

    /// Gives a variable, a part of one or a register a value, converted as C's `=` does.
    pub fn assign(&mut self, target: &Value, source: &Value) -> Result<()> {
        let bytes = self.inspector().converted(target, source)?;
        target.write(&mut self.simulator, &bytes)?;
        self.branch_history();
        Ok(())
    }

    pub fn write_memory(&mut self, start: Address, bytes: &[u8]) -> Result<()> {
        write_memory(&mut self.simulator, start.space, start.address, bytes)?;
        self.branch_history();
        Ok(())
    }

    /// Keeps a copy of a value, and gives the number that names it after `$`.
    pub fn remember(&mut self, value: &Value) -> Result<usize> {
        self.remembered.numbered.push(value.snapshot(&self.simulator)?);
        Ok(self.remembered.numbered.len())
    }

    fn set_pc(&mut self, pc: u32) -> Result<()> {
        self.simulator.set_pc(pc).map_err(|cause| Report::error(cause.to_string()))?;
        self.selected_frame = 0;
        self.hidden_calls = 0;
        self.progress = Progress::AfterStatements;
        self.branch_history();
        Ok(())
    }

    fn set_bank(&mut self, bank: i128) -> Result<()> {
        let count = self.program.machine().banks.count;
        if !(0..count.into()).contains(&bank) {
            bail!("the banks are numbered from 0 to {}", count - 1);
        }
        self.simulator.set_bank(bank as u32);
        self.branch_history();
        Ok(())
    }

    fn branch_history(&mut self) {
        self.recall.get_mut().forget();
        for path in self.history.get_mut().branch(&mut self.simulator) {
            self.warnings.push(format!(
                "the program has '{}' open here, but that file has since been renamed or removed; using it will fail",
                path.display()
            ));
        }
    }
}
