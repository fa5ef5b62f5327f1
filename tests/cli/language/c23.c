#include "check.h"

constexpr int size = 1'000 / 250;
constexpr struct { int width; } format = {size * 2};
enum level : unsigned char { LOW, HIGH = 255 };
static_assert(sizeof(enum level) == 1 && alignof(char) == 1);
static int table[size];

[[nodiscard]] static bool is_null(typeof(nullptr) pointer, [[maybe_unused]] int) { return pointer == nullptr; }

int main() {
    auto real = 1.5f;
    const int *pointer = nullptr;
    typeof_unqual(*pointer) plain = {};
    plain += format.width;
    CHECK(HAS_TYPE(real, float) && plain == 8 && is_null(nullptr, 0) && !pointer && sizeof table == 4 * sizeof(int));
    switch (plain) {
    case size * 2: plain++; [[fallthrough]];
    default:
    }
    volatile unsigned _BitInt(5) small = 31;
    volatile _BitInt(40) large = -1;
    CHECK(HAS_TYPE(small + small, unsigned _BitInt(5)) && small + small == 30 && ++small == 0 && sizeof large == 8);
    CHECK((unsigned _BitInt(40))large == 0xffffffffff && (large >> 39) == -1 && HAS_TYPE(3uwb, unsigned _BitInt(2)));
    int cleared[plain] = {};
    CHECK(cleared[8] == 0 && true + true == 2);
}
