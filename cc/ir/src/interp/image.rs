//! Gives a module's symbols their addresses, and its variables their first values.
//!
//! Data space 0 holds the variables, then the stack, then the heap. Functions and labels are numbered from 1.

use std::borrow::Cow;

use cranelift_entity::SecondaryMap;
use zsim_isa::Machine;

use super::arena::{Arena, Parcel};
use super::cell::{Cell, low_bits};
use super::heap::Heap;
use super::memory::{HEAP, Memory, Resident};
use super::natives::Native;
use super::objects::{Object, Objects};
use super::origins::{Origin, Origins};
use super::promises::Promises;
use super::{Cause, Checks, Options};
use crate::{Address, Data, Linkage, Module, Relocation, Symbol, SymbolKind};

/// The names that a linker defines.
pub(super) const LINKER_SYMBOLS: [&str; 8] = [
    "__init_array_start",
    "__init_array_end",
    "__fini_array_start",
    "__fini_array_end",
    "__heap_start",
    "__heap_end",
    "__stack_limit",
    "__stack_top",
];

/// The most memory that a program which manages `__heap_start` itself is given.
const RAW_HEAP_BYTES: u64 = 64 << 20;

/// How far `Options::displaced` moves things: enough to change every byte of an address, where there is room.
const DISPLACEMENTS: [u64; 2] = [0x0101_0150, 0x150];

/// A writable variable at the end of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub symbol: Symbol,
    pub bytes: Vec<u8>,
    /// For each byte, the bits that are initialised and no part of a pointer.
    pub comparable: Vec<u8>,
}

pub(super) struct Image {
    /// Each symbol's address.
    pub addresses: SecondaryMap<Symbol, Cell>,
    /// What is at each code address from `first_code` on. A function's labels follow it.
    code: Vec<Address>,
    first_code: u32,
}

/// The variables of one data space, while they are being placed.
struct Space {
    number: u8,
    origin: u64,
    next: u64,
    end: u64,
}

impl Space {
    fn new(machine: &Machine, number: u8, displaced: bool) -> Result<Space, Cause> {
        let regions = || machine.regions.iter().filter(|region| region.space == number);
        let lowest = regions().map(|region| u64::from(region.origin)).min();
        let lowest = lowest.ok_or_else(|| Cause::CannotRun(format!("the machine has no data space {number}")))?;
        let bytes: u64 = regions().map(|region| u64::from(region.bytes)).sum();
        let displacement = DISPLACEMENTS.into_iter().find(|&distance| displaced && distance < bytes / 4);
        let origin = (lowest + displacement.unwrap_or(0)).next_multiple_of(16);
        Ok(Space { number, origin, next: origin, end: (lowest + bytes).min(low_bits(machine.model.pointer_bits)) })
    }

    fn take(&mut self, size: u64, align: u32) -> Result<u32, Cause> {
        let start = self.next.next_multiple_of(align.into());
        self.next = start + size;
        if self.next > self.end {
            return Err(Cause::CannotRun(format!("the program does not fit in data space {}", self.number)));
        }
        Ok(start as u32)
    }
}

/// The arena of the variables of the first space.
const FIRST_STATIC: usize = HEAP + 1;

struct Loader<'m> {
    module: &'m Module,
    machine: &'m Machine,
    displaced: bool,
    image: Image,
    objects: Objects,
    spaces: Vec<Space>,
    /// Each variable's address with its initialiser, by rising address in each space.
    variables: Vec<(Cell, Cow<'m, Data>)>,
}

pub(super) fn load<'m>(
    module: &'m Module,
    machine: &'m Machine,
    options: &Options<'_>,
) -> Result<(Image, Memory<'m>), Cause> {
    let first_code = if options.displaced { DISPLACEMENTS[1] as u32 } else { 1 };
    let mut loader = Loader {
        module,
        machine,
        displaced: options.displaced,
        image: Image { addresses: SecondaryMap::new(), code: Vec::new(), first_code },
        objects: Objects::new(),
        spaces: vec![Space::new(machine, 0, options.displaced)?],
        variables: Vec::new(),
    };
    loader.place_symbols()?;
    loader.place_linker_symbols()?;
    loader.finish(options)
}

