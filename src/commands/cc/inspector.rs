//! `--print-after`, `--disable-pass` and `--verify`.

use std::io::Write;

use zsim_diag::{Diagnostic, Report, Span};
use zsim_ir::pass::{Observer, WHOLE_MODULE};

#[derive(Default)]
pub struct Inspector {
    printed: Vec<&'static str>,
    disabled: Vec<&'static str>,
    /// If there are any, other functions are left alone.
    pub functions: Vec<String>,
    pub verifies: bool,
}

/// The passes in a list with commas.
fn passes(list: &str) -> Result<Vec<&'static str>, Report> {
    let all = zsim_driver::pass_names();
    let find = |name: &str| {
        let error = || Diagnostic::error(Span::NONE, format!("there is no pass '{name}'")).suggest(name, &all);
        all.iter().copied().find(|&pass| pass == name).ok_or_else(|| error().help("--list-passes names them").into())
    };
    if list == "all" { Ok(all) } else { list.split(',').map(find).collect() }
}

impl Inspector {
    pub fn print_after(&mut self, list: &str) -> Result<(), Report> {
        passes(list).map(|passes| self.printed.extend(passes))
    }

    pub fn disable(&mut self, list: &str) -> Result<(), Report> {
        passes(list).map(|passes| self.disabled.extend(passes))
    }

    fn covers(&self, function: &str) -> bool {
        self.functions.is_empty() || self.functions.iter().any(|name| name == function)
    }
}

impl Observer for Inspector {
    fn enabled(&self, pass: &str, function: &str) -> bool {
        !(self.disabled.contains(&pass) && self.covers(function))
    }

    fn after(&self, pass: &str, function: &str, text: &dyn Fn() -> String) {
        if self.printed.contains(&pass) && self.covers(function) {
            let subject = if function == WHOLE_MODULE { "the module" } else { function };
            // A reader that has gone away has seen enough.
            writeln!(std::io::stderr(), "; {subject} after {pass}\n{}", text()).ok();
        }
    }

    fn verify(&self) -> bool {
        self.verifies || zsim_driver::always_verifies()
    }

    fn sequential(&self) -> bool {
        !self.printed.is_empty()
    }
}
