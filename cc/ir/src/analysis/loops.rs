//! Natural loops: cycles that are entered through one header. Cycles with several entries are not loops.

use cranelift_entity::PrimaryMap;

use super::cfg::{NONE, index};
use super::{Cfg, Dominators};
use crate::{Block, Function, entities};

entities! {
    Loop "loop",
}

#[derive(Clone, Debug)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<Option<Loop>>,
    order: Vec<Block>,
    positions: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    has_children: bool,
    depth: u32,
    /// Its blocks are `order[start..start + size]`.
    start: u32,
    size: u32,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let count = cfg.block_count();
        let mut found = Loops {
            loops: PrimaryMap::new(),
            innermost: vec![None; count],
            order: vec![Function::ENTRY; cfg.reverse_postorder().len()],
            positions: vec![NONE; count],
        };
        found.discover(cfg, dominators);
        found.arrange(cfg);
        found
    }

    /// Walks back from the latches of each header, inner headers first, stepping over loops already found.
    fn discover(&mut self, cfg: &Cfg, dominators: &Dominators) {
        let mut outermost: PrimaryMap<Loop, Loop> = PrimaryMap::new();
        let mut pending = Vec::new();
        for &header in cfg.reverse_postorder().iter().rev() {
            pending.extend(cfg.predecessors(header).iter().filter(|&&from| dominators.dominates(header, from)));
            if pending.is_empty() {
                continue;
            }
            let id =
                self.loops.push(LoopData { header, parent: None, has_children: false, depth: 0, start: 0, size: 1 });
            outermost.push(id);
            self.innermost[index(header)] = Some(id);
            while let Some(block) = pending.pop() {
                let Some(mut inner) = self.innermost[index(block)] else {
                    self.innermost[index(block)] = Some(id);
                    self.loops[id].size += 1;
                    pending.extend(cfg.predecessors(block));
                    continue;
                };
                while outermost[inner] != inner {
                    outermost[inner] = outermost[outermost[inner]];
                    inner = outermost[inner];
                }
                if inner != id {
                    outermost[inner] = id;
                    self.loops[inner].parent = Some(id);
                    self.loops[id].size += self.loops[inner].size;
                    self.loops[id].has_children = true;
                    pending.extend(cfg.predecessors(self.loops[inner].header));
                }
            }
        }
    }

    fn arrange(&mut self, cfg: &Cfg) {
        // The next free position in each loop, after that of the function's top level.
        let mut cursors = vec![0u32; self.loops.len() + 1];
        let level = |id: Option<Loop>| id.map_or(0, |id| id.as_u32() as usize + 1);
        for &block in cfg.reverse_postorder() {
            if let Some(id) = self.headed_by(block) {
                let LoopData { parent, size, .. } = self.loops[id];
                let start = cursors[level(parent)];
                cursors[level(parent)] += size;
                cursors[level(Some(id))] = start;
                self.loops[id].start = start;
                self.loops[id].depth = parent.map_or(0, |parent| self.loops[parent].depth) + 1;
            }
            let cursor = &mut cursors[level(self.innermost(block))];
            self.order[*cursor as usize] = block;
            self.positions[index(block)] = *cursor;
            *cursor += 1;
        }
    }

    /// Every loop, each before the loop that holds it.
    pub fn inner_first(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost.get(index(block)).copied().flatten()
    }

    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self.header(id) == block)
    }

    /// How many loops hold a block.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.loops[id].depth)
    }

    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    pub fn has_children(&self, id: Loop) -> bool {
        self.loops[id].has_children
    }

    /// The reachable blocks, in a reverse postorder that keeps each loop's blocks together.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A loop's part of `order`: the header first, and inner loops included.
    pub fn blocks(&self, id: Loop) -> &[Block] {
        let LoopData { start, size, .. } = self.loops[id];
        &self.order[start as usize..][..size as usize]
    }

    pub fn contains(&self, id: Loop, block: Block) -> bool {
        let position = self.positions.get(index(block)).copied().unwrap_or(NONE);
        position.wrapping_sub(self.loops[id].start) < self.loops[id].size
    }

    /// The blocks that jump back to the header.
    pub fn latches(&self, id: Loop, cfg: &Cfg) -> impl Iterator<Item = Block> {
        cfg.predecessors(self.header(id)).iter().copied().filter(move |&from| self.contains(id, from))
    }

    /// The edges that leave a loop.
    pub fn exits(&self, id: Loop, cfg: &Cfg) -> impl Iterator<Item = (Block, Block)> {
        let edges = self.blocks(id).iter().flat_map(|&from| cfg.successors(from).iter().map(move |&to| (from, to)));
        edges.filter(move |&(_, to)| !self.contains(id, to))
    }
}
