//! Declaration specifiers and type names (C17 6.7.1 to 6.7.5, and 6.7.7).

use zsim_diag::{Diagnostic, Span};
use zsim_preprocess::{Token, TokenKind};

use super::declarator::Naming;
use super::{Parsed, Parser};
use crate::check::{self, Binding, Space, Specifiers, TagKind};
use crate::keyword::{Keyword, Word};
use crate::tree::{Attribute, Attributes};
use crate::types::{Qualifiers, Ty, TypeKind};
use crate::{Standard, warning};

/// The type specifiers that have been read.
#[derive(Default)]
struct Words {
    /// From `void`, `char`, `int`, `float`, `double`, `_Bool` or `_BitInt`.
    basic: Option<Ty>,
    /// From a typedef, a tag or `typeof`.
    named: Option<Ty>,
    shorts: u8,
    longs: u8,
    signed: Option<bool>,
    complex: bool,
    count: u32,
    conflicts: bool,
}

pub(super) fn qualifier(keyword: Keyword) -> Option<Qualifiers> {
    Some(match keyword {
        Keyword::Const => Qualifiers::CONST,
        Keyword::Volatile => Qualifiers::VOLATILE,
        Keyword::Restrict => Qualifiers::RESTRICT,
        Keyword::Atomic => Qualifiers::ATOMIC,
        _ => return None,
    })
}

