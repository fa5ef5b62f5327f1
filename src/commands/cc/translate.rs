//! `zsim cc` with `-c`, `-S`, `-E` and the like: each source becomes outputs of its own, and nothing is linked.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use zsim_driver::{Compiler, Input, Language, Stage, Translated};
use zsim_files::Output;

use super::Invocation;
use super::make_rule::CommandFiles;
use crate::outputs::{STANDARD_OUTPUT, claim, print_report, print_warning, refuse_source};

/// Where one source's results go. All are claimed before anything is compiled.
struct SourceOutputs {
    code: Option<Output>,
    /// What its make rule is about.
    target: PathBuf,
    /// `None` if no rule is wanted, or if all the rules go to one place.
    rule: Option<Output>,
    stack_usage: Option<Output>,
}

pub fn run(invocation: &Invocation, compiler: &Compiler, stage: Stage, command: &CommandFiles) -> Result<ExitCode> {
    let rule = &invocation.rule;
    let sources = sources(invocation, stage)?;
    let outputs = sources.iter().map(|source| claim_outputs(invocation, stage, source)).collect::<Result<Vec<_>>>()?;
    let shared_output = shared_rule_path(invocation).map(claim).transpose()?;

    let mut results = compiler.translate(&sources, stage)?;
    print_report(&compiler.take_warnings());
    if rule.replaces_output {
        add_assemblers_files(compiler, &sources, &mut results)?;
    }
    zsim_files::check_outputs()?;

    let (mut status, mut shared_rules) = (ExitCode::SUCCESS, String::new());
    for ((source, outputs), result) in sources.iter().zip(outputs).zip(results) {
        let translated = match result {
            Ok(translated) => translated,
            Err(report) => {
                print_report(&report);
                status = ExitCode::FAILURE;
                continue;
            }
        };
        if rule.is_wanted {
            let text = rule.text(&outputs.target, &[&source.path], &translated.dependencies, command);
            match outputs.rule {
                Some(output) => output.save(text.as_bytes())?,
                None => shared_rules += &text,
            }
        }
        if let Some(output) = outputs.stack_usage {
            output.save(translated.stack_usage.as_bytes())?;
        }
        if let Some(output) = outputs.code {
            output.save(&translated.bytes)?;
        }
    }
    if let Some(output) = shared_output.filter(|_| !shared_rules.is_empty()) {
        output.save(shared_rules.as_bytes())?;
    }
    Ok(status)
}

fn sources(invocation: &Invocation, stage: Stage) -> Result<Vec<Input>> {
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
    Ok(sources)
}

fn claim_outputs(invocation: &Invocation, stage: Stage, source: &Input) -> Result<SourceOutputs> {
    let rule = &invocation.rule;
    let path = match (&invocation.output, stage) {
        (Some(path), _) => path.clone(),
        (None, Stage::Object) => named_after(source, "o"),
        (None, Stage::Assembly) if !invocation.emits => named_after(source, "s"),
        (None, _) => STANDARD_OUTPUT.into(),
    };
    let has_code = stage != Stage::Checked && !rule.replaces_output;
    let code = if has_code { Some(claim_code(&path, stage)?) } else { None };

    let is_compiled = matches!(stage, Stage::Object | Stage::Assembly);
    let is_file = code.as_ref().is_some_and(Output::is_file);
    let target = if is_compiled && is_file { path } else { named_after(source, "o") };
    let beside_target = |is_wanted: bool, extension| is_wanted.then(|| claim(&target.with_extension(extension)));
    let rule = beside_target(rule.is_wanted && shared_rule_path(invocation).is_none(), "d").transpose()?;
    let lists_frames = invocation.options.stack.lists_frames && is_compiled && source.has_ir();
    let stack_usage = beside_target(lists_frames, "su").transpose()?;
    Ok(SourceOutputs { code, target, rule, stack_usage })
}

/// Text may replace a source file that is no input, but only the preprocessor writes C.
fn claim_code(path: &Path, stage: Stage) -> Result<Output> {
    let output = Output::new(path)?;
    let may_replace_source = match stage {
        Stage::Preprocessed { .. } => true,
        Stage::Object => false,
        _ => Input::file(path).language != Language::C,
    };
    Ok(if may_replace_source { output } else { refuse_source(output)? })
}

/// Where the rules of all the sources go, unless each has a file of its own.
fn shared_rule_path(invocation: &Invocation) -> Option<&Path> {
    let rule = &invocation.rule;
    match &rule.file {
        Some(file) if rule.is_wanted => Some(file),
        None if rule.replaces_output => Some(invocation.output.as_deref().unwrap_or(Path::new(STANDARD_OUTPUT))),
        _ => None,
    }
}

/// The input's name, in the working folder, with another extension.
fn named_after(input: &Input, extension: &str) -> PathBuf {
    let name = if input.is_on_disk() { input.path.file_name().unwrap_or_default() } else { "stdin".as_ref() };
    Path::new(name).with_extension(extension)
}

/// `-M` only preprocesses, but it takes the assembler to find what `.include` and `.incbin` read. A file that does not
/// assemble yet, for want of a generated one, keeps the preprocessor's list.
fn add_assemblers_files(
    compiler: &Compiler,
    sources: &[Input],
    results: &mut [zsim_diag::Result<Translated>],
) -> Result<()> {
    for (source, result) in sources.iter().zip(results) {
        if source.is_assembly()
            && let Some(Ok(assembled)) = compiler.translate(std::slice::from_ref(source), Stage::Checked)?.pop()
        {
            *result = Ok(assembled);
        }
    }
    Ok(())
}
