/* One file of the program that `cargo xtask timing` times commands on. All is static, so copies link together. */
#define STB_DXT_STATIC
#define STB_DXT_IMPLEMENTATION
#include <stdio.h>
#include <string.h>
#include <stb/stb_dxt.h>

#ifdef SMALL
enum { SIDE = 8 };
#else
enum { SIDE = 64 };
#define STB_IMAGE_RESIZE_STATIC
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STBRP_STATIC
#define STB_RECT_PACK_IMPLEMENTATION
#define STBTT_STATIC
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb/stb_image_resize.h>
#include <stb/stb_rect_pack.h>
#include <stb/stb_truetype.h>

/* Code that is compiled and linked, but not run. */
__attribute__((used)) static void *const kept[] = {stbtt_PackFontRanges, stbtt_GetGlyphSDF, stbtt_BakeFontBitmap,
                                                   stbtt_GetGlyphKernAdvance, stbtt_FindMatchingFont};
#endif

static _Alignas(4) unsigned char picture[SIDE * SIDE * 4], packed[SIDE * SIDE];

__attribute__((noinline)) static void show(unsigned sum) { printf("%08x\n", sum); }

__attribute__((constructor)) static void work(void) {
    for (unsigned i = 0; i < sizeof picture; i++) picture[i] = (unsigned char)(i * i >> 5);
#ifndef SMALL
    static unsigned char half[sizeof picture / 4];
    stbir_resize_uint8(picture, SIDE, SIDE, 0, half, SIDE / 2, SIDE / 2, 0, 4);
    stbir_resize_uint8(half, SIDE / 2, SIDE / 2, 0, picture, SIDE, SIDE, 0, 4);
#endif
    for (unsigned i = 0; i < sizeof packed; i += 16) stb_compress_dxt_block(packed + i, picture + 4 * i, 0, 2);
    unsigned sum = 0;
    for (unsigned i = 0; i < sizeof packed; i++) sum = sum * 31 + packed[i];
    show(sum);
}
