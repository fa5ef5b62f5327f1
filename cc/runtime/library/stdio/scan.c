/* Formatted input. It looks one byte ahead, and never pushes one back. */
#include <ctype.h>
#include <wchar.h>
#include "number/reader.h"
#include "stdio/conversion.h"
#include "stdio/scan.h"

typedef struct {
    Reader reader; /* first, so that its address is the scanner's */
    FILE *stream;
    const char *text;
    bool wide;
    long taken;
    unsigned width; /* what is left of the field */
} Scanner;

typedef enum { MATCHED, MISMATCH, INPUT_ENDED } Outcome;

static int peek(Scanner *scanner) {
    if (scanner->stream) return peek_byte(scanner->stream);
    return *scanner->text ? (unsigned char)*scanner->text : EOF;
}

static bool continues_character(int byte) { return (byte & 0xc0) == 0x80; }

static void take(Scanner *scanner) {
    int byte = scanner->stream ? *scanner->stream->read_at++ : *scanner->text++;
    scanner->taken += !(scanner->wide && continues_character(byte));
}

static void take_spaces(Scanner *scanner) {
    while (isspace(peek(scanner))) take(scanner);
}

static int next_in_field(Reader *reader) {
    Scanner *scanner = (Scanner *)reader;
    take(scanner);
    return --scanner->width > 0 ? peek(scanner) : EOF;
}

static Outcome scan_number(Scanner *scanner, char letter, Length length, void *target) {
    Reader *reader = &scanner->reader;
    *reader = (Reader){.current = peek(scanner), .next = next_in_field};
    int base = letter == 'd' || letter == 'u' ? 10 : letter == 'o' ? 8 : letter == 'b' ? 2 : letter == 'i' ? 0 : 16;
    bool real = letter == 'a' || (letter >= 'e' && letter <= 'g'), is_signed = letter == 'd' || letter == 'i';
    double real_value = real ? __z_read_real(reader, length == AS_INT) : 0;
    uint64_t value = real ? 0 : __z_read_integer(reader, base, is_signed ? INT64_MAX : UINT64_MAX, is_signed);
    if (reader->accepted == 0 || reader->accepted != reader->consumed) return MISMATCH;
    if (!target) return MATCHED;
    if (real && length == AS_INT) *(float *)target = (float)real_value;
    else if (real) *(double *)target = real_value;
    else if (letter == 'p') *(void **)target = (void *)(uintptr_t)value;
    else store_integer(target, length, (long long)value);
    return MATCHED;
}

/* One bit for each byte. */
typedef struct {
    unsigned char bits[32];
} ByteSet;

static bool contains(const ByteSet *set, int byte) { return set->bits[byte >> 3] >> (byte & 7) & 1; }

/* Reads what follows `%[`, and gives the place of the closing bracket, or null. */
static const char *parse_set(const char *format, ByteSet *set) {
    const unsigned char *at = (const unsigned char *)format;
    bool inverted = *at == '^';
    *set = (ByteSet){{0}};
    at += inverted;
    do {
        if (!*at) return NULL;
        int first = *at++, last = first;
        if (at[0] == '-' && at[1] != ']' && at[1] >= first) last = at[1], at += 2;
        for (int byte = first; byte <= last; byte++) set->bits[byte >> 3] |= 1 << (byte & 7);
    } while (*at != ']');
    for (size_t i = 0; inverted && i < sizeof set->bits; i++) set->bits[i] ^= 0xff;
    return (const char *)at;
}

static Outcome scan_text(Scanner *scanner, char letter, const ByteSet *set, bool to_wide, void *target) {
    char *bytes = target;
    wchar_t *characters = target;
    mbstate_t state = {0};
    bool by_character = to_wide || scanner->wide, any = false;
    for (; scanner->width > 0; any = true) {
        int byte = peek(scanner);
        if (byte == EOF || (letter == 's' && isspace(byte)) || (letter == '[' && !contains(set, byte))) break;
        take(scanner);
        char narrow = (char)byte;
        wchar_t character;
        size_t decoded = by_character ? mbrtowc(&character, &narrow, 1, &state) : 1;
        if (decoded == (size_t)-1) return INPUT_ENDED;
        if (target && !to_wide) *bytes++ = narrow;
        if (decoded == (size_t)-2) continue;
        if (target && to_wide) *characters++ = character;
        scanner->width--;
    }
    if (!any) return MISMATCH;
    if (letter == 'c') return scanner->width == 0 ? MATCHED : MISMATCH;
    if (target && to_wide) *characters = 0;
    if (target && !to_wide) *bytes = '\0';
    return MATCHED;
}

