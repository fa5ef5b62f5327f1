/* The external definitions of what ctype.h has inline. */
#define __Z_CTYPE_INLINE
#include <ctype.h>

int ispunct(int character) { return isgraph(character) && !isalnum(character); }

int isascii(int character) { return (unsigned)character < 128; }

int toascii(int character) { return character & 127; }
