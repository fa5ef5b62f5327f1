//! The guest's call stack, and calls to the host.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use zsim_devices::Devices;
use zsim_host::{BadAddress, Call, Guest, Host};
use zsim_isa::Machine;

use super::cell::{Cell, low_bits};
use super::code::{CallSite, Callee, Class, Code, DecodedInst, Passed, Register};
use super::decode::decode;
use super::devices::DeviceClock;
use super::execute::{Cursor, Exit, execute};
use super::image::{Image, load};
use super::memory::{Memory, Request, STACK};
use super::natives::{Landing, Native};
use super::objects::ANY_OBJECT;
use super::origins::OriginId;
use super::stack::Ending;
use super::{Cause, Checks, Fault, Options, Outcome};
use crate::debug::Loc;
use crate::{Address, Module, Symbol};

/// More registers than this, over all frames, count as a stack overflow.
const MAX_REGISTERS: usize = 1 << 25;

pub(super) struct Frame<'m> {
    pub code: Rc<Code<'m>>,
    /// Its first register.
    pub base: usize,
    /// The step after the one that is running.
    pub next: usize,
    /// The height of the stack before the call.
    pub stack_used: usize,
    /// The places that `setjmp` has marked in this call.
    pub landings: Vec<Landing>,
    /// Whether an interrupt made the call.
    is_handler: bool,
}

#[derive(Clone)]
enum Routine<'m> {
    Code(Rc<Code<'m>>),
    Native(Native),
}

pub(super) struct Interpreter<'m> {
    pub machine: &'m Machine,
    pub host: &'m mut Host,
    pub devices: &'m mut Devices,
    pub clock: DeviceClock,
    input: Option<&'m dyn Fn() -> Vec<u8>>,
    pub image: Image,
    pub memory: Memory<'m>,
    routines: SecondaryMap<Symbol, Option<Routine<'m>>>,
    /// Never empty while the program runs.
    pub frames: Vec<Frame<'m>>,
    pub registers: Vec<Cell>,
    pub last_landing: u64,
    budget: i64,
    fuel: i64,
    carry: bool,
    uninitialised_output: Option<Fault>,
    broken_promise: Option<Fault>,
}

/// A cell as a callee sees it, or as a caller sees a result. Old C lets the two disagree, and then what the
/// machine would leave to chance is uninitialised.
#[inline(always)]
pub(super) fn receive(sent: Option<(Cell, Class)>, wanted: Class, pointer_bits: u32) -> Cell {
    match (sent, wanted) {
        (Some((cell, class)), _) if class == wanted => cell,
        (Some((cell, Class::Integer(given))), Class::Integer(width)) => {
            let mask = low_bits(width.into());
            let origin = if cell.unknown != 0 { cell.origin } else { OriginId::MISMATCHED_CALL };
            Cell { bits: cell.bits & mask, unknown: (cell.unknown | !low_bits(given.into())) & mask, origin }
        }
        (_, Class::Pointer) => Cell::uninitialised(pointer_bits, OriginId::MISMATCHED_CALL),
        _ => Cell::uninitialised(wanted.width(), OriginId::MISMATCHED_CALL),
    }
}

impl<'m> Interpreter<'m> {
    pub fn new(
        module: &'m Module,
        machine: &'m Machine,
        host: &'m mut Host,
        devices: &'m mut Devices,
        options: &Options<'m>,
    ) -> Result<Self, Cause> {
        let (image, memory) = load(module, machine, options)?;
        let budget = options.max_operations.try_into().unwrap_or(i64::MAX);
        Ok(Interpreter {
            machine,
            host,
            devices,
            clock: DeviceClock {
                operations_per_cycle: options.operations_per_cycle,
                idle: 0,
                are_interrupts_enabled: false,
            },
            input: options.input,
            image,
            memory,
            routines: SecondaryMap::new(),
            frames: Vec::new(),
            registers: Vec::new(),
            last_landing: 0,
            budget,
            fuel: budget,
            carry: false,
            uninitialised_output: None,
            broken_promise: None,
        })
    }

