#define _GNU_SOURCE
#include <time.h>
#include "check.h"

int main(void) {
    char text[64];
    SAME(asctime(gmtime(&(time_t){0})), "Thu Jan  1 00:00:00 1970\n");
    SAME(asctime(gmtime(&(time_t){-1})), "Wed Dec 31 23:59:59 1969\n");
    SAME(asctime(gmtime(&(time_t){2147483648})), "Tue Jan 19 03:14:08 2038\n");

    struct tm date = {.tm_year = 99, .tm_mon = 13, .tm_mday = 29};
    CHECK(timegm(&date) == 951782400 && date.tm_mon == 1 && date.tm_yday == 59 && date.tm_wday == 2);
    date = (struct tm){.tm_year = 121, .tm_mday = 3, .tm_hour = 12};
    mktime(&date);
    CHECK(strftime(text, sizeof text, "%F %r|%G-W%V-%u %U %W %j %%", &date) == 45);
    SAME(text, "2021-01-03 12:00:00 PM|2020-W53-7 01 00 003 %");
    CHECK(strftime(text, 10, "%F", &date) == 0 && difftime(5, 7) == -2);
    const char *rest = strptime("7 march 05 1:02 pm!", "%d %B %y %I:%M %p", &date);
    CHECK(*rest == '!' && date.tm_mday == 7 && date.tm_mon == 2 && date.tm_year == 105 && date.tm_hour == 13);
    return failures;
}
