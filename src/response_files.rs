//! `@FILE`: arguments kept in a file, quoted as gcc quotes them.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};

/// Response files can name each other, even in a circle.
const MAX_FILES: usize = 2000;

pub fn expand(mut arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut expanded, mut files) = (Vec::new(), 0);
    arguments.reverse();
    while let Some(argument) = arguments.pop() {
        let Some(path) = argument.to_str().and_then(|text| text.strip_prefix('@')) else {
            expanded.push(argument);
            continue;
        };
        files += 1;
        ensure!(files <= MAX_FILES, "more than {MAX_FILES} response files; does '{path}' name itself?");
        let text = zsim_files::read(path)?;
        let words = split(String::from_utf8_lossy(&text).trim_start_matches('\u{FEFF}'));
        arguments.extend(
            words
                .with_context(|| format!("a quote in '{path}' is never closed"))?
                .into_iter()
                .rev()
                .map(OsString::from),
        );
    }
    Ok(expanded)
}

/// Unlike a shell, gcc honours a backslash inside single quotes too, and has no comments.
fn split(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => (quote, word) = (Some(character), word.or(Some(String::new()))),
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}
