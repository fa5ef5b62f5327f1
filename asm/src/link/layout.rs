//! Giving addresses to the live sections, the heap and the stack.
//!
//! Code starts at the machine's first parcel. A region is filled from its origin with constants, data and then zeroed
//! data, and after those come the initial data of the regions that are loaded from it. The stack is at the top of its
//! region, and the heap takes what is left of its own.

use indexmap::IndexMap;
use zsim_diag::{Diagnostic, Report, Span};
use zsim_isa::{Machine, Region};

use super::bounds::{RegionBounds, bound_named, load_unit};
use super::live::Liveness;
use super::resolve::{Program, Unit};
use super::{LinkOptions, VECTOR_SECTION};
use crate::elf::Address;
use crate::object::{Section, is_part_of};
use crate::{CODE_BASE, SectionKind, code_address};

/// Sections of function pointers, which are kept and sorted by the priority after their name.
pub(super) const ARRAYS: [&str; 2] = [".init_array", ".fini_array"];
/// Functions that run before all other constructors. They go at the start of `.init_array`.
pub(super) const PREINIT_ARRAY: &str = ".preinit_array";
/// Data that start-up code neither copies nor clears.
pub(super) const NO_INIT: &str = ".noinit";
const PROVIDED: [&str; 8] = [
    "__stack_top",
    "__stack_limit",
    "__heap_start",
    "__heap_end",
    "__init_array_start",
    "__init_array_end",
    "__fini_array_start",
    "__fini_array_end",
];
/// Names that linker scripts commonly give some of those.
const USUAL_NAMES: [(&str, &str); 3] = [("_estack", "__stack_top"), ("_end", "__heap_start"), ("end", "__heap_start")];
const STACK_ALIGN: u64 = 16;
/// The most bytes that an executable stores.
const MAX_STORED_BYTES: u64 = 1 << 30;

/// Whether the linker defines this name for a program that does not.
pub fn is_provided(machine: &Machine, name: &str) -> bool {
    PROVIDED.contains(&name)
        || USUAL_NAMES.iter().any(|&(usual, _)| usual == name)
        || bound_named(machine, name).is_some()
}

/// The size of the code memory, in bytes.
pub(super) fn code_capacity(machine: &Machine) -> u32 {
    2 * machine.code_end_parcel() - machine.code.origin
}

/// A section of the executable.
pub(super) struct Output {
    /// Without its bytes.
    pub section: Section,
    pub address: Address,
    pub region: Option<usize>,
    /// Units and their sections, in order.
    pub parts: Vec<(usize, usize)>,
}

/// Where a section of an object went.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub output: usize,
    /// An ELF address, or an offset in an output that is not loaded.
    pub address: u32,
}

pub(super) struct Layout {
    pub outputs: Vec<Output>,
    /// By unit and section.
    pub placed: Vec<Vec<Option<Placed>>>,
    /// The symbols that the linker defines, unless an object does.
    pub provided: IndexMap<String, u32>,
    /// By region: the bytes that sections and the stack take.
    pub used: Vec<u64>,
}

fn output_name(section: &Section) -> &str {
    let name = &*section.name;
    let standard =
        [".rodata", ".data", ".bss", NO_INIT].into_iter().chain(ARRAYS).find(|whole| is_part_of(name, whole));
    match standard {
        _ if section.kind == SectionKind::Code && name != VECTOR_SECTION => ".text",
        Some(whole) => whole,
        None if name == PREINIT_ARRAY => ".init_array",
        None if name.starts_with(".space") => name[1..].find('.').map_or(name, |dot| &name[..=dot]),
        None => name,
    }
}

/// The outputs, in order, with no addresses yet.
fn group(program: &Program, liveness: &Liveness, options: &LinkOptions) -> Result<Vec<Output>, Report> {
    let mut outputs = IndexMap::new();
    for (index, (unit, live)) in program.units.iter().zip(&liveness.sections).enumerate() {
        let keeps_debugging = !options.strip && live.contains(&true);
        for (number, section) in unit.object.sections.iter().enumerate() {
            let region = match section.kind {
                SectionKind::Unloaded if keeps_debugging && section.name.starts_with(".debug") => None,
                _ if !live[number] => continue,
                SectionKind::Code => None,
                _ => Some(program.machine.region_for(&section.name).ok_or_else(|| {
                    let (name, machine) = (&section.name, &program.machine.name);
                    Report::error(format!(
                        "{} has the section '{name}', in a data space that {machine} lacks",
                        unit.name
                    ))
                })?),
            };
            let name = output_name(section);
            let output = outputs.entry((name, region, section.kind == SectionKind::Code)).or_insert_with(|| Output {
                section: Section::new(name, section.kind),
                address: Address {
                    space: region.map_or(0, |region| program.machine.regions[region].space),
                    ..Address::default()
                },
                region,
                parts: Vec::new(),
            });
            if output.section.kind != section.kind {
                output.section.kind = SectionKind::Data;
            }
            output.section.align = output.section.align.max(section.align);
            output.parts.push((index, number));
        }
    }
    let mut outputs: Vec<Output> = outputs.into_values().collect();
    for output in outputs.iter_mut().filter(|output| ARRAYS.contains(&&*output.section.name)) {
        output.parts.sort_by_key(|&(unit, section)| {
            let name = &program.units[unit].object.sections[section].name;
            let priority = name.rsplit('.').next().and_then(|priority| priority.parse().ok());
            (&**name != PREINIT_ARRAY, priority.unwrap_or(u32::MAX))
        });
    }
    let is_loaded =
        |output: &&mut Output| output.region.is_some_and(|it| program.machine.regions[it].load_from.is_some());
    for output in outputs.iter_mut().filter(is_loaded) {
        output.section.align = output.section.align.max(load_unit(program.machine));
        if &*output.section.name == NO_INIT {
            output.section.kind = SectionKind::Zeroed;
        }
    }
    outputs.sort_by_key(|Output { section, region, .. }| {
        (section.kind == SectionKind::Unloaded, *region, &*section.name == NO_INIT, section.kind as u8)
    });
    Ok(outputs)
}

