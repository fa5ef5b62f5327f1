//! The commands that show source lines and instructions.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zsim_asm::{code_address, parcel_at};
use zsim_debug::{DisassembledInstruction, Line, Location};
use zsim_diag::{Result, bail, ensure};
use zsim_report::source::Source;

use super::{Command, Prompt, say};

const LISTED_LINES: u32 = 10;

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["list", "l"],
        arguments: "[LOCATION | FIRST,LAST | -]",
        help: "Show ten source lines around a location.\n\
               Alone, it goes on from the last ones shown; '-' shows those before.",
        examples: &["list", "list filter", "list filter.c:42", "list 10,30"],
        run: list,
    },
    Command {
        names: &["disassemble", "disas"],
        arguments: "[/s] [FUNCTION | ADDRESS | START,END | START,+BYTES]",
        help: "Show a function's instructions.\n'/s' puts the source lines among them.",
        examples: &["disassemble", "disassemble /s filter", "disassemble $pc,+32"],
        run: disassemble,
    },
];

#[derive(Default)]
pub struct Listing {
    files: FxHashMap<Arc<str>, Arc<Source>>,
    /// What `list` last showed, unless the program has moved since.
    shown: Option<Excerpt>,
}

#[derive(Clone)]
struct Excerpt {
    file: Arc<str>,
    numbers: Range<u32>,
}

impl Excerpt {
    fn starting_at(Line { file, number }: Line) -> Excerpt {
        Excerpt { file, numbers: number..number.saturating_add(LISTED_LINES) }
    }

    fn around(line: Line) -> Excerpt {
        Excerpt::starting_at(Line { number: line.number.saturating_sub(LISTED_LINES / 2).max(1), ..line })
    }
}

impl Prompt {
    /// The first time, it warns if the file may have changed.
    fn source(&mut self, file: &Arc<str>) -> Result<Arc<Source>> {
        if !self.listing.files.contains_key(file) {
            let source = self.session.program().source(file);
            if let Some(warning) = source.warning(file) {
                say!(self, "warning: {warning}");
            }
            self.listing.files.insert(Arc::clone(file), source.into());
        }
        let source = Arc::clone(&self.listing.files[file]);
        ensure!(*source != Source::Missing, "cannot read {file}");
        ensure!(*source != Source::Changed, "{file} has changed since it was compiled");
        Ok(source)
    }

    /// Shows a line, and tells whether its text could be found.
    pub(super) fn show_line(&mut self, line: Option<&Line>) -> bool {
        self.listing.shown = None;
        let Some(Line { file, number }) = line else { return false };
        let Ok(source) = self.source(file) else { return false };
        let Some(text) = number.checked_sub(1).and_then(|index| source.lines().get(index as usize)) else {
            return false;
        };
        say!(self, "{number}\t{text}");
        true
    }

    pub(super) fn instruction_line(&self, instruction: &DisassembledInstruction) -> String {
        let mark = if instruction.pc == self.session.pc() { "=>" } else { "  " };
        format!("{mark} {:#x} {}:\t{}", code_address(instruction.pc), instruction.label, instruction.text)
    }

    /// A bare number is a line of the file that was last listed.
    fn line_to_list(&self, text: &str) -> Result<Line> {
        let location = self.location(text.trim())?;
        let line = self.session.line_of(&location)?;
        Ok(match (location, &self.listing.shown) {
            (Location::Line { file: None, .. } | Location::LinesAway(_), Some(shown)) => {
                Line { file: Arc::clone(&shown.file), ..line }
            }
            _ => line,
        })
    }

    fn excerpt(&self, arguments: &str) -> Result<Excerpt> {
        Ok(match (arguments, self.listing.shown.clone(), arguments.split_once(',')) {
            ("", Some(Excerpt { file, numbers }), _) => Excerpt::starting_at(Line { file, number: numbers.end }),
            ("-", Some(Excerpt { file, numbers }), _) => {
                Excerpt { file, numbers: numbers.start.saturating_sub(LISTED_LINES).max(1)..numbers.start }
            }
            ("" | "-", None, _) => Excerpt::around(self.session.default_line()?),
            (_, _, Some((first, ""))) => Excerpt::starting_at(self.line_to_list(first)?),
            (_, _, Some((first, last))) => {
                let (first, last) = (self.line_to_list(first)?, self.line_to_list(last)?);
                Excerpt { file: first.file, numbers: first.number..last.number.saturating_add(1) }
            }
            _ => Excerpt::around(self.line_to_list(arguments)?),
        })
    }

    fn code_to_disassemble(&self, place: &str) -> Result<Range<u32>> {
        let (program, inspector) = (self.session.program(), self.session.inspector());
        let parcel = |text: &str| inspector.parcel(&inspector.value_of(text)?);
        Ok(match place.split_once(',') {
            None if place.is_empty() => program.function_code(inspector.frame().at()),
            None => program.function_code(parcel(place)?),
            Some((start, end)) => {
                let start = parcel(start)?;
                let number = inspector.pointed_to(&inspector.value_of(end)?)?.address;
                let is_length = end.trim().starts_with('+');
                start..if is_length { start.saturating_add(number.div_ceil(2)) } else { parcel_at(number) }
            }
        })
    }
}

fn list(prompt: &mut Prompt, arguments: &str) -> Result<()> {
    let excerpt = prompt.excerpt(arguments)?;
    let source = prompt.source(&excerpt.file)?;
    let lines = source.lines();
    if excerpt.numbers.start as usize > lines.len() {
        bail!("{} has only {} lines", excerpt.file, lines.len());
    }
    for (number, text) in excerpt.numbers.clone().zip(&lines[excerpt.numbers.start as usize - 1..]) {
        say!(prompt, "{number}\t{text}");
    }
    prompt.listing.shown = Some(excerpt);
    prompt.repeat = Some(if arguments == "-" { "list -" } else { "list" }.to_owned());
    Ok(())
}

fn disassemble(prompt: &mut Prompt, arguments: &str) -> Result<()> {
    let after_flag = ["/s", "/m"].iter().find_map(|flag| arguments.strip_prefix(flag));
    let code = prompt.code_to_disassemble(after_flag.unwrap_or(arguments).trim())?;
    let mut last_lines = Vec::new();
    for instruction in prompt.session.program().disassemble(code) {
        if after_flag.is_some() && instruction.lines != last_lines {
            for line in &instruction.lines {
                prompt.show_line(Some(line));
            }
            last_lines.clone_from(&instruction.lines);
        }
        say!(prompt, "{}", prompt.instruction_line(&instruction));
    }
    Ok(())
}
