#include "check.h"
#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

_Static_assert(__builtin_popcountll(0xff00000001) == 9 && __builtin_bswap32(0x01020304) == 0x04030201, "");
_Static_assert(__builtin_types_compatible_p(const int, int) && __builtin_constant_p(3 * 4), "");
static _Thread_local int own = 3;
static int started;
__attribute__((constructor)) static void start(void) { started = 1; }
int target(void) { return 7; }
int other_name(void) __attribute__((alias("target")));
extern int absent(void) __attribute__((weak));

static inline int is_known(int value) { return __builtin_constant_p(value + 1); }

int main(void) {
    volatile int most = INT_MAX, one = 1;
    volatile int64_t wide = INT64_MAX;
    int sum;
    uint8_t byte;
    uint64_t product;
    CHECK(__builtin_clz(most) == 1 && __builtin_ctzll(wide - 7) == 3 && __builtin_ffs(one - 1) == 0 && __builtin_parity(one));
    CHECK(__builtin_add_overflow(most, one, &sum) && sum == INT_MIN && !__builtin_sub_overflow(-most, one, &sum));
    CHECK(__builtin_mul_overflow(most, -most, &sum) && __builtin_sub_overflow(one, 2, &byte) && byte == 255);
    CHECK(!__builtin_mul_overflow(wide, 2 * one, &product) && __builtin_mul_overflow(wide, -one, &product));
    CHECK(__builtin_isnan(__builtin_nanf("") * one) && __builtin_isunordered(one * 1.0, __builtin_nan("")));
    CHECK(__builtin_copysign(2, -one) == -2 && __builtin_fpclassify(0, 1, 2, 3, 4, 1e-310 * one) == 3);

    atomic_int counter = 1;
    int expected = 5;
    counter += 2;
    CHECK(atomic_fetch_add(&counter, 4) == 3 && !atomic_compare_exchange_strong(&counter, &expected, 0) && expected == 7);
    CHECK(atomic_compare_exchange_strong(&counter, &expected, 9) && atomic_exchange(&counter, 1) == 9);
    CHECK(__sync_val_compare_and_swap(&own, 3, 12) == 3 && __sync_and_and_fetch(&own, 6) == 4);
    CHECK(!is_known(one) && __builtin_choose_expr(__builtin_constant_p(sum), 0, 1));
#ifdef __OPTIMIZE__
    CHECK(is_known(3));
#endif
    CHECK(started && other_name() == 7 && !absent);
}
