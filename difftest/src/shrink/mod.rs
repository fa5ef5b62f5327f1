//! Makes a failing case small.
//!
//! A shrinker only proposes changes. The test decides: it refuses what does not compile, what the interpreter finds
//! undefined, and what no longer fails in the same way.

mod c;
mod ir;
mod layout;

use std::ops::Range;

pub use c::shrink_c;
pub use ir::shrink_ir;
pub use layout::laid_out;
use rustc_hash::FxHashSet;

/// Whether a candidate still fails.
pub type Test<'a> = &'a mut dyn FnMut(&str) -> bool;

/// Replacements to make together. They are in order and apart.
type Edit = Vec<(Range<usize>, String)>;

fn deletion(range: Range<usize>) -> Edit {
    vec![(range, String::new())]
}

fn apply(text: &str, edit: &Edit) -> String {
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edit {
        result.extend([&text[done..range.start], replacement]);
        done = range.end;
    }
    result + &text[done..]
}

/// Tries each pass's edits until none makes the text smaller. A pass lists its edits from the end of the text, so
/// that a use goes before its declaration, and a success leaves the edits already tried in their places.
fn shrink_text(text: &str, passes: &[fn(&str) -> Vec<Edit>], test: Test<'_>) -> String {
    let size = |text: &str| (text.lines().count(), text.len());
    let (mut text, mut tried) = (text.to_owned(), FxHashSet::default());
    loop {
        let before = size(&text);
        for pass in passes {
            let (mut edits, mut next) = (pass(&text), 0);
            while let Some(edit) = edits.get(next) {
                let candidate = apply(&text, edit);
                if size(&candidate) < size(&text) && tried.insert(candidate.clone()) && test(&candidate) {
                    text = candidate;
                    edits = pass(&text);
                } else {
                    next += 1;
                }
            }
        }
        if size(&text) == before {
            return text;
        }
    }
}

/// Each line, with its newline.
fn lines(text: &str) -> Vec<Range<usize>> {
    let mut end = 0;
    let span = |line: &str| {
        end += line.len();
        end - line.len()..end
    };
    text.split_inclusive('\n').map(span).collect()
}

fn runs_of_lines(text: &str) -> Vec<Edit> {
    let lines = lines(text);
    let lengths = [256, 64, 16, 4, 3, 2, 1].into_iter().filter(|&length| length < lines.len());
    lengths.flat_map(|length| lines.rchunks(length)).map(|run| deletion(run[0].start..run[run.len() - 1].end)).collect()
}

/// For assembly and machine files.
pub fn shrink_lines(text: &str, test: Test<'_>) -> String {
    shrink_text(text, &[runs_of_lines], test)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_lines_that_matter_remain() {
        let text: String = (0..300).map(|number| format!("<{number}>\n")).collect();
        let shrunk = super::shrink_lines(&text, &mut |text| text.contains("<17>") && text.contains("<280>"));
        assert_eq!(shrunk, "<17>\n<280>\n");
    }
}
