//! Issues instructions one after another, packs them into bundles where the machine has slots, and counts the cycles.

use smallvec::SmallVec;
use zsim_isa::{Machine, Scoreboard, Stall, Timing};
use zsim_mir::Reg;

use super::graph::{Node, Set};

/// The last bundle so far, which further instructions may yet join.
#[derive(Clone)]
struct OpenBundle {
    /// What was in flight before it.
    before: Scoreboard<Reg>,
    /// The cycles that it waits for that.
    wait: u32,
    timing: Timing<Reg>,
    /// The slots that take each part.
    slots: SmallVec<[u8; 8]>,
    parts: Set,
}

/// The pipeline, part of the way through one window.
#[derive(Clone, Default)]
pub struct Issuer {
    /// The results that are still in flight.
    pub pending: Scoreboard<Reg>,
    pub cycles: u32,
    /// The cycles, among those, that were spent waiting for results.
    pub stalls: u32,
    open: Option<OpenBundle>,
}

impl Issuer {
    pub fn new(pending: Scoreboard<Reg>) -> Issuer {
        Issuer { pending, ..Issuer::default() }
    }

    /// Whether an instruction can be a part of the last bundle, without making that start later.
    fn can_join(&self, machine: &Machine, node: &Node) -> bool {
        let Some(open) = &self.open else { return false };
        if node.slots == 0 || node.apart_from & open.parts != 0 || open.before.wait(&node.timing) > open.wait {
            return false;
        }
        machine.fit_in_slots(open.slots.iter().copied().chain([node.slots]))
    }

    /// How much later than the earliest chance an instruction would start, if it came next. While a bundle is open,
    /// that chance is to join it.
    pub fn delay(&self, machine: &Machine, node: &Node) -> u32 {
        if self.can_join(machine, node) {
            return 0;
        }
        self.pending.wait(&node.timing) + u32::from(self.open.is_some())
    }

    /// Lets an instruction of the window come next. Returns whether it has joined the bundle before it.
    pub fn issue(&mut self, machine: &Machine, index: usize, node: &Node) -> bool {
        if self.can_join(machine, node)
            && let Some(open) = &mut self.open
        {
            self.cycles -= open.timing.cycles();
            open.timing.join(&node.timing);
            open.slots.push(node.slots);
            open.parts |= 1 << index;
            self.cycles += open.timing.cycles();
            self.pending = open.before.clone();
            self.pending.issue(&open.timing);
            return true;
        }

        self.open = None;
        if node.slots != 0 {
            self.open = Some(OpenBundle {
                before: self.pending.clone(),
                wait: self.pending.wait(&node.timing),
                timing: node.timing.clone(),
                slots: SmallVec::from_slice(&[node.slots]),
                parts: 1 << index,
            });
        }
        let wait = if node.cycles > 0 {
            self.pending.issue(&node.timing).get(Stall::Data)
        } else {
            let wait = self.pending.wait(&node.timing);
            self.pending.advance(wait);
            wait
        };
        self.stalls += wait;
        self.cycles += wait + node.cycles;
        false
    }
}
