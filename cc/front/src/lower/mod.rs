//! Turns the typed tree into IR.
//!
//! Lowering starts from what the unit exports and follows references from reachable code, so an unused static
//! or inline function costs nothing. Every local variable gets a stack slot, which the optimiser promotes.

mod abi;
mod addressing;
mod assembly;
mod atomic;
mod bit_field;
mod branch;
mod call;
mod data;
mod debug;
mod expr;
mod function;
mod initializer;
mod intrinsic;
mod marks;
mod place;
mod statement;
mod statement_marks;
mod symbol;
mod temporaries;
mod uninitialized;

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_diag::{Diagnostic, Sink, SourceMap};
use zsim_ir::{Module, Symbol};
use zsim_isa::Machine;
use zsim_preprocess::{Names, Preprocessed};

use crate::Options;
use crate::tree::{Definition, ObjectId, Unit};

struct Lowering<'a> {
    unit: &'a Unit,
    names: &'a Names,
    sources: &'a SourceMap,
    machine: &'a Machine,
    options: &'a Options,
    sink: &'a mut Sink,
    module: Module,
    /// The definition of each symbol name. A builtin or an `asm` name can reach it by another object.
    definitions: FxHashMap<&'a str, ObjectId>,
    symbols: SecondaryMap<ObjectId, Option<Symbol>>,
    literals: FxHashMap<(&'a [u8], u32, u32), Symbol>,
    /// The object that defines each symbol, until it goes into `queue`.
    unwritten: SecondaryMap<Symbol, Option<ObjectId>>,
    queue: VecDeque<(Symbol, ObjectId)>,
    debug: debug::Tables,
}

pub fn module(unit: &Unit, input: &Preprocessed, machine: &Machine, options: &Options, sink: &mut Sink) -> Module {
    let mut lowering = Lowering {
        unit,
        names: &input.names,
        sources: &input.sources,
        machine,
        options,
        sink,
        module: Module::new(machine.model),
        definitions: unit.definitions.iter().map(|&id| (unit.objects[id].symbol(), id)).collect(),
        symbols: SecondaryMap::new(),
        literals: FxHashMap::default(),
        unwritten: SecondaryMap::new(),
        queue: VecDeque::new(),
        debug: debug::Tables::default(),
    };
    lowering.module.assembly.clone_from(&unit.assembly);
    lowering.add_main_file(input);
    for &id in &unit.definitions {
        lowering.add_root(id);
        lowering.write_queued();
    }
    lowering.check_unused_functions();
    lowering.finish_debug_types();
    lowering.module
}

impl Lowering<'_> {
    fn emit(&mut self, diagnostic: Diagnostic) {
        self.sink.emit(self.sources, diagnostic);
    }

    /// Sees to it that a symbol's definition, if the unit has one, goes into the module.
    fn require(&mut self, symbol: Symbol) {
        self.queue.extend(self.unwritten[symbol].take().map(|id| (symbol, id)));
    }

    fn write_queued(&mut self) {
        while let Some((symbol, id)) = self.queue.pop_front() {
            self.set_linkage(symbol, id);
            let object = &self.unit.objects[id];
            match (&object.definition, object.attributes.alias()) {
                (_, Some(target)) => self.write_alias(symbol, target),
                (Definition::Function(body), _) => {
                    let function = function::lower(self, id, body);
                    function.for_each_reference(|symbol| self.require(symbol));
                    self.module.functions[symbol] = Some(Box::new(function));
                }
                _ => self.write_data(symbol, id),
            }
        }
    }

    /// Lowers the static functions that nothing calls, only for the warnings that their flow may give.
    fn check_unused_functions(&mut self) {
        let (module, debug) = (Module::new(self.module.model), debug::Tables::default());
        let kept = (std::mem::replace(&mut self.module, module), std::mem::replace(&mut self.debug, debug));
        let (symbols, unwritten) = (std::mem::take(&mut self.symbols), std::mem::take(&mut self.unwritten));
        self.literals.clear();
        for &id in &self.unit.definitions {
            let object = &self.unit.objects[id];
            if let Definition::Function(body) = &object.definition
                && symbols[id].is_none_or(|symbol| unwritten[symbol].is_some())
                && !object.is_inline
                && object.mentions == 0
            {
                function::lower(self, id, body);
            }
        }
        (self.module, self.debug) = kept;
    }
}
