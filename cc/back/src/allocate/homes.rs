//! Gives each home a place: a near register that is idle all the while, a far register, or a stack slot.
//!
//! The busiest homes choose first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use zsim_isa::{File, Register};
use zsim_mir::{Function, Opcode, Reg, Slot, SlotData, SlotRole, whole_register};

use super::liveness::{Liveness, Spans};
use super::near::{self, Mask, Registers, bit};
use super::plan::STACK_ACCESS;
use crate::context::Context;
use crate::flow::{Flow, all_insts, all_insts_mut};
use crate::frame::Needs;
use crate::live::{Live, Stage};
use crate::regset::{RegSet, ones};

/// How often a home is moved to or from, and how often it is another instruction's operand.
#[derive(Clone, Copy, Default)]
struct Traffic {
    moves: f32,
    operands: f32,
}

/// A set of near registers and of the first 128 far ones.
#[derive(Clone, Copy, Default)]
struct Places {
    near: Mask,
    far: Mask,
}

/// Rewrites the homes that get registers, and returns the stack slot of each of the rest.
pub fn assign(
    context: &Context,
    function: &mut Function,
    flow: &Flow,
    registers: &Registers,
    needs: Needs,
) -> Vec<Option<Slot>> {
    let mut homes = weigh(function);
    if homes.is_empty() {
        return Vec::new();
    }
    homes.sort_by(|first, second| (second.1.moves + second.1.operands).total_cmp(&(first.1.moves + first.1.operands)));
    let liveness = Liveness::new(function, flow);
    let spans = liveness.spans(function, flow);
    let mut chooser = Chooser::new(context, function, flow, &liveness, registers);
    let mut places = vec![None; function.files.len()];
    let mut stacked = Vec::new();
    for (home, traffic) in homes {
        places[home.index()] = chooser.choose(function.file(home), traffic, &spans[home.index()]);
        if places[home.index()].is_none() {
            stacked.push(home);
        }
    }
    for operand in
        all_insts_mut(function).flat_map(|inst| &mut inst.operands).filter_map(|operand| operand.as_reg_mut())
    {
        for reg in [&mut operand.read, &mut operand.write].into_iter().flatten().filter(|reg| reg.is_virtual()) {
            *reg = places[reg.index()].map_or(*reg, Reg::from);
        }
    }
    share_slots(context, function, stacked, &spans, needs)
}

fn weigh(function: &Function) -> Vec<(Reg, Traffic)> {
    let mut traffic: Vec<Option<Traffic>> = vec![None; function.files.len()];
    for block in function.blocks.values() {
        for inst in &block.insts {
            let is_move = matches!(inst.opcode, Opcode::Copy | Opcode::Constant);
            for home in inst.reads().chain(inst.writes()).filter(|reg| reg.is_virtual()) {
                let traffic = traffic[home.index()].get_or_insert_default();
                *(if is_move { &mut traffic.moves } else { &mut traffic.operands }) += block.frequency + 1e-9;
            }
        }
    }
    traffic.into_iter().enumerate().filter_map(|(index, traffic)| Some((Reg::from_index(index), traffic?))).collect()
}

struct Chooser<'a> {
    context: &'a Context<'a>,
    registers: &'a Registers,
    /// What is in use at each position.
    busy: Vec<Places>,
    /// The registers that cost nothing more in the prologue.
    paid: RegSet,
}

