//! A file's symbols, each with the letter by which `nm` gives its kind.

use zsim_diag::Report;

use crate::elf::read::read;
use crate::object::{ObjectSymbol, SymbolPlace};
use crate::{Binding, Object, SectionKind, SymbolKind};

pub struct ListedSymbol {
    pub name: String,
    pub letter: char,
    /// Its address, or in an object its offset in its section. `None` if it is undefined.
    pub value: Option<u32>,
    pub bytes: u32,
    pub binding: Binding,
}

/// The symbols of an object or an executable, in the file's order.
pub fn list_symbols(elf: &[u8]) -> Result<Vec<ListedSymbol>, Report> {
    let (object, _) = read(elf)?;
    let listed = |symbol: &ObjectSymbol| ListedSymbol {
        name: symbol.name.to_string(),
        letter: letter(&object, symbol),
        value: match symbol.place {
            SymbolPlace::Undefined => None,
            SymbolPlace::Common { .. } => Some(symbol.bytes),
            SymbolPlace::Absolute(value) | SymbolPlace::In { offset: value, .. } => Some(value),
        },
        bytes: symbol.bytes,
        binding: symbol.binding,
    };
    Ok(object.symbols.iter().map(listed).collect())
}

fn letter(object: &Object, symbol: &ObjectSymbol) -> char {
    if symbol.binding == Binding::Weak {
        let letter = if symbol.kind == SymbolKind::Object { 'V' } else { 'W' };
        return if symbol.place == SymbolPlace::Undefined { letter.to_ascii_lowercase() } else { letter };
    }
    let letter = match symbol.place {
        SymbolPlace::Undefined => 'U',
        SymbolPlace::Absolute(_) => 'A',
        SymbolPlace::Common { .. } => 'C',
        SymbolPlace::In { section, .. } => match object.sections[section as usize].kind {
            SectionKind::Code => 'T',
            SectionKind::ReadOnly => 'R',
            SectionKind::Data => 'D',
            SectionKind::Zeroed => 'B',
            SectionKind::Unloaded => 'N',
        },
    };
    if symbol.binding == Binding::Local { letter.to_ascii_lowercase() } else { letter }
}
