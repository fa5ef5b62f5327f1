//! Expanding the entries under `[instructions]` into forms, and applying `remove`.

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_diag::{Diagnostic, Span};

use super::entry::{Entry, Member};
use super::expression::Syntax;
use super::layers::Layers;
use super::operands::{self, Declared, register};
use super::tree::Item;
use super::{Result, fail, numbers, patterns, typing};
use crate::encoding::{FIRST_HASHED, hashed_opcode};
use crate::{Access, Action, Encodings, File, Form, FormId, Machine, OperandKind, OperandSpec, Place, Reach};

const MAX_FORMS: usize = 10_000;
const ACTIONS: [&str; 9] = ["compute", "load", "store", "jump", "call", "return", "bank", "host", "halt"];

/// A form, with the entry that it comes from.
struct Expanded<'a> {
    form: Form,
    opcode: u32,
    entry: &'a Item,
}

pub(super) fn add_forms(machine: &mut Machine, layers: &Layers) -> Result<()> {
    let entries = layers.root.section("instructions")?;
    let vectors_set_by = layers.root.at("registers.vector").map_or(0, |item| item.layer);
    let mut all = Vec::new();
    for item in entries {
        let entry = Entry::new(item, &layers.root)?;
        // A machine without vector registers drops the vector instructions that it inherits.
        let drops_vectors = machine.registers.vector == 0 && item.layer <= vectors_set_by;
        expand(machine, &entry, drops_vectors, &mut all).map_err(|error| {
            match layers.sources.file(error.span) != layers.sources.file(item.key_span) {
                true => error.note(item.key_span, format!("'{}' inherits it", item.key)),
                false => error,
            }
        })?;
    }
    refuse_misspelled_classes(&all, layers, entries)?;
    apply_removals(&mut all, &layers.removals, entries)?;
    let mut by_syntax = FxHashMap::default();
    for (index, expanded) in all.iter().enumerate() {
        let files = expanded.form.operands.iter().map(|operand| operand.kind.file()).collect();
        if let Some(first) = by_syntax.insert((expanded.form.mnemonic.as_str(), files), FormId(index as u16)) {
            let message = format!("'{}' is defined twice", expanded.form.signature());
            let error = Diagnostic::error(expanded.entry.key_span, message);
            return Err(error.note(all[usize::from(first.0)].entry.key_span, "it is first defined here"));
        }
    }
    let patterns = patterns::lay_out(machine, &layers.root, &by_syntax)?;
    machine.encodings = Encodings::new(all.iter().map(|form| form.opcode).collect(), patterns).map_err(|clash| {
        let [first, second] = clash.map(|id| &all[usize::from(id.0)]);
        let message = format!("'{}' has the same opcode as '{}'", second.form.signature(), first.form.signature());
        let help = format!("give one entry an 'opcode' of its own; the presets leave 512 to {} free", FIRST_HASHED - 1);
        Diagnostic::error(second.entry.key_span, message).help(help)
    })?;
    machine.forms = all.into_iter().map(|expanded| expanded.form).collect();
    machine.spread_classes();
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

fn expand<'a>(machine: &Machine, entry: &Entry<'a>, drops_vectors: bool, all: &mut Vec<Expanded<'a>>) -> Result<()> {
    let mut next_opcode = entry.get("opcode").map(Item::number::<u16>).transpose()?.map(u32::from);
    let place = entry.item.key_span;
    let lists = entry.get("operands").map_or(vec![None], |lists| lists.list().iter().map(Some).collect());
    for member in entry.members() {
        for list in &lists {
            let text = list.map_or(Ok("".into()), |list| member.fill(list))?;
            let span = list.map_or(place, |list| list.span);
            for declared in operands::parse(machine, &text, span)? {
                if machine.registers.vector == 0 && declared.iter().any(|it| it.kind.file() == Some(File::Vector)) {
                    if drops_vectors {
                        return Ok(());
                    }
                    return fail(span, "this machine has no vector registers; set registers.vector");
                }
                for form in with_addresses(machine, form(machine, &member, declared)?) {
                    machine.check_form(&form).or_else(|message| fail(span, message))?;
                    if !machine.is_encodable(&form) || all.len() == MAX_FORMS {
                        return fail(span, format!("the limits are 100 bits of operands and {MAX_FORMS} forms"));
                    }
                    // Forms for other data spaces take no number, so that adding a space moves nothing.
                    let numbered = !matches!(form.action, Action::Load(at) | Action::Store(at) if at.space != 0);
                    let opcode = match next_opcode.filter(|_| numbered) {
                        Some(FIRST_HASHED..) => return fail(place, format!("opcodes end at {}", FIRST_HASHED - 1)),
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

fn span_of(member: &Member, key: &str) -> Span {
    member.entry.get(key).map_or(member.entry.item.key_span, |item| item.span)
}

/// The form of a member with one list of operands. A load or store has no address yet.
fn form(machine: &Machine, member: &Member, mut declared: Vec<Declared>) -> Result<Form> {
    let family = member.entry.item.key.clone();
    let mnemonic = member.text_or("mnemonic", &member.entry.item.key)?.into_owned();
    if !operands::is_name(&mnemonic.replace('.', "_")) || mnemonic.starts_with('.') {
        return fail(span_of(member, "mnemonic"), format!("'{mnemonic}' cannot be a mnemonic"));
    }
    let latency_class = member.text_or("latency", "alu").map_err(|error| {
        error.help("name a latency class here, and give the class its number of cycles under [latency]")
    })?;
    numbers::class_index(machine, &latency_class, span_of(member, "latency"))?;
    let action = action(machine, member, &mut declared)?;
    let operands = declared.iter().zip(0..).map(|(operand, index)| {
        let (read, written) = match &action {
            Action::Compute(meaning) => (meaning.reads(Place::Operand(index)), meaning.writes(Place::Operand(index))),
            Action::Load(_) => (false, true),
            _ => (true, false),
        };
        let mut kind = operand.kind;
        match (&mut kind, &action) {
            (OperandKind::Immediate { bits }, _) => *bits = operand.ty.unwrap_or(machine.model.word()).bits(),
            (OperandKind::Register(spec), Action::Load(_) | Action::Store(_)) if spec.reach == Reach::Bank => {
                spec.reach = Reach::Memory;
            }
            (OperandKind::Register(spec), _) if written => spec.modifiers = None,
            _ => {}
        }
        OperandSpec { name: operand.name.to_owned(), kind, read, written }
    });
    let (operands, latency_class) = (operands.collect(), latency_class.into_owned());
    Ok(Form { family, mnemonic, operands, action, latency_class, latency: 0, occupancy: 0 })
}

fn action(machine: &Machine, member: &Member, declared: &mut [Declared]) -> Result<Action> {
    let name = member.text_or("action", "compute")?;
    let meaning = member.entry.get("meaning");
    if name != "compute" && meaning.is_some() {
        return fail(span_of(member, "meaning"), format!("an entry whose action is '{name}' has no meaning"));
    }
    Ok(match &*name {
        "compute" => {
            let Some(item) = meaning else {
                return fail(member.entry.item.key_span, "this entry needs a meaning, such as \"d = add(d, s)\"");
            };
            let text = member.fill(item)?;
            Action::Compute(typing::meaning(machine.model, &Syntax::parse(item, &text)?, declared)?)
        }
        "load" => Action::Load(access(machine, member, declared)?),
        "store" => Action::Store(access(machine, member, declared)?),
        "jump" => Action::Jump,
        "call" => Action::Call,
        "return" => Action::Return,
        "bank" => Action::Bank,
        "host" => Action::Host,
        "halt" => Action::Halt,
        _ => {
            let error = Diagnostic::error(span_of(member, "action"), format!("unknown action '{name}'"));
            return Err(error.suggest(&name, ACTIONS).help(format!("the actions are {}", ACTIONS.join(", "))));
        }
    })
}

fn access(machine: &Machine, member: &Member, declared: &[Declared]) -> Result<Access> {
    let Some(file) = declared.first().and_then(|data| data.kind.file()).filter(|_| declared.len() == 1) else {
        return fail(span_of(member, "operands"), "a load or store lists one register; its address is added for it");
    };
    let text = member.text_or("access", "whole")?;
    let bits = match &*text {
        "whole" => machine.bits(file).next_power_of_two(),
        "s8" | "u8" => 8,
        "s16" | "u16" => 16,
        "u32" => 32,
        "u64" => 64,
        "u128" => 128,
        _ => return fail(span_of(member, "access"), "an access is whole, s8, u8, s16, u16, u32, u64 or u128"),
    };
    Ok(Access { bytes: bits / 8, signed: text.starts_with('s'), space: 0 })
}

/// A load or store with each kind of address in each data space. Any other form stays as it is.
fn with_addresses(machine: &Machine, form: Form) -> Vec<Form> {
    if !form.has_address() {
        return vec![form];
    }
    let mut spaces: Vec<u8> = machine.regions.iter().map(|region| region.space).collect();
    spaces.sort_unstable();
    spaces.dedup();
    let operand = |name: &str, file, written| OperandSpec {
        name: name.to_owned(),
        kind: OperandKind::Register(register(file)),
        read: true,
        written,
    };
    let addressed = |space: u8, increments: bool| {
        let mut form = form.clone();
        if let (Action::Load(access) | Action::Store(access), 1..) = (&mut form.action, space) {
            access.space = space;
            form.mnemonic += &format!(".s{space}");
        }
        form.operands.push(operand("index", File::Index, increments));
        form.operands.extend(increments.then(|| operand("modify", File::Modify, false)));
        form
    };
    spaces.into_iter().flat_map(|space| [addressed(space, false), addressed(space, true)]).collect()
}
