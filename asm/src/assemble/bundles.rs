//! Gathering instructions into a bundle, and refusing one that the machine cannot issue.

use zsim_isa::{Instruction, bundle_prefix};

use super::{Assembler, Origin, Position, Result, error};
use crate::Symbol;

/// A bundle that has parts to come.
pub(crate) struct OpenBundle {
    origin: Origin,
    parts: Vec<Instruction>,
    /// Where its prefix is, and where its next part must go, once it has a part.
    places: Option<(Position, Position)>,
    /// How many parts it will have, if that is known from the start.
    count: Option<usize>,
}

impl Assembler<'_> {
    /// Makes the next instructions one bundle: `count` of them, or else all until `end_bundle`.
    pub fn begin_bundle(&mut self, count: Option<usize>) -> Result<()> {
        if self.machine.slots.is_empty() {
            let error = error(format!("{} issues one instruction at a time", self.machine.name));
            return Err(error.help("a machine file gives bundles their slots under [issue]"));
        }
        self.bundle.get_or_insert(OpenBundle { origin: self.origin, parts: Vec::new(), places: None, count });
        Ok(())
    }

    /// Fills in the prefix, now that the parts are counted.
    pub fn end_bundle(&mut self) {
        let Some(OpenBundle { parts, places: Some((prefix, _)), .. }) = self.bundle.take() else { return };
        if parts.len() > 1 {
            let bytes = &mut self.sections[prefix.section as usize].section.bytes;
            bytes[prefix.offset as usize..][..2].copy_from_slice(&bundle_prefix(parts.len()).to_le_bytes());
        }
    }

    /// Admits the instruction that is about to be added to any open bundle. The first one gets the prefix before it.
    pub(super) fn before_part(&mut self, instruction: &Instruction) -> Result<()> {
        let Some(mut bundle) = self.bundle.take() else { return Ok(()) };
        let here = self.here();
        self.machine.check_part(&bundle.parts, instruction).map_err(|cause| {
            error(format!("this bundle does not fit: {cause}")).help(format!("the slots are {:?}", self.machine.slots))
        })?;
        match bundle.places {
            Some((_, next)) if next != here => return Err(error("nothing can come between the parts of a bundle")),
            Some(_) => {}
            None => {
                self.repeat(&[0], 2)?;
                bundle.places = Some((here, here));
            }
        }
        bundle.parts.push(instruction.clone());
        self.bundle = Some(bundle);
        Ok(())
    }

    pub(super) fn after_part(&mut self) {
        let here = self.here();
        let Some(OpenBundle { parts, places: Some((_, next)), count, .. }) = &mut self.bundle else { return };
        *next = here;
        if *count == Some(parts.len()) {
            self.end_bundle();
        }
    }

    /// Only the compiler's own labels, which mark ranges for the debugger, can stand within a bundle.
    pub(super) fn check_label_outside_bundle(&self, label: Symbol) -> Result<()> {
        let is_within = self.bundle.as_ref().is_some_and(|bundle| bundle.places.is_some());
        if is_within && !self.spelling(label).to_string().starts_with(".L") {
            return Err(error("a label cannot stand within a bundle"));
        }
        Ok(())
    }

    pub(super) fn refuse_unfinished_bundle(&mut self) {
        if let Some(bundle) = self.bundle.take() {
            self.complain(bundle.origin, error("this bundle ends in '||', and no instruction follows"));
        }
    }
}
