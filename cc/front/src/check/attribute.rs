//! Gives each attribute its meaning, ignores those that cannot change what a program does, and refuses the rest.

use zsim_diag::{Diagnostic, Span};
use zsim_ir::MemoryUse;

use super::Checker;
use crate::tree::{Attribute, ExprId, FormatStyle};
use crate::{has_no_effect, limits, warning};

/// The priority of a constructor or destructor that states none.
const DEFAULT_PRIORITY: u16 = u16::MAX;

#[rustfmt::skip]
const IMPLEMENTED: &[&str] = &[
    "address_space", "alias", "aligned", "always_inline", "cleanup", "cold", "common", "const", "constructor",
    "deprecated", "designated_init", "destructor", "error", "externally_visible", "fallthrough", "flatten", "format",
    "format_arg", "gnu_inline", "interrupt", "may_alias", "maybe_unused", "mode", "naked", "nocommon", "nodiscard",
    "noinline", "noipa", "nonnull", "noreturn", "Noreturn", "_Noreturn", "optimize", "packed", "pure", "retain",
    "returns_twice", "scalar_storage_order", "section", "sentinel", "transparent_union", "unavailable", "unused",
    "used", "vector_size", "warn_unused_result", "warning", "weak", "weakref",
];

/// Those that gcc or clang would obey, and we cannot. Any other that we do not know gets gcc's warning.
#[rustfmt::skip]
const REFUSED: &[&str] = &[
    "copy", "ext_vector_type", "ifunc", "interrupt_handler", "isr", "ms_struct", "no_reorder", "noinit",
    "overloadable", "patchable_function_entry", "persistent", "progmem", "signal", "simd", "stack_protect", "symver",
    "target", "target_clones", "warn_if_not_aligned", "zero_call_used_regs",
];

pub enum Argument {
    /// The first argument of `format` or `mode`.
    Word(String),
    Expr(ExprId),
}

