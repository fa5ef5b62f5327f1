//! The module's symbols: their names, linkage and effects, and which of them must be written.

use zsim_ir::names::{CONSTANT_QUERY, FLOAT_PRINTER};
use zsim_ir::{Effects, Function, Inlining, Symbol, SymbolKind, Terminator, Type};

use super::Lowering;
use crate::tree::{Attribute, Definition, Linkage, Object, ObjectId, Storage};
use crate::types::Qualifiers;

fn add_effects(effects: &mut Effects, object: &Object) {
    for attribute in object.attributes.iter() {
        match *attribute {
            Attribute::Memory(memory) => effects.memory = effects.memory.min(memory),
            Attribute::NoReturn => effects.never_returns = true,
            Attribute::ReturnsTwice => effects.returns_twice = true,
            Attribute::Cold => effects.cold = true,
            _ => {}
        }
    }
}

fn is_inline_only(object: &Object) -> bool {
    object.is_inline && !object.is_emitted && object.linkage == Linkage::External && !object.attributes.is_handler()
}

impl Lowering<'_> {
    pub(super) fn symbol(&mut self, id: ObjectId) -> Symbol {
        self.symbols[id].unwrap_or_else(|| {
            let symbol = self.new_symbol(id);
            self.symbols[id] = Some(symbol);
            symbol
        })
    }

    fn new_symbol(&mut self, id: ObjectId) -> Symbol {
        let (object, types) = (&self.unit.objects[id], &self.unit.types);
        let kind = if types.is_function(object.ty) {
            SymbolKind::Function
        } else {
            SymbolKind::Data { space: object.ty.qualifiers.space }
        };
        if object.linkage == Linkage::None {
            let literal = object.image().filter(|_| object.storage == Storage::Literal);
            let key = literal.map(|image| (&image.bytes[..], types.bytes(object.ty), types.align(object.ty)));
            if let Some(&equal) = key.and_then(|key| self.literals.get(&key)) {
                return equal;
            }
            // The dot keeps it apart from every name in C.
            let stem = if object.name.is_empty() { "literal" } else { &object.name };
            let symbol = self.module.declare(&format!("{stem}.{}", self.module.symbols.len()), kind);
            self.literals.extend(key.map(|key| (key, symbol)));
            self.unwritten[symbol] = Some(id);
            return symbol;
        }
        if let Some(&definition) = self.definitions.get(object.symbol()).filter(|&&definition| definition != id) {
            return self.symbol(definition);
        }
        let symbol = self.module.declare(object.symbol(), kind);
        let info = &mut self.module.symbols[symbol];
        if object.attributes.is_weak() {
            info.linkage = zsim_ir::Linkage::Weak;
        }
        if let Some(signature) = types.signature(object.ty) {
            add_effects(&mut info.effects, object);
            info.opaque |= object.attributes.is_opaque();
            // Aggregates and variable arguments go through memory, whatever the attributes say.
            if signature.variadic
                || signature.params.iter().chain([&signature.result]).any(|&ty| types.is_aggregate(ty))
            {
                info.effects.memory = zsim_ir::MemoryUse::Any;
            }
        }
        if object.is_defined() {
            self.unwritten[symbol] = Some(id);
        }
        symbol
    }

    pub(super) fn set_linkage(&mut self, symbol: Symbol, id: ObjectId) {
        let is_kept = self.is_kept(id);
        let (object, info) = (&self.unit.objects[id], &mut self.module.symbols[symbol]);
        info.used |= is_kept;
        let mut is_common = self.options.common;
        for attribute in object.attributes.iter() {
            match attribute {
                Attribute::Section(name) => info.section = Some(name.as_str().into()),
                Attribute::Retain => info.retained = true,
                Attribute::Common(wanted) => is_common = *wanted,
                _ => {}
            }
        }
        is_common &= matches!(object.definition, Definition::Tentative)
            && info.section.is_none()
            && object.attributes.alias().is_none();
        info.linkage = match object.linkage {
            Linkage::None | Linkage::Internal => zsim_ir::Linkage::Internal,
            _ if is_inline_only(object) => zsim_ir::Linkage::InlineOnly,
            _ if object.attributes.is_weak() => zsim_ir::Linkage::Weak,
            _ if is_common => zsim_ir::Linkage::Common,
            _ => zsim_ir::Linkage::External,
        };
    }

    /// Whether an attribute or a flag asks for a definition to be written even if nothing uses it.
    fn is_kept(&self, id: ObjectId) -> bool {
        let object = &self.unit.objects[id];
        let is_kept_by_flag = match object.definition {
            Definition::Function(_) if object.is_inline => self.options.keep_inline_functions,
            Definition::Function(_) => self.options.keep_static_functions,
            _ => self.options.keep_static_constants && object.ty.is(Qualifiers::CONST),
        };
        (is_kept_by_flag && object.linkage == Linkage::Internal)
            || object.attributes.has(&Attribute::Used)
            || object.attributes.has(&Attribute::Retain)
            || object.attributes.is_handler()
    }

    /// Requires a definition if it is visible outside the unit, or is used other than by name.
    pub(super) fn add_root(&mut self, id: ObjectId) {
        let object = &self.unit.objects[id];
        let mut is_root = (object.linkage == Linkage::External && !is_inline_only(object)) || self.is_kept(id);
        for attribute in object.attributes.iter().filter(|_| matches!(object.definition, Definition::Function(_))) {
            let (&Attribute::Constructor(priority) | &Attribute::Destructor(priority)) = attribute else { continue };
            let entry = (priority, self.symbol(id));
            let is_constructor = matches!(attribute, Attribute::Constructor(_));
            let list = if is_constructor { &mut self.module.constructors } else { &mut self.module.destructors };
            list.push(entry);
            is_root = true;
        }
        if is_root {
            let symbol = self.symbol(id);
            self.require(symbol);
            self.write_vectors(symbol, id);
        }
    }

    /// Gives a handler the names by which the linker finds it.
    fn write_vectors(&mut self, handler: Symbol, id: ObjectId) {
        let attributes = &self.unit.objects[id].attributes;
        for (line, _) in attributes.interrupt_lines() {
            let vector = self.module.declare(&zsim_isa::vector_symbol(line), SymbolKind::Function);
            let info = &mut self.module.symbols[vector];
            (info.alias_of, info.used) = (Some(handler), true);
            if attributes.is_weak() {
                info.linkage = zsim_ir::Linkage::Weak;
            }
        }
    }

    pub(super) fn write_alias(&mut self, symbol: Symbol, target: &str) {
        if let Some(&id) = self.definitions.get(target) {
            let target = self.symbol(id);
            self.module.symbols[symbol].alias_of = Some(target);
            self.require(target);
        }
    }

    /// The function that stands for `__builtin_constant_p`. It gives 0, and the optimiser knows it by name.
    pub(super) fn constant_query(&mut self) -> Symbol {
        let (symbol, word) = (self.module.declare(CONSTANT_QUERY, SymbolKind::Function), self.module.model.word());
        if !self.module.is_defined(symbol) {
            let mut function = Function::new(&[Type::I64], &[word]);
            function.blocks[Function::ENTRY].terminator =
                Terminator::Return([function.constant(word, 0)].into_iter().collect());
            function.inlining = Inlining::Never;
            self.module.functions[symbol] = Some(Box::new(function));
            self.module.symbols[symbol].linkage = zsim_ir::Linkage::Internal;
        }
        symbol
    }

    pub(super) fn require_float_printer(&mut self) {
        let symbol = self.module.declare(FLOAT_PRINTER, SymbolKind::Function);
        self.module.symbols[symbol].used = true;
    }
}
