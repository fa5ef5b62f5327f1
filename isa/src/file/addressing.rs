//! The `[addressing]` table: the ways in which loads and stores can name an address.

use std::sync::Arc;

use zsim_diag::{Diagnostic, Span};

use super::expression::Syntax;
use super::layers::Layers;
use super::operands::{self, Declared};
use super::tree::Item;
use super::{PRESETS, Result, fail, typing};
use crate::shorthand::AddressMode;
use crate::{AddressPiece, AddressSyntax, Machine, OperandKind};

const KEYS: [&str; 5] = ["syntax", "operands", "address", "update", "numbered"];
const MAX_MODES: usize = 64;
/// What a mode's syntax may have besides its operands, letters and digits. The rest means something to the assembler.
const PUNCTUATION: &str = "[]()+-*=!%<>&^~,@ ";

/// The modes of a machine, in the order in which it declares them.
pub(super) fn modes(machine: &Machine, layers: &Layers) -> Result<Vec<AddressMode>> {
    let root = &layers.root;
    if root.get("addressing").is_none() {
        return Ok(default_modes(machine));
    }
    let mut modes = Vec::new();
    for item in root.section("addressing")? {
        let operands = item.table()?.get("operands").map_or(Ok(""), Item::text)?;
        if !operands::has_kind(operands, |kind| layers.has_removed("files", kind)) {
            add_mode(machine, item, &mut modes)?;
        }
        if modes.len() > MAX_MODES {
            return fail(item.key_span, format!("a machine has at most {MAX_MODES} ways to address memory"));
        }
    }
    Ok(modes)
}

/// The modes of the default preset, which a machine that names none has too.
pub(crate) fn default_modes(machine: &Machine) -> Vec<AddressMode> {
    let mut preset = Layers::default();
    let read = preset.add_named(PRESETS[0], "".as_ref(), Span::NONE);
    read.and_then(|()| modes(machine, &preset)).expect("the preset's modes suit any machine")
}

/// Adds a mode once for each choice of kinds for its operands.
fn add_mode(machine: &Machine, item: &Item, modes: &mut Vec<AddressMode>) -> Result<()> {
    let table = item.table()?;
    table.allow_only(&KEYS)?;
    let required = |key: &str, example: &str| {
        let message = format!("the mode '{}' needs '{key}', such as \"{example}\"", item.key);
        table.get(key).ok_or_else(|| Diagnostic::error(item.key_span, message))
    };
    let syntax = required("syntax", "[{p} + {o}]")?;
    let operands = required("operands", "p: i, o: imm")?;
    let address = required("address", "add(p, o)")?;
    let address = Syntax::parse_expression(address, address.text()?)?;
    let update = table.get("update").map(|update| Syntax::parse(update, update.text()?)).transpose()?;
    let is_numbered = table.get("numbered").map_or(Ok(false), Item::flag)?;

    for mut declared in operands::parse(machine, operands.text()?, operands.span)? {
        let pieces = pieces(syntax, &declared)?;
        // The data register comes first in every form. It has no name here, so the mode cannot use it.
        declared.insert(0, Declared { name: "", kind: OperandKind::Target, ty: None });
        let (mut meaning, address) = typing::expression(machine, &address, machine.model.offset(), &mut declared)?;
        if let Some(update) = &update {
            meaning = typing::add_assignments(machine, update, &mut declared, meaning)?;
        }
        let specs = declared.iter().zip(0..).skip(1).map(|(operand, at)| operand.spec(machine, &meaning, at));
        let operands: Vec<_> = specs.collect();
        if let Some(unused) = operands.iter().find(|operand| !operand.read && !operand.written) {
            return fail(item.key_span, format!("neither the address nor the update uses '{}'", unused.name));
        }
        let syntax = Arc::new(AddressSyntax { mode: item.key.clone(), pieces });
        modes.push(AddressMode { syntax, operands, meaning, address, is_numbered });
    }
    Ok(())
}

/// Splits a mode's `syntax` into its text and its operands, each of which must stand in it once.
fn pieces(item: &Item, declared: &[Declared]) -> Result<Vec<AddressPiece>> {
    let mut pieces = Vec::new();
    let mut rest = item.text()?.trim();
    while !rest.is_empty() {
        if let Some(reference) = rest.strip_prefix('{') {
            let Some((name, after)) = reference.split_once('}') else { return fail(item.span, "a '{' has no '}'") };
            let Some(index) = declared.iter().position(|operand| operand.name == name) else {
                let error = Diagnostic::error(item.span, format!("'{name}' is not an operand of this mode"));
                return Err(error.suggest(name, declared.iter().map(|operand| operand.name)));
            };
            if matches!(pieces.last(), Some(AddressPiece::Operand(_))) {
                return fail(item.span, "two operands need punctuation between them");
            }
            pieces.push(AddressPiece::Operand(index as u8 + 1));
            rest = after;
        } else {
            let (text, after) = rest.split_at(rest.find('{').unwrap_or(rest.len()));
            let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || PUNCTUATION.contains(letter);
            if let Some(stray) = text.chars().find(|&letter| !is_allowed(letter)) {
                let error = Diagnostic::error(item.span, format!("an address cannot have '{stray}' in it"));
                return Err(error.help(format!("it may have letters, digits, spaces and {}", PUNCTUATION.trim())));
            }
            pieces.push(AddressPiece::Text(text.to_owned()));
            rest = after;
        }
    }
    for (operand, position) in declared.iter().zip(1..) {
        if pieces.iter().filter(|&piece| *piece == AddressPiece::Operand(position)).count() != 1 {
            return fail(item.span, format!("the syntax must have {{{}}} exactly once", operand.name));
        }
    }
    Ok(pieces)
}

/// The modes that an entry's `addressing` lists, or else all of them.
pub(super) fn chosen<'a>(
    layers: &Layers,
    modes: &'a [AddressMode],
    names: Option<&Item>,
) -> Result<Vec<&'a AddressMode>> {
    let Some(names) = names else { return Ok(modes.iter().collect()) };
    let mut wanted = Vec::new();
    for item in names.list() {
        let name = item.text()?;
        if modes.iter().all(|mode| mode.syntax.mode != name) && !layers.has_removed("addressing", name) {
            let error = Diagnostic::error(item.span, format!("there is no '{name}' under [addressing]"));
            return Err(error.suggest(name, modes.iter().map(|mode| &mode.syntax.mode)));
        }
        wanted.push(name);
    }
    Ok(modes.iter().filter(|mode| wanted.contains(&mode.syntax.mode.as_str())).collect())
}