    pub fn run(mut self, options: &Options<'_>) -> Outcome {
        let end = self.run_from(options.entry).map_err(|cause| self.fault(cause));
        let globals = self.image.globals(&self.memory);
        Outcome {
            end,
            operations: self.operations(),
            device_cycles: self.device_cycles(),
            bulk_bytes: self.memory.bulk_bytes,
            stack_bound: 4 * (self.memory.arenas[STACK].bytes.len() + 8 * self.registers.len()) as u64,
            globals,
            uninitialised_output: self.uninitialised_output,
            broken_promise: self.broken_promise,
        }
    }

    pub fn operations(&self) -> u64 {
        self.budget.abs_diff(self.fuel)
    }

    /// The function and place of each frame, innermost first.
    pub fn places(&self) -> impl ExactSizeIterator<Item = (Symbol, Loc)> {
        self.frames.iter().rev().map(|frame| (frame.code.symbol, frame.code.locs[frame.next.saturating_sub(1)]))
    }

    fn fault(&self, cause: Cause) -> Fault {
        let module = self.memory.module;
        let origin = match cause {
            Cause::Uninitialised(_, origin) => self.memory.origins.describe(origin, module),
            _ => None,
        };
        Fault { origin, ..Fault::new(cause, module, self.places()) }
    }

    fn run_from(&mut self, entry: &str) -> Result<u8, Cause> {
        let missing = || Cause::CannotRun(format!("undefined symbol `{entry}`"));
        let symbol = self.memory.module.find(entry).ok_or_else(missing)?;
        let Routine::Code(code) = self.routine(self.image.addresses[symbol])? else { return Err(missing()) };
        self.enter(code, &[], 0)?;
        loop {
            match self.resume() {
                // The step has had no effect yet, so it runs again, unwatched.
                Err(cause @ Cause::BrokenPromise(_)) => {
                    self.broken_promise = Some(self.fault(cause));
                    self.memory.promises.are_watched = false;
                    self.frames.last_mut().expect("a call broke the promise").next -= 1;
                }
                end => return end,
            }
        }
    }

    fn resume(&mut self) -> Result<u8, Cause> {
        while let Some(until_interrupt) = self.attend_to_devices()?
            && let Some(frame) = self.frames.last_mut()
        {
            let (code, base) = (Rc::clone(&frame.code), frame.base);
            let allowance = self.fuel.min(until_interrupt);
            let mut cursor = Cursor { next: frame.next, fuel: allowance };
            let exit = execute(&code, &mut self.registers[base..], &mut self.memory, &self.image, &mut cursor);
            frame.next = cursor.next;
            self.fuel -= allowance - cursor.fuel;
            if self.fuel < 0 {
                return Err(Cause::OperationLimit);
            }
            let status = match exit {
                Ok(Exit::Call(site)) => self.call(&code.calls[site as usize], base)?,
                Ok(Exit::Return(values)) => self.leave(&code.returns[values as usize], base),
                Ok(Exit::OutOfFuel { target }) => {
                    frame.next = target;
                    None
                }
                Err(Cause::Memory(_)) if self.access_device(&code, cursor.next - 1, base)? => None,
                Err(cause) => return Err(cause),
            };
            if let Some(status) = status {
                let low_byte = Cell { unknown: status.unknown & 0xff, ..status };
                return Ok(low_byte.decided(self.memory.checks, "the exit status")? as u8);
            }
        }
        Ok(0)
    }

