//! Statements. A label gets a block only when something jumps to it.

use zsim_diag::Span;
use zsim_ir::debug::Storage;
use zsim_ir::{Block, Kind, Leaf, Op, Series, SlotLifetime, Terminator, Type};

use super::function::Emitter;
use super::place::{Operand, Place};
use crate::tree::{CleanupAction, CleanupId, ExprId, Initializer, LabelId, Loop, ObjectId, Stmt, Switch};
use crate::types::Ty;

/// A longer case range is tested by itself, and not spelled out for the switch.
const LONGEST_LISTED_RANGE: u128 = 128;

impl Emitter<'_, '_> {
    pub fn statement(&mut self, statement: &Stmt) {
        let mark = self.temporaries.mark();
        self.lower_statement(statement);
        // Only a statement expression's value outlives its statement.
        if !matches!(statement, Stmt::Yield(_) | Stmt::Block(..)) {
            self.temporaries.release(mark);
        }
    }

    /// A statement that a selection or a loop controls.
    fn substatement(&mut self, statement: &Stmt) {
        self.within_implicit_block(|this| this.statement(statement));
    }

    fn lower_statement(&mut self, statement: &Stmt) {
        match *statement {
            Stmt::Empty | Stmt::Fallthrough => {}
            Stmt::Expression(expr) => {
                self.mark_statement(self.unit.exprs[expr].span);
                self.locate(self.unit.exprs[expr].span);
                self.effect(expr);
            }
            Stmt::Yield(expr) => {
                let value = self.evaluate(expr);
                self.yielded = self.detached(value);
            }
            Stmt::Block(ref statements, end) => self.within_lifetime(|this| this.block(statements, end)),
            Stmt::Sequence(ref statements) => statements.iter().for_each(|statement| self.statement(statement)),
            Stmt::Declare(id, ref initializer) => self.declare(id, initializer.as_ref()),
            Stmt::Allocate(id, size) => {
                self.mark_statement(self.unit.objects[id].span);
                let (size, align) = (self.scalar(size), self.lowering.alignment(&self.unit.objects[id]));
                let (array, holder) = (self.build.push(Kind::Alloca { size, align }, Type::PTR), self.variable(id));
                self.store(Place::at(holder, Ty::VOID_POINTER, self.types), Operand::Scalar(array));
                self.allocated = Some(size);
            }
            Stmt::StartCleanup(id) => self.start_cleanup(id),
            Stmt::If(ref arms, ref otherwise) => {
                self.within_implicit_block(|this| this.if_chain(arms, otherwise.as_deref()))
            }
            Stmt::Loop(ref repeated) => self.within_implicit_block(|this| this.repeat(repeated)),
            Stmt::Switch(ref switch) => self.within_implicit_block(|this| this.switch(switch)),
            Stmt::Label(label) => {
                if self.unit.labels[label].is_used {
                    self.label_block(label);
                }
                self.place_label(label);
            }
            Stmt::Goto(label, span) => {
                self.mark_statement(span);
                self.locate(span);
                self.run_cleanups(self.unit.labels[label].cleanup, true);
                if self.build.block != self.dead {
                    let target = self.label_block(label);
                    self.end_block(Terminator::Jump(target));
                }
            }
            Stmt::ComputedGoto(address) => {
                self.mark_statement(self.unit.exprs[address].span);
                let (address, (block, target)) = (self.scalar(address), self.dispatch());
                self.store(target, Operand::Scalar(address));
                self.end_block(Terminator::Jump(block));
            }
            Stmt::Return(value, span) => {
                self.mark_statement(span);
                self.locate(span);
                self.return_from(value, span);
            }
            Stmt::Assembly(ref assembly) => {
                self.mark_statement(assembly.span);
                self.assembly(assembly);
            }
        }
    }

    fn block(&mut self, statements: &[Stmt], end: Span) {
        let (cleanup, scope) = (self.cleanup, self.build.loc.scope);
        if self.lowering.options.debug && statements.iter().any(|statement| matches!(statement, Stmt::Declare(..))) {
            self.build.loc.scope = self.lowering.describe_block(scope);
        }
        let outer_slots = std::mem::take(&mut self.declared_slots);
        self.blocks_opened += 1;
        let first = self.blocks_opened;

        statements.iter().for_each(|statement| self.statement(statement));
        if self.cleanup != cleanup {
            self.locate(end);
            self.run_cleanups(cleanup, true);
        }

        let lifetime = SlotLifetime { series: Series::Blocks, first, last: self.blocks_opened };
        for slot in std::mem::replace(&mut self.declared_slots, outer_slots) {
            self.build.function.slots[slot].lifetime = Some(lifetime);
        }
        (self.cleanup, self.build.loc.scope) = (cleanup, scope);
    }

