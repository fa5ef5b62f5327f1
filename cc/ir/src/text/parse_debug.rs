//! Parses places and the tables of debug information. The verifier checks what they refer to.

use cranelift_entity::{EntityRef, PrimaryMap};

use super::lexer::{Lexer, Parsed, Token};
use super::parse_module::symbol;
use super::spelling::ENCODINGS;
use crate::Module;
use crate::debug::*;

fn entity_named<E: EntityRef>(word: &str, prefix: &str) -> Option<E> {
    let index: u32 = word.strip_prefix(prefix)?.parse().ok()?;
    (index < u32::MAX).then(|| E::new(index as usize))
}

impl Lexer<'_> {
    /// A table entry's name, such as `scope3`.
    pub fn take_entity<E: EntityRef>(&mut self, prefix: &str) -> Option<E> {
        self.take_word(|word| entity_named(word, prefix))
    }

    pub fn entity<E: EntityRef>(&mut self, prefix: &str) -> Parsed<E> {
        self.take_entity(prefix).map_or_else(|| self.expected(&format!("`{prefix}` with a number")), Ok)
    }

    /// place: [`!` line `:` column [file] [scope] [site]]
    pub fn place(&mut self) -> Parsed<Loc> {
        if !self.eat_mark(b'!') {
            return Ok(Loc::UNKNOWN);
        }
        let line = self.number()?;
        self.mark(b':')?;
        Ok(Loc {
            line,
            column: self.number()?,
            file: self.take_entity("file").unwrap_or(Loc::UNKNOWN.file),
            scope: self.take_entity("scope").unwrap_or(NO_SCOPE),
            site: self.take_entity("site").unwrap_or(NOT_INLINED),
        })
    }

    /// `prefixN =`, where N must be the table's next index.
    fn starts_entry<E: EntityRef, V>(&mut self, prefix: &str, table: &PrimaryMap<E, V>) -> Parsed<bool> {
        let offset = self.offset;
        match self.take_entity::<E>(prefix) {
            None => Ok(false),
            Some(entity) if entity == table.next_key() => self.mark(b'=').map(|()| true),
            Some(_) => {
                Err(self.error_at(offset, format!("entries come in order: the next is {prefix}{}", table.len())))
            }
        }
    }
}

/// Reads one table entry, if one comes next.
pub(super) fn debug_entry(lexer: &mut Lexer<'_>, module: &mut Module) -> Parsed<bool> {
    if lexer.starts_entry("file", &module.debug.files)? {
        module.debug.files.push(lexer.string()?);
    } else if lexer.starts_entry("scope", &module.debug.scopes)? {
        module.debug.scopes.push(scope(lexer)?);
    } else if lexer.starts_entry("site", &module.debug.sites)? {
        module.debug.sites.push(lexer.place()?);
    } else if lexer.starts_entry("type", &module.debug.types)? {
        module.debug.types.push(source_type(lexer)?);
    } else if lexer.starts_entry("var", &module.debug.variables)? {
        let (name, ty) = (lexer.string()?, lexer.entity("type")?);
        let storage = match lexer.number_after("parameter")? {
            Some(position) => Storage::Parameter(position),
            None if lexer.eat_word("static") => Storage::Static(symbol(lexer, module)?),
            None => Storage::Local,
        };
        module.debug.variables.push(VariableInfo { name, ty, storage, loc: lexer.place()? });
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn scope(lexer: &mut Lexer<'_>) -> Parsed<ScopeInfo> {
    if lexer.eat_word("block") {
        return Ok(ScopeInfo::Block { parent: lexer.entity("scope")? });
    }
    lexer.keyword("function")?;
    Ok(ScopeInfo::Function {
        name: lexer.string()?,
        external: lexer.eat_word("external"),
        ty: lexer.take_entity("type"),
        loc: lexer.place()?,
    })
}

fn required<T: std::str::FromStr>(lexer: &mut Lexer<'_>, word: &str) -> Parsed<T> {
    lexer.keyword(word)?;
    lexer.number()
}

fn source_type(lexer: &mut Lexer<'_>) -> Parsed<TypeInfo> {
    let before = lexer.clone();
    Ok(match lexer.advance() {
        Token::Word("pointer") => {
            TypeInfo::Pointer(lexer.take_entity("type"), lexer.number_after("space")?.unwrap_or(0))
        }
        Token::Word("reference") => TypeInfo::Reference(lexer.entity("type")?),
        Token::Word("const") => TypeInfo::Const(lexer.take_entity("type")),
        Token::Word("volatile") => TypeInfo::Volatile(lexer.take_entity("type")),
        Token::Word("typedef") => TypeInfo::Typedef { name: lexer.string()?, target: lexer.take_entity("type") },
        Token::Word("base") => TypeInfo::Base {
            name: lexer.string()?,
            encoding: lexer.one_of(ENCODINGS).map_or_else(|| lexer.expected("an encoding"), Ok)?,
            bytes: required(lexer, "bytes")?,
            bits: required(lexer, "bits")?,
        },
        Token::Word(word @ ("array" | "vector")) => TypeInfo::Array {
            element: lexer.entity("type")?,
            length: lexer.number_after("length")?,
            bound: lexer.optional_string()?,
            is_vector: word == "vector",
        },
        Token::Word(word @ ("struct" | "union")) => TypeInfo::Record {
            is_union: word == "union",
            name: lexer.optional_string()?,
            bytes: lexer.number_after("bytes")?,
            members: lexer.list(|lexer| {
                Ok(Member {
                    ty: lexer.entity("type")?,
                    name: lexer.optional_string()?,
                    bit_offset: required(lexer, "at")?,
                    bits: lexer.number_after("bits")?,
                })
            })?,
        },
        Token::Word("enum") => TypeInfo::Enum {
            base: lexer.entity("type")?,
            name: lexer.optional_string()?,
            values: lexer.list(|lexer| {
                let name = lexer.string()?;
                lexer.mark(b'=')?;
                Ok((name, lexer.number()?))
            })?,
        },
        Token::Word("function") => TypeInfo::Function {
            result: lexer.take_entity("type"),
            params: lexer.list(|lexer| lexer.entity("type"))?,
            variadic: lexer.eat_word("variadic"),
        },
        _ => return before.expected("a kind of source type"),
    })
}
