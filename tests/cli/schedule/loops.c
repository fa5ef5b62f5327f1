/* Loops that can be pipelined, for every small count and every way in which their arrays can overlap.
 *
 * Each is compiled twice. The copy whose accesses are volatile is never reordered, and gives the expected results. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { MOST = 21, MARGIN = 5, SIZE = 2 * MOST + 4 * MARGIN };

#define LOOP(name, Element, ...)                                                                                       \
    static long long name(Element *out, Element *a, Element *b, int n) { __VA_ARGS__ }                                 \
    static long long name##_in_order(volatile Element *out, volatile Element *a, volatile Element *b, int n) {         \
        __VA_ARGS__                                                                                                    \
    }                                                                                                                  \
    static int check_##name(void) {                                                                                    \
        static Element got[SIZE], expected[SIZE];                                                                      \
        long long (*volatile loop)(Element *, Element *, Element *, int) = name;                                       \
        for (int n = 0; n <= MOST; n++) {                                                                              \
            for (int distance = -MARGIN; distance <= MARGIN; distance++) {                                             \
                for (int i = 0; i < SIZE; i++) got[i] = expected[i] = (Element)(i * 37 % 101 - 50);                    \
                int a = MARGIN, out = a + distance, b = SIZE - MOST - 2;                                               \
                if (loop(got + out, got + a, got + b, n) !=                                                            \
                        name##_in_order(expected + out, expected + a, expected + b, n) ||                              \
                    memcmp(got, expected, sizeof got) != 0) {                                                          \
                    printf("%s: %d trips, at distance %d\n", #name, n, distance);                                      \
                    return 1;                                                                                          \
                }                                                                                                      \
            }                                                                                                          \
        }                                                                                                              \
        return 0;                                                                                                      \
    }

LOOP(dot, int16_t, int32_t sum = 0; for (int i = 0; i < n; i++) sum += (int32_t)a[i] * b[i]; return sum;)
LOOP(wide_dot, int32_t, long long sum = 0; for (int i = 0; i < n; i++) sum += (long long)a[i] * b[i]; return sum;)
LOOP(known_count, int, int sum = 0; for (int i = 0; i < MOST; i++) sum += a[i] * b[i]; return sum + n;)
LOOP(add, int, for (int i = 0; i < n; i++) out[i] = (a[i] + b[i]) >> 1; return 0;)
LOOP(add_backwards, int16_t, for (int i = n; i-- > 0;) out[i] = (int16_t)((a[i] - b[i]) >> 1); return 0;)
LOOP(in_place, int, for (int i = 0; i < n; i++) out[i] = (out[i] * 3 + a[i]) >> 2; return 0;)
LOOP(two_back, int, for (int i = 0; i < n; i++) out[i + 2] = (out[i] * 3 + b[i]) >> 2; return 0;)
LOOP(two_stores, int, for (int i = 0; i < n; i++) out[i] = a[i] >> 1, b[i] = a[i + 1] ^ 5; return 0;)
LOOP(last_value, int, int last = 7; for (int i = 0; i < n; i++) out[i] = last = (a[i] * b[i]) >> 6; return last;)
LOOP(delay, int, int old = 1; for (int i = 0; i < n; i++) { int now = a[i]; out[i] = (now + old) >> 1, old = now; } return old;)
LOOP(largest, int, int best = -99; for (int i = 0; i < n; i++) { int x = a[i] * b[i]; if (x > best) best = x; } return best;)
LOOP(until_found, int, int sum = 0, x; do x = *a++, sum += x * *b++; while (x < 2 * n); return sum;)
LOOP(floats, float, for (int i = 0; i < n; i++) out[i] = a[i] * 0.5f + b[i]; return 0;)
LOOP(nested, int, for (int i = 0; i < 3; i++) { int sum = 0; for (int k = 0; k < n; k++) sum += a[i + k] * b[k]; out[i] = sum >> 9; } return 0;)

int main(void) {
    return check_dot() + check_wide_dot() + check_known_count() + check_add() + check_add_backwards() + check_in_place() +
           check_two_back() + check_two_stores() + check_last_value() + check_delay() + check_largest() +
           check_until_found() + check_floats() + check_nested();
}
