//! Gives each home a place: a near register that is idle all the while, a far register, or a stack slot.
//!
//! After `assign`, the only virtual registers left are homes, and the code shows how much each is really used. The
//! busiest choose first. Each takes the cheapest register that is free throughout its live range, unless the stack
//! would cost less.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use zsim_isa::{File, Register};
use zsim_mir::{Function, Opcode, Reg, Slot};

use super::liveness::Liveness;
use super::near::{NearRegisters, NearSet};
use super::position::{ByPosition, LiveRange, Position};
use super::{can_copy, paid_registers};
use crate::context::Context;
use crate::flow::{FlowAnalysis, all_insts_mut};
use crate::frame::Needs;
use crate::further;
use crate::live::{Live, Stage};
use crate::regset::{RegSet, ones};

/// A move between files has a longer latency than one within a file, which is sometimes felt.
const MOVE_BETWEEN_FILES: f32 = 1.3;

/// Added to each use's frequency, so that uses in code that never runs still count.
const LEAST_FREQUENCY: f32 = 1e-9;

/// How often a home is used.
#[derive(Clone, Copy, Default)]
struct Traffic {
    /// By a move to or from it, which could as well name a register of another file.
    moves: f32,
    /// As an operand of any other instruction.
    operands: f32,
}

impl Traffic {
    fn total(self) -> f32 {
        self.moves + self.operands
    }
}

/// A set of the registers that can be homes. It is less than half the size of a `RegSet`, and there is one for every
/// position.
#[derive(Clone, Copy, Default)]
struct HomeSet {
    near: NearSet,
    /// A bit for each of the first 128 registers after bank 0.
    far: u128,
}

/// Rewrites the homes that get registers, and returns the stack slot of each of the rest.
pub fn place(
    context: &Context,
    function: &mut Function,
    flow: &FlowAnalysis,
    registers: &NearRegisters,
    needs: Needs,
) -> SecondaryMap<Reg, Option<Slot>> {
    let mut homes = measure_traffic(function);
    if homes.is_empty() {
        return SecondaryMap::new();
    }
    homes.sort_by(|(_, first), (_, second)| second.total().total_cmp(&first.total()));

    let liveness = Liveness::new(function, flow);
    let ranges = liveness.live_ranges(function, flow);
    let mut vacancies = Vacancies::new(context, function, flow, &liveness, registers);
    let mut chosen = function.reg_table(None);
    let mut on_stack = Vec::new();
    for (home, traffic) in homes {
        chosen[home] = vacancies.take_cheapest(function.file(home), traffic, &ranges[home]);
        if chosen[home].is_none() {
            on_stack.push(home);
        }
    }

    for inst in all_insts_mut(function) {
        for reg in inst.operand_regs_mut().filter(|reg| reg.is_virtual()) {
            if let Some(register) = chosen[*reg] {
                *reg = register.into();
            }
        }
    }
    give_stack_slots(context, function, on_stack, &ranges, needs)
}

fn measure_traffic(function: &Function) -> Vec<(Reg, Traffic)> {
    let mut by_home: SecondaryMap<Reg, Option<Traffic>> = function.reg_table(None);
    for block in function.blocks.values() {
        let frequency = block.frequency + LEAST_FREQUENCY;
        for inst in &block.insts {
            for home in inst.virtual_reads().chain(inst.virtual_writes()) {
                let traffic = by_home[home].get_or_insert_default();
                if matches!(inst.opcode, Opcode::Copy | Opcode::Constant) {
                    traffic.moves += frequency;
                } else {
                    traffic.operands += frequency;
                }
            }
        }
    }
    by_home.iter().filter_map(|(home, &traffic)| Some((home, traffic?))).collect()
}

/// Which registers are still free, and where.
struct Vacancies<'a> {
    context: &'a Context<'a>,
    registers: &'a NearRegisters,
    busy: ByPosition<HomeSet>,
    /// The registers that cost nothing more in the prologue.
    paid: RegSet,
}