impl Parser<'_> {
    fn typedef_of(&self, token: Token) -> Option<Ty> {
        self.word(token)?;
        match self.check.scopes.find(Space::Ordinary, token.name)?.binding {
            Binding::Typedef(ty) => Some(ty),
            _ => None,
        }
    }

    pub(super) fn begins_type_name(&self, token: Token) -> bool {
        self.keyword_of(token).map_or_else(|| self.typedef_of(token).is_some(), Keyword::begins_type_name)
    }

    pub(super) fn begins_declaration(&self, token: Token) -> bool {
        self.keyword_of(token).map_or_else(|| self.typedef_of(token).is_some(), Keyword::begins_declaration)
    }

    /// Whether this is an undeclared name that only a type could be: `name x` or `name *x;`.
    pub(super) fn at_unknown_type(&self) -> bool {
        let is_unknown = self.is_name(self.token)
            && self.keyword().is_none()
            && self.check.scopes.find(Space::Ordinary, self.token.name).is_none();
        let next = self.peek(1);
        is_unknown
            && (self.is_name(next)
                || next.kind == TokenKind::Star
                || self.keyword_of(next).is_some_and(|keyword| qualifier(keyword).is_some()))
    }

    fn unknown_type(&mut self) -> Ty {
        let token = self.advance();
        let text = self.check.text(token.name);
        let diagnostic = Diagnostic::error(token.span, format!("unknown type name '{text}'"));
        let diagnostic = match (
            self.check.scopes.find(Space::Tag, token.name).map(|entry| entry.binding),
            check::header_declaring(&text),
        ) {
            (Some(Binding::Tag(ty)), _) => {
                diagnostic.help(format!("use {} to name the type with this tag", self.check.quote(ty)))
            }
            (_, Some(header)) => diagnostic.help(format!("'{text}' is declared in <{header}>")),
            _ => {
                let typedefs = self.check.scopes.visible(|binding| matches!(binding, Binding::Typedef(_)));
                let keywords = crate::KEYWORDS.iter().map(|&keyword| keyword.into());
                diagnostic.suggest(&text, typedefs.map(|name| self.check.text(name)).chain(keywords))
            }
        };
        self.check.emit(diagnostic);
        Ty::ERROR
    }

    /// declaration-specifiers, of which there may be none.
    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers> {
        let mut specifiers = Specifiers {
            ty: Ty::INT,
            has_type: false,
            says_signed: false,
            is_inferred: false,
            storage: None,
            is_thread_local: false,
            is_inline: false,
            is_constexpr: false,
            attributes: Attributes::default(),
            span: self.token.span,
        };
        let mut words = Words::default();
        while self.specifier(&mut specifiers, &mut words)? {}
        specifiers.has_type = words.count > 0;
        specifiers.says_signed =
            words.signed == Some(true) || words.named.is_some_and(|ty| self.check.signed_typedefs.contains(&ty));
        if specifiers.storage == Some(Keyword::Auto)
            && !specifiers.has_type
            && self.check.options.standard >= Standard::C23
        {
            (specifiers.storage, specifiers.is_inferred) = (None, true);
        }
        let ty = self.combine(&words).unwrap_or_else(|| {
            self.check.error(specifiers.span.to(self.previous()), "invalid combination of type specifiers");
            Ty::ERROR
        });
        if words.longs == 2 {
            self.check.requires_c99_under(warning::LONG_LONG, specifiers.span, "'long long'");
        }
        if self
            .check
            .types
            .complex_part(ty)
            .is_some_and(|part| words.complex && (words.count == 1 || self.check.types.is_integer(part)))
        {
            self.check.extension(specifiers.span, "a complex type that is not of 'float', 'double' or 'long double'");
        }
        specifiers.ty = ty.with(specifiers.ty.qualifiers);
        Ok(specifiers)
    }

    /// Reads one specifier, if there is one.
    fn specifier(&mut self, specifiers: &mut Specifiers, words: &mut Words) -> Parsed<bool> {
        if self.at_attribute() {
            return self.attributes(&mut specifiers.attributes).map(|()| true);
        }
        // In `typedef int bool;` and the like, a soft keyword is the name that is declared.
        let is_declared = words.count > 0
            && matches!(self.word(self.token), Some(Word::Soft(_)))
            && !self.is_name(self.peek(1))
            && (self.keyword() != Some(Keyword::Alignas) || self.peek(1).kind != TokenKind::LeftParen);
        let Some(keyword) = self.keyword().filter(|keyword| keyword.begins_declaration() && !is_declared) else {
            if words.count > 0 || specifiers.is_inferred {
                return Ok(false);
            }
            words.named = match self.typedef_of(self.token) {
                Some(ty) => {
                    let token = self.advance();
                    self.check.use_typedef(token.name, token.span);
                    Some(ty)
                }
                None => self.at_unknown_type().then(|| self.unknown_type()),
            };
            words.count += u32::from(words.named.is_some());
            return Ok(words.named.is_some());
        };
        let token = self.advance();
        self.report_keyword(keyword, token);
        match keyword {
            Keyword::Typedef | Keyword::Extern | Keyword::Static | Keyword::Auto | Keyword::Register => {
                if words.count > 0 || specifiers.ty.qualifiers != Qualifiers::NONE {
                    let message = "a storage class belongs at the start of a declaration";
                    self.check.warn_user(warning::OLD_STYLE_DECLARATION, token.span, message);
                }
                if specifiers.storage.replace(keyword).is_some() {
                    self.check.error(token.span, "a declaration can have only one storage class");
                }
            }
            Keyword::ThreadLocal => specifiers.is_thread_local = true,
            Keyword::Inline => specifiers.is_inline = true,
            Keyword::Constexpr => specifiers.is_constexpr = true,
            Keyword::AutoType => specifiers.is_inferred = true,
            Keyword::Noreturn => specifiers.attributes.push(Attribute::NoReturn, token.span),
            Keyword::Alignas => self.alignment_specifier(&mut specifiers.attributes, token.span)?,
            _ => match qualifier(keyword).filter(|_| keyword != Keyword::Atomic || !self.at(TokenKind::LeftParen)) {
                Some(qualifier) => {
                    let is_written = self.check.is_written(token.span) && self.check.is_written(specifiers.span);
                    if specifiers.ty.is(qualifier) && is_written {
                        self.check.warn(warning::DUPLICATE_SPECIFIER, token.span, "this qualifier is repeated");
                    }
                    specifiers.ty = specifiers.ty.with(qualifier);
                }
                None => self.type_specifier(keyword, token, words)?,
            },
        }
        Ok(true)
    }

    /// `(` (type-name | conditional) `)`
    fn alignment_specifier(&mut self, attributes: &mut Attributes, span: Span) -> Parsed<()> {
        let bytes = self.parenthesized(|this| {
            this.nested(|this| match this.begins_type_name(this.token) {
                true => this.type_name().map(|ty| this.check.align_of_type(ty, span)),
                false => this.conditional(),
            })
        })?;
        if let Some(bytes) = self.check.alignment(bytes) {
            attributes.push(Attribute::Aligned(bytes), span);
        }
        Ok(())
    }

    fn type_specifier(&mut self, keyword: Keyword, token: Token, words: &mut Words) -> Parsed<()> {
        words.count += 1;
        let basic = match keyword {
            Keyword::Void => Ty::VOID,
            Keyword::Char => Ty::CHAR,
            Keyword::Int => Ty::INT,
            Keyword::Float => Ty::FLOAT,
            Keyword::Double => Ty::DOUBLE,
            Keyword::Bool => Ty::BOOL,
            Keyword::BitInt => self.precise_integer()?,
            _ => {
                match keyword {
                    Keyword::Short => words.shorts = words.shorts.saturating_add(1),
                    Keyword::Long => words.longs = words.longs.saturating_add(1),
                    Keyword::Signed | Keyword::Unsigned => {
                        words.conflicts |= words.signed.replace(keyword == Keyword::Signed).is_some()
                    }
                    Keyword::Complex => words.complex = true,
                    _ => words.named = Some(self.nested(|this| this.named_type(keyword, token))?),
                }
                return Ok(());
            }
        };
        words.conflicts |= words.basic.replace(basic).is_some();
        Ok(())
    }

    /// `(` conditional `)`
    fn precise_integer(&mut self) -> Parsed<Ty> {
        let width = self.parenthesized(|this| this.nested(Self::conditional))?;
        Ok(match self.check.integer_constant(width, "the width of '_BitInt'") {
            Some(bits @ 1..=128) => self.check.types.precise(bits as u32, true),
            bits => {
                if bits.is_some() {
                    self.check.error(self.check.span(width), "the width of '_BitInt' must be from 1 to 128");
                }
                Ty::INT
            }
        })
    }

    fn named_type(&mut self, keyword: Keyword, token: Token) -> Parsed<Ty> {
        match keyword {
            Keyword::Struct => self.tagged_type(TagKind::Struct),
            Keyword::Union => self.tagged_type(TagKind::Union),
            Keyword::Enum => self.tagged_type(TagKind::Enum),
            Keyword::Atomic => Ok(self.parenthesized(Self::type_name)?.with(Qualifiers::ATOMIC)),
            Keyword::Typeof | Keyword::TypeofUnqual => {
                let ty = self.parenthesized(|this| match this.begins_type_name(this.token) {
                    true => this.type_name(),
                    false => this.unevaluated(true, Self::expression).map(|operand| this.check.type_of(operand)),
                })?;
                Ok(if keyword == Keyword::Typeof { ty } else { ty.unqualified() })
            }
            _ => {
                self.check
                    .error(token.span, format!("'{}' is not supported on this machine", self.check.text(token.name)));
                Ok(Ty::ERROR)
            }
        }
    }

    fn combine(&mut self, words: &Words) -> Option<Ty> {
        let types = &mut self.check.types;
        if let Some(named) = words.named {
            return (words.count == 1 || types.is_error(named)).then_some(named);
        }
        let default = if words.complex && words.count == 1 { Ty::DOUBLE } else { Ty::INT };
        let mut ty = match (words.basic.unwrap_or(default), words.shorts, words.longs) {
            _ if words.conflicts => return None,
            (ty, 0, 0) => ty,
            (Ty::INT, 1, 0) => Ty::SHORT,
            (Ty::INT, 0, 1) => Ty::LONG,
            (Ty::INT, 0, 2) => Ty::LONG_LONG,
            (Ty::DOUBLE, 0, 1) => Ty::LONG_DOUBLE,
            _ => return None,
        };
        if let Some(signed) = words.signed {
            ty = (types.is_integer(ty) && ty != Ty::BOOL).then(|| types.with_sign(ty, signed))?;
        }
        if words.complex {
            ty = (types.is_real(ty) && ty != Ty::BOOL).then(|| types.intern(TypeKind::Complex(ty)))?;
        }
        Some(ty)
    }

    /// Specifiers that can only be a type's, as in a type name or a member.
    pub(super) fn type_specifiers(&mut self) -> Parsed<Specifiers> {
        let start = self.position;
        let specifiers = self.specifiers()?;
        if self.position == start {
            return if self.is_name(self.token) {
                Ok(Specifiers { ty: self.unknown_type(), has_type: true, ..specifiers })
            } else {
                self.expected("a type")
            };
        }
        if specifiers.storage.is_some()
            || specifiers.is_inferred
            || specifiers.is_inline
            || specifiers.is_constexpr
            || specifiers.is_thread_local
        {
            self.check.error(specifiers.span, "only a type and its qualifiers are allowed here");
        }
        Ok(specifiers)
    }

    /// type-name: specifiers abstract-declarator
    pub(super) fn type_name(&mut self) -> Parsed<Ty> {
        let specifiers = self.type_specifiers()?;
        let declarator = self.declarator(Naming::Forbidden)?;
        Ok(self.check.named_type(&specifiers, &declarator))
    }
}
