//! The blocks that may take a loop's place, before they are part of the function.

use smallvec::SmallVec;
use zsim_mir::{Block, BlockData, Function, Inst};

use super::spare::Loans;
use crate::regset::RegSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Successor {
    /// One of the replacement's own blocks, by its index.
    Own(usize),
    /// The block that followed the loop.
    Exit,
}

#[derive(Default)]
pub struct NewBlock {
    pub insts: Vec<Inst>,
    pub successors: SmallVec<[Successor; 2]>,
    /// As in `BlockData`.
    pub probability: f32,
    /// How often it runs each time that the loop is entered.
    pub runs: f32,
    /// Whether it is a kernel, whose order and bundles are final.
    pub is_kernel: bool,
}

pub struct Replacement {
    /// Control enters at the first.
    pub blocks: Vec<NewBlock>,
    pub loans: Loans,
    /// What it is expected to take each time that it is entered.
    pub cycles: f32,
}

impl NewBlock {
    /// A block with one way on, or with two of which the first is taken with some probability.
    pub fn new(insts: Vec<Inst>, successors: &[Successor], probability: f32, runs: f32) -> NewBlock {
        NewBlock { insts, successors: successors.into(), probability, runs, is_kernel: false }
    }
}

impl Replacement {
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    pub fn written(&self) -> RegSet {
        self.insts().flat_map(Inst::writes).map(|reg| reg.physical()).collect()
    }

    /// Adds the first block to what `entry` has left, and the rest to the function. Returns the kernels.
    pub fn install(self, function: &mut Function, entry: Block, exit: Block, entries: f32) -> Vec<Block> {
        let mut names = vec![entry];
        names.extend(self.blocks[1..].iter().map(|_| function.add_block(0.0)));
        let mut kernels = Vec::new();
        for (new, &name) in self.blocks.into_iter().zip(&names) {
            let resolve = |&successor: &Successor| match successor {
                Successor::Own(index) => names[index],
                Successor::Exit => exit,
            };
            let mut insts = std::mem::take(&mut function.blocks[name].insts);
            insts.extend(new.insts);
            function.blocks[name] = BlockData {
                phis: Vec::new(),
                insts,
                successors: new.successors.iter().map(resolve).collect(),
                probability: new.probability,
                frequency: new.runs * entries,
            };
            if new.is_kernel {
                kernels.push(name);
            }
        }
        kernels
    }
}
