//! Devices through the commands: their files, the console, and the programs in `programs/firmware`.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::support::{Outcome, Sandbox, ZSIM, repository};

const FRAMES: usize = 300;

/// A sandbox with the firmware's files, and `in.wav`.
fn firmware() -> Sandbox {
    let sandbox = Sandbox::with("in.wav", wav(&signal()));
    for name in ["mcu.toml", "device.h", "filter.c", "filter_native.c", "lowpass.h", "shell.c"] {
        sandbox.write(name, std::fs::read(repository(&format!("programs/firmware/{name}"))).unwrap());
    }
    sandbox
}

/// Noise and then a square wave at full scale, which makes the filter clip.
fn signal() -> Vec<u8> {
    let sample = |n: usize| match n {
        ..200 => (n * n * 7919) as i16,
        _ if n % 40 < 20 => i16::MAX,
        _ => i16::MIN,
    };
    (0..FRAMES).flat_map(|n| sample(n).to_le_bytes()).collect()
}

/// Mono, 16 bits, 8,000 frames a second.
pub fn wav(data: &[u8]) -> Vec<u8> {
    let length = data.len() as u32;
    let format = b"WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x80\x3e\0\0\x02\0\x10\0data";
    [b"RIFF", &(length + 36).to_le_bytes()[..], format, &length.to_le_bytes(), data].concat()
}

const FILTER: &str = "--machine mcu.toml filter.c --in audio=in.wav";

#[test]
fn the_filter_equals_a_native_build_in_every_command() {
    let sandbox = firmware();
    sandbox.write("in.raw", signal());
    let native = "cc -O2 filter_native.c -o native && ./native < in.raw > out.raw";
    Outcome::of(sandbox.command("sh").args(["-c", native]), b"").succeeds();
    let expected = wav(&sandbox.read_bytes("out.raw"));
    assert_eq!(expected.len(), 44 + 2 * FRAMES);

    let commands = [
        "run",
        "run --engine pipeline",
        "run --translate always",
        "profile",
        "interp",
        "debug -O2 --batch -ex run -ex reverse-continue -ex continue",
    ];
    for command in commands {
        sandbox.write("out.wav", "");
        sandbox.zsim(&format!("{command} {FILTER} --out audio=out.wav")).succeeds();
        assert!(sandbox.read_bytes("out.wav") == expected, "{command}");
    }
    sandbox.zsim(&format!("run {FILTER}")).stderr_has(&format!("{} cycles", (FRAMES + 1) * 1000));
}

