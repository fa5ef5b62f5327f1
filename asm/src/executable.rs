//! A linked program, loaded from its ELF file.

use zsim_diag::Report;
use zsim_isa::{Machine, Region};

use crate::debug::read::Dwarf;
use crate::elf::Address;
use crate::elf::read::{damaged, read};
use crate::object::{Section, SymbolPlace, parcels_of};
use crate::{Binding, CODE_BASE, LineTable, SectionKind, SymbolKind, code_address, parcel_at};

/// A linked program, checked and ready to run.
#[derive(Clone, Debug)]
pub struct Executable {
    pub machine: Machine,
    /// Indexed by parcel number. Parcel 0 is there, and is no instruction.
    pub code: Vec<u16>,
    /// What memory holds at reset. Each lies within one region of the machine. The data of a region that has
    /// `load_from` is in that other one.
    pub segments: Vec<Segment>,
    /// Sorted by address.
    pub symbols: Vec<LinkedSymbol>,
    /// A parcel number.
    pub entry: u32,
    /// By region: the address after the last that a section takes, zeroed ones included.
    pub(crate) region_ends: Vec<u64>,
    unloaded: Vec<Section>,
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub space: u8,
    pub address: u32,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct LinkedSymbol {
    pub name: String,
    /// An ELF byte address: see `parcel_at` for code.
    pub address: u32,
    pub bytes: u32,
    pub is_code: bool,
    pub space: u8,
    pub kind: SymbolKind,
    pub binding: Binding,
}

impl Executable {
    pub fn load(elf: Vec<u8>) -> Result<Executable, Report> {
        let (object, Some(placement)) = read(&elf)? else {
            return Err(Report::error("it is an object, not an executable; link it with 'zsim cc'"));
        };
        let machine = object.machine()?;
        let symbols = object.symbols.iter().filter_map(|symbol| {
            let (address, is_code, space) = match symbol.place {
                SymbolPlace::Absolute(value) => (value, false, 0),
                SymbolPlace::In { section, offset } => {
                    let is_code = object.sections[section as usize].kind == SectionKind::Code;
                    (offset, is_code, placement.addresses[section as usize].space)
                }
                _ => return None,
            };
            let (name, bytes, kind, binding) = (symbol.name.to_string(), symbol.bytes, symbol.kind, symbol.binding);
            Some(LinkedSymbol { name, address, bytes, is_code, space, kind, binding })
        });
        let mut symbols: Vec<_> = symbols.collect();
        // Of those at one address, the best name for it comes last.
        symbols.sort_by_key(|symbol| (symbol.address, symbol.bytes, symbol.binding != Binding::Local));
        let entry = parcel_at(placement.entry);
        let region_ends = machine.regions.iter().map(|region| region.origin.into()).collect();
        let mut executable =
            Executable { machine, code: vec![0], segments: vec![], symbols, entry, region_ends, unloaded: vec![] };
        for (section, address) in object.sections.into_iter().zip(placement.addresses) {
            executable.add(section, address)?;
        }
        if !(1..executable.code.len() as u32).contains(&entry) || placement.entry != code_address(entry) {
            return Err(damaged("its entry point is outside its code"));
        }
        Ok(executable)
    }

    fn add(&mut self, section: Section, Address { space, start, load }: Address) -> Result<(), Report> {
        let end = u64::from(start) + u64::from(section.size);
        match section.kind {
            SectionKind::Unloaded => self.unloaded.push(section),
            SectionKind::Code => {
                let (first, limit) = (parcel_at(start) as usize, self.machine.code_end_parcel());
                if start < CODE_BASE || first < self.code.len() || end > code_address(limit).into() {
                    return Err(damaged(format_args!("the section '{}' is outside the code space", section.name)));
                }
                self.code.resize(first, 0);
                self.code.extend(parcels_of(&section.bytes));
            }
            _ => {
                let region = self.occupy(&section, space, start)?;
                if section.bytes.is_empty() {
                    return Ok(());
                }
                let mut segment = Segment { space, address: start, bytes: Vec::new() };
                if let Some(source) = self.machine.load_source(&self.machine.regions[region]) {
                    (segment.space, segment.address) = (self.machine.regions[source].space, load.unwrap_or(start));
                    self.occupy(&section, segment.space, segment.address)?;
                }
                self.segments.push(Segment { bytes: section.bytes, ..segment });
            }
        }
        Ok(())
    }

    /// Notes that a section takes the memory from an address, and gives the index of the region there.
    fn occupy(&mut self, section: &Section, space: u8, start: u32) -> Result<usize, Report> {
        let end = u64::from(start) + u64::from(section.size);
        let holds = |region: &Region| region.space == space && region.origin <= start && end <= region.end();
        let Some(index) = self.machine.regions.iter().position(holds) else {
            return Err(damaged(format_args!("the section '{}' is outside the machine's memory", section.name)));
        };
        self.region_ends[index] = self.region_ends[index].max(end);
        Ok(index)
    }

    /// How full the code memory and each region are, as the linker's `--print-memory-usage` shows it.
    pub fn memory_usage(&self) -> String {
        let machine = &self.machine;
        let regions = machine.regions.iter().zip(&self.region_ends);
        let mut used: Vec<u64> = regions.map(|(region, end)| end - u64::from(region.origin)).collect();
        if let (Some(limit), Some(index)) = (self.symbol("__stack_limit"), machine.region_for(".stack")) {
            used[index] += machine.regions[index].end().saturating_sub(limit.address.into());
        }
        let parcels = (self.code.len() as u32).saturating_sub(machine.first_code_parcel());
        crate::link::memory_usage(machine, 2 * parcels, &used)
    }

    /// The symbol of this name, a global one for choice.
    pub fn symbol(&self, name: &str) -> Option<&LinkedSymbol> {
        self.symbols.iter().filter(|symbol| symbol.name == name).min_by_key(|symbol| symbol.binding == Binding::Local)
    }

    /// The function, or else the nearest label, that holds a parcel.
    pub fn function_at(&self, parcel: u32) -> Option<&LinkedSymbol> {
        let address = (parcel < self.code.len() as u32).then_some(code_address(parcel))?;
        let before = &self.symbols[..self.symbols.partition_point(|symbol| symbol.address <= address)];
        let mut labels = before.iter().rev().filter(|symbol| symbol.is_code);
        let sized = labels.clone().find(|symbol| symbol.bytes > 0);
        sized.filter(|symbol| address - symbol.address < symbol.bytes).or_else(|| labels.next())
    }

    /// The contents of a section such as `.debug_info`, or nothing.
    pub fn section(&self, name: &str) -> &[u8] {
        self.unloaded_section(name).unwrap_or_default()
    }

    pub(crate) fn unloaded_section(&self, name: &str) -> Option<&[u8]> {
        self.unloaded.iter().find(|section| &*section.name == name).map(|section| &section.bytes[..])
    }

    /// Reads the line table, which takes time in proportion to the program.
    pub fn lines(&self) -> LineTable {
        LineTable::read(&self.unloaded)
    }

    /// All its debugging information. Each part is read when it is first needed.
    pub fn dwarf(&self) -> Dwarf {
        Dwarf::new(&self.unloaded)
    }
}
