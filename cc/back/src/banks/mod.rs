//! Spreads a crowded loop over several banks, and switches between them.
//!
//! The allocator works in bank 0 and uses the others as homes. A loop that overwrites more values than a bank holds
//! then spends its time moving them in and out. Here each such value gets one register for the whole loop, values
//! that are used together share a bank, and instructions are grouped by bank. The result is kept if it is faster.

mod lift;
mod partition;

use lift::Lifted;
use zsim_isa::{File, Reach, Register};
use zsim_mir::{Block, Constraint, Function, Inst, Opcode, Operand, Reg, Role};

use crate::allocate::moves::{self, Move, Source};
use crate::context::Context;
use crate::flow::{Flow, all_insts};
use crate::frame::Needs;
use crate::live::{Live, Stage};
use crate::regset::RegSet;
use crate::schedule::{self, Graph};
use crate::timing::bank_after;

/// The least share of a loop's instructions that must visit a home for it to be looked at.
const CROWDED: f32 = 0.12;

/// A loop of one block, with the blocks on its three edges.
#[derive(Clone, Copy)]
struct Ring {
    before: Block,
    body: Block,
    back: Block,
    after: Block,
}

pub fn run(context: &Context, function: &mut Function, flow: &Flow, needs: Needs) {
    if context.far_registers.is_empty() || context.skeleton.find(Role::Bank).is_none() {
        return;
    }
    let rings = flow.loops.inner_first().filter_map(|id| {
        let &[body, back] = flow.loops.blocks(id) else { return None };
        let (&[first, second], &[one, other]) = (flow.predecessors(body), &function.blocks[body].successors[..]) else {
            return None;
        };
        let (before, after) = (if first == back { second } else { first }, if one == back { other } else { one });
        Some(Ring { before, body, back, after })
    });
    let crowded: Vec<_> = rings.filter(|ring| is_crowded(context, function, ring)).collect();
    if crowded.is_empty() {
        return;
    }
    let live = Live::new(context, function, &flow.cfg, Stage::BeforeFrame);
    let mut paid = context.convention.scratch;
    all_insts(function).for_each(|inst| context.changed_by(inst, &mut paid));
    let mut usable = paid & (context.convention.allocatable | context.far_registers);
    if needs.frame_register {
        usable.remove(context.convention.frame_register);
    }
    if needs.cursor {
        usable.insert(context.convention.cursor);
    }
    for ring in crowded {
        spread(context, function, &live, ring, usable);
    }
}

fn operand_registers(inst: &Inst) -> impl Iterator<Item = Register> {
    inst.operands.iter().filter_map(|operand| operand.written_reg().or(operand.read_reg())).map(Reg::physical)
}

fn is_crowded(context: &Context, function: &Function, ring: &Ring) -> bool {
    let insts = &function.blocks[ring.body].insts;
    let is_traffic = |inst: &&Inst| {
        let visits_home = |it: Register| context.is_far(it) || inst.opcode == Opcode::Copy && it.file == File::Index;
        operand_registers(inst).any(visits_home)
    };
    let traffic = insts.iter().filter(is_traffic).count();
    function.blocks[ring.back].has_plain_jump() && traffic >= 6 && traffic as f32 > CROWDED * insts.len() as f32
}

/// The cycles of instructions that start in bank 0, but for their waits.
fn cycles(context: &Context, function: &Function, insts: &[Inst]) -> f32 {
    let (mut bank, mut total) = (0, 0);
    for inst in insts {
        total += context.timing(function, inst, bank).map_or(0, |timing| timing.cycles());
        bank = bank_after(inst, bank);
    }
    total as f32
}

