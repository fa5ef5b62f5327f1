//! Reads one line of an `asm` template as a form of the machine and its operands.

use zsim_ir::{AsmConstraint, InlineAssembly};
use zsim_isa::{
    AddressPiece, AddressSyntax, File, Form, FormId, Machine, Modifiers, OperandKind, Reach, Register, RegisterSpec,
};

/// A register, as far as the template can tell.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Location {
    /// Whichever the compiler gives to this operand. Outputs are numbered first.
    Operand(usize),
    Named(Register),
}

#[derive(Clone, Copy)]
pub(super) enum Argument {
    Register(Location, Modifiers),
    /// The lower of two named registers.
    Pair(Register),
    Literal(i128),
    /// The constant that is this operand.
    Constant(usize),
}

pub(super) struct Line {
    /// The predicate, and whether it is negated.
    pub guard: Option<(Location, bool)>,
    pub form: FormId,
    pub arguments: Vec<Argument>,
}

pub(super) fn constraint(assembly: &InlineAssembly, number: usize) -> Option<AsmConstraint> {
    assembly.outputs.iter().chain(&assembly.inputs).nth(number).copied()
}

/// Where an operand is. A tied input is where its output is.
pub(super) fn location(assembly: &InlineAssembly, number: usize) -> Option<Location> {
    match constraint(assembly, number)? {
        AsmConstraint::Tied(output) => location(assembly, output.into()),
        AsmConstraint::Fixed(register) => Some(Location::Named(register)),
        _ => Some(Location::Operand(number)),
    }
}

/// (`(` `!`? predicate `)`)? mnemonic (operand (`,` operand)*)?
pub(super) fn parse(machine: &Machine, assembly: &InlineAssembly, text: &str) -> Option<Line> {
    let reader = Reader { machine, assembly };
    let (mut rest, mut guard) = (text.trim(), None);
    if let Some((inside, after)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        let predicate = reader.location(inside.strip_prefix('!').unwrap_or(inside))?;
        if reader.class(predicate)?.0 != File::Predicate {
            return None;
        }
        (rest, guard) = (after.trim_start(), Some((predicate, inside.starts_with('!'))));
    }
    let (mnemonic, operands) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let operands = operands.split(',').map(str::trim).filter(|operand| !operand.is_empty());
    let operands: Vec<String> = operands.map(|operand| reader.as_printed(operand)).collect();
    let mut forms = machine.forms().filter(|(_, form)| form.mnemonic == mnemonic);
    forms.find_map(|(id, form)| {
        let arguments = reader.arguments(form, &operands)?;
        (guard.is_none() || machine.takes_guard(form)).then_some(Line { guard, form: id, arguments })
    })
}

struct Reader<'a> {
    machine: &'a Machine,
    assembly: &'a InlineAssembly,
}

fn operand_number(word: &str) -> Option<usize> {
    word.strip_prefix('%')?.parse().ok()
}

/// Decimal or hexadecimal.
fn literal(word: &str) -> Option<i128> {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let magnitude = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None if digits.len() > 1 && digits.starts_with('0') => return None,
        None => digits.parse().ok()?,
    };
    Some(if word.starts_with('-') { -i128::from(magnitude) } else { magnitude.into() })
}

/// The word for each operand of an address, with the operand's position, if the address is written in this syntax.
fn address_operands<'t>(syntax: &AddressSyntax, text: &'t str) -> Option<Vec<(u8, &'t str)>> {
    let (mut rest, mut words) = (text, Vec::new());
    for piece in &syntax.pieces {
        match piece {
            AddressPiece::Text(punctuation) => {
                for letter in punctuation.chars().filter(|&letter| letter != ' ') {
                    rest = rest.trim_start().strip_prefix(letter)?;
                }
            }
            AddressPiece::Operand(position) => {
                let end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '%');
                let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
                words.push((*position, word));
                rest = after;
            }
        }
        rest = rest.trim_start();
    }
    rest.is_empty().then_some(words)
}

impl Reader<'_> {
    fn arguments(&self, form: &Form, operands: &[String]) -> Option<Vec<Argument>> {
        let mut words: Vec<&str> = operands.iter().map(String::as_str).collect();
        // An address may have commas of its own.
        let address = words.get(1..).unwrap_or_default().join(",");
        if let Some(syntax) = &form.address {
            words = vec![*words.first()?; form.operands.len()];
            for (position, word) in address_operands(syntax, &address)? {
                words[usize::from(position)] = word;
            }
        }
        if words.len() != form.operands.len() {
            return None;
        }
        form.operands.iter().zip(words).map(|(spec, word)| self.argument(spec.kind, word)).collect()
    }

    /// An operand in memory is printed as an index register in brackets.
    fn as_printed(&self, word: &str) -> String {
        let constraint = operand_number(word).and_then(|number| constraint(self.assembly, number));
        if constraint == Some(AsmConstraint::Memory) { format!("[{word}]") } else { word.to_owned() }
    }

    fn argument(&self, kind: OperandKind, word: &str) -> Option<Argument> {
        match kind {
            OperandKind::Register(spec) if spec.pair => {
                let (low, high) = word.split_once(':')?;
                let (Location::Named(low), Location::Named(high)) = (self.location(low)?, self.location(high)?) else {
                    return None;
                };
                let is_pair = self.machine.admits(spec, low) && high == low.upper_half();
                (is_pair && self.suits(Location::Named(low), spec)).then_some(Argument::Pair(low))
            }
            OperandKind::Register(spec) => {
                let unsigned = word.strip_prefix('-').unwrap_or(word);
                let name = unsigned.strip_prefix('|').and_then(|rest| rest.strip_suffix('|')).unwrap_or(unsigned);
                let modifiers = Modifiers { negate: unsigned != word, absolute: name != unsigned };
                let location = self.location(name)?;
                let is_allowed = self.suits(location, spec) && (name == word || spec.modifiers.is_some());
                is_allowed.then_some(Argument::Register(location, modifiers))
            }
            OperandKind::Immediate { .. } | OperandKind::Number { .. } => match operand_number(word) {
                Some(number) => {
                    let is_constant = constraint(self.assembly, number)? == AsmConstraint::Immediate;
                    is_constant.then_some(Argument::Constant(number))
                }
                None => literal(word).map(Argument::Literal),
            },
            OperandKind::Target => None,
        }
    }

    fn location(&self, word: &str) -> Option<Location> {
        match operand_number(word) {
            Some(number) => location(self.assembly, number),
            None => self.machine.register_named(word).map(Location::Named),
        }
    }

    /// A register's file, and the narrowest reach that is sure to include it. Compiled code runs `asm` in bank 0.
    fn class(&self, location: Location) -> Option<(File, Reach)> {
        match location {
            Location::Named(register) => Some((register.file, reach_of(self.machine, register))),
            Location::Operand(number) => match constraint(self.assembly, number)? {
                AsmConstraint::Register(file, reach) => Some((file, reach)),
                AsmConstraint::Memory => Some((File::Index, Reach::Any)),
                _ => None,
            },
        }
    }

    fn suits(&self, location: Location, spec: RegisterSpec) -> bool {
        self.class(location).is_some_and(|(file, reach)| file == spec.file && reach >= spec.reach)
    }
}

/// The narrowest reach that includes a register while bank 0 is current.
pub(crate) fn reach_of(machine: &Machine, register: Register) -> Reach {
    let number = u32::from(register.number);
    if register.file != File::General || number >= machine.banks.registers {
        Reach::Any
    } else if number >= machine.banks.memory_registers {
        Reach::Bank
    } else {
        Reach::Memory
    }
}
