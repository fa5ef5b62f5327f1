//! Each command's answer. The values are worked out from tour.c.

use super::{TOUR, build, debug, expect};
use crate::support::{PRESETS, Sandbox};

#[test]
fn locals_and_back_traces_are_right_on_every_preset() {
    for preset in PRESETS {
        debug(&build(TOUR, &format!("-g --machine {preset}")), |debugger| {
            expect(
                debugger,
                &[
                    ("break main.c:20 if i == 1", "in widen at main.c:20"),
                    ("run", "Breakpoint 1, widen (n=-7, scale=70000, ratio=2.5) at main.c:20"),
                    ("info locals", "i = 1\nwide = -49000000000\nhalf = 1.25\nname = \"abc\"\n"),
                    ("print steps[1]", "= -8\n"),
                    ("print total", "= 91\n"),
                    ("bt", "n=0) at main.c:29\n#2  depth (node="),
                    ("bt", "n=2) at main.c:30\n#4  main () at main.c:47\n"),
                    ("up 2", "n=1) at main.c:30"),
                    ("info locals", "own = 9\n"),
                    ("print *node->next", "{key = 20, next = 0x0, flag = 5, small = -3, colour = GREEN}"),
                    ("frame 0", "#0  widen"),
                    ("delete", ""),
                    ("finish", "= -49000000000\n"),
                    ("finish", "= 1\n"),
                    ("tbreak compare", "Temporary breakpoint 2"),
                    ("continue", "compare (left="),
                    ("bt", "main () at main.c:48\n"),
                    ("info breakpoints", "No breakpoints"),
                ],
            );
        });
    }
}

#[test]
fn expressions_follow_c() {
    debug(&build(TOUR, "-g"), |debugger| {
        expect(
            debugger,
            &[
                ("until 47", "main.c:47"),
                ("p 1 + 2 * 3 << 1 | 1", "= 15\n"),
                ("p -1 < 1u", "= 0\n"),
                ("p -7 / 2 + -7 % 2", "= -4\n"),
                ("p 1 / 4.0", "= 0.25\n"),
                ("p (unsigned char) 321", "= 65 'A'\n"),
                ("p last.flag - 6", "= -1\n"),
                ("p last.next && last.next->key", "= 0\n"),
                ("p first.colour == RED ? sizeof(Node) : 0", "= 16\n"),
                ("p &table[5] - table", "= 5\n"),
                ("p/x last.small", "= 0xfffffffd\n"),
                ("p/t table[0]@3", "= {11, 1, 10}\n"),
                ("p $[2]", "= 2\n"),
                ("p title", " \"tour\"\n"),
                ("p ((struct node *) &first)->next->key", "= 20\n"),
                ("whatis &compare", "int (*)(const void *, const void *)"),
                ("x/3dh table", "<table>:\t3\t1\t2\n"),
                ("set var last.small += 7", ""),
                ("p last", "flag = 5, small = 4,"),
                ("set $v3.f32[1] = 1", ""),
                ("p/x $v3.u16", "= {0x0, 0x0, 0x0, 0x3f80, 0x0,"),
                ("info vector i32", "v3    {0, 1065353216, 0, 0}"),
                ("set $bank = 2", ""),
                ("info registers", "\n* bank 2"),
            ],
        );
    });
    debug(&build(TOUR, "-g --machine z24"), |debugger| expect(debugger, &[("p 8388607 + 1", "= -8388608\n")]));
}

#[test]
fn steps_pass_through_calls_the_library_and_longjmp() {
    debug(&build(TOUR, "-g"), |debugger| {
        expect(
            debugger,
            &[
                ("start", "main.c:45"),
                ("step 3", "depth (node="),
                ("next 3", "main.c:48"),
                ("step", "49\t"),
                ("display sum", "1: sum = 18"),
                ("next", "50\t"),
                ("next", "51\t"),
                ("reverse-step", "escape () at main.c:40"),
                ("reverse-finish", "1: sum = 18"),
                ("reverse-next 3", "47\t"),
                ("until 19", "main.c:19"),
                ("until", "20\t"),
                ("until", "21\t"),
                ("until", "22\t"),
                ("watch total", "Watchpoint 1"),
                ("reverse-continue", "Old value = 273\nNew value = 182"),
            ],
        );
    });
}

#[test]
fn ticks_and_the_diagram_follow_the_manuals_example() {
    let source =
        "_start: mov i0, 4096\n ld r0, [i0]\n mov m0, 4\n ld r1, [i0 += m0]\n mul r0, r1\n halt\n.globl _start\n";
    let sandbox = Sandbox::with("main.s", source);
    sandbox.zsim("cc -nostdlib main.s -o main.elf").succeeds();
    let outcome = sandbox.zsim_with_input("debug main.elf", "tick\n\ntick 4\n\npipeline\n").succeeds();
    let outcome = outcome.stdout_has("Cycle 0: immediate stall of mov i0").stdout_has("Cycle 1: issued mov i0");
    outcome.stdout_has("Cycle 5: data stall of mul r0, r1\n[cycle 6, +4]").stdout_has("dX--");
}

