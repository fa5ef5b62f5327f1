//! Each file in `diagnostics/` must give exactly the messages that its comments name.
//!
//! `// error: TEXT` or `// warning: TEXT` expects a message on that line that contains the text. A file whose
//! name ends in `.z16.c` or the like is for that preset.

use zsim_diag::Severity;

use crate::{preset, translate};

fn mismatches(name: &str, source: &str) -> Vec<String> {
    let machine = preset(name.split('.').rev().nth(1).filter(|_| name.matches('.').count() == 2).unwrap_or("z32"));
    let mut messages = translate(source, &machine, &Default::default()).1.messages;
    let mut problems = Vec::new();
    for (line, text) in (1..).zip(source.lines()) {
        for expectation in text.split("// ").skip(1) {
            let (severity, wanted) = match expectation.trim().split_once(": ") {
                Some(("error", wanted)) => (Severity::Error, wanted),
                Some(("warning", wanted)) => (Severity::Warning, wanted),
                _ => continue,
            };
            let found = messages.iter().position(|message| {
                let has_text =
                    message.text.contains(wanted) || message.notes.iter().any(|note| note.text.contains(wanted));
                has_text && message.severity == severity && message.position.as_ref().is_some_and(|at| at.line == line)
            });
            match found {
                Some(index) => drop(messages.remove(index)),
                None => problems.push(format!("{name}:{line}: missing {expectation}")),
            }
        }
    }
    problems.extend(
        messages.iter().map(|message| format!("{name}: unexpected at {:?}: {}", message.position, message.text)),
    );
    problems
}

#[test]
fn each_file_gives_the_messages_that_it_names() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/front/diagnostics")).unwrap();
    let files: Vec<_> = files.map(Result::unwrap).collect();
    assert!(!files.is_empty());
    let check = |file: &std::fs::DirEntry| {
        mismatches(&file.file_name().to_string_lossy(), &std::fs::read_to_string(file.path()).unwrap())
    };
    let problems: Vec<String> = files.iter().flat_map(check).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
