//! The passes after `banks` keep to the bank that is current.

use crate::support::Sandbox;

/// Slow loads and few memory registers make the allocator load into an index register and move the value on. In a
/// loop that is spread over banks, those two instructions may become one load only if that bank can reach its register.
#[test]
fn a_load_in_another_bank_does_not_take_over_the_move_after_it() {
    let source = "
        typedef unsigned lanes __attribute__((vector_size(64)));
        lanes left = {5, 6, 7}, right = {1, 2};
        long long cells[300];
        unsigned stir(unsigned pick) {
            lanes a = left, b = right;
            unsigned sum = pick;
            for (int round = 0; round < 24; round++) {
                sum += a[pick % 16];
                a = __builtin_shuffle(a, b) / (b | 1);
                b = ~b + 5;
                ((unsigned char *)cells)[50 - round] = cells[pick & 255];
            }
            left = a, right = b;
            return sum;
        }
        volatile unsigned two = 2;
        int main(void) { return stir(two) & 1; }";
    let machine = "--set latency.load=40 --set latency.alu=7 --set banks.far_penalty=0 --set banks.registers=32";
    let sandbox = Sandbox::with("main.c", source);
    sandbox.zsim(&format!("diff -O2 --bare {machine} main.c")).succeeds();
    sandbox.zsim(&format!("cc -O2 -g -S -o - {machine} main.c")).succeeds().stdout_has("bank 1");
}
