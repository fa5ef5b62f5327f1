/* Debian's libqoi-dev: encode a picture and decode it again. Byte fields, unions and a small hash table. */
#define QOI_IMPLEMENTATION
#define QOI_NO_STDIO
#include <qoi.h>
#include "../benchmarks/workload.h"

enum { SIDE = 96 };
static unsigned char picture[SIDE * SIDE * 3];

int main(int argc, char **argv) {
    uint32_t sum = 0;
    for (int r = rounds(argc, argv); r > 0; r--) {
        int size;
        qoi_desc layout = {SIDE, SIDE, 3, QOI_SRGB};
        paint(picture, SIDE, SIDE);
        void *packed = qoi_encode(picture, &layout, &size), *back = qoi_decode(packed, size, &layout, 3);
        if (!back || memcmp(back, picture, sizeof picture)) return 1;
        sum = mix_bytes(sum, packed, size);
        free(packed);
        free(back);
    }
    return report(sum);
}
