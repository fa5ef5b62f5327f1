//! Gives a random machine the features of a DSP: addressing modes, jumps with conditions, hardware loops, bundles,
//! late operands, further register files and caches.

use super::LATENCY_CLASSES;
use crate::generate::Dice;

/// A name, syntax, operands, an address and an update.
const MODES: [[&str; 5]; 14] = [
    ["offset", "[{p} + {o}]", "p: i, o: imm", "add(p, o)", ""],
    ["indexed", "[{p} + {o}]", "p: i, o: m", "add(o, p)", ""],
    ["below", "[{p} below {o}]", "p: i, o: 0..63", "sub(p, o)", ""],
    ["post", "[{p}], {s}", "p: i, s: m", "p", "p = add(p, s)"],
    ["post_constant", "[{p}], {s}", "p: i, s: imm", "p", "p = add(p, s)"],
    ["pre_constant", "[{p} += {s}]", "p: i, s: imm", "add(p, s)", "p = add(p, s)"],
    ["next", "[{p}++]", "p: i", "p", "p = add(p, 4)"],
    ["previous", "[--{p}]", "p: i", "sub(p, 4)", "p = sub(p, 4)"],
    ["scaled", "[{p} + {x} * 4]", "p: i, x: far r", "add(p, shl(resize(x), 2))", ""],
    ["by_general", "[{p} + {x}]", "p: i, x: r", "add(p, resize(x))", ""],
    ["absolute", "@{a}", "a: imm", "a", ""],
    ["general", "({p}) + {o}", "p: far r, o: imm", "add(resize(p), o)", ""],
    ["masked", "[{p}], {s} & {k}", "p: i, s: m, k: imm", "p", "p = or(and(p, not(k)), and(add(p, s), k))"],
    [
        "circular",
        "[{p}], {s} @ {b} % {n}",
        "p: i, s: m, b: i, n: m",
        "p",
        "let x = add(p, s); p = select(uge(x, add(b, n)), sub(x, n), x)",
    ],
];

