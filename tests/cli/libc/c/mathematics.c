#include <fenv.h>
#include <float.h>
#include <tgmath.h>
#include "check.h"

/* Keeps the compiler from working the result out. */
static double v(double value) {
    volatile double hidden = value;
    return hidden;
}

#define NEAR(value, expected) CHECK(fabs((value) - (expected)) <= DBL_EPSILON * fabs(expected))

int main(void) {
    NEAR(sin(v(1e22)), -0.8522008497671888018);
    NEAR(cos(v(1)), 0.5403023058681397174);
    NEAR(tan(v(M_PI_2)), 1.633123935319536976e16);
    NEAR(atan2(v(1), v(-1)), 3 * M_PI_4);
    NEAR(asin(v(0.5)), 0.5235987755982988731);
    NEAR(exp(v(1)), M_E);
    NEAR(log(v(10)), M_LN10);
    NEAR(sinh(v(1)), 1.175201193643801457);
    NEAR(erf(v(1)), 0.8427007929497148693);
    NEAR(lgamma(v(0.5)), 0.5723649429247000871);
    CHECK(pow(v(10), 22) == 1e22 && pow(v(-2), -3) == -0.125 && log10(v(1000)) == 3 && log2(v(0x1p-1074)) == -1074);
    CHECK(sqrt(v(2)) == M_SQRT2 && cbrt(v(-27)) == -3 && hypot(v(0x3p900), 0x4p900) == 0x5p900 &&
          tgamma(v(11)) == 3628800);

    SETS(EDOM, isnan(sqrt(v(-1))));
    SETS(EDOM, isnan(acos(v(2))));
    SETS(ERANGE, log(v(0)) == -HUGE_VAL);
    SETS(ERANGE, exp((float)v(100)) == HUGE_VALF);

    int exponent, quotient;
    double whole;
    CHECK(rint(v(2.5)) == 2 && round(v(-2.5)) == -3 && round(v(0.49999999999999994)) == 0 && signbit(ceil(v(-0.5))));
    CHECK(frexp(v(0x1p-1070), &exponent) == 0.5 && exponent == -1069 && ldexp(v(1.5), -1074) == 0x1p-1073);
    CHECK(modf(v(-3.25), &whole) == -0.25 && whole == -3 && fmod(v(1e300), 7) == 1);
    CHECK(remquo(v(7), -2, &quotient) == -1 && quotient == -4 && nextafter(v(1), 0) == 1 - DBL_EPSILON / 2);
    CHECK(fma(v(1 + 0x1p-30), 1 - 0x1p-30, -1) == -0x1p-60 && fmax(v(NAN), 1) == 1 &&
          llround(v(1e15 + 0.5)) == 1e15 + 1);
    CHECK(fpclassify(v(0x1p-1030)) == FP_SUBNORMAL && sizeof sin(1.0f) == 4 && sizeof pow(1.0f, 2) == 8);
    CHECK(fegetround() == FE_TONEAREST && fesetround(FE_TONEAREST) == 0);

    double complex z = CMPLX(v(3), 4);
    CHECK(fabs(z) == 5 && sqrt(z) == 2 + I && sqrt(CMPLX(v(-4), -0.0)) == -2 * I && z * z / z == z);
    CHECK(isinf(creal(CMPLX(v(INFINITY), NAN) * z)) && z / CMPLX(v(INFINITY), INFINITY) == 0);
    z /= 8;
    double complex round_trips[] = {log(exp(z)),  asin(sin(z)),   acos(cos(z)),
                                    atan(tan(z)), acosh(cosh(z)), pow(z * z, 0.5)};
    for (int i = 0; i < 6; i++) CHECK(fabs(round_trips[i] - z) < 1e-15);
    return failures;
}
