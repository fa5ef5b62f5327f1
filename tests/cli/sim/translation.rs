//! Programs that aim at one of the translator's shortcuts each. The pipeline engine says what they must do.

use zsim_isa::Machine;
use zsim_sim::{Engine, Until};

use super::{FORCED, INTERPRETER, build, start};

/// Runs a program to a cycle, unobserved and observed, and compares the state and the transfers.
#[track_caller]
fn check(machine: &str, body: &str, cycle: u64) {
    let machine = Machine::parse("test.toml", machine, &[]).unwrap_or_else(|error| panic!("{error}"));
    let executable = build(&machine, &format!(".globl _start\n_start:\n{body}"));
    for observed in [false, true] {
        let [reference, others @ ..] = [Engine::Pipeline, INTERPRETER, FORCED, Engine::FAST].map(|engine| {
            let (mut simulator, mut transfers) = (start(&executable, engine), Vec::new());
            let stop = match observed {
                true => simulator.run_observed(Until::Cycle(cycle), |it| transfers.push((it.to(), it.cycle()))),
                false => simulator.run(Until::Cycle(cycle)),
            };
            (stop, simulator.checkpoint(), transfers)
        });
        for (stop, state, transfers) in others {
            assert_eq!((&stop, state.difference(&reference.1)), (&reference.0, None));
            assert!(transfers == reference.2);
        }
    }
}

#[test]
fn a_call_that_lands_on_its_own_return_address_still_runs_out_of_budget() {
    let calls: String = (0..400).map(|number| format!("call next{number}\nnext{number}:\n")).collect();
    check("extends = 'z32'", &format!("{calls}jmp _start\n"), 300_000);
}

#[test]
fn sums_of_the_same_values_at_two_widths_differ() {
    let machine = "extends = 'z24'\n\
        instructions.over = { operands = 'd: r, s: r', meaning = 'd = trunc(lshr(add(zext.i32(d), zext.i32(s)), 8))' }\n\
        instructions.next = { operands = 'd: r', meaning = 'd = trunc(lshr(add(zext.i32(d), 9), 8))' }";
    let with_register = "mov r1, r0\nadd r1, r0\nmov r2, r0\nover r2, r0\nadd r3, r2\nadd r4, r1\n";
    let with_constant = "mov r1, r0\nadd r1, 9\nxor r4, r1\nmov r2, r0\nnext r2\nadd r3, r2\n";
    for sums in [with_register, with_constant] {
        check(machine, &format!("mov r0, -2\nagain:\n{sums}jmp again\n"), 20_000);
    }
}

#[test]
fn a_guarded_sum_wraps_before_it_is_widened() {
    let machine = "extends = 'z24'\nregisters.vector = 4\n\
        instructions.widen = { operands = 'd: v.i32, s: r', meaning = 'd = zext(s)' }\n\
        instructions.top = { operands = 'd: r, s: v.i32', meaning = 'd = trunc(lshr(s, 8))' }";
    let body = "mov r0, -2\nagain: xor r1, 1\ncmp.ne p0, r1, 0\nmov r2, r0\n(p0) add r2, 9\nwiden v0, r2\n\
                (p0) jmp odd\njmp again\nodd: top r3, v0\nadd r4, r3\njmp again\n";
    check(machine, body, 20_000);
}

#[test]
fn a_steady_guard_can_be_a_sum() {
    let machine = "extends = 'z32'\n\
        instructions.differs = { operands = 'p: p, a: r, b: r', meaning = 'p = add(eq(a, b), 1)' }";
    let body = "again: add r0, 1\nand r0, 4095\ndiffers p0, r0, r1\n(p0) add r2, 1\njmp again\n";
    check(machine, body, 4_000_000);
}

#[test]
fn transfers_are_all_heard_at_the_least_and_the_greatest_costs() {
    let functions = ".type leaf, @function\nleaf: ret\n.type hop, @function\nhop: jmp leaf\n\
                     .type slow, @function\nslow: ld r0, [i1]\nmul r0, r9\nret\n.data\nword: .long 3\n";
    let dear = "penalty.taken_branch = 1000\nbanks.far_penalty = 1000\nlatency.load = 1000\n\
                memory.data.wait_states = 1000";
    for (costs, call, cycle) in [
        ("penalty.taken_branch = 0", "call leaf\n", 100_000),
        ("penalty.taken_branch = 0", "call i0\n", 100_000),
        (dear, "call slow\n", 5_000_000),
    ] {
        let body = format!("mov i0, hop\nmov i1, word\nagain:\n{}jmp again\n{functions}", call.repeat(200));
        check(&format!("extends = 'z32'\n{costs}"), &body, cycle);
    }
}
