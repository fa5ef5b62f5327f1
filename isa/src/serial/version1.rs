//! Reads the machine descriptions of release 0.1, in which everything stands at a fixed position and only
//! arithmetic has a meaning. The result equals what the same machine file gives today, so old objects link with new.

use zsim_diag::Report;

use super::codec::{Reader, Serial};
use super::{RawEncodings, damaged, malformed};
use crate::keys::KEYS;
use crate::shorthand::{AddressMode, ControlAction};
use crate::{Access, Form, Machine, Meaning, OperandSpec, file};

/// The keys of the numbers, in the order in which they stand.
const NUMBERS: [&str; 14] = [
    "word_bits",
    "pointer_bits",
    "immediate_bits",
    "banks.count",
    "banks.registers",
    "banks.memory_registers",
    "banks.far_penalty",
    "banks.switch_penalty",
    "registers.index",
    "registers.modify",
    "registers.predicate",
    "registers.vector",
    "penalty.taken_branch",
    "penalty.long_immediate",
];

pub(super) fn read(reader: &mut Reader) -> Result<(Machine, RawEncodings), Report> {
    let mut machine = read_all_but_forms(reader).ok_or_else(malformed)?;
    // The meanings of the forms depend on the numbers.
    machine.check_numbers().map_err(|flaw| damaged(flaw.message))?;
    let modes = file::default_address_modes(&machine);
    let count: u16 = reader.number().ok_or_else(malformed)?;
    let forms = (0..count).map(|_| read_form(reader, &machine, &modes)).collect::<Option<_>>();
    machine.forms = forms.ok_or_else(malformed)?;
    let encodings = RawEncodings::read(reader).ok_or_else(malformed)?;
    Ok((machine, encodings))
}

fn read_all_but_forms(reader: &mut Reader) -> Option<Machine> {
    let mut machine = Machine::blank(Serial::read(reader)?);
    for name in NUMBERS {
        let key = KEYS.iter().find(|key| key.name == name)?;
        (key.set)(&mut machine, reader.number()?);
    }
    machine.predication = Serial::read(reader)?;
    machine.stack_bytes = Serial::read(reader)?;
    machine.regions = Serial::read(reader)?;
    machine.classes = Serial::read(reader)?;
    Some(machine)
}

fn read_form(reader: &mut Reader, machine: &Machine, modes: &[AddressMode]) -> Option<Form> {
    use ControlAction::*;
    let (family, mnemonic) = Serial::read(reader)?;
    let operands: Vec<OperandSpec> = Serial::read(reader)?;
    let kinds: Vec<_> = operands.iter().map(|operand| operand.kind).collect();
    let mut address = None;
    let meaning = match reader.number::<usize>()? {
        0 => Meaning::read(reader)?,
        action @ (1 | 2) => {
            let access = Access { bytes: reader.number()?, signed: Serial::read(reader)?, space: reader.number()? };
            let (data, address_operands) = operands.split_first()?;
            let mode = modes.iter().find(|mode| mode.operands == address_operands)?;
            address = Some(mode.syntax.clone());
            mode.access_meaning(machine, data.kind.file()?, access, action == 2)
        }
        action => [Jump, Call, Return, Bank, Host, Halt].get(action - 3)?.meaning(machine, &kinds).ok()?,
    };
    Some(Form { address, ..Form::new(family, mnemonic, operands, meaning, Serial::read(reader)?) })
}
