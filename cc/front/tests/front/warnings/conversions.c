/* -Wconversion -Wdouble-promotion -Wsign-compare -Wtype-limits -Wshift-negative-value */
unsigned char a, b;
signed char small;
short half;
int i;
unsigned u;
long long wide;
float f;
double d;
enum { RED, GREEN } colour;
struct { unsigned three : 3; } bits;

void integers(void) {
    a = u >> 8; /* -Wconversion */
    a = (u >> 8) & 0xff;
    a = a + b;
    a = a + b + a; /* -Wconversion */
    a += 1;
    a += i; /* -Wconversion */
    a |= 1 << i;
    a = ~a;
    a = (a >> 4) | (b << 4);
    a = 300; /* -Woverflow */
    a = -1; /* -Wsign-conversion */
    small = 200; /* -Wconversion */
    small = a; /* -Wsign-conversion */
    u = a - b;
    u = i & 0xff;
    u = u + i; /* -Wsign-conversion */
    u = u & ~1; /* -Wsign-conversion */
    u = i ? -1 : 2; /* -Wsign-conversion */
    i = sizeof(int);
    i = wide; /* -Wconversion */
    i = (long long)i;
    i = colour;
    bits.three = u; /* -Wconversion */
    bits.three = u & 7;
    bits.three = 9; /* -Woverflow */
    bits.three++;
}

void floats(void) {
    f = i; /* -Wconversion */
    f = half;
    d = i;
    f = d; /* -Wfloat-conversion */
    f = 0.1; /* -Wfloat-conversion */
    f = 0.5;
    i = 2.0;
    i = f; /* -Wfloat-conversion */
    d = f;
    d = f * 2.0; /* -Wdouble-promotion */
    i = f < 1.0; /* -Wdouble-promotion */
}

void comparisons(void) {
    i = u < i; /* -Wsign-compare */
    i = i < sizeof(int); /* -Wsign-compare */
    i = i == 3u;
    i = u < a * b;
    i = u >= 0; /* -Wtype-limits */
    i = a > 255; /* -Wtype-limits */
    i = half < 32768; /* -Wtype-limits */
    i = i > 0x7fffffff;
    i = colour >= 0;
    i = bits.three > 7;
}

void shifts_and_pointers(void *p) {
    i = 1 << 31;
    i = 2 << 31; /* -Wshift-overflow */
    i = -1 << 1; /* -Wshift-negative-value */
    i = i << 32; /* -Wshift-count-overflow */
    i = i >> -1; /* -Wshift-count-negative */
    wide = (long long)p; /* -Wpointer-to-int-cast */
    p = (void *)half; /* -Wint-to-pointer-cast */
    p = (void *)0x1000LL;
    p = (void *)i;
}
