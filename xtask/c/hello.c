/* The least program that prints, for `cargo xtask bench start`. */
#include <stdio.h>

int main(void) { return puts("hello") < 0; }
