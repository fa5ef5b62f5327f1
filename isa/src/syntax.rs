//! How registers, types, forms and instructions are spelled.

use std::fmt::{self, Display, Write};

use crate::{
    AddressPiece, File, Form, Guard, Instruction, Machine, Modifiers, Operand, OperandKind, Register, Scalar, Type,
    signed,
};

impl File {
    /// What its registers' names start with.
    pub const fn prefix(self) -> &'static str {
        match self {
            File::General => "r",
            File::Index => "i",
            File::Modify => "m",
            File::Predicate => "p",
            File::Vector => "v",
            File::Link => "lr",
            File::Carry => "carry",
        }
    }

    pub(crate) fn with_prefix(prefix: &str) -> Option<File> {
        File::ALL.into_iter().find(|file| file.prefix().eq_ignore_ascii_case(prefix) && *file != File::Carry)
    }
}

impl Register {
    /// The register of this name in either case, where `sp` is the index register of this number.
    pub fn named(name: &str, stack_pointer: u8) -> Option<Register> {
        if name.eq_ignore_ascii_case("sp") {
            return Some(Register::new(File::Index, stack_pointer));
        }
        if name.eq_ignore_ascii_case("lr") {
            return Some(Register::new(File::Link, 0));
        }
        let (prefix, digits) = name.split_at_checked(1)?;
        let plain = digits == "0" || digits.starts_with(|first| matches!(first, '1'..='9'));
        let number = digits.parse().ok().filter(|_| plain)?;
        Some(Register::new(File::with_prefix(prefix)?, number))
    }
}

impl Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file.prefix())?;
        if matches!(self.file, File::Link | File::Carry) { Ok(()) } else { self.number.fmt(f) }
    }
}

impl Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}p{})", if self.negated { "!" } else { "" }, self.predicate)
    }
}

const MAX_LANES: u16 = 4096;

impl Type {
    /// Reads a type as it is printed, such as `i24`, `ptr1` or `f32x4`.
    pub fn named(name: &str) -> Option<Type> {
        let (lane, lanes) = match name.split_once('x') {
            Some((lane, lanes)) => (lane, lanes.parse().ok().filter(|lanes| (2..=MAX_LANES).contains(lanes))?),
            None => (name, 1),
        };
        let is_width = |&bits: &u8| (1..=crate::MAX_INT_BITS).contains(&bits.into());
        let lane = match lane {
            "f32" => Scalar::F32,
            "f64" => Scalar::F64,
            "ptr" => Scalar::Ptr(0),
            _ if let Some(space) = lane.strip_prefix("ptr") => Scalar::Ptr(space.parse().ok()?),
            _ => Scalar::Int(lane.strip_prefix('i')?.parse().ok().filter(is_width)?),
        };
        Some(Type { lane, lanes })
    }
}

impl OperandKind {
    /// Its name in a form's signature.
    pub const fn name(self) -> &'static str {
        match self {
            OperandKind::Register(spec) if spec.pair => "pair",
            OperandKind::Register(spec) => spec.file.prefix(),
            OperandKind::Immediate { .. } => "imm",
            OperandKind::Number { .. } => "number",
            OperandKind::Target => "label",
        }
    }

    /// The file of a register operand.
    pub const fn file(self) -> Option<File> {
        if let OperandKind::Register(spec) = self { Some(spec.file) } else { None }
    }
}

impl Form {
    /// Writes the mnemonic and the punctuation. `operand` writes the operand at a position.
    pub fn write<W: Write>(&self, out: &mut W, mut operand: impl FnMut(&mut W, usize) -> fmt::Result) -> fmt::Result {
        out.write_str(&self.mnemonic)?;
        let listed = if self.address.is_some() { 1 } else { self.operands.len() };
        for position in 0..listed {
            out.write_str(if position == 0 { " " } else { ", " })?;
            operand(out, position)?;
        }
        if let Some(address) = &self.address {
            out.write_str(", ")?;
            for piece in &address.pieces {
                match piece {
                    AddressPiece::Text(text) => out.write_str(text)?,
                    AddressPiece::Operand(position) => operand(out, usize::from(*position))?,
                }
            }
        }
        Ok(())
    }

    /// The mnemonic and the kinds of operand, such as `ld r, [i += m]`. No two forms of a machine share one.
    pub fn signature(&self) -> String {
        let mut text = String::new();
        let written = self.write(&mut text, |text, index| text.write_str(self.operands[index].kind.name()));
        written.expect("a string takes any text");
        text
    }
}

impl Machine {
    /// The register of this name in either case, `sp` included, whether or not the machine has that many.
    pub fn register_named(&self, name: &str) -> Option<Register> {
        Register::named(name, self.stack_pointer().number)
    }

    /// A register as an operand of this kind, such as `sp`, `-|v1|` or `r0:r1`.
    pub fn display_register(&self, kind: OperandKind, register: Register, modifiers: Modifiers) -> impl Display {
        let is_stack_pointer = register == self.stack_pointer();
        fmt::from_fn(move |f| match kind {
            _ if is_stack_pointer => f.write_str("sp"),
            OperandKind::Register(spec) if spec.pair => write!(f, "{register}:r{}", u32::from(register.number) + 1),
            _ => {
                let bar = if modifiers.absolute { "|" } else { "" };
                write!(f, "{}{bar}{register}{bar}", if modifiers.negate { "-" } else { "" })
            }
        })
    }

    /// An instruction in assembly syntax. A target is a parcel number.
    pub fn display<'a>(&'a self, instruction: &'a Instruction) -> impl Display + 'a {
        self.display_naming(instruction, None)
    }

    /// As `display`, with a name in place of the immediate or the target.
    pub fn display_naming<'a>(&'a self, instruction: &'a Instruction, name: Option<&'a str>) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            let form = self.form(instruction.form);
            let mut text = instruction.guard.map_or(String::new(), |guard| format!("{guard} "));
            form.write(&mut text, |text, index| match (form.operands[index].kind, instruction.operands[index]) {
                (kind, Operand::Register(register, modifiers)) => {
                    write!(text, "{}", self.display_register(kind, register, modifiers))
                }
                (OperandKind::Immediate { .. } | OperandKind::Target, _) if let Some(name) = name => {
                    text.write_str(name)
                }
                (OperandKind::Immediate { bits }, Operand::Value { value, symbolic: false }) => {
                    write!(text, "{}", signed(value.into(), bits))
                }
                (OperandKind::Number { .. }, Operand::Value { value, .. }) => write!(text, "{value}"),
                (_, Operand::Value { value, .. }) => write!(text, "{value:#x}"),
            })?;
            f.pad(&text)
        })
    }
}
