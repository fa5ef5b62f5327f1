//! Replaces the saves of a value with one at its definition, where that runs less often.

use zsim_mir::{Block, Function, Inst, Reg};

use super::Facts;
use crate::allocate::near;

/// The place just before an instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point(Block, u32);

pub struct Saves {
    definitions: Vec<Option<(Point, u8)>>,
    saves: Vec<(Reg, Point)>,
}

impl Saves {
    pub fn new(values: usize) -> Saves {
        Saves { definitions: vec![None; values], saves: Vec::new() }
    }

    /// From just before instruction `index`, a near register holds the value.
    pub fn note_definition(&mut self, value: Reg, block: Block, index: usize, near: usize) {
        self.definitions[value.index()] = Some((Point(block, index as u32), near as u8));
    }

    pub fn note_save(&mut self, value: Reg, block: Block, index: usize) {
        self.saves.push((value, Point(block, index as u32)));
    }

    pub fn move_to_definitions(&mut self, facts: Facts, function: &mut Function) {
        // An edit adds a save, or with `None` drops the instruction at its point.
        let mut edits: Vec<(Point, Option<Inst>)> = Vec::new();
        self.saves.sort_unstable();
        for group in self.saves.chunk_by(|first, second| first.0 == second.0) {
            let value = group[0].0;
            let Some((point @ Point(block, index), near)) = self.definitions[value.index()] else { continue };
            let frequency: f32 = group.iter().map(|(_, Point(block, _))| function.blocks[*block].frequency).sum();
            let is_smaller = facts.context.prefers_size() && group.len() > 1;
            if is_smaller || frequency > function.blocks[block].frequency * 1.01 {
                let loc = function.blocks[block].insts[(index as usize).saturating_sub(1)].loc;
                edits.push((point, Some(Inst::copy(facts.chunks.leader(value), near::register(near.into()), loc))));
                edits.extend(group.iter().map(|&(_, point)| (point, None)));
            }
        }
        edits.sort_by_key(|(point, _)| *point);
        let mut edits = edits.into_iter().peekable();
        while let Some(&(Point(block, _), _)) = edits.peek() {
            let mut insts = Vec::new();
            for (inst, index) in std::mem::take(&mut function.blocks[block].insts).into_iter().zip(0..) {
                let mut inst = Some(inst);
                while let Some((_, edit)) = edits.next_if(|(point, _)| *point == Point(block, index)) {
                    match edit {
                        Some(save) => insts.push(save),
                        None => inst = None,
                    }
                }
                insts.extend(inst);
            }
            function.blocks[block].insts = insts;
        }
    }
}
