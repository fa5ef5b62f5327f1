//! Random streams on random machines: however a run is made, it matches the pipeline engine's.
//!
//! `ZSIM_SEEDS=FIRST..END` runs other seeds.

use std::fmt::Write;
use std::sync::Arc;

use zsim_asm::Executable;
use zsim_difftest::generate::stream;
use zsim_difftest::generate::{Dice, machine};
use zsim_isa::{Machine, PRESETS};
use zsim_sim::{Engine, Simulator, Stop, Until, Watch};

use super::{FORCED, INTERPRETER, build, start};

const LIMIT: Until = Until::Cycle(3_000_000);

const INTEGER_OPERATIONS: &str = "add sub mul smulh umulh and or xor shl lshr ashr rotl";
const INTEGER_DIVISIONS: &str = "sdiv udiv srem urem";
const UNARY_OPERATIONS: &str = "neg not clz ctz popcount";
const COMPARISONS: &str = "eq ne slt sle sgt sge ult ule ugt uge";

/// Instructions that take the operations through widths and lanes that no preset has.
fn unusual_instructions(dice: &mut Dice, has_vectors: bool) -> String {
    let pick = |dice: &mut Dice, names: &str| dice.pick_any(names.split(' ')).unwrap().to_owned();
    let mut text = String::new();
    for number in 0..12 {
        let ty = format!("i{}", dice.pick(&[1, 5, 8, 13, 16, 24, 31, 32, 33, 48, 64, 65, 100, 128]));
        let inputs = format!(
            "let x = resize.{ty}(sext.i128(d)); let y = resize.{ty}(mul(sext.i128(s), 0x100000001000000010001))"
        );
        let folded = |value: String| {
            format!("{inputs}; let z = zext.i128({value}); d = trunc(xor(z, xor(lshr(z, 41), lshr(z, 97))))")
        };
        let lanes = dice.pick(&["i8x16", "i16x8", "i32x4", "i64x2", "i16x2", "i24x3", "i8x4", "i8x2", "i32x2"]);
        let vectors = format!("d: v.{lanes}, a: v.{lanes}, b: v.{lanes}");
        let float = dice.pick(&["f32", "f64"]);
        let (operands, meaning) = match dice.between(0..=if has_vectors { 14 } else { 5 }) {
            0 | 1 => ("d: r, s: r".to_owned(), folded(format!("{}(x, y)", pick(dice, INTEGER_OPERATIONS)))),
            2 => ("d: r, s: r".to_owned(), folded(format!("{}(x, or(y, 1))", pick(dice, INTEGER_DIVISIONS)))),
            3 => ("d: r, s: r".to_owned(), folded(format!("{}(xor(x, y))", pick(dice, UNARY_OPERATIONS)))),
            4 => ("d: r, s: r".to_owned(), folded(format!("{}(x, y)", pick(dice, COMPARISONS)))),
            5 => ("d: r, s: r".to_owned(), folded(format!("{}(x, y, carry)", pick(dice, "addcarry subborrow")))),
            6 => (vectors, format!("d = {}(a, b)", pick(dice, INTEGER_OPERATIONS))),
            7 => (
                vectors,
                format!("d = select({}(a, b), {}(a), b)", pick(dice, COMPARISONS), pick(dice, UNARY_OPERATIONS)),
            ),
            8 => (format!("d: v.{lanes}, a: v.{lanes}, n: r"), "d = insert(d, extract(a, n), lshr(n, 2))".to_owned()),
            9 => (format!("d: v.{ty}, a: v.{float}"), format!("d = {}(a)", pick(dice, "ftos ftou"))),
            10 => {
                let (shift, count) = (pick(dice, "shl lshr ashr"), dice.pick(&[0, 1, 7, 8, 15, 31, 33]));
                (vectors, format!("d = {shift}({}(a, b), splat({count}))", pick(dice, "add sub xor")))
            }
            11 => {
                let [first, second] = [(); 2].map(|()| pick(dice, COMPARISONS));
                let both = format!("{}({first}(a, b), {second}(b, d))", pick(dice, "and or xor add"));
                (
                    vectors,
                    format!(
                        "d = {}",
                        if dice.percent(50) { format!("sext({both})") } else { format!("select({both}, a, d)") }
                    ),
                )
            }
            12 => {
                let [narrow, wide] =
                    dice.pick(&[["i8x4", "i16x4"], ["i8x2", "i64x2"], ["i16x4", "i32x4"], ["i8x8", "i16x8"]]);
                let [a, b] = ["a", "b"].map(|name| format!("{}.{wide}({name})", pick(dice, "sext zext")));
                let meaning =
                    format!("let x = {a}; let y = {b}; d = trunc(select(slt(x, y), lshr(mul(x, y), splat(3)), x))");
                (format!("d: v.{narrow}, a: v.{narrow}, b: v.{narrow}"), meaning)
            }
            13 => {
                let floats = dice.pick(&["f32x2", "f32x4", "f64x2"]);
                let meaning = format!("d = select({}(a, b), a, d)", pick(dice, "feq fne flt fle fgt fge"));
                (format!("d: v.{floats}, a: v.{floats}, b: v.{floats}"), meaning)
            }
            _ => (format!("d: v.{float}, a: v.{ty}"), format!("d = {}(a)", pick(dice, "stof utof"))),
        };
        writeln!(text, "instructions.unusual{number} = {{ operands = \"{operands}\", meaning = \"{meaning}\" }}")
            .unwrap();
    }
    text
}

