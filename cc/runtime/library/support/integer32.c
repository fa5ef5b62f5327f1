/* Integer routines for 32 bits. */
typedef unsigned long Unsigned;
typedef long Signed;
typedef unsigned Half;
#define BITS 32
#define MODE si
#define LEADING_ZEROS __builtin_clzl
#include "support/integer.h"
