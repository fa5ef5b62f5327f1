/* Prints the cycles that 1,000 more taps cost a dot product and a FIR, for each width of data and of sum. */
#include <stdint.h>
#include <stdio.h>
#include <zsim.h>

enum { SHORT = 200, LONG = 1200, OUTPUTS = 2 };

#define KERNELS(name, Sample, Sum)                                                                                     \
    static Sample name##_in[LONG + OUTPUTS], name##_taps[LONG];                                                        \
    static Sum name##_out[OUTPUTS];                                                                                    \
    static void name##_dot(const Sample *in, const Sample *taps, Sum *out, int length, int count) {                    \
        Sum sum = 0;                                                                                                   \
        for (int k = 0; k < length; k++) sum += (Sum)in[k] * taps[k];                                                  \
        *out = sum;                                                                                                    \
    }                                                                                                                  \
    static void name##_fir(const Sample *in, const Sample *taps, Sum *out, int length, int count) {                    \
        for (int i = 0; i < count; i++) {                                                                              \
            Sum sum = 0;                                                                                               \
            for (int k = 0; k < length; k++) sum += (Sum)in[i + k] * taps[k];                                          \
            out[i] = sum;                                                                                              \
        }                                                                                                              \
    }                                                                                                                  \
    static void time_##name(void) {                                                                                    \
        void (*volatile kernels[])(const Sample *, const Sample *, Sum *, int, int) = {name##_dot, name##_fir};        \
        for (int count = 1; count <= OUTPUTS; count++) {                                                               \
            long cycles[2];                                                                                            \
            for (int is_long = 0; is_long < 2; is_long++) {                                                            \
                unsigned long long start = zsim_cycles();                                                              \
                kernels[count - 1](name##_in, name##_taps, name##_out, is_long ? LONG : SHORT, count);                 \
                cycles[is_long] = (long)(zsim_cycles() - start);                                                       \
            }                                                                                                          \
            printf("%ld\n", (cycles[1] - cycles[0]) / count);                                                          \
        }                                                                                                              \
    }

KERNELS(narrow, int16_t, int32_t)
KERNELS(narrow_to_wide, int16_t, int64_t)
KERNELS(word, int32_t, int32_t)
KERNELS(word_to_wide, int32_t, int64_t)

int main(void) {
    time_narrow();
    time_narrow_to_wide();
    time_word();
    time_word_to_wide();
}
