//! Bundles, hardware loops and caches in programs that run long enough to reach every tier. The expected cycles follow
//! from the manual.

use zsim_asm::parcel_at;
use zsim_isa::{File, Machine, Register};
use zsim_sim::{AccessError, Cause, Engine, LoopBody, LoopError, Simulator, Stall, Stop, TextTrace, Until};

use super::{FORCED, INTERPRETER, build, start};

/// z32's timing: a load's latency is 2, a product's 3, a taken jump costs 2 and a long immediate 1.
const DSP: &str = "
extends = 'z32'
loops.depth = 2
issue.slots = [['alu', 'multiply', 'jump'], ['alu', 'load', 'store'], ['load', 'store']]
files.acc = { prefix = 'a', count = 1, bits = 72 }
addressing.post = { syntax = '[{p}], {s}', operands = 'p: i, s: m', address = 'p', update = 'p = add(p, s)' }
instructions.loop = { action = 'loop', operands = 'count: r|imm, end: label' }
instructions.djnz = { action = 'jump', operands = 'n: r, to: label', when = 'ne(n, 1)', meaning = 'n = sub(n, 1)', taken = 1 }
instructions.mac.late = { d = 2 }
instructions.square = { operands = 'd: acc, s: r', meaning = 'd = add(d, mul(zext(s), zext(s)))' }
instructions.lda = { action = 'load', operands = 'd: acc', latency = 'load' }
instructions.sta = { action = 'store', operands = 's: acc' }
";

/// Runs `check` on each engine, whose final states must then be the same.
fn on_every_engine(more_keys: &str, body: &str, check: impl Fn(&mut Simulator)) {
    let machine = Machine::parse("dsp.toml", &format!("{DSP}{more_keys}"), &[]);
    let machine = machine.unwrap_or_else(|error| panic!("{error}"));
    let executable = build(&machine, &format!(".globl _start\n_start:\n{body}"));
    let [reference, others @ ..] = [Engine::Pipeline, INTERPRETER, FORCED, Engine::FAST].map(|engine| {
        let mut simulator = start(&executable, engine);
        check(&mut simulator);
        assert_eq!(simulator.stats().cycles(), simulator.cycles());
        (simulator.checkpoint(), simulator.profile())
    });
    for (state, profile) in others {
        assert_eq!((state.difference(&reference.0), &profile), (None, &reference.1));
    }
}

fn label(simulator: &Simulator, name: &str) -> u32 {
    parcel_at(simulator.executable().symbol(name).unwrap().address)
}

fn general(simulator: &Simulator, number: u8) -> u128 {
    simulator.register(Register::new(File::General, number))
}

fn cause(stop: Stop) -> Cause {
    match stop {
        Stop::Fault(fault) => fault.cause,
        other => panic!("{other:?} is no fault"),
    }
}

#[test]
fn a_bundle_counts_once_and_waits_for_all_its_parts() {
    let body = "mov i0, three\nmov i1, five\nmov r3, 30000\nloop r3, done\n\
                mac r0, r1, r2 || ld r1, [i0], m0 || ld r2, [i1], m0\n\
                done: halt\n.data\nthree: .long 3\nfive: .long 5\n";
    on_every_engine("", body, |simulator| {
        simulator.run(Until::End);
        // The first product is of the zeros from before the loads.
        assert_eq!(general(simulator, 0), 15 * 29_999);
        // Each trip but the first waits 1 for the loads and none for the late sum. `halt` waits 2 for the product.
        let stats = simulator.stats();
        assert_eq!((stats.instructions, stats.operations), (4 + 30_000 + 1, 4 + 90_000 + 1));
        assert_eq!((stats[Stall::Data], stats.cycles()), (29_999 + 2, 7 + 59_999 + 3));
    });
}

