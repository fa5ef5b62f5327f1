//! Every read of a user's file, and every write of one, goes through this crate.
//!
//! [`read`] notes each file in a record that the whole process shares. An [`Output`] refuses to replace anything in
//! that record, and [`record`] gives the part of it that one piece of work read: the prerequisites of a make rule, or
//! what a row of a sweep depends on.

#![forbid(unsafe_code)]

mod claim;
mod destination;
mod identity;
mod output;
mod prefix_map;
mod reading;
mod record;
mod source_digests;
mod this_program;

pub use claim::check_outputs;
pub use output::{Output, write};
pub use prefix_map::PrefixMap;
pub use reading::{MAX_FILE_BYTES, read, read_at_most};
pub use record::{FileRead, changed_file, note_named_file, note_open_file, record, recorded_so_far};
pub use source_digests::SourceDigests;
pub use this_program::digest_of_this_program;
