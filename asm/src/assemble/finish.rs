//! From sized sections to an object: filling the gaps, and making symbols and relocations.

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_diag::Report;
use zsim_isa::{Instruction, MAX_CODE_PARCELS};

use super::evaluate::Resolved;
use super::layout::{GapKind, OpenInstruction, Padding};
use super::{Assembler, Base, Deferred, Definition, Field, Origin, Position, Result, check_fit, error};
use crate::object::{ObjectSymbol, Patch, Relocation, RelocationTarget, SymbolPlace};
use crate::symbol::Identity;
use crate::{Binding, Object, SectionKind, Symbol, Value, debug};

/// A section's bytes with the gaps filled. Its relocations name symbols by their number in the assembler.
#[derive(Default)]
struct Contents {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

/// Whether a name stays out of the object unless it is made global.
fn is_private(name: &str) -> bool {
    name.starts_with(".L") || name.starts_with(".debug")
}

impl Assembler<'_> {
    pub(super) fn finish(mut self, unit: Option<&debug::Unit>) -> Result<Object, Report> {
        let limit = MAX_CODE_PARCELS * 2;
        for open in &self.sections {
            if open.gaps.last().is_some_and(|gap| gap.shift.saturating_add(open.section.size) > limit) {
                return Err(Report::error(format!("'{}' grows past the limit of {limit} bytes", open.section.name)));
            }
        }
        self.origin = Origin::default();
        debug::sections(&mut self, unit)?.iter().for_each(|statement| self.accept(statement));
        let mut errors = Vec::new();
        let mut contents: Vec<_> = (0..self.sections.len() as u32).map(|index| self.fill(index, &mut errors)).collect();
        let mut sizes = FxHashMap::default();
        for (deferred, value, origin) in &self.deferred {
            let outcome = match *deferred {
                Deferred::Data(position, field) => {
                    self.fill_data(position, field, *value, *origin, &mut contents[position.section as usize])
                }
                Deferred::Size(symbol) => self.size(*value).map(|size| _ = sizes.insert(symbol, size)),
                Deferred::Set(symbol) => self.check_assigned(symbol, *value),
            };
            errors.extend(outcome.err().map(|diagnostic| (*origin, diagnostic)));
        }
        errors.sort_by_key(|(origin, _)| origin.span.start);
        errors.into_iter().for_each(|(origin, diagnostic)| self.complain(origin, diagnostic));
        if self.warnings_are_errors && !self.report.is_empty() && !self.report.has_errors() {
            self.report.append(Report::error("--fatal-warnings makes the assembler's warnings an error"));
        }
        if self.report.has_errors() {
            return Err(self.report);
        }
        let symbols = self.object_symbols(&mut contents, &sizes);
        let sections = self.sections.into_iter().zip(contents).map(|(open, contents)| {
            let mut section = open.section;
            if section.kind != SectionKind::Zeroed {
                section.size = contents.bytes.len() as u32;
            }
            (section.bytes, section.relocations) = (contents.bytes, contents.relocations);
            section
        });
        Ok(Object {
            sections: sections.collect(),
            symbols,
            machine: None,
            warnings: self.report,
            included: self.included.into_iter().collect(),
        })
    }

    fn fill(&mut self, section: u32, errors: &mut Vec<(Origin, zsim_diag::Diagnostic)>) -> Contents {
        let fixed = std::mem::take(&mut self.sections[section as usize].section.bytes);
        let open = &self.sections[section as usize];
        if open.gaps.is_empty() {
            return Contents { bytes: fixed, relocations: Vec::new() };
        }
        let mut contents = Contents::default();
        contents.bytes.reserve(self.offset_of(self.end_of(section)) as usize);
        let mut copied = 0;
        for (index, gap) in open.gaps.iter().enumerate() {
            contents.bytes.extend_from_slice(&fixed[copied..gap.offset as usize]);
            copied = gap.offset as usize;
            let end = copied + gap.shift as usize;
            let outcome = match &gap.kind {
                GapKind::Padding(padding) => {
                    self.pad(*padding, &mut contents.bytes, end);
                    Ok(())
                }
                GapKind::Instruction(instruction) => {
                    self.fill_instruction(instruction, self.start_of_gap(section, index), gap.origin, &mut contents)
                }
            };
            errors.extend(outcome.err().map(|diagnostic| (gap.origin, diagnostic)));
            contents.bytes.resize(end, 0);
        }
        contents.bytes.extend_from_slice(&fixed[copied..]);
        contents
    }

