//! The depths as text for a terminal, and the check of a limit.

use std::collections::BTreeSet;

use zsim_diag::{Result, bail};
use zsim_report::Align::{Left, Right};
use zsim_report::{Table, count, printable};

use super::{Depths, Entry, EntryKind, PathStep, Unbounded};

/// Longer lists are cut, and the JSON has them whole.
const MOST_NAMES: usize = 12;
const MOST_CAUSES: usize = 12;

impl Depths {
    pub fn to_text(&self) -> String {
        let stack = self.stack_bytes.map(|bytes| format!(", with a stack of {} bytes", count(bytes.into())));
        let title = printable(&format!("{} on {}{}", self.program, self.machine, stack.unwrap_or_default()));
        let mut parts = vec![format!("{title}\n"), self.entry_table().to_string()];
        for entry in &self.entries {
            parts.push(format!("The deepest path from {}:\n{}", printable(&entry.name), path_table(&entry.path)));
        }

        let pointer_calls = self.pointer_calls.iter().filter(|calls| !calls.targets.is_empty());
        let pointer_calls: String = pointer_calls
            .map(|calls| format!("  from {}\n    to {}\n", list(&calls.callers), list(&calls.targets)))
            .collect();
        if !pointer_calls.is_empty() {
            parts.push(format!("Calls through pointers are taken to go:\n{pointer_calls}"));
        }
        if !self.unbounded.is_empty() {
            // Several heads of one recursion may have the same shortest cycle.
            let all: BTreeSet<String> = self.unbounded.iter().map(Unbounded::describe).collect();
            let mut causes: String = all.iter().take(MOST_CAUSES).map(|cause| format!("  {cause}\n")).collect();
            if all.len() > MOST_CAUSES {
                causes += &format!("  and {} more; --json lists all\n", all.len() - MOST_CAUSES);
            }
            parts.push(format!("The bytes above leave out what has no bound:\n{causes}"));
        }
        parts.join("\n")
    }

    fn entry_table(&self) -> Table {
        let has_handlers = self.entries.iter().any(|entry| matches!(entry.kind, EntryKind::Handler { .. }));
        let total = if has_handlers { "with handlers" } else { "worst case" };
        let mut table = Table::new([("bytes", Right), (total, Right), ("entry", Left)]);
        for entry in &self.entries {
            let (total, role) = match (entry.kind, entry.total) {
                (EntryKind::Handler { line }, total) => {
                    let nests = if entry.nests { ", which can be interrupted" } else { "" };
                    (total.map(|_| "-".to_owned()), format!(", the handler of line {line}{nests}"))
                }
                (EntryKind::Start, total) => (total.map(count), String::new()),
                (EntryKind::Task, total) => (total.map(count), ", a task".to_owned()),
            };
            table.row([count(entry.bytes), total.unwrap_or("unbounded".to_owned()), format!("{}{role}", entry.name)]);
        }
        table
    }

    /// A line that says how an entry keeps within so many bytes, handlers included, or why it may not.
    pub fn check(&self, entry: &Entry, limit: u64) -> Result<String> {
        let (name, allowed) = (printable(&entry.name), count(limit));
        let Some(total) = entry.total else {
            let handlers = self.entries.iter().filter(|other| matches!(other.kind, EntryKind::Handler { .. }));
            let first = [entry].into_iter().chain(handlers).find_map(|entry| entry.unbounded.first());
            let cause = first.map(|&index| self.unbounded[index].describe()).unwrap_or_default();
            bail!("the stack of '{name}' has no bound: {cause}");
        };
        if total > limit {
            bail!("the stack of '{name}' is over its limit of {allowed} bytes: it may need {}", count(total));
        }
        Ok(format!("the stack of '{name}' is within its limit of {allowed} bytes: it needs at most {}", count(total)))
    }
}

fn path_table(path: &[PathStep]) -> Table {
    let mut table = Table::new([("bytes", Right), ("depth", Right), ("function", Left)]);
    let mut depth = 0u64;
    for step in path {
        depth = depth.saturating_add(step.bytes);
        let name = match step {
            PathStep { is_recursion: true, .. } => format!("recursion, from {}", step.function),
            PathStep { is_through_pointer: true, .. } => format!("{}, through a pointer", step.function),
            _ => step.function.clone(),
        };
        table.row([count(step.bytes), count(depth), name]);
    }
    table
}

fn list(names: &[String]) -> String {
    let shown = printable(&names[..names.len().min(MOST_NAMES)].join(", "));
    if names.len() > MOST_NAMES { format!("{shown} and {} more", names.len() - MOST_NAMES) } else { shown }
}

impl Unbounded {
    /// What it is, and the flag that bounds it.
    fn describe(&self) -> String {
        printable(&match self {
            Unbounded::Recursion { cycle } => describe_cycle(cycle),
            Unbounded::Allocation { function, place } => {
                format!("{function} allocates at run time, at {place}; bound it with --allocates {function}=BYTES")
            }
            Unbounded::Nesting { function } => format!(
                "the handler {function} enables interrupts, so its own line can interrupt it; \
                 bound it with --recursion {function}=CALLS"
            ),
            Unbounded::UnknownPointer { function, place } => format!(
                "{function} calls through a pointer at {place}, and the executable does not list its pointers; \
                 link it again and do not strip it, or give --calls {function}=FUNCTIONS"
            ),
        })
    }
}

fn describe_cycle(cycle: &[PathStep]) -> String {
    let Some(first) = cycle.first() else { return "recursion".to_owned() };
    let mut text = format!("recursion, {}", first.function);
    let mut pointer_call = None;
    for (caller, callee) in cycle.iter().zip(cycle[1..].iter().chain([first])) {
        text += &format!(" > {}{}", if callee.is_through_pointer { "(pointer) > " } else { "" }, callee.function);
        if callee.is_through_pointer {
            pointer_call = Some((&caller.function, &callee.function));
        }
    }
    text += &format!("; bound it with --recursion {}=CALLS", first.function);
    if let Some((caller, callee)) = pointer_call {
        text += &format!(", or rule it out with --calls {caller}=FUNCTIONS or, for a task, --task {callee}");
    }
    text
}
