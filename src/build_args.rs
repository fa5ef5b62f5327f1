//! gcc's flags, under the commands other than `zsim cc`.
//!
//! clap reads those commands' own options, but cannot read gcc's joined values and single dashes. So `respell` wraps
//! each of gcc's flags in a hidden option, `BuildArgs` collects them in order, and the parser of `zsim cc` reads them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use zsim_driver::Level;

use crate::commands::cc::{Invocation, takes_next_argument};
use crate::options::MachineArgs;

/// The hidden option that holds one word for the parser of `zsim cc`.
const WRAPPER: &str = "cc-word";

/// The positional argument that holds the files of a command's one program.
const FILES: &str = "files";

/// A flag that `--help` and the shells' completions know of. clap reads it when its value is a separate word.
struct Described {
    flag: &'static str,
    value: Option<(&'static str, ValueHint)>,
    help: &'static str,
}

#[rustfmt::skip]
const DESCRIBED: &[Described] = &[
    Described { flag: "-O", value: Some(("LEVEL", ValueHint::Other)), help: "Optimisation level: 0, 1, 2, 3 or s" },
    Described { flag: "-g", value: None, help: "Describe variables and types to the debugger" },
    Described { flag: "-I", value: Some(("FOLDER", ValueHint::DirPath)), help: "Look for headers in this folder" },
    Described { flag: "--isystem", value: Some(("FOLDER", ValueHint::DirPath)), help: "The same, for headers that should give no warnings" },
    Described { flag: "--include", value: Some(("FILE", ValueHint::FilePath)), help: "Read this header before each source file" },
    Described { flag: "-D", value: Some(("NAME[=VALUE]", ValueHint::Other)), help: "Define a macro" },
    Described { flag: "-U", value: Some(("NAME", ValueHint::Other)), help: "Undefine a macro" },
    Described { flag: "--std", value: Some(("DIALECT", ValueHint::Other)), help: "The dialect of C, as in -std=c99 (default: gnu17)" },
    Described { flag: "-W", value: Some(("WARNING", ValueHint::Other)), help: "A gcc warning flag, as in -Wall" },
    Described { flag: "-w", value: None, help: "Give no warnings" },
    Described { flag: "-f", value: Some(("FEATURE", ValueHint::Other)), help: "A gcc feature flag, as in -fwrapv. The other flags of 'zsim cc' for compiling and linking work too" },
];

impl Described {
    fn argument(&self) -> Arg {
        let named = match self.flag.strip_prefix("--") {
            Some(long) => Arg::new(self.flag).long(long),
            None => Arg::new(self.flag).short(self.flag.chars().nth(1)),
        };
        let argument = named.help(self.help).action(ArgAction::Append).value_parser(value_parser!(OsString));
        match self.value {
            Some((name, hint)) => argument.value_name(name).value_hint(hint),
            None => argument.num_args(0).default_missing_value(""),
        }
    }

    /// The flag and its value as gcc spells them in one word.
    fn joined_to(&self, value: &OsStr) -> OsString {
        let mut word = OsString::from(match self.flag {
            "--std" => "-std=",
            flag if flag.starts_with("--") => &flag[1..],
            flag => flag,
        });
        word.push(value);
        word
    }
}

#[derive(Clone, Debug)]
enum Word {
    Flag(OsString),
    File(PathBuf),
}

/// gcc's flags in the order given, with the command's files among them, as `-x` and `--whole-archive` need.
#[derive(Clone, Debug, Default)]
struct Words(Vec<Word>);

impl clap::Args for Words {
    fn augment_args(command: Command) -> Command {
        let wrapper = Arg::new(WRAPPER).long(WRAPPER).hide(true).action(ArgAction::Append);
        command.args(DESCRIBED.iter().map(Described::argument)).arg(wrapper.value_parser(value_parser!(OsString)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Words::augment_args(command)
    }
}

/// The values of an argument, each with its position on the command line. None, if the command has no such argument.
fn placed<'a>(matches: &'a ArgMatches, id: &str) -> Vec<(usize, &'a OsStr)> {
    match matches.try_get_raw(id) {
        Ok(Some(values)) => matches.indices_of(id).into_iter().flatten().zip(values).collect(),
        _ => Vec::new(),
    }
}

impl clap::FromArgMatches for Words {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Words, clap::Error> {
        let mut words = Vec::new();
        for described in DESCRIBED {
            for (position, value) in placed(matches, described.flag) {
                words.push((position, Word::Flag(described.joined_to(value))));
            }
        }
        for (position, value) in placed(matches, WRAPPER) {
            words.push((position, Word::Flag(value.to_owned())));
        }
        for (position, value) in placed(matches, FILES) {
            words.push((position, Word::File(value.into())));
        }
        words.sort_by_key(|&(position, _)| position);
        Ok(Words(words.into_iter().map(|(_, word)| word).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Words::from_arg_matches(matches)?;
        Ok(())
    }
}

/// It must be flattened into a command ahead of the files, which clap takes out of its matches as it reads them.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Compiling", about = None, long_about = None)]
pub struct BuildArgs {
    #[command(flatten)]
    words: Words,
    #[command(flatten)]
    pub machine: MachineArgs,
}

impl BuildArgs {
    /// What the flags and the command's files ask for. The level is `default_level` unless a flag gives one.
    pub fn invocation(&self, default_level: Level) -> Result<Invocation> {
        let words = self.words.0.iter().map(|word| match word {
            Word::Flag(flag) => flag.clone(),
            Word::File(path) => as_operand(path),
        });
        Invocation::parse_for_running(words.collect(), default_level, self.machine.clone())
    }

