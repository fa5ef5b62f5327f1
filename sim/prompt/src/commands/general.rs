//! Help, scripts and leaving.

use zsim_diag::{Result, bail};

use super::{Command, GROUPS, Prompt, Request, commands, find, say, unquoted};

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
        run: |prompt, _| {
            commands().filter(|command| command.names[0].contains(' ')).for_each(|command| prompt.summarise(command));
            Ok(())
        },
    },
    Command {
        names: &["source"],
        arguments: "FILE",
        help: "Run the commands in a file, up to the first that fails.",
        examples: &["source breakpoints.txt"],
        run: |prompt, path| {
            if path.is_empty() {
                bail!("expected the name of a file of commands");
            }
            prompt.request = Some(Request::Source(unquoted(path).into()));
            Ok(())
        },
    },
    Command {
        names: &["echo"],
        arguments: "TEXT",
        help: "Show some text, in which \\n ends a line.",
        examples: &["echo after the first pass\\n"],
        run: |prompt, text| {
            prompt.answer = text.replace("\\n", "\n");
            Ok(())
        },
    },
    Command {
        names: &["quit", "q", "exit"],
        arguments: "",
        help: "Leave the debugger. So does Ctrl-D.",
        examples: &["quit"],
        run: |prompt, _| {
            prompt.request = Some(Request::Quit);
            Ok(())
        },
    },
];

impl Prompt {
    fn summarise(&mut self, command: &Command) {
        say!(self, "  {:<18} {}", command.names[0], command.help.lines().next().unwrap_or_default());
    }
}

fn help(prompt: &mut Prompt, name: &str) -> Result<()> {
    if name.is_empty() {
        for (title, commands) in GROUPS {
            say!(prompt, "{title}");
            commands.iter().for_each(|command| prompt.summarise(command));
        }
        say!(prompt, "\n'help COMMAND' gives examples. Tab completes, and an empty line repeats a step.");
        return Ok(());
    }
    let (command, _) = find(name)?;
    say!(prompt, "{}\n\n{}\n", format!("{} {}", command.names[0], command.arguments).trim_end(), command.help);
    if command.names.len() > 1 {
        say!(prompt, "Also: {}", command.names[1..].join(", "));
    }
    say!(prompt, "Examples:\n  {}", command.examples.join("\n  "));
    Ok(())
}
