//! Moves the test of each hardware loop from its bottom to a new block at its top, which takes over the phis.
//!
//! The body then no longer dominates the exit. So each value that outlives the loop leaves it in a *carrier*: a phi to
//! which the way back gives that value. Most values have one already, such as the phi of a sum.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use zsim_ir::analysis::{Cfg, Dominators};
use zsim_ir::debug::{Formula, Loc, SourceNote};
use zsim_mir::{Block, Function, HardwareLoop, HardwareLoopId, HardwareLoops, Inst, Opcode, Operand, Phi, Reg};

use super::zero_trips::ZeroTest;
use crate::context::Context;
use crate::flow::{add_forwarder, clear_unreachable};

struct Unrotator<'a> {
    function: &'a mut Function,
    /// As the selector left them.
    found: HardwareLoops,
    /// The innermost loop that holds the definition of each value.
    defined_in: SecondaryMap<Reg, Option<HardwareLoopId>>,
    /// The same for each block, new ones included.
    innermost: SecondaryMap<Block, Option<HardwareLoopId>>,
    /// The block that each loop has gained at its top.
    heads: SecondaryMap<HardwareLoopId, Option<Block>>,
    carriers: FxHashMap<(HardwareLoopId, Reg), Reg>,
    /// The `Undefined` that starts each new carrier, and the preheader that is to hold it.
    starts: Vec<(Block, Inst)>,
    new_phis: Vec<(Block, Phi)>,
}

/// Returns whether the function has a hardware loop.
pub fn run(context: &Context, function: &mut Function) -> bool {
    let found = super::find(function);
    if found.loops.is_empty() {
        return false;
    }
    let cfg = Cfg::new(&*function);
    let dominators = Dominators::new(&cfg);
    let mut unrotator = Unrotator::new(function, found);
    let ids: Vec<HardwareLoopId> = unrotator.found.loops.keys().collect();
    for &id in &ids {
        let is_described = context.options.debug_info;
        let assignments = if is_described { unrotator.last_assignments(id, &cfg, &dominators) } else { Vec::new() };
        unrotator.add_head(id, assignments);
    }
    unrotator.use_carriers();

    let cfg = Cfg::new(&*unrotator.function);
    let constants = crate::ssa::constants(unrotator.function);
    for id in ids {
        let head = unrotator.head(id);
        if let Some(test) = ZeroTest::find(context, unrotator.function, &cfg, &constants, head) {
            test.fold(unrotator.function, &constants);
        }
    }
    clear_unreachable(function, &Cfg::new(&*function));
    true
}

