//! Stand-ins for stages that have not landed.

use zsim_asm::*;
use zsim_diag::Report;
use zsim_ir::Module;

pub const PASSES: &[&str] = &[];

fn missing<T>(stage: &str) -> Result<T, Report> {
    Err(Report::error(format!("{stage} is not built yet")))
}
pub fn generate(_: Module) -> Result<Assembly, Report> {
    missing("the back end")
}
