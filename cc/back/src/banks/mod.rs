//! Spreads a crowded loop over several banks, and switches between them.
//!
//! The allocator works in bank 0 and uses the others as homes. A loop that overwrites more values than a bank holds
//! then spends its time moving them in and out. Here each such value gets one register for the whole loop, values
//! that are used together share a bank, and instructions are grouped by bank. The result is kept if it is faster.

mod partition;
mod values;
mod variables;

use zsim_ir::analysis::Loop;
use zsim_ir::debug::Loc;
use zsim_isa::{File, Reach, Register};
use zsim_mir::{Block, Constraint, Function, Inst, Opcode, Operand, Reg, Role};

use self::values::LoopInSsa;
use self::variables::{LoopOfVariables, VariableId};
use crate::allocate::moves::{self, Move, Source};
use crate::allocate::paid_registers;
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::frame::Needs;
use crate::live::{Live, Stage};
use crate::regset::RegSet;
use crate::schedule::{self, DependenceGraph};
use crate::timing::bank_after;

/// A loop is looked at if at least this many of its instructions visit a home, and more than this share of them.
const LEAST_TRAFFIC: usize = 6;
const CROWDED: f32 = 0.12;

/// A loop of one block, with the blocks on its three edges. In a hardware loop, the way back is the head.
#[derive(Clone, Copy)]
struct SingleBlockLoop {
    before: Block,
    body: Block,
    back: Block,
    after: Block,
}

/// The code of a loop that has been spread over banks.
struct Spread {
    /// The moves that take the variables to their registers, and those that take them back.
    entry: Vec<Inst>,
    exit: Vec<Inst>,
    body: Vec<Inst>,
    back: Vec<Inst>,
}

pub fn run(context: &Context, function: &mut Function, flow: &FlowAnalysis, needs: Needs) {
    if context.far_registers.is_empty() || context.skeleton.find(Role::Bank).is_none() {
        return;
    }
    let loops = flow.loops.inner_first().filter_map(|id| single_block_loop(function, flow, id));
    let crowded: Vec<_> = loops.filter(|&blocks| is_crowded(context, function, blocks)).collect();
    if crowded.is_empty() {
        return;
    }

    let live = Live::new(context, function, &flow.cfg, Stage::BeforeFrame);
    let mut usable = paid_registers(context, function) & (context.convention.allocatable | context.far_registers);
    if needs.frame_register {
        usable.remove(context.convention.frame_register);
    }
    if needs.cursor {
        usable.insert(context.convention.cursor);
    }
    for blocks in crowded {
        if let Some(spread) = spread(context, function, &live, blocks, usable)
            && is_faster(context, function, blocks, &spread)
        {
            function.blocks[blocks.before].append(spread.entry);
            function.blocks[blocks.body].insts = spread.body;
            function.blocks[blocks.back].insts = spread.back;
            function.blocks[blocks.after].insts.splice(0..0, spread.exit);
        }
    }
}

fn single_block_loop(function: &Function, flow: &FlowAnalysis, id: Loop) -> Option<SingleBlockLoop> {
    let &[header, other] = flow.loops.blocks(id) else { return None };
    let outside = |blocks: &[Block]| match *blocks {
        [first, second] => Some(if first == other { second } else { first }),
        _ => None,
    };
    let before = outside(flow.predecessors(header))?;
    let after = outside(&function.blocks[header].successors)?;
    match function.blocks[header].terminator().opcode {
        Opcode::LoopHead { .. } => Some(SingleBlockLoop { before, body: other, back: header, after }),
        _ => Some(SingleBlockLoop { before, body: header, back: other, after }),
    }
}

