/* Floats from text, correctly rounded.
 *
 * The digits become a big integer, which is multiplied or divided by a power of five. Whatever is
 * dropped on the way is remembered in one bit, which is all that rounding needs. */
#include <errno.h>
#include <math.h>
#include "number/bignum.h"
#include "number/ieee.h"
#include "number/reader.h"

/* A tie between two doubles has at most 768 significant digits. */
enum { MOST_DECIMAL_DIGITS = 769, MOST_HEXADECIMAL_DIGITS = 17 };

/* number * base^scale, and a little more if `inexact`. */
typedef struct {
    Bignum number;
    int digits;
    long scale;
    bool inexact;
} Digits;

/* Passes over as much of the word as is there, in either case, and accepts it if that is all. */
static bool read_word(Reader *reader, const char *word) {
    for (; *word; word++, advance(reader))
        if ((reader->current | 32) != *word) return false;
    reader->accepted = reader->consumed;
    return true;
}

static void read_nan_payload(Reader *reader) {
    if (reader->current != '(') return;
    do advance(reader);
    while (digit_value(reader->current) < 36 || reader->current == '_');
    if (reader->current == ')') accept(reader);
}

/* Tells whether there was a digit. */
static bool read_digits(Reader *reader, Digits *digits, unsigned base, bool any) {
    int most = base == 10 ? MOST_DECIMAL_DIGITS : MOST_HEXADECIMAL_DIGITS;
    unsigned group = 0, group_base = 1;
    for (bool after_point = false;;) {
        unsigned digit = digit_value(reader->current);
        if (digit >= base) {
            if (reader->current != '.' || after_point) break;
            after_point = true;
            any ? accept(reader) : advance(reader);
            continue;
        }
        any = true;
        accept(reader);
        if (digits->digits == most) {
            digits->inexact |= digit != 0;
            digits->scale += !after_point;
            continue;
        }
        digits->scale -= after_point;
        digits->digits += digit != 0 || digits->digits > 0;
        group = group * base + digit;
        if ((group_base *= base) >= 4096) {
            __z_bignum_multiply_add(&digits->number, group_base, group);
            group = 0, group_base = 1;
        }
    }
    __z_bignum_multiply_add(&digits->number, group_base, group);
    return any;
}

static long read_exponent(Reader *reader, char letter) {
    if ((reader->current | 32) != letter) return 0;
    advance(reader);
    bool negative = read_sign(reader);
    long exponent = 0;
    for (unsigned digit; (digit = digit_value(reader->current)) < 10; accept(reader))
        if (exponent < 100000000) exponent = exponent * 10 + (long)digit;
    return negative ? -exponent : exponent;
}

/* The highest 64 bits, of which at least 57 are significant if any are dropped. */
static uint64_t leading_bits(Digits *digits, long *exponent) {
    Bignum *number = &digits->number;
    if (number->size > 4 && number->limbs[number->size - 1] < 0x100) {
        __z_bignum_shift_left(number, 8);
        *exponent -= 8;
    }
    uint64_t bits = 0;
    for (int i = number->size - 1; i >= 0; i--) {
        if (i >= number->size - 4) {
            bits = bits << LIMB_BITS | number->limbs[i];
        } else {
            digits->inexact |= number->limbs[i] != 0;
            *exponent += LIMB_BITS;
        }
    }
    return bits | digits->inexact;
}

/* The nearest float or double to number * 2^exponent. */
static double round_binary(Digits *digits, long exponent, bool single) {
    uint64_t significand = leading_bits(digits, &exponent);
    int power = exponent > 2000 ? 2000 : exponent < -2000 ? -2000 : (int)exponent;
    /* Bits below the smallest subnormal mean that a tiny result is not exact. */
    bool loses_bits = power + __builtin_ctzll(significand) < (single ? -149 : -1074);
    double value;
    if (single) {
        uint32_t narrow = narrow_significand(significand, &power);
        value = float_from(__z_round_float(narrow, power));
    } else {
        value = double_from(__z_round_double(significand, power));
    }
    int field = exponent_field(value);
    if (field == 0x7ff || (loses_bits && field <= (single ? 1023 - 127 : 0))) errno = ERANGE;
    return value;
}

