//! Calls of the machine's own instructions, which do what their meanings say.
//!
//! Legal IR spells them more exactly than C does: `mnemonic#N` names one form, a register pair is two words, and
//! the carry is a last `i1` argument or result.

use std::borrow::Cow;
use std::ops::Range;

use zsim_isa::{File, Form, Machine, Meaning, OperandKind, Place, mask};

use super::Cause;
use super::cell::{Cell, Wide, cells_per_lane, repack};
use super::code::Register;
use crate::Type;
use crate::addressing::AddressingMode;

/// An argument or a result, and the part of a place that it stands for.
struct Binding {
    place: Place,
    shift: u32,
    first: Register,
    /// With pointers erased.
    ty: Type,
}

pub(super) struct Instruction<'m> {
    meaning: Cow<'m, Meaning>,
    inputs: Vec<Binding>,
    outputs: Vec<Binding>,
}

impl Binding {
    fn cells(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.ty.lanes) * cells_per_lane(self.ty.lane_bits())
    }
}

/// Gives values to the operands that a form reads, or writes. Also counts the misfits: pointers outside index registers,
/// integers inside them, and integers that are not as wide as their registers.
fn bind(machine: &Machine, form: &Form, written: bool, values: &[(Register, Type)]) -> Option<(Vec<Binding>, usize)> {
    let (model, mut values) = (machine.model, values.iter().copied());
    let (mut bindings, mut misfits) = (Vec::new(), 0);
    let mut add =
        |place, shift, (first, ty)| bindings.push(Binding { place, shift, first, ty: model.erase_pointers(ty) });
    for (index, operand) in
        form.operands.iter().enumerate().filter(|(_, it)| if written { it.written } else { it.read })
    {
        let (place, value) = (Place::Operand(index as u8), values.next()?);
        let register = if let OperandKind::Register(spec) = operand.kind { Some(spec) } else { None };
        misfits += usize::from(register.is_some_and(|spec| spec.file == File::Index) != value.1.is_pointer());
        if let Some(spec) = register.filter(|spec| matches!(spec.file, File::General | File::Further(_))) {
            misfits +=
                usize::from(value.1.is_int() && value.1.lane_bits() != machine.bits(spec.file) << u32::from(spec.pair));
        }
        add(place, 0, value);
        if register.is_some_and(|spec| spec.pair) && value.1 == model.word() {
            add(place, model.word_bits, values.next()?);
        }
    }
    match (values.next(), values.next()) {
        (None, _) => {}
        (Some(carry @ (_, Type::BOOL)), None) => add(Place::CARRY, 0, carry),
        _ => return None,
    }
    Some((bindings, misfits))
}

impl<'m> Instruction<'m> {
    /// The form of this name that best suits the arguments and results, each given by its first register and type.
    pub fn find(
        machine: &'m Machine,
        name: &str,
        args: &[(Register, Type)],
        results: &[(Register, Type)],
    ) -> Option<Self> {
        let (mnemonic, number) =
            name.split_once('#').map_or((name, None), |(mnemonic, id)| (mnemonic, id.parse().ok()));
        let forms =
            machine.forms().filter(|(id, form)| form.mnemonic == mnemonic && number.is_none_or(|it: u16| it == id.0));
        let candidates = forms.filter_map(|(_, form)| {
            let meaning = form.computation()?;
            let ((inputs, first), (outputs, second)) =
                (bind(machine, form, false, args)?, bind(machine, form, true, results)?);
            Some((first + second, Instruction { meaning: Cow::Borrowed(meaning), inputs, outputs }))
        });
        candidates.min_by_key(|(misfits, _)| *misfits).map(|(_, instruction)| instruction)
    }

    /// An addressing mode without its access. Its address stands where the data would, as operand 0.
    pub fn of_mode(
        machine: &Machine,
        name: &str,
        args: &[(Register, Type)],
        results: &[(Register, Type)],
    ) -> Option<Self> {
        let mode = AddressingMode::named(machine, name)?;
        let mut meaning = mode.meaning();
        meaning.results.insert(0, (Place::Operand(0), mode.address()));
        if args.len() != mode.operands().count() || results.len() != meaning.results.len() {
            return None;
        }
        let bind = |(place, &(first, ty))| Binding { place, shift: 0, first, ty: machine.model.erase_pointers(ty) };
        let mut inputs: Vec<Binding> = mode.operands().map(|(place, _)| place).zip(args).map(bind).collect();
        // The results point into the object of the first input that has one, which a pointer is the likeliest to.
        inputs.sort_by_key(|input| !args.iter().any(|&(first, ty)| first == input.first && ty.is_pointer()));
        let outputs = meaning.results.iter().map(|&(place, _)| place).zip(results).map(bind).collect();
        Some(Instruction { meaning: Cow::Owned(meaning), inputs, outputs })
    }

    /// `carry` is the machine's own bit, for when the call does not name it.
    pub fn apply(&self, registers: &mut [Cell], carry: &mut bool) -> Result<(), Cause> {
        let (mut is_known, mut values) = (true, Vec::new());
        let origin = Cell::first_origin(self.inputs.iter().flat_map(|input| &registers[input.cells()]));
        let read = |place: Place| {
            let parts = self.inputs.iter().filter(|input| input.place == place).map(|input| {
                let mut packed = [Cell::default(); 2];
                repack(&registers[input.cells()], input.ty.lane_bits(), &mut packed, 128);
                let packed = Wide::read(&packed, 128);
                is_known &= packed.unknown == 0;
                packed.bits << input.shift
            });
            parts.reduce(|low, high| low | high).unwrap_or((*carry).into())
        };
        self.meaning.evaluate(&mut values, read).ok_or(Cause::DivisionByZero)?;
        for &(place, node) in &self.meaning.results {
            let bits = values[usize::from(node.0)];
            if place == Place::CARRY {
                *carry = bits != 0;
            }
            for output in self.outputs.iter().filter(|output| output.place == place) {
                let mut packed = [Cell::default(); 2];
                Wide { bits: bits >> output.shift, unknown: if is_known { 0 } else { mask(128) } }.write(
                    &mut packed,
                    128,
                    origin,
                );
                repack(&packed, 128, &mut registers[output.cells()], output.ty.lane_bits());
            }
        }
        Ok(())
    }
}
