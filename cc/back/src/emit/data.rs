//! Writes variables, and the lists of constructors and destructors.

use zsim_asm::{SectionKind, Statement, SymbolKind, Value};
use zsim_ir::{Data, Linkage, Symbol};

use super::Emitter;

/// The priority of a constructor that names none.
const DEFAULT_PRIORITY: u16 = u16::MAX;

pub(super) fn is_zero(data: &Data) -> bool {
    data.relocations.is_empty() && data.bytes.iter().all(|&byte| byte == 0)
}

impl Emitter<'_> {
    pub(super) fn all_data(&mut self) {
        let module = self.context.module;
        for (symbol, data) in module.data.iter().filter_map(|(symbol, data)| Some((symbol, data.as_deref()?))) {
            match module.symbols[symbol].linkage {
                Linkage::InlineOnly => {}
                Linkage::Common => {
                    let symbol = self.symbol(symbol);
                    self.assembly.push(Statement::Common { symbol, bytes: data.size, align: data.align.max(1) });
                }
                _ => self.variable(symbol, data),
            }
        }
        for (section, list) in [(".init_array", &module.constructors), (".fini_array", &module.destructors)] {
            for &(priority, function) in list {
                let name =
                    if priority == DEFAULT_PRIORITY { section.to_owned() } else { format!("{section}.{priority:05}") };
                self.assembly.push(Statement::Section(name.into(), SectionKind::Data));
                self.assembly.push(Statement::Align(module.model.pointer_bytes()));
                let function = self.symbol(function);
                self.pointer(function);
            }
        }
    }

    pub(super) fn pointer(&mut self, target: zsim_asm::Symbol) {
        self.assembly
            .push(Statement::Data { bytes: self.context.machine.model.pointer_bytes() as u8, value: target.into() });
    }

    fn variable(&mut self, symbol: Symbol, data: &Data) {
        self.enter_section(symbol);
        self.assembly.push(Statement::Align(data.align.max(1)));
        let name = self.define(symbol, SymbolKind::Object);
        let bytes = if is_zero(data) { &[] } else { &data.bytes[..] };
        let mut written = 0;
        for relocation in &data.relocations {
            self.fill(bytes, written, relocation.offset);
            let target = self.address(relocation.target);
            let mut value = match relocation.base.map(|base| self.address(base)) {
                Some(base) => self.assembly.difference(target, base),
                None => target.into(),
            };
            value.addend += i64::from(relocation.addend);
            self.assembly.push(Statement::Data { bytes: relocation.bytes, value });
            written = relocation.offset + u32::from(relocation.bytes);
        }
        // Even an empty variable has an address of its own.
        self.fill(bytes, written, data.size.max(1));
        self.assembly.push(Statement::Size(name, Value::number(data.size.into())));
    }

    /// Writes the bytes from `start` to `end` of a variable that is zero beyond `bytes`.
    fn fill(&mut self, bytes: &[u8], start: u32, end: u32) {
        let given = &bytes[bytes.len().min(start as usize)..bytes.len().min(end as usize)];
        if !given.is_empty() {
            self.assembly.push(Statement::Bytes(given.to_vec()));
        }
        if end > start + given.len() as u32 {
            self.assembly.push(Statement::Zeros(end - start - given.len() as u32));
        }
    }
}
