//! The library's promises, on small programs whose cycles follow from the manual.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use zsim_asm::{Executable, parcel_at};
use zsim_isa::{File, Machine, Register};
use zsim_sim::{AccessError, Cause, Engine, Simulator, Stall, Stats, Stop, TransferKind, Until, Watch};

use super::{FORCED, INTERPRETER, build, start};

const ENGINES: [Engine; 4] = [Engine::Pipeline, INTERPRETER, FORCED, Engine::FAST];

/// The manual's example, called 50,000 times. A round takes 1 + 1 + 3 (call) + 8 (area) + 1 + 1 + 1 + 3 (jump) cycles,
/// the first of them for the long immediate.
const AREAS: &str = "
    mov sp, __stack_top
    mov r3, 50000
again:
    mov i0, box
    call area
store:
    st r0, [i0 += m0]
    add r3, -1
    cmp.ne p0, r3, 0
    (p0) jmp again
    halt
.type area, @function
area:
    ld r0, [i0]
    mov m0, 4
    ld r1, [i0 += m0]
multiply:
    mul r0, r1
    ret
.data
box: .long 6, 7
result: .long 0
";
const ROUND_CYCLES: u64 = 19;
/// Two moves with long immediates, the rounds, less the last jump's penalty, and `halt`.
const AREAS_CYCLES: u64 = 4 + 50_000 * ROUND_CYCLES - 2 + 1;

fn on_every_engine(body: &str, check: impl Fn(&mut Simulator)) {
    let executable = build(&Machine::preset("z32").unwrap(), &format!(".globl _start\n_start:\n{body}"));
    ENGINES.into_iter().for_each(|engine| check(&mut start(&executable, engine)));
}

fn label(executable: &Executable, name: &str) -> u32 {
    parcel_at(executable.symbol(name).unwrap().address)
}

fn general(number: u8) -> Register {
    Register::new(File::General, number)
}

#[test]
fn the_profile_gives_each_instruction_its_stalls() {
    on_every_engine(AREAS, |simulator| {
        assert_eq!((simulator.run(Until::End), simulator.cycles()), (Stop::Exited(42), AREAS_CYCLES));
        let multiply = simulator.profile()[&label(simulator.executable(), "multiply")];
        assert_eq!((multiply.instructions, multiply[Stall::Data], multiply.cycles()), (50_000, 50_000, 100_000));
    });
}

#[test]
fn an_observer_can_time_every_call() {
    on_every_engine(AREAS, |simulator| {
        let (mut entered, mut lengths) = (0, Vec::new());
        simulator.run_observed(Until::End, |transfer| match transfer.kind() {
            TransferKind::Call => entered = transfer.cycle(),
            _ => lengths.push(transfer.cycle() - entered),
        });
        assert_eq!(lengths, [8; 50_000]);
        let top = simulator.executable().symbol("__stack_top").unwrap().address;
        assert_eq!(simulator.lowest_stack_pointer(), Some(top));
    });
}

#[test]
fn a_limit_stops_exactly_and_remembers_how_it_got_there() {
    on_every_engine(AREAS, |simulator| {
        let cycle = 4 + 40_000 * ROUND_CYCLES;
        assert_eq!((simulator.run(Until::Cycle(cycle)), simulator.cycles()), (Stop::Limit, cycle));
        assert_eq!((simulator.pc(), simulator.register(general(3))), (label(simulator.executable(), "again"), 10_000));
        let recent: Vec<_> = simulator.recent().collect();
        assert_eq!((recent.len(), recent[63].cost[Stall::Branch], recent[63].end()), (64, 2, cycle));
        assert_eq!(simulator.run(Until::Instructions(2 + 45_000 * 11)), Stop::Limit);
        assert_eq!(simulator.cycles(), 4 + 45_000 * ROUND_CYCLES);
    });
}

#[test]
fn breakpoints_and_watches_stop_code_that_is_already_hot() {
    on_every_engine(AREAS, |simulator| {
        let [multiply, store] = ["multiply", "store"].map(|name| label(simulator.executable(), name));
        simulator.run(Until::Cycle(4 + 40_000 * ROUND_CYCLES));
        simulator.set_breakpoint(multiply, true);
        for round in [40_000, 40_001] {
            assert_eq!((simulator.run(Until::End), simulator.pc()), (Stop::Breakpoint, multiply));
            assert_eq!(simulator.cycles(), 4 + round * ROUND_CYCLES + 8);
        }
        simulator.set_breakpoint(multiply, false);
        let address = simulator.executable().symbol("result").unwrap().address + 3;
        simulator.set_watches(vec![Watch { space: 0, address, bytes: 1, reads: false, writes: true }]);
        assert!(matches!(simulator.run(Until::End), Stop::Watchpoint(hit) if hit.pc == store && hit.write));
        simulator.set_watches(vec![Watch { space: 0, address, bytes: 0, reads: true, writes: true }]);
        assert_eq!((simulator.run(Until::End), simulator.cycles()), (Stop::Exited(42), AREAS_CYCLES));
    });
}

