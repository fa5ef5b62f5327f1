/* Formatted output: parses the format, and converts everything but floats. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include "stdio/conversion.h"
#include "stdio/format.h"
#include "wide/utf8.h"

/* These are large, so they are linked only if the compiler has seen that a unit may need them. */
__attribute__((weak)) void __z_format_float(Printer *, double);
__attribute__((weak)) const char *__z_last_error(void);

void __z_print(Printer *printer, const char *text, size_t size) {
    printer->count += size;
    if (!__z_put(printer->stream, text, size)) printer->failed = true;
}

void __z_print_repeated(Printer *printer, char byte, int count) {
    FILE *stream = printer->stream;
    for (; count > 0; count--) {
        if (stream->room == 0) {
            __z_print(printer, &byte, 1);
        } else {
            stream->room--;
            *stream->write_at++ = (unsigned char)byte;
            printer->count++;
        }
    }
}

int __z_begin_field(Printer *printer, const char *prefix, size_t prefix_size, long size) {
    size += (long)prefix_size;
    int padding = printer->width > size ? (int)(printer->width - size) : 0;
    unsigned placement = printer->flags & (LEFT | ZEROS);
    if (padding > 0 && placement == 0) __z_print_repeated(printer, ' ', padding);
    if (prefix_size > 0) __z_print(printer, prefix, prefix_size);
    if (padding > 0 && placement == ZEROS) __z_print_repeated(printer, '0', padding);
    return placement & LEFT ? padding : 0;
}

static void print_field(Printer *printer, const char *text, size_t size, size_t columns) {
    printer->flags &= ~ZEROS;
    int padding = printer->width > 0 ? __z_begin_field(printer, "", 0, (long)columns) : 0;
    __z_print(printer, text, size);
    if (padding > 0) __z_print_repeated(printer, ' ', padding);
}

static void print_text(Printer *printer, const char *text, bool wide) {
    if (!text) text = printer->precision < 0 || printer->precision >= 6 ? "(null)" : "";
    unsigned most = (unsigned)printer->precision;
    size_t size = 0, columns = 0;
    for (; columns < most && text[size]; columns++) size += wide ? utf8_length((unsigned char)text[size]) : 1;
    print_field(printer, text, size, columns);
}

/* Prints at most `count` characters, and stops at a null one unless it is the only one asked for. */
static void print_wide_text(Printer *printer, const wchar_t *text, size_t count, bool wide) {
    char bytes[MB_LEN_MAX];
    size_t taken = 0, columns = 0;
    for (; taken < count && columns < (unsigned)printer->precision && (text[taken] || count == 1); taken++) {
        size_t size = __z_encode_utf8(bytes, (uint32_t)text[taken]);
        if (size == 0) {
            printer->failed = true;
            return;
        }
        if (wide) size = 1;
        if (size > (unsigned)printer->precision - columns) break;
        columns += size;
    }
    printer->flags &= ~ZEROS;
    int padding = __z_begin_field(printer, "", 0, (long)columns);
    for (size_t i = 0; i < taken; i++) __z_print(printer, bytes, __z_encode_utf8(bytes, (uint32_t)text[i]));
    __z_print_repeated(printer, ' ', padding);
}

/* A number wider than a word is divided in limbs so narrow that a word holds a limb and a remainder. */
#if UINT_MAX > 0xffff
typedef unsigned short Limb;
#else
typedef unsigned char Limb;
#endif

/* Writes the digits backwards from `end`, and gives the first. Zero has none. */
static char *write_digits(char *end, unsigned long long value, char letter) {
    int shift = letter == 'o' ? 3 : (letter | 32) == 'b' ? 1 : (letter | 32) == 'x' ? 4 : 0;
    const char *digits = letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    enum { LIMBS = sizeof value / sizeof(Limb) };
    while (value > UINT_MAX) {
        union {
            unsigned long long whole;
            Limb limbs[LIMBS];
        } number = {value};
        unsigned rest = 0;
        for (int i = LIMBS - 1; i >= 0; i--) {
            rest = rest << 8 * sizeof(Limb) | number.limbs[i];
            number.limbs[i] = (Limb)(shift ? rest >> shift : rest / 10);
            rest -= shift ? (unsigned)number.limbs[i] << shift : number.limbs[i] * 10u;
        }
        *--end = digits[rest];
        value = number.whole;
    }
    unsigned word = (unsigned)value;
    if (shift) {
        for (; word; word >>= shift) *--end = digits[word & ((1u << shift) - 1)];
    } else {
        for (unsigned tenth; word; word = tenth) {
            tenth = word / 10;
            *--end = (char)('0' + word - tenth * 10);
        }
    }
    return end;
}

