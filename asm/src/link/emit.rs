//! Copying sections to their places, applying relocations, and writing the executable.

use rustc_hash::FxHashSet;
use zsim_diag::{Diagnostic, Report, Span};
use zsim_isa::{Machine, Operand, OperandKind, Parcels, mask};

use super::LinkOptions;
use super::layout::Layout;
use super::resolve::Program;
use crate::code_pointers::{self, CodePointer};
use crate::elf::write::write;
use crate::elf::{MACHINE_SECTION, Placement};
use crate::object::{
    ObjectSymbol, Patch, Relocation, RelocationTarget, Section, SymbolPlace, fits, parcels_of, relocated_operand,
};
use crate::{Binding, LineTable, MAX_ERRORS, Object, SectionKind, code_address, parcel_at};

/// What debugging information holds in place of an address in a section that was left out.
const TOMBSTONE: u32 = u32::MAX;

/// What a relocation's target turned out to be.
#[derive(Clone, Copy)]
enum Found<'a> {
    /// A data address, which wraps at the width of a pointer.
    Address(u32),
    /// An absolute symbol, which must fit where it is used.
    Constant(u32),
    Parcel(u32),
    Removed,
    Undefined(&'a str),
}

/// A relocation that failed.
struct Problem<'a> {
    unit: usize,
    section: usize,
    offset: u32,
    undefined: Option<&'a str>,
    message: String,
}

struct Emitter<'a> {
    program: &'a Program<'a>,
    layout: &'a Layout,
    problems: Vec<Problem<'a>>,
    reported: FxHashSet<&'a str>,
    code_pointers: Vec<CodePointer>,
}

pub(super) fn emit(program: &Program, layout: &Layout, options: &LinkOptions) -> Result<Vec<u8>, Report> {
    let mut emitter =
        Emitter { program, layout, problems: Vec::new(), reported: FxHashSet::default(), code_pointers: Vec::new() };
    let mut sections: Vec<Section> = (0..layout.outputs.len()).map(|output| emitter.output(output)).collect();
    if !emitter.problems.is_empty() {
        let lines = LineTable::read(&sections);
        let messages = emitter.problems.iter().flat_map(|problem| emitter.explain(problem, &lines).messages);
        return Err(Report { messages: messages.collect() });
    }
    let name = options.entry();
    let entry = match program.globals[program.roots[0]].definition.map(|definition| emitter.symbol(definition)) {
        Some(Found::Parcel(parcel)) => code_address(parcel),
        Some(_) => return Err(Report::error(format!("the entry point '{name}' is not code"))),
        None => {
            let error = Diagnostic::error(Span::NONE, format!("undefined symbol '{name}', which is the entry point"));
            return Err(error
                .help(format!("in assembly, a label is visible to the linker after .globl {name}"))
                .into());
        }
    };
    let placement = Placement { addresses: layout.outputs.iter().map(|output| output.address).collect(), entry };
    let mut symbols = symbols(program, layout);
    if options.strip_symbols {
        let kept: FxHashSet<&str> = options.keep.iter().map(String::as_str).collect();
        symbols.retain(|symbol| symbol.is_read_by_simulator() || kept.contains(&*symbol.name));
    } else {
        sections.push(code_pointers::section(emitter.code_pointers));
    }
    let executable = Object { sections, symbols, ..Object::default() };
    Ok(write(&executable, Some(&Section::unloaded(MACHINE_SECTION, program.machine_bytes.clone())), Some(&placement)))
}

/// The executable's symbols, local ones first.
pub(super) fn symbols(program: &Program, layout: &Layout) -> Vec<ObjectSymbol> {
    let mut symbols = Vec::new();
    for (index, unit) in program.units.iter().enumerate() {
        let is_chosen = |&(number, _): &(usize, _)| program.definition(index, number) == Some((index, number));
        symbols.extend(unit.object.symbols.iter().enumerate().filter(is_chosen).filter_map(|(_, symbol)| {
            let SymbolPlace::In { section, offset } = symbol.place else { return Some(symbol.clone()) };
            let placed = layout.placed[index][section as usize]?;
            let place = SymbolPlace::In { section: placed.output as u32, offset: placed.address.wrapping_add(offset) };
            Some(ObjectSymbol { place, ..symbol.clone() })
        }));
    }
    let provided =
        layout.provided.iter().filter(|(name, _)| program.find(name).is_none_or(|it| it.definition.is_none()));
    // A program that never sets `sp` from the linker's stack has a stack of its own, with no limit that we know.
    let uses_stack = ["__stack_top", "__stack_limit", "_estack"].iter().any(|name| program.find(name).is_some());
    let provided = provided.filter(|(name, _)| uses_stack || !name.starts_with("__stack"));
    symbols.extend(provided.map(|(name, &value)| ObjectSymbol::absolute(name, value)));
    symbols.sort_by_key(|symbol| symbol.binding != Binding::Local);
    symbols
}

