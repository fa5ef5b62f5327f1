//! The commands that set, list and remove breakpoints and watchpoints.

use anyhow::{Result, anyhow, bail};
use zsim_asm::code_address;

use super::{Command, Debugger, first_word, say};
use crate::expression::{Expression, parse};
use crate::session::{Breakpoint, Trigger};
use crate::stack::Frame;

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["break", "b", "br"],
        arguments: "[LOCATION] [if CONDITION]",
        help: "Stop at a function, a line or an address.\nWithout a location, stop where the selected frame is now.",
        examples: &["break filter", "break filter.c:42", "break 42 if i == 100", "break *0x80000024"],
        run: |debugger, arguments| debugger.break_at(arguments, false),
    },
    Command {
        names: &["tbreak", "tb"],
        arguments: "[LOCATION] [if CONDITION]",
        help: "As 'break', for one stop only.",
        examples: &["tbreak filter"],
        run: |debugger, arguments| debugger.break_at(arguments, true),
    },
    Command {
        names: &["watch", "wa"],
        arguments: "OBJECT [if CONDITION]",
        help: "Stop when an object in memory changes.\n\
               Its address is worked out once, now. An object on the stack is watched while its call lasts.",
        examples: &["watch total", "watch node->next", "watch *(int *) 0x1200", "watch total if total < 0"],
        run: |debugger, arguments| debugger.watch(arguments, false, true),
    },
    Command {
        names: &["rwatch"],
        arguments: "OBJECT [if CONDITION]",
        help: "Stop when an object in memory is read.",
        examples: &["rwatch table[0]"],
        run: |debugger, arguments| debugger.watch(arguments, true, false),
    },
    Command {
        names: &["awatch"],
        arguments: "OBJECT [if CONDITION]",
        help: "Stop when an object in memory is read or written.",
        examples: &["awatch table[0]"],
        run: |debugger, arguments| debugger.watch(arguments, true, true),
    },
    Command {
        names: &["delete", "d"],
        arguments: "[NUMBER...]",
        help: "Remove some breakpoints and watchpoints, or all of them.",
        examples: &["delete 2", "delete 1 3-5"],
        run: |debugger, numbers| {
            let chosen = debugger.numbered(numbers)?;
            debugger.session.breakpoints.retain(|breakpoint| !chosen.contains(&breakpoint.number));
            Ok(())
        },
    },
    Command {
        names: &["disable", "dis"],
        arguments: "[NUMBER...]",
        help: "Turn off some breakpoints and watchpoints, or all of them.",
        examples: &["disable 2"],
        run: |debugger, numbers| debugger.change(numbers, |breakpoint| breakpoint.is_enabled = false),
    },
    Command {
        names: &["enable"],
        arguments: "[NUMBER...]",
        help: "Turn them on again.",
        examples: &["enable 2"],
        run: |debugger, numbers| debugger.change(numbers, |breakpoint| breakpoint.is_enabled = true),
    },
    Command {
        names: &["condition"],
        arguments: "NUMBER [CONDITION]",
        help: "Change or remove the condition of a breakpoint.",
        examples: &["condition 1 n > 8", "condition 1"],
        run: |debugger, arguments| {
            let (number, text) = first_word(arguments);
            let condition = debugger.condition(&debugger.single(number)?.trigger, text)?;
            debugger.change(number, |breakpoint| breakpoint.condition = condition.clone())
        },
    },
    Command {
        names: &["ignore"],
        arguments: "NUMBER COUNT",
        help: "Pass a breakpoint so many times.",
        examples: &["ignore 1 999"],
        run: |debugger, arguments| {
            let (number, count) = first_word(arguments);
            let count = debugger.single(number).and_then(|_| debugger.count(count, 1))?;
            debugger.change(number, |breakpoint| breakpoint.ignored = count)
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

/// What comes before and after `if`.
fn split_condition(text: &str) -> Result<(&str, &str)> {
    let is_word = |&(at, _): &(usize, &str)| {
        (at == 0 || text[..at].ends_with(' ')) && (text.len() == at + 2 || text[at + 2..].starts_with([' ', '(']))
    };
    match text.match_indices("if").find(is_word) {
        Some((at, _)) if text.len() == at + 2 => bail!("expected a condition after 'if'"),
        Some((at, _)) => Ok((text[..at].trim(), text[at + 2..].trim())),
        None => Ok((text, "")),
    }
}

impl Debugger<'_> {
    fn break_at(&mut self, arguments: &str, is_temporary: bool) -> Result<()> {
        let (location, condition) = split_condition(arguments)?;
        self.add(self.session.sites(location)?, condition, is_temporary)
    }

    fn watch(&mut self, arguments: &str, reads: bool, writes: bool) -> Result<()> {
        let object = ["-location ", "-l "].iter().find_map(|flag| arguments.strip_prefix(flag)).unwrap_or(arguments);
        let (object, condition) = split_condition(object)?;
        self.add(self.session.watched(object, reads, writes)?, condition, false)
    }

    fn add(&mut self, trigger: Trigger, condition: &str, is_temporary: bool) -> Result<()> {
        let (condition, number) = (self.condition(&trigger, condition)?, self.breakpoints_made + 1);
        match (&trigger, is_temporary) {
            (Trigger::Data(watched), _) => say!(self, "Watchpoint {number}: {}", watched.text),
            (_, true) => say!(self, "Temporary breakpoint {number} at {}", self.trigger_text(&trigger)),
            (_, false) => say!(self, "Breakpoint {number} at {}", self.trigger_text(&trigger)),
        }
        let breakpoint = Breakpoint { number, trigger, condition, is_enabled: true, is_temporary, hits: 0, ignored: 0 };
        self.session.breakpoints.push(breakpoint);
        self.breakpoints_made = number;
        Ok(())
    }

    /// Parses a condition, and checks its names against the place where it will be evaluated.
    fn condition(&self, trigger: &Trigger, text: &str) -> Result<Option<(String, Expression)>> {
        if text.is_empty() {
            return Ok(None);
        }
        let context = match trigger {
            Trigger::Code(sites) => self.session.context_in(Frame::imagined_at(self.session.program, sites[0].pc)),
            Trigger::Data(_) => self.session.context(),
        };
        let expression = parse(text, &context)?;
        expression.try_each(&|part| match part {
            Expression::Name(_) | Expression::Dollar(_) | Expression::Assign(..) => context.evaluate(part).map(drop),
            _ => Ok(()),
        })?;
        Ok(Some((text.to_owned(), expression)))
    }

    fn trigger_text(&self, trigger: &Trigger) -> String {
        match trigger {
            Trigger::Data(watched) => format!("{} at {:#x}", watched.text, watched.watch.address),
            Trigger::Code(sites) => {
                let frame = Frame::imagined_at(self.session.program, sites[0].pc);
                let line = frame.line.map(|line| format!(" at {line}")).unwrap_or_default();
                let more = if sites.len() > 1 { format!(" ({} places)", sites.len()) } else { String::new() };
                format!("{:#x} in {}{line}{more}", code_address(sites[0].pc), frame.name)
            }
        }
    }

    fn single(&self, number: &str) -> Result<&Breakpoint> {
        let found = self.session.breakpoints.iter().find(|breakpoint| number.parse() == Ok(breakpoint.number));
        found.ok_or_else(|| anyhow!("there is no breakpoint '{number}'; 'info breakpoints' lists their numbers"))
    }

    fn numbered(&self, text: &str) -> Result<Vec<u32>> {
        let mut ranges = Vec::new();
        for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            ranges.push(self.single(first)?.number..=self.single(last)?.number);
        }
        let all = self.session.breakpoints.iter().map(|breakpoint| breakpoint.number);
        Ok(all.filter(|number| text.is_empty() || ranges.iter().any(|range| range.contains(number))).collect())
    }

    fn change(&mut self, numbers: &str, change: impl FnMut(&mut Breakpoint)) -> Result<()> {
        let chosen = self.numbered(numbers)?;
        self.session.breakpoints.iter_mut().filter(|breakpoint| chosen.contains(&breakpoint.number)).for_each(change);
        Ok(())
    }
}

fn list(debugger: &mut Debugger, numbers: &str) -> Result<()> {
    let chosen = debugger.numbered(numbers)?;
    match chosen.is_empty() {
        true => say!(debugger, "No breakpoints or watchpoints."),
        false => say!(debugger, "Num  Kind    On   Hits  What"),
    }
    for breakpoint in debugger.session.breakpoints.iter().filter(|breakpoint| chosen.contains(&breakpoint.number)) {
        let kind = match &breakpoint.trigger {
            Trigger::Code(_) if breakpoint.is_temporary => "tbreak",
            Trigger::Code(_) => "break",
            Trigger::Data(watched) if !watched.watch.reads => "watch",
            Trigger::Data(watched) if watched.watch.writes => "awatch",
            Trigger::Data(_) => "rwatch",
        };
        let condition = breakpoint.condition.as_ref().map(|(text, _)| format!(" if {text}")).unwrap_or_default();
        let (what, on) = (debugger.trigger_text(&breakpoint.trigger), if breakpoint.is_enabled { "yes" } else { "no" });
        say!(debugger, "{:<4} {kind:<7} {on:<3} {:>5}  {what}{condition}", breakpoint.number, breakpoint.hits);
    }
    Ok(())
}
