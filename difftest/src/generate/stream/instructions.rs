//! Makes a stream's computations and accesses, with their operands.

use std::fmt::Write;

use zsim_isa::{
    Access, File, FormId, Instruction, Modifiers, Operand, OperandKind, OperandNames, OperandSpec, Reach, Register,
    RegisterSpec, mask,
};

use super::{ALIGNMENT, CURSOR, DATA_BYTES, STRIDE, Stream};

const SPARE_STEP: Register = Register::new(File::Modify, 1);

impl Stream<'_> {
    /// A register for an operand. A few are used again and again, so that instructions depend on each other.
    pub fn register(&mut self, spec: RegisterSpec, written: bool) -> Register {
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

    /// Random operands for a form, unless they came out unusable. A label is left for the caller to name.
    pub fn instruction(&mut self, id: FormId) -> Option<Instruction> {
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
                OperandKind::Target => number(0),
            });
        }
        let guard = self.guard().filter(|_| self.machine.takes_guard(self.machine.form(id)));
        Some(Instruction { form: id, guard, operands: operands.into() })
    }

    /// Whether it writes a register that keeps the stream running, in a stream that is meant to keep the rules.
    pub fn spoils_reserved(&self, instruction: &Instruction) -> bool {
        let written = instruction.written_registers(self.machine.form(instruction.form));
        self.recklessness == 0 && written.into_iter().any(|register| self.is_reserved(register))
    }

    pub fn compute(&mut self) {
        let family = self.dice.weighted(&self.computations);
        let id = self.dice.pick(&family);
        let (Some(instruction), form) = (self.instruction(id), self.machine.form(id)) else { return };
        if self.spoils_reserved(&instruction) {
            return;
        }
        if form.effects.divides && !self.is_reckless() {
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
        self.issue(instruction, OperandNames::default());
    }

    pub fn access(&mut self) {
        let family = self.dice.weighted(&self.accesses);
        let id = self.dice.pick(&family);
        let (Some(mut instruction), form) = (self.instruction(id), self.machine.form(id)) else { return };
        let Some(memory) = form.effects.access else { return };
        let (access, is_load) = (memory.access, !memory.is_store);
        if is_load
            && matches!(instruction.operands[0], Operand::Register(data, _) if self.is_reserved(data))
            && self.recklessness == 0
        {
            return;
        }
        // The cursor must stay within the data, which only additions are sure to let it.
        let uses_cursor = access.space == 0 && memory.linear.is_some() && self.dice.percent(65);
        let mut base = Some(if uses_cursor { CURSOR } else { self.aim(access, is_load) });
        for (operand, spec) in instruction.operands.iter_mut().zip(&form.operands).skip(1) {
            let Some(chosen) = self.address_operand(*operand, spec, &mut base) else { return };
            *operand = chosen;
        }
        // If no register took the address, an immediate must be the whole of it.
        self.issue(instruction, OperandNames { immediate: base.map(|_| "data"), target: None });
    }

    /// Makes a random operand of an address into a likely one. The first register that can hold the address takes it
    /// from `base`, and the other operands are small steps.
    fn address_operand(&mut self, random: Operand, spec: &OperandSpec, base: &mut Option<Register>) -> Option<Operand> {
        let plain = |register| Some(Operand::Register(register, Modifiers::default()));
        match (random, spec.kind) {
            (Operand::Register(register, _), _) if register.file == File::Index => plain(base.take().unwrap_or(CURSOR)),
            (Operand::Register(register, _), _) if register.file == File::Modify => {
                // A mode may update the register, and the cursor needs a step that keeps it aligned.
                let step = if spec.written && self.machine.registers.modify > 1 { SPARE_STEP } else { STRIDE };
                if spec.written || self.dice.percent(40) {
                    line!(self, "mov {step}, {}", self.small_step());
                }
                plain(step)
            }
            (Operand::Register(register, _), _) if register.file != File::General || self.is_reserved(register) => None,
            (Operand::Register(register, _), _) => {
                let value = base.take().map_or_else(|| self.small_step().to_string(), |base| base.to_string());
                line!(self, "mov {register}, {value}");
                Some(random)
            }
            (_, OperandKind::Immediate { bits }) => {
                Some(Operand::Value { value: (self.small_step() as u128 & mask(bits)) as u64, symbolic: false })
            }
            (_, OperandKind::Number { .. }) if !self.is_reckless() => {
                Some(Operand::Value { value: 0, symbolic: false })
            }
            _ => Some(random),
        }
    }

    /// A distance that keeps an address aligned, unless it is reckless.
    fn small_step(&mut self) -> i128 {
        let error = if self.is_reckless() { self.dice.pick(&[1, 2, 4, 8, -20_000]) } else { 0 };
        ALIGNMENT * self.dice.signed(-2..=2) + error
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
        let address = address as u128 & mask(self.machine.model.pointer_bits);
        if self.dice.percent(30) && self.has(&["and r, imm", "add r, imm", "add r, r"]) {
            self.index_from(index, address);
            return index;
        }
        line!(self, "mov {index}, {address:#x}");
        // A trip through memory keeps the translator from knowing the address.
        if self.dice.percent(50) {
            line!(self, "st {index}, [{CURSOR}]");
            line!(self, "ld {index}, [{CURSOR}]");
        }
        index
    }

    /// Adds two masked values to an address, so that the translator can reason about its alignment.
    fn index_from(&mut self, index: Register, address: u128) {
        let [sum, other] =
            [0, 1].map(|it| Register::new(File::General, (self.bank * self.machine.banks.registers + it) as u8));
        for term in [sum, other] {
            let low_bits = if self.recklessness > 0 { self.dice.pick(&[0, 0, 1, 2, 12]) } else { 0 };
            line!(self, "and {term}, {}", 3 * ALIGNMENT + low_bits);
        }
        line!(self, "add {sum}, {other}");
        line!(self, "add {sum}, {address:#x}");
        line!(self, "mov {index}, {sum}");
    }
}
