//! Expanding the entries under `[instructions]` into forms, and applying `remove`.

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_diag::Diagnostic;

use super::entry::Entry;
use super::layers::Layers;
use super::tree::Item;
use super::{Result, addressing, fail, form, operands, patterns};
use crate::encoding::{BUNDLE_OPCODE, FIRST_HASHED, hashed_opcode};
use crate::shorthand::AddressMode;
use crate::{Encodings, File, Form, FormId, Machine};

const MAX_FORMS: usize = 10_000;

/// A form, with the entry that it comes from.
struct Expanded<'a> {
    form: Form,
    opcode: u32,
    entry: &'a Item,
}

pub(super) fn add_forms(machine: &mut Machine, layers: &Layers) -> Result<()> {
    let entries = layers.root.section("instructions")?;
    let vectors_set_by = layers.root.at("registers.vector").map_or(0, |item| item.layer);
    let modes = addressing::modes(machine, layers)?;
    let mut all = Vec::new();
    for item in entries {
        let entry = Entry::new(item, &layers.root)?;
        if is_needless_loop(machine, layers, &entry) {
            continue;
        }
        let modes = addressing::chosen(layers, &modes, entry.get("addressing"))?;
        // A machine without vector registers drops the vector instructions that it inherits.
        let drops_vectors = machine.registers.vector == 0 && item.layer <= vectors_set_by;
        expand(machine, layers, &modes, &entry, drops_vectors, &mut all).map_err(|error| {
            match layers.sources.file(error.span) != layers.sources.file(item.key_span) {
                true => error.note(item.key_span, format!("'{}' inherits it", item.key)),
                false => error,
            }
        })?;
    }
    refuse_misspelled_classes(&all, layers, entries)?;
    apply_removals(&mut all, &layers.removals, entries)?;
    refuse_forms_written_alike(&all)?;
    // Where addressing modes have the same kinds of operand, a pattern is for the first.
    let mut by_syntax = FxHashMap::default();
    for (Expanded { form, .. }, number) in all.iter().zip(0..) {
        let files = form.operands.iter().map(|operand| operand.kind.file()).collect();
        by_syntax.entry((form.mnemonic.as_str(), files)).or_insert(FormId(number));
    }
    let patterns = patterns::lay_out(machine, &layers.root, &by_syntax)?;
    machine.encodings = Encodings::new(all.iter().map(|form| form.opcode).collect(), patterns).map_err(|clash| {
        let [first, second] = clash.map(|id| &all[usize::from(id.0)]);
        let message = format!("'{}' has the same opcode as '{}'", second.form.signature(), first.form.signature());
        let help = format!("give one entry an 'opcode' of its own; the presets leave 512 to {} free", FIRST_HASHED - 1);
        Diagnostic::error(second.entry.key_span, message).help(help)
    })?;
    machine.forms = all.into_iter().map(|expanded| expanded.form).collect();
    machine.spread_timing();
    Ok(())
}

/// A layer that sets the depth of loops to 0 drops the `loop` instructions that it inherits.
fn is_needless_loop(machine: &Machine, layers: &Layers, entry: &Entry) -> bool {
    machine.loop_depth == 0
        && entry.get("action").is_some_and(|action| action.text().is_ok_and(|name| name == "loop"))
        && layers.root.at("loops.depth").is_some_and(|depth| depth.layer > entry.item.layer)
}

/// The assembler tells forms apart by their mnemonics, the files of their registers and the punctuation of an address.
fn refuse_forms_written_alike(all: &[Expanded]) -> Result<()> {
    let mut first_entries = FxHashMap::default();
    for Expanded { form, entry, .. } in all {
        let mut spelling = String::with_capacity(32);
        let written = form.write(&mut spelling, |text, position| {
            text.push_str(form.operands[position].kind.file().map_or("#", File::prefix));
            Ok(())
        });
        written.expect("a string takes any text");
        if form.address.is_some() {
            spelling = format!("{} {}", form.mnemonic, spelling[form.mnemonic.len()..].replace(' ', ""));
        }
        if let Some(first) = first_entries.insert(spelling, entry) {
            let error = Diagnostic::error(entry.key_span, format!("'{}' is defined twice", form.signature()));
            return Err(error.note(first.key_span, "it is first defined here"));
        }
    }
    Ok(())
}