fn spread(context: &Context, function: &mut Function, live: &Live, ring: Ring, usable: RegSet) -> Option<()> {
    let Lifted { mut body, back, variables, entering, leaving } = Lifted::new(context, function, live, ring)?;
    let registers = partition::assign(context, &body, &variables, usable)?;
    for operand in body.iter_mut().flat_map(|inst| &mut inst.operands).filter_map(Operand::as_reg_mut) {
        for reg in [&mut operand.read, &mut operand.write].into_iter().flatten().filter(|reg| reg.is_virtual()) {
            *reg = registers[reg.index()].into();
        }
    }
    let body = group_by_bank(context, function, body)?;
    let entering = entering.iter().map(|&(register, variable)| (registers[variable], register));
    let entry = shuffle(context, function, entering, usable, &body[0])?;
    let leaving = leaving.iter().map(|&(register, variable)| (register, registers[variable]));
    let exit = shuffle(context, function, leaving, usable, &body[0])?;

    let (blocks, cycles) = (&function.blocks, |insts| cycles(context, function, insts));
    let old = cycles(&blocks[ring.body].insts) + cycles(&blocks[ring.back].insts);
    let gain = (old - cycles(&body) - cycles(&back)) * blocks[ring.body].frequency;
    if gain > (cycles(&entry) + cycles(&exit)) * blocks[ring.before].frequency {
        let blocks = &mut function.blocks;
        blocks[ring.before].append(entry);
        (blocks[ring.body].insts, blocks[ring.back].insts) = (body, back);
        blocks[ring.after].insts.splice(0..0, exit);
    }
    Some(())
}

/// Makes moves, each a destination and a source, as if at once.
fn shuffle(
    context: &Context,
    function: &mut Function,
    pairs: impl Iterator<Item = (Register, Register)> + Clone,
    usable: RegSet,
    like: &Inst,
) -> Option<Vec<Inst>> {
    let spare =
        (usable - pairs.clone().flat_map(|(to, from)| [to, from]).collect()).iter().find(|it| it.file == File::General);
    let spare = spare.or(Some(context.convention.cursor)
        .filter(|&it| usable.contains(it) && context.same_width(File::General, File::Index)));
    let moves = pairs.map(|(to, from)| Move { to: to.into(), from: Source::Reg(from.into()), saves: None }).collect();
    let real = |reg: Reg| if reg.is_virtual() { spare } else { Some(reg.physical()) };
    let copy = |step: Move| match step.from {
        Source::Reg(from) => Some(Inst::copy(real(step.to)?, real(from)?, like.loc)),
        Source::Constant(_) => None,
    };
    moves::in_sequence(function, moves).into_iter().map(copy).collect()
}

/// The bank in which an instruction must run, if there is one. `Err` if its operands disagree.
fn required_bank(context: &Context, inst: &Inst) -> Result<Option<u32>, ()> {
    let is_near = |operand: &&Operand| {
        matches!(operand.as_reg().map(|it| it.constraint), Some(Constraint::Reach(Reach::Bank | Reach::Memory)))
    };
    let near = inst.operands.iter().filter(is_near).filter_map(|operand| operand.written_reg().or(operand.read_reg()));
    let mut banks = near.map(|reg| context.machine.bank_of(reg.physical()));
    let first = if inst.opcode == Opcode::Jump { Some(0) } else { banks.next() };
    if banks.all(|bank| Some(bank) == first) { Ok(first) } else { Err(()) }
}

/// Stays in each bank for as long as any instruction that is ready can run there.
fn group_by_bank(context: &Context, function: &Function, mut insts: Vec<Inst>) -> Option<Vec<Inst>> {
    let (mut graph, mut grouped, mut bank) = (Graph::default(), Vec::new(), 0);
    for window in schedule::windows(&mut insts) {
        graph.build(context, function, window, bank);
        let banks: Vec<_> = window.iter().map(|inst| required_bank(context, inst)).collect::<Result<_, _>>().ok()?;
        let mut done = 0;
        while let Some(index) =
            graph.candidates(done).min_by_key(|&index| banks[index].is_some_and(|needed| needed != bank))
        {
            if let Some(needed) = banks[index].filter(|&needed| needed != bank) {
                bank = needed;
                grouped.push(Inst::new(Opcode::Bank(bank as u8), [], window[index].loc));
            }
            grouped.push(window[index].clone());
            done |= 1 << index;
        }
    }
    Some(grouped)
}
