#include "kernels.h"

static int calls;

long apply(long (*function)(long), long value) { return function(value) + ++calls; }

int price(int kind) {
    switch (kind) {
    case 0: return distance(1, 4);
    case 1: return calls;
    case 2: return distance(kind, 9) + 1;
    case 3: return calls + 20;
    case 4: return distance(calls, 30);
    case 5: return 7;
    default: return -1;
    }
}

float halved(float value) { return value * 0.5f; }

long spread(int a, int b, int c, int d, int e, int f, const short *g, const short *h, long i) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + *g - *h + i;
}
