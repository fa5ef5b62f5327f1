//! Reads the text form. Each line is one declaration, block heading, phi or instruction.

use rustc_hash::FxHashSet;
use zsim_diag::{Report, Result};
use zsim_ir::debug::Loc;
use zsim_ir::{AliasClass, AsmConstraint, InlineAssembly, Module, Symbol, SymbolKind};
use zsim_isa::{Access, File, FormId, Machine, Modifiers, Reach, Register};

use super::scanner::Scanner;
use super::spelling::*;
use crate::{
    Block, Constraint, Function, Guard, Imm, Inst, Memory, Object, Opcode, Operand, Phi, Reg, RegOperand, Slot,
    SlotData,
};

/// No block or virtual register has a higher number, since tables of them are dense.
const HIGHEST_NUMBER: u32 = 1 << 22;

struct Parser<'a> {
    machine: &'a Machine,
    module: &'a mut Module,
    function: Function,
    /// The virtual registers whose files are known.
    named: FxHashSet<Reg>,
    block: Option<Block>,
    line: Scanner<'a>,
}

/// Reads one function, and declares in `module` the symbols that it lacks. `verify` tells whether the result is sound.
///
/// An instruction may end in `^N`, which sets its `origin`. The printer leaves that out.
pub fn parse(text: &str, machine: &Machine, module: &mut Module) -> Result<Function> {
    let mut lines = text.lines().zip(1..).map(|(line, number)| Scanner::new(line, number)).filter(|it| !it.is_at_end());
    let mut heading = lines.next().ok_or_else(|| Report::error("there is no function"))?;
    heading.expect("function")?;
    let function = Function::new(symbol(&mut heading, module, SymbolKind::Function)?);
    let mut parser = Parser { machine, module, function, named: FxHashSet::default(), block: None, line: heading };
    parser.end_of_line()?;
    for line in lines {
        parser.line = line;
        parser.line()?;
        parser.end_of_line()?;
    }
    Ok(parser.function)
}

/// `&name` or `&"name"`. `kind` is what to declare it as, if it is new.
fn symbol(line: &mut Scanner, module: &mut Module, kind: SymbolKind) -> Result<Symbol> {
    line.expect("&")?;
    let name = if line.is_at("\"") { line.string()? } else { line.word()?.to_owned() };
    Ok(module.find(&name).unwrap_or_else(|| module.declare(&name, kind)))
}

