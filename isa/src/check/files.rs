//! What must hold of a machine's further register files.

use super::{Flaw, require, within};
use crate::file::{USUAL_KINDS, is_name};
use crate::syntax::LOOP_PREFIXES;
use crate::{File, MAX_FURTHER_FILES, MAX_FURTHER_REGISTERS, Machine};

impl Machine {
    pub(super) fn check_files(&self) -> Result<(), Flaw> {
        let too_many = format_args!("has more than {MAX_FURTHER_FILES} register files");
        require(self.files.len() <= MAX_FURTHER_FILES, "files", too_many)?;
        for (index, file) in self.files.iter().enumerate() {
            let key = |field: &str| format!("files.{}{field}", file.name);
            let is_taken = USUAL_KINDS.contains(&&*file.name) || file.name.starts_with("imm");
            require(
                is_name(&file.name) && !is_taken,
                &key(""),
                "cannot be a kind of operand: it is taken, or not a name",
            )?;
            within(&key(".count"), file.count, 1, MAX_FURTHER_REGISTERS)?;
            within(&key(".bits"), file.bits, 1, 128)?;

            let prefix = &*file.prefix;
            let is_word = !prefix.is_empty() && prefix.bytes().all(|byte| byte.is_ascii_lowercase());
            require(is_word, &key(".prefix"), "must be small letters")?;
            let is_taken = File::with_prefix(prefix).is_some()
                || LOOP_PREFIXES.contains(&prefix)
                || self.files[..index].iter().any(|other| other.prefix == prefix);
            require(!is_taken, &key(".prefix"), format_args!("is '{prefix}', which other registers have"))?;
        }
        Ok(())
    }
}
