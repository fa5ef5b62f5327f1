//! Tests of the front end alone: its diagnostics, its IR, its limits, and its survival of broken input.

mod diagnostics;
mod limits;
mod lowering;
mod mutations;
mod warnings;

use zsim_diag::{Policy, Report, Sink};
use zsim_front::Options;
use zsim_ir::Module;
use zsim_isa::Machine;

/// Translates with `-Wall -Wextra`, and verifies any module that comes of it.
fn translate(source: &str, machine: &Machine, options: &Options) -> (Option<Module>, Report) {
    let mut policy = Policy::default();
    policy.error_limit = Some(200);
    ["all", "extra"].iter().for_each(|flag| policy.apply(flag));
    let mut sink = Sink::new(policy);
    let reading = zsim_preprocess::Options { keywords: zsim_front::KEYWORDS, ..Default::default() };
    let input = zsim_preprocess::preprocess("test.c", source.as_bytes().to_vec().into(), &reading, &mut sink);
    let module = zsim_front::translate(&input, machine, options, &mut sink);
    if let Some(Err(error)) = module.as_ref().map(zsim_ir::verify::module) {
        panic!("{error}\nin the IR of:\n{source}");
    }
    (module, sink.finish())
}

fn preset(name: &str) -> Machine {
    Machine::preset(name).unwrap()
}

fn with_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(zsim_front::STACK_BYTES).spawn(test).unwrap().join().unwrap();
}
