//! The ELF conventions of the Z machine, as `docs/elf.md` gives them.

pub(crate) mod read;
pub(crate) mod write;

use zsim_diag::Report;
use zsim_isa::Machine;

use crate::Object;
use crate::object::{Patch, Section};

/// The ELF byte address of parcel 0.
pub const CODE_BASE: u32 = 0x8000_0000;

const MACHINE_NUMBER: u16 = 0x5a5a;
/// Held in `e_flags`.
const FORMAT_VERSION: u32 = 1;
pub(crate) const MACHINE_SECTION: &str = ".zsim.machine";
/// Sections and segments keep their data space in the eight flag bits that ELF leaves to the system. A section's
/// flags hold it only in executables; objects use one of those bits for `SHF_GNU_RETAIN`.
const SPACE_SHIFT: u32 = 20;

/// Relocation types are numbered from 1 in this order.
const PATCHES: [Patch; 6] =
    [Patch::Instruction, Patch::Data(1), Patch::Data(2), Patch::Data(4), Patch::Data(8), Patch::Data(3)];

/// The ELF byte address of a parcel.
pub const fn code_address(parcel: u32) -> u32 {
    CODE_BASE.wrapping_add(parcel.wrapping_mul(2))
}

/// The parcel at an ELF byte address.
pub const fn parcel_at(address: u32) -> u32 {
    address.wrapping_sub(CODE_BASE) / 2
}

/// Where a section of an executable is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Address {
    pub space: u8,
    pub start: u32,
    /// Where its initial contents are stored, if its region has `load_from`.
    pub load: Option<u32>,
}

/// What an executable has that an object has not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placement {
    /// By section.
    pub addresses: Vec<Address>,
    pub entry: u32,
}

impl Object {
    pub fn to_elf(&self, machine: &Machine) -> Vec<u8> {
        write::write(self, Some(&Section::unloaded(MACHINE_SECTION, machine.to_bytes())), None)
    }

    /// A much smaller file, which links with any machine: for a cache that is kept by machine.
    pub fn to_elf_without_machine(&self) -> Vec<u8> {
        write::write(self, None, None)
    }

    /// The linker checks the machine that it names.
    pub fn from_elf(elf: &[u8]) -> Result<Object, Report> {
        match read::read(elf)? {
            (object, None) => Ok(object),
            _ => Err(Report::error("it is an executable, which cannot be linked again")),
        }
    }

    pub(crate) fn machine(&self) -> Result<Machine, Report> {
        let bytes =
            self.machine.as_ref().ok_or_else(|| Report::error(format!("it has no {MACHINE_SECTION} section")))?;
        Machine::from_bytes(bytes)
    }
}
