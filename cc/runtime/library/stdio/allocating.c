/* Input and output into strings that grow to fit. */
#include <stdlib.h>
#include "stdio/stream.h"

ssize_t getdelim(char **restrict line, size_t *restrict capacity, int delimiter, FILE *restrict stream) {
    if (!line || !capacity) return checked(-EINVAL);
    size_t length = 0;
    if (!*line) *capacity = 0;
    for (int byte; (byte = fgetc(stream)) != EOF;) {
        if (length + 1 >= *capacity) {
            size_t larger = (size_t)(*capacity * 2 + 64);
            char *moved = larger > *capacity ? realloc(*line, larger) : NULL;
            if (!moved) return -1;
            *line = moved;
            *capacity = larger;
        }
        (*line)[length++] = (char)byte;
        if (byte == (unsigned char)delimiter) break;
    }
    if (length == 0) return -1;
    (*line)[length] = '\0';
    return (ssize_t)length;
}

ssize_t getline(char **restrict line, size_t *restrict capacity, FILE *restrict stream) {
    return getdelim(line, capacity, '\n', stream);
}

int vasprintf(char **restrict text, const char *restrict format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    *text = length < 0 ? NULL : malloc((size_t)length + 1);
    return *text ? vsprintf(*text, format, arguments) : -1;
}

int asprintf(char **restrict text, const char *restrict format, ...) {
    RETURN_WITH_ARGUMENTS(format, vasprintf(text, format, arguments));
}
