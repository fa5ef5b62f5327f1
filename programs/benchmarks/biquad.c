/* An eight-band equaliser in single precision: a chain of dependent multiplies and adds. */
#include "workload.h"

enum { BANDS = 8, SAMPLES = 1024 };
typedef struct { float b0, b1, b2, a1, a2, z1, z2; } Biquad;
static Biquad bands[BANDS];
static float block[SAMPLES];

void filter(Biquad *f, float *samples, int count) {
    for (int n = 0; n < count; n++) {
        float in = samples[n], out = f->b0 * in + f->z1;
        f->z1 = f->b1 * in - f->a1 * out + f->z2;
        f->z2 = f->b2 * in - f->a2 * out;
        samples[n] = out;
    }
}

int main(int argc, char **argv) {
    uint32_t sum = 0;
    for (int i = 0; i < BANDS; i++) bands[i] = (Biquad){1.02f, -1.8f + 0.4f * i, 0.86f, -1.8f + 0.4f * i, 0.88f, 0, 0};
    for (int r = 4 * rounds(argc, argv); r > 0; r--) {
        for (int n = 0; n < SAMPLES; n++) block[n] = (int16_t)next_random() / 32768.0f;
        for (int i = 0; i < BANDS; i++) filter(&bands[i], block, SAMPLES);
        sum = mix_bytes(sum, block, sizeof block);
    }
    return report(sum);
}
