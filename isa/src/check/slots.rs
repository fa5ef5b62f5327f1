//! What must hold of the slots of a bundle.

use super::{Flaw, require};
use crate::bundle::ACTION_KINDS;
use crate::{MAX_SLOTS, Machine};

impl Machine {
    /// The kinds of instruction that a slot can list.
    pub(crate) fn kinds_of_part(&self) -> impl Iterator<Item = &str> {
        ACTION_KINDS.into_iter().chain(self.classes.iter().map(|class| &*class.name))
    }

    pub(super) fn check_slots(&self) -> Result<(), Flaw> {
        require(self.slots.len() <= MAX_SLOTS, "issue.slots", format_args!("has more than {MAX_SLOTS} slots"))?;
        require(self.slots.iter().all(|kinds| !kinds.is_empty()), "issue.slots", "has a slot that lists no kind")
    }
}
