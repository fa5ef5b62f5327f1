//! Help, scripts and leaving.

use anyhow::{Result, bail};

use super::{Command, Debugger, GROUPS, Request, commands, find, say};

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["help", "h", "?"],
        arguments: "[COMMAND]",
        help: "List the commands, or explain one with examples.",
        examples: &["help watch", "help info registers"],
        run: help,
    },
    Command {
        names: &["info", "i"],
        arguments: "SUBJECT",
        help: "Show some part of the state. Alone, it lists the subjects.",
        examples: &["info locals", "i r"],
        run: |debugger, _| {
            commands().filter(|command| command.names[0].contains(' ')).for_each(|command| debugger.summarise(command));
            Ok(())
        },
    },
    Command {
        names: &["source"],
        arguments: "FILE",
        help: "Run the commands in a file, up to the first that fails.",
        examples: &["source breakpoints.txt"],
        run: |debugger, path| {
            if path.is_empty() {
                bail!("expected the name of a file of commands");
            }
            debugger.request = Some(Request::Source(path.trim_matches(['"', '\'']).into()));
            Ok(())
        },
    },
    Command {
        names: &["echo"],
        arguments: "TEXT",
        help: "Show some text, in which \\n ends a line.",
        examples: &["echo after the first pass\\n"],
        run: |debugger, text| {
            debugger.answer = text.replace("\\n", "\n");
            Ok(())
        },
    },
    Command {
        names: &["quit", "q", "exit"],
        arguments: "",
        help: "Leave the debugger. So does Ctrl-D.",
        examples: &["quit"],
        run: |debugger, _| {
            debugger.request = Some(Request::Quit);
            Ok(())
        },
    },
];

impl Debugger<'_> {
    fn summarise(&mut self, command: &Command) {
        say!(self, "  {:<18} {}", command.names[0], command.help.lines().next().unwrap_or_default());
    }
}

fn help(debugger: &mut Debugger, name: &str) -> Result<()> {
    if name.is_empty() {
        for (title, commands) in GROUPS {
            say!(debugger, "{title}");
            commands.iter().for_each(|command| debugger.summarise(command));
        }
        say!(debugger, "\n'help COMMAND' gives examples. Tab completes, and an empty line repeats a step.");
        return Ok(());
    }
    let (command, _) = find(name)?;
    say!(debugger, "{}\n\n{}\n", format!("{} {}", command.names[0], command.arguments).trim_end(), command.help);
    if command.names.len() > 1 {
        say!(debugger, "Also: {}", command.names[1..].join(", "));
    }
    say!(debugger, "Examples:\n  {}", command.examples.join("\n  "));
    Ok(())
}
