/* The types that wchar.h, wctype.h and uchar.h share. Programs do not include this file themselves. */
#ifndef _Z_Z_WIDE_H
#define _Z_Z_WIDE_H

#include <z/common.h>

typedef __WINT_TYPE__ wint_t;

/* A UTF-8 sequence that is partly read, or the pending half of a surrogate pair. */
typedef struct {
    unsigned long __value;
    unsigned char __missing, __length;
} mbstate_t;

#define WEOF ((wint_t)-1)

#endif
