//! Finds the ways through the blocks that replace a loop, by running them on numbers where those are known.

use rustc_hash::FxHashMap;
use zsim_isa::{Place, Register, mask};
use zsim_mir::{Block, Function, Imm, Inst, Opcode, Operand};

use super::OldLoop;
use crate::context::Context;

/// A way that takes more blocks than this never ends.
const MOST_VISITS: usize = 256;

/// The blocks that are run, each with how often it repeats.
pub type Route = Vec<(Block, u64)>;

/// The registers whose values are known.
pub type Numbers = FxHashMap<Register, u128>;

#[derive(Clone)]
struct Walker {
    block: Block,
    numbers: Numbers,
    route: Route,
    /// The count of the hardware loop that has just begun.
    count: Option<u64>,
    /// How many trips have begun, in a loop that tests whether to go on.
    begun: u64,
}

/// Every route for a number of trips. There are several if the code tests something that `numbers` leaves open.
pub fn routes(
    context: &Context,
    after: &Function,
    old: &OldLoop,
    trips: u64,
    numbers: Numbers,
) -> Result<Vec<Route>, String> {
    let mut walkers = vec![Walker { block: old.entry, numbers, route: Route::new(), count: None, begun: 0 }];
    let mut routes = Vec::new();
    while let Some(mut walker) = walkers.pop() {
        if walker.route.len() > MOST_VISITS || routes.len() > MOST_VISITS {
            return Err("it never ends".to_owned());
        }
        for next in walker.run_block(context, after, old, trips)? {
            if next == old.exit {
                routes.push(walker.route.clone());
            } else if next.as_u32() < old.first_new_block {
                return Err(format!("it leaves for {next}"));
            } else {
                walkers.push(Walker { block: next, ..walker.clone() });
            }
        }
    }
    Ok(routes)
}

impl Walker {
    /// Returns the blocks that may come next.
    fn run_block(
        &mut self,
        context: &Context,
        after: &Function,
        old: &OldLoop,
        trips: u64,
    ) -> Result<Vec<Block>, String> {
        let data = &after.blocks[self.block];
        let (terminator, successors) = (data.terminator(), &data.successors);
        if terminator.opcode == Opcode::EndLoop {
            let count = self.count.take().filter(|&count| count > 0 && successors[0] == self.block);
            self.route.push((self.block, count.ok_or("a hardware loop has no count, or several blocks")?));
            for reg in data.insts.iter().flat_map(Inst::writes) {
                self.numbers.remove(&reg.physical());
            }
            return Ok(vec![successors[1]]);
        }

        self.route.push((self.block, 1));
        for inst in old.new_insts(after, self.block) {
            if inst.opcode == Opcode::BeginLoop {
                self.count = Some(self.number(context, &inst.operands[0]).ok_or("a count is not known")? as u64);
            }
            self.evaluate(context, inst);
        }
        Ok(match terminator.opcode {
            Opcode::LoopHead { .. } => vec![successors[usize::from(self.count == Some(0))]],
            _ if !data.is_conditional() => successors.to_vec(),
            _ if old.count.is_none() => {
                self.begun += 1;
                vec![successors[if self.begun < trips { old.way_back } else { 1 - old.way_back }]]
            }
            _ => {
                match terminator.guard.and_then(|it| Some((self.numbers.get(&it.predicate.physical())?, it.negated))) {
                    Some((&truth, negated)) => vec![successors[usize::from((truth != 0) == negated)]],
                    None => successors.to_vec(),
                }
            }
        })
    }

    fn number(&self, context: &Context, operand: &Operand) -> Option<u128> {
        match *operand {
            Operand::Imm(Imm::Int(number)) => Some(number as u128 & mask(context.machine.model.word_bits)),
            _ => self.numbers.get(&operand.read_reg()?.physical()).copied(),
        }
    }

    fn evaluate(&mut self, context: &Context, inst: &Inst) {
        let result = self.result(context, inst);
        for reg in inst.writes() {
            self.numbers.remove(&reg.physical());
        }
        if let Some((result, register)) = result.zip(inst.writes().next().map(|reg| reg.physical())) {
            self.numbers.insert(register, result & mask(context.machine.bits(register.file)));
        }
    }

    /// What an instruction gives its first operand, if that is all that it does.
    fn result(&self, context: &Context, inst: &Inst) -> Option<u128> {
        match inst.opcode {
            _ if inst.guard.is_some() => None,
            Opcode::Copy | Opcode::Constant => self.number(context, &inst.operands[1]),
            Opcode::Form(form) if context.machine.form(form).operands.len() == inst.operands.len() => {
                let meaning = context.machine.form(form).computation()?;
                let [(Place::Operand(0), result)] = meaning.results[..] else { return None };
                let (mut values, mut is_known) = (Vec::new(), true);
                meaning.evaluate(&mut values, |place| {
                    let Place::Operand(position) = place else {
                        is_known = false;
                        return 0;
                    };
                    let number = self.number(context, &inst.operands[usize::from(position)]);
                    is_known &= number.is_some();
                    number.unwrap_or(0)
                })?;
                is_known.then(|| values[usize::from(result.0)])
            }
            _ => None,
        }
    }
}
