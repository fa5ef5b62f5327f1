#include "check.h"
#include <stddef.h>
#include <stdint.h>

/* Old code declares C23's keywords for itself. */
typedef enum { false, true } bool;

int main(void) {
    CHECK(sizeof "é" == 3 && sizeof u"é𝄞" == 8 && sizeof U"é𝄞" == 12 && sizeof("a" L"b") == 3 * sizeof(wchar_t));
    CHECK(u"𝄞"[0] == 0xd834 && U"\U0001d11e"[0] == 0x1d11e && L'é' == 0xe9 && !strcmp(u8"\u00e9", "\303\251"));
    CHECK(!strcmp("\x41\101\e\?", "AA\33?") && "a\0b"[2] == 'b' && !strcmp(__func__, "main"));
    CHECK(0x1.8p1 == 3 && 0x.1p4f == 1 && 1e-1 == .1 && 1.e1 == 10 && 0.1f != 0.1 && 010 == 8 && 0b101 == 5);
    CHECK(HAS_TYPE(1ull, unsigned long long) && HAS_TYPE(1LU, unsigned long) && HAS_TYPE(1.0L, long double));
    bool done = true;
    CHECK(done == 1 && sizeof done == sizeof(int));
}
