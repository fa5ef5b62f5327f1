//! `zsim fuzz`: tests the compiler and the simulator on generated programs and machines.

mod tally;

use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::ValueHint;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use tally::Tally;
use zsim_difftest::fuzz::{Campaign, Case, Event, Failure, Kind, CaseMachine};
use zsim_difftest::generate::{Dice, machine};
use zsim_files::FileRead;
use zsim_shard::Shard;

use crate::options::MachineArgs;
use crate::outputs::claim_if_given;
use crate::shell::shell_word;

/// Test zsim on generated programs and machines, and shrink what fails
#[derive(clap::Args)]
#[command(after_help = "\
Without --machine or --set, half the cases run on the presets and half on random machines.
Exit status: 0 if every case passes, otherwise 1.

Examples:
  zsim fuzz --cases 10000
  zsim fuzz --machine mine.toml --seconds 60
  zsim fuzz --seed 7 --cases 100000 --shard 3/16 --json shard-3.json
  zsim fuzz --merge shard-*.json")]
pub struct Args {
    /// The same seed gives the same cases
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many cases to run, over all shards [default: 1000, or no limit with --seconds]
    #[arg(long, value_name = "N")]
    cases: Option<u32>,
    /// The number of the first case
    #[arg(long, value_name = "N", default_value_t = 0)]
    first: u32,
    /// Stop after this long
    #[arg(long, value_name = "N")]
    seconds: Option<u64>,
    /// Run only the Kth of N equal shares of the cases, counting from 1
    #[arg(long, value_name = "K/N", default_value_t = Shard::WHOLE)]
    shard: Shard,
    /// What to generate [default: all]
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind())]
    kind: Vec<Kind>,
    /// How many cases to run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Stop after this many failures
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    max_failures: u64,
    /// Spend at most this long on shrinking each failure
    #[arg(long, value_name = "N", default_value_t = 30)]
    shrink_seconds: u32,
    /// Where failures are saved
    #[arg(long, value_name = "FOLDER", default_value = "fuzz-failures", value_hint = ValueHint::DirPath)]
    out: PathBuf,
    /// Write the counts and the failures to a file, as JSON
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    json: Option<PathBuf>,
    /// Save every case in the folder, and run none
    #[arg(long, conflicts_with = "seconds")]
    save_only: bool,
    /// Run nothing, but print the Nth random 32-bit machine. Number 0 is the smallest legal one
    #[arg(long, value_name = "N")]
    print_machine: Option<u64>,
    /// Run nothing, but add up the JSON files of all the shards of a campaign
    #[arg(long, value_name = "FILE", num_args = 1.., value_hint = ValueHint::FilePath)]
    merge: Vec<PathBuf>,
    /// Run nothing, but fail unless this --json file is the command's finished result, from this build of zsim
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "merge")]
    is_current: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineArgs,
}

fn kind() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.map(Kind::name))
        .try_map(|name| Kind::ALL.into_iter().find(|kind| kind.name() == name).ok_or("unknown kind"))
}

