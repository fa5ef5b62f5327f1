/* Integers from text. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include "number/reader.h"

static unsigned read_base(Reader *reader, unsigned base) {
    if (reader->current != '0' || (base != 0 && base != 16)) return base ? base : 10;
    accept(reader);
    if ((reader->current | 32) != 'x') return base ? base : 8;
    advance(reader);
    return 16;
}

uint64_t __z_read_integer(Reader *reader, int given_base, uint64_t most, bool is_signed) {
    if (given_base < 0 || given_base == 1 || given_base > 36) {
        errno = EINVAL;
        reader->accepted = BAD_BASE;
        return 0;
    }
    skip_spaces(reader);
    bool negative = read_sign(reader), overflowed = false;
    unsigned base = read_base(reader, (unsigned)given_base), digit, small = 0;
    for (; (digit = digit_value(reader->current)) < base && small < UINT_MAX / 37; accept(reader))
        small = small * base + digit;

    uint32_t low = small, high = 0;
    for (; (digit = digit_value(reader->current)) < base; accept(reader)) {
        uint64_t lower = (uint64_t)low * base + digit, upper = (uint64_t)high * base + (lower >> 32);
        low = (uint32_t)lower;
        high = (uint32_t)upper;
        overflowed |= upper >> 32 != 0;
    }
    uint64_t magnitude = (uint64_t)high << 32 | low;
    if (is_signed && negative) most++;
    if (overflowed || magnitude > most) {
        errno = ERANGE;
        if (!is_signed) return most;
        magnitude = most;
    }
    return negative ? -magnitude : magnitude;
}

static uint64_t from_string(const char *text, char **end, int base, uint64_t most, bool is_signed) {
    Reader reader = string_reader(text);
    uint64_t value = __z_read_integer(&reader, base, most, is_signed);
    if (end && reader.accepted != BAD_BASE) *end = (char *)text + reader.accepted;
    return value;
}

long strtol(const char *restrict text, char **restrict end, int base) {
    return (long)from_string(text, end, base, LONG_MAX, true);
}

unsigned long strtoul(const char *restrict text, char **restrict end, int base) {
    return (unsigned long)from_string(text, end, base, ULONG_MAX, false);
}

long long strtoll(const char *restrict text, char **restrict end, int base) {
    return (long long)from_string(text, end, base, LLONG_MAX, true);
}

unsigned long long strtoull(const char *restrict text, char **restrict end, int base) {
    return from_string(text, end, base, ULLONG_MAX, false);
}

intmax_t strtoimax(const char *restrict, char **restrict, int) __attribute__((alias("strtoll")));
uintmax_t strtoumax(const char *restrict, char **restrict, int) __attribute__((alias("strtoull")));

long long atoll(const char *text) { return strtoll(text, NULL, 10); }
