//! Interrupts, devices and stacks through the library, on every engine. Cycles are derived from `docs/devices.md`.

use std::sync::Arc;

use zsim_asm::Executable;
use zsim_devices::{Device, Devices, InputFile, Offset, Placement, Request, Stimulus};
use zsim_isa::{File, Machine, Register};
use zsim_sim::{Cause, DisabledStretch, Engine, Fault, LineStats, Simulator, Stall, Stop, TransferKind, Until};

use super::{FORCED, INTERPRETER, build, start};

const ENGINES: [Engine; 4] = [Engine::Pipeline, INTERPRETER, FORCED, Engine::FAST];

const DEVICES: &str = r#"
interrupts.lines = 4
devices.tick = { kind = "timer", origin = 0x100, line = 0 }
devices.serial = { kind = "uart", origin = 0x110, console = true }
devices.port = { kind = "uart", origin = 0x120, cycles_per_byte = 5000 }
"#;

fn program_for(base: &str, source: &str) -> Arc<Executable> {
    let machine = Machine::parse("test.toml", &format!("extends = \"{base}\"\n{DEVICES}"), &[]).unwrap();
    let globals: String = (0..4)
        .map(|line| format!("__interrupt_{line}"))
        .filter(|name| source.contains(name))
        .map(|name| format!(".globl {name}\n"))
        .collect();
    build(&machine, &format!("{globals}.globl _start\n_start:\n{source}"))
}

fn program(source: &str) -> Arc<Executable> {
    program_for("z32", source)
}

fn start_with(executable: &Arc<Executable>, engine: Engine, stimulus: &Stimulus) -> Simulator {
    let mut simulator = start(executable, engine);
    *simulator.devices_mut() = Devices::new(&executable.machine, stimulus).unwrap();
    simulator
}

fn requests(list: &[(u32, u64)]) -> Stimulus {
    Stimulus { requests: list.iter().map(|&(line, cycle)| Request { line, cycle }).collect(), ..Stimulus::default() }
}

fn port_input(bytes: &[u8]) -> Stimulus {
    let file = InputFile { device: "port".into(), path: "port.bin".into(), bytes: bytes.into() };
    Stimulus { files: vec![file], ..Stimulus::default() }
}

fn general(simulator: &Simulator, number: u8) -> u128 {
    simulator.register(Register::new(File::General, number))
}

const THREE_HANDLERS: &str = "
    ei
    .rept 40
    nop
    .endr
    halt
__interrupt_1: shl r0, 2
    add r0, 1
    reti
__interrupt_2: shl r0, 2
    add r0, 2
    reti
__interrupt_3: shl r0, 2
    add r0, 3
    reti
";

#[test]
fn the_lowest_line_goes_first_and_each_request_is_taken_once() {
    // An interrupt takes 3 + 2 + 3 cycles. Line 2 is entered at 10, line 1 at 18, and line 3 at 26 and 34.
    for engine in ENGINES {
        let stimulus = requests(&[(3, 10), (3, 11), (2, 10), (1, 18)]);
        let mut simulator = start_with(&program(THREE_HANDLERS), engine, &stimulus);
        assert_eq!(simulator.run(Until::End), Stop::Exited(0b10_01_11_11));
        assert_eq!((simulator.cycles(), simulator.stats()[Stall::Interrupt]), (42 + 4 * 8, 4 * 3));
        assert_eq!(simulator.profile().values().map(|share| share.cycles()).sum::<u64>(), simulator.cycles());
        let stats = simulator.interrupt_stats();
        assert_eq!(stats.lines[3], LineStats { count: 2, worst_latency: 37 - 11, total_latency: 29 - 10 + 37 - 11 });
        assert!(matches!(stats.longest_disabled, Some(DisabledStretch { began: 10, cycles: 8, .. })));
    }
}

#[test]
fn an_observer_and_a_breakpoint_see_the_entry() {
    for engine in ENGINES {
        let mut simulator = start_with(&program(THREE_HANDLERS), engine, &requests(&[(2, 10)]));
        let (handler, mut events) = (simulator.handler(2).unwrap(), Vec::new());
        simulator.set_breakpoint(handler, true);
        for stop in [Stop::Breakpoint, Stop::Exited(2)] {
            let stopped = simulator.run_observed(Until::End, |event| {
                assert_eq!(event.totals().cycles(), event.cycle());
                events.push((event.kind(), event.cycle(), event.interrupt().map(|entry| (entry.line, entry.rose))));
            });
            assert_eq!(stopped, stop);
        }
        assert_eq!(events, [(TransferKind::Call, 13, Some((2, 10))), (TransferKind::Resume, 18, None)]);
    }
}

