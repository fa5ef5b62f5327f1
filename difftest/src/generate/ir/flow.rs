//! Makes the steps of a function's body, among them regions of arbitrary control flow.

use zsim_ir::{Block, Kind, Op, Terminator, Type, Value};

use super::Generator;

#[derive(Clone, Copy)]
pub(super) enum Construct {
    Operation,
    Load,
    Store,
    Bytes,
    Call,
    Instruction,
    Sweep,
    Region,
}

pub(super) const STEPS: [(u32, Construct); 8] = [
    (20, Construct::Operation),
    (3, Construct::Load),
    (4, Construct::Store),
    (1, Construct::Bytes),
    (2, Construct::Call),
    (4, Construct::Instruction),
    (2, Construct::Sweep),
    (4, Construct::Region),
];

const MAX_LOOP_DEPTH: u32 = 2;

impl Generator<'_, '_> {
    pub fn step(&mut self) {
        self.steps_left = self.steps_left.saturating_sub(1);
        let (ty, callees) = (self.any_type(), self.program.functions.len() as u32);
        let is_data = !ty.is_pointer();
        match self.program.dice.weighted(&self.program.steps) {
            Construct::Load if is_data => {
                let value = self.load(ty);
                self.pool.push(value);
            }
            Construct::Store if is_data => self.store(ty),
            Construct::Sweep if is_data && !ty.is_vector() => self.sweep(ty),
            Construct::Bytes => self.copy_or_fill(),
            Construct::Call if callees > 0 && self.loop_depth < MAX_LOOP_DEPTH => {
                let callee = self.dice().between(0..=callees - 1);
                self.call(callee as usize);
            }
            Construct::Instruction => self.machine_instruction(),
            Construct::Region if self.steps_left > 0 => self.region(),
            _ => self.operation(ty),
        }
    }

    /// Blocks that each take the same kinds of value as phis, and pass some on. The last block is the exit. An edge
    /// that does not lead forwards is taken only while a count lasts, which is the first value.
    fn region(&mut self) {
        let word = self.build.model.word();
        let has_cycles = self.loop_depth < MAX_LOOP_DEPTH && self.dice().percent(60);
        let carried = self.dice().pick(&[1, 2, 2, 3, 5, 12]);
        let types: Vec<Type> = std::iter::once(word).chain((0..carried).map(|_| self.any_type())).collect();
        let blocks: Vec<Block> = (0..self.dice().between(2..=5)).map(|_| self.build.function.add_block()).collect();
        let turns = self.dice().between(1..=6);
        let turns = self.build.int(word, turns.into());
        let outer = self.pool.len();
        let mut edges = Vec::new();
        self.leave(turns, &types, &blocks, &[], &mut edges);
        self.loop_depth += u32::from(has_cycles);
        let mut all_phis = Vec::new();
        for (position, &block) in blocks.iter().enumerate() {
            self.build.block = block;
            let phis: Vec<Value> = types.iter().map(|&ty| self.build.push(Kind::Phi(Vec::new()), ty)).collect();
            self.pool.extend(&phis[1..]);
            if position + 1 < blocks.len() {
                (0..self.dice().between(0..=4)).for_each(|_| self.step());
                let (earlier, later) = blocks.split_at(position + 1);
                self.leave(phis[0], &types, later, if has_cycles { earlier } else { &[] }, &mut edges);
                self.observe_unused(outer);
            }
            all_phis.push(phis);
        }
        self.loop_depth -= u32::from(has_cycles);
        for (block, phis) in blocks.into_iter().zip(all_phis) {
            for (index, phi) in phis.into_iter().enumerate() {
                let arriving = edges
                    .iter()
                    .filter(|(from, _)| self.build.function.blocks[*from].terminator.successors().contains(&block));
                self.build.function.values[phi].kind =
                    Kind::Phi(arriving.map(|(from, values)| (*from, values[index])).collect());
            }
        }
    }

    /// Ends the current block, and notes the values that it passes on. It can always reach `later[0]`.
    fn leave(
        &mut self,
        turns: Value,
        types: &[Type],
        later: &[Block],
        earlier: &[Block],
        edges: &mut Vec<(Block, Vec<Value>)>,
    ) {
        let (first, word) = (self.pool.len(), types[0]);
        let mut passed: Vec<Value> =
            types.iter().map(|&ty| if self.dice().percent(10) { self.constant(ty) } else { self.value(ty) }).collect();
        passed[0] = turns;
        let other = self.dice().pick(later);
        match self.dice().between(0..=9) {
            0..=5 if !earlier.is_empty() => {
                let (zero, one) = (self.build.int(word, 0), self.build.int(word, 1));
                passed[0] = self.build.binary(Op::Sub, turns, one);
                let (again, target) = (self.build.binary(Op::SGt, turns, zero), self.dice().pick(earlier));
                self.build.branch(again, target, later[0]);
            }
            0 | 6 => {
                let ty = Some(self.any_type()).filter(|ty| ty.is_int() && ty.lane_bits() > 3).unwrap_or(word);
                let (value, mask) = (self.value(ty), self.build.int(ty, 7));
                let value = self.build.binary(Op::And, value, mask);
                let cases: Vec<u128> = (0..9).filter(|_| self.dice().percent(60)).collect();
                let targets = std::iter::once(later[0]).chain(cases.iter().map(|_| self.dice().pick(later))).collect();
                self.build.terminate(Terminator::Switch { value, cases, targets });
            }
            1 => self.build.jump(later[0]),
            _ => {
                let condition = self.value(Type::BOOL);
                let (then, otherwise) = if self.dice().percent(50) { (later[0], other) } else { (other, later[0]) };
                self.build.branch(condition, then, otherwise);
            }
        }
        self.pool.truncate(first);
        edges.push((self.build.block, passed));
    }
}
