//! The calling convention, derived from the machine's register counts. `docs/calling-convention.md` states it.

use std::ops::Range;

use crate::{DataModel, File, Machine, RegSet, Register, Scalar, Type};

/// The most index, and the most modify, registers that compiled code uses.
pub const ADDRESS_REGISTERS: u32 = 16;
/// The most vector registers that compiled code uses.
const VECTOR_REGISTERS: u32 = 64;

pub struct Convention {
    /// The registers that carry arguments and results, in order.
    arguments: Vec<Register>,
    /// What a function must leave as it found it, besides `sp`.
    pub preserved: RegSet,
    /// What a call to an unknown function may change.
    pub scratch: RegSet,
    /// The registers that the allocator hands out directly: bank 0, and the other files' own.
    pub allocatable: RegSet,
    /// The index register that walks the frame.
    pub cursor: Register,
    pub frame_register: Register,
    pub stack_pointer: Register,
    pub link: Register,
    pub stack_align: u32,
    /// Modify registers that are only ever set to one step each, so that a call never spoils them.
    pub standing_steps: Vec<(Register, i32)>,
}

/// Where an argument or a result travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Register(Register),
    /// At this offset from the caller's `sp`.
    Stack(u32),
}

/// How the registers of one file are shared out.
struct Shares {
    arguments: Vec<Register>,
    preserved: Vec<Register>,
    allocatable: Vec<Register>,
}

fn registers(file: File, numbers: Range<u32>) -> Vec<Register> {
    numbers.map(|number| Register::new(file, number as u8)).collect()
}

fn is_preserved_general(machine: &Machine, register: Register) -> bool {
    let (banks, count) = (machine.banks, machine.ordinary_banks().count());
    let (bank, number) = (machine.bank_of(register), u32::from(register.number) % banks.registers);
    let is_high_in_bank = if banks.registers >= 8 { number % 8 >= 4 } else { number >= 3.max(banks.registers / 2) };
    if register == machine.frame_register() {
        true
    } else if bank == 0 {
        // A small bank 0 serves better as scratch, since saving most of it takes a move as well as a store.
        is_high_in_bank && (count == 1 || banks.registers > 8)
    } else if count > 2 {
        Some(bank) == machine.ordinary_banks().last()
    } else {
        is_high_in_bank
    }
}

fn general_shares(machine: &Machine) -> Shares {
    let all = machine.registers_of(File::General).filter(|&register| !machine.is_kept_for_handlers(register));
    let (preserved, scratch): (Vec<_>, Vec<_>) = all.partition(|&it| is_preserved_general(machine, it));
    // A prologue moves preserved registers to memory through a spare one, which must be wide enough.
    let spare = usize::from(machine.model.pointer_bits < machine.model.word_bits);
    let most_arguments = 6.min(scratch.len() - spare);
    let near_scratch = scratch.into_iter().filter(|&register| machine.bank_of(register) == 0);
    Shares {
        arguments: near_scratch.take(most_arguments).collect(),
        preserved,
        allocatable: registers(File::General, 0..machine.banks.registers),
    }
}

/// The shares of the index registers below `sp`, and the cursor, which lies between the arguments and the rest.
fn index_shares(machine: &Machine) -> (Shares, Register) {
    let count = (machine.registers.index - 1).min(ADDRESS_REGISTERS);
    let argument_count = (count - 1).min(2).max(count / 2);
    let arguments = registers(File::Index, 0..argument_count);
    let preserved = registers(File::Index, argument_count + 1..count);
    let allocatable = [&arguments[..], &preserved[..]].concat();
    (Shares { arguments, preserved, allocatable }, Register::new(File::Index, argument_count as u8))
}

fn vector_shares(machine: &Machine) -> Shares {
    let count = machine.registers.vector.min(VECTOR_REGISTERS);
    let scratch = count - (count / 2).min(8);
    Shares {
        arguments: registers(File::Vector, 0..scratch.min(8)),
        preserved: registers(File::Vector, scratch..count),
        allocatable: registers(File::Vector, 0..count),
    }
}

