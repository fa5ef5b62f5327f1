//! The state of a stopped program, and what DWARF's expressions come to in it.

use std::cell::RefCell;

use zsim_asm::debug::Holder;
use zsim_asm::debug::read::{Die, Expression, Leaf, Sighting, Spot, Statement};
use zsim_debuginfo::Formula;
use zsim_isa::{Register, mask};
use zsim_sim::Simulator;

use crate::frame::Frame;
use crate::history::History;
use crate::program::Program;
use crate::recall::Recall;
use crate::unwind::{Activation, Home, activations};
use crate::value::{Byte, MAX_COPIED_BYTES, Type, Value, from_bytes, known_bytes};

/// How many calls in progress are asked whether they have delayed a store.
const MAX_CALLS_WITH_STORES: usize = 256;

#[derive(Clone, Copy)]
pub struct State<'a> {
    pub program: &'a Program,
    pub simulator: &'a Simulator,
    /// The statement that it is stopped at, if any.
    pub view: Option<u32>,
    pub history: &'a RefCell<History>,
    pub recall: &'a RefCell<Recall>,
}

/// Some bytes of a data space.
#[derive(Clone, Copy)]
pub struct Extent {
    pub address: u32,
    pub bytes: u32,
}

/// As much as one value can take of what is at an offset from a frame's address.
pub fn read_slot(simulator: &Simulator, base: u32, offset: i32) -> Option<u128> {
    let address = base.wrapping_add_signed(offset);
    [16, 8, 4, 2, 1].into_iter().find_map(|bytes| simulator.memory(0, address, bytes).ok()).map(from_bytes)
}

