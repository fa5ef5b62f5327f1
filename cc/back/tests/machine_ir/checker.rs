//! The checker on the files in `wrong`, each of which breaks one of its rules.
//!
//! A file has a function as it was, and then as a faulty pass might leave it. The lines that start with `wrong:` are the
//! fault, and those that start with `right:` stand in their place in sound code. The checker must accept the one, and
//! reject the other with the words after `; says:`.
//!
//! `; check:` is `allocated` or `stepped` to compare with virtual code at that phase, and then `^N` ties an instruction
//! to the Nth of that code. It is `late` to compare two versions of finished code, and `pipelined` if the second
//! has a pipelined loop.

use std::path::Path;

use zsim_back::standalone::{Phase, Standalone};
use zsim_ir::Module;
use zsim_isa::Machine;
use zsim_mir::RegisterStage;

use crate::{cases_in, check_all, folder, machine_for, parse, setting};

/// The text with the lines that have one prefix, and without those that have the other.
fn variant(text: &str, kept: &str, dropped: &str) -> String {
    let lines = text.lines().filter(|line| !line.starts_with(dropped));
    lines.map(|line| line.strip_prefix(kept).unwrap_or(line).to_owned() + "\n").collect()
}

/// What the checker says. Both functions must be well formed, so that it is the checker that finds the fault.
fn verdict(machine: &Machine, kind: &str, before: &str, after: &str) -> Result<Result<(), String>, String> {
    let mut module = Module::new(machine.model);
    let (before, after) = (parse(before, machine, &mut module)?, parse(after, machine, &mut module)?);
    let stage_before =
        if matches!(kind, "late" | "pipelined") { RegisterStage::Allocated } else { RegisterStage::Virtual };
    for (function, stage) in [(&before, stage_before), (&after, RegisterStage::Allocated)] {
        zsim_mir::verify(function, machine, stage).map_err(|report| report.to_string())?;
    }

    let back_end = Standalone::new(machine, &module);
    let verdict = match kind {
        "allocated" => back_end.check_allocated(before, &after, Phase::Allocated),
        "stepped" => back_end.check_allocated(before, &after, Phase::Stepped),
        "late" => back_end.check_late_pass(before, &after),
        "pipelined" => back_end.check_pipelining(&before, &after),
        other => return Err(format!("there is no check '{other}'")),
    };
    Ok(verdict.map_err(|report| report.to_string()))
}

fn check(case: &Path) -> Result<(), String> {
    let source = std::fs::read_to_string(case).unwrap();
    let machine = machine_for(case, &source);
    let (kind, complaint) = (setting(&source, "check").unwrap(), setting(&source, "says").unwrap());
    let (before, after) = source.split_at(source.rfind("\nfunction ").unwrap());

    let right = verdict(&machine, kind, before, &variant(after, "right:", "wrong:"))?;
    right.map_err(|fault| format!("the right code is rejected: {fault}"))?;
    match verdict(&machine, kind, before, &variant(after, "wrong:", "right:"))? {
        Ok(()) => Err("the wrong code is accepted".to_owned()),
        Err(fault) if !fault.contains(complaint) => Err(format!("it is rejected for another reason: {fault}")),
        Err(_) => Ok(()),
    }
}

#[test]
fn each_fault_is_rejected_and_its_mending_accepted() {
    check_all(&cases_in(&folder("wrong")), check);
}
