//! `zsim ar` and `zsim objdump`.

use crate::support::Sandbox;

const MAIN: &str = ".globl _start\n_start: mov i0, box\n call area\n halt\n.data\nbox: .word 6, 7\n";
const AREA: &str = "
    .globl area
    .type area, @function
area:
    ld r0, [i0]
    mov m0, 4
    ld r1, [i0 += m0]
    mul r0, r1      ; waits
    ret
";

fn objects() -> Sandbox {
    let sandbox = Sandbox::with("main.s", MAIN);
    sandbox.write("area.s", AREA).write("a_name_longer_than_the_header.s", ".globl other\nother: ret\n");
    sandbox.zsim("cc -c main.s area.s a_name_longer_than_the_header.s").succeeds();
    sandbox
}

#[test]
fn archives_are_made_changed_listed_and_linked() {
    let sandbox = objects();
    sandbox.zsim("ar qc lib.a area.o").prints("");
    sandbox
        .zsim("ar -r -v lib.a a_name_longer_than_the_header.o ./area.o")
        .prints("a - a_name_longer_than_the_header.o\nr - ./area.o\n");
    sandbox.zsim("ar s lib.a").prints("");
    sandbox.zsim("ar t lib.a").prints("area.o\na_name_longer_than_the_header.o\n");
    sandbox.zsim("cc -nostdlib lib.a main.o -o a.elf").succeeds();
    sandbox.zsim("run --quiet a.elf").exits(42);

    let original = sandbox.read_bytes("area.o");
    sandbox.write("area.o", "").zsim("ar x lib.a area.o").succeeds();
    assert_eq!(sandbox.read_bytes("area.o"), original);
    sandbox.zsim("ar d lib.a area.o").succeeds();
    sandbox.zsim("cc -nostdlib main.o lib.a").exits(1).stderr_has("main.s:3: error: undefined symbol 'area'");
}

#[test]
fn a_failed_change_leaves_the_archive_alone() {
    let sandbox = objects();
    sandbox.zsim("ar rcs lib.a area.o").succeeds();
    let before = sandbox.read_bytes("lib.a");
    sandbox.zsim("ar r lib.a main.o missing.o").exits(1).stderr_has("missing.o");
    assert_eq!(sandbox.read_bytes("lib.a"), before);
    sandbox.zsim("ar rcs main.s area.o").exits(1).stderr_has("not an archive");
    assert_eq!(sandbox.read("main.s"), MAIN);
}

#[test]
fn members_of_one_name_from_two_folders_are_both_kept() {
    let sandbox = Sandbox::with("a/x.o", "first");
    sandbox.write("b/x.o", "second").zsim("ar rcs lib.a a/x.o b/x.o").succeeds();
    sandbox.zsim("ar p lib.a").prints("firstsecond");
}

#[test]
fn the_disassembly_has_source_lines_and_the_cycles_of_the_manual() {
    let sandbox = objects();
    sandbox.zsim("cc -nostdlib main.o area.o -o a.elf").succeeds();
    for file in ["a.elf", "area.o"] {
        let listing = sandbox.zsim(&format!("objdump -S --disassemble=area {file}")).succeeds();
        let listing = listing.stdout_has("; area.s:8: mul r0, r1      ; waits\n").stdout;
        let rows: Vec<Vec<&str>> = listing
            .lines()
            .filter(|line| line.starts_with("  8"))
            .map(|line| line.split_whitespace().collect())
            .collect();
        assert_eq!(rows.iter().map(|row| row[2]).collect::<Vec<_>>(), ["1", "1", "1", "2", "3"]);
        assert_eq!(rows[3][3..], ["mul", "r0,", "r1", "data", "1"]);
    }
    sandbox.zsim("objdump -d -r -t -h -s main.o").succeeds().stdout_has("call area").stdout_has("06 00 00 00 07");
    sandbox.zsim("objdump --disassemble=volume a.elf").exits(1).stderr_has("volume");
    sandbox.zsim("objdump main.s").exits(1).stderr_has("not an ELF file");
}

#[test]
fn the_example_in_the_manual_runs() {
    let page = std::fs::read_to_string(crate::support::repository("docs/assembly.md")).unwrap();
    Sandbox::with("sum.s", page.split("```").nth(1).unwrap()).zsim("run sum.s").exits(42);
}

#[test]
fn static_costs_add_up_to_the_run_of_straight_code() {
    let body = "mov i0, cell\nld r1, [i0 += m0]\ndiv r1, 70000\nmul r1, r9\nmov m0, r1\nld i0, [i0 += m0]\nbank 1
        mov r0, i0\naddc r8, r8\nadc r9, r0\nfcmp.eq.f32 p1, v0, v1\n(p1) mac r8, r0, r0\nhalt";
    let sandbox = Sandbox::with("a.s", format!(".globl _start\n_start: {body}\n.data\ncell: .word 0"));
    sandbox.zsim("cc a.s --set latency.alu=2 --set banks.far_penalty=3 -o a.elf").succeeds();
    let listing = sandbox.zsim("objdump -d a.elf").succeeds().stdout;
    let cycles = |row: &str| row[32..37].trim().parse::<u32>().unwrap();
    let total: u32 = listing.lines().filter(|line| line.starts_with("  8")).map(cycles).sum();
    sandbox.zsim("run a.elf").stderr_has(&format!(" {total} cycles"));
}

#[test]
fn a_stored_executable_of_the_first_format_still_runs() {
    let elf = crate::support::repository("tests/cli/isa/stored/format-1.elf");
    // Four instructions, a long immediate, and a wait for the load.
    Sandbox::new().zsim_args(&["run", &elf]).exits(42).stderr_has(" 6 cycles");
}