static void print_integer(Printer *printer, unsigned long long magnitude, char sign) {
    char buffer[64], prefix[3];
    prefix[0] = sign;
    char *digits = write_digits(buffer + sizeof buffer, magnitude, printer->letter);
    int size = (int)(buffer + sizeof buffer - digits), least = printer->precision;
    size_t prefix_size = sign != 0;
    if (least < 0) least = 1;
    else printer->flags &= ~ZEROS;
    if (printer->flags & ALTERNATE) {
        char letter = printer->letter | 32;
        if (letter == 'o' && least <= size) least = size + 1;
        if ((letter == 'x' || letter == 'b') && size > 0) {
            prefix[prefix_size++] = '0';
            prefix[prefix_size++] = printer->letter;
        }
    }
    bool is_bare = printer->width == 0 && prefix_size == 0;
    int padding = is_bare ? 0 : __z_begin_field(printer, prefix, prefix_size, least > size ? least : size);
    if (least > size) __z_print_repeated(printer, '0', least - size);
    __z_print(printer, digits, (size_t)size);
    if (padding > 0) __z_print_repeated(printer, ' ', padding);
}

static unsigned long long next_integer(va_list *arguments, Length length, bool is_signed) {
    if (length == AS_LONG_LONG) return va_arg(*arguments, unsigned long long);
    unsigned long value;
    if (length == AS_LONG) {
        value = va_arg(*arguments, unsigned long);
    } else {
        int word = va_arg(*arguments, int);
        if (length == AS_CHAR) word = is_signed ? (signed char)word : (unsigned char)word;
        if (length == AS_SHORT) word = is_signed ? (short)word : (int)(unsigned short)word;
        value = is_signed ? (unsigned long)word : (unsigned)word;
    }
    return is_signed ? (unsigned long long)(long)value : value;
}

static bool takes_double(char letter) { return (letter |= 32) == 'a' || (letter >= 'e' && letter <= 'g'); }
static bool takes_pointer(char letter) { return (letter | 32) == 's' || letter == 'p' || letter == 'n'; }

/* Moves to the argument that POSIX's `%N$` or `*N$` names. The format gives the type of each one before it. */
__attribute__((cold)) static void seek(Printer *printer, int position, va_list *arguments) {
    va_copy(*arguments, printer->first_argument);
    for (int passed = 1; passed < position; passed++) {
        const char *at = printer->format;
        while (*at) {
            if (*at++ != '%') continue;
            if (*at == '%') at++;
            else if (parse_number(&at) == passed && *at == '$') break;
        }
        while (*at && *at <= '9') at++;
        /* One that no conversion names is a width or a precision, and so an `int`. */
        Length length = parse_length(&at);
        if (takes_double(*at)) (void)va_arg(*arguments, double);
        else if (takes_pointer(*at)) (void)va_arg(*arguments, void *);
        else next_integer(arguments, length, false);
    }
}

/* Reads a width or a precision. */
static int parse_amount(Printer *printer, const char **format, va_list *arguments) {
    if (**format != '*') return parse_number(format);
    ++*format;
    int position = parse_position(format);
    if (position > 0) seek(printer, position, arguments);
    return va_arg(*arguments, int);
}

/* %[position$][flags][width][.precision] */
static const char *parse_layout(Printer *printer, const char *at, va_list *arguments) {
    for (;; at++) {
        if (*at == '0') printer->flags |= ZEROS;
        else if (*at > '0') break;
        else if (*at == '-') printer->flags |= LEFT;
        else if (*at == '+') printer->flags |= PLUS;
        else if (*at == ' ') printer->flags |= SPACE;
        else if (*at == '#') printer->flags |= ALTERNATE;
        else if (*at != '\'') break;
    }
    printer->width = parse_amount(printer, &at, arguments);
    if (*at == '$') {
        int position = printer->width;
        at = parse_layout(printer, at + 1, arguments);
        seek(printer, position, arguments);
        return at;
    }
    if (printer->width < 0) {
        printer->flags |= LEFT;
        printer->width = printer->width == INT_MIN ? INT_MAX : -printer->width;
    }
    if (*at == '.') {
        at++;
        int precision = parse_amount(printer, &at, arguments);
        if (precision >= 0) printer->precision = precision;
    }
    return at;
}

