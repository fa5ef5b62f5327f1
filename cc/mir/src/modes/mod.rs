//! The machine's addressing modes, as the back end reads them from their meanings.
//!
//! A mode that only adds one thing to an index register is *linear*. Machine IR spells those by what they do, as an
//! `Addressing`, and this file finds the form for each. Machine IR names any other mode by its number.

mod sum;

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub use sum::{ScaledOperand, Sum};
use zsim_isa::{Access, File, Form, FormId, Machine, OperandKind, Place};

use crate::{Addressing, Imm, Inst, Opcode, Operand, Reg, whole_register};

/// An index into the machine's modes, of which there is one for each choice of kinds for a mode's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModeId(pub u8);

pub struct Mode {
    /// Its key in the machine file.
    pub name: String,
    /// The kinds of its operands, which follow the data register.
    pub operands: Vec<OperandKind>,
    /// Its address, if that is a sum and it updates nothing.
    pub sum: Option<Sum>,
    linear: Option<LinearMode>,
}

struct LinearMode {
    /// `Offset`, `PreIncrement` or `PostIncrement`. A mode that adds nothing is an `Offset` that can only be 0.
    addressing: Addressing,
    /// The position of the index register.
    base: u8,
    /// What is added to that: a constant, an immediate or a modify register.
    addend: Sum,
}

/// A load or store, apart from its addressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccessKind {
    pub is_load: bool,
    /// The file of the data register.
    pub file: File,
    pub access: Access,
}

/// How a constant gets into an address, from the cheapest way to the dearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carrier {
    /// As a short immediate, or as part of the mode's meaning.
    Free,
    /// In a modify register, which a loop need set only once.
    Modify,
    LongImmediate,
}

pub struct Modes {
    modes: Vec<Mode>,
    /// For each form, its mode if it is a load or store.
    by_form: Vec<Option<ModeId>>,
    /// The forms of each access, the quickest first.
    forms: FxHashMap<AccessKind, AccessForms>,
    immediate_bits: u32,
}

#[derive(Default)]
struct AccessForms {
    all: SmallVec<[(FormId, ModeId); 4]>,
    /// The best of them that reaches an index register's own address with no other register.
    base: Option<FormId>,
    /// Those of linear modes that are quick enough to be worth using.
    linear: SmallVec<[(FormId, ModeId); 4]>,
}

impl AccessKind {
    /// The sign counts only where a load extends a narrower value.
    pub fn new(machine: &Machine, is_load: bool, file: File, mut access: Access) -> AccessKind {
        access.signed &= is_load && access.bytes < whole_register(machine, file).bytes;
        AccessKind { is_load, file, access }
    }

    /// That of a load or store, where `file_of` tells a register's file.
    pub fn of(machine: &Machine, inst: &Inst, file_of: impl Fn(Reg) -> File) -> Option<AccessKind> {
        let (access, is_load) = (inst.memory()?.access, matches!(inst.opcode, Opcode::Load(_)));
        Some(AccessKind::new(machine, is_load, file_of(inst.operands.first()?.reg()?), access))
    }
}

impl Mode {
    fn new(machine: &Machine, form: &Form, name: &str) -> Mode {
        let access = form.effects.access.expect("a form with an address is an access");
        let address = Sum::of(machine, form, access.address);
        let updates: Vec<_> = access.updates(&form.meaning).collect();
        let linear = address.as_ref().and_then(|address| match updates[..] {
            [] => LinearMode::new(Addressing::Offset, address),
            [(place, value)] => LinearMode::stepping(address, place, &Sum::of(machine, form, value)?),
            _ => None,
        });
        Mode {
            name: name.to_owned(),
            operands: form.operands[1..].iter().map(|operand| operand.kind).collect(),
            sum: address.filter(|_| updates.is_empty()),
            linear,
        }
    }

    /// Whether an `Addressing` other than `Mode` stands for it.
    pub fn is_linear(&self) -> bool {
        self.linear.is_some()
    }
}

impl LinearMode {
    /// Splits a sum into an index register and what is added to it.
    fn new(addressing: Addressing, sum: &Sum) -> Option<LinearMode> {
        let is_plain = |term: &ScaledOperand, file| term.kind.file() == Some(file) && term.scale == 1;
        let mut addend = sum.clone();
        let base = addend.terms.remove(sum.terms.iter().position(|term| is_plain(term, File::Index))?);
        let is_linear = match &addend.terms[..] {
            [] => true,
            [term] if term.kind.file().is_none() => true,
            [term] => addressing != Addressing::Offset && is_plain(term, File::Modify) && addend.constant == 0,
            _ => false,
        };
        let shifts = sum.terms.iter().any(|term| term.shift.is_some());
        (is_linear && !shifts).then_some(LinearMode { addressing, base: base.position, addend })
    }

