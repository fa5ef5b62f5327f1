//! `zsim profile`: runs a program and says where every cycle went.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail};
use clap::ValueHint;
use zsim_driver::Level;
use zsim_files::Output;
use zsim_profile::{Budget, Coverage, CoverageRecorder, Detail, Profile, Profiler, Sources, View};
use zsim_report::source::SourceFinder;
use zsim_sim::{Engine, Simulator, Stop, Until};

use crate::devices::{DeviceOutputArgs, DeviceOutputs};
use crate::load::{ProgramArgs, cannot_load};
use crate::outputs::{self, ResultFile, claim_if_given, print_note, print_report, print_warning};

/// Run a program and explain every cycle
#[derive(clap::Args)]
#[command(after_help = "\
Sources are built with -O2 -g, or for --lcov with -O0 -g.
The exit status is that of 'zsim run', or else 1 if a budget is not kept.

Examples:
  zsim profile filter.c
  zsim profile filter.elf --by line,instruction -- 100
  zsim profile filter.c --html filter.html
  zsim profile filter.c --lcov filter.info
  zsim profile filter.c --budget fir=2000
  zsim profile filter.c --json before.json; zsim profile filter.c -O3 --compare before.json")]
pub struct Args {
    /// The tables to print [default: function]
    #[arg(long, value_enum, value_name = "ROWS", value_delimiter = ',')]
    by: Vec<Rows>,
    /// The rows in each table; 0 shows all
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Fail if any call of a function takes more cycles than this
    #[arg(long, value_name = "FUNCTION=CYCLES")]
    budget: Vec<Budget>,
    /// Show what has changed since a profile saved with --json. FILE may then be a saved one too
    #[arg(long, value_name = "BEFORE.json", value_hint = ValueHint::FilePath)]
    compare: Option<PathBuf>,
    /// Write a page with a flame graph, and source beside assembly
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    html: Option<PathBuf>,
    /// Write the whole profile as JSON
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    json: Option<PathBuf>,
    /// Write the profile for callgrind_annotate and KCachegrind
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    callgrind: Option<PathBuf>,
    /// Write the coverage of functions, lines and branches, for lcov and genhtml
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    lcov: Option<PathBuf>,
    /// Print no tables
    #[arg(short, long)]
    quiet: bool,
    /// Stop before the first instruction that would start at cycle N or later
    #[arg(long, value_name = "N")]
    max_cycles: Option<u64>,
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    devices: DeviceOutputArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Rows {
    Function,
    Line,
    Instruction,
}

struct Outputs {
    json: Option<Output>,
    callgrind: Option<Output>,
    html: Option<Output>,
    lcov: Option<Output>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let before = args.compare.as_deref().map(read_saved).transpose()?;
    if let [saved] = &args.program.files[..]
        && saved.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    {
        let wants_file = [&args.html, &args.json, &args.callgrind, &args.lcov].iter().any(|path| path.is_some());
        let wants_more = wants_file || !args.by.is_empty() || !args.budget.is_empty();
        let Some(before) = before.filter(|_| !wants_more) else {
            bail!("a saved profile can only be compared, as in 'zsim profile after.json --compare before.json'");
        };
        let after = read_saved(saved)?;
        outputs::write_results(args.quiet, &|| after.compared_with(&before, args.top()), [])?;
        return Ok(ExitCode::SUCCESS);
    }
    let (outputs, mut device_outputs, mut simulator) = match args.load() {
        Ok(loaded) => loaded,
        Err(error) => return Ok(cannot_load(error)),
    };
    let recorder = args.lcov.as_ref().map(|_| CoverageRecorder::new(&mut simulator));
    if recorder.as_ref().is_some_and(|recorder| !recorder.has_lines()) {
        return Ok(cannot_load(anyhow!("--lcov needs line numbers, and the program has none; build it with -g")));
    }
    let mut profiler = Profiler::new(simulator.executable());
    let stop = crate::stretches::to_end(
        &mut simulator,
        &mut device_outputs,
        args.max_cycles,
        args.quiet,
        |simulator, end| Ok(profiler.run(simulator, Until::Cycle(end))),
    )?;
    let cycles = simulator.cycles();
    let written = device_outputs.finish(simulator.devices_mut(), cycles);
    let status = crate::ending::report(&mut simulator, &stop);
    if stop == Stop::OutputClosed {
        return Ok(ExitCode::from(status));
    }
    let name = args.program.files[0].file_name().unwrap_or_default().to_string_lossy();
    let mut profile = profiler.finish(&mut simulator, &name, args.detail());
    profile.machine.extend(args.program.build.machine.set.iter().map(|setting| format!(" {setting}")));
    let finder = args.program.source_finder(simulator.executable());
    let coverage = recorder.map(|recorder| recorder.finish(&mut simulator));
    args.report(&profile, coverage.as_ref(), before.as_ref(), &finder, outputs)?;
    written?;
    let is_within_budget = args.check_budgets(&profile, &simulator);
    Ok(ExitCode::from(if status == 0 { u8::from(!is_within_budget) } else { status }))
}

impl Args {
    fn load(&self) -> anyhow::Result<(Outputs, DeviceOutputs, Simulator)> {
        self.program.note_files();
        let outputs = Outputs {
            json: claim_if_given(&self.json)?,
            callgrind: claim_if_given(&self.callgrind)?,
            html: claim_if_given(&self.html)?,
            lcov: claim_if_given(&self.lcov)?,
        };
        let mut simulator = match self.lcov {
            Some(_) => self.program.simulator_with_variables()?,
            None => self.program.simulator(Level::O2, Engine::FAST)?.0,
        };
        Ok((outputs, self.devices.connect_to(&mut simulator)?, simulator))
    }

