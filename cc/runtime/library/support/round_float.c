/* Rounding to a float. */
#define BITS 32
#include "support/round.h"
