//! What the IR tells the optimiser, and what it leaves out.

use zsim_front::Options;
use zsim_ir::{AliasClass, Hint, Kind, MemoryAccess, Module, Terminator, Wrap};

use crate::{preset, translate};

fn lower(source: &str, flags: &[&str]) -> Module {
    let mut options = Options::default();
    flags.iter().for_each(|flag| assert!(options.set_feature(flag)));
    let (module, report) = translate(source, &preset("z32"), &options);
    module.unwrap_or_else(|| panic!("{report}"))
}

fn instructions(module: &Module) -> impl Iterator<Item = &Kind> {
    let function = module.functions[module.find("f").unwrap()].as_ref().unwrap();
    function.blocks.values().flat_map(|block| &block.body).map(|&value| function.kind(value))
}

/// The access of the last load in `f`.
fn last_load(source: &str, flags: &[&str]) -> MemoryAccess {
    let module = lower(source, flags);
    instructions(&module)
        .filter_map(|kind| if let Kind::Load { access, .. } = kind { Some(*access) } else { None })
        .last()
        .unwrap()
}

#[test]
fn only_signed_arithmetic_promises_not_to_wrap() {
    let promises = |ty: &str, flags| {
        instructions(&lower(&format!("int f({ty} x) {{ return x * x; }}"), flags))
            .any(|kind| matches!(kind, Kind::Op(_, _, Wrap::NoSignedWrap)))
    };
    assert!(promises("int", &[]) && !promises("unsigned", &[]) && !promises("int", &["wrapv"]));
}

#[test]
fn loads_carry_their_effective_type() {
    let plain = "int f(int *p) { return *p; }";
    assert_eq!(last_load(plain, &[]).class, AliasClass::Int(4));
    assert_eq!(last_load(plain, &["no-strict-aliasing"]).class, AliasClass::Any);
    for punning in [
        "int f(char *p) { return *p; }",
        "struct s { char bytes[8]; }; int f(struct s *p) { return p->bytes[1]; }",
        "union u { int a[2]; float b; }; int f(union u *p) { return p->a[1]; }",
        "typedef int __attribute__((may_alias)) any; int f(any *p) { return *p; }",
    ] {
        assert_eq!(last_load(punning, &[]).class, AliasClass::Any, "{punning}");
    }
}

#[test]
fn members_of_packed_structures_are_not_aligned() {
    let source =
        "struct __attribute__((packed)) s { char c; int a[2]; }; int f(struct s *p, int i) { return p->a[i]; }";
    assert_eq!(last_load(source, &[]).align, 1);
}

#[test]
fn what_nothing_reaches_is_not_generated() {
    let module = lower(
        "static int a(void) { return 1; } static inline int b(void) { return a(); }
         int f(void) { return 0 ? b() : 2; }",
        &[],
    );
    assert_eq!(module.defined_functions().count(), 1);
}

#[test]
fn an_expectation_becomes_a_hint_on_a_direct_branch() {
    let module = lower("void g(void); void f(int x) { if (__builtin_expect(!!(x < 3), 0)) g(); }", &[]);
    assert_eq!(instructions(&module).filter(|kind| matches!(kind, Kind::Op(..))).count(), 1);
    let (_, function) = module.defined_functions().next().unwrap();
    assert!(
        function
            .blocks
            .values()
            .any(|block| matches!(block.terminator, Terminator::Branch { hint: Hint::Unlikely, .. }))
    );
}

#[test]
fn library_calls_become_operations_unless_builtins_are_off() {
    let calls = |flags| {
        instructions(&lower("double fabs(double); double f(double x) { return fabs(x); }", flags))
            .any(|kind| matches!(kind, Kind::Call(_)))
    };
    assert!(!calls(&[]) && calls(&["no-builtin"]) && calls(&["no-builtin-fabs"]) && calls(&["freestanding"]));
}

#[test]
fn only_a_float_among_variable_arguments_asks_for_float_printing() {
    let asks = |argument| {
        lower(&format!("void log_it(int, ...); void f(void) {{ log_it(1.0, {argument}); }}"), &[])
            .find("__z_format_float")
            .is_some()
    };
    assert!(asks("2.0f") && !asks("2"));
}
