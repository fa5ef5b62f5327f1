//! Makes a stream's jumps with conditions, hardware loops and bundles.

use std::fmt::Write;

use zsim_isa::{Effects, File, FormId, Instruction, Operand, OperandKind, OperandNames, TransferKind};

use super::Stream;

/// An instruction, with its text.
pub type Part = (Instruction, String);

impl Stream<'_> {
    /// Writes an instruction, or keeps it for the open bundle if it fits there.
    pub fn issue(&mut self, instruction: Instruction, names: OperandNames) {
        let text = self.machine.display_naming(&instruction, names).to_string();
        if self.fits_in_bundle(&instruction) {
            self.bundle.get_or_insert_default().push((instruction, text));
        } else {
            line!(self, "{text}");
        }
    }

    fn fits_in_bundle(&self, instruction: &Instruction) -> bool {
        let Some(parts) = &self.bundle else { return false };
        let earlier: Vec<Instruction> = parts.iter().map(|(part, _)| part.clone()).collect();
        self.machine.check_part(&earlier, instruction).is_ok()
    }

    /// Makes one bundle of some computations and accesses, and of what `last` issues. Whatever sets their operands up
    /// comes before it.
    pub fn bundle_with(&mut self, last: impl FnOnce(&mut Self)) {
        self.bundle = Some(Vec::new());
        for _ in 0..self.dice.between(0..=self.machine.slots.len() as u32) {
            if self.dice.percent(55) { self.compute() } else { self.access() }
        }
        last(self);
        let mut texts: Vec<String> = self.bundle.take().into_iter().flatten().map(|(_, text)| text).collect();
        if !texts.is_empty() {
            // The order of the parts matters only to memory.
            let first = self.dice.between(0..=texts.len() as u32 - 1);
            texts.rotate_left(first as usize);
            line!(self, "{}", texts.join(" || "));
        }
    }

    pub fn bundle(&mut self) {
        let switch = self.pick_form(|effects| effects.new_bank.is_some()).filter(|_| self.dice.percent(10));
        self.bundle_with(|stream| {
            let Some(instruction) = switch.and_then(|form| stream.instruction(form)) else { return };
            let bank = instruction.new_bank(stream.machine.form(instruction.form));
            if stream.fits_in_bundle(&instruction) {
                stream.issue(instruction, OperandNames::default());
                stream.bank = bank.unwrap_or(stream.bank);
            }
        });
    }

    /// One of the forms with some effects, among those that name no register to jump to.
    fn pick_form(&mut self, is_wanted: impl Fn(&Effects) -> bool) -> Option<FormId> {
        let has_label = |form: &zsim_isa::Form| form.operands.iter().any(|operand| operand.kind == OperandKind::Target);
        let wanted = self.machine.forms().filter(|(_, form)| is_wanted(&form.effects));
        let direct = wanted.filter(|(_, form)| form.effects.transfer.is_none() || has_label(form));
        self.dice.pick_any(direct.map(|(id, _)| id))
    }

    /// Any of the machine's jumps or calls of a label, now and then in a bundle. A jump is seldom always taken.
    pub fn transfer(&mut self, kind: TransferKind, label: &str) {
        let form = self.pick_form(|effects| effects.transfer_kind() == Some(kind) && effects.loop_count.is_none());
        let Some(mut instruction) = form.and_then(|form| self.instruction(form)) else { return };
        let transfer = self.machine.form(instruction.form).effects.transfer;
        if kind == TransferKind::Jump && transfer.is_some_and(|transfer| transfer.condition.is_none()) {
            instruction.guard = Some(self.any_guard());
        }
        if !self.spoils_reserved(&instruction) {
            self.issue_last(instruction, label);
        }
    }

    /// Issues an instruction that has a label, so that nothing else of this piece comes after it.
    fn issue_last(&mut self, instruction: Instruction, label: &str) {
        let names = OperandNames { immediate: None, target: Some(label) };
        if self.machine.slots.is_empty() || self.dice.percent(50) {
            return self.issue(instruction, names);
        }
        let mut left_over = None;
        self.bundle_with(|stream| {
            if stream.fits_in_bundle(&instruction) {
                stream.issue(instruction, names);
            } else {
                left_over = Some(instruction);
            }
        });
        if let Some(instruction) = left_over {
            self.issue(instruction, names);
        }
    }

    /// A hardware loop within `open` others. `escape` is a label outside them all.
    pub fn hardware_loop(&mut self, open: u32, escape: &str) {
        let has_room = open < self.machine.loop_depth.min(3) || (open < 4 && self.is_reckless());
        let form = self.pick_form(|effects| effects.loop_count.is_some()).filter(|_| has_room);
        let Some(mut instruction) = form.and_then(|form| self.instruction(form)) else { return };
        let trips = if open == 0 { self.dice.pick(&[0, 1, 2, 3, 9, 20]) } else { self.dice.between(0..=3) };
        match &mut instruction.operands[0] {
            Operand::Register(count, _) if count.file == File::General && !self.is_reserved(*count) => {
                line!(self, "mov {count}, {trips}");
            }
            Operand::Value { value, .. } => *value = trips.into(),
            Operand::Register(..) => return,
        }
        let (end, bank) = (self.new_label(), self.bank);
        // What sets up the other parts of a bundle could change the count, so only a constant one is bundled.
        if matches!(instruction.operands[0], Operand::Value { .. }) {
            self.issue_last(instruction, &end);
        } else {
            self.issue(instruction, OperandNames { immediate: None, target: Some(&end) });
        }

        let empty = self.text.len();
        for _ in 0..self.dice.between(1..=5) {
            self.piece_of_body(open + 1, &end, escape);
            self.enter_bank(bank);
        }
        if self.text.len() == empty && !self.is_reckless() {
            line!(self, "nop");
        }
        self.text += &format!("{end}:\n");
    }

    fn piece_of_body(&mut self, open: u32, end: &str, escape: &str) {
        if self.is_reckless() {
            let kind = self.dice.pick(&[TransferKind::Jump, TransferKind::Call]);
            return self.transfer(kind, escape);
        }
        match self.dice.between(0..=19) {
            0..=5 => self.compute(),
            6..=9 => self.access(),
            10..=13 => self.bundle(),
            14 | 15 => self.hardware_loop(open, escape),
            16 => self.transfer(TransferKind::Jump, end),
            17 | 18 => {
                let skip = self.new_label();
                self.transfer(TransferKind::Jump, &skip);
                self.compute();
                self.text += &format!("{skip}:\n");
            }
            _ => self.read_clock(),
        }
    }

    fn new_label(&mut self) -> String {
        self.local_labels += 1;
        format!("local{}", self.local_labels)
    }
}
