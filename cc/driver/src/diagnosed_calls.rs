//! The attributes `error` and `warning` in optimised code, where a call counts only if the optimiser leaves it.

use rustc_hash::FxHashMap;
use zsim_diag::{Diagnostic, Sink, SourceMap};
use zsim_ir::debug::Loc;
use zsim_ir::pass::Unobserved;
use zsim_ir::{Callee, DiagnosedCall, Kind, Leaf, Module};

use crate::Compiler;

/// The places of the direct calls, by the name of the function that is called.
fn calls_in(module: &Module) -> FxHashMap<&str, Vec<Loc>> {
    let mut calls: FxHashMap<&str, Vec<Loc>> = FxHashMap::default();
    for (caller, function) in module.defined_functions() {
        if !module.is_emitted(caller) {
            continue;
        }
        for &value in function.blocks.values().flat_map(|block| &block.body) {
            if let Kind::Call(call) = function.kind(value)
                && let Callee::Function(callee) = call.callee
                && let Some(Leaf::Symbol(symbol, _)) = function.as_leaf(callee)
            {
                calls.entry(&module.symbols[symbol].name).or_default().push(function.values[value].loc);
            }
        }
    }
    calls
}

/// The messages of those `candidates` that are still in an optimised module.
fn surviving(candidates: &[DiagnosedCall], optimised: &Module) -> Vec<Diagnostic> {
    let is_same_place = |a: &Loc, b: &Loc| (a.file, a.line, a.column) == (b.file, b.line, b.column);
    let mut remaining = calls_in(optimised);
    let mut messages = Vec::new();
    for candidate in candidates {
        let Some(places) = remaining.get_mut(&*candidate.callee) else { continue };
        if places.iter().any(|place| is_same_place(place, &candidate.loc)) {
            places.retain(|place| !is_same_place(place, &candidate.loc));
            messages.push(candidate.message.clone());
        }
    }

    // A call that was made from a pointer, or merged from several, has no candidate's place.
    for candidate in candidates {
        if remaining.remove(&*candidate.callee).is_some_and(|places| !places.is_empty())
            && !messages.contains(&candidate.message)
        {
            messages.push(candidate.message.clone());
        }
    }
    messages
}

impl Compiler<'_> {
    /// Optimises a copy of the unit by itself. The answer is then the same in every command, and with `-flto`, and it
    /// comes while the source and its pragmas are at hand. Few units have such a call.
    pub(crate) fn report_diagnosed_calls(&self, module: &mut Module, sources: &SourceMap, sink: &mut Sink) {
        let candidates = std::mem::take(&mut module.calls.diagnosed);
        // Code with the interpreter's marks is a second reading of the source, which is never optimised.
        if candidates.is_empty() || self.options.language.marks {
            return;
        }
        let mut optimised = module.clone();
        Compiler::new(self.machine, self.options).observe(&Unobserved).optimise(&mut optimised, false);
        for message in surviving(&candidates, &optimised) {
            sink.emit(sources, message);
        }
    }
}