impl State<'_> {
    /// A variable as a frame sees it.
    pub fn variable(self, frame: &Frame, variable: Die) -> Value {
        let stored = |ty: Type, variable: Die| self.stored(&frame.activation, ty, variable);
        let unsigned = |value: Value| value.number(self.simulator).ok().map(|number| number.integer() as u32);
        let bound = |name: &str| {
            let holder = frame.all_variables().find(|variable| &*variable.name == name)?.die;
            unsigned(stored(Type::of(self.program, holder, &|_| None), holder))
        };
        let ty = Type::of(self.program, variable, &bound);
        match ty.referent() {
            None => stored(ty, variable),
            Some(target) => match unsigned(stored(ty.clone(), variable)) {
                Some(address) => Value::at(target, 0, address),
                None => Value::scattered(ty, Vec::new()),
            },
        }
    }

    fn stored(self, activation: &Activation, ty: Type, variable: Die) -> Value {
        let expression = self.program.dwarf.locate(variable, activation.at(), activation.view).unwrap_or_default();
        let mut bytes = Vec::new();
        for piece in &expression.pieces {
            let length = piece.bytes.unwrap_or(ty.bytes()).min(MAX_COPIED_BYTES);
            let mut part = match &piece.spot {
                Spot::Memory(address) => match self.address(activation, &expression, address) {
                    Some(address) if piece.bytes.is_none() => return Value::at(ty, expression.space, address),
                    Some(address) => (0..length).map(|index| Byte::Memory(address.wrapping_add(index))).collect(),
                    None => Vec::new(),
                },
                Spot::Register(register) => match activation.home(*register) {
                    Some(_) => self.register_bytes(activation, *register),
                    None => bytes_of(self.recall_at_call(activation, *register)),
                },
                Spot::Computed(formula) => bytes_of(self.evaluate(activation, &expression, formula)),
                Spot::Constant(bytes) => known_bytes(bytes),
                Spot::Unknown => Vec::new(),
            };
            part.resize(length as usize, Byte::Unknown);
            bytes.extend(part);
        }
        Value::scattered(ty, bytes)
    }

    /// The bytes of a register, as an activation will find it.
    pub fn register_bytes(self, activation: &Activation, register: Register) -> Vec<Byte> {
        let indices = 0..self.program.machine().bits(register.file).div_ceil(8);
        match activation.home(register) {
            Some(Home::Register(holder)) => indices.map(|index| Byte::Register(holder, index)).collect(),
            Some(Home::Memory(address)) => indices.map(|index| Byte::Memory(address.wrapping_add(index))).collect(),
            Some(Home::Known(value)) => known_bytes(&value.to_le_bytes()),
            None => Vec::new(),
        }
    }

    fn address(self, activation: &Activation, expression: &Expression, formula: &Formula<Leaf>) -> Option<u32> {
        let address = self.evaluate(activation, expression, formula)?;
        Some((address & mask(self.program.machine().model.pointer_bits)) as u32)
    }

    /// A formula that is only a leaf has all of that leaf's bits.
    fn evaluate(self, activation: &Activation, expression: &Expression, formula: &Formula<Leaf>) -> Option<u128> {
        let value_of = |leaf: Leaf| match leaf {
            Leaf::FrameAddress(offset) => Some(activation.base?.wrapping_add_signed(offset).into()),
            Leaf::Held(Holder::Frame(offset)) => read_slot(self.simulator, activation.base?, offset),
            Leaf::Held(Holder::Register(register)) => {
                activation.register(self.simulator, register).or_else(|| self.recall_at_call(activation, register))
            }
            Leaf::Seen(id) => self.recall(activation, expression.sightings.get(id.0 as usize)?),
        };
        match formula.as_leaf() {
            Some(leaf) => value_of(leaf),
            None => formula.evaluate(|leaf| value_of(leaf).map(|bits| bits as i32)).map(|value| value as u128),
        }
    }

    fn recall(self, activation: &Activation, sighting: &Sighting) -> Option<u128> {
        let base = activation.base?;
        self.recall.borrow_mut().value(
            self.program,
            &mut self.history.borrow_mut(),
            self.simulator.cycles(),
            sighting,
            base,
        )
    }

    /// What a caller had in a register when it made its call, which has changed that register since.
    fn recall_at_call(self, activation: &Activation, register: Register) -> Option<u128> {
        let call = self.program.call_before(activation.pc).filter(|_| !activation.is_interrupted)?;
        self.recall(activation, &Sighting { parcels: [call].into(), holder: Holder::Register(register) })
    }

    /// Whether a statement that lies at the next instruction does begin this time.
    pub fn begins(self, statement: &Statement) -> bool {
        // The simulator is stopped at every jump and end of a loop that could lead here, and so remembers it.
        if statement.only_in_sequence
            && let Some(last) = self.simulator.recent().last()
            && self.program.jumps_to(statement.pc).contains(&last.pc)
            && self.program.transfer(last.pc).1 != statement.pc
        {
            return false;
        }
        let Some(condition) = &statement.condition else { return true };
        let Some(Spot::Memory(formula)) = condition.pieces.first().map(|piece| &piece.spot) else { return false };
        let activation = Activation::innermost(self.program, self.simulator, Some(statement.view));
        self.evaluate(&activation, condition, formula).is_some_and(|value| value as u32 != 0)
    }

    /// The memory to which the optimiser may have delayed a store, or dropped one, in some call now in progress.
    pub fn delayed_stores(self) -> Vec<Extent> {
        let dwarf = &self.program.dwarf;
        let mut extents = Vec::new();
        for (depth, activation) in
            activations(self.program, self.simulator, self.view).enumerate().take(MAX_CALLS_WITH_STORES)
        {
            let own = dwarf.function_at(activation.at()).map_or(&[][..], |function| &function.delayed_stores);
            let everywhere = if depth == 0 { dwarf.delayed_stores() } else { &[] };
            for store in own.iter().chain(everywhere) {
                if let Some(expression) = dwarf.locate(store.die, activation.at(), activation.view)
                    && let Some(Spot::Memory(formula)) = expression.pieces.first().map(|piece| &piece.spot)
                    && let Some(address) = self.address(&activation, &expression, formula)
                {
                    extents.push(Extent { address, bytes: store.bytes });
                }
            }
        }
        extents
    }
}

fn bytes_of(value: Option<u128>) -> Vec<Byte> {
    value.map(|value| known_bytes(&value.to_le_bytes())).unwrap_or_default()
}