#[test]
fn a_long_sleep_takes_no_time() {
    for engine in ENGINES {
        let mut simulator = start_with(&program("wait\n halt\n"), engine, &requests(&[(0, 1 << 50)]));
        assert_eq!(simulator.run(Until::End), Stop::Exited(0));
        assert_eq!((simulator.cycles(), simulator.stats()[Stall::Idle]), ((1 << 50) + 1, (1 << 50) - 1));
    }
}

/// The loop stores and then calls, and the handler folds all that it can see into a checksum and picks a new period.
const RANDOM_TIMER: &str = "
    mov sp, __stack_top
    mov i2, 0x100
    mov i3, 0x104
    mov i0, cell
    mov m1, 50
    st m1, [i2]
    ei
1:  add r1, 1
    st r1, [i0]
    mul r2, r1
    call leaf
    cmp.lt p0, r1, 60000
    (p0) jmp 1b
    mov r0, 0
    halt
    .type leaf, @function
leaf:
    ld r3, [i0]
    add r2, r3
    and r3, 3
    cmp.eq p1, r3, 0
    (p1) ret
    divu r2, 3
    ret
    .type __interrupt_0, @function
__interrupt_0:
    ld m1, [i3]
    ld m1, [i0]
    mov r4, m1
    mul r6, 31
    add r6, r4
    add r6, r2
    mov r4, epc
    add r6, r4
    mov r5, r6
    remu r5, LONGEST
    add r5, 8
    mov m1, r5
    st m1, [i2]
    ld m1, [i3]
    reti
    .data
cell: .word 0
";

fn random_timer(longest: u32) -> Arc<Executable> {
    program(&RANDOM_TIMER.replace("LONGEST", &longest.to_string()))
}

#[test]
fn engines_agree_on_the_cycle_of_every_interrupt() {
    for longest in [40, 300, 5000] {
        let executable = random_timer(longest);
        let [reference, others @ ..] = ENGINES.map(|engine| {
            let mut simulator = start(&executable, engine);
            assert_eq!(simulator.run(Until::End), Stop::Exited(0));
            assert!(simulator.interrupt_stats().lines[0].count > 300);
            simulator.checkpoint()
        });
        for other in others {
            assert_eq!(reference.difference(&other), None, "{longest}");
        }
    }
}

#[test]
fn every_earlier_cycle_can_be_returned_to() {
    let executable = random_timer(40);
    let mut stepped = start(&executable, Engine::Pipeline);
    let mut simulator = start(&executable, FORCED);
    let beginning = simulator.checkpoint();
    for _ in 0..150 {
        stepped.step();
        simulator.restore(&beginning);
        simulator.run(Until::Cycle(stepped.cycles()));
        assert_eq!(stepped.checkpoint().difference(&simulator.checkpoint()), None);
    }
}

#[test]
fn going_back_replays_input_and_repeats_no_output() {
    let echo = "
    mov i0, 0x110
    mov i1, 0x120
1:  ld r0, [i0]
    cmp.lt p0, r0, 0
    (p0) jmp 2f
    st r0, [i0]
    st r0, [i1]
    jmp 1b
2:  halt
";
    for engine in ENGINES {
        let mut simulator = start(&program(echo), engine);
        simulator.devices_mut().record_output("port");
        let beginning = simulator.checkpoint();
        simulator.run(Until::Cycle(30));
        simulator.restore(&beginning);
        assert_eq!(simulator.run(Until::End), Stop::Exited(255));
        assert_eq!(simulator.host().output(), b"input\n");
        let sent: Vec<u8> = simulator.devices_mut().take_output("port").iter().map(|it| it.value as u8).collect();
        assert_eq!(sent, b"input\n");
    }
}

