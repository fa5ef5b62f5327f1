/* Software arithmetic on floats. */
#define BITS 32
#include "support/soft_float.h"
