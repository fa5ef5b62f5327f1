//! `zsim profile --lcov`. The C program's counts are gcov's, and the assembly programs' are read off their text.

use std::collections::BTreeMap;

use crate::support::Sandbox;

/// Each line that gcov counts ends with that count.
const COUNTED: &str = "volatile int sink;
int unused(int x) {                                 // 0
    return x + 1;                                   // 0
}
static int pick(int k) {                            // 6
    switch (k) {                                    // 6
    case 3: return sink + 10;                       // 1
    case 4: sink++; return 11;                      // 1
    case 5: sink--; break;                          // 0
    case 6: sink *= 2;                              // 1
    case 7: sink = 9; break;                        // 2
    default: sink = 0;                              // 2
    }
    return sink;                                    // 4
}
int main(void) {                                    // 1
    int sum = sink;                                 // 1
    for (int i = sink; i < 10; i++) {               // 11
        if (i > 2 && i != 5)                        // 10
            sum += pick(i);                         // 6
        else
            sum += sink + 3;                        // 4
    }
    while (sum > 30) sum -= 7 + sink;               // 5
    if (sum < 0)                                    // 1
        sink = 5;                                   // 0
    return sink;                                    // 1
}
";

fn records<'a>(tracefile: &'a str, kind: &str) -> Vec<&'a str> {
    tracefile.lines().filter_map(|line| line.strip_prefix(kind)?.strip_prefix(':')).collect()
}

fn line_counts(tracefile: &str) -> BTreeMap<usize, u64> {
    let pairs = records(tracefile, "DA").into_iter().map(|record| record.split_once(',').unwrap());
    pairs.map(|(line, runs)| (line.parse().unwrap(), runs.parse().unwrap())).collect()
}

fn gcov_counts() -> impl Iterator<Item = (usize, u64)> {
    COUNTED.lines().zip(1..).filter_map(|(text, line)| Some((line, text.split_once("// ")?.1.parse().unwrap())))
}

fn tracefile_of(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.zsim(&format!("profile -q --lcov a.info {arguments}")).succeeds();
    sandbox.read("a.info")
}

#[test]
fn unoptimised_code_counts_as_gcov_does() {
    let sandbox = Sandbox::with("a b.c", COUNTED);
    for machine in ["z32", "z16", "zdsp"] {
        let summary = sandbox.zsim_args(&["profile", "a b.c", "--machine", machine, "--lcov", "a.info"]).succeeds();
        summary.stdout_has("2 of 3 functions");
        let tracefile = sandbox.read("a.info");
        assert_eq!(line_counts(&tracefile), gcov_counts().collect(), "{machine}");
        assert_eq!(records(&tracefile, "FN"), ["16,main", "5,pick", "2,unused"]);
        assert_eq!(records(&tracefile, "FNDA"), ["1,main", "6,pick", "0,unused"]);
        assert_eq!(records(&tracefile, "SF"), [sandbox.path("a b.c").canonicalize().unwrap().to_str().unwrap()]);
        assert_eq!([records(&tracefile, "LF"), records(&tracefile, "LH")], [["21"], ["17"]]);

        let ways_on_line = |line: &str| {
            let branches =
                records(&tracefile, "BRDA").into_iter().filter(|record| record.split(',').next() == Some(line));
            let mut ways: Vec<u64> =
                branches.map(|record| record.rsplit(',').next().unwrap().parse().unwrap()).collect();
            ways.sort();
            ways
        };
        assert_eq!([ways_on_line("19"), ways_on_line("25")], [vec![1, 3, 6, 7], vec![0, 1]], "{machine}");
    }
}

#[test]
fn optimised_code_counts_the_statements_that_began() {
    let sandbox = Sandbox::with("a.c", COUNTED);
    for machine in ["z32", "zdsp"] {
        let tracefile = tracefile_of(&sandbox, &format!("a.c -O2 --machine {machine}"));
        let counts = line_counts(&tracefile);
        // A loop's line begins once, however often it goes round.
        for (line, runs) in gcov_counts().filter(|(line, _)| ![2, 3, 18, 24].contains(line)) {
            assert_eq!(counts.get(&line), Some(&runs), "line {line} on {machine}");
        }
        assert!(records(&tracefile, "FNDA").contains(&"6,pick"), "{tracefile}");
    }
}

#[test]
fn guards_conditions_tables_and_hardware_loops_are_branches() {
    let source = ".globl _start
        .type _start, @function
        _start: mov r1, 0
        again: cmp.lt p0, r1, 1
        (p0) add r2, 1
        loop r1, done
        add r3, 1
        done: mov i0, table
        mov r4, r1
        and r4, 4
        mov m0, r4
        ld i0, [i0 += m0]
        jmp i0
        never: (p1) add r0, 1
        first: add r5, 1
        second: add r1, 1
        blt r1, 6, again
        mov r0, 0
        halt
        .size _start, . - _start
        .section .rodata
        .balign 4
        table: .long first, second, never";
    let sandbox = Sandbox::with("a.s", source);
    let tracefile = tracefile_of(&sandbox, "a.s -nostdlib --machine zdsp");
    let expected = [
        ["5,0,0,1", "5,0,1,5"].as_slice(),
        // It is skipped once. The other five times it runs 1 to 5 trips, and so goes round again 10 times.
        &["6,0,0,1", "6,0,1,5", "6,1,0,10", "6,1,1,5"],
        &["13,0,0,0", "13,0,1,4", "13,0,2,2"],
        &["14,0,0,-", "14,0,1,-"],
        &["17,0,0,5", "17,0,1,1"],
    ];
    assert_eq!(records(&tracefile, "BRDA"), expected.concat());
    assert_eq!([records(&tracefile, "BRF"), records(&tracefile, "BRH")], [["13"], ["10"]]);
    assert_eq!(line_counts(&tracefile)[&7], 15);
}

#[test]
fn coverage_changes_no_cycle_and_needs_lines() {
    let sandbox = Sandbox::with("a.c", COUNTED);
    sandbox.zsim("cc -O2 -g a.c -o a.elf").succeeds();
    sandbox.zsim("profile a.elf --json plain.json").succeeds();
    sandbox.zsim("profile a.elf --json probed.json --lcov a.info").succeeds();
    assert_eq!(sandbox.read("plain.json"), sandbox.read("probed.json"));
    sandbox.zsim("strip --strip-debug a.elf").succeeds();
    sandbox.zsim("profile a.elf --lcov a.info").exits(125).stderr_has("build it with -g");
}
