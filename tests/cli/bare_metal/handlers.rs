//! Interrupt handlers and naked functions.

use super::with_interrupts;
use crate::support::{Sandbox, repository};

const KINDS: [&str; 6] = ["COUNTER", "CROWDED", "FLOATS", "CALLEE", "LIBRARY", "NESTING"];
const COUNTER: &str = "volatile int count; __attribute__((interrupt(1))) void tick(void) { count++; }";

fn sandbox(preset: &str, more: &str) -> Sandbox {
    Sandbox::with("core.toml", with_interrupts(preset, more))
}

/// Runs `handlers.c` with each kind of handler.
fn disturb(preset: &str, more: &str, level: &str) {
    let sandbox = sandbox(preset, more);
    let sources = ["tests/cli/bare_metal/handlers.c", "programs/firmware/rtos/registers.S"].map(repository);
    for kind in KINDS.map(|kind| format!("-DKIND={kind}")) {
        let arguments = ["run", "--machine", "core.toml", "--max-cycles", "200000000", level, &kind];
        let sources = sources.each_ref().map(String::as_str);
        sandbox.zsim_args(&[&arguments[..], &sources].concat()).prints("undisturbed\n");
    }
}

#[test]
fn handlers_disturb_nothing_on_z32() {
    disturb("z32", "", "-O2");
    disturb("z32", "interrupts.bank = 3", "-O2");
    disturb("z32", "interrupts.bank = 1", "-O0");
}

#[test]
fn handlers_disturb_nothing_on_narrow_words() {
    disturb("z24", "", "-O2");
    disturb("z24", "interrupts.bank = 1", "-Os");
    disturb("z16", "", "-O0");
    disturb("z16", "interrupts.bank = 1", "-O2");
}

#[test]
fn handlers_disturb_nothing_on_a_dsp() {
    disturb("zdsp", "", "-O2");
    disturb("zdsp", "interrupts.bank = 1", "-O2");
}

/// The instructions of a function, each as its words.
fn instructions(sandbox: &Sandbox, source: &str, function: &str) -> Vec<Vec<String>> {
    sandbox.write("a.c", source).zsim("cc -O2 --machine core.toml -S a.c").succeeds();
    let text = sandbox.read("a.s");
    let lines = text.lines().skip_while(|line| *line != format!("{function}:")).map(str::trim);
    let code = lines
        .take_while(|line| !line.starts_with(".size"))
        .filter(|line| !line.starts_with('.') && !line.ends_with(':'));
    code.map(|line| line.split([' ', ',', '\t']).filter(|word| !word.is_empty()).map(str::to_owned).collect()).collect()
}

fn registers_pushed(code: &[Vec<String>]) -> Vec<&str> {
    let is_push = |words: &&Vec<String>| words[0].starts_with("st") && words[2].starts_with("[sp");
    let mut pushed: Vec<_> = code.iter().filter(is_push).map(|words| &*words[1]).collect();
    pushed.sort_unstable();
    pushed
}

/// To add to a variable takes one index register for its address and one general register for its value.
#[test]
fn a_handler_saves_what_it_uses() {
    assert_eq!(registers_pushed(&instructions(&sandbox("z32", ""), COUNTER, "tick")), ["i0", "r0"]);

    let with_callee = "volatile int count; __attribute__((noinline)) void add(void) { count++; }
        __attribute__((interrupt(1))) void tick(void) { add(); }";
    let code = instructions(&sandbox("z32", ""), with_callee, "tick");
    let pushed = registers_pushed(&code);
    assert!(["i0", "lr", "r0"].iter().all(|register| pushed.contains(register)) && pushed.len() <= 4, "{pushed:?}");
}

#[test]
fn a_handler_with_a_bank_needs_no_stack() {
    let code = instructions(&sandbox("z32", "interrupts.bank = 3"), COUNTER, "tick");
    assert!(code.iter().flatten().all(|word| !word.contains("sp")), "{code:?}");
}

