//! Where to stop for a line or a function.
//!
//! Optimised code says where each copy of each statement begins. For other code that is inferred from the line table.

use std::path::Path;
use std::sync::Arc;

use zsim_asm::debug::read::{Function, Line, Statement};
use zsim_asm::parcel_at;
use zsim_debuginfo::StatementKind;
use zsim_diag::{Result, bail};
use zsim_isa::TransferKind;

use super::Program;
use crate::did_you_mean;

/// A point of the code at which a run can stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub pc: u32,
    /// Which of the statements that begin there, unless it is the instruction itself.
    pub(crate) view: Option<u32>,
    /// The instruction that must come just before, so that a function's first loop does not count as more calls.
    pub(crate) after: Option<u32>,
}

impl Site {
    pub(crate) fn instruction(pc: u32) -> Site {
        Site { pc, view: None, after: None }
    }

    fn statement(statement: &Statement) -> Site {
        Site { pc: statement.pc, view: Some(statement.view), after: None }
    }
}

impl Program {
    /// The source file that a user means by a name, which may have more or fewer folders than the compiler was given.
    pub(crate) fn file_named(&self, name: &str) -> Result<Arc<str>> {
        let files = self.files();
        let name = name.trim_start_matches("./");
        let is_meant = |file: &&Arc<str>| Path::new(&***file).ends_with(name) || Path::new(name).ends_with(&***file);
        let mut meant: Vec<Arc<str>> = files.iter().filter(is_meant).cloned().collect();
        if meant.len() > 1 {
            meant.retain(|file| !Program::is_library_file(file) && (&**file == name || !files.contains(name)));
        }
        match &meant[..] {
            [only] => Ok(Arc::clone(only)),
            [] => {
                let names = files.iter().filter_map(|file| Path::new(&**file).file_name()?.to_str());
                bail!("no code comes from a file '{name}'{}", did_you_mean(name, names))
            }
            _ => bail!("'{name}' could be any of {}", meant.join(", ")),
        }
    }

    /// Every place where a line starts, or else where the next line that has code does.
    pub(crate) fn sites_of_line(&self, wanted: &Line) -> Result<Vec<Site>> {
        let is_candidate = |line: &Line| line.file == wanted.file && line.number >= wanted.number;
        let statements = self.statements().map(|(_, statement)| statement);
        let statements: Vec<&Statement> =
            statements.filter(|it| it.kind == StatementKind::LineStart && is_candidate(&it.line)).collect();
        let mut runs = self.lines.line_starts();
        runs.retain(|(pc, line)| is_candidate(line) && self.function_with_statements(*pc).is_none());

        let numbers = statements.iter().map(|statement| statement.line.number);
        let Some(found) = numbers.chain(runs.iter().map(|(_, line)| line.number)).min() else {
            bail!("{} has no code at or after line {}", wanted.file, wanted.number);
        };

        let mut sites: Vec<Site> = Vec::new();
        for (pc, _) in runs.into_iter().filter(|(_, line)| line.number == found) {
            let pc = self.bundle_around(pc);
            if !sites.last().is_some_and(|last| self.continues_line(last.pc, pc)) {
                sites.push(Site::instruction(pc.max(self.body_start(pc))));
            }
        }
        sites.extend(statements.into_iter().filter(|statement| statement.line.number == found).map(Site::statement));
        Ok(sites)
    }

    /// Whether code at `later` is the rest of the copy of a line that began at `earlier`, and not another copy.
    fn continues_line(&self, earlier: u32, later: u32) -> bool {
        if !self.function_code(later).contains(&earlier)
            || self.inlined_calls_at(earlier) != self.inlined_calls_at(later)
        {
            return false;
        }
        let is_optimised = self.dwarf.function_at(later).is_none_or(|function| function.is_optimised);
        let is_straight = |(pc, _)| matches!(self.transfer(pc).0, None | Some(TransferKind::Call));
        !is_optimised || self.instructions(earlier..later).all(is_straight)
    }

    /// Every place where a call of a function begins, inlined or not. The user's function hides the library's.
    pub(crate) fn sites_of_function(&self, file: Option<&str>, name: &str) -> Result<Vec<Site>> {
        let has_name = |function: &Function, scope| function.scope(scope).function.as_deref() == Some(name);
        let mut sites = Vec::new();
        for (function, statement) in self.statements() {
            if statement.kind == StatementKind::Entry && has_name(function, statement.scope) {
                sites.push((Site::statement(statement), Some(statement.line.clone())));
            }
        }

        // Namesakes and copies are told apart by a suffix.
        let symbols = || self.executable.symbols.iter().filter(|symbol| symbol.is_code);
        let named = symbols().filter(|symbol| symbol.name == name || symbol.name.split('.').next() == Some(name));
        let entries = named.map(|symbol| parcel_at(symbol.address)).map(|pc| pc.max(self.body_start(pc)));
        let entries =
            entries.filter(|&pc| !self.function_with_statements(pc).is_some_and(|it| has_name(it, Function::ROOT)));
        let inlined = self.dwarf.inlined_calls().iter().filter(|call| &*call.callee == name);
        let inlined =
            inlined.filter(|call| call.code.iter().all(|code| self.function_with_statements(code.start).is_none()));
        for pc in entries.chain(inlined.filter_map(|call| self.inlined_entry(&call.code))) {
            sites.push((Site { pc, view: None, after: self.way_into_loop(pc) }, self.line(pc)));
        }

        if let Some(file) = file {
            let file = self.file_named(file)?;
            sites.retain(|(_, line)| line.as_ref().is_some_and(|line| line.file == file));
        }
        let is_users =
            |(_, line): &(Site, Option<Line>)| line.as_ref().is_some_and(|it| !Program::is_library_file(&it.file));
        if sites.iter().any(is_users) {
            sites.retain(is_users);
        }
        if sites.is_empty() {
            let within = file.map(|file| format!("{file}:")).unwrap_or_default();
            bail!("there is no function '{within}{name}'{}", did_you_mean(name, symbols().map(|symbol| &symbol.name)));
        }
        Ok(sites.into_iter().map(|(site, _)| site).collect())
    }

    /// The last instruction of the prologue, if `pc` starts both the body of a function and a loop.
    fn way_into_loop(&self, pc: u32) -> Option<u32> {
        let code = self.function_code(pc);
        let starts_loop =
            || self.instructions(pc..code.end).any(|(_, instruction)| self.target(&instruction) == Some(pc));
        if pc != self.body_start(pc) || !starts_loop() {
            return None;
        }
        self.instructions(code.start..pc).last().map(|(last, _)| last)
    }
}
