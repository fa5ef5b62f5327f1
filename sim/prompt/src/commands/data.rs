//! The commands that show and change values.

use zsim_asm::{code_address, parcel_at};
use zsim_debug::{Address, Expression, Format, Inspector, MemoryUnit, TypeInfo, Value};
use zsim_diag::{Context, Result, bail};

use super::{Command, Prompt, first_word, say};

/// The most units that one `x` shows.
const MAX_UNITS: u32 = 1 << 16;

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["print", "p"],
        arguments: "[/FORMAT] EXPRESSION",
        help: "Show the value of a C expression.\n\
               Formats: x hex, z padded hex, d signed, u unsigned, o octal, t binary, c character, a address.\n\
               The first six show a float's bits, and f shows an integer's as a float.\n\
               'OBJECT@N' is an array of N. '$r0' is a register, and '$v0.f32' a vector's lanes.\n\
               '$3' is an earlier value, and '$' the last. There are also $pc, $bank, $carry and $cycles.",
        examples: &[
            "print list->next->name",
            "print/x flags & 0xf0",
            "print *samples@8",
            "print $v0.i32",
            "print (char *) $i0",
        ],
        run: print,
    },
    Command {
        names: &["x"],
        arguments: "[/COUNT FORMAT SIZE] [ADDRESS]",
        help: "Show memory.\n\
               Formats: those of 'print', s string, i instruction. Sizes: b 1, h 2, w 4, g 8 bytes.\n\
               Without an address, it goes on from the last.",
        examples: &["x/8xw $sp", "x/16xb buffer", "x/s name", "x/5i $pc"],
        run: examine,
    },
    Command {
        names: &["set"],
        arguments: "[var] OBJECT = EXPRESSION",
        help: "Change a variable, memory or a register, or name a value.\n\
               The past stays as it was, and the future is run afresh.",
        examples: &["set var total = 0", "set $r1 = 5", "set $v0.f32[2] = 1.5", "set $head = list->next"],
        run: set,
    },
    Command {
        names: &["display"],
        arguments: "[/FORMAT] [EXPRESSION]",
        help: "Show an expression at every stop where it has a meaning.\nThe formats i and s work as in 'x'.",
        examples: &["display total", "display/x $r0", "display/i $pc"],
        run: display,
    },
    Command {
        names: &["undisplay"],
        arguments: "[NUMBER...]",
        help: "Remove some displays, or all of them.",
        examples: &["undisplay 1"],
        run: undisplay,
    },
    Command {
        names: &["whatis"],
        arguments: "EXPRESSION | TYPE",
        help: "Show the type of an expression.",
        examples: &["whatis list->next"],
        run: |prompt, text| {
            say!(prompt, "type = {}", prompt.session.inspector().type_of(text)?);
            Ok(())
        },
    },
    Command {
        names: &["ptype"],
        arguments: "EXPRESSION | TYPE",
        help: "Show a type with its members and their offsets.",
        examples: &["ptype struct node", "ptype *list"],
        run: ptype,
    },
];

#[derive(Default)]
pub struct Displays {
    shown: Vec<Display>,
    made: u32,
}

struct Display {
    number: u32,
    letters: String,
    expression: Expression,
}

/// How `x` last showed memory, and where it ended.
#[derive(Clone, Copy, Default)]
pub struct Examined {
    letter: Option<char>,
    unit_bytes: Option<u32>,
    next: Option<Address>,
}

impl Examined {
    /// Takes in the letters of `x/...`, and gives their count.
    fn read(&mut self, text: &str) -> Result<u32> {
        let letters = text.trim_start_matches(|character: char| character.is_ascii_digit());
        for letter in letters.chars() {
            if let Some(power) = "bhwg".find(letter) {
                self.unit_bytes = Some(1 << power);
                continue;
            }
            if letter != 'i' {
                format_named(letter)?;
            }
            self.letter = Some(letter);
        }
        let digits = &text[..text.len() - letters.len()];
        let count = if digits.is_empty() { Some(1) } else { digits.parse().ok().filter(|&count| count <= MAX_UNITS) };
        count.with_context(|| format!("'x' shows at most {MAX_UNITS} units at a time"))
    }
}

fn format_named(letter: char) -> Result<Format> {
    Ok(match letter {
        'x' => Format::Hex,
        'z' => Format::PaddedHex,
        'd' => Format::Signed,
        'u' => Format::Unsigned,
        'o' => Format::Octal,
        't' => Format::Binary,
        'c' => Format::Character,
        'f' => Format::Float,
        'a' => Format::Address,
        's' => Format::Natural,
        _ => bail!("'{letter}' is not a format; use x (hex), z (padded hex), d, u, o, t (binary), c, f, a or s"),
    })
}

