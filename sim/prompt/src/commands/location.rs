//! How a location is written: `FUNCTION`, `FILE:FUNCTION`, `LINE`, `FILE:LINE`, `+LINES`, `*ADDRESS`, or nothing.

use zsim_debug::Location;
use zsim_diag::Result;

use super::{Prompt, unquoted};

impl Prompt {
    pub(super) fn location(&self, text: &str) -> Result<Location> {
        if text.is_empty() {
            return Ok(Location::Here);
        }
        if text.starts_with('*') || text.starts_with("0x") {
            let inspector = self.session.inspector();
            let address = inspector.value_of(text.strip_prefix('*').unwrap_or(text))?;
            return inspector.parcel(&address).map(Location::Instruction);
        }

        let (file, last) = match text.rsplit_once(':') {
            Some((file, last)) => (Some(unquoted(file).to_owned()), last.trim()),
            None => (None, text),
        };
        Ok(match last.parse::<i32>() {
            Ok(lines) if last.starts_with(['+', '-']) => Location::LinesAway(lines),
            Ok(number) => Location::Line { file, number: number.unsigned_abs() },
            Err(_) => Location::Function { file, name: last.to_owned() },
        })
    }
}