    fn fill_instruction(
        &self,
        open: &OpenInstruction,
        at: Position,
        origin: Origin,
        contents: &mut Contents,
    ) -> Result<()> {
        let offset = contents.bytes.len() as u32;
        let (parcels, for_linker) = self.encode(open, at, 1)?;
        contents.bytes.extend(parcels.iter().flat_map(|parcel| parcel.to_le_bytes()));
        if let Some((value, bits)) = for_linker {
            self.check_addend(value.addend, bits, origin)?;
            contents.relocations.push(self.relocation(offset, Patch::Instruction, value)?);
        }
        Ok(())
    }

    /// The linker lets an address wrap, as the compiler's arithmetic does. So what text adds to one is checked here.
    fn check_addend(&self, addend: i64, bits: u32, origin: Origin) -> Result<()> {
        let is_from_text = !origin.span.is_none();
        if is_from_text { check_fit(addend, bits.max(self.machine.model.pointer_bits)) } else { Ok(()) }
    }

    fn pad(&self, padding: Padding, bytes: &mut Vec<u8>, end: usize) {
        if let Some(fill) = padding.fill {
            return bytes.resize(end, fill);
        }
        bytes.resize(bytes.len().next_multiple_of(2), 0);

        let mut forms =
            self.machine.forms().filter(|(_, form)| form.operands.is_empty() && form.meaning.results.is_empty());
        if bytes.len() < end
            && let Some((form, _)) = forms.next()
        {
            let nop = self.machine.encode(&Instruction { form, guard: None, operands: Default::default() }, 0);
            while bytes.len() + nop.len() * 2 <= end {
                nop.iter().for_each(|parcel| bytes.extend(parcel.to_le_bytes()));
            }
        }
    }

    fn size(&self, value: Value) -> Result<u32> {
        let size = self.number(value)?;
        size.try_into().map_err(|_| error(format!("{size} is out of range for a size")))
    }

    /// A symbol that other objects can use has 32 bits there.
    fn check_assigned(&self, symbol: Symbol, value: Value) -> Result<()> {
        let resolved = self.evaluate(value)?;
        let is_exported = matches!(self.state(symbol).binding, Some(Binding::Global | Binding::Weak));
        if is_exported { check_fit(resolved.addend, 32) } else { Ok(()) }
    }

    fn fill_data(
        &self,
        position: Position,
        field: Field,
        value: Value,
        origin: Origin,
        contents: &mut Contents,
    ) -> Result<()> {
        let offset = self.offset_of(position);
        let mut resolved = self.evaluate(value)?;
        // Debugging information describes this definition, even if another replaces it.
        let kind = self.sections[position.section as usize].section.kind;
        if let (Base::Label(_, weak), SectionKind::Unloaded) = (&mut resolved.base, kind) {
            *weak = None;
        }
        let number = if matches!(resolved.base, Base::Zero) {
            check_fit(resolved.addend, field.bits)?;
            resolved.addend
        } else {
            self.check_addend(resolved.addend, field.bits, origin)?;
            contents.relocations.push(self.relocation(offset, Patch::Data((field.bits / 8) as u8), resolved)?);
            0
        };
        let bytes = usize::from(field.bytes);
        contents.bytes[offset as usize..][..bytes].copy_from_slice(&number.to_le_bytes()[..bytes]);
        Ok(())
    }

