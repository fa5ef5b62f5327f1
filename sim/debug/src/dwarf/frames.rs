//! Call frame information: how to find the caller's registers from one instruction.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use gimli::{BaseAddresses, CfaRule, CieOrFde, DebugFrame, LittleEndian, RegisterRule, UnwindContext, UnwindSection};
use rustc_hash::FxHashMap;
use zsim_asm::debug::numbered_register;
use zsim_asm::{Executable, code_address};
use zsim_isa::Register;

use super::{Reader, parcels};

/// Where the caller's value of a register is.
#[derive(Clone, Copy)]
pub enum Rule {
    In(Register),
    /// At this offset from the frame's address.
    Saved(i32),
}

pub struct Row {
    /// The frame's address is a register plus an offset.
    pub base: (Register, i32),
    /// The other registers are lost.
    pub kept: Vec<(Register, Rule)>,
}

pub struct CallFrames<'a> {
    section: DebugFrame<Reader<'a>>,
    /// Sorted by parcel.
    functions: Vec<(Range<u32>, gimli::FrameDescriptionEntry<Reader<'a>>)>,
    rows: RefCell<FxHashMap<u32, Option<Rc<Row>>>>,
}

impl<'a> CallFrames<'a> {
    pub fn new(executable: &'a Executable) -> CallFrames<'a> {
        let mut section = DebugFrame::new(executable.section(".debug_frame"), LittleEndian);
        section.set_address_size(4);
        let (bases, mut functions) = (BaseAddresses::default(), Vec::new());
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
        CallFrames { section, functions, rows: RefCell::default() }
    }

    pub fn at(&self, pc: u32) -> Option<Rc<Row>> {
        self.rows.borrow_mut().entry(pc).or_insert_with(|| self.read(pc).map(Rc::new)).clone()
    }

    fn read(&self, pc: u32) -> Option<Row> {
        let (_, function) = self.functions[..self.functions.partition_point(|(code, _)| code.start <= pc)].last()?;
        let (bases, mut context) = (BaseAddresses::default(), UnwindContext::new());
        let row =
            function.unwind_info_for_address(&self.section, &bases, &mut context, code_address(pc).into()).ok()?;
        let CfaRule::RegisterAndOffset { register, offset } = *row.cfa() else { return None };
        let kept = row.registers().filter_map(|(number, rule)| {
            let register = numbered_register(number.0)?;
            match *rule {
                RegisterRule::SameValue => Some((register, Rule::In(register))),
                RegisterRule::Register(other) => Some((register, Rule::In(numbered_register(other.0)?))),
                RegisterRule::Offset(offset) => Some((register, Rule::Saved(offset as i32))),
                _ => None,
            }
        });
        Some(Row { base: (numbered_register(register.0)?, offset as i32), kept: kept.collect() })
    }
}
