/* Formatted wide input. */
#include <wchar.h>
#include "stdio/scan.h"
#include "wide/formats.h"

static int scan(FILE *stream, const char *text, const wchar_t *wide_format, va_list arguments) {
    char *format = to_utf8(wide_format);
    int assigned = format ? __z_scan(stream, text, format, arguments, true) : EOF;
    free(format);
    return assigned;
}

int vfwscanf(FILE *restrict stream, const wchar_t *restrict format, va_list arguments) {
    fwide(stream, 1);
    return scan(stream, NULL, format, arguments);
}

int vswscanf(const wchar_t *restrict wide_text, const wchar_t *restrict format, va_list arguments) {
    char *text = to_utf8(wide_text);
    int assigned = text ? scan(NULL, text, format, arguments) : EOF;
    free(text);
    return assigned;
}

int vwscanf(const wchar_t *restrict format, va_list arguments) { return vfwscanf(stdin, format, arguments); }

int wscanf(const wchar_t *restrict format, ...) { RETURN_WITH_ARGUMENTS(format, vwscanf(format, arguments)); }

int fwscanf(FILE *restrict stream, const wchar_t *restrict format, ...) {
    RETURN_WITH_ARGUMENTS(format, vfwscanf(stream, format, arguments));
}

int swscanf(const wchar_t *restrict text, const wchar_t *restrict format, ...) {
    RETURN_WITH_ARGUMENTS(format, vswscanf(text, format, arguments));
}
