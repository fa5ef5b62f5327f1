//! A resolved machine: what its file says, with every family expanded.

use crate::{Caches, CodeMemory, Device, Interrupts};
use crate::{DataModel, Encodings, File, Form, FormId, Reach, Register, RegisterSpec, TransferKind, signed};

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub name: String,
    pub model: DataModel,
    pub immediate_bits: u32,
    /// Whether any instruction takes a guard. Jumps always do.
    pub predication: bool,
    pub banks: Banks,
    pub registers: RegisterCounts,
    pub files: Vec<FurtherFile>,
    pub penalty: Penalties,
    /// How many hardware loops can be open at once.
    pub loop_depth: u32,
    /// The kinds of instruction that each slot of a bundle takes. Without slots, every instruction issues alone.
    pub slots: Vec<Vec<String>>,
    pub code: CodeMemory,
    pub caches: Caches,
    pub interrupts: Option<Interrupts>,
    pub devices: Vec<Device>,
    pub regions: Vec<Region>,
    pub stack_bytes: u32,
    pub classes: Vec<LatencyClass>,
    pub forms: Vec<Form>,
    pub encodings: Encodings,
}

/// A register file that a machine adds to the usual ones, such as one of accumulators.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FurtherFile {
    /// Its kind of operand.
    pub name: String,
    /// What its registers' names start with.
    pub prefix: String,
    pub count: u32,
    pub bits: u32,
}

