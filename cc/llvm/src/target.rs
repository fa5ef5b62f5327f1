//! `target triple`, `target datalayout` and the module's flags: whether the file suits the machine, and how it aligns data.

use zsim_ir::{Convention, DataModel, Type};

use crate::lexer::Token;
use crate::reader::{Reader, Result};

/// The alignments, in bytes, that a data layout string gives.
pub struct Alignments {
    entries: Vec<TypeAlignment>,
}

struct TypeAlignment {
    /// `i`, `f` or `v`.
    letter: char,
    bits: u32,
    align: u32,
}

impl Alignments {
    pub fn of(&self, letter: char, bits: u32) -> u32 {
        let listed = || self.entries.iter().filter(|entry| entry.letter == letter);
        let mut found = listed().find(|entry| entry.bits == bits);
        if found.is_none() && letter == 'i' {
            // An integer of an unlisted width is aligned as the next wider one, or else as the widest.
            let next_wider = listed().filter(|entry| entry.bits > bits).min_by_key(|entry| entry.bits);
            found = next_wider.or(listed().max_by_key(|entry| entry.bits));
        }
        found.map_or(bits.div_ceil(8).next_power_of_two(), |entry| entry.align)
    }
}

/// The widths of `int` and of a pointer, for the architectures whose conventions we follow.
fn model_of(architecture: &str) -> Option<DataModel> {
    match architecture {
        "riscv32" => Some(DataModel::ILP32),
        "msp430" => Some(DataModel { word_bits: 16, pointer_bits: 16 }),
        _ => None,
    }
}

impl Reader<'_> {
    pub fn triple(&self, token: Token) -> Result<()> {
        let (triple, model) = (token.name(), self.module.model);
        let DataModel { word_bits, pointer_bits } = model;
        let problem = match model_of(triple.split('-').next().unwrap_or("")) {
            _ if triple.is_empty() => return Ok(()),
            Some(theirs) if theirs == model => return Ok(()),
            Some(theirs) => format!(
                "'{triple}' has a {}-bit int and {}-bit pointers, but this machine has {word_bits} and {pointer_bits}",
                theirs.word_bits, theirs.pointer_bits
            ),
            None => format!("IR for '{triple}' is not supported: its types and calls differ from this machine's"),
        };
        let advice = match ["riscv32", "msp430"].into_iter().find(|name| model_of(name) == Some(model)) {
            Some(name) => format!("make the IR with 'clang --target={name}'"),
            None => "no target of clang has this machine's widths; IR written by hand needs no triple".to_owned(),
        };
        Err(self.error(token, problem).help(advice).into())
    }

    pub fn read_module_flags(&mut self) -> Result<()> {
        self.wide_character_bytes = self.module_flag("wchar_size").and_then(|size| size.word().parse().ok());
        match self.module_flag("target-abi") {
            None => {}
            Some(abi) if matches!(abi.text, b"" | b"ilp32") => {}
            Some(abi) if matches!(abi.text, b"ilp32f" | b"ilp32d") => {
                self.module.calls.convention = Convention::LlvmHardFloat
            }
            // ilp32e lays out variable arguments in another way.
            Some(abi) => {
                let error = self.unsupported(abi, format!("the ABI '{}'", abi.name()));
                return Err(error.help("make the IR with 'clang -march=rv32i -mabi=ilp32'").into());
            }
        }
        Ok(())
    }

    pub fn data_layout(&self, token: Token) -> Result<Option<Alignments>> {
        let (layout, pointer_align) = (token.name(), self.module.model.align(Type::PTR) * 8);
        let defaults = [(8, 1), (16, 2), (32, 4), (64, 4)];
        let mut entries = Vec::from(defaults.map(|(bits, align)| TypeAlignment { letter: 'i', bits, align }));
        for specification in layout.split('-') {
            let mut fields = specification.get(1..).unwrap_or("").split(':').map(|field| field.parse::<u32>().ok());
            match (specification.chars().next(), fields.next().flatten(), fields.next().flatten()) {
                (Some('E'), ..) => return Err(self.unsupported(token, "a big-endian data layout")),
                (Some('p'), _, Some(bits)) if bits != self.module.model.pointer_bits => {
                    let ours = self.module.model.pointer_bits;
                    return Err(self
                        .error(token, format!("this layout has {bits}-bit pointers, but the machine's have {ours}")));
                }
                (Some('p'), ..) if fields.next().flatten().is_some_and(|align| align != pointer_align) => {
                    return Err(self.error(
                        token,
                        format!("the machine aligns pointers to {pointer_align} bits, and this layout does not"),
                    ));
                }
                (Some('a'), _, Some(9..)) => return Err(self.unsupported(token, "a least alignment for structures")),
                (Some(letter @ ('i' | 'f' | 'v')), Some(bits), Some(align)) if (align / 8).is_power_of_two() => {
                    entries.retain(|entry| (entry.letter, entry.bits) != (letter, bits));
                    entries.push(TypeAlignment { letter, bits, align: align / 8 });
                }
                _ => {}
            }
        }
        Ok((!layout.is_empty()).then_some(Alignments { entries }))
    }
}
