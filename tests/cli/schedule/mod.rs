//! Bundles and software pipelining, from C: the results stay right, and the cycles fall.

use crate::support::{Sandbox, repository};

const LOOPS: &str = include_str!("loops.c");
const TAPS: &str = include_str!("taps.c");

/// Slots, but no hardware loop.
const WIDE_Z32: &str = "extends = \"z32\"\nissue.slots = [[\"alu\", \"multiply\", \"jump\"], [\"load\", \"store\"]]\n";

#[test]
fn pipelined_loops_are_right_for_every_count_and_overlap() {
    let sandbox = Sandbox::with("main.c", LOOPS);
    sandbox.write("wide.toml", WIDE_Z32);
    for machine in ["zdsp", "zdsp --set latency.load=2", "zdsp --set latency.load=3", "wide.toml", "zv"] {
        sandbox.zsim(&format!("cc -O2 -g --machine {machine} main.c -o main.elf")).succeeds();
        sandbox.zsim("run --quiet main.elf").prints("");
    }
}

#[test]
fn a_tap_takes_one_cycle_whatever_the_latency_of_a_load() {
    let sandbox = Sandbox::with("main.c", TAPS);
    for latency in 1..=3 {
        sandbox.zsim(&format!("cc -O2 --machine zdsp --set latency.load={latency} main.c -o main.elf")).succeeds();
        let printed = sandbox.zsim("run --quiet main.elf").succeeds().stdout;
        let cycles: Vec<u32> = printed.lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(cycles.len(), 8);
        assert!(cycles.iter().all(|cycles| (990..=1010).contains(cycles)), "latency {latency}: {cycles:?}");
    }
}

#[test]
fn bundles_assemble_to_the_same_code_and_debug_information_changes_none() {
    let sandbox = Sandbox::with("main.c", LOOPS);
    sandbox.zsim("cc -O2 --machine zdsp -S main.c -o main.s").succeeds();
    assert!(sandbox.read("main.s").contains("||"));
    let code_of = |arguments: &str| {
        sandbox.zsim(&format!("cc -O2 --machine zdsp -fno-lto -c {arguments} -o main.o")).succeeds();
        sandbox.zsim("objdump -d main.o").succeeds().stdout
    };
    let direct = code_of("main.c");
    assert_eq!(code_of("main.s"), direct);
    assert_eq!(code_of("-g main.c"), direct);
}

#[test]
fn code_that_is_to_be_small_is_not_pipelined() {
    let sandbox = Sandbox::with("main.c", TAPS);
    let assembly = |flags: &str| sandbox.zsim(&format!("cc --machine zdsp {flags} -S main.c -o -")).succeeds().stdout;
    assert_eq!(assembly("-Os"), assembly("-Os -fno-modulo-sched"));
    assert_ne!(assembly("-O2"), assembly("-O2 -fno-modulo-sched"));
}

#[test]
fn eight_kernels_give_what_their_assembly_does_in_nearly_its_cycles() {
    let sources = ["main.c", "kernels.c", "by_hand.s"].map(|name| repository(&format!("programs/dsp/{name}")));
    let mut arguments = vec!["cc", "-O2", "--verify", "--machine", "zdsp", "-o", "kernels.elf"];
    arguments.extend(sources.iter().map(String::as_str));
    let sandbox = Sandbox::new();
    sandbox.zsim_args(&arguments).succeeds();
    let table = sandbox.zsim("run --quiet kernels.elf").succeeds().stdout;
    let mean: f64 = table.split_whitespace().last().unwrap().parse().unwrap();
    assert!(mean <= 1.2, "{table}");
}

#[test]
fn a_loop_that_loads_one_address_twice_passes_the_checker() {
    let source = "unsigned long last;\nvoid f(void) { for (unsigned char i = 3; i > 0; i -= 1) last = i; }\n";
    Sandbox::with("main.c", source).zsim("cc -O2 -fno-ir-opt --verify -c main.c").succeeds();
}