/// A name, and the keys of an entry whose action is `jump`.
const JUMPS: [[&str; 2]; 8] = [
    [
        "branch",
        r#"each.c = "conditions", mnemonic = "b{c}", operands = "a: r, b: r|imm, to: label", when = "{c}(a, b)""#,
    ],
    [
        "branch_some",
        r#"each.c = ["eq", "slt", "ult"], mnemonic = "j{c}", operands = "a: r, b: r, to: label", when = "{c}(a, b)""#,
    ],
    [
        "branch_zero",
        r#"each.c = ["eq", "ne", "slt"], mnemonic = "j{c}z", operands = "a: far r, to: label", when = "{c}(a, 0)""#,
    ],
    [
        "branch_address",
        r#"each.c = ["ne", "uge"], mnemonic = "ja{c}", operands = "to: label, a: i, b: i|imm", when = "{c}(a, b)""#,
    ],
    ["jtst", r#"operands = "a: r, b: imm, to: label", when = "ne(and(a, b), 0)""#],
    ["jbit", r#"operands = "a: r, n: 0..15, to: label", when = "eq(and(lshr(a, n), 1), 0)""#],
    ["djnz", r#"operands = "n: r, to: label", when = "ne(n, 1)", meaning = "n = sub(n, 1)""#],
    ["dbra", r#"operands = "n: r, to: label", when = "ne(n, 0)", meaning = "n = add(n, -1)""#],
];

/// Instructions of an accumulator file: a name, operands, a meaning, and the chance of having it. `A` stands for the
/// file's type, and `B` for the bits in a word.
const ACCUMULATING: [(&str, &str, &str, u32); 10] = [
    ("amac", "d: acc, a: r, b: r", "d = add(d, mul(sext.A(a), sext.A(b)))", 90),
    ("amsu", "d: acc, a: r, b: r", "d = sub(d, mul(sext.A(a), sext.A(b)))", 50),
    ("ampy", "d: acc, a: r, b: r", "d = mul(sext.A(a), sext.A(b))", 50),
    ("aadd", "d: acc, s: acc", "d = add(d, s)", 50),
    ("amov", "d: acc, s: acc", "d = s", 70),
    ("aset", "d: acc, s: r", "d = sext(s)", 60),
    ("ajoin", "d: acc, low: r, high: r", "d = or(zext.A(low), shl(zext.A(high), B))", 70),
    ("alow", "d: r, s: acc", "d = trunc(s)", 85),
    ("ahigh", "d: r, s: acc", "d = trunc(ashr(s, B))", 80),
    ("ashift", "d: acc, n: 0..15", "d = ashr(d, n)", 40),
];

/// Lines of a machine file, each of which can be deleted, and what it is to `remove`.
#[derive(Default)]
pub(super) struct Features {
    pub lines: Vec<String>,
    pub removed: Vec<&'static str>,
}

/// What the features need to know of the machine.
#[derive(Clone, Copy)]
pub(super) struct Core {
    pub word_bits: u32,
    pub has_mac: bool,
    pub multiply_latency: u32,
}

pub(super) fn choose(dice: &mut Dice, core: Core) -> Features {
    let mut features = Features::default();
    let additions: [fn(&mut Features, &mut Dice, Core); 7] = [
        Features::add_modes,
        Features::add_jumps,
        Features::add_loops,
        Features::add_slots,
        Features::add_late_operand,
        Features::add_accumulators,
        Features::add_caches,
    ];
    let chance = dice.pick(&[0, 30, 60, 60, 90]);
    for add in additions {
        if dice.percent(chance) {
            add(&mut features, dice, core);
        }
    }
    features
}

/// A penalty of a jump's own, now and then.
fn own_penalty(dice: &mut Dice) -> String {
    if dice.percent(35) { format!(", taken = {}", dice.pick(&[0, 1, 4])) } else { String::new() }
}

impl Features {
    fn add_modes(&mut self, dice: &mut Dice, _: Core) {
        let chance = dice.pick(&[0, 15, 30, 50]);
        for [name, syntax, operands, address, update] in MODES {
            if dice.percent(chance) {
                let update = if update.is_empty() { String::new() } else { format!(", update = \"{update}\"") };
                let keys = format!("syntax = \"{syntax}\", operands = \"{operands}\", address = \"{address}\"{update}");
                self.lines.push(format!("addressing.{name} = {{ {keys} }}"));
            }
        }
        if dice.percent(35) {
            self.removed.push("addressing.pre");
        }
    }

    fn add_jumps(&mut self, dice: &mut Dice, _: Core) {
        for [name, keys] in JUMPS {
            if dice.percent(35) {
                self.lines.push(format!("instructions.{name} = {{ action = \"jump\", {keys}{} }}", own_penalty(dice)));
            }
        }
        if dice.percent(20) {
            self.lines.push(format!(
                "instructions.{}.taken = {}",
                dice.pick(&["jmp", "call", "ret"]),
                dice.between(0..=5)
            ));
        }
    }

    fn add_loops(&mut self, dice: &mut Dice, _: Core) {
        self.lines.push(format!("loops.depth = {}", dice.pick(&[1, 1, 2, 2, 4, 8])));
        let operands = format!("count: {}, end: label", dice.pick(&["r|imm", "r|imm", "far r", "r", "imm"]));
        self.lines.push(format!(
            "instructions.loop = {{ action = \"loop\", operands = \"{operands}\"{} }}",
            own_penalty(dice)
        ));
    }

    fn add_slots(&mut self, dice: &mut Dice, _: Core) {
        let mut slots = Vec::new();
        for _ in 0..dice.pick(&[2, 2, 3, 3, 4, 8]) {
            let chance = dice.pick(&[20, 50, 100]);
            let mut kinds = vec![dice.pick(&["alu", "load", "multiply"])];
            for kind in LATENCY_CLASSES.into_iter().chain(["store", "jump"]) {
                if !kinds.contains(&kind) && dice.percent(chance) {
                    kinds.push(kind);
                }
            }
            slots.push(kinds);
        }
        self.lines.push(format!("issue.slots = {slots:?}"));
    }

    fn add_late_operand(&mut self, dice: &mut Dice, core: Core) {
        // To mention a removed entry would bring it back.
        if core.has_mac {
            let operand = dice.pick(&["d", "d", "a"]);
            self.lines.push(format!(
                "instructions.mac.late = {{ {operand} = {} }}",
                dice.between(0..=core.multiply_latency - 1)
            ));
        }
    }

    fn add_accumulators(&mut self, dice: &mut Dice, core: Core) {
        let word = core.word_bits;
        let bits = dice.pick(&[2 * word, 2 * word, 64, 2 * word + 8, word + 8]);
        let count = dice.pick(&[1, 2, 2, 4]);
        self.lines.push(format!("files.acc = {{ prefix = \"a\", count = {count}, bits = {bits} }}"));
        let late = format!(", late = {{ d = {} }}", dice.between(0..=core.multiply_latency - 1));
        for (name, operands, meaning, chance) in ACCUMULATING {
            if dice.percent(chance) {
                let meaning = meaning.replace('A', &format!("i{bits}")).replace('B', &word.to_string());
                let timing =
                    if meaning.contains("mul") { format!(", latency = \"multiply\"{late}") } else { String::new() };
                self.lines.push(format!(
                    "instructions.{name} = {{ operands = \"{operands}\", meaning = \"{meaning}\"{timing} }}"
                ));
            }
        }
        if bits == 2 * word && dice.percent(50) {
            let operands = r#"["d: acc, s: pair", "d: pair, s: acc"]"#;
            self.lines.push(format!("instructions.apair = {{ operands = {operands}, meaning = \"d = s\" }}"));
        }
        if dice.percent(50) {
            self.lines
                .push(r#"instructions.ald = { action = "load", operands = "d: acc", latency = "load" }"#.to_owned());
            self.lines.push(r#"instructions.ast = { action = "store", operands = "s: acc" }"#.to_owned());
        }
    }

    fn add_caches(&mut self, dice: &mut Dice, _: Core) {
        for name in dice.pick(&[&["code"][..], &["data"], &["code", "data"]]) {
            let (line, ways, sets) =
                (dice.pick(&[2, 4, 16, 16, 64]), dice.pick(&[1, 1, 2, 3, 4]), dice.pick(&[1, 2, 16, 64]));
            let (bytes, miss) = (line * ways * sets, dice.pick(&[0, 1, 5, 20]));
            self.lines
                .push(format!("cache.{name} = {{ bytes = {bytes}, line = {line}, ways = {ways}, miss = {miss} }}"));
            if *name == "data" {
                self.lines.push("memory.data.cached = true".to_owned());
            }
        }
    }
}