/// `__name__` is another spelling of `name`.
fn bare(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

fn is_without_effect(name: &str) -> bool {
    has_no_effect(&format!("[[{name}]]"))
}

pub fn is_supported_attribute(name: &str) -> bool {
    let name = bare(name.rsplit("::").next().unwrap_or(name));
    name != "scalar_storage_order" && (IMPLEMENTED.contains(&name) || is_without_effect(name))
}

/// The value of `__has_c_attribute`.
pub fn standard_attribute_version(name: &str) -> u32 {
    match bare(name) {
        "deprecated" | "fallthrough" | "maybe_unused" | "nodiscard" | "noreturn" | "_Noreturn" | "reproducible"
        | "unsequenced" => 202311,
        _ => (name.contains("::") && is_supported_attribute(name)).into(),
    }
}

impl Checker<'_> {
    /// Gives the attribute's plain name if its arguments are to be read, and otherwise says what there is to say.
    pub fn classify_attribute(&mut self, written: &str, span: Span) -> Option<&'static str> {
        let name = bare(written);
        let implemented = IMPLEMENTED.iter().copied().find(|&known| known == name);
        if REFUSED.contains(&name) {
            self.error(span, format!("attribute '{name}' is not supported"));
        } else if implemented.is_none() && !is_without_effect(name) {
            let diagnostic =
                Diagnostic::warning(warning::ATTRIBUTES, span, format!("unknown attribute '{name}' ignored"));
            self.emit(diagnostic.suggest(name, IMPLEMENTED));
        }
        implemented
    }

    /// `None` if it leaves nothing to record, or is wrong.
    pub fn attribute(&mut self, name: &str, arguments: &[Argument], span: Span) -> Option<Attribute> {
        use Argument::{Expr, Word};
        let text = |this: &Self, index: usize| {
            if let Some(&Expr(expr)) = arguments.get(index) { this.string_text(expr) } else { None }
        };
        Some(match (name, arguments, text(self, 0)) {
            ("address_space", &[Expr(space)], _) => Attribute::AddressSpace(self.address_space(space)?),
            ("alias", [_], Some(target)) => Attribute::Alias(target),
            ("aligned", [], _) => Attribute::Aligned(self.types.model.max_align()),
            ("aligned", &[Expr(bytes)], _) => Attribute::Aligned(self.alignment(bytes)?),
            ("always_inline", [], _) => Attribute::AlwaysInline,
            ("cleanup", &[Expr(function)], _) if self.types.is_function(self.ty(function)) => {
                Attribute::Cleanup(self.root(function)?)
            }
            ("cold", [], _) => Attribute::Cold,
            ("common" | "nocommon", [], _) => Attribute::Common(name == "common"),
            ("const", [], _) => Attribute::Memory(MemoryUse::None),
            ("pure", [], _) => Attribute::Memory(MemoryUse::Reads),
            ("constructor", [], _) => Attribute::Constructor(DEFAULT_PRIORITY),
            ("constructor", &[Expr(priority)], _) => Attribute::Constructor(self.small(priority)?),
            ("destructor", [], _) => Attribute::Destructor(DEFAULT_PRIORITY),
            ("destructor", &[Expr(priority)], _) => Attribute::Destructor(self.small(priority)?),
            ("deprecated", _, reason) => Attribute::Deprecated(reason.unwrap_or_default()),
            ("designated_init", [], _) => Attribute::DesignatedInit,
            ("fallthrough", [], _) => Attribute::Fallthrough,
            ("flatten", [], _) => Attribute::Flatten,
            ("format_arg", &[Expr(position)], _) => Attribute::FormatArgument(self.small(position)?),
            ("nonnull", ..) => {
                let mut positions = Vec::new();
                for argument in arguments {
                    let &Expr(position) = argument else { continue };
                    positions.push(self.small(position)?);
                }
                Attribute::NonNull(positions)
            }
            ("sentinel", [], _) => Attribute::Sentinel(0),
            ("sentinel", &[Expr(position)], _) => Attribute::Sentinel(self.small(position)?),
            ("unavailable", _, reason) => Attribute::Unavailable(reason.unwrap_or_default()),
            ("error" | "warning", [_], Some(message)) => Attribute::Diagnose { is_error: name == "error", message },
            ("format", &[Word(ref style), Expr(string), Expr(first)], _) => {
                let style = match bare(style).trim_start_matches("gnu_") {
                    "printf" => FormatStyle::Print,
                    "scanf" => FormatStyle::Scan,
                    other => {
                        self.warn(warning::ATTRIBUTES, span, format!("formats of kind '{other}' are not checked"));
                        return None;
                    }
                };
                Attribute::Format { style, string: self.small(string)?, first: self.small(first)? }
            }
            ("gnu_inline", [], _) => Attribute::GnuInline,
            ("interrupt", ..) => Attribute::Interrupt(self.interrupt_line(arguments, span)?),
            ("naked", [], _) => Attribute::Naked,
            ("may_alias", [], _) => Attribute::MayAlias,
            ("mode", [Word(mode)], _) => self.mode(bare(mode), span)?,
            ("nodiscard" | "warn_unused_result", ..) => Attribute::NoDiscard,
            ("noinline", [], _) => Attribute::NoInline,
            ("noipa", [], _) => Attribute::Opaque,
            ("noreturn" | "Noreturn" | "_Noreturn", [], _) => Attribute::NoReturn,
            ("optimize", ..) => {
                let mut words = Vec::new();
                for argument in arguments {
                    let &Expr(word) = argument else { continue };
                    let level = self.folded_integer(word).map(|level| level.to_string());
                    words.extend(level.or_else(|| self.string_text(word)));
                }
                Attribute::Optimize(self.optimize_flags(&words, span))
            }
            ("packed", [], _) => Attribute::Packed,
            ("returns_twice", [], _) => Attribute::ReturnsTwice,
            ("scalar_storage_order", [_], Some(order)) => {
                self.require_little_endian(&order, span);
                return None;
            }
            ("section", [_], Some(section)) => Attribute::Section(section),
            ("transparent_union", [], _) => Attribute::TransparentUnion,
            ("unused" | "maybe_unused", [], _) => Attribute::Unused,
            ("used" | "externally_visible", [], _) => Attribute::Used,
            ("retain", [], _) => Attribute::Retain,
            ("vector_size", &[Expr(bytes)], _) => Attribute::VectorSize(self.small(bytes)?),
            ("weak", [], _) => Attribute::Weak,
            ("weakref", [] | [_], target) => Attribute::WeakReference(target),
            _ => {
                self.error(span, format!("wrong arguments for attribute '{name}'"));
                return None;
            }
        })
    }

    pub fn require_little_endian(&mut self, order: &str, span: Span) {
        if order.starts_with("big") {
            self.error(span, "big-endian 'scalar_storage_order' is not supported");
        }
    }

    fn small<T: TryFrom<i128>>(&mut self, expr: ExprId) -> Option<T> {
        let value = T::try_from(self.integer_constant(expr, "the argument of an attribute")?).ok();
        if value.is_none() {
            self.error(self.span(expr), "the argument is out of range");
        }
        value
    }

    /// `None` for 0, which asks for nothing, and after an error.
    pub fn alignment(&mut self, expr: ExprId) -> Option<u32> {
        let bytes = self.small::<u32>(expr).filter(|&bytes| bytes != 0)?;
        let limit = limits::ALIGNMENT.min(self.types.max_size().div_ceil(2));
        if !bytes.is_power_of_two() || bytes > limit {
            self.error(self.span(expr), format!("an alignment must be a power of two, at most {limit}"));
            return None;
        }
        Some(bytes)
    }

    fn address_space(&mut self, expr: ExprId) -> Option<u8> {
        let space = self.small(expr)?;
        if !self.machine.regions.iter().any(|region| region.space == space) {
            self.error(self.span(expr), format!("machine '{}' has no data space {space}", self.machine.name));
        }
        Some(space)
    }

    fn mode(&mut self, mode: &str, span: Span) -> Option<Attribute> {
        let (bits, is_float) = match mode {
            "QI" | "byte" => (8, false),
            "HI" => (16, false),
            "PSI" => (24, false),
            "SI" => (32, false),
            "DI" => (64, false),
            "word" | "unwind_word" => (self.types.model.word_bits, false),
            "pointer" => (self.types.model.pointer_bits, false),
            "SF" => (32, true),
            "DF" => (64, true),
            _ => {
                self.error(span, format!("mode '{mode}' is not supported"));
                return None;
            }
        };
        Some(Attribute::Mode { bits, is_float })
    }
}