/// The letters after a slash, and the rest.
fn split_format(arguments: &str) -> (&str, &str) {
    arguments.strip_prefix('/').map_or(("", arguments), first_word)
}

fn format_of(letters: &str) -> Result<Format> {
    match letters.chars().collect::<Vec<_>>()[..] {
        [] => Ok(Format::Natural),
        [letter] => format_named(letter),
        _ => bail!("'/{letters}' is not one format letter; counts and sizes are for 'x'"),
    }
}

/// A value, with a mark if its memory may be out of date.
pub fn value_text(inspector: &Inspector, value: &Value, format: Format) -> String {
    let mark = if inspector.may_have_pending_store(value) { " <a store may be pending>" } else { "" };
    inspector.format(value, format) + mark
}

/// The same, with the type of a pointer or a function, which its value does not tell.
fn typed_value_text(inspector: &Inspector, value: &Value, format: Format) -> String {
    let (ty, text) = (value.ty(), value_text(inspector, value, format));
    if format != Format::Natural || value.is_optimised_out() {
        text
    } else if ty.pointee().is_some_and(|(target, _)| !target.is_character()) {
        format!("({ty}) {text}")
    } else if ty.is_function() {
        format!("{{{ty}}} {text}")
    } else {
        text
    }
}

impl Prompt {
    /// Keeps a value for `$N`, and gives its text.
    pub(super) fn record(&mut self, value: &Value, format: Format) -> Result<String> {
        let number = self.session.remember(value)?;
        Ok(format!("${number} = {}", typed_value_text(&self.session.inspector(), value, format)))
    }

    pub(super) fn show_displays(&mut self) {
        for display in &self.displays.shown {
            if let Ok(text) = self.display_text(display) {
                say!(self, "{text}");
            }
        }
    }

    fn display_text(&self, Display { number, letters, expression }: &Display) -> Result<String> {
        let inspector = self.session.inspector();
        let (text, value) = (expression.text(), inspector.evaluate(expression)?);
        if letters.ends_with(['i', 's']) {
            let (lines, _) = self.memory_lines(letters, Some(&value))?;
            return Ok(format!("{number}: x/{letters} {text}\n{}", lines.join("\n")));
        }
        let format = if letters.is_empty() { String::new() } else { format!("/{letters} ") };
        Ok(format!("{number}: {format}{text} = {}", typed_value_text(&inspector, &value, format_of(letters)?)))
    }

    /// What `x` shows, and how it would go on from there.
    fn memory_lines(&self, letters: &str, start: Option<&Value>) -> Result<(Vec<String>, Examined)> {
        let inspector = self.session.inspector();
        let mut how = self.examined;
        let count = how.read(letters)?;
        let letter = how.letter.unwrap_or('x');
        let start = match start {
            Some(start) if letter == 'i' => Address { space: 0, address: code_address(inspector.parcel(start)?) },
            Some(start) => inspector.pointed_to(start)?,
            None => how.next.context("expected an address, as in 'x/8xw $sp'")?,
        };

        let bytes = how.unit_bytes.unwrap_or(self.session.program().machine().model.word_bytes());
        let (lines, end) = match letter {
            'i' => self.instruction_lines(start.address, count),
            's' => self.data_lines(start, MemoryUnit::Text, count)?,
            'x' => self.data_lines(start, MemoryUnit::Number { bytes, format: Format::PaddedHex }, count)?,
            _ => self.data_lines(start, MemoryUnit::Number { bytes, format: format_named(letter)? }, count)?,
        };
        Ok((lines, Examined { next: Some(Address { address: end, ..start }), ..how }))
    }

    /// The lines, and the address after them.
    fn instruction_lines(&self, mut address: u32, count: u32) -> (Vec<String>, u32) {
        let mut lines = Vec::new();
        for _ in 0..count {
            let instruction = self.session.program().disassemble_one(parcel_at(address));
            lines.push(self.instruction_line(&instruction));
            address = code_address(instruction.next);
        }
        (lines, address)
    }

