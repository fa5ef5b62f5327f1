/* What only this compiler has: the machine's instructions as builtins, and inline asm on its registers. */
#include "check.h"

int main(void) {
    volatile int three = 3;
    CHECK(__builtin_z_sub(three, 5) == -2 && __builtin_z_clz(three) == __Z_WORD_BITS - 2);
#ifdef __Z_HAS_MAC
    CHECK(__builtin_z_mac(10, three, 4) == 22);
#endif
    int sum = three, loaded, stored = 0, cells[2] = {7, 8}, *cursor = cells;
    __asm__("add %0, %1\n add %0, %[more]" : "+r"(sum) : "R"(sum * 2), [more] "i"(100));
    __asm__("ld %0, [%1 += %2]" : "=l"(loaded), "+a"(cursor) : "k"(sizeof(int)) : "memory");
    __asm__("st %1, %0" : "=m"(stored) : "l"(sum));
    CHECK(sum == 109 && loaded == 8 && cursor == cells + 1 && stored == 109);
    _Bool less;
    __asm__("cmp.lt %0, %1, 4" : "=c"(less) : "r"(three));
    register int fixed __asm__("r1") = 5;
    __asm__("shl r1, 1" : "+r"(fixed));
    CHECK(less && fixed == 10);
#ifdef __Z_HARD_FLOAT
    float real = three;
    __asm__("fadd.f32 %0, %1, %1" : "=v"(real) : "v"(real));
    CHECK(real == 6);
#endif
}
