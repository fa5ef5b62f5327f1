/* Numbers held as the unevaluated sum of two doubles, which gives about 104 bits. */
#ifndef MATH_PAIR_H
#define MATH_PAIR_H

typedef struct {
    double high, low;
} Pair;

static inline Pair pair(double value) { return (Pair){value, 0}; }
static inline double rounded(Pair a) { return a.high + a.low; }
static inline Pair negated(Pair a) { return (Pair){-a.high, -a.low}; }

/* `factor` is a power of two. */
static inline Pair scaled(Pair a, double factor) { return (Pair){a.high * factor, a.low * factor}; }

/* Exact, if `large` is zero or no smaller than `small`. */
static inline Pair ordered_sum(double large, double small) {
    double sum = large + small;
    return (Pair){sum, small - (sum - large)};
}

static inline Pair exact_sum(double a, double b) {
    double sum = a + b, from_b = sum - a;
    return (Pair){sum, (a - (sum - from_b)) + (b - from_b)};
}

/* Halves of 26 bits each, whose products are exact. The value must be below 2^996. */
static inline Pair halves(double value) {
    double spread = value * 0x1.0000002p27, high = spread - (spread - value);
    return (Pair){high, value - high};
}

static inline Pair exact_product(double a, double b) {
    Pair x = halves(a), y = halves(b);
    double product = a * b;
    return (Pair){product, (x.high * y.high - product + x.high * y.low + x.low * y.high) + x.low * y.low};
}

Pair __z_pair_sum(Pair, Pair);
Pair __z_pair_product(Pair, Pair);
Pair __z_pair_quotient(Pair, Pair);
Pair __z_pair_root(Pair);

static inline Pair plus(Pair a, Pair b) { return __z_pair_sum(a, b); }
static inline Pair minus(Pair a, Pair b) { return __z_pair_sum(a, negated(b)); }
static inline Pair times(Pair a, Pair b) { return __z_pair_product(a, b); }
static inline Pair over(Pair a, Pair b) { return __z_pair_quotient(a, b); }
static inline Pair root(Pair a) { return __z_pair_root(a); }

#endif
