//! Replaces the spills of a value with one at its definition, where that runs less often.
//!
//! A value is spilled where it loses its register, which may be in a loop or on many paths. In SSA form it never
//! changes, so one spill straight after its definition does for them all.

use cranelift_entity::SecondaryMap;
use zsim_mir::{Block, Function, Inst, Reg};

use crate::allocate::Analyses;
use crate::allocate::near::Near;

/// How much more often the spills must run than the definition, so that rounding does not decide.
const MARGIN: f32 = 1.01;

/// An instruction of the rewritten code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct InstAt {
    block: Block,
    index: u32,
}

#[derive(Clone, Copy)]
struct Definition {
    near: Near,
    /// The first instruction before which the register holds the value.
    before: InstAt,
}

enum Edit {
    InsertBefore(Inst),
    Remove,
}

/// Where each value was defined, and where it was spilled.
pub struct SpillLog {
    definitions: SecondaryMap<Reg, Option<Definition>>,
    spills: Vec<(Reg, InstAt)>,
}

impl SpillLog {
    pub fn new(function: &Function) -> SpillLog {
        SpillLog { definitions: function.reg_table(None), spills: Vec::new() }
    }

    /// From just before instruction `index`, a near register holds the value.
    pub fn note_definition(&mut self, value: Reg, near: Near, block: Block, index: usize) {
        self.definitions[value] = Some(Definition { near, before: InstAt { block, index: index as u32 } });
    }

    pub fn note_spill(&mut self, value: Reg, block: Block, index: usize) {
        self.spills.push((value, InstAt { block, index: index as u32 }));
    }

    pub(super) fn hoist_to_definitions(&mut self, analyses: Analyses, function: &mut Function) {
        let mut edits = Vec::new();
        self.spills.sort_unstable();
        for spills in self.spills.chunk_by(|first, second| first.0 == second.0) {
            let value = spills[0].0;
            let Some(Definition { near, before }) = self.definitions[value] else { continue };
            let defining_block = &function.blocks[before.block];
            let frequency: f32 = spills.iter().map(|(_, at)| function.blocks[at.block].frequency).sum();
            let is_faster = frequency > defining_block.frequency * MARGIN;
            let is_smaller = analyses.context.prefers_size() && spills.len() > 1;
            if is_faster || is_smaller {
                let loc = defining_block.insts[(before.index as usize).saturating_sub(1)].loc;
                let spill = Inst::copy(analyses.webs.of(value).leader(), analyses.registers.register(near), loc);
                edits.push((before, Edit::InsertBefore(spill)));
                edits.extend(spills.iter().map(|&(_, at)| (at, Edit::Remove)));
            }
        }
        apply(function, edits);
    }
}

/// Makes all the edits to each block in one pass, so that their indices stay right.
fn apply(function: &mut Function, mut edits: Vec<(InstAt, Edit)>) {
    edits.sort_by_key(|&(at, _)| at);
    let mut edits = edits.into_iter().peekable();
    while let Some(&(InstAt { block, .. }, _)) = edits.peek() {
        let mut edited = Vec::new();
        for (inst, index) in std::mem::take(&mut function.blocks[block].insts).into_iter().zip(0..) {
            let mut is_removed = false;
            while let Some((_, edit)) = edits.next_if(|&(at, _)| at == InstAt { block, index }) {
                match edit {
                    Edit::InsertBefore(spill) => edited.push(spill),
                    Edit::Remove => is_removed = true,
                }
            }
            if !is_removed {
                edited.push(inst);
            }
        }
        function.blocks[block].insts = edited;
    }
}
