//! Checks that IR is well formed. Only reachable blocks count; the rest of a function is garbage.
//!
//! Control flow (`flow.rs`)
//! - Every target is a block of the function. The entry has no predecessors.
//! - An instruction is in one block, once. A leaf is in none.
//! - Phis come first, with exactly one entry for each reachable predecessor. Entries for unreachable blocks are
//!   ignored. A block whose address is taken has no phis, and `goto` has only such targets.
//! - A definition dominates its uses, and the end of the predecessor for a phi's. A `Bind` is no use.
//! - The `Result`s of a call follow it directly, and each reads a result that the call has.
//! - A switch has one target more than it has cases, which are distinct and fit its type.
//!
//! Types (`types.rs`)
//! - Operands and results have the types that the operation's `Shape` gives. Widths really change in `trunc`,
//!   `zext`, `sext` and `fconvert`, and do not in `bitcast`. Only `add sub mul neg shl sdiv srem` take `nsw`.
//! - Constants fit their types, and other leaves name something that exists and have its type.
//! - Addresses are scalar pointers, offsets and sizes have the pointer's width, alignments are powers of two,
//!   and `i1` is never in memory.
//! - A return has the function's result types. A call may disagree with its callee, as old C does.
//!
//! Symbols and debug information (`tables.rs`)
//! - A symbol has at most one definition, of its own kind. Aliases end at a definition.
//! - An initialiser and its relocations lie within the variable; relocations are sorted and apart.
//! - Every place, scope, variable and source type names entries that exist. Scopes and inlined calls form trees.

mod flow;
mod tables;
mod types;

use cranelift_entity::PrimaryMap;
use zsim_diag::Report;

use crate::text::Printer;
use crate::{DataModel, Function, Module, Symbol, SymbolInfo};

type Checked = Result<(), String>;

/// Fails with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    }};
}
use require;

/// Checks a module's tables and all its functions. The error is the first broken invariant, with the symbol and
/// instruction that break it.
pub fn module(module: &Module) -> Result<(), Report> {
    tables::check(module).map_err(Report::error)?;
    module.defined_functions().try_for_each(|(symbol, body)| {
        function(module.model, &module.symbols, symbol, body)?;
        tables::check_places(&module.debug, body)
            .map_err(|problem| Report::error(format!("in @{}: {problem}", module.symbols[symbol].name)))
    })
}

/// Checks one function, which need not be in its module at the time. Debug information is left out.
pub fn function(
    model: DataModel,
    symbols: &PrimaryMap<Symbol, SymbolInfo>,
    symbol: Symbol,
    function: &Function,
) -> Result<(), Report> {
    let checker = Checker { model, symbols, function };
    checker.check().map_err(|problem| Report::error(format!("in @{}: {problem}", symbols[symbol].name)))
}

struct Checker<'a> {
    model: DataModel,
    symbols: &'a PrimaryMap<Symbol, SymbolInfo>,
    function: &'a Function,
}

impl Checker<'_> {
    fn printer(&self) -> Printer<'_> {
        Printer::new(self.model, self.symbols)
    }
}
