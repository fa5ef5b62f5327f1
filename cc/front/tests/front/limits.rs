//! Long input is accepted, and deep input is refused by name.

use crate::{preset, translate, with_large_stack};

/// A function whose body is `before`, `middle` and `after`, with the first and last repeated.
fn function(count: usize, before: &str, middle: &str, after: &str) -> String {
    format!(
        "int g(int); int f(int x, int *p) {{ {}{middle}{}; return x + *p; }}",
        before.repeat(count),
        after.repeat(count)
    )
}

#[test]
fn long_chains_cost_no_depth() {
    with_large_stack(|| {
        let machine = preset("z32");
        let cases: String = (0..10_000).map(|value| format!("case {value}: ")).collect();
        let chains =
            [("x + ", "x"), ("x && ", "g(x)"), ("g(x), ", "x++"), ("if (x == 1) x++; else ", "x--"), ("x++; ", "")];
        let sources = chains.map(|(link, last)| function(30_000, link, last, ""));
        for source in sources.into_iter().chain([function(1, "switch (x) {", &cases, "; }")]) {
            assert!(translate(&source, &machine, &Default::default()).0.is_some(), "{}", &source[..80]);
        }
    });
}

#[test]
fn nesting_is_accepted_up_to_the_limit_and_refused_past_it() {
    with_large_stack(|| {
        let machine = preset("z32");
        let shapes = [
            (500, "(", "x", ")"),
            (500, "{", "", "}"),
            (500, "- ", "x++", ""),
            (500, "x = ", "1", ""),
            (500, "g(", "x", ")"),
            (500, "p[", "g(0)", "]"),
            (500, "while (x) ", "", ""),
            (500, "(long)", "x", ""),
            (500, "({ x + ", "1", "; })"),
            (300, "sizeof(typeof(", "x", "))"),
            (9000, "x ? g(1) : ", "0", ""),
            (9000, "", "p = p", " + x"),
        ];
        for (accepted, before, middle, after) in shapes {
            let (module, report) = translate(&function(accepted, before, middle, after), &machine, &Default::default());
            assert!(module.is_some(), "{before}{middle}{after}: {}", report.messages.last().unwrap().text);
            let (_, report) = translate(&function(30_000, before, middle, after), &machine, &Default::default());
            assert!(report.to_string().contains("deeper than the limit"), "{before}{middle}{after}");
        }
    });
}

#[test]
fn types_that_grow_without_bound_are_refused() {
    with_large_stack(|| {
        let grown = |step: &str| {
            (1..2000)
                .map(|level| step.replace('A', &format!("t{}", level - 1)).replace('B', &format!("t{level}")))
                .collect::<String>()
        };
        for step in ["typedef A *B;", "typedef struct { A inner; } B;", "typedef int (*B)(A, A);"] {
            let (_, report) =
                translate(&format!("typedef int t0; {}", grown(step)), &preset("z32"), &Default::default());
            assert!(report.messages[0].text.contains("than the limit"), "{step}");
        }
    });
}
