//! The passes and the checker on one function of machine IR, with no IR behind it. The crate's tests go through here.

use zsim_diag::{Report, Result};
use zsim_ir::Module;
use zsim_ir::pass::Observer;
use zsim_isa::Machine;
use zsim_mir::Function;

pub use crate::check::Phase;
use crate::check::{self, Virtual};
use crate::context::Context;
use crate::flow::{FlowAnalysis, all_insts};
use crate::{Goal, Options, pipeline};

pub struct Standalone<'a>(Context<'a>);

impl<'a> Standalone<'a> {
    /// `module` need only declare the symbols that the code names.
    pub fn new(machine: &'a Machine, module: &'a Module) -> Standalone<'a> {
        Standalone(Context::new(machine, module, Options { goal: Goal::Speed, debug_info: false }))
    }

    /// Runs the passes, for the observer to see. Code that has no virtual register starts at the late ones.
    pub fn run_passes(&self, function: Function, observer: &dyn Observer) -> Result<()> {
        if all_insts(&function).any(|inst| inst.virtual_writes().next().is_some()) {
            pipeline::run(&self.0, function, observer).map_err(|failure| Report::error(failure.message))?;
        } else {
            pipeline::run_late_passes(&self.0, function, observer);
        }
        Ok(())
    }

    /// Compares allocated code with the virtual code that its origins refer to.
    pub fn check_allocated(&self, mut original: Function, allocated: &Function, phase: Phase) -> Result<()> {
        let flow = FlowAnalysis::new(&original);
        let original = Virtual::new(&self.0, &mut original, &flow);
        check::allocated(&self.0, allocated, &FlowAnalysis::new(allocated), (phase, None), &original)
            .map_err(Report::error)
    }

    /// Compares finished code with a version whose loops are pipelined.
    pub fn check_pipelining(&self, before: &Function, after: &Function) -> Result<()> {
        check::pipelining(&self.0, before, after).map_err(Report::error)
    }

    /// Compares two versions of finished code.
    pub fn check_late_pass(&self, before: Function, after: &Function) -> Result<()> {
        check::late_pass(&self.0, before, after).map_err(Report::error)
    }
}
