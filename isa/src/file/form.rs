//! The forms of one member of a family, with one list of operands.

use zsim_diag::{Diagnostic, Span};

use super::entry::Member;
use super::expression::Syntax;
use super::operands::{self, Declared};
use super::tree::Item;
use super::{Result, fail, numbers, typing};
use crate::shorthand::{AddressMode, ControlAction, jump_result};
use crate::{Access, File, Form, Machine, Meaning, OperandKind, Reach, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Compute,
    Load,
    Store,
    Control(ControlAction),
}

const ACTIONS: [(&str, Action); 12] = [
    ("compute", Action::Compute),
    ("load", Action::Load),
    ("store", Action::Store),
    ("jump", Action::Control(ControlAction::Jump)),
    ("call", Action::Control(ControlAction::Call)),
    ("return", Action::Control(ControlAction::Return)),
    ("bank", Action::Control(ControlAction::Bank)),
    ("host", Action::Control(ControlAction::Host)),
    ("halt", Action::Control(ControlAction::Halt)),
    ("loop", Action::Control(ControlAction::Loop)),
    ("wait", Action::Control(ControlAction::Wait)),
    ("resume", Action::Control(ControlAction::Resume)),
];

/// A form, and whether it takes a number from its entry's `opcode`.
pub(super) type NewForm = (Form, bool);

/// One form, or for a load or store one for each addressing mode in each data space.
pub(super) fn forms(
    machine: &Machine,
    modes: &[&AddressMode],
    member: &Member,
    mut declared: Vec<Declared>,
) -> Result<Vec<NewForm>> {
    let mut form = bare_form(machine, member)?;
    let action = action(member)?;
    refuse_unsuited_keys(member, action)?;
    form.own_taken = member.entry.get("taken").map(Item::number).transpose()?;
    form.late = late_operands(member, &declared)?;
    let has = |key| member.entry.get(key).is_some();
    form.meaning = match action {
        Action::Load | Action::Store => {
            return accesses(machine, modes, member, &declared, form, action == Action::Store);
        }
        Action::Compute => stated_meaning(machine, member, &mut declared)?,
        Action::Control(ControlAction::Jump) if has("when") || has("meaning") => {
            jump_meaning(machine, member, &mut declared)?
        }
        Action::Control(action) => {
            let kinds: Vec<_> = declared.iter().map(|operand| operand.kind).collect();
            action.meaning(machine, &kinds).or_else(|message| fail(span_of(member, "operands"), message))?
        }
    };
    form.operands = declared.iter().zip(0..).map(|(operand, at)| operand.spec(machine, &form.meaning, at)).collect();
    Ok(vec![(form, true)])
}

fn span_of(member: &Member, key: &str) -> Span {
    member.entry.get(key).map_or(member.entry.item.key_span, |item| item.span)
}

/// A form with its names, and as yet no operands or meaning.
fn bare_form(machine: &Machine, member: &Member) -> Result<Form> {
    let family = &member.entry.item.key;
    let mnemonic = member.text_or("mnemonic", family)?.into_owned();
    if !operands::is_name(&mnemonic.replace('.', "_")) || mnemonic.starts_with('.') {
        return fail(span_of(member, "mnemonic"), format!("'{mnemonic}' cannot be a mnemonic"));
    }
    let latency_class = member.text_or("latency", "alu").map_err(|error| {
        error.help("name a latency class here, and give the class its number of cycles under [latency]")
    })?;
    numbers::class_index(machine, &latency_class, span_of(member, "latency"))?;
    Ok(Form::new(family.clone(), mnemonic, Vec::new(), Meaning::default(), latency_class.into_owned()))
}

fn action(member: &Member) -> Result<Action> {
    let name = member.text_or("action", "compute")?;
    let Some(&(_, action)) = ACTIONS.iter().find(|(known, _)| *known == name) else {
        let names = ACTIONS.map(|(known, _)| known);
        let error = Diagnostic::error(span_of(member, "action"), format!("unknown action '{name}'"));
        return Err(error.suggest(&name, names).help(format!("the actions are {}", names.join(", "))));
    };
    if !matches!(action, Action::Compute | Action::Control(ControlAction::Jump))
        && member.entry.get("meaning").is_some()
    {
        return fail(span_of(member, "meaning"), format!("an entry whose action is '{name}' has no meaning"));
    }
    Ok(action)
}

