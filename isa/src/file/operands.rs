//! The `operands` of an instruction entry.
//!
//! ```text
//! operands = [name ":" kind {"|" kind} {"," name ":" kind {"|" kind}}]
//! kind     = ["far" | "near"] ("r" | "pair") | "i" | "m" | "p" | "lr" | ["plain"] "v" ["." type]
//!          | "imm" [bits] | "0.." last | "bank" | "label" | "system" | the name of a further file
//! ```

use zsim_diag::{Diagnostic, Span};

use super::{Result, fail};
use crate::check::MAX_OPERANDS;
use crate::{File, Machine, Meaning, OperandKind, OperandSpec, Place, Reach, RegisterSpec, Type};

/// The most operand lists that the alternatives in one string stand for.
const MAX_ALTERNATIVES: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Declared<'a> {
    pub name: &'a str,
    /// An immediate has 0 bits until the meaning settles its width.
    pub kind: OperandKind,
    /// The type that a meaning sees, unless that is to be inferred.
    pub ty: Option<Type>,
}

impl Declared<'_> {
    /// The finished operand, once the meaning that has it at this position has been typed.
    pub fn spec(&self, machine: &Machine, meaning: &Meaning, position: u8) -> OperandSpec {
        let (read, written) = (meaning.reads(Place::Operand(position)), meaning.writes(Place::Operand(position)));
        let mut kind = self.kind;
        match &mut kind {
            OperandKind::Immediate { bits } => *bits = self.ty.unwrap_or(machine.model.word()).bits(),
            OperandKind::Register(spec) if written => spec.modifiers = None,
            _ => {}
        }
        OperandSpec { name: self.name.to_owned(), kind, read, written }
    }
}

/// The words that every machine has in its kinds of operand, besides `imm`.
pub(crate) const USUAL_KINDS: [&str; 13] =
    ["r", "pair", "i", "m", "p", "lr", "v", "bank", "label", "system", "far", "near", "plain"];

/// Whether any operand in a list may be of a kind that passes a test.
pub(super) fn has_kind(text: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
    let kinds = text.split(',').filter_map(|operand| operand.split_once(':')).flat_map(|(_, kinds)| kinds.split('|'));
    kinds.map(str::trim).any(is_wanted)
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn register(file: File) -> RegisterSpec {
    RegisterSpec { file, pair: false, reach: Reach::Any, modifiers: None }
}

/// Every operand list that a string stands for, with the last operand's alternatives changing fastest.
pub(super) fn parse<'a>(machine: &Machine, text: &'a str, span: Span) -> Result<Vec<Vec<Declared<'a>>>> {
    let mut lists: Vec<Vec<Declared>> = vec![Vec::new()];
    for operand in text.split(',').filter(|_| !text.trim().is_empty()) {
        let Some((name, kinds)) = operand.split_once(':').map(|(name, kinds)| (name.trim(), kinds)) else {
            return fail(span, format!("'{}' needs a name and a kind, as in \"d: r, s: r|imm\"", operand.trim()));
        };
        if !is_name(name) || name == "carry" || lists[0].iter().any(|earlier| earlier.name == name) {
            return fail(span, format!("'{name}' cannot name this operand: it is taken, or not a name"));
        }
        if lists[0].len() == MAX_OPERANDS || lists.len() * kinds.split('|').count() > MAX_ALTERNATIVES {
            return fail(span, format!("the limits are {MAX_OPERANDS} operands and {MAX_ALTERNATIVES} alternatives"));
        }
        let mut longer = Vec::new();
        for list in &lists {
            let first_general = list.iter().all(|earlier| earlier.kind.file() != Some(File::General));
            for kind in kinds.split('|') {
                let (kind, ty) = parse_kind(machine, kind.trim(), first_general, span)?;
                longer.push(list.iter().copied().chain([Declared { name, kind, ty }]).collect());
            }
        }
        lists = longer;
    }
    Ok(lists)
}

fn parse_kind(machine: &Machine, text: &str, first_general: bool, span: Span) -> Result<(OperandKind, Option<Type>)> {
    let (qualifier, word) = text.split_once(' ').map_or(("", text), |(first, rest)| (first, rest.trim()));
    let in_file = |spec: RegisterSpec| {
        Some((OperandKind::Register(spec), Some(Type::int(machine.bits(spec.file) << u32::from(spec.pair)))))
    };
    let parsed = match (qualifier, word) {
        ("" | "far" | "near", "r" | "pair") => {
            let near = qualifier == "near" || (first_general && qualifier != "far");
            let reach = if near { Reach::Bank } else { Reach::Any };
            in_file(RegisterSpec { pair: word == "pair", reach, ..register(File::General) })
        }
        ("" | "plain", _) if word.starts_with("v.") => super::meaning_type(&word[2..]).map(|ty| {
            let modifiers = Some(ty).filter(|ty| ty.lane_type().is_float() && qualifier.is_empty());
            (OperandKind::Register(RegisterSpec { modifiers, ..register(File::Vector) }), Some(ty))
        }),
        ("", "i" | "m" | "p" | "lr" | "v") => File::with_prefix(word).map(register).and_then(in_file),
        ("", "system") => in_file(register(File::System)),
        ("", _) if let Some(number) = machine.files.iter().position(|file| file.name == word) => {
            in_file(register(File::Further(number as u8)))
        }
        ("", "imm") => Some((OperandKind::Immediate { bits: 0 }, None)),
        ("", "bank") => Some((OperandKind::Number { limit: machine.banks.count }, None)),
        ("", "label") => Some((OperandKind::Target, None)),
        ("", _) => match (word.strip_prefix("imm"), word.strip_prefix("0..")) {
            (Some(bits), _) => bits
                .parse()
                .ok()
                .filter(|bits| (1..=64).contains(bits))
                .map(|bits| (OperandKind::Immediate { bits }, Some(Type::int(bits)))),
            (_, Some(last)) => {
                last.parse::<u16>().ok().map(|last| (OperandKind::Number { limit: u32::from(last) + 1 }, None))
            }
            _ => None,
        },
        _ => None,
    };
    parsed.ok_or_else(|| {
        let usual = ["imm", "pair", "label", "bank", "far r", "near r", "v.f32", "v.f64", "v.i32x4"];
        Diagnostic::error(span, format!("unknown kind of operand '{text}'"))
            .suggest(text, usual.into_iter().chain(machine.files.iter().map(|file| &*file.name)))
            .help(
                "the kinds are r, far r, near r, pair, i, m, p, lr, v.TYPE, imm, immBITS, 0..LAST, bank, label and the \
                 names under [files]",
            )
    })
}
