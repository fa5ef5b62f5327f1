//! Unwinding: the calls that were really made and are still in progress, and the registers as each will find them.
//!
//! Call frame information says where a function keeps its caller's registers. For code that has none, and for all that
//! a handler saves of the code that it has interrupted, the same is read from the instructions.

use std::sync::Arc;

use zsim_asm::debug::read::RegisterRule;
use zsim_isa::{File, RegSet, Register, mask};
use zsim_sim::Simulator;
use zsim_stack::{FrameLayout, Keeper};

use crate::program::Program;
use crate::value::from_bytes;

/// A chain through more handlers than this is taken to be corrupt.
const MOST_HANDLERS: u32 = 256;

/// Where an activation's value of a register is now.
#[derive(Clone, Copy)]
pub enum Home {
    Register(Register),
    Memory(u32),
    Known(u32),
}

/// A call that was really made.
pub struct Activation {
    /// The next instruction that it will run.
    pub pc: u32,
    /// A parcel of the instruction that it is at, which for a caller is the call.
    at: u32,
    /// Which of the statements that begin there it is stopped at, if any.
    pub view: Option<u32>,
    /// The frame's address: `sp` as it was at entry.
    pub base: Option<u32>,
    /// Whether it waits for a handler, and not for a call of its own.
    pub is_interrupted: bool,
    /// `None` for the innermost, whose registers are the machine's.
    homes: Option<Vec<(Register, Home)>>,
    /// The registers that the call it has made leaves alone.
    spared: RegSet,
    /// How many handlers are in progress within it.
    handlers: u32,
}

impl Activation {
    fn new(pc: u32, at: u32, homes: Option<Vec<(Register, Home)>>) -> Activation {
        Activation {
            pc,
            at,
            view: None,
            base: None,
            is_interrupted: false,
            homes,
            spared: RegSet::default(),
            handlers: 0,
        }
    }

    pub fn innermost(program: &Program, simulator: &Simulator, view: Option<u32>) -> Activation {
        Activation { view, ..Activation::new(simulator.pc(), simulator.pc(), None) }.with_base(program, simulator)
    }

    /// One that has a place in the code, but no registers and no frame.
    pub fn imagined(pc: u32, view: Option<u32>) -> Activation {
        Activation { view, ..Activation::new(pc + 1, pc, Some(Vec::new())) }
    }

    pub fn is_innermost(&self) -> bool {
        self.homes.is_none()
    }

    fn is_calling(&self) -> bool {
        !self.is_innermost() && !self.is_interrupted
    }

    pub fn at(&self) -> u32 {
        self.at
    }

    pub fn home(&self, register: Register) -> Option<Home> {
        let Some(homes) = &self.homes else { return Some(Home::Register(register)) };
        let kept = homes.iter().find(|(kept, _)| *kept == register).map(|&(_, home)| home);
        // A call puts back whatever it changes of an interrupt's state.
        let is_spared = if register.file == File::System { self.handlers == 0 } else { self.spared.contains(register) };
        kept.or_else(|| is_spared.then_some(Home::Register(register)))
    }

    pub fn register(&self, simulator: &Simulator, register: Register) -> Option<u128> {
        read_home(simulator, self.home(register)?, register)
    }

    fn with_base(mut self, program: &Program, simulator: &Simulator) -> Activation {
        self.base = match program.call_frame(self.at) {
            Some(frame) => self.address(simulator, Keeper::Register(frame.base.0), frame.base.1),
            None => self.layout(program).and_then(|layout| self.entry_stack_pointer(simulator, &layout)),
        };
        self
    }

    /// Its frame as the instructions show it.
    fn layout(&self, program: &Program) -> Option<Arc<FrameLayout>> {
        if !self.is_calling() {
            return program.frame_layout(self.pc);
        }
        // Another part of the call's bundle may have moved `sp`.
        let call = program.call_before(self.pc)?;
        program.frame_layout(if program.moves_stack_pointer(call) { self.pc } else { call })
    }

    fn entry_stack_pointer(&self, simulator: &Simulator, layout: &FrameLayout) -> Option<u32> {
        let (keeper, offset) = layout.address?;
        self.address(simulator, keeper, offset)
    }

    /// The address that a keeper holds, plus an offset.
    fn address(&self, simulator: &Simulator, keeper: Keeper, offset: i32) -> Option<u32> {
        let machine = &simulator.executable().machine;
        let start = read_home(simulator, self.home_of(simulator, keeper, None)?, machine.stack_pointer())? as u32;
        Some(start.wrapping_add_signed(offset) & mask(machine.model.pointer_bits) as u32)
    }

    fn home_of(&self, simulator: &Simulator, keeper: Keeper, base: Option<u32>) -> Option<Home> {
        match keeper {
            Keeper::Register(register) => self.home(register),
            Keeper::Memory(register, offset) => {
                self.address(simulator, Keeper::Register(register), offset).map(Home::Memory)
            }
            Keeper::Frame(offset) => Some(Home::Memory(base?.wrapping_add_signed(offset))),
        }
    }

