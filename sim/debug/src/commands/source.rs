//! The commands that show source lines and instructions.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use zsim_asm::{code_address, parcel_at};
use zsim_report::source::Source;

use super::{Command, Debugger, say};
use crate::program::Line;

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
pub struct Listing<'a> {
    files: FxHashMap<&'a str, Rc<Source>>,
    /// What `list` last showed, unless the program has moved since.
    shown: Option<(&'a str, Range<u32>)>,
}

impl<'a> Debugger<'a> {
    fn source(&mut self, file: &'a str) -> Result<Rc<Source>> {
        if !self.listing.files.contains_key(file) {
            let source = self.session.program.source(file);
            if let Some(warning) = source.warning(file) {
                say!(self, "warning: {warning}");
            }
            self.listing.files.insert(file, source.into());
        }
        let source = Rc::clone(&self.listing.files[file]);
        ensure!(*source != Source::Missing, "cannot read {file}");
        ensure!(*source != Source::Changed, "{file} has changed since it was compiled");
        Ok(source)
    }

    /// Shows a line, if its text can be found.
    pub(super) fn show_line(&mut self, line: Option<Line<'a>>) -> bool {
        self.listing.shown = None;
        let Some(Line { file, number }) = line else { return false };
        let text =
            self.source(file).ok().and_then(|source| source.lines().get(number.checked_sub(1)? as usize).cloned());
        text.inspect(|text| say!(self, "{number}\t{text}")).is_some()
    }

    pub(super) fn instruction_line(&self, pc: u32) -> String {
        let (program, mark) = (self.session.program, if pc == self.session.simulator.pc() { "=>" } else { "  " });
        format!("{mark} {:#x} {}:\t{}", code_address(pc), program.code_label(pc), program.instruction_text(pc))
    }

    fn line_for(&self, location: &str) -> Result<Line<'a>> {
        if let Some(line) = self.session.named_line(location)? {
            let listed = self.listing.shown.as_ref().filter(|_| !location.contains(':'));
            return Ok(Line { file: listed.map_or(line.file, |&(file, _)| file), ..line });
        }
        self.session
            .program
            .line(self.session.parcels(location)?[0])
            .with_context(|| format!("'{location}' has no source line"))
    }
}

fn list(debugger: &mut Debugger, arguments: &str) -> Result<()> {
    let from = |first: u32| first..first.saturating_add(LISTED_LINES);
    let around = |line: Line| from(line.number.saturating_sub(LISTED_LINES / 2).max(1));
    let (file, numbers) = match (arguments, debugger.listing.shown.clone(), arguments.split_once(',')) {
        ("", Some((file, shown)), _) => (file, from(shown.end)),
        ("-", Some((file, shown)), _) => (file, shown.start.saturating_sub(LISTED_LINES).max(1)..shown.start),
        ("" | "-", None, _) => debugger.session.default_line().map(|line| (line.file, around(line)))?,
        (_, _, Some((first, ""))) => debugger.line_for(first).map(|line| (line.file, from(line.number)))?,
        (_, _, Some((first, last))) => {
            let first = debugger.line_for(first.trim())?;
            (first.file, first.number..debugger.line_for(last.trim())?.number.saturating_add(1))
        }
        _ => debugger.line_for(arguments).map(|line| (line.file, around(line)))?,
    };
    let source = debugger.source(file)?;
    let lines = source.lines();
    if numbers.start as usize > lines.len() {
        bail!("{file} has only {} lines", lines.len());
    }
    for (number, text) in numbers.clone().zip(&lines[numbers.start as usize - 1..]) {
        say!(debugger, "{number}\t{text}");
    }
    debugger.listing.shown = Some((file, numbers));
    debugger.repeat = Some(if arguments == "-" { "list -" } else { "list" }.to_owned());
    Ok(())
}

fn disassemble(debugger: &mut Debugger, arguments: &str) -> Result<()> {
    let place = ["/s", "/m"].iter().find_map(|flag| arguments.strip_prefix(flag)).map_or(arguments, str::trim);
    let (program, context) = (debugger.session.program, debugger.session.context());
    let code = match place.split_once(',') {
        None if place.is_empty() => program.function_code(context.frame.activation.at()),
        None => program.function_code(context.parcel(context.value_of(place)?)?),
        Some((start, end)) => {
            let (start, (_, address)) =
                (context.parcel(context.value_of(start)?)?, context.address(context.value_of(end)?)?);
            start..if end.trim().starts_with('+') { start + address.div_ceil(2) } else { parcel_at(address) }
        }
    };
    let mut shown = None;
    for (pc, _) in program.instructions(code) {
        if place != arguments && std::mem::replace(&mut shown, program.line(pc)) != shown {
            debugger.show_line(shown);
        }
        say!(debugger, "{}", debugger.instruction_line(pc));
    }
    Ok(())
}
