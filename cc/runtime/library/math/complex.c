/* The functions of complex.h, with the branch cuts and signed zeros of C17 Annex G. The inverse functions
   use Kahan's formulas ("Branch Cuts for Complex Elementary Functions", 1987). */
#include <complex.h>
#include <math.h>

typedef double complex Complex;

double creal(Complex z) { return __real__ z; }
double cimag(Complex z) { return __imag__ z; }
double cabs(Complex z) { return hypot(creal(z), cimag(z)); }
double carg(Complex z) { return atan2(cimag(z), creal(z)); }
Complex conj(Complex z) { return CMPLX(creal(z), -cimag(z)); }

static int is_infinite(Complex z) { return isinf(creal(z)) || isinf(cimag(z)); }
static Complex times_i(Complex z) { return CMPLX(-cimag(z), creal(z)); }
static Complex over_i(Complex z) { return CMPLX(cimag(z), -creal(z)); }

/* A product in which zero beats infinity and NaN. */
static double product(double a, double b) { return a == 0 || b == 0 ? copysign(0, a) * copysign(1, b) : a * b; }

/* factor * e^x / divisor, which may be finite even when e^x is not. */
static double grown(double factor, double x, double divisor) {
    if (x < 700) return product(factor, exp(x) / divisor);
    double half = exp(x / 2);
    return product(product(factor, half / divisor), half);
}

Complex cproj(Complex z) { return is_infinite(z) ? CMPLX(INFINITY, copysign(0, cimag(z))) : z; }

Complex cexp(Complex z) {
    double x = creal(z), y = cimag(z);
    if (isinf(x) && !isfinite(y)) return x > 0 ? CMPLX(x, NAN) : CMPLX(0, 0);
    return CMPLX(grown(cos(y), x, 1), grown(sin(y), x, 1));
}

Complex clog(Complex z) {
    double large = fmax(fabs(creal(z)), fabs(cimag(z))), small = fmin(fabs(creal(z)), fabs(cimag(z)));
    if (isnan(creal(z) + cimag(z)) || large < 0.5 || large == INFINITY) return CMPLX(log(cabs(z)), carg(z));
    /* Near the unit circle, the modulus would lose what sets it apart from 1. */
    if (large < 2) return CMPLX(log1p(fma(small, small, (large - 1) * (large + 1))) / 2, carg(z));
    return CMPLX(log(hypot(large / 2, small / 2)) + M_LN2, carg(z));
}

Complex csqrt(Complex z) {
    double x = creal(z), y = cimag(z);
    if (isinf(y)) return CMPLX(INFINITY, y);
    if (x == 0 && y == 0) return CMPLX(0, y);
    double scale = fabs(x) > 1 || fabs(y) > 1 ? 0.5 : 0x1p30, square = scale * scale;
    double large = isinf(x) ? INFINITY : sqrt((fabs(x) * square + hypot(x * square, y * square)) / 2) / scale;
    double small = fabs(y) / (2 * large);
    return x >= 0 ? CMPLX(large, copysign(small, y)) : CMPLX(small, copysign(large, y));
}

Complex cpow(Complex base, Complex exponent) {
    /* Annex G leaves the sign of this zero open. It is glibc's. */
    if (base == 0 && creal(exponent) > 0) return CMPLX(0, cimag(exponent) < 0 ? 0.0 : -0.0);
    return cexp(exponent * clog(base));
}

static double times_cosh(double factor, double x) {
    return fabs(x) > 700 ? grown(factor, fabs(x), 2) : product(factor, cosh(x));
}

static double times_sinh(double factor, double x) {
    return fabs(x) > 700 ? times_cosh(factor, x) * copysign(1, x) : product(factor, sinh(x));
}

Complex ccosh(Complex z) {
    double x = creal(z), y = cimag(z);
    if (isinf(x) && !isfinite(y)) return CMPLX(INFINITY, NAN);
    return CMPLX(times_cosh(cos(y), x), times_sinh(sin(y), x));
}

Complex csinh(Complex z) {
    double x = creal(z), y = cimag(z);
    if (isinf(x) && !isfinite(y)) return CMPLX(INFINITY, NAN);
    return CMPLX(times_sinh(cos(y), x), times_cosh(sin(y), x));
}

