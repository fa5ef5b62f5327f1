/* Text that numbers are parsed from, one character at a time: a string, a wide string or a stream. */
#ifndef NUMBER_READER_H
#define NUMBER_READER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct Reader {
    int current;
    /* The characters passed over, and how many of them make a whole number. */
    size_t consumed, accepted;
    /* A plain string, or else a function that passes over `current` and gives the next character. */
    const char *text;
    int (*next)(struct Reader *);
} Reader;

static inline Reader string_reader(const char *text) { return (Reader){.current = (unsigned char)*text, .text = text}; }

static inline void advance(Reader *reader) {
    reader->consumed++;
    reader->current = reader->text ? (unsigned char)reader->text[reader->consumed] : reader->next(reader);
}

static inline void accept(Reader *reader) {
    advance(reader);
    reader->accepted = reader->consumed;
}

/* At least 36 if the character is no digit. */
static inline unsigned digit_value(int character) {
    unsigned decimal = (unsigned)character - '0', letter = ((unsigned)character | 32) - 'a';
    return decimal < 10 ? decimal : letter < 26 ? letter + 10 : 36;
}

/* Passes over a sign, and tells whether it was a minus. */
static inline bool read_sign(Reader *reader) {
    bool negative = reader->current == '-';
    if (negative || reader->current == '+') advance(reader);
    return negative;
}

static inline void skip_spaces(Reader *reader) {
    while (reader->current == ' ' || (unsigned)reader->current - '\t' < 5) advance(reader);
}

/* What `accepted` becomes if there is no such base. */
#define BAD_BASE SIZE_MAX

/* As `strtol` and its like. A magnitude above `most`, or for a negative signed number `most + 1`, saturates. */
uint64_t __z_read_integer(Reader *, int base, uint64_t most, bool is_signed);

/* As `strtod`. With `single` it rounds to a float, which the result holds exactly. */
double __z_read_real(Reader *, bool single);

/* Such a result as a float. The machine's conversion would drop a NaN's sign. */
static inline float narrow_result(double value) {
    if (value == value) return (float)value;
    return __builtin_signbit(value) ? -__builtin_nanf("") : __builtin_nanf("");
}

#endif
