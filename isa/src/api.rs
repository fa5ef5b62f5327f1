//! Signatures whose bodies land next.

use crate::*;
use zsim_diag::Report;

/// The names of the built-in machines. The first is the default.
pub const PRESETS: [&str; 4] = ["z32", "z24", "z16", "zv"];

/// The most code that one program can have.
pub const MAX_CODE_PARCELS: u32 = 1 << 23;

/// The parcels of one instruction.
pub type Parcels = smallvec::SmallVec<[u16; 10]>;

impl Machine {
    /// Loads a preset, or else a machine file, and applies `KEY=VALUE` settings.
    pub fn load(_name_or_path: &str, _settings: &[String]) -> Result<Machine, Report> {
        todo!()
    }
    /// Loads a machine file's text. `path` names it in messages and anchors a relative `extends`.
    pub fn parse(_path: &str, _text: &str, _settings: &[String]) -> Result<Machine, Report> {
        todo!()
    }
    /// A built-in machine.
    pub fn preset(_name: &str) -> Option<Machine> {
        todo!()
    }
    /// Applies `KEY=VALUE` settings that change timing alone, and refuses any other.
    pub fn retime(&mut self, _settings: &[String]) -> Result<(), Report> {
        todo!()
    }
    /// The compact form that ELF files carry. Equal machines give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        todo!()
    }
    pub fn from_bytes(_bytes: &[u8]) -> Result<Machine, String> {
        todo!()
    }
    /// The first way in which two machines differ, their names aside.
    pub fn difference(&self, _other: &Machine) -> Option<String> {
        todo!()
    }
    /// The shortest encoding of an instruction at parcel `at`.
    pub fn encode(&self, _instruction: &Instruction, _at: u32) -> Parcels {
        todo!()
    }
    /// The instruction at parcel `at` of `code`, and its length. A `Target` comes back as a parcel number.
    pub fn decode(&self, _code: &[u16], _at: u32) -> Option<(Instruction, u32)> {
        todo!()
    }
    /// An instruction in assembly syntax.
    pub fn display<'a>(&'a self, _instruction: &'a Instruction) -> impl std::fmt::Display + 'a {
        ""
    }
}