#[test]
fn parts_read_their_operands_guards_and_targets_before_any_writes() {
    let body = "mov r1, 1\nmov r2, 2\nmov r3, 30001\nmov i1, cell\n\
                again: mov i0, onward\n\
                mov r1, r2 || mov r2, r1\n\
                cmp.eq p0, r0, r0 || (!p0) add r4, 1\n\
                st r3, [i1] || ld r0, [i1] || jmp i0\n\
                onward: djnz r3, again || mov r5, r3\n\
                halt\n.data\ncell: .long 0\n";
    on_every_engine("", body, |simulator| {
        simulator.run(Until::End);
        assert_eq!([0, 1, 2, 3, 4, 5].map(|number| general(simulator, number)), [2, 2, 1, 0, 1, 1]);
        assert_eq!(simulator.stats()[Stall::Branch], 2 * 30_001 + 30_000);
    });
}

#[test]
fn a_fault_in_the_second_store_of_a_hot_bundle_undoes_the_first() {
    let body = "mov i0, cell\nmov i1, 4096 + (256 << 20) - 4 * 50000\nmov m1, 4\n\
                again: add r0, 1 || st r0, [i0] || st r0, [i1], m1\njmp again\n.data\ncell: .long 0\n";
    on_every_engine("", body, |simulator| {
        assert!(matches!(cause(simulator.run(Until::End)), Cause::Access { error: AccessError::Outside, .. }));
        let cell = simulator.executable().symbol("cell").unwrap().address;
        assert_eq!(general(simulator, 0), 50_000);
        assert_eq!(simulator.memory(0, cell, 4).unwrap(), 49_999u32.to_le_bytes());
    });
}

#[test]
fn an_accumulator_wider_than_the_host_keeps_its_top_bits() {
    let body = "mov r1, -1\nmov i0, cell\nloop 200, done\nloop 100, done\n\
                square a0, r1\nsta a0, [i0]\nlda a0, [i0]\n\
                done: halt\n.data\n.balign 16\ncell: .zero 16\n";
    on_every_engine("", body, |simulator| {
        simulator.run(Until::End);
        let sum = 20_000 * u128::from(u32::MAX).pow(2);
        assert_eq!(simulator.register(Register::new(File::Further(0), 0)), sum % (1 << 72));
    });
}

/// An odd trip of the inner loop takes 2 + 3 cycles and an even one 4, so one of the outer loop takes 1 + 50 * 9.
const NESTED: &str = "
    loop 300, done
    loop 100, done
inner:
    add r0, 1
    tst p0, r0, 1
    (p0) jmp done
    add r1, 1
done:
    halt
";
const OUTER_TRIP_CYCLES: u64 = 451;

#[test]
fn loops_can_share_an_end_and_a_jump_to_it_finishes_the_trip() {
    on_every_engine("", NESTED, |simulator| {
        // Only the instruction at the end has the breakpoint, and not the way back from there.
        simulator.set_breakpoint(label(simulator, "done"), true);
        assert_eq!(simulator.run(Until::End), Stop::Breakpoint);
        assert_eq!((simulator.cycles(), simulator.open_loops()), (1 + 300 * OUTER_TRIP_CYCLES, vec![]));
        assert_eq!((general(simulator, 0), general(simulator, 1)), (30_000, 15_000));
    });
}

#[test]
fn a_run_can_stop_within_loops_and_come_back_to_them() {
    on_every_engine("", NESTED, |simulator| {
        assert_eq!(simulator.run(Until::Cycle(1 + 200 * OUTER_TRIP_CYCLES + 1 + 10 * 9)), Stop::Limit);
        let open = simulator.open_loops();
        assert_eq!(open.iter().map(|open| open.count).collect::<Vec<_>>(), [100, 80]);
        assert_eq!(open[1].body, LoopBody { start: simulator.pc(), end: label(simulator, "done") });

        let within = simulator.checkpoint();
        for _ in 0..2 {
            assert!(matches!(simulator.run(Until::End), Stop::Exited(_)));
            assert_eq!(simulator.cycles(), 1 + 300 * OUTER_TRIP_CYCLES + 1);
            simulator.restore(&within);
            assert_eq!(simulator.open_loops(), open);
        }

        simulator.set_pc(label(simulator, "done")).unwrap();
        assert_eq!(simulator.open_loops(), []);
        assert!(matches!(simulator.step(), Stop::Exited(_)));
    });
}

