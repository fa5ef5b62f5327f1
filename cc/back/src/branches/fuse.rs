//! Makes one compare-and-branch of a comparison and the guarded jump that reads it, where that takes fewer cycles.
//!
//! The instruction that feeds the comparison may join them: a mask for a bit test, or the step of a counter for a
//! decrement-and-branch. This comes last, when guards have had their chance and the layout says which way a jump goes.
//! The passes before it ask `Prices` what a branch will cost.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use zsim_ir::analysis::Cfg;
use zsim_isa::{OperandKind, Place, Type};
use zsim_mir::{Block, Constraint, Function, Guard, Inst, Opcode, Operand, Reg, RegOperand};

use super::conditions::{Bindings, ConditionalJump, Expression, Wanted, as_immediate};
use super::layout::is_bare_return;
use super::{body, cycles, jump_cycles};
use crate::context::Context;
use crate::live::{Live, Stage};
use crate::pipeliner::PipelinedLoop;
use crate::regset::RegSet;
use crate::schedule::is_barrier;

/// How far before its jump a comparison, or what feeds it, is looked for.
const REACH: usize = 64;

/// A way to jump to one successor, and else go on.
#[derive(Clone)]
struct Way {
    /// Its cycles if it is not taken, less those of the instructions that it replaces.
    issue: f32,
    /// What it adds if it is taken.
    taken: f32,
    /// The branch and the positions of what it replaces, unless it is the guarded jump itself.
    fusion: Option<(Inst, SmallVec<[usize; 2]>)>,
}

/// The ways to end a block that has a guarded jump.
pub struct Prices {
    successors: [Block; 2],
    /// By successor: its chance, the ways to jump there, and the cycles of a plain jump there.
    chances: [f32; 2],
    ways: [Vec<Way>; 2],
    plain: [f32; 2],
}

/// The kernels of pipelined loops are left as they are.
pub fn run(context: &Context, function: &mut Function, layout: &[Block], pipelined: &[PipelinedLoop]) {
    let kernels: FxHashSet<Block> = pipelined.iter().flat_map(|it| &it.kernels).copied().collect();
    let live = Live::new(context, function, &Cfg::new(&*function), Stage::AfterFrame);
    for (position, &block) in layout.iter().enumerate().filter(|(_, block)| !kernels.contains(block)) {
        let needed = live.at_end(function, block);
        fuse_block(context, function, block, needed, layout.get(position + 1).copied());
    }
}

/// `needed` is what is live after the block, and `next` is the block that follows it in the layout.
fn fuse_block(context: &Context, function: &mut Function, block: Block, needed: RegSet, next: Option<Block>) {
    let Some(prices) = Prices::find(context, function, block, Some(needed)) else { return };
    let (_, side, Way { fusion: Some((branch, replaced)), .. }) = prices.cheapest(next, true) else { return };
    let data = &mut function.blocks[block];
    *data.terminator_mut() = branch.clone();
    for &index in replaced {
        data.insts.remove(index);
    }
    if side == 1 {
        data.successors.swap(0, 1);
        data.probability = 1.0 - data.probability;
    }
}

impl Prices {
    /// `None` unless the block ends in a guarded jump, on a machine that has jumps with conditions.
    pub fn of(context: &Context, function: &Function, block: Block) -> Option<Prices> {
        Prices::find(context, function, block, None)
    }

    /// How much more it is worth to fall through to a successor than if nothing could be fused. That is 0 unless the
    /// machine's jumps favour one way, or have penalties of their own.
    pub fn gain_by_fusion(&self, to: Block) -> f32 {
        let gain = |may_fuse| self.cheapest(None, may_fuse).0 - self.cheapest(Some(to), may_fuse).0;
        gain(true) - gain(false)
    }

    /// What the best way to jump to a successor saves against the guarded jump, if it is taken with this chance.
    pub fn saving(&self, to: Block, chance: f32) -> f32 {
        let ways = &self.ways[usize::from(to == self.successors[1])];
        let cost = |way: &Way| way.issue + chance * way.taken;
        cost(&ways[0]) - ways.iter().map(cost).fold(f32::INFINITY, f32::min)
    }

