/* Software arithmetic on doubles. */
#define BITS 64
#include "support/soft_float.h"