Complex ctanh(Complex z) {
    double x = creal(z), y = cimag(z);
    if (isinf(x) && !isfinite(y)) return CMPLX(copysign(1, x), copysign(0, y));
    if (fabs(x) > 22 && isfinite(y)) return CMPLX(copysign(1, x), 4 * sin(y) * cos(y) * exp(-2 * fabs(x)));
    double s = sinh(x), c = cos(y), scale = s * s + c * c;
    return CMPLX(x == 0 ? x : s * cosh(x) / scale, y == 0 ? y : sin(y) * c / scale);
}

Complex ccos(Complex z) { return ccosh(times_i(z)); }
Complex csin(Complex z) { return over_i(csinh(times_i(z))); }
Complex ctan(Complex z) { return over_i(ctanh(times_i(z))); }

/* So large that 1 is lost beside it. */
static int is_huge(Complex z) { return fabs(creal(z)) > 0x1p60 || fabs(cimag(z)) > 0x1p60; }

Complex cacos(Complex z) {
    double x = creal(z), y = cimag(z);
    if (is_huge(z)) return CMPLX(fabs(carg(z)), -copysign(creal(clog(z)) + M_LN2, y));
    if (x == 0 && isnan(y)) return CMPLX(M_PI_2, y);
    Complex below = csqrt(CMPLX(1 - x, -y)), above = csqrt(CMPLX(1 + x, y));
    return CMPLX(2 * atan2(creal(below), creal(above)),
                 asinh(creal(above) * cimag(below) - cimag(above) * creal(below)));
}

Complex casin(Complex z) {
    double x = creal(z), y = cimag(z);
    if (is_huge(z)) return CMPLX(atan2(x, fabs(y)), -cimag(cacos(z)));
    if (x == 0 && isnan(y)) return z;
    Complex below = csqrt(CMPLX(1 - x, -y)), above = csqrt(CMPLX(1 + x, y));
    return CMPLX(atan2(x, creal(below) * creal(above) - cimag(below) * cimag(above)), -cimag(cacos(z)));
}

Complex cacosh(Complex z) {
    Complex angle = cacos(z);
    return CMPLX(fabs(cimag(angle)), copysign(creal(angle), cimag(z)));
}

Complex casinh(Complex z) { return over_i(casin(times_i(z))); }

Complex catanh(Complex z) {
    double x = fabs(creal(z)), y = cimag(z), real, imaginary;
    if (is_huge(z)) {
        real = is_infinite(z) ? 0 : x / 2 / hypot(x / 2, y / 2) / hypot(x / 2, y / 2) / 2;
        imaginary = isnan(y) || (isnan(x) && !isinf(y)) ? NAN : copysign(M_PI_2, y);
    } else {
        double distance = hypot(1 - x, y);
        real = x == 0 ? 0 : distance < 0x1p-60 ? (M_LN2 - log(distance)) / 2 : log1p(4 * x / (distance * distance)) / 4;
        imaginary = atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
    }
    return CMPLX(copysign(real, creal(z)), imaginary);
}

Complex catan(Complex z) { return over_i(catanh(times_i(z))); }

#define OTHER_WIDTHS(name, kind)                                    \
    float kind name##f(float complex z) { return name(z); }         \
    long double kind name##l(long double complex z) { return name(z); }

OTHER_WIDTHS(creal, )
OTHER_WIDTHS(cimag, )
OTHER_WIDTHS(cabs, )
OTHER_WIDTHS(carg, )
OTHER_WIDTHS(conj, complex)
OTHER_WIDTHS(cproj, complex)
OTHER_WIDTHS(cexp, complex)
OTHER_WIDTHS(clog, complex)
OTHER_WIDTHS(csqrt, complex)
OTHER_WIDTHS(ccos, complex)
OTHER_WIDTHS(csin, complex)
OTHER_WIDTHS(ctan, complex)
OTHER_WIDTHS(ccosh, complex)
OTHER_WIDTHS(csinh, complex)
OTHER_WIDTHS(ctanh, complex)
OTHER_WIDTHS(cacos, complex)
OTHER_WIDTHS(casin, complex)
OTHER_WIDTHS(catan, complex)
OTHER_WIDTHS(cacosh, complex)
OTHER_WIDTHS(casinh, complex)
OTHER_WIDTHS(catanh, complex)

float complex cpowf(float complex base, float complex exponent) { return cpow(base, exponent); }
long double complex cpowl(long double complex base, long double complex exponent) { return cpow(base, exponent); }