impl<'a> Emitter<'a> {
    fn output(&mut self, index: usize) -> Section {
        let (program, output) = (self.program, &self.layout.outputs[index]);
        let mut merged = output.section.clone();
        if merged.kind == SectionKind::Zeroed {
            return merged;
        }
        merged.bytes = vec![0; merged.size as usize];
        for &(unit, number) in &output.parts {
            let section = &program.units[unit].object.sections[number];
            let address = self.layout.placed[unit][number].map_or(0, |placed| placed.address);
            let bytes = &mut merged.bytes[(address - output.address.start) as usize..][..section.bytes.len()];
            bytes.copy_from_slice(&section.bytes);
            for relocation in &section.relocations {
                let found = self.target(unit, relocation.target);
                if let Found::Parcel(parcel) = found
                    && takes_address(program.machine, section, relocation)
                {
                    let is_data = section.kind != SectionKind::Code && output.address.space == 0;
                    let held_at = is_data.then(|| address + relocation.offset);
                    self.code_pointers
                        .push(CodePointer { target: parcel.wrapping_add_signed(relocation.addend), held_at });
                }
                let Err(message) = self.apply(relocation, found, section.kind, bytes, address) else { continue };
                let undefined = if let Found::Undefined(name) = found { Some(name) } else { None };
                if self.problems.len() < MAX_ERRORS && undefined.is_none_or(|name| self.reported.insert(name)) {
                    self.problems.push(Problem {
                        unit,
                        section: number,
                        offset: relocation.offset,
                        undefined,
                        message,
                    });
                }
            }
        }
        merged
    }

    fn place(&self, unit: usize, section: u32, offset: u32) -> Found<'a> {
        let Some(placed) = self.layout.placed[unit][section as usize] else { return Found::Removed };
        let address = placed.address.wrapping_add(offset);
        match self.layout.outputs[placed.output].section.kind {
            SectionKind::Code => Found::Parcel(parcel_at(address)),
            _ => Found::Address(address),
        }
    }

    fn symbol(&self, definition: (usize, usize)) -> Found<'a> {
        match self.program.symbol(definition).place {
            SymbolPlace::In { section, offset } => self.place(definition.0, section, offset),
            SymbolPlace::Absolute(value) => Found::Constant(value),
            _ => Found::Removed,
        }
    }

    fn target(&self, unit: usize, target: RelocationTarget) -> Found<'a> {
        let index = match target {
            RelocationTarget::Zero => return Found::Address(0),
            RelocationTarget::Section(section) => return self.place(unit, section, 0),
            RelocationTarget::Symbol(index) => index as usize,
        };
        if let Some(definition) = self.program.definition(unit, index) {
            return self.symbol(definition);
        }
        let symbol = self.program.symbol((unit, index));
        match self.layout.provided.get(&*symbol.name) {
            Some(&value) => Found::Address(value),
            None if symbol.binding == Binding::Weak => Found::Address(0),
            None => Found::Undefined(&symbol.name),
        }
    }

    /// Patches the bytes of a section that is at `address`.
    fn apply(
        &self,
        relocation: &Relocation,
        found: Found,
        kind: SectionKind,
        bytes: &mut [u8],
        address: u32,
    ) -> Result<(), String> {
        let plus_addend = |value: u32| value.wrapping_add_signed(relocation.addend);
        let value = match (found, kind) {
            (Found::Parcel(parcel), SectionKind::Unloaded) => code_address(plus_addend(parcel)),
            (Found::Address(value) | Found::Constant(value) | Found::Parcel(value), _) => plus_addend(value),
            (_, SectionKind::Unloaded) => TOMBSTONE,
            (Found::Undefined(name), _) => return Err(format!("undefined symbol '{name}'")),
            (Found::Removed, _) => return Err("an address in a section that is not loaded".to_owned()),
        };
        let (machine, bytes) = (self.program.machine, &mut bytes[relocation.offset as usize..]);
        match relocation.patch {
            Patch::Data(size) => {
                check_room(machine, found, value, u32::from(size) * 8)?;
                bytes[..size.into()].copy_from_slice(&u64::from(value).to_le_bytes()[..size.into()]);
                Ok(())
            }
            Patch::Instruction => {
                patch_instruction(machine, bytes, parcel_at(address + relocation.offset), found, value)
            }
        }
    }

    fn explain(&self, problem: &Problem, lines: &LineTable) -> Report {
        let unit = &self.program.units[problem.unit];
        let offset_of = |symbol: &ObjectSymbol| match symbol.place {
            SymbolPlace::In { section, offset } if section as usize == problem.section => Some(offset),
            _ => None,
        };
        let before =
            unit.object.symbols.iter().filter(|it| offset_of(it).is_some_and(|offset| offset <= problem.offset));
        let user = before.max_by_key(|symbol| offset_of(symbol)).map(|symbol| &*symbol.name);
        let user = user.unwrap_or(&unit.object.sections[problem.section].name);
        let mut error =
            Diagnostic::error(Span::NONE, format!("{}, used by '{user}' in {}", problem.message, unit.name));
        if let Found::Parcel(parcel) = self.place(problem.unit, problem.section as u32, problem.offset)
            && let Some(place) = lines.at(parcel)
        {
            error = error.at(place.file, place.line, place.column);
        }
        if let Some(name) = problem.undefined {
            let defined = self.program.globals.iter().filter(|global| global.definition.is_some());
            error = error.suggest(name, defined.map(|global| &*global.name));
            let is_hidden = |symbol: &ObjectSymbol| symbol.binding == Binding::Local && &*symbol.name == name;
            if let Some(owner) = self.program.units.iter().find(|unit| unit.object.symbols.iter().any(is_hidden)) {
                error = error.help(format!("{} defines '{name}', but as static or without .globl", owner.name));
            }
        }
        error.into()
    }
}

