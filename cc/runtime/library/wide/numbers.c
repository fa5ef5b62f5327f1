/* Numbers from wide strings. */
#include <inttypes.h>
#include <limits.h>
#include <wchar.h>
#include "number/reader.h"

typedef struct {
    Reader reader; /* first, so that its address is this structure's */
    const wchar_t *text;
} WideReader;

static int current_character(Reader *reader) { return wctob((wint_t)((WideReader *)reader)->text[reader->consumed]); }

static WideReader wide_reader(const wchar_t *text) {
    return (WideReader){{.current = wctob((wint_t)*text), .next = current_character}, text};
}

static uint64_t read_integer(const wchar_t *text, wchar_t **end, int base, uint64_t most, bool is_signed) {
    WideReader wide = wide_reader(text);
    uint64_t value = __z_read_integer(&wide.reader, base, most, is_signed);
    if (end && wide.reader.accepted != BAD_BASE) *end = (wchar_t *)text + wide.reader.accepted;
    return value;
}

static double read_real(const wchar_t *text, wchar_t **end, bool single) {
    WideReader wide = wide_reader(text);
    double value = __z_read_real(&wide.reader, single);
    if (end) *end = (wchar_t *)text + wide.reader.accepted;
    return value;
}

#define INTEGER(type, name, most, is_signed)                                     \
    type name(const wchar_t *restrict text, wchar_t **restrict end, int base) { \
        return (type)read_integer(text, end, base, most, is_signed);             \
    }

INTEGER(long, wcstol, LONG_MAX, true)
INTEGER(unsigned long, wcstoul, ULONG_MAX, false)
INTEGER(long long, wcstoll, LLONG_MAX, true)
INTEGER(unsigned long long, wcstoull, ULLONG_MAX, false)
INTEGER(intmax_t, wcstoimax, INTMAX_MAX, true)
INTEGER(uintmax_t, wcstoumax, UINTMAX_MAX, false)

float wcstof(const wchar_t *restrict text, wchar_t **restrict end) { return narrow_result(read_real(text, end, true)); }
double wcstod(const wchar_t *restrict text, wchar_t **restrict end) { return read_real(text, end, false); }
long double wcstold(const wchar_t *restrict text, wchar_t **restrict end) { return read_real(text, end, false); }