/// Each form holds a copy of its class's numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LatencyClass {
    pub name: String,
    pub latency: u32,
    /// `None` if the class holds the pipeline for its whole latency.
    pub occupancy: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Banks {
    pub count: u32,
    pub registers: u32,
    pub memory_registers: u32,
    pub far_penalty: u32,
    pub switch_penalty: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterCounts {
    pub index: u32,
    pub modify: u32,
    pub predicate: u32,
    pub vector: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Penalties {
    pub taken_branch: u32,
    pub long_immediate: u32,
}

/// A range of one data space.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub name: String,
    pub space: u8,
    pub origin: u32,
    pub bytes: u32,
    pub wait_states: u32,
    pub read_only: bool,
    /// The sections that the linker places here.
    pub sections: Vec<String>,
    /// Whether the data cache serves it.
    pub cached: bool,
    /// The region that holds its initial data, for the start-up code to copy.
    pub load_from: Option<String>,
    /// The sections that the linker keeps even if nothing refers to them.
    pub keep: Vec<String>,
}

impl Region {
    /// One past the last address.
    pub fn end(&self) -> u64 {
        u64::from(self.origin) + u64::from(self.bytes)
    }

    /// The length of the longest entry of `sections` that covers a section.
    pub(crate) fn claim(&self, section: &str) -> Option<usize> {
        self.sections.iter().filter(|entry| covers(entry, section)).map(String::len).max()
    }

    pub fn keeps(&self, section: &str) -> bool {
        self.keep.iter().any(|entry| covers(entry, section))
    }
}

/// `.a` covers `.a` and `.a.b`; `.a*` covers every name that starts with `.a`.
fn covers(entry: &str, section: &str) -> bool {
    match entry.strip_suffix('*') {
        Some(prefix) => section.starts_with(prefix),
        None => section.strip_prefix(entry).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')),
    }
}

impl Machine {
    /// A machine with nothing in it, for a loader to fill in.
    pub(crate) fn blank(name: String) -> Machine {
        Machine {
            name,
            model: DataModel::ILP32,
            immediate_bits: 0,
            predication: false,
            banks: Banks::default(),
            registers: RegisterCounts::default(),
            files: Vec::new(),
            penalty: Penalties::default(),
            loop_depth: 0,
            slots: Vec::new(),
            code: CodeMemory::default(),
            caches: Caches::default(),
            interrupts: None,
            devices: Vec::new(),
            regions: Vec::new(),
            stack_bytes: 0,
            classes: Vec::new(),
            forms: Vec::new(),
            encodings: Encodings::default(),
        }
    }

    /// The index of the region that holds a section, `.stack` and `.heap` included: the one that names it most
    /// closely, or else the first writable one of its data space, or else the first of that space.
    pub fn region_for(&self, section: &str) -> Option<usize> {
        let space = section.strip_prefix(".space").and_then(|rest| rest.split('.').next()?.parse::<u8>().ok());
        let regions = || self.regions.iter().enumerate().filter(|(_, it)| space.is_none_or(|space| it.space == space));
        let named = regions().filter_map(|(index, region)| Some((region.claim(section)?, index))).max();
        let in_space = || regions().filter(|(_, region)| region.space == space.unwrap_or(0));
        let default = || in_space().min_by_key(|(_, region)| region.read_only).map(|(index, _)| index);
        named.map(|(_, index)| index).or_else(default)
    }

    /// Whether a register exists and, for a pair, is even with the next one in the same bank.
    pub fn admits(&self, spec: RegisterSpec, register: Register) -> bool {
        let number = u32::from(register.number);
        let starts_pair = || number % 2 == 0 && (number + 1) % self.banks.registers != 0;
        register.file == spec.file && self.has_register(register) && (!spec.pair || starts_pair())
    }

    pub fn form(&self, id: FormId) -> &Form {
        &self.forms[usize::from(id.0)]
    }

    pub fn forms(&self) -> impl Iterator<Item = (FormId, &Form)> {
        self.forms.iter().enumerate().map(|(index, form)| (FormId(index as u16), form))
    }

    /// How many registers a file has.
    pub fn count(&self, file: File) -> u32 {
        match file {
            File::General => self.banks.count * self.banks.registers,
            File::Index => self.registers.index,
            File::Modify => self.registers.modify,
            File::Predicate => self.registers.predicate,
            File::Vector => self.registers.vector,
            File::Link | File::Carry => 1,
            File::System if self.interrupts.is_none() && self.loop_depth == 0 => 0,
            File::System => Register::loop_count(self.loop_depth).number.into(),
            File::Further(number) => self.files.get(usize::from(number)).map_or(0, |file| file.count),
        }
    }

    /// A machine with loops and no interrupts lacks the first system registers.
    pub fn has_register(&self, register: Register) -> bool {
        let needs_interrupts = register.file == File::System && !register.is_loop_state();
        u32::from(register.number) < self.count(register.file) && (self.interrupts.is_some() || !needs_interrupts)
    }

    /// The files that have registers.
    pub fn files(&self) -> impl Iterator<Item = File> {
        File::ALL.into_iter().filter(|&file| self.count(file) > 0)
    }

    /// How wide a file's registers are.
    pub fn bits(&self, file: File) -> u32 {
        match file {
            File::General | File::System => self.model.word_bits,
            File::Index | File::Modify | File::Link => self.model.pointer_bits,
            File::Predicate | File::Carry => 1,
            File::Vector => 128,
            File::Further(number) => self.files.get(usize::from(number)).map_or(0, |file| file.bits),
        }
    }

    /// The bytes that a whole register of a file takes in memory.
    pub fn register_bytes(&self, file: File) -> u32 {
        self.bits(file).next_power_of_two().div_ceil(8)
    }

    /// Every register of every file.
    pub fn all_registers(&self) -> impl Iterator<Item = Register> {
        self.files().flat_map(|file| self.registers_of(file))
    }

    pub fn registers_of(&self, file: File) -> impl Iterator<Item = Register> {
        let numbered = (0..self.count(file)).map(move |number| Register::new(file, number as u8));
        numbered.filter(|&register| self.has_register(register))
    }

    /// The bank that holds a general register.
    pub fn bank_of(&self, register: Register) -> u32 {
        u32::from(register.number) / self.banks.registers
    }

    /// Whether loads and stores can name a general register while its bank is current.
    pub fn is_memory_register(&self, register: Register) -> bool {
        u32::from(register.number) % self.banks.registers < self.banks.memory_registers
    }

    /// The bank rules: bit `n` is set if an operand of this reach may name the register while bank `n` is current.
    pub fn banks_that_reach(&self, reach: Reach, register: Register) -> u8 {
        match reach {
            Reach::Any => u8::MAX,
            Reach::Memory if !self.is_memory_register(register) => 0,
            Reach::Bank | Reach::Memory => 1 << self.bank_of(register),
        }
    }

    pub fn takes_guard(&self, form: &Form) -> bool {
        // Which bank is current, which loops are open, and what the world outside sees must never depend on a predicate.
        let effects = &form.effects;
        if effects.new_bank.is_some() || effects.loop_count.is_some() || effects.issues_alone() {
            return false;
        }
        self.predication || form.effects.transfer_kind() == Some(TransferKind::Jump)
    }

    /// Whether a literal, wrapped to an operand of `bits`, costs `long_immediate`.
    pub fn is_long(&self, value: u64, bits: u32) -> bool {
        let value = signed(value.into(), bits);
        value != signed(value as u128, self.immediate_bits)
    }
}
