//! Bundles: instructions that issue together, each in a slot of its own.
//!
//! In code, a bundle is a prefix parcel that counts its parts, and then the parts, each encoded as if it were alone.

use std::fmt::{self, Display};

use smallvec::{SmallVec, smallvec};

use crate::encoding::{BUNDLE_OPCODE, GENERAL};
use crate::regset::ones;
use crate::{Form, Instruction, Machine, OperandKind, Parcels, Place, Register};

/// The most slots that a machine can have.
pub const MAX_SLOTS: usize = 8;

/// The kinds of part that follow from an action. Any other part's kind is its latency class.
pub(crate) const ACTION_KINDS: [&str; 3] = ["load", "store", "jump"];

/// The prefix of a bundle of two parts. Each further part adds one.
const FIRST_PREFIX: u16 = (GENERAL | BUNDLE_OPCODE << 3) as u16;

/// What issues in one cycle. A lone instruction is a bundle of one part.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    pub parts: SmallVec<[Instruction; 1]>,
}

impl From<Instruction> for Bundle {
    fn from(instruction: Instruction) -> Bundle {
        Bundle { parts: smallvec![instruction] }
    }
}

/// The parcel that comes before the parts of a bundle, of which there are at least two.
pub fn bundle_prefix(parts: usize) -> u16 {
    FIRST_PREFIX + (parts - 2) as u16
}

impl Form {
    /// What a slot must list to take it.
    pub fn kind(&self) -> &str {
        let [load, store, jump] = ACTION_KINDS;
        match self.effects.access {
            Some(access) if access.is_store => store,
            Some(_) => load,
            None if self.effects.transfer.is_some() => jump,
            None => &self.latency_class,
        }
    }
}

impl Instruction {
    /// Every register that it may write.
    pub fn written_registers(&self, form: &Form) -> SmallVec<[Register; 4]> {
        let mut written = SmallVec::new();
        for &(place, _) in &form.meaning.results {
            let Some(register) = self.register_in(place) else { continue };
            written.push(register);
            if let Place::Operand(position) = place
                && matches!(form.operand(position).kind, OperandKind::Register(spec) if spec.pair)
            {
                written.push(register.upper_half());
            }
        }
        written
    }
}

/// Whether each mask has a slot of its own outside `taken`. With so few slots, backtracking is quick.
fn have_slots(masks: &[u8], taken: u8) -> bool {
    let Some((&first, rest)) = masks.split_first() else { return true };
    let free = masks.iter().fold(0, |all, mask| all | mask) & !taken;
    free.count_ones() as usize >= masks.len()
        && ones((first & !taken).into()).any(|slot| have_slots(rest, taken | 1 << slot))
}

impl Machine {
    /// The mask of the slots that take a form.
    pub(crate) fn slots_for(&self, form: &Form) -> u8 {
        let mut mask = 0;
        for (slot, kinds) in self.slots.iter().enumerate() {
            if kinds.iter().any(|kind| kind == form.kind()) && !form.effects.issues_alone() {
                mask |= 1 << slot;
            }
        }
        mask
    }

    /// Whether parts with these values of `Form::slots` can each have a slot of their own.
    pub fn fit_in_slots(&self, masks: impl IntoIterator<Item = u8>) -> bool {
        let mut masks: SmallVec<[u8; MAX_SLOTS]> = masks.into_iter().collect();
        // The choosiest part goes first, which finds a misfit soonest.
        masks.sort_unstable_by_key(|mask| mask.count_ones());
        have_slots(&masks, 0)
    }

    /// Why an instruction cannot join the earlier parts of a bundle, if it cannot.
    pub fn check_part(&self, earlier: &[Instruction], part: &Instruction) -> Result<(), String> {
        let form = self.form(part.form);
        let (mnemonic, kind) = (&form.mnemonic, form.kind());
        if form.effects.issues_alone() {
            return Err(format!("'{mnemonic}' always issues alone"));
        }
        if form.slots == 0 {
            return Err(format!("'{mnemonic}' is of the kind '{kind}', which no slot of {} lists", self.name));
        }
        if !self.fit_in_slots(earlier.iter().chain([part]).map(|part| self.form(part.form).slots)) {
            return Err(format!("no slot is left for '{mnemonic}', which is of the kind '{kind}'"));
        }

        let written = part.written_registers(form);
        for other in earlier {
            let other_form = self.form(other.form);
            let both = |what: &dyn Display| Err(format!("'{}' and '{mnemonic}' both {what}", other_form.mnemonic));
            if form.effects.transfer.is_some() && other_form.effects.transfer.is_some() {
                return both(&"write the program counter");
            }
            if form.effects.new_bank.is_some() && other_form.effects.new_bank.is_some() {
                return both(&"set the bank");
            }
            if let Some(&shared) = other.written_registers(other_form).iter().find(|it| written.contains(it)) {
                return both(&format_args!("write {}", self.register_name(shared)));
            }
        }
        Ok(())
    }

    /// How many parts follow a parcel, if it is the prefix of a bundle.
    pub fn parts_after(&self, parcel: u16) -> Option<usize> {
        let parts = usize::from(parcel.checked_sub(FIRST_PREFIX)?) + 2;
        (parts <= self.slots.len()).then_some(parts)
    }

    /// The shortest encoding of a legal bundle at parcel `at`.
    pub fn encode_bundle(&self, bundle: &Bundle, at: u32) -> Parcels {
        let mut parcels = Parcels::new();
        if bundle.parts.len() > 1 {
            parcels.push(bundle_prefix(bundle.parts.len()));
        }
        for part in &bundle.parts {
            parcels.extend(self.encode(part, at + parcels.len() as u32));
        }
        parcels
    }

    /// The legal bundle, or lone instruction, at parcel `at` of `code`, and its length.
    pub fn decode_bundle(&self, code: &[u16], at: u32) -> Option<(Bundle, u32)> {
        let (bundle, bounds) = self.decode_parts(code.get(at as usize..)?, at)?;
        Some((bundle, *bounds.last()?))
    }

    /// As `decode_bundle`, for parcels that start with the bundle. It gives where each part starts, and then where the
    /// last one ends, in parcels from the start of the bundle.
    pub fn decode_parts(&self, parcels: &[u16], at: u32) -> Option<(Bundle, SmallVec<[u32; 4]>)> {
        let Some(count) = self.parts_after(*parcels.first()?) else {
            let (instruction, length) = self.decode_from(parcels, at)?;
            return Some((instruction.into(), smallvec![0, length]));
        };
        let mut length = 1;
        let (mut parts, mut bounds) = (SmallVec::new(), smallvec![length]);
        for _ in 0..count {
            let (part, part_length) = self.decode_from(&parcels[length as usize..], at.wrapping_add(length))?;
            self.check_part(&parts, &part).ok()?;
            parts.push(part);
            length += part_length;
            bounds.push(length);
        }
        Some((Bundle { parts }, bounds))
    }

    /// A bundle in assembly syntax. A target is a parcel number.
    pub fn display_bundle<'a>(&'a self, bundle: &'a Bundle) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            let parts: Vec<String> = bundle.parts.iter().map(|part| self.display(part).to_string()).collect();
            f.pad(&parts.join(" || "))
        })
    }
}