/// The shares of the modify registers, and the standing steps, which a machine has if it has plenty.
fn modify_shares(machine: &Machine) -> (Shares, Vec<(Register, i32)>) {
    let count = machine.registers.modify.min(ADDRESS_REGISTERS);
    let free = if count >= 8 { count - 4 } else { count };
    let word = machine.model.word_bytes() as i32;
    let standing = registers(File::Modify, free..count).into_iter().zip([word, -word, 2 * word, -2 * word]);
    let shares = Shares { arguments: Vec::new(), preserved: Vec::new(), allocatable: registers(File::Modify, 0..free) };
    (shares, standing.collect())
}

impl Convention {
    pub fn new(machine: &Machine) -> Convention {
        let (indexes, cursor) = index_shares(machine);
        let (modifies, standing_steps) = modify_shares(machine);
        let files = [general_shares(machine), indexes, modifies, vector_shares(machine)];

        let preserved: RegSet = files.iter().flat_map(|shares| &shares.preserved).copied().collect();
        let mut scratch = machine.all_registers().collect::<RegSet>() - preserved;
        scratch.remove(machine.stack_pointer());
        for register in machine.all_registers() {
            if register.file == File::System || machine.is_kept_for_handlers(register) {
                scratch.remove(register);
            }
        }
        for &(register, _) in &standing_steps {
            scratch.remove(register);
        }
        let further = machine.all_registers().filter(|register| matches!(register.file, File::Further(_)));
        Convention {
            arguments: files.iter().flat_map(|shares| &shares.arguments).copied().collect(),
            preserved,
            scratch,
            allocatable: files.iter().flat_map(|shares| &shares.allocatable).copied().chain(further).collect(),
            cursor,
            frame_register: machine.frame_register(),
            stack_pointer: machine.stack_pointer(),
            link: machine.link_register(),
            stack_align: if machine.registers.vector > 0 { 16 } else { machine.model.align_for(8) },
            standing_steps,
        }
    }

    pub fn argument_registers(&self, file: File) -> impl Iterator<Item = Register> {
        self.arguments.iter().copied().filter(move |register| register.file == file)
    }

    /// The file that carries a value of this type, or each word of it, across a call.
    pub fn file_for(machine: &Machine, ty: Type) -> File {
        match ty.lane {
            _ if machine.registers.vector > 0 && (ty.is_vector() || ty.is_float()) => File::Vector,
            Scalar::Ptr(_) => File::Index,
            _ => File::General,
        }
    }

    /// Whether a structure or a union of this size is returned in general registers, and not through a pointer.
    pub fn returns_in_registers(model: DataModel, bytes: u32) -> bool {
        model.word_bits == 32 && bytes <= 8
    }

    /// The integers, as their type and number, that carry a structure or a union across a call. `None` means that it
    /// goes through a pointer.
    pub fn aggregate_pieces(model: DataModel, bytes: u32, align: u32) -> Option<(Type, u32)> {
        match bytes {
            0 => Some((Type::I32, 0)),
            _ if !Convention::returns_in_registers(model, bytes) => None,
            8 if align == 8 => Some((Type::I64, 1)),
            _ => Some((Type::I32, bytes.div_ceil(4))),
        }
    }

    /// The same for a variable argument that would otherwise go through a pointer.
    pub fn variadic_aggregate_pieces(model: DataModel, bytes: u32) -> Option<(Type, u32)> {
        (model.word_bits == 16).then_some((Type::I16, bytes.div_ceil(2)))
    }

    /// Places arguments, or results, given the file of each. Also gives the bytes of stack that they take.
    pub fn place(&self, machine: &Machine, files: impl Iterator<Item = File>) -> (Vec<Passing>, u32) {
        let mut unused = File::ALL.map(|file| self.argument_registers(file));
        let mut places = Vec::new();
        let mut stack_bytes = 0u32;
        for file in files {
            let mut register = unused[file.index()].next();
            if register.is_none() && file == File::Index {
                register = unused[File::General.index()].next();
            }
            if let Some(register) = register {
                places.push(Passing::Register(register));
            } else {
                let bytes = machine.register_bytes(file).max(machine.model.word_bytes());
                let offset = stack_bytes.next_multiple_of(bytes);
                places.push(Passing::Stack(offset));
                stack_bytes = offset + bytes;
            }
        }
        (places, stack_bytes)
    }
}
