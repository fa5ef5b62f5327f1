//! The code that a user means by a function, a line or an address.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use zsim_asm::parcel_at;

use super::Session;
use crate::program::{Flow, Line};

impl<'a> Session<'a> {
    /// The parcels for `FUNCTION`, `FILE:FUNCTION`, `LINE`, `FILE:LINE`, `+OFFSET`, `*ADDRESS`, or nothing for here.
    pub fn parcels(&self, text: &str) -> Result<Vec<u32>> {
        if text.is_empty() {
            return Ok(vec![self.context().frame.activation.pc]);
        }
        if let Some(address) = text.strip_prefix('*').or(text.starts_with("0x").then_some(text)) {
            return Ok(vec![self.context().parcel(self.context().value_of(address)?)?]);
        }
        match self.named_line(text)? {
            Some(line) => self.line_parcels(line),
            None => self.function_parcels(text),
        }
    }

    /// The line that a location names, if it ends in a number.
    pub fn named_line(&self, text: &str) -> Result<Option<Line<'a>>> {
        let (file, last) = split(text);
        let Ok(given) = last.parse::<i32>() else { return Ok(None) };
        let from = if last.starts_with(['+', '-']) { self.default_line()?.number } else { 0 };
        let file = file.map_or_else(|| self.default_line().map(|line| line.file), |file| self.file(file))?;
        Ok(Some(Line { file, number: from.saturating_add_signed(given).max(1) }))
    }

    /// The selected frame's line, or else the nearest of the user's, or else that of `main`.
    pub fn default_line(&self) -> Result<Line<'a>> {
        let called = self.frames().skip(self.selected).filter_map(|frame| frame.line).find(|it| !it.is_in_library());
        let main = || self.program.line(parcel_at(self.program.executable.symbol("main")?.address));
        called.or_else(main).ok_or_else(|| anyhow!("the program has no line numbers; build it with -g"))
    }

    pub fn files(&self) -> BTreeSet<&'a str> {
        self.program.line_starts().map(|(_, line)| line.file).collect()
    }

    fn file(&self, name: &str) -> Result<&'a str> {
        let (files, name) = (self.files(), name.trim_matches(['"', '\'']).trim_start_matches("./"));
        let is_meant = |file: &&str| Path::new(file).ends_with(name) || Path::new(name).ends_with(file);
        let mut meant: Vec<&str> = files.iter().copied().filter(is_meant).collect();
        if meant.len() > 1 {
            meant.retain(|&file| !Line { file, number: 0 }.is_in_library() && (file == name || !files.contains(name)));
        }
        match meant[..] {
            [only] => Ok(only),
            [] => {
                let names = files.iter().filter_map(|file| Path::new(file).file_name()?.to_str());
                bail!("no code comes from a file '{name}'{}", crate::did_you_mean(name, names))
            }
            _ => bail!("'{name}' could be any of {}", meant.join(", ")),
        }
    }

    /// Where a line starts, or else the next line that has code. The optimiser may have made several copies.
    fn line_parcels(&self, wanted: Line) -> Result<Vec<u32>> {
        let program = self.program;
        let starts: Vec<_> =
            program.line_starts().filter(|(_, line)| line.file == wanted.file && *line >= wanted).collect();
        let Some(found) = starts.iter().map(|&(_, line)| line).min() else {
            bail!("{} has no code at or after line {}", wanted.file, wanted.number);
        };
        let mut parcels: Vec<u32> = Vec::new();
        for (pc, _) in starts.into_iter().filter(|&(_, line)| line == found) {
            let is_optimised = program.dwarf.function_at(pc).is_none_or(|it| program.dwarf.is_optimised(it.die.unit));
            let goes_on = |&last: &u32| {
                let is_straight = || {
                    program
                        .instructions(last..pc)
                        .all(|(at, _)| matches!(program.flow(at).0, Flow::Onward | Flow::Call))
                };
                let site = |pc: u32| program.inlined_calls(pc).pop().map(|call| call.die);
                program.function_code(pc).contains(&last) && site(last) == site(pc) && (!is_optimised || is_straight())
            };
            if !parcels.last().is_some_and(goes_on) {
                parcels.push(pc.max(program.body_start(pc)));
            }
        }
        Ok(parcels)
    }

    fn function_parcels(&self, text: &str) -> Result<Vec<u32>> {
        let ((file, name), program) = (split(text), self.program);
        let functions = || program.executable.symbols.iter().filter(|symbol| symbol.is_code);
        // Namesakes and copies are told apart by a suffix.
        let named = functions().filter(|symbol| symbol.name == name || symbol.name.split('.').next() == Some(name));
        let entries = named.map(|symbol| parcel_at(symbol.address)).map(|pc| pc.max(program.body_start(pc)));
        let inlined = program.dwarf.inlined_copies(name).filter_map(|code| program.inlined_entry(&code));
        let mut parcels: Vec<u32> = entries.chain(inlined).collect();
        if let Some(file) = file.map(|file| self.file(file)).transpose()? {
            parcels.retain(|&pc| program.line(pc).is_some_and(|line| line.file == file));
        }
        if parcels.iter().any(|&pc| program.is_users(pc)) {
            parcels.retain(|&pc| program.is_users(pc));
        }
        if parcels.is_empty() {
            bail!("there is no function '{text}'{}", crate::did_you_mean(name, functions().map(|symbol| &symbol.name)));
        }
        Ok(parcels)
    }
}

fn split(text: &str) -> (Option<&str>, &str) {
    text.rsplit_once(':').map_or((None, text), |(file, rest)| (Some(file.trim()), rest.trim()))
}