#[test]
fn a_restored_run_gets_its_input_again_and_repeats_no_output() {
    let echo =
        "mov r0, 0\nmov r1, line\nmov r2, 9\nhost 2\nmov r2, r0\nmov r0, 1\nhost 1\nhalt\n.bss\nline: .space 9\n";
    on_every_engine(echo, |simulator| {
        let (beginning, line) = (simulator.checkpoint(), simulator.executable().symbol("line").unwrap().address);
        for _ in 0..2 {
            assert_eq!(simulator.memory(0, line, 2), Ok(&[0, 0][..]));
            assert_eq!(simulator.run(Until::End), Stop::Exited(6));
            assert_eq!(simulator.memory(0, line, 2), Ok(&b"in"[..]));
            assert_eq!(simulator.host().output(), b"input\n");
            simulator.restore(&beginning);
        }
    });
}

#[test]
fn an_interrupt_stops_an_endless_loop_in_a_true_state() {
    on_every_engine(
        "mov i0, count\nspin: ld r0, [i0]\nadd r0, 1\nst r0, [i0]\njmp spin\n.data\ncount: .long 0\n",
        |simulator| {
            let flag = Arc::new(AtomicBool::new(false));
            simulator.set_interrupt(Arc::clone(&flag));
            std::thread::spawn(move || {
                std::thread::sleep(std::time::Duration::from_millis(20));
                flag.store(true, Ordering::Relaxed);
            });
            assert_eq!(simulator.run(Until::End), Stop::Interrupted);
            let mut again = start(simulator.executable(), INTERPRETER);
            again.run(Until::Cycle(simulator.cycles()));
            assert_eq!(simulator.checkpoint().difference(&again.checkpoint()), None);
        },
    );
}

#[test]
fn calls_that_never_return_do_not_use_up_the_host_stack() {
    on_every_engine("call spin\n.type spin, @function\nspin: call spin\n", |simulator| {
        assert_eq!((simulator.run(Until::Cycle(1_500_000)), simulator.cycles()), (Stop::Limit, 1_500_000));
    });
}

#[test]
fn a_hot_loop_that_walks_out_of_memory_faults_with_nothing_lost() {
    // Each round adds 1 to a word and its count to the next, 4096 bytes further on than the last round.
    let walk = "mov m0, 4092\nmov m1, 4\nmov i0, 4\n\
                walk: ld r0, [i0 += m0]\nadd r0, 1\nst r0, [i0]\nadd r1, 1\nst r1, [i0 += m1]\njmp walk\n";
    let machine = Machine::load("z32", &["memory.data.bytes=16777216".to_owned()]).unwrap();
    let executable = build(&machine, &format!(".globl _start\n_start:\n{walk}"));
    for engine in ENGINES {
        let mut simulator = start(&executable, engine);
        let Stop::Fault(fault) = simulator.run(Until::End) else { panic!("no fault") };
        let cause =
            Cause::Access { error: AccessError::Outside, space: 0, address: 4097 * 4096, bytes: 4, write: false };
        assert_eq!((fault.cause, fault.cycle), (cause, 4 + 4096 * 9));
        assert_eq!(simulator.register(general(1)), 4096);
        assert_eq!(simulator.memory(0, 4096 * 4096, 8), Ok(&[1, 0, 0, 0, 0, 16, 0, 0][..]));
    }
}

#[test]
fn a_loop_full_of_nans_gives_the_canonical_one() {
    let nans = "mov r3, 30000\nspin: fdiv.f32 v1, v0, v0\nadd r3, -1\ncmp.ne p0, r3, 0\n(p0) jmp spin\nhalt\n";
    on_every_engine(nans, |simulator| {
        assert_eq!(simulator.run(Until::End), Stop::Exited(0));
        assert_eq!(simulator.register(Register::new(File::Vector, 1)), 0x7fc0_0000);
    });
}

#[test]
fn a_region_can_end_on_a_store_that_follows_a_load() {
    // Forced translation looks a bounded way ahead, so its regions end all along this stretch.
    let body =
        format!("mov i0, count\n{}halt\n.data\ncount: .long 0\n", "ld r0, [i0]\nadd r0, 1\nst r0, [i0]\n".repeat(700));
    for padding in ["", "nop\n", "nop\nnop\n"] {
        on_every_engine(&format!("{padding}{body}"), |simulator| {
            assert_eq!(simulator.run(Until::End), Stop::Exited(188))
        });
    }
}

