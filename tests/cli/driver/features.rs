//! The `-f` flags do what gcc's do.

use crate::support::{PRESETS, Sandbox, run_c};

/// What `zsim cc` prints for a source with these flags.
pub fn output(source: &str, flags: &str) -> String {
    Sandbox::with("a.c", source).zsim(&format!("cc {flags} a.c")).succeeds().stdout
}

#[test]
fn no_inline_keeps_calls_even_through_link_time_optimisation() {
    let source = "static int triple(int x) { return 3 * x; }\nint main(int n, char **v) { return triple(n); }\n";
    assert!(!output(source, "-O2 --emit asm").contains("triple"));
    assert!(output(source, "-O2 -fno-inline --emit asm").contains("triple"));
    assert!(!output(source, "-O2 -fno-inline -finline --emit asm").contains("triple"));

    let sandbox = Sandbox::with("a.c", source);
    sandbox.zsim("cc -O2 -fno-inline -flto -c a.c").succeeds();
    sandbox.zsim("cc -O2 a.o -Wl,-Map=-").succeeds().stdout_has("triple");
}

#[test]
fn one_builtin_can_be_turned_off() {
    let source = "#include <string.h>\nint f(void) { return strlen(\"abc\") + strcmp(\"a\", \"a\"); }\n";
    let code = output(source, "-O2 -fno-builtin-strlen --emit asm");
    assert!(code.contains("strlen") && !code.contains("strcmp"), "{code}");
}

#[test]
fn flags_for_gccs_passes_steer_ours() {
    let tail_call = "int g(int); int f(int x) { return g(x + 1); }";
    assert!(!output(tail_call, "-O2 --emit asm").contains("call"));
    assert!(output(tail_call, "-O2 -fno-optimize-sibling-calls --emit asm").contains("call"));

    let cases: String = (0..12).map(|case| format!("case {case}: g{case}(); break;")).collect();
    let switch = format!("void f(int x) {{ switch (x) {{ {cases} }} }}");
    assert!(output(&switch, "-O2 -w --emit asm").contains(".tables"));
    assert!(!output(&switch, "-O2 -w -fno-jump-tables --emit asm").contains(".tables"));

    let sum = "int f(int *p, int n) { int s = 0; for (int i = 0; i < n; i++) s += p[i]; return s; }";
    let loads = |flags: &str| output(sum, &format!("{flags} --emit ir")).matches("load").count();
    assert_eq!((loads("-O1"), loads("-O2 -fno-unroll-loops")), (1, 1));
    assert!(loads("-O1 -funroll-loops") > 1);
}

#[test]
fn a_null_check_after_an_access_can_be_kept() {
    let source = "void lost(void); int f(int *p) { int x = *p; if (!p) lost(); return x; }";
    assert!(output(source, "-O2 -fno-delete-null-pointer-checks --emit asm").contains("lost"));
}

#[test]
fn a_frame_pointer_can_be_kept() {
    let source = "int g(int); int f(int x) { return g(x) + 1; }";
    assert!(!output(source, "-O2 -fomit-frame-pointer --emit asm").contains("r31"));
    assert!(output(source, "-O2 -fno-omit-frame-pointer --emit asm").contains("r31"));
}

#[test]
fn unused_static_definitions_can_be_kept() {
    let source = "static int plain(void) { return 1; } static inline int small(void) { return 2; }";
    let code = output(source, "-O2 -fkeep-inline-functions --emit asm");
    assert!(code.contains("small") && !code.contains("plain"));
    assert!(output(source, "-O2 -fkeep-static-functions --emit asm").contains("plain"));
}

#[test]
fn plain_bit_fields_can_be_unsigned() {
    let source = "typedef int plain; typedef signed int explicit;
        struct { int a : 2; signed b : 2; plain c : 2; explicit d : 2; char e : 2; } s = { -1, -1, -1, -1, -1 };
        int main(void) { return (s.a > 0) + 2 * (s.b > 0) + 4 * (s.c > 0) + 8 * (s.d > 0) + 16 * (s.e > 0); }";
    run_c(source, "").exits(0);
    run_c(source, "-funsigned-bitfields").exits(21);
    run_c(source, "-fno-signed-bitfields").exits(21);
}

