//! Encodings that are derived from a machine file.

use rand::prelude::*;
use zsim_isa::*;

use crate::{extend, find};

const WIDE: &str = r#"
[instructions.wide]
operands = "d: pair, a: r, b: far r, c: m, n: 0..999, k: imm64"
meaning = "d = add(resize(add(add(a, b), add(resize(c), n))), resize(k))"
"#;

fn random_instruction(machine: &Machine, form: FormId, at: u32, random: &mut StdRng) -> Instruction {
    let small = |random: &mut StdRng, limit: u32| random.random_range(0..limit) >> random.random_range(0..3);
    let operands = machine.form(form).operands.iter().map(|spec| match spec.kind {
        OperandKind::Register(spec) => loop {
            let register = Register::new(spec.file, small(random, machine.count(spec.file)) as u8);
            let [absolute, negate] = [(); 2].map(|()| spec.modifiers.is_some() && random.random_ratio(1, 4));
            if machine.admits(spec, register) {
                break Operand::Register(register, Modifiers { absolute, negate });
            }
        },
        OperandKind::Number { limit } => Operand::Value { value: small(random, limit).into(), symbolic: false },
        kind => {
            let near =
                (1_i64 << random.random_range(0..34)) * random.random_range(-1..=1) + random.random_range(-2..=2);
            let (base, symbolic) =
                if kind == OperandKind::Target { (at, false) } else { (0, random.random_ratio(1, 4)) };
            Operand::Value { value: (near + i64::from(base)) as u64 & mask(machine.value_bits(kind)) as u64, symbolic }
        }
    });
    let operands = operands.collect();
    let guard = Guard { predicate: small(random, machine.registers.predicate) as u8, negated: random.random() };
    Instruction { form, guard: (machine.takes_guard(machine.form(form)) && random.random()).then_some(guard), operands }
}

fn machines() -> Vec<Machine> {
    let smallest = "banks = { count = 1, registers = 4, memory_registers = 2 }
        registers = { index = 3, modify = 1, predicate = 1 }";
    let largest = "banks = { count = 8, registers = 32 }
        registers = { index = 32, modify = 32, predicate = 16, vector = 256 }";
    let odd = "banks = { count = 3, registers = 7 }\nregisters = { index = 5, predicate = 3, vector = 9 }";
    let custom = [("z32", smallest), ("z32", largest), ("z24", odd)];
    let custom = custom.map(|(preset, text)| extend(preset, &format!("{text}{WIDE}")).unwrap());
    PRESETS.map(|name| Machine::preset(name).unwrap()).into_iter().chain(custom).collect()
}

#[test]
fn every_instruction_decodes_to_itself_at_every_length() {
    let random = &mut StdRng::seed_from_u64(1);
    for machine in machines() {
        for (form, _) in machine.forms().flat_map(|form| std::iter::repeat_n(form, 60)) {
            let at = random.random_range(1..60_000);
            let instruction = random_instruction(&machine, form, at, random);
            for least in 1..=5 {
                let parcels = machine.encode_at_least(&instruction, at, least);
                assert!(parcels.len() as u32 >= least);
                assert_eq!(machine.decode_from(&parcels, at), Some((instruction.clone(), parcels.len() as u32)));
                assert_eq!(machine.decode_from(&parcels[..parcels.len() - 1], at), None);
            }
        }
    }
}

#[test]
fn the_first_parcel_gives_the_length_and_zero_is_no_instruction() {
    let random = &mut StdRng::seed_from_u64(2);
    for machine in machines() {
        assert_eq!(machine.decode(&[0; 9], 0), None);
        for first in 0..=u16::MAX {
            let mut lengths = [(); 2].map(|()| {
                let mut parcels: [u16; 9] = random.random();
                parcels[0] = first;
                machine.decode(&parcels, 0).map(|(_, length)| length)
            });
            lengths.sort();
            assert!(lengths[0].is_none() || lengths[0] == lengths[1]);
        }
    }
}

#[test]
fn adding_or_removing_changes_no_other_encoding() {
    let random = &mut StdRng::seed_from_u64(3);
    let before = extend("z16", WIDE).unwrap();
    let additions = r#"remove = ["rol"]
        memory.far = { space = 3, origin = 16, bytes = 100 }
        instructions.mul = {}
        instructions.first = { like = "add", meaning = "d = popcount(s)" }"#;
    let after = extend("z16", &format!("{additions}{WIDE}")).unwrap();
    assert!(["mul r, r", "first r, imm", "ld.s3 r, [i]"].iter().all(|signature| find(&after, signature).is_some()));
    for (id, form) in before.forms().filter(|(_, form)| form.mnemonic != "rol") {
        for _ in 0..20 {
            let old = random_instruction(&before, id, 100, random);
            let new = Instruction { form: find(&after, &form.signature()).unwrap().0, ..old.clone() };
            assert_eq!(before.encode(&old, 100), after.encode(&new, 100));
        }
    }
}

#[test]
fn a_stored_machine_comes_back_whole_and_damage_never_panics() {
    let random = &mut StdRng::seed_from_u64(4);
    for machine in machines() {
        let bytes = machine.to_bytes();
        assert!(Machine::from_bytes(&bytes).unwrap() == machine);
        assert!(Machine::from_bytes(&bytes[..bytes.len() - 1]).is_err());
        for _ in 0..200 {
            let mut damaged = bytes.clone();
            let reach = if random.random() { 300 } else { bytes.len() };
            damaged[random.random_range(0..reach)] ^= 1 << random.random_range(0..8);
            let Ok(loaded) = Machine::from_bytes(&damaged) else { continue };
            for _ in 0..200 {
                let Some((instruction, _)) = loaded.decode(&random.random::<[u16; 9]>(), 0) else { continue };
                assert!(!loaded.display(&instruction).to_string().is_empty());
                if let Some(meaning) = loaded.form(instruction.form).computation() {
                    meaning.evaluate(&mut Vec::new(), |_| random.random());
                }
            }
        }
    }
}
