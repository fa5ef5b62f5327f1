/* Runs on the host. Judges the file that math_samples.c printed against MPFR at 300 bits, and names each
   function that is 1 ulp out, or more than 0.5 if it must round exactly. A second argument lists them all. */
#include <math.h>
#include <mpfr.h>
#include <stdbool.h>
#include "samples.h"

typedef struct {
    const char *name;
    int (*reference)();
    int operands;
    bool is_exact;
    double worst[2], worst_at[2][3];
    long samples;
} Function;

static int log_gamma(mpfr_t result, mpfr_t x, mpfr_rnd_t rounding) {
    return mpfr_lgamma(result, &(int){0}, x, rounding);
}

#define ONE(name) {#name, mpfr_##name, 1}

static Function functions[] = {
    ONE(sin), ONE(cos), ONE(tan), ONE(asin), ONE(acos), ONE(atan), ONE(sinh), ONE(cosh), ONE(tanh), ONE(asinh),
    ONE(acosh), ONE(atanh), ONE(exp), ONE(exp2), ONE(expm1), ONE(log), ONE(log2), ONE(log10), ONE(log1p), ONE(cbrt),
    ONE(erf), ONE(erfc), {"tgamma", mpfr_gamma, 1}, {"lgamma", log_gamma, 1}, {"atan2", mpfr_atan2, 2},
    {"pow", mpfr_pow, 2}, {"hypot", mpfr_hypot, 2}, {"sqrt", mpfr_sqrt, 1, true}, {"floor", mpfr_rint_floor, 1, true},
    {"ceil", mpfr_rint_ceil, 1, true}, {"trunc", mpfr_rint_trunc, 1, true}, {"round", mpfr_rint_round, 1, true},
    {"rint", mpfr_rint, 1, true}, {"fmod", mpfr_fmod, 2, true}, {"remainder", mpfr_remainder, 2, true},
    {"fdim", mpfr_dim, 2, true}, {"fmin", mpfr_min, 2, true}, {"fmax", mpfr_max, 2, true}, {"fma", mpfr_fma, 3, true},
};
enum { FUNCTIONS = sizeof functions / sizeof *functions };

static double error_in_ulps(const Function *f, const double *operands, double result, bool single) {
    MPFR_DECL_INIT(x, 53);
    MPFR_DECL_INIT(y, 53);
    MPFR_DECL_INIT(z, 53);
    MPFR_DECL_INIT(exact, 300);
    mpfr_set_d(x, operands[0], MPFR_RNDN), mpfr_set_d(y, operands[1], MPFR_RNDN), mpfr_set_d(z, operands[2], MPFR_RNDN);
    if (f->operands == 1) f->reference(exact, x, MPFR_RNDN);
    if (f->operands == 2) f->reference(exact, x, y, MPFR_RNDN);
    if (f->operands == 3) f->reference(exact, x, y, z, MPFR_RNDN);
    double nearest = single ? mpfr_get_flt(exact, MPFR_RNDN) : mpfr_get_d(exact, MPFR_RNDN);
    bool is_nearest = bits_of(result) == bits_of(nearest);
    if (!mpfr_regular_p(exact) || !isfinite(nearest) || !isfinite(result)) return is_nearest ? 0 : INFINITY;
    if (!signbit(result) != !signbit(nearest)) return INFINITY;
    long last_place = mpfr_get_exp(exact) - (single ? 24 : 53), lowest = single ? -149 : -1074;
    mpfr_sub_d(exact, exact, result, MPFR_RNDN);
    mpfr_mul_2si(exact, exact, -(last_place > lowest ? last_place : lowest), MPFR_RNDN);
    return fabs(mpfr_get_d(exact, MPFR_RNDN));
}

int main(int argc, char **argv) {
    FILE *samples = argc > 1 ? fopen(argv[1], "r") : stdin;
    char name[16], type[8];
    unsigned long long x, y, z, result;
    while (samples && fscanf(samples, "%15s %7s %llx %llx %llx %llx", name, type, &x, &y, &z, &result) == 6) {
        Function *f = functions;
        while (strcmp(f->name, name) != 0)
            if (++f == functions + FUNCTIONS) return printf("no reference for %s\n", name), 1;
        bool single = strcmp(type, "float") == 0;
        double operands[] = {double_of(x), double_of(y), double_of(z)};
        double error = error_in_ulps(f, operands, double_of(result), single);
        if (error > f->worst[single]) f->worst[single] = error, memcpy(f->worst_at[single], operands, sizeof operands);
        f->samples++;
    }
    bool failed = false;
    double worst = 0;
    long total = 0;
    for (Function *f = functions; f != functions + FUNCTIONS; total += f++->samples)
        for (int single = 0; single < 2; single++) {
            double error = f->worst[single], *at = f->worst_at[single];
            worst = fmax(worst, error);
            bool passes = f->samples > 0 && (f->is_exact ? error <= 0.5 : error < 1);
            failed |= !passes;
            if (passes && argc <= 2) continue;
            printf("%s%s(%a, %a, %a): %.3f ulp\n", f->name, single ? "f" : "", at[0], at[1], at[2], error);
        }
    printf("%ld samples, the worst %.3f ulp from MPFR\n", total, worst);
    return failed;
}
