#include "check.h"

void never_defined(void);
static char trail[8];
static void note(char *letter) { trail[strlen(trail)] = *letter; }

static int cleaned(int leave) {
    __attribute__((cleanup(note))) char outer = 'o';
    for (;;) {
        __attribute__((cleanup(note))) char inner = 'i';
        if (leave) return strlen(trail);
        break;
    }
    return -1;
}

static int classify(long value) {
    switch (value) {
    case -5 ... 5: return 1;
    case 1000 ... 1000000: return 2;
    default:
        if (0) { never_defined(); case 7: return 3; }
    }
    return 0;
}

static int interpret(const char *code) {
    static void *const steps[] = {&&stop, &&add, &&twice};
    int value = 0;
    goto *steps[*code++ - '0'];
add: value++;
    goto *steps[*code++ - '0'];
twice: value *= 2;
    goto *steps[*code++ - '0'];
stop: return value;
}

static int corner(int rows, int columns, int matrix[rows][columns]) { return matrix[rows - 1][columns - 1] + sizeof *matrix; }

/* One pair of floats, tested again and again. */
__attribute__((noinline)) static int order(float x, float y) {
    if (x < y) return y > x && !(x >= y) ? 1 : 9;
    if (x >= y) return x == y ? 2 : y < x ? 3 : 9;
    return x != y && (x != x || y != y) ? 4 : 9;
}

int main(void) {
    volatile float one = 1, nan = __builtin_nanf("");
    CHECK(order(one, 2 * one) == 1 && order(one, one) == 2 && order(one, -one) == 3);
    CHECK(order(nan, one) == 4 && order(one, nan) == 4 && !(one < __builtin_nanf("")));
    CHECK(cleaned(0) == -1 && cleaned(1) == 2 && !strcmp(trail, "ioio"));
    CHECK(classify(-5) == 1 && classify(6) == 0 && classify(7) == 3 && classify(1000000) == 2 && classify(1000001) == 0);
    CHECK(interpret("12120") == 6);
    CHECK(({ __label__ done; int found = 0; while (1) if (++found == 3) goto done; done: found; }) == 3);

    int size = 2, rounds = 0;
    typedef int row[++size];
    size = 2;
    row matrix[size];
    matrix[1][2] = 40;
    CHECK(sizeof matrix == 6 * sizeof(int) && corner(2, 3, matrix) == 40 + (int)sizeof(row));
again: {
        /* The stack would overflow if the jump did not free this. */
        volatile char scratch[size * 500];
        scratch[0] = 1;
        if ((rounds += scratch[0]) < 30000) goto again;
    }
}
