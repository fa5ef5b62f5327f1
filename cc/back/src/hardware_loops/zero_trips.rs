//! Leaves the test for a count of 0 to the instruction that opens the loop, which makes it anyway.
//!
//! A loop that is tested at its top and makes no trip leaves each phi at its first value. So the test can go if the code
//! that skips the loop brings those very values to where the two ways join.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::{Loc, SourceNote};
use zsim_isa::Op;
use zsim_mir::{Block, Function, Imm, Inst, Opcode, Operand, Reg};

use crate::context::Context;

/// A branch around a hardware loop, which is taken if its count is 0.
pub struct ZeroTest {
    /// The block that ends in the branch.
    test: Block,
    preheader: Block,
    head: Block,
    /// The way on from the loop's head, and the way around the loop from the test. They meet at one join.
    way_out: Way,
    bypass: Way,
    /// The carriers that must now start at a value, since the bypass gave one in their place.
    starts: Vec<(Reg, Reg)>,
}

/// A path to a join.
struct Way {
    /// Where it starts, and then the blocks that it passes. Those only set constants for the join's phis.
    blocks: Vec<Block>,
    join: Block,
}

/// The most blocks that a way passes.
const LONGEST_WAY: usize = 3;

type Constants = SecondaryMap<Reg, Option<Imm>>;

impl ZeroTest {
    /// The test that guards the loop at `head`, if it can go and that saves time.
    pub fn find(
        context: &Context,
        function: &Function,
        cfg: &Cfg,
        constants: &Constants,
        head: Block,
    ) -> Option<ZeroTest> {
        let blocks = &function.blocks;
        let &preheader = cfg.predecessors(head).iter().find(|&&from| blocks[from].loop_beginning().is_some())?;
        let &[test] = cfg.predecessors(preheader) else { return None };
        let count = blocks[preheader].loop_beginning()?.operands[0].read_reg()?;
        let if_zero = successor_if_zero(context, function, constants, test, count).filter(|&to| to != preheader)?;

        let way_out = Way::follow(function, cfg, head, blocks[head].successors[1])?;
        let bypass = Way::follow(function, cfg, test, if_zero).filter(|bypass| bypass.join == way_out.join)?;
        let setup = &blocks[preheader].insts[..blocks[preheader].insts.len() - 2];
        if !blocks[preheader].phis.is_empty() || !setup.iter().all(|it| is_harmless(context, it)) {
            return None;
        }
        // When the loop is skipped, its setup now runs for nothing.
        let setup_size =
            setup.iter().filter(|inst| !matches!(inst.opcode, Opcode::Bind(_) | Opcode::Undefined)).count();
        if blocks[test].edge_frequency(if_zero) * setup_size as f32 > 2.0 * blocks[preheader].frequency {
            return None;
        }

        let is_same = |first: Reg, second: Reg| {
            first == second || (constants[first].is_some() && constants[first] == constants[second])
        };
        let is_undefined = |reg: Reg| setup.iter().any(|it| it.opcode == Opcode::Undefined && it.writes().eq([reg]));
        let mut starts: Vec<(Reg, Reg)> = Vec::new();
        for phi in &blocks[bypass.join].phis {
            let (after_loop, wanted) = (phi.arg(way_out.last()), phi.arg(bypass.last()));
            let carrier = blocks[head].phis.iter().find(|own| own.result == after_loop);
            let start = starts.iter().find(|start| start.0 == after_loop).map(|start| start.1);
            let given = start.or(carrier.map(|own| own.arg(preheader))).unwrap_or(after_loop);
            if is_undefined(given) {
                starts.push((after_loop, wanted));
            } else if !is_same(given, wanted) {
                return None;
            }
        }
        Some(ZeroTest { test, preheader, head, way_out, bypass, starts })
    }

