//! The commands that show and change values.

use anyhow::{Result, anyhow, bail};
use zsim_asm::{code_address, parcel_at};

use super::{Command, Debugger, first_word, say};
use crate::expression::{Expression, parse, parse_type};
use crate::value::{Format, Kind, Type, Value};

/// The most units that one `x` shows.
const MAX_UNITS: u32 = 1 << 16;

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["print", "p"],
        arguments: "[/FORMAT] EXPRESSION",
        help: "Show the value of a C expression.\n\
               Formats: x hex, z padded hex, d signed, u unsigned, o octal, t binary, c character, a address.\n\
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
               Formats: those of 'print', f float, s string, i instruction. Sizes: b 1, h 2, w 4, g 8 bytes.\n\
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
        run: |debugger, numbers| {
            let (shown, numbers) = (&mut debugger.displays.shown, numbers.split_whitespace().collect::<Vec<_>>());
            if let Some(wrong) = numbers.iter().find(|&&word| shown.iter().all(|it| word.parse() != Ok(it.number))) {
                bail!("there is no display '{wrong}'");
            }
            shown.retain(|it| !numbers.is_empty() && numbers.iter().all(|word| word.parse() != Ok(it.number)));
            Ok(())
        },
    },
    Command {
        names: &["whatis"],
        arguments: "EXPRESSION | TYPE",
        help: "Show the type of an expression.",
        examples: &["whatis list->next"],
        run: |debugger, text| debugger.type_of(text).map(|ty| say!(debugger, "type = {ty}")),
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
    text: String,
    expression: Expression,
}

/// How `x` last showed memory, and where it ended.
#[derive(Clone, Copy, Default)]
pub struct Examined {
    letter: Option<char>,
    unit: Option<u32>,
    next: Option<(u8, u32)>,
}

impl Examined {
    /// Takes in the letters of `x/...`, and gives their count.
    fn read(&mut self, letters: &str) -> Result<u32> {
        let (digits, letters) =
            letters.split_at(letters.find(|it: char| !it.is_ascii_digit()).unwrap_or(letters.len()));
        for letter in letters.chars() {
            match ("bhwg".find(letter), letter) {
                (Some(power), _) => self.unit = Some(1 << power),
                (_, 'i') => self.letter = Some(letter),
                _ => self.letter = Format::named(letter).map(|_| Some(letter))?,
            }
        }
        let count = if digits.is_empty() { Some(1) } else { digits.parse().ok().filter(|&count| count <= MAX_UNITS) };
        count.ok_or_else(|| anyhow!("'x' shows at most {MAX_UNITS} units at a time"))
    }
}

/// The letters after a slash, and the rest.
fn split_format(arguments: &str) -> (&str, &str) {
    arguments.strip_prefix('/').map_or(("", arguments), first_word)
}

fn format_of(letters: &str) -> Result<Format> {
    match letters.chars().collect::<Vec<_>>()[..] {
        [] => Ok(Format::default()),
        [letter] => Format::named(letter),
        _ => bail!("'/{letters}' is not one format letter; counts and sizes are for 'x'"),
    }
}

impl Debugger<'_> {
    /// Keeps a value for `$N`, and gives its text.
    pub(super) fn record(&mut self, value: &Value, format: Format) -> Result<String> {
        let kept = value.snapshot(&self.session.simulator)?;
        let text = self.session.context().printer(format).show_alone(value);
        self.session.remembered.printed.push(kept);
        Ok(format!("${} = {text}", self.session.remembered.printed.len()))
    }

    pub(super) fn show_displays(&mut self) {
        let texts: Vec<String> = self.displays.shown.iter().filter_map(|it| self.display_text(it).ok()).collect();
        texts.iter().for_each(|text| say!(self, "{text}"));
    }

    fn display_text(&self, display: &Display) -> Result<String> {
        let (context, Display { number, letters, text, expression }) = (self.session.context(), display);
        let value = context.evaluate(expression)?;
        if letters.ends_with(['i', 's']) {
            let (lines, _) = self.memory_lines(letters, Some(value))?;
            return Ok(format!("{number}: x/{letters} {text}\n{}", lines.join("\n")));
        }
        let format = if letters.is_empty() { String::new() } else { format!("/{letters} ") };
        Ok(format!("{number}: {format}{text} = {}", context.printer(format_of(letters)?).show_alone(&value)))
    }

    fn type_of(&self, text: &str) -> Result<Type> {
        let context = self.session.context();
        parse_type(text, &context)?.map_or_else(|| Ok(context.value_of(text)?.ty), Ok)
    }

    fn memory_lines(&self, letters: &str, start: Option<Value>) -> Result<(Vec<String>, Examined)> {
        let (context, mut how) = (self.session.context(), self.examined);
        let (count, letter, model) = (how.read(letters)?, how.letter.unwrap_or('x'), context.model());
        let (space, mut address) = match start {
            Some(start) if letter == 'i' => (0, code_address(context.parcel(start)?)),
            Some(start) => context.address(start)?,
            None => how.next.ok_or_else(|| anyhow!("expected an address, as in 'x/8xw $sp'"))?,
        };
        let ty = match (letter, how.unit.unwrap_or(model.word_bytes())) {
            ('c', _) => Type::integer(model, 8, true),
            ('a', _) => Type::integer(model, model.pointer_bits, false),
            ('f', unit) => Type::float(unit.max(4)),
            (_, unit) => Type::integer(model, 8 * unit, false),
        };
        let printer = context.printer(Format(Some(if letter == 'x' { 'z' } else { letter })));
        let (per_line, mut lines) = (if letter == 's' { 1 } else { (16 / ty.bytes()).min(8) }, Vec::<String>::new());
        for index in 0..count {
            let unit = Value::at(ty.clone(), space, address);
            let (text, bytes) = match (letter, unit.read(context.simulator)) {
                ('i', _) => {
                    lines.push(self.instruction_line(parcel_at(address)));
                    address = code_address(context.program.flow(parcel_at(address)).1);
                    continue;
                }
                ('s', _) => printer.string(space, address),
                (_, Ok(_)) => (printer.show(&unit), ty.bytes()),
                (_, Err(error)) if index == 0 => return Err(error),
                (_, Err(_)) => break,
            };
            if index % per_line == 0 {
                let label = context.program.data_label(space, address).map(|label| format!(" {label}"));
                lines.push(format!("{address:#x}{}:", label.unwrap_or_default()));
            }
            lines.last_mut().into_iter().for_each(|line| line.extend(["\t", &text]));
            address = address.wrapping_add(bytes);
        }
        Ok((lines, Examined { next: Some((space, address)), ..how }))
    }
}