    #[inline]
    fn routine(&mut self, pointer: Cell) -> Result<Routine<'m>, Cause> {
        let address = pointer.decided(self.memory.checks, "the target of a call")? as u32;
        let Some(Address::Symbol(symbol)) = self.image.code_at(address) else {
            let target =
                if address == 0 { "a null pointer".to_owned() } else { format!("{address:#x}, which is no function") };
            return Err(Cause::Memory(format!("a call of {target}")));
        };
        if let Some(routine) = &self.routines[symbol] {
            return Ok(routine.clone());
        }
        let module = self.memory.module;
        let name = &module.symbols[symbol].name;
        let routine = match (&module.functions[symbol], Native::named(name)) {
            (Some(function), _) => {
                Routine::Code(Rc::new(decode(&mut self.memory, self.machine, &self.image, symbol, function)))
            }
            (None, Some(native)) => Routine::Native(native),
            (None, None) => return Err(Cause::CannotRun(format!("undefined symbol `{name}`"))),
        };
        Ok(self.routines[symbol].insert(routine).clone())
    }

    /// `args` are registers of the frame at `caller`.
    #[inline]
    fn enter(&mut self, code: Rc<Code<'m>>, args: &[Passed], caller: usize) -> Result<(), Cause> {
        let base = self.frames.last().map_or(0, |frame| frame.base + frame.code.registers);
        if base + code.registers > self.registers.len() {
            if base + code.registers > MAX_REGISTERS {
                return Err(Cause::StackOverflow);
            }
            self.registers.resize(base + code.registers, Cell::default());
        }
        let (below, registers) = self.registers.split_at_mut(base);
        registers[..code.initial.len()].copy_from_slice(&code.initial);
        for (param, arg) in code.params.iter().zip(args) {
            let sent = (below[caller + arg.register as usize], arg.class);
            registers[param.register as usize] = receive(Some(sent), param.class, self.machine.model.pointer_bits);
        }
        if code.makes_promises && self.memory.promises.are_watched {
            self.memory.begin_promises(&code, registers, self.frames.len());
        }
        let stack_used = self.memory.stack_used;
        self.memory.grow_stack(code.frame_bytes)?;
        for object in &code.objects {
            registers[object.register as usize] = match object.lifetime {
                None => self.memory.push(object.size, object.align, object.origin, object.number)?,
                Some(_) => Cell::pointer(self.memory.make_room(object.size, object.align)?, ANY_OBJECT),
            };
        }
        self.frames.push(Frame { code, base, next: 0, stack_used, landings: Vec::new(), is_handler: false });
        Ok(())
    }

    pub fn enter_handler(&mut self, handler: Symbol) -> Result<(), Cause> {
        if let Routine::Code(code) = self.routine(self.image.addresses[handler])? {
            self.enter(code, &[], 0)?;
            self.frames.last_mut().expect("it has just been entered").is_handler = true;
        }
        Ok(())
    }

    /// Gives the exit status if the entry function has returned.
    #[inline]
    fn leave(&mut self, values: &[Passed], base: usize) -> Option<Cell> {
        let value = |registers: &[Cell], index: usize| {
            values.get(index).map(|value| (registers[base + value.register as usize], value.class))
        };
        let [.., caller, callee] = &self.frames[..] else {
            return Some(value(&self.registers, 0).map_or(Cell::default(), |(cell, _)| cell));
        };
        self.memory.pop_to(callee.stack_used, Ending::Return);
        self.clock.are_interrupts_enabled |= callee.is_handler;
        let results = if callee.is_handler { &[] } else { caller.results() };
        for (index, result) in results.iter().enumerate() {
            let cell = receive(value(&self.registers, index), result.class, self.machine.model.pointer_bits);
            self.registers[caller.base + result.register as usize] = cell;
        }
        self.frames.pop();
        self.memory.promises.return_to(self.frames.len());
        None
    }

    /// Gives the call that the innermost frame is making its one result.
    pub fn give_result(&mut self, cell: Cell, class: Class) {
        let Some(frame) = self.frames.last() else { return };
        for (index, result) in frame.results().iter().enumerate() {
            let cell = receive((index == 0).then_some((cell, class)), result.class, self.machine.model.pointer_bits);
            self.registers[frame.base + result.register as usize] = cell;
        }
    }

    /// Gives the exit status if the program has halted.
    #[inline]
    fn call(&mut self, site: &CallSite<'m>, base: usize) -> Result<Option<Cell>, Cause> {
        let register = |number: Register| self.registers[base + number as usize];
        match site.callee {
            Callee::Pointer(pointer) => match self.routine(register(pointer))? {
                Routine::Code(code) => self.enter(code, &site.args, base)?,
                Routine::Native(native) => {
                    let arg = |index| {
                        site.args
                            .get(index)
                            .map(|arg: &Passed| (self.registers[base + arg.register as usize], arg.class))
                    };
                    self.call_native(native, [0, 1, 2].map(arg))?;
                }
            },
            Callee::Host(number) => self.call_host(number, site, base)?,
            Callee::Halt => return Ok(Some(register(site.args[0].register))),
            Callee::Instruction(ref instruction) => instruction.apply(&mut self.registers[base..], &mut self.carry)?,
            Callee::InterruptControl(control) => self.control_interrupts(control, site, base)?,
            Callee::Refused(ref reason) => return Err(Cause::CannotRun(reason.clone())),
        }
        Ok(None)
    }

    /// Gives the host its standard input, if that has been put off until it is needed.
    pub fn provide_input(&mut self) {
        if let Some(input) = self.input.take() {
            self.host.set_input(input());
        }
    }

    fn call_host(&mut self, number: u8, site: &CallSite<'m>, base: usize) -> Result<(), Cause> {
        self.memory.watch_host_call()?;
        let mut words = [0; 3];
        for (word, arg) in words.iter_mut().zip(&site.args) {
            *word = self.registers[base + arg.register as usize].decided(self.memory.checks, "a host call")? as u32;
        }
        let uses_input = matches!(Call::numbered(number.into()), Some(Call::Read | Call::Seek)) && words[0] == 0;
        if uses_input {
            self.provide_input();
        }
        let cycles = self.operations();
        let mut guest = GuestView { memory: &mut self.memory, cycles, fault: None, uninitialised: None };
        let result = self.host.call(number.into(), words, &mut guest);
        let GuestView { fault, uninitialised, .. } = guest;
        if let Some(origin) = uninitialised
            && self.uninitialised_output.is_none()
            && self.memory.checks != Checks::Off
        {
            self.uninitialised_output = Some(self.fault(Cause::Uninitialised("the output", origin)));
        }
        let word = result.map_err(|halt| fault.unwrap_or_else(|| halt.into()))?;
        if let Some(result) = site.results.first() {
            self.give_result(Cell::known(u64::from(word) & low_bits(result.class.width())), result.class);
        }
        Ok(())
    }
}

