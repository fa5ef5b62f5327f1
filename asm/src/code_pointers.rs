//! The linker's list of the code addresses that a program takes: where its jump tables and function pointers can lead.

use crate::object::Section;
use crate::{Executable, code_address, parcel_at};

const SECTION: &str = ".zsim.pointers";
/// Stands for the address of a pointer that is not in data space 0.
const ELSEWHERE: u32 = u32::MAX;

/// An address of code that is used as a value, and not as an instruction's own target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodePointer {
    /// A parcel number.
    pub target: u32,
    /// The address that holds it, if that is in data space 0.
    pub held_at: Option<u32>,
}

pub(crate) fn section(mut pointers: Vec<CodePointer>) -> Section {
    pointers.sort_unstable();
    pointers.dedup();
    let words = pointers.iter().flat_map(|it| [code_address(it.target), it.held_at.unwrap_or(ELSEWHERE)]);
    Section::unloaded(SECTION, words.flat_map(u32::to_le_bytes).collect())
}

impl Executable {
    /// In order of target. `None` if the list has been stripped, or the linker was zsim 0.1.0's.
    pub fn code_pointers(&self) -> Option<Vec<CodePointer>> {
        let (words, _) = self.unloaded_section(SECTION)?.as_chunks::<4>();
        let pointers = words.as_chunks::<2>().0.iter().map(|&[target, held_at]| CodePointer {
            target: parcel_at(u32::from_le_bytes(target)),
            held_at: Some(u32::from_le_bytes(held_at)).filter(|&address| address != ELSEWHERE),
        });
        let mut pointers: Vec<CodePointer> = pointers.collect();
        pointers.sort_unstable();
        Some(pointers)
    }
}