fn is_crowded(context: &Context, function: &Function, blocks: SingleBlockLoop) -> bool {
    let visits_home = |inst: &Inst| {
        let mut registers = inst.operands.iter().filter_map(Operand::reg).map(Reg::physical);
        registers
            .any(|register| context.is_far(register) || inst.opcode == Opcode::Copy && register.file == File::Index)
    };
    let insts = &function.blocks[blocks.body].insts;
    let traffic = insts.iter().filter(|inst| visits_home(inst)).count();
    let back = &function.blocks[blocks.back];
    (back.has_plain_jump() || back.terminator().opcode.tests_loop_count())
        && traffic >= LEAST_TRAFFIC
        && traffic as f32 > CROWDED * insts.len() as f32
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

fn is_faster(context: &Context, function: &Function, blocks: SingleBlockLoop, spread: &Spread) -> bool {
    let cycles = |insts| cycles(context, function, insts);
    let [before, body, back] = [blocks.before, blocks.body, blocks.back].map(|block| &function.blocks[block]);
    let saved_each_time = cycles(&body.insts) + cycles(&back.insts) - cycles(&spread.body) - cycles(&spread.back);
    saved_each_time * body.frequency > (cycles(&spread.entry) + cycles(&spread.exit)) * before.frequency
}

fn spread(
    context: &Context,
    function: &mut Function,
    live: &Live,
    blocks: SingleBlockLoop,
    mut usable: RegSet,
) -> Option<Spread> {
    // The moves on the way in come before a hardware loop has read its count. And if it makes no trip, they must leave
    // all that the moves on the way out read.
    if let Some(beginning) = function.blocks[blocks.before].loop_beginning() {
        usable = usable - beginning.reads().map(Reg::physical).collect();
        if live.at_start(blocks.back) != live.at_start(blocks.body) {
            return None;
        }
    }
    let LoopOfVariables { mut body, back, variables, entering, leaving } =
        LoopOfVariables::new(LoopInSsa::new(context, function, live, blocks)?)?;
    let registers = partition::assign(context, &body, &variables, usable)?;
    let register_of = |variable: VariableId| registers[variable].expect("each variable in use has a register");
    for reg in body.iter_mut().flat_map(Inst::operand_regs_mut).filter(|reg| reg.is_virtual()) {
        *reg = register_of(VariableId::named_by(*reg)).into();
    }
    let body = group_by_bank(context, function, body)?;

    let entering: Vec<_> = entering.into_iter().map(|(outside, variable)| (register_of(variable), outside)).collect();
    let leaving: Vec<_> = leaving.into_iter().map(|(outside, variable)| (outside, register_of(variable))).collect();
    let entry = parallel_move(context, function, &entering, usable, body[0].loc)?;
    let exit = parallel_move(context, function, &leaving, usable, body[0].loc)?;
    Some(Spread { entry, exit, body, back })
}

/// Makes moves, each a destination and a source, as if at once. `None` if a cycle finds no register to pass through.
fn parallel_move(
    context: &Context,
    function: &mut Function,
    pairs: &[(Register, Register)],
    usable: RegSet,
    loc: Loc,
) -> Option<Vec<Inst>> {
    let involved: RegSet = pairs.iter().flat_map(|&(to, from)| [to, from]).collect();
    let mut spare = (usable - involved).iter().find(|register| register.file == File::General);
    let cursor = context.convention.cursor;
    if spare.is_none() && usable.contains(cursor) && context.same_width(File::General, File::Index) {
        spare = Some(cursor);
    }

    let moves = pairs.iter().map(|&(to, from)| Move::new(to, Source::Reg(from.into()))).collect();
    let register_for = |reg: Reg| if reg.is_virtual() { spare } else { Some(reg.physical()) };
    let mut insts = Vec::new();
    for one in moves::in_sequence(function, moves) {
        let Source::Reg(from) = one.from else { unreachable!("every source is a register") };
        insts.push(Inst::copy(register_for(one.to)?, register_for(from)?, loc));
    }
    Some(insts)
}

/// The bank in which an instruction must run, if there is one. `Err` if its operands disagree.
fn required_bank(context: &Context, inst: &Inst) -> Result<Option<u32>, ()> {
    let is_near = |operand: &&Operand| {
        matches!(operand.as_reg().map(|it| it.constraint), Some(Constraint::Reach(Reach::Bank | Reach::Memory)))
    };
    let near = inst.operands.iter().filter(is_near).filter_map(Operand::reg);
    let mut banks = near.map(|reg| context.machine.bank_of(reg.physical()));
    let first = if inst.opcode == Opcode::Jump { Some(0) } else { banks.next() };
    if banks.all(|bank| Some(bank) == first) { Ok(first) } else { Err(()) }
}

/// Stays in each bank for as long as any instruction that is ready can run there.
fn group_by_bank(context: &Context, function: &Function, mut insts: Vec<Inst>) -> Option<Vec<Inst>> {
    let (mut graph, mut grouped, mut bank) = (DependenceGraph::default(), Vec::new(), 0);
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
