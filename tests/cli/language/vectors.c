#include "check.h"
#include <stdint.h>

typedef int32_t ints __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));
typedef uint8_t bytes __attribute__((vector_size(8)));

static floats fixed = {1, 2, 3};
static floats scaled(floats vector, float factor) { return vector * factor; }

int main(void) {
    volatile int lane = 2;
    ints counted = {1, 2, lane + 1, 4};
    ints less = counted < 3, shifted = -counted << 1;
    CHECK(less[1] == -1 && less[lane] == 0 && shifted[3] == -8 && (counted % 2)[lane] == 1);
    counted[0] = 10;
    counted[lane] += 5;
    floats real = __builtin_convertvector(counted, floats) + scaled(fixed, 0.5f);
    CHECK(real[0] == 10.5f && real[2] == 9.5f && real[3] == 4 && ((ints)fixed)[0] == 0x3f800000);
    bytes small = (bytes)0x08070605040302ffULL + 1;
    CHECK(small[0] == 0 && (uint64_t)small == 0x0908070605040300);
    ints mixed = __builtin_shufflevector(counted, less, 3, 4, 0, 7);
    CHECK(mixed[0] == 4 && mixed[1] == -1 && mixed[2] == 10 && mixed[3] == 0);
}
