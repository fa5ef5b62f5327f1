__int128 wide; // error: '__int128' is not supported
_BitInt(129) wider; // error: from 1 to 128
void handler(void) __attribute__((interrupt)); // error: machine 'z32' has no interrupts
void typo(void) __attribute__((noinlin)); // warning: did you mean 'noinline'?
struct __attribute__((scalar_storage_order("big-endian"))) network { int word; }; // error: not supported
register int global asm("r5"); // error: not supported
__attribute__((address_space(11))) int far; // error: has no data space 11
#pragma weak alias = target // error: not supported

void outer(int n, long long pair) {
    int inner(void) { return n; } // error: nested functions are not supported
    struct { int items[n]; } varying; // error: variable size is not supported
    asm goto("" :::: out); // error: 'asm goto' is not supported
    asm("" : : "Q"(n)); // error: invalid constraint 'Q'
    asm("add %0, %1" : "+r"(n)); // error: '%1' in the template names no operand
    asm("neg %0" : "+r"(pair)); // error: does not fit a register
    asm("" : : "i"(n)); // error: needs a constant
    asm("" : : : "r99"); // error: has no register 'r99'
    __builtin_apply_args(); // error: is not supported
    __builtin_z_mak(1, 2, 3); // error: did you mean '__builtin_z_mac'?
    __builtin_z_mac(1, 2); // error: takes 3 arguments
    __builtin_z_adc(1, 2); // error: reads the carry
}
