//! The words that the printer and the parser share.

use zsim_ir::AliasClass;
use zsim_isa::{File, Form, FormId, Machine, OperandKind, Reach};

use crate::{Addressing, Constraint, Function, Opcode, Operand, SlotRole};

/// The words for the values of one type.
pub type Words<T> = &'static [(&'static str, T)];

/// The opcodes that carry no data.
pub const PLAIN_OPCODES: Words<Opcode> = &[
    ("copy", Opcode::Copy),
    ("constant", Opcode::Constant),
    ("undefined", Opcode::Undefined),
    ("stacksave", Opcode::StackSave),
    ("stackrestore", Opcode::StackRestore),
    ("entry", Opcode::Entry),
    ("call", Opcode::Call),
    ("beginloop", Opcode::BeginLoop),
    ("loophead", Opcode::LoopHead { may_skip: false }),
    ("loophead.skip", Opcode::LoopHead { may_skip: true }),
    ("endloop", Opcode::EndLoop),
    ("jump", Opcode::Jump),
    ("goto", Opcode::IndirectJump { table: None }),
    ("return", Opcode::Return),
    ("tailcall", Opcode::TailCall),
    ("halt", Opcode::Halt),
    ("unreachable", Opcode::Unreachable),
];

/// The other words that can start an instruction. Most take a number after a dot, as in `load.4`.
const OTHER_KEYWORDS: [&str; 8] = ["phi", "load", "store", "alloca", "host", "bank", "switch", "asm"];

/// What follows an operand's `/`. A fixed register follows `@` instead, and `Reach::Any` is not written.
pub const CONSTRAINTS: Words<Constraint> = &[
    ("bank", Constraint::Reach(Reach::Bank)),
    ("memory", Constraint::Reach(Reach::Memory)),
    ("low", Constraint::PairLow),
    ("high", Constraint::PairHigh),
    ("integer", Constraint::Passed(File::General)),
    ("pointer", Constraint::Passed(File::Index)),
    ("vector", Constraint::Passed(File::Vector)),
];

/// The register classes of inline assembly, by their letters in C.
pub const ASSEMBLY_CLASSES: Words<(File, Reach)> = &[
    ("r", (File::General, Reach::Bank)),
    ("R", (File::General, Reach::Any)),
    ("l", (File::General, Reach::Memory)),
    ("a", (File::Index, Reach::Any)),
    ("k", (File::Modify, Reach::Any)),
    ("c", (File::Predicate, Reach::Any)),
    ("v", (File::Vector, Reach::Any)),
    (File::Further(0).prefix(), (File::Further(0), Reach::Any)),
    (File::Further(1).prefix(), (File::Further(1), Reach::Any)),
    (File::Further(2).prefix(), (File::Further(2), Reach::Any)),
    (File::Further(3).prefix(), (File::Further(3), Reach::Any)),
];

pub const SLOT_ROLES: Words<SlotRole> = &[
    ("local", SlotRole::Local(None)),
    ("spill", SlotRole::Spill),
    ("incoming", SlotRole::Incoming),
    ("outgoing", SlotRole::Outgoing),
];

/// `Addressing::Base` is not written, and `Addressing::Mode` is `mode` with its number.
pub const ADDRESSINGS: Words<Addressing> = &[
    ("displaced", Addressing::Offset),
    ("preincrement", Addressing::PreIncrement),
    ("postincrement", Addressing::PostIncrement),
];

/// `AliasClass::Any` is not written, and `AliasClass::Int` is `int` with its bytes.
pub const ALIAS_CLASSES: Words<AliasClass> =
    &[("float", AliasClass::Float), ("double", AliasClass::Double), ("pointer", AliasClass::Pointer)];

pub fn word_for<T: PartialEq>(words: Words<T>, value: &T) -> Option<&'static str> {
    words.iter().find(|(_, known)| known == value).map(|&(word, _)| word)
}

pub fn meaning_of<T: Clone>(words: Words<T>, word: &str) -> Option<T> {
    words.iter().find(|&&(known, _)| known == word).map(|(_, value)| value.clone())
}

pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.')
}

/// The form that a mnemonic means with these operands. Where that is not the one wanted, the text adds `#` and its number.
pub fn form_named(machine: &Machine, function: &Function, mnemonic: &str, operands: &[Operand]) -> Option<FormId> {
    let stem = mnemonic.split('.').next().unwrap_or(mnemonic);
    if OTHER_KEYWORDS.contains(&stem) || meaning_of(PLAIN_OPCODES, mnemonic).is_some() {
        return None;
    }
    let fits = |form: &Form| form.mnemonic == mnemonic && takes(form, function, operands);
    machine.forms().find(|(_, form)| fits(form)).map(|(id, _)| id)
}

/// Whether a form has registers of the same files, and immediates, where the operands do. A label is no operand.
fn takes(form: &Form, function: &Function, operands: &[Operand]) -> bool {
    let wanted = form.operands.iter().filter(|operand| operand.kind != OperandKind::Target).flat_map(|operand| {
        let count = if matches!(operand.kind, OperandKind::Register(spec) if spec.pair) { 2 } else { 1 };
        std::iter::repeat_n(operand.kind.file(), count)
    });
    wanted.eq(operands.iter().map(|operand| operand.reg().map(|reg| function.file(reg))))
}
