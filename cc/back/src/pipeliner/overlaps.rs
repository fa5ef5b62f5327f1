//! Tests at run time that a loop's arrays are far enough apart, where the compiler cannot tell.
//!
//! Two pointers with the same stride stay the same distance apart. A schedule lets the accesses through one overtake
//! those through the other by only a few trips, so only a short range of distances is unsafe. An array that is
//! processed in place, at distance 0, is not in it.

use zsim_isa::{File, Op, Register};
use zsim_mir::{Imm, Inst, Memory, Operand, Reg};

use super::arithmetic::Arithmetic;
use super::body::Body;
use super::dependences::Edge;
use super::modulo::Schedule;
use crate::schedule::aliasing::have_same_base;

/// The loop must run as it was if `second - first` is from `least` to `most`, as it begins.
pub struct OverlapTest {
    first: Register,
    second: Register,
    least: i32,
    most: i32,
}

/// The base of some accesses is this register plus this number, as the loop begins.
#[derive(Clone, Copy)]
struct Start {
    register: Register,
    bias: i32,
}

/// Whether a test can stand in for an edge between two accesses.
pub fn can_be_tested(body: &Body, edge: &Edge) -> bool {
    let (first, second) = accesses(body, edge);
    edge.distance > 0
        && !have_same_base(first, second)
        && first.stride.is_some_and(|stride| stride != 0)
        && first.stride == second.stride
        && start_of(body, first).is_some()
        && start_of(body, second).is_some()
}

/// The tests for those of the `ignored` edges that a schedule goes against: one for each pair of pointers.
pub fn tests_for(body: &Body, schedule: &Schedule, ignored: &[Edge]) -> Option<Vec<OverlapTest>> {
    let mut tests: Vec<OverlapTest> = Vec::new();
    for edge in ignored {
        let (first, second) = accesses(body, edge);
        let (from, to) = (start_of(body, first)?, start_of(body, second)?);
        let is_overtaken = |&distance: &i32| {
            schedule.times[edge.to] + distance * schedule.interval < schedule.times[edge.from] + edge.delay
        };
        for distance in (1..).take_while(is_overtaken) {
            // How far the second access is above the first, if their registers start equal.
            let gap = (to.bias + second.offset + distance * i32::from(second.stride?)) - (from.bias + first.offset);
            let (least, most) = (1 - second.access.bytes as i32 - gap, first.access.bytes as i32 - 1 - gap);
            let test = if from.register < to.register {
                OverlapTest { first: from.register, second: to.register, least, most }
            } else {
                OverlapTest { first: to.register, second: from.register, least: -most, most: -least }
            };
            match tests.iter_mut().find(|other| (other.first, other.second) == (test.first, test.second)) {
                Some(other) => (other.least, other.most) = (other.least.min(test.least), other.most.max(test.most)),
                None => tests.push(test),
            }
        }
    }
    Some(tests)
}

impl OverlapTest {
    /// The end of a block that goes to its first successor if the test fails.
    pub fn code(
        &self,
        arithmetic: &Arithmetic,
        scratch: (Register, Register),
        predicate: Register,
    ) -> Option<Vec<Inst>> {
        let (machine, loc) = (arithmetic.context.machine, arithmetic.loc);
        if machine.bits(File::Index) > machine.bits(File::General) {
            return None;
        }
        let (distance, other) = scratch;
        let mut insts = vec![
            Inst::copy(distance, self.second, loc),
            Inst::copy(other, self.first, loc),
            arithmetic.in_place(Op::Add, distance, -self.least)?,
            arithmetic.binary(Op::Sub, distance, distance, Operand::read(other))?,
        ];
        insts.extend(arithmetic.jump_if_at_most(predicate, distance, self.most - self.least)?);
        Some(insts)
    }
}

fn accesses<'a>(body: &'a Body, edge: &Edge) -> (&'a Memory, &'a Memory) {
    let access = |operation: usize| body.operations[operation].inst.memory().expect("the edge joins two accesses");
    (access(edge.from), access(edge.to))
}

/// It is read from the first access with the same base whose register the trip has not yet changed.
fn start_of(body: &Body, access: &Memory) -> Option<Start> {
    /// Larger numbers than this might overflow.
    const MOST_OFFSET: u32 = 1 << 14;

    let insts = || body.operations.iter().map(|operation| &operation.inst);
    let (index, first) =
        insts().enumerate().find(|(_, inst)| inst.memory().is_some_and(|it| have_same_base(it, access)))?;
    let register = first.operands.get(1)?.read_reg().filter(|reg| !reg.is_virtual() && first.has_linear_address())?;
    let displacement = match first.address_displacement() {
        None => 0,
        Some(&Operand::Imm(Imm::Int(displacement))) => displacement,
        Some(_) => return None,
    };
    let offset = first.memory()?.offset;
    let is_small = [displacement, offset, access.offset].iter().all(|number| number.unsigned_abs() < MOST_OFFSET);
    let is_unchanged = insts().take(index).all(|inst| inst.writes().all(|reg| reg != register));
    (is_small && is_unchanged).then(|| Start { register: Reg::physical(register), bias: displacement - offset })
}
