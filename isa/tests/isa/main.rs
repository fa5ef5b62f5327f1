//! Tests of the evaluator, machine files and encodings.

mod effects;
mod encoding;
mod evaluator;
mod features;
mod machine_files;
mod mistakes;

use zsim_isa::{Form, FormId, Machine};

/// A machine file that extends a preset.
fn extend(preset: &str, text: &str) -> Result<Machine, String> {
    Machine::parse("mine.toml", &format!("extends = \"{preset}\"\n{text}"), &[]).map_err(|report| report.to_string())
}

fn find<'a>(machine: &'a Machine, signature: &str) -> Option<(FormId, &'a Form)> {
    machine.forms().find(|(_, form)| form.signature() == signature)
}
