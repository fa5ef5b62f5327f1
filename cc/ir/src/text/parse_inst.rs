//! Parses one instruction.

use zsim_isa::{Reach, Shape};

use super::lexer::{Lexer, Parsed, Token};
use super::parse_function::FunctionParser;
use super::spelling::{FILES, REACHES, operand_types, register_named};
use crate::*;

impl FunctionParser<'_, '_> {
    /// An instruction after any `%name =`, with the type of its result.
    pub fn instruction(&mut self) -> Parsed<(Kind, Type)> {
        if let Some(op) = self.lexer.take_word(Op::named) {
            return self.operation(op);
        }
        let model = self.module.model;
        let before = self.lexer.clone();
        Ok(match self.lexer.advance() {
            Token::Word("ptradd") => {
                let ty = self.lexer.take_type().unwrap_or(Type::PTR);
                (Kind::PtrAdd(self.operand(ty)?, self.next_operand(model.offset())?), ty)
            }
            Token::Word("phi") => {
                let ty = self.lexer.ty()?;
                let mut entries = Vec::new();
                while entries.is_empty() || self.lexer.eat_mark(b',') {
                    let block = self.block()?;
                    self.lexer.mark(b':')?;
                    entries.push((block, self.operand(ty)?));
                }
                (Kind::Phi(entries), ty)
            }
            Token::Word("load") => {
                let ty = self.lexer.ty()?;
                (Kind::Load { address: self.operand(Type::PTR)?, access: access(self.lexer, model.align(ty))? }, ty)
            }
            Token::Word("store") => {
                let ty = self.lexer.ty()?;
                let (value, address) = (self.operand(ty)?, self.next_operand(Type::PTR)?);
                (Kind::Store { address, value, access: access(self.lexer, model.align(ty))? }, Type::VOID)
            }
            Token::Word(word @ ("copy" | "move")) => {
                let (to, from) = (self.operand(Type::PTR)?, self.next_operand(Type::PTR)?);
                let size = self.next_operand(model.offset())?;
                (Kind::Copy { to, from, size, may_overlap: word == "move", access: access(self.lexer, 1)? }, Type::VOID)
            }
            Token::Word("fill") => {
                let (to, byte) = (self.operand(Type::PTR)?, self.next_operand(Type::I8)?);
                let size = self.next_operand(model.offset())?;
                (Kind::Fill { to, byte, size, access: access(self.lexer, 1)? }, Type::VOID)
            }
            Token::Word("call") => self.call()?,
            Token::Word("result") => {
                let (ty, call) = (self.lexer.ty()?, self.operand(Type::VOID)?);
                self.lexer.mark(b',')?;
                (Kind::Result(call, self.lexer.number()?), ty)
            }
            Token::Word("alloca") => {
                let size = self.operand(model.offset())?;
                let align = self.lexer.number_after("align")?.unwrap_or(model.max_align());
                (Kind::Alloca { size, align }, Type::PTR)
            }
            Token::Word("freeze") => {
                let ty = self.lexer.ty()?;
                (Kind::Freeze(self.operand(ty)?), ty)
            }
            Token::Word("stacksave") => (Kind::StackSave, Type::PTR),
            Token::Word("stackrestore") => (Kind::StackRestore(self.operand(Type::PTR)?), Type::VOID),
            Token::Word("bind") => (Kind::Bind(Box::new(self.note(model)?)), Type::VOID),
            _ => return before.expected("an instruction or a terminator"),
        })
    }

    /// operation: name [`nsw`] type operand, ... [`to` type]
    fn operation(&mut self, op: Op) -> Parsed<(Kind, Type)> {
        let wrap = if self.lexer.eat_word("nsw") { Wrap::NoSignedWrap } else { Wrap::Wraps };
        let written = self.lexer.ty()?;
        let mut args = [Value::from_u32(0); 3];
        for (index, ty) in operand_types(op, written, self.module.model).into_iter().take(op.arity()).enumerate() {
            args[index] = if index == 0 { self.operand(ty)? } else { self.next_operand(ty)? };
        }
        let ty = match op.shape() {
            Shape::IntCompare | Shape::FloatCompare | Shape::Carry => Type::BOOL.with_lanes(written.lanes),
            Shape::Extract => written.lane_type(),
            Shape::Convert => {
                self.lexer.keyword("to")?;
                self.lexer.ty()?
            }
            _ => written,
        };
        Ok((Kind::Op(op, args, wrap), ty))
    }

