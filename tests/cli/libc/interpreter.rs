//! The undefined behaviour that `zsim interp` finds with the front end's help, and the idioms that it lets by.

use crate::support::{Outcome, Sandbox, repository};

const PRELUDE: &str = "void *malloc(__SIZE_TYPE__), *memcpy(void *, const void *, __SIZE_TYPE__);
struct s { int a[4]; int length; char name[4]; int x, y; } g; int m[3][4]; volatile int four = 4; int *p;\n";

/// `main` is on line 4.
fn interpret(flags: &str, declarations: &str, body: &str) -> Outcome {
    let source = format!("{PRELUDE}{declarations}\nint main(void) {{ {body} }}\n");
    Sandbox::with("a.c", source).zsim(&format!("interp -w {flags} a.c"))
}

#[track_caller]
fn faults(body: &str, status: i32, message: &str) {
    interpret("", "", body).exits(status).stderr_has(message);
}

#[test]
fn overruns_between_members() {
    let past_a = "4 bytes at offset 16 of the 16-byte member `a` of the 32-byte variable `g`";
    faults("g.a[four] = 1;", 139, past_a);
    faults("p = g.a; return p[four];", 139, past_a);
    faults("p = &g.a[1]; return p[3];", 139, past_a);
    faults("p = &g.x; return p[1];", 139, "offset 4 of the 4-byte member `x`");
    faults("struct s *h = malloc(sizeof *h); h->name[3 - four] = 0;", 139, "offset -1 of the 4-byte member `name`");
    faults("memcpy(g.name, \"abcd\", four + 1);", 139, "write of 5 bytes at offset 0 of the 4-byte member `name`");
    faults("struct { struct s two[2]; int more[8]; } w; w.two[four / 2].a[0] = 1;", 139, "member `two`");
    faults("struct { int n, tail[4]; } w[2]; w[0].tail[four] = 1;", 139, "member `tail`");
}

#[test]
fn overruns_between_rows() {
    let past_row = "offset 16 of a 16-byte row of the 48-byte variable `m`";
    faults("return m[0][four];", 139, past_row);
    faults("p = m[1]; return p[four];", 139, past_row);
    faults("int (*rows)[4] = m; return rows[1][four];", 139, past_row);
    faults("int v[four][four]; v[1][four] = 1;", 139, "a 16-byte row of the 64-byte local `v`");
}

#[test]
fn use_after_the_end_of_a_block() {
    for body in [
        "{ int v = 1; p = &v; } return *p;",
        "for (int i = 0; i < 2; i++) { int v = i; if (i) return *p; p = &v; }",
        "for (int i = 0; i < 2; i++) { int v = i; if (i) return *p; p = &v; continue; }",
        "for (int v = 0; v < 2; v++) p = &v; return *p;",
        "while (four) { int v = 1; p = &v; break; } return *p;",
        "{ int v = 1; p = &v; goto out; } out: return *p;",
        "void *to = &&out; { int v = 1; p = &v; goto *to; } out: return *p;",
        "switch (four) { int v; case 4: v = 1; p = &v; } return *p;",
        "if (four) p = (int[]){1, 2}; return *p;",
        "{ int v[four]; v[0] = 1; p = v; } return *p;",
        "{ struct s v = {0}; p = v.a; } return *p;",
        "p = ({ int v = 1; &v; }); return *p;",
    ] {
        faults(body, 139, "use after the end of its block: read of 4 bytes");
    }
}

#[test]
fn floats_that_do_not_fit_their_integers() {
    faults("return four * 1e9;", 136, "4000000000.0 does not fit a signed integer of 32 bits");
    faults("unsigned u = -1.0f * four; return u;", 136, "-4.0 does not fit an unsigned integer of 32 bits");
    faults("return (unsigned char)(64.0 * four);", 136, "256.0 does not fit an unsigned integer of 8 bits");
    faults("return (long long)(__builtin_nan(\"\") * four);", 136, "NaN does not fit a signed integer of 64 bits");
}

#[test]
fn an_uninitialised_value_names_its_origin() {
    faults("int u, v = u + 1; return v;", 132, "comes from the local `u` of `main`, declared at a.c:4:22");
    faults("struct s u, v; v = u; g = v; return g.x;", 132, "the local `u` of");
    faults("char u[four]; return 1 / u[1];", 132, "the local `u` of");
    faults("p = malloc(8); p[0] = 1; return m[p[0]][p[1]];", 132, "comes from the block allocated in main at a.c:4:");
    faults("for (int i = 0;; i++) { int u; if (i) return u; u = 0; }", 132, "the local `u` of");
    faults("again:; int u[1]; if (g.x++) return u[0]; u[0] = 0; goto again;", 132, "the local `u` of");
    interpret("", "int f(void) {}", "return f();").exits(132).stderr_has("`f`, which returned without a value");
}

#[test]
fn a_broken_promise_is_a_warning() {
    let pun = "float f = 2; p = (int *)&f; return *p >> 24;";
    let message =
        "warning: broken strict aliasing: an integer of 4 bytes is read from memory that was stored as a `float`";
    interpret("--promises", "", pun).exits(64).stderr_has(message).stderr_has("`float` in main at a.c:4:");
    assert_eq!(interpret("--promises -fno-strict-aliasing", "", pun).exits(64).stderr, "");
    assert_eq!(interpret("", "", pun).exits(64).stderr, "");

    for (declarations, body, message) in [
        ("struct t { int z; };", "g.x = 1; return ((struct t *)&g.x)->z;", "another member"),
        ("int f(int *restrict a, int *b) { *a = 2; *b = 1; return *a; }", "return f(&g.x, &g.x);", "`restrict`"),
        (
            "int get(void) { return g.x; } int f(int *restrict a) { *a = 1; return get(); }",
            "return f(&g.x);",
            "`restrict`",
        ),
        ("__attribute__((pure)) int f(void) { return ++g.x; }", "return f();", "`pure` promise: `f` writes"),
        ("__attribute__((const)) int f(void) { return g.x; }", "g.x = 1; return f();", "`const` promise: `f` reads"),
    ] {
        interpret("--promises", declarations, body).exits(1).stderr_has(message);
    }
}

#[test]
fn defined_idioms_raise_no_alarm() {
    for machine in ["z32", "z16"] {
        let arguments = ["interp", "--promises", "--machine", machine, &repository("tests/cli/libc/c/defined.c")];
        assert_eq!(Sandbox::new().zsim_args(&arguments).succeeds().stderr, "");
    }
}
