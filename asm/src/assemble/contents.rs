//! Adding bytes, padding and instructions to the current section.

use smallvec::SmallVec;
use zsim_isa::{File, FormId, Guard, Instruction, MAX_CODE_PARCELS, Operand, OperandKind, Register, mask};

use super::layout::{Gap, GapKind, OpenInstruction, Padding};
use super::{Assembler, MAX_STORED_BYTES, Result, check_alignment, error};
use crate::{Argument, SectionKind, Value};

impl Assembler<'_> {
    /// Appends `count` copies of some bytes.
    pub fn repeat(&mut self, bytes: &[u8], count: u64) -> Result<()> {
        let (added, stored) = (count.saturating_mul(bytes.len() as u64), self.stored_bytes);
        let section = &mut self.open().section;
        let zeroed = section.kind == SectionKind::Zeroed;
        let limit = match section.kind {
            SectionKind::Zeroed => u32::MAX.into(),
            SectionKind::Code => u64::from(MAX_CODE_PARCELS) * 2,
            _ => MAX_STORED_BYTES,
        };
        if added.saturating_add(section.size.into()) > limit || (!zeroed && stored + added > MAX_STORED_BYTES) {
            return Err(error(format!("'{}' grows past the limit of {limit} bytes", section.name)));
        }
        section.size += added as u32;
        match bytes {
            _ if zeroed && bytes.iter().all(|&byte| byte == 0) => return Ok(()),
            _ if zeroed => return Err(error(format!("'{}' can hold nothing but zeros", section.name))),
            [] => {}
            [byte] => section.bytes.resize(section.size as usize, *byte),
            _ => (0..count).for_each(|_| section.bytes.extend_from_slice(bytes)),
        }
        self.stored_bytes += added;
        Ok(())
    }

    pub fn align(&mut self, padding: Padding) -> Result<()> {
        check_alignment(padding.bytes)?;
        let (origin, open) = (self.origin, self.open());
        open.section.align = open.section.align.max(padding.bytes);
        let offset = open.section.size;
        if open.section.kind != SectionKind::Code {
            return self.repeat(&[padding.fill.unwrap_or(0)], padding.size_at(offset).into());
        }
        if padding.bytes > 1 {
            open.gaps.push(Gap { offset, shift: 0, origin, kind: GapKind::Padding(padding) });
        }
        Ok(())
    }

    pub(super) fn instruction(&mut self, form: FormId, guard: Option<Guard>, arguments: &[Argument]) -> Result<()> {
        let (machine, origin, position) = (self.machine, self.origin, self.here_aligned()?);
        let mut instruction = Instruction { form, guard, operands: SmallVec::new() };
        let mut unsettled = SmallVec::new();
        self.check_instruction(form, guard, arguments)?;
        for (index, (argument, spec)) in arguments.iter().zip(&machine.form(form).operands).enumerate() {
            instruction.operands.push(match *argument {
                Argument::Register(register, modifiers) => Operand::Register(register, modifiers),
                Argument::Value(value) => {
                    if value.symbol.is_some() || spec.kind == OperandKind::Target {
                        unsettled.push((index as u8, value));
                    }
                    let value = value.addend as u64 & mask(machine.value_bits(spec.kind)) as u64;
                    Operand::Value { value, symbolic: false }
                }
            });
        }
        let open = self.open();
        if open.section.kind != SectionKind::Code {
            let message = format!("'{}' holds data, and code is a separate space", open.section.name);
            return Err(error(message).help("add .text before this instruction"));
        }
        if let Some(line) = origin.line.filter(|&line| open.lines.last().is_none_or(|last| last.1 != line)) {
            open.lines.push((position, line));
        }
        self.before_part(&instruction)?;
        let open = self.open();
        if unsettled.is_empty() {
            let parcels = machine.encode(&instruction, 0);
            parcels.iter().for_each(|parcel| open.section.bytes.extend(parcel.to_le_bytes()));
            open.section.size = open.section.bytes.len() as u32;
        } else {
            let kind = GapKind::Instruction(OpenInstruction { instruction, unsettled, parcels: 1 });
            open.gaps.push(Gap { offset: open.section.size, shift: 0, origin, kind });
        }
        self.after_part();
        Ok(())
    }

    /// Refuses what has no encoding. Bank rules are not checked: breaking one is a fault at run time.
    fn check_instruction(&self, form: FormId, guard: Option<Guard>, arguments: &[Argument]) -> Result<()> {
        let (machine, form) = (self.machine, self.machine.form(form));
        let absent = |register: Register| {
            let name = machine.register_name(register);
            match machine.registers_of(register.file).last() {
                Some(last) if last.file != File::Index => error(format!(
                    "there is no {name}: the last on {} is {}",
                    machine.name,
                    machine.register_name(last)
                )),
                Some(last) => error(format!("there is no {name}: the last on {} is {last}", machine.name)),
                None => error(format!("there is no {name} on {}", machine.name)),
            }
        };
        if let Some(guard) = guard {
            if !machine.takes_guard(form) {
                return Err(error(format!("'{}' takes no guard on {}", form.mnemonic, machine.name)));
            }
            if u32::from(guard.predicate) >= machine.registers.predicate {
                return Err(absent(Register::new(File::Predicate, guard.predicate)));
            }
        }
        let mismatch = || error(format!("these are not the operands of '{}'", form.signature()));
        if arguments.len() != form.operands.len() {
            return Err(mismatch());
        }
        arguments.iter().zip(&form.operands).try_for_each(|(argument, spec)| match (*argument, spec.kind) {
            (Argument::Register(register, modifiers), OperandKind::Register(spec)) if register.file == spec.file => {
                if !machine.has_register(register) {
                    Err(absent(register))
                } else if !machine.admits(spec, register) {
                    Err(error(format!(
                        "{register} starts no pair: that takes an even register and the next in its bank"
                    )))
                } else if spec.modifiers.is_none() && modifiers != Default::default() {
                    Err(error(format!("{register} takes no sign modifier here: only float sources do")))
                } else {
                    Ok(())
                }
            }
            (Argument::Register(..), _) | (_, OperandKind::Register(_)) => Err(mismatch()),
            (Argument::Value(Value { symbol: None, addend }), kind @ OperandKind::Number { .. }) => {
                self.check_value(kind, addend)
            }
            _ => Ok(()),
        })
    }
}
