//! Writes the description of each function and variable that `-g` asks for.

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_asm::debug::{self as dwarf, FrameRule, Location, Range, Whereabouts};
use zsim_ir::debug::{DebugInfo, Formula, InlineSite, Loc, NO_SCOPE, NOT_INLINED, Operator, Scope, Storage, Variable};
use zsim_ir::{Linkage, SymbolKind};
use zsim_mir::{Imm, SlotRole};

use super::Emitter;
use super::locations::Locations;
use crate::debug::scopes::{self, Scopes};
use crate::debug::source_line;
use crate::pipeline::Finished;

/// Where an instruction starts.
pub struct Point {
    pub label: zsim_asm::Symbol,
    pub loc: Loc,
    pub origin: u32,
}

/// Each scope's variables, with the parameters first and in order.
pub fn variables_by_scope(info: &DebugInfo) -> FxHashMap<Scope, Vec<Variable>> {
    let mut by_scope: FxHashMap<Scope, Vec<Variable>> = FxHashMap::default();
    for (variable, data) in &info.variables {
        by_scope.entry(data.loc.scope).or_default().push(variable);
    }
    for variables in by_scope.values_mut() {
        variables.sort_by_key(|&variable| match info.variables[variable].storage {
            Storage::Parameter(position) => position,
            _ => u16::MAX,
        });
    }
    by_scope
}

/// The variables that some `Bind` names. A static one among them has lost stores, throughout the program.
fn bound_variables(module: &zsim_ir::Module) -> FxHashSet<Variable> {
    let mut bound = FxHashSet::default();
    for (_, function) in module.defined_functions() {
        let instructions = function.blocks.values().flat_map(|block| &block.body);
        bound.extend(instructions.filter_map(|&value| function.note(value)?.variable()));
    }
    bound
}

