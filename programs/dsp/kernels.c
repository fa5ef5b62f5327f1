/* The kernels in plain C. */
#include "kernels.h"

static int32_t saturate(int64_t value) {
    return value > INT32_MAX ? INT32_MAX : value < INT32_MIN ? INT32_MIN : (int32_t)value;
}

void fir(const int32_t *in, const int32_t *taps, int32_t *restrict out, int length, int count) {
    for (int i = 0; i < count; i++) {
        int64_t sum = 0;
        for (int k = 0; k < length; k++) sum += (int64_t)taps[k] * in[i + k];
        out[i] = saturate(sum >> 31);
    }
}

int circular_fir(const int32_t *in, int32_t *restrict out, int32_t *restrict delay, const int32_t *taps, int length,
                 int count, int head) {
    for (int i = 0; i < count; i++) {
        delay[head] = in[i];
        int64_t sum = 0;
        for (int k = 0, at = head; k < length; k++) {
            sum += (int64_t)taps[k] * delay[at];
            if (--at < 0) at = length - 1;
        }
        out[i] = saturate(sum >> 31);
        if (++head == length) head = 0;
    }
    return head;
}

void biquad(const int32_t *coefficients, int32_t *restrict state, int32_t *restrict samples, int stages, int count) {
    for (int stage = 0; stage < stages; stage++, coefficients += 5, state += 4) {
        int32_t b0 = coefficients[0], b1 = coefficients[1], b2 = coefficients[2];
        int32_t a1 = coefficients[3], a2 = coefficients[4];
        int32_t x1 = state[0], x2 = state[1], y1 = state[2], y2 = state[3];
        for (int i = 0; i < count; i++) {
            int32_t x = samples[i];
            int64_t sum = (int64_t)b0 * x + (int64_t)b1 * x1 + (int64_t)b2 * x2 + (int64_t)a1 * y1 + (int64_t)a2 * y2;
            x2 = x1, x1 = x;
            y2 = y1, y1 = (int32_t)(sum >> 30);
            samples[i] = y1;
        }
        state[0] = x1, state[1] = x2, state[2] = y1, state[3] = y2;
    }
}

void complex_multiply(const int32_t *a, const int32_t *b, int32_t *restrict out, int count) {
    for (int i = 0; i < count; i++) {
        int32_t ar = a[2 * i], ai = a[2 * i + 1], br = b[2 * i], bi = b[2 * i + 1];
        out[2 * i] = (int32_t)(((int64_t)ar * br - (int64_t)ai * bi) >> 31);
        out[2 * i + 1] = (int32_t)(((int64_t)ar * bi + (int64_t)ai * br) >> 31);
    }
}

void fft(int32_t *restrict data, const int32_t *twiddles, int points) {
    for (int half = 1, groups = points / 2; groups > 0; half *= 2, groups /= 2) {
        for (int j = 0; j < half; j++) {
            int32_t wr = twiddles[2 * j * groups], wi = twiddles[2 * j * groups + 1];
            int32_t *a = data + 2 * j;
            for (int group = 0; group < groups; group++, a += 4 * half) {
                int32_t *b = a + 2 * half;
                int32_t tr = (int32_t)(((int64_t)b[0] * wr - (int64_t)b[1] * wi) >> 32);
                int32_t ti = (int32_t)(((int64_t)b[0] * wi + (int64_t)b[1] * wr) >> 32);
                int32_t ar = a[0] >> 1, ai = a[1] >> 1;
                a[0] = ar + tr, a[1] = ai + ti;
                b[0] = ar - tr, b[1] = ai - ti;
            }
        }
    }
}

void matrix_product(const int32_t *a, const int32_t *b, int32_t *restrict product, int size) {
    for (int row = 0; row < size; row++) {
        for (int column = 0; column < size; column++) {
            int64_t sum = 0;
            for (int k = 0; k < size; k++) sum += (int64_t)a[row * size + k] * b[k * size + column];
            product[row * size + column] = saturate(sum >> 31);
        }
    }
}

void lms(const int32_t *in, const int32_t *desired, int32_t *restrict weights, int32_t *restrict errors, int length,
         int count, int32_t rate) {
    for (int i = 0; i < count; i++) {
        int64_t sum = 0;
        for (int k = 0; k < length; k++) sum += (int64_t)weights[k] * in[i + k];
        errors[i] = desired[i] - (int32_t)(sum >> 31);
        int32_t step = (int32_t)((int64_t)errors[i] * rate >> 31);
        for (int k = 0; k < length; k++) weights[k] += (int32_t)((int64_t)step * in[i + k] >> 31);
    }
}

static void add_compare_select(const int32_t *restrict before, int32_t *restrict after, const int16_t *branches,
                               uint32_t *restrict decisions) {
    uint32_t lower = 0, upper = 0;
    for (int j = 0; j < STATES / 2; j++) {
        int32_t even = before[2 * j], odd = before[2 * j + 1], branch = branches[j];
        int32_t stay = even + branch, cross = odd - branch;
        after[j] = cross > stay ? cross : stay;
        lower = lower << 1 | (cross > stay);
        stay = even - branch, cross = odd + branch;
        after[j + STATES / 2] = cross > stay ? cross : stay;
        upper = upper << 1 | (cross > stay);
    }
    decisions[0] = lower, decisions[1] = upper;
}

void viterbi(int32_t *metrics, const int16_t *branches, uint32_t *restrict decisions, int steps) {
    int32_t *before = metrics, *after = metrics + STATES;
    for (int step = 0; step < steps; step++) {
        add_compare_select(before, after, branches + step * (STATES / 2), decisions + 2 * step);
        int32_t *spare = before;
        before = after, after = spare;
    }
}
