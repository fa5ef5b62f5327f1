/* Interrupts code at random moments with one KIND of handler, and checks that neither has disturbed the other. */
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zsim.h>

#define PERIOD(device) (*(volatile unsigned *)__Z_DEVICE_##device)
#define EXPIRIES(device) (*(volatile unsigned *)(__Z_DEVICE_##device + 4))
#define INLINED static inline __attribute__((always_inline))

enum { COUNTER, CROWDED, FLOATS, CALLEE, LIBRARY, NESTING };
enum { INTERRUPTS = 1500 };

/* In programs/firmware/rtos/registers.S. */
int check_registers_1(void), check_registers_2(void);

static volatile unsigned ticks, urgent_ticks, has_nested, is_in_tick, failures;
static volatile unsigned short dice = 1;
static _Atomic long long shared;

/* Each gives the same for the same `seed`, whoever calls it. */
INLINED unsigned crowded(unsigned seed) {
    static volatile unsigned count = 5;
    unsigned a = seed, b = 3, c = 5, d = 7, e = 11, f = 13, g = 17, h = 19, i = 23, j = 29;
    unsigned long long wide = -1ull - seed;
    unsigned char bytes[7] = {0};
    for (unsigned outer = count; outer > 0; outer--)
        for (unsigned n = 0, end = count; n < end; n++) {
            a += b ^ j, b += c, c ^= d + n, d += e, e -= f, f ^= g, g += h, h -= i, i += j, j ^= a;
            wide += a;
            bytes[n] += (unsigned char)b;
        }
    return a + b + c + d + e + f + g + h + i + j + (unsigned)(wide >> 20) + bytes[seed & 3];
}

INLINED unsigned floats(unsigned seed) {
    static volatile float scale = 1.5f;
    return (unsigned)((float)(seed & 255) * scale + scale / 4);
}

__attribute__((noinline)) static unsigned recursive(unsigned depth) {
    volatile char odd[3] = {1, 2, (char)depth};
    volatile long long aligned = depth;
    return depth == 0 ? crowded(9) : recursive(depth - 1) + (unsigned)odd[2] + (unsigned)aligned;
}

static unsigned library(unsigned seed) {
    char *text = malloc(24 + (seed & 7) * 8);
    snprintf(text, 24, "%u:%ld", seed & 255, (long)(100 * sqrtf((float)(seed & 255))));
    unsigned result = (unsigned)strlen(text) + (unsigned)atoi(strchr(text, ':') + 1);
    free(text);
    return result;
}

INLINED unsigned work(unsigned seed) {
    switch (KIND) {
    case CROWDED: return crowded(seed);
    case FLOATS: return floats(seed);
    case CALLEE: return recursive(seed & 1);
    case LIBRARY: return library(seed) + (unsigned)check_registers_2();
    case NESTING: return crowded(seed);
    default: return seed;
    }
}

static unsigned expected[4];

INLINED unsigned roll(void) {
    unsigned short next = dice;
    next ^= next << 7, next ^= next >> 9, next ^= next << 8;
    return dice = next;
}

__attribute__((interrupt(__Z_LINE_TICK))) static void tick(void) {
    PERIOD(TICK) = 0;
    (void)EXPIRIES(TICK);
    if (KIND == NESTING) {
        PERIOD(URGENT) = 1 + (roll() & 255);
        is_in_tick = 1;
        zsim_enable_interrupts();
    }
    if (KIND != COUNTER) {
        failures += work(ticks & 3) != expected[ticks & 3];
        shared += 0x10001;
    }
    if (KIND == NESTING) zsim_disable_interrupts(), is_in_tick = 0;
    /* The period must outlast the restores, for the interrupted code to move on. */
    if (++ticks < INTERRUPTS) PERIOD(TICK) = 20 + (roll() & 511);
    /* It returns with interrupts enabled. */
    if (KIND == NESTING && ticks < INTERRUPTS) PERIOD(TICK) = 1000 + (roll() & 511), zsim_enable_interrupts();
}

__attribute__((interrupt(__Z_LINE_URGENT))) void urgent(void) {
    PERIOD(URGENT) = 0;
    (void)EXPIRIES(URGENT);
    has_nested |= is_in_tick;
    failures += crowded(urgent_ticks & 3) != expected[urgent_ticks & 3];
    urgent_ticks++;
}

int main(void) {
    for (unsigned seed = 0; seed < 4; seed++) expected[seed] = work(seed);
    unsigned deep = recursive(3), text = library(77);
    long long added = 0;
    PERIOD(TICK) = 100;
    zsim_enable_interrupts();
    while (ticks < INTERRUPTS) {
        int failed = check_registers_1();
        if (failed) return printf("check %d of the registers failed\n", failed), 1;
        if (recursive(3) != deep || (KIND == LIBRARY && library(77) != text)) return puts("main was disturbed"), 1;
        for (int n = 0; n < 8; n++) atomic_fetch_add(&shared, 0xffff), shared += 1, added += 0x10000;
    }
    if (failures) return puts("a handler was disturbed"), 1;
    if (shared != added + (KIND == COUNTER ? 0 : 0x10001ll * INTERRUPTS)) return puts("an atomic update was lost"), 1;
    if (KIND == NESTING && !has_nested) return puts("no handler nested"), 1;
    puts("undisturbed");
    return 0;
}