    /// call: types (`host` N | `halt` | (`instruction` | `addressing`) string | `asm` ... | [`address`] operand) `(` operand, ... `)`
    fn call(&mut self) -> Parsed<(Kind, Type)> {
        let results = self.lexer.types()?;
        let callee = if let Some(number) = self.lexer.number_after("host")? {
            Callee::Host(number)
        } else if self.lexer.eat_word("halt") {
            Callee::Halt
        } else if self.lexer.eat_word("instruction") {
            Callee::Instruction(self.lexer.string()?)
        } else if self.lexer.eat_word("addressing") {
            Callee::Addressing(self.lexer.string()?)
        } else if self.lexer.eat_word("asm") {
            Callee::Assembly(Box::new(assembly(self.lexer)?))
        } else {
            self.lexer.eat_word("address");
            // A direct call declares its callee.
            if let Some(Ok(name)) = (self.lexer.token == Token::Mark(b'@')).then(|| self.lexer.clone().symbol_name()) {
                self.module.declare(&name, SymbolKind::Function);
            }
            Callee::Function(self.operand(Type::PTR)?)
        };
        self.lexer.mark(b'(')?;
        let mut args = Vec::new();
        while self.lexer.list_continues(args.len(), b')')? {
            args.push(self.operand(self.module.model.word())?);
        }
        let ty = if let [only] = results[..] { only } else { Type::VOID };
        Ok((Kind::Call(Box::new(Call { callee, args: args.into(), results: results.into() })), ty))
    }
}

/// access: [`align` N] [`volatile`] [`replaces_loop`] [`member` N] [`as` (`int` N | `float` | `double` | `pointer`)]
fn access(lexer: &mut Lexer<'_>, assumed_align: u32) -> Parsed<MemoryAccess> {
    let align = lexer.number_after("align")?.unwrap_or(assumed_align as u16);
    let volatile = lexer.eat_word("volatile");
    let replaces_loop = lexer.eat_word("replaces_loop");
    let member = lexer.number_after("member")?.unwrap_or(0);
    let class = if !lexer.eat_word("as") {
        AliasClass::Any
    } else if let Some(bytes) = lexer.number_after("int")? {
        AliasClass::Int(bytes)
    } else {
        lexer
            .one_of(&[("float", AliasClass::Float), ("double", AliasClass::Double), ("pointer", AliasClass::Pointer)])
            .map_or_else(|| lexer.expected("`int`, `float`, `double` or `pointer`"), Ok)?
    };
    Ok(MemoryAccess { align, volatile, class, member, replaces_loop })
}

/// assembly: string [`volatile`] [`memory`] [`outputs` list] [`inputs` list] [`clobbers` list]
fn assembly(lexer: &mut Lexer<'_>) -> Parsed<InlineAssembly> {
    fn list_after<'t, T>(lexer: &mut Lexer<'t>, word: &str, item: fn(&mut Lexer<'t>) -> Parsed<T>) -> Parsed<Vec<T>> {
        if lexer.eat_word(word) { lexer.list(item) } else { Ok(Vec::new()) }
    }
    Ok(InlineAssembly {
        template: lexer.string()?,
        volatile: lexer.eat_word("volatile"),
        touches_memory: lexer.eat_word("memory"),
        outputs: list_after(lexer, "outputs", constraint)?,
        inputs: list_after(lexer, "inputs", constraint)?,
        clobbers: list_after(lexer, "clobbers", |lexer| lexer.word("a register", register_named))?,
    })
}

fn constraint(lexer: &mut Lexer<'_>) -> Parsed<AsmConstraint> {
    Ok(if let Some(file) = lexer.one_of(FILES) {
        AsmConstraint::Register(file, lexer.one_of(REACHES).unwrap_or(Reach::Any))
    } else if let Some(output) = lexer.number_after("tied")? {
        AsmConstraint::Tied(output)
    } else if lexer.eat_word("immediate") {
        AsmConstraint::Immediate
    } else if lexer.eat_word("memory") {
        AsmConstraint::Memory
    } else {
        AsmConstraint::Fixed(lexer.word("a constraint", register_named)?)
    })
}
