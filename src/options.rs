//! The options that every command that compiles shares.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use zsim_diag::Report;
use zsim_driver::{Feature, Folder, Level, Options};
use zsim_isa::{Machine, PRESETS};

use crate::outputs::print_warning;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Machine", about = None, long_about = None)]
pub struct MachineArgs {
    /// z32 (the default), z24, z16, zv, or a machine file
    #[arg(long, value_name = "PRESET|FILE", value_hint = ValueHint::FilePath)]
    pub machine: Option<String>,
    /// Change one key of the machine, as in latency.load=3
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

impl MachineArgs {
    pub fn load(&self) -> Result<Machine, Report> {
        Machine::load(self.machine.as_deref().unwrap_or(PRESETS[0]), &self.set)
    }

    /// The machine file, unless the machine is a preset.
    pub fn file(&self) -> Option<&Path> {
        self.machine.as_deref().filter(|name| !PRESETS.contains(name)).map(Path::new)
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Compiling", about = None, long_about = None)]
pub struct BuildArgs {
    /// Optimisation level: 0, 1, 2, 3 or s
    #[arg(short = 'O', value_name = "LEVEL", overrides_with = "level")]
    pub level: Option<String>,
    /// Describe variables and types to the debugger
    #[arg(short = 'g', overrides_with = "debug")]
    pub debug: bool,
    /// Look for headers in this folder
    #[arg(short = 'I', value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    include_folders: Vec<PathBuf>,
    /// The same, for headers that should give no warnings
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    isystem: Vec<PathBuf>,
    /// Read this header before each source file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    include: Vec<String>,
    #[command(flatten)]
    macros: MacroArgs,
    /// The dialect of C, as in -std=c99 (default: gnu17)
    #[arg(long, value_name = "DIALECT", overrides_with = "std")]
    std: Option<String>,
    /// A gcc warning flag, as in -Wall
    #[arg(short = 'W', value_name = "WARNING")]
    warnings: Vec<String>,
    /// Give no warnings
    #[arg(short = 'w', overrides_with = "silent")]
    silent: bool,
    /// A gcc feature flag, as in -fwrapv
    #[arg(short = 'f', value_name = "FEATURE")]
    features: Vec<String>,
    /// Accepted out of habit: the whole library is always there
    #[arg(short = 'l', value_name = "LIBRARY", value_parser = BUILT_IN_LIBRARIES, hide = true)]
    libraries: Vec<String>,
    #[command(flatten)]
    pub machine: MachineArgs,
}

type MacroEdit = fn(&mut Options, &str);

/// `-D` and `-U`, each with its position. They apply in order, which derived arguments do not keep.
#[derive(Clone, Debug, Default)]
struct MacroArgs(Vec<(usize, MacroEdit, String)>);

impl clap::Args for MacroArgs {
    fn augment_args(command: Command) -> Command {
        let flag = |id, letter| Arg::new(id).short(letter).action(ArgAction::Append);
        command
            .arg(flag("define", 'D').value_name("NAME[=VALUE]").help("Define a macro"))
            .arg(flag("undefine", 'U').value_name("NAME").help("Undefine a macro"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        MacroArgs::augment_args(command)
    }
}

impl clap::FromArgMatches for MacroArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<MacroArgs, clap::Error> {
        let mut edits = Vec::new();
        for (id, apply) in [("define", Options::define as MacroEdit), ("undefine", Options::undefine)] {
            let values = matches.indices_of(id).into_iter().flatten().zip(matches.get_many(id).into_iter().flatten());
            edits.extend(values.map(|(position, text)| (position, apply, String::clone(text))));
        }
        edits.sort_by_key(|edit| edit.0);
        Ok(MacroArgs(edits))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        MacroArgs::from_arg_matches(matches).map(|macros| *self = macros)
    }
}

/// What `-l` names in other toolchains, and our one library holds.
pub const BUILT_IN_LIBRARIES: [&str; 9] = ["c", "m", "g", "gcc", "atomic", "dl", "rt", "pthread", "nosys"];

impl BuildArgs {
    pub fn options(&self, default_level: Level) -> Result<Options, Report> {
        let mut options = Options { debug: self.debug, ..Options::at(default_level) };
        self.level.iter().try_for_each(|level| options.set_level(level))?;
        self.std.iter().try_for_each(|dialect| options.set_standard(dialect))?;
        self.features.iter().try_for_each(|flag| set_feature(&mut options, flag))?;
        options.folders.extend(self.include_folders.iter().cloned().map(Folder::User));
        options.folders.extend(self.isystem.iter().cloned().map(Folder::System));
        self.macros.0.iter().for_each(|(_, apply, text)| apply(&mut options, text));
        self.include.iter().for_each(|path| options.force_include(path));
        self.warnings.iter().for_each(|flag| options.warnings.apply(flag));
        options.warnings.silent = self.silent;
        Ok(options)
    }
}

/// Applies `-f` + `flag`. CMake reads the wording of the warning when it probes for a flag.
pub fn set_feature(options: &mut Options, flag: &str) -> Result<(), Report> {
    if options.set_feature(flag)? == Feature::Unknown {
        print_warning(format!("unrecognized command-line option '-f{flag}' is ignored"));
    }
    Ok(())
}

/// Gives gcc's and gdb's long options with one dash the second dash that clap wants. `zsim cc` reads its own.
pub fn respell(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if arguments.get(1).is_some_and(|command| command != "cc") {
        for argument in arguments.iter_mut().take_while(|argument| *argument != "--") {
            if let Some(text) = argument
                .to_str()
                .filter(|text| matches!(*text, "-isystem" | "-include" | "-ex" | "-batch") || text.starts_with("-std="))
            {
                *argument = format!("-{text}").into();
            }
        }
    }
    arguments
}
