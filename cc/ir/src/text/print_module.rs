//! Prints a module: its symbols with their definitions.

use std::fmt::{self, Write};

use cranelift_entity::PrimaryMap;

use super::print_function::FunctionPrinter;
use super::spelling::{LINKAGES, MEMORY_USES, Quoted, is_name_byte, quoted, write_flag, write_word};
use crate::{Address, Data, DataModel, Function, Module, Symbol, SymbolInfo, SymbolKind};

/// A module with its places and debug information.
pub fn print(module: &Module) -> String {
    Printer::of(module).with_places().module(module)
}

/// A module without places and debug information.
pub fn print_code(module: &Module) -> String {
    Printer::of(module).module(module)
}

/// Prints functions against a symbol table, so that they need not be in their module at the time.
#[derive(Clone, Copy)]
pub struct Printer<'m> {
    pub(super) model: DataModel,
    symbols: &'m PrimaryMap<Symbol, SymbolInfo>,
    pub(super) places: bool,
    pub(super) actual_numbers: bool,
}

/// Text written into a `String`, which cannot fail.
pub(super) fn collect(write: impl FnOnce(&mut String) -> fmt::Result) -> String {
    let mut out = String::new();
    write(&mut out).expect("a string accepts all text");
    out
}

impl<'m> Printer<'m> {
    /// It leaves out places and bindings, and numbers values and blocks in the order that it prints them.
    pub fn new(model: DataModel, symbols: &'m PrimaryMap<Symbol, SymbolInfo>) -> Printer<'m> {
        Printer { model, symbols, places: false, actual_numbers: false }
    }

    pub fn of(module: &'m Module) -> Printer<'m> {
        Printer::new(module.model, &module.symbols)
    }

    fn with_places(self) -> Printer<'m> {
        Printer { places: true, ..self }
    }

    /// Values and blocks keep their indices, so that they can be followed from pass to pass.
    pub fn with_actual_numbers(self) -> Printer<'m> {
        Printer { actual_numbers: true, ..self }
    }

    pub fn function(self, symbol: Symbol, function: &Function) -> String {
        collect(|out| FunctionPrinter::new(self, function).write(out, symbol))
    }

    pub fn module(self, module: &Module) -> String {
        collect(|out| self.write_module(out, module))
    }

    fn write_module(self, out: &mut String, module: &Module) -> fmt::Result {
        writeln!(out, "model word {} pointer {}", self.model.word_bits, self.model.pointer_bits)?;
        for (symbol, info) in &module.symbols {
            if let Some(function) = &module.functions[symbol] {
                out.push('\n');
                FunctionPrinter::new(self, function).write(out, symbol)?;
                continue;
            }
            out.push_str(if info.kind == SymbolKind::Function { "function " } else { "data " });
            self.write_symbol(out, symbol)?;
            self.write_attributes(out, symbol)?;
            if let Some(data) = &module.data[symbol] {
                self.write_data(out, data)?;
            }
            out.push('\n');
        }
        for (keyword, list) in [("constructor", &module.constructors), ("destructor", &module.destructors)] {
            for &(priority, symbol) in list {
                write!(out, "{keyword} {priority} ")?;
                self.write_symbol(out, symbol)?;
                out.push('\n');
            }
        }
        for text in &module.assembly {
            writeln!(out, "assembly {}", quoted(text))?;
        }
        if self.places { self.write_debug(out, &module.debug) } else { Ok(()) }
    }

    pub(super) fn symbol_info(self, symbol: Symbol) -> Option<&'m SymbolInfo> {
        self.symbols.get(symbol)
    }

    pub(super) fn write_symbol(self, out: &mut String, symbol: Symbol) -> fmt::Result {
        let Some(SymbolInfo { name, .. }) = self.symbols.get(symbol) else { return write!(out, "@<{symbol}>") };
        let plain = name.bytes().all(is_name_byte) && name.bytes().next().is_some_and(|first| !first.is_ascii_digit());
        if plain { write!(out, "@{name}") } else { write!(out, "@{}", quoted(name)) }
    }

    pub(super) fn write_attributes(self, out: &mut String, symbol: Symbol) -> fmt::Result {
        let Some(info) = self.symbols.get(symbol) else { return Ok(()) };
        if let SymbolKind::Data { space: space @ 1.. } = info.kind {
            write!(out, " space {space}")?;
        }
        write_word(out, LINKAGES, info.linkage)?;
        write_flag(out, "used", info.used)?;
        write_flag(out, "retain", info.retained)?;
        write_flag(out, "noipa", info.opaque)?;
        write_word(out, MEMORY_USES, info.effects.memory)?;
        write_flag(out, "never_returns", info.effects.never_returns)?;
        write_flag(out, "returns_twice", info.effects.returns_twice)?;
        write_flag(out, "cold", info.effects.cold)?;
        if let Some(section) = &info.section {
            write!(out, " section {}", quoted(section))?;
        }
        if let Some(target) = info.alias_of {
            out.push_str(" alias ");
            self.write_symbol(out, target)?;
        }
        Ok(())
    }

    fn write_data(self, out: &mut String, data: &Data) -> fmt::Result {
        write!(out, " size {} align {}", data.size, data.align)?;
        write_flag(out, "read_only", data.read_only)?;
        if !data.bytes.is_empty() {
            write!(out, " = {}", Quoted(&data.bytes))?;
        }
        if data.relocations.is_empty() {
            return Ok(());
        }
        out.push_str(" {\n");
        for relocation in &data.relocations {
            write!(out, "    at {}", relocation.offset)?;
            if u32::from(relocation.bytes) != self.model.pointer_bytes() {
                write!(out, " bytes {}", relocation.bytes)?;
            }
            out.push_str(": ");
            self.write_address(out, relocation.target)?;
            if let Some(base) = relocation.base {
                out.push_str(" - ");
                self.write_address(out, base)?;
            }
            if relocation.addend != 0 {
                write!(out, "{:+}", relocation.addend)?;
            }
            out.push('\n');
        }
        out.write_char('}')
    }

    fn write_address(self, out: &mut String, address: Address) -> fmt::Result {
        match address {
            Address::Symbol(symbol) => self.write_symbol(out, symbol),
            Address::Label(function, label) => {
                self.write_symbol(out, function)?;
                write!(out, " label {label}")
            }
        }
    }
}
