//! Writes the description of each function and variable that `-g` asks for.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use zsim_asm::debug::{self as dwarf, FrameRule, Location, Range};
use zsim_ir::debug::{DebugInfo, InlineSite, Loc, NO_SCOPE, Scope, Storage, Variable};
use zsim_ir::{Linkage, SymbolKind};
use zsim_mir::{Imm, SlotRole};

use super::Emitter;
use crate::debug::claims::{Claim, Whereabouts};
use crate::debug::scopes::{self, Scopes};
use crate::debug::source_line;
use crate::pipeline::Finished;

/// Where an instruction starts.
pub struct Point {
    pub label: zsim_asm::Symbol,
    pub loc: Loc,
    pub origin: u32,
}

pub fn variables_by_scope(info: &DebugInfo) -> FxHashMap<Scope, Vec<Variable>> {
    let mut by_scope: FxHashMap<_, Vec<_>> = FxHashMap::default();
    info.variables.iter().for_each(|(variable, data)| by_scope.entry(data.loc.scope).or_default().push(variable));
    let position = |variable: &Variable| {
        if let Storage::Parameter(position) = info.variables[*variable].storage { position } else { u16::MAX }
    };
    by_scope.values_mut().for_each(|variables| variables.sort_by_key(position));
    by_scope
}

/// A static variable among these has had a store moved or removed, so its memory may not hold its value.
pub fn bound_variables(module: &zsim_ir::Module) -> rustc_hash::FxHashSet<Variable> {
    let functions = module.defined_functions().filter(|_| !module.debug.variables.is_empty());
    let kinds =
        functions.flat_map(|(_, it)| it.blocks.values().flat_map(|block| &block.body).map(|&value| it.kind(value)));
    kinds.filter_map(|kind| if let zsim_ir::Kind::Bind(binding) = kind { binding.variable() } else { None }).collect()
}

type Ranges = BTreeMap<(InlineSite, Variable), Vec<(Range, Vec<Claim>)>>;

