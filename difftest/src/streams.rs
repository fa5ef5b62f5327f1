//! Makes streams of random instructions, in which the two engines must agree.
//!
//! A stream draws on every form of its machine. It has branches, loops, jump tables, calls and bank changes, and
//! mostly keeps its addresses and banks legal so that it runs for long. A countdown in `r3` bounds its loops. Now
//! and then it breaks a rule on purpose, since faults must agree too.

use std::fmt::Write;

use zsim_isa::{
    Access, Action, File, Form, FormId, Guard, Instruction, Machine, Modifiers, Op, Operand, OperandKind, Reach,
    Register, RegisterSpec, Term, mask,
};

use crate::generate::Dice;

const COUNTDOWN: Register = Register::new(File::General, 3);
/// Walks through the data by whole multiples of `STRIDE`, and is never a random result.
const CURSOR: Register = Register::new(File::Index, 0);
const STRIDE: Register = Register::new(File::Modify, 0);
const DATA_BYTES: u32 = 512;
/// Suits every access.
const ALIGNMENT: i128 = 16;

#[derive(Clone, Copy)]
enum Piece {
    Compute,
    Access,
    Constant,
    Push,
    Bank,
    Branch,
    Loop,
    Table,
    Call,
    Clock,
}

/// The assembly text of a random program.
pub fn generate(machine: &Machine, dice: &mut Dice) -> String {
    let favoured = |dice: &mut Dice, wanted: fn(&Action) -> bool| {
        let mut families: Vec<Vec<FormId>> = Vec::new();
        for (id, form) in machine.forms().filter(|(_, form)| wanted(&form.action)) {
            match families.last_mut().filter(|family| machine.form(family[0]).family == form.family) {
                Some(family) => family.push(id),
                None => families.push(vec![id]),
            }
        }
        dice.swarm(&families.into_iter().map(|family| (1, family)).collect::<Vec<_>>())
    };
    let pieces = [
        (40, Piece::Compute),
        (16, Piece::Access),
        (5, Piece::Constant),
        (2, Piece::Push),
        (2, Piece::Bank),
        (5, Piece::Branch),
        (3, Piece::Loop),
        (1, Piece::Table),
        (2, Piece::Call),
        (1, Piece::Clock),
    ];
    let mut stream = Stream {
        machine,
        computations: favoured(dice, |action| matches!(action, Action::Compute(_))),
        accesses: favoured(dice, |action| matches!(action, Action::Load(_) | Action::Store(_))),
        pieces: dice.swarm(&pieces),
        functions: dice.between(1..=3),
        recklessness: dice.pick(&[0, 0, 0, 3, 20]),
        guard_chance: dice.pick(&[0, 10, 40]),
        dice,
        text: String::new(),
        bank: 0,
        labels: Vec::new(),
    };
    stream.program();
    stream.text
}

struct Stream<'a> {
    machine: &'a Machine,
    dice: &'a mut Dice,
    computations: Vec<(u32, Vec<FormId>)>,
    accesses: Vec<(u32, Vec<FormId>)>,
    pieces: Vec<(u32, Piece)>,
    functions: u32,
    /// How many choices in a thousand ignore the rules.
    recklessness: u32,
    guard_chance: u32,
    text: String,
    bank: u32,
    /// The bank in which each label of the current function is reached.
    labels: Vec<u32>,
}

macro_rules! line {
    ($stream:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        writeln!($stream.text, "    {line}").expect("a string takes any text")
    }};
}