    /// Where the registers will be once it has returned, given its frame's address and what keeps each one.
    fn homes_after_return(
        &self,
        simulator: &Simulator,
        base: Option<u32>,
        keepers: impl Iterator<Item = (Register, Keeper)>,
    ) -> Vec<(Register, Home)> {
        let stack_pointer = simulator.executable().machine.stack_pointer();
        let others = keepers.filter(|&(register, _)| register != stack_pointer);
        let homes = others.filter_map(|(register, keeper)| Some((register, self.home_of(simulator, keeper, base)?)));
        homes.chain(base.map(|base| (stack_pointer, Home::Known(base)))).collect()
    }

    fn caller(&self, program: &Program, simulator: &Simulator) -> Option<Activation> {
        let code = program.function_code(self.at);
        if code.contains(&program.executable.entry) {
            return None;
        }
        if is_handler(simulator, code.start) {
            return self.interrupted(program, simulator);
        }
        let mut homes = match program.call_frame(self.at) {
            Some(frame) => {
                let keepers = frame.kept.iter().map(|&(register, rule)| match rule {
                    RegisterRule::In(holder) => (register, Keeper::Register(holder)),
                    RegisterRule::Saved(offset) => (register, Keeper::Frame(offset)),
                });
                self.homes_after_return(simulator, self.base, keepers)
            }
            None => self.homes_after_return(simulator, self.base, self.layout(program)?.originals.iter().copied()),
        };
        let pc = take_code_address(simulator, &mut homes, program.machine().link_register()).filter(|&pc| pc > 1)?;
        let mut spared = program.spared_by_call(pc);
        // What the call spares, a handler that has come since may have moved.
        if self.handlers > 0 {
            homes.extend(
                std::mem::take(&mut spared).iter().filter_map(|register| Some((register, self.home(register)?))),
            );
        }
        let caller = Activation {
            spared,
            handlers: self.handlers,
            ..Activation::new(pc, program.calling_part(pc), Some(homes))
        };
        let caller = caller.with_base(program, simulator);

        // A caller has taken some stack, so even a corrupt chain ends.
        let is_plausible = match (self.base, caller.base) {
            (Some(own), Some(callers)) => own < callers || (own == callers && !self.is_calling()),
            (Some(_), None) => true,
            (None, _) => !self.is_calling(),
        };
        is_plausible.then_some(caller)
    }

    /// The code that a handler has interrupted.
    fn interrupted(&self, program: &Program, simulator: &Simulator) -> Option<Activation> {
        let layout = self.layout(program).filter(|_| self.handlers < MOST_HANDLERS)?;
        let base = self.entry_stack_pointer(simulator, &layout);
        let mut homes = self.homes_after_return(simulator, base, layout.originals.iter().copied());
        // A handler that has put `epc` back is about to return, whatever it has come from.
        let saved_pc = take_code_address(simulator, &mut homes, Register::SAVED_PC);
        let pc = saved_pc
            .or_else(|| Some(self.register(simulator, Register::SAVED_PC)? as u32).filter(|_| self.is_innermost()))?;
        // The entry has changed these.
        homes.retain(|(register, _)| register.file != File::System || register.is_loop_state());
        let activation =
            Activation { is_interrupted: true, handlers: self.handlers + 1, ..Activation::new(pc, pc, Some(homes)) };
        Some(activation.with_base(program, simulator))
    }
}

/// Whether some line's vector leads to a parcel.
pub fn is_handler(simulator: &Simulator, pc: u32) -> bool {
    handlers(simulator).any(|handler| handler == pc)
}

pub fn handlers(simulator: &Simulator) -> impl Iterator<Item = u32> {
    let lines = simulator.executable().machine.interrupts.map_or(0, |interrupts| interrupts.lines);
    (0..lines).filter_map(|line| simulator.handler(line))
}

/// Removes a register from a list of homes, and gives the parcel that it holds.
fn take_code_address(simulator: &Simulator, homes: &mut Vec<(Register, Home)>, register: Register) -> Option<u32> {
    let &(_, home) = homes.iter().find(|&&(listed, _)| listed == register)?;
    homes.retain(|&(listed, _)| listed != register);
    let pc = read_home(simulator, home, register)? as u32;
    (1..=simulator.executable().code.len() as u32).contains(&pc).then_some(pc)
}

fn read_home(simulator: &Simulator, home: Home, register: Register) -> Option<u128> {
    let bits = simulator.executable().machine.bits(register.file);
    let value = match home {
        Home::Register(holder) => simulator.register(holder),
        Home::Memory(address) => from_bytes(simulator.memory(0, address, bits.div_ceil(8)).ok()?),
        Home::Known(value) => value.into(),
    };
    Some(value & mask(bits))
}

/// Innermost first. `view` is the statement that the innermost is stopped at, if any.
pub fn activations(
    program: &Program,
    simulator: &Simulator,
    view: Option<u32>,
) -> impl Iterator<Item = Arc<Activation>> {
    let innermost = Arc::new(Activation::innermost(program, simulator, view));
    // Not `successors`, which would unwind one more than is asked for.
    let mut last: Option<Arc<Activation>> = None;
    std::iter::from_fn(move || {
        let next = match &last {
            None => Arc::clone(&innermost),
            Some(callee) => Arc::new(callee.caller(program, simulator)?),
        };
        last = Some(Arc::clone(&next));
        Some(next)
    })
}