    pub fn fold(self, function: &mut Function, constants: &Constants) {
        self.forget_notes(function);
        let ZeroTest { test, preheader, head, bypass, starts, .. } = self;
        for (carrier, mut start) in starts {
            if let Some(constant) = constants[start] {
                start = function.add_reg(function.file(carrier));
                function.blocks[preheader].append([Inst::constant(start, constant, Loc::UNKNOWN)]);
            }
            let phi = function.blocks[head].phis.iter_mut().find(|phi| phi.result == carrier).expect("it is a phi");
            phi.args.retain(|&(from, _)| from != preheader);
            phi.args.push((preheader, start));
        }

        let blocks = &mut function.blocks;
        for phi in &mut blocks[bypass.join].phis {
            phi.args.retain(|&(from, _)| from != bypass.last());
        }
        blocks[test].terminator_mut().guard = None;
        blocks[test].successors = [preheader][..].into();
        blocks[head].terminator_mut().opcode = Opcode::LoopHead { may_skip: true };
    }

    /// The blocks around the loop will run whatever the count. So no statement begins in them any more, and what they
    /// assign is unknown after the loop.
    fn forget_notes(&self, function: &mut Function) {
        let around = self.way_out.blocks[1..].iter().chain(&self.bypass.blocks[1..]);
        let mut unknowns = Vec::new();
        for &block in around.chain([&self.preheader]) {
            function.blocks[block].insts.retain(|inst| {
                let Opcode::Bind(note) = &inst.opcode else { return true };
                match **note {
                    SourceNote::Assign { .. } => {
                        unknowns.push(Inst::new(Opcode::Bind(Box::new(note.with_formula(None))), [], inst.loc));
                        true
                    }
                    SourceNote::Statement(_) => false,
                    _ => true,
                }
            });
        }
        function.blocks[self.way_out.last()].append(unknowns);
    }
}

impl Way {
    /// The way that starts with an edge, if it soon comes to a join and does nothing else.
    fn follow(function: &Function, cfg: &Cfg, from: Block, to: Block) -> Option<Way> {
        let is_trivial = |inst: &Inst| {
            inst.guard.is_none() && matches!(inst.opcode, Opcode::Constant | Opcode::Bind(_) | Opcode::Jump)
        };
        let mut way = Way { blocks: vec![from], join: to };
        while cfg.predecessors(way.join).len() == 1 {
            let data = &function.blocks[way.join];
            if way.blocks.len() > LONGEST_WAY || !data.phis.is_empty() || !data.insts.iter().all(is_trivial) {
                return None;
            }
            way.blocks.push(std::mem::replace(&mut way.join, data.successors[0]));
        }
        Some(way)
    }

    /// The block from which it enters the join.
    fn last(&self) -> Block {
        self.blocks[self.blocks.len() - 1]
    }
}

/// Where a block goes if `count` is 0, if that is all that it tests.
fn successor_if_zero(
    context: &Context,
    function: &Function,
    constants: &Constants,
    block: Block,
    count: Reg,
) -> Option<Block> {
    let data = &function.blocks[block];
    let guard = data.terminator().guard?;
    let comparison = data.insts.iter().rfind(|inst| inst.writes().any(|reg| reg == guard.predicate))?;
    let (&Opcode::Form(form), None, [_, left, right]) =
        (&comparison.opcode, comparison.guard, &comparison.operands[..])
    else {
        return None;
    };
    let is_zero = |it: &Operand| it.as_imm().or_else(|| constants[it.read_reg()?]) == Some(Imm::Int(0));
    let holds_if_zero = match context.forms.facts(form).binary? {
        Op::Eq | Op::ULe => true,
        Op::Ne | Op::UGt => false,
        _ => return None,
    };
    let is_test = left.read_reg() == Some(count) && is_zero(right);
    is_test.then(|| data.successors[usize::from(holds_if_zero == guard.negated)])
}

/// Whether an instruction may run where the program would not have run it.
fn is_harmless(context: &Context, inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::Bind(_)) || (context.is_removable(inst) && inst.memory().is_none())
}
