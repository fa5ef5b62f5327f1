//! The stages that a bug can be traced to, and which of them owns a pass or a panic.

use std::fmt;

use crate::crash::Crash;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    FrontEnd,
    Interpreter,
    Optimiser,
    Legaliser,
    Selector,
    Allocator,
    Addressing,
    /// Any other part of it, or one that cannot be told.
    BackEnd,
    Assembler,
    Simulator,
    /// The part of the fast engine that translates code for the host.
    Jit,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stage::FrontEnd => "the front end",
            Stage::Interpreter => "the IR interpreter",
            Stage::Optimiser => "the optimiser",
            Stage::Legaliser => "the legaliser",
            Stage::Selector => "instruction selection",
            Stage::Allocator => "register allocation",
            Stage::Addressing => "addressing",
            Stage::BackEnd => "the back end",
            Stage::Assembler => "the assembler or linker",
            Stage::Simulator => "the simulator",
            Stage::Jit => "the simulator's JIT",
        })
    }
}

/// The stage that each folder of our own source belongs to. The first match counts.
const FOLDERS: [(&str, Stage); 14] = [
    ("allocate", Stage::Allocator),
    ("banks", Stage::Allocator),
    ("address", Stage::Addressing),
    ("legalise", Stage::Legaliser),
    ("interp", Stage::Interpreter),
    ("opt", Stage::Optimiser),
    ("select", Stage::Selector),
    ("front", Stage::FrontEnd),
    ("preprocess", Stage::FrontEnd),
    ("difftest", Stage::FrontEnd),
    ("asm", Stage::Assembler),
    ("jit", Stage::Jit),
    ("cranelift-codegen", Stage::Jit),
    ("sim", Stage::Simulator),
];

/// The pass whose result the verifier or the checker has rejected, if a panic is theirs.
pub(super) fn rejected_pass(message: &str) -> Option<&str> {
    message.strip_prefix("after ")?.lines().next()?.split('`').nth(1)
}

impl Stage {
    pub(super) fn of_pass(pass: &str) -> Stage {
        match pass {
            "fuse" | "legalise" => Stage::Legaliser,
            "allocate" | "banks" | "forward" | "tidy" => Stage::Allocator,
            "offsets" | "steps" | "fuse-steps" => Stage::Addressing,
            _ if zsim_opt::PASSES.contains(&pass) => Stage::Optimiser,
            _ => Stage::BackEnd,
        }
    }

    /// The verifier and the checker name a pass. Any other panic is known by its place, unless that is shared code.
    pub(super) fn of_crash(Crash { message, place }: &Crash) -> Option<Stage> {
        let pass = rejected_pass(message);
        let is_in = |folder: &str| {
            place
                .split('/')
                .any(|part| part.strip_prefix(folder).is_some_and(|it| it.is_empty() || it.starts_with('-')))
        };
        pass.map(Stage::of_pass).or(FOLDERS.into_iter().find(|(folder, _)| is_in(folder)).map(|(_, stage)| stage))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_known_by_its_pass_or_else_its_place() {
        let stage =
            |message: &str, place: &str| Stage::of_crash(&Crash { message: message.into(), place: place.into() });
        assert_eq!(stage("after `steps` on `f`: m1", "cc/back/src/pipeline.rs:9"), Some(Stage::Addressing));
        assert_eq!(stage("after `inline`: b2", "cc/ir/src/lib.rs:1"), Some(Stage::Optimiser));
        assert_eq!(stage("no", "cc/select/src/legalise/words.rs:7"), Some(Stage::Legaliser));
        assert_eq!(stage("no", "cc/ir/src/edit.rs:7"), None);
    }

    #[test]
    fn the_passes_of_each_stage_are_still_called_so() {
        let count = |stage| zsim_driver::pass_names().into_iter().filter(|pass| Stage::of_pass(pass) == stage).count();
        assert_eq!([Stage::Legaliser, Stage::Allocator, Stage::Addressing].map(count), [2, 4, 3]);
    }
}
