//! Checks that the blocks which replace a pipelined loop do what the loop did.
//!
//! The two are never in step, so no block is a cut point. Instead both are run on symbols from the loop's entry to its
//! exit, for one number of trips after another, and must have the same effects in a sound order and leave the same in
//! every live register. The numbers go up until every new block has run, and then for several more turns of the longest
//! kernel. Further turns repeat the same instructions on trips that far apart, so they can show nothing new.
//!
//! A hardware loop's arithmetic on its count is really done, on those numbers and on some large ones. Where accesses that
//! might overlap have changed order, the pointers are given each distance at which they do overlap, and the code must
//! then go another way.

mod route;

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_ir::analysis::Cfg;
use zsim_isa::{Register, mask};
use zsim_mir::{Block, Function, Imm, Inst, Opcode, Operand, Reg};

use self::route::{Numbers, Route, routes};
use super::execute::{Assumptions, Execution, Symbolic, Version};
use super::is_unchanged;
use crate::check::{Verdict, order};
use crate::context::Context;
use crate::live::{Live, Stage};
use crate::regset::RegSet;

/// A block that has not run for this many trips never will.
const MOST_TRIPS: u64 = 64;

/// How many turns of a hardware loop are run, beyond those that fill the pipeline. The rest are skipped in both versions.
const TURNS: u64 = 3;
const MOST_STAGES: u64 = 8;

/// A loop of one block, as it was.
struct OldLoop {
    /// Where the versions part: the preheader of a hardware loop, or else the header.
    entry: Block,
    /// How many of its instructions they share.
    shared: usize,
    header: Block,
    exit: Block,
    /// Which of the header's successors is itself.
    way_back: usize,
    /// For a hardware loop: its count, and whether that may be 0.
    count: Option<(Operand, bool)>,
    first_new_block: u32,
}

struct Comparison<'a> {
    context: &'a Context<'a>,
    before: &'a Function,
    after: &'a Function,
    old: OldLoop,
    live: &'a Live<'a>,
}

/// What one version has done between the entry and the exit.
struct Outcome<'a> {
    execution: Execution<'a>,
    /// Whether to go on, after each trip of a loop that tests that.
    conditions: Vec<Option<Symbolic>>,
}

pub fn check(context: &Context, before: &Function, after: &Function) -> Verdict {
    let is_changed = |&(block, data): &(Block, _)| {
        !after.blocks[block].insts.is_empty() && !is_unchanged(data, &after.blocks[block])
    };
    let entries: Vec<Block> = before.blocks.iter().filter(is_changed).map(|(block, _)| block).collect();
    if entries.is_empty() {
        return Ok(());
    }
    let live = Live::new(context, before, &Cfg::new(before), Stage::AfterFrame);
    for entry in entries {
        let old =
            OldLoop::at(before, after, entry).ok_or(format!("{entry} has changed, but starts no loop of one block"))?;
        Comparison { context, before, after, old, live: &live }
            .check()
            .map_err(|fault| format!("from {entry}: {fault}"))?;
    }
    Ok(())
}

impl OldLoop {
    fn at(before: &Function, after: &Function, entry: Block) -> Option<OldLoop> {
        let data = &before.blocks[entry];
        let count = data.loop_beginning().map(|beginning| (beginning.operands[0], data.is_conditional()));
        let (header, shared) = if count.is_some() { (data.successors[0], data.insts.len() - 2) } else { (entry, 0) };
        let successors = &before.blocks[header].successors;
        let way_back = successors.iter().position(|&next| next == header)?;
        let exit = *successors.get(1 - way_back)?;
        let first_new_block = before.blocks.len() as u32;
        let is_shared = after.blocks[entry].insts.starts_with(&data.insts[..shared]);
        is_shared.then_some(OldLoop { entry, shared, header, exit, way_back, count, first_new_block })
    }

    /// The instructions of a block that are part of the replacement.
    fn new_insts<'f>(&self, after: &'f Function, block: Block) -> &'f [Inst] {
        &after.blocks[block].insts[if block == self.entry { self.shared } else { 0 }..]
    }
}

