//! The commands that set, list and remove breakpoints and watchpoints.

use zsim_asm::code_address;
use zsim_debug::{Access, BreakpointId, Session, Trigger};
use zsim_diag::{Context, Result, bail};

use super::{Command, Prompt, first_word, say};

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["break", "b", "br"],
        arguments: "[LOCATION] [if CONDITION]",
        help: "Stop at a function, a line or an address.\nWithout a location, stop where the selected frame is now.",
        examples: &["break filter", "break filter.c:42", "break 42 if i == 100", "break *0x80000024"],
        run: |prompt, arguments| prompt.break_at(arguments, false),
    },
    Command {
        names: &["tbreak", "tb"],
        arguments: "[LOCATION] [if CONDITION]",
        help: "As 'break', for one stop only.",
        examples: &["tbreak filter"],
        run: |prompt, arguments| prompt.break_at(arguments, true),
    },
    Command {
        names: &["watch", "wa"],
        arguments: "OBJECT [if CONDITION]",
        help: "Stop when an object in memory or a register changes.\n\
               Its address is worked out once, now. An object on the stack is watched while its call lasts.",
        examples: &[
            "watch total",
            "watch node->next",
            "watch *(int *) 0x1200",
            "watch total if total < 0",
            "watch $r1",
        ],
        run: |prompt, arguments| prompt.watch(arguments, Access::Change),
    },
    Command {
        names: &["rwatch"],
        arguments: "OBJECT [if CONDITION]",
        help: "Stop when an object in memory is read.",
        examples: &["rwatch table[0]"],
        run: |prompt, arguments| prompt.watch(arguments, Access::Read),
    },
    Command {
        names: &["awatch"],
        arguments: "OBJECT [if CONDITION]",
        help: "Stop when an object in memory is read or written.",
        examples: &["awatch table[0]"],
        run: |prompt, arguments| prompt.watch(arguments, Access::ReadOrWrite),
    },
    Command {
        names: &["delete", "d"],
        arguments: "[NUMBER...]",
        help: "Remove some breakpoints and watchpoints, or all of them.",
        examples: &["delete 2", "delete 1 3-5"],
        run: |prompt, numbers| prompt.change(numbers, Session::remove_breakpoint),
    },
    Command {
        names: &["disable", "dis"],
        arguments: "[NUMBER...]",
        help: "Turn off some breakpoints and watchpoints, or all of them.",
        examples: &["disable 2"],
        run: |prompt, numbers| prompt.change(numbers, |session, id| session.set_enabled(id, false)),
    },
    Command {
        names: &["enable"],
        arguments: "[NUMBER...]",
        help: "Turn them on again.",
        examples: &["enable 2"],
        run: |prompt, numbers| prompt.change(numbers, |session, id| session.set_enabled(id, true)),
    },
    Command {
        names: &["condition"],
        arguments: "NUMBER [CONDITION]",
        help: "Change or remove the condition of a breakpoint.",
        examples: &["condition 1 n > 8", "condition 1"],
        run: |prompt, arguments| {
            let (number, text) = first_word(arguments);
            prompt.session.set_condition(prompt.breakpoint_id(number)?, Some(text).filter(|text| !text.is_empty()))
        },
    },
    Command {
        names: &["ignore"],
        arguments: "NUMBER COUNT",
        help: "Pass a breakpoint so many times.",
        examples: &["ignore 1 999"],
        run: |prompt, arguments| {
            let (number, count) = first_word(arguments);
            prompt.session.set_ignore_count(prompt.breakpoint_id(number)?, prompt.count(count, 1)?)
        },
    },
    Command {
        names: &["info breakpoints", "info watchpoints"],
        arguments: "",
        help: "List the breakpoints and watchpoints.",
        examples: &["info breakpoints"],
        run: list,
    },
];

