//! Call frame information: how to find the caller's registers from one instruction.

use std::ops::Range;

use gimli::{BaseAddresses, CfaRule, CieOrFde, DebugFrame, FrameDescriptionEntry, UnwindContext, UnwindSection};
use zsim_isa::Register;

use super::{Dwarf, Reader, parcels};
use crate::code_address;
use crate::debug::numbered_register;

/// Where the caller's value of a register is.
#[derive(Clone, Copy)]
pub enum RegisterRule {
    In(Register),
    /// At this offset from the frame's address.
    Saved(i32),
}

pub struct CallFrame {
    /// The frame's address is a register plus an offset.
    pub base: (Register, i32),
    /// The other registers are lost.
    pub kept: Vec<(Register, RegisterRule)>,
}

pub(super) struct CallFrames {
    section: DebugFrame<Reader>,
    /// Sorted by parcel.
    functions: Vec<(Range<u32>, FrameDescriptionEntry<Reader>)>,
}

impl CallFrames {
    fn new(bytes: Reader) -> CallFrames {
        let mut section = DebugFrame::from(bytes);
        section.set_address_size(4);
        let bases = BaseAddresses::default();
        let mut functions = Vec::new();
        let mut entries = section.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(function) = partial.parse(DebugFrame::cie_from_offset)
                && let Some(code) =
                    parcels(gimli::Range { begin: function.initial_address(), end: function.end_address() })
            {
                functions.push((code, function));
            }
        }
        functions.sort_by_key(|(code, _)| code.start);
        CallFrames { section, functions }
    }
}

impl Dwarf {
    /// It runs the function's rules from their start, so a caller that asks often should keep the answers.
    pub fn call_frame(&self, pc: u32) -> Option<CallFrame> {
        let CallFrames { section, functions } =
            self.call_frames.get_or_init(|| CallFrames::new(self.debug_frame.clone()));
        let (_, function) = functions[..functions.partition_point(|(code, _)| code.start <= pc)].last()?;
        let mut context = UnwindContext::new();
        let address = code_address(pc).into();
        let row = function.unwind_info_for_address(section, &BaseAddresses::default(), &mut context, address).ok()?;
        let CfaRule::RegisterAndOffset { register, offset } = *row.cfa() else { return None };

        let kept = row.registers().filter_map(|(number, rule)| {
            let register = numbered_register(number.0)?;
            let rule = match *rule {
                gimli::RegisterRule::SameValue => RegisterRule::In(register),
                gimli::RegisterRule::Register(other) => RegisterRule::In(numbered_register(other.0)?),
                gimli::RegisterRule::Offset(offset) => RegisterRule::Saved(offset as i32),
                _ => return None,
            };
            Some((register, rule))
        });
        Some(CallFrame { base: (numbered_register(register.0)?, offset as i32), kept: kept.collect() })
    }
}
