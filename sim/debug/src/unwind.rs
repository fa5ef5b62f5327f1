//! Unwinding: the calls that were really made and are still in progress, and the registers as each will find them.

use std::sync::Arc;

use zsim_asm::debug::read::RegisterRule;
use zsim_isa::{RegSet, Register, TransferKind, mask};
use zsim_sim::Simulator;

use crate::program::Program;
use crate::value::from_bytes;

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
    /// Which of the statements that begin there it is stopped at, if any.
    pub view: Option<u32>,
    /// The frame's address: `sp` as it was at entry.
    pub base: Option<u32>,
    /// `None` for the innermost, whose registers are the machine's.
    homes: Option<Vec<(Register, Home)>>,
    /// The registers that the call it has made leaves alone.
    spared: RegSet,
}

impl Activation {
    pub fn innermost(program: &Program, simulator: &Simulator, view: Option<u32>) -> Activation {
        let activation = Activation { pc: simulator.pc(), view, base: None, homes: None, spared: RegSet::default() };
        activation.with_base(program, simulator)
    }

    /// One that has a place in the code, but no registers and no frame.
    pub fn imagined(pc: u32, view: Option<u32>) -> Activation {
        Activation { pc: pc + 1, view, base: None, homes: Some(Vec::new()), spared: RegSet::default() }
    }

    pub fn is_innermost(&self) -> bool {
        self.homes.is_none()
    }

    /// A parcel of the instruction that it is at, which for a caller is the call.
    pub fn at(&self) -> u32 {
        self.pc - u32::from(!self.is_innermost())
    }

    pub fn home(&self, register: Register) -> Option<Home> {
        let Some(homes) = &self.homes else { return Some(Home::Register(register)) };
        let kept = homes.iter().find(|(kept, _)| *kept == register).map(|&(_, home)| home);
        kept.or_else(|| self.spared.contains(register).then_some(Home::Register(register)))
    }

    pub fn register(&self, simulator: &Simulator, register: Register) -> Option<u128> {
        read_home(simulator, self.home(register)?, register)
    }

    fn with_base(mut self, program: &Program, simulator: &Simulator) -> Activation {
        let stack_pointer = program.machine().stack_pointer();
        let rule = match program.call_frame(self.at()) {
            Some(frame) => Some(frame.base),
            None => self.has_spared(program, stack_pointer).then_some((stack_pointer, 0)),
        };
        self.base = rule.and_then(|(register, offset)| {
            let start = self.register(simulator, register)? as u32;
            Some(start.wrapping_add_signed(offset) & mask(program.machine().model.pointer_bits) as u32)
        });
        self
    }

    /// For code without call frames: whether a register surely has the value that it had at entry.
    fn has_spared(&self, program: &Program, register: Register) -> bool {
        let code = program.function_code(self.at());
        let spares = |(pc, instruction)| {
            program.transfer(pc).0 != Some(TransferKind::Call) && !program.written_by(&instruction).contains(&register)
        };
        self.is_innermost() && (self.pc == code.start || program.instructions(code).all(spares))
    }

    /// Where the registers will be once it has returned.
    fn homes_after_return(&self, program: &Program) -> Vec<(Register, Home)> {
        let machine = program.machine();
        let mut homes: Vec<(Register, Home)> = match program.call_frame(self.at()) {
            Some(frame) => {
                let home = |rule: RegisterRule| match rule {
                    RegisterRule::In(holder) => self.home(holder),
                    RegisterRule::Saved(offset) => Some(Home::Memory(self.base?.wrapping_add_signed(offset))),
                };
                frame.kept.iter().filter_map(|&(register, rule)| Some((register, home(rule)?))).collect()
            }
            None => {
                let spared = machine.all_registers().filter(|&register| self.has_spared(program, register));
                spared.map(|register| (register, Home::Register(register))).collect()
            }
        };
        homes.retain(|&(register, _)| register != machine.stack_pointer());
        homes.extend(self.base.map(|base| (machine.stack_pointer(), Home::Known(base))));
        homes
    }

    fn caller(&self, program: &Program, simulator: &Simulator) -> Option<Activation> {
        if program.function_code(self.at()).contains(&program.executable.entry) {
            return None;
        }
        let link = program.machine().link_register();
        let mut homes = self.homes_after_return(program);
        let (_, return_address) = homes.remove(homes.iter().position(|&(register, _)| register == link)?);
        let pc = read_home(simulator, return_address, link)? as u32;
        if !(2..=program.executable.code.len() as u32).contains(&pc) {
            return None;
        }
        let caller = Activation { pc, view: None, base: None, homes: Some(homes), spared: program.spared_by_call(pc) };
        let caller = caller.with_base(program, simulator);

        // Only the innermost may have taken no stack, so even a corrupt chain ends.
        let is_plausible = match (self.base, caller.base) {
            (Some(own), Some(callers)) => own < callers || (own == callers && self.is_innermost()),
            (Some(_), None) => true,
            (None, _) => self.is_innermost(),
        };
        is_plausible.then_some(caller)
    }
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