/// Any key under `[latency]` declares a class. One that nothing uses is a slip if it is close to an inherited one, or
/// comes after every instruction, as in `--set`.
fn refuse_misspelled_classes(all: &[Expanded], layers: &Layers, entries: &[Item]) -> Result<()> {
    let named = entries.iter().filter_map(|entry| entry.table().ok()?.get("latency")?.text().ok());
    let used: FxHashSet<&str> = named.chain(all.iter().map(|expanded| &*expanded.form.latency_class)).collect();
    let classes = layers.root.section("latency")?;
    for class in classes.iter().filter(|class| !used.contains(&*class.key)) {
        let inherited = classes.iter().filter(|other| other.layer < class.layer).map(|other| &other.key);
        if zsim_diag::suggest(&class.key, inherited).is_some() || entries.iter().all(|entry| entry.layer < class.layer)
        {
            let error =
                Diagnostic::error(class.key_span, format!("no instruction has the latency class '{}'", class.key));
            return Err(error.suggest(&class.key, &used));
        }
    }
    Ok(())
}

/// A removal names an entry or, failing that, a signature, a mnemonic, or a mnemonic's start up to a dot.
fn apply_removals(all: &mut Vec<Expanded>, removals: &[Item], entries: &[Item]) -> Result<()> {
    let mut removed = vec![false; all.len()];
    for removal in removals {
        let name = removal.text()?;
        let is_entry = entries.iter().any(|entry| entry.key == name);
        let is_named = |form: &Form| match name {
            _ if is_entry => form.family == name,
            _ if name.contains(' ') => form.signature() == name,
            _ => form.mnemonic.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')),
        };
        if !is_entry && !all.iter().any(|expanded| is_named(&expanded.form)) {
            let names = all.iter().flat_map(|Expanded { form, .. }| [&form.family, &form.mnemonic]);
            let error = Diagnostic::error(removal.span, format!("there is no instruction '{name}' to remove"));
            return Err(error.suggest(name, names));
        }
        for (expanded, removed) in all.iter().zip(&mut removed) {
            // A file that removes an entry and also defines it replaces it.
            let older = expanded.entry.layer < removal.layer + usize::from(!is_entry);
            *removed |= older && is_named(&expanded.form);
        }
    }
    let mut removed = removed.into_iter();
    all.retain(|_| removed.next() == Some(false));
    Ok(())
}

fn expand<'a>(
    machine: &Machine,
    layers: &Layers,
    modes: &[&AddressMode],
    entry: &Entry<'a>,
    drops_vectors: bool,
    all: &mut Vec<Expanded<'a>>,
) -> Result<()> {
    let mut next_opcode = entry.get("opcode").map(Item::number::<u16>).transpose()?.map(u32::from);
    let place = entry.item.key_span;
    let lists = entry.get("operands").map_or(vec![None], |lists| lists.list().iter().map(Some).collect());
    for member in entry.members() {
        for list in &lists {
            let text = list.map_or(Ok("".into()), |list| member.fill(list))?;
            let span = list.map_or(place, |list| list.span);
            if operands::has_kind(&text, |kind| layers.has_removed("files", kind)) {
                continue;
            }
            for declared in operands::parse(machine, &text, span)? {
                if machine.registers.vector == 0 && declared.iter().any(|it| it.kind.file() == Some(File::Vector)) {
                    if drops_vectors {
                        return Ok(());
                    }
                    return fail(span, "this machine has no vector registers; set registers.vector");
                }
                for (mut form, is_numbered) in form::forms(machine, modes, &member, declared)? {
                    machine.complete_form(&mut form).or_else(|message| fail(span, message))?;
                    if !machine.is_encodable(&form) || all.len() == MAX_FORMS {
                        return fail(span, format!("the limits are 100 bits of operands and {MAX_FORMS} forms"));
                    }
                    let opcode = match next_opcode.filter(|_| is_numbered) {
                        Some(FIRST_HASHED..) => return fail(place, format!("opcodes end at {}", FIRST_HASHED - 1)),
                        Some(BUNDLE_OPCODE) if !machine.slots.is_empty() => {
                            return fail(place, format!("opcode {BUNDLE_OPCODE} starts a bundle on this machine"));
                        }
                        Some(opcode) => next_opcode.replace(opcode + 1).unwrap_or(opcode),
                        None => hashed_opcode(&form.signature()),
                    };
                    all.push(Expanded { form, opcode, entry: entry.item });
                }
            }
        }
    }
    Ok(())
}
