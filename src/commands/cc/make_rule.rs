//! The dependency rules that the `-M` flags write for make, from the record of the files that were read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use zsim_driver::Dependencies;
use zsim_files::FileRead;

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

/// What the command read before it compiled anything, and so every output depends on.
pub struct CommandFiles {
    pub response_files: Vec<FileRead>,
    pub machine_files: Vec<FileRead>,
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

/// A pipe or a device has no date for make to compare.
fn paths(files: &[FileRead]) -> impl Iterator<Item = &Path> {
    files.iter().filter(|file| file.is_regular).map(|file| file.path.as_path())
}

impl MakeRule {
    /// The rule for one output. `inputs` are its files on the command line. The library's headers are inside the
    /// compiler, and so are not prerequisites.
    pub fn text(&self, target: &Path, inputs: &[&Path], read: &Dependencies, command: &CommandFiles) -> String {
        let system_headers = if self.user_headers_only { read.system_headers() } else { HashSet::new() };
        let compiled = paths(&read.files).filter(|path| !system_headers.contains(path));
        let lasting = compiled.chain(read.missing_headers()).chain(paths(&command.machine_files));

        // Ninja makes `TARGET.rsp` for one command and then deletes it. As a prerequisite it would always be missing.
        let ninjas_file = format!("{}.rsp", escape(target));
        let response_files = paths(&command.response_files).filter(|path| escape(path) != ninjas_file);

        // Any other response file may be temporary too, so make must survive its removal even without `-MP`.
        let inputs: HashSet<&Path> = inputs.iter().copied().collect();
        let lasting = lasting.map(|path| (path, self.phony_headers && !inputs.contains(path)));
        let (mut listed, mut prerequisites, mut empty_rules) = (HashSet::new(), Vec::new(), String::new());
        for (path, has_empty_rule) in lasting.chain(response_files.map(|path| (path, true))) {
            let name = escape(path);
            if !listed.insert(name.clone()) {
                continue;
            }
            if has_empty_rule {
                empty_rules += &format!("{name}:\n");
            }
            prerequisites.push(name);
        }

        let targets = if self.targets.is_empty() { escape(target) } else { self.targets.join(" ") };
        format!("{targets}: {}\n{empty_rules}", prerequisites.join(" \\\n "))
    }
}
