//! The metadata that we use: source places, C's effective types, and the odds of branches.

use rustc_hash::FxHashMap;
use zsim_ir::debug::{Loc, SourceFile};
use zsim_ir::{AliasClass, Hint, Type};

use crate::lexer::{Class, Token};
use crate::reader::{Reader, Result};

/// The weights of `__builtin_expect` differ by 2000 times. Those of mere guesses differ by far less.
const DECISIVE_ODDS: u64 = 100;

#[derive(Default)]
pub struct Metadata<'t> {
    /// The tokens of each `!N = ...`.
    pub nodes: FxHashMap<&'t [u8], std::ops::Range<usize>>,
    files: FxHashMap<&'t [u8], SourceFile>,
}

/// The `, !name !N` that follow an instruction.
#[derive(Clone, Copy, Default)]
pub struct Attachments<'t> {
    pub place: Option<Token<'t>>,
    pub effective_type: Option<Token<'t>>,
    pub weights: Option<Token<'t>>,
}

impl<'t> Reader<'t> {
    fn node(&self, reference: Token) -> impl Iterator<Item = Token<'t>> {
        self.metadata.nodes.get(reference.text).cloned().unwrap_or_default().map(|position| self.token_at(position))
    }

    /// What follows `name:` in a node.
    fn field(&self, reference: Token, name: &str) -> Option<Token<'t>> {
        self.node(reference).skip_while(|token| token.class != Class::Label || token.text != name.as_bytes()).nth(1)
    }

    /// The metadata among the operands of a `!{...}`.
    fn operands(&self, reference: Token) -> impl Iterator<Item = Token<'t>> {
        self.node(reference).filter(|token| token.class == Class::Metadata).skip(1)
    }

    /// The value of an entry of `!llvm.module.flags`, as in `!{i32 1, !"wchar_size", i32 4}`.
    pub fn module_flag(&self, name: &str) -> Option<Token<'t>> {
        let list = self.metadata.nodes.get(&b"llvm.module.flags"[..])?.clone();
        let mut entries = list.map(|position| self.token_at(position)).filter(|token| token.class == Class::Metadata);
        let entry =
            entries.find(|&entry| self.operands(entry).next().is_some_and(|key| key.text == name.as_bytes()))?;
        self.node(entry).take_while(|token| !token.is("}")).last()
    }

    pub fn attachments(&mut self) -> Result<Attachments<'t>> {
        let mut attachments = Attachments::default();
        while self.token_at(self.at + usize::from(self.peek().is(","))).class == Class::Metadata {
            self.eat(",");
            let (name, node) = (self.next(), self.take(Class::Metadata, "a metadata node")?);
            if node.text.is_empty() || self.peek().is("(") {
                self.skip_item()?;
            }
            match name.text {
                b"dbg" => attachments.place = Some(node),
                b"tbaa" => attachments.effective_type = Some(node),
                b"prof" => attachments.weights = Some(node),
                _ => {}
            }
        }
        Ok(attachments)
    }

    /// The place in the original source, if a node gives one, and otherwise that of `token` in this file.
    pub fn place(&mut self, token: Token, node: Option<Token>) -> Loc {
        let original = node.and_then(|node| {
            let number = |name| self.field(node, name).and_then(|token| token.word().parse::<u32>().ok());
            let file = self.field(node, "file").or_else(|| self.field(self.field(node, "scope")?, "file"))?;
            Some((self.field(file, "filename")?, number("line")?, number("column").unwrap_or(0)))
        });
        let (file, line, column) = match original {
            Some((path, line, column)) => {
                let files = &mut self.module.debug.files;
                (*self.metadata.files.entry(path.text).or_insert_with(|| files.push(path.name().into())), line, column)
            }
            None => self
                .sources
                .place(self.span(token))
                .map_or((Loc::UNKNOWN.file, 0, 0), |at| (Loc::UNKNOWN.file, at.line, at.column)),
        };
        Loc { file, line, column: column.try_into().unwrap_or(0), ..Loc::UNKNOWN }
    }

    /// The class of an access with this `!tbaa` tag, from the name that clang gives its type.
    pub fn alias_class(&self, tag: Token) -> AliasClass {
        let int = |ty: Type| AliasClass::Int(self.module.model.size(ty) as u8);
        match self.operands(tag).nth(1).and_then(|ty| self.operands(ty).next()).map_or(&[][..], |name| name.text) {
            b"short" => int(Type::I16),
            b"int" => int(self.module.model.word()),
            b"long" => int(Type::I32),
            b"long long" => int(Type::I64),
            b"float" => AliasClass::Float,
            b"double" => AliasClass::Double,
            b"any pointer" => AliasClass::Pointer,
            _ => AliasClass::Any,
        }
    }

    pub fn hint(&self, weights: Token) -> Hint {
        let weights: Vec<u64> =
            self.node(weights).filter_map(|token| token.word().parse::<u32>().ok().map(u64::from)).collect();
        match weights[..] {
            [taken, other] if taken > other * DECISIVE_ODDS => Hint::Likely,
            [taken, other] if other > taken * DECISIVE_ODDS => Hint::Unlikely,
            _ => Hint::None,
        }
    }
}
