//! Tests of the assembler, the linker and the files that they make.

mod bundles;
mod damage;
mod debugging;
mod directives;
mod gnu_as;
mod jumps;
mod linking;
mod mistakes;
mod semicolons;

use zsim_asm::*;
use zsim_isa::Machine;

const START: &str = ".text\n.globl _start\n_start: halt\n";

fn z32() -> &'static Machine {
    static MACHINE: std::sync::LazyLock<Machine> = std::sync::LazyLock::new(|| Machine::preset("z32").unwrap());
    &MACHINE
}

fn object(machine: &Machine, text: &str) -> Result<Object, String> {
    assemble_text("test.s", text.as_bytes(), &[], machine).map_err(|report| report.to_string())
}

/// Objects that have been through their files, named `0.o`, `1.o` and so on.
fn inputs(machine: &Machine, texts: &[&str]) -> Vec<Input<'static>> {
    let file = |text: &str| object(machine, text).unwrap_or_else(|error| panic!("{error}")).to_elf(machine);
    texts.iter().enumerate().map(|(index, text)| Input::File(format!("{index}.o"), file(text).into())).collect()
}

fn linked(machine: &Machine, inputs: Vec<Input>) -> Result<Executable, String> {
    let linked = link(machine, inputs, &LinkOptions::default()).map_err(|report| report.to_string())?;
    Ok(Executable::load(linked.elf).unwrap())
}

fn program(machine: &Machine, texts: &[&str]) -> Result<Executable, String> {
    linked(machine, inputs(machine, texts))
}

/// The initial bytes from a symbol to the end of its segment.
fn bytes_at<'a>(program: &'a Executable, name: &str) -> &'a [u8] {
    let symbol = program.symbol(name).unwrap();
    let mut segments = program.segments.iter().rev();
    let segment = segments.find(|segment| segment.space == symbol.space && segment.address <= symbol.address).unwrap();
    &segment.bytes[(symbol.address - segment.address) as usize..]
}
