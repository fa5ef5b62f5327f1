//! A function: tables of values, blocks and stack slots.
//!
//! There are no use lists. A pass collects its replacements and applies them in one sweep. Entries that
//! no reachable block mentions are garbage, and may stay in the tables.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_isa::Type;

use crate::debug::{Loc, Scope, Variable};
use crate::marks::Marks;
use crate::{Bits, Inst, Kind, Leaf, Restrictions, Symbol, Terminator, entities};

entities! {
    Value "v",
    Block "b",
    Slot "slot",
}

#[derive(Clone, Debug)]
pub struct Function {
    /// Integers narrower than a word arrive with unspecified upper bits.
    pub params: Vec<Param>,
    pub results: SmallVec<[Type; 2]>,
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The blocks whose addresses are taken. They have no phis.
    pub labels: Vec<Block>,
    pub inlining: Inlining,
    pub restrictions: Restrictions,
    /// Where it is defined.
    pub loc: Loc,
    pub scope: Option<Scope>,
    /// Only in IR that is made for the interpreter.
    pub marks: Option<Box<Marks>>,
    leaves: FxHashMap<(Leaf, Type), Value>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Param {
    pub ty: Type,
    /// C's `restrict`: during the call, what is written through it is reached through nothing else.
    pub unaliased: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Auto,
    Hinted,
    Always,
    Never,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BlockData {
    /// Phis come first.
    pub body: Vec<Value>,
    pub terminator: Terminator,
    /// The terminator's place in the source.
    pub loc: Loc,
    /// How often it ran in a measured run. A copy of a block keeps the original's count.
    pub runs: Option<u64>,
}

impl BlockData {
    /// An empty block that ends in `Unreachable`.
    pub const EMPTY: BlockData =
        BlockData { body: Vec::new(), terminator: Terminator::Unreachable, loc: Loc::UNKNOWN, runs: None };
}

/// Stack memory that lasts for the whole call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlotData {
    pub size: u32,
    pub align: u32,
    /// The source variable that lives here.
    pub variable: Option<Variable>,
    /// When it is in use, if that is known to be for only a part of the call.
    pub lifetime: Option<SlotLifetime>,
}

impl SlotData {
    pub const fn new(size: u32, align: u32) -> SlotData {
        SlotData { size, align, variable: None, lifetime: None }
    }
}

/// A range of the blocks or calls of one function. Two slots are never in use at once if their ranges are in the same
/// series and do not overlap. That holds only until accesses are moved, so the optimiser uses it early and forgets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotLifetime {
    pub series: Series,
    pub first: u32,
    pub last: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Series {
    /// The blocks of the source, numbered as they open. A block's range takes in those within it.
    Blocks,
    /// The calls that were inlined in one step.
    InlinedCalls,
    /// The calls that pass variable arguments.
    VariadicCalls,
}

impl Function {
    /// It has no predecessors.
    pub const ENTRY: Block = Block(0);

    /// A function with an empty entry block.
    pub fn new(params: &[Type], results: &[Type]) -> Function {
        let mut function = Function {
            params: params.iter().map(|&ty| Param { ty, unaliased: false }).collect(),
            results: results.into(),
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            labels: Vec::new(),
            inlining: Inlining::Auto,
            restrictions: Restrictions::default(),
            loc: Loc::UNKNOWN,
            scope: None,
            marks: None,
            leaves: FxHashMap::default(),
        };
        function.add_block();
        function
    }

    /// An empty block that ends in `Unreachable`.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::EMPTY)
    }

    /// A new instruction, which the caller places in a block.
    pub fn add_inst(&mut self, kind: Kind, ty: Type, loc: Loc) -> Value {
        self.values.push(Inst { kind, ty, loc })
    }

    /// Equal leaves are one value.
    pub fn leaf(&mut self, leaf: Leaf, ty: Type) -> Value {
        let values = &mut self.values;
        *self
            .leaves
            .entry((leaf, ty))
            .or_insert_with(|| values.push(Inst { kind: Kind::Leaf(leaf), ty, loc: Loc::UNKNOWN }))
    }

    /// Moves the function to another symbol table. Distinct symbols must stay distinct.
    pub fn renumber_symbols(&mut self, renumber: impl Fn(Symbol) -> Symbol) {
        let renumbered = |leaf| match leaf {
            Leaf::Symbol(symbol, offset) => Leaf::Symbol(renumber(symbol), offset),
            _ => leaf,
        };
        self.leaves = self.leaves.drain().map(|((leaf, ty), value)| ((renumbered(leaf), ty), value)).collect();
        for inst in self.values.values_mut() {
            if let Kind::Leaf(leaf) = &mut inst.kind {
                *leaf = renumbered(*leaf);
            }
        }
    }

    pub fn param(&mut self, index: usize) -> Value {
        self.leaf(Leaf::Param(index as u32), self.params[index].ty)
    }

    /// `bits` is cut to the type's width, except that a pointer's must fit already.
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let bits =
            if matches!(ty.lane, zsim_isa::Scalar::Ptr(_)) { bits } else { bits & zsim_isa::mask(ty.lane_bits()) };
        self.leaf(Leaf::Constant(Bits::new(bits)), ty)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn kind(&self, value: Value) -> &Kind {
        &self.values[value].kind
    }

    pub fn as_leaf(&self, value: Value) -> Option<Leaf> {
        match *self.kind(value) {
            Kind::Leaf(leaf) => Some(leaf),
            _ => None,
        }
    }

    pub fn as_constant(&self, value: Value) -> Option<u128> {
        match self.as_leaf(value)? {
            Leaf::Constant(bits) => Some(bits.get()),
            _ => None,
        }
    }

    pub fn is_bind(&self, value: Value) -> bool {
        matches!(self.kind(value), Kind::Bind { .. })
    }

    /// Whether a correct program never enters a block.
    pub fn is_impossible(&self, block: Block) -> bool {
        let data = &self.blocks[block];
        data.terminator == Terminator::Unreachable && data.body.iter().all(|&value| self.is_bind(value))
    }

    /// Visits each operand of every instruction and terminator.
    pub fn for_each_use(&self, mut visit: impl FnMut(Value)) {
        for data in self.blocks.values() {
            for &value in &data.body {
                self.kind(value).for_each_operand(|&operand| visit(operand));
            }
            data.terminator.for_each_operand(|&operand| visit(operand));
        }
    }

    /// Visits each use of a symbol.
    pub fn for_each_reference(&self, mut visit: impl FnMut(Symbol)) {
        self.for_each_use(|operand| {
            if let Some(Leaf::Symbol(symbol, _)) = self.as_leaf(operand) {
                visit(symbol);
            }
        });
    }
}
