/* C17 7.25: type-generic mathematics. */
#ifndef _Z_TGMATH_H
#define _Z_TGMATH_H

#include <complex.h>
#include <math.h>

/* A zero of the type that an argument counts as: its own if it is floating, and otherwise double. */
#define __Z_KIND(x)                                                                                  \
    _Generic((x), float: 0.0f, long double: 0.0L, float _Complex: (float _Complex)0,                 \
             double _Complex: (double _Complex)0, long double _Complex: (long double _Complex)0, default: 0.0)
#define __Z_REAL(name, kind) _Generic((kind), float: name##f, long double: name##l, default: name)
#define __Z_EITHER(name, complex_name, kind)                                                         \
    _Generic((kind), float: name##f, long double: name##l, float _Complex: complex_name##f,          \
             double _Complex: complex_name, long double _Complex: complex_name##l, default: name)

#define acos(x) __Z_EITHER(acos, cacos, x)(x)
#define asin(x) __Z_EITHER(asin, casin, x)(x)
#define atan(x) __Z_EITHER(atan, catan, x)(x)
#define acosh(x) __Z_EITHER(acosh, cacosh, x)(x)
#define asinh(x) __Z_EITHER(asinh, casinh, x)(x)
#define atanh(x) __Z_EITHER(atanh, catanh, x)(x)
#define cos(x) __Z_EITHER(cos, ccos, x)(x)
#define sin(x) __Z_EITHER(sin, csin, x)(x)
#define tan(x) __Z_EITHER(tan, ctan, x)(x)
#define cosh(x) __Z_EITHER(cosh, ccosh, x)(x)
#define sinh(x) __Z_EITHER(sinh, csinh, x)(x)
#define tanh(x) __Z_EITHER(tanh, ctanh, x)(x)
#define exp(x) __Z_EITHER(exp, cexp, x)(x)
#define log(x) __Z_EITHER(log, clog, x)(x)
#define sqrt(x) __Z_EITHER(sqrt, csqrt, x)(x)
#define fabs(x) __Z_EITHER(fabs, cabs, x)(x)
#define pow(x, y) __Z_EITHER(pow, cpow, __Z_KIND(x) + __Z_KIND(y))(x, y)
#define carg(x) __Z_EITHER(carg, carg, x)(x)
#define cimag(x) __Z_EITHER(cimag, cimag, x)(x)
#define conj(x) __Z_EITHER(conj, conj, x)(x)
#define cproj(x) __Z_EITHER(cproj, cproj, x)(x)
#define creal(x) __Z_EITHER(creal, creal, x)(x)

#define cbrt(x) __Z_REAL(cbrt, x)(x)
#define ceil(x) __Z_REAL(ceil, x)(x)
#define erf(x) __Z_REAL(erf, x)(x)
#define erfc(x) __Z_REAL(erfc, x)(x)
#define exp2(x) __Z_REAL(exp2, x)(x)
#define expm1(x) __Z_REAL(expm1, x)(x)
#define floor(x) __Z_REAL(floor, x)(x)
#define ilogb(x) __Z_REAL(ilogb, x)(x)
#define lgamma(x) __Z_REAL(lgamma, x)(x)
#define llrint(x) __Z_REAL(llrint, x)(x)
#define llround(x) __Z_REAL(llround, x)(x)
#define log10(x) __Z_REAL(log10, x)(x)
#define log1p(x) __Z_REAL(log1p, x)(x)
#define log2(x) __Z_REAL(log2, x)(x)
#define logb(x) __Z_REAL(logb, x)(x)
#define lrint(x) __Z_REAL(lrint, x)(x)
#define lround(x) __Z_REAL(lround, x)(x)
#define nearbyint(x) __Z_REAL(nearbyint, x)(x)
#define rint(x) __Z_REAL(rint, x)(x)
#define round(x) __Z_REAL(round, x)(x)
#define tgamma(x) __Z_REAL(tgamma, x)(x)
#define trunc(x) __Z_REAL(trunc, x)(x)
#define frexp(x, y) __Z_REAL(frexp, x)(x, y)
#define ldexp(x, y) __Z_REAL(ldexp, x)(x, y)
#define nexttoward(x, y) __Z_REAL(nexttoward, x)(x, y)
#define scalbn(x, y) __Z_REAL(scalbn, x)(x, y)
#define scalbln(x, y) __Z_REAL(scalbln, x)(x, y)
#define atan2(x, y) __Z_REAL(atan2, __Z_KIND(x) + __Z_KIND(y))(x, y)
#define copysign(x, y) __Z_REAL(copysign, __Z_KIND(x) + __Z_KIND(y))(x, y)
#define fdim(x, y) __Z_REAL(fdim, __Z_KIND(x) + __Z_KIND(y))(x, y)
#define fmax(x, y) __Z_REAL(fmax, __Z_KIND(x) + __Z_KIND(y))(x, y)
#define fmin(x, y) __Z_REAL(fmin, __Z_KIND(x) + __Z_KIND(y))(x, y)
#define fmod(x, y) __Z_REAL(fmod, __Z_KIND(x) + __Z_KIND(y))(x, y)
#define hypot(x, y) __Z_REAL(hypot, __Z_KIND(x) + __Z_KIND(y))(x, y)
#define nextafter(x, y) __Z_REAL(nextafter, __Z_KIND(x) + __Z_KIND(y))(x, y)
#define remainder(x, y) __Z_REAL(remainder, __Z_KIND(x) + __Z_KIND(y))(x, y)
#define remquo(x, y, quotient) __Z_REAL(remquo, __Z_KIND(x) + __Z_KIND(y))(x, y, quotient)
#define fma(x, y, z) __Z_REAL(fma, __Z_KIND(x) + __Z_KIND(y) + __Z_KIND(z))(x, y, z)

#endif
