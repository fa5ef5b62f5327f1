/* CRC-32, as in zlib, PNG and Ethernet. */
#ifndef CRC_H
#define CRC_H

#include <stddef.h>
#include <stdint.h>

/* Continues `crc`, which starts as 0, over more bytes. */
uint32_t crc32(uint32_t crc, const void *bytes, size_t count);

#endif
