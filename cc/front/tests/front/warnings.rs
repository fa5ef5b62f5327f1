//! Each file in `warnings/` must draw exactly the warnings that its comments name, by flag.
//!
//! The first line gives the flags. A line that ends in `/* -Wa -Wb */` draws those two, and no other line draws any.
//! A file whose name ends in `.z16.c` is for that preset. The others' verdicts are those of `gcc -m32`, version 12.

use std::collections::BTreeSet;

use zsim_diag::{Policy, Sink};

use crate::preset;

type Findings = BTreeSet<(u32, String)>;

fn comment(line: &str) -> impl Iterator<Item = &str> {
    let text = line.strip_suffix(" */").and_then(|line| line.rsplit_once("/* ")).map_or("", |(_, text)| text);
    text.split(' ').filter(|word| word.starts_with('-'))
}

fn expected(source: &str) -> Findings {
    let lines = (1..).zip(source.lines()).skip(1);
    lines.flat_map(|(number, line)| comment(line).map(move |flag| (number, flag.to_owned()))).collect()
}

fn found(name: &str, source: &str) -> Findings {
    let (mut policy, mut options) = (Policy::default(), zsim_front::Options { optimize: true, ..Default::default() });
    for flag in comment(source.lines().next().unwrap()) {
        match flag.strip_prefix("-std=") {
            Some(standard) => assert!(options.set_standard(standard)),
            None => policy.apply(&flag[2..]),
        }
    }
    let reading = zsim_preprocess::Options {
        keywords: zsim_front::KEYWORDS,
        before_c99: options.standard < zsim_front::Standard::C99,
        before_c23: true,
        ..Default::default()
    };
    let mut sink = Sink::new(policy);
    let input = zsim_preprocess::preprocess(name, source.into(), &reading, &mut sink);
    zsim_front::translate(&input, &preset(if name.ends_with(".z16.c") { "z16" } else { "z32" }), &options, &mut sink);
    let finding = |message: zsim_diag::Message| {
        (message.position.unwrap().line, message.flag.map_or(message.text, |flag| format!("-W{flag}")))
    };
    sink.finish().messages.into_iter().map(finding).collect()
}

#[test]
fn each_file_draws_the_warnings_that_it_names() {
    let mut problems = Vec::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/front/warnings")).unwrap() {
        let path = file.unwrap().path();
        let (name, source) = (path.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let (expected, found) = (expected(&source), found(name, &source));
        assert!(!expected.is_empty());
        problems.extend(expected.difference(&found).map(|(line, flag)| format!("{name}:{line}: missing {flag}")));
        problems.extend(found.difference(&expected).map(|(line, flag)| format!("{name}:{line}: unexpected {flag}")));
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
