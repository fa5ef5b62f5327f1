/* Opus uses 64-bit products only where these macros say that the machine has 64 bits, and its results depend on that.
   With this header first, a native build computes as a 32-bit machine does. The system's headers need the macros. */
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef __x86_64__
#undef __LP64__