fn refuse_unsuited_keys(member: &Member, action: Action) -> Result<()> {
    use ControlAction::*;
    let rules = [
        ("addressing", matches!(action, Action::Load | Action::Store), "only a load or a store has addressing modes"),
        ("when", action == Action::Control(Jump), "only an entry whose action is 'jump' has a condition"),
        (
            "taken",
            matches!(action, Action::Control(Jump | Call | Return | Loop | Resume)),
            "only a jump, a call, a return or a loop is taken",
        ),
    ];
    for (key, is_suited, message) in rules {
        if let Some(item) = member.entry.get(key).filter(|_| !is_suited) {
            return fail(item.key_span, message);
        }
    }
    Ok(())
}

/// The entry's `late`, by position. An operand that is a constant in this form is never waited for.
fn late_operands(member: &Member, declared: &[Declared]) -> Result<Vec<(u8, u32)>> {
    let mut late = Vec::new();
    for item in member.entry.get("late").map(Item::table).transpose()?.iter().flat_map(|table| &table.items) {
        let Some(position) = declared.iter().position(|operand| operand.name == item.key) else {
            let error = Diagnostic::error(item.key_span, format!("'{}' is not an operand", item.key));
            return Err(error.suggest(&item.key, declared.iter().map(|operand| operand.name)));
        };
        let cycles = item.number()?;
        if declared[position].kind.file().is_some() {
            late.push((position as u8, cycles));
        }
    }
    Ok(late)
}

/// The meaning of a jump that has a condition, other results, or both.
fn jump_meaning(machine: &Machine, member: &Member, declared: &mut [Declared]) -> Result<Meaning> {
    let label = declared.iter().position(|operand| operand.kind == OperandKind::Target);
    let in_register = declared.last().filter(|last| last.kind.file() == Some(File::Index)).map(|_| declared.len() - 1);
    let Some(target) = label.or(in_register) else {
        return fail(span_of(member, "operands"), "a jump needs a label, or an index register as its last operand");
    };

    let (mut meaning, mut condition) = (Meaning::default(), None);
    if let Some(item) = member.entry.get("when") {
        let text = member.fill(item)?;
        let (started, node) =
            typing::expression(machine, &Syntax::parse_expression(item, &text)?, Type::BOOL, declared)?;
        (meaning, condition) = (started, Some(node));
    }
    if let Some(item) = member.entry.get("meaning") {
        let text = member.fill(item)?;
        meaning = typing::add_assignments(machine, &Syntax::parse(item, &text)?, declared, meaning)?;
    }
    let result = jump_result(machine, &mut meaning, target as u8, condition);
    meaning.results.push(result);
    Ok(meaning)
}

fn stated_meaning(machine: &Machine, member: &Member, declared: &mut [Declared]) -> Result<Meaning> {
    let Some(item) = member.entry.get("meaning") else {
        return fail(member.entry.item.key_span, "this entry needs a meaning, such as \"d = add(d, s)\"");
    };
    let text = member.fill(item)?;
    typing::meaning(machine, &Syntax::parse(item, &text)?, declared)
}

fn accesses(
    machine: &Machine,
    modes: &[&AddressMode],
    member: &Member,
    declared: &[Declared],
    bare: Form,
    is_store: bool,
) -> Result<Vec<NewForm>> {
    let &[mut data @ Declared { kind: OperandKind::Register(mut register), .. }] = declared else {
        return fail(span_of(member, "operands"), "a load or store lists one register; its address is added for it");
    };
    if register.reach == Reach::Bank {
        register.reach = Reach::Memory;
        data.kind = OperandKind::Register(register);
    }
    let size = member.text_or("access", "whole")?;
    let bytes = match &*size {
        "whole" => machine.register_bytes(register.file),
        "s8" | "u8" => 1,
        "s16" | "u16" => 2,
        "u32" => 4,
        "u64" => 8,
        "u128" => 16,
        _ => return fail(span_of(member, "access"), "an access is whole, s8, u8, s16, u16, u32, u64 or u128"),
    };
    if register.pair {
        return fail(span_of(member, "operands"), "a load or store moves one register, and not a pair");
    }

    let mut spaces: Vec<u8> = machine.regions.iter().map(|region| region.space).collect();
    spaces.sort_unstable();
    spaces.dedup();
    let mut forms = Vec::new();
    for space in spaces {
        for mode in modes {
            let mut form = bare.clone();
            if space != 0 {
                form.mnemonic += &format!(".s{space}");
            }
            let access = Access { bytes, signed: size.starts_with('s'), space };
            form.meaning = mode.access_meaning(machine, register.file, access, is_store);
            form.operands.push(data.spec(machine, &form.meaning, 0));
            form.operands.extend_from_slice(&mode.operands);
            form.address = Some(mode.syntax.clone());
            // Forms for other data spaces take no number, so that adding a space moves nothing.
            forms.push((form, mode.is_numbered && space == 0));
        }
    }
    Ok(forms)
}
