//! The self-checking C programs in `language/`, compiled and run on each data model.

use crate::support::{Sandbox, repository, run_c};

fn passes(name: &str, flags: &[&str]) {
    let (sandbox, source) = (Sandbox::new(), repository(&format!("tests/cli/language/{name}.c")));
    for (machine, level) in [("z32", "-O0"), ("z32", "-O2"), ("z24", "-O2"), ("z16", "-O0")] {
        sandbox
            .zsim_args(&[&["cc", "--verify", "--machine", machine, level, &source, "-o", "a.elf"], flags].concat())
            .succeeds();
        sandbox.zsim("run --quiet a.elf").prints("");
    }
}

macro_rules! programs {
    ($($name:ident $($flag:literal)*,)*) => {$(
        #[test]
        fn $name() {
            passes(stringify!($name), &[$($flag),*]);
        }
    )*};
}

programs! {
    builtins,
    c23 "-std=c23",
    calls,
    complex,
    control,
    conversions,
    initializers,
    layout,
    literals,
    machine,
    vectors,
}

#[test]
fn builtins_take_pairs_and_give_two_results() {
    let machine = r#"
        extends = "z24"

        [instructions.macq]
        operands = "sum: pair, a: r, b: r"
        meaning = "sum = add(sum, mul(sext(a), sext(b)))"
        latency = "multiply"

        [instructions.swap]
        operands = "a: r, b: r"
        meaning = "a = b; b = a"
        latency = "alu"
    "#;
    let program = "int main(void) {
        volatile int a = -0x400000, b = 0x200000;
        int second, first = __builtin_z_swap(a, b, &second);
        return !(first == b && second == a && __builtin_z_macq(1, a, b) == 1 - (1LL << 43) && __Z_HAS_MACQ);
    }";
    let sandbox = Sandbox::with("core.toml", machine);
    sandbox.write("main.c", program).zsim("run -O0 --machine core.toml main.c").succeeds();
}

#[test]
fn structures_are_copied_between_data_spaces() {
    let program = "#define SLOW __attribute__((address_space(11)))
        struct sample { float left, right; int marks[4]; };
        SLOW struct sample samples[2] = {{1, 2}, {3, 4, {5}}};
        SLOW float *last = &samples[1].right;
        int main(void) {
            struct sample local = samples[1];
            samples[0] = local;
            samples[0].right = -*last;
            return !(samples[0].right == -4 && samples[0].marks[0] == 5 && local.left == 3);
        }";
    for level in ["-O0", "-O2"] {
        run_c(program, &format!("--machine zv {level}")).succeeds();
    }
}