    fn relocation(&self, offset: u32, patch: Patch, value: Resolved) -> Result<Relocation> {
        let (target, start) = match value.base {
            Base::Zero => (RelocationTarget::Zero, 0),
            Base::Label(position, None) => (RelocationTarget::Section(position.section), self.value_of(position)),
            Base::Label(_, Some(symbol)) | Base::External(symbol) => {
                let state = self.state(symbol);
                let is_defined = !matches!(state.definition, Definition::None);
                let is_local = |name: &str| is_private(name) || state.binding == Some(Binding::Local);
                if !matches!(self.symbols.identity(symbol), Identity::Named(name) if is_defined || !is_local(name)) {
                    return Err(error(format!("the local label '{}' is never defined", self.spelling(symbol))));
                }
                (RelocationTarget::Symbol(symbol.0), 0)
            }
        };
        check_fit(value.addend, 32)?;
        Ok(Relocation { offset, patch, target, addend: (value.addend as i32).wrapping_add(start as i32) })
    }

    /// The symbols, local ones first and otherwise by name. It renumbers the relocations' targets to match.
    fn object_symbols(&self, contents: &mut [Contents], sizes: &FxHashMap<Symbol, u32>) -> Vec<ObjectSymbol> {
        let targets = contents.iter_mut().flat_map(|contents| &mut contents.relocations).filter_map(|relocation| {
            if let RelocationTarget::Symbol(number) = &mut relocation.target { Some(number) } else { None }
        });
        let targets: Vec<&mut u32> = targets.collect();
        let used: FxHashSet<u32> = targets.iter().map(|number| **number).collect();
        let describe = |number| Some((self.object_symbol(Symbol(number), used.contains(&number), sizes)?, number));
        let mut symbols: Vec<_> = (0..self.symbols.count()).filter_map(describe).collect();
        symbols.sort_unstable_by(|(first, _), (second, _)| {
            (first.binding != Binding::Local, &first.name).cmp(&(second.binding != Binding::Local, &second.name))
        });
        let indices: FxHashMap<u32, u32> = symbols.iter().map(|(_, number)| *number).zip(0..).collect();
        targets.into_iter().for_each(|number| *number = indices[number]);
        symbols.into_iter().map(|(symbol, _)| symbol).collect()
    }

    fn object_symbol(&self, symbol: Symbol, used: bool, sizes: &FxHashMap<Symbol, u32>) -> Option<ObjectSymbol> {
        let Identity::Named(name) = self.symbols.identity(symbol) else { return None };
        let state = self.state(symbol);
        let mut bytes = sizes.get(&symbol).copied().unwrap_or(0);
        let mut at = |position: Position, addend: i64| {
            let unit = self.sections[position.section as usize].section.kind.unit();
            bytes = bytes.wrapping_mul(unit);
            let offset = self.offset_of(position).wrapping_add((addend as u32).wrapping_mul(unit));
            SymbolPlace::In { section: position.section, offset }
        };
        let place = match state.definition {
            Definition::None => SymbolPlace::Undefined,
            Definition::Label(position) => at(position, 0),
            Definition::Set(value) => match self.evaluate(value).ok()? {
                Resolved { base: Base::Zero, addend } => SymbolPlace::Absolute(addend as u32),
                Resolved { base: Base::Label(position, _), addend } => at(position, addend),
                Resolved { base: Base::External(_), .. } => used.then_some(SymbolPlace::Undefined)?,
            },
            Definition::Common { bytes: size, align } => {
                bytes = size;
                SymbolPlace::Common { align }
            }
        };
        let external = matches!(place, SymbolPlace::Undefined | SymbolPlace::Common { .. });
        let binding = state.binding.unwrap_or(if external { Binding::Global } else { Binding::Local });
        let wanted = match place {
            SymbolPlace::Undefined => state.binding == Some(Binding::Global),
            _ => binding != Binding::Local || !is_private(name),
        };
        (used || wanted).then(|| ObjectSymbol { name: name.clone(), binding, kind: state.kind, place, bytes })
    }
}
