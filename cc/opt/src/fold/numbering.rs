//! Value numbering: finds an earlier instruction that computes the same thing.

use rustc_hash::FxHashMap;
use zsim_ir::analysis::Dominators;
use zsim_ir::{Block, Function, Kind, Op, Type, Value, Wrap};

/// By default it serves one straight run of code.
#[derive(Default)]
pub struct Numbering<'a> {
    table: FxHashMap<Key, (Value, Option<Block>)>,
    /// Blocks are visited in the tree's preorder, so an entry that does not dominate is never needed again.
    position: Option<(&'a Dominators, Block)>,
}

/// `None` stands for `PtrAdd`.
type Key = (Option<Op>, Type, [Value; 3]);

impl<'a> Numbering<'a> {
    pub fn with_capacity(capacity: usize) -> Numbering<'a> {
        Numbering { table: FxHashMap::with_capacity_and_hasher(capacity, Default::default()), position: None }
    }

    pub fn enter(&mut self, dominators: &'a Dominators, block: Block) {
        self.position = Some((dominators, block));
    }

    /// The instruction that is found loses its promise not to wrap, unless `kind` makes it too.
    pub fn find(&self, function: &mut Function, kind: &Kind, ty: Type) -> Option<Value> {
        let &(earlier, home) = self.table.get(&key(kind, ty)?)?;
        if let (Some((dominators, block)), Some(home)) = (self.position, home)
            && !dominators.dominates(home, block)
        {
            return None;
        }
        if let (Kind::Op(_, _, Wrap::Wraps), Kind::Op(_, _, wrap)) = (kind, &mut function.values[earlier].kind) {
            *wrap = Wrap::Wraps;
        }
        Some(earlier)
    }

    pub fn record(&mut self, function: &Function, value: Value) {
        if let Some(key) = key(function.kind(value), function.ty(value)) {
            self.table.insert(key, (value, self.position.map(|position| position.1)));
        }
    }
}

fn key(kind: &Kind, ty: Type) -> Option<Key> {
    match *kind {
        Kind::PtrAdd(pointer, offset) => Some((None, ty, [pointer, offset, offset])),
        Kind::Op(op, [left, ..], _) if op.arity() == 1 => Some((Some(op), ty, [left; 3])),
        Kind::Op(op, [left, right, _], _) if op.arity() == 2 => Some(match op.swapped() {
            Some(swapped) if right < left => (Some(swapped), ty, [right, left, left]),
            _ => (Some(op), ty, [left, right, right]),
        }),
        Kind::Op(op, args, _) => Some((Some(op), ty, args)),
        _ => None,
    }
}
