//! Parses a function's header, slots, blocks, terminators and operands.
//!
//! A first scan of the body numbers its blocks and values, so that any line can name a later one.

use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Parsed, Token};
use super::parse_module::{attribute, symbol};
use super::spelling::{HINTS, INLININGS, SERIES, constant_bits};
use crate::debug::Loc;
use crate::*;

pub(super) struct FunctionParser<'a, 't> {
    pub lexer: &'a mut Lexer<'t>,
    pub module: &'a mut Module,
    pub function: Function,
    values: FxHashMap<&'t str, Value>,
    blocks: FxHashMap<&'t str, Block>,
    slots: FxHashMap<&'t str, Slot>,
}

impl<'a, 't> FunctionParser<'a, 't> {
    /// function: `(` param, ... `)` [`->` types] attribute... [scope] place `{` slot... [labels] block... `}`
    pub fn parse(lexer: &'a mut Lexer<'t>, module: &'a mut Module, symbol: Symbol) -> Parsed<Function> {
        let mut parser = FunctionParser {
            lexer,
            module,
            function: Function::new(&[], &[]),
            values: FxHashMap::default(),
            blocks: FxHashMap::default(),
            slots: FxHashMap::default(),
        };
        parser.header(symbol)?;
        while parser.lexer.following() != Token::Mark(b':') && parser.lexer.eat_word("slot") {
            parser.slot()?;
        }
        parser.declare_names()?;
        if parser.lexer.following() == Token::Mark(b'(') && parser.lexer.eat_word("labels") {
            parser.function.labels = parser.block_list()?;
            parser.lexer.end_line()?;
        }
        parser.block_body(Function::ENTRY)?;
        while !parser.lexer.eat_mark(b'}') {
            if parser.lexer.following() != Token::Mark(b':') {
                return parser.lexer.expected("a block's name or `}` after a terminator");
            }
            let block = parser.block()?;
            parser.lexer.advance();
            parser.lexer.skip_blank_lines();
            parser.block_body(block)?;
        }
        Ok(parser.function)
    }

    fn header(&mut self, symbol: Symbol) -> Parsed<()> {
        self.lexer.mark(b'(')?;
        while self.lexer.list_continues(self.function.params.len(), b')')? {
            self.function.params.push(Param { ty: self.lexer.ty()?, unaliased: self.lexer.eat_word("restrict") });
            if let Token::Value(name) = self.lexer.token {
                let value = self.function.param(self.function.params.len() - 1);
                self.name_value(name, value, self.lexer.offset)?;
                self.lexer.advance();
            }
        }
        if self.lexer.eat(Token::Arrow) {
            self.function.results = self.lexer.types()?.into();
        }
        loop {
            if let Some(inlining) = self.lexer.one_of(INLININGS) {
                self.function.inlining = inlining;
            } else if !restriction(self.lexer, &mut self.function.restrictions)?
                && !attribute(self.lexer, self.module, symbol)?
            {
                break;
            }
        }
        self.function.scope = self.lexer.take_entity("scope");
        self.function.loc = self.lexer.place()?;
        self.lexer.mark(b'{')?;
        self.lexer.end_line()
    }

    /// slot: `slot` `$`name `size` N [`align` N] [variable] [series N N]
    fn slot(&mut self) -> Parsed<()> {
        let offset = self.lexer.offset;
        let name = self.lexer.need("`$name`", |token| if let Token::Slot(name) = token { Some(name) } else { None })?;
        self.lexer.keyword("size")?;
        let size: u32 = self.lexer.number()?;
        let align = self.lexer.number_after("align")?.unwrap_or(self.module.model.align_for(size.clamp(1, 8)));
        let variable = self.lexer.take_entity("var");
        let lifetime = match self.lexer.one_of(SERIES) {
            Some(series) => Some(SlotLifetime { series, first: self.lexer.number()?, last: self.lexer.number()? }),
            None => None,
        };
        let slot = self.function.slots.push(SlotData { size, align, variable, lifetime });
        if self.slots.insert(name, slot).is_some() {
            return Err(self.lexer.error_at(offset, format!("`${name}` is defined twice")));
        }
        self.lexer.end_line()
    }

