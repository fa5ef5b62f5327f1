//! `zsim run`: its flags, messages and exit statuses.

use std::io::Read;
use std::process::Stdio;

use crate::support::{Sandbox, ZSIM};

/// Starts at cycles 0, 2, 4, 5 and 8: a long immediate, a wait for the load, and a taken jump.
const SMALL: &str = "mov i0, word\nld r0, [i0]\nadd r0, 1\njmp done\ndone: halt\n.data\nword: .long 6\n";

fn program(body: &str) -> Sandbox {
    let sandbox = Sandbox::with("main.s", format!(".globl _start; the next line is line 2\n_start: {body}"));
    sandbox.zsim("cc -nostdlib -g main.s -o main.elf").succeeds();
    sandbox
}

#[test]
fn it_passes_the_status_on_and_prints_one_line() {
    let sandbox = program(SMALL);
    assert_eq!(sandbox.zsim("run main.elf").exits(7).stderr, "zsim: 9 cycles, 5 instructions, z32\n");
    assert_eq!(sandbox.zsim("run --quiet main.elf").exits(7).stderr, "");
    sandbox.zsim("run --stats --engine pipeline main.elf").stderr_has("branch stalls                       2   22.2%");
}

#[test]
fn the_json_names_every_stall() {
    let sandbox = program(SMALL);
    sandbox.zsim("run main.elf --stats-json stats.json");
    let stalls = serde_json::json!({"data": 1, "far": 0, "immediate": 1, "branch": 2, "bank_switch": 0, "busy": 0, "memory": 0,
 "fetch": 0, "interrupt": 0, "idle": 0});
    let expected = serde_json::json!({"format": 1, "machine": "z32", "cycles": 9, "instructions": 5, "operations": 5, "stalls": stalls});
    assert_eq!(serde_json::from_str::<serde_json::Value>(&sandbox.read("stats.json")).unwrap(), expected);
}

#[test]
fn a_binary_can_be_retimed_but_not_rebuilt() {
    let sandbox = program(SMALL);
    sandbox.zsim("run main.elf --set latency.load=5").stderr_has("12 cycles");
    sandbox.zsim("run main.elf --set banks.count=2").exits(125).stderr_has("banks.count");
    sandbox.zsim("run main.elf --machine z16").exits(125).stderr_has("built for z32");
}

#[test]
fn the_cycle_limit_lets_a_run_of_exactly_that_length_finish() {
    let sandbox = program(SMALL);
    sandbox.zsim("run main.elf --max-cycles 9").exits(7);
    sandbox.zsim("run main.elf --max-cycles 8").exits(124).stderr_has("cycle limit").stderr_has("main.s:6");
}

#[test]
fn a_fault_names_its_cause_instruction_and_line() {
    let cases = [
        ("ld r0, [i0]", 139, "null pointer access"),
        ("mov sp, 8", 139, "stack overflow"),
        ("jmp i0", 139, "jump outside code"),
        ("div r0, r1", 136, "division by zero"),
        ("add r8, r1", 132, "r8 must not be far"),
        ("host 99", 132, "unknown host call 99"),
    ];
    for (instruction, status, cause) in cases {
        let outcome =
            program(&format!("mov i1, __stack_top\n{instruction}\nhalt\n")).zsim("run main.elf").exits(status);
        outcome
            .stderr_has(cause)
            .stderr_has(instruction)
            .stderr_has("at cycle 2")
            .stderr_has("in _start")
            .stderr_has("main.s:3");
    }
    program("mov r0, 6\nhost 13\n").zsim("run main.elf").exits(134).stderr_has("abort");
}

#[test]
fn what_cannot_be_loaded_gives_125() {
    let sandbox = program(SMALL);
    sandbox.write("short.elf", &sandbox.read_bytes("main.elf")[..100]);
    for arguments in ["short.elf", "missing.elf", "main.elf --dir missing"] {
        sandbox.zsim(&format!("run {arguments}")).exits(125).stderr_has(arguments.split(' ').next_back().unwrap());
    }
}

