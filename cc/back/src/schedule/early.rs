//! Schedules virtual registers: it keeps the given order, except to fill a stall or a slot with work for which
//! there are registers, or to let a value's other uses come before the instruction that overwrites it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_isa::File;
use zsim_mir::{Function, Inst, Opcode, Reg};

use super::graph::{DependenceGraph, Set};
use super::issue::Issuer;
use super::{permute, windows};
use crate::context::Context;
use crate::flow::FlowAnalysis;
use crate::regset::ones;

/// How far ahead of the first waiting instruction another may be taken from.
const REACH: usize = 16;

/// More loaded values than this, waiting in one file, hide no more latency.
const MAX_LOADED: u32 = 4;

/// The same, for a load that would go early only to fill a slot.
const MAX_LOADED_FOR_SLOTS: usize = 2;

pub fn run(context: &Context, function: &mut Function, flow: &FlowAnalysis) {
    let mut reads = vec![0u32; function.files.len()];
    for block in function.blocks.values() {
        let phi_args = block.phis.iter().flat_map(|phi| &phi.args).map(|&(_, arg)| arg);
        phi_args
            .chain(block.insts.iter().flat_map(Inst::reads))
            .filter(|reg| reg.is_virtual())
            .for_each(|reg| reads[reg.index()] += 1);
    }
    let mut graph = DependenceGraph::default();
    let mut values = FxHashMap::default();
    for &block in flow.order() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        for window in windows(&mut insts).filter(|window| window.len() > 2) {
            graph.build(context, function, window, 0);
            describe_values(window, &reads, &mut values);
            let mut order = Scheduler { context, function, graph: &graph, insts: window, values: &values }.order();
            permute(window, &mut order);
        }
        function.blocks[block].insts = insts;
    }
}

#[derive(Clone, Copy, Default)]
struct Value {
    readers: Set,
    /// How many of its reads lie outside the window.
    reads_elsewhere: u32,
    is_loaded: bool,
}

fn describe_values(insts: &[Inst], reads: &[u32], values: &mut FxHashMap<Reg, Value>) {
    values.clear();
    for (index, inst) in insts.iter().enumerate() {
        let fresh = |reg: Reg| Value { reads_elsewhere: reads[reg.index()], ..Value::default() };
        for reg in inst.reads().filter(|reg| reg.is_virtual()) {
            let value = values.entry(reg).or_insert_with(|| fresh(reg));
            value.readers |= 1 << index;
            value.reads_elsewhere -= 1;
        }
        for reg in inst.writes().filter(|reg| reg.is_virtual()) {
            values.insert(reg, Value { is_loaded: matches!(inst.opcode, Opcode::Load(_)), ..fresh(reg) });
        }
    }
}

/// The accesses so far, each as its base and offset.
type Cursors = SmallVec<[(Reg, i32); 16]>;

struct Scheduler<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    graph: &'a DependenceGraph,
    insts: &'a [Inst],
    values: &'a FxHashMap<Reg, Value>,
}

