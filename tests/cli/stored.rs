//! Files that release 0.1.0 stored still open, with the counts that it gave. See `tests/stored/README.md`.

use serde_json::Value;

use crate::support::{Sandbox, repository};

const EXECUTABLES: [&str; 6] = ["z32", "z24", "z16", "zv", "core", "debug"];
const ENGINES: [&str; 3] = ["--engine pipeline", "--translate never", "--translate always"];
const OUTPUT: &str = "all right\n";

/// A sandbox with a copy of the stored files.
fn stored() -> Sandbox {
    let sandbox = Sandbox::new();
    for entry in std::fs::read_dir(repository("tests/stored/0.1.0")).unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            sandbox.write(path.file_name().unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        }
    }
    sandbox
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn released_counts(name: &str) -> Value {
    json(&std::fs::read_to_string(repository(&format!("tests/stored/0.1.0/counts/{name}.json"))).unwrap())
}

/// Later releases may add keys, such as new kinds of stall. Those that the release wrote must keep their values.
#[track_caller]
fn assert_keeps(now: &Value, released: &Value, place: &str) {
    match released {
        Value::Object(keys) => {
            for (key, value) in keys.iter().filter(|(key, _)| *key != "format") {
                assert_keeps(&now[key], value, &format!("{place}.{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{place}");
            for (index, item) in items.iter().enumerate() {
                assert_keeps(&now[index], item, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, released, "{place}"),
    }
}

#[track_caller]
fn assert_runs_as_released(sandbox: &Sandbox, arguments: &str, counts: &str) {
    for engine in ENGINES {
        sandbox.zsim(&format!("run {arguments} {engine} --stats-json now.json")).prints(OUTPUT);
        assert_keeps(&json(&sandbox.read("now.json")), &released_counts(counts), &format!("{arguments} {engine}"));
    }
}

#[test]
fn executables_run_with_the_same_counts() {
    let sandbox = stored();
    for name in EXECUTABLES {
        assert_runs_as_released(&sandbox, &format!("{name}.elf"), name);
    }
    assert_runs_as_released(&sandbox, "z32.elf --set latency.load=5", "retimed");
}

#[test]
fn executables_still_match_their_machines() {
    let sandbox = stored();
    sandbox.zsim("run z24.elf --machine z24").prints(OUTPUT);
    sandbox.zsim("run core.elf --machine core.toml").prints(OUTPUT);
}

#[test]
fn executables_are_profiled_and_debugged_with_the_same_counts() {
    let sandbox = stored();
    for name in EXECUTABLES {
        let released = released_counts(name);
        sandbox.zsim(&format!("profile {name}.elf --json now.json --html now.html --callgrind now.out")).succeeds();
        assert_keeps(&json(&sandbox.read("now.json")), &released, name);
        let session = sandbox.zsim(&format!("debug {name}.elf --batch -ex run")).succeeds();
        session.stdout_has(OUTPUT).stdout_has(&format!("cycle {}", released["cycles"]));
    }
}

#[test]
fn debugging_information_is_read() {
    let sandbox = stored();
    sandbox.write("script", "break moved\nrun\nprint from\nprint ramp\nbacktrace\n");
    sandbox.zsim("cc -g main.c kernels-g.o more.c -o linked.elf").succeeds();
    let session = sandbox.zsim("debug debug.elf --batch -x script").succeeds();
    let session = session.stdout_has("from.x += by;").stdout_has("{x = 1, y = 2, weight = 70000}");
    session.stdout_has("{1, 2, 3, 4, 5, 6, 7, 8}").stdout_has("main () at main.c:15");

    sandbox.write("script", "break distance\nrun\nprint b\nbacktrace\n");
    sandbox.zsim("debug linked.elf --batch -x script").succeeds().stdout_has("= 20").stdout_has("main.c:14");
}

#[test]
fn every_kind_of_binary_is_disassembled() {
    let sandbox = stored();
    for name in EXECUTABLES {
        sandbox.zsim(&format!("objdump -d -h -t {name}.elf")).succeeds().stdout_has("main:");
    }
    sandbox.zsim("objdump core.elf").succeeds().stdout_has("absdiff r");
    for name in ["kernels.o", "kernels-lto.o", "kernels-core.o", "kernels-z16.o", "libkernels.a"] {
        sandbox.zsim(&format!("objdump -d -r -t {name}")).succeeds().stdout_has("distance:");
    }
    sandbox.zsim("objdump -S kernels-g.o").succeeds().stdout_has("kernels.c:11: int difference = a - b;");
}

#[test]
fn objects_and_the_archive_link_with_the_same_counts() {
    let sandbox = stored();
    assert_runs_as_released(&sandbox, "start.o main.o libkernels.a", "linked");

    sandbox.zsim("ar t libkernels.a").prints("kernels.o\nmore.o\n");
    sandbox.zsim("ar x libkernels.a more.o").succeeds();
    sandbox.zsim("cc -nostdlib start.o main.o kernels.o more.o -o linked.elf").succeeds();
    assert_runs_as_released(&sandbox, "linked.elf", "linked");
}

#[test]
fn objects_link_with_sources_and_the_library() {
    let sandbox = stored();
    for inputs in [
        "main.o kernels.c more.c",
        "main.c libkernels.a",
        "main.c kernels-g.o more.c -O0",
        "main.c kernels-core.o more.c --machine core.toml",
        "main.c kernels-z16.o more.c --machine z16",
        "main-lto.o libkernels.a",
    ] {
        sandbox.zsim(&format!("run {inputs}")).prints(OUTPUT);
    }
    sandbox.zsim("cc -O2 -c more.c").succeeds();
    sandbox.zsim("ar r libkernels.a more.o").succeeds();
    sandbox.zsim("run main.o libkernels.a").prints(OUTPUT);
}

#[test]
fn the_ir_in_objects_is_used() {
    let sandbox = stored();
    sandbox.zsim("cc -O2 main-lto.o kernels-lto.o more.c -o whole.elf").succeeds();
    sandbox.zsim("run whole.elf").prints(OUTPUT);
    // A function of one object can only be inlined into another if both their IR was read.
    let symbols = sandbox.zsim("objdump -t whole.elf").succeeds().stdout;
    assert!(symbols.contains("main") && !symbols.contains("widened"), "{symbols}");
}

#[test]
fn the_machine_file_means_the_same() {
    let sandbox = stored();
    let keys = sandbox.zsim("machine show core.toml --only keys").succeeds().stdout;
    for line in sandbox.read("core.keys").lines() {
        assert!(keys.lines().any(|now| now == line), "no '{line}' in:\n{keys}");
    }
    sandbox.zsim("machine check core.toml").succeeds();
    sandbox.zsim("diff -O2 --machine core.toml main.c kernels.c more.c").succeeds();
}

#[test]
fn the_saved_profile_is_compared() {
    let sandbox = stored();
    let same = "No function has changed.";
    sandbox.zsim("profile debug.elf --compare profile.json --json now.json").succeeds().stdout_has(same);
    sandbox.zsim("profile profile.json --compare now.json").succeeds().stdout_has(same);
    sandbox.zsim("profile z32.elf --compare profile.json").succeeds().stdout_has("36,073").stdout_has("5,835");

    let (now, released) = (json(&sandbox.read("now.json")), json(&sandbox.read("profile.json")));
    for table in ["functions", "lines", "calls", "peak_stack"] {
        assert_keeps(&now[table], &released[table], table);
    }
}

#[test]
fn the_saved_sweep_is_merged() {
    let sandbox = stored();
    let rows = |name: &str| sandbox.read(name).lines().map(json).collect::<Value>();
    for files in ["shard-2.jsonl shard-1.jsonl", "sweep.jsonl"] {
        sandbox.zsim(&format!("explore --merge {files} --jsonl now.jsonl --csv now.csv --html now.html")).succeeds();
        assert_keeps(&rows("now.jsonl"), &rows("sweep.jsonl"), files);

        let (now, released) = (sandbox.read("now.csv"), sandbox.read("sweep.csv"));
        let cells = |csv: &str| -> Vec<(usize, String, String)> {
            let headings = csv.lines().next().unwrap().split(',');
            // From the right, since the program's name has commas in it.
            let row = |(number, line): (usize, &str)| -> Vec<_> {
                let named = headings.clone().rev().zip(line.rsplit(','));
                named.map(|(heading, cell)| (number, heading.to_owned(), cell.to_owned())).collect()
            };
            csv.lines().enumerate().flat_map(row).collect()
        };
        assert!(cells(&released).iter().all(|cell| cells(&now).contains(cell)), "{now}");
    }
}
