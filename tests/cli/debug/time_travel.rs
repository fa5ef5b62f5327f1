//! However a cycle is reached, the state there is the same.

use rand::prelude::*;
use zsim_sim::{Engine, Until};

use super::{Built, TOUR, build, debug, expect, simulator};
use crate::support::PRESETS;

/// Compares the debugger after each of some random commands with a plain run to the same cycle.
fn wander(built: &Built, engine: Engine, commands: &[&str], count: usize) {
    let (mut plain, mut random) = (simulator(built, engine), StdRng::seed_from_u64(6));
    plain.run(Until::End);
    let (total, output) = (plain.cycles(), plain.host().output().to_vec());
    let mut plain = simulator(built, engine);
    let mut visited = vec![plain.checkpoint()];
    debug(built, |debugger| {
        for _ in 0..count {
            let command =
                commands.choose(&mut random).unwrap().replace('#', &random.random_range(0..total).to_string());
            debugger.execute(&command).ok();
            let now = debugger.session().simulator().cycles();
            plain.restore(visited.iter().filter(|it| it.cycles() <= now).max_by_key(|it| it.cycles()).unwrap());
            plain.run(Until::Cycle(now));
            visited.push(plain.checkpoint());
            assert_eq!(
                debugger.session().simulator().checkpoint().difference(visited.last().unwrap()),
                None,
                "after {command}"
            );
        }
        expect(debugger, &[("delete", ""), ("continue", &format!("[cycle {total},"))]);
        assert_eq!(debugger.session().simulator().host().output(), output);
    });
}

#[test]
fn every_way_of_moving_gives_the_state_of_a_plain_run() {
    let commands = "step,next,stepi 7,nexti,finish,until,continue,tick 3,cycle #,cycle #,pipeline 64,reverse-step,\
                    reverse-next,reverse-stepi 5,reverse-nexti,reverse-continue,reverse-finish,break 20,tbreak compare,\
                    break depth if n == 1,watch total,awatch table,delete";
    for (preset, level) in PRESETS.into_iter().zip(["-O0", "-O2", "-O0", "-O2"]) {
        let built = build(TOUR, &format!("-g {level} --machine {preset}"));
        wander(&built, Engine::Pipeline, &commands.split(',').collect::<Vec<_>>(), 120);
    }
}

#[test]
fn so_does_moving_between_checkpoints_of_translated_code() {
    let source = "#include <stdio.h>\nunsigned table[256], rounds;\n\
                  void stir(unsigned x) { for (int i = 0; i < 100000; i++) table[x & 255] += x = x * 5 + x / 7 + 1; }\n\
                  int main(void) {\nwhile (++rounds < 20) {\nstir(rounds + getchar());\nprintf(\"%u\\n\", table[7]);\n}\n}\n";
    let commands =
        ["cycle #", "next", "reverse-next", "reverse-step", "continue", "reverse-continue", "break 7", "watch rounds"];
    wander(&build(source, "-g"), Engine::FAST, &commands, 20);
}

#[test]
fn reverse_steps_retrace_steps() {
    let source = TOUR.replace("qsort(table, 3, sizeof *table, compare)", "table[1] = compare(table, table + 1)");
    debug(&build(&source, "-g"), |debugger| {
        let mut stops = Vec::new();
        while !debugger.execute("step").unwrap().contains("exited") {
            stops.push(debugger.session().simulator().cycles());
        }
        assert!(stops.len() > 30);
        for stop in stops.into_iter().rev() {
            expect(debugger, &[("reverse-step", &format!("[cycle {stop},"))]);
        }
    });
}

#[test]
fn a_change_becomes_part_of_the_past() {
    debug(&build(TOUR, "-g"), |debugger| {
        expect(
            debugger,
            &[
                ("until 48", "main.c:48"),
                ("set var sum = 7", ""),
                ("until 51", "main.c:51"),
                ("reverse-continue", "start of the program"),
                ("until 51", "main.c:51"),
                ("p sum", "= 7\n"),
                ("continue", "status 3"),
                ("run", "status 3"),
            ],
        );
        assert_eq!(debugger.session().simulator().host().output(), b"tour 7 65\ntour 18 65\n");
    });
}
