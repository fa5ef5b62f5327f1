#include "check.h"
#include <stdarg.h>

struct three { char bytes[3]; };
struct pair { long first, second; };
struct boxed { double value; };
struct big { long items[5]; };

static struct big reversed(struct big big) {
    for (int index = 0; index < 2; index++) {
        long item = big.items[index];
        big.items[index] = big.items[4 - index];
        big.items[4 - index] = item;
    }
    return big;
}

static struct three doubled(struct three three) { return (struct three){{three.bytes[0] * 2, 0, three.bytes[2] * 2}}; }

static double sum(int count, ...) {
    va_list list, again;
    va_start(list, count);
    va_copy(again, list);
    double total = va_arg(list, int);
    total += va_arg(list, double);
    total += va_arg(list, struct three).bytes[2];
    total += va_arg(list, struct boxed).value;
    total += va_arg(list, struct pair).second;
    total += va_arg(list, struct big).items[4];
    total += *va_arg(list, char *);
    total += va_arg(list, long long);
    total += va_arg(again, int);
    va_end(again);
    va_end(list);
    return total;
}

static int old();
typedef union __attribute__((transparent_union)) { int *number; char *text; } either;
static int first_byte(either argument) { return *argument.text; }

/* Temporaries of the same size, whose accesses the optimiser takes to be independent. */
struct ints { int items[6]; };
struct floats { float items[6]; };
static struct ints counting(int n) { return (struct ints){{n, n + 1, n + 2, n + 3, n + 4, n + 5}}; }
static float refilled(struct floats copy, float x, int at) {
    copy.items[0] = copy.items[1] = copy.items[2] = copy.items[3] = copy.items[4] = copy.items[5] = x;
    return copy.items[at];
}
__attribute__((noinline)) int read_before_reuse(int n, int at, float x) {
    int early = counting(n).items[at];
    struct floats floats = {{x + 1, x + 2, x + 3, x + 4, x + 5, x + 6}};
    if (refilled(floats, x, at) > 1) return early;
    return 0;
}
static volatile int one = 1;

int main(void) {
    CHECK(read_before_reuse(one, one, one + 1.5f) == 2);
    struct big big = {{1, 2, 3, 4, 5}};
    struct three three = {{1, 2, 3}};
    CHECK(reversed(big).items[0] == 5 && big.items[0] == 1 && doubled(three).bytes[2] == 6);
    big = reversed(big.items[0] ? big : reversed(big));
    CHECK(big.items[4] == 1 && big.items[1] == 4);
    CHECK(sum(0, (char)1, 0.5f, three, (struct boxed){0.25}, (struct pair){0, 100000}, big, "\10", 1LL << 40) == 1099511727790.75);
    CHECK(old(257, 1.5, (char *)0) == 4 && first_byte("a") == 'a');
}

static int old(small, real, pointer) char small; float real; char *pointer; { return small + real * 2 + !!pointer; }
