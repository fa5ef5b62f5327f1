//! A function of machine instructions.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;
use zsim_ir::analysis::Graph;
use zsim_ir::debug::Variable;
use zsim_ir::{Block, Slot, Symbol};
use zsim_isa::File;

use crate::{Inst, Opcode, Reg};

#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: Symbol,
    /// Block 0 is the entry.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The file of each virtual register.
    pub files: Vec<File>,
    pub slots: PrimaryMap<Slot, SlotData>,
    /// As the IR's labels. `None` if nothing can jump there.
    pub labels: Vec<Option<Block>>,
    /// Jump tables: read-only arrays of code pointers, each used by one `IndirectJump`.
    pub tables: Vec<Vec<Block>>,
    /// Read-only bytes, aligned for any access.
    pub pool: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub phis: Vec<Phi>,
    /// The last is the terminator.
    pub insts: Vec<Inst>,
    /// Distinct blocks.
    pub successors: SmallVec<[Block; 2]>,
    /// The chance that a conditional terminator goes to `successors[0]`.
    pub probability: f32,
    /// How often it runs for each call. The selector estimates it from the IR.
    pub frequency: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Phi {
    pub result: Reg,
    /// One for each predecessor.
    pub args: Vec<(Block, Reg)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlotData {
    pub size: u32,
    pub align: u32,
    pub role: SlotRole,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SlotRole {
    /// One of the IR's slots. Its address may be anywhere.
    Local(Option<Variable>),
    /// Only the allocator's own loads and stores reach it.
    Spill,
    /// The arguments that the caller left on the stack.
    Incoming,
    /// The arguments that this function leaves on the stack.
    Outgoing,
}

impl Function {
    pub const ENTRY: Block = zsim_ir::Function::ENTRY;

    pub fn new(symbol: Symbol) -> Function {
        Function {
            symbol,
            blocks: PrimaryMap::new(),
            files: Vec::new(),
            slots: PrimaryMap::new(),
            labels: Vec::new(),
            tables: Vec::new(),
            pool: Vec::new(),
        }
    }

    pub fn add_block(&mut self, frequency: f32) -> Block {
        let successors = SmallVec::new();
        self.blocks.push(BlockData { phis: Vec::new(), insts: Vec::new(), successors, probability: 0.5, frequency })
    }

    pub fn add_reg(&mut self, file: File) -> Reg {
        self.files.push(file);
        Reg::from_index(self.files.len() - 1)
    }

    pub fn virtual_regs(&self) -> impl Iterator<Item = Reg> + use<> {
        (0..self.files.len()).map(Reg::from_index)
    }

    /// A table with the same entry for every virtual register, and for any that is added later.
    pub fn reg_table<T: Clone>(&self, entry: T) -> SecondaryMap<Reg, T> {
        let mut table = SecondaryMap::with_default(entry);
        table.resize(self.files.len());
        table
    }

    pub fn file(&self, reg: Reg) -> File {
        if reg.is_virtual() { self.files[reg.index()] } else { reg.physical().file }
    }
}

impl Graph for Function {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.blocks[block].successors.iter().copied()
    }
}

impl BlockData {
    /// How often control goes on to one of its successors.
    pub fn edge_frequency(&self, to: Block) -> f32 {
        self.frequency
            * match self.successors[..] {
                [taken, _] if taken == to => self.probability,
                [_, _] => 1.0 - self.probability,
                _ => 1.0 / self.successors.len() as f32,
            }
    }

    /// Whether it ends in a jump without a guard.
    pub fn has_plain_jump(&self) -> bool {
        self.insts.last().is_some_and(|last| last.opcode == Opcode::Jump && last.guard.is_none())
    }

    /// Whether it ends in a choice between two successors.
    pub fn is_conditional(&self) -> bool {
        self.successors.len() == 2 && !matches!(self.terminator().opcode, Opcode::IndirectJump { .. })
    }

    /// Its `BeginLoop`, if it is the preheader of a hardware loop.
    pub fn loop_beginning(&self) -> Option<&Inst> {
        self.insts.iter().nth_back(1).filter(|inst| inst.opcode == Opcode::BeginLoop)
    }

    /// Its instructions, in the groups that issue together.
    pub fn bundles(&self) -> impl Iterator<Item = &[Inst]> {
        self.insts.chunk_by(|_, next| next.joins_bundle)
    }

    pub fn terminator(&self) -> &Inst {
        self.insts.last().expect("a block ends in a terminator")
    }

    pub fn terminator_mut(&mut self) -> &mut Inst {
        self.insts.last_mut().expect("a block ends in a terminator")
    }

    /// Adds instructions just before the terminator, or before a `BeginLoop`, whose count they must then leave alone.
    pub fn append(&mut self, insts: impl IntoIterator<Item = Inst>) {
        let end = self.insts.len() - 1 - usize::from(self.loop_beginning().is_some());
        self.insts.splice(end..end, insts);
    }
}

impl Phi {
    pub fn arg(&self, from: Block) -> Reg {
        self.args.iter().find(|(block, _)| *block == from).expect("a phi covers each predecessor").1
    }
}