static unsigned power_of_five(int exponent) {
    unsigned power = 1;
    while (exponent-- > 0) power *= 5;
    return power;
}

/* The nearest float or double to number * 10^exponent. */
static double round_decimal(Digits *digits, long exponent, bool single) {
    enum { STEP = 6, FIVE_TO_THE_STEP = 15625 };
    Bignum *number = &digits->number;
    if (exponent + digits->digits > 310) return round_binary(digits, 5000, single);
    if (exponent + digits->digits < -324) return round_binary(digits, -5000, single);
    int fives = (int)exponent;

#ifdef __Z_HARD_FLOAT
    /* One operation on two exact operands rounds correctly. */
    if (digits->digits <= (single ? 7 : 15) && abs(fives) <= (single ? 10 : 22)) {
        double value = 0, power = 1;
        for (int i = number->size - 1; i >= 0; i--) value = value * 65536 + number->limbs[i];
        for (int i = abs(fives); i > 0; i--) power *= 10;
        value = fives < 0 ? value / power : value * power;
        return single ? (float)value : value;
    }
#endif

    for (; fives >= STEP; fives -= STEP) __z_bignum_multiply_add(number, FIVE_TO_THE_STEP, 0);
    if (fives >= 0) {
        __z_bignum_multiply_add(number, power_of_five(fives), 0);
        return round_binary(digits, exponent, single);
    }
    /* A factor of five takes less than 7/3 bits. */
    int shift = -fives * 7 / 3 + 66 - (number->size - 1) * LIMB_BITS;
    if (shift > 0) __z_bignum_shift_left(number, shift), exponent -= shift;
    for (; fives <= -STEP; fives += STEP) digits->inexact |= __z_bignum_divide(number, FIVE_TO_THE_STEP) != 0;
    digits->inexact |= __z_bignum_divide(number, power_of_five(-fives)) != 0;
    return round_binary(digits, exponent, single);
}

static double read_magnitude(Reader *reader, bool single) {
    if ((reader->current | 32) == 'i') {
        if (!read_word(reader, "inf")) return 0;
        read_word(reader, "inity");
        return INFINITY;
    }
    if ((reader->current | 32) == 'n') {
        if (!read_word(reader, "nan")) return 0;
        read_nan_payload(reader);
        return NAN;
    }
    Digits digits;
    digits.number.size = digits.digits = 0;
    digits.scale = 0;
    digits.inexact = false;
    bool leading_zero = reader->current == '0';
    if (leading_zero) accept(reader);
    bool hexadecimal = leading_zero && (reader->current | 32) == 'x';
    if (hexadecimal) advance(reader);
    if (!read_digits(reader, &digits, hexadecimal ? 16 : 10, leading_zero && !hexadecimal)) return 0;
    long exponent = read_exponent(reader, hexadecimal ? 'p' : 'e');
    if (digits.digits == 0) return 0;
    if (hexadecimal) return round_binary(&digits, exponent + 4 * digits.scale, single);
    return round_decimal(&digits, exponent + digits.scale, single);
}

double __z_read_real(Reader *reader, bool single) {
    skip_spaces(reader);
    bool negative = read_sign(reader);
    double magnitude = read_magnitude(reader, single);
    return negative && reader->accepted > 0 ? -magnitude : magnitude;
}

static double from_string(const char *text, char **end, bool single) {
    Reader reader = string_reader(text);
    double value = __z_read_real(&reader, single);
    if (end) *end = (char *)text + reader.accepted;
    return value;
}

double strtod(const char *restrict text, char **restrict end) { return from_string(text, end, false); }

float strtof(const char *restrict text, char **restrict end) { return narrow_result(from_string(text, end, true)); }

long double strtold(const char *restrict text, char **restrict end) { return from_string(text, end, false); }

double atof(const char *text) { return from_string(text, NULL, false); }
