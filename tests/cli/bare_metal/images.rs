//! `zsim image` and `zsim size`.

use super::start_up::with_rom;
use crate::support::{Outcome, Sandbox};

/// With the ROM at 0x100, its image is the five constants, three bytes of padding, and the initial data.
const PROGRAM: &str = r#"
    .section .text, "axR"
_start: .short 0x1234, 0xabcd
    .section .rodata, "aR"
    .byte 1, 2, 3, 4, 5
    .section .data, "awR"
    .long 0x0a0b0c0d
    .section .bss, "awR", @nobits
    .zero 8
"#;

fn linked(machine: &str, program: &str) -> Sandbox {
    let sandbox = Sandbox::with("core.toml", machine);
    sandbox.write("a.s", program).zsim("cc -w --machine core.toml a.s -o a.elf").succeeds();
    sandbox
}

fn image(sandbox: &Sandbox, flags: &str) -> Vec<u8> {
    sandbox.zsim(&format!("image a.elf {flags} -o image")).succeeds();
    sandbox.read_bytes("image")
}

#[test]
fn each_format_holds_what_the_memory_must() {
    let sandbox = linked(&with_rom("z32", ""), PROGRAM);
    let text = |flags: &str| String::from_utf8(image(&sandbox, flags)).unwrap();
    assert_eq!(image(&sandbox, "--region rom --format bin"), [1, 2, 3, 4, 5, 0, 0, 0, 0xd, 0xc, 0xb, 0xa]);
    assert_eq!(image(&sandbox, "--region code --format bin"), [0, 0, 0x34, 0x12, 0xcd, 0xab]);
    assert_eq!(text("--region rom --format readmemh"), "04030201\n00000005\n0A0B0C0D\n");
    assert_eq!(text("--region code --format readmemh"), "0000\n1234\nABCD\n");
    assert_eq!(text("--region code --format readmemh --width 32"), "12340000\n0000ABCD\n");
    assert_eq!(text("--region rom --format verilog"), "@00000100\r\n01 02 03 04 05\r\n@00000108\r\n0D 0C 0B 0A\r\n");
    // A record's bytes and its checksum add up to 0.
    assert_eq!(text("--region rom --format ihex"), ":050100000102030405EB\n:040108000D0C0B0AC5\n:00000001FF\n");
}

#[test]
fn without_start_up_code_the_words_take_in_the_zeroed_data() {
    let sandbox = linked("extends = 'z16'", PROGRAM);
    let words = String::from_utf8(image(&sandbox, "--region data --format readmemh")).unwrap();
    assert!(
        words.starts_with("0201\n0403\n0005\n") && words.ends_with("0C0D\n0A0B\n0000\n0000\n0000\n0000\n"),
        "{words}"
    );
}

#[test]
fn objcopy_makes_the_same_of_the_load_addresses() {
    let machine = "extends = 'z32'
        memory.rom = { origin = 0x1fff8, bytes = 0x1000, read_only = true, sections = ['.rodata'] }
        memory.data = { origin = 0x40000, bytes = 0x100000, load_from = 'rom' }";
    let sandbox = linked(machine, &PROGRAM.replace(".byte 1,", ".fill 40, 1, 9\n.byte 1,"));
    if sandbox.command("objcopy").arg("--version").output().is_err() {
        return eprintln!("objcopy is not installed, so nothing was compared");
    }
    let objcopy = |flags: &str| {
        Outcome::of(sandbox.command("objcopy").args(flags.split(' ')).arg("theirs"), b"").succeeds();
        sandbox.read_bytes("theirs")
    };
    let bytes = objcopy("-I elf32-little -R .text -O binary a.elf");
    assert_eq!(image(&sandbox, "--region rom --format bin"), bytes);
    assert_eq!(image(&sandbox, "--region rom --format verilog"), objcopy("-I elf32-little -R .text -O verilog a.elf"));
    image(&sandbox, "--region rom --format ihex");
    assert_eq!(objcopy("-I ihex -O binary image"), bytes);
}

#[test]
fn stripping_leaves_an_image_as_it_was() {
    let sandbox = linked(&with_rom("z32", ""), PROGRAM);
    let before = image(&sandbox, "--region rom --format ihex");
    sandbox.zsim("strip a.elf").succeeds();
    assert_eq!(image(&sandbox, "--region rom --format ihex"), before);
}

#[test]
fn a_wrong_choice_names_the_right_ones() {
    let sandbox = linked(&with_rom("z32", ""), PROGRAM);
    let refuses = |flags: &str, message: &str| {
        sandbox.zsim(&format!("image a.elf {flags} -o image")).exits(1).stderr_has(message);
        assert!(!sandbox.path("image").exists());
    };
    refuses("--format bin", "choose a memory with --region: the program has contents for 'code', 'rom'");
    refuses("--format bin --region flash", "core has no region 'flash'");
    refuses("--format bin --region data", "stores nothing in 'data'");
    refuses("--format ihex --region rom --width 16", "--width is for");
}

#[test]
fn sizes_add_up() {
    let sandbox = linked(&with_rom("z32", ""), PROGRAM);
    let heading = "   text\t   data\t    bss\t    dec\t    hex\tfilename\n";
    sandbox.zsim("size a.elf").prints(&format!("{heading}      9\t      4\t      8\t     21\t     15\ta.elf\n"));
    sandbox.zsim("size -t a.elf a.elf").stdout_has("     18\t      8\t     16\t     42\t     2a\t(TOTALS)\n");
    sandbox.zsim("size a.elf a.s").exits(1).stdout_has("a.elf").stderr_has("cannot read 'a.s'");

    sandbox.write("a.c", "int given = 1, cleared; int main(void) { return given + cleared; }");
    let usage = sandbox.zsim("cc --machine core.toml a.c -o a.elf -Wl,--print-memory-usage").succeeds().stdout;
    sandbox.zsim("size --regions a.elf").prints(&usage);
}
