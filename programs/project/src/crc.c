#include "crc.h"

#define POLYNOMIAL UINT32_C(0xEDB88320)

uint32_t crc32(uint32_t crc, const void *bytes, size_t count) {
    const unsigned char *next = bytes;
    crc = ~crc;
    while (count--) {
        crc ^= *next++;
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ POLYNOMIAL : crc >> 1;
    }
    return ~crc;
}