    fn declare(&mut self, id: ObjectId, initializer: Option<&Initializer>) {
        let object = &self.unit.objects[id];
        if !object.is_automatic() {
            if object.mentions > 0 {
                let symbol = self.lowering.symbol(id);
                self.lowering.require(symbol);
                self.lowering.describe_variable(id, self.build.loc.scope, Storage::Static(symbol));
            }
            return;
        }
        self.describe(id, Storage::Local);
        self.mark_object(id, initializer.is_some());
        let address = self.variable(id);
        if let Some(Leaf::Slot(slot)) = self.build.function.as_leaf(address)
            && !self.types.is_variable_length(object.ty)
        {
            self.declared_slots.push(slot);
        }
        let Some(initializer) = initializer else {
            let ty = self.types.value_type(object.ty);
            if let Some(watch) = self.watch.as_mut().filter(|_| ty.lanes == 1 && !object.ty.is_volatile()) {
                watch.note_variable(address, id);
            }
            return;
        };
        self.mark_statement(object.span);
        self.locate(object.span);
        let place = self.object_place(id);
        match self.allocated.filter(|_| self.types.is_variable_length(object.ty)) {
            Some(size) => self.clear(place, size),
            None => self.initialize(place, initializer, true),
        }
    }

    fn start_cleanup(&mut self, id: CleanupId) {
        self.cleanup = Some(id);
        if let CleanupAction::RestoreStack = self.unit.cleanups[id].action {
            self.locate(self.unit.cleanups[id].span);
            let (saved, pointer) = (self.temporary(Ty::VOID_POINTER), self.build.push(Kind::StackSave, Type::PTR));
            self.store(saved, Operand::Scalar(pointer));
            self.saved_stacks.insert(id, saved);
        }
    }

    /// Runs the cleanups whose scopes are left on the way to code within `target`.
    pub fn run_cleanups(&mut self, mut target: Option<CleanupId>, frees_stack: bool) {
        let (mut current, cleanups) = (self.cleanup, &self.unit.cleanups);
        while let Some(id) = current.filter(|_| current != target) {
            if let Some(inner) = target.filter(|_| target > current) {
                target = cleanups[inner].parent;
                continue;
            }
            match cleanups[id].action {
                CleanupAction::Call(call) => self.effect(call),
                CleanupAction::RestoreStack if frees_stack => {
                    let pointer = self.load(self.saved_stacks[&id]);
                    self.build.push(Kind::StackRestore(pointer), Type::VOID);
                }
                _ => {}
            }
            current = cleanups[id].parent;
        }
    }

    fn label_block(&mut self, label: LabelId) -> Block {
        *self.labels.entry(label).or_insert_with(|| self.build.function.add_block())
    }

    fn fall_into(&mut self, block: Block) {
        self.build.jump(block);
        self.build.block = block;
    }

    fn place_label(&mut self, label: LabelId) {
        if let Some(&block) = self.labels.get(&label) {
            self.fall_into(block);
            self.mark_arrival();
        }
    }

    fn if_chain(&mut self, arms: &[(ExprId, Stmt)], otherwise: Option<&Stmt>) {
        let mut join = None;
        for (index, &(truth, ref body)) in arms.iter().enumerate() {
            self.mark_statement(self.unit.exprs[truth].span);
            // A body that is never chosen is still lowered, since a label may lead into it.
            let next = match self.unit.constant(truth) {
                Some(0) => std::mem::replace(&mut self.build.block, self.dead),
                Some(_) => self.dead,
                None => {
                    let then = self.build.function.add_block();
                    let is_last = index + 1 == arms.len() && otherwise.is_none();
                    let next = if is_last {
                        *join.get_or_insert_with(|| self.build.function.add_block())
                    } else {
                        self.build.function.add_block()
                    };
                    self.branch(truth, then, next);
                    self.build.block = then;
                    next
                }
            };
            self.substatement(body);
            if self.build.block != self.dead {
                let join = *join.get_or_insert_with(|| self.build.function.add_block());
                self.build.jump(join);
            }
            self.build.block = next;
        }
        if let Some(otherwise) = otherwise {
            self.substatement(otherwise);
        }
        if let Some(join) = join.filter(|&join| join != self.build.block) {
            self.fall_into(join);
        }
    }

