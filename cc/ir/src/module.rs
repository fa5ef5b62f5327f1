//! A translation unit or a whole program: its symbols, and what each is defined as.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use zsim_diag::Diagnostic;
use zsim_isa::{DataModel, Scalar, Type};

use crate::debug::{DebugInfo, Loc};
use crate::{Function, entities};

entities! {
    Symbol "sym",
}

#[derive(Clone, Debug)]
pub struct Module {
    pub model: DataModel,
    pub symbols: PrimaryMap<Symbol, SymbolInfo>,
    /// Apart from `symbols`, so that a pass can change one function while it reads the table.
    pub functions: SecondaryMap<Symbol, Option<Box<Function>>>,
    pub data: SecondaryMap<Symbol, Option<Box<Data>>>,
    /// File-scope `asm` text.
    pub assembly: Vec<String>,
    /// Functions to run before `main`, each with its priority.
    pub constructors: Vec<(u16, Symbol)>,
    pub destructors: Vec<(u16, Symbol)>,
    pub debug: DebugInfo,
    pub calls: CallNotes,
    by_name: FxHashMap<Box<str>, Symbol>,
}

/// What a front end knows of a unit's calls, and its IR does not show. It serves checks that are made before any
/// pass runs on the unit, and is neither printed nor linked.
#[derive(Clone, Debug, Default)]
pub struct CallNotes {
    pub convention: Convention,
    /// On 16-bit words: the functions that it gives a structure as a variable argument.
    pub given_variable_structures: Vec<Symbol>,
    pub diagnosed: Vec<DiagnosedCall>,
}

/// A call of a function with GNU C's attribute `error` or `warning`, which counts unless the optimiser removes it.
#[derive(Clone, Debug)]
pub struct DiagnosedCall {
    pub callee: Box<str>,
    pub loc: Loc,
    pub message: Diagnostic,
}

/// Whose rules turned C's arguments and results into the IR's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Convention {
    #[default]
    Own,
    Llvm,
    /// RISC-V's ilp32f or ilp32d, which pass the floats of a small structure one by one.
    LlvmHardFloat,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SymbolInfo {
    /// Unique in the module.
    pub name: Box<str>,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    /// Kept even if nothing in the module refers to it.
    pub used: bool,
    /// GNU C's `retain`: kept as if `used`, and by the linker's garbage collection too.
    pub retained: bool,
    /// GNU C's `noipa`: the function and its callers are compiled as if neither could see the other.
    pub opaque: bool,
    pub section: Option<Box<str>>,
    /// The symbol that this one is another name for.
    pub alias_of: Option<Symbol>,
    pub effects: Effects,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Data { space: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    External,
    /// Another definition may replace it. If it stays undefined, its address is null.
    Weak,
    /// A zeroed definition that merges with others of its name.
    Common,
    /// A body that may be inlined but is never emitted: C's inline definition.
    InlineOnly,
}

/// What a call to a function can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub memory: MemoryUse,
    pub never_returns: bool,
    /// As `setjmp` does.
    pub returns_twice: bool,
    pub cold: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemoryUse {
    None,
    Reads,
    #[default]
    Any,
}

/// A variable with static storage.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    pub size: u32,
    pub align: u32,
    pub read_only: bool,
    /// The first bytes. The rest are zero.
    pub bytes: Vec<u8>,
    /// Sorted by offset. The bytes under them are zero.
    pub relocations: Vec<Relocation>,
}

/// An address inside an initialiser: `target - base + addend`, cut to `bytes`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relocation {
    pub offset: u32,
    pub bytes: u8,
    pub target: Address,
    pub base: Option<Address>,
    pub addend: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Symbol(Symbol),
    /// An entry of that function's `labels`.
    Label(Symbol, u32),
}

impl SymbolInfo {
    /// Whether callers may rely on what the module's body of this function does, beyond what it is declared to do.
    pub fn has_transparent_body(&self) -> bool {
        self.linkage != Linkage::Weak && !self.opaque
    }

    /// The type of its address.
    pub fn address_type(&self) -> Type {
        match self.kind {
            SymbolKind::Function => Type::PTR,
            SymbolKind::Data { space } => Type::scalar(Scalar::Ptr(space)),
        }
    }
}

impl Module {
    pub fn new(model: DataModel) -> Module {
        Module {
            model,
            symbols: PrimaryMap::new(),
            functions: SecondaryMap::new(),
            data: SecondaryMap::new(),
            assembly: Vec::new(),
            constructors: Vec::new(),
            destructors: Vec::new(),
            debug: DebugInfo::default(),
            calls: CallNotes::default(),
            by_name: FxHashMap::default(),
        }
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    /// The symbol of this name, added as an external declaration if it is new.
    pub fn declare(&mut self, name: &str, kind: SymbolKind) -> Symbol {
        self.find(name).unwrap_or_else(|| {
            let symbol = self.symbols.push(SymbolInfo {
                name: name.into(),
                kind,
                linkage: Linkage::External,
                used: false,
                retained: false,
                opaque: false,
                section: None,
                alias_of: None,
                effects: Effects::default(),
            });
            self.by_name.insert(name.into(), symbol);
            symbol
        })
    }

    /// A new internal symbol, named `stem` or, if that is taken, `stem.N`.
    pub fn declare_internal(&mut self, stem: &str, kind: SymbolKind) -> Symbol {
        let symbol = self.declare(&self.free_name(stem), kind);
        self.symbols[symbol].linkage = Linkage::Internal;
        symbol
    }

    /// Renames an internal symbol, so that another can have its name.
    pub fn give_up_name(&mut self, symbol: Symbol) {
        self.rename(symbol, &self.symbols[symbol].name.clone());
    }

    /// Renames an internal symbol to `stem` or, if that is taken, `stem.N`.
    pub fn rename(&mut self, symbol: Symbol, stem: &str) {
        let name: Box<str> = self.free_name(stem).into();
        self.by_name.insert(name.clone(), symbol);
        self.by_name.remove(&std::mem::replace(&mut self.symbols[symbol].name, name));
    }

    fn free_name(&self, stem: &str) -> String {
        let mut name = stem.to_owned();
        let mut number = self.symbols.len();
        while self.find(&name).is_some() {
            name = format!("{stem}.{number}");
            number += 1;
        }
        name
    }

    pub fn is_defined(&self, symbol: Symbol) -> bool {
        self.functions[symbol].is_some() || self.data[symbol].is_some() || self.symbols[symbol].alias_of.is_some()
    }

    /// Whether the module's object will define it.
    pub fn is_emitted(&self, symbol: Symbol) -> bool {
        self.is_defined(symbol) && self.symbols[symbol].linkage != Linkage::InlineOnly
    }

    pub fn defined_functions(&self) -> impl Iterator<Item = (Symbol, &Function)> {
        self.functions.iter().filter_map(|(symbol, function)| Some((symbol, function.as_deref()?)))
    }
}
