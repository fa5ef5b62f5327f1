//! Writes a module's finished functions and its data as assembly statements.

mod code;
mod data;
mod describe;
mod inline_assembly;
mod locations;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use zsim_asm::{Assembly, Binding, SectionKind, SourceLine, Statement, SymbolKind, Value};
use zsim_ir::debug::{Scope, Variable};
use zsim_ir::{Address, Linkage, Module, Symbol};

use crate::context::Context;
use crate::pipeline::Finished;

struct Emitter<'a> {
    context: &'a Context<'a>,
    assembly: Assembly,
    symbols: SecondaryMap<Symbol, Option<zsim_asm::Symbol>>,
    /// The labels whose addresses the program takes, by function and number.
    labels: FxHashMap<(Symbol, u32), zsim_asm::Symbol>,
    line: SourceLine,
    /// Counts the copies of inline assembly, for `%=`.
    assembly_copies: u32,
    variables: FxHashMap<Scope, Vec<Variable>>,
    described: Vec<zsim_asm::debug::Function>,
}

pub fn module(context: &Context, functions: Vec<Finished>) -> Assembly {
    let module = context.module;
    let mut emitter = Emitter {
        context,
        assembly: Assembly::default(),
        symbols: SecondaryMap::with_capacity(module.symbols.len()),
        labels: FxHashMap::default(),
        line: SourceLine::default(),
        assembly_copies: 0,
        variables: describe::variables_by_scope(&module.debug),
        described: Vec::new(),
    };
    emitter.assembly.files = module.debug.files.values().map(ToString::to_string).collect();
    let insts: usize = functions.iter().flat_map(|it| it.function.blocks.values()).map(|block| block.insts.len()).sum();
    emitter.assembly.statements.reserve(insts + insts / 2);
    for text in &module.assembly {
        emitter.assembly.push(Statement::Text(text.as_str().into()));
    }
    functions.into_iter().for_each(|finished| emitter.function(&finished));
    emitter.all_data();
    emitter.declarations();
    if context.options.debug_info {
        emitter.describe_module();
    }
    emitter.assembly
}

/// The section of a definition: the one that it names, or else one of its own.
pub fn section_of(module: &Module, symbol: Symbol) -> (Box<str>, SectionKind) {
    let info = &module.symbols[symbol];
    let may_be_zeroed = info.section.as_deref().is_none_or(|name| name.starts_with(".bss"));
    let (prefix, kind) = match (info.kind, module.data[symbol].as_deref()) {
        (zsim_ir::SymbolKind::Function, _) => (".text", SectionKind::Code),
        (zsim_ir::SymbolKind::Data { space: space @ 1.. }, _) => (&*format!(".space{space}"), SectionKind::Data),
        (_, Some(data)) if data.read_only => (".rodata", SectionKind::ReadOnly),
        (_, Some(data)) if may_be_zeroed && data::is_zero(data) => (".bss", SectionKind::Zeroed),
        _ => (".data", SectionKind::Data),
    };
    (info.section.clone().unwrap_or_else(|| format!("{prefix}.{}", info.name).into()), kind)
}

impl Emitter<'_> {
    fn symbol(&mut self, symbol: Symbol) -> zsim_asm::Symbol {
        *self.symbols[symbol].get_or_insert_with(|| self.assembly.symbol(&self.context.module.symbols[symbol].name))
    }

    fn address(&mut self, address: Address) -> zsim_asm::Symbol {
        match address {
            Address::Symbol(symbol) => self.symbol(symbol),
            Address::Label(function, label) => {
                *self.labels.entry((function, label)).or_insert_with(|| self.assembly.label())
            }
        }
    }

    fn enter_section(&mut self, symbol: Symbol) {
        let module = self.context.module;
        let (name, kind) = section_of(module, symbol);
        let statement = if module.symbols[symbol].retained { Statement::RetainedSection } else { Statement::Section };
        self.assembly.push(statement(name, kind));
    }

    fn bind(&mut self, symbol: Symbol) -> zsim_asm::Symbol {
        let name = self.symbol(symbol);
        match self.context.module.symbols[symbol].linkage {
            Linkage::Internal => {}
            Linkage::Weak => self.assembly.push(Statement::Binding(name, Binding::Weak)),
            _ => self.assembly.push(Statement::Binding(name, Binding::Global)),
        }
        name
    }

    fn define(&mut self, symbol: Symbol, kind: SymbolKind) -> zsim_asm::Symbol {
        let name = self.bind(symbol);
        self.assembly.push(Statement::Kind(name, kind));
        self.assembly.push(Statement::Label(name));
        name
    }

    /// Aliases, weak references, and the declarations that must pull their definitions into the link.
    fn declarations(&mut self) {
        let module = self.context.module;
        for (symbol, info) in &module.symbols {
            let is_weak_reference = info.linkage == Linkage::Weak && self.symbols[symbol].is_some();
            if let Some(target) = info.alias_of {
                let (name, target) = (self.bind(symbol), self.symbol(target));
                self.assembly.push(Statement::Set(name, Value::from(target)));
            } else if !module.is_defined(symbol) && (info.used || is_weak_reference) {
                self.bind(symbol);
            }
        }
    }
}
