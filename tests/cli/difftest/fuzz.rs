//! `zsim fuzz`: a short campaign, a user's machine, shards and merges.

use crate::support::Sandbox;

#[test]
fn a_short_campaign_is_clean() {
    // Twelve groups of cases cover every preset and six random machines.
    let sandbox = Sandbox::new();
    for first in (0..600).step_by(50) {
        sandbox.zsim(&format!("fuzz --first {first} --cases 12")).succeeds().stdout_has(" 0 failed");
    }
}

#[test]
fn a_users_instruction_is_exercised() {
    let machine =
        "extends = \"z24\"\n[instructions.mix]\noperands = \"d: r, s: r\"\nmeaning = \"d = xor(shl(d, 3), s)\"\n";
    let sandbox = Sandbox::with("mine.toml", machine);
    sandbox.zsim("fuzz --machine mine.toml --kind ir --cases 40").succeeds().stdout_has("40 passed");
    sandbox.zsim("fuzz --machine mine.toml --kind ir --cases 40 --save-only --out cases").succeeds();
    assert!((0..40).any(|number| sandbox.read(&format!("cases/case-0-{number}.zir")).contains("instruction \"mix\"")));
}

#[test]
fn the_c_programs_have_each_of_the_hard_features() {
    let sandbox = Sandbox::new();
    sandbox.zsim("fuzz --machine z32 --kind c --cases 400 --save-only --out cases").succeeds();
    let programs: String = (0..400).map(|number| sandbox.read(&format!("cases/case-0-{number}.c"))).collect();
    let memory = ["__builtin_alloca", "__builtin_malloc", "union u", "((packed))", "#pragma pack", "vector_size(64)"];
    let assembly = ["\"+&r\"", "\"[s0]\"(", "\"=c\"", "\"+a\"", "\"k\"", "\"v\"", "\"m\"", "\"cc\"", "register "];
    for feature in memory.into_iter().chain(assembly).chain(["setjmp(", "longjmp("]) {
        assert!(programs.contains(feature), "{feature}");
    }
}

#[test]
fn shards_divide_the_same_cases_and_each_carries_its_command() {
    let sandbox = Sandbox::new();
    let save = |flags: &str, folder: &str| {
        sandbox.zsim(&format!("fuzz --seed 5 --first 40 --cases 130 --save-only --out {folder} {flags}")).succeeds();
        let paths = std::fs::read_dir(sandbox.path(folder)).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| std::fs::read_to_string(path).unwrap().replace(&format!(" {folder}/"), " all/")).collect()
    };
    let mut whole: Vec<String> = save("", "all");
    let mut parts: Vec<String> = (1..=3).flat_map(|k| save(&format!("--shard {k}/3"), &format!("part{k}"))).collect();
    whole.sort();
    parts.sort();
    assert!(whole == parts && whole.len() > 130);
    let with_file = whole.iter().find(|case| case.starts_with("// zsim diff --machine all/")).unwrap();
    sandbox.zsim(with_file.lines().next().unwrap().trim_start_matches("// zsim ")).succeeds();
    sandbox.zsim("fuzz --shard 4/3").exits(2).stderr_has("K from 1 to N");
}

#[test]
fn a_merge_needs_every_shard_once() {
    let sandbox = Sandbox::new();
    for shard in 1..=2 {
        sandbox.zsim(&format!("fuzz --first 47 --cases 5 --shard {shard}/2 --json {shard}.json")).succeeds();
    }
    sandbox.zsim("fuzz --merge 2.json 1.json").succeeds().stdout_has("5 passed");
    sandbox.zsim("fuzz --merge 2.json").exits(1).stderr_has("shards are missing: 1/2");
    sandbox.zsim("fuzz --merge 2.json 1.json 2.json").exits(1).stderr_has("repeats shard 2/2");
}
