//! Folds each instruction by the rules in `fold`, and merges those that compute the same thing.

use rustc_hash::FxHashMap;
use zsim_ir::analysis::{Cfg, Dominators};
use zsim_ir::{Block, Function, Kind, Leaf, Op, Replacements, Terminator, Value};

use crate::context::Context;
use crate::fold::{Folder, Numbering};
use crate::support::blocks::tidy_cfg;
use crate::support::salvage;
use crate::support::values::{Places, is_undefined, places, use_counts};

pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = tidy_cfg(function);
    let dominators = Dominators::new(&cfg);
    let (uses, places) = (use_counts(function), places(function));
    let mut folder = Folder::new(function, context, zsim_ir::debug::Loc::UNKNOWN);
    folder.numbering = Numbering::with_capacity(folder.function.values.len() / 4);
    folder.uses = Some(uses);
    let mut pass = Simplifier {
        folder,
        cfg: &cfg,
        dominators: &dominators,
        places,
        replacements: Replacements::default(),
        phis: FxHashMap::default(),
        changed: false,
    };
    for &block in dominators.preorder() {
        pass.visit(block);
    }
    pass.remove_phi_cycles();
    let Simplifier { replacements, changed, .. } = pass;
    replacements.apply(function);
    remove_dead_code(function, context);
    changed
}

/// Also removes the calls that do nothing but give a result that nobody uses.
pub fn remove_dead_code(function: &mut Function, context: &Context) {
    let has_effect = |function: &Function, value: Value| match function.kind(value) {
        Kind::Call(call) => !context.summary(function, call).is_removable(),
        kind => kind.has_effect(),
    };
    salvage::after_removal(function, context.model, |function| function.remove_dead_code_with(has_effect));
}

struct Simplifier<'a> {
    folder: Folder<'a>,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    places: Places,
    replacements: Replacements,
    /// The phis of the current block, by their entries.
    phis: FxHashMap<Vec<(Block, Value)>, Value>,
    changed: bool,
}

impl Simplifier<'_> {
    fn visit(&mut self, block: Block) {
        self.folder.numbering.enter(self.dominators, block);
        let has_several_phis = self.folder.function.phis(block).len() > 1;
        let mut body = std::mem::take(&mut self.folder.function.blocks[block].body);
        for value in body.drain(..) {
            self.replacements.rewrite(&mut self.folder.function.values[value].kind);
            self.folder.loc = self.folder.function.values[value].loc;
            let replacement = match self.folder.function.kind(value) {
                Kind::Phi(_) => self.trivial_phi(value, block).or_else(|| self.equal_phi(value, has_several_phis)),
                Kind::Op(..) | Kind::PtrAdd(..) | Kind::Freeze(_) => self.fold(value),
                &Kind::Load { address, access } if !access.volatile => {
                    let ty = self.folder.ty(value);
                    crate::memory::constants::load(&mut self.folder, address, ty)
                }
                &Kind::Store { value, access, .. } if !access.volatile && is_undefined(self.folder.function, value) => {
                    continue;
                }
                _ => None,
            };
            match replacement {
                Some(new) if new != value => self.replace(value, new),
                _ => self.folder.emitted.push(value),
            }
        }
        self.phis.clear();
        self.folder.function.blocks[block].body = std::mem::replace(&mut self.folder.emitted, body);
        self.visit_terminator(block);
    }

    fn fold(&mut self, value: Value) -> Option<Value> {
        let folder = &mut self.folder;
        let (kind, ty) = (folder.function.kind(value).clone(), folder.ty(value));
        let found = folder.fold(&kind, ty).or_else(|| folder.numbering.find(folder.function, &kind, ty));
        if found.is_none() {
            folder.numbering.record(folder.function, value);
        }
        found
    }

    fn replace(&mut self, old: Value, new: Value) {
        if let Some(uses) = &mut self.folder.uses {
            uses[new] += uses[old];
            self.folder.function.kind(old).for_each_operand(|&operand| uses[operand] = uses[operand].saturating_sub(1));
        }
        self.replacements.insert(old, new);
        self.changed = true;
    }

    /// The one value that a phi can take, besides itself and undefined ones.
    fn trivial_phi(&mut self, phi: Value, block: Block) -> Option<Value> {
        let function = &mut *self.folder.function;
        let Kind::Phi(entries) = function.kind(phi) else { return None };
        let (mut only, mut has_undefined) = (None, false);
        for value in entries.iter().map(|entry| self.replacements.resolve(entry.1)).filter(|&value| value != phi) {
            if is_undefined(function, value) {
                has_undefined = true;
            } else if *only.get_or_insert(value) != value {
                return None;
            }
        }
        let Some(only) = only else { return Some(function.leaf(Leaf::Undefined, function.ty(phi))) };
        let is_above = self.places[only].is_some_and(|home| home != block && self.dominators.dominates(home, block));
        (!has_undefined || is_above || function.as_leaf(only).is_some()).then_some(only)
    }

    fn equal_phi(&mut self, phi: Value, has_rivals: bool) -> Option<Value> {
        let Kind::Phi(entries) = &mut self.folder.function.values[phi].kind else { return None };
        has_rivals.then(|| {
            entries.sort_unstable_by_key(|entry| entry.0);
            *self.phis.entry(entries.clone()).or_insert(phi)
        })
    }

    /// A second look at the phis, now that the entries of back edges are known.
    fn remove_phi_cycles(&mut self) {
        for &block in self.cfg.reverse_postorder() {
            for position in 0..self.folder.function.phis(block).len() {
                let phi = self.folder.function.blocks[block].body[position];
                if let Some(only) = self.trivial_phi(phi, block) {
                    self.replace(phi, only);
                }
            }
        }
    }

    fn visit_terminator(&mut self, block: Block) {
        let Function { blocks, values, .. } = &mut *self.folder.function;
        let terminator = &mut blocks[block].terminator;
        terminator.for_each_operand_mut(|operand| *operand = self.replacements.resolve(*operand));
        if let Terminator::Branch { condition, targets, hint } = terminator
            && let Kind::Op(Op::Not, [inverse, ..], _) = values[*condition].kind
        {
            *condition = inverse;
            targets.swap(0, 1);
            *hint = hint.inverted();
            self.changed = true;
        }
    }
}