#[test]
fn polling_sees_each_byte_at_its_cycle() {
    // A trip takes 2 + 1 + 1 + 1 + 3 = 8 cycles, and the first load is at 2, so the one at 5002 sees the first byte.
    let poll = "
    mov i0, 0x120
    mov i1, 0x124
1:  ld r1, [i1]
    and r1, 2
    add r2, 1
    cmp.eq p0, r1, 0
    (p0) jmp 1b
    ld r0, [i0]
    cmp.eq p0, r0, 0
    (p0) jmp 1b
    halt
";
    for engine in ENGINES {
        let mut simulator = start_with(&program(poll), engine, &port_input(b"x"));
        assert_eq!(simulator.run(Until::End), Stop::Exited(b'x'));
        assert_eq!(general(&simulator, 2), 626);
    }
    let input = port_input(&[&[0; 300][..], b"x"].concat());
    let [reference, others @ ..] = ENGINES.map(|engine| {
        let mut simulator = start_with(&program(poll), engine, &input);
        assert_eq!(simulator.run(Until::End), Stop::Exited(b'x'));
        simulator.checkpoint()
    });
    assert_eq!(others.map(|other| reference.difference(&other)), [None; 3]);
}

/// Each load gives the number of loads before it.
#[derive(Clone, Default)]
struct Counter {
    loads: u32,
    stored: u64,
}

impl Device for Counter {
    fn value(&self, _: Offset, _: u64) -> u32 {
        self.loads
    }

    fn load(&mut self, _: Offset, _: u64) {
        self.loads += 1;
    }

    fn store(&mut self, _: Offset, value: u32, _: u64) -> Option<u32> {
        self.stored += u64::from(value);
        None
    }
}

fn with_counter(executable: &Arc<Executable>, engine: Engine) -> Simulator {
    let mut simulator = start(executable, engine);
    let placement = Placement { name: "counter".into(), origin: 0x200, line: None, wait_states: 2 };
    simulator.devices_mut().add(&executable.machine, placement, Counter::default()).unwrap();
    simulator
}

#[test]
fn an_access_happens_once_whatever_is_rolled_back() {
    // The pointer turns to the device once the loop is hot, and a fault follows the last access.
    let source = "
    mov i0, cell
1:  ld r1, [i0]
    st r1, [i0]
    add r2, 1
    cmp.eq p0, r2, 50000
    (p0) mov i0, 0x200
    mov r3, 51000
    sub r3, r2
    div r4, r3
    jmp 1b
    .data
cell: .word 0
";
    for engine in ENGINES {
        let mut simulator = with_counter(&program(source), engine);
        assert!(matches!(simulator.run(Until::End), Stop::Fault(Fault { cause: Cause::DivisionByZero, .. })));
        assert_eq!(simulator.devices().peek(0x200, simulator.cycles()), Some(1000));
        let counter: &Counter = simulator.devices().get("counter").unwrap();
        assert_eq!((counter.loads, counter.stored), (1000, 999 * 1000 / 2));
        assert_eq!(simulator.stats()[Stall::Memory], 2 * 2000);
    }
}

#[test]
fn a_bundle_loads_in_order_or_not_at_all() {
    let source = "
    mov i0, 0x200
    ld r1, [i0] || ld r2, [i0]
    ld r3, [i0] || ld r4, [i1]
";
    for engine in ENGINES {
        let mut simulator = with_counter(&program_for("zdsp", source), engine);
        assert!(matches!(simulator.run(Until::End), Stop::Fault(Fault { cause: Cause::Access { .. }, .. })));
        assert_eq!((general(&simulator, 1), general(&simulator, 2)), (0, 1));
        assert_eq!(simulator.devices().get::<Counter>("counter").unwrap().loads, 2);
    }
}

#[test]
fn a_switch_of_stacks_is_no_overflow_and_the_main_stack_is_still_checked() {
    let source = "
    mov i1, __stack_top
    mov i2, task_top
1:  mov sp, i2
    add sp, -64
    add sp, 64
    mov sp, i1
    add sp, -16
    mov r1, i1
    sub r1, 16
    mov i1, r1
    jmp 1b
    .bss
    .space 64
task_top:
";
    for engine in ENGINES {
        let executable = program(source);
        let limit = executable.symbol("__stack_limit").unwrap().address;
        let mut simulator = start(&executable, engine);
        let Stop::Fault(fault) = simulator.run_observed(Until::End, |_| {}) else { panic!() };
        assert_eq!(fault.cause, Cause::StackOverflow { pointer: limit - 16, limit });
        assert_eq!(simulator.lowest_stack_pointer(), Some(limit));
        assert_eq!(start(&executable, engine).run(Until::End), Stop::Fault(fault));
    }
}
