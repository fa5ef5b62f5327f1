/* Encodes a character as UTF-8. */
#include <errno.h>
#include "wide/utf8.h"

size_t __z_encode_utf8(char *bytes, uint32_t character) {
    if (!is_scalar_value(character)) {
        errno = EILSEQ;
        return 0;
    }
    size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, character >>= 6) bytes[i] = (char)(0x80 | (character & 0x3f));
    bytes[0] = (char)(size == 1 ? character : 0xf00u >> size | character);
    return size;
}
