/* Prints `name type x y z result` in hexadecimal for each function of math.h, for math_judge.c to judge.
   The argument is the number of random samples for each function. */
#include <math.h>
#include "samples.h"

typedef struct {
    const char *name;
    double (*of_double)();
    float (*of_float)(float);
    float (*of_two_floats)(float, float);
} Function;

#define ONE(name) {#name, name, name##f, NULL}
#define TWO(name) {#name, name, NULL, name##f}

static const Function functions[] = {
    ONE(sin),   ONE(cos),   ONE(tan),   ONE(asin),      ONE(acos),  ONE(atan),  TWO(atan2),  ONE(sinh),
    ONE(cosh),  ONE(tanh),  ONE(asinh), ONE(acosh),     ONE(atanh), ONE(exp),   ONE(exp2),   ONE(expm1),
    ONE(log),   ONE(log2),  ONE(log10), ONE(log1p),     TWO(pow),   ONE(sqrt),  ONE(cbrt),   TWO(hypot),
    ONE(erf),   ONE(erfc),  ONE(tgamma), ONE(lgamma),   ONE(floor), ONE(ceil),  ONE(trunc),  ONE(round),
    ONE(rint),  TWO(fmod),  TWO(remainder), TWO(fdim),  TWO(fmin),  TWO(fmax),
};

/* Among them are the double nearest to a multiple of pi/2, and some beside zeros of lgamma. */
static const double edges[] = {
    0, 0x1p-1074, 0x1p-1022, 0.5, 1, 0x1.0000000000001p0, 2, 3, 0x1.921fb54442d18p0, 0x1.3a7fc9600f86cp1,
    0x1.5fb410a1bd901p1, 171.62, 709.78, 745.13, 0x1p53, 0x1.6ac5b262ca1ffp849, 0x1.fffffffffffffp1023, INFINITY, NAN,
};
enum { EDGES = 2 * sizeof edges / sizeof *edges };

static double edge(int index) { return index % 2 ? -edges[index / 2] : edges[index / 2]; }

static double operand(void) {
    switch (below(10)) {
    case 0: return with_exponent(-1023, 1023);
    case 1: return with_exponent(-150, 128);
    case 2: return with_exponent(-60, 60);
    case 3: return with_exponent(2, 9);
    case 4: {
        double whole = below(41) - 20;
        return whole + with_exponent(-54, -1);
    }
    case 5: {
        double base = edge(below(EDGES));
        return base + base * with_exponent(-53, -4);
    }
    default: return with_exponent(-5, 2);
    }
}

static void show(const char *name, const char *type, double x, double y, double z, double result) {
    printf("%s %s %llx %llx %llx %llx\n", name, type, bits_of(x), bits_of(y), bits_of(z), bits_of(result));
}

static void sample(const Function *f, double x, double y) {
    float a = (float)x, b = (float)y;
    show(f->name, "double", x, y, 0, f->of_float ? f->of_double(x) : f->of_double(x, y));
    show(f->name, "float", a, b, 0, f->of_float ? f->of_float(a) : f->of_two_floats(a, b));
}

int main(int argc, char **argv) {
    long count = argc > 1 ? atol(argv[1]) : 100;
    for (const Function *f = functions; f != functions + sizeof functions / sizeof *f; f++) {
        for (int i = 0; i < EDGES; i++)
            for (int j = 0; j < (f->of_float ? 1 : EDGES); j++) sample(f, edge(i), edge(j));
        for (long i = 0; i < count; i++) {
            double x = operand(), y = operand();
            /* The hardest powers are the largest that do not overflow. */
            if (strcmp(f->name, "pow") == 0 && i % 2) x = fabs(x), y = with_exponent(7, 9) / log(x);
            sample(f, x, y);
        }
    }
    for (long i = 0; i < count; i++) {
        double x = operand(), y = operand(), z = i % 2 ? operand() : -x * y;
        show("fma", "double", x, y, z, fma(x, y, z));
        show("fma", "float", (float)x, (float)y, (float)z, fmaf((float)x, (float)y, (float)z));
    }
    return 0;
}