    fn name_value(&mut self, name: &'t str, value: Value, offset: usize) -> Parsed<()> {
        match self.values.insert(name, value) {
            Some(_) => Err(self.lexer.error_at(offset, format!("`%{name}` is defined twice"))),
            None => Ok(()),
        }
    }

    fn declare_names(&mut self) -> Parsed<()> {
        let mut scan = self.lexer.clone();
        let mut at_start = true;
        while !matches!(scan.token, Token::Mark(b'}') | Token::End) {
            let offset = scan.offset;
            match (scan.token, scan.following()) {
                (Token::Word(name), Token::Mark(b':')) => {
                    let block = if at_start { Function::ENTRY } else { self.function.add_block() };
                    if self.blocks.insert(name, block).is_some() {
                        return Err(scan.error_at(offset, format!("the block `{name}` is defined twice")));
                    }
                    at_start = false;
                    scan.advance();
                    scan.advance();
                    scan.skip_blank_lines();
                    continue;
                }
                (Token::Value(name), _) => {
                    let value = self.unplaced_value();
                    self.name_value(name, value, offset)?;
                }
                _ => {}
            }
            at_start &= scan.token == Token::Word("labels");
            scan.skip_line();
        }
        Ok(())
    }

    /// A value that is in no block, until its definition replaces it.
    pub fn unplaced_value(&mut self) -> Value {
        self.function.add_inst(Kind::StackSave, Type::PTR, Loc::UNKNOWN)
    }

    /// block: [name `:`] instruction... terminator
    fn block_body(&mut self, block: Block) -> Parsed<()> {
        if block == Function::ENTRY && self.lexer.following() == Token::Mark(b':') {
            self.block()?;
            self.lexer.advance();
            self.lexer.skip_blank_lines();
        }
        if self.lexer.eat_word("runs") {
            self.function.blocks[block].runs = Some(self.lexer.number()?);
            self.lexer.end_line()?;
        }
        loop {
            if let Some(terminator) = self.terminator()? {
                self.function.blocks[block].terminator = terminator;
                self.function.blocks[block].loc = self.lexer.place()?;
                return self.lexer.end_line();
            }
            let value = if matches!(self.lexer.token, Token::Value(_)) {
                let value = self.operand(Type::VOID)?;
                self.lexer.mark(b'=')?;
                value
            } else {
                self.unplaced_value()
            };
            let (kind, ty) = self.instruction()?;
            self.function.values[value] = Inst { kind, ty, loc: self.lexer.place()? };
            self.function.blocks[block].body.push(value);
            self.lexer.end_line()?;
        }
    }

    fn terminator(&mut self) -> Parsed<Option<Terminator>> {
        Ok(Some(if self.lexer.eat_word("jump") {
            Terminator::Jump(self.block()?)
        } else if self.lexer.eat_word("branch") {
            let condition = self.operand(Type::BOOL)?;
            let targets = [self.next_block()?, self.next_block()?];
            Terminator::Branch { condition, targets, hint: self.lexer.one_of(HINTS).unwrap_or(Hint::None) }
        } else if self.lexer.eat_word("switch") {
            let ty = self.lexer.ty()?;
            let value = self.operand(ty)?;
            let (mut cases, mut targets) = (Vec::new(), vec![self.next_block()?]);
            while self.lexer.eat_mark(b',') {
                cases.push(self.literal(ty)?);
                self.lexer.mark(b':')?;
                targets.push(self.block()?);
            }
            Terminator::Switch { value, cases, targets }
        } else if self.lexer.eat_word("goto") {
            Terminator::IndirectJump { address: self.operand(Type::PTR)?, targets: self.block_list()? }
        } else if self.lexer.eat_word("ret") {
            let mut values = Vec::new();
            for ty in self.function.results.clone() {
                values.push(if values.is_empty() { self.operand(ty)? } else { self.next_operand(ty)? });
            }
            Terminator::Return(values.into())
        } else if self.lexer.eat_word("unreachable") {
            Terminator::Unreachable
        } else {
            return Ok(None);
        }))
    }

