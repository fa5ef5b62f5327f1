//! Which `-W` flags are accepted, and that the manual's lists are the compiler's.

use crate::support::{PRESETS, Sandbox, repository};

#[test]
fn a_check_that_we_lack_is_refused() {
    let sandbox = Sandbox::with("a.c", "int main(void) { return 0; }\n");
    for command in ["cc -c", "run", "diff"] {
        let refused = sandbox.zsim(&format!("{command} -Wnull-dereference a.c"));
        assert_ne!(refused.stderr_has("zsim does not make this check").status, 0);
    }
    sandbox.zsim("cc -c -Werror=stringop-overflow a.c").exits(1);
    sandbox.zsim("cc -c -Wshadw a.c").exits(1).stderr_has("did you mean 'shadow'?");
    sandbox.zsim("cc -c -Wclobbered -Wno-error=unknown-warning-option a.c").succeeds().stderr_has("-Wclobbered");
    for flags in ["-Wno-clobbered", "-Wclobbered -w", "-Wclobbered -Wno-unknown-warning-option", "-Winvalid-pch"] {
        assert_eq!(sandbox.zsim(&format!("cc -c {flags} a.c")).succeeds().stderr, "");
    }
}

#[test]
fn an_inline_function_that_stays_a_call_is_reported() {
    let source = "static inline int small(int n) { return n + 1; }
        static inline int endless(int n) { return n ? endless(n - 1) * endless(n - 2) + 3 : 1; }
        int f(int n) { return small(n) + endless(n); }";
    let outcome = Sandbox::with("a.c", source).zsim("cc -c -O2 -Werror=inline a.c").exits(1);
    assert!(!outcome.stderr_has("'endless' is not inlined").stderr.contains("'small'"));
}

#[test]
fn pedantic_errors_cover_all_that_the_standard_demands() {
    let check = |source: &str, flags: &str| Sandbox::with("a.c", source).zsim(&format!("cc -fsyntax-only {flags} a.c"));
    for source in ["int none[0];", "int *p = 1;", "int f(void) { return g(); }"] {
        check(source, "-pedantic").succeeds().stderr_has("warning");
        check(source, "-pedantic-errors").exits(1);
    }
    check("int f(void) { return 1 / 0; }", "-pedantic-errors").succeeds();
    check("int x; // comment", "-std=c89 -pedantic-errors").exits(1);
}

#[test]
fn the_librarys_headers_and_macros_draw_no_warnings() {
    let source = r#"#include <assert.h>
        #include <ctype.h>
        #include <errno.h>
        #include <inttypes.h>
        #include <limits.h>
        #include <math.h>
        #include <stdarg.h>
        #include <stdbool.h>
        #include <stddef.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        struct pair { int a, b; };
        int use(float f, int c, ...);
        int use(float f, int c, ...) {
            va_list list;
            uint32_t most = UINT32_MAX - UINT32_C(1);
            size_t size = offsetof(struct pair, b) % SIZE_MAX;
            uintptr_t address = (uintptr_t)&list;
            int64_t least = INT64_MIN;
            bool is_odd = isnan(f) || isinf(f) || !isfinite(f) || signbit(f) || f > INFINITY || isdigit(c);
            assert(c != EOF && errno == 0);
            va_start(list, c);
            c = va_arg(list, int) + fpclassify(f) + toupper(c) + putc(c, stdout) + getchar() + INT_MIN;
            va_end(list);
            return printf("%" PRIu32 " %zu %p %" PRId64 "%d", most, size, (void *)address, least, is_odd) + c;
        }"#;
    let flags = "-std=c11 -O2 -Wall -Wextra -pedantic -Wconversion -Wdouble-promotion -Wcast-qual -Wcast-align -Wshadow \
        -Wundef -Wformat=2 -Wfloat-equal -Wlogical-op -Wwrite-strings -Wredundant-decls -Wbad-function-cast";
    let sandbox = Sandbox::with("a.c", source);
    for machine in PRESETS {
        assert_eq!(sandbox.zsim(&format!("cc -fsyntax-only --machine {machine} {flags} a.c")).succeeds().stderr, "");
    }
}

fn words_of(page: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository(page)).unwrap();
    text.split(['`', ' ', '\n']).map(str::to_owned).collect()
}

#[test]
fn the_manual_lists_every_warning_and_all_that_has_no_effect() {
    let words = words_of("docs/warnings.md");
    for warning in zsim_driver::warnings() {
        assert!(words.iter().any(|word| word == warning.flag), "docs/warnings.md lacks '{}'", warning.flag);
    }
    let page = std::fs::read_to_string(repository("docs/flags.md")).unwrap();
    for group in zsim_driver::NO_EFFECT {
        let spellings: Vec<&str> = group.spellings.split_whitespace().collect();
        let row = format!("| {} | `{}` |", group.reason, spellings.join(" "));
        assert!(page.contains(&row), "docs/flags.md lacks this row:\n{row}");
    }
}
