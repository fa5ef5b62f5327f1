//! The attributes that mean something to this compiler.

use zsim_diag::Span;
use zsim_ir::MemoryUse;

use super::ObjectId;

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    AddressSpace(u8),
    Alias(String),
    Aligned(u32),
    AlwaysInline,
    /// `asm("name")` after a declarator.
    AssemblerName(String),
    Cleanup(ObjectId),
    Cold,
    Common(bool),
    Constructor(u16),
    Deprecated(String),
    DesignatedInit,
    Destructor(u16),
    /// A call that is not folded away is an error or a warning.
    Diagnose {
        is_error: bool,
        message: String,
    },
    Fallthrough,
    Flatten,
    /// Positions count from 1. `first` is 0 if the arguments come in a `va_list`.
    Format {
        style: FormatStyle,
        string: u32,
        first: u32,
    },
    /// The result is a translation of the format at this position.
    FormatArgument(u32),
    GnuInline,
    /// It handles this interrupt line.
    Interrupt(u32),
    MayAlias,
    /// `const` or `pure`.
    Memory(MemoryUse),
    Mode {
        bits: u32,
        is_float: bool,
    },
    Naked,
    NoDiscard,
    NoInline,
    /// The positions of the arguments that cannot be null. With none, that is every pointer.
    NonNull(Vec<u32>),
    NoReturn,
    /// `noipa`
    Opaque,
    /// The flags of `optimize` that are for the optimiser, spelt as on the command line.
    Optimize(Vec<String>),
    Packed,
    Retain,
    ReturnsTwice,
    Section(String),
    /// The argument that has this many after it must be a null pointer.
    Sentinel(u32),
    TransparentUnion,
    Unavailable(String),
    Unused,
    Used,
    VectorSize(u32),
    Weak,
    /// Another name for this symbol, or for that of an `Alias`, which need not be defined.
    WeakReference(Option<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatStyle {
    Print,
    Scan,
}

#[derive(Clone, Debug, Default)]
pub struct Attributes(pub Vec<(Attribute, Span)>);

impl Attributes {
    pub fn push(&mut self, attribute: Attribute, span: Span) {
        if !self.has(&attribute) {
            self.0.push((attribute, span));
        }
    }

    pub fn merge(&mut self, other: &Attributes) {
        other.0.iter().for_each(|(attribute, span)| self.push(attribute.clone(), *span));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Attribute> {
        self.0.iter().map(|(attribute, _)| attribute)
    }

    pub fn has(&self, wanted: &Attribute) -> bool {
        self.iter().any(|attribute| attribute == wanted)
    }

    /// The strictest alignment asked for.
    pub fn alignment(&self) -> Option<u32> {
        self.iter()
            .filter_map(|attribute| if let Attribute::Aligned(bytes) = attribute { Some(*bytes) } else { None })
            .max()
    }

    /// `unavailable` or, failing that, `deprecated`.
    pub fn availability(&self) -> Option<&Attribute> {
        let unavailable = self.iter().find(|attribute| matches!(attribute, Attribute::Unavailable(_)));
        unavailable.or_else(|| self.iter().find(|attribute| matches!(attribute, Attribute::Deprecated(_))))
    }

    /// The interrupt lines that a function handles, each with the place that says so.
    pub fn interrupt_lines(&self) -> impl Iterator<Item = (u32, Span)> {
        self.0
            .iter()
            .filter_map(|entry| if let (Attribute::Interrupt(line), span) = *entry { Some((line, span)) } else { None })
    }

    pub fn is_handler(&self) -> bool {
        self.interrupt_lines().next().is_some()
    }

    /// Whether a function's callers must take it as it is declared, and never look inside.
    pub fn is_opaque(&self) -> bool {
        self.has(&Attribute::Opaque) || self.has(&Attribute::Naked) || self.is_handler()
    }

    pub fn is_weak_reference(&self) -> bool {
        self.iter().any(|attribute| matches!(attribute, Attribute::WeakReference(_)))
    }

    /// Whether the symbol may be absent, or replaced by another definition.
    pub fn is_weak(&self) -> bool {
        self.has(&Attribute::Weak) || self.is_weak_reference()
    }

    pub fn assembler_name(&self) -> Option<&str> {
        self.iter().find_map(|attribute| match attribute {
            Attribute::AssemblerName(name) | Attribute::WeakReference(Some(name)) => Some(name.as_str()),
            Attribute::Alias(name) if self.is_weak_reference() => Some(name.as_str()),
            _ => None,
        })
    }

    pub fn alias(&self) -> Option<&str> {
        self.iter()
            .find_map(|attribute| if let Attribute::Alias(name) = attribute { Some(name.as_str()) } else { None })
    }
}
