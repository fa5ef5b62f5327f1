#include "check.h"
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(HAS_TYPE((short)1 + (char)1, int), "");
_Static_assert(USHRT_MAX <= INT_MAX ? HAS_TYPE(+(unsigned short)1, int) : HAS_TYPE(+(unsigned short)1, unsigned), "");
_Static_assert(LONG_MAX > UINT_MAX ? HAS_TYPE(1L + 1U, long) : HAS_TYPE(1L + 1U, unsigned long), "");
_Static_assert(INT_MAX == 32767 ? HAS_TYPE(0x8000, unsigned) && HAS_TYPE(32768, long) : HAS_TYPE(0x8000, int), "");
_Static_assert(HAS_TYPE(sizeof 0, size_t) && HAS_TYPE((char *)0 - (char *)0, ptrdiff_t), "");
_Static_assert(HAS_TYPE('a', int) && '\377' == -1 && HAS_TYPE(1 << 2LL, int) && HAS_TYPE(1.f + 1LL, float), "");
_Static_assert(HAS_TYPE(1 ? (const int *)0 : (void *)0, const int *), "");
_Static_assert(HAS_TYPE(1 ? (const int *)0 : (volatile void *)0, const volatile void *), "");
_Static_assert(HAS_TYPE(UINT32_C(1), uint32_t) && HAS_TYPE(INT64_MAX, int64_t), "");

static int calls, total;
static int bump(void) { total += 10; return ++calls; }

int main(void) {
    volatile unsigned all = UINT_MAX;
    volatile signed char minus = -1;
    volatile double half = -0.5, big = 4e9;
    CHECK(all + 1 == 0 && minus + 0u == all && (unsigned char)minus == 255);
    CHECK((_Bool)half && (int)half == 0 && (uint32_t)big == 4000000000u && (_Bool)(256L * minus));
    CHECK(-7 / (2 * -minus) == -3 && -7 % (2 * -minus) == -1 && (minus >> 1) == -1);
    unsigned char byte = 250;
    byte += 10;
    CHECK(byte == 4);
    byte *= 1.5;
    CHECK(byte == 6);
    _Bool flag = 1;
    flag++;
    CHECK(flag == 1 && --flag == 0 && --flag == 1);
    int table[3] = {0};
    table[bump()] += 5;
    CHECK(calls == 1 && table[1] == 5 && &table[2] - table == 2 && 1[table] == 5);
    total += bump();
    CHECK(total == 22);
    CHECK((0 && bump()) == 0 && (minus || bump()) == 1 && (minus ?: bump()) == -1 && calls == 2);
}
