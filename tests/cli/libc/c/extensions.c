/* What POSIX and GNU add to the conversions of text and dates. The expected values are glibc's. */
#define _GNU_SOURCE
#include <locale.h>
#include <math.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#include "check.h"

static char text[80];

static void printing(void) {
    errno = EEXIST;
    snprintf(text, sizeof text, "%m|%.4m|%+p", (void *)8);
    SAME(text, "File exists|File|+0x8");
    SAME(strerror(-12), "Unknown error -12");
    wchar_t wide[8];
    int count;
    CHECK(swprintf(wide, 8, L"\u00e9\u20ac%n!", &count) == 3 && count == 2);
}

static void scanning(void) {
    char *word, *rest = text;
    void *pointer = text;
    int number;
    CHECK(sscanf("0123456789012345678901234567890123456789 (nil) 7", "%ms %p %'d", &word, &pointer, &number) == 3);
    CHECK(strlen(word) == 40 && !pointer && number == 7);
    free(word);
    CHECK(sscanf("a", "%m[b]", &word) == 0 && !word);
    SETS(EINVAL, strtol("1", &rest, 1) == 0 && rest == text);
    float nan = strtof("-nan", NULL);
    CHECK(isnan(nan) && signbit(nan));

    wchar_t first[4], second[4];
    CHECK(swscanf(L"\u00e9\u00ea\u00e8x", L"%l[\u00e9-\u00eb]%l[^x]", first, second) == 2);
    CHECK(wcscmp(first, L"\u00e9\u00ea") == 0 && wcscmp(second, L"\u00e8") == 0);
}

static void dates(void) {
    time_t time = 1000000000;
    strftime(text, sizeof text, "%s|%k|%l%P|%-d|%_m|%^a|%#p|%6Y|%_5j|%8b|%Z", gmtime(&time));
    SAME(text, "1000000000| 1| 1am|9| 9|SUN|am|002001|  252|     Sep|GMT");

    struct tm date = {0};
    CHECK(strptime("2000-03-01 -02:30", "%F %z", &date));
    CHECK(date.tm_wday == 3 && date.tm_yday == 60 && date.tm_gmtoff == -9000);
    CHECK(strptime("2001 252", "%Y %j", &date) && date.tm_mon == 8 && date.tm_mday == 9 && date.tm_wday == 0);
    CHECK(strptime("2021 10 Wed", "%Y %W %a", &date) && date.tm_mon == 2 && date.tm_mday == 10);
    CHECK(strptime("86400", "%s", &date) && date.tm_year == 70 && date.tm_mday == 2);
}

static void options(void) {
    char *words[] = {"name", "-a", "-a1", "-b", NULL};
    CHECK(getopt(4, words, "+a::b") == 'a' && !optarg);
    CHECK(getopt(4, words, "+a::b") == 'a' && strcmp(optarg, "1") == 0);
    CHECK(getopt(4, words, "+a::b") == 'b');
}

int main(void) {
    setlocale(LC_ALL, "C.UTF-8");
    printing();
    scanning();
    dates();
    options();
    return failures;
}
