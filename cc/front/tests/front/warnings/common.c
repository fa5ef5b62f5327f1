/* -Wall -Wextra */
void *memset(void *, int, unsigned);
void abort(void);
void needs(void *) __attribute__((nonnull));
enum shape { ROUND, SQUARE };
enum size { SMALL, LARGE };
struct point { int x, y; };
struct point corners[2] = { 1, 2, 3, 4 }; /* -Wmissing-braces */
struct point zeroed[2] = { 0 };
struct point partial = { 1 }; /* -Wmissing-field-initializers */
struct point named = { .x = 1 };
struct point twice = { .x = 1, .x = 2 }; /* -Woverride-init */
static const int idle = 1; /* -Wunused-const-variable */
const int qualified(void); /* -Wignored-qualifiers */
int static late(void) { return 1; } /* -Wold-style-declaration */

int operators(int a, int b, char c, int *p, enum shape shape, float f) {
    typedef int spare; /* -Wunused-local-typedefs */
    a = a || b && c; /* -Wparentheses */
    a = a << b + 1; /* -Wparentheses */
    a = (a & b) | c;
    a = !a == b; /* -Wlogical-not-parentheses */
    a = a == a; /* -Wtautological-compare */
    a = (a < b) == 2; /* -Wbool-compare */
    a = p[c]; /* -Wchar-subscripts */
    p[a] = a++; /* -Wsequence-point */
    a = sizeof p / sizeof *p; /* -Wsizeof-pointer-div */
    a = shape == LARGE; /* -Wenum-compare */
    shape = LARGE; /* -Wenum-conversion */
    a += *(int *)&f; /* -Wstrict-aliasing */
    memset(p, 0, sizeof p); /* -Wsizeof-pointer-memaccess */
    needs(0); /* -Wnonnull */
    if (a) /* -Wdangling-else */
        if (b) a++; else b++;
    return a + late();
}

int cases(int a) {
    switch (a) {
    case 0:
    case 1:
        a++;
        /* fall through */
    case 2:
        a++;
        __attribute__((fallthrough));
    case 3:
        if (a) return 1; else abort();
    case 4:
        a++; case 5: /* -Wimplicit-fallthrough */
        a++;
    default:
        break;
    }
    if (a) a++; a++; /* -Wmisleading-indentation */
    return a;
}
