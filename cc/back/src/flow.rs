//! The shape of a function's control flow, and the edits to it that several passes share.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_ir::analysis::{Cfg, Dominators, Loop, Loops};
use zsim_ir::debug::Loc;
use zsim_mir::{Block, Function, Inst, Opcode};

/// The control-flow graph of a function, with its dominators and loops.
pub struct FlowAnalysis {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    /// Each block's index in `order`.
    ranks: SecondaryMap<Block, u32>,
}

impl FlowAnalysis {
    pub fn new(function: &Function) -> FlowAnalysis {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let mut ranks = SecondaryMap::with_capacity(function.blocks.len());
        loops.order().iter().zip(0..).for_each(|(&block, rank)| ranks[block] = rank);
        FlowAnalysis { cfg, dominators, loops, ranks }
    }

    /// The reachable blocks, each before its successors except around cycles, and each loop's together.
    pub fn order(&self) -> &[Block] {
        self.loops.order()
    }

    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.cfg.predecessors(block)
    }

    /// Whether a walk in `order` reaches `to` before it has left `from`.
    pub fn goes_back(&self, from: Block, to: Block) -> bool {
        self.ranks[from] >= self.ranks[to]
    }

    /// Whether a walk in `order` reaches a block before one of its predecessors.
    pub fn starts_cycle(&self, block: Block) -> bool {
        self.predecessors(block).iter().any(|&from| self.goes_back(from, block))
    }

    /// The predecessors that come before a block in `order`.
    pub fn forward_predecessors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        self.predecessors(block).iter().copied().filter(move |&from| !self.goes_back(from, block))
    }

    /// The edges into blocks that have several predecessors.
    pub fn joining_edges(&self) -> impl Iterator<Item = (Block, Block)> {
        let joins = self.order().iter().filter(|&&block| self.predecessors(block).len() > 1);
        joins.flat_map(|&to| self.predecessors(to).iter().map(move |&from| (from, to)))
    }

    /// How often a loop is entered from outside.
    pub fn entry_frequency(&self, function: &Function, id: Loop) -> f32 {
        let header = self.loops.header(id);
        self.forward_predecessors(header).map(|from| function.blocks[from].edge_frequency(header)).sum()
    }
}

/// A new block that only jumps on.
pub fn add_forwarder(function: &mut Function, to: Block, frequency: f32) -> Block {
    let block = function.add_block(frequency);
    function.blocks[block].insts.push(Inst::new(Opcode::Jump, [], Loc::UNKNOWN));
    function.blocks[block].successors.push(to);
    block
}

/// Sends a block's edges, and the table or labels behind them, to other blocks. Phis are the caller's care.
pub fn retarget(function: &mut Function, from: Block, mut target: impl FnMut(Block) -> Block) {
    let Function { blocks, tables, labels, .. } = function;
    let data = &mut blocks[from];
    data.successors.iter_mut().for_each(|to| *to = target(*to));
    match data.terminator().opcode {
        Opcode::IndirectJump { table } => {
            match table {
                Some(table) => tables[table as usize].iter_mut().for_each(|to| *to = target(*to)),
                None => labels.iter_mut().flatten().for_each(|to| *to = target(*to)),
            }
            data.successors.sort_unstable();
            data.successors.dedup();
        }
        _ if matches!(data.successors[..], [taken, other] if taken == other) => {
            data.successors.pop();
            data.terminator_mut().guard = None;
        }
        _ => {}
    }
}

/// Gives every edge into a join a block that ends in a plain jump, so that code can be put on any edge.
pub fn split_joining_edges(function: &mut Function) {
    let cfg = Cfg::new(&*function);
    let mut forwarders = FxHashMap::default();
    for &from in cfg.reverse_postorder() {
        if function.blocks[from].has_plain_jump() {
            continue;
        }
        for &to in cfg.successors(from).iter().filter(|&&to| cfg.predecessors(to).len() > 1) {
            let frequency = function.blocks[from].edge_frequency(to);
            forwarders.insert((from, to), add_forwarder(function, to, frequency));
        }
        retarget(function, from, |to| forwarders.get(&(from, to)).copied().unwrap_or(to));
    }
    for &to in cfg.reverse_postorder() {
        for (from, _) in function.blocks[to].phis.iter_mut().flat_map(|phi| &mut phi.args) {
            *from = forwarders.get(&(*from, to)).copied().unwrap_or(*from);
        }
    }
}

/// Empties the blocks that nothing reaches, so that a pass over all blocks sees only live code.
pub fn clear_unreachable(function: &mut Function, cfg: &Cfg) {
    for (block, data) in &mut function.blocks {
        if !cfg.is_reachable(block) {
            data.phis.clear();
            data.insts.clear();
            data.successors.clear();
        }
    }
}

pub fn all_insts(function: &Function) -> impl Iterator<Item = &Inst> {
    function.blocks.values().flat_map(|block| &block.insts)
}

pub fn all_insts_mut(function: &mut Function) -> impl Iterator<Item = &mut Inst> {
    function.blocks.values_mut().flat_map(|block| &mut block.insts)
}
