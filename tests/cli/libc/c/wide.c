#include <locale.h>
#include <uchar.h>
#include <wchar.h>
#include <wctype.h>
#include "check.h"

int main(void) {
    setlocale(LC_ALL, "C.UTF-8");
    char bytes[24];
    wchar_t text[24], *end;
    mbstate_t state = {0};
    CHECK(mbstowcs(text, "a\u00e9\u20ac\U0001f600", 24) == 4 && !wcscmp(text, L"a\u00e9\u20ac\U0001f600"));
    CHECK(wcstombs(NULL, text, 0) == 10 && wcstombs(bytes, text, 5) == 3);
    CHECK(mbrtowc(text, "\xe2\x82", 2, &state) == (size_t)-2 && !mbsinit(&state));
    CHECK(mbrtowc(text, "\xac", 1, &state) == 1 && *text == 0x20ac);
    SETS(EILSEQ, mblen("\xe0\x80\x80", 3) == -1);
    SETS(EILSEQ, wctomb(bytes, 0xd800) == -1);

    char16_t high, low;
    CHECK(mbrtoc16(&high, "\U0001f600", 4, &state) == 4 && mbrtoc16(&low, "", 1, &state) == (size_t)-3);
    CHECK(high == 0xd83d && low == 0xde00 && c16rtomb(bytes, high, &state) == 0 && c16rtomb(bytes, low, &state) == 4);

    CHECK(snprintf(bytes, sizeof bytes, "%ls|%.3ls|%lc", L"\u00e9", L"\u00e9\u00e9", (wint_t)L'x') == 7);
    SAME(bytes, "\u00e9|\u00e9|x");
    CHECK(swprintf(text, 24, L"%3ls|%.1s|%d", L"\u00e9", "\u20acx", 5) == 7 && !wcscmp(text, L"  \u00e9|\u20ac|5"));
    CHECK(swprintf(text, 3, L"%d", 123) == -1);
    int number;
    CHECK(swscanf(L"\u00e9\u00e9\u00e9 12", L"%2ls%*s%d", text, &number) == 2 && wcslen(text) == 2 && number == 12);
    CHECK(wcstol(L" -17x", &end, 10) == -17 && *end == L'x' && wcstod(L"2.5", NULL) == 2.5);
    CHECK(wcsstr(L"abc", L"bc") && wmemcmp(L"a", L"b", 1) < 0 && iswctype(L'7', wctype("digit")) &&
          towupper(L'a') == L'A');

    FILE *file = tmpfile();
    CHECK(fwide(file, 0) == 0 && fwprintf(file, L"\u20ac%d\n", 1) == 3 && fwide(file, 0) > 0);
    rewind(file);
    CHECK(fgetwc(file) == 0x20ac && ungetwc(0x20ac, file) == 0x20ac && !wcscmp(fgetws(text, 24, file), L"\u20ac1\n"));
    return failures;
}