    pub fn block(&mut self) -> Parsed<Block> {
        self.lexer.word("the name of one of this function's blocks", |name| self.blocks.get(name).copied())
    }

    fn next_block(&mut self) -> Parsed<Block> {
        self.lexer.mark(b',')?;
        self.block()
    }

    fn block_list(&mut self) -> Parsed<Vec<Block>> {
        self.lexer.mark(b'(')?;
        let mut blocks = Vec::new();
        while self.lexer.list_continues(blocks.len(), b')')? {
            blocks.push(self.block()?);
        }
        Ok(blocks)
    }

    fn literal(&mut self, ty: Type) -> Parsed<u128> {
        let model = self.module.model;
        let bits = self.lexer.take(|token| match token {
            Token::Number(text) if !ty.is_void() => constant_bits(text, ty, model),
            _ => None,
        });
        bits.map_or_else(|| self.lexer.expected(&format!("a number that fits {ty}")), Ok)
    }

    /// operand: [type] (`%`name | number | `undef` | symbol addend | `$`name | `label` N)
    pub fn operand(&mut self, context: Type) -> Parsed<Value> {
        let written = self.lexer.take_type();
        let offset = self.lexer.offset;
        let token = self.lexer.token;
        let (leaf, ty) = match token {
            Token::Value(name) => {
                self.lexer.advance();
                let value = self.values.get(name).copied();
                return value.ok_or_else(|| self.lexer.error_at(offset, format!("`%{name}` is not defined")));
            }
            Token::Number(_) => (Leaf::Constant(Bits::new(self.literal(written.unwrap_or(context))?)), context),
            Token::Mark(b'@') => {
                let symbol = symbol(self.lexer, self.module)?;
                (Leaf::Symbol(symbol, self.lexer.addend()?), self.module.symbols[symbol].address_type())
            }
            Token::Slot(name) => {
                self.lexer.advance();
                let slot = self.slots.get(name).copied();
                let slot = slot.ok_or_else(|| self.lexer.error_at(offset, format!("`${name}` is not defined")))?;
                (Leaf::Slot(slot), Type::PTR)
            }
            _ if self.lexer.eat_word("undef") => (Leaf::Undefined, context),
            _ if self.lexer.eat_word("label") => (Leaf::Label(self.lexer.number()?), Type::PTR),
            _ => return self.lexer.expected("an operand"),
        };
        Ok(self.function.leaf(leaf, written.unwrap_or(ty)))
    }

    pub fn next_operand(&mut self, context: Type) -> Parsed<Value> {
        self.lexer.mark(b',')?;
        self.operand(context)
    }
}

/// Reads one of a function's restrictions, if one comes next.
fn restriction(lexer: &mut Lexer<'_>, restrictions: &mut Restrictions) -> Parsed<bool> {
    for (word, flag) in restrictions.flags_mut() {
        if lexer.eat_word(word) {
            *flag = true;
            return Ok(true);
        }
    }
    if lexer.eat_word("no_builtin") {
        restrictions.disabled_builtins.push(lexer.string()?.into());
    } else if lexer.eat_word("aligned") {
        restrictions.alignment = lexer.number()?;
    } else if lexer.eat_word("skips") {
        restrictions.skipped_passes.push(lexer.string()?.into());
    } else if lexer.eat_word("requests") {
        restrictions.requested_passes.push(lexer.string()?.into());
    } else if lexer.eat_word("never_calls") {
        restrictions.never_calls.push(lexer.string()?.into());
    } else {
        return Ok(false);
    }
    Ok(true)
}
