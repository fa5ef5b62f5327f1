/* Counted loops of many shapes. Each is compared with a loop that is kept from being counted, by a volatile counter. */

#include <limits.h>

#define APART __attribute__((noipa))
#define CHECK(condition) \
    if (!(condition)) \
    return __LINE__

static int data[64];

APART static int slow_sum(int from, int to, int step) {
    int sum = 0;
    for (volatile int i = from; i < to; i += step)
        sum += data[i];
    return sum;
}

APART static int below(const int *p, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += p[i];
    return sum;
}

APART static int between(int from, int to) {
    int sum = 0;
    for (int i = from; i <= to; i++)
        sum += data[i];
    return sum;
}

APART static int by_threes(int n) {
    int sum = 0;
    for (int i = 0; i < n; i += 3)
        sum += data[i];
    return sum;
}

APART static int post_decrement(const int *p, unsigned n) {
    int sum = 0;
    while (n--)
        sum += *p++;
    return sum;
}

APART static int in_blocks(const int *p, unsigned n) {
    int sum = 0;
    for (unsigned blocks = n >> 2; blocks > 0; blocks--) {
        sum += p[0] + p[1] + p[2] + p[3];
        p += 4;
    }
    for (unsigned rest = n % 4; rest > 0; rest--)
        sum += *p++;
    return sum;
}

APART static int to_pointer(const int *p, const int *end) {
    int sum = 0;
    while (p < end)
        sum += *p++;
    return sum;
}

APART static int at_least_once(const int *p, unsigned n) {
    int sum = 0;
    do
        sum += *p++;
    while (--n);
    return sum;
}

APART static int wide_counter(const int *p, long long n) {
    int sum = 0;
    for (long long i = 0; i < n; i++)
        sum += *p++;
    return sum;
}

/* A count of 0 makes a trip for every value of its type. */
APART static long byte_trips(unsigned char n) {
    long trips = 0;
    do
        trips += data[1];
    while (--n);
    return trips;
}

APART static long word_trips(unsigned n, volatile int *one) {
    long trips = 0;
    do
        trips += *one;
    while (--n);
    return trips;
}

APART static int with_branches(int *p, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        if (p[i] % 4 == 0)
            continue;
        if (__builtin_expect(p[i] > 50, 0))
            sum += 100 / (p[i] - 50);
        else
            sum += p[i] * i;
    }
    return sum;
}

APART static int last_two(int n) {
    int last = -1, before = -2;
    for (int i = 0; i < n; i++) {
        before = last;
        last = data[i];
    }
    return 100 * before + last;
}

APART static int nest(int a, int b, int c) {
    int sum = 0;
    for (int i = 0; i < a; i++)
        for (int j = 0; j < b; j++)
            for (int k = 0; k < c; k++)
                for (int l = 0; l < b; l++)
                    for (int m = 0; m < a; m++)
                        sum ^= data[i + j + k + l + m] + sum % 8;
    return sum;
}

APART static int slow_nest(int a, int b, int c) {
    int sum = 0;
    for (volatile int i = 0; i < a; i++)
        for (volatile int j = 0; j < b; j++)
            for (volatile int k = 0; k < c; k++)
                for (volatile int l = 0; l < b; l++)
                    for (volatile int m = 0; m < a; m++)
                        sum ^= data[i + j + k + l + m] + sum % 8;
    return sum;
}

/* On most machines the division is a call. */
APART static long long with_routine(long long x, int n) {
    long long sum = 0;
    for (int i = 1; i <= n; i++)
        sum += x / i;
    return sum;
}

APART static void empty_body(int n) {
    for (int i = 0; i < n; i++)
        __asm__ volatile("");
}

int main(void) {
    static volatile int one = 1;
    for (volatile int i = 0; i < 64; i++)
        data[i] = i;
    for (volatile int n = -2; n <= 11; n++) {
        int sum = slow_sum(0, n, 1);
        CHECK(below(data, n) == sum);
        CHECK(between(2, n) == slow_sum(2, n + 1, 1));
        CHECK(by_threes(n) == slow_sum(0, n, 3));
        CHECK(wide_counter(data, n) == sum);
        CHECK(last_two(n) == (n <= 0 ? -201 : 100 * (n - 2) + n - 1));
        CHECK(nest(n % 3, 2, n) == slow_nest(n % 3, 2, n));
        CHECK(n < 0 || post_decrement(data, n) == sum);
        CHECK(n < 0 || in_blocks(data, n) == sum);
        CHECK(n < 0 || to_pointer(data, data + n) == sum);
        CHECK(n < 1 || at_least_once(data, n) == sum);
        empty_body(n);
    }
    CHECK(below(data, INT_MIN) == 0);
    CHECK(byte_trips(0) == 256 && byte_trips(3) == 3);
    CHECK(word_trips(40000, &one) == 40000);
#if UINT_MAX == 0xffff
    CHECK(word_trips(0, &one) == 65536);
#endif
    /* 49 * 1 + 50 * 2, then 100 / 1, 100 / 3 and 100 / 4. */
    CHECK(with_branches(data + 48, 7) == 149 + 158);
    CHECK(with_routine(60, 6) == 147);
    return 0;
}
