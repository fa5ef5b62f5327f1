//! Writes blocks in reverse postorder, with their terminators and phis.

use rustc_hash::FxHashMap;
use zsim_ir::{Block, Function, Kind, Leaf, Terminator, Type, Value};
use zsim_isa::{Access, File};
use zsim_mir::{Constraint, Imm, Inst, Memory, Object, Opcode, Operand, Phi, SlotData, SlotRole};

use super::Emitter;
use super::hardware_loops::LoopRole;

/// What a phi's argument needs is done before a branch, if the edge is at least this likely.
const LIKELY_EDGE: f32 = 0.3;

impl Emitter<'_> {
    pub(super) fn emit(&mut self) {
        let (plan, function) = (self.plan, self.function);
        for slot in function.slots.values() {
            self.out.slots.push(SlotData { size: slot.size, align: slot.align, role: SlotRole::Local(slot.variable) });
        }
        self.out.labels =
            function.labels.iter().map(|&label| plan.cfg.is_reachable(label).then(|| self.renumbered(label))).collect();
        for &block in plan.cfg.reverse_postorder() {
            self.out.add_block(plan.frequency(block));
        }
        self.entry();
        for &block in plan.cfg.reverse_postorder() {
            let body = &function.blocks[block].body;
            self.insts.reserve(body.len() + 2);
            self.anchors.clear();
            self.pool_anchor = None;
            for (position, &value) in body.iter().enumerate() {
                if matches!(function.kind(value), Kind::Phi(_)) && plan.facts[value].is_live {
                    self.reg(value);
                }
                self.instruction(value, &body[position + 1..]);
            }
            self.terminator(block);
            let renumbered = self.renumbered(block);
            self.out.blocks[renumbered].insts = std::mem::take(&mut self.insts);
        }
        self.phis();
    }

    fn renumbered(&self, block: Block) -> Block {
        Block::from_u32(self.plan.cfg.position(block))
    }

    fn entry(&mut self) {
        let function = self.function;
        let mut values = vec![None; function.params.len()];
        // The legaliser makes the parameters early.
        let params = function.values.keys().filter_map(|value| match function.as_leaf(value)? {
            Leaf::Param(index) => Some((index as usize, value)),
            _ => None,
        });
        params.take(values.len()).for_each(|(index, value)| values[index] = Some(value));
        let passed = |value: Value| {
            Operand::write(self.reg(value)).constrained(Constraint::Passed(self.plan.natural_file(value)))
        };
        let operands: Vec<_> = values.into_iter().flatten().map(passed).collect();
        self.push(Opcode::Entry, operands);
    }

    fn terminator(&mut self, block: Block) {
        let (plan, data) = (self.plan, &self.function.blocks[block]);
        self.loc = data.loc;
        match data.terminator {
            Terminator::Jump(_) => {
                if let Some(LoopRole::Preheader(count)) = plan.loop_roles[block] {
                    self.begin_loop(count);
                }
                self.push(Opcode::Jump, []);
            }
            Terminator::Branch { targets, .. } if let Some(LoopRole::Latch(header)) = plan.loop_roles[block] => {
                self.push(Opcode::EndLoop, []);
                let exit = targets[usize::from(targets[0] == header)];
                let (latch, successors) = (self.renumbered(block), [header, exit].map(|to| self.renumbered(to)));
                self.out.blocks[latch].probability = self.probability(block, header);
                return self.out.blocks[latch].successors = successors.into();
            }
            Terminator::Branch { condition, targets, .. } => {
                let guard = self.guard(condition);
                self.insts.push(Inst::new(Opcode::Jump, [], self.loc).guarded(guard.predicate, guard.negated));
                let renumbered = self.renumbered(block);
                self.out.blocks[renumbered].probability = self.probability(block, targets[0]);
            }
            Terminator::Switch { value, ref targets, .. } => self.jump_through_table(value, &targets[1..]),
            Terminator::IndirectJump { address, .. } => {
                let address = self.read(address, File::Index);
                self.push(Opcode::IndirectJump { table: None }, [Operand::read(address)]);
            }
            Terminator::Return(ref values) => {
                let operands: Vec<_> = values.iter().map(|&value| self.passed(value)).collect();
                self.push(Opcode::Return, operands);
            }
            Terminator::Unreachable => match self.insts.iter().position(|inst| inst.opcode == Opcode::Halt) {
                Some(halt) => self.insts.truncate(halt + 1),
                None => self.push(Opcode::Unreachable, []),
            },
        }
        let renumbered = self.renumbered(block);
        self.out.blocks[renumbered].successors =
            plan.cfg.successors(block).iter().map(|&to| self.renumbered(to)).collect();
    }

    fn probability(&self, from: Block, to: Block) -> f32 {
        self.plan.frequencies.as_ref().map_or(0.5, |frequencies| frequencies.probability(from, to))
    }

    fn jump_through_table(&mut self, offset: Value, targets: &[Block]) {
        let table = self.out.tables.len() as u32;
        self.out.tables.push(targets.iter().map(|&target| self.renumbered(target)).collect());
        let (step, start) = (self.read(offset, File::Modify), self.constant(Imm::Table(table, 0), File::Index));
        let [entry, address] = [File::Index; 2].map(|file| self.out.add_reg(file));
        self.push(Opcode::Form(self.target.skeleton.add_modify()), [Operand::tied(entry, start), Operand::read(step)]);
        let access = Access { bytes: self.target.machine.model.size(Type::PTR), signed: false, space: 0 };
        self.push(
            Opcode::Load(Memory::plain(access, Object::ReadOnly)),
            [Operand::write(address), Operand::read(entry)],
        );
        self.push(Opcode::IndirectJump { table: Some(table) }, [Operand::read(address)]);
    }

    /// Puts each phi's arguments in its file, at the end of the predecessor or in a new block on the edge.
    fn phis(&mut self) {
        let (plan, function) = (self.plan, self.function);
        let mut splits = FxHashMap::<(Block, Block), Block>::default();
        for &block in plan.cfg.reverse_postorder().iter().filter(|&&block| block != Function::ENTRY) {
            let to = self.renumbered(block);
            let mut phis = Vec::new();
            for &value in function.phis(block).iter().filter(|&&phi| plan.facts[phi].is_live) {
                let Kind::Phi(entries) = function.kind(value) else { continue };
                let mut args = Vec::with_capacity(entries.len());
                for &(source, arg) in entries.iter().filter(|entry| plan.cfg.is_reachable(entry.0)) {
                    self.loc = function.blocks[source].loc;
                    self.pool_anchor = None;
                    let from = self.renumbered(source);
                    args.push((from, self.read(arg, plan.facts[value].home)));
                    if self.insts.is_empty() {
                        continue;
                    }
                    let stays = match function.blocks[source].terminator {
                        Terminator::Branch { .. } if let Some(LoopRole::Latch(header)) = plan.loop_roles[source] => {
                            block == header
                        }
                        Terminator::Branch { .. } => self.probability(source, block) >= LIKELY_EDGE,
                        _ => plan.cfg.successors(source).len() == 1,
                    };
                    let holder = if stays {
                        from
                    } else {
                        *splits.entry((from, to)).or_insert_with(|| self.edge_block(source, block))
                    };
                    self.out.blocks[holder].append(self.insts.drain(..));
                }
                phis.push(Phi { result: self.reg(value), args });
            }
            for arg in phis.iter_mut().flat_map(|phi| &mut phi.args).filter(|_| !splits.is_empty()) {
                arg.0 = splits.get(&(arg.0, to)).copied().unwrap_or(arg.0);
            }
            self.out.blocks[to].phis = phis;
        }
        let mut sources: Vec<Block> = splits.keys().map(|edge| edge.0).collect();
        sources.sort_unstable();
        sources.dedup();
        for from in sources {
            let data = &mut self.out.blocks[from];
            let table = match data.terminator().opcode {
                Opcode::IndirectJump { table: Some(table) } => &mut self.out.tables[table as usize][..],
                _ => &mut [],
            };
            for to in data.successors.iter_mut().chain(table) {
                *to = splits.get(&(from, *to)).copied().unwrap_or(*to);
            }
        }
    }

    /// A new block that only jumps to `to`.
    fn edge_block(&mut self, from: Block, to: Block) -> Block {
        let block = self.out.add_block(self.plan.frequency(from) * self.probability(from, to));
        self.out.blocks[block].successors = [self.renumbered(to)].into_iter().collect();
        self.out.blocks[block].insts.push(Inst::new(Opcode::Jump, [], self.loc));
        block
    }
}