    fn detail(&self) -> Detail {
        let shows_code = self.html.is_some() || self.json.is_some() || self.by.contains(&Rows::Instruction);
        if shows_code { Detail::Disassembly } else { Detail::Counts }
    }

    fn top(&self) -> usize {
        if self.top == 0 { usize::MAX } else { self.top }
    }

    fn report(
        &self,
        profile: &Profile,
        coverage: Option<&Coverage>,
        before: Option<&Profile>,
        finder: &SourceFinder,
        outputs: Outputs,
    ) -> anyhow::Result<()> {
        let has_file = outputs.html.is_some() || outputs.callgrind.is_some() || outputs.json.is_some();
        let names_lines = has_file || self.by.iter().any(|&rows| rows != Rows::Function);
        let sources = Sources::read(profile, finder, zsim_runtime::labelled);
        if names_lines {
            sources.warnings(profile).into_iter().for_each(print_warning);
        }
        let tables = || {
            let rows = if self.by.is_empty() && before.is_none() { &[Rows::Function] } else { &self.by[..] };
            let mut parts = vec![before.map_or_else(|| profile.summary(), |it| profile.compared_with(it, self.top()))];
            parts.extend(rows.iter().map(|rows| profile.table(rows.view(), self.top(), &sources)));
            parts.extend(coverage.map(Coverage::summary));
            parts.join("\n")
        };
        let files: [ResultFile; 4] = [
            (outputs.json, &|| profile.to_json()),
            (outputs.callgrind, &|| profile.to_callgrind()),
            (outputs.html, &|| profile.to_html(&sources)),
            (outputs.lcov, &|| coverage.map(Coverage::to_lcov).unwrap_or_default()),
        ];
        Ok(outputs::write_results(self.quiet, &tables, files)?)
    }

    fn check_budgets(&self, profile: &Profile, simulator: &Simulator) -> bool {
        let mut all_kept = true;
        for budget in &self.budget {
            match budget.check(profile) {
                Ok(_) if self.quiet => {}
                Ok(kept) => print_note(&kept),
                Err(report) => {
                    print_report(&report);
                    all_kept = false;
                }
            }
            let mut named = profile.functions.iter().filter(|function| function.name == budget.function);
            if named.any(|function| function.place.is_none()) && simulator.executable().symbol("main").is_some() {
                print_warning(format!("without -g, inlined calls of '{}' would go unseen", budget.function));
            }
        }
        all_kept
    }
}

impl Rows {
    fn view(self) -> View {
        match self {
            Rows::Function => View::Functions,
            Rows::Line => View::Lines,
            Rows::Instruction => View::Instructions,
        }
    }
}

fn read_saved(path: &Path) -> anyhow::Result<Profile> {
    let json = zsim_files::read(path)?;
    Profile::from_json(&json).with_context(|| format!("'{}' is not a profile saved with --json", path.display()))
}
