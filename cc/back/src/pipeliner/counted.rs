//! Lays out a pipelined hardware loop.
//!
//! The prologue and the epilogue make some of the trips between them, and the kernel the rest, one for each of its
//! copies at a turn. If the count is not known, the loop as it was serves for what those cannot do.
//!
//! ```text
//! tests -> prologue -> kernel -> epilogue -> the old loop, for the trips left over -> exit
//!   |                                          ^
//!   +------------------------------------------+  for too few trips, or arrays that overlap
//! ```

use zsim_isa::{File, Op, Register};
use zsim_mir::{Imm, Inst, Opcode, Operand, Reg};

use super::Candidate;
use super::arithmetic::Arithmetic;
use super::overlaps::OverlapTest;
use super::passes::Passes;
use super::replacement::{NewBlock, Replacement, Successor};
use super::spare::{Loans, is_near_general};
use crate::regset::RegSet;

/// The chance that one test sends control to the old loop.
const FAILURE: f32 = 0.1;

/// A loop that needs more trips than this to repay its prologue and epilogue is left as it is.
const MOST_TRIPS_TO_REPAY: usize = 32;

/// How a hardware loop begins.
#[derive(Clone, Copy)]
pub struct Count {
    pub operand: Operand,
    pub may_be_zero: bool,
}

impl Count {
    pub fn known(self) -> Option<usize> {
        match self.operand {
            Operand::Imm(Imm::Int(trips)) => usize::try_from(trips).ok(),
            _ => None,
        }
    }
}

/// The way through the kernel.
struct MainPath {
    /// From the loans to the prologue.
    before: Vec<Inst>,
    turns: Count,
    kernel: Vec<Inst>,
    /// From the epilogue on.
    after: Vec<Inst>,
    /// The register that then counts the trips left over.
    left_over: Option<Register>,
    loans: Loans,
}

pub fn lay_out(candidate: &Candidate, passes: &Passes, count: Count, overlaps: &[OverlapTest]) -> Option<Replacement> {
    let arithmetic = Arithmetic { context: candidate.context, loc: candidate.loc };
    let counter = count.operand.read_reg().map(Reg::physical);
    let path = match counter {
        None => for_known_count(candidate, passes, count.known()?)?,
        Some(counter) => for_unknown_count(candidate, passes, counter, &arithmetic)?,
    };

    let mut scratch =
        candidate.spare.free_in(File::General).filter(|&it| Some(it) != counter && Some(it) != path.left_over);
    let scratch = scratch.next().zip(scratch.next());
    let predicate = candidate.spare.free_in(File::Predicate).next();
    let mut tests = Vec::new();
    for overlap in overlaps {
        tests.push(overlap.code(&arithmetic, scratch?, predicate?)?);
    }

    let (mut fixed, per_trip) = estimate(candidate, passes, &path, &tests);
    let mut only_for_zero = false;
    if let Some(counter) = counter {
        let repays = |&trips: &usize| fixed + trips as f32 * per_trip <= candidate.cycles_as_it_is(trips as f32);
        let least = (passes.ramp().max(1)..=MOST_TRIPS_TO_REPAY).find(repays)?;
        // Without the test, a short count loses little more than the test would cost.
        let is_simple = passes.ramp() <= 1 && path.left_over.is_none() && tests.is_empty() && least <= 4;
        if !is_simple || count.may_be_zero {
            only_for_zero = is_simple;
            let too_few = if is_simple { 0 } else { least as i32 - 1 };
            tests.insert(0, arithmetic.jump_if_at_most(predicate?, counter, too_few)?);
            fixed += 2.0;
        }
    }

    if let (Some(first), Some(left_over), Some(counter)) = (tests.first_mut(), path.left_over, counter) {
        first.splice(0..0, arithmetic.sum(left_over, counter, 0)?);
    }

    let cycles = fixed + candidate.trips * per_trip;
    let fallback = if tests.is_empty() || only_for_zero { None } else { Some(count) };
    let (blocks, loans) = connect(candidate, passes, tests, path, fallback);
    Some(Replacement { blocks, loans, cycles })
}

