//! Moves the test of each hardware loop from its top to its bottom, where the machine has it.

use zsim_ir::analysis::Cfg;
use zsim_mir::{Function, HardwareLoop, Inst, Opcode};

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(&*function);
    for &HardwareLoop { preheader, header, .. } in super::find(function).loops.values() {
        let head = &mut function.blocks[header];
        let Opcode::LoopHead { may_skip } = head.terminator().opcode else { continue };
        let (successors, probability) = (std::mem::take(&mut head.successors), head.probability);
        let loc = head.terminator().loc;
        head.insts.clear();

        for &from in cfg.predecessors(header) {
            let data = &mut function.blocks[from];
            if from == preheader && !may_skip {
                data.successors = [successors[0]][..].into();
                continue;
            }
            let opcode = if from == preheader { Opcode::LoopHead { may_skip } } else { Opcode::EndLoop };
            *data.terminator_mut() = Inst::new(opcode, [], loc);
            (data.successors, data.probability) = (successors.clone(), probability);
        }
    }
}