#[test]
fn mistakes_are_explained_and_lose_nothing() {
    debug(&build(TOUR, "-g"), |debugger| {
        expect(debugger, &[("until 47", "main.c:47")]);
        let before = debugger.session().simulator().checkpoint();
        expect(
            debugger,
            &[
                ("brake main", "error: there is no command 'brake'; did you mean 'break'?"),
                ("info lcoals", "error: there is no command 'info lcoals'; did you mean 'info locals'?"),
                ("rev", "error: 'rev' could be any of reverse-continue, "),
                ("p totl", "error: there is no symbol 'totl' in main; did you mean 'total'?"),
                ("p first.kye", "error: 'Node' has no member 'kye'; did you mean 'key'?"),
                ("p (1 + ] 2", "error: expected a value at '] 2'"),
                ("p *last.next", "error: cannot access memory at address 0x0"),
                ("p 1 / 0", "error: division by zero"),
                ("break widn", "error: there is no function 'widn'; did you mean 'widen'?"),
                ("break mian.c:3", "error: no code comes from a file 'mian.c'; did you mean 'main.c'?"),
                ("break 20 if j == 1", "error: there is no symbol 'j' in widen"),
                ("break 20 if i = 1", "error: an assignment must be"),
                ("set var first = 3", "error: cannot assign 'int' to 'Node'"),
                ("set $r99 = 3", "error: '$r99' is not a register of z32"),
                ("next x", "error: there is no symbol 'x'"),
                (&format!("p {}1", "(".repeat(9999)), "error: the expression has more than"),
                (&format!("p {}1{}", "(".repeat(240), ")".repeat(240)), "= 1"),
                ("info breakpoints", "No breakpoints"),
            ],
        );
        assert_eq!(debugger.session().simulator().checkpoint().difference(&before), None);
        assert_eq!(debugger.complete("p first.next->c"), (14, vec!["colour".to_owned()]));
        assert_eq!(debugger.complete("b wi"), (2, vec!["widen".to_owned()]));
    });
}

#[test]
fn scripts_come_from_flags_files_and_pipes() {
    let sandbox = Sandbox::with("main.c", TOUR);
    sandbox
        .write("my script", "\u{feff}# caf\u{e9}\r\nbreak depth\r\nrun\r\n")
        .write("bad", "start\nprnt 1\necho never");
    sandbox
        .zsim_args(&["debug", "main.c", "--batch", "-x", "my script", "-ex", "info args"])
        .succeeds()
        .stdout_has("n = 2");
    let failed = sandbox.zsim("debug main.c --batch -x bad").exits(1).stderr_has("bad:2: there is no command 'prnt'");
    assert!(!failed.stdout.contains("never"));
    sandbox.zsim_with_input("debug main.c", "start\nnext\n\n\np sum\n").succeeds().stdout_has("$1 = 18");
    sandbox.zsim_with_input("debug main.c --batch -ex run", "A").succeeds().stdout_has("tour 18 65\n");
}

#[test]
fn a_fault_has_a_back_trace_and_leaves_the_state_intact() {
    let source = "#include <stdlib.h>\nint *volatile none;\nstatic int get(void) { return *none; }\n\
                  static int order(const void *a, const void *b) { return get() + (a < b); }\n\
                  __attribute__((noinline)) int down(int n) { return down(n + 1) ^ n; }\n\
                  int main(int c, char **v) { char t[2] = {0}; if (c > 1) down(0); qsort(t, 2, 1, order); return t[0] + !v; }\n";
    let sandbox = Sandbox::with("main.c", source);
    let outcome =
        sandbox.zsim("run main.c").exits(139).stderr_has("in get at main.c:3\n  inlined into order at main.c:4\n");
    outcome.stderr_has("called from main at main.c:6\n");
    let endless = sandbox.zsim("run -O0 --machine z16 main.c -- deep").exits(139).stderr_has("... the same call ");
    assert!(endless.stderr_has("called from main at main.c:6\n").stderr.lines().count() < 10);
    let session = "run\nreverse-step\nset var none = (int *) $sp\ncontinue\n";
    sandbox
        .zsim_with_input("debug main.c", session)
        .succeeds()
        .stdout_has("null pointer access")
        .stdout_has("exited with status 0");
}

#[test]
fn a_breakpoint_on_a_function_is_not_hit_again_by_its_first_loop() {
    let source =
        "int drain(int n)\n{\nwhile (n > 0)\nn--;\nreturn n;\n}\nint main(void) { return drain(3) + drain(9000); }\n";
    debug(&build(source, "-g"), |debugger| {
        expect(
            debugger,
            &[("b drain", ""), ("r", "(n=3)"), ("c", "(n=9000)"), ("c", "exited"), ("rc", "(n=9000)"), ("rc", "(n=3)")],
        );
    });
}

#[test]
fn a_step_hurries_through_a_long_loop_and_misses_nothing() {
    let source = "volatile int sum, rare;\nvoid note(void) { rare++; }\n\
                  static inline void spin(void) { for (int i = 0; i < 30000; i++) sum++; }\nint main(void) {\n\
                  for (int i = 0; i < 90000; i++) if (i == 50000) note(); else sum++;\nspin();\nreturn rare;\n}\n";
    debug(&build(source, "-g"), |debugger| {
        expect(debugger, &[("start", ""), ("step", "note () at"), ("p sum", "= 50000"), ("finish", "")]);
        expect(debugger, &[("watch sum if sum == 70000", ""), ("next", "New value = 70000"), ("next", "6\tspin")]);
        expect(debugger, &[("p sum", "= 89999"), ("step", "spin ()"), ("next", "7\treturn"), ("p sum", "= 119999")]);
    });
    debug(&build(source, "-g -O1"), |debugger| {
        expect(debugger, &[("b spin", ""), ("run", "spin ()"), ("delete", ""), ("finish", ""), ("p sum", "= 119999")]);
    });
}
