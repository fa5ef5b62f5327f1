/* Prints the CRC-32 of each argument. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "crc.h"

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++)
        printf("%08" PRIx32 "  %s\n", crc32(0, arguments[i], strlen(arguments[i])), arguments[i]);
}
