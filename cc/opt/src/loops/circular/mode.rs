//! Finds an addressing mode that steps round a ring, and what to give it as each operand.

use zsim_ir::addressing::AddressingMode;
use zsim_isa::{File, Machine, OperandKind, Place};

use super::affine::{Affine, Variable};
use super::proof::{Claim, Ring, Stride, assignments};

/// A mode, as it serves one ring.
pub struct RingMode<'m> {
    pub mode: AddressingMode<'m>,
    /// With the premise that the proof needed. Its stride is forward if the mode cannot take the one asked for.
    pub ring: Ring,
    /// The value of each of the mode's operands.
    pub operands: Vec<Affine>,
    /// Which of them it updates.
    pub cursor: usize,
    /// Whether it steps before its access.
    pub steps_first: bool,
}

/// The modes that might be circular: those that update one register, and by more than an addition.
pub fn candidates(machine: &Machine) -> Vec<AddressingMode<'_>> {
    let is_candidate = |mode: &AddressingMode| {
        mode.form
            .effects
            .access
            .is_some_and(|access| access.linear.is_none() && access.updates(&mode.form.meaning).count() == 1)
    };
    let mut modes: Vec<AddressingMode> = Vec::new();
    for mode in machine.forms.iter().filter_map(AddressingMode::of).filter(is_candidate) {
        if modes.iter().all(|known| known.name != mode.name) {
            modes.extend(AddressingMode::named(machine, mode.name));
        }
    }
    modes
}

/// Any step has the same effect as one forwards, for a mode that wraps only at the upper end.
pub fn fit<'m>(mode: AddressingMode<'m>, ring: Ring) -> Option<RingMode<'m>> {
    let strides = [ring.stride, Stride::Forward].into_iter().take(if ring.stride == Stride::Forward { 1 } else { 2 });
    strides.flat_map(|stride| Ring { stride, ..ring }.under_premises()).find_map(|ring| fit_exactly(mode, ring))
}

fn fit_exactly<'m>(mode: AddressingMode<'m>, ring: Ring) -> Option<RingMode<'m>> {
    let meaning = mode.meaning();
    let [(Place::Operand(updated), update)] = meaning.results[..] else { return None };
    let cursor = usize::from(updated) - 1;
    let kinds: Vec<OperandKind> = mode.operands().map(|(_, operand)| operand.kind).collect();
    let (base, position) = (Affine::of(Variable::Base), Affine::of(Variable::Position));
    let (address, end) = (base + position * ring.element, base + ring.bytes());
    let after_step = |value: Affine| value.replace(Variable::Position, Affine::of(Variable::Next));

    // The register that moves is an address, or else it counts bytes or elements from the base.
    for (own, unit) in [(address, ring.element), (position * ring.element, ring.element), (position, 1)] {
        let (step, length) = (ring.step() * unit, ring.length() * unit);
        let choices = [step, base, length, end, length - 1, length - unit, end - 1, end - ring.element];
        for mut operands in assignments(&choices, kinds.len() - 1) {
            operands.insert(cursor, own);
            if !kinds.iter().zip(&operands).all(|(&kind, &value)| can_hold(kind, value)) {
                continue;
            }
            // The data register is operand 0 of the meaning.
            let numbered = [&[Affine::ZERO], &operands[..]].concat();
            let gives = |node, value| Claim { ring, meaning: &meaning, operands: &numbered, node, value }.holds();
            if gives(update, after_step(own)) {
                let steps_first = mode.address() == update && own == address;
                if steps_first || gives(mode.address(), address) {
                    return Some(RingMode { mode, ring, operands, cursor, steps_first });
                }
            }
        }
    }
    None
}

fn can_hold(kind: OperandKind, value: Affine) -> bool {
    match kind {
        OperandKind::Register(spec) => !spec.pair && matches!(spec.file, File::General | File::Index | File::Modify),
        OperandKind::Number { limit } => value.as_constant().is_some_and(|number| (0..limit.into()).contains(&number)),
        _ => value
            .as_constant()
            .is_some_and(|number| number.abs() < 128 || matches!(kind, OperandKind::Immediate { bits: 16.. })),
    }
}
