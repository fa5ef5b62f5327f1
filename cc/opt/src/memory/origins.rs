//! Which object each pointer points into, and which objects other code could reach.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_ir::{Function, Kind, Leaf, Module, Op, Symbol, Value};

use crate::context::direct_callee;
use crate::program::facts::Facts;
use crate::program::library::{Routine, routine_called};

/// After this many sweeps, every phi is given up on.
const MOST_SWEEPS: usize = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// A slot, an `Alloca`, a fresh allocation or a `restrict` parameter, named by its address.
    Local(Value),
    Symbol(Symbol),
    /// Something that existed before the call.
    Parameter,
    /// Anything that has escaped.
    #[default]
    Unknown,
}

pub struct Origins {
    /// For pointer instructions. `None` while it may yet be anything.
    origins: SecondaryMap<Value, Option<Origin>>,
    escaped_locals: SecondaryMap<Value, bool>,
    /// The symbols whose addresses are used for more than an access, a comparison or a call.
    pub escaped_symbols: Vec<Symbol>,
}

impl Origins {
    pub fn new(function: &Function, module: &Module, facts: &Facts, cfg: &Cfg) -> Origins {
        let mut result =
            Origins { origins: SecondaryMap::new(), escaped_locals: SecondaryMap::new(), escaped_symbols: Vec::new() };
        result.origins.resize(function.values.len());
        let instructions = || cfg.reverse_postorder().iter().flat_map(|&block| &function.blocks[block].body).copied();
        let pointers: Vec<Value> = instructions().filter(|&value| function.ty(value).is_pointer()).collect();
        for sweep in 0..=MOST_SWEEPS {
            let mut phi_changed = false;
            for &pointer in &pointers {
                let is_phi = matches!(function.kind(pointer), Kind::Phi(_));
                let origin = match sweep {
                    MOST_SWEEPS if is_phi => Some(Origin::Unknown),
                    _ => result.derive(function, module, facts, pointer),
                };
                phi_changed |= std::mem::replace(&mut result.origins[pointer], origin) != origin && is_phi;
            }
            if !phi_changed {
                break;
            }
        }
        for value in instructions() {
            result.note_escapes(function, module, value);
        }
        for &block in cfg.reverse_postorder() {
            function.blocks[block].terminator.for_each_operand(|&operand| result.escape(function, module, operand));
        }
        result
    }

    pub fn of(&self, function: &Function, module: &Module, pointer: Value) -> Origin {
        self.so_far(function, module, pointer).unwrap_or_default()
    }

    pub fn inherit(&mut self, new: Value, old: Value) {
        self.origins[new] = self.origins[old];
    }

    pub fn has_escaped(&self, local: Value) -> bool {
        self.escaped_locals[local]
    }

    fn so_far(&self, function: &Function, module: &Module, pointer: Value) -> Option<Origin> {
        Some(match function.as_leaf(pointer) {
            None => return self.origins[pointer],
            Some(Leaf::Slot(_)) => Origin::Local(pointer),
            Some(Leaf::Symbol(symbol, _)) if module.symbols[symbol].alias_of.is_none() => Origin::Symbol(symbol),
            Some(Leaf::Param(index)) if function.params[index as usize].unaliased => Origin::Local(pointer),
            Some(Leaf::Param(_)) => Origin::Parameter,
            Some(_) => Origin::Unknown,
        })
    }

    fn derive(&self, function: &Function, module: &Module, facts: &Facts, pointer: Value) -> Option<Origin> {
        let merge = |sources: &mut dyn Iterator<Item = Value>| {
            let origins = sources.filter_map(|source| self.so_far(function, module, source));
            origins.reduce(|first, second| if first == second { first } else { Origin::Unknown })
        };
        match function.kind(pointer) {
            &Kind::PtrAdd(base, _) => self.so_far(function, module, base),
            Kind::Phi(entries) => merge(&mut entries.iter().map(|entry| entry.1)),
            Kind::Op(Op::Select, args, _) => merge(&mut args[1..].iter().copied()),
            Kind::Alloca { .. } => Some(Origin::Local(pointer)),
            Kind::Call(call) if routine_called(module, facts, function, call) == Some(Routine::Allocate) => {
                Some(Origin::Local(pointer))
            }
            _ => Some(Origin::Unknown),
        }
    }

    fn escape(&mut self, function: &Function, module: &Module, operand: Value) {
        match self.so_far(function, module, operand) {
            Some(Origin::Local(local)) => self.escaped_locals[local] = true,
            Some(Origin::Symbol(symbol)) => self.escaped_symbols.push(symbol),
            _ => {}
        }
    }

    fn note_escapes(&mut self, function: &Function, module: &Module, value: Value) {
        match function.kind(value) {
            Kind::Load { .. } | Kind::Copy { .. } | Kind::Fill { .. } | Kind::PtrAdd(..) => {}
            &Kind::Store { value: stored, .. } => self.escape(function, module, stored),
            Kind::Op(op, ..) if op.is_compare() => {}
            Kind::Phi(_) | Kind::Op(Op::Select, ..) if self.of(function, module, value) != Origin::Unknown => {}
            Kind::Call(call) if direct_callee(function, call).is_some() => {
                for &argument in &call.args {
                    self.escape(function, module, argument);
                }
            }
            other => other.for_each_operand(|&operand| self.escape(function, module, operand)),
        }
    }
}
