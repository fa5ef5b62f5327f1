//! Which transfers a profiler hears of: calls, returns, and jumps into another function, which are tail calls.

use zsim_asm::{Executable, SymbolKind, parcel_at};

use crate::TransferKind;

/// The division of the code into functions. Code between function symbols counts as one too.
pub(crate) struct Functions {
    /// Sorted, from 0.
    starts: Vec<u32>,
}

impl Functions {
    pub(crate) fn of(executable: &Executable) -> Functions {
        let symbols = executable.symbols.iter().filter(|symbol| symbol.is_code && symbol.kind == SymbolKind::Function);
        let mut starts: Vec<u32> = symbols.map(|symbol| parcel_at(symbol.address)).chain([0]).collect();
        starts.sort_unstable();
        starts.dedup();
        Functions { starts }
    }

    /// The parcels of the function that holds `pc`.
    pub(crate) fn around(&self, pc: u32) -> std::ops::Range<u32> {
        let next = self.starts.partition_point(|&start| start <= pc);
        self.starts[next - 1]..self.starts.get(next).copied().unwrap_or(u32::MAX)
    }

    /// Whether a taken jump, call or return is one to report.
    #[inline]
    pub(crate) fn reports(&self, kind: TransferKind, from: u32, to: u32) -> bool {
        kind != TransferKind::Jump || !self.around(from).contains(&to)
    }
}
