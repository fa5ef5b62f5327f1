//! An immediate whose bits spell a register's number must not wait for that register.

use crate::support::{PRESETS, Sandbox};

/// The data stalls of a program that, for each operand, starts a slow load and at once runs the instruction.
fn data_stalls(preset: &str, engine: &str, pairs: &[(&str, &str)], operands: &[String]) -> u64 {
    let mut source = ".data\n.balign 4\ncell: .long 0\n.text\n.globl _start\n_start: mov i0, cell\nnop\n".to_owned();
    for (pending, instruction) in pairs {
        source.extend(operands.iter().map(|operand| format!("ld {pending}, [i0]\n{instruction} {operand}\nnop\n")));
    }
    let sandbox = Sandbox::with("main.s", source + "mov r0, 0\nnop\nhalt\n");
    sandbox
        .zsim(&format!("run -q --machine {preset} --set latency.load=2 {engine} --stats-json stats.json main.s"))
        .succeeds();
    let stats: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    stats["stalls"]["data"].as_u64().unwrap()
}

#[test]
fn immediates_are_not_registers() {
    let immediates: Vec<String> = (-2..=40).chain([64, 65, 256, 257, 4097]).map(|value| value.to_string()).collect();
    let general = ["mov r2,", "add r2,", "and r2,", "shl r2,", "cmp.lt p0, r2,", "tst p0, r2,"].map(|it| ("r1", it));
    let pairs =
        [&general[..], &[("r0", "add r2,"), ("m1", "add i1,"), ("m0", "mov m1,"), ("i1", "cmp.eq p0, i2,")]].concat();
    for preset in PRESETS {
        for engine in ["--engine pipeline", "--translate never", "--translate always"] {
            assert_eq!(data_stalls(preset, engine, &pairs, &immediates), 0, "{preset} {engine}");
            // With a load latency of 2, the real register does cost a cycle each time.
            assert_eq!(data_stalls(preset, engine, &general, &["r1".to_owned()]), 6, "{preset} {engine}");
        }
    }
}
