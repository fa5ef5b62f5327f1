//! The dependency rules that the `-M` flags write for make.

use std::path::{Path, PathBuf};

use zsim_driver::Input;

use crate::options::MachineArgs;

#[derive(Default)]
pub struct MakeRule {
    pub is_wanted: bool,
    /// `-M` and `-MM`, which compile nothing.
    pub replaces_output: bool,
    pub user_headers_only: bool,
    /// `-MP`: an empty rule for each header, so that make survives its removal.
    pub phony_headers: bool,
    pub file: Option<PathBuf>,
    pub targets: Vec<String>,
}

/// A path as make reads it back.
pub fn escape(path: &Path) -> String {
    let path = path.to_string_lossy();
    path.strip_prefix("./")
        .unwrap_or(&path)
        .replace('$', "$$")
        .replace(' ', "\\ ")
        .replace('#', "\\#")
        .replace(':', "\\:")
}

impl MakeRule {
    /// A machine file is a prerequisite too. The library's headers are inside the compiler, and are not.
    pub fn text(&self, target: &Path, source: &Input, headers: &[(PathBuf, bool)], machine: &MachineArgs) -> String {
        let targets = if self.targets.is_empty() { escape(target) } else { self.targets.join(" ") };
        let headers = headers.iter().filter(|(_, is_system)| !(*is_system && self.user_headers_only));
        let others: Vec<String> = headers.map(|(path, _)| path.as_path()).chain(machine.file()).map(escape).collect();
        let source = source.is_on_disk().then(|| escape(&source.path));
        let prerequisites: Vec<&str> = source.iter().chain(&others).map(String::as_str).collect();
        let phony: String = others.iter().filter(|_| self.phony_headers).map(|path| format!("{path}:\n")).collect();
        format!("{targets}: {}\n{phony}", prerequisites.join(" \\\n "))
    }
}
