//! Works out a loop's old index from the mode's register after the loop, so that the loop itself need not keep it.

use zsim_ir::{Block, Function, Op, Value};
use zsim_isa::mask;

use super::Stream;
use super::affine::{Affine, Variable};
use super::setup::{RingValues, Setup};
use crate::context::Context;
use crate::fold::Folder;
use crate::loops::forest::{Forest, LoopShape};

pub struct Recovery {
    shape: LoopShape,
    /// The instructions, which wait at the end of the latch until SSA form has been restored.
    code: Vec<Value>,
    /// The phi and its next value, each with what stands for it after the loop.
    replacements: [(Value, Value); 2],
}

impl Recovery {
    /// `cursor` is the mode's register as each iteration leaves it. `None` unless the latch is the only way out.
    pub fn new(
        function: &mut Function,
        context: &Context,
        forest: &Forest,
        shape: LoopShape,
        stream: &Stream,
        cursor: Value,
    ) -> Option<Recovery> {
        let recurrence =
            stream.recurrence.filter(|_| matches!(forest.exits(shape)[..], [(from, _)] if from == shape.latch))?;
        let mut folder = Folder::at_end_of(function, context, shape.latch);
        let mut setup = Setup::new(&mut folder);
        let (held, (ring, own)) = (stream.mode.operands[stream.mode.cursor], stream.own);
        let (word, origin) =
            (setup.word(cursor), setup.sum(held.replace(Variable::Position, Affine::ZERO), stream.values));
        let multiple = setup.folder.binary(Op::Sub, word, origin);
        // The register's arithmetic wraps at its own width.
        let multiple = setup.folder.immediate(Op::And, multiple, mask(setup.folder.width(cursor)));
        let position = setup.folder.immediate(Op::UDiv, multiple, held.coefficient(Variable::Position) as u128);

        let ahead = recurrence.lead + 1 - i32::from(stream.mode.steps_first);
        let replacements = [(recurrence.phi, -ahead), (recurrence.next, 1 - ahead)].map(|(old, steps)| {
            let position = setup.moved(&ring, RingValues { position, ..own }, steps);
            let ty = setup.folder.ty(old);
            if !ty.is_pointer() {
                return (old, setup.folder.resize(position, ty, Op::ZExt));
            }
            let address = Affine::of(Variable::Base) + Affine::of(Variable::Position) * ring.element;
            let (address, first) = (setup.sum(address, RingValues { position, ..own }), setup.word(recurrence.first));
            let distance = setup.folder.binary(Op::Sub, address, first);
            (old, setup.past(recurrence.first, distance))
        });
        let code = folder.emitted.clone();
        folder.append_to(shape.latch);
        Some(Recovery { shape, code, replacements })
    }

    pub fn apply(self, function: &mut Function, forest: &Forest) {
        let (blocks, latch) = (forest.blocks(self.shape), self.shape.latch);
        let is_outside = |block: &Block| !blocks.contains(block);
        let Some(after) = function.blocks[latch].terminator.successors().iter().copied().find(is_outside) else {
            return;
        };
        let replace = |value: &mut Value| {
            *value = self.replacements.iter().find(|(old, _)| old == value).map_or(*value, |&(_, new)| new);
        };
        for (_, data) in function.blocks.iter_mut().filter(|(block, _)| is_outside(block)) {
            data.body.iter().for_each(|&value| function.values[value].kind.for_each_mention_mut(replace));
            data.terminator.for_each_operand_mut(replace);
        }
        function.blocks[latch].body.retain(|value| !self.code.contains(value));
        let exit = function.split_edge(latch, after);
        function.blocks[exit].body = self.code;
    }
}
