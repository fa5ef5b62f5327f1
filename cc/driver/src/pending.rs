//! Stand-ins for stages that have not landed.

use zsim_asm::*;
use zsim_diag::Report;
use zsim_ir::Module;
use zsim_isa::Machine;

pub const PASSES: &[&str] = &[];

fn missing<T>(stage: &str) -> Result<T, Report> {
    Err(Report::error(format!("{stage} is not built yet")))
}
pub fn generate(_: Module) -> Result<Assembly, Report> {
    missing("the back end")
}
pub fn read_archive<'a>(_: &str, _: &'a [u8]) -> Result<Vec<(String, &'a [u8])>, Report> {
    missing("the archive reader")
}
type Supply<'a> = &'a dyn Fn(&[&str]) -> Result<Vec<Input<'static>>, Report>;
pub fn link_objects(machine: &Machine, inputs: Vec<Input>, options: &LinkOptions, _: Supply) -> Result<Linked, Report> {
    link(machine, inputs, options)
}
pub trait Pending {
    fn from_elf(_: &str, _: &[u8], _: &Machine) -> Result<Object, Report> {
        missing("the object reader")
    }
    fn defined(&self) -> std::iter::Empty<&str> {
        std::iter::empty()
    }
    fn undefined(&self) -> std::iter::Empty<&str> {
        std::iter::empty()
    }
    fn section(&self, _: &str) -> Option<&[u8]> {
        None
    }
}
impl Pending for Object {}