impl Parser<'_> {
    fn end_of_line(&self) -> Result<()> {
        if self.line.is_at_end() { Ok(()) } else { Err(self.line.expected("the end of the line")) }
    }

    fn line(&mut self) -> Result<()> {
        let mut ahead = self.line;
        if ahead.numbered("b").is_some() && ahead.is_at(":") {
            return self.block_heading();
        }
        match self.block {
            None => self.declaration(),
            Some(block) if self.line.eat("phi ") => self.phi(block),
            Some(block) => self.inst(block),
        }
    }

    /// One or more items, with commas between them.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.line.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// One of some words.
    fn keyword<T: Clone>(&mut self, words: Words<T>, what: &str) -> Result<T> {
        let word = self.line.word()?;
        meaning_of(words, word).ok_or_else(|| self.line.error(format!("'{word}' is not {what}")))
    }

    /// `slotN: ROLE, size N, align N`, `labelN: BLOCK|none`, `tableN: BLOCK, ...` or `pool: BYTE, ...`
    fn declaration(&mut self) -> Result<()> {
        if self.line.eat(&format!("slot{}:", self.function.slots.len())) {
            let role = self.keyword(SLOT_ROLES, "a slot's role")?;
            self.line.expect(", size")?;
            let size = self.line.number()?;
            self.line.expect(", align")?;
            self.function.slots.push(SlotData { size, align: self.line.number()?, role });
        } else if self.line.eat(&format!("label{}:", self.function.labels.len())) {
            let target = if self.line.eat("none") { None } else { Some(self.block_name()?) };
            self.function.labels.push(target);
        } else if self.line.eat(&format!("table{}:", self.function.tables.len())) {
            let targets = self.list(Self::block_name)?;
            self.function.tables.push(targets);
        } else if self.line.eat("pool:") {
            self.function.pool = self.list(|parser| parser.line.number())?;
        } else {
            return Err(self.line.expected("a block, the pool, or the next slot, label or table"));
        }
        Ok(())
    }

    /// `bN`. The blocks up to it are made if need be, and stay empty unless the text fills them.
    fn block_name(&mut self) -> Result<Block> {
        let number = self.line.numbered("b").filter(|&number| number <= HIGHEST_NUMBER);
        let number = number.ok_or_else(|| self.line.expected("a block"))?;
        while self.function.blocks.len() <= number as usize {
            self.function.add_block(1.0);
        }
        Ok(Block::from_u32(number))
    }

    /// `BLOCK: [frequency N]`
    fn block_heading(&mut self) -> Result<()> {
        let block = self.block_name()?;
        self.line.expect(":")?;
        if !self.function.blocks[block].insts.is_empty() {
            return Err(self.line.error(format!("{block} is defined twice")));
        }
        if self.line.eat("frequency") {
            self.function.blocks[block].frequency = self.line.number()?;
        }
        self.block = Some(block);
        Ok(())
    }

    /// `phi =REG, BLOCK: REG, ...`
    fn phi(&mut self, block: Block) -> Result<()> {
        self.line.expect("=")?;
        let result = self.reg()?;
        self.line.expect(",")?;
        let args = self.list(|parser| {
            let from = parser.block_name()?;
            parser.line.expect(":")?;
            Ok((from, parser.reg()?))
        })?;
        self.function.blocks[block].phis.push(Phi { result, args });
        Ok(())
    }

    /// `[||] [(GUARD)] NAME[#FORM] ["TEMPLATE"] [OPERAND, ...] [{DETAIL, ...}] [-> BLOCK, ... [probability N]] [^ORIGIN]`
    fn inst(&mut self, block: Block) -> Result<()> {
        let joins_bundle = self.line.eat("||");
        let guard = self.guard()?;
        let name = self.line.word()?;
        let form = if self.line.eat("#") { Some(FormId(self.line.number()?)) } else { None };
        let template = if self.line.is_at("\"") { self.line.string()? } else { String::new() };

        let mut operands = Vec::new();
        if !self.line.is_at_end() && !["{", "->", "^"].into_iter().any(|mark| self.line.is_at(mark)) {
            let is_call = matches!(meaning_of(PLAIN_OPCODES, name), Some(Opcode::Call | Opcode::TailCall));
            let kind = if is_call { SymbolKind::Function } else { SymbolKind::Data { space: 0 } };
            operands = self.list(|parser| parser.operand(kind))?;
        }
        let mut opcode = match form {
            Some(form) if usize::from(form.0) < self.machine.forms.len() => Opcode::Form(form),
            Some(form) => return Err(self.line.error(format!("the machine has no form {}", form.0))),
            None => self.opcode(name, template, &operands)?,
        };
        if let Opcode::Form(form) = opcode
            && self.machine.form(form).effects.transfer.is_some()
        {
            opcode = Opcode::Branch(form);
        }
        if self.line.eat("{") {
            self.list(|parser| parser.detail(&mut opcode))?;
            self.line.expect("}")?;
        }

        if self.line.eat("->") {
            self.function.blocks[block].successors = self.list(Self::block_name)?.into();
            if self.line.eat("probability") {
                self.function.blocks[block].probability = self.line.number()?;
            }
        }
        let origin = if self.line.eat("^") { self.line.number()? } else { 0 };
        self.function.blocks[block].insts.push(Inst {
            guard,
            origin,
            joins_bundle,
            ..Inst::new(opcode, operands, Loc::UNKNOWN)
        });
        Ok(())
    }

    fn guard(&mut self) -> Result<Option<Guard>> {
        if !self.line.eat("(") {
            return Ok(None);
        }
        let guard = Guard { negated: self.line.eat("!"), predicate: self.reg()? };
        self.line.expect(")")?;
        Ok(Some(guard))
    }

    fn opcode(&self, name: &str, template: String, operands: &[Operand]) -> Result<Opcode> {
        let (stem, suffix) = name.split_once('.').unwrap_or((name, ""));
        let memory = || {
            let access =
                Access { bytes: suffix.trim_end_matches('s').parse().ok()?, signed: suffix.ends_with('s'), space: 0 };
            Some(Memory::plain(access, Object::Unknown))
        };
        let opcode = match stem {
            "load" => memory().map(Opcode::Load),
            "store" => memory().map(Opcode::Store),
            "alloca" => suffix.parse().ok().map(|align| Opcode::Alloca { align }),
            "host" => suffix.parse().ok().map(Opcode::Host),
            "bank" => suffix.parse().ok().map(Opcode::Bank),
            "switch" => suffix.parse().ok().map(|table| Opcode::IndirectJump { table: Some(table) }),
            "asm" => Some(Opcode::Assembly(Box::new(InlineAssembly {
                template: template.into(),
                outputs: Vec::new(),
                inputs: Vec::new(),
                clobbers: Vec::new(),
                touches_memory: false,
                volatile: false,
            }))),
            _ => meaning_of(PLAIN_OPCODES, name)
                .or_else(|| form_named(self.machine, &self.function, name, operands).map(Opcode::Form)),
        };
        opcode.ok_or_else(|| self.line.error(format!("there is no instruction '{name}' with these operands")))
    }

    fn detail(&mut self, opcode: &mut Opcode) -> Result<()> {
        match opcode {
            Opcode::Load(memory) | Opcode::Store(memory) => self.memory_detail(memory),
            Opcode::Assembly(assembly) => self.assembly_detail(assembly),
            _ => Err(self.line.error("only an access or inline assembly has details")),
        }
    }

    fn memory_detail(&mut self, memory: &mut Memory) -> Result<()> {
        match self.line.word()? {
            "offset" => memory.offset = self.line.number()?,
            "mode" => memory.addressing = crate::Addressing::Mode(crate::ModeId(self.line.number()?)),
            "space" => memory.access.space = self.line.number()?,
            "member" => memory.member = self.line.number()?,
            "volatile" => memory.volatile = true,
            "int" => memory.class = AliasClass::Int(self.line.number()?),
            "readonly" => memory.object = Object::ReadOnly,
            "restrict" => memory.object = Object::Restricted(self.line.number()?),
            "parameter" => memory.object = Object::Parameter,
            "stride" => memory.stride = Some(self.line.number()?),
            "in" => {
                memory.object = match self.line.numbered("slot") {
                    Some(slot) => Object::Slot(Slot::from_u32(slot)),
                    None => Object::Symbol(symbol(&mut self.line, self.module, SymbolKind::Data { space: 0 })?),
                }
            }
            "base" => memory.base = Some(self.reg()?),
            word if let Some(class) = meaning_of(ALIAS_CLASSES, word) => memory.class = class,
            word if let Some(addressing) = meaning_of(ADDRESSINGS, word) => memory.addressing = addressing,
            word => return Err(self.line.error(format!("'{word}' says nothing of an access"))),
        }
        Ok(())
    }

    fn assembly_detail(&mut self, assembly: &mut InlineAssembly) -> Result<()> {
        match self.line.word()? {
            "output" => assembly.outputs.push(self.assembly_constraint()?),
            "input" => assembly.inputs.push(self.assembly_constraint()?),
            "clobber" => assembly.clobbers.push(self.register()?),
            "memory" => assembly.touches_memory = true,
            "volatile" => assembly.volatile = true,
            word => return Err(self.line.error(format!("'{word}' says nothing of inline assembly"))),
        }
        Ok(())
    }

    fn assembly_constraint(&mut self) -> Result<AsmConstraint> {
        Ok(match self.line.word()? {
            "i" => AsmConstraint::Immediate,
            "m" => AsmConstraint::Memory,
            word if let Ok(output) = word.parse() => AsmConstraint::Tied(output),
            word if let Some((file, reach)) = meaning_of(ASSEMBLY_CLASSES, word) => {
                AsmConstraint::Register(file, reach)
            }
            word => AsmConstraint::Fixed(self.register_named(word)?),
        })
    }

    /// `kind` is what to declare a new symbol as.
    fn operand(&mut self, kind: SymbolKind) -> Result<Operand> {
        let immediate = if self.line.is_at_number() {
            Imm::Int(self.line.number()?)
        } else if self.line.is_at("&") {
            Imm::Symbol(symbol(&mut self.line, self.module, kind)?, self.offset()?)
        } else if let Some(slot) = self.line.numbered("slot") {
            Imm::Slot(Slot::from_u32(slot), self.offset()?)
        } else if let Some(table) = self.line.numbered("table") {
            Imm::Table(table, self.offset()?)
        } else if let Some(label) = self.line.numbered("label") {
            Imm::Label(label)
        } else if self.line.eat("pool") {
            Imm::Pool(self.offset()?)
        } else {
            return self.reg_operand().map(Operand::Reg);
        };
        Ok(Operand::Imm(immediate))
    }

    fn offset(&mut self) -> Result<i32> {
        if self.line.is_at_number() { self.line.number() } else { Ok(0) }
    }

    /// `[-][|] REG | =REG | =REG<-REG | +REG | _ [|] [@[REGISTER] | /CONSTRAINT]`
    fn reg_operand(&mut self) -> Result<RegOperand> {
        let modifiers = Modifiers { negate: self.line.eat("-"), absolute: self.line.eat("|") };
        let (mut read, mut write) = (None, None);
        if self.line.eat("+") {
            write = Some(self.reg()?);
            read = write;
        } else if self.line.eat("=") {
            write = Some(self.reg()?);
            if self.line.eat("<-") {
                read = Some(self.reg()?);
            }
        } else if !self.line.eat("_") {
            read = Some(self.reg()?);
        }
        if modifiers.absolute {
            self.line.expect("|")?;
        }

        let constraint = if self.line.eat("/") {
            self.keyword(CONSTRAINTS, "a constraint")?
        } else if !self.line.eat("@") {
            Constraint::Reach(Reach::Any)
        } else {
            match write.or(read) {
                Some(own) if !own.is_virtual() && !self.line.touches_word() => Constraint::Fixed(own.physical()),
                _ => Constraint::Fixed(self.register()?),
            }
        };
        Ok(RegOperand { read, write, constraint, modifiers })
    }

    /// A physical register, or `%`, a file's prefix and a number.
    fn reg(&mut self) -> Result<Reg> {
        if !self.line.eat("%") {
            return self.register().map(Reg::from);
        }
        let named = File::ALL.into_iter().find_map(|file| Some((file, self.line.numbered(file.prefix())?)));
        let Some((file, number @ ..=HIGHEST_NUMBER)) = named else {
            return Err(self.line.expected("a virtual register"));
        };
        let reg = Reg::from_index(number as usize);
        while self.function.files.len() <= reg.index() {
            self.function.add_reg(File::General);
        }
        if self.named.insert(reg) {
            self.function.files[reg.index()] = file;
        } else if self.function.file(reg) != file {
            return Err(self.line.error(format!("{reg} is in two files")));
        }
        Ok(reg)
    }

    fn register(&mut self) -> Result<Register> {
        let name = self.line.word()?;
        self.register_named(name)
    }

    fn register_named(&self, name: &str) -> Result<Register> {
        if name == File::Carry.prefix() {
            return Ok(Register::CARRY);
        }
        // A dump names the registers of further files without the machine's help.
        let dumped = || self.machine.all_registers().find(|register| register.to_string() == name);
        self.machine
            .register_named(name)
            .or_else(dumped)
            .ok_or_else(|| self.line.error(format!("'{name}' is not a register")))
    }
}
