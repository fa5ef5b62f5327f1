//! Variables that are never in use at once share stack.

use crate::support::Sandbox;

const SOURCE: &str = "#include <string.h>
__attribute__((noipa)) int use(const void *bytes) { return *(const char *)bytes; }
#define WITH(type, count, byte) { type buffer[count]; memset(buffer, byte, sizeof buffer); sum += use(buffer); }
#define INLINED static inline __attribute__((always_inline))

__attribute__((noipa)) int siblings(void) {
    int sum = 0;
    for (int round = 0; round < 2; round++) {
        WITH(char, 1000, 1)
        if (sum > 1) WITH(int, 200, 2) else WITH(double, 100, 3)
    }
    return sum;
}

__attribute__((noipa)) int nested(void) {
    int sum = 0;
    {
        char outer[1000] = {4};
        use(outer);
        WITH(char, 1000, 5)
        return sum + use(outer);
    }
}

INLINED int first(void) { int sum = 0; WITH(char, 1000, 6) return sum; }
INLINED int second(void) { int sum = 0; WITH(float, 250, 7) return sum; }
__attribute__((noipa)) int inlined(void) { return first() + second() + first(); }

int main(void) { return siblings() + nested() + inlined(); }
";

fn frame_bytes(sandbox: &Sandbox, function: &str) -> u32 {
    let text = sandbox.read("a.su");
    let line = text.lines().find(|line| line.contains(&format!(":{function}\t"))).unwrap();
    line.split('\t').nth(1).unwrap().parse().unwrap()
}

#[test]
fn sibling_blocks_and_inlined_calls_share() {
    let sandbox = Sandbox::with("a.c", SOURCE);
    for level in ["-O0", "-O2", "-Os"] {
        sandbox.zsim(&format!("cc {level} -g -fstack-usage a.c -o a.elf")).succeeds();
        sandbox.zsim("run a.elf").exits((1 + 3 + 1 + 2) + (5 + 4) + (6 + 7 + 6));
        let [siblings, nested, inlined] = ["siblings", "nested", "inlined"].map(|name| frame_bytes(&sandbox, name));
        assert!(siblings < 1100 && inlined < 1100 && nested >= 2000, "{level}: {siblings}, {nested}, {inlined}");
    }
    sandbox.zsim("cc -O2 -fstack-reuse=none -fstack-usage a.c -o a.elf").succeeds();
    assert!(frame_bytes(&sandbox, "siblings") >= 2600);
}

#[test]
fn the_debugger_finds_each_variable_that_shares() {
    let source = "__attribute__((noipa)) void use(int *numbers) {}
        int main(void) {
            { int large[20] = {11}; use(large); }
            { int small[10] = {22}; use(small); }
        }";
    let sandbox = Sandbox::with("a.c", source);
    sandbox.write("commands", "break use\nrun\nup\nprint large[0]\ncontinue\nup\nprint small[0]\n");
    for level in ["-O0", "-O2"] {
        sandbox.zsim(&format!("debug {level} a.c --batch -x commands")).stdout_has("$1 = 11").stdout_has("$2 = 22");
    }
}
