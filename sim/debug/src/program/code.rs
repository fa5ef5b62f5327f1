//! The program's instructions, and how control passes among them. A bundle counts as one instruction.

use std::ops::Range;

use zsim_asm::debug::read::Line;
use zsim_asm::parcel_at;
use zsim_isa::{Bundle, Effects, Instruction, TransferKind};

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
    /// The lines that its parts come from, each once.
    pub lines: Vec<Line>,
}

impl Program {
    /// The instruction at a parcel. What cannot be decoded is shown as one parcel that is "not an instruction".
    pub fn disassemble_one(&self, pc: u32) -> DisassembledInstruction {
        let (mut texts, mut lines) = (Vec::new(), Vec::new());
        for (start, part) in self.parts(pc) {
            let text = self.machine().display(&part);
            texts.push(match part.direct_target(self.machine().form(part.form)) {
                Some(target) => format!("{text} {}", self.code_label(target)),
                None => text.to_string(),
            });
            lines.extend(self.lines.line_at(start).filter(|line| !lines.contains(line)));
        }
        let text = if texts.is_empty() { "(not an instruction)".to_owned() } else { texts.join(" || ") };
        DisassembledInstruction { pc, next: self.transfer(pc).1, label: self.code_label(pc), text, lines }
    }

    /// The instructions that start in some parcels, up to the first that cannot be decoded.
    pub fn disassemble(&self, code: Range<u32>) -> Vec<DisassembledInstruction> {
        self.instructions(code).map(|(pc, _)| self.disassemble_one(pc)).collect()
    }

    pub(crate) fn instructions(&self, code: Range<u32>) -> impl Iterator<Item = (u32, Bundle)> {
        let mut next = code.start;
        std::iter::from_fn(move || {
            let pc = Some(next).filter(|&pc| pc < code.end)?;
            let (instruction, length) = self.decode(pc)?;
            next += length;
            Some((pc, instruction))
        })
    }

    fn decode(&self, pc: u32) -> Option<(Bundle, u32)> {
        self.machine().decode_bundle(&self.executable.code, pc)
    }

    /// The parts of the instruction at a parcel, each with its own first parcel.
    fn parts(&self, pc: u32) -> Vec<(u32, Instruction)> {
        let decoded = self.executable.code.get(pc as usize..).and_then(|code| self.machine().decode_parts(code, pc));
        let Some((bundle, bounds)) = decoded else { return Vec::new() };
        bounds.into_iter().map(|offset| pc + offset).zip(bundle.parts).collect()
    }

    /// The start of the bundle that holds a parcel. Lines and labels may begin at any of its parts.
    pub(crate) fn bundle_around(&self, pc: u32) -> u32 {
        if self.machine().slots.is_empty() {
            return pc;
        }
        match self.instructions(self.function_code(pc).start..pc + 1).last() {
            Some((start, bundle)) if bundle.parts.len() > 1 && pc < self.transfer(start).1 => start,
            _ => pc,
        }
    }

    pub(crate) fn effects<'a>(&'a self, instruction: &'a Bundle) -> impl Iterator<Item = &'a Effects> {
        instruction.parts.iter().map(|part| &self.machine().form(part.form).effects)
    }

    /// How an instruction may pass control elsewhere, if it may, and where the next one starts.
    pub(crate) fn transfer(&self, pc: u32) -> (Option<TransferKind>, u32) {
        self.transfers.get(pc, || match self.decode(pc) {
            Some((instruction, length)) => (self.effects(&instruction).find_map(Effects::transfer_kind), pc + length),
            None => (None, pc + 1),
        })
    }

    /// How an instruction did pass control, given the one that ran after it.
    pub(crate) fn transfer_between(&self, from: u32, to: u32) -> Option<TransferKind> {
        let (kind, next) = self.transfer(from);
        // A function's last instruction may go to the function that follows it.
        kind.filter(|_| to != next || self.function_code(to).start == to)
    }

    fn transferring_part<'a>(&self, instruction: &'a Bundle) -> Option<&'a Instruction> {
        instruction.parts.iter().find(|part| self.machine().form(part.form).effects.transfer.is_some())
    }

    /// Where a jump or a call goes, if it says so itself.
    pub(crate) fn target(&self, instruction: &Bundle) -> Option<u32> {
        let part = self.transferring_part(instruction)?;
        part.direct_target(self.machine().form(part.form))
    }

    /// Whether a jump or a return has a guard or a condition, and so may lead to the next instruction.
    pub(crate) fn is_conditional(&self, instruction: &Bundle) -> bool {
        let has_condition = |effects: &Effects| effects.transfer.is_some_and(|transfer| transfer.condition.is_some());
        self.transferring_part(instruction).is_some_and(|part| part.guard.is_some())
            || self.effects(instruction).any(has_condition)
    }

    /// The call that returns to a parcel.
    pub(crate) fn call_before(&self, pc: u32) -> Option<u32> {
        self.calls_before.get(pc, || {
            let start = self.function_code(pc.checked_sub(1)?).start;
            let (last, _) = self.instructions(start..pc).last()?;
            (self.transfer(last) == (Some(TransferKind::Call), pc)).then_some(last)
        })
    }

    /// A parcel of the part that makes the call which returns to a parcel.
    pub(crate) fn calling_part(&self, returns_to: u32) -> u32 {
        let call = if self.machine().slots.is_empty() { None } else { self.call_before(returns_to) };
        let parts = call.map(|call| self.parts(call)).unwrap_or_default();
        let calling = parts.iter().find(|(_, part)| self.machine().form(part.form).effects.transfer.is_some());
        calling.map_or(returns_to.saturating_sub(1), |&(start, _)| start)
    }

    /// Whether the instruction at a parcel may change `sp`.
    pub(crate) fn moves_stack_pointer(&self, pc: u32) -> bool {
        self.decode(pc).is_some_and(|(bundle, _)| self.written_by(&bundle).contains(self.machine().stack_pointer()))
    }

    /// The instructions of its own function that may lead to a parcel out of sequence: jumps, and the ends of loops.
    pub(crate) fn jumps_to(&self, pc: u32) -> Vec<u32> {
        self.jumps_to.get(pc, || {
            let (mut found, mut ends) = (Vec::new(), Vec::new());
            for (at, instruction) in self.instructions(self.function_code(pc)) {
                let ((kind, next), target) = (self.transfer(at), self.target(&instruction));
                let is_way_there = |target: u32| target == pc || ends.contains(&target);
                if (kind == Some(TransferKind::Jump) && target.is_none_or(is_way_there)) || ends.contains(&next) {
                    found.push(at);
                }
                if next == pc && self.effects(&instruction).any(|effects| effects.loop_count.is_some()) {
                    ends.extend(target);
                }
            }
            found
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
