#include "kernels.h"
#include <stdarg.h>

long dot(const short *a, const short *b, int count) {
    long sum = 0;
    for (int i = 0; i < count; i++) sum += (long)a[i] * b[i];
    return sum;
}

int distance(int a, int b) {
    int difference = a - b;
    return difference < 0 ? -difference : difference;
}

struct point moved(struct point from, int by) {
    from.x += by;
    from.weight *= 2;
    return from;
}

long long widened(long long sum, long value) { return sum + value; }

long sum_of(int count, ...) {
    va_list values;
    va_start(values, count);
    long sum = 0;
    while (count--) sum += va_arg(values, long);
    va_end(values);
    return sum;
}
