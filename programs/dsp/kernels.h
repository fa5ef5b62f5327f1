/* Eight kernels of signal processing, each in plain C and in assembly for zdsp. Samples are fractions with 31 bits
 * after the point, and a complex number is two of them, the real part first. */
#include <stdint.h>

enum { STATES = 64 };

/* out[i] is the sum of taps[k] * in[i + k]. */
typedef void Fir(const int32_t *in, const int32_t *taps, int32_t *restrict out, int length, int count);

/* The same for a stream, whose last `length` samples go round in `delay`. Gives the next `head`. */
typedef int CircularFir(const int32_t *in, int32_t *restrict out, int32_t *restrict delay, const int32_t *taps,
                        int length, int count, int head);

/* A cascade in direct form I. A stage has five coefficients, with 30 bits after the point, and four words of state. */
typedef void Biquad(const int32_t *coefficients, int32_t *restrict state, int32_t *restrict samples, int stages,
                    int count);

typedef void ComplexMultiply(const int32_t *a, const int32_t *b, int32_t *restrict out, int count);

/* Radix 2, in place, from input in bit-reversed order. Each pass halves its results. */
typedef void Fft(int32_t *restrict data, const int32_t *twiddles, int points);

typedef void MatrixProduct(const int32_t *a, const int32_t *b, int32_t *restrict product, int size);

/* An adaptive filter, by least mean squares. */
typedef void Lms(const int32_t *in, const int32_t *desired, int32_t *restrict weights, int32_t *restrict errors,
                 int length, int count, int32_t rate);

/* Add, compare and select. `metrics` has two rows of STATES, which swap at each step. A step takes a branch metric for
 * each pair of states, and gives two words of decisions. */
typedef void Viterbi(int32_t *metrics, const int16_t *branches, uint32_t *restrict decisions, int steps);

Fir fir, fir_by_hand;
CircularFir circular_fir, circular_fir_by_hand;
Biquad biquad, biquad_by_hand;
ComplexMultiply complex_multiply, complex_multiply_by_hand;
Fft fft, fft_by_hand;
MatrixProduct matrix_product, matrix_product_by_hand;
Lms lms, lms_by_hand;
Viterbi viterbi, viterbi_by_hand;
