#include "check.h"
#include <stddef.h>
#include <stdint.h>

struct flags { unsigned a : 3; int b : 5; _Bool c : 1; unsigned : 0; uint64_t wide : 40; char after; };
struct __attribute__((packed)) wire { char tag; uint32_t words[2]; int16_t low : 9; uint32_t high : 27; double real; };
#pragma pack(push, 2)
struct halves { char tag; uint64_t value; };
struct __attribute__((packed)) both { int32_t low : 20; char after; char last; };
#pragma pack(pop)
struct raised { char first; _Alignas(16) char second; };
enum __attribute__((packed)) small { SMALL = 255 };
enum large { LARGE = 0x100000000LL };

_Static_assert(sizeof(struct wire) == 22 && _Alignof(struct wire) == 1 && offsetof(struct wire, words[1]) == 5, "");
_Static_assert(sizeof(struct halves) == 10 && sizeof(struct both) == 6 && sizeof(struct raised) == 32, "");
_Static_assert(sizeof(enum small) == 1 && sizeof(enum large) == 8 && sizeof LARGE == 8, "");

static struct flags fixed = {5, -3, 1, 0xabcdef0123, 'z'};
static struct wire packets[2];

int main(void) {
    struct flags local = {5, -3, 1, 0xabcdef0123, 'z'};
    CHECK(fixed.a == local.a && fixed.b == -3 && local.b == -3 && fixed.c && fixed.wide == local.wide);
    CHECK(HAS_TYPE(+local.a, int) && local.a - 6 < 0);
    CHECK((local.a += 4) == 1 && (local.b -= 14) == 15 && local.b++ == 15 && local.b == -16 && local.c);
    local.wide = -1;
    CHECK(local.wide == 0xffffffffff && local.after == 'z' && local.a == 1);

    for (volatile int index = 0; index < 2; index++) {
        struct wire *packet = &packets[index];
        packet->words[index] = 0x01020304;
        packet->real = 2.5;
        packet->high = 0x7ffffff;
        packet->low = -200;
        CHECK(packet->words[index] == 0x01020304 && packet->high == 0x7ffffff && packet->low == -200 && packet->real == 2.5);
    }
    CHECK(((unsigned char *)packets)[1] == 4);
    struct raised raised;
    CHECK((uintptr_t)&raised.second % 16 == 0);
    union { float real; uint16_t halves[2]; } pun = {1.0f};
    CHECK(pun.halves[1] == 0x3f80);
}
