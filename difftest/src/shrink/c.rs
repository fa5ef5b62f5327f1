//! Shrinks C in the generator's layout: one statement to a line, and parentheses round every operation.

use std::ops::Range;

use super::{Edit, Test, deletion, lines, shrink_text};

pub fn shrink_c(text: &str, test: Test<'_>) -> String {
    let text = shrink_text(text, &[statements], test);
    shrink_text(&text, &[statements, blocks, variables, operations, parameters, details], test)
}

/// Each statement's first and last line, in the order of their ends.
fn units(text: &str) -> Vec<[Range<usize>; 2]> {
    let (mut open, mut units) = (Vec::new(), Vec::new());
    for line in lines(text) {
        match text[line.clone()].trim() {
            header if header.ends_with('{') => open.push(line),
            footer if footer.starts_with('}') => units.extend(open.pop().map(|header| [header, line])),
            _ => units.push([line.clone(), line]),
        }
    }
    units
}

fn statements(text: &str) -> Vec<Edit> {
    units(text).into_iter().rev().map(|[first, last]| deletion(first.start..last.end)).collect()
}

/// Keeps a block's body. A loop's declaration stays as a statement.
fn blocks(text: &str) -> Vec<Edit> {
    let (mut edits, units) = (Vec::new(), units(text));
    for [header, footer] in units.iter().rev().filter(|[first, last]| first != last).cloned() {
        // A `switch` and its last case can only go together.
        if let Some([first, last]) =
            units.iter().find(|[first, last]| (first.start, last.end) == (header.end, footer.start) && first != last)
        {
            edits.push(vec![(header.start..first.end, String::new()), (last.start..footer.end, String::new())]);
        }
        let declaration = text[header.clone()].trim().strip_prefix("for (").and_then(|rest| rest.split_once(';'));
        for kept in [String::new()].into_iter().chain(declaration.map(|(declaration, _)| format!("{declaration};\n"))) {
            edits.push(vec![(header.clone(), kept), (footer.clone(), String::new())]);
        }
        // A block of one statement can lose its braces.
        let body = header.end..footer.start;
        if text[body.clone()].lines().count() == 1 && text[footer.clone()].trim() == "}" {
            let joined = format!("{}{}\n", text[header.clone()].trim_end().trim_end_matches('{'), text[body].trim());
            edits.push(vec![(header.start..footer.end, joined)]);
        }
    }
    edits
}

fn words(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty()).map(move |word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        (start..start + word.len(), word)
    })
}

/// Whether the generator made this name, with one of these prefixes.
fn is_named(word: &str, prefixes: &[char]) -> bool {
    word.strip_prefix(prefixes).is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Replaces a variable everywhere with its first value, a constant, or a variable declared shortly before.
fn variables(text: &str) -> Vec<Edit> {
    let (mut edits, mut declared) = (Vec::new(), Vec::new());
    for line in lines(text) {
        let Some((left, value)) = text[line.clone()].trim().strip_suffix(';').and_then(|it| it.split_once(" = "))
        else {
            continue;
        };
        let name = words(left).map(|(_, word)| word).find(|word| is_named(word, &['g', 'v', 'p', 'i']));
        let Some(name) = name.filter(|name| !declared.contains(name) && !left.contains('{')) else { continue };
        for replacement in declared.iter().rev().take(6).copied().chain(["1", value]) {
            let uses = words(text).filter(|(at, word)| *word == name && at.start >= line.end);
            let uses = uses.map(|(at, _)| (at, replacement.to_owned()));
            edits.push(deletion(line.clone()).into_iter().chain(uses).collect());
        }
        declared.push(name);
    }
    edits.reverse();
    edits
}

/// Each bracketed group, with its brackets, in the order of their ends.
fn groups(text: &str) -> Vec<Range<usize>> {
    let (mut open, mut groups) = (Vec::new(), Vec::new());
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => open.push(at),
            b')' | b']' | b'}' => groups.extend(open.pop().map(|start| start..at + 1)),
            _ => {}
        }
    }
    groups
}

/// What a group holds, split where `separator` is outside any inner group.
fn items(text: &str, group: &Range<usize>, separator: u8) -> Vec<Range<usize>> {
    let (mut items, mut start, mut depth) = (Vec::new(), group.start + 1, 0);
    for at in group.start + 1..group.end - 1 {
        match text.as_bytes()[at] {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            byte if byte == separator && depth == 0 => items.push(std::mem::replace(&mut start, at + 1)..at),
            _ => {}
        }
    }
    items.push(start..group.end - 1);
    items
}