    /// The cycles of the terminator if `next` follows the block, the successor that it jumps to, and how. Of equals, the
    /// guarded jump wins.
    fn cheapest(&self, next: Option<Block>, may_fuse: bool) -> (f32, usize, &Way) {
        let mut best: Option<(f32, usize, &Way)> = None;
        for is_fused in [false, may_fuse] {
            for side in [0, 1] {
                let onward = if next == Some(self.successors[1 - side]) { 0.0 } else { self.plain[1 - side] };
                for way in self.ways[side].iter().filter(|way| way.fusion.is_some() == is_fused) {
                    let cost = way.issue + self.chances[side] * way.taken + self.chances[1 - side] * onward;
                    if best.is_none_or(|best| cost < best.0) {
                        best = Some((cost, side, way));
                    }
                }
            }
        }
        best.expect("the guarded jump is one way")
    }

    /// Unless it is told what is `needed` after the block, it takes that to be all but the predicates.
    fn find(context: &Context, function: &Function, block: Block, needed: Option<RegSet>) -> Option<Prices> {
        let data = &function.blocks[block];
        let jump = data.terminator();
        let guard = jump.guard.filter(|_| jump.opcode == Opcode::Jump && !context.conditional_jumps.is_empty())?;
        let successors = [data.successors[0], data.successors[1]];

        // A jump to a lone return becomes that return, which would have run anyway. Code that is to be small counts
        // only instructions.
        let (is_small, whole) = (context.prefers_size(), jump_cycles(context));
        let returns = successors.map(|to| is_bare_return(function, to));
        let plain = returns.map(|returns| if is_small { 1.0 } else { whole * f32::from(!returns) });
        let mut ways = returns.map(|returns| {
            let taken = if returns && context.machine.predication { -1.0 } else { whole - 1.0 };
            vec![Way { issue: 1.0, taken: if is_small { 0.0 } else { taken }, fusion: None }]
        });
        let fuser = Fuser { context, function, insts: body(data), jump, needed };
        fuser.add_ways(guard, &mut ways);
        let chances = if is_small { [1.0; 2] } else { [data.probability, 1.0 - data.probability] };
        Some(Prices { successors, chances, ways, plain })
    }
}

struct Fuser<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    /// The block without its jump.
    insts: &'a [Inst],
    jump: &'a Inst,
    needed: Option<RegSet>,
}

/// Instructions that one branch may replace.
struct Group {
    /// Their positions, the last first.
    positions: SmallVec<[usize; 2]>,
    /// The value of the predicate, in terms of the registers as they would be without these instructions.
    condition: Expression,
    /// The register that they leave changed, and its new value in the same terms.
    update: Option<(Reg, Expression)>,
}

