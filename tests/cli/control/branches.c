/* Every comparison as a branch, against the same comparison as a value. */

#include <limits.h>

#define APART __attribute__((noipa))

static int taken;

/* A call can take no guard, so the branch around it stays. */
APART static void take(void) {
    taken = 1;
}

#define CONDITIONS(X) \
    X(eq, a == b) X(ne, a != b) X(lt, a < b) X(le, a <= b) X(gt, a > b) X(ge, a >= b) \
    X(ltu, (unsigned)a < (unsigned)b) X(leu, (unsigned)a <= (unsigned)b) X(gtu, (unsigned)a > (unsigned)b) \
    X(zero, a == 0) X(negative, a < 0) X(positive, a > 0) X(small, a <= 4) X(large, (unsigned)a > 4) \
    X(least, a <= INT_MIN) X(greatest, a >= INT_MAX) X(bit, a & 4) X(no_bit, !(a & 64)) X(bits, a & 5) \
    X(some_bit, a >> (b & 7) & 1) X(signs, (a ^ b) < 0) X(both, a > 0 && b < 5) X(either, a == 4 || b != 1) \
    X(wide, (long long)a * 2 < b)

#define DEFINE(name, condition) \
    APART static int value_##name(int a, int b) { \
        return (condition) != 0; \
    } \
    APART static int likely_##name(int a, int b) { \
        taken = 0; \
        if (__builtin_expect((condition) != 0, 1)) \
            take(); \
        return taken + 0 * b; \
    } \
    APART static int unlikely_##name(int a, int b) { \
        taken = 0; \
        if (__builtin_expect((condition) != 0, 0)) \
            take(); \
        return taken + 0 * b; \
    }
#pragma GCC diagnostic ignored "-Wunused-parameter"
CONDITIONS(DEFINE)

int main(void) {
    static const int samples[] = {INT_MIN, INT_MIN + 1, -1, 0, 1, 3, 4, 5, 64, INT_MAX - 1, INT_MAX};
    for (int i = 0; i < 11; i++) {
        for (int j = 0; j < 11; j++) {
            int a = samples[i], b = samples[j], status = 0;
#define CHECK(name, condition) \
    status++; \
    if (likely_##name(a, b) != value_##name(a, b) || unlikely_##name(a, b) != value_##name(a, b)) \
        return status;
            CONDITIONS(CHECK)
        }
    }
    return 0;
}
