//! Follows the manual's guides: saves their files, runs their commands, and looks for the output that they show.

use crate::support::{Sandbox, repository};

/// How far a count in the guide may be from today's, as a fraction.
const DRIFT: f64 = 0.1;

/// The cycles in the line with which `zsim run` ends.
fn cycles(line: &str) -> Option<f64> {
    line.strip_prefix("zsim: ")?.split_once(" cycles")?.0.parse().ok()
}

/// Runs a command, given with what it prints. Gives the cycles, if it ran a program.
fn follow(sandbox: &Sandbox, transcript: &str) -> Option<f64> {
    let (command, shown) = transcript.split_once('\n').unwrap();
    let outcome = sandbox.zsim(command).succeeds();
    let printed = outcome.stdout + &outcome.stderr;
    let counted = printed.lines().find_map(cycles);
    for line in shown.lines().filter(|line| line.trim() != "...") {
        let is_printed = match cycles(line) {
            Some(stated) => counted.is_some_and(|counted| (counted / stated - 1.0).abs() < DRIFT),
            None => {
                let words: Vec<_> = line.split_whitespace().take_while(|&word| word != "...").collect();
                printed.lines().any(|line| line.split_whitespace().collect::<Vec<_>>().starts_with(&words))
            }
        };
        assert!(is_printed, "'zsim {command}' does not print {line:?}:\n{printed}");
    }
    counted
}

/// Gives the cycles of each run.
fn follow_page(page: &str) -> Vec<f64> {
    let guide = std::fs::read_to_string(repository(page)).unwrap();
    let (sandbox, parts) = (Sandbox::new(), guide.split("```").collect::<Vec<_>>());
    let mut counts = Vec::new();
    for [prose, block] in parts.as_chunks::<2>().0 {
        let (language, body) = block.split_once('\n').unwrap();
        if language == "console" {
            counts.extend(body.split("$ zsim ").skip(1).filter_map(|transcript| follow(&sandbox, transcript)));
        } else {
            // The last code span before a listing names the file that it starts or continues.
            let name = prose.rsplit('`').nth(1).unwrap();
            let before = std::fs::read_to_string(sandbox.path(name)).unwrap_or_default();
            sandbox.write(name, before + body);
        }
    }
    counts
}

#[test]
fn the_tour_s_commands_do_what_it_says() {
    let counts = follow_page("docs/tour.md");
    let [built, stored, slow_loads, without_multiplier] = counts[..] else { panic!("the runs took {counts:?}") };
    assert!(built < without_multiplier && stored < slow_loads, "{counts:?}");
}

#[test]
fn the_guide_s_commands_do_what_it_says() {
    let counts = follow_page("docs/your-own-core.md");
    let [preset, own, with_clip, with_slow_clip, _] = counts[..] else { panic!("the runs took {counts:?}") };
    assert!(preset < own && with_clip < with_slow_clip && with_slow_clip < own, "{counts:?}");
}

#[test]
fn each_feature_in_the_dsp_guide_saves_cycles() {
    let counts = follow_page("docs/dsp.md");
    let (with_cache, steps) = counts.split_last().unwrap();
    assert!(steps.len() == 5 && steps.is_sorted_by(|before, after| after < before), "{counts:?}");
    assert!(*with_cache > steps[4], "{counts:?}");
}

#[test]
fn the_firmware_guide_s_commands_do_what_it_says() {
    follow_page("docs/firmware.md");

    // Its table must follow from the traces, which have just been checked. The line rises at cycle 1000.
    let guide = std::fs::read_to_string(repository("docs/firmware.md")).unwrap();
    let traces = guide.split("--irq 1@1000 --trace-devices -\n").skip(1);
    let first_stores = traces.map(|trace| trace.split_whitespace().next().unwrap().parse::<u32>().unwrap() - 1000);
    let [without_bank, with_bank] = first_stores.collect::<Vec<_>>()[..] else { panic!("there are not two traces") };
    assert!(with_bank < without_bank);
    assert!(guide.contains(&format!("first C statement | {without_bank} | {with_bank} |")));
}
