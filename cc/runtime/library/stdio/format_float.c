/* Prints doubles exactly, rounding ties to even.
 *
 * The value is a big integer whose lowest limbs are its fraction. Division by 10,000 gives the digits
 * before the point, and multiplication gives as many after it as are wanted. */
#include "number/bignum.h"
#include "number/ieee.h"
#include "stdio/format.h"

/* No double has more than 767 significant digits, or any beyond the 1,074th place. */
enum { GROUP = 4, GROUP_BASE = 10000, MOST_DIGITS = 776, LAST_PLACE = 1074, MOST_INTEGER_DIGITS = 312 };

/* 0.DIGITS times 10^point. The first and last digits are not 0. */
typedef struct {
    char *digits;
    int count, point;
    char buffer[MOST_INTEGER_DIGITS + MOST_DIGITS];
} Decimal;

static void write_group(char *to, unsigned group) {
    for (int i = GROUP - 1; i >= 0; i--) {
        unsigned tenth = group / 10;
        to[i] = (char)('0' + group - tenth * 10);
        group = tenth;
    }
}

static void drop_leading_zeros(Decimal *decimal) {
    for (; decimal->count > 0 && *decimal->digits == '0'; decimal->digits++) decimal->count--, decimal->point--;
}

static void round_at(Decimal *decimal, int kept, bool inexact) {
    char *digits = decimal->digits;
    if (kept < 0) decimal->count = 0;
    if (kept >= 0 && kept < decimal->count) {
        for (int i = kept + 1; i < decimal->count; i++) inexact |= digits[i] != '0';
        bool odd = kept > 0 && digits[kept - 1] & 1;
        if (digits[kept] > '5' || (digits[kept] == '5' && (inexact || odd))) {
            while (kept > 0 && digits[kept - 1] == '9') kept--;
            if (kept > 0) digits[kept - 1]++;
            else digits[kept++] = '1', decimal->point++;
        }
        decimal->count = kept;
    }
    while (decimal->count > 0 && digits[decimal->count - 1] == '0') decimal->count--;
    if (decimal->count == 0) decimal->point = 1;
}

/* Keeps `wanted` digits: after the point if `fixed`, and otherwise in all. */
static void to_decimal(Decimal *decimal, double value, int wanted, bool fixed) {
    Bignum whole, fraction;
    int exponent;
    uint64_t significand = integer_significand(value, &exponent);
    int fraction_limbs = exponent < 0 ? (LIMB_BITS - 1 - exponent) / LIMB_BITS : 0;
    __z_bignum_set(&fraction, significand);
    __z_bignum_shift_left(&fraction, exponent + fraction_limbs * LIMB_BITS);
    whole.size = 0;
    for (int i = fraction_limbs; i < fraction.size; i++) whole.limbs[whole.size++] = fraction.limbs[i];
    fraction.size -= whole.size;
    trim(&fraction);

    decimal->digits = decimal->buffer + MOST_INTEGER_DIGITS;
    decimal->count = 0;
    for (; whole.size > 0; decimal->count += GROUP)
        write_group(decimal->digits -= GROUP, __z_bignum_divide(&whole, GROUP_BASE));
    decimal->point = decimal->count;
    drop_leading_zeros(decimal);

    if (wanted > LAST_PLACE) wanted = LAST_PLACE;
    while (fraction.size > 0 && decimal->count - (fixed ? decimal->point : 0) <= wanted) {
        __z_bignum_multiply_add(&fraction, GROUP_BASE, 0);
        unsigned group = fraction.size > fraction_limbs ? fraction.limbs[--fraction.size] : 0;
        trim(&fraction);
        if (group == 0 && decimal->count == 0) {
            decimal->point -= GROUP;
            continue;
        }
        write_group(decimal->digits + decimal->count, group);
        decimal->count += GROUP;
        drop_leading_zeros(decimal);
    }
    round_at(decimal, wanted + (fixed ? decimal->point : 0), fraction.size > 0);
}

/* Prints `count` digits from the place `first`, with zeros outside those that the number has. */
static void print_places(Printer *printer, const Decimal *decimal, int first, int count) {
    if (first < 0) {
        int zeros = -first < count ? -first : count;
        __z_print_repeated(printer, '0', zeros);
        count -= zeros;
        first = 0;
    }
    int known = decimal->count - first < count ? decimal->count - first : count;
    if (known > 0) __z_print(printer, decimal->digits + first, (size_t)known), count -= known;
    __z_print_repeated(printer, '0', count);
}

