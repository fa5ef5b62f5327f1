//! `zsim cc`: stands in for gcc.

mod flags;
mod inspector;
mod linker_flags;
mod make_rule;
mod queries;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
pub use flags::{Invocation, takes_next_argument};
use zsim_driver::{Compiler, Input, Language, Stage, Translated, write_atomically};

use crate::outputs::{print_report, print_warning, refuse_to_overwrite, refuse_to_overwrite_input};

/// Compile, assemble and link, with gcc's flags
#[derive(clap::Args)]
#[command(after_help = include_str!("help.txt"), override_usage = "zsim cc [FLAG]... FILE...")]
pub struct Args {
    /// Flags, and .c .s .S .ll .zir .o and .a files; - is standard input
    #[arg(value_name = "FILE", allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let invocation = Invocation::parse(crate::response_files::expand(args.arguments)?)?;
    if let Some(query) = &invocation.query {
        return queries::answer(query).map(|()| ExitCode::SUCCESS);
    }
    ensure!(!invocation.inputs.is_empty(), "no input files; try 'zsim cc --help'");
    let machine = invocation.machine.load()?;
    let compiler = Compiler::new(&machine, &invocation.options).observe(&invocation.inspector);
    if let (None | Some(Stage::Object), Some(output)) = (invocation.stage, &invocation.output) {
        refuse_to_overwrite(&invocation.files(), output)?;
    }
    let status = match invocation.stage {
        Some(stage) => translate(&invocation, &compiler, stage)?,
        None => link(&invocation, &compiler).map(|()| ExitCode::SUCCESS)?,
    };
    if status == ExitCode::SUCCESS {
        invocation.inspector.idle_flags().into_iter().for_each(print_warning);
    }
    Ok(status)
}

fn link(invocation: &Invocation, compiler: &Compiler) -> Result<()> {
    let output = invocation.output.as_deref().unwrap_or(Path::new("a.out"));
    refuse_to_overwrite(&invocation.files(), output)?;
    let linked = compiler.link(&invocation.inputs);
    print_report(&compiler.take_warnings());
    let linked = linked?;
    if invocation.rule.is_wanted {
        let sources: Vec<Input> = invocation.inputs.iter().filter(|input| input.is_source()).cloned().collect();
        let mut rules = Vec::new();
        for (input, unit) in sources.iter().zip(compiler.translate(&sources, Stage::Checked)?) {
            rules.extend(invocation.rule.text(output, input, &unit?.headers, &invocation.machine).bytes());
        }
        let path = invocation.rule.file.clone().unwrap_or_else(|| output.with_extension("d"));
        refuse_to_overwrite(&invocation.files(), &path)?;
        write_atomically(&path, &rules, false)?;
    }
    invocation.write_link_reports(&linked)?;
    Ok(write_atomically(output, &linked.elf, true)?)
}

impl Invocation {
    /// Writes what the linker's flags asked to be told about a link.
    pub fn write_link_reports(&self, linked: &zsim_asm::Linked) -> Result<()> {
        if let Some((path, map)) = self.map.as_ref().zip(linked.map.as_ref()) {
            refuse_to_overwrite(&self.files(), path)?;
            write_atomically(path, map.as_bytes(), false)?;
        }
        Ok(())
    }

    /// For a command that links many times, or not at all.
    pub fn refuse_link_reports(&self) -> Result<()> {
        ensure!(self.map.is_none(), "this command makes no one executable to map; use 'zsim cc' or 'zsim run'");
        Ok(())
    }
}

/// The input's name, in the working folder, with another extension.
fn named_after(input: &Input, extension: &str) -> PathBuf {
    let name = if input.is_on_disk() { input.path.file_name().unwrap_or_default() } else { "stdin".as_ref() };
    Path::new(name).with_extension(extension)
}

fn translate(invocation: &Invocation, compiler: &Compiler, stage: Stage) -> Result<ExitCode> {
    let (sources, unused): (Vec<Input>, Vec<Input>) = invocation.inputs.iter().cloned().partition(Input::is_source);
    for input in unused {
        ensure!(!sources.is_empty(), "'{}' is not a source file that zsim knows; -x names a language", input.name());
        print_warning(format!("'{}' is unused, because nothing is linked", input.name()));
    }
    let has_one_output = stage == Stage::Checked || invocation.rule.replaces_output;
    ensure!(
        sources.len() == 1 || invocation.output.is_none() || has_one_output,
        "-o cannot name the outputs of several files with -c, -S or -E"
    );
    let results = compiler.translate(&sources, stage)?;
    print_report(&compiler.take_warnings());
    let (mut status, mut rules) = (ExitCode::SUCCESS, String::new());
    for (input, result) in sources.iter().zip(results) {
        match result {
            Ok(translated) => write_outputs(invocation, stage, input, &translated, &mut rules)?,
            Err(report) => {
                print_report(&report);
                status = ExitCode::FAILURE;
            }
        }
    }
    if !rules.is_empty() {
        let path = invocation.rule.file.as_deref().or(invocation.output.as_deref()).unwrap_or(Path::new("-"));
        refuse_to_overwrite(&invocation.files(), path)?;
        write_atomically(path, rules.as_bytes(), false)?;
    }
    Ok(status)
}

/// Writes what one source became. A make rule that has no file of its own goes on `shared_rules`.
fn write_outputs(
    invocation: &Invocation,
    stage: Stage,
    input: &Input,
    translated: &Translated,
    shared_rules: &mut String,
) -> Result<()> {
    let output = invocation.output.clone().unwrap_or_else(|| match stage {
        Stage::Object => named_after(input, "o"),
        Stage::Assembly if !invocation.emits => named_after(input, "s"),
        _ => "-".into(),
    });
    let rule = &invocation.rule;
    if rule.is_wanted {
        let target =
            if matches!(stage, Stage::Object | Stage::Assembly) { output.clone() } else { named_after(input, "o") };
        let text = rule.text(&target, input, &translated.headers, &invocation.machine);
        if rule.replaces_output || rule.file.is_some() {
            *shared_rules += &text;
        } else {
            write_atomically(&target.with_extension("d"), text.as_bytes(), false)?;
        }
    }
    if stage != Stage::Checked && !rule.replaces_output {
        // Only the preprocessor writes C.
        if Input::file(&output).language == Language::C && !matches!(stage, Stage::Preprocessed { .. }) {
            refuse_to_overwrite(&invocation.files(), &output)?;
        }
        refuse_to_overwrite_input(&invocation.files(), &output)?;
        write_atomically(&output, &translated.bytes, false)?;
    }
    Ok(())
}
