//! `zsim cc`: stands in for gcc.

mod assembler_flags;
mod build_systems;
mod flags;
mod inspector;
mod linker_flags;
mod make_rule;
mod queries;
mod translate;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
pub use flags::{Invocation, takes_next_argument};
use make_rule::{CommandFiles, MakeRule};
use zsim_driver::Compiler;
use zsim_files::Output;

use crate::outputs::{claim, claim_if_given, print, print_note, print_report, print_warning};

/// Compile, assemble and link, with gcc's flags
#[derive(clap::Args)]
#[command(after_help = include_str!("help.txt"), override_usage = "zsim cc [FLAG]... FILE...")]
pub struct Args {
    /// Flags, and .c .s .S .ll .zir .o and .a files; - is standard input
    #[arg(value_name = "FILE", allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
    pub arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (arguments, response_files) = zsim_files::record(|| crate::response_files::expand(args.arguments));
    let invocation = Invocation::parse(arguments?)?;
    if let Some(query) = &invocation.query {
        return queries::answer(query, &invocation.machine).map(|()| ExitCode::SUCCESS);
    }
    ensure!(!invocation.inputs.is_empty(), "no input files; try 'zsim cc --help'");
    for path in invocation.files() {
        zsim_files::note_named_file(path);
    }
    let (machine, machine_files) = zsim_files::record(|| invocation.machine.load());
    let (machine, command_files) = (machine?, CommandFiles { response_files, machine_files });
    let compiler = Compiler::new(&machine, &invocation.options).observe(&invocation.inspector);
    let status = match invocation.stage {
        Some(stage) => translate::run(&invocation, &compiler, stage, &command_files)?,
        None => link(&invocation, &compiler, &command_files).map(|()| ExitCode::SUCCESS)?,
    };
    if status == ExitCode::SUCCESS {
        invocation.inspector.idle_flags().into_iter().for_each(print_warning);
    }
    Ok(status)
}

fn link(invocation: &Invocation, compiler: &Compiler, command_files: &CommandFiles) -> Result<()> {
    let default_name = Path::new("a.out");
    let executable = claim(invocation.output.as_deref().unwrap_or(default_name))?.executable();
    let target = if executable.is_file() { executable.path() } else { default_name };
    let rule_path = invocation.rule.file.clone().unwrap_or_else(|| target.with_extension("d"));
    let rule = claim_when(invocation.rule.is_wanted, &rule_path)?;
    let link_rule = claim_if_given(&invocation.link_rule)?;
    let stack_usage = claim_when(invocation.options.stack.lists_frames, &target.with_extension("su"))?;
    // The map is claimed again when it is written. This is so that a bad path is refused before the work.
    claim_if_given(&invocation.map)?;

    let linked = compiler.link(&invocation.inputs);
    print_report(&compiler.take_warnings());
    zsim_files::check_outputs()?;
    let linked = linked?;

    invocation.write_link_reports(&linked)?;
    let dependencies = compiler.take_dependencies();
    if let Some(output) = rule {
        let inputs: Vec<&Path> = invocation.inputs.iter().map(|input| input.path.as_path()).collect();
        output.save(invocation.rule.text(target, &inputs, &dependencies, command_files).as_bytes())?;
    }
    if let Some(output) = link_rule {
        // GNU ld gives every prerequisite an empty rule.
        let rule = MakeRule { phony_headers: true, ..MakeRule::default() };
        output.save(rule.text(target, &[], &dependencies, command_files).as_bytes())?;
    }
    if let Some(output) = stack_usage {
        output.save(compiler.take_stack_usage().as_bytes())?;
    }
    Ok(executable.save(&linked.elf)?)
}

fn claim_when(is_wanted: bool, path: &Path) -> Result<Option<Output>> {
    Ok(if is_wanted { Some(claim(path)?) } else { None })
}

impl Invocation {
    /// Writes what the linker's flags asked to be told about a link.
    pub fn write_link_reports(&self, linked: &zsim_asm::Linked) -> Result<()> {
        if let Some((path, map)) = self.map.as_ref().zip(linked.map.as_ref()) {
            claim(path)?.save(map.as_bytes())?;
        }
        for line in linked.removed_sections.lines() {
            print_note(line);
        }
        if !linked.tables.is_empty() {
            print(&linked.tables)?;
        }
        Ok(())
    }

    /// For a command that links many times, or not at all.
    pub fn refuse_link_reports(&self) -> Result<()> {
        let link = &self.options.link;
        ensure!(
            !(link.map || link.memory_usage || link.cross_references || link.list_removed),
            "this command makes no one executable to map or report on; use 'zsim cc' or 'zsim run'"
        );
        Ok(())
    }
}
