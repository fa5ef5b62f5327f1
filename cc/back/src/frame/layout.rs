//! Lays out a frame.
//!
//! From `sp` upwards come the slots, the saved registers and padding. Slots that the code seldom touches go
//! above the saved registers instead, which spares the prologue and the epilogue a step each.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_ir::debug::Loc;
use zsim_isa::{File, Register};
use zsim_mir::{Function, Imm, Inst, Opcode, Slot, SlotRole, whole_register};

use super::Needs;
use crate::Failure;
use crate::context::Context;
use crate::flow::{FlowAnalysis, all_insts};
use crate::regset::RegSet;

/// Slots larger than this are reached through pointers, so their order hardly matters.
const LARGE_SLOT: u32 = 64;

pub struct Frame {
    /// How far the prologue lowers `sp`.
    pub size: u32,
    /// Each slot's distance from `sp` after the prologue.
    pub offsets: SecondaryMap<Slot, Option<u32>>,
    /// The preserved registers that the function changes. Those on the stack are in order of address.
    pub saved: Vec<(Register, Keeping)>,
    pub needs: Needs,
}

/// Where a preserved register's value waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeping {
    Stack(u32),
    /// In a scratch register that the function has no other use for. One that a pipelined loop only borrows is said to
    /// wait in itself.
    Register(Register),
}

pub fn slot_of(inst: &Inst) -> Option<(Slot, i32)> {
    match inst.operands.get(1)?.as_imm()? {
        Imm::Slot(slot, offset) => Some((slot, offset)),
        _ => None,
    }
}

impl Frame {
    pub fn new(context: &Context, function: &Function, flow: &FlowAnalysis, needs: Needs) -> Result<Frame, Failure> {
        let (slots, hottest) = slots_by_access_order(context, function, flow);
        let mut saved = keep_registers(context, function, flow, needs);
        let has_outgoing = slots.iter().any(|&slot| function.slots[slot].role == SlotRole::Outgoing);
        let slots_go_first = has_outgoing || hottest >= 0.75;

        let mut offsets = SecondaryMap::new();
        let (mut end, mut align) = (0u64, context.machine.least_stack_align());
        let mut place = |size: u32, alignment: u32| {
            align = align.max(alignment);
            end = end.next_multiple_of(alignment.into()) + u64::from(size);
            (end - u64::from(size)) as u32
        };
        let (low, high): (&[Slot], &[Slot]) = if slots_go_first { (&slots, &[]) } else { (&[], &slots) };
        for &slot in low {
            offsets[slot] = Some(place(function.slots[slot].size, function.slots[slot].align));
        }
        for (register, keeping) in &mut saved {
            let bytes = whole_register(context.machine, register.file).bytes;
            if let Keeping::Stack(offset) = keeping {
                *offset = place(bytes, bytes.max(context.machine.least_stack_align()));
            }
        }
        for &slot in high {
            offsets[slot] = Some(place(function.slots[slot].size, function.slots[slot].align));
        }
        let makes_calls = all_insts(function).any(|inst| matches!(inst.opcode, Opcode::Call | Opcode::Assembly(_)));
        let size = end.next_multiple_of(
            if makes_calls || needs.frame_register { context.convention.stack_align } else { align }.into(),
        );
        let limit = (1u64 << context.machine.model.pointer_bits).min(1 << 31);
        if size >= limit {
            let message = format!("its frame takes {size} bytes, and the limit is {}", limit - 1);
            return Err(Failure { message, loc: Loc::UNKNOWN });
        }
        for (slot, _) in function.slots.iter().filter(|(_, data)| data.role == SlotRole::Incoming) {
            offsets[slot] = Some(size as u32);
        }
        Ok(Frame { size: size as u32, offsets, saved, needs })
    }

    /// A slot's distance from `sp` after the prologue, plus an offset.
    pub fn address(&self, (slot, offset): (Slot, i32)) -> i32 {
        (self.offsets[slot].expect("a slot that the code names has a place") as i32).wrapping_add(offset)
    }
}

/// The slots in use, such that those accessed in turn are neighbours, and how often the first is accessed.
fn slots_by_access_order(context: &Context, function: &Function, flow: &FlowAnalysis) -> (Vec<Slot>, f32) {
    let mut weights: SecondaryMap<Slot, Option<f32>> = SecondaryMap::with_capacity(function.slots.len());
    let mut turns: FxHashMap<(Slot, Slot), f32> = FxHashMap::default();
    for data in flow.order().iter().map(|&block| &function.blocks[block]) {
        let mut previous = None;
        for (inst, (slot, _)) in data.insts.iter().filter_map(|inst| Some((inst, slot_of(inst)?))) {
            *weights[slot].get_or_insert(0.0) += data.frequency;
            if inst.memory().is_some()
                && let Some(previous) =
                    previous.replace(slot).filter(|&previous| previous != slot && context.optimises())
            {
                *turns.entry((previous, slot)).or_default() += data.frequency;
                *turns.entry((slot, previous)).or_default() += data.frequency;
            }
        }
    }
    let role = |slot: Slot| function.slots[slot].role;
    let is_used = |slot: Slot| weights[slot].is_some() || !context.optimises() || role(slot) == SlotRole::Outgoing;
    let mut slots: Vec<Slot> =
        function.slots.keys().filter(|&slot| is_used(slot) && role(slot) != SlotRole::Incoming).collect();
    let weight = |slot: Slot| weights[slot].unwrap_or(0.0);
    let group = |slot: Slot| (role(slot) != SlotRole::Outgoing, function.slots[slot].size > LARGE_SLOT);
    slots.sort_by(|&first, &second| group(first).cmp(&group(second)).then(weight(second).total_cmp(&weight(first))));

    let mut turns: Vec<_> = turns.into_iter().filter(|&((_, next), _)| group(next) == (true, false)).collect();
    turns.sort_by(|(first, left), (second, right)| {
        first.0.cmp(&second.0).then(right.total_cmp(left)).then(first.cmp(second))
    });
    let mut is_placed: SecondaryMap<Slot, bool> = SecondaryMap::with_capacity(function.slots.len());
    let mut order = Vec::with_capacity(slots.len());
    for seed in slots {
        let mut next = Some(seed).filter(|&seed| !is_placed[seed]);
        while let Some(slot) = next {
            is_placed[slot] = true;
            order.push(slot);
            let neighbours = turns[turns.partition_point(|it| it.0.0 < slot)..].iter().take_while(|it| it.0.0 == slot);
            next = neighbours.map(|it| it.0.1).find(|&other| !is_placed[other] && role(other) != SlotRole::Incoming);
        }
    }
    let hottest = order.first().map_or(0.0, |&slot| weight(slot));
    (order, hottest)
}