fn refuse_excess_code(machine: &Machine, end: u64) -> Result<(), Report> {
    let (bytes, room) =
        (end - u64::from(CODE_BASE) - u64::from(machine.code.origin), u64::from(code_capacity(machine)));
    if bytes <= room {
        return Ok(());
    }
    let limit = match machine.code.bytes {
        Some(_) => format!("the code.bytes of {} is {room}", machine.name),
        None => format!("{} reaches {room}", machine.name),
    };
    let message = format!("the code overflows by {} bytes: it takes {bytes}, and {limit}", bytes - room);
    Err(Diagnostic::error(Span::NONE, message).help("-Os makes code smaller").into())
}

/// Puts the initial data of each region that has `load_from` at the end of that other one. Gives every region's bounds.
fn place_initial_data(machine: &Machine, outputs: &mut [Output], region_ends: &mut [u64]) -> Vec<RegionBounds> {
    let unit = u64::from(load_unit(machine));
    let mut all_bounds = Vec::new();
    for (index, region) in machine.regions.iter().enumerate() {
        let mut bounds = RegionBounds::new(machine, outputs, index);
        if let Some(source) = machine.load_source(region) {
            let load = region_ends[source].next_multiple_of(unit);
            let (start, end) = (bounds.initialised.start, bounds.initialised.end);
            bounds.load = load as u32;
            region_ends[source] = load + u64::from(end.wrapping_sub(start));
            region_ends[index] = region_ends[index].next_multiple_of(unit);
            for output in
                outputs.iter_mut().filter(|it| it.region == Some(index) && it.section.kind != SectionKind::Zeroed)
            {
                output.address.load = Some(bounds.load.wrapping_add(output.address.start.wrapping_sub(start)));
            }
        }
        all_bounds.push(bounds);
    }
    all_bounds
}

impl Layout {
    pub fn new(program: &Program, liveness: &Liveness, options: &LinkOptions) -> Result<Layout, Report> {
        let machine = program.machine;
        let mut outputs = group(program, liveness, options)?;
        let mut placed: Vec<_> = liveness.sections.iter().map(|live| vec![None; live.len()]).collect();
        let mut region_ends: Vec<u64> = machine.regions.iter().map(|region| region.origin.into()).collect();
        let (mut code_end, mut stored) = (u64::from(code_address(machine.first_code_parcel())), 0);
        for (index, output) in outputs.iter_mut().enumerate() {
            let end = match output.region {
                Some(region) => &mut region_ends[region],
                None if output.section.kind == SectionKind::Code => &mut code_end,
                None => &mut 0,
            };
            *end = end.next_multiple_of(output.section.align.into());
            let start = *end;
            for &(unit, number) in &output.parts {
                let section = &program.units[unit].object.sections[number];
                *end = end.next_multiple_of(section.align.into());
                placed[unit][number] = Some(Placed { output: index, address: *end as u32 });
                *end += u64::from(section.size).next_multiple_of(section.kind.unit().into());
            }
            (output.address.start, output.section.size) = (start as u32, (*end - start) as u32);
            stored += if output.section.kind == SectionKind::Zeroed { 0 } else { *end - start };
        }
        refuse_excess_code(machine, code_end)?;
        let bounds = place_initial_data(machine, &mut outputs, &mut region_ends);
        let mut layout = Layout { outputs, placed, provided: IndexMap::new(), used: Vec::new() };
        layout.place_stack_and_heap(program, &region_ends)?;
        if stored > MAX_STORED_BYTES {
            return Err(Report::error(format!("the executable would store more than {MAX_STORED_BYTES} bytes")));
        }
        layout.provide_bounds();
        layout.provide_on_request(program, &bounds);
        Ok(layout)
    }

