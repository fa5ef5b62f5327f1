/* Arithmetic on pairs of doubles. */
#include "math/pair.h"

Pair __z_pair_sum(Pair a, Pair b) {
    Pair sum = exact_sum(a.high, b.high);
    return exact_sum(sum.high, sum.low + (a.low + b.low));
}

Pair __z_pair_product(Pair a, Pair b) {
    Pair product = exact_product(a.high, b.high);
    return ordered_sum(product.high, product.low + (a.high * b.low + a.low * b.high));
}

Pair __z_pair_quotient(Pair a, Pair b) {
    double first = a.high / b.high;
    Pair back = exact_product(first, b.high);
    return ordered_sum(first, (a.high - back.high - back.low + (a.low - first * b.low)) / b.high);
}

Pair __z_pair_root(Pair a) {
    if (a.high == 0) return a;
    double first = __builtin_sqrt(a.high);
    Pair square = exact_product(first, first);
    return ordered_sum(first, (a.high - square.high - square.low + a.low) / (2 * first));
}