/// Modes that update after the access, twice, or by a division, and bases in general registers or in no register.
const MORE_ADDRESSING: &str = "
addressing.post = { syntax = '[{p}], {s}', operands = 'p: i, s: m|imm', address = 'p', update = 'p = add(p, s)' }
addressing.offset = { syntax = '[{p} + {o}]', operands = 'p: i, o: imm|m', address = 'add(p, o)' }
addressing.bump = { syntax = '[{p} + {o}]!', operands = 'p: i, o: imm', address = 'add(p, o)', update = 'p = add(p, o)' }
addressing.absolute = { syntax = '@{a}', operands = 'a: imm', address = 'a' }
addressing.general = { syntax = '{o}({p})', operands = 'p: r, o: imm', address = 'add(resize(p), o)' }
addressing.both = { syntax = '<{p}, {s}>', operands = 'p: i, s: m', address = 'p', update = 'p = add(p, s); s = neg(s)' }
addressing.modulo = { syntax = '[{p} % {s}]', operands = 'p: i, s: m', address = 'add(p, shl(urem(s, 3), 4))' }
";

/// Small regions beside the main one: aligned to pages or not, slow, and read-only.
fn more_regions(dice: &mut Dice) -> String {
    let [origin, bytes] = dice.pick(&[[4096, 4096], [4112, 1000], [4098, 2050]]);
    let (slow, slower) = (dice.between(0..=2), dice.between(0..=3));
    format!(
        "memory.data.origin = 16384\nmemory.data.bytes = 32768\nstack_bytes = 1024\n\
         memory.rom = {{ origin = {origin}, bytes = {bytes}, read_only = {}, wait_states = {slow} }}\n\
         memory.near = {{ origin = 12288, bytes = 4096, wait_states = {slower} }}\n",
        dice.percent(70)
    )
}

struct Case {
    description: String,
    executable: Arc<Executable>,
    dice: Dice,
}

fn case(seed: u64) -> Case {
    let mut dice = Dice::new(&[seed]);
    let mut file = match seed % 2 {
        0 => format!("extends = \"{}\"\n", dice.pick(&PRESETS)),
        _ => machine::file(&mut dice, false),
    };
    let plain = Machine::parse("random.toml", &file, &[]).unwrap();
    if dice.percent(30) {
        file += &unusual_instructions(&mut dice, plain.registers.vector > 0);
    }
    if dice.percent(25) {
        file += &more_regions(&mut dice);
    }
    let mut modes = plain.forms.iter().filter_map(|form| form.address.as_ref());
    let has_usual_modes = !file.contains("addressing") && modes.all(|it| it.mode == "plain" || it.mode == "pre");
    if dice.percent(35) && has_usual_modes {
        file += MORE_ADDRESSING;
    }
    let machine = Machine::parse("random.toml", &file, &[]).unwrap_or_else(|error| panic!("{error}"));
    let source = stream::program(&machine, &mut dice);
    Case { executable: build(&machine, &source), description: format!("seed {seed}:\n{file}\n{source}"), dice }
}

fn for_cases(usual: std::ops::Range<u64>, check: impl Fn(&mut Case)) {
    let chosen = std::env::var("ZSIM_SEEDS").ok().and_then(|text| {
        let (first, end) = text.split_once("..")?;
        Some(first.parse().ok()?..end.parse().ok()?)
    });
    chosen.unwrap_or(usual).for_each(|seed| check(&mut case(seed)));
}

#[track_caller]
fn assert_same(case: &Case, reference: (&mut Simulator, &Stop), actual: (&mut Simulator, &Stop)) {
    assert_eq!(actual.1, reference.1, "{}", case.description);
    assert_eq!(actual.0.checkpoint().difference(&reference.0.checkpoint()), None, "{}", case.description);
}

#[test]
fn engines_agree_to_the_end() {
    for_cases(0..120, |case| {
        let mut reference = start(&case.executable, Engine::Pipeline);
        let stop = reference.run(LIMIT);
        for engine in [INTERPRETER, FORCED] {
            let mut actual = start(&case.executable, engine);
            let actual_stop = actual.run(LIMIT);
            // This engine keeps time apart from its counts, which it works out from counters afterwards.
            assert_eq!(actual.stats().cycles(), actual.cycles(), "{}", case.description);
            assert_same(case, (&mut reference, &stop), (&mut actual, &actual_stop));
            assert_eq!(actual.profile(), reference.profile(), "{}", case.description);
        }
    });
}

