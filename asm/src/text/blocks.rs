//! Which lines are read, and how often: conditions, the bodies of macros and repeats, and included files.

use std::path::{Path, PathBuf};

use super::Parser;
use super::cursor::Cursor;
use super::lines::{Line, squeezed};
use crate::assemble::{Definition, Result, error};

/// How deeply macros, repeats and included files nest.
const MAX_DEPTH: u32 = 100;
/// The most text that they make in all, where each line counts for `LINE_COST` more than its length.
pub(super) const MAX_EXPANDED_BYTES: u64 = 1 << 27;
const LINE_COST: u64 = 32;
const MAX_FILE_BYTES: usize = 1 << 29;

/// The directives that open a condition.
pub(super) const CONDITIONS: [&str; 16] = [
    ".if",
    ".ifdef",
    ".ifndef",
    ".ifnotdef",
    ".ifeq",
    ".ifne",
    ".ifgt",
    ".ifge",
    ".iflt",
    ".ifle",
    ".ifb",
    ".ifnb",
    ".ifc",
    ".ifnc",
    ".ifeqs",
    ".ifnes",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Continuation {
    Next,
    /// `.exitm`: out of the innermost macro or repeat.
    LeaveExpansion,
    Stop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Arm {
    Taken,
    /// No arm has been taken yet.
    Sought,
    Passed,
}

struct Condition<'l> {
    arm: Arm,
    had_else: bool,
    line: &'l Line,
}

/// A line's directive in lower case, or nothing, with the position after it. Labels are passed over.
fn directive_of(line: &Line) -> (String, Cursor<'_>) {
    let mut cursor = line.cursor();
    while cursor.label().is_some() {}
    let word = cursor.word();
    (if word.starts_with('.') { word.to_ascii_lowercase() } else { String::new() }, cursor)
}

/// A line's labels alone, if it has any.
fn labels_of(line: &Line) -> Option<Line> {
    let (start, mut cursor) = (line.cursor(), line.cursor());
    cursor.label()?;
    while cursor.label().is_some() {}
    Some(line.rewritten(start.text_to(cursor).to_vec()))
}

/// The lines up to the directive that ends a block. Blocks of the same kind nest.
fn body<'l>(lines: &'l [Line], openers: &[&str], closer: &str) -> Option<&'l [Line]> {
    let mut open_blocks = 1;
    for (index, line) in lines.iter().enumerate() {
        let (directive, _) = directive_of(line);
        if openers.contains(&directive.as_str()) {
            open_blocks += 1;
        } else if directive == closer {
            open_blocks -= 1;
        }
        if open_blocks == 0 {
            return Some(&lines[..index]);
        }
    }
    None
}