impl Frame<'_> {
    /// Where the results of the call that it is making go.
    fn results(&self) -> &[Passed] {
        match self.code.steps[self.next - 1] {
            DecodedInst::Call(site) => &self.code.calls[site as usize].results,
            _ => &[],
        }
    }
}

/// The interpreter's memory, as the host sees it.
struct GuestView<'a, 'm> {
    memory: &'a mut Memory<'m>,
    cycles: u64,
    fault: Option<Cause>,
    /// The origin of the first uninitialised byte that the host has read.
    uninitialised: Option<OriginId>,
}

impl Guest for GuestView<'_, '_> {
    fn word_bits(&self) -> u32 {
        self.memory.module.model.word_bits
    }

    fn cycles(&self) -> u64 {
        self.cycles
    }

    fn read(&mut self, address: u32, bytes: &mut [u8]) -> Result<(), BadAddress> {
        let span = self.memory.span(Cell::known(address.into()), Request::read(bytes.len() as u32));
        let (arena, range) = span.map_err(|cause| {
            self.fault = Some(cause);
            BadAddress { address, write: false }
        })?;
        self.uninitialised = self.uninitialised.or(arena.first_origin(range.clone()));
        bytes.copy_from_slice(&arena.bytes[range]);
        Ok(())
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), BadAddress> {
        let span = self.memory.span(Cell::known(address.into()), Request::write(bytes.len() as u32));
        span.map(|(arena, range)| arena.write_bytes(range.start, bytes)).map_err(|cause| {
            self.fault = Some(cause);
            BadAddress { address, write: true }
        })
    }
}
