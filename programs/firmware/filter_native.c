/* The same filter for the host, to compare with: raw 16-bit samples from standard input to standard output. */

#include <stdio.h>

#include "lowpass.h"

int main(void)
{
    int16_t sample;
    while (fread(&sample, sizeof sample, 1, stdin) == 1) {
        sample = lowpass(sample);
        fwrite(&sample, sizeof sample, 1, stdout);
    }
    return 0;
}
