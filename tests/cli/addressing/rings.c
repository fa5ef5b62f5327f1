/* Loops that go round rings, each beside a twin whose volatile index the compiler must take as it is written.
   Every start, length and step is tried, also those for which the index is no ring. It exits with the number of one that differs. */
#include <limits.h>

enum { ROOM = 512, MIDDLE = 256 };
static short cells[ROOM] __attribute__((aligned(64))), saved[ROOM];
static unsigned last;

#define TWINS(name, body)                                                                              \
    __attribute__((noipa)) unsigned name(short *ring, int start, int length, int step, int count) {    \
        unsigned sum = 0;                                                                              \
        body(, ring[i]) return sum;                                                                    \
    }                                                                                                  \
    __attribute__((noipa)) unsigned name##_twin(short *ring, int start, int length, int step, int count) { \
        unsigned sum = 0;                                                                              \
        body(volatile, ring[i]) return sum;                                                            \
    }
#define USE(cell) sum = sum * 3 + (unsigned)(cell)
#define LOOP for (int k = 0; k < count; k++)

#define MASKED(V, CELL) LOOP { V int i = (start + k) & (length - 1); USE(CELL); }
#define MASKED_STRIDE(V, CELL) LOOP { V unsigned i = (start + k * step) & (length - 1); USE(CELL); }
#define MASKED_DOWN(V, CELL) LOOP { V int i = (start - k) & 15; USE(CELL); }
#define MASKED_PHI(V, CELL) V int i = start; LOOP { USE(CELL); i = (i + step) & (length - 1); } last = i;
#define REMAINDER(V, CELL) LOOP { V int i = (start + k) % length; USE(CELL); }
#define REMAINDER_DOWN(V, CELL) LOOP { V int i = (start + length - k) % length; USE(CELL); }
#define REMAINDER_STRIDE(V, CELL) LOOP { V int i = (start + k * step) % length; USE(CELL); }
#define REMAINDER_UNSIGNED(V, CELL) LOOP { V unsigned i = ((unsigned)start + k) % 10u; USE(CELL); }
#define REMAINDER_PHI(V, CELL) V int i = start; LOOP { USE(CELL); i = (i + 1) % length; } last = i;
#define RESET(V, CELL) V int i = start; LOOP { USE(CELL); if (++i == length) i = 0; } last = i;
#define RESET_FIRST(V, CELL) V int i = start; LOOP { if (++i >= length) i = 0; USE(CELL); } last = i;
#define RESET_DOWN(V, CELL) V int i = start; LOOP { i = i == 0 ? length - 1 : i - 1; USE(CELL); } last = i;
#define RESET_CONSTANT(V, CELL) V unsigned char i = start & 31; LOOP { CELL += k; if (++i == 12) i = 0; } last = i;
#define SUBTRACT(V, CELL) V int i = start; LOOP { USE(CELL); i += step; if (i >= length) i -= length; } last = i;
#define ADD(V, CELL) V int i = start; LOOP { CELL = k; i -= step; if (i < 0) i += length; } last = i;
#define CORRECTED(V, CELL) LOOP { V int i = start - k; if (i < 0) i += length; USE(CELL); }
#define PAIRS(V, CELL) V int i = start; LOOP { USE(ring[2 * i] - ring[2 * i + 1]); if (++i == length) i = 0; } last = i;
#define POINTER(V, CELL) short *V p = ring + start; LOOP { USE(*p++); if (p == ring + length) p = ring; } last = p - ring;
#define LEAVES(V, CELL) V int i = start; LOOP { if (CELL == step) break; USE(k); if (++i >= length) i = 0; } last = i;

#define ALL(DO)                                                                                                     \
    DO(masked, MASKED) DO(masked_stride, MASKED_STRIDE) DO(masked_down, MASKED_DOWN) DO(masked_phi, MASKED_PHI)     \
    DO(remainder_up, REMAINDER) DO(remainder_down, REMAINDER_DOWN) DO(remainder_stride, REMAINDER_STRIDE)           \
    DO(remainder_unsigned, REMAINDER_UNSIGNED) DO(remainder_phi, REMAINDER_PHI) DO(reset, RESET)                    \
    DO(reset_first, RESET_FIRST) DO(reset_down, RESET_DOWN) DO(reset_constant, RESET_CONSTANT)                      \
    DO(subtract, SUBTRACT) DO(add, ADD) DO(corrected, CORRECTED) DO(pairs, PAIRS) DO(pointer, POINTER)              \
    DO(leaves, LEAVES)
ALL(TWINS)

typedef unsigned Walk(short *, int, int, int, int);
#define ROW(name, body) {name, name##_twin},
static Walk *const walks[][2] = {ALL(ROW)};

/* Everything that a walk leaves behind. */
static unsigned outcome(Walk *walk, short *ring, int start, int length, int step, int count) {
    last = 0;
    unsigned sum = walk(ring, start, length, step, count) + 7 * last;
    for (int k = MIDDLE - 128; k < MIDDLE + 128; k++) {
        if (cells[k] != saved[k]) sum = sum * 5 + k + cells[k], cells[k] = saved[k];
    }
    return sum;
}

int main(void) {
    static const int starts[] = {-3, 0, 1, 7, 15, 16, 20}, lengths[] = {1, 2, 7, 8, 16}, steps[] = {-2, 0, 1, 3, 8};
    for (int k = 0; k < ROOM; k++) cells[k] = saved[k] = k * 37 % 101;
    for (unsigned w = 0; w < sizeof walks / sizeof *walks; w++) {
        for (int n = 0; n < 7 * 5 * 5; n++) {
            int start = starts[n % 7], length = lengths[n / 7 % 5], step = steps[n / 35], count = n % 4 ? 12 - n % 3 : n % 3;
            short *ring = cells + MIDDLE + (n % 11 == 0);
            if (outcome(walks[w][0], ring, start, length, step, count) != outcome(walks[w][1], ring, start, length, step, count)) {
                return 1 + w;
            }
        }
    }
    /* The dividend overflows, and the mask is longer than the memory. */
    if (remainder_unsigned(cells, -5, 0, 0, 20) != remainder_unsigned_twin(cells, -5, 0, 0, 20)) return 100;
    if (masked(cells, 3, INT_MAX / 2 + 1, 0, 20) != masked_twin(cells, 3, INT_MAX / 2 + 1, 0, 20)) return 101;
    if (reset(cells, 3, INT_MAX, 0, 20) != reset_twin(cells, 3, INT_MAX, 0, 20)) return 102;
    return 0;
}
