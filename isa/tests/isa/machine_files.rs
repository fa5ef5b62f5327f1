//! What machine files can say, and what the presets do say.

use zsim_isa::*;

use crate::{extend, find};

/// The results of a form's meaning, given its operands' values.
fn results(machine: &Machine, signature: &str, operands: &[u128]) -> Vec<u128> {
    let Some(meaning) = find(machine, signature).unwrap().1.computation() else { panic!("{signature}") };
    let mut values = Vec::new();
    let read = |place| if let Place::Operand(index) = place { operands[usize::from(index)] } else { 0 };
    meaning.evaluate(&mut values, read).unwrap();
    meaning.results.iter().map(|(_, node)| values[usize::from(node.0)]).collect()
}

#[test]
fn presets_have_the_numbers_of_the_manual() {
    let expected = [
        ("z32", [32, 32, 4, 8, 8, 8, 4, 16, 4096], [true, true, true], [1, 3]),
        ("z24", [24, 16, 2, 8, 8, 4, 2, 0, 16], [true, true, false], [1, 3]),
        ("z16", [16, 16, 2, 8, 4, 2, 1, 0, 16], [false, false, false], [1, 3]),
        ("zv", [32, 32, 1, 16, 8, 8, 4, 256, 4096], [true, true, true], [2, 1]),
    ];
    for (name, sizes, features, latencies) in expected {
        let machine = Machine::preset(name).unwrap();
        let Machine { model, banks, registers: RegisterCounts { index, modify, predicate, vector }, .. } = machine;
        let null_ends = machine.regions[0].origin;
        let found = [
            model.word_bits,
            model.pointer_bits,
            banks.count,
            banks.registers,
            index,
            modify,
            predicate,
            vector,
            null_ends,
        ];
        assert_eq!(found, sizes, "{name}");
        let has = |signature| find(&machine, signature).is_some();
        assert_eq!([machine.predication, has("mac r, r, r"), has("div r, r")], features, "{name}");
        let latency = |class| machine.classes.iter().find(|it| it.name == class).unwrap().latency;
        assert_eq!(["alu", "float"].map(latency), latencies, "{name}");
        assert_eq!(has("ld.s11 r, [i += m]"), name == "zv");
    }
}

#[test]
fn a_file_says_only_what_differs() {
    let text = r#"remove = ["div", "divu", "rem", "remu"]

        [banks]
        far_penalty = 2

        [instructions.absdiff]
        operands = "d: r, s: r"
        meaning = "d = select(slt(d, s), sub(s, d), sub(d, s))"
        latency = "alu""#;
    let machine = extend("z32", text).unwrap();
    assert_eq!((machine.name.as_str(), machine.banks.far_penalty, machine.banks.count), ("mine", 2, 4));
    assert!(find(&machine, "rem r, imm").is_none());
    assert_eq!(results(&machine, "absdiff r, r", &[0xffff_fffd, 4]), [7]);
}

#[test]
fn meanings_have_pairs_wide_intermediates_names_and_two_results() {
    let text = r#"latency.slow = 4
        occupancy.slow = 2

        [instructions.macq]
        operands = "sum: pair, a: r, b: r"
        meaning = "sum = add(sum, shl(mul(sext(a), sext(b)), 1))"
        latency = "slow"

        [instructions.saturate]
        operands = "d: r, sum: pair"
        meaning = """
            let high = ashr(sext.i56(sum), 23)
            d = select(sgt(high, 0x7fffff), 0x7fffff, select(slt(high, -0x800000), -0x800000, trunc(high)))
        """

        [instructions.swap]
        operands = "a: r, b: r"
        meaning = "a = b; b = a""#;
    let machine = extend("z24", text).unwrap();
    assert_eq!(results(&machine, "macq pair, r, r", &[1, 0xc0_0000, 0x40_0000]), [0xe000_0000_0001]);
    assert_eq!(results(&machine, "saturate r, pair", &[0, 0x7000_0000_0000]), [0x7f_ffff]);
    assert_eq!(results(&machine, "saturate r, pair", &[0, 0x8000_0000_0000]), [0x80_0000]);
    assert_eq!(results(&machine, "saturate r, pair", &[0, 5 << 23]), [5]);
    assert_eq!(results(&machine, "swap r, r", &[1, 2]), [2, 1]);
    let (_, form) = find(&machine, "macq pair, r, r").unwrap();
    assert_eq!((form.latency, form.occupancy), (4, 2));
}

