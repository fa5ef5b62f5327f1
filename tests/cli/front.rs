//! The self-checking C programs in `language/`, compiled and run on each data model.

use crate::support::{Sandbox, repository};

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