static Outcome scan_literal(Scanner *scanner, char expected) {
    int byte = peek(scanner);
    if (byte != (unsigned char)expected) return byte == EOF ? INPUT_ENDED : MISMATCH;
    take(scanner);
    return MATCHED;
}

/* `*format` is at the conversion's letter, and is left at its last character. */
static Outcome scan_field(Scanner *scanner, const char **format, Length length, void *target) {
    char letter = **format;
    if (letter == 'n') {
        if (target) store_integer(target, length, scanner->taken);
        return MATCHED;
    }
    if (scanner->width == 0) scanner->width = letter == 'c' ? 1 : -1u;
    if (letter != 'c' && letter != '[') take_spaces(scanner);
    if (peek(scanner) == EOF) return INPUT_ENDED;
    ByteSet set;
    switch (letter) {
    case '[':
        if (!(*format = parse_set(*format + 1, &set))) return MISMATCH;
        return scan_text(scanner, letter, &set, length == AS_LONG, target);
    case 'c': case 's': return scan_text(scanner, letter, NULL, length == AS_LONG, target);
    case 'd': case 'i': case 'u': case 'o': case 'x': case 'X': case 'b': case 'p':
    case 'a': case 'A': case 'e': case 'E': case 'f': case 'F': case 'g': case 'G':
        return scan_number(scanner, letter | 32, length, target);
    default: return MISMATCH;
    }
}

int __z_scan(FILE *stream, const char *text, const char *format, va_list arguments, bool wide) {
    Scanner scanner = {.stream = stream, .text = text, .wide = wide};
    int assigned = 0;
    va_list first;
    va_copy(first, arguments);
    for (; *format; format++) {
        Outcome outcome = MATCHED;
        if (isspace((unsigned char)*format)) {
            take_spaces(&scanner);
        } else if (*format != '%') {
            outcome = scan_literal(&scanner, *format);
        } else if (*++format == '%') {
            take_spaces(&scanner);
            outcome = scan_literal(&scanner, '%');
        } else {
            int position = parse_position(&format);
            if (position > 0) va_copy(arguments, first);
            while (--position > 0) (void)va_arg(arguments, void *);
            void *target = *format == '*' ? (format++, NULL) : va_arg(arguments, void *);
            for (scanner.width = 0; isdigit((unsigned char)*format); format++)
                scanner.width = scanner.width * 10 + (unsigned)(*format - '0');
            Length length = parse_length(&format);
            bool assigns = target && *format != 'n';
            outcome = scan_field(&scanner, &format, length, target);
            assigned += assigns && outcome == MATCHED;
        }
        if (outcome != MATCHED) return outcome == INPUT_ENDED && assigned == 0 ? EOF : assigned;
    }
    return assigned;
}

int vfscanf(FILE *restrict stream, const char *restrict format, va_list arguments) {
    return __z_scan(stream, NULL, format, arguments, false);
}

int vsscanf(const char *restrict text, const char *restrict format, va_list arguments) {
    return __z_scan(NULL, text, format, arguments, false);
}

int vscanf(const char *restrict format, va_list arguments) { return vfscanf(stdin, format, arguments); }

int scanf(const char *restrict format, ...) { RETURN_WITH_ARGUMENTS(format, vfscanf(stdin, format, arguments)); }

int fscanf(FILE *restrict stream, const char *restrict format, ...) {
    RETURN_WITH_ARGUMENTS(format, vfscanf(stream, format, arguments));
}

int sscanf(const char *restrict text, const char *restrict format, ...) {
    RETURN_WITH_ARGUMENTS(format, vsscanf(text, format, arguments));
}
