//! Makes machine files. Each line after the first is one difference from `z32`, so that any can be deleted.

mod features;

use std::fmt::Write;

use super::{Dice, timer};

/// The least that `zsim machine check` accepts.
pub const SMALLEST: &str = "extends = \"z32\"
banks = { count = 1, registers = 4, memory_registers = 2 }
registers = { index = 3, modify = 1, predicate = 1, vector = 0 }
";

/// Instructions that every machine can do without, in the groups that they go in.
const REMOVABLE: [&[&str]; 16] = [
    &["div", "divu", "rem", "remu"],
    &["rem", "remu"],
    &["mul", "mulh", "mulhu", "mac"],
    &["mulh", "mulhu"],
    &["mulh"],
    &["mac"],
    &["addc", "subc", "adc", "sbc"],
    &["rol"],
    &["clz"],
    &["neg", "not"],
    &["sext", "zext"],
    &["tst"],
    &["fmad"],
    &["fdiv", "fsqrt"],
    &["fmin", "fmax"],
    &["vmul", "vneg", "vnot"],
];

/// Instructions that users add: a name, operands and a meaning. `W` stands for the type twice as wide as a word.
const ADDABLE: [[&str; 3]; 18] = [
    ["absdiff", "d: r, s: r", "d = select(slt(d, s), sub(s, d), sub(d, s))"],
    ["min", "d: r, s: r|imm", "d = select(slt(d, s), d, s)"],
    ["maxu", "d: r, s: r", "d = select(ugt(d, s), d, s)"],
    ["abs", "d: r", "d = select(slt(d, 0), neg(d), d)"],
    ["andn", "d: r, s: r", "d = and(d, not(s))"],
    ["add3", "d: r, a: r, b: r|imm", "d = add(a, b)"],
    ["rsub", "d: r, s: r|imm", "d = sub(s, d)"],
    ["shadd", "d: r, s: r, n: 0..3", "d = add(d, shl(s, n))"],
    ["msub", "d: r, a: r, b: r", "d = sub(d, mul(a, b))"],
    ["popc", "d: r, s: r", "d = popcount(s)"],
    ["ctz", "d: r", "d = ctz(d)"],
    ["slt", "d: r, a: r, b: r", "d = zext(slt(a, b))"],
    ["divrem", "q: r, r: r", "q = udiv(q, r); r = urem(q, r)"],
    ["butterfly", "a: r, b: r", "a = add(a, b); b = sub(a, b)"],
    ["mulw", "d: pair, a: r, b: r", "d = mul(zext.W(a), zext.W(b))"],
    ["macw", "d: pair, a: r, b: r", "d = add(d, mul(sext.W(a), sext.W(b)))"],
    ["mulq", "d: r, s: r", "d = trunc(ashr(mul(sext.W(d), sext.W(s)), 15))"],
    ["index", "d: i, s: r", "d = add(d, resize(s))"],
];

const LATENCY_CLASSES: [&str; 7] = ["alu", "load", "load_address", "transfer", "multiply", "float", "divide"];

/// A random meaning over the operands `d`, `a` and `b`.
fn expression(dice: &mut Dice, depth: u32) -> String {
    if depth == 0 {
        return dice.pick(&["d", "a", "b"]).to_owned();
    }
    let first = expression(dice, depth - 1);
    let shallower = dice.between(0..=depth - 1);
    let second = expression(dice, shallower);
    match dice.between(0..=6) {
        0 => format!("{}({first}, {})", dice.pick(&["shl", "lshr", "ashr", "and", "add"]), dice.between(1..=15)),
        1 => format!("{}({first})", dice.pick(&["not", "neg"])),
        2 => format!("select({}({first}, {second}), {first}, b)", dice.pick(&["eq", "slt", "ult", "sge"])),
        _ => format!("{}({first}, {second})", dice.pick(&["add", "sub", "and", "or", "xor", "mul"])),
    }
}

fn added_instructions(dice: &mut Dice, word_bits: u32) -> Vec<[String; 3]> {
    let wide = format!("i{}", word_bits * 2);
    let chance = dice.pick(&[0, 10, 30]);
    let known = ADDABLE.into_iter().filter(|_| dice.percent(chance));
    let mut added: Vec<[String; 3]> = known.map(|parts| parts.map(|part| part.replace('W', &wide))).collect();
    for number in 0..dice.pick(&[0, 0, 1, 2]) {
        let meaning = expression(dice, 2);
        let is_read = |name: &&str| meaning.split(['(', ')', ',', ' ']).any(|word| word == *name);
        let sources: String = ["a", "b"].into_iter().filter(is_read).map(|name| format!(", {name}: r")).collect();
        added.push([format!("custom{number}"), format!("d: r{sources}"), format!("d = {meaning}")]);
    }
    added
}