    pub fn code_bytes(&self) -> u32 {
        let code = self.outputs.iter().filter(|output| output.section.kind == SectionKind::Code);
        code.map(|output| output.section.size).sum()
    }

    /// The code and data that were left out as unused.
    pub fn removed<'p>(&self, program: &'p Program) -> Vec<(&'p Unit, &'p Section)> {
        let mut removed = Vec::new();
        for (unit, placed) in program.units.iter().zip(&self.placed) {
            for (section, placed) in unit.object.sections.iter().zip(placed) {
                if placed.is_none() && section.kind != SectionKind::Unloaded {
                    removed.push((unit, section));
                }
            }
        }
        removed
    }

    fn place_stack_and_heap(&mut self, program: &Program, region_ends: &[u64]) -> Result<(), Report> {
        let machine = program.machine;
        let [stack, heap] = [".stack", ".heap"].map(|name| machine.region_for(name).unwrap_or(0));
        // A pointer must be able to hold the address just past either.
        let top_of =
            |region: &Region| region.end().min((1 << machine.model.pointer_bits) - 1) / STACK_ALIGN * STACK_ALIGN;
        let top = top_of(&machine.regions[stack]);
        let stack_bytes = machine.regions[stack].end() - top + u64::from(machine.stack_bytes);
        for (index, (region, end)) in machine.regions.iter().zip(region_ends).enumerate() {
            self.used.push(end - u64::from(region.origin) + if index == stack { stack_bytes } else { 0 });
            if self.used[index] > region.bytes.into() {
                return Err(self.overflow(program, index, (index == stack).then_some(stack_bytes)));
            }
        }
        let limit = top - u64::from(machine.stack_bytes);
        let heap_end = if heap == stack { limit } else { top_of(&machine.regions[heap]) };
        let heap_start = region_ends[heap].next_multiple_of(STACK_ALIGN).min(heap_end);
        let values = [top, limit, heap_start, heap_end].map(|value| value as u32);
        self.provided.extend(PROVIDED.map(str::to_owned).into_iter().zip(values));
        Ok(())
    }

    fn overflow(&self, program: &Program, index: usize, stack_bytes: Option<u64>) -> Report {
        let (region, used) = (&program.machine.regions[index], self.used[index]);
        let (name, excess) = (&region.name, used - u64::from(region.bytes));
        let message =
            format!("the region '{name}' overflows by {excess} bytes: it has {}, and {used} are needed", region.bytes);
        let machine = program.machine;
        let is_loaded_from_here = |output: &Output| {
            let source = output.region.and_then(|own| machine.load_source(&machine.regions[own]));
            output.address.load.is_some() && source == Some(index)
        };
        let outputs = self.outputs.iter().filter(|output| output.region == Some(index) || is_loaded_from_here(output));
        let parts = outputs.flat_map(|output| &output.parts);
        let mut parts: Vec<_> =
            parts.map(|&(unit, number)| (&program.units[unit], &program.units[unit].object.sections[number])).collect();
        parts.sort_by_key(|(_, section)| std::cmp::Reverse(section.size));
        let largest = parts
            .iter()
            .take(3)
            .map(|(unit, section)| format!("{} in {} takes {}", section.name, unit.name, section.size));
        let stack = stack_bytes.map(|bytes| format!("the stack takes {bytes} (see the machine's stack_bytes)"));
        Diagnostic::error(Span::NONE, message).help(largest.chain(stack).collect::<Vec<_>>().join("; ")).into()
    }

    /// The bounds of the arrays, and of each section whose name suits C.
    fn provide_bounds(&mut self) {
        let bounds = |output: &Output| [output.address.start, output.address.start.wrapping_add(output.section.size)];
        for array in ARRAYS {
            let found = self.outputs.iter().find(|output| &*output.section.name == array);
            let names = ["start", "end"].map(|bound| format!("__{}_{bound}", &array[1..]));
            let empty = [self.provided["__heap_start"]; 2];
            self.provided.extend(names.into_iter().zip(found.map_or(empty, bounds)));
        }
        for output in self.outputs.iter().filter(|output| !output.section.name.starts_with('.')) {
            let names = ["start", "stop"].map(|bound| format!("__{bound}_{}", output.section.name));
            self.provided.extend(names.into_iter().zip(bounds(output)));
        }
    }

    /// The symbols that exist only if the program names them.
    fn provide_on_request(&mut self, program: &Program, bounds: &[RegionBounds]) {
        for name in program.globals.iter().filter(|global| global.definition.is_none()).map(|global| &*global.name) {
            if let Some((region, bound)) = bound_named(program.machine, name) {
                self.provided.insert(name.to_owned(), bounds[region].value(bound));
            } else if let Some(&(_, own_name)) = USUAL_NAMES.iter().find(|&&(usual, _)| usual == name) {
                self.provided.insert(name.to_owned(), self.provided[own_name]);
            }
        }
    }
}
