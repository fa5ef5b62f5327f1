//! What instructions cost when they are read in order from a listing, without being run.

use std::fmt;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Action, File, Instruction, Machine, Operand, OperandKind, Place, Reach, Register};

/// An instruction's stalls. It takes one cycle more than they add up to, and any wait states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StaticCost {
    pub data: u32,
    pub far: u32,
    pub immediate: u32,
    pub bank_switch: u32,
    pub busy: u32,
    pub branch: u32,
    /// Whether `branch` is paid only if a guard holds.
    pub conditional: bool,
}

/// Costs instructions as if each ran just after the one before, and nothing were pending after a call or a jump
/// without a guard. It starts in bank 0.
pub struct StraightLine<'a> {
    machine: &'a Machine,
    bank: u32,
    now: u64,
    ready: FxHashMap<Register, u64>,
}

impl<'a> StraightLine<'a> {
    pub fn new(machine: &'a Machine) -> StraightLine<'a> {
        StraightLine { machine, bank: 0, now: 0, ready: FxHashMap::default() }
    }

    pub fn cost(&mut self, instruction: &Instruction) -> StaticCost {
        let (machine, form) = (self.machine, self.machine.form(instruction.form));
        let mut cost = StaticCost { busy: form.occupancy - 1, ..StaticCost::default() };
        let operands = || form.operands.iter().zip(&instruction.operands);
        // An operand that must be near shows the bank, however the code was reached.
        for (spec, operand) in operands() {
            if let (OperandKind::Register(spec), &Operand::Register(register, _)) = (spec.kind, operand)
                && spec.reach != Reach::Any
            {
                self.bank = machine.bank_of(register);
            }
        }
        // Each register that it touches, with the latency of any result there.
        let mut touched: SmallVec<[(Register, Option<u32>); 8]> = SmallVec::new();
        touched.extend(instruction.guard.map(|guard| (Register::new(File::Predicate, guard.predicate), None)));
        for (position, (spec, operand)) in operands().enumerate() {
            match (spec.kind, *operand) {
                (OperandKind::Register(kind), Operand::Register(register, _)) => {
                    let latency =
                        spec.written.then_some(if form.has_address() && position > 0 { 1 } else { form.latency });
                    let numbers = register.number..=register.number + u8::from(kind.pair);
                    touched.extend(numbers.map(|number| (Register::new(register.file, number), latency)));
                    let is_far = register.file == File::General && machine.bank_of(register) != self.bank;
                    cost.far += u32::from(is_far) * machine.banks.far_penalty;
                }
                (OperandKind::Immediate { bits }, Operand::Value { value, symbolic }) => {
                    cost.immediate =
                        u32::from(symbolic || machine.is_long(value, bits)) * machine.penalty.long_immediate;
                }
                (_, Operand::Value { value, .. }) if form.action == Action::Bank => {
                    (self.bank, cost.bank_switch) = (value as u32, machine.banks.switch_penalty);
                }
                _ => {}
            }
        }
        match &form.action {
            Action::Compute(meaning) if meaning.reads(Place::Carry) || meaning.writes(Place::Carry) => {
                touched.push((Register::CARRY, meaning.writes(Place::Carry).then_some(form.latency)));
            }
            Action::Call | Action::Return => touched.push((Register::LINK, None)),
            Action::Host | Action::Halt => {
                cost.busy = 0;
                touched.extend(self.ready.keys().map(|&register| (register, None)));
            }
            _ => {}
        }
        let start =
            touched.iter().filter_map(|(register, _)| self.ready.get(register)).fold(self.now, |a, &b| a.max(b));
        cost.data = (start - self.now) as u32;
        let go = start + u64::from(cost.far + cost.immediate);
        // In reverse, so that a load into its own index register has the load's latency.
        self.ready
            .extend(touched.iter().rev().filter_map(|&(register, latency)| Some((register, go + u64::from(latency?)))));
        self.now = go + u64::from(1 + cost.bank_switch + cost.busy);
        if matches!(form.action, Action::Jump | Action::Call | Action::Return) {
            (cost.branch, cost.conditional) = (machine.penalty.taken_branch, instruction.guard.is_some());
            if !cost.conditional {
                self.ready.clear();
            }
        }
        cost
    }
}

impl StaticCost {
    fn stalls(self) -> [(&'static str, u32); 6] {
        let StaticCost { data, far, immediate, bank_switch, busy, branch, .. } = self;
        [
            ("data", data),
            ("far", far),
            ("immediate", immediate),
            ("bank_switch", bank_switch),
            ("busy", busy),
            ("branch", branch),
        ]
    }

    /// With any jump taken.
    pub fn cycles(self) -> u32 {
        1 + self.stalls().iter().map(|(_, cycles)| cycles).sum::<u32>()
    }

    /// The stalls that it has, such as `data 1, far 1`.
    pub fn causes(self) -> String {
        let paid = self.stalls().into_iter().filter(|&(_, cycles)| cycles > 0);
        paid.map(|(name, cycles)| format!("{name} {cycles}")).collect::<Vec<_>>().join(", ")
    }
}

/// The cycles, or for a guarded jump those when it is not taken and when it is, as `1/3`.
impl fmt::Display for StaticCost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.conditional {
            true => f.pad(&format!("{}/{}", self.cycles() - self.branch, self.cycles())),
            false => self.cycles().fmt(f),
        }
    }
}
