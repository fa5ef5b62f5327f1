//! The program that a simulating command runs: an executable, or sources that it builds first.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail};
use clap::ValueHint;
use zsim_asm::Executable;
use zsim_devices::Devices;
use zsim_driver::{Compiler, Input, Level};
use zsim_host::Host;
use zsim_report::source::SourceFinder;
use zsim_sim::{Engine, Simulator};

use crate::build_args::BuildArgs;
use crate::devices::StimulusArgs;
use crate::outputs::{print_report, print_warning};

/// The exit status when there is no program to run.
pub const CANNOT_LOAD: u8 = 125;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ProgramArgs {
    #[command(flatten)]
    pub build: BuildArgs,
    #[command(flatten)]
    pub stimulus: StimulusArgs,
    /// An executable, or the sources and objects to build one from
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = None)]
    pub files: Vec<PathBuf>,
    /// Let the program use the files in this folder. Relative paths start in the first one given
    #[arg(long, value_name = "PATH", value_hint = ValueHint::DirPath, help_heading = None)]
    pub dir: Vec<PathBuf>,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARG", help_heading = None)]
    pub arguments: Vec<OsString>,
}

impl ProgramArgs {
    /// The program ready to run, and the level that it was built at, if it was built just now.
    pub fn simulator(&self, default_level: Level, engine: Engine) -> anyhow::Result<(Simulator, Option<Level>)> {
        self.start(default_level, engine, false)
    }

    /// The same for the debugger and for coverage, which need the program's variables and statements too.
    pub fn simulator_with_variables(&self) -> anyhow::Result<Simulator> {
        Ok(self.start(Level::O0, Engine::FAST, true)?.0)
    }

    /// For a command that never runs the program.
    pub fn of_files(build: BuildArgs, files: Vec<PathBuf>) -> ProgramArgs {
        ProgramArgs { build, files, ..ProgramArgs::default() }
    }

    pub fn executable(&self, default_level: Level) -> anyhow::Result<Executable> {
        let (executable, _) = self.load(default_level, false)?;
        zsim_files::check_outputs()?;
        Ok(executable)
    }

    fn start(&self, level: Level, engine: Engine, has_variables: bool) -> anyhow::Result<(Simulator, Option<Level>)> {
        let (host, (executable, level)) = (self.host()?, self.load(level, has_variables)?);
        let devices = Devices::new(&executable.machine, &self.stimulus.read()?)?;
        zsim_files::check_outputs()?;
        let mut simulator = Simulator::new(executable, host, engine).context("cannot reserve the machine's memory")?;
        *simulator.devices_mut() = devices;
        Ok((simulator, level))
    }

    /// Loads the executable, or builds the sources with `-g` at the level given or else at `default_level`.
    fn load(&self, default_level: Level, has_variables: bool) -> anyhow::Result<(Executable, Option<Level>)> {
        let mut invocation = self.build.invocation(default_level)?;
        invocation.options.frames_only = !has_variables && !invocation.options.debug;
        invocation.options.debug = true;
        let (inputs, options) = (&invocation.inputs, &invocation.options);
        if let ([input], [path]) = (&inputs[..], &self.files[..])
            && !input.is_source()
            && path.extension().is_none_or(|extension| extension != "o" && extension != "a")
        {
            let executable = self.load_executable(path).with_context(|| format!("cannot load {}", path.display()))?;
            let flags = self.build.flags().join(" ");
            if !flags.is_empty() {
                print_warning(format!("{flags} is ignored, since {} is already built", path.display()));
            }
            return Ok((self.retimed(executable)?, None));
        }
        if let [first, second, ..] = &self.files[..]
            && (first.extension().is_some_and(|extension| extension == "elf")
                || second.extension().is_none() && !second.exists())
        {
            bail!("a program's arguments go after --, as in: {} -- {}", first.display(), second.display());
        }
        let machine = self.build.machine.load()?;
        let compiler = Compiler::new(&machine, options);
        let linked = compiler.link(inputs);
        print_report(&compiler.take_warnings());
        let linked = linked?;
        invocation.write_link_reports(&linked)?;
        let compiled = inputs.iter().any(Input::has_ir);
        Ok((Executable::load(linked.elf)?, compiled.then_some(options.level)))
    }

    fn load_executable(&self, path: &Path) -> anyhow::Result<Executable> {
        let executable = Executable::load(zsim_files::read_at_most(path, zsim_files::MAX_FILE_BYTES)?)?;
        if self.build.machine.machine.is_some() {
            let mut built_for = executable.machine.clone();
            built_for.retime(&self.build.machine.set)?;
            if let Some(difference) = built_for.difference(&self.build.machine.load()?) {
                bail!("it was built for {}, and --machine needs a recompile: {difference}", built_for.name);
            }
        }
        Ok(executable)
    }

    fn retimed(&self, mut executable: Executable) -> anyhow::Result<Executable> {
        if !self.build.machine.set.is_empty() {
            executable.machine.retime(&self.build.machine.set)?;
        }
        Ok(executable)
    }

    /// Protects the files before they are read, so that an output of the same name is refused at once.
    pub fn note_files(&self) {
        for path in &self.files {
            zsim_files::note_named_file(path);
        }
    }

    /// For the sources of the program that `simulator` loaded.
    pub fn source_finder(&self, executable: &Executable) -> SourceFinder {
        let binary = self.files.iter().find(|path| !Input::file(path).is_source());
        SourceFinder::new(executable.section(SourceFinder::SECTION), binary.map(PathBuf::as_path))
    }

    /// A host joined to this process's streams, with the program's arguments and folders.
    pub fn host(&self) -> anyhow::Result<Host> {
        // The name leaves out the folder and extension, so that the cycles do not depend on where the file is.
        let name = self.files[0].file_stem().unwrap_or_default();
        let words = std::iter::once(name).chain(self.arguments.iter().map(OsString::as_os_str));
        let mut host = Host::inheriting(words.map(|word| word.as_encoded_bytes()));
        for folder in &self.dir {
            host.allow_folder(folder).map_err(|error| anyhow!("cannot open --dir {}: {error}", folder.display()))?;
        }
        Ok(host)
    }
}

/// Reports why a program could not be loaded.
pub fn cannot_load(error: anyhow::Error) -> ExitCode {
    crate::print_error(error);
    ExitCode::from(CANNOT_LOAD)
}
