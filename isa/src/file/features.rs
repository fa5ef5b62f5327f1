//! The tables that add to the core itself: `[files]`, `[loops]` and `[issue]`.

use zsim_diag::Diagnostic;

use super::tree::{Item, Table, Value};
use super::{Result, fail};
use crate::{FurtherFile, Machine};

pub(super) fn read(machine: &mut Machine, root: &Table) -> Result<()> {
    for item in root.section("files")? {
        item.table()?.allow_only(&["prefix", "count", "bits"])?;
        let required = |key| item.required("register file", key);
        machine.files.push(FurtherFile {
            name: item.key.clone(),
            prefix: required("prefix")?.text()?.to_owned(),
            count: required("count")?.number()?,
            bits: required("bits")?.number()?,
        });
    }
    if let Some(loops) = root.table_with("loops", &["depth"])? {
        loops.read_number("depth", &mut machine.loop_depth)?;
    }
    if let Some(slots) = root.table_with("issue", &["slots"])?.and_then(|issue| issue.get("slots")) {
        machine.slots = slots.list().iter().map(|slot| read_slot(machine, slot)).collect::<Result<_>>()?;
    }
    Ok(())
}

fn read_slot(machine: &Machine, slot: &Item) -> Result<Vec<String>> {
    let Value::List(kinds) = &slot.value else {
        return fail(slot.span, "each slot is a list of kinds, as in [[\"alu\", \"multiply\"], [\"load\", \"store\"]]");
    };
    for kind in kinds {
        let name = kind.text()?;
        if machine.kinds_of_part().all(|known| known != name) {
            let error = Diagnostic::error(kind.span, format!("unknown kind of instruction '{name}'"));
            return Err(error
                .suggest(name, machine.kinds_of_part())
                .help("a kind is load, store, jump or a latency class"));
        }
    }
    slot.texts()
}
