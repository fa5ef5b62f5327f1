//! What software pipelining has made untrue of the checker's findings.
//!
//! In a pipelined loop, one instruction of each trip keeps its origin, and all the trip's statements begin around that
//! *anchor*. Other trips are then part of the way through, so most of the registers that the loop writes cannot be
//! trusted there. After the loop, those that are live are right again, and the rest stay wrong until they are written.
//! `stepped` recovers the pointers among them.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_mir::{Block, Function, Inst, Reg};

use super::placement::Spoilt;
use crate::pipeliner::PipelinedLoop;
use crate::regset::RegSet;

/// The loop whose anchor an instruction is, if any.
pub fn anchored_at<'a>(loops: &'a [PipelinedLoop], inst: &Inst) -> Option<&'a PipelinedLoop> {
    loops.iter().find(|pipelined| inst.origin != 0 && pipelined.anchor == inst.origin)
}

/// What is spoilt just before each instruction of each block. It is empty if there is no such loop.
pub fn spoilt_by(loops: &[PipelinedLoop], function: &Function) -> SecondaryMap<Block, Vec<Spoilt>> {
    let mut spoilt: SecondaryMap<Block, Vec<Spoilt>> = SecondaryMap::new();
    if loops.is_empty() {
        return spoilt;
    }
    let cfg = Cfg::new(function);
    let mut at_start: SecondaryMap<Block, RegSet> = SecondaryMap::new();
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &block in cfg.reverse_postorder() {
            let at_end;
            (spoilt[block], at_end) = follow_block(loops, function, block, at_start[block]);
            for &next in &function.blocks[block].successors {
                has_grown |= !(at_end - at_start[next]).is_empty();
                at_start[next] |= at_end;
            }
        }
    }
    spoilt
}

/// `stale` are the registers that are wrong at the block's start. Also gives those at its end.
fn follow_block(
    loops: &[PipelinedLoop],
    function: &Function,
    block: Block,
    mut stale: RegSet,
) -> (Vec<Spoilt>, RegSet) {
    let mut spoilt = Vec::new();
    let mut just_passed: Option<&PipelinedLoop> = None;
    for inst in &function.blocks[block].insts {
        let anchored = anchored_at(loops, inst);
        let mut here = Spoilt { registers: stale, stack: false };
        for pipelined in anchored.into_iter().chain(just_passed) {
            here.registers |= pipelined.changed_at_anchor;
            here.stack |= pipelined.changes_stack;
        }
        spoilt.push(here);

        if inst.origin != 0 && inst.guard.is_none() {
            stale = stale - inst.writes().map(Reg::physical).collect();
        }
        if let Some(pipelined) = anchored {
            stale |= pipelined.changed_at_exit;
        }
        just_passed = anchored;
    }
    (spoilt, stale)
}