typedef struct {
    char text[6];
    size_t size;
} Affix;

static Affix exponent_suffix(char letter, int exponent, size_t least_digits) {
    Affix suffix = {{letter, exponent < 0 ? '-' : '+'}, 2};
    char digits[GROUP];
    size_t first = 0;
    write_group(digits, (unsigned)(exponent < 0 ? -exponent : exponent));
    while (first < GROUP - least_digits && digits[first] == '0') first++;
    while (first < GROUP) suffix.text[suffix.size++] = digits[first++];
    return suffix;
}

static void print_number(Printer *printer, const Decimal *decimal, int places, const Affix *prefix,
                         const Affix *suffix) {
    int point = suffix->size > 0 ? 1 : decimal->point, before = point > 0 ? point : 1;
    bool dot = places > 0 || printer->flags & ALTERNATE;
    long size = (long)before + dot + places + (long)suffix->size;
    int padding = __z_begin_field(printer, prefix->text, prefix->size, size);
    print_places(printer, decimal, point - before, before);
    if (dot) __z_print(printer, ".", 1);
    print_places(printer, decimal, point, places);
    if (suffix->size > 0) __z_print(printer, suffix->text, suffix->size);
    __z_print_repeated(printer, ' ', padding);
}

/* Fills in hexadecimal digits, one before the point, and gives the power of two. */
static int to_hexadecimal(Decimal *digits, double value, int places, char letter_a) {
    enum { FRACTION_DIGITS = 13 };
    int exponent;
    uint64_t significand = integer_significand(value, &exponent);
    exponent = significand ? exponent + 52 : 0;
    if (places >= 0 && places < FRACTION_DIGITS) {
        uint64_t last = DOUBLE_UNIT >> 4 * places;
        significand = (significand + last / 2 - !(significand & last)) & -last;
    }
    digits->digits = digits->buffer;
    digits->count = 1;
    for (int i = FRACTION_DIGITS; i >= 0; i--, significand >>= 4) {
        int digit = significand & 15;
        digits->buffer[i] = (char)(digit < 10 ? '0' + digit : letter_a + digit - 10);
        if (digit && digits->count <= i) digits->count = i + 1;
    }
    return exponent;
}

void __z_format_float(Printer *printer, double value) {
    char style = printer->letter | 32, to_upper = style - printer->letter;
    Affix prefix = {{sign_for(printer, high_word(value) >> 31)}, 0}, suffix = {{0}, 0};
    prefix.size = prefix.text[0] != 0;

    if (exponent_field(value) == 0x7ff) {
        printer->flags &= ~ZEROS;
        int padding = __z_begin_field(printer, prefix.text, prefix.size, 3);
        bool infinite = (double_bits(value) & (DOUBLE_UNIT - 1)) == 0;
        __z_print(printer, infinite ? (to_upper ? "INF" : "inf") : (to_upper ? "NAN" : "nan"), 3);
        __z_print_repeated(printer, ' ', padding);
        return;
    }

    Decimal decimal;
    int places = printer->precision;
    if (style == 'a') {
        int exponent = to_hexadecimal(&decimal, value, places, 'a' - to_upper);
        if (places < 0) places = decimal.count - 1;
        prefix.text[prefix.size++] = '0';
        prefix.text[prefix.size++] = 'x' - to_upper;
        suffix = exponent_suffix('p' - to_upper, exponent, 1);
    } else {
        if (places < 0) places = 6;
        if (places > __INT_MAX__ - 8) places = __INT_MAX__ - 8;
        if (style == 'g' && places > 0) places--;
        to_decimal(&decimal, value, places + (style != 'f'), style == 'f');
        int exponent = decimal.point - 1;
        if (style == 'g') {
            style = exponent >= -4 && exponent <= places ? 'f' : 'e';
            if (!(printer->flags & ALTERNATE)) places = decimal.count - 1;
            if (style == 'f') places -= exponent;
            if (places < 0) places = 0;
        }
        if (style == 'e') suffix = exponent_suffix('e' - to_upper, exponent, 2);
    }
    print_number(printer, &decimal, places, &prefix, &suffix);
}
