//! `--print-after`, `--disable-pass` and `--verify`.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::{Mutex, MutexGuard};

use zsim_diag::{Diagnostic, Report, Span};
use zsim_ir::pass::{Observer, WHOLE_MODULE};

#[derive(Default)]
pub struct Inspector {
    printed: Vec<&'static str>,
    disabled: Vec<&'static str>,
    /// If there are any, other functions are left alone.
    functions: Vec<String>,
    pub verifies: bool,
    unmet: Mutex<Unmet>,
}

/// The names that flags gave, and that the compiler has not come to.
#[derive(Default)]
struct Unmet {
    disabled: BTreeSet<&'static str>,
    functions: BTreeSet<String>,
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
        let passes = passes(list)?;
        if list != "all" {
            self.unmet().disabled.extend(&passes);
        }
        self.disabled.extend(passes);
        Ok(())
    }

    pub fn limit_to(&mut self, function: String) {
        self.unmet().functions.insert(function.clone());
        self.functions.push(function);
    }

    /// After a compile: a warning for each `--function` and `--disable-pass` that did nothing.
    pub fn idle_flags(&self) -> Vec<String> {
        let Unmet { disabled, functions } = &*self.unmet();
        let function = |name| format!("--function: no function '{name}' was compiled");
        let pass = |name| format!("--disable-pass: '{name}' is not optional, or does not run here");
        functions.iter().map(function).chain(disabled.iter().map(pass)).collect()
    }

    fn unmet(&self) -> MutexGuard<'_, Unmet> {
        self.unmet.lock().expect("no holder panics")
    }

    fn covers(&self, function: &str) -> bool {
        let is_named = self.functions.iter().any(|name| name == function);
        if is_named {
            self.unmet().functions.remove(function);
        }
        is_named || self.functions.is_empty()
    }
}

impl Observer for Inspector {
    fn enabled(&self, pass: &str, function: &str) -> bool {
        let is_skipped = self.covers(function) && self.disabled.contains(&pass);
        if is_skipped {
            self.unmet().disabled.remove(pass);
        }
        !is_skipped
    }

    fn after(&self, pass: &str, function: &str, text: &dyn Fn() -> String) {
        if self.covers(function) && self.printed.contains(&pass) {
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
