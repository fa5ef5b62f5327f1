/* Rounding to a double. */
#define BITS 64
#include "support/round.h"
