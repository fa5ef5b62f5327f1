//! The text form reads back as it is written, and the verifier refuses a breach of each invariant.

use zsim_ir::Module;
use zsim_isa::Machine;
use zsim_mir::{RegisterStage, parse, verify};

const BEFORE_ALLOCATION: &str = r#"function &"odd \"name\""
  slot0: local, size 8, align 4
  slot1: outgoing, size 4, align 16
  label0: b2
  label1: none
  table0: b1, b2, b1
  pool: 0, 128, 255
b0:
    entry =%r0/integer, =%i1/pointer, =%v2/vector
    constant =%i3, slot0+4
    constant =%i4, pool-2
    constant =%i5, label0
    constant =%i6, table0+8
    load.2s =%r7/memory, %i1 {offset -6, member 9, volatile, int 2, in &data, base %i1}
    load.4 =%v8, %i4 {space 1, float, readonly}
    store.4 %i3, slot1 {pointer, in slot1}
    fadd.f32 =%v9, -|%v2|, -%v8
    alloca.8 =%i10, %r0
    stacksave =%i11
    stackrestore %i11
    undefined =%r12
    host.3 %r0, =%r13
    asm "a \\ \"b\"\n%0; c" =%r14@r2, %r0/bank, &data+4, %i1 {output r2, input 0, input i, input m, clobber carry, memory, volatile}
    switch.0 %i6 -> b1, b2
b1: frequency 0.125
    cmp.lt =%p15, %r7, -5
    (!%p15) add =%r16<-%r7/bank, %r0
    (%p15) jump -> b2, b4 probability 0.25
b2:
    phi =%r17, b0: %r0, b1: %r16
    call &callee, %r17/integer, =%r18/integer
    halt %r18
b4:
    unreachable
"#;

const AFTER_ALLOCATION: &str = "function &f
b0:
    entry =r0@, =i0@
    store.4 lr, +sp, -16 {preincrement}
    bank.1
    (p1) load.4 =r8/memory, +i0, m4 {preincrement}
    bank.0
    tailcall i0@, r0@
";

fn read_and_verify(text: &str, stage: RegisterStage) -> Result<String, String> {
    let machine = Machine::preset("z32").unwrap();
    let mut module = Module::new(machine.model);
    let function = parse(text, &machine, &mut module).map_err(|report| report.to_string())?;
    verify(&function, &machine, stage).map_err(|report| report.to_string())?;
    Ok(function.to_text(&machine, &module))
}

/// `body` has `|` between its lines, and follows `b0:`.
#[track_caller]
fn check(stage: RegisterStage, body: &str, complaint: &str) {
    let text = format!("function &f\nb0:\n{}", body.replace('|', "\n"));
    let refusal = read_and_verify(&text, stage).expect_err("it should be refused");
    assert!(refusal.contains(complaint), "{refusal}");
}

#[test]
fn every_kind_of_line_reads_back_as_it_is_written() {
    assert_eq!(read_and_verify(BEFORE_ALLOCATION, RegisterStage::Virtual).unwrap(), BEFORE_ALLOCATION);
    assert_eq!(read_and_verify(AFTER_ALLOCATION, RegisterStage::Allocated).unwrap(), AFTER_ALLOCATION);
    let with_crlf = AFTER_ALLOCATION.replace('\n', " ; a comment\r\n");
    assert_eq!(read_and_verify(&with_crlf, RegisterStage::Allocated).unwrap(), AFTER_ALLOCATION);
}

#[test]
fn a_mistake_in_the_text_is_given_with_its_line() {
    let check = |body, complaint| check(RegisterStage::Virtual, body, complaint);
    check("entry | frobnicate %r0", "line 4: there is no instruction 'frobnicate'");
    check("entry =%r0 | return %i0", "line 4: %0 is in two files");
    check("entry | asm \"open", "line 4: a string has no end");
    check("entry | jump -> b99999999", "line 4: expected a block");
    check("entry | constant =%r0, 5000000000", "line 4: expected a number in range");
    check("entry | return | b0:", "line 5: b0 is defined twice");
}

#[test]
fn blocks_must_have_their_shape() {
    let check = |body, complaint| check(RegisterStage::Virtual, body, complaint);
    check("return", "`entry` must come first");
    check("entry | entry | return", "`entry` must come first");
    check("entry | jump -> b0", "the entry block has a predecessor");
    check("entry", "does not end in a terminator");
    check("entry | return | return", "a terminator before its end");
    check("entry | jump -> b1", "b1: it is empty");
    check("entry | jump -> b1, b2 | b1: | return | b2: | return", "do not suit its terminator");
    check("entry =%r0 | cmp.eq =%p1, %r0, 0 | (%p1) jump -> b1, b1 | b1: | return", "one successor twice");
}

