//! Comparisons and conversions around the sign bits of every word size. Rust gives the expected values.

use super::passes_on_every_preset;

fn values() -> Vec<i64> {
    let around =
        |power: u32| [-1, 0, 1].into_iter().flat_map(move |step| [1, -1].map(|sign| sign * ((1 << power) + step)));
    [15, 23, 24, 31].into_iter().flat_map(around).collect()
}

fn table<T: std::fmt::Display>(declaration: &str, items: impl IntoIterator<Item = T>) -> String {
    format!(
        "{declaration}[] = {{{}}};\n",
        items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
    )
}

#[test]
fn comparisons_with_variables_and_constants() {
    let values = values();
    let mut source = table("volatile long long values", &values);
    let mut calls = String::new();
    let types = [("short", "16"), ("int", "__INT_WIDTH__"), ("long", "32")];
    for (number, (name, bits)) in types.into_iter().enumerate() {
        for (sign, is_signed) in [("signed", true), ("unsigned", false)] {
            // Each value's place in the order of the type, for each width that the type can have.
            for width in [16, 24, 32] {
                let cut = |value: i64| {
                    if is_signed { value << (64 - width) >> (64 - width) } else { value & ((1 << width) - 1) }
                };
                let ranks = values.iter().map(|&value| values.iter().filter(|&&other| cut(other) < cut(value)).count());
                source += &format!("#if {bits} == {width}\n{}#endif\n", table(&format!("char {sign}{number}"), ranks));
            }
            let (ty, rank) = (format!("{sign} {name}"), format!("{sign}{number}"));
            let constants = values.iter().enumerate().step_by(2).map(|(j, value)| {
                let operator = ["<", "<=", ">", ">=", "=="][j % 5];
                format!("CHECK((a {operator} ({ty}){value}LL) == ({rank}[i] {operator} {rank}[{j}]));")
            });
            source += &format!(
                "APART void test_{rank}(int i) {{ {ty} a = values[i];\n{}\n\
                 for (int j = 0; j < {}; j++) {{ {ty} b = values[j]; int x = {rank}[i], y = {rank}[j];\n\
                 CHECK((a < b) == (x < y) && (a >= b) == (x >= y) && (a == b) == (x == y)); }} }}\n",
                constants.collect::<String>(),
                values.len(),
            );
            calls += &format!("test_{rank}(i); ");
        }
    }
    source += &format!("int main(void) {{ for (int i = 0; i < {}; i++) {{ {calls}}} return 0; }}\n", values.len());
    passes_on_every_preset(&source, "");
}

#[test]
fn conversions_to_and_from_floats() {
    let values = values();
    let source = [
        table("volatile long long values", &values),
        table("volatile float singles", values.iter().map(|&value| format!("{:.1}f", f64::from(value as f32)))),
        table("long long rounded", values.iter().map(|&value| value as f32 as i64)),
        table("volatile double doubles", values.iter().map(|value| format!("{value}.0"))),
        table("volatile double further", values.iter().map(|value| format!("{value}.75"))),
        "#define TRY(type) \\
             if ((type)values[i] == values[i]) { \\
                 type n = values[i]; \\
                 CHECK((float)n == singles[i] && (double)n == doubles[i] && (type)further[i] == n); \\
                 CHECK((type)rounded[i] != rounded[i] || (type)singles[i] == rounded[i]); \\
             }
         int main(void) {
             for (unsigned i = 0; i < sizeof values / sizeof *values; i++) {
                 TRY(short)
                 TRY(unsigned short)
                 TRY(int)
                 TRY(unsigned)
                 TRY(long)
                 TRY(unsigned long)
                 TRY(long long)
             }
             return 0;
         }"
        .to_owned(),
    ];
    passes_on_every_preset(&source.concat(), "");
}