impl Args {
    fn campaign(&self) -> anyhow::Result<Campaign> {
        let MachineArgs { machine, set } = &self.machine;
        let flags = machine.iter().map(|name| ("machine", name)).chain(set.iter().map(|setting| ("set", setting)));
        let flags = flags.map(|(flag, value)| format!("--{flag} {}", shell_word(value))).collect::<Vec<_>>().join(" ");
        let target =
            if flags.is_empty() { None } else { Some(CaseMachine { machine: self.machine.load()?, file: None, flags }) };
        let count = self.cases.unwrap_or(if self.seconds.is_some() { u32::MAX } else { 1000 });
        Ok(Campaign {
            seed: self.seed,
            cases: self.first.into()..u64::from(self.first) + u64::from(count),
            shard: self.shard,
            kinds: if self.kind.is_empty() { Kind::ALL.into() } else { self.kind.clone() },
            target,
            threads: self.jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from),
            shrink_time: Duration::from_secs(self.shrink_seconds.into()),
        })
    }

    /// Saves a case with any machine file, and gives its path and the command that runs it.
    fn save(&self, number: u64, case: &Case<'_>, heading: &str) -> anyhow::Result<(PathBuf, String)> {
        let path = |extension: &str| self.out.join(format!("case-{}-{number}.{extension}", self.seed));
        let word = |path: &Path| shell_word(&path.to_string_lossy());
        let (program, mut machine) = (path(case.kind.extension()), case.target.flags.clone());
        std::fs::create_dir_all(&self.out).with_context(|| format!("cannot create {}", self.out.display()))?;
        if let Some(file) = &case.target.file {
            zsim_files::write(path("toml"), file.as_bytes())?;
            machine = format!("--machine {}", word(&path("toml")));
        }
        let command = format!("zsim diff {machine} {case} {}", word(&program));
        let mark = if case.kind == Kind::C { "//" } else { ";" };
        let comment = |line: &str| format!("{mark} {}\n", line.trim_end_matches('\\'));
        let comments: String = command.lines().chain(heading.lines()).map(comment).collect();
        zsim_files::write(&program, (comments + &case.text).as_bytes())?;
        Ok((program, command))
    }

    fn report(&self, failure: &Failure, progress: &ProgressBar) -> anyhow::Result<serde_json::Value> {
        let Failure { number, case, symptom, culprit } = failure;
        let cause = culprit.as_ref().map(|culprit| format!("The cause is in {culprit}\n")).unwrap_or_default();
        let heading = format!("{}\n{cause}", symptom.lines().next().unwrap_or_default());
        let (path, command) = self.save(*number, case, &heading)?;
        let lines = case.text.lines().count();
        let summary = format!("Case {number} fails: {heading}Saved in {lines} lines. To repeat it: {command}\n");
        progress.suspend(|| writeln!(std::io::stdout(), "{summary}"))?;
        let stage = culprit.as_ref().map(|culprit| culprit.stage.to_string());
        let path = path.to_string_lossy();
        Ok(
            json!({ "case": number, "symptom": symptom, "stage": stage, "lines": lines, "file": path, "command": command }),
        )
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(number) = args.print_machine {
        let file = if number == 0 {
            machine::SMALLEST.into()
        } else {
            machine::file(&mut Dice::new(&[args.seed, number]), true)
        };
        std::io::stdout().write_all(file.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    if !args.merge.is_empty() {
        let total = Tally::merge(&args.merge)?;
        for failure in &total.failures {
            writeln!(
                std::io::stdout(),
                "Case {} fails: {}",
                failure["case"],
                failure["command"].as_str().unwrap_or_default()
            )?;
        }
        return total.finish(claim_if_given(&args.json)?);
    }
    let (campaign, machine_files) = zsim_files::record(|| args.campaign());
    let campaign = campaign?;
    if args.save_only {
        for number in campaign.numbers() {
            args.save(number, &campaign.case(number, &campaign.target_of(number)), "")?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let tally = empty_tally(&args, &campaign, &machine_files)?;
    if let Some(path) = &args.is_current {
        tally.require_finished_in(path)?;
        return Ok(ExitCode::SUCCESS);
    }
    let json = claim_if_given(&args.json)?;
    test(&args, &campaign, tally)?.finish(json)
}

fn empty_tally(args: &Args, campaign: &Campaign, machine_files: &[FileRead]) -> anyhow::Result<Tally> {
    let kinds: Vec<&str> = campaign.kinds.iter().map(|kind| kind.name()).collect();
    let machine_digests: Vec<String> = machine_files.iter().map(|file| format!("{:016x}", file.digest)).collect();
    Ok(Tally {
        campaign: json!({
            "seed": args.seed,
            "cases": [campaign.cases.start, campaign.cases.end],
            "kinds": kinds,
            "machine": campaign.target.as_ref().map(|target| &target.flags),
            "machine_files": machine_digests,
            "build": format!("{:032x}", zsim_files::digest_of_this_program()?),
        }),
        shard: (args.shard.number, args.shard.count),
        size: campaign.size(),
        ..Tally::default()
    })
}

fn test(args: &Args, campaign: &Campaign, mut tally: Tally) -> anyhow::Result<Tally> {
    let template = match args.seconds {
        Some(_) => "{spinner} {pos} cases in {elapsed}{msg}",
        None => "{wide_bar} {pos}/{len} cases, {eta} left{msg}",
    };
    let progress = ProgressBar::new(tally.size).with_style(ProgressStyle::with_template(template)?);
    let (start, interrupt, mut trouble) = (Instant::now(), crate::ending::interrupt_on_ctrl_c()?, Ok(()));
    campaign.run(|event| {
        match event {
            Event::Passed => tally.passed += 1,
            Event::Skipped => tally.skipped += 1,
            Event::Failed(failure) => {
                trouble = args.report(&failure, &progress).map(|record| tally.failures.push(record));
                progress.set_message(format!(", {} failed", tally.failures.len()));
            }
            Event::Waiting => {}
        }
        progress.set_position(tally.done());
        let is_over = args.seconds.is_some_and(|seconds| start.elapsed().as_secs() >= seconds)
            || tally.failures.len() as u64 >= args.max_failures
            || interrupt.load(std::sync::atomic::Ordering::Relaxed);
        if is_over || trouble.is_err() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    progress.finish_and_clear();
    tally.failures.sort_by_key(|failure| failure["case"].as_u64());
    trouble.map(|()| tally)
}
