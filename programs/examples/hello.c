/* zsim run programs/examples/hello.c */
#include <stdio.h>

int main(void) {
    printf("Hello from a machine with %d-bit words.\n", __Z_WORD_BITS);
    return 0;
}
