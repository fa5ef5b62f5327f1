/* The libz-sys crate's zlib: compress text at a fast and a thorough level, and expand it again. */
#include <string.h>
#include <zlib.h>
#include "../benchmarks/workload.h"

static unsigned char text[16384], packed[20000], unpacked[sizeof text];

static void write_text(void) {
    static const char *const words[] = {"bank ", "register ", "cycle ",     "stall ",
                                        "the ",  "of ",       "pipeline, ", "load\n"};
    for (size_t size = 0; size < sizeof text;) {
        uint32_t choice = next_random();
        if (choice % 5 == 0) text[size++] = (unsigned char)('0' + choice / 5 % 10);
        for (const char *c = words[choice >> 8 & 7]; *c && size < sizeof text; c++) text[size++] = (unsigned char)*c;
    }
}

int main(int argc, char **argv) {
    uint32_t sum = 0;
    for (int r = rounds(argc, argv); r > 0; r--) {
        write_text();
        for (int level = 1; level <= 6; level += 5) {
            uLongf packed_size = sizeof packed, unpacked_size = sizeof unpacked;
            if (compress2(packed, &packed_size, text, sizeof text, level) != Z_OK) return 1;
            if (uncompress(unpacked, &unpacked_size, packed, packed_size) != Z_OK) return 1;
            if (unpacked_size != sizeof text || memcmp(unpacked, text, sizeof text)) return 1;
            sum = mix(sum, (uint32_t)crc32(0, packed, (uInt)packed_size));
        }
    }
    return report(sum);
}
