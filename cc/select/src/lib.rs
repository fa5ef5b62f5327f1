//! The legaliser and the instruction selector, both derived from a machine's meanings at run time.
//!
//! A [`Target`] indexes the meanings once. A [`Job`] then takes one function through three passes:
//!
//! 1. `fuse` finds the instructions whose meanings legalising would take apart.
//! 2. `legalise` rewrites every other operation in terms of those that the machine has.
//! 3. `select` chooses forms and register files, and writes machine IR.

#![forbid(unsafe_code)]

mod further;
mod fuse;
mod legalise;
mod matcher;
mod modes;
pub mod report;
mod select;
mod target;

use zsim_diag::{Diagnostic, Report, SourceMap};
use zsim_ir::debug::Loc;
use zsim_ir::pass::Observer;
use zsim_ir::{Function, Module, Symbol};

pub use legalise::declare_support;
pub use matcher::moved_by_one;
pub use target::Target;

/// The names of the passes, in order. Only `fuse` is optional.
pub const PASSES: &[&str] = &[FUSE, LEGALISE, SELECT];
const FUSE: &str = "fuse";
const LEGALISE: &str = "legalise";
const SELECT: &str = "select";

/// What the code is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// A quick compile. Block frequencies are not estimated.
    Debug,
    Speed,
    Size,
}

/// The compilation of one function.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub target: &'a Target<'a>,
    /// It has been through [`declare_support`].
    pub module: &'a Module,
    pub symbol: Symbol,
    pub goal: Goal,
}

impl Job<'_> {
    /// Runs every pass.
    pub fn lower(&self, function: &Function, observer: &dyn Observer) -> Result<zsim_mir::Function, Report> {
        for pairs in [true, false] {
            let paired = modes::has_calls(function).then(|| modes::run(self.target, function, pairs));
            if let Some(selected) = self.lower_paired(paired.as_ref().unwrap_or(function), observer)? {
                return Ok(selected);
            }
        }
        unreachable!("without calls of addressing modes, no access can be missing")
    }

    /// `None` if legalising has parted a call of an addressing mode from its access.
    fn lower_paired(&self, function: &Function, observer: &dyn Observer) -> Result<Option<zsim_mir::Function>, Report> {
        let mut fused = None;
        if self.target.has_compound_forms() && observer.enabled(FUSE, self.name()) {
            fused = fuse::run(self, function);
            self.observe(FUSE, fused.as_ref().unwrap_or(function), observer);
        }
        let legal = legalise::run(self, fused.as_ref().unwrap_or(function))?;
        self.observe(LEGALISE, &legal.function, observer);
        let Some(selected) = select::run(self, &legal)? else { return Ok(None) };
        observer.after(SELECT, self.name(), &|| selected.to_text(self.target.machine, self.module));
        if observer.verify()
            && let Err(error) = zsim_mir::verify(&selected, self.target.machine, zsim_mir::RegisterStage::Virtual)
        {
            panic!("after `{SELECT}` on `{}`: {error}", self.name());
        }
        Ok(Some(selected))
    }

    /// Each block's legal operations and the forms that cover them, in Graphviz's language.
    pub fn selection_graph(&self, function: &Function) -> Result<String, Report> {
        Ok(select::graph(self, &self.fuse_and_legalise(function)?))
    }

    /// The IR that the selector is given.
    pub fn legalised(&self, function: &Function) -> Result<Function, Report> {
        Ok(self.fuse_and_legalise(function)?.function)
    }

    fn fuse_and_legalise(&self, function: &Function) -> Result<legalise::Legal, Report> {
        let paired = modes::has_calls(function).then(|| modes::run(self.target, function, true));
        let function = paired.as_ref().unwrap_or(function);
        legalise::run(self, fuse::run(self, function).as_ref().unwrap_or(function))
    }

    fn name(&self) -> &str {
        &self.module.symbols[self.symbol].name
    }

    fn observe(&self, pass: &str, function: &Function, observer: &dyn Observer) {
        zsim_ir::pass::report(observer, pass, self.module, self.symbol, function);
    }

    fn error(&self, loc: Loc, message: &str) -> Report {
        let diagnostic = Diagnostic::error(zsim_diag::Span::NONE, format!("in `{}`: {message}", self.name()));
        let diagnostic = match self.module.debug.files.get(loc.file) {
            Some(path) if loc.is_known() => diagnostic.at(path, loc.line, loc.column.into()),
            _ => diagnostic,
        };
        Report::new(&SourceMap::default(), diagnostic)
    }
}