impl Scheduler<'_> {
    fn order(&self) -> SmallVec<[usize; 32]> {
        let nodes = &self.graph.nodes;
        let machine = self.context.machine;
        let mut issuer = Issuer::default();
        let mut order = SmallVec::new();
        let mut done: Set = 0;
        // The window's results that something in it has yet to read.
        let mut live = SmallVec::<[Reg; 16]>::new();
        let mut cursors = Cursors::new();
        while let Some(first) = self
            .graph
            .candidates(done)
            .find(|&it| !self.comes_too_soon(it, done, &live))
            .or(self.graph.candidates(done).next())
        {
            let first = self.nearest_access(first, done, &live, &cursors);
            let wait = |index: usize| issuer.delay(machine, &nodes[index]);
            let fills = |&other: &usize| {
                wait(other) < wait(first)
                    && !self.comes_too_soon(other, done, &live)
                    && self.has_room(other, done, &live)
                    && !self.hoards_registers(other, &issuer, &live)
            };
            let fillers =
                self.graph.candidates(done).filter(|_| wait(first) > 0).take_while(|&other| other <= first + REACH);
            let index = fillers.filter(fills).min_by_key(|&other| (wait(other), other)).unwrap_or(first);
            issuer.issue(machine, index, &nodes[index]);
            done |= 1 << index;
            order.push(index);
            cursors.extend(self.address(index));
            live.extend(self.insts[index].writes().filter(|reg| reg.is_virtual()));
            live.retain(|reg| self.values[reg].readers & !done != 0);
        }
        order
    }

    fn address(&self, index: usize) -> Option<(Reg, i32)> {
        self.insts[index].memory().and_then(|memory| Some((memory.base?, memory.offset)))
    }

    /// Of the accesses through the same pointer that could go now, the one that best starts a run of cheap steps.
    fn nearest_access(&self, first: usize, done: Set, live: &[Reg], cursors: &Cursors) -> usize {
        let Some((base, _)) = self.address(first) else { return first };
        let offset = |index: usize| self.address(index).filter(|address| address.0 == base).map(|address| address.1);
        let rivals = self.graph.candidates(done).filter(|&it| {
            it == first || it <= first + REACH && self.has_room(it, done, live) && !self.comes_too_soon(it, done, live)
        });
        let rivals: SmallVec<[(usize, i32); 8]> = rivals.filter_map(|index| Some((index, offset(index)?))).collect();
        let standing = &self.context.convention.standing_steps;
        let bytes = self.insts[first].memory().map_or(0, |memory| memory.access.bytes);
        let is_cheap =
            |step: i32| step == 0 || step.unsigned_abs() == bytes || standing.iter().any(|&(_, other)| other == step);
        let cursor = cursors.iter().rfind(|cursor| cursor.0 == base).map(|cursor| cursor.1);
        let own = offset(first).unwrap_or(0);
        let next_to_cursor = cursor.and_then(|cursor| {
            let near = rivals.iter().filter(|rival| is_cheap(rival.1.wrapping_sub(cursor)));
            near.min_by_key(|rival| rival.1.abs_diff(cursor))
        });
        // Otherwise a new run starts, from the low end of the one that holds the first access.
        let mut start = (first, own);
        while let Some(&lower) =
            rivals.iter().filter(|it| it.1 < start.1 && is_cheap(start.1.wrapping_sub(it.1))).max_by_key(|it| it.1)
        {
            start = lower;
        }
        let is_at_high_end = !rivals.iter().any(|it| it.1 > own && is_cheap(it.1.wrapping_sub(own)));
        next_to_cursor.map_or(if is_at_high_end { first } else { start.0 }, |rival| rival.0)
    }

    fn comes_too_soon(&self, index: usize, done: Set, live: &[Reg]) -> bool {
        self.forces_a_copy(index, done) || self.crowds_out_loads(index, done, live)
    }

    /// Whether a load would hold a memory register while loads that are needed sooner fill the rest.
    fn crowds_out_loads(&self, index: usize, done: Set, live: &[Reg]) -> bool {
        let needed_at = |reg: Reg| {
            let value = self.values.get(&reg).filter(|it| it.is_loaded && self.function.file(reg) == File::General)?;
            ones(value.readers & !done).next()
        };
        let result_needed_at = |index: usize| self.insts[index].writes().next().and_then(needed_at);
        result_needed_at(index).is_some_and(|own| {
            let coming = ones(!done & ((1 << own) - 1)).filter_map(result_needed_at);
            let sooner = live.iter().filter_map(|&reg| needed_at(reg)).chain(coming).filter(|&other| other < own);
            sooner.count() >= self.context.machine.banks.memory_registers as usize
        })
    }

    /// Whether an instruction would overwrite a value, and so copy it, that dies once others in the window have read it.
    fn forces_a_copy(&self, index: usize, done: Set) -> bool {
        let mut overwritten = self.insts[index].operands.iter().filter_map(|it| it.written_reg().and(it.read_reg()));
        overwritten.any(|old| {
            self.values.get(&old).is_some_and(|value| {
                let others = value.readers & !done & !(1 << index);
                let can_wait =
                    |other: usize| other <= index + 2 * REACH && self.graph.nodes[other].after & 1 << index == 0;
                others != 0 && value.reads_elsewhere == 0 && ones(others).all(can_wait)
            })
        })
    }

    /// Whether a load would only fill a slot, while enough results wait already. The late scheduler can fill that slot
    /// from the registers that prove to be free, which cannot drive a loop's constants out of theirs.
    fn hoards_registers(&self, index: usize, issuer: &Issuer, live: &[Reg]) -> bool {
        let is_loaded = |reg: Reg| self.function.file(reg) == File::General && self.values[&reg].is_loaded;
        self.context.has_bundles()
            && issuer.delay(self.context.machine, &self.graph.nodes[index]) == 0
            && self.insts[index].virtual_writes().any(is_loaded)
            && live.iter().filter(|&&reg| is_loaded(reg)).count() >= MAX_LOADED_FOR_SLOTS
    }

    /// Whether running an instruction early leaves enough registers for the code that it overtakes.
    fn has_room(&self, index: usize, done: Set, live: &[Reg]) -> bool {
        let (inst, machine) = (&self.insts[index], self.context.machine);
        let is_last_read = |reg: &Reg| {
            self.values.get(reg).is_some_and(|it| it.readers & !done == 1 << index && it.reads_elsewhere == 0)
        };
        inst.writes().filter(|reg| reg.is_virtual()).all(|result| {
            let file = self.function.file(result);
            let same_file = |reg: &Reg| self.function.file(*reg) == file;
            let loaded = live.iter().filter(|reg| same_file(reg) && self.values[*reg].is_loaded).count() as u32;
            let spare = match file {
                File::General => machine.banks.registers * 5 / 8,
                File::Vector => machine.registers.vector.min(32) * 3 / 4,
                File::Index => self.context.skeleton.free_index_registers / 2,
                File::Further(_) => machine.count(file) / 2,
                _ => machine.registers.modify / 4,
            };
            let can_load = !self.values[&result].is_loaded
                || loaded < if file == File::General { machine.banks.memory_registers } else { MAX_LOADED };
            let frees_one = inst.reads().filter(same_file).any(|reg| is_last_read(&reg));
            can_load && (frees_one || (live.iter().filter(|reg| same_file(reg)).count() as u32) < spare)
        })
    }
}