fn print(debugger: &mut Debugger, arguments: &str) -> Result<()> {
    let (letters, text) = split_format(arguments);
    let (format, expression) =
        (format_of(letters)?, parse(if text.is_empty() { "$" } else { text }, &debugger.session.context())?);
    let value = debugger.session.perform(&expression)?;
    let text = debugger.record(&value, format)?;
    say!(debugger, "{text}");
    debugger.repeat = (!matches!(expression, Expression::Assign(..))).then(|| format!("print {arguments}"));
    Ok(())
}

fn examine(debugger: &mut Debugger, arguments: &str) -> Result<()> {
    let (letters, text) = split_format(arguments);
    let start = (!text.is_empty()).then(|| debugger.session.context().value_of(text)).transpose()?;
    let lines;
    (lines, debugger.examined) = debugger.memory_lines(letters, start)?;
    lines.iter().for_each(|line| say!(debugger, "{line}"));
    debugger.repeat = Some(format!("x/{letters}"));
    Ok(())
}

fn set(debugger: &mut Debugger, arguments: &str) -> Result<()> {
    let text = match first_word(arguments) {
        ("var" | "variable", rest) if !rest.starts_with('=') => rest,
        // Scripts for gdb start with these, which ask for what is always so here.
        ("pagination" | "confirm", "off") => return Ok(()),
        _ => arguments,
    };
    let parsed = parse(text, &debugger.session.context());
    match parsed {
        Ok(assignment @ Expression::Assign(..)) => debugger.session.perform(&assignment).map(drop),
        Err(error) if text.contains('=') => Err(error),
        _ => bail!("expected an assignment, as in 'set var total = 0'"),
    }
}

fn display(debugger: &mut Debugger, arguments: &str) -> Result<()> {
    if arguments.is_empty() {
        debugger.show_displays();
        return Ok(());
    }
    let ((letters, text), number) = (split_format(arguments), debugger.displays.made + 1);
    let expression = parse(text, &debugger.session.context())?;
    let display = Display { number, letters: letters.to_owned(), text: text.to_owned(), expression };
    say!(debugger, "{}", debugger.display_text(&display)?);
    debugger.displays.shown.push(display);
    debugger.displays.made = number;
    Ok(())
}

fn ptype(debugger: &mut Debugger, text: &str) -> Result<()> {
    let (mut ty, mut stars) = (debugger.type_of(text)?, String::new());
    while let Kind::Pointer { target, .. } = ty.kind() {
        (ty, stars) = (target.clone(), stars + "*");
    }
    let bare = Type::new(ty.kind().clone());
    let opening = || bare.to_string().trim_end_matches(" {...}").to_owned();
    match ty.kind() {
        Kind::Record(record) => {
            say!(debugger, "type = {} {{", opening());
            for member in debugger.session.program.dwarf.members(record).iter() {
                let width = member.field.map(|(_, bits)| format!(" : {bits}")).unwrap_or_default();
                let declaration = format!("{}{width};", member.ty.declare(member.name.as_deref().unwrap_or("")));
                say!(debugger, "    {declaration:<40} /* at {} */", member.offset);
            }
            say!(debugger, "}} {stars}");
        }
        Kind::Enum { values, .. } => {
            let values: Vec<String> = values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
            say!(debugger, "type = {} {{{}}} {stars}", opening(), values.join(", "));
        }
        _ => say!(debugger, "type = {}", bare.declare(&stars)),
    }
    Ok(())
}
