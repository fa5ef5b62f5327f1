//! Everything in `programs/` that needs no outside library.

use super::members::{entries, has_ending};
use crate::support::{Outcome, PRESETS, Sandbox, repository};

/// What each benchmark prints for one round when gcc builds it for the host.
const CHECKSUMS: &[(&str, &str)] = &[
    ("arx", "6223d431"),
    ("biquad", "e1c5b22e"),
    ("fft", "09e55033"),
    ("fir", "8427b29f"),
    ("matrix", "724aa92d"),
    ("orbit", "8b186798"),
    ("paths", "6ee95864"),
    ("puzzle", "54f425d3"),
    ("records", "7e954d93"),
    ("viterbi", "d15b6ba6"),
    ("waves", "105ad350"),
];

fn run(machine: &str, files: &[&str]) -> Outcome {
    let files: Vec<String> = files.iter().map(|file| repository(&format!("programs/{file}"))).collect();
    let mut arguments = vec!["run", "-Wall", "-Wextra", "-Werror", "--machine", machine];
    arguments.extend(files.iter().map(String::as_str));
    Sandbox::new().zsim_args(&arguments)
}

#[test]
fn benchmarks_print_what_gcc_prints() {
    let sources = entries(repository("programs/benchmarks")).into_iter().filter(|path| has_ending(path, &["c"]));
    assert_eq!(sources.count(), CHECKSUMS.len());
    for (name, checksum) in CHECKSUMS {
        for machine in PRESETS {
            run(machine, &[&format!("benchmarks/{name}.c")]).prints(&format!("{checksum}\n"));
        }
    }
}

#[test]
fn examples_run_on_every_preset() {
    for (machine, bits) in [("z32", 32), ("z24", 24), ("z16", 16), ("zv", 32)] {
        run(machine, &["examples/hello.c"]).prints(&format!("Hello from a machine with {bits}-bit words.\n"));
        run(machine, &["examples/mandelbrot.c"])
            .succeeds()
            .stdout_has("\n   @@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@#-:::...\n");
        run(machine, &["examples/stopwatch.c"])
            .succeeds()
            .stdout_has("one by one: 24 bits")
            .stdout_has("in parallel: 24 bits");
    }
}

#[test]
fn hand_written_assembly_runs() {
    run("z32", &["assembly/dot_main.c", "assembly/dot.s"]).prints("The first hundred squares add up to 338350.\n");
    let sandbox = Sandbox::new();
    sandbox.zsim_args(&["cc", "-nostdlib", &repository("programs/assembly/hello.s"), "-o", "hello.elf"]).succeeds();
    sandbox.zsim("run hello.elf").prints("Hello from assembly.\n");
}

#[test]
fn the_custom_machine_saves_most_of_the_cycles() {
    let cycles = |machine: &str| {
        let sandbox = Sandbox::new();
        let source = repository("programs/machines/motion.c");
        let outcome = sandbox.zsim_args(&["run", "--stats-json", "stats.json", "--machine", machine, &source]);
        outcome.prints("scrolled by 21 rows, at a cost of 1024\n");
        serde_json::from_str::<serde_json::Value>(&sandbox.read("stats.json")).unwrap()["cycles"].as_u64().unwrap()
    };
    assert!(2 * cycles(&repository("programs/machines/video.toml")) < cycles("z32"));
}