impl Stream<'_> {
    fn is_reckless(&mut self) -> bool {
        self.dice.between(0..=999) < self.recklessness
    }

    fn program(&mut self) {
        self.text += ".globl _start\n_start:\n    mov sp, __stack_top\n";
        for file in [File::General, File::Index, File::Modify, File::Vector] {
            (0..self.machine.count(file).min(6))
                .for_each(|number| self.set_randomly(Register::new(file, number as u8)));
        }
        line!(self, "mov {COUNTDOWN}, {}", self.dice.pick(&[3, 20, 150]));
        self.text += "again:\n    call f0\n";
        self.count_down("again");
        line!(self, "halt");
        (0..self.functions).for_each(|function| self.function(function));
        self.text += ".data\n.balign 16\ndata:\n";
        for _ in 0..DATA_BYTES / 64 {
            let words: Vec<String> = (0..8).map(|_| format!("{:#x}", self.datum())).collect();
            line!(self, ".quad {}", words.join(", "));
        }
    }

    fn datum(&mut self) -> u64 {
        let single = |dice: &mut Dice| match dice.between(0..=9) {
            0 => dice.pick(&[0x7f80_0000, 0xff80_0000, 0x7fc0_0000, 0xffc0_0001, 0x7f80_0001]),
            1..=3 => dice.integer(32) as u64,
            _ => (dice.float() as f32).to_bits().into(),
        };
        match self.dice.between(0..=19) {
            0 => self.dice.pick(&[0x7ff0 << 48, 0xfff0 << 48, 0xfff8 << 48 | 1, 0x7ff0 << 48 | 1]),
            1..=8 => self.dice.float().to_bits(),
            _ => single(self.dice) << 32 | single(self.dice),
        }
    }

    fn function(&mut self, function: u32) {
        self.text += &format!(".type f{function}, @function\nf{function}:\n");
        self.bank = 0;
        self.push(Register::LINK, "st");
        line!(self, "mov {CURSOR}, data + {}", DATA_BYTES / 2);
        let banks = self.dice.pick(&[1, self.machine.banks.count]);
        self.labels = (0..self.dice.between(1..=7)).map(|_| self.dice.between(0..=banks - 1)).collect();
        self.labels.push(0);
        for label in 0..self.labels.len() {
            self.enter_bank(self.labels[label]);
            self.text += &format!("f{function}_{label}:\n");
            for _ in 0..if label + 1 < self.labels.len() { self.dice.between(1..=12) } else { 0 } {
                self.piece(function, label);
            }
        }
        line!(self, "ld lr, [sp]");
        line!(self, "add sp, {ALIGNMENT}");
        if function + 1 < self.functions && self.dice.percent(20) {
            line!(self, "{}jmp f{}", self.jump_guard(), function + 1);
        }
        line!(
            self,
            "{}ret",
            if self.machine.predication && self.dice.percent(30) { self.jump_guard() } else { String::new() }
        );
        line!(self, "ret");
    }

    fn push(&mut self, register: Register, mnemonic: &str) {
        line!(self, "mov {STRIDE}, -{ALIGNMENT}");
        line!(self, "{mnemonic} {register}, [sp += {STRIDE}]");
    }

    fn piece(&mut self, function: u32, label: usize) {
        let later = |stream: &mut Self| stream.dice.between(label as u32 + 1..=stream.labels.len() as u32 - 1) as usize;
        let name = |label: usize| format!("f{function}_{label}");
        match self.dice.weighted(&self.pieces) {
            Piece::Compute => self.compute(),
            Piece::Access => self.access(),
            Piece::Constant => {
                let file = self.dice.pick(&[File::General, File::General, File::Index, File::Modify, File::Vector]);
                if self.machine.count(file) > 0 {
                    let register =
                        self.register(RegisterSpec { file, pair: false, reach: Reach::Any, modifiers: None }, true);
                    self.set_randomly(register);
                }
            }
            Piece::Push => {
                let mnemonic = self.dice.pick(&["st", "ld"]);
                self.push(Register::new(File::Index, 1), mnemonic);
                if !self.is_reckless() {
                    line!(self, "add sp, {ALIGNMENT}");
                }
            }
            Piece::Bank => {
                self.bank = self.dice.between(0..=self.machine.banks.count - 1);
                line!(self, "bank {}", self.bank);
            }
            Piece::Branch => {
                let target = later(self);
                self.enter_bank(self.labels[target]);
                line!(self, "{}jmp {}", self.jump_guard(), name(target));
            }
            Piece::Loop => {
                let targets = (0..=label).filter(|&target| self.labels[target] == 0);
                if let Some(target) = self.dice.pick_any(targets) {
                    self.enter_bank(0);
                    self.count_down(&name(target));
                }
            }
            Piece::Table => {
                let bank = later(self);
                self.enter_bank(self.labels[bank]);
                let targets: Vec<usize> =
                    (label + 1..self.labels.len()).filter(|&target| self.labels[target] == self.bank).collect();
                for choice in 0..if self.machine.predication { 4 } else { 1 } {
                    let guard = if choice == 0 { String::new() } else { self.jump_guard() };
                    line!(self, "{guard}mov i1, {}", name(self.dice.pick(&targets)));
                }
                self.indirect("jmp");
            }
            Piece::Call if function + 1 < self.functions => {
                self.enter_bank(0);
                let callee = self.dice.between(function + 1..=self.functions - 1);
                if self.dice.percent(30) {
                    line!(self, "mov i1, f{callee}");
                    self.indirect("call");
                } else {
                    line!(self, "{}call f{callee}", self.guard().map_or(String::new(), |guard| format!("{guard} ")));
                }
            }
            Piece::Call => {}
            Piece::Clock => {
                line!(self, "mov r0, 0");
                line!(self, "host {}", zsim_host::Call::Cycles as u32);
            }
        }
    }

    fn indirect(&mut self, mnemonic: &str) {
        if self.is_reckless() {
            line!(self, "add i1, {}", self.dice.pick(&[1, -1, 30_000]));
        }
        line!(self, "{}{mnemonic} i1", self.guard().map_or(String::new(), |guard| format!("{guard} ")));
    }

    fn count_down(&mut self, label: &str) {
        let has = |signature: &str| self.machine.forms().any(|(_, form)| form.signature() == signature);
        if has("add r, imm") && has("cmp.gt p, r, imm") {
            line!(self, "add {COUNTDOWN}, -1");
            line!(self, "cmp.gt p0, {COUNTDOWN}, 0");
            line!(self, "(p0) jmp {label}");
        }
    }

    fn enter_bank(&mut self, bank: u32) {
        if std::mem::replace(&mut self.bank, bank) != bank && !self.is_reckless() {
            line!(self, "bank {bank}");
        }
    }

    fn any_guard(&mut self) -> Guard {
        let predicate = self.dice.between(0..=self.machine.count(File::Predicate).min(3) - 1) as u8;
        Guard { predicate, negated: self.dice.percent(50) }
    }

    fn jump_guard(&mut self) -> String {
        format!("{} ", self.any_guard())
    }

    fn guard(&mut self) -> Option<Guard> {
        (self.machine.predication && self.dice.percent(self.guard_chance)).then(|| self.any_guard())
    }

    fn set_randomly(&mut self, register: Register) {
        if register.file == File::Vector {
            line!(self, "mov i1, data + {}", self.dice.between(0..=DATA_BYTES / 16 - 1) * 16);
            line!(self, "ld.16 {register}, [i1]");
        } else if !self.is_reserved(register) {
            line!(self, "mov {register}, {:#x}", self.dice.integer(self.machine.bits(register.file)));
        }
    }

    fn is_reserved(&self, register: Register) -> bool {
        [COUNTDOWN, CURSOR, STRIDE, self.machine.stack_pointer()].contains(&register)
    }

    /// A register for an operand. A few are used again and again, so that instructions depend on each other.
    fn register(&mut self, spec: RegisterSpec, written: bool) -> Register {
        let (banks, count) = (self.machine.banks, self.machine.count(spec.file));
        let mut register = Register::new(spec.file, 0);
        for _ in 0..8 {
            let most = self.dice.pick(&[2, 2, 5, u32::MAX]);
            let number = match (spec.file, spec.reach) {
                (File::General, reach) => {
                    let is_far = reach == Reach::Any && self.dice.percent(25) || self.is_reckless();
                    let bank = if is_far { self.dice.between(0..=banks.count - 1) } else { self.bank };
                    let within = if reach == Reach::Memory { banks.memory_registers } else { banks.registers };
                    bank * banks.registers + self.dice.between(0..=most.min(within - 1))
                }
                _ => self.dice.between(0..=most.min(count - 1)),
            };
            register = Register::new(spec.file, number as u8);
            let high = Register::new(spec.file, register.number.wrapping_add(spec.pair.into()));
            let is_free = !written || !self.is_reserved(register) && !self.is_reserved(high) || self.is_reckless();
            if is_free && self.machine.admits(spec, register) {
                break;
            }
        }
        register
    }

    /// Random operands for a form, unless they came out unusable.
    fn instruction(&mut self, id: FormId) -> Option<Instruction> {
        let mut operands = Vec::new();
        for spec in &self.machine.form(id).operands {
            let number = |value: u128| Operand::Value { value: value as u64, symbolic: false };
            operands.push(match spec.kind {
                OperandKind::Register(kind) => {
                    let register = self.register(kind, spec.written);
                    let [absolute, negate] = [(); 2].map(|()| kind.modifiers.is_some() && self.dice.percent(15));
                    Some(Operand::Register(register, Modifiers { absolute, negate }))
                        .filter(|_| self.machine.admits(kind, register))?
                }
                OperandKind::Immediate { bits } => number(self.dice.integer(bits)),
                OperandKind::Number { limit } => number(self.dice.between(0..=limit - 1).into()),
                OperandKind::Target => return None,
            });
        }
        Some(Instruction { form: id, guard: self.guard(), operands: operands.into() })
    }

    fn compute(&mut self) {
        let family = self.dice.weighted(&self.computations);
        let id = self.dice.pick(&family);
        let (Some(instruction), form) = (self.instruction(id), self.machine.form(id)) else { return };
        let spoils = |(operand, spec): (&Operand, &zsim_isa::OperandSpec)| {
            spec.written && matches!(operand, Operand::Register(register, _) if self.is_reserved(*register))
        };
        if instruction.operands.iter().zip(&form.operands).any(spoils) && self.recklessness == 0 {
            return;
        }
        if divides(form) && !self.is_reckless() {
            match instruction.operands.last() {
                Some(&Operand::Register(divisor, _)) if divisor.file == File::General && !self.is_reserved(divisor) => {
                    let (near, value) =
                        (self.machine.bank_of(divisor) == self.bank, self.dice.integer(self.machine.model.word_bits));
                    line!(
                        self,
                        "{} {divisor}, {:#x}",
                        if near && self.dice.percent(70) { "or" } else { "mov" },
                        value.max(1)
                    );
                }
                Some(Operand::Value { value: 1.., .. }) => {}
                _ => return,
            }
        }
        line!(self, "{}", self.machine.display(&instruction));
    }

    fn access(&mut self) {
        let family = self.dice.weighted(&self.accesses);
        let id = self.dice.pick(&family);
        let (Some(mut instruction), form) = (self.instruction(id), self.machine.form(id)) else { return };
        let (Action::Load(access) | Action::Store(access)) = form.action else { return };
        let is_load = matches!(form.action, Action::Load(_));
        if is_load
            && matches!(instruction.operands[0], Operand::Register(data, _) if self.is_reserved(data))
            && self.recklessness == 0
        {
            return;
        }
        let index = if access.space == 0 && self.dice.percent(65) { CURSOR } else { self.aim(access, is_load) };
        instruction.operands[1] = Operand::Register(index, Modifiers::default());
        if let Some(modify) = instruction.operands.get_mut(2) {
            *modify = Operand::Register(STRIDE, Modifiers::default());
            if self.dice.percent(40) {
                let error = if self.is_reckless() { self.dice.pick(&[1, 2, 4, 8, -20_000]) } else { 0 };
                line!(self, "mov {STRIDE}, {}", ALIGNMENT * self.dice.signed(-2..=2) + error);
            }
        }
        line!(self, "{}", self.machine.display(&instruction));
    }

    /// Points a spare index register into some region that suits an access, or just beside one.
    fn aim(&mut self, access: Access, is_load: bool) -> Register {
        let (index, reckless) = (Register::new(File::Index, 1), self.is_reckless());
        let suitable = self
            .machine
            .regions
            .iter()
            .filter(|region| region.space == access.space && (is_load || reckless || !region.read_only));
        let Some(region) = self.dice.pick_any(suitable) else { return index };
        let address = match reckless {
            true => self.dice.pick(&[0, region.origin.into(), region.end().into()]) + self.dice.signed(-17..=3),
            false => {
                let middle =
                    (i128::from(region.origin) + i128::from(region.bytes.min(DATA_BYTES)) / 2) / ALIGNMENT * ALIGNMENT;
                middle + i128::from(access.bytes) * self.dice.signed(0..=3)
            }
        };
        line!(self, "mov {index}, {:#x}", address as u128 & mask(self.machine.model.pointer_bits));
        // A trip through memory keeps the translator from knowing the address.
        if self.dice.percent(50) {
            line!(self, "st {index}, [{CURSOR}]");
            line!(self, "ld {index}, [{CURSOR}]");
        }
        index
    }
}

fn divides(form: &Form) -> bool {
    let Action::Compute(meaning) = &form.action else { return false };
    meaning.nodes.iter().any(|node| matches!(node.term, Term::Apply(op, _) if Op::divides(op)))
}