#[test]
fn observers_hear_the_same_transfers() {
    for_cases(1000..1040, |case| {
        let [reference, interpreted, translated] = [Engine::Pipeline, INTERPRETER, FORCED].map(|engine| {
            let (mut simulator, mut transfers) = (start(&case.executable, engine), Vec::new());
            let stop = simulator.run_observed(LIMIT, |transfer| {
                assert_eq!(transfer.totals().cycles(), transfer.cycle());
                transfers.push((
                    transfer.kind(),
                    [transfer.from(), transfer.to(), transfer.next(), transfer.stack_pointer()],
                    transfer.totals(),
                ));
            });
            (stop, simulator.stats(), simulator.lowest_stack_pointer(), transfers)
        });
        assert!(interpreted == reference && translated == reference, "{}", case.description);
    });
}

#[test]
fn stopping_and_going_back_change_nothing() {
    for_cases(2000..2040, |case| {
        let [mut reference, mut actual] = [Engine::Pipeline, FORCED].map(|engine| start(&case.executable, engine));
        let mut checkpoints = vec![(reference.checkpoint(), actual.checkpoint())];
        let data = case.executable.symbol("data").map_or(0, |symbol| symbol.address);
        for _ in 0..12 {
            let dice = &mut case.dice;
            let pc = dice.between(1..=case.executable.code.len() as u32);
            let (address, reads) = (data + dice.between(200..=300), dice.percent(30));
            let watches =
                vec![Watch { space: 0, address, bytes: 3, reads, writes: true }; dice.between(0..=1) as usize];
            let (change, earlier) = (dice.between(0..=5), dice.between(0..=checkpoints.len() as u32 - 1) as usize);
            for (simulator, checkpoint) in
                [(&mut reference, &checkpoints[earlier].0), (&mut actual, &checkpoints[earlier].1)]
            {
                match change {
                    0 => simulator.set_breakpoint(pc, true),
                    1 => simulator.set_breakpoint(simulator.pc(), false),
                    2 => simulator.set_watches(watches.clone()),
                    3 => simulator.restore(checkpoint),
                    _ => {}
                }
            }
            let distance = dice.pick(&[1, 300, 9000, 100_000]);
            let until = match dice.percent(50) {
                true => Until::Cycle(reference.cycles() + distance),
                false => Until::Instructions(reference.stats().instructions + distance),
            };
            let stops = (reference.run(until), actual.run(until));
            assert_same(case, (&mut reference, &stops.0), (&mut actual, &stops.1));
            checkpoints.push((reference.checkpoint(), actual.checkpoint()));
        }
    });
}

#[test]
fn each_unusual_instruction_agrees_on_random_operands() {
    for seed in 0..150 {
        let mut dice = Dice::new(&[seed]);
        let file = format!("extends = 'z32'\n{}", unusual_instructions(&mut dice, true));
        let machine = Machine::parse("unusual.toml", &file, &[]).unwrap_or_else(|error| panic!("{error}"));
        let mut source = ".globl _start\n_start: mov i0, data - 16\nmov m0, 16\n".to_owned();
        let forms: Vec<_> = machine.forms().filter(|(_, form)| form.mnemonic.starts_with("unusual")).collect();
        for (_, form) in &forms {
            let signature = form.signature();
            let files = signature.split([' ', ',']).skip(1).filter_map(|operand| operand.chars().next());
            let operands: Vec<String> = files.zip(0..).map(|(file, number)| format!("{file}{number}")).collect();
            let access = |register: &str| if register.starts_with('v') { ".16" } else { "" };
            source.extend(operands.iter().map(|register| format!("ld{} {register}, [i0 += m0]\n", access(register))));
            writeln!(
                source,
                "{} {}\nst{} {}, [i0]",
                form.mnemonic,
                operands.join(", "),
                access(&operands[0]),
                operands[0]
            )
            .unwrap();
        }
        source += "halt\n.data\n.balign 16\ndata:\n";
        source.extend((0..forms.len() * 3 * 16).map(|_| format!(".byte {}\n", dice.integer(8))));
        let case = Case { executable: build(&machine, &source), description: format!("{file}\n{source}"), dice };
        let [mut reference, mut actual] = [Engine::Pipeline, FORCED].map(|engine| start(&case.executable, engine));
        let [stop, actual_stop] = [&mut reference, &mut actual].map(|simulator| simulator.run(LIMIT));
        assert!(matches!(stop, Stop::Exited(_)), "{stop:?}\n{}", case.description);
        assert_same(&case, (&mut reference, &stop), (&mut actual, &actual_stop));
    }
}