fn keep_registers(
    context: &Context,
    function: &Function,
    flow: &FlowAnalysis,
    needs: Needs,
) -> Vec<(Register, Keeping)> {
    let convention = &context.convention;
    let (mut changed, mut mentioned) = (RegSet::default(), RegSet::default());
    for inst in all_insts(function) {
        context.changed_by(inst, if inst.opcode == Opcode::TailCall { &mut mentioned } else { &mut changed });
        inst.reads().for_each(|reg| mentioned.insert(reg.physical()));
    }
    if needs.frame_register {
        changed.insert(convention.frame_register);
    }
    let mut idle = convention.scratch - changed - mentioned;
    if needs.cursor {
        idle.remove(convention.cursor);
    }
    // If no other file is as wide, the saves on the stack need the general register that carries no argument.
    if !context.same_width(File::General, File::Index) {
        let spare = convention.scratch - convention.argument_registers(File::General).collect();
        spare.iter().take(1).for_each(|register| idle.remove(register));
    }
    let mut idle: Vec<_> = idle.iter().filter(|_| context.optimises()).collect();
    // Modify registers are better spent on a loop's steps. Far registers are the slowest to reach.
    idle.retain(|&it| {
        (it.file != File::Modify || flow.loops.is_empty())
            && (!context.is_far(it) || context.far_registers.contains(it))
    });
    idle.retain(|it| matches!(it.file, File::General | File::Index | File::Modify));
    idle.sort_by_key(|&it| (!context.is_far(it), if context.is_far(it) { u8::MAX - it.number } else { it.number }));
    let link = changed.contains(convention.link).then_some(convention.link);
    let mut saved: Vec<_> = (link.into_iter().chain((changed & convention.preserved).iter()))
        .map(|register| {
            let fits = |spare: &Register| {
                // A push and a pop beat two far moves.
                let is_slower = context.is_far(*spare) && context.reaches_memory(register);
                register != convention.link && context.same_width(spare.file, register.file) && !is_slower
            };
            let spare = idle.iter().rposition(fits).map(|index| idle.remove(index));
            (register, spare.map_or(Keeping::Stack(0), Keeping::Register))
        })
        .collect();
    leave_a_carrier(context, function, &mut saved);
    // The epilogue loads the lowest first, and `lr` and whatever needs a second move take longest to arrive.
    saved.sort_by_key(|&(register, _)| {
        (
            whole_register(context.machine, register.file).bytes,
            register != convention.link,
            context.reaches_memory(register),
        )
    });
    saved
}

/// A register that memory does not reach is saved by way of another, which must be free where the function is entered
/// and wherever it is left. If the registers that keep values have taken the last such one, it is given back.
fn leave_a_carrier(context: &Context, function: &Function, saved: &mut [(Register, Keeping)]) {
    let needs_carrier = |&(register, keeping): &(Register, Keeping)| {
        matches!(keeping, Keeping::Stack(_)) && !context.reaches_memory(register)
    };
    if !saved.iter().any(needs_carrier) {
        return;
    }

    let can_carry = |it: Register| it != context.convention.link && context.same_width(it.file, File::General);
    let mut free = context.convention.scratch;
    for &(_, keeping) in saved.iter() {
        if let Keeping::Register(keeper) = keeping {
            free.remove(keeper);
        }
    }
    let has_carrier = |boundary: &Inst| {
        let passed = if boundary.opcode == Opcode::Entry {
            boundary.writes().collect()
        } else {
            Vec::from_iter(boundary.reads())
        };
        (free - passed.into_iter().map(|reg| reg.physical()).collect()).iter().any(can_carry)
    };
    let is_boundary = |inst: &&Inst| matches!(inst.opcode, Opcode::Entry | Opcode::Return | Opcode::TailCall);
    if all_insts(function).filter(is_boundary).all(has_carrier) {
        return;
    }

    let holds_carrier = |keeping: &&mut Keeping| matches!(**keeping, Keeping::Register(keeper) if can_carry(keeper));
    if let Some(keeping) = saved.iter_mut().map(|(_, keeping)| keeping).rfind(holds_carrier) {
        *keeping = Keeping::Stack(0);
    }
}