    /// A mode that gives `place` the value `update`.
    fn stepping(address: &Sum, place: Place, update: &Sum) -> Option<LinearMode> {
        let mut mode = LinearMode::new(Addressing::PreIncrement, update)?;
        if address != update {
            let plain = LinearMode::new(Addressing::Offset, address)?;
            if plain.base != mode.base || plain.addend != Sum::default() {
                return None;
            }
            mode.addressing = Addressing::PostIncrement;
        }
        (place == Place::Operand(mode.base)).then_some(mode)
    }

    fn takes_modify(&self) -> bool {
        self.addend.terms.iter().any(|term| term.kind.file().is_some())
    }
}

impl Modes {
    pub fn new(machine: &Machine) -> Modes {
        let mut modes = Modes {
            modes: Vec::new(),
            by_form: Vec::with_capacity(machine.forms.len()),
            forms: FxHashMap::default(),
            immediate_bits: machine.immediate_bits,
        };
        for (id, form) in machine.forms() {
            let mode = modes.add(machine, id, form);
            modes.by_form.push(mode);
        }
        let mut forms = std::mem::take(&mut modes.forms);
        forms.values_mut().for_each(|forms| modes.rank(machine, forms));
        Modes { forms, ..modes }
    }

    fn add(&mut self, machine: &Machine, id: FormId, form: &Form) -> Option<ModeId> {
        let (access, name) = (form.effects.access?, &form.address.as_ref()?.mode);
        let kinds = || form.operands[1..].iter().map(|operand| operand.kind);
        let known = self.modes.iter().position(|mode| mode.name == *name && kinds().eq(mode.operands.iter().copied()));
        let mode = ModeId(known.unwrap_or(self.modes.len()) as u8);
        if known.is_none() {
            self.modes.push(Mode::new(machine, form, name));
        }
        let kind = AccessKind::new(machine, !access.is_store, form.operand(access.data).kind.file()?, access.access);
        self.forms.entry(kind).or_default().all.push((id, mode));
        Some(mode)
    }

    fn rank(&self, machine: &Machine, forms: &mut AccessForms) {
        // In half cycles. A cycle of latency counts for half, since the scheduler fills about half of them.
        let cost = |id: FormId| machine.form(id).occupancy + machine.form(id).latency.max(machine.form(id).occupancy);
        forms.all.sort_by_key(|&(id, mode)| {
            let steps = self.linear(mode).is_some_and(|linear| linear.addressing != Addressing::Offset);
            (cost(id), steps, self.get(mode).operands.len())
        });
        let reaches_base = |&&(_, mode): &&(FormId, ModeId)| {
            self.linear(mode).is_some_and(|linear| self.carrier_in(linear, 0) == Some(Carrier::Free))
        };
        forms.base = forms.all.iter().find(reaches_base).map(|&(id, _)| id);
        let Some(least) = forms.base.map(cost) else { return };

        // A slower mode pays only in place of an addition, of which a quick pre-increment leaves few.
        let is_pre = |mode| self.linear(mode).is_some_and(|linear| linear.addressing == Addressing::PreIncrement);
        let has_quick_pre = forms.all.iter().any(|&(id, mode)| is_pre(mode) && cost(id) <= least);
        let most = least + u32::from(!has_quick_pre);
        forms.linear =
            forms.all.iter().copied().filter(|&(id, mode)| self.get(mode).is_linear() && cost(id) <= most).collect();
    }

    pub fn get(&self, id: ModeId) -> &Mode {
        &self.modes[usize::from(id.0)]
    }

    pub fn iter(&self) -> impl Iterator<Item = (ModeId, &Mode)> {
        self.modes.iter().enumerate().map(|(index, mode)| (ModeId(index as u8), mode))
    }

    fn linear(&self, id: ModeId) -> Option<&LinearMode> {
        self.get(id).linear.as_ref()
    }

    /// Each access that can be made at an index register's own address, with its form. The compiler makes no other.
    pub fn accesses(&self) -> impl Iterator<Item = (AccessKind, FormId)> {
        self.forms.iter().filter_map(|(&kind, forms)| Some((kind, forms.base?)))
    }

    /// Every form of an access, the quickest first.
    pub fn forms_of(&self, kind: AccessKind) -> &[(FormId, ModeId)] {
        self.forms.get(&kind).map_or(&[], |forms| &forms.all)
    }

