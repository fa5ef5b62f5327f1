//! Runs a program under observation, and gathers the counts into a profile.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zsim_asm::debug::read::Dwarf;
use zsim_asm::{Executable, LineTable, code_address};
use zsim_isa::OperandNames;
use zsim_sim::{Simulator, Stats, Stop, Until};

use crate::calls::{CallGraph, Calls, Edge};
use crate::functions::{decode, name_of};
use crate::profile::FORMAT;
use crate::{Call, Context, Cost, Function, Inlined, Instruction, Line, Profile, SourceFile, SourceLine};
use crate::{firmware, misses, peaks};

/// Each instruction's share of the run, by parcel.
type Shares = BTreeMap<u32, Stats>;

/// What [`Profile::code`] is to hold. Disassembling a large program takes longer than a short run of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The instructions that ran, without their text.
    Counts,
    /// Every instruction of every function that ran.
    Disassembly,
}

pub struct Profiler {
    calls: Calls,
    finished: bool,
}

impl Profiler {
    /// For a simulator that has not started.
    pub fn new(executable: &Arc<Executable>) -> Profiler {
        Profiler { calls: Calls::new(executable), finished: false }
    }

    /// As [`Simulator::run`]. The whole run must go through here, in as many stretches as wanted.
    pub fn run(&mut self, simulator: &mut Simulator, until: Until) -> Stop {
        let stop = simulator.run_observed(until, |transfer| self.calls.observe(transfer));
        self.finished = matches!(stop, Stop::Exited(_));
        stop
    }

    /// The profile of the run so far. Calls that have not returned end here.
    pub fn finish(mut self, simulator: &mut Simulator, program: &str, detail: Detail) -> Profile {
        let (total, shares, executable) = (simulator.stats(), simulator.profile(), Arc::clone(simulator.executable()));
        self.calls.finish(total);
        let CallGraph { functions: division, edges, tree, .. } = &self.calls.graph;
        let first_task = &self.calls.tasks[0];
        let holders = shares.keys().filter_map(|&parcel| division.at(parcel));
        let ran: BTreeSet<u32> =
            holders.chain(edges.iter().map(|edge| edge.callee)).chain([first_task.function]).collect();
        let ran: Vec<u32> = ran.into_iter().collect();
        let index_of = |function: u32| ran.partition_point(|&other| other < function);

        let dwarf = executable.dwarf();
        let line_table = dwarf.lines();
        let mut listing = Listing::new(&executable, &line_table, &shares, detail);
        let mut incoming = vec![Vec::new(); ran.len()];
        edges.iter().for_each(|edge| incoming[index_of(edge.callee)].push(edge));
        let mut functions: Vec<Function> = (ran.iter().zip(incoming).enumerate())
            .map(|(index, (&function, incoming))| listing.add_function(index, division.parcels(function), &incoming))
            .collect();
        functions[index_of(first_task.function)].inclusive = Cost(first_task.cost);

        let Listing { code, files, .. } = listing;
        let calls = edges.iter().filter_map(|edge| Some((edge.from?, edge))).map(|(from, edge)| Call {
            instruction: code.partition_point(|instruction| instruction.address < code_address(from)),
            callee: index_of(edge.callee),
            count: edge.calls,
            inclusive: Cost(edge.inclusive),
        });
        let mut calls: Vec<Call> = calls.collect();
        calls.sort_by_key(|call| (call.instruction, call.callee));
        let tree = tree.nodes.iter().map(|node| Context {
            parent: node.parent.map(|parent| parent as usize),
            function: index_of(node.function),
            cycles: node.cycles,
        });
        Profile {
            format: FORMAT,
            program: program.to_owned(),
            machine: executable.machine.name.clone(),
            finished: self.finished,
            total: Cost(total),
            peak_stack: peaks::stack(simulator),
            peak_heap: peaks::heap(simulator),
            files,
            functions,
            inlined: inlined(&dwarf, &shares),
            lines: lines(&code),
            misses: misses::total(&code),
            code,
            calls,
            tree: tree.collect(),
            interrupts: firmware::interrupts(simulator, &line_table),
            tasks: firmware::tasks(simulator, &self.calls, &shares, index_of),
        }
    }
}

/// The instructions of the functions that ran, and the files that they come from.
struct Listing<'a> {
    executable: &'a Executable,
    line_table: &'a LineTable,
    shares: &'a Shares,
    detail: Detail,
    file_indices: FxHashMap<&'a str, usize>,
    files: Vec<SourceFile>,
    code: Vec<Instruction>,
}

