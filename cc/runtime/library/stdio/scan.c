/* Formatted input. It looks one character ahead, and never goes back (C17 7.21.6.2p9). */
#include <ctype.h>
#include <stdlib.h>
#include <wchar.h>
#include "number/reader.h"
#include "stdio/conversion.h"
#include "stdio/scan.h"
#include "wide/utf8.h"

typedef struct {
    Reader reader; /* first, so that its address is the scanner's */
    FILE *stream;
    const char *text;
    bool wide;
    long taken;
    unsigned width; /* what is left of the field */
    bool allocates; /* POSIX's `m`: the field's text goes into a new block */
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

/* The next character of wide input, which may be several bytes. */
static wint_t peek_character(Scanner *scanner) {
    wchar_t character;
    if (!scanner->stream) return mbtowc(&character, scanner->text, MB_LEN_MAX) > 0 ? (wint_t)character : WEOF;
    char bytes[MB_LEN_MAX];
    size_t size = 0, length = utf8_length((unsigned char)peek(scanner));
    for (int byte; size < length && (byte = fgetc(scanner->stream)) != EOF;) bytes[size++] = (char)byte;
    int used = mbtowc(&character, bytes, size);
    while (size > 0) ungetc((unsigned char)bytes[--size], scanner->stream);
    return used >= 0 ? (wint_t)character : WEOF;
}

static void take_spaces(Scanner *scanner) {
    while (isspace(peek(scanner))) take(scanner);
}

static int next_in_field(Reader *reader) {
    Scanner *scanner = (Scanner *)reader;
    take(scanner);
    return --scanner->width > 0 ? peek(scanner) : EOF;
}

/* How `printf` writes a null pointer. */
static Outcome scan_null(Scanner *scanner, void **target) {
    for (const char *expected = "(nil)"; *expected; expected++, scanner->width--) {
        if (scanner->width == 0 || peek(scanner) != *expected) return MISMATCH;
        take(scanner);
    }
    if (target) *target = NULL;
    return MATCHED;
}

static Outcome scan_number(Scanner *scanner, char letter, Length length, void *target) {
    if (letter == 'p' && peek(scanner) == '(') return scan_null(scanner, target);
    Reader *reader = &scanner->reader;
    *reader = (Reader){.current = peek(scanner), .next = next_in_field};
    int base = letter == 'd' || letter == 'u' ? 10 : letter == 'o' ? 8 : letter == 'b' ? 2 : letter == 'i' ? 0 : 16;
    bool real = letter == 'a' || (letter >= 'e' && letter <= 'g'), is_signed = letter == 'd' || letter == 'i';
    double real_value = real ? __z_read_real(reader, length == AS_INT) : 0;
    uint64_t value = real ? 0 : __z_read_integer(reader, base, is_signed ? INT64_MAX : UINT64_MAX, is_signed);
    if (reader->accepted == 0 || reader->accepted != reader->consumed) return MISMATCH;
    if (!target) return MATCHED;
    if (real && length == AS_INT) *(float *)target = narrow_result(real_value);
    else if (real) *(double *)target = real_value;
    else if (letter == 'p') *(void **)target = (void *)(uintptr_t)value;
    else store_integer(target, length, (long long)value);
    return MATCHED;
}

/* What follows `%[`. */
typedef struct {
    unsigned char bits[32]; /* one for each byte */
    const char *start, *end; /* the list as written, without any `^` */
    bool inverted;
} Set;

/* Gives the place of the closing bracket, or null. */
static const char *parse_set(const char *format, Set *set) {
    bool inverted = *format == '^';
    *set = (Set){.start = format + inverted, .inverted = inverted};
    const unsigned char *at = (const unsigned char *)set->start;
    do {
        if (!*at) return NULL;
        int first = *at++, last = first;
        if (at[0] == '-' && at[1] != ']' && at[1] >= first) last = at[1], at += 2;
        for (int byte = first; byte <= last; byte++) set->bits[byte >> 3] |= 1 << (byte & 7);
    } while (*at != ']');
    return set->end = (const char *)at;
}

/* Whether the list of a wide format, which has become UTF-8, names the character. */
static bool lists_character(const Set *set, wint_t character) {
    for (const char *at = set->start; at != set->end;) {
        wchar_t first, last;
        at += mbtowc(&first, at, MB_LEN_MAX);
        last = first;
        if (at != set->end && at[0] == '-' && at + 1 != set->end) {
            int size = mbtowc(&last, at + 1, MB_LEN_MAX);
            if (last >= first) at += 1 + size;
            else last = first;
        }
        if ((wint_t)first <= character && character <= (wint_t)last) return true;
    }
    return false;
}

/* Whether the next byte belongs to the field. */
static bool continues_text(Scanner *scanner, char letter, const Set *set) {
    int byte = peek(scanner);
    if (byte == EOF) return false;
    if (letter != '[') return letter == 'c' || !isspace(byte);
    if (!scanner->wide) return (set->bits[byte >> 3] >> (byte & 7) & 1) != set->inverted;
    return continues_character(byte) || lists_character(set, peek_character(scanner)) != set->inverted;
}

/* Where a field's text goes. */
typedef struct {
    char *start;
    size_t size;
    size_t capacity; /* of a block that grows as needed, or else 0 */
} Text;

/* Makes sure that a block has room for one more character and a null. */
static bool make_room(Text *text) {
    if (text->capacity == 0 || text->capacity - text->size >= 2 * sizeof(wchar_t)) return true;
    size_t larger = (size_t)(2 * text->capacity);
    char *moved = larger > text->capacity ? realloc(text->start, larger) : NULL;
    if (moved) text->start = moved, text->capacity = larger;
    return moved != NULL;
}

static void append(Text *text, bool is_wide, wchar_t character) {
    if (!text->start) return;
    if (is_wide) *(wchar_t *)(text->start + text->size) = character;
    else text->start[text->size] = (char)character;
    text->size += is_wide ? sizeof(wchar_t) : 1;
}

static Outcome scan_characters(Scanner *scanner, char letter, const Set *set, bool to_wide, Text *text) {
    mbstate_t state = {0};
    bool by_character = to_wide || scanner->wide, any = false;
    for (; scanner->width > 0 && continues_text(scanner, letter, set); any = true) {
        if (!make_room(text)) return INPUT_ENDED;
        char byte = (char)peek(scanner);
        take(scanner);
        wchar_t character;
        size_t decoded = by_character ? mbrtowc(&character, &byte, 1, &state) : 1;
        if (decoded == (size_t)-1) return INPUT_ENDED;
        if (!to_wide) append(text, false, byte);
        if (decoded == (size_t)-2) continue;
        if (to_wide) append(text, true, character);
        scanner->width--;
    }
    if (!any) return MISMATCH;
    if (letter == 'c') return scanner->width == 0 ? MATCHED : MISMATCH;
    append(text, to_wide, 0);
    return MATCHED;
}

static Outcome scan_text(Scanner *scanner, char letter, const Set *set, bool to_wide, void *target) {
    if (!target || !scanner->allocates) return scan_characters(scanner, letter, set, to_wide, &(Text){.start = target});
    enum { FIRST_CAPACITY = 32 };
    Text text = {.start = malloc(FIRST_CAPACITY), .capacity = FIRST_CAPACITY};
    Outcome outcome = text.start ? scan_characters(scanner, letter, set, to_wide, &text) : INPUT_ENDED;
    if (outcome != MATCHED) free(text.start);
    *(void **)target = outcome == MATCHED ? text.start : NULL;
    return outcome;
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
    if (scanner->width == 0) scanner->width = (letter | 32) == 'c' ? 1 : -1u;
    if ((letter | 32) != 'c' && letter != '[') take_spaces(scanner);
    if (peek(scanner) == EOF) return INPUT_ENDED;
    Set set;
    switch (letter) {
    case '[':
        if (!(*format = parse_set(*format + 1, &set))) return MISMATCH;
        return scan_text(scanner, letter, &set, length == AS_LONG, target);
    case 'c': case 's': return scan_text(scanner, letter, NULL, length == AS_LONG, target);
    case 'C': case 'S': return scan_text(scanner, letter | 32, NULL, true, target);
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
            /* This locale groups no digits, so POSIX's `'` asks for nothing. */
            bool suppressed = false;
            for (; *format == '*' || *format == '\''; format++) suppressed |= *format == '*';
            for (scanner.width = 0; isdigit((unsigned char)*format); format++)
                scanner.width = scanner.width * 10 + (unsigned)(*format - '0');
            scanner.allocates = *format == 'm';
            format += scanner.allocates;
            Length length = parse_length(&format);
            if (!*format) return assigned;
            void *target = suppressed ? NULL : va_arg(arguments, void *);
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