#[test]
fn the_trace_has_each_start_result_and_stall() {
    let sandbox = program(SMALL);
    sandbox.zsim("run main.elf --trace trace.txt").exits(7);
    let trace = sandbox.read("trace.txt");
    let lines: Vec<Vec<&str>> =
        trace.lines().filter(|line| line.starts_with(' ')).map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(lines.iter().map(|words| words[0]).collect::<Vec<_>>(), ["0", "2", "4", "5", "8"]);
    assert_eq!(lines[2][2..], ["add", "r0,", "1", "r0=0x7", "data+1"]);
}

#[test]
fn the_kanata_log_spans_the_run_and_retires_everything() {
    let sandbox = program(SMALL);
    sandbox.zsim("run main.elf --kanata run.log").exits(7);
    let log = sandbox.read("run.log");
    assert!(log.starts_with("Kanata\t0004\nC=\t0\nI\t0\t0\t0\n"), "{log}");
    let cycles: u64 = log.lines().filter_map(|line| line.strip_prefix("C\t")?.parse::<u64>().ok()).sum();
    assert_eq!((cycles, log.matches("\nI\t").count(), log.matches("\nR\t").count()), (9, 5, 5));
    assert!(log.contains("S\t2\t0\tdata\n") && log.contains("S\t3\t0\tbranch\n"), "{log}");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let sandbox = program("mov r0, 1\nmov r1, text\nmov r2, 2\nhost 1\njmp _start\n.data\ntext: .ascii \"y\\n\"\n");
    let mut child =
        sandbox.command(ZSIM).args(["run", "main.elf"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(141), &b""[..]));
}

#[test]
fn ctrl_c_stops_a_busy_or_waiting_program_and_says_where() {
    let greeting = "mov r0, 1\nmov r1, text\nmov r2, 1\nhost 1\n";
    for (rest, place) in [("spin: jmp spin\n", "main.s:6"), ("mov r0, 0\nhost 2\n", "main.s:7")] {
        let sandbox = program(&format!("{greeting}{rest}.data\ntext: .byte 10\n"));
        let mut command = sandbox.command(ZSIM);
        command.args(["run", "main.elf"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let _open_input = child.stdin.take();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        assert!(sandbox.command("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
        let output = child.wait_with_output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(130) && message.contains("interrupted") && message.contains(place),
            "{message}"
        );
    }
}

#[test]
fn a_slip_on_the_command_line_loses_nothing_and_says_what_was_meant() {
    let sandbox = program(SMALL);
    for flag in ["--trace", "--kanata", "--stats-json"] {
        sandbox.zsim(&format!("run main.elf {flag} ./main.elf")).exits(125).stderr_has("also an input");
    }
    sandbox.zsim("run main.elf 100").exits(125).stderr_has("main.elf -- 100");
    sandbox.zsim("run main.elf").exits(7);
}

#[test]
fn the_two_streams_keep_their_order_in_one_file_and_stay_apart_in_two() {
    let say = |file: u32, text: &str| format!("mov r0, {file}\nmov r1, {text}\nmov r2, 1\nhost 1\n");
    let body = [say(1, "a"), say(2, "b"), say(1, "b"), say(2, "a")].concat();
    let sandbox = program(&format!("{body}mov r0, 0\nhalt\n.data\na: .byte 'a'\nb: .byte 'b'\n"));
    assert_eq!(sandbox.zsim("run -q main.elf").prints("ab").stderr, "ba");

    let both = std::fs::File::create(sandbox.path("both")).unwrap();
    let mut run = sandbox.command(ZSIM);
    run.args(["run", "-q", "main.elf"]).stdout(both.try_clone().unwrap()).stderr(both);
    assert!(run.status().unwrap().success());
    assert_eq!(sandbox.read("both"), "abba");
}
