#include "check.h"
#include <complex.h>
#include <math.h>

static const double complex fixed = (1 + 2 * I) * (3 - 4 * I);
static float complex conjugate(float complex value) { return ~value; }

int main(void) {
    volatile double two = 2, infinity = INFINITY;
    double complex value = 1 + two * I;
    CHECK(creal(fixed) == 11 && cimag(fixed) == 2 && value * (3 - 4 * I) == fixed && fixed / value == 3 - 4 * I);
    CHECK(conjugate(value) == 1 - 2 * I && -value == -1 - 2 * I && value != 1 && (int)value == 1);
    value += 1;
    __imag__ value *= 3;
    CHECK(value++ == 2 + 6 * I && value == 3 + 6 * I && (_Bool)(two * I) && !(value - value));
    double complex huge = __builtin_complex((double)infinity, (double)NAN);
    CHECK(isinf(creal(huge * value)) && signbit(cimag(two * __builtin_complex(1.0, -0.0))));
    _Complex int whole = 7 + 1i;
    CHECK(whole * whole == 48 + 14i && (whole * whole) / whole == whole);
}