impl Emitter<'_> {
    pub(super) fn describe_module(&mut self) {
        let at_file_scope = self.variables.remove(&NO_SCOPE).unwrap_or_default();
        let variables = at_file_scope.into_iter().filter_map(|variable| self.describe_static(variable)).collect();
        let functions = std::mem::take(&mut self.described);
        let (types, is_optimised) = (self.context.module.debug.types.clone(), self.context.optimises());
        let preserved = self.context.convention.preserved.iter().collect();
        self.assembly.debug = Some(dwarf::Unit { types, variables, functions, preserved, is_optimised });
    }

    fn describe_variable(&self, variable: Variable, whereabouts: dwarf::Whereabouts) -> dwarf::Variable {
        let module = self.context.module;
        let data = &module.debug.variables[variable];
        dwarf::Variable {
            name: data.name.clone(),
            ty: data.ty,
            source: source_line(data.loc),
            is_parameter: matches!(data.storage, Storage::Parameter(_)),
            external: matches!(data.storage, Storage::Static(symbol) if module.symbols[symbol].linkage != Linkage::Internal),
            whereabouts,
        }
    }

    fn describe_static(&mut self, variable: Variable) -> Option<dwarf::Variable> {
        let Storage::Static(symbol) = self.context.module.debug.variables[variable].storage else { return None };
        let location = self.static_location(symbol).filter(|_| !self.bound.contains(&variable));
        let whereabouts = location.map_or(dwarf::Whereabouts::During(Vec::new()), dwarf::Whereabouts::Always);
        Some(self.describe_variable(variable, whereabouts))
    }

    fn static_location(&mut self, symbol: zsim_ir::Symbol) -> Option<Location> {
        let module = self.context.module;
        let SymbolKind::Data { space } = module.symbols[symbol].kind else { return None };
        module.data[symbol].is_some().then(|| Location::Static { symbol: self.symbol(symbol), space })
    }

    pub(super) fn describe_function(
        &mut self,
        finished: &Finished,
        code: Range,
        points: &[Point],
        frame: Vec<(zsim_asm::Symbol, FrameRule)>,
    ) {
        let (module, function) = (self.context.module, &finished.function);
        let (scope, loc) =
            module.functions[function.symbol].as_ref().map_or((None, Loc::UNKNOWN), |it| (it.scope, it.loc));
        let mut scopes = Scopes::new(&module.debug, scope);
        let mut ranges = Ranges::new();
        let (mut place, mut claims) = (loc, Vec::new());
        for (index, point) in points.iter().enumerate() {
            let end = points.get(index + 1).map_or(code.end, |next| next.label);
            place = if point.loc.is_known() { point.loc } else { place };
            scopes.cover(place, point.label, end);
            claims.clear();
            claims.extend(finished.claims.at(point.origin));
            for parts in claims
                .chunk_by(|(first, _), (second, _)| (first.site, first.variable) == (second.site, second.variable))
            {
                let known = ranges.entry((parts[0].0.site, parts[0].0.variable)).or_default();
                match known.last_mut() {
                    Some((range, same)) if range.end == point.label && same == parts => range.end = end,
                    _ => known.push((Range { start: point.label, end }, parts.to_vec())),
                }
            }
        }
        // A variable of a function that is inlined twice has two slots, and nothing says which is whose.
        let mut slots = FxHashMap::default();
        for (slot, data) in &function.slots {
            if let SlotRole::Local(Some(variable)) = data.role {
                let address = finished.frame.offsets[slot].map(|offset| offset as i32 - finished.frame.size as i32);
                slots.entry(variable).and_modify(|known| *known = None).or_insert(address);
            }
        }
        let body = scopes.into_tree(|(site, scope)| {
            let variables = self.variables.get(&scope).filter(|_| scope != NO_SCOPE).cloned().unwrap_or_default();
            let describe = |variable: Variable| {
                self.describe_static(variable).unwrap_or_else(|| {
                    let whereabouts = match (ranges.remove(&(site, variable)), slots.get(&variable)) {
                        (None, Some(&Some(address))) => dwarf::Whereabouts::Always(Location::Frame(address)),
                        (ranges, _) => {
                            let located = |(range, parts): (Range, Vec<Claim>)| (range, self.pieces(finished, &parts));
                            dwarf::Whereabouts::During(ranges.into_iter().flatten().map(located).collect())
                        }
                    };
                    self.describe_variable(variable, whereabouts)
                })
            };
            variables.into_iter().map(describe).collect()
        });
        let info = &module.symbols[function.symbol];
        let declaration =
            scope.and_then(|scope| scopes::declaration(&module.debug, scope)).unwrap_or_else(|| dwarf::Declaration {
                name: info.name.clone(),
                source: source_line(loc),
                result: None,
                external: info.linkage != Linkage::Internal,
            });
        self.described.push(dwarf::Function { declaration, code, body, frame });
    }

    fn pieces(&mut self, finished: &Finished, parts: &[Claim]) -> Location {
        let (mut pieces, mut end) = (Vec::new(), 0);
        for &(part, whereabouts) in parts {
            pieces.extend((part.offset > end).then(|| (None, (part.offset - end) * 8)));
            pieces.push((self.location(finished, whereabouts, part.bytes), u32::from(part.bytes) * 8));
            end = part.offset + u32::from(part.bytes);
        }
        Location::Pieces(pieces)
    }

    fn location(&mut self, finished: &Finished, whereabouts: Whereabouts, bytes: u8) -> Option<Location> {
        let pointed_to = match whereabouts {
            Whereabouts::Register(register, 0) => return Some(Location::Register(register)),
            Whereabouts::Stack(address) => return Some(Location::Frame(address)),
            Whereabouts::Constant(Imm::Int(number)) => {
                return Some(Location::Constant(i128::from(number).to_le_bytes().get(..bytes.into())?.to_vec()));
            }
            Whereabouts::Register(register, offset) => Location::Memory(register, offset),
            Whereabouts::Constant(Imm::Slot(slot, offset)) if finished.frame.offsets[slot].is_some() => {
                matches!(finished.function.slots[slot].role, SlotRole::Local(Some(_))).then_some(())?;
                Location::Frame(finished.frame.address((slot, offset)) - finished.frame.size as i32)
            }
            Whereabouts::Constant(Imm::Symbol(symbol, 0)) => self.static_location(symbol)?,
            Whereabouts::Constant(_) => return None,
        };
        Some(Location::AddressOf(Box::new(pointed_to)))
    }
}