#[test]
fn other_code_stays_out_of_the_handlers_bank() {
    let sandbox = sandbox("z32", "interrupts.bank = 3");
    let program = "#include <setjmp.h>\n#include <stdio.h>\njmp_buf back;
        int main(int argc, char **argv) { if (!setjmp(back)) longjmp(back, 1); return printf(\"%g\", argc / 3.0); }";
    sandbox.write("a.c", program).zsim("cc -O2 --machine core.toml a.c -o a.elf").succeeds();
    let listing = sandbox.zsim("objdump -d a.elf").succeeds().stdout;
    let names = |register: u32| listing.split([' ', ',', '\n']).any(|word| word == format!("r{register}"));
    assert!(names(23) && !(24..32).any(names) && !listing.contains("bank 3"));
}

#[test]
fn the_vector_table_leads_to_handlers_wherever_they_are() {
    let sandbox = sandbox("z32", "code.origin = 0x100");
    let handler = |attributes: &str, name: &str, value: u32| {
        format!(
            "extern volatile int seen; __attribute__(({attributes})) void {name}(void) {{ seen = seen * 10 + {value}; }}"
        )
    };
    sandbox.write("archived.c", handler("interrupt(0), interrupt(3)", "archived", 1));
    sandbox
        .write("weak.c", handler("weak, interrupt(1)", "fallback", 2))
        .write("strong.c", handler("interrupt(1)", "strong", 3));
    sandbox.write("bare.c", "__attribute__((naked, interrupt(2))) static void bare(void) { __asm__(\"reti\"); }");
    sandbox.write(
        "main.c",
        "#include <stdio.h>\n#include <zsim.h>\nvolatile int seen;
        int main(void) { zsim_enable_interrupts(); while (seen < 100) continue; printf(\"%d\", seen); }",
    );
    for flags in ["-O0", "-O2", "-O2 -flto"] {
        sandbox.zsim(&format!("cc --machine core.toml {flags} -c archived.c")).succeeds();
        sandbox.zsim("ar r drivers.a archived.o").succeeds();
        sandbox
            .zsim(&format!("cc --machine core.toml {flags} main.c weak.c strong.c bare.c drivers.a -o a.elf"))
            .succeeds();
        sandbox.zsim("run a.elf --irq 0@1 --irq 1@2 --irq 2@3 --irq 3@4 --max-cycles 100000").prints("131");
    }
}

#[test]
fn mistakes_are_named() {
    let sandbox = sandbox("z32", "");
    let cases = [
        ("__attribute__((interrupt(4))) void f(void) {}", "no interrupt line 4: its lines are 0 to 3"),
        ("__attribute__((interrupt(-1))) void f(void) {}", "no interrupt line -1"),
        ("__attribute__((interrupt)) void f(void) {}", "takes the number of a line"),
        ("__attribute__((interrupt(0))) int f(void) { return 0; }", "must have type 'void (void)'"),
        ("__attribute__((interrupt(0))) void f(int line);", "must have type 'void (void)'"),
        ("__attribute__((interrupt(0))) int variable;", "only a function can handle"),
        ("__attribute__((interrupt(0))) void f(void); void g(void) { f(); }", "cannot be called"),
        (
            "__attribute__((interrupt(2))) void f(void) {} __attribute__((interrupt(2))) void g(void) {}",
            "line 2 has a second",
        ),
        ("__attribute__((naked)) int f(int x) { return x; }", "can hold only asm statements"),
    ];
    for (source, message) in cases {
        sandbox
            .write("a.c", source)
            .zsim("cc --machine core.toml -c a.c")
            .exits(1)
            .stderr_has("a.c:1:")
            .stderr_has(message);
    }

    sandbox.write("a.c", format!("{COUNTER} int main(void) {{}}"));
    sandbox.write("b.c", "__attribute__((interrupt(1))) static void other(void) {}");
    sandbox.zsim("cc --machine core.toml -O0 a.c b.c").exits(1).stderr_has("interrupt line 1 has two handlers");
    sandbox.zsim("cc --machine core.toml -O2 a.c b.c").exits(1).stderr_has("interrupt line 1 has a second handler");
    sandbox.write("c.s", ".globl __interrupt_9\n__interrupt_9: reti");
    sandbox.zsim("cc --machine core.toml a.c c.s").exits(1).stderr_has("c.s has a handler for interrupt line 9");
}

#[test]
fn a_naked_function_is_its_assembly_alone() {
    let source = "__attribute__((naked)) int add(int a, int b) { __asm__(\"add r0, r1\\nadd r0, %0\" : : \"i\"(2) : \"r31\"); __asm__(\"ret\"); }
        int main(void) { return add(30, 10); }";
    let sandbox = Sandbox::with("a.c", source);
    for flags in ["-O0", "-O2", "-O2 -fno-omit-frame-pointer"] {
        sandbox.zsim(&format!("run {flags} a.c")).exits(42);
    }
}

/// The loop could keep `errors` in a register, and put it back afterwards although it has not changed it.
#[test]
fn no_store_is_invented_that_would_undo_a_handler_s() {
    let source = "#include <zsim.h>
        int errors, samples[500];
        __attribute__((interrupt(0))) void fault(void) { errors = 7; }
        __attribute__((noipa)) void scan(void) { for (int n = 0; n < 500; n++) if (samples[n] >= 0) samples[n]--; else errors++; }
        int main(void) { zsim_enable_interrupts(); scan(); zsim_disable_interrupts(); return errors; }";
    sandbox("z32", "").write("a.c", source).zsim("run --machine core.toml a.c --irq 0@1000").exits(7);
}

/// Runs a program whose `main` and handler both add to something, while the timer expires at each point of
/// the loop in turn.
fn count_under_a_timer(
    sandbox: &Sandbox,
    declarations: &str,
    (in_main, in_handler): (&str, &str),
    is_right: &str,
    files: &str,
) {
    let source = format!(
        "#include <zsim.h>
        #define TICK ((volatile unsigned *)__Z_DEVICE_TICK)
        {declarations}
        static volatile unsigned ticks;
        __attribute__((interrupt(1))) void tick(void) {{ TICK[0] = 0, (void)TICK[1]; {in_handler}; if (++ticks < 200) TICK[0] = 100 + ticks; }}
        int main(void) {{
            unsigned rounds = 0;
            TICK[0] = 50, zsim_enable_interrupts();
            for (; ticks < 200; rounds++) {in_main};
            return {is_right} ? 42 : 1;
        }}"
    );
    sandbox.write("a.c", source).zsim(&format!("run --machine core.toml a.c {files}")).exits(42);
}

#[test]
fn a_byte_s_neighbours_are_safe_where_it_is_stored_in_a_word() {
    let sandbox = Sandbox::with("core.toml", format!("remove = ['st.b']\n{}", with_interrupts("z32", "")));
    let declarations = "_Alignas(4) volatile unsigned char bytes[4];";
    count_under_a_timer(&sandbox, declarations, ("bytes[0]++", "bytes[1]++"), "bytes[1] == 200", "");
}

#[test]
fn llvm_s_atomics_are_safe_too() {
    let add = "define void @add(ptr %p) {\n  %old = atomicrmw add ptr %p, i32 1 seq_cst\n  ret void\n}\n";
    let (sandbox, declarations) = (sandbox("z32", ""), "void add(unsigned *); unsigned count;");
    sandbox.write("add.ll", add);
    count_under_a_timer(&sandbox, declarations, ("add(&count)", "add(&count)"), "count == rounds + 200", "add.ll");
}