#[test]
fn a_slow_core_misses_frames_and_fails() {
    let sandbox = firmware();
    let outcome = sandbox.zsim(&format!("run {FILTER} --set latency.multiply=60 --out audio=out.wav")).exits(1);
    let outcome = outcome.stderr_has("device `audio`: the program missed").stderr_has(" of 300 frames: ");
    let missed: usize = outcome.stderr.split("missed ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    let written = (sandbox.read_bytes("out.wav").len() - 44) / 2;
    // The run may end while the last frame is being filtered.
    assert!((FRAMES - 1..=FRAMES).contains(&(missed + written)), "{missed} + {written}");

    let sweep = "explore filter.c --machine mcu.toml --in audio=in.wav --vary latency.multiply=3,60 --csv rows.csv";
    sandbox.zsim(sweep);
    assert_eq!(sandbox.read("rows.csv").matches("the program missed").count(), 1);
}

#[test]
fn bad_connections_are_clear_errors() {
    let sandbox = firmware();
    sandbox.write("cut.wav", &wav(&signal())[..100]).write("out.wav", "old");
    sandbox.zsim("cc -O2 --machine mcu.toml filter.c -o filter.elf").succeeds();
    let cases = [
        ("--in audio=none.wav", "cannot read 'none.wav' for the device `audio`"),
        ("--in audio=cut.wav", "cannot read 'cut.wav' for the device `audio`: it is cut short"),
        ("--in audio=shell.c", "is no WAV file"),
        ("--in pins=in.wav", "is no VCD file"),
        ("--in adio=in.wav", "has no device `adio`; it has `tick`"),
        ("--in tick=in.wav", "takes no input"),
        ("--in audio=in.wav --in audio=in.wav", "two inputs"),
        ("--in audio=in.wav --out serial=in.wav", "is also an input"),
        ("--in audio=in.wav --irq 99@5", "there is no line 99"),
        ("", "give it one with --in audio=FILE"),
    ];
    for (flags, message) in cases {
        sandbox.zsim(&format!("run filter.elf --out audio=out.wav {flags}")).exits(125).stderr_has(message);
    }
    assert_eq!(sandbox.read("out.wav"), "old");
    sandbox.zsim("run filter.elf").exits(124).stderr_has("can never come").stderr_has("--in audio=FILE");
    sandbox.zsim("run filter.elf --irq 3@500").exits(132).stderr_has("line 3, which has no handler");
}

const SHELL: &str = "--machine mcu.toml shell.c";

#[test]
fn the_shell_obeys_its_console_and_drives_its_pins() {
    let sandbox = firmware();
    sandbox.write("in.vcd", "$var wire 4 ! keys $end $enddefinitions $end #100 b1001 !");
    let input = "echo hellp\x7fo\r\nleds 5\nsleep 3\nstatus\nexit 7\n";
    let expected = "> echo hellp\x08 \x08o\nhello\n> leds 5\nleds 0x5\n> sleep 3\n> status\n\
                    pins 0x9, 3 ticks slept, 0 bytes dropped\n> exit 7\n";
    let run = |command: &str| {
        let flags = "--in pins=in.vcd --out pins=out.vcd --trace-devices trace";
        let outcome = sandbox.zsim_with_input(&format!("{command} {SHELL} {flags}"), input).exits(7);
        assert_eq!(outcome.stdout, expected, "{command}");
        assert!(sandbox.read("out.vcd").contains(&format!("b{:032b} !", 5)));
        assert!(sandbox.read("trace").contains("store  pins+0           0x5\n"));
        (outcome.stderr, sandbox.read("out.vcd"), sandbox.read("trace"))
    };
    let reference = run("run --engine pipeline");
    assert!(run("run") == reference && run("run --translate always") == reference);
    assert!(run("interp").0.contains("timing bears on this program"));

    sandbox.write("script", input);
    let outcome = sandbox.zsim(&format!("run {SHELL} --in pins=in.vcd --in serial=script --out serial=log")).exits(7);
    assert_eq!((&*outcome.stdout, &*sandbox.read("log"), outcome.stderr), ("", expected, reference.0));
    sandbox.zsim_with_input(&format!("run {SHELL}"), "echo\n").exits(124).stderr_has("can never come");
}

#[test]
fn input_does_not_stop_a_program_that_has_no_handler_for_its_console() {
    let sandbox = firmware();
    for command in ["run", "run --engine pipeline", "interp"] {
        sandbox.zsim_with_input(&format!("{command} {FILTER}"), "a stray key").succeeds();
    }
}

#[test]
fn a_console_can_be_talked_to_through_pipes() {
    let sandbox = firmware();
    let mut command = sandbox.command(ZSIM);
    command.args(["run", "-q"]).args(SHELL.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    for (said, answer) in [("", "> "), ("echo a\n", "echo a\na\n> "), ("\x04", "\n")] {
        input.write_all(said.as_bytes()).unwrap();
        let mut heard = vec![0; answer.len()];
        output.read_exact(&mut heard).unwrap();
        assert_eq!(heard, answer.as_bytes());
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn diff_says_what_timing_keeps_it_from_comparing() {
    let sandbox = firmware();
    let outcome = sandbox.zsim(&format!("diff -O2 {FILTER}")).succeeds();
    outcome.stdout_has("-O2 agrees").stdout_has("No difference in output, exit status or what devices send");

    let counts = "#include <stdio.h>\n#include <zsim.h>\n#define TICK ((volatile int *)__Z_DEVICE_TICK)\n\
                  volatile int done;\n\
                  __attribute__((interrupt(0))) void tick(void) { TICK[0] = 0; done = TICK[1]; }\n\
                  int main(void) { int n = 0; TICK[0] = 5000; zsim_enable_interrupts(); while (!done) n++;\n\
                  printf(\"%d\\n\", n); }\n";
    sandbox.write("counts.c", counts).write("hello.c", "#include <stdio.h>\nint main(void) { puts(\"hi\"); }\n");
    let outcome = sandbox.zsim("diff -O2 --machine mcu.toml counts.c").succeeds();
    outcome.stdout_has("-O2 cannot be judged, since timing may be why line 1").stdout_has("the two engines agree");
    sandbox
        .zsim("diff -O2 --machine mcu.toml hello.c")
        .succeeds()
        .stdout_has("No difference in output, exit status or 0");
}

#[test]
fn a_region_that_is_loaded_by_the_program_starts_as_the_same_garbage() {
    let sandbox = firmware();
    let source = "#include <stdio.h>\nextern unsigned __heap_start[];\nint zero, one = 1;\n\
                  int main(void) { printf(\"%d %d %x\", zero, one, __heap_start[512]); }\n";
    sandbox.write("main.c", source);
    let [first, second] = ["fast", "pipeline"]
        .map(|engine| sandbox.zsim(&format!("run --machine mcu.toml main.c --engine {engine}")).succeeds().stdout);
    assert!(first.starts_with("0 1 ") && first != "0 1 0" && first == second, "{first} {second}");
}

#[test]
fn an_array_that_is_too_long_overflows_the_stack() {
    let source = "void use(char *a) { __asm__ volatile(\"\" :: \"r\"(a) : \"memory\"); }\n\
                  int main(int n, char **v) { char a[n * 20000]; use(a); }\n";
    let sandbox = Sandbox::with("main.c", source);
    for level in ["-O0", "-O2"] {
        sandbox.zsim(&format!("run {level} --set stack_bytes=4096 main.c")).exits(139).stderr_has("stack overflow");
    }
}

#[test]
fn a_program_that_depends_on_the_layout_is_neither_interpreted_nor_compared() {
    let sandbox = firmware();
    let uses = [
        ("_sdata", "extern char _sdata[]; int main(void) { return _sdata == (char *)1; }"),
        ("_estack", "extern char _estack[]; char *top = _estack; int main(void) { return !top; }"),
        ("_ebss", "extern char _ebss[] __attribute__((weak)); int main(void) { return !_ebss; }"),
        (
            "_end",
            "extern char _end[], *p; char *p; __attribute__((constructor)) void f(void) { p = _end; } int main() {}",
        ),
    ];
    for (name, source) in uses {
        sandbox.write("main.c", source);
        for command in ["interp", "diff"] {
            let outcome = sandbox.zsim(&format!("{command} --machine mcu.toml main.c")).exits(125);
            outcome.stderr_has(&format!("uses `{name}`, so it depends on the link's layout"));
        }
    }
    sandbox.write(
        "main.c",
        "extern char _sdata[]; void reset(void) { *_sdata = 0; } int end = 7; int main() { return end; }",
    );
    sandbox.zsim("interp --machine mcu.toml main.c").exits(7);
}

#[test]
fn a_gpio_has_no_line_and_is_polled() {
    let machine = "extends = \"z32\"\ninterrupts.lines = 1\n[devices.pins]\nkind = \"gpio\"\norigin = 0x100\n";
    let source = "#define PINS ((volatile int *)__Z_DEVICE_PINS)\n\
                  int main(void) { while (PINS[1] != 1); while (PINS[1] == 1); return PINS[1]; }\n";
    let sandbox = Sandbox::with("main.c", source);
    sandbox.write("polled.toml", machine).write("wired.toml", format!("{machine}line = 0\n"));
    sandbox.write("in.vcd", "$var wire 4 ! pins $end $enddefinitions $end #50000 b1 ! #90000 b110 ! #90100 b111 !");
    sandbox.zsim("run main.c --machine wired.toml").exits(125).stderr_has("line = 0");
    let [fast, pipeline] = ["fast", "pipeline"].map(|engine| {
        sandbox.zsim(&format!("run main.c --machine polled.toml --in pins=in.vcd --engine {engine}")).exits(6).stderr
    });
    assert_eq!(fast, pipeline);
}

#[test]
fn an_unfinished_recording_is_not_taken_for_an_empty_one() {
    let sandbox = firmware();
    sandbox.zsim("cc -O2 --machine mcu.toml filter.c -o filter.elf").succeeds();
    let run = |after_header: &[u8], riff_bytes: usize| {
        let mut file = [&wav(&[]), after_header].concat();
        file[4..8].copy_from_slice(&(riff_bytes as u32).to_le_bytes());
        sandbox.write("in.wav", file).zsim("run filter.elf --in audio=in.wav")
    };
    for samples in [signal(), vec![0; 64], vec![b'~'; 64], vec![1, 0]] {
        for riff_bytes in [36, 36 + samples.len()] {
            run(&samples, riff_bytes).exits(125).stderr_has("its header promises no samples");
        }
    }
    run(b"", 36).succeeds();
    run(b"LIST\x04\0\0\0INFO", 48).succeeds();
}

#[test]
fn no_sleep_passes_the_cycle_limit() {
    let sandbox = firmware();
    sandbox.write("main.s", ".globl _start\n_start:\nwait\nhalt\n");
    for command in ["run", "run --engine pipeline", "run --translate always", "run --trace trace", "profile"] {
        let run = |limit: u64| {
            sandbox.zsim(&format!("{command} --machine mcu.toml main.s --irq 0@4000000000 --max-cycles {limit}"))
        };
        for limit in [1000, 3_000_000_000, 4_000_000_000] {
            run(limit).exits(124).stderr_has(&format!("the cycle limit was reached\n  at cycle {limit},"));
        }
        run(4_000_000_100).succeeds();
    }
    // The input would end the run at the cycle at which this sleep ends.
    sandbox.write("in.wav", wav(&[]));
    sandbox.zsim("run --machine mcu.toml main.s --in audio=in.wav --max-cycles 999").exits(124);
    sandbox.zsim("run --machine mcu.toml main.s --in audio=in.wav --max-cycles 1000").succeeds();
}
