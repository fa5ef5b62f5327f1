//! LLVM text in; the interpreter's result, or a message, out.

use zsim_host::Host;
use zsim_ir::interp::{self, Checks, Options};
use zsim_isa::{Machine, PRESETS};

const SAMPLER: &str = include_str!("sampler.ll");

fn status(machine: &Machine, text: &str) -> u8 {
    let module = zsim_llvm::read("t.ll", text.into(), machine.model, None).unwrap_or_else(|report| panic!("{report}"));
    let options = Options { entry: "main", checks: Checks::Off, ..Options::default() };
    interp::run(&module, machine, &mut Host::capturing(["t"], Vec::new()), &options).end.unwrap()
}

fn machines() -> [Machine; PRESETS.len()] {
    PRESETS.map(|name| Machine::preset(name).unwrap())
}

#[track_caller]
fn refuses(preset: &str, text: &str, expected: &str) {
    let report =
        zsim_llvm::read("t.ll", text.into(), Machine::preset(preset).unwrap().model, None).unwrap_err().to_string();
    assert!(report.contains(expected), "{report}");
}

#[test]
fn instructions_and_intrinsics_give_the_reference_results() {
    for machine in machines() {
        for line in include_str!("results.txt").lines().skip(1) {
            let [ty, expected, body] = line.split(" ; ").collect::<Vec<_>>()[..] else { panic!("{line}") };
            let check =
                format!("%same = icmp eq {ty} %r, {expected}\n%status = select i1 %same, i8 42, i8 1\nret i8 %status");
            let text = format!("define i8 @main() {{\n{}\n{check}\n}}", body.replace('|', "\n"));
            assert_eq!(status(&machine, &text), 42, "on {}: {line}", machine.name);
        }
    }
}

#[test]
fn the_sampler_runs_on_every_preset_and_as_editors_save_it() {
    for machine in machines() {
        assert_eq!(status(&machine, SAMPLER), 0, "on {}", machine.name);
        assert_eq!(status(&machine, &format!("\u{FEFF}{}", SAMPLER.replace('\n', "\r\n"))), 0);
    }
}

#[test]
fn variable_arguments_are_aligned_as_the_caller_packs_them() {
    let text = "define i64 @second(i8 %n, ...) {
          %list = alloca ptr
          call void @llvm.va_start.p0(ptr %list)
          %a = va_arg ptr %list, i16
          %b = va_arg ptr %list, i64
          ret i64 %b
        }
        define i8 @main() {
          %b = call i64 (i8, ...) @second(i8 0, i16 1, i64 77)
          %r = trunc i64 %b to i8
          ret i8 %r
        }";
    machines().iter().for_each(|machine| assert_eq!(status(machine, text), 77));
}

#[test]
fn a_large_variable_gets_the_alignment_that_llvm_assumes() {
    let text = "target datalayout = \"e-p:32:32\"\n@bytes = global [76 x i8] undef";
    let module = zsim_llvm::read("t.ll", text.into(), zsim_ir::DataModel::ILP32, None).unwrap();
    assert_eq!(module.data[module.find("bytes").unwrap()].as_ref().unwrap().align, 16);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    refuses("z32", "define fp128 @f() { ret fp128 0xL0 }", "the type fp128 is not supported");
    refuses(
        "z32",
        "define void @f(i32* %p) { ret void }",
        "t.ll:1:16: error: typed pointers are from LLVM 14 and before; write 'ptr'",
    );
    refuses("z32", "@p = global i8 addrspace(11)* null", "write 'ptr addrspace(11)'");
    refuses("z32", "target triple = \"x86_64-pc-linux-gnu\"", "clang --target=riscv32");
    refuses("z24", "target triple = \"riscv32\"", "32-bit int and 32-bit pointers, but this machine has 24 and 16");
    refuses(
        "z32",
        "define ptr @f() {\n%r = call ptr @llvm.frameaddress.p0(i32 0)\nret ptr %r }",
        "'llvm.frameaddress.p0'",
    );
    refuses("z32", "define i32 @f(i32 %count) { ret i32 %cuont }", "'%cuont' is never defined; did you mean 'count'?");
    refuses("z32", "define i32 @f(i8 %a) { ret i32 %a }", "this is i8, and not i32");
    refuses("z32", "%t = type { %t }\n@a = global %t zeroinitializer", "nest at most 256 deep");
}

#[test]
fn mutations_never_panic() {
    let bodies = include_str!("results.txt").lines().skip(1).filter_map(|line| line.splitn(3, " ; ").last());
    let functions = bodies
        .enumerate()
        .map(|(n, body)| format!("define void @f{n}() {{\n{}\nret void\n}}\n", body.replace('|', "\n")));
    let texts: Vec<String> = functions.chain(std::iter::repeat_n(SAMPLER.to_owned(), 8)).collect();
    let pieces = |text: &str| text.split_inclusive([' ', '\n', '(', ',']).map(str::to_owned).collect::<Vec<_>>();
    let (texts, mut state) = (texts.iter().map(|text| pieces(text)).collect::<Vec<_>>(), 1u64);
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    for _ in 0..40_000 {
        let (mut text, donor) = (texts[below(texts.len())].clone(), &texts[below(texts.len())]);
        let (old, new) = (text[below(text.len())].clone(), &donor[below(donor.len())]);
        // Changing every copy of a type keeps more of the text well formed.
        let everywhere = below(2) == 0;
        text.iter_mut()
            .filter(|piece| **piece == old && (everywhere || below(2) == 0))
            .for_each(|piece| *piece = new.clone());
        zsim_llvm::read("t.ll", text.concat().into(), zsim_ir::DataModel::ILP32, None).ok();
    }
}