/// Replaces an operation with a constant or with one of its operands, and drops casts.
fn operations(text: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    for group in groups(text).into_iter().rev().filter(|group| !text[group.clone()].contains(['\n', ';'])) {
        let (before, inside) = (&text[..group.start], &text[group.start + 1..group.end - 1]);
        let operands = items(text, &group, b' ').into_iter().map(|item| text[item].trim_start_matches(['-', '~', '!']));
        let operands = operands.filter(|operand| operand.contains(|letter: char| letter.is_ascii_alphanumeric()));
        let simpler = ["0", "1"].into_iter().chain(operands);
        let keeps_brackets =
            !text[group.clone()].starts_with('(') || ["if ", "switch ", "while "].iter().any(|it| before.ends_with(it));
        let is_call = before.ends_with(|letter: char| letter.is_ascii_alphanumeric());
        if keeps_brackets {
            edits.extend(simpler.map(|operand| vec![(group.start + 1..group.end - 1, operand.to_owned())]));
        } else if is_call {
            let start = before.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_').len();
            edits.extend(["0", "1", inside].map(|value| vec![(start..group.end, value.to_owned())]));
        } else if inside.bytes().all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b' ' | b'_'))
            && inside != "hash"
        {
            edits.push(deletion(group));
        } else {
            edits.extend(simpler.map(|operand| vec![(group.clone(), operand.to_owned())]));
        }
    }
    edits
}

/// Drops one parameter from a function and from all its calls.
fn parameters(text: &str) -> Vec<Edit> {
    let (groups, mut edits, mut functions) = (groups(text), Vec::new(), Vec::new());
    for (_, name) in words(text).filter(|(_, word)| is_named(word, &['f'])) {
        if functions.contains(&name) {
            continue;
        }
        functions.push(name);
        let lists = words(text)
            .filter(|(_, word)| word.trim_start_matches("to_") == name)
            .filter_map(|(at, _)| groups.iter().find(|it| it.start == at.end));
        let lists: Vec<Vec<Range<usize>>> = lists.map(|group| items(text, group, b',')).collect();
        for index in (0..lists.iter().map(Vec::len).max().unwrap_or(0)).rev() {
            let span = |list: &Vec<Range<usize>>| match (index, list.get(index)?, list.get(1)) {
                (0, first, Some(second)) => Some(first.start..second.start + 1),
                (_, item, _) => Some(item.start - index.min(1)..item.end),
            };
            let mut edit: Edit = lists.iter().filter_map(span).map(|range| (range, String::new())).collect();
            edit.dedup_by(|inner, outer| inner.0.start < outer.0.end);
            edits.push(edit);
        }
    }
    edits
}

/// Drops qualifiers, initialisers, members and guards, and replaces elements with constants.
fn details(text: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    let attributes = ["__attribute__((noinline)) ", " __attribute__((packed))"];
    for noise in ["static ", "volatile ", "const ", "hash = ", " break;", "to_"].into_iter().chain(attributes) {
        edits.extend(text.rmatch_indices(noise).map(|(at, _)| deletion(at..at + noise.len())));
    }
    for group in groups(text).into_iter().rev().filter(|group| !text[group.clone()].contains('\n')) {
        let before = &text[..group.start];
        if before.ends_with("if ") {
            edits.push(deletion(group.start - 3..group.end + 1));
        } else if text[group.clone()].starts_with('[') {
            let start = before.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '.').len();
            edits.push(vec![(start..group.end, "1".to_owned())]);
        } else if text[group.clone()].starts_with('{') {
            edits.extend(before.ends_with(" = ").then(|| deletion(group.start - 3..group.end)));
            edits.extend(items(text, &group, b',').iter().skip(1).map(|item| deletion(item.start - 1..group.end - 1)));
            edits.extend(
                items(text, &group, b';').into_iter().rev().skip(1).map(|item| deletion(item.start..item.end + 1)),
            );
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    #[test]
    fn blocks_operands_and_parameters_go() {
        let text = "int g1 = 4;\nint f2(int a3, int a4) {\n    if (g1) {\n        g1 = 2;\n        \
                    return ((a3 + g1) ^ (a4 / 77));\n    }\n}\n";
        let test = &mut |text: &str| {
            text.contains("return (a4 / 77);") && text.contains("int a4)") && text.contains('}')
                || text.contains("^ (a4 / 77));") && text.contains("int a4)") && text.contains('}')
        };
        assert_eq!(crate::shrink::laid_out(&super::shrink_c(text, test)), "int f2(int a4) { return (a4 / 77); }\n");
    }
}
