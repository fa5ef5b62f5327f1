/* The numbers of z32, or with -DODD those of odd.toml. */

#include "test.h"

#ifdef ODD
    .set LOAD, 4
    .set LOAD_ADDRESS, 6
    .set TRANSFER, 3
    .set MULTIPLY, 5
    .set FLOAT, 7
    .set DIVIDE, 11
    .set FAR, 2
    .set SWITCH, 5
    .set BRANCH, 3
    .set LONG, 4
    .set IMMEDIATE_BITS, 6
#else
    .set LOAD, 2
    .set LOAD_ADDRESS, 3
    .set TRANSFER, 2
    .set MULTIPLY, 3
    .set FLOAT, 3
    .set DIVIDE, 16
    .set FAR, 1
    .set SWITCH, 1
    .set BRANCH, 2
    .set LONG, 1
    .set IMMEDIATE_BITS, 12
#endif

    .include "timing.inc"
