#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include "check.h"

static char text[400];
#define PRINTS(expected, ...) CHECK(sprintf(text, __VA_ARGS__) == (int)strlen(expected) && !strcmp(text, expected))

int main(void) {
    PRINTS("-42|  7|7  |007|+7| 7", "%d|%3d|%-3d|%03d|%+d|% d", -42, 7, 7, 7, 7, 7);
    PRINTS("|0|0x1f|0X1F|017|  005", "%.0d|%#.0o|%#x|%#X|%#o|%5.3u", 0, 0, 31, 31, 15, 5);
    PRINTS("-1 255 -32768 65535", "%hhd %hhu %hd %hu", 255, 255, SHRT_MIN, USHRT_MAX);
    PRINTS("-2147483648 4294967295", "%" PRId32 " %" PRIu32, INT32_MIN, UINT32_MAX);
    PRINTS("-9223372036854775808 1777777777777777777777", "%lld %llo", LLONG_MIN, ULLONG_MAX);
    PRINTS("40000 -3 5", "%zu %td %jd", (size_t)40000, (ptrdiff_t)-3, (intmax_t)5);
    PRINTS("ab|  abc|x  |%", "%.2s|%*s|%*c|%%", (char[2]){'a', 'b'}, 5, "abc", -3, 'x');

    PRINTS("0 2 2 0.12 0.38", "%.0f %.0f %.0f %.2f %.2f", 0.5, 1.5, 2.5, 0.125, 0.375);
    PRINTS("0.1000000000000000055511151231257827021181583404541015625", "%.55f", 0.1);
    PRINTS("1.000000e+01 4.94e-324 1.7976931348623157E+308", "%e %.2e %.16E", 9.9999999, 0x1p-1074, DBL_MAX);
    PRINTS("100000 1e+06 0.0001 1e-05 0 1.00000", "%g %g %g %g %g %#g", 1e5, 1e6, 1e-4, 1e-5, 0.0, 1.0);
    PRINTS("0x1.8p+1 0x1.00p-1 -0X0P+0", "%a %.2a %A", 3.0, 0.5, -0.0);
    PRINTS("-001.5|  inf|NAN|3.", "%06.1f|%05f|%F|%#.0f", -1.5, INFINITY, NAN, 3.0);
    CHECK(sprintf(text, "%.0f", DBL_MAX) == 309 && !strcmp(text + 300, "124858368"));

    PRINTS("b 7 a 7", "%3$s %2$d %1$c %2$d", 'a', 7, "b");
    PRINTS("x %1$ -5 1.5 9", "%4$s %%1$ %1$lld %2$.1f %3$ld", -5LL, 1.5, 9L, "x");
    PRINTS("  2.50|04", "%3$*1$.*2$f|%4$02hhd", 6, 2, 2.5, 4);

    int count = 0;
    PRINTS("abc", "ab%nc", &count);
    CHECK(count == 2);
    CHECK(snprintf(text, 4, "%s%5d", "ab", 1) == 7 && !strcmp(text, "ab "));
    CHECK(snprintf(NULL, 0, "%d", 1234) == 4);
    return failures;
}
