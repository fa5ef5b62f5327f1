//! The calling convention, derived from the machine's register counts. `docs/calling-convention.md` states it.

use zsim_isa::{File, Machine, Register};
use zsim_mir::whole_register;

use crate::regset::RegSet;

/// The most index, and the most modify, registers that the compiler uses.
pub const ADDRESS_REGISTERS: u32 = 16;
/// The most vector registers that the compiler uses.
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
    /// The general registers outside bank 0, if moves can reach them.
    pub far: RegSet,
    /// The index register that walks the frame.
    pub cursor: Register,
    /// Holds the frame's address in a function that moves `sp` at run time.
    pub frame_register: Register,
    pub stack_pointer: Register,
    pub stack_align: u32,
    /// Modify registers that are only ever set to one step each, so that a call never spoils them.
    pub standing_steps: Vec<(Register, i32)>,
}

/// Where an argument or a result travels.
#[derive(Clone, Copy)]
pub enum Passing {
    Register(Register),
    /// At this offset from the caller's `sp`.
    Stack(u32),
}

fn registers(file: File, numbers: std::ops::Range<u32>) -> impl Iterator<Item = Register> + Clone {
    numbers.map(move |number| Register::new(file, number as u8))
}

impl Convention {
    pub fn new(machine: &Machine, moves_reach_far: bool) -> Convention {
        let (banks, counts) = (machine.banks, machine.registers);
        let generals = registers(File::General, 0..machine.count(File::General));
        let frame_register = Register::new(File::General, (machine.count(File::General) - 1) as u8);
        let is_preserved = |register: &Register| {
            let (bank, number) = (machine.bank_of(*register), u32::from(register.number) % banks.registers);
            let by_number = if banks.registers >= 8 { number % 8 >= 4 } else { number >= 3.max(banks.registers / 2) };
            *register == frame_register
                || match bank {
                    // A small bank 0 serves better as scratch, since saving most of it takes a move as well as a store.
                    0 => by_number && (banks.count == 1 || banks.registers > 8),
                    _ if banks.count > 2 => bank == banks.count - 1,
                    _ => by_number,
                }
        };
        let scratch_generals = generals.clone().filter(|register| !is_preserved(register));
        // A prologue moves preserved registers to memory through a spare one, which must be wide enough.
        let spare = usize::from(machine.model.pointer_bits < machine.model.word_bits);
        let general_arguments = 6.min(scratch_generals.clone().count() - spare);
        let near_scratch = scratch_generals.filter(|&register| machine.bank_of(register) == 0);

        let indexes = (counts.index - 1).min(ADDRESS_REGISTERS);
        let index_arguments = (indexes - 1).min(2).max(indexes / 2);
        let vectors = counts.vector.min(VECTOR_REGISTERS);
        let scratch_vectors = vectors - (vectors / 2).min(8);

        let word = machine.model.word_bytes() as i32;
        let modifies = counts.modify.min(ADDRESS_REGISTERS);
        let free_modifies = if modifies >= 8 { modifies - 4 } else { modifies };
        let standing_steps: Vec<_> =
            registers(File::Modify, free_modifies..modifies).zip([word, -word, 2 * word, -2 * word]).collect();

        let preserved: RegSet = (generals.clone().filter(is_preserved))
            .chain(registers(File::Index, index_arguments + 1..indexes))
            .chain(registers(File::Vector, scratch_vectors..vectors))
            .collect();
        let all: RegSet = File::ALL.into_iter().flat_map(|file| registers(file, 0..machine.count(file))).collect();
        let steady = standing_steps.iter().map(|&(register, _)| register).chain([machine.stack_pointer()]).collect();
        let cursor = Register::new(File::Index, index_arguments as u8);
        Convention {
            arguments: (near_scratch.take(general_arguments))
                .chain(registers(File::Index, 0..index_arguments))
                .chain(registers(File::Vector, 0..scratch_vectors.min(8)))
                .collect(),
            preserved,
            scratch: all - preserved - steady,
            allocatable: registers(File::General, 0..banks.registers)
                .chain(registers(File::Index, 0..indexes).filter(|&register| register != cursor))
                .chain(registers(File::Modify, 0..free_modifies))
                .chain(registers(File::Vector, 0..vectors))
                .collect(),
            far: generals.skip(banks.registers as usize).filter(|_| moves_reach_far).collect(),
            cursor,
            frame_register,
            stack_pointer: machine.stack_pointer(),
            stack_align: if counts.vector > 0 { 16 } else { machine.model.align_for(8) },
            standing_steps,
        }
    }

    pub fn argument_registers(&self, file: File) -> impl Iterator<Item = Register> {
        self.arguments.iter().copied().filter(move |register| register.file == file)
    }

    /// Places arguments, or results, given the file of each. Also gives the bytes of stack that they take.
    pub fn place(&self, machine: &Machine, files: impl Iterator<Item = File>) -> (Vec<Passing>, u32) {
        let mut unused = File::ALL.map(|file| self.argument_registers(file));
        let mut stack_bytes = 0u32;
        let places = files.map(|file| {
            let own = unused[file as usize].next();
            let register = own.or_else(|| (file == File::Index).then(|| unused[File::General as usize].next())?);
            register.map(Passing::Register).unwrap_or_else(|| {
                let bytes = whole_register(machine, file).bytes.max(machine.model.word_bytes());
                stack_bytes = stack_bytes.next_multiple_of(bytes) + bytes;
                Passing::Stack(stack_bytes - bytes)
            })
        });
        (places.collect(), stack_bytes)
    }
}
