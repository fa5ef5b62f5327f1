//! What Tab offers.

use std::collections::BTreeSet;

use zsim_debug::Program;

use super::{Prompt, commands, find, first_word};

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Where the run of characters at the end of a text starts.
fn start_of_last(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.trim_end_matches(belongs).len()
}

impl Prompt {
    /// Where the last word of an unfinished line starts, and what it could become.
    pub fn complete(&self, line: &str) -> (usize, Vec<String>) {
        let (start, names) = self.candidates(line);
        let begun: BTreeSet<String> = names.into_iter().filter(|name| name.starts_with(&line[start..])).collect();
        (start, begun.into_iter().collect())
    }

    fn candidates(&self, line: &str) -> (usize, Vec<String>) {
        let start = start_of_last(line, |it| !it.is_whitespace());
        let (names, before) = (commands().map(|command| command.names[0]), line[..start].trim());
        let command = find(before).map_or("", |(command, _)| command.names[0]);
        let is_first_argument = first_word(before).1.is_empty();
        match command {
            _ if before.is_empty() || command == "help" && is_first_argument => {
                (start, names.filter(|name| !name.contains(' ')).map(str::to_owned).collect())
            }
            "info" | "help" => {
                (start, names.filter_map(|name| name.strip_prefix("info ")).map(str::to_owned).collect())
            }
            "break" | "tbreak" | "until" | "advance" | "list" if is_first_argument => {
                let symbols = self.session.program().executable().symbols.iter().filter(|symbol| symbol.is_code);
                let files = self.session.program().files().into_iter().filter(|file| !Program::is_library_file(file));
                let files = files.map(|file| format!("{}:", file.rsplit('/').next().unwrap_or(&file)));
                (start, symbols.map(|symbol| symbol.name.clone()).chain(files).collect())
            }
            _ => self.expression_candidates(line),
        }
    }

    fn expression_candidates(&self, line: &str) -> (usize, Vec<String>) {
        let inspector = self.session.inspector();
        let start = start_of_last(line, is_word);
        let before = &line[..start];
        if before.ends_with('$') {
            return (start, inspector.dollar_names());
        }
        let Some(record) = before.strip_suffix('.').or(before.strip_suffix("->")) else {
            return (start, inspector.visible_names().map(str::to_owned).collect());
        };
        let record = &record[start_of_last(record, |it| is_word(it) || "$.->[]".contains(it))..];
        let members = inspector.value_of(record).and_then(|value| inspector.members(&value)).unwrap_or_default();
        (start, members.into_iter().map(|member| member.name).collect())
    }
}