impl<'a> Listing<'a> {
    fn new(executable: &'a Executable, line_table: &'a LineTable, shares: &'a Shares, detail: Detail) -> Self {
        let (file_indices, files, code) = Default::default();
        Listing { executable, line_table, shares, detail, file_indices, files, code }
    }

    fn add_function(&mut self, index: usize, parcels: Range<u32>, incoming: &[&Edge]) -> Function {
        let mut starts: Vec<u32> = self.shares.range(parcels.clone()).map(|(&parcel, _)| parcel).collect();
        let disassembles = self.detail == Detail::Disassembly;
        if disassembles {
            starts.extend(decode(self.executable, parcels.clone()).map(|(parcel, _)| parcel));
            starts.sort();
            starts.dedup();
        }
        let first = self.code.len();
        for parcel in starts {
            let (address, place) = (code_address(parcel), self.place(parcel));
            let text = if disassembles { self.text(parcel) } else { String::new() };
            let cost = Cost(self.shares.get(&parcel).copied().unwrap_or_default());
            let misses = misses::of(self.executable, parcel, cost.0);
            self.code.push(Instruction { address, text, function: index, place, cost, misses });
        }
        let own: Cost = self.code[first..].iter().map(|instruction| instruction.cost).sum();
        let called: Cost = incoming.iter().map(|edge| Cost(edge.inclusive)).sum();
        let calls: u64 = incoming.iter().map(|edge| edge.calls).sum();
        Function {
            name: name_of(self.executable, parcels.start),
            address: code_address(parcels.start),
            place: self.code[first..].iter().find_map(|instruction| instruction.place),
            own,
            // Assembly can fall into a function without calling it.
            inclusive: std::cmp::max_by_key(own, called, Cost::cycles),
            calls,
            least: incoming.iter().map(|edge| edge.least).min().unwrap_or(0),
            mean: incoming.iter().map(|edge| edge.cycles).sum::<u128>() as f64 / calls.max(1) as f64,
            most: incoming.iter().map(|edge| edge.most).max().unwrap_or(0),
        }
    }

    fn text(&self, parcel: u32) -> String {
        let Executable { machine, code, .. } = self.executable;
        let Some((bundle, _)) = machine.decode_bundle(code, parcel) else {
            return format!(".short {:#06x}", code[parcel as usize]);
        };
        let parts = bundle.parts.iter().map(|part| {
            let target = part.direct_target(machine.form(part.form)).map(|target| name_of(self.executable, target));
            machine.display_naming(part, OperandNames { immediate: None, target: target.as_deref() }).to_string()
        });
        parts.collect::<Vec<_>>().join(" || ")
    }

    fn place(&mut self, parcel: u32) -> Option<SourceLine> {
        // A bundle is counted under the line of its first part.
        let is_bundle = self.executable.machine.parts_after(self.executable.code[parcel as usize]).is_some();
        let location = self.line_table.at(parcel + u32::from(is_bundle))?;
        let file = *self.file_indices.entry(location.file).or_insert_with(|| {
            let folder = self.line_table.folder_of(location.file).to_owned();
            self.files.push(SourceFile { path: location.file.to_owned(), folder });
            self.files.len() - 1
        });
        Some(SourceLine { file, line: location.line })
    }
}

fn lines(code: &[Instruction]) -> Vec<Line> {
    let mut lines: BTreeMap<Option<SourceLine>, Stats> = BTreeMap::new();
    for instruction in code.iter().filter(|instruction| instruction.cost.cycles() > 0) {
        *lines.entry(instruction.place).or_default() += instruction.cost.0;
    }
    lines.into_iter().map(|(place, stats)| Line { place, cost: Cost(stats) }).collect()
}

fn inlined(dwarf: &Dwarf, shares: &Shares) -> Vec<Inlined> {
    // Copies of a recursive function can overlap.
    let mut code: BTreeMap<&str, Vec<Range<u32>>> = BTreeMap::new();
    for call in dwarf.inlined_calls() {
        code.entry(&call.callee).or_default().extend(call.code.iter().cloned());
    }
    let all = code.into_iter().map(|(name, copies)| {
        let once: BTreeMap<_, _> = copies.iter().flat_map(|parcels| shares.range(parcels.clone())).collect();
        Inlined { name: name.to_owned(), cost: once.into_values().map(|&stats| Cost(stats)).sum() }
    });
    all.filter(|inlined| inlined.cost.cycles() > 0).collect()
}
