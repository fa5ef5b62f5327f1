//! Reads gcc's command line, whose joined values and single dashes no general parser takes.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use zsim_diag::{Diagnostic, MAX_SOURCE_BYTES, Report, Span};
use zsim_driver::{Folder, Input, Language, Level, Options, Stage, has_no_effect, refusal};

use super::inspector::Inspector;
use super::linker_flags::LinkerState;
use super::make_rule::MakeRule;
use crate::options::MachineArgs;
use crate::outputs::force_color;

/// Flags that take a value, joined to them or in the next argument. A longer one comes before its prefixes.
const WITH_VALUE: &[&str] = &[
    "--machine",
    "--set",
    "--emit",
    "--print-after",
    "--disable-pass",
    "--function",
    "--param",
    "--specs",
    "--std",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
    "-MF",
    "-MT",
    "-MQ",
    "-Xlinker",
    "-Xpreprocessor",
    "-Xassembler",
    "-o",
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-x",
    "-e",
    "-u",
    "-z",
    "-T",
];

/// What `-l` names in other toolchains, and our one library holds.
const BUILT_IN_LIBRARIES: [&str; 9] = ["c", "m", "g", "gcc", "atomic", "dl", "rt", "pthread", "nosys"];

const SUGGESTED: &[&str] =
    &["-nostdlib", "-nostdinc", "-nostartfiles", "-pedantic", "--version", "--verify", "--list-passes", "-std", "-MMD"];

/// What `zsim cc` was asked to do, or how another command is to build its program.
#[derive(Default)]
pub struct Invocation {
    /// A question to answer in place of compiling.
    pub query: Option<String>,
    pub inputs: Vec<Input>,
    pub output: Option<PathBuf>,
    /// `None` to link.
    pub stage: Option<Stage>,
    /// Whether `--emit` chose the stage, so that text goes to standard output.
    pub emits: bool,
    pub options: Options,
    /// Whether a flag chose the level in `options`.
    pub has_level: bool,
    pub machine: MachineArgs,
    pub rule: MakeRule,
    pub map: Option<PathBuf>,
    /// The linker's `--dependency-file`.
    pub link_rule: Option<PathBuf>,
    pub inspector: Inspector,
}

/// What matters only while the arguments are being read.
#[derive(Default)]
pub(super) struct Parser {
    pub invocation: Invocation,
    pub linker: LinkerState,
    /// The words that `-Wa,` and `-Xassembler` have passed on.
    assembler_words: Vec<String>,
    language: Option<Language>,
    library_folders: Vec<PathBuf>,
    /// What each `-l` named, with its position in `inputs`.
    libraries: Vec<(String, usize)>,
    forced_includes: Vec<String>,
    forced_macros: Vec<String>,
    no_markers: bool,
    verbose: bool,
    /// Whether the last level was `-Ofast`, which implies `-ffast-math` unless a flag says otherwise.
    is_fast: bool,
    has_fast_math_flag: bool,
    /// Whether the command is another than `zsim cc`.
    pub is_for_running: bool,
}

impl Invocation {
    pub fn parse(arguments: Vec<OsString>) -> Result<Invocation> {
        let mut parser = Parser::default();
        parser.read(arguments)?;
        parser.finish()
    }

    /// For a command that builds a program in order to run it, and so writes none of the compiler's outputs.
    pub fn parse_for_running(arguments: Vec<OsString>, level: Level, machine: MachineArgs) -> Result<Invocation> {
        let invocation = Invocation { options: Options::at(level), machine, ..Invocation::default() };
        let mut parser = Parser { invocation, is_for_running: true, ..Parser::default() };
        parser.read(arguments)?;
        parser.finish()
    }

    /// The files that it names as inputs, the machine file among them.
    pub fn files(&self) -> Vec<&Path> {
        let on_disk = self.inputs.iter().filter(|input| input.is_on_disk());
        on_disk.map(|input| input.path.as_path()).chain(self.machine.file()).collect()
    }
}

