//! A program as a list of statements: what the back end builds, and what the text parser produces.

use smallvec::SmallVec;
use zsim_isa::{FormId, Guard, Machine, Modifiers, Register};

use crate::symbol::{Operator, Symbol, SymbolTable, Value};

/// One translation unit. `assemble` turns it into an object, and `to_text` into text that gives the same object.
#[derive(Clone, Debug, Default)]
pub struct Assembly {
    pub statements: Vec<Statement>,
    /// The paths that `SourceLine::file` indexes. The first is the main source file.
    pub files: Vec<String>,
    /// The folder that relative `files` start from, if it is to be recorded.
    pub directory: Option<String>,
    /// What `-g` adds to the line table.
    pub debug: Option<crate::debug::Unit>,
    /// For the assembly text among the statements.
    pub options: crate::AssemblerOptions,
    pub(crate) symbols: SymbolTable,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// Switches section. It starts as `.text`.
    Section(Box<str>, SectionKind),
    /// The same, to a section that the linker keeps even if nothing refers to it.
    RetainedSection(Box<str>, SectionKind),
    Label(Symbol),
    Instruction {
        form: FormId,
        guard: Option<Guard>,
        operands: SmallVec<[Argument; 3]>,
    },
    /// So many of the next instructions, at least two, are one bundle. Only lines and new labels may come among them.
    Bundle(u8),
    /// Pads to a multiple of this many bytes, a power of two.
    Align(u32),
    Bytes(Vec<u8>),
    Zeros(u32),
    /// A little-endian number of 1, 2, 4 or 8 bytes.
    Data {
        bytes: u8,
        value: Value,
    },
    /// Symbols are local unless they are given another binding or never defined. A global one that is neither
    /// defined nor used is linked in and kept if a library has it, and is no error otherwise.
    Binding(Symbol, Binding),
    Kind(Symbol, SymbolKind),
    /// In parcels for code, and in bytes for data: `Assembly::difference` of two labels suits both.
    Size(Symbol, Value),
    Common {
        symbol: Symbol,
        bytes: u32,
        align: u32,
    },
    /// Defines an alias or a constant.
    Set(Symbol, Value),
    /// The source of the instructions that follow.
    Line(SourceLine),
    /// Assembly text, such as C's inline `asm`. Errors in it are reported at the latest `Line`.
    Text(Box<str>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    Register(Register, Modifiers),
    /// An immediate, a number or a jump target. The assembler wraps it to the operand's width.
    Value(Value),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: u32,
    /// 0 for code that belongs to no line.
    pub line: u32,
    pub column: u32,
    /// Whether a debugger should stop here for a breakpoint on the function.
    pub prologue_end: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    Code,
    ReadOnly,
    Data,
    /// Takes no room in the file.
    Zeroed,
    /// Not loaded, as debugging information is not. In it, a code symbol stands for its byte address.
    Unloaded,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    Untyped,
    Function,
    Object,
}

impl Assembly {
    pub fn push(&mut self, statement: Statement) {
        self.statements.push(statement);
    }

    /// The symbol of this name.
    pub fn symbol(&mut self, name: &str) -> Symbol {
        self.symbols.named(name)
    }

    /// A new label, which has no name in the object. It costs no allocation.
    pub fn label(&mut self) -> Symbol {
        self.symbols.temporary()
    }

    /// How text, a `Statement::Text` included, spells a symbol.
    pub fn spelling<'a>(&'a self, symbol: Symbol, machine: &'a Machine) -> impl std::fmt::Display + 'a {
        self.symbols.spelling(symbol, machine)
    }

    /// The distance between two labels of one section: parcels in code, bytes elsewhere.
    pub fn difference(&mut self, end: Symbol, start: Symbol) -> Value {
        self.symbols.combine(Operator::Subtract, end.into(), start.into())
    }
}

impl From<Register> for Argument {
    fn from(register: Register) -> Argument {
        Argument::Register(register, Modifiers::default())
    }
}
