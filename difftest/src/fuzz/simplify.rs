//! Shrinks a whole case: its flags, its program and its machine.

use std::borrow::Cow;

use super::{Case, CaseMachine, Kind};
use crate::shrink::{laid_out, shrink_c, shrink_ir, shrink_lines};

/// A program that stays longer than this is tried on other machines.
const SHORT_LINES: usize = 20;

/// With fewer registers, it takes less code to run out of them.
const CRAMPED: [&[&str]; 4] = [
    &["banks.count = 1", "banks.registers = 4", "banks.memory_registers = 2"],
    &["banks.count = 2", "banks.registers = 4", "banks.memory_registers = 2"],
    &["registers.index = 3"],
    &["registers.modify = 1"],
];

type Test<'a> = &'a dyn Fn(&Case<'_>) -> bool;

pub(super) fn shrink(case: &mut Case<'static>, may_change_machine: bool, still_fails: Test<'_>) {
    let simplifications: [fn(&mut Case<'_>); 4] = [
        |case| case.force_translation = false,
        |case| case.debug = false,
        |case| case.keep_globals = true,
        |case| case.is_hosted = false,
    ];
    for simplify in simplifications {
        let mut candidate = case.clone();
        simplify(&mut candidate);
        if still_fails(&candidate) {
            *case = candidate;
        }
    }
    let whole = case.clone();
    shrink_program(case, still_fails);
    for settings in CRAMPED.into_iter().filter(|_| may_change_machine) {
        let Some(target) = case.target.with(settings).filter(|_| lines(case) > SHORT_LINES) else { continue };
        // What is left may fail only on the machine that it was shrunk for.
        let starts = [&*case, &whole].map(|start| on(start, target.clone()));
        if let Some(mut candidate) = starts.into_iter().find(|start| still_fails(start)) {
            shrink_program(&mut candidate, still_fails);
            if lines(&candidate) < lines(case) {
                *case = candidate;
            }
        }
    }
    if let Some(file) = &case.target.file {
        let fails_on =
            &mut |file: &str| CaseMachine::from_file(file).is_some_and(|target| still_fails(&on(case, target)));
        *case = CaseMachine::from_file(&shrink_lines(file, fails_on))
            .map_or_else(|| case.clone(), |target| on(case, target));
    }
    if case.kind == Kind::C {
        case.text = laid_out(&case.text);
    }
}

fn lines(case: &Case<'_>) -> usize {
    case.text.lines().count()
}

fn on(case: &Case<'_>, target: CaseMachine) -> Case<'static> {
    Case { text: case.text.clone(), target: Cow::Owned(target), ..*case }
}

fn shrink_program(case: &mut Case<'_>, still_fails: Test<'_>) {
    let with_text =
        &mut |text: &str| still_fails(&Case { text: text.to_owned(), target: Cow::Borrowed(&case.target), ..*case });
    case.text = match case.kind {
        Kind::C => shrink_c(&case.text, with_text),
        Kind::Ir => shrink_ir(&case.text, case.target.machine.model, with_text),
        Kind::Stream => shrink_lines(&case.text, with_text),
    };
}