#[test]
fn families_are_built_from_others_as_those_stood() {
    let text = r#"instructions.mul = { operands = "x: r, y: r, z: r", meaning = "x = mul(y, z)" }
        instructions.set = { like = "cmp", mnemonic = "set.{condition}", operands = "a: r, b: r|imm", meaning = "a = zext({condition}(a, b))" }"#;
    let machine = extend("z32", text).unwrap();
    assert_eq!(results(&machine, "set.ltu r, imm", &[1, 0xffff_ffff]), [1]);
    assert_eq!(results(&machine, "set.lt r, r", &[1, 0xffff_ffff]), [0]);
    assert!(find(&machine, "mul r, r").is_none());
    assert_eq!(find(&machine, "mulh r, imm").unwrap().1.latency, 3);
}

#[test]
fn removal_takes_entries_mnemonics_and_single_forms() {
    let machine = extend("z32", r#"remove = ["add", "cmp.le", "fmul.f64", "shl r, r"]"#).unwrap();
    for gone in ["add r, r", "cmp.le p, i, imm", "fmul.f64.x2 v, v, v", "shl r, r"] {
        assert!(find(&machine, gone).is_none(), "{gone}");
    }
    for kept in ["add i, m", "sub r, r", "cmp.leu p, r, r", "fmul.f64x2 v, v, v", "shl r, imm"] {
        assert!(find(&machine, kept).is_some(), "{kept}");
    }
}

#[test]
fn settings_apply_in_order_and_narrow_the_memory_with_the_pointers() {
    let settings = [
        "latency.load=9",
        "latency.load = 5",
        "occupancy.load=latency",
        "remove=mul,mac",
        "word_bits=16",
        "pointer_bits=16",
    ];
    let machine = Machine::load("z32", &settings.map(String::from)).unwrap();
    let (_, load) = find(&machine, "ld r, [i]").unwrap();
    assert_eq!((load.latency, load.occupancy), (5, 5));
    assert!(find(&machine, "mac r, r, r").is_none());
    assert_eq!((machine.regions[0].origin, machine.regions[0].end()), (16, 65536));
}

#[test]
fn retiming_equals_loading_and_refuses_other_keys() {
    let settings = ["latency.divide=7", "memory.data.wait_states=2", "banks.far_penalty=0"].map(String::from);
    let mut machine = Machine::preset("z32").unwrap();
    machine.retime(&settings).unwrap();
    assert!(machine == Machine::load("z32", &settings).unwrap());
    let refused =
        [("banks.count=2", "compiled again"), ("latency.lod=2", "'latency.load'?"), ("latency.load=0", "from 1")];
    for (setting, message) in refused {
        assert!(machine.retime(&[setting.to_owned()]).unwrap_err().to_string().contains(message), "{setting}");
    }
}

#[test]
fn differences_are_named() {
    let difference = |text| Machine::preset("z32").unwrap().difference(&extend("z32", text).unwrap());
    assert_eq!(difference(""), None);
    assert_eq!(difference("banks.count = 2").unwrap(), "banks.count is 4 in the first and 2 in the second");
    assert_eq!(difference("remove = 'clz'").unwrap(), "only the first has 'clz r'");
    assert_eq!(difference("instructions.clz.meaning = 'd = ctz(d)'").unwrap(), "they define 'clz r' differently");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let clean =
        "extends = 'z16'\n[instructions.x]\noperands = 'd: r'\nmeaning = '''\nlet y = not(d)\nd = neg(y)\n'''\n";
    let saved = format!("\u{FEFF}{}", clean.replace('\n', "\r\n"));
    assert!(Machine::parse("m.toml", clean, &[]).unwrap() == Machine::parse("m.toml", &saved, &[]).unwrap());
}

#[test]
fn the_examples_in_the_manual_load() {
    let page =
        [include_str!("../../../docs/machine-files.md"), include_str!("../../../docs/machine-features.md")].concat();
    let examples: Vec<_> = page.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let machines: Vec<_> = examples.iter().map(|text| Machine::parse("example.toml", text, &[]).unwrap()).collect();
    assert_eq!(results(&machines[3], "maxu r, imm", &[1, 0xffff_ffff]), [0xffff_ffff]);
}
