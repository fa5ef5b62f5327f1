int printf(const char *, ...);
int scanf(const char *, ...);
void report(int level, const char *format, ...) __attribute__((format(printf, 2, 3)));

void formats(int number, long big, char *text, double real, unsigned char byte) {
    printf("%d %5.*ld %-3s %f %hhu %zu %p %c %% %#x", number, 2, big, text, real, byte, sizeof big, text, 'c', number);
    scanf("%d %*d %lf %9[^]%] %hhu", &number, &real, text, &byte);
    printf("%d", big); // warning: format '%d' expects type 'int', but the argument has type 'long'
    printf("%s", number); // warning: expects type 'const char *'
    printf("%d %d", number); // warning: but there is none
    printf("%d", number, number); // warning: not used by the format
    printf("%y", number); // warning: invalid conversion '%y'
    scanf("%d", number); // warning: expects type 'int *'
    scanf("%f", &real); // warning: expects type 'float *'
    report(1, "%f", number); // warning: expects type 'double'
}
