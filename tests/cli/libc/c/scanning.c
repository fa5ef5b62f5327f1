#include <float.h>
#include <limits.h>
#include <math.h>
#include "check.h"

int main(void) {
    char *end, word[8], rest[8];
    CHECK(atoi(" -12x") == -12 && atol("+2000000000") == 2000000000);
    CHECK(strtol("0x1fz", &end, 0) == 31 && *end == 'z');
    CHECK(strtol("0xz", &end, 16) == 0 && *end == 'x');
    CHECK(strtol(" -", &end, 10) == 0 && *end == ' ');
    CHECK(strtoul("-1", NULL, 10) == ULONG_MAX && strtol("017", NULL, 0) == 15 && strtol("zz", NULL, 36) == 1295);
    SETS(0, strtoll("-9223372036854775808", NULL, 10) == LLONG_MIN);
    SETS(ERANGE, strtoll("9223372036854775808", NULL, 10) == LLONG_MAX);
    SETS(ERANGE, strtoull("18446744073709551616", NULL, 10) == ULLONG_MAX);

    CHECK(strtod("1.5e+x", &end) == 1.5 && *end == 'e');
    CHECK(strtod("-infinit", &end) == -INFINITY && *end == 'i');
    CHECK(isnan(strtod("NaN(1)x", &end)) && *end == 'x');
    CHECK(strtod("0x1.8p1", NULL) == 3 && strtod("1e23", NULL) == 0x1.52d02c7e14af6p76);
    CHECK(strtod("9007199254740993", NULL) == 0x1p53 && strtod("9007199254740993.0000000001", NULL) == 0x1p53 + 2);
    CHECK(strtod("2.4703282292062328e-324", NULL) == 0x1p-1074 &&
          strtof("1.00000005960464478", NULL) == 1 + FLT_EPSILON);
    SETS(ERANGE, strtod("2.4703282292062327e-324", NULL) == 0);
    SETS(ERANGE, strtof("3.5e38", NULL) == INFINITY);

    int a, b, taken;
    long long wide;
    signed char small;
    float single;
    double real;
    CHECK(sscanf("12 0x10,-5", "%d%i ,%hhd", &a, &b, &small) == 3 && a == 12 && b == 16 && small == -5);
    CHECK(sscanf("12345", "%2d%*1d%d%n", &a, &b, &taken) == 2 && a == 12 && b == 45 && taken == 5);
    CHECK(sscanf("1.5 -2e3 8000000000", "%f %lf %lld", &single, &real, &wide) == 3);
    CHECK(single == 1.5f && real == -2000 && wide == 8000000000);
    CHECK(sscanf("cab]-x y", "%7[]a-c]%[^ ]", word, rest) == 2 && !strcmp(word, "cab]") && !strcmp(rest, "-x"));
    CHECK(sscanf(" ab %", "%c%s %%", word, rest) == 2 && word[0] == ' ' && !strcmp(rest, "ab"));
    CHECK(sscanf("x", "%d", &a) == 0 && sscanf("  ", "%d", &a) == EOF && sscanf("1", "%d %d", &a, &b) == 1);

    int numbered;
    CHECK(sscanf("ab 0 7", "%2$7s %*d %1$d", &numbered, word) == 2 && numbered == 7 && !strcmp(word, "ab"));
    return failures;
}