/// The text of a machine file. With `only_32_bits`, its words and pointers are those of `z32`, and it has no
/// devices.
pub fn file(dice: &mut Dice, only_32_bits: bool) -> String {
    let (word, pointer) = match only_32_bits {
        true => (32, 32),
        false => dice.pick(&[(32, 32), (32, 32), (32, 32), (32, 16), (24, 16), (16, 16)]),
    };
    // Slow loads make the scheduler keep many values in flight, which tells most where few registers can take them.
    let is_slow = dice.percent(35);
    let banks = if is_slow { dice.pick(&[1, 2, 3, 4, 4, 8]) } else { dice.pick(&[1, 1, 2, 2, 3, 4, 8]) };
    let registers = if is_slow { dice.pick(&[4, 6, 8, 8, 8, 32]) } else { dice.pick(&[4, 4, 5, 6, 8, 8, 12, 16, 32]) };
    let memory_registers = if is_slow { dice.pick(&[2, 2, 2, 3]) } else { dice.pick(&[2, 2, 3, 4, 32]) };
    let index_registers = if is_slow { dice.pick(&[3, 3, 3, 4, 8]) } else { dice.pick(&[3, 3, 4, 5, 8, 16, 32]) };
    let mut numbers = vec![
        ("word_bits", word),
        ("pointer_bits", pointer),
        ("immediate_bits", dice.pick(&[1, 4, 8, 12, 16, 32])),
        ("banks.count", banks),
        ("banks.registers", registers),
        ("banks.memory_registers", memory_registers.min(registers)),
        ("banks.far_penalty", if is_slow { dice.pick(&[0, 1, 1]) } else { dice.pick(&[0, 1, 1, 2, 5]) }),
        ("banks.switch_penalty", dice.pick(&[0, 0, 1, 1, 4])),
        ("registers.index", index_registers),
        ("registers.modify", dice.pick(&[1, 1, 2, 3, 8, 32])),
        ("registers.predicate", dice.pick(&[1, 1, 2, 4, 16])),
        ("registers.vector", if word == 32 { dice.pick(&[0, 4, 5, 8, 16, 256]) } else { dice.pick(&[0, 0, 0, 8]) }),
        ("penalty.taken_branch", dice.pick(&[0, 1, 2, 2, 7])),
        ("penalty.long_immediate", dice.pick(&[0, 1, 1, 3])),
    ];
    numbers.extend(dice.percent(25).then(|| ("memory.data.wait_states", dice.between(1..=3))));
    let mut lines = vec!["extends = \"z32\"".to_owned(), format!("predication = {}", dice.percent(70))];
    lines.extend(numbers.into_iter().map(|(key, value)| format!("{key} = {value}")));
    let mut multiply_latency = 3;
    for class in LATENCY_CLASSES {
        let latency = if is_slow && (class == "load" || dice.percent(15)) {
            Some(dice.pick(&[7, 8, 12, 20, 40]))
        } else {
            dice.percent(40).then(|| dice.between(1..=6))
        };
        if let Some(latency) = latency {
            lines.push(format!("latency.{class} = {latency}"));
            if class == "multiply" {
                multiply_latency = latency;
            }
        }
        lines.extend(dice.percent(10).then(|| format!("occupancy.{class} = {}", dice.pick(&["2", "\"latency\""]))));
    }
    if dice.percent(15) {
        lines.push(format!(
            "memory.other = {{ space = 11, origin = 4096, bytes = 32768, wait_states = {} }}",
            dice.between(0..=3)
        ));
    }
    let chance = dice.pick(&[0, 10, 30]);
    let mut removed: Vec<&str> = REMOVABLE.into_iter().filter(|_| dice.percent(chance)).flatten().copied().collect();
    let core = features::Core { word_bits: word, has_mac: !removed.contains(&"mac"), multiply_latency };
    let features = features::choose(dice, core);
    lines.extend(features.lines);
    removed.extend(features.removed);
    if !only_32_bits && dice.percent(30) {
        lines.extend(timer::machine_lines(dice, banks));
    }
    removed.sort_unstable();
    removed.dedup();
    if !removed.is_empty() {
        lines.push(
            removed.iter().fold("remove = [\n".to_owned(), |list, name| format!("{list}    \"{name}\",\n")) + "]",
        );
    }
    let mut text = lines.join("\n") + "\n";
    for [name, operands, meaning] in added_instructions(dice, word) {
        let latency = dice.pick(&["alu", "alu", "multiply"]);
        let entry = format!("operands = \"{operands}\", meaning = \"{meaning}\", latency = \"{latency}\"");
        writeln!(text, "instructions.{name} = {{ {entry} }}").expect("a string takes any text");
    }
    text
}
