//! Finds a function's hardware loops, and checks their rules.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::{Block, BlockData, Function, Opcode};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HardwareLoopId(u32);
entity_impl!(HardwareLoopId);

#[derive(Clone, Copy, Debug)]
pub struct HardwareLoop {
    /// The block with its `BeginLoop`.
    pub preheader: Block,
    /// The block at which each trip starts.
    pub header: Block,
    /// The block with its `EndLoop`, or the header if that ends in a `LoopHead`.
    pub latch: Block,
    pub exit: Block,
    pub parent: Option<HardwareLoopId>,
    /// 1 for a loop that is in no other.
    pub depth: u32,
}

/// The loops that the machine counts and repeats by itself. Each has one of two shapes.
///
/// - *Rotated*, as the selector writes it and as it is emitted. Its preheader ends in `BeginLoop` and a jump to the
///   header, or a `LoopHead` if the count may be 0. Its latch ends in `EndLoop`.
/// - *Tested at the top*, while registers and addresses are chosen. Its header holds the phis and a `LoopHead`, and
///   nothing else. So the code that an edge needs has a place in a block, and the machine need add none on the way back.
///
/// In either, control enters only from the preheader, and leaves only when the count runs out. A body has no call or
/// return.
#[derive(Default)]
pub struct HardwareLoops {
    /// Each comes before those inside it.
    pub loops: PrimaryMap<HardwareLoopId, HardwareLoop>,
    innermost: SecondaryMap<Block, Option<HardwareLoopId>>,
}

/// A block, and the rule that it breaks.
pub type BrokenLoopRule = (Block, &'static str);

impl HardwareLoops {
    /// Follows every edge from the entry, noting which loop is open on it.
    pub fn find(function: &Function) -> Result<HardwareLoops, BrokenLoopRule> {
        let mut found = HardwareLoops::default();
        let mut is_seen: SecondaryMap<Block, bool> = SecondaryMap::with_capacity(function.blocks.len());
        let mut pending = vec![(Function::ENTRY, None)];
        while let Some((block, open)) = pending.pop() {
            if std::mem::replace(&mut is_seen[block], true) {
                if found.innermost[block] != open {
                    return Err((block, "an edge to it enters or leaves a hardware loop"));
                }
                continue;
            }
            found.innermost[block] = open;
            let data = &function.blocks[block];
            check_instructions(data, open.is_some()).map_err(|rule| (block, rule))?;

            let open = if data.loop_beginning().is_some() { Some(found.open(block, data, open)) } else { open };
            if data.terminator().opcode.tests_loop_count() {
                let id = open.ok_or((block, "no hardware loop is open"))?;
                found.note_test(id, block, data).map_err(|rule| (block, rule))?;
                pending.extend([(data.successors[1], found.loops[id].parent), (data.successors[0], open)]);
            } else {
                pending.extend(data.successors.iter().map(|&next| (next, open)));
            }
        }
        match found.loops.values().find(|it| it.latch == it.preheader) {
            Some(endless) => Err((endless.preheader, "its hardware loop never ends")),
            None => Ok(found),
        }
    }

    /// The innermost loop whose body holds a block. A preheader is outside its own loop.
    pub fn innermost(&self, block: Block) -> Option<HardwareLoopId> {
        self.innermost[block]
    }

    pub fn contains(&self, id: HardwareLoopId, block: Block) -> bool {
        std::iter::successors(self.innermost(block), |&inner| self.loops[inner].parent).any(|around| around == id)
    }

    /// Until its latch and its exit are found, the preheader stands for both.
    fn open(&mut self, preheader: Block, data: &BlockData, parent: Option<HardwareLoopId>) -> HardwareLoopId {
        let depth = parent.map_or(0, |parent| self.loops[parent].depth) + 1;
        let header = data.successors[0];
        self.loops.push(HardwareLoop { preheader, header, latch: preheader, exit: preheader, parent, depth })
    }

    /// Takes in a block that ends in a `LoopHead` or an `EndLoop`.
    fn note_test(&mut self, id: HardwareLoopId, block: Block, data: &BlockData) -> Result<(), &'static str> {
        let own = &mut self.loops[id];
        if block == own.preheader {
            own.exit = data.successors[1];
            return Ok(());
        }
        if own.latch != own.preheader {
            return Err("its hardware loop has two ends");
        }
        if own.exit != own.preheader && own.exit != data.successors[1] {
            return Err("its hardware loop goes elsewhere when it is skipped");
        }
        match data.terminator().opcode {
            Opcode::EndLoop if data.successors[0] != own.header => return Err("it does not go back to the header"),
            Opcode::LoopHead { .. } if block != own.header || data.insts.len() > 1 => {
                return Err("`loophead` must follow `beginloop`, or stand alone in a header");
            }
            _ => {}
        }
        (own.latch, own.exit) = (block, data.successors[1]);
        Ok(())
    }
}

fn check_instructions(data: &BlockData, is_in_loop: bool) -> Result<(), &'static str> {
    let goes_to_header = data.has_plain_jump() || matches!(data.terminator().opcode, Opcode::LoopHead { .. });
    for (index, inst) in data.insts.iter().enumerate() {
        match inst.opcode {
            Opcode::BeginLoop if index + 2 != data.insts.len() || !goes_to_header => {
                return Err("`beginloop` must come just before the jump to the header");
            }
            Opcode::Call | Opcode::TailCall | Opcode::Return if is_in_loop => {
                return Err("a hardware loop has a call or a return");
            }
            _ => {}
        }
    }
    Ok(())
}