impl<'a> Vacancies<'a> {
    fn new(
        context: &'a Context,
        function: &Function,
        flow: &FlowAnalysis,
        liveness: &Liveness,
        registers: &'a NearRegisters,
    ) -> Vacancies<'a> {
        let busy = ByPosition::new(liveness.end, HomeSet::default());
        let mut vacancies = Vacancies { context, registers, busy, paid: paid_registers(context, function) };
        let live = Live::new(context, function, &flow.cfg, Stage::BeforeFrame);
        for &block in flow.order() {
            let mut needed = live.at_end(function, block);
            for (index, inst) in function.blocks[block].insts.iter().enumerate().rev() {
                let position = liveness.position(block, index);
                let mut needed_or_changed = needed;
                context.changed_by(inst, &mut needed_or_changed);
                vacancies.busy[position.next()] = vacancies.home_set(&needed_or_changed);
                live.step_back(inst, &mut needed);
                vacancies.busy[position] = vacancies.home_set(&needed);
            }
        }
        vacancies
    }

    fn home_set(&self, registers: &RegSet) -> HomeSet {
        let far = registers.generals_from(self.context.machine.banks.registers);
        HomeSet { near: self.registers.among(registers), far }
    }

    /// Each register of a set, with the set of it alone.
    fn members(&self, set: HomeSet) -> impl Iterator<Item = (Register, HomeSet)> + use<'a> {
        let (first_far, registers) = (self.context.machine.banks.registers as usize, self.registers);
        let near =
            set.near.iter().map(move |near| (registers.register(near), HomeSet { near: NearSet::of(near), far: 0 }));
        let far = ones(set.far).map(move |bit| {
            (Register::new(File::General, (first_far + bit) as u8), HomeSet { near: NearSet::EMPTY, far: 1 << bit })
        });
        near.chain(far)
    }

    /// Takes a register for a home of some file, if one is free and costs no more than the stack.
    fn take_cheapest(&mut self, file: File, traffic: Traffic, range: &LiveRange) -> Option<Register> {
        // Even with offsets the stack comes after a far register that is free, since `banks` can make that one near.
        let stack_access = if self.context.reaches_frame_by_offsets { 2.05 } else { 3.0 };
        let mut free = HomeSet::default();
        for (register, alone) in self.members(self.able_to_hold(file, traffic)) {
            if self.cost(register, file, traffic) <= traffic.total() * stack_access {
                free.add(alone);
            }
        }
        for &interval in &range.intervals {
            for busy in &self.busy[interval] {
                free = HomeSet { near: free.near - busy.near, far: free.far & !busy.far };
                if free.near.is_empty() && free.far == 0 {
                    return None;
                }
            }
        }

        let priced = self.members(free).map(|(register, alone)| (self.cost(register, file, traffic), register, alone));
        let (_, register, alone) = priced.min_by(|first, second| first.0.total_cmp(&second.0))?;
        self.paid.insert(register);
        self.busy.update(range, |busy| busy.add(alone));
        Some(register)
    }

    /// A home that is only moved to and from can be in another file of the same width.
    fn able_to_hold(&self, file: File, traffic: Traffic) -> HomeSet {
        if !can_copy(self.context, file) {
            return HomeSet::default();
        }
        let can_change_file = traffic.operands == 0.0 && file != File::Vector;
        let suits = |other: File| other == file || can_change_file && self.context.same_width(file, other);
        let mut able = HomeSet { near: self.registers.of_file(file), far: 0 };
        if suits(File::Index) {
            able.near |= self.registers.of_file(File::Index);
        }
        if suits(File::General) {
            able.near |= self.registers.of_file(File::General);
            able.far = self.home_set(&self.registers.far).far;
        }
        able
    }

    /// The cycles that a home would cost in a register.
    fn cost(&self, register: Register, file: File, traffic: Traffic) -> f32 {
        let context = self.context;
        let prologue = if self.paid.contains(register) { 0.0 } else { context.preserving_cost(register) };
        let far_penalty = if context.is_far(register) { context.machine.banks.far_penalty as f32 } else { 0.0 };
        let each_move = if register.file == file { 1.0 } else { MOVE_BETWEEN_FILES };
        prologue + traffic.total() * far_penalty + traffic.moves * each_move
    }
}

impl HomeSet {
    fn add(&mut self, other: HomeSet) {
        self.near |= other.near;
        self.far |= other.far;
    }
}

/// Shares slots by linear scan: a home takes over the slot of one whose live range has ended.
fn give_stack_slots(
    context: &Context,
    function: &mut Function,
    mut homes: Vec<Reg>,
    ranges: &SecondaryMap<Reg, LiveRange>,
    needs: Needs,
) -> SecondaryMap<Reg, Option<Slot>> {
    /// Each slot with the position from which it is free, the soonest on top.
    type Pool = BinaryHeap<Reverse<(Position, Slot)>>;

    let mut slots = SecondaryMap::new();
    let mut pools: [Pool; File::COUNT] = Default::default();
    homes.sort_by_key(|&home| ranges[home].hull());
    for home in homes {
        let hull = ranges[home].hull();
        let widest_file = match function.file(home) {
            file @ (File::Vector | File::Further(_)) => file,
            _ => File::General,
        };
        let pool = &mut pools[widest_file.index()];
        let slot = match pool.peek() {
            // A `longjmp` may come back for a value whose live range seems to have ended.
            Some(&Reverse((free_from, slot))) if free_from <= hull.start && !needs.returns_twice => {
                pool.pop();
                slot
            }
            _ => add_spill_slot(context, function, widest_file),
        };
        pool.push(Reverse((hull.end, slot)));
        slots[home] = Some(slot);
    }
    slots
}

/// A new slot for a register of this file.
pub fn add_spill_slot(context: &Context, function: &mut Function, file: File) -> Slot {
    function.slots.push(further::spill_slot(context, file))
}
