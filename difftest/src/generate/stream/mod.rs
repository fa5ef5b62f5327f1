//! Makes streams of random instructions, in which the two engines must agree.
//!
//! A stream draws on every form of its machine. It has branches, loops, bundles, jump tables, calls and bank changes, and
//! mostly keeps its addresses and banks legal so that it runs for long. A countdown in `r3` bounds its loops. Now
//! and then it breaks a rule on purpose, since faults must agree too.

macro_rules! line {
    ($stream:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        writeln!($stream.text, "    {line}").expect("a string takes any text")
    }};
}

mod control;
mod instructions;

use std::fmt::Write;

use zsim_isa::{Effects, File, FormId, Guard, Machine, Reach, Register, RegisterSpec, TransferKind};

use super::Dice;
use super::timer::Timer;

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
    Bundle,
    HardwareLoop,
}

/// The assembly text of a random program.
pub fn program(machine: &Machine, dice: &mut Dice) -> String {
    let favoured = |dice: &mut Dice, wanted: fn(&Effects) -> bool| {
        let mut families: Vec<Vec<FormId>> = Vec::new();
        for (id, form) in machine.forms().filter(|(_, form)| wanted(&form.effects)) {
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
        (if machine.slots.is_empty() { 0 } else { 30 }, Piece::Bundle),
        (if machine.loop_depth == 0 { 0 } else { 8 }, Piece::HardwareLoop),
    ];
    let mut stream = Stream {
        machine,
        computations: favoured(dice, Effects::is_computation),
        accesses: favoured(dice, |effects| effects.access.is_some()),
        pieces: dice.swarm(&pieces),
        functions: dice.between(1..=3),
        recklessness: dice.pick(&[0, 0, 0, 3, 20]),
        guard_chance: dice.pick(&[0, 10, 40]),
        dice,
        text: String::new(),
        bank: 0,
        labels: Vec::new(),
        local_labels: 0,
        bundle: None,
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
    /// How many labels loops have made.
    local_labels: u32,
    /// The parts of the bundle that is being made.
    bundle: Option<Vec<control::Part>>,
}

impl Stream<'_> {
    fn is_reckless(&mut self) -> bool {
        self.dice.between(0..=999) < self.recklessness
    }

    fn program(&mut self) {
        self.text += ".globl _start\n_start:\n    mov sp, __stack_top\n";
        let timer = Timer::choose(self.machine, self.dice);
        self.text.extend(timer.as_ref().map(Timer::start_in_assembly));
        for file in [File::General, File::Index, File::Modify, File::Vector] {
            (0..self.machine.count(file).min(6))
                .for_each(|number| self.set_randomly(Register::new(file, number as u8)));
        }
        line!(self, "mov {COUNTDOWN}, {}", self.dice.pick(&[3, 20, 150]));
        self.text += "again:\n    call f0\n";
        self.count_down("again");
        line!(self, "halt");
        (0..self.functions).for_each(|function| self.function(function));
        if let Some(timer) = timer {
            self.text += &timer.handler_in_assembly(self.dice);
        }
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
        self.push(self.machine.link_register(), "st");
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
        if self.has(&["st lr, [i += m]"]) {
            line!(self, "{mnemonic} {register}, [sp += {STRIDE}]");
        } else {
            line!(self, "add sp, {STRIDE}");
            line!(self, "{mnemonic} {register}, [sp]");
        }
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
                self.transfer(TransferKind::Jump, &name(target));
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
                    self.transfer(TransferKind::Call, &format!("f{callee}"));
                }
            }
            Piece::Call => {}
            Piece::Clock => self.read_clock(),
            Piece::Bundle => self.bundle(),
            Piece::HardwareLoop => {
                let escape = name(later(self));
                self.hardware_loop(0, &escape);
            }
        }
    }

    fn read_clock(&mut self) {
        line!(self, "mov r0, 0");
        line!(self, "host {}", zsim_host::Call::Cycles as u32);
    }

    fn indirect(&mut self, mnemonic: &str) {
        if self.is_reckless() {
            line!(self, "add i1, {}", self.dice.pick(&[1, -1, 30_000]));
        }
        line!(self, "{}{mnemonic} i1", self.guard().map_or(String::new(), |guard| format!("{guard} ")));
    }

    fn has(&self, signatures: &[&str]) -> bool {
        signatures.iter().all(|&signature| self.machine.forms().any(|(_, form)| form.signature() == signature))
    }

    fn count_down(&mut self, label: &str) {
        if self.has(&["add r, imm", "cmp.gt p, r, imm"]) {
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
}
