//! The division of a program's code into functions.
//!
//! A function symbol starts one. Hand-written assembly often has plain labels only, so outside the function symbols
//! the entry point, a global label and the target of a `call` each start one too.

use std::collections::BTreeSet;
use std::ops::Range;

use zsim_asm::{Binding, Executable, SymbolKind, code_address, parcel_at};
use zsim_isa::{Bundle, TransferKind};

pub(crate) struct Functions {
    /// In order, and then the end of the code.
    starts: Vec<u32>,
    by_parcel: Vec<u32>,
    /// What comes before this, such as a vector table, is not instructions.
    first_instruction: u32,
}

impl Functions {
    pub(crate) fn of(executable: &Executable) -> Functions {
        let (machine, end) = (&executable.machine, executable.code.len() as u32);
        let labels = || executable.symbols.iter().filter(|symbol| symbol.is_code);
        let (mut starts, mut is_claimed) = (BTreeSet::from([0, executable.entry]), vec![false; end as usize]);
        for symbol in labels().filter(|symbol| symbol.kind == SymbolKind::Function) {
            let start = parcel_at(symbol.address).min(end);
            starts.insert(start);
            is_claimed[start as usize..start.saturating_add(symbol.bytes / 2).min(end) as usize].fill(true);
        }
        let globals = labels().filter(|symbol| symbol.binding != Binding::Local).map(|it| parcel_at(it.address));
        // Compiled code is all within function symbols, and need not be searched.
        let first_instruction = (machine.first_code_parcel() + machine.vector_table_parcels()).min(end);
        let has_labels_only = is_claimed[first_instruction as usize..].contains(&false);
        let searched = if has_labels_only { first_instruction..end } else { 0..0 };
        let parts = decode(executable, searched).filter_map(|(_, bundle)| bundle).flat_map(|bundle| bundle.parts);
        let calls = parts.filter_map(|part| {
            let form = machine.form(part.form);
            part.direct_target(form).filter(|_| form.effects.transfer_kind() == Some(TransferKind::Call))
        });
        starts.extend(globals.chain(calls).filter(|&start| is_claimed.get(start as usize) == Some(&false)));
        starts.insert(end);

        let starts: Vec<u32> = starts.into_iter().collect();
        let spans = starts.windows(2).zip(0..);
        let by_parcel = spans.flat_map(|(span, function)| (span[0]..span[1]).map(move |_| function)).collect();
        Functions { starts, by_parcel, first_instruction }
    }

    pub(crate) fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The function that holds a parcel, if that is in the code.
    #[inline]
    pub(crate) fn at(&self, parcel: u32) -> Option<u32> {
        self.by_parcel.get(parcel as usize).copied()
    }

    pub(crate) fn parcels(&self, function: u32) -> Range<u32> {
        self.starts[function as usize].max(self.first_instruction)..self.starts[function as usize + 1]
    }
}

/// The symbol at a parcel, or else its address.
pub(crate) fn name_of(executable: &Executable, parcel: u32) -> String {
    let address = code_address(parcel);
    let symbol = executable.function_at(parcel).filter(|symbol| symbol.address == address);
    symbol.map_or_else(|| format!("{address:#x}"), |symbol| source_name(&symbol.name).to_owned())
}

/// The compiler tells static functions of one name apart as `name.N`.
fn source_name(name: &str) -> &str {
    name.rsplit_once('.')
        .filter(|(stem, n)| !stem.is_empty() && n.parse::<u32>().is_ok())
        .map_or(name, |(stem, _)| stem)
}

/// Each instruction or bundle in a stretch of code, or nothing for a parcel that starts none.
pub(crate) fn decode(executable: &Executable, parcels: Range<u32>) -> impl Iterator<Item = (u32, Option<Bundle>)> {
    let mut next = parcels.start;
    std::iter::from_fn(move || {
        let parcel = Some(next).filter(|parcel| parcels.contains(parcel))?;
        let (bundle, length) = executable.machine.decode_bundle(&executable.code, parcel).unzip();
        next += length.unwrap_or(1);
        Some((parcel, bundle))
    })
}