impl Emitter<'_> {
    pub(super) fn describe_module(&mut self) {
        let at_file_scope = self.variables.remove(&NO_SCOPE).unwrap_or_default();
        let variables = at_file_scope.into_iter().filter_map(|variable| self.describe_static(variable)).collect();
        self.assembly.debug = Some(dwarf::Unit {
            types: self.context.module.debug.types.clone(),
            variables,
            delayed_stores: self.statics_with_dropped_stores(),
            functions: std::mem::take(&mut self.described),
            preserved: self.context.convention.preserved.iter().collect(),
            is_optimised: self.context.optimises(),
        });
    }

    fn statics_with_dropped_stores(&mut self) -> Vec<dwarf::DelayedStore> {
        let module = self.context.module;
        let bound = bound_variables(module);
        let mut stores = Vec::new();
        for (_, data) in module.debug.variables.iter().filter(|(variable, _)| bound.contains(variable)) {
            if let Storage::Static(symbol) = data.storage
                && let Some(object) = &module.data[symbol]
                && let Some(location) = self.static_location(symbol)
            {
                stores.push(dwarf::DelayedStore { bytes: object.size, whereabouts: Whereabouts::Always(location) });
            }
        }
        stores
    }

    fn describe_variable(&self, variable: Variable, whereabouts: Whereabouts) -> dwarf::Variable {
        let module = self.context.module;
        let data = &module.debug.variables[variable];
        let external = match data.storage {
            Storage::Static(symbol) => module.symbols[symbol].linkage != Linkage::Internal,
            _ => false,
        };
        dwarf::Variable {
            name: data.name.clone(),
            ty: data.ty,
            source: source_line(data.loc),
            is_parameter: matches!(data.storage, Storage::Parameter(_)),
            external,
            whereabouts,
        }
    }

    /// `None` if the variable is not static.
    fn describe_static(&mut self, variable: Variable) -> Option<dwarf::Variable> {
        let Storage::Static(symbol) = self.context.module.debug.variables[variable].storage else { return None };
        let whereabouts = self.static_location(symbol).map_or(Whereabouts::During(Vec::new()), Whereabouts::Always);
        Some(self.describe_variable(variable, whereabouts))
    }

    /// `None` for another unit's object that no code here refers to: a reference could change what is linked.
    fn static_location(&mut self, symbol: zsim_ir::Symbol) -> Option<Location> {
        let module = self.context.module;
        let SymbolKind::Data { space } = module.symbols[symbol].kind else { return None };
        let is_linked = module.data[symbol].is_some() || self.symbols[symbol].is_some();
        is_linked.then(|| Location::Static { symbol: self.symbol(symbol), space })
    }

    /// The formula for the address of a slot or a static object.
    pub(super) fn address_formula(&mut self, finished: &Finished, address: Imm) -> Option<Formula<dwarf::Source>> {
        match address {
            Imm::Symbol(symbol, offset) => {
                let Location::Static { symbol, .. } = self.static_location(symbol)? else { return None };
                Formula::leaf(dwarf::Source::StaticAddress(symbol)).apply_constant(Operator::Add, offset)
            }
            _ => Some(Formula::leaf(dwarf::Source::FrameAddress(frame_offset(finished, address)?))),
        }
    }

    pub(super) fn describe_function(
        &mut self,
        finished: &Finished,
        code: Range,
        points: &[Point],
        frame: Vec<(zsim_asm::Symbol, FrameRule)>,
    ) {
        let module = self.context.module;
        let symbol = finished.function.symbol;
        let (scope, loc) = module.functions[symbol].as_ref().map_or((None, Loc::UNKNOWN), |it| (it.scope, it.loc));

        let mut scopes = Scopes::new(&module.debug, scope);
        let mut place = loc;
        for (index, point) in points.iter().enumerate() {
            if point.loc.is_known() {
                place = point.loc;
            }
            scopes.cover(place, point.label, points.get(index + 1).map_or(code.end, |next| next.label));
        }
        let mut locations = Locations::follow(self, finished, points, code.end);
        for (loc, statement) in std::mem::take(&mut locations.statements) {
            scopes.add_statement(loc, statement);
        }

        let slots = slots_of_variables(finished);
        let body = scopes.into_tree(|(site, scope)| {
            let variables = self.variables.get(&scope).filter(|_| scope != NO_SCOPE).cloned().unwrap_or_default();
            let describe = |variable: Variable| {
                self.describe_static(variable).unwrap_or_else(|| {
                    let spans = locations.variables.remove(&(site, variable)).unwrap_or_default();
                    let whereabouts = match slots.get(&(site, variable)) {
                        Some(&offset) if spans.is_empty() => Whereabouts::Always(Location::Frame(offset)),
                        _ => Whereabouts::During(spans),
                    };
                    self.describe_variable(variable, whereabouts)
                })
            };
            variables.into_iter().map(describe).collect()
        });

        let info = &module.symbols[symbol];
        let declaration =
            scope.and_then(|scope| scopes::declaration(&module.debug, scope)).unwrap_or_else(|| dwarf::Declaration {
                name: info.name.clone(),
                source: source_line(loc),
                result: None,
                external: info.linkage != Linkage::Internal,
            });
        let Locations { sightings, delayed_stores, .. } = locations;
        self.described.push(dwarf::Function { declaration, code, body, frame, sightings, delayed_stores });
    }
}

/// An address in a slot, as a distance from the frame's address.
fn frame_offset(finished: &Finished, address: Imm) -> Option<i32> {
    let Imm::Slot(slot, offset) = address else { return None };
    Some(finished.frame.offsets[slot]? as i32 + offset - finished.frame.size as i32)
}

/// Where each variable that lives in a slot is, from the frame's address.
fn slots_of_variables(finished: &Finished) -> FxHashMap<(InlineSite, Variable), i32> {
    let mut offsets = FxHashMap::default();
    for (slot, data) in &finished.function.slots {
        if let SlotRole::Local(Some(variable)) = data.role
            && let Some(offset) = frame_offset(finished, Imm::Slot(slot, 0))
        {
            offsets.insert((NOT_INLINED, variable), offset);
        }
    }
    for resident in &finished.timeline.residents {
        if let Some(offset) = frame_offset(finished, resident.address) {
            offsets.insert((resident.site, resident.variable), offset);
        }
    }
    offsets
}