impl<'m> Loader<'m> {
    fn place_symbols(&mut self) -> Result<(), Cause> {
        let module = self.module;
        let code = self.objects.add(Object::new(0, 0, 0, Origin::Code));
        for (symbol, info) in &module.symbols {
            let is_missing = !module.is_defined(symbol) && Native::named(&info.name).is_none();
            self.image.addresses[symbol] = match (info.kind, &module.data[symbol]) {
                _ if is_missing && info.linkage == Linkage::Weak => Cell::default(),
                (SymbolKind::Data { space }, Some(data)) => self.place(symbol, space, Cow::Borrowed(data))?,
                (SymbolKind::Data { .. }, None) => {
                    Cell::pointer(1, self.objects.add(Object::new(0, 1, 0, Origin::Undefined(symbol))))
                }
                (SymbolKind::Function, _) => {
                    let address = self.image.first_code + self.image.code.len() as u32;
                    let labels = module.functions[symbol].as_ref().map_or(0, |body| body.labels.len() as u32);
                    self.image.code.push(Address::Symbol(symbol));
                    self.image.code.extend((0..labels).map(|label| Address::Label(symbol, label)));
                    Cell::pointer(address, code)
                }
            };
        }
        if u64::from(self.image.first_code) + self.image.code.len() as u64 > low_bits(module.model.pointer_bits) {
            return Err(Cause::CannotRun("the program has more functions than code pointers can name".to_owned()));
        }
        for symbol in module.symbols.keys() {
            let target = std::iter::successors(Some(symbol), |&alias| module.symbols[alias].alias_of).last();
            self.image.addresses[symbol] = self.image.addresses[target.unwrap_or(symbol)];
        }
        Ok(())
    }

    fn place(&mut self, symbol: Symbol, space: u8, data: Cow<'m, Data>) -> Result<Cell, Cause> {
        let index = self.spaces.iter().position(|known| known.number == space).unwrap_or(self.spaces.len());
        if index == self.spaces.len() {
            self.spaces.push(Space::new(self.machine, space, self.displaced)?);
        }
        let base = self.spaces[index].take(data.size.max(1).into(), data.align)?;
        let mut object = Object::new(FIRST_STATIC + index, base, data.size, Origin::Global(symbol));
        if data.read_only {
            object.writable = 0;
        }
        let address = Cell::pointer(base, self.objects.add(object));
        self.variables.push((address, data));
        Ok(address)
    }

    /// Each pair of names bounds one object, which exists only if the program mentions it.
    fn place_linker_symbols(&mut self) -> Result<(), Cause> {
        let module = self.module;
        let pointer_bytes = module.model.pointer_bytes();
        let table = |functions: &[(u16, Symbol)]| {
            let mut functions = functions.to_vec();
            functions.sort_by_key(|&(priority, _)| priority);
            let entry = |(index, (_, function)): (usize, (u16, Symbol))| Relocation {
                offset: index as u32 * pointer_bytes,
                bytes: pointer_bytes as u8,
                target: Address::Symbol(function),
                base: None,
                addend: 0,
            };
            let size = functions.len() as u32 * pointer_bytes;
            let relocations = functions.into_iter().enumerate().map(entry).collect();
            Data { size, align: pointer_bytes, read_only: true, bytes: Vec::new(), relocations }
        };
        let free = self.spaces[0].end.saturating_sub(self.spaces[0].next + u64::from(self.machine.stack_bytes));
        let raw_heap = Data { size: (free / 2).min(RAW_HEAP_BYTES) as u32 & !15, align: 16, ..Data::default() };
        let contents = [table(&module.constructors), table(&module.destructors), raw_heap];
        for (names, data) in LINKER_SYMBOLS.chunks(2).zip(contents) {
            let bounds = [names[0], names[1]].map(|name| self.wanted(name));
            if let Some(symbol) = bounds[0].or(bounds[1]) {
                let size = data.size;
                let start = self.place(symbol, 0, Cow::Owned(data))?;
                self.define(bounds, start, size);
            }
        }
        Ok(())
    }

    fn wanted(&self, name: &str) -> Option<Symbol> {
        self.module.find(name).filter(|&symbol| !self.module.is_defined(symbol))
    }

