/* Runs one of CMSIS-DSP's fixed-point kernels so many times, and prints a checksum of all that it wrote.
   Usage: cmsis KERNEL ROUNDS. With no arguments, it lists the kernels. */
#include <string.h>

#include "arm_const_structs.h"
#include "arm_math.h"
#include "workload.h"

enum { BLOCK = 256, TAPS = 32, STAGES = 4, SIDE = 16, ROOM = 2 * BLOCK };

/* The kernels learn their sizes at run time, as a library does. */
static volatile uint32_t block = BLOCK, taps = TAPS, stages = STAGES, side = SIDE;
static volatile int8_t shift = 1;

static q15_t a15[ROOM], b15[ROOM], taps15[TAPS], stages15[6 * STAGES];
static q31_t a31[ROOM], b31[ROOM], taps31[TAPS], stages31[5 * STAGES];

static struct {
    q63_t sum;
    q15_t out15[ROOM], error15[BLOCK], state15[BLOCK + TAPS], weights15[TAPS];
    q31_t out31[ROOM], state31[BLOCK + TAPS];
} written;

static void dot_prod_q15(void) { arm_dot_prod_q15(a15, b15, block, &written.sum); }
static void dot_prod_q31(void) { arm_dot_prod_q31(a31, b31, block, &written.sum); }
static void power_q31(void) { arm_power_q31(a31, block, &written.sum); }
static void add_q15(void) { arm_add_q15(a15, b15, written.out15, block); }
static void scale_q31(void) { arm_scale_q31(a31, b31[0], shift, written.out31, block); }
static void cmplx_mult_cmplx_q15(void) { arm_cmplx_mult_cmplx_q15(a15, b15, written.out15, block); }
static void conv_q15(void) { arm_conv_q15(a15, block, taps15, taps, written.out15); }
static void correlate_q31(void) { arm_correlate_q31(a31, block, taps31, taps, written.out31); }

static void fir_q15(void) {
    arm_fir_instance_q15 filter = {taps, written.state15, taps15};
    arm_fir_q15(&filter, a15, written.out15, block);
}

static void fir_q31(void) {
    arm_fir_instance_q31 filter = {taps, written.state31, taps31};
    arm_fir_q31(&filter, a31, written.out31, block);
}

static void biquad_cascade_df1_q15(void) {
    arm_biquad_casd_df1_inst_q15 filter = {stages, written.state15, stages15, shift};
    arm_biquad_cascade_df1_q15(&filter, a15, written.out15, block);
}

static void biquad_cascade_df1_q31(void) {
    arm_biquad_casd_df1_inst_q31 filter = {stages, written.state31, stages31, shift};
    arm_biquad_cascade_df1_q31(&filter, a31, written.out31, block);
}

static void lms_q15(void) {
    arm_lms_instance_q15 filter = {taps, written.state15, written.weights15, taps15[0], shift};
    arm_lms_q15(&filter, a15, b15, written.out15, written.error15, block);
}

static void mat_mult_q31(void) {
    arm_matrix_instance_q31 left = {side, side, a31}, right = {side, side, b31}, product = {side, side, written.out31};
    arm_mat_mult_q31(&left, &right, &product);
}

/* The transforms work in place, on `BLOCK` complex numbers. */
static const arm_cfft_instance_q15 *volatile transform15 = &arm_cfft_sR_q15_len256;
static const arm_cfft_instance_q31 *volatile transform31 = &arm_cfft_sR_q31_len256;
static void cfft_q15(void) { arm_cfft_q15(transform15, written.out15, 0, 1); }
static void cfft_q31(void) { arm_cfft_q31(transform31, written.out31, 0, 1); }

#define KERNEL(name) {#name, name}

static const struct {
    const char *name;
    void (*run)(void);
} kernels[] = {
    KERNEL(dot_prod_q15), KERNEL(dot_prod_q31), KERNEL(fir_q15), KERNEL(fir_q31),
    KERNEL(biquad_cascade_df1_q15), KERNEL(biquad_cascade_df1_q31), KERNEL(conv_q15), KERNEL(correlate_q31),
    KERNEL(lms_q15), KERNEL(mat_mult_q31), KERNEL(cmplx_mult_cmplx_q15), KERNEL(power_q31),
    KERNEL(add_q15), KERNEL(scale_q31), KERNEL(cfft_q15), KERNEL(cfft_q31),
};

/* Signals use the whole range, so that results saturate. Coefficients are small enough for no sum to overflow. */
static void fill(void) {
    for (int i = 0; i < ROOM; i++) {
        written.out31[i] = a31[i] = (q31_t)next_random();
        written.out15[i] = a15[i] = (q15_t)next_random();
        b31[i] = (q31_t)next_random() / SIDE;
        b15[i] = (q15_t)next_random();
    }
    for (int i = 0; i < TAPS; i++) {
        taps31[i] = (q31_t)next_random() / TAPS;
        taps15[i] = (q15_t)next_random() / 4;
    }
    for (int i = 0; i < 5 * STAGES; i++) stages31[i] = (q31_t)next_random() / 4;
    for (int i = 0; i < 6 * STAGES; i++) stages15[i] = (q15_t)next_random() / 2;
}

int main(int argc, char **argv) {
    fill();
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        if (argc < 3) {
            puts(kernels[i].name);
        } else if (strcmp(argv[1], kernels[i].name) == 0) {
            for (int round = atoi(argv[2]); round > 0; round--) kernels[i].run();
            return report(mix_bytes(0, &written, sizeof written));
        }
    }
    return argc >= 3;
}