#[test]
fn operands_must_suit_their_instruction() {
    let check = |body, complaint| check(RegisterStage::Virtual, body, complaint);
    check("entry =%r0 | add =%r1, %r0 | return", "not those that it takes");
    check("entry =%r0 | load.4 =%r1, %r0 | return", "not those that it takes");
    check("entry =%i0 | load.4 =%r1, %i0, 4 | return", "not those that it takes");
    check("entry =%r0 | (%r0) constant =%r1<-%r0, 1 | return", "its guard is not a predicate");
    check("entry =%r0 | cmp.eq =%p1, %r0, 0 | (%p1) call &g | return", "cannot be guarded");
    check("entry | constant =%i0, slot0 | return", "its slot does not exist");
    check("entry | constant =r200, 0 | return", "there is no register r200");
}

#[test]
fn virtual_code_must_be_in_ssa_form() {
    let check = |body, complaint| check(RegisterStage::Virtual, body, complaint);
    let diamond =
        "entry =%r0, =%i9 | cmp.eq =%p1, %r0, 0 | (%p1) jump -> b1, b2 | b1: | constant =%r2, 1 | jump -> b2 | b2:";
    check("entry =%r0 | constant =%r0, 1 | return", "%0 is defined twice");
    check("entry | add =%r0<-%r0, 1 | return", "no definition of %0 dominates");
    let [undominated, short_phi, mixed_phi] =
        ["return %r2", "phi =%r3, b1: %r2 | return", "phi =%r3, b1: %r2, b0: %i9 | return"]
            .map(|join| format!("{diamond} | {join}"));
    check(&undominated, "no definition of %2 dominates");
    check(&short_phi, "one argument for each predecessor");
    check(&mixed_phi, "an argument in another file");
    check("entry =%r0 | cmp.eq =%p1, %r0, 0 | (%p1) constant =%r2, 1 | return", "does not read what it writes");
}

#[test]
fn predicates_and_the_carry_must_stay_local() {
    let check = |body: &str, complaint| check(RegisterStage::Virtual, body, complaint);
    let (compare, select) = ("entry =%r0 | cmp.eq =%p1, %r0, 0", "(%p1) constant =%r2<-%r0, 1 | return");
    check(&format!("{compare} | call &g | {select}"), "live across a call");
    check(&format!("{compare} | jump -> b1 | b1: | {select}"), "comes from another block");
    let five: String = (1..=5).map(|n| format!("cmp.eq =%p{n}, %r0, {n} | ")).collect();
    let uses: String = (1..=5).map(|n| format!("(%p{n}) constant =%r1{n}<-%r0, 1 | ")).collect();
    check(&format!("entry =%r0 | {five} {uses} return"), "too many predicates");
    check("entry =%r0 | addc =%r1<-%r0, 1 | call &g | adc =%r2<-%r1, 0 | return", "nothing has set it");
}

#[test]
fn allocated_code_must_have_its_registers() {
    let check = |body, complaint| check(RegisterStage::Allocated, body, complaint);
    check("entry =%r0 | return", "%0 has no place");
    check("entry | jump -> b1 | b1: | phi =r0, b0: r1 | return", "a phi is left");
    check("entry | add =r0<-r1, 1 | return", "a tied operand is in two registers");
    check("entry | return r1@r0", "a fixed operand is in another register");
}

#[test]
fn hardware_loops_must_keep_their_rules() {
    let check = |body: &str, complaint| check(RegisterStage::Allocated, body, complaint);
    let (opening, exit) = ("entry | beginloop r0 | jump -> b1 | b1:", "b2: | return");
    check(&format!("{opening} | call &g | endloop -> b1, b2 | {exit}"), "has a call or a return");
    check(&format!("{opening} | (p0) jump -> b2, b3 | b3: | endloop -> b1, b2 | {exit}"), "b2: ");
    check(&format!("{opening} | jump -> b3 | b3: | endloop -> b3, b2 | {exit}"), "does not go back to the header");
    check(&format!("{opening} | jump -> b1"), "never ends");
    check(&format!("{opening} | neg +r1 | loophead -> b3, b2 | b3: | jump -> b1 | {exit}"), "stand alone");
    check(&format!("entry | jump -> b1 | b1: | endloop -> b1, b2 | {exit}"), "no hardware loop is open");
    check(&format!("entry | beginloop 3 | neg +r1 | jump -> b1 | b1: | endloop -> b1, b2 | {exit}"), "just before");
    check("entry | beginloop i0 | jump -> b1 | b1: | endloop -> b1, b2 | b2: | return", "not those that it takes");

    let (latch, ends) = ("b1: | endloop -> b1, b2", "b2: | return | b3: | return");
    check(&format!("entry | beginloop r0 | loophead.skip -> b1, b3 | {latch} | {ends}"), "when it is skipped");
    let side_entrance = "entry | (p0) jump -> b1, b4 | b4: | beginloop r0 | jump -> b1";
    check(&format!("{side_entrance} | b1: | (p1) jump -> b1, b2 | b2: | unreachable"), "enters or leaves");
}
