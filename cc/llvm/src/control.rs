//! Terminators, phis, and blocks whose addresses are taken.

use smallvec::SmallVec;
use zsim_ir::{Block, Hint, Kind, Terminator, Type};

use crate::function::{Lowering, Operand};
use crate::lexer::Class;
use crate::reader::Result;

/// A phi whose entries are read last, when a constant among them can be built at the end of its block.
pub struct PendingPhi {
    phi: Operand,
    entries: usize,
}

impl Lowering<'_, '_> {
    fn block_name(&mut self) -> Result<Block> {
        self.reader.take(Class::Local, "a block's name").map(|token| self.block(token))
    }

    fn target(&mut self) -> Result<Block> {
        self.reader.expect("label")?;
        self.block_name()
    }

    fn next_target(&mut self) -> Result<Block> {
        self.reader.expect(",")?;
        self.target()
    }

    /// The terminator, if the opcode is that of one.
    pub fn terminator(&mut self) -> Result<Option<Terminator>> {
        Ok(Some(match self.opcode.word() {
            "ret" => self.give_result()?,
            "unreachable" => Terminator::Unreachable,
            "br" if self.reader.peek().is("label") => Terminator::Jump(self.target()?),
            "br" => {
                let condition =
                    self.operand().and_then(|operand| self.scalar(&operand, |ty| ty == Type::BOOL, "i1"))?;
                Terminator::Branch { condition, targets: [self.next_target()?, self.next_target()?], hint: Hint::None }
            }
            "switch" => self.switch()?,
            "indirectbr" => {
                if self.indirect_jump.replace(self.build.block).is_some() {
                    return Err(self.reader.unsupported(self.opcode, "a second 'indirectbr' in one function"));
                }
                let address =
                    self.operand().and_then(|operand| self.scalar(&operand, Type::is_pointer, "a pointer"))?;
                self.reader.expect(",").and_then(|()| self.reader.expect("["))?;
                let mut targets = Vec::new();
                while self.reader.list_continues("]", targets.len())? {
                    targets.push(self.target()?);
                }
                Terminator::IndirectJump { address, targets }
            }
            _ => return Ok(None),
        }))
    }

    fn switch(&mut self) -> Result<Terminator> {
        let operand = self.operand()?;
        let value = self.scalar(&operand, Type::is_int, "an integer")?;
        let (mut cases, mut targets) = (Vec::new(), vec![self.next_target()?]);
        self.reader.expect("[")?;
        while !self.reader.eat("]") {
            let (token, case) = (self.reader.peek(), self.operand()?);
            self.check_type(token, case.ty, operand.ty)?;
            cases.push(
                self.build
                    .function
                    .as_constant(case.parts[0])
                    .ok_or_else(|| self.reader.error(token, "a case is a number"))?,
            );
            targets.push(self.next_target()?);
        }
        Ok(Terminator::Switch { value, cases, targets })
    }

    pub fn phi(&mut self) -> Result<Operand> {
        let ty = self.reader.ty()?;
        let parts = self.reader.parts(self.opcode, ty)?;
        let phi = Operand {
            ty,
            parts: parts.into_iter().map(|(part, _)| self.build.push(Kind::Phi(Vec::new()), part)).collect(),
        };
        self.phis.push(PendingPhi { phi: phi.clone(), entries: self.reader.at });
        self.reader.skip_item()?;
        while self.reader.eat_operand_comma() {
            self.reader.skip_item()?;
        }
        Ok(phi)
    }

    pub fn fill_phis(&mut self) -> Result<()> {
        for PendingPhi { phi, entries } in std::mem::take(&mut self.phis) {
            self.reader.at = entries;
            let mut incoming = SmallVec::<[(Block, Operand); 4]>::new();
            while incoming.is_empty() || self.reader.eat_operand_comma() {
                // The block comes after the value, which may have to be built in it.
                let start = self.reader.at;
                self.reader.skip_item()?;
                let end = self.reader.at;
                self.reader.at = end.saturating_sub(2);
                self.build.block = self.block_name()?;
                self.build.loc = self.build.function.blocks[self.build.block].loc;
                self.reader.at = start;
                self.reader.expect("[")?;
                incoming.push((self.build.block, self.value(phi.ty)?));
                self.reader.at = end;
            }
            incoming.sort_by_key(|&(block, _)| block);
            incoming.dedup_by_key(|&mut (block, _)| block);
            for (index, &part) in phi.parts.iter().enumerate() {
                self.build.function.values[part].kind =
                    Kind::Phi(incoming.iter().map(|(block, value)| (*block, value.parts[index])).collect());
            }
        }
        Ok(())
    }

    /// Our labels are blocks that only the indirect jump leads to, so each gets one that jumps on.
    pub fn place_labels(&mut self) {
        let listed = match self.indirect_jump.map(|block| &mut self.build.function.blocks[block].terminator) {
            Some(Terminator::IndirectJump { targets, .. }) => std::mem::take(targets).into_iter().collect(),
            _ => rustc_hash::FxHashSet::default(),
        };
        for name in self.reader.labels.remove(&self.symbol).unwrap_or_default() {
            let (target, label) = (self.block(name), self.build.function.add_block());
            let function = &mut *self.build.function;
            function.labels.push(label);
            let Some(from) = self.indirect_jump.filter(|_| listed.contains(&target)) else { continue };
            function.blocks[label].terminator = Terminator::Jump(target);
            function.rename_predecessor(target, from, label);
            if let Terminator::IndirectJump { targets, .. } = &mut function.blocks[from].terminator {
                targets.push(label);
            }
        }
    }
}
