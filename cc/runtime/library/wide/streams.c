/* Wide characters in streams, as UTF-8. A stream takes both kinds of call, whatever its orientation. */
#include <errno.h>
#include <limits.h>
#include <wchar.h>
#include "stdio/stream.h"
#include "wide/utf8.h"

int fwide(FILE *stream, int wanted) {
    if (!(stream->flags & USED) && wanted != 0) stream->flags |= wanted > 0 ? USED | WIDE : USED;
    return stream->flags & WIDE ? 1 : stream->flags & USED ? -1 : 0;
}

wint_t fgetwc(FILE *stream) {
    mbstate_t state = {0};
    wchar_t character;
    fwide(stream, 1);
    for (int byte; (byte = fgetc(stream)) != EOF;) {
        size_t used = mbrtowc(&character, &(char){(char)byte}, 1, &state);
        if (used <= 1) return (wint_t)character;
        if (used == (size_t)-1) return stream->flags |= FAILED, WEOF;
    }
    if (!mbsinit(&state)) errno = EILSEQ;
    return WEOF;
}

wint_t getwc(FILE *stream) { return fgetwc(stream); }

wint_t getwchar(void) { return fgetwc(stdin); }

wint_t ungetwc(wint_t character, FILE *stream) {
    char bytes[MB_LEN_MAX];
    size_t size = character == WEOF ? 0 : __z_encode_utf8(bytes, character);
    if (size == 0) return WEOF;
    fwide(stream, 1);
    while (size > 0)
        if (ungetc((unsigned char)bytes[--size], stream) == EOF) return WEOF;
    return character;
}

wchar_t *fgetws(wchar_t *restrict line, int size, FILE *restrict stream) {
    if (size <= 0) return NULL;
    int length = 0;
    while (length < size - 1) {
        wint_t character = fgetwc(stream);
        if (character == WEOF && (length == 0 || !feof(stream))) return NULL;
        if (character == WEOF || (line[length++] = (wchar_t)character) == L'\n') break;
    }
    line[length] = 0;
    return line;
}

wint_t fputwc(wchar_t character, FILE *stream) {
    char bytes[MB_LEN_MAX];
    size_t size = __z_encode_utf8(bytes, (uint32_t)character);
    fwide(stream, 1);
    return fwrite(bytes, size, 1, stream) == 1 ? (wint_t)character : WEOF;
}

wint_t putwc(wchar_t character, FILE *stream) { return fputwc(character, stream); }

wint_t putwchar(wchar_t character) { return fputwc(character, stdout); }

int fputws(const wchar_t *restrict text, FILE *restrict stream) {
    for (; *text; text++)
        if (fputwc(*text, stream) == WEOF) return EOF;
    return 1;
}
