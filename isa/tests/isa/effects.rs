//! Effects, timing and the calling convention, against the manual.

use zsim_isa::{
    Convention, File, Guard, Instruction, LinearAddress, Machine, Modifiers, Operand, Passing, Place, Register,
    Scoreboard, Stall, StraightLine, TransferKind,
};

use crate::{extend, find};

fn register(machine: &Machine, name: &str) -> Register {
    machine.register_named(name).unwrap()
}

/// An instruction from a form's signature and its operands, which are register names or numbers.
fn instruction(machine: &Machine, signature: &str, operands: &str) -> Instruction {
    let operand = |text: &str| match text.parse() {
        Ok(value) => Operand::Value { value, symbolic: false },
        Err(_) => Operand::Register(register(machine, text), Modifiers::default()),
    };
    let form = find(machine, signature).unwrap().0;
    Instruction { form, guard: None, operands: operands.split_whitespace().map(operand).collect() }
}

#[test]
fn actions_stand_for_meanings() {
    let machine = extend("z32", "").unwrap();
    let form = |signature| find(&machine, signature).unwrap().1;
    let link = machine.link_register();

    assert!(form("call label").meaning.writes(Place::Pc) && form("call label").meaning.writes(Place::Register(link)));
    assert_eq!(form("ret").effects.implicit_reads[..], [link]);
    let kinds = ["jmp i", "call i", "ret", "nop"].map(|signature| form(signature).effects.transfer_kind());
    assert_eq!(kinds, [Some(TransferKind::Jump), Some(TransferKind::Call), Some(TransferKind::Return), None]);
    assert!(form("host number").effects.drains() && form("halt").effects.drains());
    assert!(form("add r, r").computation().is_some() && form("bank number").computation().is_none());

    let load = form("ld.h r, [i += m]").effects.access.unwrap();
    assert_eq!((load.access.bytes, load.access.signed, load.is_store), (2, true, false));
    assert_eq!(load.linear, Some(LinearAddress { base: 1, displacement: Some(2), step: Some(2) }));
}

#[test]
fn the_manuals_example_takes_eight_cycles() {
    let machine = extend("z32", "").unwrap();
    let code = [
        ("ld r, [i]", "r0 i0"),
        ("mov m, imm", "m0 4"),
        ("ld r, [i += m]", "r1 i0 m0"),
        ("mul r, r", "r0 r1"),
        ("ret", ""),
    ];
    let mut listing = StraightLine::new(&machine);
    let cycles =
        code.map(|(signature, operands)| listing.cost(&instruction(&machine, signature, operands).into()).cycles());
    assert_eq!(cycles, [1, 1, 1, 2, 3]);
}

#[test]
fn a_call_writes_the_link_register_with_its_latency() {
    let machine = extend("z32", "latency.alu = 5").unwrap();
    let guard = Some(Guard { predicate: 0, negated: false });
    let mut listing = StraightLine::new(&machine);
    listing.cost(&Instruction { guard, ..instruction(&machine, "call label", "1") }.into());
    assert_eq!(listing.cost(&instruction(&machine, "mov r, lr", "r0 lr").into()).causes(), "data 4");
}

#[test]
fn a_pair_is_far_once_and_both_its_halves_are_awaited() {
    let wide = "instructions.wide = { operands = 'd: r, s: pair', meaning = 'd = trunc(s)' }";
    let machine = extend("z32", wide).unwrap();
    let mut scoreboard = Scoreboard::default();
    scoreboard.reserve(register(&machine, "r9"), 3);
    let stalls = scoreboard.issue(&machine.timing(&instruction(&machine, "wide r, pair", "r0 r8"), 0));
    assert_eq!((stalls.get(Stall::Data), stalls.get(Stall::Far)), (3, 1));
}

#[test]
fn a_pointer_that_finds_no_index_register_takes_an_integer_one() {
    let machine = extend("z16", "").unwrap();
    let files = [File::General, File::Index, File::Index, File::Index].into_iter().chain([File::General; 5]);
    let (places, stack_bytes) = Convention::new(&machine).place(&machine, files);
    let in_registers = "r0 i0 i1 r1 r2 r3 r4 r5".split(' ').map(|name| Passing::Register(register(&machine, name)));
    assert_eq!(places, in_registers.chain([Passing::Stack(0)]).collect::<Vec<_>>());
    assert_eq!(stack_bytes, 2);
}

#[test]
fn a_new_addressing_mode_moves_no_encoding() {
    let offset = "addressing.offset = { syntax = '[{p} + {o}]', operands = 'p: i, o: imm', address = 'add(p, o)' }";
    let [before, after] = ["", offset].map(|text| extend("z32", text).unwrap());
    assert!(find(&after, "ld r, [i + imm]").is_some());
    let encoded = |machine: &Machine| machine.encode(&instruction(machine, "st.h r, [i += m]", "r9 i1 m2"), 1);
    assert_eq!(encoded(&before), encoded(&after));
}

#[test]
fn a_wrong_addressing_mode_is_refused_with_its_cause() {
    let cases = [
        ("syntax = '[{p}]', operands = 'p: i'", "needs 'address'"),
        ("syntax = '[{q}]', operands = 'p: i', address = 'p'", "'q' is not an operand of this mode"),
        ("syntax = '[{p}]', operands = 'p: i, s: m', address = 'add(p, s)'", "must have {s} exactly once"),
        (
            "syntax = '[{p}], {s}', operands = 'p: i, s: m', address = 'p'",
            "neither the address nor the update uses 's'",
        ),
        ("syntax = '[{p}];', operands = 'p: i', address = 'p'", "cannot have ';'"),
        ("syntax = '[ {p} ]', operands = 'p: i', address = 'neg(p)'", "is defined twice"),
        ("syntax = '({p})', operands = 'p: i', address = 'trunc.i8(p)'", "gives i8 where i32 is needed"),
    ];
    for (keys, cause) in cases {
        let message = extend("z32", &format!("addressing.mine = {{ {keys} }}")).unwrap_err();
        assert!(message.contains(cause), "{keys}: {message}");
    }
}

#[test]
fn a_description_with_an_unknown_section_asks_for_a_newer_zsim() {
    let mut bytes = extend("z32", "").unwrap().to_bytes();
    let tag = bytes.windows(8).position(|window| window == b"patterns").unwrap();
    bytes[tag..tag + 8].copy_from_slice(b"wormhole");
    let message = Machine::from_bytes(&bytes).unwrap_err().to_string();
    assert!(message.contains("'wormhole', which this zsim does not know; update zsim"), "{message}");
}
