//! Prices the memory registers, by how many fragments still wait for one.
//!
//! Loads and stores reach only a few registers. A fragment with a high priority and no need of one should leave them to
//! the short-lived values that choose after it, each of which would otherwise pay a copy.

use zsim_mir::Function;

use super::fragments::{Fragment, Fragments};
use crate::allocate::Analyses;
use crate::allocate::near::NearSet;
use crate::allocate::position::{ByPosition, Interval};

/// A longer fragment would sooner pay a copy at each access than hold a memory register throughout.
const LONGEST_WAITING: u32 = 48;

pub struct MemoryPressure {
    memory_registers: NearSet,
    demand: ByPosition<Demand>,
}

#[derive(Clone, Copy, Default)]
struct Demand {
    /// The fragments that are live here, want a memory register, and have yet to choose.
    waiting: u8,
    frequency: f32,
}

fn waits(fragment: &Fragment) -> bool {
    fragment.memory_uses > 0.0 && fragment.range.length() <= LONGEST_WAITING
}

impl MemoryPressure {
    pub(super) fn new(analyses: Analyses, function: &Function, fragments: &Fragments) -> MemoryPressure {
        let liveness = analyses.liveness;
        let mut demand = ByPosition::new(liveness.end, Demand::default());
        for &block in analyses.flow.order() {
            let data = &function.blocks[block];
            let whole_block =
                Interval { start: liveness.start(block), end: liveness.position(block, data.insts.len()) };
            demand[whole_block].fill(Demand { waiting: 0, frequency: data.frequency });
        }
        for fragment in fragments.all.values().filter(|fragment| waits(fragment)) {
            demand.update(&fragment.range, |here| here.waiting += 1);
        }
        MemoryPressure { memory_registers: analyses.registers.memory, demand }
    }

    /// A fragment's turn to choose has come.
    pub fn stop_waiting(&mut self, fragment: &Fragment) {
        if waits(fragment) {
            self.demand.update(&fragment.range, |here| here.waiting -= 1);
        }
    }

    /// The copies that others would have to make if a fragment took a memory register: one for each stretch of its
    /// range in which those that are free are all spoken for.
    pub fn price(&self, fragment: &Fragment, occupied: &ByPosition<NearSet>) -> f32 {
        let mut price = 0.0;
        let mut was_scarce = false;
        for &interval in &fragment.range.intervals {
            for (demand, &occupied) in self.demand[interval].iter().zip(&occupied[interval]) {
                let waiting = usize::from(demand.waiting);
                let is_scarce = waiting > 0 && waiting >= (self.memory_registers - occupied).len();
                if is_scarce && !was_scarce {
                    price += demand.frequency;
                }
                was_scarce = is_scarce;
            }
        }
        price
    }
}