    fn define(&mut self, bounds: [Option<Symbol>; 2], start: Cell, size: u32) {
        for (symbol, offset) in bounds.into_iter().zip([0, size]) {
            if let Some(symbol) = symbol {
                self.image.addresses[symbol] = start.offset(offset.into(), u32::MAX.into());
            }
        }
    }

    fn finish(mut self, options: &Options<'_>) -> Result<(Image, Memory<'m>), Cause> {
        let (module, stack_bytes) = (self.module, self.machine.stack_bytes);
        let arena = |space, origin: u64, length: u64, capacity: u64| {
            Arena::new(space, origin as u32, length as usize, capacity as usize, module.model.pointer_bytes())
        };
        let statics = self.spaces.iter().map(|space| {
            // Our own passes may read a little past a variable, within its last aligned unit.
            let length = (space.next - space.origin).next_multiple_of(16);
            arena(space.number, space.origin, length, length)
        });
        let statics: Vec<Arena> = statics.collect();
        let stack = self.spaces[0].take(stack_bytes.into(), 16)?;
        self.define(
            [LINKER_SYMBOLS[6], LINKER_SYMBOLS[7]].map(|name| self.wanted(name)),
            Cell::known(stack.into()),
            stack_bytes,
        );
        let (heap_start, heap_end) = (self.spaces[0].next.next_multiple_of(16), self.spaces[0].end);
        let mut arenas = vec![arena(0, stack.into(), 0, stack_bytes.into())];
        arenas.push(arena(0, heap_start, 0, heap_end.saturating_sub(heap_start)));
        arenas.extend(statics);
        let mut residents = vec![Vec::new(); arenas.len()];
        for (address, data) in &self.variables {
            let index = usize::from(self.objects.entry(address.object()).arena);
            residents[index].push(Resident { base: address.address(), object: address.object() });
            self.image.initialise(module, &mut arenas[index], address.address(), data);
        }
        let memory = Memory {
            module,
            checks: options.checks,
            promises: Promises::new(options.promises && options.checks != Checks::Off, arenas.len()),
            origins: Origins::new(),
            arenas,
            objects: self.objects,
            heap: Heap::new(heap_start, heap_end, module.model.max_align().into()),
            residents,
            stack_used: 0,
            parcel: Parcel::default(),
            bulk_bytes: 0,
            devices: &self.machine.devices,
        };
        Ok((self.image, memory))
    }
}

impl Image {
    pub fn address(&self, address: Address) -> Cell {
        match address {
            Address::Symbol(symbol) => self.addresses[symbol],
            Address::Label(function, label) => self.addresses[function].offset(u64::from(label) + 1, u32::MAX.into()),
        }
    }

    /// The function or label at a code address.
    pub fn code_at(&self, address: u32) -> Option<Address> {
        self.code.get(address.wrapping_sub(self.first_code) as usize).copied()
    }

    fn initialise(&self, module: &Module, arena: &mut Arena, base: u32, data: &Data) {
        let start = arena.index(base);
        arena.write_bytes(start, &data.bytes);
        for relocation in &data.relocations {
            let at = start + relocation.offset as usize;
            let target = self.address(relocation.target);
            let base = relocation.base.map(|base| self.address(base).address());
            let distance = i64::from(relocation.addend) - i64::from(base.unwrap_or(0));
            if base.is_none() && u32::from(relocation.bytes) == module.model.pointer_bytes() {
                arena.store_pointer(at, target.offset(distance as u64, low_bits(module.model.pointer_bits)));
            } else {
                arena.store(at, relocation.bytes.into(), Cell::known((i64::from(target.address()) + distance) as u64));
            }
        }
    }

    pub fn globals(&self, memory: &Memory<'_>) -> Vec<Global> {
        let variables = memory.module.data.iter().filter_map(|(symbol, data)| Some((symbol, data.as_deref()?)));
        let global = |(symbol, data): (Symbol, &Data)| {
            let object = memory.objects.entry(self.addresses[symbol].object());
            let arena = &memory.arenas[usize::from(object.arena)];
            let range = arena.index(object.base)..arena.index(object.base) + data.size as usize;
            let comparable = range.clone().map(|at| if arena.holds_pointer(at) { 0 } else { !arena.unknown[at] });
            Global { symbol, comparable: comparable.collect(), bytes: arena.bytes[range].to_vec() }
        };
        variables.filter(|(_, data)| !data.read_only).map(global).collect()
    }
}
