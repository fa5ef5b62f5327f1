/* Sums of products in the shapes that an accumulator must survive. It exits with the line of a check that fails.
   Each sum is checked against one that goes through memory, and so cannot stay in an accumulator. */
#include <stdint.h>

#define CHECK(condition) if (!(condition)) return __LINE__
#define APART __attribute__((noipa))

enum { COUNT = 24 };
static int16_t x[COUNT + 8], y[COUNT];

APART static int64_t plain(const int16_t *a, const int16_t *b, int count) {
    volatile int64_t sum = 0;
    for (int i = 0; i < count; i++) {
        volatile int32_t product = (int32_t)a[i] * b[i];
        sum = sum + product;
    }
    return sum;
}

/* It reads 36 bits of the sum, which every accumulator has. */
APART int32_t scaled(const int16_t *a, const int16_t *b, int count) {
    int64_t sum = 0;
    for (int i = 0; i < count; i++) sum += (int32_t)a[i] * b[i];
    return (int32_t)(sum >> 4);
}

APART int64_t whole(const int16_t *a, const int16_t *b, int count, int64_t sum) {
    for (int i = 0; i < count; i++) sum -= (int64_t)a[i] * b[i];
    return sum;
}

APART _BitInt(40) exact(const int16_t *a, const int16_t *b, int count, _BitInt(40) sum) {
    for (int i = 0; i < count; i++) sum += (_BitInt(40))a[i] * b[i];
    return sum;
}

APART int32_t where_positive(const int16_t *a, const int16_t *b, int count) {
    int64_t sum = 0;
    for (int i = 0; i < count; i++) {
        int64_t more = sum + (int32_t)a[i] * b[i];
        sum = a[i] > 0 ? more : sum;
    }
    return (int32_t)(sum >> 4);
}

/* More sums than there are accumulators. */
APART void six(const int16_t *a, const int16_t *b, int count, int32_t *out) {
    int64_t sums[6] = {0};
#define ADD(k) sums[k] += (int32_t)a[i + k] * b[i]
    for (int i = 0; i < count; i++) ADD(0), ADD(1), ADD(2), ADD(3), ADD(4), ADD(5);
#define GIVE(k) out[k] = (int32_t)(sums[k] >> 4)
    GIVE(0), GIVE(1), GIVE(2), GIVE(3), GIVE(4), GIVE(5);
}

#ifdef __Z_HAS_MAC_WIDE
#ifndef MAC
#define MAC maca
#endif
#define TEXT(name) #name
#define MNEMONIC(name) TEXT(name)
#define PASTE(first, second) first##second
#define BUILTIN(name) PASTE(__builtin_z_, name)
#define mac(sum, a, b) BUILTIN(MAC)(sum, a, b)

/* Builtins force the file whatever it costs: five sums that change places, and outlive a call that uses it too. */
APART int32_t forced(const int16_t *a, const int16_t *b, int count) {
    __typeof__(mac(0LL, 0, 0)) p = 0, q = -1, r = 0x123456789, s = count, t = 0;
    for (int i = 0; i < count; i++) {
        __typeof__(p) first = mac(p, a[i], b[i]);
        p = mac(q, a[i], b[i]);
        q = mac(r, a[i], b[i]);
        r = mac(s, a[i], b[i]);
        s = mac(t, a[i], b[i]);
        t = mac(first, (int16_t)scaled(a, b, 1), 0);
        t = mac(t, (int)(mac(t, 1, 1) - t), 1);
    }
    return (int32_t)((p + q + r + s + t) >> 4);
}

APART int32_t in_assembly(const int16_t *a, const int16_t *b, int count) {
    int64_t sum = -5;
    for (int i = 0; i < count; i++) __asm__(MNEMONIC(MAC) " %0, %1, %2" : "+{acc}"(sum) : "r"(a[i]), "r"(b[i]));
    register int64_t named __asm__("a0") = sum;
    __asm__(MNEMONIC(MAC) " a0, %1, %1" : "+r"(named) : "r"(3));
    return (int32_t)(named >> 4);
}
#endif

int main(void) {
    uint32_t seed = 1;
    for (int i = 0; i < COUNT + 8; i++) x[i] = (int16_t)((seed = seed * 1664525 + 1013904223) >> 16);
    for (int i = 0; i < COUNT; i++) y[i] = i % 3 ? x[i] : -32768;

    for (int count = 0; count <= COUNT; count += 1 + count / 2) {
        int64_t sum = plain(x, y, count), positive = 0;
        for (int i = 0; i < count; i++) positive += x[i] > 0 ? plain(x + i, y + i, 1) : 0;
        CHECK(scaled(x, y, count) == (int32_t)(sum >> 4));
        CHECK(whole(x, y, count, 0x7654321012345678) == 0x7654321012345678 - sum);
        CHECK(exact(x, y, count, -0x123456789) == sum - 0x123456789);
        CHECK(where_positive(x, y, count) == (int32_t)(positive >> 4));
        int32_t out[6];
        six(x, y, count, out);
        for (int k = 0; k < 6; k++) CHECK(out[k] == (int32_t)(plain(x + k, y, count) >> 4));
#ifdef __Z_HAS_MAC_WIDE
        CHECK(forced(x, y, count) == (int32_t)((5 * sum + 0x123456788 + 2 * count) >> 4));
        CHECK(in_assembly(x, y, count) == (int32_t)((sum + 4) >> 4));
#endif
    }
    return 0;
}
