//! Interprets the program's IR as it leaves the optimiser and as it leaves the legaliser.

use zsim_diag::Report;
use zsim_driver::Level;
use zsim_ir::interp::{self, Checks};
use zsim_ir::link::Linker;
use zsim_ir::{Function, Module, Symbol};
use zsim_select::{Goal, Job};

use super::Search;
use super::bridge::{bridge, export_only};
use crate::build::{Steering, guarded};
use crate::reference::link;

/// What the optimiser made of a build. The library's members are there only if the search includes them.
#[derive(Clone, Default)]
pub(super) struct Optimised {
    pub own: Vec<Module>,
    pub members: Vec<Module>,
}

impl Search<'_> {
    /// What the back end then makes of it does not matter.
    pub fn optimised(&self, steering: &Steering) -> Optimised {
        _ = self.source.compile(self.subject, steering);
        let mut own = std::mem::take(&mut steering.record().prepared);
        let mut members = own.split_off(self.own_modules.unwrap_or(usize::MAX).min(own.len()));
        members.retain(|member| !member.defined_functions().any(|(it, _)| interp::provides(&member.symbols[it].name)));
        Optimised { own, members }
    }

    /// Any other members that the program needs are added unoptimised.
    pub fn linked(&self, Optimised { own, members }: Optimised) -> Result<Module, Report> {
        link(self.subject, self.source, vec![self.joined(own, members)?])
    }

    fn joined(&self, own: Vec<Module>, members: Vec<Module>) -> Result<Module, Report> {
        let mut linker = Linker::new(self.subject.machine.model);
        own.into_iter().try_for_each(|module| linker.add(module))?;
        members.into_iter().try_for_each(|member| linker.add_library(member))?;
        Ok(linker.finish())
    }

    pub fn ir_is_wrong(&self, module: &Module) -> Result<bool, Report> {
        let behaviour = self.reference.repeat(self.subject, module, Checks::Off, false)?;
        Ok(self.reference.behaviour.difference(&behaviour).is_some())
    }

    /// Every support routine, as a module that defines nothing.
    pub fn support_declarations(&self) -> Module {
        let mut module = Module::new(self.subject.machine.model);
        zsim_select::declare_support(&mut module);
        module
    }

    /// Runs a legalised program with support routines that are not: those of these members, or else unoptimised.
    pub fn is_wrong_with_support(&self, legal: &Module, members: Vec<Module>) -> Result<bool, Report> {
        let declarations = self.support_declarations();
        let mut support = self.linked(Optimised { own: vec![declarations.clone()], members })?;
        zsim_select::declare_support(&mut support);
        let routines = declarations.symbols.values().filter_map(|info| support.find(&info.name));
        let bridged = |name: Symbol| {
            let routine = support.symbols[name].alias_of.unwrap_or(name);
            let wide = support.functions[routine].as_deref()?;
            Some(self.legal(&support, routine, wide).map(|legal| (name, bridge(support.model, routine, wide, &legal))))
        };
        let bridges = routines.filter_map(bridged).collect::<Result<_, _>>()?;
        export_only(&mut support, bridges);
        self.ir_is_wrong(&self.joined(vec![legal.clone()], vec![support])?)
    }

    pub fn legalised(&self, mut module: Module) -> Result<Module, Report> {
        zsim_select::declare_support(&mut module);
        let legal = module.defined_functions().map(|(it, function)| Ok((it, self.legal(&module, it, function)?)));
        for (symbol, function) in legal.collect::<Result<Vec<_>, Report>>()? {
            module.functions[symbol] = Some(function.into());
        }
        Ok(module)
    }

    fn legal(&self, module: &Module, symbol: Symbol, function: &Function) -> Result<Function, Report> {
        let goal = match self.source.options.level {
            Level::Os => Goal::Size,
            Level::O0 if self.own_modules.is_none() => Goal::Debug,
            _ => Goal::Speed,
        };
        Ok(guarded(|| Job { target: self.target, module, symbol, goal }.legalised(function))?)
    }
}
