int shifted = 1 << 16; // warning: the 16 bits of 'int'
int product = 300 * 300; // warning: overflow in expression
int cut = 70000; // warning: from 70000 to 4464
struct { int field : 17; } record; // error: wider than the 16 bits
long table[20000]; // error: more than 65535 bytes