#[test]
fn a_hot_jump_through_a_register_must_stay_in_its_body() {
    for jump in ["jmp i0", "jmp i0 || st r0, [i1]"] {
        let body = format!(
            "mov i0, inside\nmov i1, cell\nmov r2, 40000\nmov r3, 50000\nloop r3, done\n\
             first: add r0, 1\ncmp.eq p0, r0, r2\n(p0) mov i0, outside\n{jump}\ninside: nop\n\
             done: nop\noutside: halt\n.data\ncell: .long 0\n"
        );
        on_every_engine("", &body, |simulator| {
            let body = LoopBody { start: label(simulator, "first"), end: label(simulator, "done") };
            let broken = Cause::Loop(LoopError::JumpOut(label(simulator, "outside"), body));
            assert_eq!((cause(simulator.run(Until::End)), general(simulator, 0)), (broken, 40_000));
        });
    }
}

#[test]
fn a_set_of_the_data_cache_thrashes_with_one_line_more_than_its_ways() {
    for ways in [1, 2, 3, 8] {
        let keys = format!(
            "cache.data = {{ bytes = {}, line = 16, ways = {ways}, miss = 7 }}\n\
             memory.data = {{ cached = true, wait_states = 3 }}\n",
            2 * 16 * ways
        );
        for (lines, misses) in [(ways, ways), (ways + 1, 2000 * (ways + 1))] {
            // Every second line is in the same set. The store goes to one more, which it does not bring in.
            let loads = "ld r0, [i0], m0\n".repeat(lines);
            let body = format!(
                "mov m0, 32\nloop 2000, done\nmov i0, lines\n{loads}st r1, [i0]\n\
                 done: halt\n.data\n.balign 16\nlines: .zero 512\n"
            );
            on_every_engine(&keys, &body, |simulator| {
                simulator.run(Until::End);
                assert_eq!(simulator.stats()[Stall::Memory], 7 * misses as u64 + 3 * 2000);
            });
        }
    }
}

#[test]
fn a_body_misses_on_every_trip_once_it_outgrows_the_code_cache() {
    for (ways, instructions) in [(1, 1), (1, 20), (4, 12), (4, 50), (8, 25), (8, 90)] {
        let keys = format!("cache.code = {{ bytes = {}, line = 16, ways = {ways}, miss = 5 }}\n", 16 * ways);
        let body = format!("loop 2000, done\nfirst:\n{}done: halt\nlast:\n", "add r0, r1\n".repeat(instructions));
        on_every_engine(&keys, &body, |simulator| {
            let lines = |from, to| u64::from((label(simulator, to) - 1) / 8 - label(simulator, from) / 8 + 1);
            let (in_all, in_body) = (lines("_start", "last"), lines("first", "done"));
            let misses = in_all + if in_body > ways { 1999 * in_body } else { 0 };

            // A checkpoint has the lines, so the way from it costs the same a second time.
            simulator.run(Until::Instructions(1000));
            let warm = simulator.checkpoint();
            for _ in 0..2 {
                simulator.restore(&warm);
                simulator.run(Until::End);
                assert_eq!(simulator.stats()[Stall::Fetch], 5 * misses);
            }
        });
    }
}

#[test]
fn a_trace_gives_a_bundle_one_line_with_the_results_of_each_part() {
    let keys = "cache.code = { bytes = 64, line = 64, ways = 1, miss = 5 }\n";
    on_every_engine(keys, "mov r1, 7 || (p0) mov r2, 8\nhalt\n", |simulator| {
        let (issued, mut trace) = (simulator.step_before(u64::MAX).0.unwrap(), TextTrace::new(Vec::new()));
        trace.record(&issued, simulator).unwrap();
        let text = String::from_utf8(trace.finish()).unwrap();
        let words: Vec<&str> = text.lines().last().unwrap().split_whitespace().collect();
        assert_eq!(words.join(" "), "5 80000002 mov r1, 7 || (p0) mov r2, 8 r1=0x7 skipped fetch+5");
    });
}
