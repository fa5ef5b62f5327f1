//! Lays shrunk C out as a person would: indented, with like declarations and short blocks each on one line.

const WIDTH: usize = 100;

pub fn laid_out(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines().map(str::trim) {
        let joined = match &lines[..] {
            [.., header] if header.ends_with('{') && line.starts_with('}') => Some((1, format!("{header}{line}"))),
            [.., header, body] if header.ends_with('{') && line.starts_with('}') && !body.contains('{') => {
                Some((2, format!("{header} {body} {line}")))
            }
            [.., last] => joined_declarations(last, line).map(|joined| (1, joined)),
            [] => None,
        };
        let (replaced, line) = joined.filter(|(_, joined)| joined.len() <= WIDTH).unwrap_or((0, line.to_owned()));
        lines.truncate(lines.len() - replaced);
        lines.push(line);
    }
    let mut depth = 0_usize;
    let indent = |line: &String| {
        depth = depth.saturating_sub(line.starts_with('}').into());
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    };
    lines.iter().map(indent).collect()
}

fn joined_declarations(first: &str, second: &str) -> Option<String> {
    let ((ours, _), (theirs, declarator)) = (declaration(first)?, declaration(second)?);
    (ours == theirs).then(|| format!("{}, {declarator}", first.trim_end_matches(';')))
}

/// The specifiers and the rest, if a line is one declaration of variables.
fn declaration(line: &str) -> Option<(&str, &str)> {
    let name_end = line.find(['[', '=', ',', ';']).filter(|_| line.find(';') == Some(line.len() - 1))?;
    let (specifiers, _) = line[..name_end].trim_end().rsplit_once(' ')?;
    let is_plain = line[..name_end].bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_ *".contains(&byte));
    let is_statement = ["return", "goto", "else"].iter().any(|keyword| line.starts_with(keyword));
    // In `x *= y`, the star is followed by no name.
    let has_name = line[..name_end].trim_end().ends_with(|letter: char| letter.is_ascii_alphanumeric());
    (is_plain && has_name && !is_statement).then(|| (specifiers, &line[specifiers.len() + 1..]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn like_declarations_and_short_blocks_are_joined() {
        let text = "int g1[2];\nint *g2 = g1;\nlong g3;\nint f4(void) {\ng3 *= 2;\ng3 *= 3;\nif (g3) {\n}\nreturn 1;\n\
                    return 2;\n}\nint main(void) {\nf4();\n}\n";
        let expected = "int g1[2], *g2 = g1;\nlong g3;\nint f4(void) {\n    g3 *= 2;\n    g3 *= 3;\n    if (g3) {}\n    \
                        return 1;\n    return 2;\n}\nint main(void) { f4(); }\n";
        assert_eq!(super::laid_out(text), expected);
    }
}