impl<'a> Comparison<'a> {
    fn check(&self) -> Verdict {
        let least = match self.old.count {
            Some((Operand::Imm(Imm::Int(trips)), _)) => {
                return self.check_trips(trips as u64 & self.largest_count()).map(drop);
            }
            Some((_, true)) => 0,
            _ => 1,
        };
        let mut unseen = self.new_blocks();
        let longest = unseen.iter().map(|&block| self.trips_in(block)).max().unwrap_or(1).max(unseen.len() as u64 / 2);
        let mut last = MOST_TRIPS;
        let mut trips = least;
        while trips <= last {
            let had_unseen = !unseen.is_empty();
            for (block, _) in self.check_trips(trips)?.into_iter().flatten() {
                unseen.remove(&block);
            }
            if had_unseen && unseen.is_empty() {
                last = trips + TURNS * longest;
            }
            trips += 1;
        }
        if let Some(block) = unseen.into_iter().min() {
            return Err(format!("{block} never runs"));
        }
        if self.old.count.is_some() {
            self.check_trips(self.largest_count())?;
            self.check_trips(self.largest_count() / 2 + 1)?;
        }
        Ok(())
    }

    fn largest_count(&self) -> u64 {
        mask(self.context.machine.model.word_bits) as u64
    }

    fn new_blocks(&self) -> FxHashSet<Block> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![self.old.entry]);
        while let Some(block) = pending.pop() {
            if found.insert(block) {
                let successors = self.after.blocks[block].successors.iter();
                pending.extend(successors.filter(|next| next.as_u32() >= self.old.first_new_block));
            }
        }
        found
    }

    /// How many trips a turn of a hardware loop makes, going by its length. If that is wrong, the versions differ.
    fn trips_in(&self, block: Block) -> u64 {
        ((self.after.blocks[block].insts.len() - 1) / (self.before.blocks[self.old.header].insts.len() - 1).max(1))
            as u64
    }

    fn numbers_for(&self, trips: u64) -> Numbers {
        let counter = self.old.count.and_then(|(operand, _)| operand.read_reg());
        counter.map(|reg| (reg.physical(), trips.into())).into_iter().collect()
    }

    /// Returns the routes that it has checked.
    fn check_trips(&self, trips: u64) -> Result<Vec<Route>, String> {
        let check_all = || {
            let routes = routes(self.context, self.after, &self.old, trips, self.numbers_for(trips))?;
            routes.iter().try_for_each(|route| self.check_route(trips, route))?;
            Ok(routes)
        };
        check_all().map_err(|fault: String| format!("with {trips} trips, {fault}"))
    }

    fn check_route(&self, trips: u64, route: &Route) -> Verdict {
        let mut new_insts: Vec<&Inst> = Vec::new();
        let mut skipped = 0;
        for &(block, count) in route {
            let turns = count.min(TURNS + MOST_STAGES);
            skipped += (count - turns) * self.trips_in(block);
            for _ in 0..turns {
                new_insts.extend(self.old.new_insts(self.after, block));
            }
        }
        let run = trips.checked_sub(skipped).filter(|&run| run <= MOST_TRIPS * MOST_STAGES);
        let old_insts = self.unrolled(run.ok_or("it makes another number of trips")?);

        let old = self.execute(Version::Before, old_insts.iter().collect());
        let new = self.execute(Version::After, new_insts);
        if old.conditions != new.conditions {
            return Err("it goes on under other conditions".to_owned());
        }
        let effects = &old.execution.effects;
        let old_indices = order::match_up(self.context, effects, &new.execution.effects, |_| false)?;
        let mut refuted = FxHashMap::default();
        let is_ruled_out =
            |earlier: &Inst, later: &Inst| self.is_ruled_out((earlier, later), trips, route, &mut refuted);
        order::check_order_unless(self.context, self.before, effects, old_indices, is_ruled_out)?;

        let must_agree = self.live.at_start(self.old.exit) | self.always_live();
        match must_agree.iter().find(|&register| old.execution.get(register) != new.execution.get(register)) {
            Some(register) => Err(format!("{register} holds another value at {}", self.old.exit)),
            None => Ok(()),
        }
    }

    fn always_live(&self) -> RegSet {
        let convention = &self.context.convention;
        convention.standing_steps.iter().map(|&(register, _)| register).chain([convention.stack_pointer]).collect()
    }

    /// The old loop's trips one after another, with what is known of each access made true of its own trip.
    fn unrolled(&self, trips: u64) -> Vec<Inst> {
        let mut insts = Vec::new();
        let mut renamed: FxHashMap<(Reg, u64), Reg> = FxHashMap::default();
        for trip in 0..trips {
            for inst in &self.before.blocks[self.old.header].insts {
                let mut inst = inst.clone();
                if let Some(memory) = inst.memory_mut() {
                    let fresh = Reg::from_index(self.before.files.len() + renamed.len());
                    match memory.stride {
                        Some(stride) => memory.offset = memory.offset.wrapping_add(i32::from(stride) * trip as i32),
                        None => memory.base = memory.base.map(|base| *renamed.entry((base, trip)).or_insert(fresh)),
                    }
                }
                insts.push(inst);
            }
        }
        insts
    }

    fn execute<'i>(&self, version: Version, insts: Vec<&'i Inst>) -> Outcome<'i>
    where
        'a: 'i,
    {
        let agreed = self.live.at_start(self.old.header) | self.live.at_start(self.old.exit) | self.always_live();
        let mut execution = Execution::new(self.context, version, agreed).with_renamed_loads();
        let mut conditions = Vec::new();
        for bundle in insts.chunk_by(|_, part| part.joins_bundle) {
            let first_effect = execution.effects.len();
            for &inst in bundle {
                // Nothing is assumed, so that both versions treat a guard alike.
                if inst.opcode.is_ordinary() || inst.is_conditional_jump() {
                    execution.run(inst, &mut Assumptions::default());
                }
                if inst.is_conditional_jump() && self.old.count.is_none() {
                    conditions.push(execution.branch_condition(inst));
                }
            }
            execution.effects[first_effect..].sort_by_key(|effect| matches!(effect.inst.opcode, Opcode::Store(_)));
        }
        Outcome { execution, conditions }
    }

    /// Whether the route is never taken with pointers at which two accesses overlap. `refuted` remembers the answers.
    fn is_ruled_out(
        &self,
        (earlier, later): (&Inst, &Inst),
        trips: u64,
        route: &Route,
        refuted: &mut FxHashMap<(Register, Register, i64), bool>,
    ) -> bool {
        /// Any address will do for the first pointer, since only distances are tested.
        const ADDRESS: i64 = 0x4000;

        let (Some((first, first_offset)), Some((second, second_offset))) = (self.address(earlier), self.address(later))
        else {
            return false;
        };
        let bytes = |inst: &Inst| inst.memory().map_or(0, |memory| i64::from(memory.access.bytes));
        (1 - bytes(later)..bytes(earlier)).all(|gap| {
            let distance = gap + first_offset - second_offset;
            if first == second && distance != 0 {
                return true;
            }
            *refuted.entry((first, second, distance)).or_insert_with(|| {
                let mut numbers = self.numbers_for(trips);
                let start = ADDRESS + distance.abs();
                numbers.extend([(first, start as u128), (second, (start + distance) as u128)]);
                routes(self.context, self.after, &self.old, trips, numbers).is_ok_and(|routes| !routes.contains(route))
            })
        })
    }

    /// The address of an access of `unrolled`, as what a register holds at the entry plus a number.
    fn address(&self, access: &Inst) -> Option<(Register, i64)> {
        let memory = access.memory().filter(|memory| memory.stride.is_some() && memory.base.is_some())?;
        let mut written = RegSet::default();
        for inst in &self.before.blocks[self.old.header].insts {
            if let Some(first) = inst.memory().filter(|first| first.base == memory.base) {
                let register = inst.operands.get(1)?.read_reg()?.physical();
                let displacement = match inst.address_displacement().map(Operand::as_imm) {
                    _ if !inst.has_linear_address() || written.contains(register) => return None,
                    None => 0,
                    Some(Some(Imm::Int(displacement))) => displacement,
                    Some(_) => return None,
                };
                return Some((register, i64::from(displacement) + i64::from(memory.offset) - i64::from(first.offset)));
            }
            self.context.changed_by(inst, &mut written);
        }
        None
    }
}
