/* -Wconversion -Wextra */
int abs(int);
long samples;
int count;
unsigned mask;

void port(char *p) {
    count = samples; /* -Wconversion */
    count = 100000; /* -Woverflow */
    count = 40000; /* -Wconversion */
    samples = 1000 * 1000; /* -Woverflow */
    samples = 1000L * 1000;
    samples = 1 << 20; /* -Wshift-count-overflow */
    samples = 255 << 12; /* -Wshift-overflow */
    count = count < 40000; /* -Wtype-limits */
    count = mask == 0x10000; /* -Wtype-limits */
    mask = 0xffff;
    count = abs(samples); /* -Wabsolute-value -Wconversion */
    p = (char *)samples; /* -Wint-to-pointer-cast */
    samples = (long)p; /* -Wpointer-to-int-cast */
    switch (count) {
    case 70000: /* -Woverflow */
        break;
    }
}