/// The trips that would be left over lengthen the prologue.
fn for_known_count(candidate: &Candidate, passes: &Passes, trips: usize) -> Option<MainPath> {
    let copies = passes.expansion.copies;
    let turns = Some(trips.checked_sub(passes.ramp())? / copies).filter(|&turns| turns > 0)?;
    let begun = trips - turns * copies;
    let operand = Operand::int(turns as i32);
    // The machine's instruction may take only some counts.
    candidate.context.form_of(candidate.function, &Inst::new(Opcode::BeginLoop, [operand], candidate.loc))?;
    let loans = candidate.spare.borrow(passes.expansion.used(), RegSet::default())?;
    Some(MainPath {
        before: loans.take(candidate.loc).chain(passes.in_sequence(0..begun)).collect(),
        turns: Count { operand, may_be_zero: false },
        kernel: passes.in_bundles(begun..begun + copies),
        after: passes.epilogue(begun).into_iter().chain(loans.repay(candidate.loc)).collect(),
        left_over: None,
        loans,
    })
}

/// The copies are a power of two.
fn for_unknown_count(
    candidate: &Candidate,
    passes: &Passes,
    trips: Register,
    arithmetic: &Arithmetic,
) -> Option<MainPath> {
    let (ramp, copies, loc, spare) = (passes.ramp(), passes.expansion.copies, candidate.loc, &candidate.spare);
    let prologue = passes.in_sequence(0..ramp);
    let written: RegSet = prologue.iter().flat_map(Inst::writes).map(Reg::physical).collect();
    let own = spare.free_in(File::General).find(|&register| register == trips);
    let mut choices = own.into_iter().chain(spare.free_or_borrowable());
    let turns = choices.find(|&register| register.file == File::General && !written.contains(register))?;
    let mut used = passes.expansion.used();
    used.insert(turns);
    let loans = spare.borrow(used, [trips].into_iter().collect())?;

    let mut before: Vec<Inst> = loans.take(loc).collect();
    before.extend(arithmetic.sum(turns, trips, -(ramp as i32))?);
    let mut after: Vec<Inst> = passes.epilogue(ramp).into_iter().chain(loans.repay(loc)).collect();
    let mut left_over = None;
    if copies > 1 {
        let keeper = spare.shelters(used | loans.shelters()).next()?;
        before.push(Inst::copy(keeper, turns, loc));
        before.push(arithmetic.in_place(Op::LShr, turns, copies.ilog2() as i32)?);
        let near =
            if is_near_general(candidate.context, keeper) { keeper } else { spare.free_in(File::General).next()? };
        if near != keeper {
            after.push(Inst::copy(near, keeper, loc));
        }
        after.push(arithmetic.in_place(Op::And, near, copies as i32 - 1)?);
        left_over = Some(near);
    }
    before.extend(prologue);

    let turns = Count { operand: Operand::read(turns), may_be_zero: ramp > 0 || copies > 1 };
    Some(MainPath { before, turns, kernel: passes.in_bundles(ramp..ramp + copies), after, left_over, loans })
}

/// The main path takes a fixed number of cycles, and so many more for each trip. Neither counts a `BeginLoop`'s.
fn estimate(candidate: &Candidate, passes: &Passes, path: &MainPath, tests: &[Vec<Inst>]) -> (f32, f32) {
    let copies = passes.expansion.copies as f32;
    let mut stopwatch = candidate.stopwatch();
    let mut fixed = 0.0;
    for insts in tests.iter().chain([&path.before]) {
        fixed += stopwatch.scheduled(insts.clone());
    }
    let per_trip = stopwatch.turn_of_kernel(&path.kernel, 0) / copies;
    fixed += stopwatch.scheduled(path.after.clone());

    let outside_kernel = match path.turns.known() {
        Some(turns) => candidate.trips - turns as f32 * copies,
        None => passes.ramp() as f32,
    };
    fixed -= outside_kernel * per_trip;
    if path.left_over.is_some() {
        let skipping = candidate.context.jump_penalty() as f32 / copies;
        fixed += 1.0 + skipping + (copies - 1.0) / 2.0 * (candidate.cycles_as_it_is(1.0) - per_trip);
    }
    (fixed, per_trip)
}

