/* zlib on a picture: a gzip stream under each strategy, fed a row at a time and expanded in small pieces. */
#include <zlib.h>
#include "../benchmarks/workload.h"

enum { WIDTH = 96, HEIGHT = 48, GZIP_WINDOW = 16 + 15 };
static unsigned char picture[HEIGHT][3 * WIDTH], packed[2 * sizeof picture];

int main(int argc, char **argv) {
    static const int strategies[] = {Z_DEFAULT_STRATEGY, Z_FILTERED, Z_RLE, Z_HUFFMAN_ONLY};
    static z_stream out, in;
    uint32_t sum = 0;
    if (deflateInit2(&out, 5, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) || inflateInit2(&in, GZIP_WINDOW)) return 1;
    for (int r = rounds(argc, argv); r > 0; r--) {
        paint((unsigned char *)picture, WIDTH, HEIGHT);
        if (deflateReset(&out) || deflateParams(&out, 5, strategies[r % 4])) return 1;
        out.next_out = packed, out.avail_out = sizeof packed;
        for (int y = 0; y < HEIGHT; y++) {
            out.next_in = picture[y], out.avail_in = sizeof picture[y];
            if (deflate(&out, y + 1 < HEIGHT ? Z_NO_FLUSH : Z_FINISH) < 0) return 1;
        }
        if (inflateReset(&in)) return 1;
        in.next_in = packed, in.avail_in = (uInt)out.total_out;
        for (int status = Z_OK; status != Z_STREAM_END;) {
            unsigned char piece[1024];
            in.next_out = piece, in.avail_out = sizeof piece;
            if ((status = inflate(&in, Z_NO_FLUSH)) < 0) return 1;
        }
        sum = mix(mix(sum, (uint32_t)in.adler), (uint32_t)out.total_out);
    }
    return report(sum);
}