impl<'a> Unrotator<'a> {
    fn new(function: &'a mut Function, found: HardwareLoops) -> Unrotator<'a> {
        let (mut defined_in, mut innermost) = (function.reg_table(None), SecondaryMap::new());
        for (block, data) in &function.blocks {
            innermost[block] = found.innermost(block);
            let phis = data.phis.iter().map(|phi| phi.result);
            for reg in phis.chain(data.insts.iter().flat_map(Inst::virtual_writes)) {
                defined_in[reg] = innermost[block];
            }
        }
        let (heads, carriers, starts, new_phis) = Default::default();
        Unrotator { function, found, defined_in, innermost, heads, carriers, starts, new_phis }
    }

    /// `Bind`s that say what the last trip has left in the variables that a loop assigns. Without them the debugger
    /// would lose those variables at the new head, where the first way in disagrees with the way back.
    fn last_assignments(&self, id: HardwareLoopId, cfg: &Cfg, dominators: &Dominators) -> Vec<Inst> {
        let own = self.found.loops[id];
        let (mut assignments, mut seen) = (Vec::new(), FxHashSet::default());
        let from_header = &cfg.reverse_postorder()[cfg.position(own.header) as usize..];
        for &block in from_header.iter().rev().filter(|&&block| self.found.contains(id, block)) {
            let mut open_conditions = 0;
            for inst in self.function.blocks[block].insts.iter().rev() {
                let Opcode::Bind(note) = &inst.opcode else { continue };
                match **note {
                    SourceNote::EndIf => open_conditions += 1,
                    SourceNote::If(_) => open_conditions -= 1,
                    SourceNote::Assign { variable, offset, ty, .. }
                        if open_conditions == 0 && seen.insert((inst.loc.site, variable, offset, ty)) =>
                    {
                        let formula = note.formula().filter(|_| dominators.dominates(block, own.latch)).cloned();
                        assignments.push(Inst::new(Opcode::Bind(Box::new(note.with_formula(formula))), [], inst.loc));
                    }
                    _ => {}
                }
            }
        }
        assignments.reverse();
        assignments
    }

    /// Gives a loop its head, and a block of its own on the way out, which starts with `assignments`.
    fn add_head(&mut self, id: HardwareLoopId, assignments: Vec<Inst>) {
        let HardwareLoop { preheader, header, latch, parent, .. } = self.found.loops[id];
        let function = &mut *self.function;
        let (exit, loc) = (function.blocks[latch].successors[1], function.blocks[latch].terminator().loc);
        let (entries, trips) = (function.blocks[preheader].frequency, function.blocks[header].frequency);

        let way_out = add_forwarder(function, exit, entries);
        function.blocks[way_out].append(assignments);
        for (from, _) in function.blocks[exit].phis.iter_mut().flat_map(|phi| &mut phi.args) {
            if *from == latch {
                *from = way_out;
            }
        }

        let head = function.add_block(entries + trips);
        let phis = std::mem::take(&mut function.blocks[header].phis);
        let data = &mut function.blocks[head];
        data.phis = phis;
        data.insts.push(Inst::new(Opcode::LoopHead { may_skip: false }, [], loc));
        data.successors = [header, way_out].into();
        data.probability = trips / data.frequency.max(f32::MIN_POSITIVE);

        *function.blocks[latch].terminator_mut() = Inst::new(Opcode::Jump, [], loc);
        for from in [preheader, latch] {
            function.blocks[from].successors = [head][..].into();
        }
        (self.heads[id], self.innermost[head], self.innermost[way_out]) = (Some(head), Some(id), parent);
    }

    fn head(&self, id: HardwareLoopId) -> Block {
        self.heads[id].expect("each loop has been given its head")
    }

    /// Makes each use outside a loop name the carrier of its value.
    fn use_carriers(&mut self) {
        // Inner loops come first, since a phi may get its value from one.
        for id in self.found.loops.keys().rev() {
            let (head, latch) = (self.head(id), self.found.loops[id].latch);
            for phi in self.function.blocks[head].phis.clone() {
                let value = self.carry(phi.arg(latch), latch);
                self.carriers.insert((id, value), phi.result);
            }
        }
        for block in self.function.blocks.keys() {
            let mut phis = std::mem::take(&mut self.function.blocks[block].phis);
            for (from, arg) in phis.iter_mut().flat_map(|phi| &mut phi.args) {
                *arg = self.carry(*arg, *from);
            }
            let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
            for reg in insts.iter_mut().flat_map(Inst::reads_mut).filter(|reg| reg.is_virtual()) {
                *reg = self.carry(*reg, block);
            }
            let data = &mut self.function.blocks[block];
            (data.phis, data.insts) = (phis, insts);
        }
        for (head, phi) in std::mem::take(&mut self.new_phis) {
            self.function.blocks[head].phis.push(phi);
        }
        for (preheader, start) in std::mem::take(&mut self.starts) {
            self.function.blocks[preheader].append([start]);
        }

        // The debugger makes do with the carriers that the code has needed.
        for block in self.function.blocks.keys() {
            let mut insts = std::mem::take(&mut self.function.blocks[block].insts);
            for inst in &mut insts {
                if let Opcode::Bind(note) = &mut inst.opcode {
                    **note = note.substitute(|operand| self.carried_operand(operand, block).map(Formula::leaf));
                }
            }
            self.function.blocks[block].insts = insts;
        }
    }

    /// The loops that a value must leave to reach a block, the innermost first.
    fn loops_left(&self, value: Reg, user: Block) -> SmallVec<[HardwareLoopId; 2]> {
        let outwards = |first| std::iter::successors(first, |&inner| self.found.loops[inner].parent);
        let holds_user = |id| outwards(self.innermost[user]).any(|other| other == id);
        outwards(self.defined_in[value]).take_while(|&id| !holds_user(id)).collect()
    }

    /// What holds a value in a block.
    fn carry(&mut self, mut value: Reg, user: Block) -> Reg {
        for id in self.loops_left(value, user) {
            value = self.carriers.get(&(id, value)).copied().unwrap_or_else(|| self.add_carrier(id, value));
        }
        value
    }

    fn carried_operand(&self, operand: Operand, user: Block) -> Option<Operand> {
        let Some(mut value) = operand.read_reg() else { return Some(operand) };
        for id in self.loops_left(value, user) {
            value = *self.carriers.get(&(id, value))?;
        }
        Some(Operand::read(value))
    }

    fn add_carrier(&mut self, id: HardwareLoopId, value: Reg) -> Reg {
        let HardwareLoop { preheader, latch, .. } = self.found.loops[id];
        let file = self.function.file(value);
        let (start, result) = (self.function.add_reg(file), self.function.add_reg(file));
        self.starts.push((preheader, Inst::new(Opcode::Undefined, [Operand::write(start)], Loc::UNKNOWN)));
        self.new_phis.push((self.head(id), Phi { result, args: vec![(preheader, start), (latch, value)] }));
        self.carriers.insert((id, value), result);
        result
    }
}
