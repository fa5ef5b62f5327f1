//! A file's sections, with their sizes and addresses.

use zsim_diag::Report;

use crate::SectionKind;
use crate::elf::read::read;

pub struct ListedSection {
    pub name: String,
    pub kind: SectionKind,
    pub bytes: u32,
    /// 0 in an object.
    pub address: u32,
}

/// The sections of an object or an executable, in the file's order.
pub fn list_sections(elf: &[u8]) -> Result<Vec<ListedSection>, Report> {
    let (object, placement) = read(elf)?;
    let mut listed = Vec::new();
    for (index, section) in object.sections.iter().enumerate() {
        let address = placement.as_ref().map_or(0, |placement| placement.addresses[index].start);
        listed.push(ListedSection { name: section.name.to_string(), kind: section.kind, bytes: section.size, address });
    }
    Ok(listed)
}
