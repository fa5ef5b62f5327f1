//! How registers, types, forms and instructions are spelled.

use std::fmt::{self, Display, Write};

use crate::{
    AddressPiece, File, Form, Guard, Instruction, Machine, Modifiers, Operand, OperandKind, Register, Scalar, Type,
    signed,
};

impl File {
    /// What its registers' names start with. Those of the system and further files serve only where no machine is at
    /// hand to name them.
    pub const fn prefix(self) -> &'static str {
        match self {
            File::General => "r",
            File::Index => "i",
            File::Modify => "m",
            File::Predicate => "p",
            File::Vector => "v",
            File::Link => "lr",
            File::Carry => "carry",
            File::System => "system",
            File::Further(number) => ["xa", "xb", "xc", "xd"][number as usize],
        }
    }

    /// The one of the usual files whose registers' names start so, in either case.
    pub(crate) fn with_prefix(prefix: &str) -> Option<File> {
        let usual = [File::General, File::Index, File::Modify, File::Predicate, File::Vector, File::Link];
        usual.into_iter().find(|file| file.prefix().eq_ignore_ascii_case(prefix))
    }
}

/// The names of the system registers of interrupts, in order.
pub(crate) const INTERRUPT_REGISTERS: [&str; Register::FIRST_OF_LOOPS as usize] = ["ie", "epc", "es", "ep"];
/// What the names of a loop's count, start and end start with.
pub(crate) const LOOP_PREFIXES: [&str; 3] = ["lc", "ls", "le"];

/// Splits a name such as `r12` at its number, which has no leading zero.
pub(crate) fn split_number(name: &str) -> Option<(&str, u8)> {
    let (prefix, digits) = name.split_at(name.find(|letter: char| letter.is_ascii_digit())?);
    let is_plain = digits == "0" || !digits.starts_with('0');
    Some((prefix, digits.parse().ok().filter(|_| is_plain)?))
}

impl Register {
    /// The register of the usual files that has this name in either case, where `sp` is the index register of this
    /// number.
    pub fn named(name: &str, stack_pointer: u8) -> Option<Register> {
        if name.eq_ignore_ascii_case("sp") {
            return Some(Register::new(File::Index, stack_pointer));
        }
        if name.eq_ignore_ascii_case("lr") {
            return Some(Register::new(File::Link, 0));
        }
        let (prefix, number) = split_number(name)?;
        Some(Register::new(File::with_prefix(prefix).filter(|&file| file != File::Link)?, number))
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

    /// The kind of the operand at a position, as a machine file has it.
    pub fn kind_name(&self, position: usize) -> &str {
        let further = self.file_names.iter().find(|&&(at, _)| usize::from(at) == position);
        further.map_or(self.operands[position].kind.name(), |(_, name)| name)
    }

    /// The mnemonic and the kinds of operand, such as `ld r, [i += m]`. No two forms of a machine share one.
    pub fn signature(&self) -> String {
        let mut text = String::new();
        let written = self.write(&mut text, |text, index| text.write_str(self.kind_name(index)));
        written.expect("a string takes any text");
        text
    }
}

/// What to write in place of an instruction's numbers.
#[derive(Clone, Copy, Default)]
pub struct OperandNames<'a> {
    pub immediate: Option<&'a str>,
    pub target: Option<&'a str>,
}

impl Machine {
    /// The register of this name in either case, `sp` included, whether or not the machine has that many.
    pub fn register_named(&self, name: &str) -> Option<Register> {
        let usual = Register::named(name, self.stack_pointer().number);
        usual.or_else(|| self.system_register_named(name)).or_else(|| {
            let (prefix, number) = split_number(name)?;
            Some(Register::new(self.further_file_with_prefix(prefix)?, number))
        })
    }

    fn system_register_named(&self, name: &str) -> Option<Register> {
        let position = |names: &[&str], name: &str| names.iter().position(|known| known.eq_ignore_ascii_case(name));
        if self.count(File::System) == 0 {
            return None;
        }
        let number = match split_number(name) {
            None => position(&INTERRUPT_REGISTERS, name)? as u8,
            Some((_, level)) if u32::from(level) >= self.loop_depth => return None,
            Some((prefix, level)) => {
                Register::loop_count(level.into()).number + position(&LOOP_PREFIXES, prefix)? as u8
            }
        };
        Some(Register::new(File::System, number)).filter(|&register| self.has_register(register))
    }

    pub(crate) fn further_file_with_prefix(&self, prefix: &str) -> Option<File> {
        let number = self.files.iter().position(|file| file.prefix.eq_ignore_ascii_case(prefix))?;
        Some(File::Further(number as u8))
    }

    /// A register's name as users see it, such as `r1`, `sp`, `a0` or `epc`.
    pub fn register_name(&self, register: Register) -> impl Display {
        let number = usize::from(register.number);
        fmt::from_fn(move |f| match register.file {
            _ if register == self.stack_pointer() => f.pad("sp"),
            File::System => match number.checked_sub(INTERRUPT_REGISTERS.len()) {
                None => f.pad(INTERRUPT_REGISTERS[number]),
                Some(of_loops) => f.pad(&format!("{}{}", LOOP_PREFIXES[of_loops % 3], of_loops / 3)),
            },
            File::Further(file) if let Some(file) = self.files.get(usize::from(file)) => {
                f.pad(&format!("{}{number}", file.prefix))
            }
            _ => f.pad(&register.to_string()),
        })
    }

    /// A register as an operand of this kind, such as `sp`, `-|v1|` or `r0:r1`.
    pub fn display_register(&self, kind: OperandKind, register: Register, modifiers: Modifiers) -> impl Display {
        fmt::from_fn(move |f| match kind {
            OperandKind::Register(spec) if spec.pair => write!(f, "{register}:r{}", u32::from(register.number) + 1),
            _ => {
                let register = self.register_name(register);
                let bar = if modifiers.absolute { "|" } else { "" };
                write!(f, "{}{bar}{register}{bar}", if modifiers.negate { "-" } else { "" })
            }
        })
    }

    /// An instruction in assembly syntax. A target is a parcel number.
    pub fn display<'a>(&'a self, instruction: &'a Instruction) -> impl Display + 'a {
        self.display_naming(instruction, OperandNames::default())
    }

    /// As `display`, with names in place of the immediate and the target.
    pub fn display_naming<'a>(&'a self, instruction: &'a Instruction, names: OperandNames<'a>) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            let form = self.form(instruction.form);
            let mut text = instruction.guard.map_or(String::new(), |guard| format!("{guard} "));
            form.write(&mut text, |text, index| match (form.operands[index].kind, instruction.operands[index]) {
                (kind, Operand::Register(register, modifiers)) => {
                    write!(text, "{}", self.display_register(kind, register, modifiers))
                }
                (OperandKind::Immediate { .. }, _) if let Some(name) = names.immediate => text.write_str(name),
                (OperandKind::Target, _) if let Some(name) = names.target => text.write_str(name),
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
