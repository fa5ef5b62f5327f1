/* A low-pass FIR filter of 16-bit samples. It is plain C, so any compiler gives the same results. */

#include <stdint.h>

enum { TAPS = 31 };

/* A sinc under a Hamming window, in Q15, with its cut-off at an eighth of the sample rate. */
static const int16_t taps[TAPS] = {
    -39, -67, -68, 0, 156, 324, 327, 0, -621, -1189, -1139, 0, 2249, 5022, 7322, 8216,
    7322, 5022, 2249, 0, -1139, -1189, -621, 0, 327, 324, 156, 0, -68, -67, -39,
};

/* Takes the next sample, and gives the next output. */
static int16_t lowpass(int16_t sample)
{
    /* Each sample is stored twice, so that the last TAPS of them always lie side by side. */
    static int16_t history[2 * TAPS];
    static int newest;

    newest = newest == 0 ? TAPS - 1 : newest - 1;
    history[newest] = history[newest + TAPS] = sample;

    int32_t sum = INT32_C(1) << 14;
    for (int i = 0; i < TAPS; i++)
        sum += (int32_t)taps[i] * history[newest + i];
    sum >>= 15;
    return sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : (int16_t)sum;
}