/// What comes before `if`, and what comes after it.
fn split_condition(text: &str) -> Result<(&str, Option<&str>)> {
    for (start, word) in text.match_indices("if") {
        let (before, after) = (&text[..start], &text[start + word.len()..]);
        if !(before.is_empty() || before.ends_with(' ')) {
            continue;
        }
        if after.is_empty() {
            bail!("expected a condition after 'if'");
        }
        if after.starts_with([' ', '(']) {
            return Ok((before.trim(), Some(after.trim())));
        }
    }
    Ok((text, None))
}

impl Prompt {
    fn break_at(&mut self, arguments: &str, is_temporary: bool) -> Result<()> {
        let (location, condition) = split_condition(arguments)?;
        let id = self.session.add_breakpoint(&self.location(location)?, condition, is_temporary)?;
        let kind = if is_temporary { "Temporary breakpoint" } else { "Breakpoint" };
        say!(self, "{kind} {id} at {}", self.trigger_text(&self.session.breakpoint(id)?.trigger));
        Ok(())
    }

    fn watch(&mut self, arguments: &str, access: Access) -> Result<()> {
        let object = ["-location ", "-l "].iter().find_map(|flag| arguments.strip_prefix(flag)).unwrap_or(arguments);
        let (object, condition) = split_condition(object)?;
        let id = self.session.add_watchpoint(object, access, condition)?;
        say!(self, "Watchpoint {id}: {object}");
        Ok(())
    }

    fn trigger_text(&self, trigger: &Trigger) -> String {
        match trigger {
            Trigger::Data(watched) => match watched.address {
                Some(start) => format!("{} at {:#x}", watched.text, start.address),
                None => watched.text.clone(),
            },
            Trigger::Code(sites) => {
                let frame = self.session.program().frame_at(sites[0]);
                let line = frame.line.map(|line| format!(" at {line}")).unwrap_or_default();
                let more = if sites.len() > 1 { format!(" ({} places)", sites.len()) } else { String::new() };
                format!("{:#x} in {}{line}{more}", code_address(sites[0].pc), frame.name)
            }
        }
    }

    fn breakpoint_id(&self, number: &str) -> Result<BreakpointId> {
        let id = number.parse().ok().map(BreakpointId).filter(|&id| self.session.breakpoint(id).is_ok());
        id.with_context(|| format!("there is no breakpoint '{number}'; 'info breakpoints' lists their numbers"))
    }

    /// Those that a list of numbers and ranges names. An empty list names them all.
    fn breakpoint_ids(&self, text: &str) -> Result<Vec<BreakpointId>> {
        let mut ranges = Vec::new();
        for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            ranges.push(self.breakpoint_id(first)?..=self.breakpoint_id(last)?);
        }
        let all = self.session.breakpoints().iter().map(|breakpoint| breakpoint.id);
        Ok(all.filter(|id| text.is_empty() || ranges.iter().any(|range| range.contains(id))).collect())
    }

    fn change(&mut self, numbers: &str, change: fn(&mut Session, BreakpointId) -> Result<()>) -> Result<()> {
        self.breakpoint_ids(numbers)?.into_iter().try_for_each(|id| change(&mut self.session, id))
    }
}

fn list(prompt: &mut Prompt, numbers: &str) -> Result<()> {
    let ids = prompt.breakpoint_ids(numbers)?;
    say!(prompt, "{}", if ids.is_empty() { "No breakpoints or watchpoints." } else { "Num  Kind    On   Hits  What" });
    for id in ids {
        let breakpoint = prompt.session.breakpoint(id)?;
        let kind = match &breakpoint.trigger {
            Trigger::Code(_) if breakpoint.is_temporary => "tbreak",
            Trigger::Code(_) => "break",
            Trigger::Data(watched) => match watched.access {
                Access::Change => "watch",
                Access::Read => "rwatch",
                Access::ReadOrWrite => "awatch",
            },
        };
        let on = if breakpoint.is_enabled { "yes" } else { "no" };
        let what = prompt.trigger_text(&breakpoint.trigger);
        let condition = breakpoint.condition.as_ref().map(|it| format!(" if {}", it.text())).unwrap_or_default();
        say!(prompt, "{id:<4} {kind:<7} {on:<3} {:>5}  {what}{condition}", breakpoint.hits);
    }
    Ok(())
}
