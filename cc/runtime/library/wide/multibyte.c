/* Conversions between UTF-8 and wide characters, UTF-16 or UTF-32. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>
#include <wchar.h>
#include "wide/utf8.h"

#define INVALID ((size_t)-1)
#define INCOMPLETE ((size_t)-2)
#define FROM_EARLIER_BYTES ((size_t)-3)

enum { HIGH_SURROGATE = 0x36, LOW_SURROGATE = 0x37 }; /* their top six bits */

/* A caller that gives no state gets the function's own. */
#define OWN_STATE_UNLESS(state) \
    static mbstate_t own_state; \
    if (!state) state = &own_state

static size_t invalid(mbstate_t *state) {
    *state = (mbstate_t){0};
    errno = EILSEQ;
    return INVALID;
}

int mbsinit(const mbstate_t *state) { return !state || (state->__missing == 0 && state->__value == 0); }

size_t mbrtoc32(char32_t *restrict result, const char *restrict bytes, size_t size, mbstate_t *restrict state) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    OWN_STATE_UNLESS(state);
    if (!bytes) result = NULL, bytes = "", size = 1;
    for (size_t used = 0; used < size;) {
        unsigned char byte = (unsigned char)bytes[used++];
        if (state->__missing > 0) {
            if (byte >> 6 != 2) return invalid(state);
            state->__value = state->__value << 6 | (byte & 0x3f);
        } else {
            if (byte >= 0x80 && (byte < 0xc2 || byte > 0xf4)) return invalid(state);
            state->__missing = state->__length = (unsigned char)utf8_length(byte);
            state->__value = byte < 0x80 ? byte : byte & 0x7f >> state->__length;
        }
        if (--state->__missing > 0) continue;
        uint32_t character = state->__value;
        if (character < least[state->__length] || !is_scalar_value(character)) return invalid(state);
        state->__value = 0;
        if (result) *result = character;
        return character ? used : 0;
    }
    return INCOMPLETE;
}

size_t c32rtomb(char *restrict bytes, char32_t character, mbstate_t *restrict state) {
    (void)state;
    size_t size = bytes ? __z_encode_utf8(bytes, character) : 1;
    return size ? size : INVALID;
}

size_t mbrtoc16(char16_t *restrict result, const char *restrict bytes, size_t size, mbstate_t *restrict state) {
    OWN_STATE_UNLESS(state);
    char32_t unit = state->__value;
    size_t used = FROM_EARLIER_BYTES;
    if (state->__missing == 0 && unit != 0) {
        state->__value = 0;
    } else {
        used = mbrtoc32(&unit, bytes, size, state);
        if (!bytes || used >= INCOMPLETE) return used;
        if (unit > 0xffff) state->__value = 0xdc00 | (unit & 0x3ff), unit = 0xd800 + ((unit - 0x10000) >> 10);
    }
    if (result) *result = (char16_t)unit;
    return used;
}

size_t c16rtomb(char *restrict bytes, char16_t unit, mbstate_t *restrict state) {
    OWN_STATE_UNLESS(state);
    char32_t high = state->__value;
    state->__value = 0;
    if (!bytes) return 1;
    if (high == 0 && unit >> 10 == HIGH_SURROGATE) return state->__value = unit, 0;
    if (high == 0) return c32rtomb(bytes, unit, state);
    if (unit >> 10 != LOW_SURROGATE) return invalid(state);
    return c32rtomb(bytes, 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)), state);
}

size_t mbrtowc(wchar_t *restrict result, const char *restrict bytes, size_t size, mbstate_t *restrict state) {
    OWN_STATE_UNLESS(state);
    return mbrtoc32((char32_t *)result, bytes, size, state);
}

size_t mbrlen(const char *restrict bytes, size_t size, mbstate_t *restrict state) {
    OWN_STATE_UNLESS(state);
    return mbrtoc32(NULL, bytes, size, state);
}

size_t wcrtomb(char *restrict bytes, wchar_t character, mbstate_t *restrict state) {
    return c32rtomb(bytes, (char32_t)character, state);
}

size_t mbsrtowcs(wchar_t *restrict to, const char **restrict text, size_t most, mbstate_t *restrict state) {
    OWN_STATE_UNLESS(state);
    const char *from = *text;
    size_t count = 0;
    for (; !to || count < most; count++) {
        size_t used = mbrtowc(to ? to + count : NULL, from, MB_LEN_MAX, state);
        if (used == 0) from = NULL;
        if (used == INVALID) count = INVALID;
        if (used == 0 || used == INVALID) break;
        from += used;
    }
    if (to) *text = from;
    return count;
}

size_t wcsrtombs(char *restrict to, const wchar_t **restrict text, size_t room, mbstate_t *restrict state) {
    const wchar_t *from = *text;
    size_t length = 0;
    while (from && (!to || length < room)) {
        char bytes[MB_LEN_MAX];
        size_t size = wcrtomb(bytes, *from, state);
        if (size == INVALID) length = INVALID;
        if (size == INVALID || (to && size > room - length)) break;
        if (to) memcpy(to + length, bytes, size);
        if (*from) length += size, from++;
        else from = NULL;
    }
    if (to) *text = from;
    return length;
}

wint_t btowc(int byte) { return (unsigned)byte < 0x80 ? (wint_t)byte : WEOF; }

int wctob(wint_t character) { return character < 0x80 ? (int)character : EOF; }

int mbtowc(wchar_t *restrict result, const char *restrict bytes, size_t size) {
    mbstate_t state = {0};
    size_t used = mbrtowc(result, bytes, size, &state);
    if (used < INCOMPLETE) return (int)used;
    errno = EILSEQ;
    return -1;
}

int mblen(const char *bytes, size_t size) { return mbtowc(NULL, bytes, size); }

int wctomb(char *bytes, wchar_t character) {
    size_t size = bytes ? wcrtomb(bytes, character, NULL) : 0;
    return size == INVALID ? -1 : (int)size;
}

size_t mbstowcs(wchar_t *restrict to, const char *restrict text, size_t most) {
    const char *from = text;
    return mbsrtowcs(to, &from, most, &(mbstate_t){0});
}

size_t wcstombs(char *restrict to, const wchar_t *restrict text, size_t room) {
    const wchar_t *from = text;
    return wcsrtombs(to, &from, room, NULL);
}
