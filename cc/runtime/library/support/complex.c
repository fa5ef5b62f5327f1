/* Complex multiplication and division. As C17 G.5.1 asks, a number with an infinite part is an infinity,
   whatever its other part. */
#include <complex.h>
#include <errno.h>
#include <math.h>

/* Of an infinity, only the direction counts. */
static double direction(double part) { return __builtin_copysign(isinf(part) ? 1 : 0, part); }

static double without_nan(double part) { return isnan(part) ? __builtin_copysign(0, part) : part; }

/* For a product whose plain formula gave NaN twice. */
static double complex product_of_extremes(double a, double b, double c, double d, int overflowed) {
    int left = isinf(a) || isinf(b), right = isinf(c) || isinf(d);
    if (!left && !right && !overflowed) return CMPLX(NAN, NAN);
    double (*reduce)(double) = left ? direction : without_nan;
    a = reduce(a), b = reduce(b);
    reduce = right ? direction : without_nan;
    c = reduce(c), d = reduce(d);
    return CMPLX(INFINITY * (a * c - b * d), INFINITY * (a * d + b * c));
}

#define PRODUCT(name, type)                                                                       \
    type complex name(type a, type b, type c, type d) {                                           \
        type ac = a * c, bd = b * d, ad = a * d, bc = b * c, real = ac - bd, imaginary = ad + bc; \
        if (!isnan(real) || !isnan(imaginary)) return __builtin_complex(real, imaginary);         \
        return product_of_extremes(a, b, c, d, isinf(ac) || isinf(bd) || isinf(ad) || isinf(bc)); \
    }

PRODUCT(__mulsc3, float)
PRODUCT(__muldc3, double)

/* fraction * 2^exponent, which neither overflows nor underflows. */
typedef struct {
    double fraction;
    int exponent;
} Unbounded;

static Unbounded unbounded_product(double a, double b) {
    enum { EXPONENT_OF_ZERO = -5000 };
    int a_exponent, b_exponent;
    double fraction = frexp(a, &a_exponent) * frexp(b, &b_exponent);
    return (Unbounded){fraction, fraction == 0 ? EXPONENT_OF_ZERO : a_exponent + b_exponent};
}

/* a * b + c * d */
static Unbounded sum_of_products(double a, double b, double c, double d) {
    Unbounded x = unbounded_product(a, b), y = unbounded_product(c, d);
    int exponent = x.exponent > y.exponent ? x.exponent : y.exponent;
    return (Unbounded){scalbn(x.fraction, x.exponent - exponent) + scalbn(y.fraction, y.exponent - exponent), exponent};
}

static double quotient(Unbounded a, Unbounded b) { return scalbn(a.fraction / b.fraction, a.exponent - b.exponent); }

static int is_moderate(double part) {
    return part == 0 || (__builtin_fabs(part) > 0x1p-250 && __builtin_fabs(part) < 0x1p250);
}

double complex __divdc3(double a, double b, double c, double d) {
    double real, imaginary;
    if (is_moderate(a) && is_moderate(b) && is_moderate(c) && is_moderate(d)) {
        /* Smith's method, as other compilers use. */
        if (__builtin_fabs(c) >= __builtin_fabs(d)) {
            double ratio = d / c, scale = c + d * ratio;
            real = (a + b * ratio) / scale, imaginary = (b - a * ratio) / scale;
        } else {
            double ratio = c / d, scale = c * ratio + d;
            real = (a * ratio + b) / scale, imaginary = (b * ratio - a) / scale;
        }
    } else {
        int error = errno;
        Unbounded norm = sum_of_products(c, c, d, d);
        real = quotient(sum_of_products(a, c, b, d), norm), imaginary = quotient(sum_of_products(b, c, -a, d), norm);
        errno = error;
    }
    if (!isnan(real) || !isnan(imaginary)) return CMPLX(real, imaginary);
    if (c == 0 && d == 0) return CMPLX(a / c, b / c);
    if (isfinite(c) && isfinite(d)) return product_of_extremes(a, b, c, -d, 0);
    if (!isfinite(a) || !isfinite(b) || !(isinf(c) || isinf(d))) return CMPLX(NAN, NAN);
    c = direction(c), d = direction(d);
    return CMPLX(0 * (a * c + b * d), 0 * (b * c - a * d));
}

float complex __divsc3(float a, float b, float c, float d) { return __divdc3(a, b, c, d); }
