//! Prints places and the tables of debug information.

use std::fmt::{self, Write};

use super::print_module::Printer;
use super::spelling::{ENCODINGS, quoted, write_flag, write_list, write_word};
use crate::debug::*;

pub(super) fn write_loc(out: &mut String, loc: Loc) -> fmt::Result {
    if loc == Loc::UNKNOWN {
        return Ok(());
    }
    write!(out, " !{}:{}", loc.line, loc.column)?;
    if loc.file != Loc::UNKNOWN.file {
        write!(out, " {}", loc.file)?;
    }
    if loc.scope != NO_SCOPE {
        write!(out, " {}", loc.scope)?;
    }
    if loc.site != NOT_INLINED { write!(out, " {}", loc.site) } else { Ok(()) }
}

fn write_optional(out: &mut String, prefix: &str, value: Option<impl fmt::Display>) -> fmt::Result {
    value.map_or(Ok(()), |value| write!(out, " {prefix}{value}"))
}

impl Printer<'_> {
    pub(super) fn write_debug(self, out: &mut String, debug: &DebugInfo) -> fmt::Result {
        out.push('\n');
        for (file, path) in &debug.files {
            writeln!(out, "{file} = {}", quoted(path))?;
        }
        for (scope, info) in &debug.scopes {
            match info {
                ScopeInfo::Function { name, loc, ty, external } => {
                    write!(out, "{scope} = function {}", quoted(name))?;
                    write_flag(out, "external", *external)?;
                    write_optional(out, "", *ty)?;
                    write_loc(out, *loc)?;
                }
                ScopeInfo::Block { parent } => write!(out, "{scope} = block {parent}")?,
            }
            out.push('\n');
        }
        for (site, &loc) in &debug.sites {
            write!(out, "{site} =")?;
            write_loc(out, loc)?;
            out.push('\n');
        }
        for (variable, info) in &debug.variables {
            write!(out, "{variable} = {} {}", quoted(&info.name), info.ty)?;
            match info.storage {
                Storage::Local => {}
                Storage::Parameter(position) => write!(out, " parameter {position}")?,
                Storage::Static(symbol) => {
                    out.push_str(" static ");
                    self.write_symbol(out, symbol)?;
                }
            }
            write_loc(out, info.loc)?;
            out.push('\n');
        }
        for (ty, info) in &debug.types {
            write!(out, "{ty} = ")?;
            write_type(out, info)?;
            out.push('\n');
        }
        Ok(())
    }
}

fn write_type(out: &mut String, info: &TypeInfo) -> fmt::Result {
    let mut wrapper = |keyword: &str, target: Option<SourceType>| {
        out.push_str(keyword);
        write_optional(out, "", target)
    };
    match info {
        TypeInfo::Pointer(target, space) => {
            wrapper("pointer", *target)?;
            write_optional(out, "space ", (*space != 0).then_some(space))
        }
        TypeInfo::Reference(target) => wrapper("reference", Some(*target)),
        TypeInfo::Const(target) => wrapper("const", *target),
        TypeInfo::Volatile(target) => wrapper("volatile", *target),
        TypeInfo::Typedef { name, target } => wrapper(&format!("typedef {}", quoted(name)), *target),
        TypeInfo::Base { name, encoding, bytes, bits } => {
            write!(out, "base {}", quoted(name))?;
            write_word(out, ENCODINGS, *encoding)?;
            write!(out, " bytes {bytes} bits {bits}")
        }
        TypeInfo::Array { element, length, bound, is_vector } => {
            wrapper(if *is_vector { "vector" } else { "array" }, Some(*element))?;
            write_optional(out, "length ", *length)?;
            write_optional(out, "", bound.as_deref().map(quoted))
        }
        TypeInfo::Record { name, is_union, bytes, members } => {
            out.push_str(if *is_union { "union" } else { "struct" });
            write_optional(out, "", name.as_deref().map(quoted))?;
            write_optional(out, "bytes ", *bytes)?;
            out.push_str(" (");
            write_list(out, members, |out, member| {
                write!(out, "{}", member.ty)?;
                write_optional(out, "", member.name.as_deref().map(quoted))?;
                write!(out, " at {}", member.bit_offset)?;
                write_optional(out, "bits ", member.bits)
            })?;
            out.write_char(')')
        }
        TypeInfo::Enum { name, base, values } => {
            wrapper("enum", Some(*base))?;
            write_optional(out, "", name.as_deref().map(quoted))?;
            out.push_str(" (");
            write_list(out, values, |out, (name, value)| write!(out, "{} = {value}", quoted(name)))?;
            out.write_char(')')
        }
        TypeInfo::Function { result, params, variadic } => {
            wrapper("function", *result)?;
            out.push_str(" (");
            write_list(out, params, |out, param| write!(out, "{param}"))?;
            out.push(')');
            write_flag(out, "variadic", *variadic)
        }
    }
}
