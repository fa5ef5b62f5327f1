//! The words around symbols, parameters and operations. Most are promises that we have no use for.

use zsim_ir::{Effects, Inlining, Linkage, MemoryUse, Restrictions};

use crate::lexer::{Class, Token};
use crate::passing::Pointee;
use crate::reader::{Reader, Result};

/// Words that change what code does, in a way that Z cannot follow.
const REFUSED: &[&str] = &[
    "inalloca",
    "preallocated",
    "nest",
    "swiftself",
    "swifterror",
    "naked",
    "prefix",
    "prologue",
    "gc",
    "personality",
    "ifunc",
    "cc",
    "swiftasync",
    "ssp",
    "sspstrong",
    "sspreq",
    "safestack",
    "shadowcallstack",
];

/// The same, for the starts of attributes in quotes.
const REFUSED_STRINGS: &[&str] =
    &["interrupt", "instrument-function-", "patchable-function", "fentry-call", "split-stack"];

const FLAGS: &[&str] = &[
    "nsw", "nuw", "nusw", "exact", "disjoint", "nneg", "samesign", "inbounds", "fast", "nnan", "ninf", "nsz", "arcp",
    "contract", "afn", "reassoc", "volatile", "atomic", "weak",
];

#[derive(Default)]
pub struct Attributes {
    pub linkage: Option<Linkage>,
    /// Whether a variable is only declared.
    pub is_external: bool,
    pub space: u8,
    pub section: Option<Box<str>>,
    pub align: Option<u32>,
    /// `externally_initialized`
    pub is_written_outside: bool,
    pub pointee: Option<Pointee>,
    pub restrictions: Restrictions,
    pub unaliased: bool,
    pub inlining: Inlining,
    effects: Effects,
    always_returns: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub no_signed_wrap: bool,
    pub volatile: bool,
    pub atomic: bool,
    /// That a `zext` is of a value that is not negative.
    pub non_negative: bool,
}

impl Attributes {
    pub fn effects(&self) -> Effects {
        // We drop an unused call that writes nothing, which is right only if it ends.
        Effects { memory: if self.always_returns { self.effects.memory } else { MemoryUse::Any }, ..self.effects }
    }
}

impl Reader<'_> {
    pub fn flags(&mut self) -> Flags {
        let mut flags = Flags::default();
        while FLAGS.contains(&self.peek().word()) {
            match self.next().word() {
                "nsw" | "inbounds" => flags.no_signed_wrap = true,
                "volatile" => flags.volatile = true,
                "atomic" => flags.atomic = true,
                "nneg" => flags.non_negative = true,
                _ => {}
            }
        }
        flags
    }

    /// Reads attributes up to a token for which `stops` holds, or that is none.
    pub fn attributes(&mut self, into: &mut Attributes, stops: impl Fn(Token) -> bool) -> Result<()> {
        loop {
            let token = self.peek();
            match token.class {
                Class::String => self.string_attribute(into)?,
                Class::Hash if !token.starts_line => {
                    self.at += 1;
                    if let Some(&group) = self.attribute_groups.get(token.text) {
                        self.visit(group, |this| this.nested(|this| this.attributes(into, stops_never)))?;
                    }
                }
                Class::Word if !stops(token) => self.attribute(into)?,
                _ => return Ok(()),
            }
        }
    }

    /// `"name"` or `"name"="value"`
    fn string_attribute(&mut self, into: &mut Attributes) -> Result<()> {
        let token = self.next();
        let name = token.name();
        if REFUSED_STRINGS.iter().any(|refused| name.starts_with(refused)) {
            return Err(self.unsupported(token, format!("'{name}'")));
        }
        into.restrictions.no_builtins |= name == "no-builtins";
        into.restrictions.disabled_builtins.extend(name.strip_prefix("no-builtin-").map(str::to_owned));
        if self.eat("=") {
            self.at += 1;
        }
        Ok(())
    }

    fn attribute(&mut self, into: &mut Attributes) -> Result<()> {
        if self.peek().is("addrspace") {
            return self.address_space().map(|space| into.space = space);
        }
        let token = self.next();
        match token.word() {
            "private" | "internal" => into.linkage = Some(Linkage::Internal),
            "weak" | "weak_odr" | "linkonce" | "linkonce_odr" => into.linkage = Some(Linkage::Weak),
            "extern_weak" => (into.linkage, into.is_external) = (Some(Linkage::Weak), true),
            "external" => into.is_external = true,
            "common" => into.linkage = Some(Linkage::Common),
            "available_externally" => into.linkage = Some(Linkage::InlineOnly),
            "section" => into.section = Some(self.take(Class::String, "a section's name")?.name().into()),
            "align" => into.align = Some(self.alignment()?),
            "externally_initialized" => into.is_written_outside = true,
            word @ ("byval" | "sret") => {
                self.expect("(")?;
                let ty = self.ty()?;
                into.pointee = Some(if word == "byval" { Pointee::Argument(ty) } else { Pointee::Result(ty) });
                return self.expect(")");
            }
            "noalias" => into.unaliased = true,
            "noinline" => into.inlining = Inlining::Never,
            "alwaysinline" => into.inlining = Inlining::Always,
            "inlinehint" if into.inlining == Inlining::Auto => into.inlining = Inlining::Hinted,
            "noreturn" => into.effects.never_returns = true,
            "returns_twice" => into.effects.returns_twice = true,
            "cold" => into.effects.cold = true,
            "willreturn" => into.always_returns = true,
            "memory" => {
                let start = self.at;
                self.skip_arguments()?;
                let access = |position| match self.token_at(position).word() {
                    "read" => MemoryUse::Reads,
                    "write" | "readwrite" => MemoryUse::Any,
                    _ => MemoryUse::None,
                };
                into.effects.memory = (start..self.at).map(access).max().unwrap_or(MemoryUse::Any);
            }
            "ccc" | "fastcc" | "coldcc" => {}
            word if REFUSED.contains(&word) || word.ends_with("cc") => {
                return Err(self.unsupported(token, format!("'{word}'")));
            }
            _ if self.eat("=") => self.at += 1,
            _ => {}
        }
        self.skip_arguments()
    }
}

fn stops_never(_: Token) -> bool {
    false
}
