//! Why a run stops: its end, a fault, or something that the caller asked for.

use std::fmt;

use zsim_isa::Register;

use crate::LoopError;

/// Why [`Simulator::run`](crate::Simulator::run) returned. The simulator is always between two instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// `halt` ran, with this status, or a device's input ran out, with 0.
    Exited(u8),
    /// The next instruction faults. It has changed nothing.
    Fault(Fault),
    /// The run went as far as it was asked to.
    Limit,
    /// The next instruction has a breakpoint.
    Breakpoint,
    /// The last instruction touched watched memory.
    Watchpoint(WatchHit),
    /// The interrupt flag was raised.
    Interrupted,
    /// Nothing reads the program's output any more.
    OutputClosed,
}

impl Stop {
    /// The stop for parcels that are no instruction, which would start as soon as the last one ended.
    pub(crate) fn unfetchable(cause: Cause, pc: u32, cycle: u64, limit: u64) -> Stop {
        if cycle >= limit { Stop::Limit } else { Stop::Fault(Fault { cause, pc, cycle }) }
    }
}

/// An instruction that cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What is wrong.
    pub cause: Cause,
    /// The instruction's parcel number.
    pub pc: u32,
    /// The cycle at which it would have started.
    pub cycle: u64,
}

/// The kinds of fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A load, a store or a host call used memory wrongly.
    Access {
        /// What is wrong with the address.
        error: AccessError,
        /// The data space.
        space: u8,
        /// The first byte.
        address: u32,
        /// How many bytes.
        bytes: u32,
        /// Whether it was a write.
        write: bool,
    },
    /// `sp` would be set below `__stack_limit`, and not by a switch to another stack.
    StackOverflow {
        /// The value that it would get.
        pointer: u32,
        /// `__stack_limit`.
        limit: u32,
    },
    /// Control would pass to this parcel, which is outside the code.
    OutsideCode(u32),
    /// The divisor is zero.
    DivisionByZero,
    /// An operand that must be in the current bank is not.
    FarOperand {
        /// The operand.
        register: Register,
        /// The current bank.
        bank: u32,
    },
    /// A load or store names a register other than the current bank's memory registers.
    NotMemoryRegister {
        /// The operand.
        register: Register,
        /// The current bank.
        bank: u32,
    },
    /// A rule of hardware loops is broken.
    Loop(LoopError),
    /// A return from an interrupt would restore a bank or a loop depth that the machine lacks.
    BadSavedState {
        /// The bank in `es`.
        bank: u32,
        /// The loop depth in `es`.
        loop_depth: u32,
    },
    /// The parcels are no instruction of this machine.
    IllegalInstruction,
    /// `host` with a number that nothing answers to.
    UnknownHostCall(u32),
    /// An interrupt is due on this line, whose vector is 0.
    NoHandler(u32),
    /// Nothing can ever end this `wait`.
    EndlessWait,
    /// The device of this name is read, and has been given no input.
    NoInput(String),
    /// The program raised this signal. `abort` is 6.
    Signal(u8),
}

/// Why memory cannot be accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessError {
    /// The address is below the first region.
    Null,
    /// No region holds all the bytes.
    Outside,
    /// The address is not a multiple of the access's alignment.
    Misaligned,
    /// The region takes no writes.
    ReadOnly,
    /// It is in a device, and is wider than a register or does not begin at one.
    PartOfDevice,
}

impl Cause {
    /// The exit status of a run that ends so. For most it is what a shell shows for the like signal.
    pub fn exit_status(&self) -> u8 {
        match self {
            Cause::Access { .. } | Cause::StackOverflow { .. } | Cause::OutsideCode(_) => 139,
            Cause::DivisionByZero => 136,
            Cause::EndlessWait => 124,
            Cause::NoInput(_) => 125,
            Cause::Signal(signal) => 128 + signal,
            Cause::FarOperand { .. }
            | Cause::NotMemoryRegister { .. }
            | Cause::Loop(_)
            | Cause::BadSavedState { .. }
            | Cause::IllegalInstruction
            | Cause::NoHandler(_)
            | Cause::UnknownHostCall(_) => 132,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Cause::Access { error, space, address, bytes, write } => {
                let verb = if write { "write" } else { "read" };
                write!(f, "{error}: {bytes}-byte {verb} at {address:#x}")?;
                if space == 0 { Ok(()) } else { write!(f, " in space {space}") }
            }
            Cause::StackOverflow { pointer, limit } => {
                write!(f, "stack overflow: sp would be {pointer:#x}, below __stack_limit at {limit:#x}")
            }
            Cause::OutsideCode(0) => f.write_str("jump outside code, through a null code pointer"),
            Cause::OutsideCode(parcel) => write!(f, "jump outside code, to parcel {parcel:#x}"),
            Cause::DivisionByZero => f.write_str("division by zero"),
            Cause::FarOperand { register, bank } => {
                write!(f, "broken bank rule: {register} must not be far, and the current bank is {bank}")
            }
            Cause::NotMemoryRegister { register, bank } => {
                write!(f, "broken bank rule: {register} is not a memory register of the current bank, {bank}")
            }
            Cause::Loop(error) => write!(f, "broken loop rule: {error}"),
            Cause::BadSavedState { bank, loop_depth } => {
                write!(f, "es holds bank {bank} and loop depth {loop_depth}, which this machine cannot be in")
            }
            Cause::IllegalInstruction => f.write_str("illegal instruction"),
            Cause::UnknownHostCall(number) => write!(f, "unknown host call {number}"),
            Cause::NoHandler(line) => write!(f, "an interrupt came on line {line}, which has no handler"),
            Cause::EndlessWait => f.write_str("the program waits for an interrupt that can never come"),
            Cause::NoInput(ref device) => f.write_str(&zsim_devices::describe_missing_input(device)),
            Cause::Signal(6) => f.write_str("the program called abort"),
            Cause::Signal(signal) => write!(f, "the program raised signal {signal}"),
        }
    }
}

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            AccessError::Null => "null pointer access",
            AccessError::Outside => "access outside memory",
            AccessError::Misaligned => "misaligned access",
            AccessError::ReadOnly => "write to read-only memory",
            AccessError::PartOfDevice => "access that does not fit a device's registers, which are at +0 and +4",
        })
    }
}

impl std::error::Error for AccessError {}

/// Memory whose use stops the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watch {
    /// The data space.
    pub space: u8,
    /// The first byte.
    pub address: u32,
    /// How many bytes.
    pub bytes: u32,
    /// Whether reads stop the run.
    pub reads: bool,
    /// Whether writes do, even of the value that is already there.
    pub writes: bool,
}

impl Watch {
    pub(crate) fn covers(&self, space: u8, write: bool) -> bool {
        self.space == space && self.bytes > 0 && if write { self.writes } else { self.reads }
    }

    pub(crate) fn overlaps(&self, address: u32, bytes: u32) -> bool {
        u64::from(address) < self.end() && u64::from(self.address) < u64::from(address) + u64::from(bytes)
    }

    pub(crate) fn end(&self) -> u64 {
        u64::from(self.address) + u64::from(self.bytes)
    }
}

/// A use of watched memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WatchHit {
    /// The first watch that the access touched.
    pub watch: Watch,
    /// The instruction that made it.
    pub pc: u32,
    /// Whether it was a write.
    pub write: bool,
}