impl Fuser<'_> {
    fn add_ways(&self, guard: Guard, ways: &mut [Vec<Way>; 2]) {
        let Some(comparison) = self.last_writer(guard.predicate, self.insts.len()) else { return };
        let own_guard = self.insts[comparison].guard;
        if self.is_needed(guard.predicate, false) || own_guard.is_some_and(|own| own.predicate != guard.predicate) {
            return;
        }
        for group in self.groups(comparison) {
            let replaced: f32 = group.positions.iter().map(|&at| self.cycles(&self.insts[at])).sum();
            for (side, ways) in ways.iter_mut().enumerate() {
                let jumps_if = Guard { negated: guard.negated != (side == 1), ..guard };
                // The second comparison of a chain leaves the predicate alone under a false guard. So the jump
                // that has the same guard is taken only if both comparisons allow it.
                if own_guard.is_some_and(|own| own != jumps_if || group.update.is_some()) {
                    continue;
                }
                let condition =
                    if jumps_if.negated { group.condition.clone().inverted() } else { group.condition.clone() };
                let wanted = Wanted::new(&condition, group.update.as_ref().map(|(reg, value)| (*reg, value)));
                for jump in &self.context.conditional_jumps {
                    let form = self.context.machine.form(jump.form);
                    for branch in wanted.matches(form, jump).filter_map(|it| self.branch(jump, &it, comparison)) {
                        let taken = if self.context.prefers_size() { 0.0 } else { form.taken as f32 };
                        let issue = self.cycles(&branch) - replaced;
                        ways.push(Way { issue, taken, fusion: Some((branch, group.positions.clone())) });
                    }
                }
            }
        }
    }

    fn cycles(&self, inst: &Inst) -> f32 {
        cycles(self.context, self.function, std::slice::from_ref(inst))
    }

    fn is_needed(&self, reg: Reg, by_default: bool) -> bool {
        self.needed.map_or(by_default, |needed| needed.contains(reg.physical()))
    }

    /// The last instruction before `end` that writes a register, unless a barrier is in the way.
    fn last_writer(&self, reg: Reg, end: usize) -> Option<usize> {
        let backwards = (0..end).rev().take(REACH);
        let mut free = backwards.take_while(|&at| !is_barrier(&self.insts[at]));
        free.find(|&at| self.insts[at].writes().any(|written| written == reg))
    }

    /// The comparison alone, and with each instruction that last writes one of its operands.
    fn groups(&self, comparison: usize) -> Vec<Group> {
        let alone = self.value(comparison, None).map(|condition| Group {
            positions: [comparison][..].into(),
            condition,
            update: None,
        });
        let sources = self.insts[comparison].operands.iter().skip(1).filter_map(Operand::read_reg);
        let fed = sources.filter_map(|source| self.group_with_writer(comparison, source));
        alone.into_iter().chain(fed).filter(|group| self.can_sink(&group.positions)).collect()
    }

    fn group_with_writer(&self, comparison: usize, source: Reg) -> Option<Group> {
        let writer = self.last_writer(source, self.insts.len()).filter(|&at| self.insts[at].guard.is_none())?;
        let (is_needed, jumps) = (self.is_needed(source, true), &self.context.conditional_jumps);
        if is_needed && !jumps.iter().any(ConditionalJump::has_update) {
            return None;
        }
        let value = self.value(writer, None)?;
        let condition = self.value(comparison, (writer < comparison).then_some((source, &value)))?;
        let positions = [comparison.max(writer), comparison.min(writer)].into();
        Some(Group { positions, condition, update: is_needed.then_some((source, value)) })
    }

    /// What an instruction with one result computes, with an expression in place of one register.
    fn value(&self, position: usize, fed: Option<(Reg, &Expression)>) -> Option<Expression> {
        let inst = &self.insts[position];
        let form = self.context.machine.form(self.context.form_of(self.function, inst)?);
        let meaning = form.computation().filter(|_| form.operands.len() == inst.operands.len())?;
        let [(Place::Operand(_), result)] = meaning.results[..] else { return None };
        Expression::of(meaning, result, &|position, ty: Type| match inst.operands[usize::from(position)] {
            Operand::Imm(value) => Some(Expression::immediate(value, ty)),
            Operand::Reg(operand) => match (operand.read?, fed) {
                (reg, Some((source, value))) if reg == source => {
                    let is_whole = ty.is_int() && ty.bits() == self.context.machine.bits(reg.physical().file);
                    (is_whole && operand.modifiers == Default::default()).then(|| value.clone())
                }
                (reg, _) => Some(Expression::Register(reg, operand.modifiers)),
            },
        })
    }

    /// Whether some instructions can move past all the others that follow them.
    fn can_sink(&self, positions: &[usize]) -> bool {
        let stack_pointer = Reg::from(self.context.convention.stack_pointer);
        let writes = |inst: &Inst, reg: Reg| inst.writes().any(|written| written == reg);
        positions.iter().all(|&position| {
            let moved = &self.insts[position];
            let mut others =
                (position..self.insts.len()).filter(|at| !positions.contains(at)).map(|at| &self.insts[at]);
            !writes(moved, stack_pointer)
                && others.all(|other| {
                    !other.reads().any(|reg| writes(moved, reg))
                        && !moved.reads().chain(moved.writes()).any(|reg| writes(other, reg))
                })
        })
    }

    /// The instruction for a match, if its registers are in reach.
    fn branch(&self, jump: &ConditionalJump, bindings: &Bindings, comparison: usize) -> Option<Inst> {
        let machine = self.context.machine;
        let mut operands = SmallVec::<[Operand; 3]>::new();
        for (spec, binding) in machine.form(jump.form).operands.iter().zip(bindings) {
            operands.push(match (spec.kind, binding) {
                (OperandKind::Target, _) => continue,
                (OperandKind::Register(kind), &Some(Expression::Register(reg, modifiers)))
                    if machine.banks_that_reach(kind.reach, reg.physical()) & 1 != 0 =>
                {
                    let (read, write) = (Some(reg).filter(|_| spec.read), Some(reg).filter(|_| spec.written));
                    Operand::Reg(RegOperand { read, write, constraint: Constraint::Reach(kind.reach), modifiers })
                }
                (kind, &Some(Expression::Number(number))) => Operand::Imm(as_immediate(kind, number)),
                (_, &Some(Expression::Address(address))) => Operand::Imm(address),
                _ => return None,
            });
        }
        // A chain has kept the jump of its first block, and the debugger must see the end of its last.
        let comparison = &self.insts[comparison];
        let origin = self.jump.origin.max(comparison.origin);
        Some(Inst { guard: comparison.guard, origin, ..Inst::new(Opcode::Branch(jump.form), operands, self.jump.loc) })
    }
}
