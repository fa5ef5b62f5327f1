//! `-Winline`: the functions that are declared `inline`, and are still called once the optimiser has finished.

use zsim_diag::{Diagnostic, Enabled, Report, Sink, SourceMap, Span, Warning};
use zsim_ir::{Callee, Function, Inlining, Kind, Leaf, Module, Symbol};

use crate::compiler::Unit;
use crate::{Level, Options};

pub(crate) const INLINE: Warning = Warning::new("inline", Enabled::ByName);

fn direct_callees(function: &Function) -> Vec<Symbol> {
    let mut callees = Vec::new();
    for &value in function.blocks.values().flat_map(|block| &block.body) {
        if let Kind::Call(call) = function.kind(value)
            && let Callee::Function(callee) = call.callee
            && let Some(Leaf::Symbol(symbol, _)) = function.as_leaf(callee)
        {
            callees.push(symbol);
        }
    }
    callees.sort_unstable();
    callees.dedup();
    callees
}

/// The messages about an optimised module.
pub(crate) fn uninlined_calls(module: &Module, options: &Options) -> Report {
    let mut sink = Sink::new(options.warnings.clone());
    if options.level == Level::O0 || !sink.wants(INLINE) {
        return sink.finish();
    }
    for (caller, function) in module.defined_functions() {
        for symbol in direct_callees(function) {
            let Some(callee) = module.functions[symbol].as_deref() else { continue };
            let Some(path) = module.debug.files.get(callee.loc.file) else { continue };
            if callee.inlining == Inlining::Hinted && !path.starts_with(zsim_runtime::HEADER_LABEL) {
                let [name, caller] = [symbol, caller].map(|symbol| &module.symbols[symbol].name);
                let warning =
                    Diagnostic::warning(INLINE, Span::NONE, format!("'{name}' is not inlined into '{caller}'"));
                sink.emit(&SourceMap::default(), warning.at(path, callee.loc.line, callee.loc.column.into()));
            }
        }
    }
    sink.finish()
}

impl<T> Unit<T> {
    /// Adds messages from a later stage. It fails if one is to count as an error.
    pub(crate) fn report(mut self, messages: Report) -> Result<Unit<T>, Report> {
        self.warnings.append(messages);
        if self.warnings.has_errors() { Err(self.warnings) } else { Ok(self) }
    }
}
