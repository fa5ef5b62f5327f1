//! Checks that a new `Branch` does what the guarded jump and the instructions that it has replaced did.
//!
//! Both are run on sample values. What is left to prove is that those instructions could move to the end of their
//! block, so they are put back there, for `equivalence`.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use zsim_ir::analysis::Cfg;
use zsim_isa::{OperandKind, Place, mask};
use zsim_mir::{Block, BlockData, Function, Imm, Inst, Opcode, Operand, Reg};

use crate::context::Context;
use crate::live::{Live, Stage};
use crate::regset::RegSet;

type Registers = FxHashMap<Reg, u128>;

/// The code after a pass, with each of its new branches as the instructions that it stands for. `None` if it has none.
pub fn expand(context: &Context, before: &Function, after: &Function) -> Result<Option<Function>, String> {
    let is_branch = |data: &BlockData| data.insts.last().is_some_and(|it| matches!(it.opcode, Opcode::Branch(_)));
    let was_guarded = |block: Block| {
        let jump = before.blocks.get(block).and_then(|old| old.insts.last());
        jump.is_some_and(|jump| jump.opcode == Opcode::Jump && jump.guard.is_some())
    };
    let fused: Vec<Block> =
        after.blocks.keys().filter(|&block| is_branch(&after.blocks[block]) && was_guarded(block)).collect();
    if fused.is_empty() {
        return Ok(None);
    }

    let live = Live::new(context, before, &Cfg::new(before), Stage::AfterFrame);
    let mut expanded = after.clone();
    for block in fused {
        let (old, new) = (&before.blocks[block], &mut expanded.blocks[block]);
        let branch = new.insts.pop().expect("it ends in a branch");
        let mut kept = new.insts.iter().peekable();
        let replaced: Vec<Inst> = old.insts.iter().filter(|&inst| kept.next_if_eq(&inst).is_none()).cloned().collect();
        let sides = [(&replaced[..], &old.successors[..]), (std::slice::from_ref(&branch), &new.successors[..])];
        compare(context, before, sides, live.at_end(before, block)).map_err(|fault| format!("{block}: {fault}"))?;
        new.insts.extend(replaced);
        new.successors = old.successors.clone();
    }
    Ok(Some(expanded))
}

/// Each side is some instructions that end in a conditional jump, and its successors.
fn compare(
    context: &Context,
    function: &Function,
    sides: [(&[Inst], &[Block]); 2],
    live: RegSet,
) -> Result<(), String> {
    let insts = || sides.iter().flat_map(|side| side.0);
    let mut inputs: Vec<Reg> = Vec::new();
    for (side, _) in sides {
        for (index, inst) in side.iter().enumerate() {
            let is_set = |reg: &Reg| side[..index].iter().any(|it| it.writes().any(|written| written == *reg));
            inputs.extend(inst.reads().filter(|reg| !is_set(reg)));
        }
    }
    inputs.sort_unstable();
    inputs.dedup();
    let samples = samples(context, insts(), inputs.len());

    // Each input counts through the samples as one digit of a number.
    for mut number in 0..samples.len().pow(inputs.len().min(4) as u32) {
        let mut start = Registers::default();
        for &reg in &inputs {
            start.insert(reg, samples[number % samples.len()] & mask(context.machine.bits(reg.physical().file)));
            number /= samples.len();
        }
        let mut ends = [start.clone(), start];
        let mut targets = [None; 2];
        for ((insts, successors), (registers, target)) in sides.into_iter().zip(ends.iter_mut().zip(&mut targets)) {
            let mut is_taken = false;
            for inst in insts {
                is_taken =
                    run(context, function, inst, registers).ok_or("a branch has replaced what is no computation")?;
            }
            *target = Some(successors[usize::from(!is_taken)]);
        }
        if targets[0] != targets[1] {
            return Err("a branch goes another way than its comparison did".to_owned());
        }
        let mut changed = insts().flat_map(Inst::writes).filter(|reg| live.contains(reg.physical()));
        if let Some(reg) = changed.find(|reg| ends[0].get(reg) != ends[1].get(reg)) {
            return Err(format!("a branch leaves another value in {reg}"));
        }
    }
    Ok(())
}

/// The edges of the integers, and the neighbours of each immediate. A lone input also gets each bit by itself.
fn samples<'a>(context: &Context, insts: impl Iterator<Item = &'a Inst>, inputs: usize) -> Vec<u128> {
    let word_bits = context.machine.model.word_bits;
    let sign = 1 << (word_bits - 1);
    let mut samples = vec![0, 1, 2, u128::MAX, sign, sign - 1, 0xc002_6bb1_c0b5_9516];
    for value in insts.flat_map(|inst| &inst.operands).filter_map(Operand::as_imm).map(bits_of) {
        samples.extend([value.wrapping_sub(1), value, value.wrapping_add(1), value.wrapping_neg()]);
    }
    if inputs == 1 {
        samples.extend((0..word_bits).flat_map(|bit| [1 << bit, !(1 << bit)]));
    }
    samples.sort_unstable();
    samples.dedup();
    samples
}

/// An address stands for some number of its own.
fn bits_of(value: Imm) -> u128 {
    match value {
        Imm::Int(number) => number as u128,
        address => FxBuildHasher.hash_one(address).into(),
    }
}

/// Runs an instruction, and says whether it has taken a jump.
fn run(context: &Context, function: &Function, inst: &Inst, registers: &mut Registers) -> Option<bool> {
    let holds = inst.guard.is_none_or(|guard| (registers.get(&guard.predicate) == Some(&1)) != guard.negated);
    if !holds || inst.opcode == Opcode::Jump {
        return Some(holds);
    }
    let form = context.machine.form(context.form_of(function, inst).filter(|_| inst.memory().is_none())?);
    let operand_at = |position: u8| {
        let labels = form.operands[..position.into()].iter().filter(|spec| spec.kind == OperandKind::Target).count();
        inst.operands.get(usize::from(position) - labels).filter(|_| form.operand(position).kind != OperandKind::Target)
    };
    let read = |place: Place| match (place, if let Place::Operand(at) = place { operand_at(at) } else { None }) {
        (_, Some(&Operand::Imm(value))) => bits_of(value),
        (Place::Operand(position), Some(Operand::Reg(operand))) => {
            let value = operand.read.and_then(|reg| registers.get(&reg)).copied().unwrap_or(0);
            match form.operand(position).kind {
                OperandKind::Register(spec) if let Some(ty) = spec.modifiers => operand.modifiers.apply(ty, value),
                _ => value,
            }
        }
        _ => 0,
    };
    let mut values = Vec::new();
    form.meaning.evaluate(&mut values, read)?;
    for &(place, value) in &form.meaning.results {
        if let Place::Operand(position) = place {
            registers.insert(operand_at(position)?.written_reg()?, values[value.index()]);
        }
    }
    let condition = form.effects.transfer.and_then(|transfer| transfer.condition);
    Some(condition.is_some_and(|condition| values[condition.index()] != 0))
}