/// Whether a relocation makes a value that the program can use, as against an instruction's own target.
fn takes_address(machine: &Machine, section: &Section, relocation: &Relocation) -> bool {
    if relocation.patch != Patch::Instruction {
        return section.kind != SectionKind::Unloaded;
    }
    let parcels = parcels_of(&section.bytes[relocation.offset as usize..]).take(Parcels::new().inline_size());
    let decoded = machine.decode_from(&parcels.collect::<Parcels>(), 0);
    decoded.is_some_and(|(instruction, _)| instruction.direct_target(machine.form(instruction.form)).is_none())
}

/// `value` is the target plus the addend. In a field as wide as a pointer that sum wraps, as pointers do, and only
/// the target itself must fit. A narrower field must hold the sum.
fn check_room(machine: &Machine, target: Found, value: u32, bits: u32) -> Result<(), String> {
    let has_room_for = |value: u32| fits((value as i32).into(), bits);
    let may_wrap = match target {
        Found::Constant(constant) if !has_room_for(constant) => false,
        _ => bits >= machine.model.pointer_bits,
    };
    if may_wrap || has_room_for(value) {
        return Ok(());
    }
    Err(format!("the value {value:#x} does not fit in {bits} bits"))
}

fn patch_instruction(machine: &Machine, bytes: &mut [u8], at: u32, target: Found, value: u32) -> Result<(), String> {
    let damaged = || "a relocation that is not at an instruction with an address".to_owned();
    let parcels: Parcels = parcels_of(bytes).take(Parcels::new().inline_size()).collect();
    let (mut instruction, length) = machine.decode_from(&parcels, at).ok_or_else(damaged)?;
    let form = machine.form(instruction.form);
    let position = relocated_operand(form, &instruction).ok_or_else(damaged)?;
    let (kind, operand) = (form.operands[position].kind, &mut instruction.operands[position]);
    let bits = machine.value_bits(kind);
    check_room(machine, target, value, bits)?;
    *operand = Operand::Value { value: u64::from(value) & mask(bits) as u64, symbolic: kind != OperandKind::Target };
    let patched = machine.encode_at_least(&instruction, at, length);
    if patched.len() != length as usize {
        return Err(format!("the jump target {value:#x} is far outside the code"));
    }
    bytes.iter_mut().zip(patched.iter().flat_map(|parcel| parcel.to_le_bytes())).for_each(|(old, new)| *old = new);
    Ok(())
}