/* For a conversion whose code is not linked. Prose such as "50% faster" is let by, as no conversion. */
static __attribute__((cold)) bool refuse(const Printer *printer) {
    static const char message[] = "printf: a conversion is not linked; see \"Optional parts\" in c-library.md\n";
    if (printer->flags & SPACE) return false;
    WRITE_STREAM(2, message, sizeof message - 1);
    for (;;) HOST(HOST_SIGNAL, SIGABRT, 0, 0);
}

static void print_wide_character(Printer *printer, va_list *arguments, bool wide) {
    wchar_t character = (wchar_t)va_arg(*arguments, __WINT_TYPE__);
    printer->precision = -1;
    print_wide_text(printer, &character, 1, wide);
}

/* The rest of `convert`, kept out of the way of the common letters. */
static __attribute__((cold, noinline)) bool convert_rarely(Printer *printer, Length length, va_list *arguments,
                                                           bool wide) {
    switch (printer->letter) {
    case 'C': print_wide_character(printer, arguments, wide); break;
    case 'S': {
        const wchar_t *text = va_arg(*arguments, const wchar_t *);
        if (text) print_wide_text(printer, text, SIZE_MAX, wide);
        else print_text(printer, NULL, wide);
        break;
    }
    case 'm':
        if (!__z_last_error) return refuse(printer);
        print_text(printer, __z_last_error(), wide);
        break;
    case 'n': {
        /* Wide output is measured without a buffer, and then made again in one that holds it all. */
        const unsigned char *output = wide ? printer->stream->buffer : NULL;
        unsigned long count = output ? count_characters(output, printer->count) : printer->count;
        store_integer(va_arg(*arguments, void *), length, (long long)count);
        break;
    }
    case '\0':
        errno = EINVAL;
        printer->failed = true;
        break;
    default: return false;
    }
    return true;
}

/* Tells whether the letter names a conversion. */
static bool convert(Printer *printer, Length length, va_list *arguments, bool wide) {
    switch (printer->letter) {
    case 'd': case 'i': {
        unsigned long long value = next_integer(arguments, length, true);
        bool negative = (long long)value < 0;
        print_integer(printer, negative ? -value : value, sign_for(printer, negative));
        break;
    }
    case 'u': case 'o': case 'x': case 'X': case 'b': case 'B':
        print_integer(printer, next_integer(arguments, length, false), 0);
        break;
    case 'p': {
        void *pointer = va_arg(*arguments, void *);
        printer->letter = 'x';
        printer->flags |= ALTERNATE;
        if (pointer) print_integer(printer, (uintptr_t)pointer, sign_for(printer, false));
        else print_field(printer, "(nil)", 5, 5);
        break;
    }
    case 'c':
        if (length == AS_LONG) {
            print_wide_character(printer, arguments, wide);
        } else {
            char character = (char)va_arg(*arguments, int);
            print_field(printer, &character, 1, 1);
        }
        break;
    case 's': {
        const void *text = va_arg(*arguments, const void *);
        if (length == AS_LONG && text) print_wide_text(printer, text, SIZE_MAX, wide);
        else print_text(printer, text, wide);
        break;
    }
    case 'a': case 'A': case 'e': case 'E': case 'f': case 'F': case 'g': case 'G':
        if (!__z_format_float) return refuse(printer);
        __z_format_float(printer, va_arg(*arguments, double));
        break;
    case '%': __z_print(printer, "%", 1); break;
    default: return convert_rarely(printer, length, arguments, wide);
    }
    return true;
}

int __z_format(FILE *stream, const char *format, va_list arguments, bool wide) {
    Printer printer;
    printer.stream = stream;
    printer.format = format;
    va_copy(printer.first_argument, arguments);
    printer.count = 0;
    printer.failed = false;
    for (;;) {
        const char *start = format;
        while (*format && *format != '%') format++;
        if (format != start) __z_print(&printer, start, (size_t)(format - start));
        if (!*format) break;

        start = format++;
        printer.flags = 0;
        printer.width = 0;
        printer.precision = -1;
        if (*format <= '9') format = parse_layout(&printer, format, &arguments);
        Length length = parse_length(&format);
        printer.letter = *format;
        if (*format) format++;
        /* What is not a conversion shows as it was written. */
        if (!convert(&printer, length, &arguments, wide)) __z_print(&printer, start, (size_t)(format - start));
    }
    if (printer.failed) return -1;
    if (printer.count <= INT_MAX) return (int)printer.count;
    errno = EOVERFLOW;
    return -1;
}
