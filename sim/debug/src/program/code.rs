//! The program's instructions, and how control passes among them.

use std::ops::Range;

use zsim_asm::debug::read::Line;
use zsim_asm::parcel_at;
use zsim_isa::{Instruction, TransferKind};

use super::Program;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DisassembledInstruction {
    pub pc: u32,
    /// Where the next one starts.
    pub next: u32,
    /// Such as `<main+12>`.
    pub label: String,
    /// In assembly language, with the label of its target if it has one.
    pub text: String,
    pub line: Option<Line>,
}

impl Program {
    /// The instruction at a parcel. What cannot be decoded is shown as one parcel that is "not an instruction".
    pub fn disassemble_one(&self, pc: u32) -> DisassembledInstruction {
        let text = match self.decode(pc) {
            None => "(not an instruction)".to_owned(),
            Some((instruction, _)) => match self.target(&instruction) {
                Some(target) => format!("{} {}", self.machine().display(&instruction), self.code_label(target)),
                None => self.machine().display(&instruction).to_string(),
            },
        };
        DisassembledInstruction { pc, next: self.transfer(pc).1, label: self.code_label(pc), text, line: self.line(pc) }
    }

    /// The instructions that start in some parcels, up to the first that cannot be decoded.
    pub fn disassemble(&self, code: Range<u32>) -> Vec<DisassembledInstruction> {
        self.instructions(code).map(|(pc, _)| self.disassemble_one(pc)).collect()
    }

    pub(crate) fn instructions(&self, code: Range<u32>) -> impl Iterator<Item = (u32, Instruction)> {
        let mut next = code.start;
        std::iter::from_fn(move || {
            let pc = Some(next).filter(|&pc| pc < code.end)?;
            let (instruction, length) = self.decode(pc)?;
            next += length;
            Some((pc, instruction))
        })
    }

    fn decode(&self, pc: u32) -> Option<(Instruction, u32)> {
        self.machine().decode(&self.executable.code, pc)
    }

    /// How an instruction may pass control elsewhere, if it may, and where the next one starts.
    pub(crate) fn transfer(&self, pc: u32) -> (Option<TransferKind>, u32) {
        self.transfers.get(pc, || match self.decode(pc) {
            Some((instruction, length)) => (self.machine().form(instruction.form).effects.transfer_kind(), pc + length),
            None => (None, pc + 1),
        })
    }

    /// How an instruction did pass control, given the one that ran after it.
    pub(crate) fn transfer_between(&self, from: u32, to: u32) -> Option<TransferKind> {
        let (kind, next) = self.transfer(from);
        // A function's last instruction may go to the function that follows it.
        kind.filter(|_| to != next || self.function_code(to).start == to)
    }

    /// Where a jump or a call goes, if it says so itself.
    pub(crate) fn target(&self, instruction: &Instruction) -> Option<u32> {
        instruction.direct_target(self.machine().form(instruction.form))
    }

    /// The call that returns to a parcel.
    pub(crate) fn call_before(&self, pc: u32) -> Option<u32> {
        self.calls_before.get(pc, || {
            let start = self.function_code(pc.checked_sub(1)?).start;
            let (last, _) = self.instructions(start..pc).last()?;
            (self.transfer(last) == (Some(TransferKind::Call), pc)).then_some(last)
        })
    }

    /// The jumps of its own function that may lead to a parcel.
    pub(crate) fn jumps_to(&self, pc: u32) -> Vec<u32> {
        self.jumps_to.get(pc, || {
            let may_lead_there = |(at, instruction): &(u32, Instruction)| {
                self.transfer(*at).0 == Some(TransferKind::Jump)
                    && self.target(instruction).is_none_or(|target| target == pc)
            };
            self.instructions(self.function_code(pc)).filter(may_lead_there).map(|(at, _)| at).collect()
        })
    }

    /// The parcels at which `longjmp` can arrive: those after the calls of `setjmp`.
    pub(crate) fn longjmp_targets(&self) -> &[u32] {
        self.longjmp_targets.get_or_init(|| {
            let functions = || self.executable.symbols.iter().filter(|symbol| symbol.is_code);
            let setters = functions().filter(|symbol| symbol.name.ends_with("setjmp"));
            let setters: Vec<u32> = setters.map(|symbol| parcel_at(symbol.address)).collect();
            if setters.is_empty() {
                return Vec::new();
            }

            let mut targets = Vec::new();
            for function in functions() {
                let start = parcel_at(function.address);
                for (pc, instruction) in self.instructions(start..start + function.bytes / 2) {
                    if self.target(&instruction).is_some_and(|target| setters.contains(&target)) {
                        targets.push(self.transfer(pc).1);
                    }
                }
            }
            targets
        })
    }
}