impl Parser<'_> {
    pub(super) fn run(&mut self, mut lines: &[Line]) -> Continuation {
        let mut conditions = Vec::new();
        while let Some(line) = lines.split_off_first() {
            self.assembler.origin.span = line.span;
            match self.line(line, &mut lines, &mut conditions) {
                Ok(Continuation::Next) => {}
                Ok(flow) => return flow,
                Err(diagnostic) => self.assembler.complain(self.assembler.origin, diagnostic),
            }
            if self.assembler.has_given_up() {
                return Continuation::Stop;
            }
        }
        if let Some(open) = conditions.last() {
            self.assembler.complain(self.assembler.origin, open.line.cursor().error("this has no .endif"));
        }
        Continuation::Next
    }

    /// Reads one line. If it opens a block, it takes that from `rest`.
    fn line<'l>(
        &mut self,
        line: &'l Line,
        rest: &mut &[Line],
        conditions: &mut Vec<Condition<'l>>,
    ) -> Result<Continuation> {
        let (directive, arguments) = directive_of(line);
        let reading = conditions.last().is_none_or(|condition| condition.arm == Arm::Taken);
        let mut cursor = line.cursor();
        if reading {
            self.labels(&mut cursor)?;
        }
        let (openers, closer): (&[&str], _) = match directive.as_str() {
            ".else" | ".elseif" if !reading && labels_of(line).is_some() => {
                return Err(error(format!("a label before {directive} needs a line of its own")));
            }
            ".else" | ".elseif" | ".endif" => return self.next_arm(&directive, arguments, conditions),
            _ if CONDITIONS.contains(&directive.as_str()) => {
                let holds = if reading { self.test(&directive, arguments).map(Some) } else { Ok(None) };
                let arm = match holds {
                    Ok(Some(true)) => Arm::Taken,
                    Ok(Some(false)) => Arm::Sought,
                    _ => Arm::Passed,
                };
                conditions.push(Condition { arm, had_else: false, line });
                return holds.map(|_| Continuation::Next);
            }
            _ if !reading => return Ok(Continuation::Next),
            ".macro" => (&[".macro"], ".endm"),
            ".rept" | ".irp" | ".irpc" => (&[".rept", ".irp", ".irpc"], ".endr"),
            _ => return self.simple_statement(cursor, line),
        };
        let Some(body) = body(rest, openers, closer) else {
            *rest = &[];
            return Err(error(format!("this has no {closer}")));
        };
        let closing_line = &rest[body.len()];
        *rest = &rest[body.len() + 1..];
        let body: Vec<Line> = body.iter().cloned().chain(labels_of(closing_line)).collect();
        match directive.as_str() {
            ".macro" => self.define_macro(arguments, body).map(|()| Continuation::Next),
            ".rept" => self.expansion(|parser| parser.repeat(arguments, &body)),
            _ => self.expansion(|parser| parser.iterate(arguments, &body, directive == ".irpc")),
        }
    }

    /// Runs a macro, or all the rounds of a repeat, as what `.exitm` leaves.
    pub(super) fn expansion(&mut self, expand: impl FnOnce(&mut Self) -> Result<Continuation>) -> Result<Continuation> {
        self.open_expansions += 1;
        let flow = expand(self);
        self.open_expansions -= 1;
        flow.map(|flow| if flow == Continuation::LeaveExpansion { Continuation::Next } else { flow })
    }

    fn next_arm(
        &mut self,
        directive: &str,
        arguments: Cursor,
        conditions: &mut Vec<Condition>,
    ) -> Result<Continuation> {
        let condition = conditions.last_mut().ok_or_else(|| error(format!("this {directive} has no .if")))?;
        if directive == ".endif" {
            conditions.pop();
            return arguments.expect_end().map(|()| Continuation::Next);
        }
        if condition.had_else {
            return Err(error(format!("this {directive} follows an .else")));
        }
        condition.had_else = directive == ".else";
        if condition.had_else {
            arguments.expect_end()?;
        }
        condition.arm = match condition.arm {
            Arm::Sought if condition.had_else || self.test(".if", arguments)? => Arm::Taken,
            Arm::Sought => Arm::Sought,
            _ => Arm::Passed,
        };
        Ok(Continuation::Next)
    }

    fn test(&mut self, directive: &str, mut cursor: Cursor) -> Result<bool> {
        let holds = match directive {
            ".if" | ".ifne" => self.constant(&mut cursor)? != 0,
            ".ifeq" => self.constant(&mut cursor)? == 0,
            ".ifgt" => self.constant(&mut cursor)? > 0,
            ".ifge" => self.constant(&mut cursor)? >= 0,
            ".iflt" => self.constant(&mut cursor)? < 0,
            ".ifle" => self.constant(&mut cursor)? <= 0,
            ".ifdef" | ".ifndef" | ".ifnotdef" => {
                let symbol = self.symbol(&cursor.name()?);
                self.tested_symbols.insert(symbol);
                matches!(self.assembler.state(symbol).definition, Definition::None) != (directive == ".ifdef")
            }
            ".ifb" | ".ifnb" => cursor.take_while(|_| true).is_empty() == (directive == ".ifb"),
            ".ifc" | ".ifnc" => {
                let first = cursor.take_while(|byte| byte != b',');
                cursor.expect(",")?;
                let second = cursor.take_while(|_| true);
                (squeezed(first.as_bytes()) == squeezed(second.as_bytes())) == (directive == ".ifc")
            }
            ".ifeqs" | ".ifnes" => {
                let first = cursor.string()?;
                cursor.expect(",")?;
                (first == cursor.string()?) == (directive == ".ifeqs")
            }
            _ => return Err(error(format!("unknown directive '{directive}'"))),
        };
        cursor.expect_end().map(|()| holds)
    }

    /// Does something that reads so many lines and bytes once more. Past a limit, all reading stops.
    pub(super) fn nested(
        &mut self,
        lines: usize,
        bytes: usize,
        read: impl FnOnce(&mut Self) -> Continuation,
    ) -> Continuation {
        self.expanded_bytes = self.expanded_bytes.saturating_add(lines.max(1) as u64 * LINE_COST + bytes as u64);
        let origin = self.assembler.origin;
        let excess = if self.depth == MAX_DEPTH {
            format!("macros, repeats and included files nest more than {MAX_DEPTH} deep")
        } else if self.expanded_bytes > MAX_EXPANDED_BYTES {
            format!("macros, repeats and included files make more than {} MiB of text", MAX_EXPANDED_BYTES >> 20)
        } else {
            self.depth += 1;
            let flow = read(self);
            self.depth -= 1;
            (self.assembler.origin.span, self.assembler.origin.call) = (origin.span, origin.call);
            return flow;
        };
        self.assembler.complain(origin, error(excess));
        Continuation::Stop
    }

    fn repeat(&mut self, mut arguments: Cursor, body: &[Line]) -> Result<Continuation> {
        let count: u64 = self.bounded(&mut arguments)?;
        arguments.expect_end()?;
        let bytes = body.iter().map(|line| line.text().len()).sum();
        for _ in 0..count {
            let flow = self.nested(body.len(), bytes, |parser| parser.run(body));
            if flow != Continuation::Next {
                return Ok(flow);
            }
        }
        Ok(Continuation::Next)
    }

    pub(super) fn include(&mut self, cursor: &mut Cursor) -> Result<Continuation> {
        let (path, text) = self.open_file(cursor)?;
        let span = self.assembler.origin.span;
        Ok(self.nested(1, text.len(), |parser| parser.read(&path.to_string_lossy(), &text, span)))
    }

    /// Reads the file that a string names: beside this file, in the working folder, or on the include paths.
    pub(super) fn open_file(&mut self, cursor: &mut Cursor) -> Result<(PathBuf, Vec<u8>)> {
        let start = *cursor;
        let name = String::from_utf8_lossy(&cursor.string()?).into_owned();
        let own =
            self.assembler.sources.place(self.assembler.origin.span).and_then(|place| Path::new(place.path).parent());
        let folders =
            own.into_iter().chain([Path::new("")]).chain(self.options.include_paths.iter().map(PathBuf::as_path));
        let found = folders.map(|folder| folder.join(&name)).find(|path| path.is_file());
        let path = found.ok_or_else(|| start.error(format!("cannot find the file '{name}'")))?;
        self.assembler.included.insert(path.clone());
        let bytes = zsim_files::read_at_most(&path, MAX_FILE_BYTES);
        Ok((path, bytes.map_err(|cause| start.error(format!("cannot read '{name}': {cause}")))?))
    }
}
