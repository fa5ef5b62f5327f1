/* Prints "all right" and returns 0, or returns the number of the first result that is wrong. */
#include "kernels.h"

short ramp[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static const short taps[8] = {8, -7, 6, -5, 4, -3, 2, -1};
volatile int count = 8;

static long tripled(long value) { return value * 3; }

int main(void) {
    long total = 0;
    for (int round = 0; round < 50; round++) total += dot(ramp, ramp, count) + dot(ramp, taps, count);
    if (total != 50 * 204) return 1;
    if (distance(count, 20) != 12) return 2;
    struct point point = moved((struct point){1, 2, 70000}, count);
    if (point.x != 9 || point.y != 2 || point.weight != 140000) return 3;
    if (widened(0x100000000, -count) != 0xfffffff8) return 4;
    if (sum_of(3, 100000L, 20L, 3L) != 100023) return 5;
    if (apply(tripled, count) != 25) return 6;
    if (price(count - 4) != 29) return 7;
    if (halved(count) != 4.0f) return 8;
    if (spread(1, 1, 1, 1, 1, 1, ramp, taps, 100000) != 100014) return 9;
    __builtin_z_host(1, 1, (unsigned long)"all right\n", 10);
    return 0;
}
