//! Structures and frames whose sizes lie on both sides of each limit of an immediate or an encoding.

use super::passes;
use crate::support::PRESETS;

/// Words and register pairs, then the ranges of the compact encodings, then `immediate_bits`.
fn sizes() -> Vec<u32> {
    (1..=9)
        .chain([16, 32, 64, 128, 512, 1024, 2048].into_iter().flat_map(|limit| [limit - 1, limit, limit + 1]))
        .collect()
}

const FILL: &str = "
    APART void fill(unsigned char *bytes, unsigned long size, int seed) { while (size--) bytes[size] = size * 3 + seed; }
    APART int holds(unsigned char *bytes, unsigned long size, int seed) {
        while (size--) if (bytes[size] != (unsigned char)(size * 3 + seed)) return 0;
        return 1;
    }\n";

fn program(macro_body: &str, sizes: &[u32]) -> String {
    let functions: String = sizes.iter().map(|size| format!("TEST({size})\n")).collect();
    let calls: String = sizes.iter().map(|size| format!("test{size}(); ")).collect();
    format!(
        "{FILL}#define TEST(N) {}\n{functions}int main(void) {{ {calls}return 0; }}\n",
        macro_body.replace('\n', " ")
    )
}

#[test]
fn structures_by_value() {
    let body = "struct s##N { unsigned char bytes[N]; };
        APART struct s##N pass##N(int before, struct s##N s, int after) {
            CHECK(before == 1 && after == 2 && holds(s.bytes, N, 5));
            fill(s.bytes, N, 6);
            return s;
        }
        APART void test##N(void) {
            struct s##N mine, result;
            fill(mine.bytes, N, 5);
            result = pass##N(1, mine, 2);
            CHECK(holds(mine.bytes, N, 5) && holds(result.bytes, N, 6));
        }";
    PRESETS.iter().for_each(|preset| passes(&program(body, &sizes()), &format!("--machine {preset}")));
}

#[test]
fn frames() {
    // The frame's own overhead is not known here, so the sizes below each limit are swept a word at a time.
    let below = |limit: u32| (limit - 24..=limit).step_by(4);
    let body = "APART void test##N(void) {
            volatile long low = 11;
            unsigned char bytes[N];
            volatile short high = 12;
            bytes[0] = bytes[N - 1] = 0;
            fill(bytes + N - 8, 8, 1);
            CHECK(low == 11 && high == 12 && bytes[N - 1] == 22 && holds(bytes + N - 8, 8, 1));
        }";
    for preset in PRESETS {
        let large: &[u32] = if matches!(preset, "z32" | "zv") { &[32768, 65536] } else { &[] };
        let sizes: Vec<u32> = [32, 64, 128, 512, 2048].iter().chain(large).copied().flat_map(below).collect();
        passes(&program(body, &sizes), &format!("--machine {preset}"));
    }
}