/// Runs on `z16`, whose memory ends at the top of its 16-bit addresses.
fn on_every_narrow_engine(body: &str, check: impl Fn(&mut Simulator)) {
    let executable = build(&Machine::preset("z16").unwrap(), &format!(".globl _start\n_start:\n{body}"));
    ENGINES.into_iter().for_each(|engine| check(&mut start(&executable, engine)));
}

#[test]
fn a_step_past_the_top_of_narrow_memory_wraps_to_null() {
    // The pointer climbs by 2 from 16, and the second load is 6 beyond it.
    let walk = "mov i0, 14\nwalk: mov m0, 2\nld r0, [i0 += m0]\nmov i1, i0\nmov m1, 6\nld r1, [i1 += m1]\nadd r2, 1\njmp walk\n";
    on_every_narrow_engine(walk, |simulator| {
        let Stop::Fault(fault) = simulator.run(Until::End) else { panic!("no fault") };
        assert_eq!(
            fault.cause,
            Cause::Access { error: AccessError::Null, space: 0, address: 0, bytes: 2, write: false }
        );
        assert_eq!(simulator.register(general(2)), (65530 - 16) / 2);
    });
}

#[test]
fn a_step_that_wraps_into_memory_gets_there() {
    let wrap = "mov r2, 30000\nmov i1, base\n\
                again: ld i0, [i1]\nmov m0, -40\nld r0, [i0 += m0]\nadd r0, 1\nst r0, [i0]\n\
                add r2, -1\ncmp.ne p0, r2, 0\n(p0) jmp again\nhalt\n.data\nbase: .short 8\n";
    on_every_narrow_engine(wrap, |simulator| {
        simulator.run(Until::End);
        assert_eq!(simulator.memory(0, 65536 - 32, 2), Ok(&30_000u16.to_le_bytes()[..]));
    });
}

#[test]
fn a_hot_access_that_moves_to_another_region_pays_its_wait_states() {
    // Each round loads one byte and stores it back. The regions touch, and only the last is read-only.
    let regions = "extends = 'z32'\nmemory.data = { origin = 4096, bytes = 0x40000, wait_states = 1 }\nstack_bytes = 1024\n\
                   memory.slow = { origin = 0x41000, bytes = 0x10000, wait_states = 5 }\n\
                   memory.rom = { origin = 0x51000, bytes = 0x1000, wait_states = 2, read_only = true }\n";
    let walk = ".globl _start\n_start: mov i0, 4095\nmov m0, 1\nwalk: ld.b r0, [i0 += m0]\nst.b r0, [i0]\njmp walk\n";
    let executable = build(&Machine::parse("regions.toml", regions, &[]).unwrap(), walk);
    for engine in ENGINES {
        let mut simulator = start(&executable, engine);
        let Stop::Fault(fault) = simulator.run(Until::End) else { panic!("no fault") };
        let cause = Cause::Access { error: AccessError::ReadOnly, space: 0, address: 0x51000, bytes: 1, write: true };
        assert_eq!((fault.cause, simulator.stats()[Stall::Memory]), (cause, 2 * 0x40000 + 2 * 5 * 0x10000 + 2));
    }
}

#[test]
fn more_code_than_the_fast_engine_keeps_is_counted_whole() {
    // The engine starts afresh several times, with many functions at first and then with few.
    let function = |number: u32, adds: u32| {
        format!(".type f{number}, @function\nf{number}:\n.rept {adds}\nadd r0, 1\n.endr\njmp f{}\n", number + 1)
    };
    let functions: String =
        (0..1003).map(|number| function(number, if number < 1000 { 100 } else { 170_000 })).collect();
    let source = format!(".globl _start\n_start:\n{functions}f1003: add r1, 1\ncmp.ne p0, r1, 2\n(p0) jmp f0\nhalt\n");
    let executable = build(&Machine::preset("z32").unwrap(), &source);
    let (adds, mut simulator) = (2 * (1000 * 100 + 3 * 170_000), start(&executable, Engine::FAST));
    simulator.run_observed(Until::Cycle(adds / 2), |_| ());
    simulator.run(Until::End);
    assert_eq!(simulator.register(general(0)), u128::from(adds));
    let stats = simulator.stats();
    assert_eq!((stats.instructions, stats[Stall::Branch]), (adds + 2 * (1003 + 3) + 1, 2 * (2 * 1003 + 1)));
    let profile = simulator.profile();
    assert_eq!(profile[&label(&executable, "f7")].instructions, 1);
    assert_eq!(profile.into_values().fold(Stats::default(), |sum, share| sum + share), stats);
}