impl Parser {
    fn read(&mut self, arguments: Vec<OsString>) -> Result<()> {
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            if !argument.as_encoded_bytes().starts_with(b"-") || argument == "-" {
                self.input(argument.into())?;
                continue;
            }
            let flag = argument.to_string_lossy();
            ensure!(!(self.is_for_running && is_about_outputs(&flag)), "only 'zsim cc' takes '{flag}'");
            if self.switch(&flag)? {
                continue;
            }
            let (name, joined) = split_value(&flag).ok_or_else(|| unknown(&flag))?;
            let value = match joined {
                Some(value) => value.into(),
                None => arguments.next().with_context(|| format!("'{name}' needs a value after it"))?,
            };
            self.valued(name, value)?;
        }
        Ok(())
    }

    pub fn input(&mut self, path: PathBuf) -> Result<()> {
        let mut input = if path.as_os_str() == "-" {
            let mut text = Vec::new();
            std::io::stdin()
                .take(MAX_SOURCE_BYTES as u64)
                .read_to_end(&mut text)
                .context("cannot read standard input")?;
            let mut input = Input::memory("<stdin>", text);
            input.language = Language::C;
            input
        } else {
            Input::file(path)
        };
        input.language = self.language.unwrap_or(input.language);
        self.push(input);
        Ok(())
    }

    fn push(&mut self, mut input: Input) {
        if self.linker.whole_archive && input.language == Language::Binary {
            input.language = Language::WholeArchive;
        }
        self.invocation.inputs.push(input);
    }

    /// Of several stages, the earliest wins, as in gcc.
    fn stop_at(&mut self, stage: Stage) {
        self.invocation.stage = Some(self.invocation.stage.map_or(stage, |other| other.min(stage)));
    }

    /// Applies a flag that is one argument, and says whether it is one.
    fn switch(&mut self, flag: &str) -> Result<bool> {
        let Invocation { options, rule, query, inspector, .. } = &mut self.invocation;
        if options.apply_stack_flag(flag)? {
            return Ok(true);
        }
        match flag {
            "-c" => self.stop_at(Stage::Object),
            "-S" => self.stop_at(Stage::Assembly),
            "-E" => self.stop_at(Stage::Preprocessed { markers: true }),
            "-fsyntax-only" => self.stop_at(Stage::Checked),
            "-P" => self.no_markers = true,
            "-dM" => options.list_macros = true,
            "-M" | "-MM" | "-MD" | "-MMD" => {
                (rule.is_wanted, rule.user_headers_only) = (true, flag.starts_with("-MM"));
                rule.replaces_output = !flag.ends_with('D');
            }
            "-MP" => rule.phony_headers = true,
            "-MG" => options.missing_headers_are_generated = true,
            "-w" => options.warnings.silent = true,
            "-W" => options.warnings.apply("extra"),
            "-pedantic" | "--pedantic" => options.warnings.apply("pedantic"),
            "-pedantic-errors" | "--pedantic-errors" => {
                options.warnings.apply("pedantic");
                options.warnings.pedantic_errors = true;
            }
            "-ansi" => options.set_standard("c89")?,
            "-trigraphs" => options.trigraphs = true,
            "-undef" => options.no_predefined_macros = true,
            "-nostdinc" => options.no_standard_headers = true,
            "-nostdlib" => (options.runtime.no_start, options.runtime.no_c_library) = (true, true),
            "-nostartfiles" => options.runtime.no_start = true,
            "-nodefaultlibs" | "-nolibc" => options.runtime.no_c_library = true,
            "-s" => self.linker_flag(flag)?,
            "-v" => self.verbose = true,
            "--verify" => inspector.verifies = true,
            "-C" => options.keep_comments = true,
            "-fdiagnostics-color" | "-fdiagnostics-color=always" | "-fcolor-diagnostics" => force_color(Some(true)),
            "-fno-diagnostics-color" | "-fdiagnostics-color=never" | "-fno-color-diagnostics" => force_color(Some(false)),
            "-fdiagnostics-color=auto" => force_color(None),
            "-shared" => bail!("Z has no shared libraries; make an archive with 'zsim ar'"),
            "--help" | "--version" | "-dumpversion" | "-dumpfullversion" | "-dumpmachine" | "--list-passes" => {
                *query = Some(flag.to_owned());
            }
            _ if let Some(list) = flag.strip_prefix("-Wl,") => {
                list.split(',').filter(|word| !word.is_empty()).try_for_each(|word| self.linker_flag(word))?;
            }
            _ if let Some(list) = flag.strip_prefix("-Wa,") => self.assembler_words.extend(list.split(',').map(str::to_owned)),
            _ if has_no_effect(flag) => {}
            _ => return self.prefixed(flag),
        }
        Ok(true)
    }

    /// Applies a flag whose value can only be joined to it, and says whether it is one.
    fn prefixed(&mut self, flag: &str) -> Result<bool> {
        let options = &mut self.invocation.options;
        let after = |prefix| flag.strip_prefix(prefix);
        if let Some(list) = after("-Wp,") {
            let mut flags: Vec<OsString> = list.split(',').map(OsString::from).collect();
            if flags.len() > 1 && (flags[0] == "-MD" || flags[0] == "-MMD") {
                flags.insert(1, "-MF".into());
            }
            self.read(flags)?;
        } else if let Some(warning) = after("-W") {
            options.set_warning(warning);
        } else if let Some(level) = after("-O") {
            options.set_level(level)?;
            self.invocation.has_level = true;
            self.is_fast = level == "fast";
        } else if let Some(dialect) = after("-std=") {
            options.set_standard(dialect)?;
        } else if let Some(feature) = after("-f") {
            options.set_feature(feature)?;
            self.has_fast_math_flag |= feature.ends_with("fast-math") || feature.ends_with("math-errno");
        } else if let Some(detail) = after("-g") {
            options.set_debug(detail)?;
        } else if let Some(query) = after("-print-").or(after("--print-")).filter(|query| !query.starts_with("after")) {
            self.invocation.query = Some(format!("-print-{query}"));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub fn valued(&mut self, name: &str, value: OsString) -> Result<()> {
        let Invocation { options, rule, machine, inspector, output, .. } = &mut self.invocation;
        let (text, path) = (value.to_string_lossy().into_owned(), PathBuf::from(value));
        match name {
            "-o" => *output = Some(path),
            "-I" => options.folders.push(Folder::User(path)),
            "-iquote" => options.folders.push(Folder::Quoted(path)),
            "-isystem" => options.folders.push(Folder::System(path)),
            "-idirafter" => options.last_folders.push(Folder::System(path)),
            "-include" => self.forced_includes.push(text),
            "-imacros" => self.forced_macros.push(text),
            "-D" => options.define(&text),
            "-U" => options.undefine(&text),
            "--std" => options.set_standard(&text)?,
            "-MF" => rule.file = Some(path),
            "-MT" => rule.targets.push(text),
            "-MQ" => rule.targets.push(super::make_rule::escape(&path)),
            "-L" => self.library_folders.push(path),
            "-l" => {
                self.libraries.push((text.clone(), self.invocation.inputs.len()));
                self.push(Input::file(text.strip_prefix(':').map_or_else(|| format!("lib{text}.a"), str::to_owned)));
            }
            "-x" if text == "none" => self.language = None,
            "-x" => {
                self.language =
                    Some(Language::named(&text).with_context(|| format!("zsim does not compile '-x {text}'"))?)
            }
            "-e" | "-u" | "-z" | "-T" => [name, &text].into_iter().try_for_each(|flag| self.linker_flag(flag))?,
            "-Xlinker" => self.linker_flag(&text)?,
            "-Xassembler" => self.assembler_words.push(text),
            "-Xpreprocessor" => self.read(vec![path.into()])?,
            "--machine" => machine.machine = Some(text),
            "--set" => machine.set.push(text),
            "--print-after" => inspector.print_after(&text)?,
            "--disable-pass" => inspector.disable(&text)?,
            "--function" => inspector.limit_to(text),
            "--emit" => {
                self.invocation.emits = true;
                self.stop_at(match &*text {
                    "ir" => Stage::Ir,
                    "mir" => Stage::Mir,
                    "asm" => Stage::Assembly,
                    "cfg" => Stage::FlowGraph,
                    "selection" => Stage::SelectionGraph,
                    _ => bail!("--emit takes ir, mir, asm, cfg or selection, and not '{text}'"),
                });
            }
            "--specs" if has_no_effect(&format!("-specs={text}")) => {}
            "--param" if has_no_effect(&format!("--param={text}")) => {}
            _ => return Err(Report::from(refusal(&format!("{name} {text}"))).into()),
        }
        Ok(())
    }

    /// Finds the archive for each `-l`. The built-in library stands in for those of its parts that no folder has.
    fn find_libraries(&mut self) -> Result<()> {
        let Invocation { options, inputs, stage, .. } = &mut self.invocation;
        for (library, index) in self.libraries.iter().rev() {
            let name = &inputs[*index].path;
            let found = self.library_folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
            match found {
                _ if stage.is_some() => _ = inputs.remove(*index),
                Some(path) => inputs[*index].path = path,
                None if BUILT_IN_LIBRARIES.contains(&&**library) => {
                    options.runtime.no_c_library &= !matches!(&**library, "c" | "m");
                    inputs.remove(*index);
                }
                None => bail!("cannot find '{}' in any folder given with -L", name.display()),
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Invocation> {
        let assembler_words = std::mem::take(&mut self.assembler_words);
        self.apply_assembler_flags(assembler_words)?;
        if self.invocation.rule.replaces_output
            || self.no_markers && matches!(self.invocation.stage, Some(Stage::Preprocessed { .. }))
        {
            self.stop_at(Stage::Preprocessed { markers: false });
        }
        self.find_libraries()?;
        self.finish_linker_flags()?;
        let Invocation { options, inputs, query, .. } = &mut self.invocation;
        self.forced_macros.iter().for_each(|path| options.force_macros(path));
        self.forced_includes.iter().for_each(|path| options.force_include(path));
        crate::outputs::print_report(&options.check_warning_flags()?);
        if self.is_fast && !self.has_fast_math_flag {
            options.set_feature("fast-math")?;
        }
        if self.verbose && inputs.is_empty() {
            query.get_or_insert_with(|| "--version".into());
        } else if self.verbose {
            crate::outputs::print_note(&super::queries::version());
            if matches!(self.invocation.stage, Some(Stage::Preprocessed { .. })) {
                super::queries::tell_search_path(&self.invocation.options)?;
            }
        }
        Ok(self.invocation)
    }
}

/// Whether a flag chooses what `zsim cc` writes, or asks it a question.
fn is_about_outputs(flag: &str) -> bool {
    flag == "-fstack-usage" ||
    matches!(flag, "-c" | "-S" | "-E" | "-P" | "-C" | "-CC" | "-v" | "-fsyntax-only")
        || ["-o", "-M", "-d", "-print-"].iter().any(|start| flag.starts_with(start))
}

/// Whether the next argument is this flag's value.
pub fn takes_next_argument(flag: &str) -> bool {
    WITH_VALUE.contains(&flag)
}

/// The name of a flag that takes a value, and that value if it is in the same argument.
fn split_value(flag: &str) -> Option<(&'static str, Option<&str>)> {
    WITH_VALUE.iter().find_map(|&name| match flag.strip_prefix(name)? {
        "" => Some((name, None)),
        rest if name.starts_with("--") => Some((name, Some(rest.strip_prefix('=')?))),
        _ if matches!(name, "-e" | "-u") => None,
        rest => Some((name, Some(rest))),
    })
}

fn unknown(flag: &str) -> anyhow::Error {
    let mut error = Diagnostic::error(Span::NONE, format!("unrecognized command-line option '{flag}'"));
    // Every flag of one letter is a letter away from every other.
    let names = WITH_VALUE.iter().chain(SUGGESTED).filter(|name| name.len() > 2);
    error = error.suggest(flag.split('=').next().unwrap_or(flag), names);
    if flag.starts_with("-m") {
        error = error.help("choose the machine with --machine, and change it with --set");
    }
    anyhow!(Report::from(error))
}
