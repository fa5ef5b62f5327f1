/* Numbers and dates to text and back. The output must equal a native build's. The argument is the number
   of samples. */
#define _DEFAULT_SOURCE
#include <errno.h>
#include <time.h>
#include "samples.h"

static const char *random_format(const char *length, const char *letters, const char *flags) {
    static char format[24];
    char *at = format;
    *at++ = '%';
    for (; *flags; flags++)
        if (below(4) == 0) *at++ = *flags;
    if (below(2)) at += sprintf(at, "%d", 1 + below(30));
    if (below(3)) at += sprintf(at, ".%d", below(8) ? below(20) : below(400));
    sprintf(at, "%s%c|", length, letters[below((int)strlen(letters))]);
    return format;
}

static double real(void) {
    if (below(5) == 0) return below(20000) / 16.0;
    return below(3) ? with_exponent(-20, 40) : below(3) ? with_exponent(-1023, 1023) : with_exponent(-150, -120);
}

static void print_numbers(void) {
    uint64_t integer = awkward64();
    double value = real();
    printf(random_format("ll", "di", "-+ 0"), (long long)integer);
    printf(random_format("ll", "ouxX", "-#0"), (unsigned long long)integer);
    printf(random_format("l", "d", "-+ 0"), (long)(int32_t)integer);
    printf(random_format("hh", "dux", "-0"), (int)(integer & 0x7fff));
    printf(random_format("", "s", "-"), "seventeen letters");
    printf(random_format("", "gG", "-+ 0"), value);
    printf("%d\n", printf(random_format("", "aAeEfF", "-+ #0"), value));
}

static void parse(const char *text) {
    char *end;
    errno = 0;
    double value = strtod(text, &end);
    printf("%llx %d %d", bits_of(value), (int)(end - text), value == 0 ? errno == ERANGE : 0);
    printf(" %llx", bits_of(strtof(text, NULL)));
    errno = 0;
    long long integer = strtoll(text, &end, below(2) ? 0 : 2 + below(35));
    printf(" %lld %d %d\n", integer, (int)(end - text), errno == ERANGE);
}

static void parse_numbers(void) {
    static char text[900];
    double value = real();
    int precision = below(22);
    sprintf(text, below(4) ? "%.*e" : "%.*a", precision, value);
    parse(text);
    /* Exactly between two floats, and then a little more. */
    float narrow = (float)with_exponent(-150, 126);
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    sprintf(text, "%.160f", ((double)narrow + float_of(bits + 1)) / 2);
    parse(below(2) ? text : strcat(text, "1"));
    /* The same between two doubles. */
    sprintf(text, "%llu.%0800d", (unsigned long long)((random64() >> 10 | 1ULL << 53 | 1) << 3), 0);
    parse(below(2) ? text : strcat(text, "1"));
    int size = below(24);
    for (int i = 0; i < size; i++) text[i] = below(4) ? (char)('0' + below(10)) : " +-..eexp0"[below(10)];
    text[size] = '\0';
    parse(text);
}

static void print_date(void) {
    char text[160];
    time_t time = (time_t)(random64() >> 28) - 20000000000;
    struct tm date = *gmtime(&time);
    strftime(text, sizeof text, "%c|%A %B %C %D %F %g %G %I %j %p %r %u %U %V %w %W", &date);
    date.tm_mon += below(100) - 50;
    date.tm_mday -= below(1000);
    date.tm_sec += below(30000);
    printf("%s %lld", text, (long long)timegm(&date));
    printf(" %s", asctime(&date));
}

int main(int argc, char **argv) {
    for (long left = argc > 1 ? atol(argv[1]) : 100; left > 0; left--) {
        print_numbers();
        parse_numbers();
        print_date();
    }
    return 0;
}
