/* Integer routines for a word of 16 or 24 bits. */
#if __INT_WIDTH__ < 32
typedef unsigned Unsigned;
typedef int Signed;
#define BITS __INT_WIDTH__
#if BITS == 16
#define MODE hi
#else
#define MODE psi
#endif
#define LEADING_ZEROS __builtin_clz
#include "support/integer.h"
#endif