/// A test that fails goes to the old loop, with the `fallback` count unless the main path leaves trips over. If there is
/// neither, it goes to the exit.
fn connect(
    candidate: &Candidate,
    passes: &Passes,
    tests: Vec<Vec<Inst>>,
    path: MainPath,
    fallback: Option<Count>,
) -> (Vec<NewBlock>, Loans) {
    let mut builder = Builder { candidate, blocks: Vec::new() };
    let has_old_loop = fallback.is_some() || path.left_over.is_some();
    let failed = if has_old_loop { Successor::Own(tests.len() + 3) } else { Successor::Exit };
    for test in tests {
        let next = builder.ahead(1);
        builder.blocks.push(NewBlock::new(test, &[failed, next], FAILURE, 1.0));
    }

    let copies = passes.expansion.copies as f32;
    let epilogue = builder.ahead(2);
    let kernel =
        NewBlock { insts: path.kernel, runs: candidate.trips / copies, is_kernel: true, ..NewBlock::default() };
    builder.add_loop(path.before, path.turns, kernel, epilogue, 1.0);
    let after = path.after.into_iter().chain([Inst::new(Opcode::Jump, [], candidate.loc)]).collect();
    let next = if path.left_over.is_some() { builder.ahead(1) } else { Successor::Exit };
    builder.blocks.push(NewBlock::new(after, &[next], 0.5, 1.0));

    if let Some(register) = path.left_over {
        let count = Count { operand: Operand::read(register), may_be_zero: true };
        builder.add_loop(Vec::new(), count, builder.old_loop(copies / 2.0), Successor::Exit, 1.0);
    } else if let Some(count) = fallback {
        builder.add_loop(Vec::new(), count, builder.old_loop(4.0 * FAILURE), Successor::Exit, FAILURE);
    }
    (builder.blocks, path.loans)
}

struct Builder<'a> {
    candidate: &'a Candidate<'a>,
    blocks: Vec<NewBlock>,
}

impl Builder<'_> {
    /// The block that will be so many after the next one to be added.
    fn ahead(&self, distance: usize) -> Successor {
        Successor::Own(self.blocks.len() + distance)
    }

    fn old_loop(&self, runs: f32) -> NewBlock {
        let insts = &self.candidate.function.blocks[self.candidate.header].insts;
        NewBlock { insts: insts[..insts.len() - 1].to_vec(), runs, ..NewBlock::default() }
    }

    /// Adds a preheader that starts with `before`, and its loop.
    fn add_loop(&mut self, mut before: Vec<Inst>, count: Count, mut body: NewBlock, exit: Successor, entries: f32) {
        let (loc, header) = (self.candidate.loc, self.ahead(1));
        before.push(Inst::new(Opcode::BeginLoop, [count.operand], loc));
        if count.may_be_zero {
            before.push(Inst::new(Opcode::LoopHead { may_skip: true }, [], loc));
            self.blocks.push(NewBlock::new(before, &[header, exit], 1.0 - FAILURE, entries));
        } else {
            before.push(Inst::new(Opcode::Jump, [], loc));
            self.blocks.push(NewBlock::new(before, &[header], 0.5, entries));
        }
        body.insts.push(Inst::new(Opcode::EndLoop, [], loc));
        let probability = 1.0 - entries / body.runs.max(entries);
        self.blocks.push(NewBlock { successors: [header, exit].into(), probability, ..body });
    }
}
