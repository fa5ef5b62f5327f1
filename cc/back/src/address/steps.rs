//! Treats the modify registers as a cache of the constant steps that accesses take.
//!
//! A step goes to its standing register, to the register that its loop keeps it in, or to the one that has
//! gone unused for longest. With none to spare, the index register is moved by an instruction of its own.

use cranelift_entity::SecondaryMap;
use zsim_isa::{File, Register};
use zsim_mir::{Addressing, Block, Function, Imm, Inst, Opcode, Operand};

use super::pins::{self, MODIFIES, Steps, standing_register};
use super::{constant_step, kind_of, set_addressing};
use crate::context::{Context, StepsOnEntry};
use crate::flow::FlowAnalysis;
use crate::live::{Live, Stage};
use crate::regset::{RegSet, ones};

fn modify(number: usize) -> Register {
    Register::new(File::Modify, number as u8)
}

fn set(number: usize, step: i32, like: &Inst) -> Inst {
    Inst::constant(modify(number), Imm::Int(step), like.loc)
}

struct Cache<'a> {
    context: &'a Context<'a>,
    /// The registers that may hold any step.
    general: u64,
    known: Steps,
    pinned: Steps,
    last_used: [u32; MODIFIES],
    clock: u32,
    output: Vec<Inst>,
}

pub fn run(context: &Context, function: &mut Function, flow: &FlowAnalysis) {
    let convention = &context.convention;
    let general = convention.allocatable.low_bits(File::Modify);
    let live = Live::new(context, function, &flow.cfg, Stage::AfterFrame);
    let pins =
        if context.optimises() { pins::choose(context, function, flow, &live, general) } else { SecondaryMap::new() };
    let mut at_start: SecondaryMap<Block, Steps> = SecondaryMap::with_capacity(function.blocks.len());
    let mut at_end = at_start.clone();
    let none = [None; MODIFIES];
    let mut cache =
        Cache { context, general, known: none, pinned: none, last_used: [0; MODIFIES], clock: 0, output: Vec::new() };
    for &block in flow.order() {
        cache.pinned = flow.loops.innermost(block).map_or(none, |id| pins[id]);
        cache.known = match flow.predecessors(block) {
            [] => none,
            &[only] => at_end[only],
            _ => std::array::from_fn(|number| {
                let mut arriving = flow.forward_predecessors(block).map(|from| at_end[from][number]);
                let agreed = arriving.next().flatten().filter(|&step| arriving.all(|other| other == Some(step)));
                let may_change = flow.starts_cycle(block) && general >> number & 1 != 0;
                cache.pinned[number].or(agreed.filter(|_| !may_change))
            }),
        };
        at_start[block] = cache.known;
        let entry = context.entries[function.symbol];
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut busy = busy_registers(&live, live.at_end(function, block), &insts);
        for inst in insts {
            cache.inst(inst, busy.pop().unwrap_or(0), entry);
        }
        function.blocks[block].insts = std::mem::take(&mut cache.output);
        at_end[block] = cache.known;
    }
    for (from, to) in flow.joining_edges() {
        let missing = (0..MODIFIES)
            .filter_map(|number| Some((number, at_start[to][number].filter(|&it| at_end[from][number] != Some(it))?)));
        let sets: Vec<_> =
            missing.map(|(number, step)| set(number, step, function.blocks[from].terminator())).collect();
        function.blocks[from].append(sets);
    }
}

/// The modify registers that are live before each instruction, from the last.
fn busy_registers(live: &Live, mut needed: RegSet, insts: &[Inst]) -> Vec<u64> {
    let before = |inst| {
        live.step_back(inst, &mut needed);
        needed.low_bits(File::Modify)
    };
    insts.iter().rev().map(before).collect()
}

impl Cache<'_> {
    fn inst(&mut self, mut inst: Inst, busy: u64, entry: StepsOnEntry) {
        let (context, standing) = (self.context, &self.context.convention.standing_steps);
        let mut step_after = None;
        if let Some(step) = constant_step(context, &inst) {
            match self.register_for(step, busy) {
                Some(number) => {
                    self.ensure(number, step, &inst);
                    inst.operands[2] = Operand::read(modify(number));
                }
                None => step_after = self.step_without_register(&mut inst, step),
            }
        }
        let clobbers = context.clobbers(&inst);
        let expected = if clobbers.is_some() { context.expected_steps(&inst) } else { RegSet::default() };
        for &(register, step) in standing.iter().filter(|(register, _)| expected.contains(*register)) {
            self.ensure(register.number.into(), step, &inst);
        }
        let written = inst.writes().map(|reg| reg.physical()).filter(|register| register.file == File::Modify);
        let changed =
            written.fold(clobbers.map_or(0, |set| set.low_bits(File::Modify)), |all, it| all | 1 << it.number);
        ones(changed.into()).filter(|&number| number < MODIFIES).for_each(|number| self.known[number] = None);
        let is_entry = inst.opcode == Opcode::Entry;
        let (like, is_assembly) = (Inst::new(Opcode::Jump, [], inst.loc), matches!(inst.opcode, Opcode::Assembly(_)));
        self.output.push(inst);
        self.output.extend(step_after);
        for &(register, step) in standing.iter().filter(|_| is_entry || is_assembly) {
            let number = usize::from(register.number);
            match entry {
                _ if changed >> number & 1 != 0 => self.ensure(number, step, &like),
                StepsOnEntry::Gateway if is_entry => self.ensure(number, step, &like),
                StepsOnEntry::Private if is_entry => self.known[number] = Some(step),
                _ => {}
            }
        }
    }

    /// Leaves a step to a long immediate, or else to an addition. Returns that if it must follow the access.
    fn step_without_register(&mut self, access: &mut Inst, step: i32) -> Option<Inst> {
        let (context, addressing) = (self.context, access.memory()?.addressing);
        if context.skeleton.modes.by_constant(kind_of(context, access), addressing, step).is_some() {
            return None;
        }
        let base = access.operands[1].read_reg().expect("an access has a base");
        let addition = context.add_offset(base, base, step, access);
        set_addressing(access, Addressing::Base, None);
        if addressing == Addressing::PostIncrement {
            return Some(addition);
        }
        self.output.push(addition);
        None
    }

    fn register_for(&self, step: i32, busy: u64) -> Option<usize> {
        let holding = |steps: &Steps| steps.iter().position(|&other| other == Some(step));
        let spare = || ones((self.general & !busy).into()).filter(|&number| self.pinned[number].is_none());
        holding(&self.known)
            .or_else(|| standing_register(self.context, step))
            .or_else(|| holding(&self.pinned))
            .or_else(|| spare().min_by_key(|&number| self.known[number].map(|_| self.last_used[number])))
    }

    fn ensure(&mut self, number: usize, step: i32, like: &Inst) {
        self.clock += 1;
        self.last_used[number] = self.clock;
        if self.known[number].replace(step) != Some(step) {
            self.output.push(set(number, step, like));
        }
    }
}