#[test]
fn strict_volatile_bit_fields_are_accessed_at_their_declared_width() {
    let source = "struct control { unsigned long on : 1, : 7, divisor : 8, : 16; };
        struct mixed { char before; unsigned long field : 8; };
        void set(volatile struct control *c) { c->divisor = 3; }
        void spare(volatile struct mixed *m) { m->field = 3; }
        int main(void) { volatile struct control c = { 1, 200 }; set(&c); return c.on + 2 * c.divisor; }";
    for machine in PRESETS {
        let flags = format!("--machine {machine} -O2 -fstrict-volatile-bitfields");
        let code = output(source, &format!("{flags} --emit ir"));
        let body = |name: &str| code.split(name).nth(1).unwrap().split("\n}").next().unwrap().to_owned();
        assert!(body("@set").contains("i32") && !body("@set").contains("i16"), "{code}");
        assert!(!body("@spare").contains("load"), "{code}");
        run_c(source, &flags).exits(7);
    }
}

#[test]
fn every_discarded_volatile_value_is_read() {
    let types = ["struct pair", "union either", "_Complex float", "long long", "quad"];
    let uses = ["(void)v;", "v;", "v, 0;", "n ? v : v;", "(void)*p;", "({ v; });", "for (v; n; n = 0);"];
    let mut source = "struct pair { char a, b; }; union either { int i; float f; };
        typedef int quad __attribute__((vector_size(16)));\n"
        .to_owned();
    for (index, (ty, statement)) in types.iter().flat_map(|ty| uses.map(|statement| (ty, statement))).enumerate() {
        source += &format!("volatile {ty} v{index};\n#undef v\n#define v v{index}\n");
        source += &format!("void f{index}(int n, volatile {ty} *p) {{ {statement} }}\n");
    }
    let code = output(&source, "-O2 -w --emit ir");
    let bodies: Vec<&str> = code.split("@f").skip(1).map(|rest| rest.split("\n}").next().unwrap()).collect();
    assert_eq!(bodies.len(), types.len() * uses.len());
    for body in bodies {
        assert!(body.contains("volatile"), "{body}");
    }
}

#[test]
fn fast_math_says_that_it_drops_errno() {
    let source =
        "#include <math.h>\n#ifdef __FAST_MATH__\nfast\n#endif\nerrors math_errhandling __FINITE_MATH_ONLY__\n";
    assert!(output(source, "-E -P").ends_with(";\nerrors 1 0\n"));
    for flags in ["-ffast-math", "-Ofast"] {
        assert!(output(source, &format!("-E -P {flags}")).ends_with("fast\nerrors 0 1\n"));
    }
    assert!(output(source, "-E -P -ffast-math -fmath-errno").ends_with(";\nerrors 1 1\n"));
}

#[test]
fn prefix_maps_leave_no_build_path() {
    let sandbox =
        Sandbox::with("src/a.c", "#include \"a.h\"\nconst char *name = __FILE__;\nint main(void) { return f(); }");
    sandbox.write("src/a.h", "static int f(void) { return *__FILE__; }\n");
    let root = sandbox.path("src").parent().unwrap().canonicalize().unwrap().display().to_string();
    let holds_root = |flags: &[&str]| {
        sandbox.zsim_args(&[&["cc", "-g", &format!("{root}/src/a.c"), "-o", "out"], flags].concat()).succeeds();
        sandbox.read("out").contains(&root)
    };
    let map = |kind: &str| format!("-f{kind}-prefix-map={root}=.");
    assert!(holds_root(&[&map("macro")]) && holds_root(&[&map("debug")]));
    assert!(!holds_root(&[&map("macro"), &map("debug")]));
    for stage in [&["-O2"][..], &["-S"], &["-O2", "-c", "-flto"]] {
        assert!(!holds_root(&[&[&*map("file")], stage].concat()));
    }
    assert_eq!(output("__FILE__", "-E -P -fmacro-prefix-map=a=x -fmacro-prefix-map=a.=y."), "\"y.c\"\n");
}

#[test]
fn comments_can_be_kept() {
    let source = "/* one\n two */ int a; // end\n#define M /* gone */ 1\nint b = M; /* last */\n";
    assert_eq!(output(source, "-E -P -C"), "/* one\n two */ int a; // end\nint b = 1; /* last */\n");
}

#[test]
fn colour_can_be_forced() {
    let sandbox = Sandbox::with("a.c", "int x = ;");
    sandbox.zsim("cc -c -fdiagnostics-color=always a.c").exits(1).stderr_has("\x1b[");
}
