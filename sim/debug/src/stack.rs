//! Unwinding: the calls in progress, and the registers as each of them will find them.

use std::rc::Rc;

use zsim_asm::parcel_at;
use zsim_debuginfo::BOUND_PREFIX;
use zsim_isa::{File, Register, mask};
use zsim_sim::Simulator;

use crate::dwarf::{Rule, Scope, Variable};
use crate::program::{Flow, Line, Program};
use crate::spared::written;

/// Where a frame's value of a register is now.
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
    /// `sp` as it was at entry.
    pub base: Option<u32>,
    /// `None` for the innermost, whose registers are the machine's.
    homes: Option<Vec<(Register, Home)>>,
    /// The registers that the call it has made leaves alone.
    spared: Rc<[Register]>,
}

impl Activation {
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
        kept.or_else(|| self.spared.contains(&register).then_some(Home::Register(register)))
    }

    pub fn register(&self, simulator: &Simulator, register: Register) -> Option<u128> {
        let bits = simulator.executable().machine.bits(register.file);
        let value = match self.home(register)? {
            Home::Register(holder) => simulator.register(holder),
            Home::Memory(address) => crate::value::from_bytes(simulator.memory(0, address, bits.div_ceil(8)).ok()?),
            Home::Known(value) => value.into(),
        };
        Some(value & mask(bits))
    }

    fn new(program: &Program, simulator: &Simulator, pc: u32, homes: Option<Vec<(Register, Home)>>) -> Activation {
        let spared = if homes.is_some() { program.spared_by_call(pc) } else { Rc::default() };
        let (mut activation, machine) = (Activation { pc, base: None, homes, spared }, program.machine());
        let base = match program.frames.at(activation.at()) {
            Some(row) => Some(row.base),
            None => activation.has_spared(program, machine.stack_pointer()).then(|| (machine.stack_pointer(), 0)),
        };
        activation.base = base.and_then(|(register, offset)| {
            let start = activation.register(simulator, register)? as u32;
            Some(start.wrapping_add_signed(offset) & mask(machine.bits(File::Index)) as u32)
        });
        activation
    }

    /// For code without call frames: whether a register surely has the value that it had at entry.
    fn has_spared(&self, program: &Program, register: Register) -> bool {
        let code = program.function_code(self.at());
        let spares = |(pc, instruction)| {
            program.flow(pc).0 != Flow::Call && !written(program.machine(), &instruction).contains(&register)
        };
        self.is_innermost() && (self.pc == code.start || program.instructions(code).all(spares))
    }

    fn caller(&self, program: &Program, simulator: &Simulator) -> Option<Activation> {
        let machine = program.machine();
        if program.function_code(self.at()).contains(&program.executable.entry) {
            return None;
        }
        let mut homes: Vec<(Register, Home)> = match program.frames.at(self.at()) {
            Some(row) => {
                let home = |rule: Rule| match rule {
                    Rule::In(holder) => self.home(holder),
                    Rule::Saved(offset) => Some(Home::Memory(self.base?.wrapping_add_signed(offset))),
                };
                row.kept.iter().filter_map(|&(register, rule)| Some((register, home(rule)?))).collect()
            }
            None => {
                let spared = registers(machine).filter(|&register| self.has_spared(program, register));
                spared.map(|register| (register, Home::Register(register))).collect()
            }
        };
        homes.retain(|&(register, _)| register != machine.stack_pointer());
        homes.extend(self.base.map(|base| (machine.stack_pointer(), Home::Known(base))));
        let mut returned = Activation { pc: 0, base: None, homes: Some(homes), spared: Rc::default() };
        let pc = returned.register(simulator, machine.link_register())? as u32;
        returned.homes.iter_mut().for_each(|homes| homes.retain(|&(register, _)| register != machine.link_register()));
        let is_code = (2..=program.executable.code.len() as u32).contains(&pc);
        let caller = is_code.then(|| Activation::new(program, simulator, pc, returned.homes))?;
        // Only the innermost may have taken no stack, so even a corrupt chain ends.
        let rises = |(base, callers): (u32, u32)| base < callers || base == callers && self.is_innermost();
        (self.base.zip(caller.base).is_none_or(rises) && (self.base.is_some() || self.is_innermost())).then_some(caller)
    }
}

pub fn registers(machine: &zsim_isa::Machine) -> impl Iterator<Item = Register> {
    File::ALL.into_iter().flat_map(|file| (0..machine.count(file)).map(move |number| Register::new(file, number as u8)))
}

/// A call as the source has it, which may have been inlined.
#[derive(Clone)]
pub struct Frame<'a> {
    pub activation: Rc<Activation>,
    pub name: &'a str,
    pub line: Option<Line<'a>>,
    /// From its function inwards.
    pub scopes: Vec<Rc<Scope<'a>>>,
    pub is_inlined: bool,
}

impl<'a> Frame<'a> {
    /// The innermost frame that there would be at a parcel. It has names, but no values.
    pub fn imagined_at(program: &'a Program<'a>, pc: u32) -> Frame<'a> {
        source_frames(
            program,
            Rc::new(Activation { pc: pc + 1, base: None, homes: Some(Vec::new()), spared: Rc::default() }),
        )
        .swap_remove(0)
    }

    /// Innermost first.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'a>> {
        self.with_hidden_variables().filter(|variable| !variable.name.starts_with(BOUND_PREFIX))
    }

    pub fn with_hidden_variables(&self) -> impl Iterator<Item = Variable<'a>> {
        self.scopes.iter().rev().flat_map(|scope| scope.variables.iter().copied())
    }

    /// Whether it is as far as a back-trace should go.
    pub fn is_outermost(&self, program: &Program) -> bool {
        !self.is_inlined
            && (self.name == "main"
                || program
                    .executable
                    .function_at(self.activation.at())
                    .is_some_and(|it| parcel_at(it.address) == program.executable.entry))
    }
}

/// The calls that were really made, innermost first.
pub fn activations(program: &Program, simulator: &Simulator) -> impl Iterator<Item = Rc<Activation>> {
    let innermost = Activation::new(program, simulator, simulator.pc(), None);
    std::iter::successors(Some(Rc::new(innermost)), |callee| callee.caller(program, simulator).map(Rc::new))
}

/// The calls in progress, innermost first, up to the first call of `main`.
pub fn frames<'a>(program: &'a Program<'a>, simulator: &Simulator) -> impl Iterator<Item = Frame<'a>> {
    let mut is_past_main = false;
    activations(program, simulator).flat_map(|it| source_frames(program, it)).take_while(move |frame| {
        let is_start_up = is_past_main && frame.line.is_none_or(Line::is_in_library);
        is_past_main = frame.is_outermost(program);
        !is_start_up
    })
}

fn source_frames<'a>(program: &'a Program<'a>, activation: Rc<Activation>) -> Vec<Frame<'a>> {
    let pc = activation.at();
    let (mut scopes, mut line, mut frames) = (program.scopes(pc).collect::<Vec<_>>(), program.line(pc), Vec::new());
    loop {
        let start = scopes.iter().rposition(|scope| scope.function.is_some()).unwrap_or(0);
        let own = scopes.split_off(start);
        let symbol = || program.executable.function_at(pc).map_or("??", |symbol| symbol.name.as_str());
        let name = own.first().and_then(|scope| scope.function).map_or_else(symbol, |(name, _)| name);
        let call = own.first().and_then(|scope| scope.call);
        frames.push(Frame { activation: Rc::clone(&activation), name, line, scopes: own, is_inlined: start > 0 });
        if start == 0 {
            return frames;
        }
        line = call;
    }
}