    fn linear_forms(&self, kind: AccessKind, addressing: Addressing) -> impl Iterator<Item = (FormId, &LinearMode)> {
        let forms = self.forms.get(&kind).map_or(&[][..], |forms| &forms.linear);
        let modes = forms.iter().filter_map(|&(form, mode)| Some((form, self.linear(mode)?)));
        modes.filter(move |(_, linear)| linear.addressing == addressing)
    }

    /// Whether an access has a linear addressing with something to add.
    pub fn has(&self, kind: AccessKind, addressing: Addressing) -> bool {
        self.linear_forms(kind, addressing).any(|(_, linear)| linear.addend != Sum::default())
    }

    /// Whether any access has.
    pub fn any_has(&self, addressing: Addressing) -> bool {
        self.forms.keys().any(|&kind| self.has(kind, addressing))
    }

    /// The form in which an access adds a modify register.
    pub fn by_modify(&self, kind: AccessKind, addressing: Addressing) -> Option<FormId> {
        self.linear_forms(kind, addressing).find(|(_, linear)| linear.takes_modify()).map(|(form, _)| form)
    }

    /// The form in which an access adds a constant without a register, with a short immediate if that can be.
    pub fn by_constant(&self, kind: AccessKind, addressing: Addressing, bytes: i32) -> Option<FormId> {
        let forms = self.linear_forms(kind, addressing).filter(|(_, linear)| !linear.takes_modify());
        let carriers = forms.filter_map(|(form, linear)| Some((self.carrier_in(linear, bytes)?, form)));
        carriers.min_by_key(|&(carrier, _)| carrier).map(|(_, form)| form)
    }

    /// The cheapest way for an access to add a constant.
    pub fn carrier(&self, kind: AccessKind, addressing: Addressing, bytes: i32) -> Option<Carrier> {
        self.linear_forms(kind, addressing).filter_map(|(_, linear)| self.carrier_in(linear, bytes)).min()
    }

    fn carrier_in(&self, linear: &LinearMode, bytes: i32) -> Option<Carrier> {
        if linear.takes_modify() {
            return Some(Carrier::Modify);
        }
        let value = linear.addend.immediate_for(bytes)?;
        let is_long = match linear.addend.immediate().map(|term| term.kind) {
            Some(OperandKind::Immediate { bits }) => {
                let value = zsim_isa::signed(value as u128, bits);
                value != zsim_isa::signed(value as u128, self.immediate_bits)
            }
            _ => false,
        };
        Some(if is_long { Carrier::LongImmediate } else { Carrier::Free })
    }

    /// The form of an access with these operands.
    pub fn form(&self, kind: AccessKind, addressing: Addressing, operands: &[Operand]) -> Option<FormId> {
        match (addressing, operands.get(2)) {
            (Addressing::Base, _) => self.forms.get(&kind)?.base,
            (Addressing::Mode(mode), _) => self.forms_of(kind).iter().find(|it| it.1 == mode).map(|it| it.0),
            // The pass `steps` may have yet to put the constant in a register.
            (_, Some(&Operand::Imm(Imm::Int(bytes)))) => {
                self.by_constant(kind, addressing, bytes).or_else(|| self.by_modify(kind, addressing))
            }
            _ => self.by_modify(kind, addressing),
        }
    }

    /// An instruction's operands as its form has them. Only those of an access in a linear mode can differ.
    pub fn form_operands<'i>(&self, form: FormId, inst: &'i Inst) -> Cow<'i, [Operand]> {
        let own = &inst.operands[..];
        let is_spelt_out = inst.memory().is_none_or(|memory| matches!(memory.addressing, Addressing::Mode(_)));
        let mode = self.by_form[usize::from(form.0)].filter(|_| !is_spelt_out);
        let Some(linear) = mode.and_then(|mode| self.linear(mode)) else { return Cow::Borrowed(own) };
        let added = match (&linear.addend.terms[..], own.get(2)) {
            ([], _) => None,
            (_, Some(&step)) if linear.takes_modify() => Some(step),
            (_, Some(&Operand::Imm(Imm::Int(bytes)))) => linear.addend.immediate_for(bytes).map(Operand::int),
            _ => linear.addend.immediate_for(0).map(Operand::int),
        };
        // A step of 0 can stand in for no step, and still writes the register.
        let mut base = own[1];
        if let Some(base) =
            base.as_reg_mut().filter(|base| linear.addressing != Addressing::Offset && !base.is_virtual())
        {
            base.write = base.read;
        }
        if linear.base == 1 && base == own[1] && added.as_ref() == own.get(2) {
            return Cow::Borrowed(own);
        }
        let mut operands: Vec<Operand> = [own[0]].into_iter().chain(added).collect();
        operands.insert(linear.base.into(), base);
        Cow::Owned(operands)
    }
}