    /// The same for one of a command's several programs, whose files come before every flag.
    pub fn invocation_for(&self, files: &[PathBuf], default_level: Level) -> Result<Invocation> {
        let words = files.iter().cloned().map(Word::File).chain(self.words.0.iter().cloned());
        BuildArgs { words: Words(words.collect()), machine: self.machine.clone() }.invocation(default_level)
    }

    /// The flags as they were given, for messages.
    pub fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for word in &self.words.0 {
            if let Word::Flag(flag) = word {
                flags.push(flag.to_string_lossy().into_owned());
            }
        }
        flags
    }
}

/// A file's name, spelt so that it cannot be taken for a flag, or for standard input, which is the program's.
fn as_operand(path: &Path) -> OsString {
    let starts_with_dash = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if starts_with_dash { Path::new(".").join(path).into() } else { path.into() }
}

/// Rewrites the whole command line so that clap can read it. `zsim cc` reads its own.
pub fn respell(arguments: Vec<OsString>, zsim: &Command) -> Vec<OsString> {
    let command = arguments.get(1).and_then(|name| zsim.find_subcommand(name));
    let Some(command) = command.filter(|command| command.get_arguments().any(|known| known.get_id() == WRAPPER)) else {
        return arguments;
    };
    let mut respelt = arguments[..2].to_vec();
    let mut rest = arguments.into_iter().skip(2).peekable();
    while let Some(mut argument) = rest.next_if(|argument| argument != "--") {
        // gdb's long options have one dash.
        if command.get_name() == "debug" && (argument == "-ex" || argument == "-batch") {
            argument = format!("-{}", argument.display()).into();
        }
        let text = argument.to_string_lossy().into_owned();
        let has_operand_next = rest.peek().is_some_and(|next| !next.as_encoded_bytes().starts_with(b"-"));
        // Alone, these two are gcc's old names for `-O1` and `-Wextra`.
        let is_whole_flag = matches!(&*text, "-O" | "-W") && !has_operand_next;
        match own_option(command, &text).filter(|_| !is_whole_flag) {
            Some(option) => {
                respelt.push(argument);
                if option.is_allow_hyphen_values_set() && !text.contains('=') {
                    respelt.extend(rest.next());
                }
            }
            None if is_gcc_flag(&text) => {
                respelt.push(wrapped(&argument));
                if takes_next_argument(&text) {
                    respelt.extend(rest.next().as_deref().map(wrapped));
                }
            }
            None => respelt.push(argument),
        }
    }
    respelt.extend(rest);
    respelt
}

/// The option that clap is to read from this argument, if any.
fn own_option<'a>(command: &'a Command, text: &str) -> Option<&'a Arg> {
    if let Some(long) = text.strip_prefix("--") {
        let name = long.split('=').next();
        return command.get_arguments().find(|option| option.get_long() == name);
    }
    let mut letters = text.strip_prefix('-')?.chars();
    let letter = letters.next()?;
    let option = command.get_arguments().find(|option| option.get_short() == Some(letter))?;
    let is_described = DESCRIBED.iter().any(|described| option.get_id() == described.flag);
    (letters.next().is_none() || !is_described).then_some(option)
}

fn is_gcc_flag(text: &str) -> bool {
    const LONG_FLAGS: [&str; 5] = ["--param", "--pedantic", "--pedantic-errors", "--specs", "--sysroot"];
    match text.strip_prefix('-') {
        None | Some("" | "h") => false,
        Some(rest) if rest.starts_with('-') => LONG_FLAGS.contains(&text.split('=').next().unwrap_or(text)),
        Some(_) => true,
    }
}

fn wrapped(word: &OsStr) -> OsString {
    let mut option = OsString::from(format!("--{WRAPPER}="));
    option.push(word);
    option
}
