//! Runs passes on functions, in parallel where that pays, and lets the observer watch and veto each.

use rayon::prelude::*;
use zsim_cost::CostModel;
use zsim_ir::pass::{Observer, WHOLE_MODULE};
use zsim_ir::text::print_code;
use zsim_ir::{Function, Module, Symbol, verify};
use zsim_isa::Machine;

use crate::Options;
use crate::context::Context;
use crate::program::facts::Facts;

/// Fewer instructions than this are not worth waking other threads for.
const LEAST_PARALLEL_VALUES: usize = 4000;

/// A pass over one function. It says whether it changed anything.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub run: fn(&mut Function, &Context) -> bool,
}

pub struct Manager<'a> {
    pub module: &'a mut Module,
    pub facts: Facts,
    pub options: &'a Options,
    machine: &'a Machine,
    pub costs: CostModel,
    observer: &'a dyn Observer,
}

/// One function on its way through passes.
pub struct Job<'a> {
    pub function: &'a mut Function,
    pub context: Context<'a>,
    observer: &'a dyn Observer,
}

impl Job<'_> {
    pub fn is_enabled(&self, pass: &str) -> bool {
        self.function.restrictions.allows_pass(pass)
            && self.observer.enabled(pass, &self.context.module.symbols[self.context.symbol].name)
    }

    /// Whether the pass changed anything.
    pub fn run(&mut self, pass: Pass) -> bool {
        if !self.is_enabled(pass.name) {
            return false;
        }
        let changed = (pass.run)(self.function, &self.context);
        self.report(pass.name);
        changed
    }

    pub fn report(&self, pass: &str) {
        zsim_ir::pass::report(self.observer, pass, self.context.module, self.context.symbol, self.function);
    }
}

impl<'a> Manager<'a> {
    pub fn new(module: &'a mut Module, machine: &'a Machine, options: &'a Options, observer: &'a dyn Observer) -> Self {
        let facts = crate::program::facts::declared(module);
        Manager { module, facts, options, machine, costs: CostModel::new(machine), observer }
    }

    pub fn defined_functions(&self) -> Vec<Symbol> {
        self.module.defined_functions().map(|(symbol, _)| symbol).collect()
    }

    /// A job for a function that has been taken out of the module.
    pub fn job<'j>(&'j self, symbol: Symbol, function: &'j mut Function) -> Job<'j> {
        let Manager { machine, options, observer, .. } = *self;
        let (module, costs, facts) = (&*self.module, &self.costs, &self.facts);
        Job {
            function,
            context: Context { module, model: module.model, machine, costs, options, facts, symbol },
            observer,
        }
    }

    /// Does the same work on each of these functions, none of which sees the others meanwhile.
    pub fn for_each<T: Send>(&mut self, symbols: &[Symbol], work: impl Fn(&mut Job) -> T + Sync) -> Vec<(Symbol, T)> {
        let mut taken: Vec<(Symbol, Box<Function>)> =
            symbols.iter().filter_map(|&symbol| Some((symbol, self.module.functions[symbol].take()?))).collect();
        let size: usize = taken.iter().map(|(_, function)| function.values.len()).sum();
        let handle =
            |(symbol, function): &mut (Symbol, Box<Function>)| (*symbol, work(&mut self.job(*symbol, function)));
        let results = if self.observer.sequential() || taken.len() < 2 || size < LEAST_PARALLEL_VALUES {
            taken.iter_mut().map(handle).collect()
        } else {
            taken.par_iter_mut().map(handle).collect()
        };
        for (symbol, function) in taken {
            self.module.functions[symbol] = Some(function);
        }
        results
    }

    /// Runs a pass over the whole module, unless it is optional and disabled.
    pub fn on_module<T>(&mut self, pass: &str, is_optional: bool, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        // One function at `-O0` need not hold back the whole module, so only a pass that is named counts.
        let is_named = |function: &Function| function.restrictions.skipped_passes.iter().any(|skipped| skipped == pass);
        let is_skipped = self.module.defined_functions().any(|(_, function)| is_named(function));
        if is_optional && (is_skipped || !self.observer.enabled(pass, WHOLE_MODULE)) {
            return None;
        }
        let result = work(self);
        self.observer.after(pass, WHOLE_MODULE, &|| print_code(self.module));
        if self.observer.verify()
            && let Err(error) = verify::module(self.module)
        {
            panic!("after `{pass}`: {error}");
        }
        Some(result)
    }
}