    fn data_lines(&self, start: Address, unit: MemoryUnit, count: u32) -> Result<(Vec<String>, u32)> {
        let cells = self.session.inspector().examine(start, unit, count)?;
        let per_line = match cells.first() {
            Some(first) if unit != MemoryUnit::Text => (16 / first.bytes).min(8),
            _ => 1,
        };
        let mut lines = Vec::new();
        for row in cells.chunks(per_line as usize) {
            let label = self.session.program().data_label(start.space, row[0].address).map(|label| format!(" {label}"));
            let texts: Vec<&str> = row.iter().map(|cell| cell.text.as_str()).collect();
            lines.push(format!("{:#x}{}:\t{}", row[0].address, label.unwrap_or_default(), texts.join("\t")));
        }
        Ok((lines, cells.last().map_or(start.address, |last| last.address.wrapping_add(last.bytes))))
    }
}

fn print(prompt: &mut Prompt, arguments: &str) -> Result<()> {
    let (letters, text) = split_format(arguments);
    let format = format_of(letters)?;
    let expression = prompt.session.inspector().parse(if text.is_empty() { "$" } else { text })?;
    let value = prompt.session.perform(&expression)?;
    let text = prompt.record(&value, format)?;
    say!(prompt, "{text}");
    if !expression.is_assignment() {
        prompt.repeat = Some(format!("print {arguments}"));
    }
    Ok(())
}

fn examine(prompt: &mut Prompt, arguments: &str) -> Result<()> {
    let (letters, text) = split_format(arguments);
    let start = if text.is_empty() { None } else { Some(prompt.session.inspector().value_of(text)?) };
    let (lines, examined) = prompt.memory_lines(letters, start.as_ref())?;
    for line in lines {
        say!(prompt, "{line}");
    }
    prompt.examined = examined;
    prompt.repeat = Some(format!("x/{letters}"));
    Ok(())
}

fn set(prompt: &mut Prompt, arguments: &str) -> Result<()> {
    let text = match first_word(arguments) {
        ("var" | "variable", rest) if !rest.starts_with('=') => rest,
        // Scripts for gdb start with these, which ask for what is always so here.
        ("pagination" | "confirm", "off") => return Ok(()),
        _ => arguments,
    };
    let parsed = prompt.session.inspector().parse(text);
    match parsed {
        Ok(expression) if expression.is_assignment() => prompt.session.perform(&expression).map(drop),
        Err(error) if text.contains('=') => Err(error),
        _ => bail!("expected an assignment, as in 'set var total = 0'"),
    }
}

fn display(prompt: &mut Prompt, arguments: &str) -> Result<()> {
    if arguments.is_empty() {
        prompt.show_displays();
        return Ok(());
    }
    let (letters, text) = split_format(arguments);
    let expression = prompt.session.inspector().parse(text)?;
    let display = Display { number: prompt.displays.made + 1, letters: letters.to_owned(), expression };
    say!(prompt, "{}", prompt.display_text(&display)?);
    prompt.displays.made = display.number;
    prompt.displays.shown.push(display);
    Ok(())
}

fn undisplay(prompt: &mut Prompt, numbers: &str) -> Result<()> {
    let shown = &mut prompt.displays.shown;
    let mut chosen = Vec::new();
    for word in numbers.split_whitespace() {
        let number = word.parse().ok().filter(|&number: &u32| shown.iter().any(|display| display.number == number));
        chosen.push(number.with_context(|| format!("there is no display '{word}'"))?);
    }
    shown.retain(|display| !chosen.is_empty() && !chosen.contains(&display.number));
    Ok(())
}

fn ptype(prompt: &mut Prompt, text: &str) -> Result<()> {
    let mut ty = prompt.session.inspector().type_of(text)?;
    let mut stars = String::new();
    while let Some((target, _)) = ty.pointee() {
        ty = target;
        stars.push('*');
    }

    let ty = ty.unqualified();
    let name = ty.to_string();
    let name = name.trim_end_matches(" {...}");
    match ty.info() {
        Some(TypeInfo::Record { members, .. }) => {
            say!(prompt, "type = {name} {{");
            for member in members {
                let width = member.bits.map(|bits| format!(" : {bits}")).unwrap_or_default();
                let declaration = format!("{}{width};", member.ty.declare(member.name.as_deref().unwrap_or("")));
                say!(prompt, "    {declaration:<40} /* at {} */", member.bit_offset / 8);
            }
            say!(prompt, "}} {stars}");
        }
        Some(TypeInfo::Enum { values, .. }) => {
            let values: Vec<String> = values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
            say!(prompt, "type = {name} {{{}}} {stars}", values.join(", "));
        }
        _ => say!(prompt, "type = {}", ty.declare(&stars)),
    }
    Ok(())
}