impl<'a> Chooser<'a> {
    fn new(
        context: &'a Context,
        function: &Function,
        flow: &Flow,
        liveness: &Liveness,
        registers: &'a Registers,
    ) -> Chooser<'a> {
        let mut chooser = Chooser {
            context,
            registers,
            busy: vec![Places::default(); liveness.positions],
            paid: context.convention.scratch,
        };
        all_insts(function).for_each(|inst| context.changed_by(inst, &mut chooser.paid));
        let live = Live::new(context, function, &flow.cfg, Stage::BeforeFrame);
        for &block in flow.order() {
            let mut needed = live.at_end(function, block);
            for (index, inst) in function.blocks[block].insts.iter().enumerate().rev() {
                let position = liveness.position(block, index) as usize;
                let mut after = needed;
                context.changed_by(inst, &mut after);
                chooser.busy[position + 1] = chooser.places(&after);
                live.step_back(inst, &mut needed);
                chooser.busy[position] = chooser.places(&needed);
            }
        }
        chooser
    }

    fn places(&self, set: &RegSet) -> Places {
        Places { near: self.registers.within(set), far: set.generals_from(self.context.machine.banks.registers) }
    }

    fn choose(&mut self, file: File, traffic: Traffic, spans: &Spans) -> Option<Register> {
        let (context, banks) = (self.context, self.context.machine.banks);
        let fits = |other: File| {
            file == other || traffic.operands == 0.0 && file != File::Vector && context.same_width(file, other)
        };
        let files = [file, File::General, File::Index].into_iter().filter(|&other| fits(other));
        let mut free = Places {
            near: files.fold(0, |mask, other| mask | self.registers.of_file(other)),
            far: if fits(File::General) { self.places(&self.registers.far).far } else { 0 },
        };
        let total = traffic.moves + traffic.operands;
        let cost = |register: Register| {
            let prologue = if self.paid.contains(register) { 0.0 } else { context.preserving_cost(register) };
            let far = if context.is_far(register) { total * banks.far_penalty as f32 } else { 0.0 };
            // A move between files has a longer latency, which is sometimes felt.
            prologue + far + traffic.moves * if register.file == file { 1.0 } else { 1.3 }
        };
        let far = |number: usize| Register::new(File::General, (banks.registers as usize + number) as u8);
        let is_affordable = |register: Register| cost(register) <= total * STACK_ACCESS;
        free.near = ones(free.near).filter(|&near| is_affordable(near::register(near))).map(bit).sum();
        free.far = ones(free.far).filter(|&number| is_affordable(far(number))).map(bit).sum();
        for busy in spans.iter().flat_map(|span| &self.busy[span.positions()]) {
            free = Places { near: free.near & !busy.near, far: free.far & !busy.far };
            if free.near | free.far == 0 {
                return None;
            }
        }
        let near_choices = ones(free.near).map(|near| (near::register(near), Places { near: bit(near), far: 0 }));
        let choices =
            near_choices.chain(ones(free.far).map(|number| (far(number), Places { near: 0, far: bit(number) })));
        let (_, register, place) =
            choices.map(|(it, place)| (cost(it), it, place)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        self.paid.insert(register);
        for span in spans {
            for busy in &mut self.busy[span.positions()] {
                *busy = Places { near: busy.near | place.near, far: busy.far | place.far };
            }
        }
        Some(register)
    }
}

/// Homes share a slot if one's last span ends before the other's first begins.
fn share_slots(
    context: &Context,
    function: &mut Function,
    mut homes: Vec<Reg>,
    spans: &[Spans],
    needs: Needs,
) -> Vec<Option<Slot>> {
    let mut slots = vec![None; function.files.len()];
    let hull = |home: Reg| {
        spans[home.index()].first().zip(spans[home.index()].last()).map_or((0, 0), |(a, b)| (a.start, b.end))
    };
    homes.sort_by_key(|&home| hull(home));
    let mut in_use: [BinaryHeap<Reverse<(u32, Slot)>>; 2] = Default::default();
    for home in homes {
        let ((start, end), is_vector) = (hull(home), function.file(home) == File::Vector);
        let in_use = &mut in_use[usize::from(is_vector)];
        let slot = match in_use.peek() {
            Some(&Reverse((free_from, slot))) if free_from <= start && !needs.returns_twice => {
                in_use.pop();
                slot
            }
            _ => {
                let size = whole_register(context.machine, if is_vector { File::Vector } else { File::General }).bytes;
                function.slots.push(SlotData { size, align: size, role: SlotRole::Spill })
            }
        };
        in_use.push(Reverse((end, slot)));
        slots[home.index()] = Some(slot);
    }
    slots
}
