/* Runs each kernel from C and from assembly, checks that both give the same, and compares their cycles.
 *
 *     zsim run --machine zdsp programs/dsp/main.c programs/dsp/kernels.c programs/dsp/by_hand.s
 */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <zsim.h>

#include "../benchmarks/workload.h"
#include "kernels.h"

enum { TAPS = 32, SAMPLES = 256, STAGES = 4, SIDE = 24, STEPS = 32, WORDS = 1024 };

static int32_t first[WORDS], second[WORDS], twiddles[SAMPLES];
static int16_t branches[STEPS * STATES / 2];
static const int32_t coefficients[STAGES * 5] = {
    72429577,  144859154, 72429577,  1227265970, -443242341, 221805086, 443610172,  221805086, 396777000, -210255520,
    686102450, 0,         -686102450, 300000000, -298463076, 858993459, -900000000, 400000000, 900000000, -500000000,
};

/* All that a kernel may write. It has room after it for the assembly to read. */
static struct {
    int32_t out[WORDS], state[2 * STATES], result;
} written, from_c;

/* The compiler is to know nothing of a kernel's arguments, so each call goes through a volatile pointer. */
#define KERNEL(Type, name) (*(Type *volatile[]){by_hand ? name##_by_hand : name})

static void run_fir(bool by_hand) { KERNEL(Fir, fir)(first, second, written.out, TAPS, SAMPLES); }

static void run_circular_fir(bool by_hand) {
    written.result = KERNEL(CircularFir, circular_fir)(first, written.out, written.state, second, TAPS - 2, SAMPLES, 7);
}

static void run_biquad(bool by_hand) { KERNEL(Biquad, biquad)(coefficients, written.state, written.out, STAGES, SAMPLES); }

static void run_complex_multiply(bool by_hand) {
    KERNEL(ComplexMultiply, complex_multiply)(first, second, written.out, SAMPLES);
}

static void run_fft(bool by_hand) { KERNEL(Fft, fft)(written.out, twiddles, SAMPLES); }

static void run_matrix_product(bool by_hand) { KERNEL(MatrixProduct, matrix_product)(first, second, written.out, SIDE); }

static void run_lms(bool by_hand) { KERNEL(Lms, lms)(first, second, written.state, written.out, TAPS, SAMPLES, 1 << 28); }

static void run_viterbi(bool by_hand) { KERNEL(Viterbi, viterbi)(written.state, branches, (uint32_t *)written.out, STEPS); }

static const struct {
    const char *name;
    void (*run)(bool by_hand);
} kernels[] = {
    {"fir", run_fir},       {"circular_fir", run_circular_fir},
    {"biquad", run_biquad}, {"complex_multiply", run_complex_multiply},
    {"fft", run_fft},       {"matrix_product", run_matrix_product},
    {"lms", run_lms},       {"viterbi", run_viterbi},
};
enum { KERNELS = sizeof kernels / sizeof *kernels };

/* The inputs are small enough that no sum overflows. */
static void make_inputs(void) {
    for (int i = 0; i < WORDS; i++) first[i] = (int32_t)next_random() >> 3, second[i] = (int32_t)next_random() >> 3;
    for (int i = 0; i < STEPS * STATES / 2; i++) branches[i] = (int16_t)((int32_t)next_random() >> 24);
    for (int i = 0; i < SAMPLES / 2; i++) {
        double angle = -2 * M_PI * i / SAMPLES;
        twiddles[2 * i] = (int32_t)(INT32_MAX * cos(angle)), twiddles[2 * i + 1] = (int32_t)(INT32_MAX * sin(angle));
    }
}

static unsigned long cycles_of(int kernel, bool by_hand) {
    memcpy(written.out, first, sizeof first);
    for (int i = 0; i < 2 * STATES; i++) written.state[i] = (1 << 20) + (second[i] >> 20);
    written.result = 0;

    unsigned long long start = zsim_cycles();
    kernels[kernel].run(by_hand);
    return (unsigned long)(zsim_cycles() - start);
}

int main(void) {
    make_inputs();
    double sum_of_logarithms = 0;
    printf("%-18s %8s %8s %6s\n", "kernel", "C", "by hand", "ratio");
    for (int kernel = 0; kernel < KERNELS; kernel++) {
        unsigned long compiled = cycles_of(kernel, false);
        from_c = written;
        unsigned long by_hand = cycles_of(kernel, true);
        if (memcmp(&from_c, &written, sizeof written) != 0) {
            printf("%s: the results differ\n", kernels[kernel].name);
            return 1;
        }
        double ratio = (double)compiled / by_hand;
        sum_of_logarithms += log(ratio);
        printf("%-18s %8lu %8lu %6.2f\n", kernels[kernel].name, compiled, by_hand, ratio);
    }
    printf("%-36s %6.2f\n", "geometric mean", exp(sum_of_logarithms / KERNELS));
    return 0;
}