    fn repeat(&mut self, repeated: &Loop) {
        let &Loop { condition, tests_first, ref body, step, next, exit, ref unroll, span } = repeated;
        let known = condition.map_or(Some(1), |truth| self.unit.constant(truth));
        if !tests_first && known == Some(0) {
            self.substatement(body);
            return [next, exit].into_iter().for_each(|label| self.place_label(label));
        }
        let (top, condition) = (self.build.function.add_block(), condition.filter(|_| known != Some(1)));
        // The line of a `for` begins once, before the loop, even if it initialises nothing.
        if step.is_some() {
            self.mark_statement(span);
        }
        self.locate(span);
        self.fall_into(top);
        let unroll = unroll.as_ref().filter(|_| self.lowering.options.optimize);
        // The optimiser must not add to what the pragma asks for.
        self.build.function.restrictions.no_unroll |= unroll.is_some();
        for copy in 0..unroll.map_or(1, |unroll| unroll.copies) {
            if let Some(truth) = condition.filter(|_| tests_first || copy > 0) {
                let (inside, outside) = (self.build.function.add_block(), self.label_block(exit));
                self.mark_statement(self.unit.exprs[truth].span);
                self.branch(truth, inside, outside);
                self.build.block = inside;
            }
            if let Some(unroll) = unroll.filter(|_| copy > 0) {
                for label in &unroll.labels {
                    self.labels.remove(label);
                }
            }
            self.substatement(body);
            self.place_label(next);
            if let Some(step) = step {
                self.mark_statement(self.unit.exprs[step].span);
                self.effect(step);
            }
        }
        match condition.filter(|_| !tests_first) {
            Some(truth) => {
                let outside = self.label_block(exit);
                self.mark_statement(self.unit.exprs[truth].span);
                self.branch(truth, top, outside);
            }
            None => self.end_block(Terminator::Jump(top)),
        }
        self.place_label(exit);
    }

    fn switch(&mut self, switch: &Switch) {
        self.mark_statement(self.unit.exprs[switch.value].span);
        let (value, default) = (self.scalar(switch.value), self.label_block(switch.default.unwrap_or(switch.exit)));
        self.locate(self.unit.exprs[switch.value].span);
        let (ty, known) = (self.build.function.ty(value), self.unit.constant(switch.value));
        let wrap = zsim_isa::mask(ty.lane_bits());
        let (mut cases, mut targets) = (Vec::new(), vec![default]);
        for case in &switch.cases {
            let target = self.label_block(case.label);
            if let Some(bits) = known {
                targets[0] = if bits.wrapping_sub(case.low) & wrap <= case.more { target } else { targets[0] };
            } else if case.more < LONGEST_LISTED_RANGE {
                cases.extend((0..=case.more).map(|step| case.low.wrapping_add(step) & wrap));
                targets.resize(cases.len() + 1, target);
            } else {
                let [low, more] = [case.low, case.more].map(|bits| self.build.function.constant(ty, bits));
                let distance = self.build.binary(Op::Sub, value, low);
                let (is_inside, next) = (self.build.binary(Op::ULe, distance, more), self.build.function.add_block());
                self.build.branch(is_inside, target, next);
                self.build.block = next;
            }
        }
        self.end_block(if cases.is_empty() {
            Terminator::Jump(targets[0])
        } else {
            Terminator::Switch { value, cases, targets }
        });
        self.substatement(&switch.body);
        self.place_label(switch.exit);
    }

    fn dispatch(&mut self) -> (Block, Place) {
        let dispatch =
            self.dispatch.unwrap_or_else(|| (self.build.function.add_block(), self.temporary(Ty::VOID_POINTER)));
        *self.dispatch.insert(dispatch)
    }

    /// Gives each label whose address is taken a block of its own, which only the one indirect jump reaches.
    pub fn finish_dispatch(&mut self) {
        for &label in &self.body.addressed_labels {
            let target = self.label_block(label);
            self.build.block = self.build.function.add_block();
            self.build.function.labels.push(self.build.block);
            self.locate(self.unit.labels[label].span);
            self.build.jump(target);
        }
        if let Some((block, target)) = self.dispatch.filter(|_| !self.body.addressed_labels.is_empty()) {
            self.build.block = block;
            let (address, targets) = (self.load(target), self.build.function.labels.clone());
            self.build.terminate(Terminator::IndirectJump { address, targets });
        }
    }
}
