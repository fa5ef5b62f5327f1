/* What the tests know of the machine, and their common macros. */

    .set BITS, __Z_WORD_BITS
    .set MASK, (1 << BITS) - 1
    .set MIN, 1 << (BITS - 1)
    .set MAX, MIN - 1
    .set POINTER_BITS, __Z_POINTER_BITS
    .set POINTER_MASK, (1 << POINTER_BITS) - 1
    .set WORD_BYTES, __SIZEOF_INT__

/* Of the presets, only the 16-bit one keeps guards to jumps. */
    .set GUARDS, BITS != 16

/* The last general register, which is far wherever there are several banks. */
    .macro with_far instruction:vararg
    \instruction, __Z_FRAME_REGISTER
    .endm
    .macro set_far value
    mov __Z_FRAME_REGISTER, \value
    .endm

/* With -DSPACE, the memory tests use data space 11. */
#ifdef SPACE
#define IN_SPACE(mnemonic) mnemonic.s11
#define DATA .space11.cells
#else
#define IN_SPACE(mnemonic) mnemonic
#define DATA .data
#endif

    .include "check.inc"
