//! Seeded mutations of valid C never panic, and whatever is accepted gives valid IR.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use zsim_front::{KEYWORDS, Options};

use crate::{preset, translate, with_large_stack};

/// Each line is a whole program, with spaces between its tokens.
const PROGRAMS: &str = include_str!("mutations.txt");
const CASES: u64 = 20_000;

fn mutated(random: &mut StdRng, programs: &[Vec<&'static str>]) -> String {
    let mut tokens = programs.choose(random).unwrap().clone();
    let own = tokens.clone();
    let is_word =
        |token: &str| token.starts_with(|first: char| first.is_alphanumeric() || first == '_' || first == '"');
    for _ in 0..random.random_range(1..=2) {
        let (at, foreign) = (random.random_range(0..tokens.len()), programs.choose(random).unwrap());
        let from = random.random_range(0..foreign.len());
        let like = |source: &[&'static str]| {
            source.iter().copied().filter(|token| is_word(token) == is_word(tokens[at])).collect::<Vec<_>>()
        };
        match random.random_range(0..10) {
            0 => drop(tokens.remove(at)),
            1 => tokens.insert(at, KEYWORDS.choose(random).unwrap()),
            2 => drop(tokens.splice(at..at, foreign[from..].iter().copied().take(random.random_range(1..5)))),
            3 | 4 => tokens[at] = like(foreign).choose(random).unwrap(),
            _ => tokens[at] = like(&own).choose(random).unwrap(),
        }
    }
    tokens.join(" ")
}

#[test]
fn broken_programs_are_refused_or_translated_soundly() {
    with_large_stack(|| {
        let (machines, options) = (["z32", "z24", "z16"].map(preset), Options { debug: true, ..Options::default() });
        for (program, machine) in
            PROGRAMS.lines().flat_map(|program| machines.iter().map(move |machine| (program, machine)))
        {
            let (module, report) = translate(program, machine, &options);
            assert!(module.is_some(), "{report}");
        }
        let programs: Vec<Vec<&str>> = PROGRAMS.lines().map(|line| line.split(' ').collect()).collect();
        let cases = std::env::var("ZSIM_MUTATIONS").map_or(CASES, |count| count.parse().unwrap());
        let panics = |source: &str, machine| {
            std::panic::catch_unwind(|| translate(source, machine, &options).0.is_some()).is_err()
        };
        let sources =
            (0..cases).map(|seed| mutated(&mut StdRng::seed_from_u64(seed), &programs)).zip(machines.iter().cycle());
        let failures: Vec<String> =
            sources.filter(|(source, machine)| panics(source, machine)).map(|(source, _)| source).take(40).collect();
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    });
}
